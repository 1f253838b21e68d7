//! What is known of the git repository that a pane is in.

use super::pull_request::PullRequestPoll;
use super::{Pane, PaneWork};
use crate::git::BranchPosition;
use crate::persist::Cause;
use crate::persist::handover::Checkout;
use crate::protocol::{Changes, CheckStanding, Uptime};

#[derive(Default)]
pub struct RepositoryInfo {
    pub checkout: Option<Checkout>,
    pub changes: Option<Changes>,
    pub check: Option<CheckStanding>,
    /// The commit that was checked out when the changes were counted.
    pub head_commit: Option<String>,
    /// The base has all the branch's commits, and nothing is uncommitted.
    pub is_landed: bool,
    pub pull_request: PullRequestPoll,
    /// The branch, the files or the project's file may have changed since they were read.
    pub is_stale: bool,
    /// A turn or a task's check has ended, and the changes have not been counted since.
    pub needs_recount_after_turn: bool,
    pub is_refreshing: bool,
}

impl RepositoryInfo {
    pub fn not_yet_read() -> Self {
        Self {
            is_stale: true,
            ..Self::default()
        }
    }
}

impl Pane {
    pub fn checkout(&self) -> Option<&Checkout> {
        self.repository.checkout.as_ref()
    }

    pub fn changes(&self) -> Option<Changes> {
        self.repository.changes
    }

    /// Has the branch read and the changes counted again.
    pub fn refresh_repository(&mut self) {
        self.repository.is_stale = true;
    }

    /// As [`Self::refresh_repository`], for a state that depends on the result.
    pub fn recount_changes(&mut self) {
        self.repository.needs_recount_after_turn = true;
        self.repository.is_stale = true;
    }

    pub(super) fn refresh_repository_if_stale(&mut self) {
        if self.repository.is_stale && !self.repository.is_refreshing && !self.is_unstarted() {
            self.repository.is_stale = false;
            self.repository.is_refreshing = true;
            self.requested_work
                .extend([PaneWork::RefreshRepository, PaneWork::ReadProject]);
        }
    }

    /// Ends [`PaneWork::RefreshRepository`].
    pub fn repository_refreshed(&mut self) {
        self.repository.is_refreshing = false;
        self.repository.needs_recount_after_turn &= self.repository.is_stale;
    }

    pub fn set_checkout(&mut self, checkout: Option<Checkout>) {
        let known = &mut self.repository;
        if known.checkout == checkout {
            return;
        }
        // The pull request is the worktree's, whichever branch that has.
        let root = checkout.as_ref().map(|it| &it.root);
        if known
            .checkout
            .as_ref()
            .is_some_and(|old| Some(&old.root) != root)
        {
            known.pull_request = PullRequestPoll::default();
        }
        known.checkout = checkout;
        (known.changes, known.check) = (None, None);
        known.is_landed = false;
    }

    /// Takes the count of its changes, which is `None` if git failed.
    pub fn set_changes(
        &mut self,
        counted: Option<(Changes, BranchPosition, Option<CheckStanding>)>,
        now: Uptime,
    ) {
        self.repository.check = counted.as_ref().and_then(|it| it.2.clone());
        let (changes, position) = counted.map(|it| (it.0, it.1)).unzip();
        let stored = position
            .as_ref()
            .and_then(|it| it.task.pull_request.clone());
        self.repository.pull_request.start_from_saved(stored, now);
        let BranchPosition {
            head, is_landed, ..
        } = position.unwrap_or_default();
        if let Some(head) = &head {
            self.gate
                .record_mut()
                .end(|cause| matches!(cause, Cause::Ci(commit) if commit != head));
        }
        if head != self.repository.head_commit && self.repository.pull_request.last_known.is_some()
        {
            self.poll_pull_request_soon(now);
        }
        self.repository.changes = changes;
        self.repository.head_commit = head;
        self.repository.is_landed = is_landed;
        self.record_ci_failure();
    }

    pub fn landing_started(&mut self) {
        self.landings_in_progress += 1;
    }

    pub fn landing_ended(&mut self) {
        self.landings_in_progress -= 1;
    }

    /// Its branch has just been landed. The changes are counted afterwards.
    pub fn set_landed(&mut self) {
        self.repository.is_landed = true;
        self.gate
            .record_mut()
            .end(|cause| matches!(cause, Cause::Landing(_)));
    }

    pub fn landing_failed(&mut self, failure: std::sync::Arc<crate::protocol::FailedLanding>) {
        let detail = format!("it was not landed: {}", failure.verdict);
        self.record_setback(Cause::Landing(failure), detail);
    }

    pub(super) fn failed_landing(&self) -> Option<std::sync::Arc<crate::protocol::FailedLanding>> {
        self.gate
            .record()
            .setbacks()
            .iter()
            .find_map(|setback| match &setback.cause {
                Cause::Landing(failure) => Some(failure.clone()),
                _ => None,
            })
    }

    /// Ends [`PaneWork::Snapshot`].
    pub fn snapshot_recorded(&mut self) {
        self.turn_edges.snapshot_finished();
    }
}
