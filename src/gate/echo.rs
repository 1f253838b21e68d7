//! Follows one write until the agent has read it and drawn something. Read is not yet drawn.

use std::time::Duration;

use super::{Outbox, Snapshot};
use crate::protocol::Uptime;

/// Output that came while other input was still unread may have been the echo. It counts after this long.
const DOUBTFUL: Duration = Duration::from_secs(2);
/// An echo that took longer than this was held up by more than load.
const SLOWEST: Duration = Duration::from_millis(250);
const BUSIEST: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug)]
pub struct Echo {
    at_write: u64,
    at_last_stall: u64,
    shown: bool,
    written: Uptime,
    rested_at: Option<Uptime>,
    /// Both are `None` again for as long as the agent is stalled, so that no deadline runs.
    pub read: Option<Uptime>,
    pub drawn: Option<Uptime>,
}

impl Echo {
    pub fn of_write(snapshot: Snapshot) -> Self {
        Self {
            at_write: snapshot.process.outputs,
            at_last_stall: snapshot.process.outputs,
            shown: false,
            written: snapshot.now,
            rested_at: None,
            read: None,
            drawn: None,
        }
    }

    /// Whether the agent's least delay has passed since this was first asked. An agent that needs
    /// one ends it by drawing again, so it grows with a slow echo and lasts while the agent computes.
    pub fn has_rested(&mut self, least: Duration, snapshot: Snapshot, out: &mut Outbox) -> bool {
        let delay = least + 2 * snapshot.now.since(self.written).min(SLOWEST);
        let at = *self.rested_at.get_or_insert(snapshot.now + delay);
        least.is_zero()
            || out.reached(at, snapshot.now)
                && (!snapshot.agent.computing || out.reached(at + BUSIEST, snapshot.now))
    }

    pub fn observe(&mut self, snapshot: Snapshot, out: &mut Outbox) {
        let outputs = snapshot.process.outputs;
        if snapshot.process.stalled() {
            if !self.shown {
                self.at_last_stall = outputs;
            }
            (self.read, self.drawn, self.rested_at) = (None, None, None);
            return;
        }
        let read = *self.read.get_or_insert(snapshot.now);
        if self.shown
            || outputs > self.at_last_stall
            || outputs > self.at_write && out.reached(read + DOUBTFUL, snapshot.now)
        {
            self.shown = true;
            self.drawn.get_or_insert(snapshot.now);
        }
    }
}
