//! The gate's input and output types.

use crate::agent::Observation;
use crate::protocol::{CueId, CueInfo, Outcome, ShellCheck, Uptime};

/// Whether the agent's process is running and has the terminal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProcessPresence {
    Foreground,
    /// Another program has the terminal.
    Background,
    /// The process is suspended.
    Stopped,
    Exited,
    /// The worktree's setup command runs, and the agent has not started.
    SettingUp,
    /// The pane is a task that waits for a place.
    NotStarted,
}

/// What the operating system and the terminal say about the agent.
#[derive(Clone, Copy, Debug)]
pub struct Process {
    pub presence: ProcessPresence,
    /// Whether the terminal holds input that the agent has not read.
    pub has_unread_input: bool,
    /// A counter that grows with each chunk of the agent's output.
    pub output_count: u64,
    /// Whether the agent is in the middle of drawing a frame.
    pub is_drawing_frame: bool,
}

impl Process {
    /// Whether the agent has unread input or is suspended, so that its screen may be out of date.
    pub(super) fn is_stalled(&self) -> bool {
        self.has_unread_input || self.presence == ProcessPresence::Stopped
    }

    /// Whether the agent is in the foreground, has read all its input and has finished drawing.
    pub(super) fn is_screen_current(&self) -> bool {
        self.presence == ProcessPresence::Foreground
            && !self.has_unread_input
            && !self.is_drawing_frame
    }
}

/// Everything that the gate knows about the agent at one moment.
#[derive(Clone, Copy)]
pub struct Snapshot<'a> {
    pub agent: &'a Observation,
    pub process: Process,
    pub now: Uptime,
}

/// An event or a request from the gate, for the pane to act on.
#[derive(Debug, PartialEq)]
pub enum GateOutput {
    /// Asks for this cue to be stored as possibly sent. It is written after
    /// [`super::Gate::reservation_stored`].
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
    /// A message for the person, to show in the bar.
    Notice(String),
    /// A restart cue has reached the front of the queue: restart the agent.
    Restart,
    /// Run this check, in place of any that is running. With `None`, only end that one.
    Check(Option<CheckRequest>),
}

/// A check that the gate wants run. Its result goes to [`super::Gate::check_finished`].
#[derive(Debug, PartialEq)]
pub struct CheckRequest {
    /// Numbers the runs, so that the result of one that was cancelled can be ignored.
    pub run_id: u64,
    pub check: ShellCheck,
    /// The cue that waits for it.
    pub cue: CueInfo,
}

/// What becomes of the queued cues when the agent is gone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QueueActionOnExit {
    /// Another run will take them, after a restart or a restore.
    Keep,
    Fail,
}

/// What a step produces: things to do, and when to step again if nothing else happens.
#[derive(Default)]
pub struct Outbox {
    /// Outputs that the pane has yet to collect.
    pub items: Vec<GateOutput>,
    /// Bytes to write to the agent at the end of the step.
    pub writes: Vec<Vec<u8>>,
    /// The earliest time at which another step is needed.
    pub wake_at: Option<Uptime>,
}

impl Outbox {
    pub(super) fn write(&mut self, bytes: Vec<u8>) {
        self.writes.push(bytes);
    }

    /// Writes `text` as a bracketed paste.
    pub(super) fn paste(&mut self, text: &str) {
        self.write(format!("\x1b[200~{text}\x1b[201~").into_bytes());
    }

    /// Returns whether `moment` has come. If it has not, schedules a step for that moment.
    pub(super) fn is_due_else_schedule_wake(&mut self, moment: Uptime, now: Uptime) -> bool {
        if now < moment {
            self.wake_at = Some(self.wake_at.map_or(moment, |wake| wake.min(moment)));
        }
        now >= moment
    }
}
