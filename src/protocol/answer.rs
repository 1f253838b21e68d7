//! The answers to commands.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    AnswerType, CueInfo, Desktop, Diff, Dimensions, HostInfo, InputState, Landing, LogEntry,
    PaneId, PaneInfo, Reason, Removal, Repository, Status, TurnChanges, TurnPage,
};

/// Declares [`Answer`], and makes an [`AnswerType`] of each variant's content.
macro_rules! answers {
    ($($variant:ident($content:ty),)*) => {
        /// The answer to any command.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub enum Answer {
            Done,
            $($variant($content),)*
        }

        $(impl AnswerType for $content {
            fn into_answer(self) -> Answer {
                Answer::$variant(self)
            }

            fn from_answer(answer: Answer) -> Option<Self> {
                match answer {
                    Answer::$variant(content) => Some(content),
                    _ => None,
                }
            }
        })*
    };
}

answers! {
    Text(Arc<String>),
    Opened(Opened),
    Placed(Vec<Placement>),
    Panes(Vec<PaneInfo>),
    Programs(Vec<Program>),
    Folders(Vec<PathBuf>),
    ShellTexts(Vec<ShellText>),
    Restorable(Vec<Restorable>),
    Restored(Restored),
    Copied(Copied),
    Turns(TurnPage),
    Diff(Arc<Diff>),
    TurnChanges(Vec<TurnChanges>),
    Hosts(Vec<HostInfo>),
    Log(Vec<LogEntry>),
    Repository(Repository),
    Landing(Box<Landing>),
    Removal(Box<Removal>),
    Explained(Vec<Condition>),
    Captured(Capture),
}

/// A text is shared, since a pane's whole history would take milliseconds to copy.
impl AnswerType for String {
    fn into_answer(self) -> Answer {
        Answer::Text(Arc::new(self))
    }

    fn from_answer(answer: Answer) -> Option<Self> {
        Arc::from_answer(answer).map(Arc::unwrap_or_clone)
    }
}

/// The pane that a command has opened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opened {
    pub pane: PaneId,
    pub name: String,
    /// What went wrong while its worktree was made.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
}

/// The result of a restore.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Restored {
    /// The panes that opened, with their names.
    pub opened: Vec<(PaneId, String)>,
    /// An error message for each pane that did not open. Those panes can still be restored.
    pub faults: Vec<String>,
    /// The panes that did not open and that `RestoreAnyway` would open.
    #[serde(default)]
    pub need_consent: Vec<PaneId>,
    /// Messages about what could not be restored in the panes that opened.
    #[serde(default)]
    pub notes: Vec<String>,
}

/// The result of copying text to the clipboard.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Copied {
    pub characters: usize,
    /// Why the desktop's clipboard did not get the text, if it went only to a terminal that may ignore it.
    pub doubt: Option<Desktop>,
}

/// The result of an [`super::Order`] in one pane.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Placement {
    pub pane: PaneId,
    pub name: String,
    /// The cues as they were queued. If the pane refused them, a single cue in the state `failed`.
    pub cues: Vec<CueInfo>,
    /// What a person should know before the cue runs.
    pub warning: Option<String>,
    /// An answer from cuebar itself, given instead of queuing a cue.
    pub text: Option<String>,
    /// Whether the sender runs in this pane, and so must not wait for the receipt.
    pub own: bool,
}

/// A shell command from a project's `.cuebar.toml`, which needs the person's consent to run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShellText {
    pub project: PathBuf,
    pub text: String,
}

impl ShellText {
    /// Replaces each character that a terminal would hide or obey with its escape sequence.
    pub fn spell_out(text: &str) -> String {
        let spelled = |c: char| match c {
            '\n' | '\t' | '\\' | '\'' | '"' => c.to_string(),
            c => c.escape_debug().to_string(),
        };
        text.chars().map(spelled).collect()
    }
    /// Formats the command for the person to review, with invisible and control characters escaped.
    pub fn shown(&self) -> String {
        let text = Self::spell_out(self.text.trim_end_matches('\n'));
        let lines: Vec<_> = text.lines().map(|line| format!("│ {line}")).collect();
        lines.join("\n")
    }
}

/// Something that a new pane can run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Program {
    /// The name to display.
    pub title: String,
    pub command: Vec<String>,
}

impl Program {
    /// The command to run on `host`. For a remote host the program's folder is dropped, since it may
    /// differ.
    pub fn command_on(&self, host: Option<&String>) -> Vec<String> {
        let mut command = self.command.clone();
        if host.is_some()
            && let Some(program) = command.first_mut()
        {
            *program = program.rsplit('/').next().unwrap_or_default().to_owned();
        }
        command
    }
}

/// A pane that a crash, a reboot or a shutdown ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Restorable {
    pub id: PaneId,
    pub name: String,
    pub command: Vec<String>,
    pub cwd: PathBuf,
    /// How many cues the pane had queued.
    pub queued: usize,
    /// Whether the pane is restored only if chosen, because it was stopped or a later pane took its name.
    pub superseded: bool,
    /// Whether the pane was stopped on purpose.
    pub stopped: bool,
}

/// One condition of the gate, as `cuebar explain` shows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    pub condition: String,
    pub holds: bool,
    /// What was observed, in plain words.
    pub evidence: String,
    /// How old the evidence is.
    pub age_seconds: Option<f64>,
    pub reason: Option<Reason>,
    /// What the person can do if the condition does not hold.
    pub remedy: Option<String>,
}

/// A snapshot of a pane's screen and of how cuebar read it, for a bug report or a test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Capture {
    /// Terminal output that redraws the screen.
    pub recording: String,
    pub size: Dimensions,
    pub profile: Option<String>,
    pub status: Status,
    pub input: InputState,
}
