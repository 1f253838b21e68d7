//! What commands answer with.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    AnswerType, CueInfo, Desktop, Diff, Dimensions, HostInfo, InputState, Landing, Logged, PaneId,
    PaneInfo, Reason, Removal, Repository, Status, TurnChanges, TurnPage,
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
    Text(String),
    Opened(Opened),
    Placed(Vec<Placement>),
    Panes(Vec<PaneInfo>),
    Programs(Vec<Program>),
    ShellTexts(Vec<ShellText>),
    Restorable(Vec<Restorable>),
    Restored(Restored),
    Copied(Copied),
    Turns(TurnPage),
    Diff(Arc<Diff>),
    TurnChanges(Vec<TurnChanges>),
    Hosts(Vec<HostInfo>),
    Log(Vec<Logged>),
    Repository(Repository),
    Landing(Box<Landing>),
    Removal(Box<Removal>),
    Explained(Vec<Condition>),
    Captured(Capture),
}

/// The pane that a command has opened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opened {
    pub pane: PaneId,
    pub name: String,
}

/// The result of a restore.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Restored {
    /// The panes that opened, with their names.
    pub opened: Vec<(PaneId, String)>,
    /// Why each of the others did not. They can still be restored.
    pub faults: Vec<String>,
    /// Those of the others that `RestoreAnyway` would open.
    #[serde(default)]
    pub need_consent: Vec<PaneId>,
    /// What did not come back in the panes that opened.
    #[serde(default)]
    pub notes: Vec<String>,
}

/// The result of copying text to the clipboard.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Copied {
    pub characters: usize,
    /// Why the desktop did not take it, if it went only to a terminal that may ignore it.
    pub doubt: Option<Desktop>,
}

/// What an order came to in one pane.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Placement {
    pub pane: PaneId,
    pub name: String,
    /// The cues as they were queued. If the pane refused them, one that has `failed`.
    pub cues: Vec<CueInfo>,
    /// What a person should know before the cue runs.
    pub warning: Option<String>,
    /// Nothing was queued, since cuebar itself knows the answer.
    pub text: Option<String>,
    /// The sender runs in this pane, and so must not wait for its receipt.
    pub own: bool,
}

/// What a project's `.cuebar.toml` wants a shell to run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShellText {
    pub project: PathBuf,
    pub text: String,
}

impl ShellText {
    /// The text for a person to judge, line by line. What a terminal would hide is spelled out.
    pub fn shown(&self) -> String {
        let spelled = |c: char| match c {
            '\n' | '\t' | '\\' | '\'' | '"' => c.to_string(),
            c => c.escape_debug().to_string(),
        };
        let text: String = self
            .text
            .trim_end_matches('\n')
            .chars()
            .map(spelled)
            .collect();
        let lines: Vec<_> = text.lines().map(|line| format!("│ {line}")).collect();
        lines.join("\n")
    }
}

/// Something that a new pane can run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Program {
    /// As people call it.
    pub title: String,
    pub command: Vec<String>,
}

impl Program {
    /// Another machine has its programs in other places.
    pub fn command_on(&self, host: Option<&String>) -> Vec<String> {
        let mut command = self.command.clone();
        if let Some(program) = command.first_mut().filter(|_| host.is_some()) {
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
    pub queued: usize,
    /// It was stopped, or a later pane had its name, so it is opened only if it is chosen.
    pub superseded: bool,
    pub stopped: bool,
}

/// One condition of the gate, as `cuebar explain` shows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    pub condition: String,
    pub holds: bool,
    pub evidence: String,
    pub age_seconds: Option<f64>,
    pub reason: Option<Reason>,
    pub remedy: Option<String>,
}

/// Terminal output that draws a pane's screen again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Capture {
    pub recording: String,
    pub size: Dimensions,
    pub profile: Option<String>,
    pub status: Status,
    pub input: InputState,
}
