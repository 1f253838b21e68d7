//! Whether a pane needs a person, and whether one has looked.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::Run;
use crate::gate::Gate;
use crate::protocol::{CueId, Outcome, PauseReason, Reason, Status, carry};

/// A turn that another follows at once is not worth a notification.
const FINISHED: Duration = Duration::from_millis(300);
/// The time of a limit's reset can be reported after the turn, and may make a person needless.
const RESET_NEWS: Duration = Duration::from_secs(2);
const HELD_LONG: Duration = Duration::from_secs(60);
/// A pane can be on show in front of an empty chair.
const UNANSWERED: Duration = Duration::from_secs(30);
const BETWEEN_BELLS: Duration = Duration::from_secs(1);

#[derive(Default, Serialize, Deserialize)]
pub struct Attention {
    /// What it needs a person for, and since when.
    #[serde(with = "carry")]
    pub need: Option<(&'static str, Instant)>,
    /// When a need will arise if nothing changes.
    #[serde(with = "carry")]
    pub due: Option<Instant>,
    /// How many turns had ended, and whether the program had, when a person last looked.
    seen: (u64, bool),
    /// The cue whose failed check a person has seen, or the agent has moved on from.
    seen_check: Option<CueId>,
    #[serde(with = "carry")]
    held_since: Option<Instant>,
    /// When to call for a need that arose while the pane was watched.
    #[serde(with = "carry")]
    call_at: Option<Instant>,
    #[serde(with = "carry")]
    last_bell: Option<Instant>,
}

impl Attention {
    /// A program's own bells and notifications are passed on once a second at most.
    pub fn may_ring(&mut self, now: Instant) -> bool {
        let rested = self
            .last_bell
            .is_none_or(|last| now >= last + BETWEEN_BELLS);
        if rested {
            self.last_bell = Some(now);
        }
        rested
    }

    /// The status as it is shown: a finished turn is `done` only until somebody looks.
    pub fn status(&self, run: &Run) -> Status {
        let agent = run.tracker.seen();
        match agent.status {
            _ if run.exit().is_some() => Status::Exited,
            Status::Done if self.seen.0 == agent.turns.ended => Status::Idle,
            status => status,
        }
    }

    /// Returns a need that has just arisen while nobody watches, or that a watcher has left unmet.
    pub fn weigh(
        &mut self,
        run: &Run,
        gate: &Gate,
        watched: bool,
        now: Instant,
    ) -> Option<&'static str> {
        use Reason::{Dialog, Draft, Guessed, Typing, UnknownScreen};
        let agent = run.tracker.seen();
        let state = (agent.turns.ended, run.exit().is_some());
        if watched {
            self.seen = state;
        }
        let unseen = self.seen != state;
        let failed_check = gate.failed_check().map(|failed| failed.cue);
        if watched || failed_check.is_none() || agent.status == Status::Working {
            self.seen_check = failed_check;
        }
        let is_at_check = self.seen_check != failed_check
            || gate
                .paused()
                .is_some_and(|pause| pause.reason == PauseReason::Check);
        let held = matches!(
            gate.reason(),
            Some(Draft | Dialog | UnknownScreen | Guessed | Typing)
        );
        self.held_since = held.then(|| self.held_since.unwrap_or(now));
        let is_paused = gate
            .paused()
            .is_some_and(|pause| pause.reason != PauseReason::Person);
        let at_limit = agent
            .turns
            .last
            .as_ref()
            .is_some_and(|turn| turn.outcome == Outcome::Limit);
        let (need, from) = match self.status(run) {
            Status::Approval => (Some("needs your approval"), now),
            Status::Question => (Some("asked you a question"), now),
            Status::Exited => (unseen.then_some("has exited"), now),
            _ if gate.opened_picker() => (Some("waits for you to choose"), now),
            _ if gate.awaits_person() => (Some("waits for your go-ahead"), now),
            _ if at_limit && gate.will_continue() && !is_paused => (None, now),
            _ if is_at_check => (Some("has stopped at a check"), now),
            _ if at_limit && (unseen || is_paused) => {
                (Some("has reached a usage limit"), agent.since + RESET_NEWS)
            }
            Status::Error if unseen || is_paused => (Some("ended a turn in an error"), now),
            _ if is_paused => (Some("has a paused queue"), now),
            Status::Done if !gate.has_work() => (Some("is done"), agent.since + FINISHED),
            _ => match self.held_since {
                Some(since) => (Some("has held a cue for a minute"), since + HELD_LONG),
                None => (None, now),
            },
        };
        let arises = (now < from).then_some(from);
        let need = need.filter(|_| arises.is_none());
        if need != self.need.map(|(need, _)| need) {
            self.need = need.map(|need| (need, now));
            self.call_at = need.map(|_| if watched { now + UNANSWERED } else { now });
        }
        let calls = self.call_at.take_if(|at| *at <= now).is_some();
        self.due = arises.or(self.call_at);
        need.filter(|_| calls)
    }
}
