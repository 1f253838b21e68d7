//! When a branch's pull request is asked about. Each question counts against the person's allowance.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::protocol::{Fault, PullRequest, Uptime};

const SOONEST: Duration = Duration::from_secs(60);
const LATEST: Duration = Duration::from_secs(900);

#[derive(Default, Serialize, Deserialize)]
pub struct Pull {
    pub known: Option<PullRequest>,
    /// The commit on which a failure of CI has been recorded.
    #[serde(default)]
    pub recorded: Option<String>,
    /// It doubles while nothing changes.
    pause: Duration,
    asked: Option<Uptime>,
    pub due: Option<Uptime>,
}

impl Pull {
    /// The person wants to know.
    pub fn look(&mut self, now: Uptime) {
        self.pause = SOONEST;
        if self.asked.is_none_or(|asked| now >= asked + SOONEST) {
            self.due = Some(now);
        }
    }

    pub fn take_due(&mut self, now: Uptime) -> bool {
        let is_due = self.due.take_if(|due| *due <= now).is_some();
        if is_due {
            self.asked = Some(now);
        }
        is_due
    }

    /// Whether CI runs, so that its end must be learnt even while nobody is attached.
    /// Jobs take a while to appear after a push, so they are looked for until the pause is at its longest.
    pub fn awaits_ci(&self, head: Option<&String>) -> bool {
        self.shown(head).is_some_and(|pull| {
            let has_no_jobs = pull.passed + pull.failed == 0;
            pull.is_open() && (pull.pending > 0 || has_no_jobs && self.pause < LATEST)
        })
    }

    /// The pull request as it is shown. What CI said of an earlier commit is left out.
    pub fn shown(&self, head: Option<&String>) -> Option<PullRequest> {
        let pull = self.known.clone()?;
        let is_older = pull.is_open() && head.is_some_and(|head| *head != pull.commit);
        Some(if is_older {
            pull.without_ci("its commit is not the branch's")
        } else {
            pull
        })
    }

    /// Takes what gh said. If it failed, the pull request is kept, and its CI is unknown.
    pub fn learn(&mut self, answer: Result<PullRequest, Fault>, now: Uptime) {
        let pull = match answer {
            Ok(pull) => Some(pull),
            Err(fault) => self
                .known
                .clone()
                .map(|pull| pull.without_ci(&fault.to_string())),
        };
        let is_news = pull.is_some() && pull != self.known;
        self.pause = if is_news {
            SOONEST
        } else {
            (self.pause * 2).clamp(SOONEST, LATEST)
        };
        self.known = pull;
        self.asked = Some(now);
        self.due = self
            .known
            .as_ref()
            .is_some_and(PullRequest::is_open)
            .then(|| now + self.pause);
    }
}
