//! A queued cue.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::protocol::{Await, CueId, Source};

/// One entry of a pane's queue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cue {
    pub id: CueId,
    pub payload: Payload,
    pub source: Source,
    /// The name of the pane whose program sent it.
    pub from: Option<String>,
    /// For a step of a command with several, the id of the first. If one step fails, all are cancelled.
    pub command: Option<CueId>,
    /// What must happen before it is sent, in order.
    pub waits: Vec<Await>,
}

/// What is done when it is a cue's turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Payload {
    /// This text is pasted and submitted.
    Text(Arc<str>),
    /// This key is pressed until plan mode is on or off as wanted.
    PlanKey { key: String, on: bool },
    /// The agent is started again, with its conversation.
    Restart,
    /// Nothing. The cue carries the waits of a command's last step, and this is the command's name.
    End(String),
}
