//! The parts of a profile that say how an agent reports its status, its turns and its facts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Pattern, ScreenPattern};
use crate::protocol::{Outcome, Status};

/// The rules for reading an agent's status, turns and facts: the `[status]` table.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StatusRules {
    /// A description of where the status comes from, shown to users.
    #[serde(rename = "source")]
    pub source_description: String,
    /// Matches the message of an OSC 7501 `working` report that really means the agent waits for a prompt.
    #[serde(rename = "waiting")]
    pub working_message_that_means_idle: Option<Pattern>,
    /// Whether the agent starts a turn when a background task ends, after briefly reporting that it waits
    /// (Claude Code).
    #[serde(rename = "tasks_resume")]
    pub starts_turn_after_background_task: bool,
    /// Whether the agent reports idle before it is ready, so that the report counts only once the session
    /// id is known.
    #[serde(rename = "ready_with_session")]
    pub needs_session_id_to_be_ready: bool,
    /// Whether the agent's OSC 7501 report after a completed turn is `idle` too (OpenCode 2).
    pub never_reports_done: bool,
    /// Whether the agent stays idle after its first prompt, while it creates the conversation (Kimi Code).
    #[serde(rename = "late_first_turn")]
    pub reports_first_turn_late: bool,
    /// A sign that startup has finished. An idle report is held back until the sign has appeared, or a
    /// timeout.
    #[serde(rename = "ready_with")]
    pub startup_finished_sign: Option<ScreenPattern>,
    /// Whether a focused input box counts as idle until the first report arrives (Cline, Copilot).
    #[serde(rename = "fresh_box")]
    pub is_idle_at_first_input_box: bool,
    /// Whether the agent turns bracketed paste on exactly while it reads input, so that the mode gives its
    /// status (Aider).
    #[serde(rename = "paste_mode")]
    pub bracketed_paste_means_idle: bool,
    /// The size of the context window in tokens, for an agent that reports only the tokens used.
    #[serde(rename = "window")]
    pub context_window_tokens: Option<f64>,
    /// A sign of the dialog that confirms a rewind, for an agent that records one only with the next prompt.
    #[serde(rename = "rewind")]
    pub rewind_dialog_sign: Option<ScreenPattern>,
    /// Rules for the terminal's title.
    pub title: Vec<TitleRule>,
    /// Rules for text on the screen.
    pub screen: Vec<ScreenRule>,
    /// Rules for JSON values from hooks and followed files.
    pub event: Vec<EventRule>,
    /// The agent's files that are read as they change.
    #[serde(rename = "follow")]
    pub watched_files: Vec<WatchedFile>,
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
    /// When the usage limit that refused a prompt resets: seconds since 1970, or a message with "at 3:05 PM".
    Resets,
    /// The number of running background tasks.
    Background,
    /// The number of prompts that the agent has scheduled for itself.
    WakeUps,
    /// The conversation's id, or a prefix of it, as used in file names.
    Session,
    /// A conversation id that the agent can resume.
    Conversation,
    /// The text of a turn's prompt. Used only when a transcript is read.
    Prompt,
    Reply,
    /// A plan that the agent records apart from its reply, as Codex does. It is added to the reply's end.
    Plan,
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
    pub sign: ScreenPattern,
    /// The status that replaces the reported one while the sign shows. It can close the gate, but never
    /// open it.
    pub status: Option<Status>,
    /// The reported statuses that `status` may replace. By default: idle, done and error.
    #[serde(default, rename = "during")]
    pub overridable_statuses: Vec<Status>,
    /// The outcome of the turn during which the sign appears.
    pub outcome: Option<Outcome>,
}

/// A rule that interprets one JSON value (an event) from a hook or a followed file.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EventRule {
    /// The conditions: each JSON pointer's value must match its pattern in full.
    #[serde(rename = "when")]
    pub conditions: BTreeMap<String, Pattern>,
    pub status: Option<Status>,
    /// Whether the event means that the agent received a prompt.
    #[serde(rename = "submitted")]
    pub means_prompt_submitted: bool,
    /// Whether the event proves that the prompt passed the user's hooks.
    #[serde(rename = "accepted")]
    pub means_prompt_accepted: bool,
    /// Whether the event means that one of the user's hooks blocked the prompt.
    #[serde(rename = "blocked")]
    pub means_prompt_blocked: bool,
    pub outcome: Option<Outcome>,
    /// Whether the agent may retry, so that `outcome` applies only if the turn does not complete afterwards
    /// (Pi, Qwen).
    #[serde(rename = "retried")]
    pub agent_may_retry: bool,
    /// Whether the event means that the turn is over, even if it was too short for a status report.
    pub ends_turn: bool,
    /// Whether the event is a prompt's record in the transcript. Replies recorded before it belong to
    /// earlier prompts.
    #[serde(rename = "prompt")]
    pub is_prompt_record: bool,
    /// Whether the event resets the known context usage.
    #[serde(rename = "forget_context")]
    pub resets_context_usage: bool,
    /// Whether the event may take back the latest reply.
    #[serde(rename = "forget_reply")]
    pub takes_back_reply: bool,
    /// Whether this rule's facts are ignored once a rule that is not a fallback has named the model.
    pub fallback: bool,
    /// Whether the event means that the session can now be resumed by its id.
    #[serde(rename = "resumable")]
    pub means_session_resumable: bool,
    /// The facts to extract, each with a JSON pointer to its value.
    #[serde(rename = "take")]
    pub fact_pointers: BTreeMap<Fact, String>,
    /// Rules that extract the account's usage limits from the event.
    pub limits: Vec<UsageWindowFields>,
}

/// JSON pointers to the parts of one usage limit in an event.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UsageWindowFields {
    /// Points to the length of the limit's window in minutes. May be a literal number instead.
    #[serde(rename = "minutes")]
    pub minutes_pointer: String,
    /// Points to the percentage that is used.
    #[serde(rename = "percent")]
    pub used_percent_pointer: String,
    /// Points to the time of the reset, in seconds since 1970.
    #[serde(rename = "resets")]
    pub reset_time_pointer: String,
}

/// A file of the agent's that is watched. Lines are read as they are appended; a `.json` file is reread
/// whole.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WatchedFile {
    /// The file's path, which may contain `*` and placeholders such as `{session}`.
    pub path: String,
    /// A pattern for the file's name, whose first group is a conversation id that the agent can resume.
    #[serde(rename = "conversation")]
    pub conversation_id_pattern: Option<Pattern>,
    /// A JSON pointer to a process id in the file. If set, the newest file written by a process of this
    /// pane is chosen.
    #[serde(rename = "owner")]
    pub owner_pid_pointer: Option<String>,
    /// A JSON pointer to a time, as text, in a file's first record. If set, a session can move on to a new
    /// file at any moment, and the file with the latest time is followed.
    #[serde(default, rename = "latest_by")]
    pub start_time_pointer: Option<String>,
    /// A command after which the agent continues in a new file in the same folder. The conversation is then
    /// unknown until `found_by_prompt` or a record shows it.
    #[serde(rename = "renewed_by")]
    pub new_file_command: Option<String>,
    /// Identifies the file while `{session}` is unknown: the agent has it open for writing, and its start
    /// matches this pattern.
    #[serde(rename = "held_open")]
    pub open_file_pattern: Option<Pattern>,
    /// A JSON pointer to a prompt's text in a record. If set, `{session}` is a wildcard, and the file that
    /// contains the user's prompt is chosen.
    #[serde(rename = "found_by_prompt")]
    pub identifying_prompt_pointer: Option<String>,
    /// Set if the matching files are parts of one rotated log, whose old parts the agent deletes.
    #[serde(rename = "parts")]
    pub rotation: Option<RotatedLog>,
    /// Set if the file is a text log that names each session which the agent shows (Copilot CLI).
    #[serde(rename = "sessions")]
    pub session_log: Option<SessionLog>,
    /// How to find the file of a session that the user has picked (Gemini CLI). It needs `dated_by`.
    pub picker: Option<SessionPicker>,
    /// A JSON pointer to a record's time. Records from before the launch, or before a command that changed the
    /// session, are history.
    #[serde(rename = "dated_by")]
    pub time_pointer: Option<String>,
    /// How to find replies, if the file is a plain text log.
    pub reply: Option<LogMessagePrefixes>,
    /// Set if the file is a chat history from which the agent resumes.
    pub chat: Option<ChatHistory>,
    /// Set if the window title tells which session the agent is in, while no file does.
    pub titled: Option<TitledSessions>,
}

impl WatchedFile {
    /// The path, if it is in the pane's private folder, where cuebar may write.
    pub fn private_path(&self) -> Option<&str> {
        self.path.starts_with("{dir}/").then_some(&self.path)
    }
}

/// How to find a session's file by the last prompt, which the window title shows (Cline).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TitledSessions {
    /// Matches a title with the prompt's first line as a group. A second group means that it is cut short.
    #[serde(rename = "title")]
    pub prompt_title: Pattern,
    /// Matches the title of an empty conversation.
    #[serde(rename = "empty")]
    pub empty_title: Pattern,
    /// Points to a value that a session's file has once the agent has closed the session.
    #[serde(rename = "closed")]
    pub closed_pointer: String,
    /// The command that picks another session.
    #[serde(rename = "picker")]
    pub picker_command: String,
    /// The extension that turns the path of a session's file into that of its transcript.
    #[serde(rename = "extension")]
    pub transcript_extension: String,
    /// The text before each prompt in a transcript.
    #[serde(rename = "after")]
    pub prompt_prefix: String,
    /// Matches what follows that text, with the prompt's first line as a group.
    #[serde(rename = "line")]
    pub first_line: Pattern,
}

/// Patterns for the lines of a chat history in Markdown (Aider). All other lines are replies.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChatHistory {
    /// Matches a line of a prompt, with its text as the first group.
    pub prompt: Pattern,
    /// Matches a line of the agent's own output.
    pub note: Pattern,
    /// Matches the line which says that the conversation was cleared.
    pub cleared: Pattern,
}

/// How to read the snapshots that an agent keeps beside a rotated log (Mistral Vibe). Paths are relative to
/// the log's folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SnapshotRules {
    /// Matches the JSON index of each snapshot. The last by name is the latest.
    #[serde(rename = "index")]
    pub index_glob: String,
    /// Points to the end of the path of the log's part that follows the snapshot.
    #[serde(rename = "next")]
    pub next_part_pointer: String,
    /// Points to the names of the pieces, each of which is a JSON list of entries.
    #[serde(rename = "pieces")]
    pub pieces_pointer: String,
    /// The path of a piece, with `*` for its name.
    #[serde(rename = "piece")]
    pub piece_path: String,
    /// The key of an entry's turn id.
    #[serde(rename = "turn")]
    pub turn_key: String,
    /// The line that the log would have for an entry, with `*` for the entry.
    pub line: String,
}

/// How to read a text log that names each session which the agent shows.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SessionLog {
    /// Matches the file's path, with the id of the process that writes it as the first group.
    #[serde(rename = "owner")]
    pub owner_pid_pattern: Pattern,
    /// Matches a line, with the session's id as the first group.
    #[serde(rename = "line")]
    pub announcement: Pattern,
}

/// How to tell which session the user has picked from the agent's list.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SessionPicker {
    /// The commands that open the list.
    pub commands: Vec<String>,
    /// A JSON pointer into the record that the agent appends to a file when it loads that session.
    #[serde(rename = "mark")]
    pub mark_pointer: String,
}

/// How to read a log that is rotated over several files. The files are read in the order of their names.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RotatedLog {
    /// Matches the lines to copy to the pane's private folder, where they make up the transcript.
    #[serde(rename = "keep")]
    pub lines_to_keep: Pattern,
    /// The snapshots that say which turns the conversation has.
    pub snapshot: Option<SnapshotRules>,
}

/// The line prefixes that mark a reply, or a prompt, in a plain text log.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LogMessagePrefixes {
    /// The prefix of the header line that comes before the message.
    #[serde(rename = "after")]
    pub header_prefix: String,
    /// The prefix of each line of the message.
    #[serde(rename = "lines")]
    pub line_prefix: String,
}
