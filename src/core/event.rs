//! What the core tells of. Its consumers never call back while they take an event.

use std::os::fd::OwnedFd;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{AgentReply, PaneDetails, Saved};
use crate::protocol::{Answer, CueId, Fault, Outcome, PaneId, Receipt, RequestId, Restorable};
use crate::term;

/// Names a command: the client that gave it, and that client's own number for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Ticket {
    pub client: ClientId,
    pub request: RequestId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ClientId(pub u64);

#[derive(Debug)]
pub enum Event {
    /// Comes before the events of what the command did to a queue.
    Answered(Ticket, Result<Answer, Fault>),
    /// A run began. Its descriptor must be waited on from now.
    Started(PaneId, Arc<OwnedFd>),
    /// The pane has bytes to write, or output to parse, that no readiness will tell of.
    Congested(PaneId),
    Changed(Box<PaneDetails>),
    /// All panes, in the person's order.
    Reordered(Vec<PaneId>),
    Closed(PaneId),
    /// A cue was queued, began sending, or got its receipt.
    Cue(PaneId, Receipt),
    /// A run of a check ended, and this is its line for the log.
    Checked(crate::protocol::Logged),
    /// All the work that failed or was stopped in worktrees, to be stored.
    Unfinished(super::UnfinishedWork),
    /// A cue's Enter was written.
    Entered(PaneId, CueId),
    Turn {
        pane: PaneId,
        outcome: Outcome,
        cue: Option<CueId>,
    },
    /// What came of a cue whose sender waits for the reply.
    Replied(PaneId, CueId, AgentReply),
    /// A pane needs a person who is not there. The words are cuebar's own.
    Calls(PaneId, String),
    /// A program that nobody watches sent a notification with these words.
    Says(PaneId, String),
    /// A bell or clipboard text, for the terminals that show the pane.
    Outer(PaneId, term::Event),
    /// What a restore should bring back of this pane, if anything.
    Save(PaneId, Option<Arc<Saved>>),
    /// The cue is written only once all that was to be saved is on disk.
    Reserved(PaneId, CueId),
    Restorable(Vec<Restorable>),
    SettingsChanged,
}
