//! Key codes and keyboard layouts, shared by the config, the terminal and the demo agent.

pub use crate::protocol::Code;

pub mod layout;
