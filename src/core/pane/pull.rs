//! When a branch's pull request is asked about. Each question counts against the person's allowance.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::protocol::{PullRequest, carry};

const SOONEST: Duration = Duration::from_secs(60);
const LATEST: Duration = Duration::from_secs(900);

#[derive(Default, Serialize, Deserialize)]
pub struct Pull {
    pub known: Option<PullRequest>,
    /// It doubles while nothing changes.
    pause: Duration,
    #[serde(with = "carry")]
    asked: Option<Instant>,
    #[serde(with = "carry")]
    pub due: Option<Instant>,
}

impl Pull {
    /// The person wants to know.
    pub fn look(&mut self, now: Instant) {
        if self.asked.is_none_or(|asked| now >= asked + SOONEST) {
            self.due = Some(now);
        }
    }

    pub fn take_due(&mut self, now: Instant) -> bool {
        let is_due = self.due.take_if(|due| *due <= now).is_some();
        if is_due {
            self.asked = Some(now);
        }
        is_due
    }

    pub fn learn(&mut self, pull: Option<PullRequest>, now: Instant) {
        let is_news = pull.is_some() && pull != self.known;
        self.pause = if is_news {
            SOONEST
        } else {
            (self.pause * 2).clamp(SOONEST, LATEST)
        };
        self.known = pull.or(self.known.take());
        self.asked = Some(now);
        self.due = self
            .known
            .as_ref()
            .is_some_and(PullRequest::is_open)
            .then(|| now + self.pause);
    }
}
