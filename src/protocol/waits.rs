//! What a cue can wait for besides its agent, and the steps of a command.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Clock, Moment, PaneId, PaneRef};

/// Something that a cue waits for before it can be sent, besides the agent being ready.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Await {
    Time(Moment),
    /// The end of a usage limit, in seconds since 1970.
    Reset(i64),
    /// Another pane finishing successfully.
    Pane {
        id: PaneId,
        name: String,
    },
    Check(ShellCheck),
    /// The person's go-ahead.
    Person,
}

/// A shell command that must succeed before a cue is sent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShellCheck {
    pub command: String,
    /// The command's timeout.
    pub seconds: u64,
    pub otherwise: Otherwise,
}

/// What happens when a check fails.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Otherwise {
    /// The cue is cancelled.
    Cancel,
    /// The cue stays queued, and the queue is paused.
    Pause,
    /// The agent gets this text and the check's output, until the check has run `tries` times.
    Fix { text: String, tries: u8 },
}

/// The result of a failed check, with the cue that waited for it.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedCheck {
    pub cue: super::CueId,
    /// The command and how it ended, such as "`cargo test` exited with 1".
    pub verdict: String,
    /// The end of the command's output.
    pub output: String,
}

impl FailedCheck {
    /// A one-line description, with the last line of the output.
    pub fn summary(&self) -> String {
        let last_line = self
            .output
            .lines()
            .next_back()
            .map(|line| line.chars().take(200));
        let output_suffix: String =
            last_line.map_or(String::new(), |line| ": ".chars().chain(line).collect());
        format!("a check failed{output_suffix} ({})", self.verdict)
    }
}

/// One run of a check, as the log and Turns show it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckRun {
    pub command: String,
    pub result: super::CheckResult,
    /// The command and how it ended, such as "`cargo test` exited with 1".
    pub detail: String,
    /// The end of the command's output, if it failed.
    pub output: String,
    /// How long the run took.
    pub seconds: f64,
}

impl ShellCheck {
    pub const DEFAULT_TIMEOUT_SECONDS: u64 = 1800;
    pub const DEFAULT_TRIES: u8 = 3;

    /// The start of the command in backticks, for use in a message.
    pub fn label(&self) -> String {
        Self::label_of(&self.command)
    }

    pub fn label_of(command: &str) -> String {
        let line = command.trim().lines().next().unwrap_or_default();
        let start: String = line.chars().take(60).collect();
        format!(
            "`{start}{}`",
            if start == command.trim() { "" } else { "…" }
        )
    }
}

/// One step of a custom command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Step {
    Text(String),
    Check(ShellCheck),
    /// Waits for the person's go-ahead.
    Person,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Check(ShellCheck {
                command,
                otherwise: Otherwise::Fix { text, tries },
                ..
            }) => {
                write!(f, "Check `{command}`, up to {tries} times, with: {text}")
            }
            Self::Check(check) => write!(f, "Check `{}`", check.command),
            Self::Person => f.write_str("Wait for you"),
        }
    }
}

impl From<&str> for Step {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

/// What an order's cues wait for. The fields are waited for in the order in which they are declared.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct When {
    pub time: Option<Moment>,
    /// Another pane that must finish first.
    pub after: Option<PaneRef>,
    /// A shell command that must succeed.
    pub check: Option<String>,
    /// Whether the person must give the go-ahead.
    pub person: bool,
}

impl When {
    /// Reads what a person writes in a form: `15:00`, `in 90m`, `after api`, `if cargo test` or `me`.
    pub fn parse(text: &str, clock: &Clock) -> Result<Self, String> {
        let text = text.trim();
        let (word, rest) = text.split_once(' ').unwrap_or((text, ""));
        let (mut when, rest) = (Self::default(), rest.trim());
        match (word.to_lowercase().as_str(), rest) {
            ("" | "now", "") => {}
            ("me", "") => when.person = true,
            ("if", "") => return Err("Write a command after `if`, such as: if cargo test".into()),
            ("if", command) => when.check = Some(command.to_owned()),
            ("after", pane) => when.after = Some(PaneRef::Name(pane.to_owned())),
            ("in", length) => when.time = Some(clock.after(length)?),
            ("at", time) => when.time = Some(clock.at(time)?),
            _ if text.starts_with(|c: char| c.is_ascii_digit()) => {
                when.time = Some(clock.after(text).or_else(|_| clock.at(text))?)
            }
            _ => return Err("When is one of: at 15:00, in 90m, after PANE, if COMMAND, me".into()),
        }
        Ok(when)
    }
}
