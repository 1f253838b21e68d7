//! Whether a pane's state calls for a person, and whether one has looked.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Run;
use crate::core::assessment::Situation;
use crate::protocol::{State, Status, Uptime, carry};

/// A pane can be on show while nobody sits in front of it.
const UNANSWERED: Duration = Duration::from_secs(30);
const BETWEEN_BELLS: Duration = Duration::from_secs(1);

/// Changes whenever something happens that a person may not have seen: the revision of the pane's
/// record, and whether its program has exited.
type Revision = (u64, bool);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Attention {
    /// What the pane needs a person for, and since when.
    #[serde(with = "carry")]
    pub need: Option<(&'static str, Uptime)>,
    /// When to send a notification of that need.
    pub call_at: Option<Uptime>,
    /// How many turns had ended when a person last looked.
    seen_turns: u64,
    /// The pane as it was when a person last looked, and at the last notification.
    seen_revision: Revision,
    announced: Option<(String, Revision)>,
    last_bell: Option<Uptime>,
}

impl Attention {
    /// A program's own bells and notifications are passed on once a second at most.
    pub fn may_ring(&mut self, now: Uptime) -> bool {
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
            Status::Done if self.seen_turns == agent.turns.ended => Status::Idle,
            status => status,
        }
    }

    pub fn mark_seen(&mut self, run: &Run, record_revision: u64) {
        self.seen_turns = run.tracker.seen().turns.ended;
        self.seen_revision = (record_revision, run.exit().is_some());
    }

    /// Takes the pane's situation, and returns the words of a notification that is due.
    /// `holds_cues` says that cues are paused, and so looking at the pane is not enough.
    pub fn follow(
        &mut self,
        situation: Situation,
        revision: Revision,
        holds_cues: bool,
        is_watched: bool,
        now: Uptime,
    ) -> Option<&'static str> {
        let must_act = situation.state() == State::NeedsYou;
        let is_needed = must_act || holds_cues || revision != self.seen_revision;
        let need = if is_needed { situation.news() } else { None };
        let news = need.map(|need| (need.to_owned(), revision));
        let has_happened_again = !must_act
            && self.call_at.is_none()
            && revision != self.seen_revision
            && news != self.announced;
        if need != self.need.map(|(need, _)| need) || has_happened_again {
            self.need = need.map(|need| (need, now));
            let delay = if is_watched {
                UNANSWERED
            } else {
                Duration::ZERO
            };
            let is_news = need.is_some() && (must_act || news != self.announced);
            self.call_at = is_news.then(|| now + delay);
        }
        self.call_at.take_if(|at| *at <= now)?;
        self.announced = news;
        need
    }
}
