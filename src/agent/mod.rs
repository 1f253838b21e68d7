//! Profiles, and what they make of an agent's screen and reports.

mod account;
mod arguments;
mod attachments;
mod bindings;
mod carried;
mod catalog;
mod command;
mod cue_text;
mod facts;
mod grid;
mod guess;
mod input_box;
mod launch;
mod line;
mod observation;
mod profile;
mod profiles;
mod reading;
mod recognise;
mod replay;
mod report;
mod status;
mod template;
mod tracker;
pub mod transcript;
mod turns;
mod typed;
mod wrapped;

pub use account::Account;
pub use arguments::{program_words, words_kept_back};
pub use bindings::Bindings;
pub use carried::carry_profiles_to;
pub use catalog::{CommandFile, places, with_built_in};
pub use command::{Errand, Payload, press};
pub use cue_text::{CueKind, CueText, clean_text};
pub use facts::Facts;
pub use input_box::{Draft, InputBox, Unseen};
pub use launch::{Launch, Plan, passed};
pub use line::{Edit, Line};
pub use observation::Observation;
pub use profile::{
    Discovery, Followed, KeyFiles, LoggedReply, Lookup, Pattern, Plugins, Profile, Sending,
};
pub use profiles::Profiles;
pub use recognise::{is_shell, last_command, passes_arguments};
pub use replay::{Label, Replay, labels};
pub use template::Values;
pub use tracker::{Signal, Submission, Tracker};
pub use turns::{EndedTurn, PromptFate, Turns};
pub use wrapped::{Surroundings, Wrapped};

/// The files that profiles, launches and recordings are read from. This folder does no I/O itself.
pub trait Files {
    fn read(&self, path: &std::path::Path) -> anyhow::Result<String>;
    fn exists(&self, path: &std::path::Path) -> bool;
    fn is_file(&self, path: &std::path::Path) -> bool;
}
pub use typed::{StopKey, Typed, classify, classify_in_box};
