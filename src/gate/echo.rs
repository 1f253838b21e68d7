//! Tracks one write until the agent has read it and then drawn something.

use std::time::Duration;

use super::{Outbox, Snapshot};
use crate::protocol::Uptime;

/// Output that came while input was still unread may or may not be the echo. It is accepted as the echo
/// this long after the read.
const AMBIGUOUS_ECHO_DELAY: Duration = Duration::from_secs(2);
/// The cap on the echo latency that is used to lengthen the delay before Enter.
const MAX_LATENCY_FOR_ENTER_DELAY: Duration = Duration::from_millis(250);
/// The longest extra wait before Enter while the agent keeps using the CPU.
const CPU_BUSY_TIMEOUT: Duration = Duration::from_secs(3);

/// The agent's progress in reading and drawing one write.
#[derive(Clone, Copy, Debug)]
pub struct EchoTracker {
    /// The output counter at the time of the write.
    output_count_at_write: u64,
    /// The output counter when the agent was last seen stalled.
    output_count_at_last_stall: u64,
    /// Whether the echo has been seen. Unlike `drawn_at`, a stall does not reset this.
    was_ever_drawn: bool,
    written_at: Uptime,
    /// When the delay before Enter ends.
    enter_allowed_at: Option<Uptime>,
    /// When the agent was seen to have read the write. A stall resets this, so that no timeout runs.
    pub read_at: Option<Uptime>,
    /// When the agent was seen to have drawn after the write. A stall resets this too.
    pub drawn_at: Option<Uptime>,
}

impl EchoTracker {
    /// Starts tracking a write that is made at this snapshot.
    pub fn start(snapshot: Snapshot) -> Self {
        Self {
            output_count_at_write: snapshot.process.output_count,
            output_count_at_last_stall: snapshot.process.output_count,
            was_ever_drawn: false,
            written_at: snapshot.now,
            enter_allowed_at: None,
            read_at: None,
            drawn_at: None,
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
        let delay = least
            + 2 * snapshot
                .now
                .since(self.written_at)
                .min(MAX_LATENCY_FOR_ENTER_DELAY);
        let at = *self.enter_allowed_at.get_or_insert(snapshot.now + delay);
        least.is_zero()
            || out.is_due_else_schedule_wake(at, snapshot.now)
                && (!snapshot.agent.is_using_cpu
                    || out.is_due_else_schedule_wake(at + CPU_BUSY_TIMEOUT, snapshot.now))
    }

    /// If output came while the write looked unread, returns when that output counts as its echo.
    pub fn ambiguous_until(&self) -> Option<Uptime> {
        let is_ambiguous = self.output_count_at_last_stall > self.output_count_at_write;
        is_ambiguous.then_some(self.read_at? + AMBIGUOUS_ECHO_DELAY)
    }

    pub fn observe(&mut self, snapshot: Snapshot, out: &mut Outbox) {
        let outputs = snapshot.process.output_count;
        if snapshot.process.is_stalled() {
            if !self.was_ever_drawn {
                self.output_count_at_last_stall = outputs;
            }
            (self.read_at, self.drawn_at, self.enter_allowed_at) = (None, None, None);
            return;
        }
        let read = *self.read_at.get_or_insert(snapshot.now);
        if self.was_ever_drawn
            || outputs > self.output_count_at_last_stall
            || outputs > self.output_count_at_write
                && out.is_due_else_schedule_wake(read + AMBIGUOUS_ECHO_DELAY, snapshot.now)
        {
            self.was_ever_drawn = true;
            self.drawn_at.get_or_insert(snapshot.now);
        }
    }
}
