//! What the core tells the server.

use std::os::fd::OwnedFd;
use std::sync::Arc;

use crate::persist::{SavedPane, UnfinishedWork};
use crate::protocol::{
    AgentReply, Answer, CueId, Fault, LogEntry, Outcome, PaneDetails, PaneId, Receipt, Restorable,
    Ticket,
};
use crate::term;

/// Something that has happened in the core, or in that of a linked machine.
#[derive(Debug)]
pub enum Event {
    /// A command has ended. This comes before the events of what it did to a queue.
    Answered(Ticket, Result<Answer, Fault>),
    /// A run has begun. The server must wait on this descriptor for its output.
    Started(PaneId, Arc<OwnedFd>),
    /// The pane has input to write or output to read, although its descriptor may not become ready.
    Congested(PaneId),
    Changed(Box<PaneDetails>),
    /// All panes, in the person's order.
    Reordered(Vec<PaneId>),
    Closed(PaneId),
    /// A cue was queued, began sending, or got its receipt.
    Cue(PaneId, Receipt),
    /// A cue's Enter was written.
    Entered(PaneId, CueId),
    /// A turn has ended. `cue` is the one that began it.
    Turn {
        pane: PaneId,
        outcome: Outcome,
        cue: Option<CueId>,
    },
    /// The agent has answered a cue whose sender waits for the reply.
    Replied(PaneId, CueId, AgentReply),
    /// A run of a check has ended, and this is its line for the log.
    Checked(LogEntry),
    /// A pane needs a person who is not watching it. The words are cuebar's, and follow the pane's name.
    Notification(PaneId, String),
    /// A program that nobody watches has sent a notification with this text.
    ProgramNotification(PaneId, String),
    /// A bell or clipboard text, for the terminals that show the pane.
    ForTerminal(PaneId, term::Event),
    /// What to store of this pane, if anything.
    Save(PaneId, Option<Arc<SavedPane>>),
    /// This cue is about to be written. It waits for [`super::Core::confirm_cue_saved`], which says
    /// that all earlier `Save`s are on disk.
    Reserved(PaneId, CueId),
    /// All the work that failed or was stopped in worktrees, to be stored.
    Unfinished(UnfinishedWork),
    /// All the panes that can be restored.
    Restorable(Vec<Restorable>),
    SettingsChanged,
    /// Something has gone wrong that belongs to no pane and no command.
    Problem(String),
}
