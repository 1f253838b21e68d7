//! Whether a pane needs a person, and whether one has looked.

use std::time::{Duration, Instant};

use super::Pane;
use crate::protocol::{PauseReason, Reason, Status};

/// A turn that another follows at once is not worth a notification.
const FINISHED: Duration = Duration::from_millis(300);
const HELD_LONG: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Attention {
    /// On show in the terminal that the person last used, which has the focus.
    pub watched: bool,
    /// The pane that the keys go to, in a terminal that has the focus.
    pub focused: bool,
    /// What it needs a person for, and since when.
    pub need: Option<(&'static str, Instant)>,
    pub(super) due: Option<Instant>,
    /// How many turns had ended, and whether the program had, when a person last looked.
    seen: (u64, bool),
    held_since: Option<Instant>,
    last_ring: Option<Instant>,
}

impl Attention {
    /// A program's own bells and notifications are passed on once a second at most.
    pub fn may_ring(&mut self, now: Instant) -> bool {
        let rested = self
            .last_ring
            .is_none_or(|last| now >= last + Duration::from_secs(1));
        if rested {
            self.last_ring = Some(now);
        }
        rested
    }
}

impl Pane {
    /// The status as it is shown: a finished turn is `done` only until somebody looks.
    pub fn status(&self) -> Status {
        match self.watch.seen().status {
            _ if self.exit.is_some() => Status::Exited,
            Status::Done if self.attention.seen.0 == self.watch.seen().turns.ended => Status::Idle,
            status => status,
        }
    }

    /// Returns a need that has just arisen while nobody watches.
    pub fn weigh_need(
        &mut self,
        first_reason: Option<Reason>,
        now: Instant,
    ) -> Option<&'static str> {
        let agent = self.watch.seen();
        let state = (agent.turns.ended, self.exit.is_some());
        let unseen = !self.attention.watched && self.attention.seen != state;
        if self.attention.watched {
            self.attention.seen = state;
        }
        let held = matches!(
            first_reason,
            Some(
                Reason::Draft
                    | Reason::Dialog
                    | Reason::UnknownScreen
                    | Reason::Guessed
                    | Reason::Typing
            )
        );
        self.attention.held_since = held.then(|| self.attention.held_since.unwrap_or(now));
        let mut due = None;
        let mut after = |moment: Instant| {
            due = Some(moment).filter(|moment| now < *moment);
            due.is_none()
        };
        let need = match self.status() {
            _ if self.stopping => None,
            Status::Approval => Some("needs your approval"),
            Status::Question => Some("asked you a question"),
            Status::Exited => unseen.then_some("has exited"),
            Status::Error if unseen || self.gate.paused().is_some() => {
                Some("ended a turn in an error")
            }
            _ if self.gate.opened_picker() => Some("waits for you to choose"),
            _ if self
                .gate
                .paused()
                .is_some_and(|pause| pause.reason != PauseReason::Person) =>
            {
                Some("has a paused queue")
            }
            _ if self
                .attention
                .held_since
                .is_some_and(|since| after(since + HELD_LONG)) =>
            {
                Some("has held a cue for a minute")
            }
            Status::Done if !self.gate.has_cues() && after(agent.since + FINISHED) => {
                Some("is done")
            }
            _ => None,
        };
        self.attention.due = due;
        if need == self.attention.need.map(|(need, _)| need) {
            return None;
        }
        self.attention.need = need.map(|need| (need, now));
        need.filter(|_| !self.attention.watched)
    }
}
