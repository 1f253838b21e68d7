//! When a failure or a stop is added to a pane's [`Record`], and when it ends.

use std::sync::Arc;

use crate::agent::EndedTurn;
use crate::persist::handover::Pause;
use crate::persist::{Cause, CheckFailure, CheckStage, Record, Setback};
use crate::protocol::{CueId, CueState, FailedCheck, Outcome, ShellCheck};

/// How many failed checks are kept, each with its output. The oldest is dropped first.
const MAX_FAILED_CHECKS: usize = 20;

impl Setback {
    pub fn new(cause: Cause, detail: impl Into<String>) -> Self {
        Self {
            cause,
            detail: detail.into(),
            has_later_turn: false,
        }
    }

    pub fn check(&self) -> Option<&CheckFailure> {
        match &self.cause {
            Cause::Check(failure) => Some(failure),
            _ => None,
        }
    }

    /// Whether a later turn that completes resolves this setback.
    fn ends_with_a_completed_turn(&self) -> bool {
        match &self.cause {
            Cause::Turn(_) | Cause::Stop | Cause::Cue(_) | Cause::Landing(_) => true,
            Cause::Check(failure) => failure.stage == CheckStage::Condition,
            Cause::Pause | Cause::Ci(_) | Cause::Exit | Cause::Setup => false,
        }
    }

    /// Whether `newer` is of the same kind, and so makes this setback redundant.
    fn is_replaced_by(&self, newer: &Self) -> bool {
        match (&self.cause, &newer.cause) {
            (Cause::Turn(old), Cause::Turn(new)) => old.is_failure() == new.is_failure(),
            (Cause::Check(old), Cause::Check(new)) => old.command == new.command,
            (old, new) => std::mem::discriminant(old) == std::mem::discriminant(new),
        }
    }
}

impl CheckFailure {
    /// Whether the check's cue is still queued, so that the check can run again.
    pub fn is_queued(&self) -> bool {
        matches!(self.stage, CheckStage::Fixing | CheckStage::Holding)
    }
}

impl Record {
    pub fn setbacks(&self) -> &[Setback] {
        &self.setbacks
    }

    pub fn last_outcome(&self) -> Option<Outcome> {
        self.last_outcome
    }

    /// The final state of the latest cue, if it was not delivered and no turn has ended since.
    pub fn undelivered_cue_state(&self) -> Option<CueState> {
        self.missed_cue
    }

    pub(super) fn cue_ended(&mut self, state: CueState) {
        self.missed_cue = Some(state).filter(|state| *state != CueState::Delivered);
    }

    /// A counter that grows when a setback is added or a turn ends.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn add(&mut self, setback: Setback) {
        self.setbacks.retain(|old| !old.is_replaced_by(&setback));
        self.setbacks.push(setback);
        self.revision += 1;
        if self.failed_checks().count() > MAX_FAILED_CHECKS
            && let Some(oldest) = self.setbacks.iter().position(|it| it.check().is_some())
        {
            self.setbacks.remove(oldest);
        }
    }

    /// Ends the setbacks whose cause is over.
    pub fn end(&mut self, is_over: impl Fn(&Cause) -> bool) {
        self.setbacks.retain(|setback| !is_over(&setback.cause));
    }

    /// Removes every setback except failed checks that can run again.
    pub fn dismiss(&mut self) {
        self.missed_cue = None;
        self.end(|cause| !matches!(cause, Cause::Check(failure) if failure.is_queued()));
    }

    /// Loads a stored record, without the failure of the previous run's exit.
    pub fn restore(&mut self, stored: Self) {
        self.last_outcome = stored.last_outcome;
        for setback in stored.setbacks {
            if setback.cause != Cause::Exit {
                self.add(setback);
            }
        }
    }

    pub fn failed_checks(&self) -> impl DoubleEndedIterator<Item = &CheckFailure> {
        self.setbacks.iter().filter_map(Setback::check)
    }

    /// The failed check that holds this cue.
    pub fn failed_check_blocking_cue(&self, cue: CueId) -> Option<&CheckFailure> {
        self.failed_checks()
            .rfind(|it| it.result.cue == cue && it.stage == CheckStage::Holding)
    }

    /// Records a failed run of a check, and counts how often it has failed for the same cue.
    pub(super) fn check_failed(&mut self, command: &str, result: FailedCheck, stage: CheckStage) {
        let is_same = |old: &&CheckFailure| old.command == command && old.result.cue == result.cue;
        let runs = self
            .failed_checks()
            .find(is_same)
            .map_or(1, |old| old.runs + 1);
        // A step's failure needs a pass, even after the same command has failed as an `--if`.
        let was_step =
            |old: &CheckFailure| old.command == command && old.stage != CheckStage::Condition;
        let is_step_too = stage == CheckStage::Condition && self.failed_checks().any(was_step);
        let stage = if is_step_too {
            CheckStage::Abandoned
        } else {
            stage
        };
        let detail = match runs {
            1 => format!("the check {}", result.verdict),
            _ => format!("{} has failed {runs} times", ShellCheck::label_of(command)),
        };
        let failure = CheckFailure {
            command: command.to_owned(),
            result: Arc::new(result),
            runs,
            stage,
        };
        self.add(Setback::new(Cause::Check(failure), detail));
    }

    /// Removes a check's failure, because the check has passed or the person has skipped it.
    pub(super) fn clear_check_failure(&mut self, command: &str) {
        self.end(|cause| matches!(cause, Cause::Check(failure) if failure.command == command));
    }

    /// Marks failed checks as abandoned if their cues have left the queue.
    pub(super) fn mark_abandoned_checks(&mut self, is_queued: impl Fn(CueId) -> bool) {
        for setback in &mut self.setbacks {
            if let Cause::Check(failure) = &mut setback.cause
                && failure.is_queued()
                && !is_queued(failure.result.cue)
            {
                failure.stage = CheckStage::Abandoned;
            }
        }
    }

    pub(super) fn turn_began(&mut self) {
        for setback in &mut self.setbacks {
            setback.has_later_turn = true;
        }
    }

    /// Records a turn's outcome. A completed turn resolves earlier setbacks only if a prompt began it, and
    /// not one of the agent's own commands.
    pub(super) fn turn_ended(&mut self, turn: &EndedTurn, is_command: bool) {
        self.revision += 1;
        self.missed_cue = None;
        if let Some(pause) = Pause::for_turn_outcome(turn) {
            self.last_outcome = Some(turn.outcome);
            let detail = match &turn.cause {
                Some(cause) if turn.outcome == Outcome::Error => {
                    format!("{}: {cause}", pause.detail)
                }
                _ => pause.detail,
            };
            self.add(Setback::new(Cause::Turn(turn.outcome), detail));
        } else if turn.prompted && is_command {
            self.last_outcome.get_or_insert(turn.outcome);
        } else if turn.prompted {
            self.last_outcome = Some(turn.outcome);
            self.setbacks
                .retain(|it| !(it.has_later_turn && it.ends_with_a_completed_turn()));
        }
    }
}
