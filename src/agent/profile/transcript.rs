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
    /// How records take back earlier ones.
    pub branches: BranchRules,
    /// How a file names the earlier file that holds the start of its conversation.
    pub continues: Option<ContinuedFile>,
}

/// The JSON keys and the texts that show which records are still part of the conversation.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BranchRules {
    /// The key of a record's own id.
    #[serde(rename = "id")]
    pub id_key: String,
    /// The keys that may name a record's parent. If all that it has are null, it starts the conversation.
    #[serde(rename = "parent")]
    pub parent_keys: Vec<String>,
    /// The text in a line before the id of a record that is taken back, with all after it.
    #[serde(rename = "back_to")]
    pub back_to_prefix: Option<String>,
    /// The text in a line before a number of turns that are taken back.
    #[serde(rename = "back_turns")]
    pub back_turns_prefix: Option<String>,
    pub copies: Option<CopyMarks>,
}

impl Default for BranchRules {
    fn default() -> Self {
        Self {
            id_key: "id".into(),
            parent_keys: Vec::new(),
            back_to_prefix: None,
            back_turns_prefix: None,
            copies: None,
        }
    }
}

/// The starts of the two lines around a run of records that repeat the latest turns, as Gemini CLI writes
/// when it compresses.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CopyMarks {
    pub after: String,
    pub before: String,
}

/// How the first record of a transcript names the file that it continues, as Codex's does, and Claude
/// Code's in a fork of a compacted conversation.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ContinuedFile {
    /// Points to the id with which the earlier file's name ends, before its extension.
    #[serde(rename = "id")]
    pub id_pointer: String,
    /// Points to how much of the earlier file counts: a number of bytes, or the id of the last record.
    #[serde(rename = "end")]
    pub end_pointer: String,
    /// Points to the id of the first record that both files hold, if any. The earlier file counts up to it.
    #[serde(rename = "repeats")]
    pub repeats_pointer: Option<String>,
    /// Where the earlier file may be, relative to the transcript's folder.
    #[serde(rename = "files")]
    pub globs: Vec<String>,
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
