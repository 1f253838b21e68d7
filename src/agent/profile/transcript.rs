//! The part of a profile that says how to read a whole conversation back.

use serde::Deserialize;

use super::{EventRule, Pattern};

/// The rules for reading past turns. The transcript is the last file of `status.follow`, and the rules of
/// `status.event` give each turn's reply and outcome.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TranscriptRules {
    /// Extra rules that apply only when the transcript is read. A rule that extracts `prompt` starts a
    /// turn.
    pub event: Vec<EventRule>,
    /// A pointer to a record's time: RFC 3339, or seconds or milliseconds since 1970.
    #[serde(rename = "time")]
    pub time_pointer: Option<String>,
    /// The key of the list of records, in a `.json` transcript. The rules see one record at a time, as a
    /// list of one.
    #[serde(rename = "list")]
    pub record_list_key: Option<String>,
    /// Substrings that mark a line as not worth parsing, unless it also contains one of
    /// `keep_lines_containing`.
    #[serde(rename = "skip")]
    pub skip_lines_containing: Vec<String>,
    /// Substrings that exempt a line from `skip_lines_containing`.
    #[serde(rename = "keep")]
    pub keep_lines_containing: Vec<String>,
    /// Replacements that strip the agent's own markup from a prompt.
    pub rewrite: Vec<PromptRewrite>,
    /// How to find prompts, if the transcript is a plain text log.
    pub prompt: Option<super::LogMessagePrefixes>,
}

/// A regex replacement that is applied to each prompt in a transcript.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PromptRewrite {
    pub text: Pattern,
    /// The replacement text, which may refer to groups as `$1`.
    #[serde(rename = "to")]
    pub replacement: String,
}
