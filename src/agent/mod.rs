//! Profiles, and what they make of an agent's screen and reports.

mod command;

pub use command::{Command, Offer, Origin};
