//! The state of a running agent, as saved in a handover to a new server process. The types in `agent/` and
//! `system/follow.rs` that export these structs explain the fields in more detail.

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
    /// Whether the status is a guess rather than a report from the agent.
    pub guessed: bool,
    pub status_since: Uptime,
    pub started: Uptime,
    /// Whether the agent has shown that its startup is finished.
    pub has_shown_start: bool,
    /// Whether plan mode is on, if known.
    pub plan: Option<bool>,
    pub mode: Option<String>,
    pub mode_before_plan: Option<String>,
    pub mode_since: Uptime,
    /// How many prompts the agent has reported receiving.
    pub prompts_taken: u64,
    /// The key sequences that submit a prompt.
    pub submit_keys: Vec<Vec<Key>>,
    /// The key sequences that insert a newline.
    pub newline_keys: Vec<Vec<Key>>,
    /// The start and the end of the latest burst of output.
    pub output_burst: Option<(Uptime, Uptime)>,
    #[serde(default)]
    pub hints: HintHandover,
    /// Each status that the screen shows, with the reported statuses that it may replace.
    pub statuses_on_screen: Vec<(Status, Vec<Status>)>,
    pub outcomes_on_screen: Vec<Outcome>,
    pub submission: Option<Submission>,
    pub reports: ReportsHandover,
    pub facts: FactsHandover,
    pub turns: TurnsHandover,
    /// The latest ended turns, oldest first.
    pub ended_turns: Vec<EndedTurn>,
}

/// The latest draft that left the agent's box.
#[derive(Clone, Serialize, Deserialize)]
pub struct Submission {
    /// When the draft was last seen, and when it was first seen to be gone.
    pub between: (Uptime, Uptime),
    /// The command names on the row that was selected in the command popup.
    pub chosen: Vec<String>,
    /// The part of the draft that was on screen.
    pub text: String,
}

/// What the agent has reported of its status.
#[derive(Serialize, Deserialize)]
pub struct ReportsHandover {
    /// The status of the program itself, as opposed to its tasks.
    pub program: Option<Status>,
    /// The message of the program's last OSC 7501 report.
    pub message: String,
    pub tasks: BTreeMap<String, Status>,
    /// Whether the agent has sent an OSC 7501 report.
    pub speaks_osc: bool,
    /// Whether the idle status is only inferred from the input box.
    pub presumed: bool,
    /// Until when the agent counts as working because a turn is expected.
    pub expected: Option<Uptime>,
    /// When the first report arrived.
    pub first_heard: Option<Uptime>,
}

/// What the agent has reported of its model, its context and its conversation.
#[derive(Serialize, Deserialize)]
pub struct FactsHandover {
    /// The earliest prompt that a rewind took back, until the transcript shows that.
    #[serde(default)]
    pub rewound_prompt: Option<String>,
    #[serde(default)]
    pub has_completed_turn: bool,
    pub model: Option<String>,
    /// The percentage of the context window that is used.
    pub context_percent: Option<f64>,
    pub tokens: Option<u64>,
    /// The size of the context window, in tokens.
    pub window: Option<f64>,
    /// The number of running background tasks.
    pub background: Option<u32>,
    pub cost: Option<f64>,
    pub limits: Vec<Limit>,
    /// When the limit that last refused a prompt resets, in seconds since 1970.
    pub resets: Option<i64>,
    pub session: Option<String>,
    pub conversation: Option<String>,
    pub folder: Option<PathBuf>,
    /// What the open approval or question asks for.
    pub asking: Option<String>,
    pub reply: String,
    /// How many replies have been seen.
    pub replies: u64,
    /// The first line of the latest reply.
    pub headline: Option<String>,
    /// Whether a rule that is not a fallback has named the model.
    pub has_own_report: bool,
    /// How many prompts the transcript has shown.
    pub prompts: u64,
    /// The last reply to each recent prompt, keyed by the prompt's number.
    pub answers: BTreeMap<u64, String>,
}

/// The counts of the agent's turns, and the state of the running turn.
#[derive(Serialize, Deserialize)]
pub struct TurnsHandover {
    pub begun: u64,
    pub ended: u64,
    /// Whether a hook could still block the running turn's prompt.
    pub prompt_may_be_blocked: bool,
    pub last: Option<EndedTurn>,
    pub running: Option<RunningTurnHandover>,
    pub status: Option<Status>,
    /// Whether the agent's hooks or transcript have reported any prompt.
    pub has_witness: bool,
    /// Whether the last turn was blocked before the hook that reports its prompt had arrived.
    pub awaits_hook: bool,
    /// Whether the last turn ended on a retryable failure.
    pub gave_up: bool,
}

/// The evidence collected about the turn in progress.
#[derive(Serialize, Deserialize)]
pub struct RunningTurnHandover {
    pub began: Uptime,
    pub prompted: bool,
    pub prompt: PromptFate,
    /// The worst outcome reported for the turn so far.
    pub reported: Option<Outcome>,
    /// A failure that the agent may still retry, with the agent's explanation.
    pub setback: Option<(Outcome, Option<String>)>,
    pub end_recorded: bool,
    /// The outcome that the user's Esc or Ctrl+C implies.
    pub by_key: Option<Outcome>,
    /// When an approval was last seen open.
    pub approval: Option<Uptime>,
    /// Whether the turn began while the agent still reported an earlier error.
    pub after_error: bool,
    pub cause: Option<String>,
    /// The status with which the agent stopped working, and when.
    pub closing: Option<(Status, Uptime)>,
}

/// A turn that is over.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EndedTurn {
    /// The turn's number within this run, from 1.
    pub number: u64,
    pub outcome: Outcome,
    /// Whether a prompt started the turn. False for work that the agent does by itself, such as counting
    /// its context.
    pub prompted: bool,
    pub prompt: PromptFate,
    /// The agent's explanation of an error or a refusal.
    pub cause: Option<String>,
    /// When the turn ended.
    pub at: Uptime,
}

/// Whether a turn's prompt reached the model.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum PromptFate {
    Accepted,
    /// One of the user's hooks kept the prompt from the model.
    Blocked,
    Unknown,
}

/// How far the agent's own files have been read.
#[derive(Serialize, Deserialize)]
pub struct AgentFilesHandover {
    pub values: PlaceholderValues,
    pub launched: SystemTime,
    /// The state of each followed file, in the order of the profile's `status.follow`.
    pub files: Vec<FollowedFileHandover>,
    pub keys: KeyFilesHandover,
}

/// The values of the placeholders in a profile's paths and arguments, such as `{cwd}`, by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PlaceholderValues(pub(crate) BTreeMap<String, String>);

/// The read position in one followed file.
#[derive(Serialize, Deserialize)]
pub struct FollowedFileHandover {
    pub glob: String,
    pub path: Option<PathBuf>,
    /// The time of the last submission whose prompt was found in this file.
    pub traced: Option<Uptime>,
    pub offset: u64,
    /// The bytes of an unfinished last line.
    pub rest: Vec<u8>,
    /// The modification time and length of a JSON file when it was last read.
    pub version: Option<(SystemTime, u64)>,
    /// How many lines of a logged reply have been read, while more may follow.
    pub reply_lines: Option<usize>,
    /// The file to which the lines of a rotated log are copied.
    pub copy: Option<PathBuf>,
    /// Whether the agent has left this file's conversation.
    #[serde(default)]
    pub is_left: bool,
}

/// What is known of the agent's key binding files.
#[derive(Default, Serialize, Deserialize)]
pub struct KeyFilesHandover {
    /// The agent's process id and folders.
    pub process: Option<String>,
    pub arguments: Vec<String>,
    pub variables: Vec<String>,
    /// The path, modification time and length of each file when it was last read.
    pub versions: Option<Vec<(PathBuf, Option<SystemTime>, u64)>>,
    /// Whether the user has opened the agent's own key editor, whose changes apply at once.
    pub edited_inside: bool,
}

/// What earlier frames showed in the input box, by which a hint without a style is told from a draft.
#[derive(Default, Serialize, Deserialize)]
pub struct HintHandover {
    pub last_hint: String,
    pub last_draft: String,
    pub stashed_draft: String,
    /// The width of the blanks that the agent itself puts before the text.
    pub padding: Option<usize>,
    pub may_hold_typed_blanks: bool,
}
