//! Agent profiles, and the logic that uses a profile to launch an agent and interpret its screen and
//! reports.

mod account;
mod arguments;
mod attachments;
mod bindings;
mod catalog;
mod choices;
mod command;
mod cue_text;
mod facts;
mod grid;
mod guess;
mod hints;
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
mod reset_time;
mod rewind;
mod status;
mod template;
mod tracker;
pub mod transcript;
mod turns;
mod typed;
mod wrapped;
mod wrapper;

pub use arguments::{program_word_count, wrapper_word_count};
pub use bindings::InputKeyBindings;
pub use catalog::{CommandFile, add_built_in_commands, expand_paths};
pub use command::{CueEffect, button_offer_and_cue};
pub use cue_text::{CueKind, CueText, clean_text};
pub use facts::Facts;
pub use hints::without_spaces;
pub use input_box::{Draft, HiddenDraft, InputBox};
pub use launch::{LaunchInputs, LaunchPlan, describe_additions};
pub use line::{Edit, EditBuffer};
pub use observation::Observation;
pub use profile::{
    BranchRules, ChatHistory, CommandDiscoveryRule, ContinuedFile, KeyBindingFiles,
    LogMessagePrefixes, Pattern, PluginDiscovery, Profile, SendRules, SettingsQuery, SnapshotRules,
    TitledSessions, TranscriptRules, WatchedFile,
};
pub use profiles::{Profiles, major_version};
pub use recognise::{forwards_arguments, is_shell, last_script_command};
pub use replay::{ExpectedState, Replay, read_labels};
pub use tracker::{Tracker, TrackerInput};
pub use turns::Turns;
pub use typed::{StopKey, Typed, classify, classify_in_box};
pub use wrapped::{AgentContext, WrappedCommand};
pub use wrapper::Wrapper;

pub use crate::persist::handover::{EndedTurn, PlaceholderValues, PromptFate, Submission};
pub use crate::persist::{Account, Choice, Payload};

/// Read-only file access for profiles, launches and recordings. This module does no I/O itself.
pub trait FileReader {
    fn read(&self, path: &std::path::Path) -> anyhow::Result<String>;
    fn exists(&self, path: &std::path::Path) -> bool;
    fn is_file(&self, path: &std::path::Path) -> bool;
}
