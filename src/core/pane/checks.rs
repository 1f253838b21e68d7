//! The runs of a pane's checks.

use super::Pane;
use crate::gate::CheckOutcome;
use crate::protocol::{CueId, LogEntry};
use crate::system::check::CancelOnDrop;

const MAX_RECENT_CHECKS: usize = 5;

impl Pane {
    /// Notes that a run has begun. Dropping `cancel` ends it.
    pub fn check_started(&mut self, run: u64, cancel: CancelOnDrop) {
        self.running_check = Some((run, cancel));
    }

    /// Whether this run is under way, and has not been cancelled.
    pub fn is_check_still_wanted(&self, run: u64) -> bool {
        self.running_check
            .as_ref()
            .is_some_and(|(running, _)| *running == run)
    }

    /// Takes a run's result. If the gate asks the agent for a fix, that cue gets the id `fix_cue`.
    pub fn check_ended(
        &mut self,
        run: u64,
        result: CheckOutcome,
        logged: LogEntry,
        fix_cue: CueId,
    ) {
        self.running_check = None;
        self.recent_checks.push(logged);
        self.recent_checks
            .drain(..self.recent_checks.len().saturating_sub(MAX_RECENT_CHECKS));
        self.gate.check_finished(run, result, fix_cue);
    }

    /// Ends a run that had nothing to test, since the task has changed nothing.
    pub fn check_not_needed(&mut self, run: u64, fix_cue: CueId) {
        if self.is_check_still_wanted(run) {
            self.running_check = None;
            self.gate.check_finished(run, CheckOutcome::Passed, fix_cue);
        }
    }

    /// Oldest first. They may not be in the log yet.
    pub fn recent_checks(&self) -> &[LogEntry] {
        &self.recent_checks
    }
}
