//! The one set of commands, for the window and for scripts alike, and their answers.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Button, CueId, CueInfo, InputState, PaneId, PaneInfo, Reason, Source, Status};

/// Columns and rows.
pub type Dimensions = (u16, u16);

/// A client's own number for a command. The answer carries it back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RequestId(pub u64);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Command {
    /// Answered with `Opened`.
    Open(Open),
    /// Answered with `Placed`.
    Send(Order),
    Pane(PaneRef, PaneCommand),
    /// Answered with `Panes`.
    List,
    /// Answered with `Programs`.
    FindPrograms,
    /// Answered with `Restorable`.
    ListRestorable,
    /// Opens these earlier panes, or with none named, the latest of each name. Answered with `Restored`.
    Restore(Vec<PaneRef>),
    /// The same, with the person's consent to another endpoint or account.
    RestoreAnyway(Vec<PaneRef>),
    /// Drops these earlier panes, or with none named, all.
    Forget(Vec<PaneRef>),
    /// The shell texts of this folder's project that are not agreed to. Answered with `ShellTexts`.
    ListUnagreed(PathBuf),
    /// Sent only once the person has read these and said yes.
    Agree(Vec<ShellText>),
    /// Answered with `Hosts`.
    Hosts,
    Host(String, super::HostCommand),
    /// A command that names no pane, for another machine.
    On(String, Box<Command>),
    /// About the repository that this folder is in.
    Repository(PathBuf, super::RepositoryCommand),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum PaneRef {
    Id(PaneId),
    Name(String),
}

/// Answered with `Done`, unless it says otherwise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum PaneCommand {
    /// Withdraws one cue, or all.
    Cancel(Option<CueId>),
    /// Withdraws a sender's cues for this reason. One in flight runs to its receipt.
    Withdraw(Vec<CueId>, String),
    /// Gives a queued cue this text, and perhaps something else to wait for.
    EditCue(CueId, String, Option<super::When>),
    /// Lets a cue go without the one thing that it waits for now.
    GoOn(CueId, Option<Reason>),
    /// Has the agent told to go on, once its usage limit has reset.
    ContinueAtReset,
    /// Gives the cue this place in the queue.
    MoveCue(CueId, usize),
    Pause,
    Resume,
    Retry,
    SendNow,
    /// Keeps text in the bar that the person typed and that did not reach the agent.
    Park(String),
    InsertHeld,
    DiscardHeld,
    /// Wakes a suspended agent, or starts one whose setup has failed.
    Continue,
    /// Reads the pane's branch and project file again if they have changed, and with `commands`
    /// the agent's commands and skills too.
    Rescan {
        commands: bool,
    },
    /// Brings the pane's state up to date with all that its program has written.
    Observe,
    Rename(String),
    /// Gives the pane this place in the list of panes.
    Move(usize),
    Restart,
    /// Ends the pane's processes and closes it. Answered with `Text` if it spared any.
    Stop,
    Land(super::LandCommand),
    /// Opens the person's shell in the pane's folder. Answered with `Opened`.
    Shell,
    /// Has another agent review this pane's changes, and offers its findings here.
    ReviewWith(Reviewer),
    /// Queues the findings that the person has read, or with none, drops those on offer.
    Findings(Option<super::Findings>),
    /// The person has seen the turns up to this time, in milliseconds since 1970.
    SawTurns(u64),
    /// Brings the history of a pane on another machine here, so that it can be scrolled.
    FetchHistory,
    /// Stores an image, in Base64, for the pane's agent. Answered with `Text`: its path.
    Upload {
        ending: String,
        data: String,
    },
    /// Answered with `Log`.
    Log,
    /// Answered with `Text`.
    Read {
        history: bool,
    },
    /// Answered with `Turns`.
    Turns(super::TurnQuery),
    /// Opens a pane with a copy of this one's conversation. Answered with `Opened`.
    Fork {
        name: Option<String>,
    },
    Changes(super::ChangesCommand),
    /// Answered with `Explained`.
    Explain,
    /// Answered with `Captured`.
    Capture,
}

impl PaneCommand {
    fn is_answered_by(&self, answer: &Answer) -> bool {
        use super::{ChangesCommand as Changes, LandCommand as Land};
        match self {
            Self::Stop => matches!(answer, Answer::Done | Answer::Text(_)),
            Self::Findings(_) => matches!(answer, Answer::Done | Answer::Placed(_)),
            Self::Land(Land::Plan) => matches!(answer, Answer::Landing(_)),
            Self::Land(_) | Self::Upload { .. } | Self::Read { .. } => {
                matches!(answer, Answer::Text(_))
            }
            Self::Shell | Self::Fork { .. } | Self::Changes(Changes::Edit { .. }) => {
                matches!(answer, Answer::Opened { .. })
            }
            Self::ReviewWith(_) | Self::Changes(Changes::SendNotes(_)) => {
                matches!(answer, Answer::Placed(_))
            }
            Self::Changes(Changes::Diff(_)) => matches!(answer, Answer::Diff(_)),
            Self::Changes(Changes::Turns) => matches!(answer, Answer::TurnChanges(_)),
            Self::Log => matches!(answer, Answer::Log(_)),
            Self::Turns(_) => matches!(answer, Answer::Turns(_)),
            Self::Explain => matches!(answer, Answer::Explained(_)),
            _ => matches!(answer, Answer::Done),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reviewer {
    Pane(PaneRef),
    /// A new pane in the same folder, with this command.
    New(Vec<String>),
}

impl Command {
    /// Whether this is a kind of answer that the command has. Another machine may send any.
    pub fn is_answered_by(&self, answer: &Answer) -> bool {
        use super::RepositoryCommand::{PlanRemoval, Remove, Survey};
        match self {
            Self::Open(_) => matches!(answer, Answer::Opened { .. }),
            Self::Send(_) => matches!(answer, Answer::Placed(_)),
            Self::Pane(_, command) => command.is_answered_by(answer),
            Self::FindPrograms => matches!(answer, Answer::Programs(_)),
            Self::ListRestorable => matches!(answer, Answer::Restorable(_)),
            Self::Restore(_) | Self::RestoreAnyway(_) => matches!(answer, Answer::Restored { .. }),
            Self::Forget(_) | Self::Agree(_) => matches!(answer, Answer::Done),
            Self::Repository(_, Survey { .. }) => matches!(answer, Answer::Repository(_)),
            Self::Repository(_, PlanRemoval(_)) => matches!(answer, Answer::Removal(_)),
            Self::Repository(_, Remove(_)) => matches!(answer, Answer::Text(_)),
            // These are never sent to another machine.
            Self::List | Self::ListUnagreed(_) | Self::Hosts | Self::Host(..) | Self::On(..) => {
                false
            }
        }
    }

    /// For that machine, or with none, for this one.
    pub fn on(self, host: Option<&String>) -> Self {
        match host {
            Some(host) => Self::On(host.clone(), Box::new(self)),
            None => self,
        }
    }
}

/// What a pane inherits from the client that opens it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Caller {
    pub env: BTreeMap<String, String>,
    /// The variables that are not UTF-8. They are passed on unread.
    pub other_env: Vec<(OsString, OsString)>,
    pub cwd: PathBuf,
    pub umask: u32,
    /// The soft limit of open files.
    pub descriptors: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Open {
    pub command: Vec<String>,
    pub cwd: PathBuf,
    pub name: Option<String>,
    pub profile: Option<String>,
    pub size: Option<Dimensions>,
    pub worktree: Option<String>,
    /// What the worktree's branch starts from and lands in.
    pub base: Option<String>,
    /// Ignored files to copy into a new worktree.
    pub copy: Vec<String>,
    /// The first cue.
    pub prompt: Option<String>,
    /// Another machine, on which `cwd` may be relative to the home folder.
    pub host: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    /// Empty for every running agent.
    pub panes: Vec<PaneRef>,
    pub what: What,
    pub source: Source,
    /// Whether the sender waits for the agent's reply.
    pub wants_reply: bool,
    /// The pane of this server in which the sender runs.
    pub from: Option<String>,
    /// The sender is part of a check of that pane.
    #[serde(default)]
    pub from_check: bool,
    #[serde(default)]
    pub when: super::When,
}

impl Order {
    pub fn new(panes: Vec<PaneRef>, what: What, source: Source) -> Self {
        Self {
            panes,
            what,
            source,
            wants_reply: false,
            from: None,
            from_check: false,
            when: super::When::default(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum What {
    Text(String),
    Button(Button),
    /// A custom command's steps. Each pane fills in its own placeholders, and `values` the rest.
    Template {
        name: String,
        steps: Vec<super::Step>,
        values: BTreeMap<String, String>,
        /// Its checks then need the person's consent.
        is_projects: bool,
    },
    /// Restarts the agent once that costs nothing.
    Restart,
    /// The name of a custom command, a button, or one of the agent's own commands.
    Action {
        name: String,
        values: BTreeMap<String, String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    Done,
    Text(String),
    Opened {
        pane: PaneId,
        name: String,
    },
    Placed(Vec<Placement>),
    Panes(Vec<PaneInfo>),
    Programs(Vec<Program>),
    ShellTexts(Vec<ShellText>),
    Restorable(Vec<Restorable>),
    /// The panes that opened, and why others did not. Those stay on offer.
    Restored {
        opened: Vec<(PaneId, String)>,
        faults: Vec<String>,
        /// Those of the others that `RestoreAnyway` would open.
        #[serde(default)]
        need_consent: Vec<PaneId>,
        /// What did not come back in the panes that opened.
        #[serde(default)]
        notes: Vec<String>,
    },
    /// With a doubt, the text went to a terminal that may ignore it, and the doubt says why.
    Copied {
        characters: usize,
        doubt: Option<super::Desktop>,
    },
    Turns(super::TurnPage),
    Diff(std::sync::Arc<super::Diff>),
    /// Oldest first.
    TurnChanges(Vec<super::TurnChanges>),
    Hosts(Vec<super::HostInfo>),
    Log(Vec<super::Logged>),
    Repository(super::Repository),
    Landing(Box<super::Landing>),
    Removal(Box<super::Removal>),
    Explained(Vec<Condition>),
    Captured(Capture),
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
