//! Polls a branch's pull request and its CI. Each call of `gh` counts against the person's rate limit.

use std::time::Duration;

use super::{Pane, PaneWork};
use crate::git::PullRequestNews;
use crate::persist::Cause;
use crate::protocol::{Fault, PullRequest, Uptime};

const MIN_POLL_INTERVAL: Duration = Duration::from_secs(60);
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(900);

#[derive(Default)]
pub struct PullRequestPoll {
    pub last_known: Option<PullRequest>,
    /// The commit on which a failure of CI has been recorded.
    pub recorded_failure: Option<String>,
    /// It doubles while nothing changes.
    pub interval: Duration,
    pub last_poll: Option<Uptime>,
    pub next_poll: Option<Uptime>,
}

impl PullRequestPoll {
    /// Starts from the request in the task's record, unless one is known already.
    pub(super) fn start_from_saved(&mut self, stored: Option<PullRequest>, now: Uptime) {
        if self.last_known.is_none()
            && let Some(pull) = stored
        {
            self.next_poll = pull.is_open().then_some(now);
            self.last_known = Some(pull);
        }
    }
    /// Takes what `gh` said. If it failed, the pull request is kept, and its CI is unknown.
    fn apply_poll_result(&mut self, answer: Result<PullRequest, Fault>, now: Uptime) {
        let pull = match answer {
            Ok(pull) => Some(pull),
            Err(fault) => self
                .last_known
                .clone()
                .map(|pull| pull.without_ci(&fault.to_string())),
        };
        let has_changed = pull.is_some() && pull != self.last_known;
        self.interval = if has_changed {
            MIN_POLL_INTERVAL
        } else {
            (self.interval * 2).clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL)
        };
        self.last_known = pull;
        self.last_poll = Some(now);
        self.next_poll = self
            .last_known
            .as_ref()
            .is_some_and(PullRequest::is_open)
            .then(|| now + self.interval);
    }
}

impl Pane {
    /// The pull request as it is shown. What CI said of an earlier commit is left out.
    pub(super) fn pull_request(&self) -> Option<PullRequest> {
        let pull = self.repository.pull_request.last_known.clone()?;
        let is_older = pull.is_open()
            && self
                .repository
                .head_commit
                .as_ref()
                .is_some_and(|head| *head != pull.commit);
        Some(if is_older {
            pull.without_ci("its commit is not the branch's")
        } else {
            pull
        })
    }

    /// The person wants to know, so `gh` is asked at once unless it just was.
    pub fn poll_pull_request_soon(&mut self, now: Uptime) {
        let poll = &mut self.repository.pull_request;
        poll.interval = MIN_POLL_INTERVAL;
        if poll
            .last_poll
            .is_none_or(|last| now >= last + MIN_POLL_INTERVAL)
        {
            poll.next_poll = Some(now);
        }
    }

    /// While nobody is attached, it is polled only to learn how its CI ends.
    pub(super) fn next_pull_request_poll(&self) -> Option<Uptime> {
        let poll = &self.repository.pull_request;
        let at = poll.next_poll?;
        let awaits_ci = |pull: PullRequest| {
            // Jobs take a while to appear after a push.
            let may_get_jobs = pull.passed + pull.failed == 0 && poll.interval < MAX_POLL_INTERVAL;
            pull.is_open() && (pull.pending > 0 || may_get_jobs || poll.last_poll.is_none())
        };
        (self.viewing.anyone_attached || self.pull_request().is_some_and(awaits_ci)).then_some(at)
    }

    pub(super) fn poll_pull_request_if_due(&mut self, now: Uptime) {
        if self.next_pull_request_poll().is_some_and(|at| at <= now) {
            self.repository.pull_request.next_poll = None;
            self.repository.pull_request.last_poll = Some(now);
            self.requested_work.push(PaneWork::PollPullRequest);
        }
    }

    /// Takes the result of a poll: the request, and the notes that it brings.
    pub fn apply_pull_request_news(&mut self, news: Result<PullRequestNews, Fault>, now: Uptime) {
        let news = match news {
            Ok(news) => news,
            Err(fault) => return self.update_pull_request(Err(fault), now),
        };
        let mut review = self.review_progress().clone();
        if let Some(failed) = &news.failed_jobs {
            review.drop_notes_of_past_jobs(failed);
        }
        let has_comments = news.notes.iter().any(|it| !it.0.is_job);
        if review.import_notes(news.notes) > 0 && has_comments {
            self.show_notice_and_notify(
                "has comments on its pull request; Changes shows them",
                now,
            );
        }
        if review != *self.review_progress() {
            *self.review_progress_mut() = review;
        }
        self.update_pull_request(Ok(news.pull), now);
    }

    /// Takes what `gh` said. A failure of CI is recorded, and its other endings are announced.
    pub fn update_pull_request(&mut self, answer: Result<PullRequest, Fault>, now: Uptime) {
        let before = self.pull_request();
        self.repository.pull_request.apply_poll_result(answer, now);
        let Some(pull) = self.pull_request() else {
            return;
        };
        // A merged request makes its commits count as landed.
        if pull.state == "merged" && before.as_ref() != Some(&pull) {
            self.refresh_repository();
        }
        let was_running =
            before.is_some_and(|before| before.commit == pull.commit && before.pending > 0);
        if pull.is_open() && pull.failed > 0 {
            self.record_ci_failure();
        } else if pull.unknown.is_none() {
            self.repository.pull_request.recorded_failure = None;
            self.gate
                .record_mut()
                .end(|cause| matches!(cause, Cause::Ci(_)));
            if was_running && pull.pending == 0 {
                self.show_notice_and_notify(
                    &format!("has news of its pull request: {}", pull.summary()),
                    now,
                );
            }
        } else if was_running {
            self.show_notice_and_notify(
                "cannot learn how its pull request's CI stands; Land says why",
                now,
            );
        }
    }

    /// Records a failure of CI once for each commit, so that a dismissed one stays away.
    pub(super) fn record_ci_failure(&mut self) {
        let Some(pull) = self
            .pull_request()
            .filter(|pull| pull.is_open() && pull.failed > 0)
        else {
            return;
        };
        let before = self
            .repository
            .pull_request
            .recorded_failure
            .replace(pull.commit.clone());
        if before.as_ref() != Some(&pull.commit) {
            self.record_setback(
                Cause::Ci(pull.commit),
                format!("CI failed on pull request #{}", pull.number),
            );
        }
    }
}
