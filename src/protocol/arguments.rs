//! What commands take as arguments.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Button, PaneId, Source};

/// A terminal's size, as columns and rows.
pub type Dimensions = (u16, u16);

/// A client's own number for a command. The answer carries it back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RequestId(pub u64);

/// Identifies one connection to the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ClientId(pub u64);

/// The return address of a command's answer: the client, and that client's id for the request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ticket {
    pub client: ClientId,
    pub request: RequestId,
}

/// A reference to a pane, by id or by name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum PaneRef {
    Id(PaneId),
    Name(String),
}

/// The agent that is asked to review a pane's changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reviewer {
    Pane(PaneRef),
    /// A new pane in the same folder, with this command.
    New(Vec<String>),
}

/// The environment that a pane inherits from the client that opens it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Caller {
    pub env: BTreeMap<String, String>,
    /// The variables that are not UTF-8. They are passed on unread.
    pub other_env: Vec<(OsString, OsString)>,
    pub cwd: PathBuf,
    pub umask: u32,
    /// The soft limit on open files.
    pub descriptors: Option<u64>,
}

/// The options for opening a pane.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Open {
    /// The program and its arguments.
    pub command: Vec<String>,
    pub cwd: PathBuf,
    pub name: Option<String>,
    pub profile: Option<String>,
    pub size: Option<Dimensions>,
    /// The branch of the git worktree to run in.
    pub worktree: Option<String>,
    /// The branch that the worktree's branch starts from and lands in.
    pub base: Option<String>,
    /// Ignored files to copy into a new worktree.
    pub copy: Vec<String>,
    /// A prompt to queue as the pane's first cue.
    pub prompt: Option<String>,
    /// The remote machine to open the pane on. `cwd` may then be relative to its home folder.
    pub host: Option<String>,
}

/// A request to queue cues in one or more panes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    /// The target panes. Empty means every running agent.
    pub panes: Vec<PaneRef>,
    pub what: What,
    pub source: Source,
    /// Whether the sender waits for the agent's reply.
    pub wants_reply: bool,
    /// The pane of this server in which the sender runs.
    pub from: Option<String>,
    /// Whether the sender runs as part of a check of the pane `from`.
    #[serde(default)]
    pub from_check: bool,
    /// What the cues wait for before they are sent.
    #[serde(default)]
    pub when: super::When,
    /// For another machine: the images of this one that the text names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: std::sync::Arc<Vec<NamedImage>>,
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
            images: Default::default(),
        }
    }
}

/// An image that travels with a cue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NamedImage {
    /// The words that name it in the cue's text, with any quotes.
    pub written: String,
    /// Its path on the sender's machine.
    pub path: std::path::PathBuf,
    pub extension: String,
    /// Its contents in Base64.
    pub data: String,
}

/// The content of an [`Order`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum What {
    /// A prompt or a command, as it would be typed.
    Text(String),
    /// The action of one of the bar's buttons.
    Button(Button),
    /// A custom command's steps. Each pane fills in its own placeholders, and `values` the rest.
    Template {
        name: String,
        steps: Vec<super::Step>,
        values: BTreeMap<String, String>,
        /// Whether the command comes from the project's `.cuebar.toml`. Its checks then need consent.
        is_projects: bool,
    },
    /// Restarts the agent once it is idle and has no background tasks.
    Restart,
    /// Runs a custom command, a button or one of the agent's own commands, by name.
    Action {
        name: String,
        values: BTreeMap<String, String>,
    },
}
