//! What commands take as arguments.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Button, PaneId, Source};

/// Columns and rows.
pub type Dimensions = (u16, u16);

/// A client's own number for a command. The answer carries it back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RequestId(pub u64);

/// Identifies one connection to the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ClientId(pub u64);

/// Says whom a command's answer is for: the client that gave it, and that client's own number for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ticket {
    pub client: ClientId,
    pub request: RequestId,
}

/// A pane, as a window or a script names it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum PaneRef {
    Id(PaneId),
    Name(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reviewer {
    Pane(PaneRef),
    /// A new pane in the same folder, with this command.
    New(Vec<String>),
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
