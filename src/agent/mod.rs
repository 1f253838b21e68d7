//! Profiles, and what they make of an agent's screen and reports.

mod arguments;
mod attachments;
mod catalog;
mod command;
mod cue_text;
mod facts;
mod grid;
mod guess;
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
mod tracker;
mod turns;
mod typed;

pub use catalog::commands;
pub use command::{Command, Errand, Offer, Origin, Payload, press};
pub use cue_text::{CueKind, CueText, clean_text};
pub use facts::Facts;
pub use input_box::{Draft, InputBox};
pub use launch::{Launch, Plan};
pub use observation::Observation;
pub use profile::{Followed, LoggedReply, Profile, Sending};
pub use profiles::Profiles;
pub use replay::{Label, labels, replay};
pub use template::Values;
pub use tracker::{Signal, Submission, Tracker};
pub use turns::{EndedTurn, PromptFate, Turns};
pub use typed::{Typed, classify};
