//! What a client asks, and what the server answers.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{CueInfo, InputState, PaneInfo, Status};

/// Columns and rows.
pub type Window = (u16, u16);

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    Attach {
        caller: Caller,
        window: Window,
        open: Option<Open>,
    },
    Resize(Window),
    Run {
        caller: Caller,
        open: Open,
    },
    Send(Order),
    /// Withdraws this connection's cues that are still queued.
    Withdraw,
    Wait {
        pane: String,
        wanted: Vec<Status>,
    },
    Events {
        pane: Option<String>,
    },
    List,
    Read {
        pane: String,
        history: bool,
    },
    Explain {
        pane: String,
    },
    Capture {
        pane: String,
    },
    Cancel {
        pane: String,
        cue: Option<String>,
    },
    Resume {
        pane: String,
    },
    Pause {
        pane: String,
    },
    Retry {
        pane: String,
    },
    Stop {
        pane: String,
    },
    Restore {
        caller: Caller,
    },
    /// What an agent gave to a hook, with the token of that run.
    Hook {
        run: String,
        event: serde_json::Value,
    },
}

/// What a pane inherits from the command that opens it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Caller {
    pub env: BTreeMap<String, String>,
    pub cwd: PathBuf,
    pub umask: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Open {
    pub command: Vec<String>,
    pub cwd: PathBuf,
    pub name: Option<String>,
    pub profile: Option<String>,
    pub size: Option<Window>,
    pub worktree: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Order {
    /// Empty for all.
    pub panes: Vec<String>,
    pub what: What,
    pub until: Until,
    /// The pane of this server in which the sender runs.
    pub from: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum What {
    Text(String),
    Action {
        name: String,
        values: BTreeMap<String, String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Until {
    Queued,
    Receipt,
    Answer,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    /// The last reply to a request that went well.
    Done,
    Error(String),
    Warning(String),
    Text(String),
    Attached,
    Panes(Vec<PaneInfo>),
    /// A cue that is still under way.
    Progress(Receipt),
    /// The last word on a cue for this sender.
    Receipt(Receipt),
    /// The status that is waited for does not hold yet.
    Waiting,
    Waited(Waited),
    Event(serde_json::Value),
    Explained(Vec<Condition>),
    Captured(Capture),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    pub pane: String,
    #[serde(flatten)]
    pub cue: CueInfo,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Waited {
    Reached(Status),
    NeedsPerson(Status, String),
    Exited,
}

/// One condition of the gate, as `cuebar explain` shows it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Condition {
    pub condition: String,
    pub holds: bool,
    pub evidence: String,
    pub age_seconds: Option<f64>,
    pub reason: Option<super::Reason>,
    pub remedy: Option<String>,
}

/// Terminal output that draws a pane's screen again.
#[derive(Debug, Serialize, Deserialize)]
pub struct Capture {
    pub recording: String,
    pub size: Window,
    pub profile: Option<String>,
    pub status: Status,
    pub input: InputState,
}

/// One line of `cuebar log`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Logged {
    /// Seconds since 1970.
    pub time: f64,
    #[serde(flatten)]
    pub receipt: Receipt,
}
