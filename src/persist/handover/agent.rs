//! What is known of a running agent, in a handover. `agent/` and `system/follow.rs` explain the fields
//! that have the same name there.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::protocol::{Key, Limit, Outcome, Status, Uptime};

/// The part of an `agent::Tracker` that cannot be read from the screen again.
#[derive(Serialize, Deserialize)]
pub struct AgentHandover {
    /// The profile's name. A running agent thus gets the new release's rules.
    pub profile: Option<String>,
    pub status: Status,
    pub guessed: bool,
    pub status_since: Uptime,
    pub started: Uptime,
    pub has_shown_start: bool,
    pub plan: Option<bool>,
    pub mode: Option<String>,
    pub mode_before_plan: Option<String>,
    pub mode_since: Uptime,
    pub prompts_taken: u64,
    /// The key sequences that submit a prompt, and those that start a new line.
    pub submit_keys: Vec<Vec<Key>>,
    pub newline_keys: Vec<Vec<Key>>,
    /// The start and the end of the latest burst of output.
    pub output_burst: Option<(Uptime, Uptime)>,
    pub statuses_on_screen: Vec<(Status, Vec<Status>)>,
    pub outcomes_on_screen: Vec<Outcome>,
    pub submission: Option<Submission>,
    pub reports: ReportsHandover,
    pub facts: FactsHandover,
    pub turns: TurnsHandover,
    /// Oldest first.
    pub ended_turns: Vec<EndedTurn>,
}

/// The latest draft that left the agent's box.
#[derive(Clone, Serialize, Deserialize)]
pub struct Submission {
    /// When the draft was last seen, and when it was first seen to be gone.
    pub between: (Uptime, Uptime),
    /// The names on the row that was chosen in the command popup.
    pub chosen: Vec<String>,
    /// The part of the draft that was on screen.
    pub text: String,
}

/// What the agent has reported of its status.
#[derive(Serialize, Deserialize)]
pub struct ReportsHandover {
    pub program: Option<Status>,
    pub message: String,
    pub tasks: BTreeMap<String, Status>,
    pub speaks_osc: bool,
    pub presumed: bool,
    pub expected: Option<Uptime>,
    pub first_heard: Option<Uptime>,
}

/// What the agent has reported of its model, its context and its conversation.
#[derive(Serialize, Deserialize)]
pub struct FactsHandover {
    pub model: Option<String>,
    pub percent: Option<f64>,
    pub tokens: Option<u64>,
    pub window: Option<f64>,
    pub background: Option<u32>,
    pub cost: Option<f64>,
    pub limits: Vec<Limit>,
    pub resets: Option<i64>,
    pub session: Option<String>,
    pub conversation: Option<String>,
    pub folder: Option<PathBuf>,
    pub asking: Option<String>,
    pub reply: String,
    pub replies: u64,
    pub headline: Option<String>,
    pub has_own_report: bool,
    pub prompts: u64,
    pub answers: BTreeMap<u64, String>,
}

/// The count of the agent's turns, and the one that is running.
#[derive(Serialize, Deserialize)]
pub struct TurnsHandover {
    pub begun: u64,
    pub ended: u64,
    pub unproven: bool,
    pub last: Option<EndedTurn>,
    pub running: Option<RunningTurnHandover>,
    pub status: Option<Status>,
    pub has_witness: bool,
    pub awaits_hook: bool,
    pub gave_up: bool,
}

#[derive(Serialize, Deserialize)]
pub struct RunningTurnHandover {
    pub began: Uptime,
    pub prompted: bool,
    pub prompt: PromptFate,
    pub reported: Option<Outcome>,
    pub setback: Option<(Outcome, Option<String>)>,
    pub end_recorded: bool,
    pub by_key: Option<Outcome>,
    pub approval: Option<Uptime>,
    pub after_error: bool,
    pub cause: Option<String>,
    pub closing: Option<(Status, Uptime)>,
}

/// A turn that is over.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EndedTurn {
    /// Its place among the turns of this run, from 1.
    pub number: u64,
    pub outcome: Outcome,
    /// False for work that the agent does by itself, such as counting its context.
    pub prompted: bool,
    pub prompt: PromptFate,
    /// The agent's own words on an error or a refusal.
    pub cause: Option<String>,
    pub at: Uptime,
}

/// Whether a turn's prompt reached the model.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum PromptFate {
    Accepted,
    /// One of the person's hooks kept it from the model.
    Blocked,
    Unknown,
}

/// How far the agent's own files have been read.
#[derive(Serialize, Deserialize)]
pub struct AgentFilesHandover {
    pub values: Values,
    pub launched: SystemTime,
    /// One for each rule of the profile's `status.follow`, in order.
    pub files: Vec<FollowedFileHandover>,
    pub keys: KeyFilesHandover,
}

/// The values of the placeholders in a profile's paths and arguments, such as `{cwd}`, by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Values(pub(crate) BTreeMap<String, String>);

#[derive(Serialize, Deserialize)]
pub struct FollowedFileHandover {
    pub glob: String,
    pub path: Option<PathBuf>,
    pub traced: Option<Uptime>,
    pub offset: u64,
    pub rest: Vec<u8>,
    pub version: Option<(SystemTime, u64)>,
    pub reply_lines: Option<usize>,
    pub copy: Option<PathBuf>,
}

/// The files of key bindings, as the agent read them at its start.
#[derive(Default, Serialize, Deserialize)]
pub struct KeyFilesHandover {
    /// The agent's process id and folders.
    pub process: Option<String>,
    pub arguments: Vec<String>,
    pub variables: Vec<String>,
    /// Each file with its time and length.
    pub versions: Option<Vec<(PathBuf, Option<SystemTime>, u64)>>,
    pub edited_inside: bool,
}
