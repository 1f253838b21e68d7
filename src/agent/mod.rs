//! Profiles, and what they make of an agent's screen and reports.

mod arguments;
mod attachments;
mod catalog;
mod command;
mod cue_text;
mod facts;
mod follow;
mod grid;
mod input_box;
mod launch;
mod observation;
mod profile;
mod profiles;
mod replay;
mod report;
mod sight;
mod status;
mod template;
mod typed;
mod watch;

pub use catalog::commands;
pub use command::{Command, Offer, Origin, Payload, press};
pub use cue_text::{CueKind, CueText, clean_text};
pub use follow::Followers;
pub use input_box::{Draft, InputBox};
pub use launch::{Launch, Plan};
pub use observation::Observation;
pub use profile::{Profile, Sending};
pub use profiles::Profiles;
pub use replay::{Label, labels, replay};
pub use template::Values;
pub use typed::{Typed, classify};
pub use watch::Watch;
