//! The parts of a profile that say how an agent reports its status, its turns and its facts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Pattern, Sign};
use crate::protocol::{Outcome, Status};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reporting {
    /// Where the status comes from, for people to read.
    pub source: String,
    /// The message of an OSC 7501 `working` report that means waiting.
    pub waiting: Option<Pattern>,
    /// The end of a background task starts a turn, after a moment in which the agent says that it waits.
    pub tasks_resume: bool,
    /// The first report is early, and counts once the conversation's id is known.
    pub ready_with_session: bool,
    /// Or once this has shown.
    pub ready_with: Option<Sign>,
    /// A focused box with bracketed paste on stands for the first report.
    pub fresh_box: bool,
    /// Bracketed paste is on exactly while the agent reads input.
    pub paste_mode: bool,
    /// The size of the context, for an agent that reports only its tokens.
    pub window: Option<f64>,
    pub title: Vec<TitleRule>,
    pub screen: Vec<ScreenRule>,
    pub event: Vec<EventRule>,
    pub follow: Vec<Followed>,
}

/// What a named group of a pattern, or a value of an event, says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fact {
    Model,
    /// The share of the context that is used, or left.
    Percent,
    Left,
    Tokens,
    Window,
    /// In US dollars.
    Cost,
    /// When the usage limit that refused a prompt resets, in seconds since 1970.
    Resets,
    Background,
    /// The conversation's id, or its start, as used in the names of files.
    Session,
    /// An id that the agent can resume.
    Conversation,
    /// What a turn was asked, when a transcript is read back.
    Prompt,
    Reply,
    /// What an approval or a question asks for.
    Asking,
    /// Why a turn did not complete.
    Cause,
    /// Where it works, if that is not where its process is.
    Folder,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TitleRule {
    pub text: Pattern,
    pub status: Option<Status>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScreenRule {
    pub sign: Sign,
    /// Replaces the reported status while the sign shows. It can close the gate and never open it.
    pub status: Option<Status>,
    /// The reported statuses that it replaces. By default, those that mean waiting.
    #[serde(default)]
    pub during: Vec<Status>,
    /// The outcome of the turn during which the sign appears.
    pub outcome: Option<Outcome>,
}

/// Reads one JSON value from a hook or a followed file. Keys are JSON pointers.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EventRule {
    pub when: BTreeMap<String, Pattern>,
    pub status: Option<Status>,
    /// The event says that the agent took a prompt.
    pub submitted: bool,
    /// The prompt has passed the person's hooks, or one of them has blocked it.
    pub accepted: bool,
    pub blocked: bool,
    pub outcome: Option<Outcome>,
    /// The agent may try again, so the outcome stands only if the turn does not complete after it.
    pub retried: bool,
    /// The event says that the turn is over, even if it was too quick to be reported.
    pub ends_turn: bool,
    /// The event is a prompt in a transcript that is written late. Replies before it are older.
    pub prompt: bool,
    pub forget_context: bool,
    /// Its facts count only until another rule has named the model.
    pub fallback: bool,
    /// The event says that the session now has something to resume.
    pub resumable: bool,
    pub take: BTreeMap<Fact, String>,
    /// The event lists the account's usage limits.
    pub limits: Vec<LimitRule>,
}

/// Pointers to what an event says of one usage limit. `minutes` may be a number instead.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LimitRule {
    pub minutes: String,
    pub percent: String,
    pub resets: String,
}

/// A file of the agent's: lines that are followed, or a `.json` file that is read anew.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Followed {
    /// May hold `*` and `{values}`.
    pub path: String,
    /// Its first group, in the file's name, is an id that the agent can resume.
    pub conversation: Option<Pattern>,
    /// A pointer to a process id. The file is then the newest that a process of this pane wrote.
    pub owner: Option<String>,
    /// A command after which the agent carries on in a new file beside this one.
    pub renewed_by: Option<String>,
    /// With no `{session}` known, the file is one that the agent has open for writing, whose start matches this.
    pub held_open: Option<Pattern>,
    /// With `{session}` as a wildcard, the file is the one in which the person's prompt appears.
    /// This points at a prompt's text in a record.
    pub found_by_prompt: Option<String>,
    /// The files are the parts of one log, and the agent deletes the old ones.
    pub parts: Option<Parts>,
    /// For a log of plain text.
    pub reply: Option<LoggedReply>,
}

/// Parts are read in the order of their names.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parts {
    /// The lines that are copied to the pane's private folder, where they make up the transcript.
    pub keep: Pattern,
}

/// A reply is the run of lines that start with `lines`, after one that starts with `after`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LoggedReply {
    pub after: String,
    pub lines: String,
}
