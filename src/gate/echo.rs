//! Tracks one write until the agent has read it and then drawn something.

use std::time::Duration;

use super::{Outbox, Snapshot};
use crate::protocol::Uptime;

/// Output that came while input was still unread may or may not be the echo. It is accepted as the echo
/// this long after the read.
const AMBIGUOUS_ECHO_DELAY: Duration = Duration::from_secs(2);
/// The cap on the echo latency that is used to lengthen the delay before Enter.
const MAX_ECHO_LATENCY: Duration = Duration::from_millis(250);
/// The longest extra wait before Enter while the agent keeps using the CPU.
const CPU_BUSY_TIMEOUT: Duration = Duration::from_secs(3);

/// The agent's progress in reading and drawing one write.
#[derive(Clone, Copy, Debug)]
pub struct Echo {
    /// The output counter at the time of the write.
    outputs_at_write: u64,
    /// The output counter when the agent was last seen stalled.
    outputs_at_last_stall: u64,
    /// Whether the echo has been seen. Unlike `drawn`, a stall does not reset this.
    shown: bool,
    written_at: Uptime,
    /// When the delay before Enter ends.
    enter_allowed_at: Option<Uptime>,
    /// When the agent was seen to have read the write. A stall resets this, so that no timeout runs.
    pub read: Option<Uptime>,
    /// When the agent was seen to have drawn after the write. A stall resets this too.
    pub drawn: Option<Uptime>,
}

impl Echo {
    /// Starts tracking a write that is made at this snapshot.
    pub fn start(snapshot: Snapshot) -> Self {
        Self {
            outputs_at_write: snapshot.process.outputs,
            outputs_at_last_stall: snapshot.process.outputs,
            shown: false,
            written_at: snapshot.now,
            enter_allowed_at: None,
            read: None,
            drawn: None,
        }
    }

    /// Whether the profile's least delay before Enter has passed since the first call. Agents that need it
    /// (Gemini CLI, Cline) are ready only after another redraw, so the delay grows with a slow echo and
    /// lasts while the agent uses the CPU.
    pub fn enter_delay_passed(
        &mut self,
        least: Duration,
        snapshot: Snapshot,
        out: &mut Outbox,
    ) -> bool {
        let delay = least + 2 * snapshot.now.since(self.written_at).min(MAX_ECHO_LATENCY);
        let at = *self.enter_allowed_at.get_or_insert(snapshot.now + delay);
        least.is_zero()
            || out.is_due_or_wake(at, snapshot.now)
                && (!snapshot.agent.computing
                    || out.is_due_or_wake(at + CPU_BUSY_TIMEOUT, snapshot.now))
    }

    pub fn observe(&mut self, snapshot: Snapshot, out: &mut Outbox) {
        let outputs = snapshot.process.outputs;
        if snapshot.process.is_stalled() {
            if !self.shown {
                self.outputs_at_last_stall = outputs;
            }
            (self.read, self.drawn, self.enter_allowed_at) = (None, None, None);
            return;
        }
        let read = *self.read.get_or_insert(snapshot.now);
        if self.shown
            || outputs > self.outputs_at_last_stall
            || outputs > self.outputs_at_write
                && out.is_due_or_wake(read + AMBIGUOUS_ECHO_DELAY, snapshot.now)
        {
            self.shown = true;
            self.drawn.get_or_insert(snapshot.now);
        }
    }
}
