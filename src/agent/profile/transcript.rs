//! The part of a profile that says how to read a whole conversation back.

use serde::Deserialize;

use super::{EventRule, Pattern};

/// The transcript is the last file of `status.follow`, and the rules of `status.event` give each
/// turn's reply and outcome.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Transcript {
    /// More rules, for this reading only. One that takes `prompt` starts a turn.
    pub event: Vec<EventRule>,
    /// A pointer to a record's time: RFC 3339, or seconds or milliseconds since 1970.
    pub time: Option<String>,
    /// In a `.json` file, the key of its list of records. The rules see a list of one.
    pub list: Option<String>,
    /// A line with one of `skip` and none of `keep` in it is not parsed.
    pub skip: Vec<String>,
    pub keep: Vec<String>,
    /// These take the agent's own wrapping off a prompt.
    pub rewrite: Vec<Rewrite>,
    /// For a log of plain text.
    pub prompt: Option<super::LoggedReply>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rewrite {
    pub text: Pattern,
    /// May name groups, as `$1`.
    pub to: String,
}
