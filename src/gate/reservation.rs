//! A cue is written only once the disk says that it may have run. Otherwise a restore could run it again.

use std::time::Duration;

use super::{GateOutput, Outbox};
use crate::protocol::{CueId, Uptime};

/// How long a reservation survives while the gate is closed, as it may be for a single frame.
const CLOSED_GATE_GRACE: Duration = Duration::from_millis(500);

/// The cue, if any, that is being marked on disk as possibly sent.
#[derive(Default)]
pub struct Reservation(Option<ReservedCue>);

struct ReservedCue {
    cue: CueId,
    /// Whether the mark has reached the disk.
    is_stored: bool,
    /// The person has clicked Send now.
    is_forced: bool,
    /// When the gate was last open for this cue.
    gate_last_open_at: Uptime,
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

    /// Notes that this cue's mark has reached the disk.
    pub fn mark_stored(&mut self, cue: CueId) {
        if let Some(reserved) = self.0.as_mut().filter(|reserved| reserved.cue == cue) {
            reserved.is_stored = true;
        }
    }

    /// Reserves a cue for Send now.
    pub fn reserve_for_send_now(&mut self, cue: CueId, now: Uptime, out: &mut Outbox) {
        self.reserve(cue, now, out).is_forced = true;
    }

    /// Reserves the cue, for which the gate is open. Once the reservation is on disk, consumes it and
    /// returns true: the cue may then be written.
    pub fn try_claim(&mut self, cue: CueId, now: Uptime, out: &mut Outbox) -> bool {
        self.reserve(cue, now, out).gate_last_open_at = now;
        self.0.take_if(|reserved| reserved.is_stored).is_some()
    }

    /// Drops the reservation if it is for another cue, or if the gate has been closed for too long.
    pub fn expire(&mut self, cue: CueId, now: Uptime, out: &mut Outbox) {
        self.0.take_if(|reserved| {
            reserved.cue != cue
                || out
                    .is_due_else_schedule_wake(reserved.gate_last_open_at + CLOSED_GATE_GRACE, now)
        });
    }

    fn reserve(&mut self, cue: CueId, now: Uptime, out: &mut Outbox) -> &mut ReservedCue {
        self.0.take_if(|reserved| reserved.cue != cue);
        self.0.get_or_insert_with(|| {
            out.items.push(GateOutput::Reserve(cue));
            ReservedCue {
                cue,
                is_stored: false,
                is_forced: false,
                gate_last_open_at: now,
            }
        })
    }
}
