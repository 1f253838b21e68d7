//! A cue is written only once the disk says that it may have run. Otherwise a restore could run it again.

use std::time::Duration;

use super::{Out, Outbox};
use crate::protocol::{CueId, Uptime};

/// A gate that closes for less than this, as for one frame, keeps its reservation.
const KEPT_FOR: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Reservation(Option<Reserved>);

struct Reserved {
    cue: CueId,
    is_stored: bool,
    /// The person has clicked Send now.
    is_forced: bool,
    last_open: Uptime,
}

impl Reservation {
    pub fn is_for(&self, cue: CueId) -> bool {
        self.0.as_ref().is_some_and(|reserved| reserved.cue == cue)
    }

    pub fn is_forced(&self, cue: CueId) -> bool {
        self.0
            .as_ref()
            .is_some_and(|reserved| reserved.cue == cue && reserved.is_forced)
    }

    pub fn stored(&mut self, cue: CueId) {
        if let Some(reserved) = self.0.as_mut().filter(|reserved| reserved.cue == cue) {
            reserved.is_stored = true;
        }
    }

    pub fn force(&mut self, cue: CueId, now: Uptime, out: &mut Outbox) {
        self.reserve(cue, now, out).is_forced = true;
    }

    /// The gate is open for this cue. Returns whether it may be written.
    pub fn take(&mut self, cue: CueId, now: Uptime, out: &mut Outbox) -> bool {
        self.reserve(cue, now, out).last_open = now;
        self.0.take_if(|reserved| reserved.is_stored).is_some()
    }

    /// The gate is closed for this cue, which is the next to go.
    pub fn wait(&mut self, cue: CueId, now: Uptime, out: &mut Outbox) {
        self.0.take_if(|reserved| {
            reserved.cue != cue || out.reached(reserved.last_open + KEPT_FOR, now)
        });
    }

    fn reserve(&mut self, cue: CueId, now: Uptime, out: &mut Outbox) -> &mut Reserved {
        self.0.take_if(|reserved| reserved.cue != cue);
        self.0.get_or_insert_with(|| {
            out.items.push(Out::Reserve(cue));
            Reserved {
                cue,
                is_stored: false,
                is_forced: false,
                last_open: now,
            }
        })
    }
}
