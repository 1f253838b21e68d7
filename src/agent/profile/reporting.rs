//! The parts of a profile that say how an agent reports its status, its turns and its facts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Pattern, Sign};
use crate::protocol::{Outcome, Status};

/// The rules for reading an agent's status, turns and facts: the `[status]` table.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reporting {
    /// A description of where the status comes from, shown to users.
    pub source: String,
    /// Matches the message of an OSC 7501 `working` report that really means the agent waits for a prompt.
    pub waiting: Option<Pattern>,
    /// Whether the agent starts a turn when a background task ends, after briefly reporting that it waits
    /// (Claude Code).
    pub tasks_resume: bool,
    /// Whether the agent reports idle before it is ready, so that the report counts only once the session
    /// id is known.
    pub ready_with_session: bool,
    /// A sign that startup has finished. An idle report is held back until the sign has appeared, or a
    /// timeout.
    pub ready_with: Option<Sign>,
    /// Whether a focused input box counts as idle until the first report arrives (Cline, Copilot).
    pub fresh_box: bool,
    /// Whether the agent turns bracketed paste on exactly while it reads input, so that the mode gives its
    /// status (Aider).
    pub paste_mode: bool,
    /// The size of the context window in tokens, for an agent that reports only the tokens used.
    pub window: Option<f64>,
    /// Rules for the terminal's title.
    pub title: Vec<TitleRule>,
    /// Rules for text on the screen.
    pub screen: Vec<ScreenRule>,
    /// Rules for JSON values from hooks and followed files.
    pub event: Vec<EventRule>,
    /// The agent's files that are read as they change.
    pub follow: Vec<Followed>,
}

/// A kind of information that a rule can extract, from a named regex group or from an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fact {
    Model,
    /// The percentage of the context window that is used.
    Percent,
    /// The percentage of the context window that is still free.
    Left,
    /// The number of tokens in the context.
    Tokens,
    /// The size of the context window, in tokens.
    Window,
    /// The session's cost, in US dollars.
    Cost,
    /// When the usage limit that refused a prompt resets, in seconds since 1970.
    Resets,
    /// The number of running background tasks.
    Background,
    /// The conversation's id, or a prefix of it, as used in file names.
    Session,
    /// A conversation id that the agent can resume.
    Conversation,
    /// The text of a turn's prompt. Used only when a transcript is read.
    Prompt,
    Reply,
    /// What an approval or a question asks for.
    Asking,
    /// Why a turn did not complete.
    Cause,
    /// The agent's working folder, if it differs from that of its process.
    Folder,
}

/// Derives a status, and facts from named groups, from a terminal title that matches `text`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TitleRule {
    pub text: Pattern,
    pub status: Option<Status>,
}

/// Derives a status, an outcome or facts from a sign on the screen.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScreenRule {
    pub sign: Sign,
    /// The status that replaces the reported one while the sign shows. It can close the gate, but never
    /// open it.
    pub status: Option<Status>,
    /// The reported statuses that `status` may replace. By default: idle, done and error.
    #[serde(default)]
    pub during: Vec<Status>,
    /// The outcome of the turn during which the sign appears.
    pub outcome: Option<Outcome>,
}

/// A rule that interprets one JSON value (an event) from a hook or a followed file.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EventRule {
    /// The conditions: each JSON pointer's value must match its pattern in full.
    pub when: BTreeMap<String, Pattern>,
    pub status: Option<Status>,
    /// Whether the event means that the agent received a prompt.
    pub submitted: bool,
    /// Whether the event proves that the prompt passed the user's hooks.
    pub accepted: bool,
    /// Whether the event means that one of the user's hooks blocked the prompt.
    pub blocked: bool,
    pub outcome: Option<Outcome>,
    /// Whether the agent may retry, so that `outcome` applies only if the turn does not complete afterwards
    /// (Pi, Qwen).
    pub retried: bool,
    /// Whether the event means that the turn is over, even if it was too short for a status report.
    pub ends_turn: bool,
    /// Whether the event is a prompt's record in the transcript. Replies recorded before it belong to
    /// earlier prompts.
    pub prompt: bool,
    /// Whether the event resets the known context usage.
    pub forget_context: bool,
    /// Whether this rule's facts are ignored once a rule that is not a fallback has named the model.
    pub fallback: bool,
    /// Whether the event means that the session can now be resumed by its id.
    pub resumable: bool,
    /// The facts to extract, each with a JSON pointer to its value.
    pub take: BTreeMap<Fact, String>,
    /// Rules that extract the account's usage limits from the event.
    pub limits: Vec<LimitRule>,
}

/// JSON pointers to the parts of one usage limit in an event.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LimitRule {
    /// Points to the length of the limit's window in minutes. May be a literal number instead.
    pub minutes: String,
    /// Points to the percentage that is used.
    pub percent: String,
    /// Points to the time of the reset, in seconds since 1970.
    pub resets: String,
}

/// A file of the agent's that is watched. Lines are read as they are appended; a `.json` file is reread
/// whole.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Followed {
    /// The file's path, which may contain `*` and placeholders such as `{session}`.
    pub path: String,
    /// A pattern for the file's name, whose first group is a conversation id that the agent can resume.
    pub conversation: Option<Pattern>,
    /// A JSON pointer to a process id in the file. If set, the newest file written by a process of this
    /// pane is chosen.
    pub owner: Option<String>,
    /// A command after which the agent continues in a new file in the same folder.
    pub renewed_by: Option<String>,
    /// Identifies the file while `{session}` is unknown: the agent has it open for writing, and its start
    /// matches this pattern.
    pub held_open: Option<Pattern>,
    /// A JSON pointer to a prompt's text in a record. If set, `{session}` is a wildcard, and the file that
    /// contains the user's prompt is chosen.
    pub found_by_prompt: Option<String>,
    /// Set if the matching files are parts of one rotated log, whose old parts the agent deletes.
    pub parts: Option<Parts>,
    /// How to find replies, if the file is a plain text log.
    pub reply: Option<LoggedReply>,
}

/// How to read a log that is rotated over several files. The files are read in the order of their names.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parts {
    /// Matches the lines to copy to the pane's private folder, where they make up the transcript.
    pub keep: Pattern,
}

/// The line prefixes that mark a reply, or a prompt, in a plain text log.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LoggedReply {
    /// The prefix of the header line that comes before the message.
    pub after: String,
    /// The prefix of each line of the message.
    pub lines: String,
}
