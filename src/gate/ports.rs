//! What goes into the gate, and what comes out.

use crate::agent::Observation;
use crate::protocol::{CueId, CueInfo, Outcome, ShellCheck, Uptime};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Presence {
    Foreground,
    /// Another program has the terminal.
    Background,
    Stopped,
    Exited,
    /// The worktree's setup has yet to make way for the agent.
    SettingUp,
}

/// What the operating system and the terminal say about the agent.
#[derive(Clone, Copy, Debug)]
pub struct Process {
    pub presence: Presence,
    /// Whether input waits that it has not read.
    pub unread: bool,
    /// Grows with each piece of output.
    pub outputs: u64,
    pub frame_open: bool,
}

impl Process {
    /// A stalled agent's screen says nothing about what it is yet to read.
    pub(super) fn stalled(&self) -> bool {
        self.unread || self.presence == Presence::Stopped
    }

    /// Whether the screen shows what the next write will meet.
    pub(super) fn in_step(&self) -> bool {
        self.presence == Presence::Foreground && !self.unread && !self.frame_open
    }
}

/// One moment, as the gate sees it.
#[derive(Clone, Copy)]
pub struct Snapshot<'a> {
    pub agent: &'a Observation,
    pub process: Process,
    pub now: Uptime,
}

#[derive(Debug, PartialEq)]
pub enum Out {
    /// This cue would be written now, once it is on disk as one that may have run.
    Reserve(CueId),
    /// A cue changed its state.
    Cue(CueInfo),
    /// The cue's Enter was written.
    Enter(CueId),
    /// A turn ended, with the cue that began it.
    Turn {
        outcome: Outcome,
        cue: Option<CueId>,
    },
    Notice(String),
    /// It is the turn of a cue that restarts the agent.
    Restart,
    /// Run this check, in place of any that is running. With `None`, only end that one.
    Check(Option<CheckRequest>),
}

/// A check that the gate wants run. Its result goes to [`super::Gate::checked`].
#[derive(Debug, PartialEq)]
pub struct CheckRequest {
    /// Numbers the runs, so that the result of one that was cancelled can be ignored.
    pub run: u64,
    pub check: ShellCheck,
    /// The cue that waits for it.
    pub cue: CueInfo,
}

/// What becomes of the queued cues when the agent is gone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QueuedCues {
    /// Another run will take them, after a restart or a restore.
    Keep,
    Fail,
}

/// What a step produces: things to do, and when to step again if nothing else happens.
#[derive(Default)]
pub struct Outbox {
    pub items: Vec<Out>,
    pub writes: Vec<Vec<u8>>,
    pub wake: Option<Uptime>,
}

impl Outbox {
    pub(super) fn write(&mut self, bytes: Vec<u8>) {
        self.writes.push(bytes);
    }

    pub(super) fn paste(&mut self, text: &str) {
        self.write(format!("\x1b[200~{text}\x1b[201~").into_bytes());
    }

    /// Whether `moment` has come. If not, the gate is woken then.
    pub(super) fn reached(&mut self, moment: Uptime, now: Uptime) -> bool {
        if now < moment {
            self.wake = Some(self.wake.map_or(moment, |wake| wake.min(moment)));
        }
        now >= moment
    }
}
