//! Decides when a pane's output is read in batches, and not as soon as it comes.
//!
//! Waking up costs the server more than parsing one frame of a spinner. So the steady output of panes that
//! no window shows is left in their terminals, and all of it is read at one moment, ten times a second.

use std::time::Duration;

use super::Pane;
use crate::protocol::{Status, Uptime};

pub const BATCH_INTERVAL: Duration = Duration::from_millis(100);
/// About as much as a terminal holds before its program has to wait.
const MAX_BATCH_BYTES: usize = if cfg!(target_os = "linux") {
    8 << 10
} else {
    1 << 10
};
/// Output must be steady for this many intervals before it is batched.
const STEADY_INTERVALS: u32 = 10;
/// A longer pause ends steady output.
const MAX_PAUSE: Duration = Duration::from_millis(400);

/// Tells whether output is steady: with no pause, no burst and no query that waits for a reply.
#[derive(Default)]
pub struct OutputBatching {
    /// When the present measurement began, and the bytes that have come since.
    measured: (Uptime, usize),
    last_output: Uptime,
    is_steady: bool,
    /// When the last batch was read, if output is being batched.
    last_batch: Option<Uptime>,
    /// A query has had to wait for a batch. The program may ask again, so it is batched no more.
    has_delayed_a_reply: bool,
}

impl OutputBatching {
    pub fn on_output(&mut self, bytes: usize, now: Uptime) {
        let last_output = std::mem::replace(&mut self.last_output, now);
        if bytes >= MAX_BATCH_BYTES || now > last_output + MAX_PAUSE {
            return self.interrupt(now);
        }
        self.measured.1 += bytes;
        if now >= self.measured.0 + BATCH_INTERVAL * STEADY_INTERVALS {
            self.is_steady = self.measured.1 <= MAX_BATCH_BYTES * STEADY_INTERVALS as usize / 2;
            self.measured = (now, 0);
        }
    }

    pub fn on_query(&mut self, now: Uptime) {
        self.has_delayed_a_reply |= self.last_batch.is_some();
        self.interrupt(now);
    }

    fn interrupt(&mut self, now: Uptime) {
        (self.is_steady, self.measured) = (false, (now, 0));
    }
}

impl Pane {
    /// Returns whether the next output is to be read with the next batch. All earlier output has been read.
    pub(super) fn batch_output_if_steady(&mut self, now: Uptime) -> bool {
        self.run.batching.last_batch = self.can_batch_output(now).then_some(now);
        self.run.batching.last_batch.is_some()
    }

    /// Reads the output that waits for the next batch, so that nothing is decided without it.
    pub(super) fn read_batched_output(&mut self, now: Uptime) {
        if self.run.batching.last_batch.is_some_and(|at| at < now) {
            self.run.batching.last_batch = Some(now);
            self.drain_output(now);
        }
    }

    /// Returns whether the output was batched, and must from now on be read at once.
    pub(super) fn stop_batching_if_needed(&mut self, now: Uptime) -> bool {
        self.run.batching.last_batch.is_some()
            && !self.can_batch_output(now)
            && self.run.batching.last_batch.take().is_some()
    }

    fn can_batch_output(&self, now: Uptime) -> bool {
        let (batching, gate) = (&self.run.batching, &self.gate);
        // While the agent works, a queued cue cannot begin.
        let is_cue_near = || {
            gate.needs_screen_reading() && self.agent_observation().status != Status::Working
                || gate.is_delivering()
                || gate.is_typing()
        };
        batching.is_steady
            && !batching.has_delayed_a_reply
            && now <= batching.last_output + MAX_PAUSE
            && self.viewing.room.is_none()
            && self.run.input_backlog_bytes() == 0
            && !is_cue_near()
    }
}
