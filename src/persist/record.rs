//! The failures and stops of a pane's work. `gate/record.rs` says when each begins and ends.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::protocol::{CueId, CueState, FailedCheck, Outcome, PaneId};

/// How a pane's work has gone. It outlasts the program and the server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// The failures and stops whose cause is not over, oldest first.
    pub(crate) setbacks: Vec<Setback>,
    /// The outcome of the last turn that a prompt began, or that went wrong.
    pub(crate) last_outcome: Option<Outcome>,
    /// How the last cue ended, if it was not delivered and no turn has ended since.
    pub(crate) missed_cue: Option<CueState>,
    /// Counts the turns and setbacks, so that a person is told of each once.
    pub(crate) revision: u64,
}

/// One failure or stop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setback {
    pub cause: Cause,
    /// In plain words, such as "you interrupted the turn".
    pub detail: String,
    /// Whether a turn has begun since. A turn that was already running cannot end the setback.
    pub(crate) has_later_turn: bool,
}

/// What failed or was stopped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Cause {
    /// A turn ended with this outcome, which is not `completed`.
    Turn(Outcome),
    /// The work was cut short in another way, as by a restart in the middle of a turn.
    Stop,
    /// The person paused the queue.
    Pause,
    /// A cue failed, is unconfirmed, or was cancelled because the pane that it waited for failed.
    Cue(CueId),
    Check(CheckFailure),
    /// CI failed on this commit.
    Ci(String),
    /// The program exited with an error, or did not start.
    Exit,
    /// A hook or the check refused the merged result. It does not keep the next landing from being tried.
    Landing(Arc<crate::protocol::FailedLanding>),
    /// The worktree's setup failed.
    Setup,
}

/// A check whose latest run failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckFailure {
    pub command: String,
    pub result: Arc<FailedCheck>,
    /// How many runs have failed in a row.
    pub runs: u32,
    pub stage: CheckStage,
}

/// What has become of a failed check and the cue that waited for it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum CheckStage {
    /// The agent has been asked for a fix, and the check will run again.
    Fixing,
    /// It is out of tries, and its cue is still queued.
    Holding,
    /// It was a step of a command that has left the queue.
    Abandoned,
    /// It was an `--if`, and has cancelled its cue.
    Condition,
}

/// The setbacks that one pane has left in a worktree. They keep it from landing after the pane has closed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unfinished {
    /// The worktree's folder.
    pub root: PathBuf,
    /// The pane's name.
    pub name: String,
    pub setbacks: Vec<Setback>,
}

pub type UnfinishedWork = BTreeMap<PaneId, Unfinished>;
