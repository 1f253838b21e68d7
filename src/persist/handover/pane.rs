//! One pane and its program, in a handover.

use std::collections::BTreeMap;
use std::os::fd::RawFd;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{AgentFilesHandover, AgentHandover, Blob, GateHandover};
use crate::persist::Spec;
use crate::protocol::{
    Caller, Changes, CueId, CueInfo, PaneId, PullRequest, ReviewProgress, Size, Uptime,
};

#[derive(Serialize, Deserialize)]
pub struct PaneHandover {
    pub spec: Spec,
    pub caller: Arc<Caller>,
    pub run: RunHandover,
    pub gate: GateHandover,
    /// Its setup or its launch has failed, so its program has never run.
    pub is_not_started: bool,
    /// It closes when its program ends well.
    pub closes_when_done: bool,
    /// It is not offered for a restore.
    pub is_one_shot: bool,
    pub review: Arc<ReviewProgress>,
    /// The panes that review its changes, each with the cue that asked it to.
    pub reviewers: Vec<(PaneId, CueId)>,
    /// The cues whose senders wait for the agent's reply. `None` until the cue's Enter.
    pub awaited_replies: BTreeMap<CueId, Option<AwaitedReply>>,
    pub guest_launch: Option<GuestLaunch>,
    /// When an agent that was started by hand left the pane's shell.
    pub guest_left: Option<Uptime>,
    pub repository: RepositoryHandover,
    /// In a pane with no agent, the command that is running.
    pub foreground_label: Option<String>,
    pub attention: AttentionHandover,
    /// Since when a draft or an unknown screen has held a cue.
    pub cue_held_since: Option<Uptime>,
    /// The cue that began the last turn.
    pub last_cue: Option<CueId>,
    pub receipts: Vec<(Uptime, CueInfo)>,
    pub notice: Option<(Uptime, String)>,
}

/// One life of a pane's program.
#[derive(Serialize, Deserialize)]
pub struct RunHandover {
    pub process: ProcessHandover,
    /// A `term::Terminal`: the screen, the history and the modes.
    pub terminal: Blob,
    pub agent: AgentHandover,
    pub files: Option<AgentFilesHandover>,
    /// The value of `CUEBAR_PANE` in the program's environment.
    pub name_at_launch: String,
    /// The value of `CUEBAR_RUN` in the program's environment.
    pub token: String,
    /// The latest OSC 7501 report and the latest title.
    pub last_report: Option<String>,
    pub last_title: Option<String>,
    pub last_output: Uptime,
    /// The process group that last had the terminal.
    pub foreground_group: Option<i32>,
    /// The process group of an agent that was started by hand.
    pub guest_group: Option<i32>,
    /// Whether the agent's process has been inspected.
    pub is_identified: bool,
    /// The conversation that it was started to resume.
    pub resumed: Option<String>,
    /// What the program was last told about the focus.
    pub told_focus: Option<bool>,
    pub wanted_size: Size,
}

#[derive(Serialize, Deserialize)]
pub enum ProcessHandover {
    Running(PtyHandover),
    Exited { code: i32, at: Uptime },
    NotStarted,
}

/// A pseudo-terminal, and the child process on it.
#[derive(Serialize, Deserialize)]
pub struct PtyHandover {
    pub master: RawFd,
    /// Input that the program has not taken yet.
    pub unwritten: Vec<u8>,
    pub pid: i32,
    pub is_stopped: bool,
    /// The path of the program's side.
    pub device: PathBuf,
    /// An open descriptor of that side, if cuebar holds one.
    pub placeholder: Option<RawFd>,
}

/// The agent's counts at the moment of a prompt's Enter. Its reply is the first one after them.
#[derive(Clone, Serialize, Deserialize)]
pub struct AwaitedReply {
    pub turns: u64,
    pub prompts: u64,
    pub replies: u64,
    pub delivered: bool,
    /// Since when its turn has been over with no reply in the transcript.
    pub over_since: Option<Uptime>,
    /// The run that was asked has ended.
    pub abandoned: bool,
}

/// How an agent was started by hand, secrets included. It never goes into `state.json`.
#[derive(Clone, Serialize, Deserialize)]
pub struct GuestLaunch {
    pub profile: String,
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
}

/// What is known of the git repository that a pane is in.
#[derive(Serialize, Deserialize)]
pub struct RepositoryHandover {
    pub checkout: Option<Checkout>,
    pub changes: Option<Changes>,
    pub head: Option<String>,
    pub is_landed: bool,
    pub pull_request: Option<PullRequest>,
    /// The commit on which a failure of CI has been recorded.
    pub recorded_ci_failure: Option<String>,
    /// The time between two calls of `gh`, and when the last and the next are.
    pub poll_interval: Duration,
    pub last_poll: Option<Uptime>,
    pub next_poll: Option<Uptime>,
}

/// The git working tree that a folder is in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkout {
    pub root: PathBuf,
    /// The repository's main checkout, or a bare repository. It differs from `root` in a linked worktree.
    pub repository: PathBuf,
    pub branch: Option<String>,
}

/// What the person has seen of a pane, and been told.
#[derive(Serialize, Deserialize)]
pub struct AttentionHandover {
    pub needs_person_since: Option<Uptime>,
    /// When a notification is due that has not been sent yet.
    pub notify_at: Option<Uptime>,
    /// How many turns had ended when a person last looked.
    pub seen_turns: u64,
    /// Whether a turn, a failure or the program has ended since then.
    pub has_unseen_news: bool,
}
