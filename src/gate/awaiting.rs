//! Updates the queue when something that a cue waits for happens or fails: a time, a check, another pane, a
//! go-ahead or a usage limit's reset.

use std::time::Duration;

use super::waits::{CheckOutcome, fix_prompt};
use super::{CheckRequest, Gate, GateOutput};
use crate::agent::EndedTurn;
use crate::persist::handover::{Pause, ReachedLimit};
use crate::persist::{Cause, CheckStage, Cue, Payload, Setback};
use crate::protocol::{
    Await, Clock, CueId, CueState, FailedCheck, Fault, Otherwise, Outcome, PaneId, PauseReason,
    Reason, ShellCheck, Source, Uptime,
};

/// How many seconds after a limit's reset the agent is told to continue, to allow for clock skew.
const LIMIT_RESET_MARGIN_SECONDS: i64 = 30;
/// The prompt that is sent after a usage limit has reset.
const CONTINUE_PROMPT: &str = "Your usage limit has reset. Go on from where you stopped.";

impl Gate {
    /// Updates the wall clock and the limit's reset time, and ends the waits that are due. Returns whether
    /// a wait has ended, and how soon this must be called again.
    pub fn update_clock(
        &mut self,
        clock: &Clock,
        resets_at: Option<i64>,
    ) -> (bool, Option<Duration>) {
        let queue = &mut self.queue;
        let was_limited = queue.waits.limit_resets_at().is_some();
        queue.waits.clock.clone_from(clock);
        if let Some(limit) = &mut queue.waits.reached_usage_limit {
            limit.resets_at = resets_at
                .filter(|at| *at > clock.seconds())
                .or(limit.resets_at);
        }
        let mut next = queue.waits.limit_resets_at();
        let mut has_ended = was_limited != next.is_some();
        let mut ended = Vec::new();
        for cue in &mut queue.cues {
            match cue
                .waits
                .first()
                .and_then(|wait| queue.waits.due_time(wait))
            {
                Some(due) if due <= clock.seconds() => {
                    if let Await::Time(_) = cue.waits.remove(0) {
                        ended.push(cue.id);
                    }
                    has_ended = true;
                }
                due => next = next.into_iter().chain(due).min(),
            }
        }
        ended
            .into_iter()
            .for_each(|id| queue.move_behind_started_command(id));
        (has_ended, next.map(|due| queue.waits.sleep_duration(due)))
    }

    /// Whether a cue's turn is running, or a cue will go on without a person within `seconds`.
    pub fn has_work_within(&self, seconds: i64) -> bool {
        let waits = &self.queue.waits;
        let is_due = |cue: &Cue| match waits.first_unmet(cue) {
            // The other pane keeps the machine awake itself, for as long as it has work.
            Some((_, Await::Person | Await::Pane { .. })) => false,
            Some((_, wait)) => waits
                .due_time(wait)
                .is_none_or(|due| due <= waits.clock.seconds() + seconds),
            None => {
                (waits.limit_resets_at()).is_none_or(|at| at <= waits.clock.seconds() + seconds)
            }
        };
        // A later step of a command is due no sooner than the first.
        let mut commands = std::collections::BTreeSet::new();
        let mut first_steps = self
            .queue
            .cues
            .iter()
            .filter(|cue| commands.insert(cue.command.unwrap_or(cue.id)));
        let continues = self
            .queued()
            .any(|cue| cue.source == Source::Limit && is_due(cue));
        let runs_cue = self.is_in_turn
            && self
                .last_sent_cue
                .as_ref()
                .is_some_and(|sent| sent.began_turn(self.turns_begun));
        runs_cue || continues || self.paused().is_none() && first_steps.any(is_due)
    }

    /// With true, stops the running check and starts no other. With false, lets checks run again.
    pub fn suspend_checks(&mut self, is_on: bool) {
        self.queue.waits.are_checks_suspended = is_on;
    }

    /// Emits [`GateOutput::Check`] if the check that should be running has changed since the last step.
    pub(super) fn request_check(&mut self) {
        let wanted = self.check_that_should_run();
        let run = wanted.as_ref().map(|request| request.run_id);
        if std::mem::replace(&mut self.requested_check, run) != run {
            self.outbox.items.push(GateOutput::Check(wanted));
        }
    }

    fn check_that_should_run(&self) -> Option<CheckRequest> {
        let (run, id) = self.queue.waits.running_check()?;
        let cue = &self.queue.cues[self.queue.index_of(id).ok()?];
        let (_, Await::Check(check)) = self.queue.waits.first_unmet(cue)? else {
            return None;
        };
        Some(CheckRequest {
            run_id: run,
            check: check.clone(),
            cue: cue.info(CueState::Queued, Some(Reason::Check), ""),
        })
    }

    /// Handles the result of a check run. If a cue is queued to ask for a fix, it gets the id `fix_id`.
    pub fn check_finished(&mut self, run: u64, checked: CheckOutcome, fix_id: CueId) {
        let queue = &mut self.queue;
        let Some((_, id)) = queue
            .waits
            .running_check()
            .filter(|running| running.0 == run)
        else {
            return;
        };
        let Ok(index) = queue.index_of(id) else {
            return;
        };
        let wait_index = queue
            .waits
            .first_unmet(&queue.cues[index])
            .map_or(0, |wait| wait.0);
        let cue = &mut queue.cues[index];
        let Some(Await::Check(check)) = cue.waits.get_mut(wait_index) else {
            return;
        };
        let CheckOutcome::Failed { how, output } = checked else {
            self.record.clear_check_failure(&check.command);
            return queue.waits.pass_check();
        };
        queue.waits.stop_check();
        let check_command = check.command.clone();
        let verdict = format!("{} {how}", check.label());
        let failed = FailedCheck {
            cue: id,
            verdict,
            output,
        };
        let why = failed.summary();
        let stage = match &mut check.otherwise {
            Otherwise::Fix {
                text,
                tries: tries @ 2..,
            } => {
                *tries -= 1;
                let prompt = fix_prompt(text, &failed);
                let command = Some(*cue.command.get_or_insert(cue.id));
                let fix = Cue {
                    command,
                    from: cue.from.clone(),
                    ..Cue::new(fix_id, Payload::Text(prompt.into()), cue.source)
                };
                queue.cues.insert(index, fix.clone());
                queue.waits.forget_checks(None);
                self.record
                    .check_failed(&check_command, failed, CheckStage::Fixing);
                return self.report_state(&fix, CueState::Queued, "queued, since the check failed");
            }
            Otherwise::Cancel => {
                queue.waits.forget_checks(None);
                self.cancel(Some(id), &why);
                CheckStage::Condition
            }
            Otherwise::Fix { .. } | Otherwise::Pause => CheckStage::Holding,
        };
        self.record.check_failed(&check_command, failed, stage);
        self.pause_if_not_empty(Pause {
            cue: Some(id),
            ..Pause::new(PauseReason::Check, why)
        });
    }

    /// Cancels a cue that has an `--if` check, if the turn before it did not complete: such a check is
    /// meant to confirm that turn's work. Returns whether the cue was cancelled.
    pub(super) fn cancel_conditional_cue_after_incomplete_turn(&mut self, cue: &Cue) -> bool {
        let is_condition = matches!(
            self.queue.waits.first_unmet(cue),
            Some((
                _,
                Await::Check(ShellCheck {
                    otherwise: Otherwise::Cancel,
                    ..
                })
            ))
        );
        if !is_condition {
            return false;
        }
        let mut setbacks = self.record.setbacks().iter();
        let bad_turn = setbacks.rfind(|it| matches!(it.cause, Cause::Turn(_) | Cause::Stop));
        let Some(why) = bad_turn.map(|it| it.detail.clone()) else {
            return false;
        };
        self.cancel(Some(cue.id), &why);
        self.pause_if_not_empty(Pause::new(PauseReason::Check, why));
        true
    }

    /// Ends the waits for another pane, which has finished successfully.
    pub fn awaited_pane_finished(&mut self, other: PaneId) {
        for cue in self
            .queue
            .cues
            .iter_mut()
            .filter(|cue| cue.awaited_pane() == Some(other))
        {
            cue.waits.remove(0);
        }
    }

    /// Cancels the cues that wait for another pane, which has failed. Unless that pane is gone, only cues
    /// from the command line are cancelled, and the rest keep waiting.
    pub fn awaited_pane_failed(&mut self, other: PaneId, why: &str, is_gone: bool) {
        let is_cancelled = |cue: &&Cue| {
            cue.awaited_pane() == Some(other) && (is_gone || cue.source == Source::CommandLine)
        };
        let cancelled: Vec<CueId> = self
            .queued()
            .filter(is_cancelled)
            .map(|cue| cue.id)
            .collect();
        for id in &cancelled {
            self.cancel(Some(*id), why);
            let detail = format!("a cue was cancelled: {why}");
            self.record.add(Setback::new(Cause::Cue(*id), detail));
        }
        if !cancelled.is_empty() {
            self.pause_if_not_empty(Pause::new(PauseReason::Check, why));
        }
    }

    /// Skips a cue's current wait at the person's request. `seen` is the wait that the person was shown.
    /// The request is refused if that wait has ended meanwhile.
    pub fn skip_wait(&mut self, id: CueId, seen: Option<Reason>) -> Result<(), Fault> {
        let queue = &mut self.queue;
        let index = queue.index_of(id)?;
        let cue = &queue.cues[index];
        // After a turn the checks start again from the first, and the failed one may be a later one.
        let failed = self.record.failed_check_blocking_cue(id).and_then(|failure| {
            let is_it =
                |wait: &Await| matches!(wait, Await::Check(it) if it.command == failure.command);
            cue.waits.iter().position(is_it)
        });
        let first = queue.waits.first_unmet(cue).map(|wait| wait.0);
        let wait_index = if queue.pauses.latest().is_some() {
            failed.or(first)
        } else {
            first
        };
        let present = wait_index.map(|wait| queue.waits.describe(&cue.waits[wait]).0);
        if matches!(
            seen,
            Some(Reason::Time | Reason::Pane | Reason::Check | Reason::Person)
        ) && seen != present
        {
            return Err(Fault::refused("that wait has just ended"));
        }

        match wait_index {
            Some(wait) => match queue.cues[index].waits.remove(wait) {
                Await::Reset(_) => queue.waits.reached_usage_limit = None,
                Await::Check(check) => {
                    queue.pauses.lift(PauseReason::Check);
                    self.record.clear_check_failure(&check.command);
                }
                _ => {}
            },
            None if queue.waits.limit_resets_at().is_some() => {
                queue.waits.reached_usage_limit = None
            }
            None => return Err(Fault::refused("that cue waits only for the agent")),
        }
        queue.waits.set_waiting_cue_and_check(None, 0);
        queue.waits.stop_check();
        Ok(())
    }

    /// Lifts every pause, and dismisses the failures that cannot be run again. If the queue is not paused,
    /// gives the go-ahead to the cue that waits for one.
    pub fn resume(&mut self) {
        let queue = &mut self.queue;
        let was_paused = queue.pauses.latest().is_some();
        if !was_paused || queue.pauses.has(PauseReason::Limit) {
            queue.waits.reached_usage_limit = None;
        }
        if !was_paused && let Some((cue, Await::Person | Await::Reset(_))) = queue.current_wait() {
            let id = cue.id;
            let _ = self.skip_wait(id, None);
            return;
        }
        if was_paused {
            // The person may have changed files meanwhile, so checks that had passed run again.
            queue.waits.forget_checks(None);
        }
        queue.pauses.lift_all();
        self.record.dismiss();
    }

    /// Queues, at the front, a cue that tells the agent to continue once its usage limit has reset.
    pub fn queue_continue_after_limit_reset(&mut self, id: CueId) -> Result<(), Fault> {
        let why = "the agent has reported no usage limit with a time of reset";
        let resets_at = self
            .queue
            .limit_reset_for_continue_offer()
            .ok_or(Fault::refused(why))?;
        let cue = Cue {
            waits: vec![Await::Reset(resets_at + LIMIT_RESET_MARGIN_SECONDS)],
            ..Cue::new(id, Payload::Text(CONTINUE_PROMPT.into()), Source::Limit)
        };
        self.report_state(&cue, CueState::Queued, "queued for the reset");
        let queue = &mut self.queue;
        queue.cues.push_front(cue);
        queue.pauses.lift(PauseReason::Limit);
        if let Some(limit) = &mut queue.waits.reached_usage_limit {
            limit.is_answered = true;
        }
        Ok(())
    }

    /// Updates the usage limit from a turn that has ended. Call this before the outcome pauses the queue.
    pub(super) fn update_limit(&mut self, turn: &EndedTurn, last_key: Option<Uptime>) {
        let is_limit = turn.outcome == Outcome::Limit;
        // A turn with no prompt, such as for `/context`, does not show that the limit is over.
        if !is_limit && !turn.prompted && self.queue.waits.limit_resets_at().is_some() {
            return;
        }
        let waiting = self
            .queued()
            .find(|cue| cue.source == Source::Limit)
            .map(|cue| cue.id);
        if let Some(id) = waiting {
            self.cancel(Some(id), "the agent went on without it");
        }
        let queue = &mut self.queue;
        let before = queue.waits.reached_usage_limit.take();
        if is_limit {
            queue.waits.reached_usage_limit = Some(ReachedLimit {
                at: turn.at,
                resets_at: None,
                continue_requested: waiting.is_some(),
                is_answered: false,
            });
        } else if turn.outcome == Outcome::Completed
            && turn.prompted
            && before.is_some_and(|limit| last_key < Some(limit.at))
        {
            // No key began this turn, so the agent has taken up its work by itself.
            queue.pauses.lift(PauseReason::Limit);
        }
    }
}
