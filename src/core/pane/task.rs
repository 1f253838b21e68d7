//! A pane that was opened as a task: its time in the backlog, and the place that it takes while it works.

use std::path::PathBuf;

use super::{Pane, PaneWork, Phase, Run};
use crate::persist::Cause;
use crate::protocol::{Reason, State, Uptime};

impl Pane {
    /// Whether it is a task that has no worktree yet.
    pub fn is_unstarted(&self) -> bool {
        self.spec.planned_worktree().is_some()
    }

    /// Whether it counts towards `max_working`. A task that will go on after a usage limit keeps its place,
    /// or the whole backlog would run into that limit.
    pub fn takes_a_place(&self) -> bool {
        let Some(published) = self.last_published.as_ref().map(|it| &it.info) else {
            return self.spec.task.is_some() && self.phase != Phase::Queued;
        };
        let awaits_reset = || (published.queue.iter()).any(|it| it.reason == Some(Reason::Limit));
        self.spec.task.is_some()
            && (self.phase == Phase::Starting
                || published.state == State::Working
                || published.state == State::Waiting && awaits_reset())
    }

    pub fn awaited_failure(&self) -> Option<&String> {
        let still_waits = (self.gate.queued()).any(|cue| cue.awaited_pane().is_some());
        self.awaited_failure.as_ref().filter(|_| still_waits)
    }

    /// A task keeps its prompt when the pane that it waits for fails, since that pane may yet finish well.
    pub fn set_awaited_failure(&mut self, why: Option<String>) {
        self.awaited_failure = why;
    }

    /// It has got a place. The caller then makes its worktree.
    pub fn leave_backlog(&mut self) {
        self.phase = Phase::Starting;
    }

    /// Moves the task into its new worktree, where `setup` must run before its program.
    pub fn enter_worktree(&mut self, root: PathBuf, setup: Option<String>) {
        (self.spec.cwd, self.spec.setup, self.spec.account) = (root, setup, None);
        if let Some(task) = &mut self.spec.task {
            task.planned = None;
        }
    }

    /// Puts a task whose worktree could not be made back in the backlog.
    pub fn return_to_backlog(&mut self, now: Uptime) {
        self.run = Run::not_started(&self.spec, self.run.wanted_size, now);
        self.phase = Phase::Queued;
        self.gate.record_mut().end(|cause| *cause == Cause::Exit);
        self.gate.lift_pause_before_first_run();
    }

    /// A task whose prompt was cancelled before it started has nothing left to show.
    pub(super) fn close_if_called_off(&mut self) {
        let is_empty = !self.gate.has_cues() && self.gate.record().setbacks().is_empty();
        if self.phase == Phase::Queued && is_empty {
            self.phase = Phase::Stopping(super::AfterStop::Close);
            self.requested_work.push(PaneWork::Close);
        }
    }

    /// Whether this is the command with which the task checks itself.
    pub fn is_own_check(&self, command: &str) -> bool {
        (self.spec.task.as_ref()).is_some_and(|task| task.check.as_deref() == Some(command))
    }
}
