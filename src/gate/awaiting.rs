//! Moves the queue on as what its cues wait for comes about, or does not.

use std::time::Duration;

use super::waits::{Checked, fix_prompt};
use super::{CheckRequest, Gate, Out};
use crate::agent::EndedTurn;
use crate::persist::handover::{Pause, ReachedLimit};
use crate::persist::{Cause, CheckStage, Cue, Payload, Setback};
use crate::protocol::{
    Await, Clock, CueId, CueState, FailedCheck, Fault, Otherwise, Outcome, PaneId, PauseReason,
    Reason, ShellCheck, Source, Uptime,
};

/// Providers' clocks are not ours, so the agent is told to go on this many seconds after a reset.
const AFTER_RESET: i64 = 30;
const GO_ON: &str = "Your usage limit has reset. Go on from where you stopped.";

impl Gate {
    /// Takes the time, and when the agent says that its limit resets. Returns whether a wait has
    /// ended, and how soon this must be called again.
    pub fn follow_clock(
        &mut self,
        clock: &Clock,
        resets_at: Option<i64>,
    ) -> (bool, Option<Duration>) {
        let queue = &mut self.queue;
        let was_limited = queue.waits.limit_ends().is_some();
        queue.waits.clock.clone_from(clock);
        if let Some(limit) = &mut queue.waits.limit {
            limit.resets_at = resets_at
                .filter(|at| *at > clock.seconds())
                .or(limit.resets_at);
        }
        let mut next = queue.waits.limit_ends();
        let mut has_ended = was_limited != next.is_some();
        let mut ended = Vec::new();
        for cue in &mut queue.cues {
            match cue.waits.first().and_then(|wait| queue.waits.due(wait)) {
                Some(due) if due <= clock.seconds() => {
                    if let Await::Time(_) = cue.waits.remove(0) {
                        ended.push(cue.id);
                    }
                    has_ended = true;
                }
                due => next = next.into_iter().chain(due).min(),
            }
        }
        ended.into_iter().for_each(|id| queue.line_up(id));
        (has_ended, next.map(|due| queue.waits.nap(due)))
    }

    /// Ends the running check and begins no other, or lets checks run again.
    pub fn suspend_checks(&mut self, is_on: bool) {
        self.queue.waits.are_checks_suspended = is_on;
    }

    /// Emits [`Out::Check`] if another check should be running than at the last step.
    pub(super) fn request_check(&mut self) {
        let wanted = self.wanted_check();
        let run = wanted.as_ref().map(|request| request.run);
        if std::mem::replace(&mut self.requested_check, run) != run {
            self.out.items.push(Out::Check(wanted));
        }
    }

    fn wanted_check(&self) -> Option<CheckRequest> {
        let (run, id) = self.queue.waits.running()?;
        let cue = &self.queue.cues[self.queue.place_of(id).ok()?];
        let (_, Await::Check(check)) = self.queue.waits.first(cue)? else {
            return None;
        };
        Some(CheckRequest {
            run,
            check: check.clone(),
            cue: cue.info(CueState::Queued, Some(Reason::Check), ""),
        })
    }

    /// Takes how a run of a check ended. A cue that asks for a fix gets the id `fresh`.
    pub fn checked(&mut self, run: u64, checked: Checked, fresh: CueId) {
        let queue = &mut self.queue;
        let Some((_, id)) = queue.waits.running().filter(|running| running.0 == run) else {
            return;
        };
        let Ok(place) = queue.place_of(id) else {
            return;
        };
        let index = queue
            .waits
            .first(&queue.cues[place])
            .map_or(0, |wait| wait.0);
        let cue = &mut queue.cues[place];
        let Some(Await::Check(check)) = cue.waits.get_mut(index) else {
            return;
        };
        let Checked::Failed { how, output } = checked else {
            self.record.end_check(&check.command);
            return queue.waits.pass();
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
                    ..Cue::new(fresh, Payload::Text(prompt.into()), cue.source)
                };
                queue.cues.insert(place, fix.clone());
                queue.waits.forget_checks(None);
                self.record
                    .check_failed(&check_command, failed, CheckStage::Fixing);
                return self.tell(&fix, CueState::Queued, "queued, since the check failed");
            }
            Otherwise::Cancel => {
                queue.waits.forget_checks(None);
                self.cancel(Some(id), &why);
                CheckStage::Condition
            }
            Otherwise::Fix { .. } | Otherwise::Pause => CheckStage::Holding,
        };
        self.record.check_failed(&check_command, failed, stage);
        self.pause_cues_behind(Pause {
            cue: Some(id),
            ..Pause::new(PauseReason::Check, why)
        });
    }

    /// An `--if` vouches for the turn before it, so it cannot pass after one that did not complete.
    /// Returns whether the cue was cancelled for that.
    pub(super) fn cancel_after_bad_turn(&mut self, cue: &Cue) -> bool {
        let is_condition = matches!(
            self.queue.waits.first(cue),
            Some((
                _,
                Await::Check(ShellCheck {
                    otherwise: Otherwise::Cancel,
                    ..
                })
            ))
        );
        let mut setbacks = self.record.setbacks().iter();
        let bad_turn = setbacks.rfind(|it| matches!(it.cause, Cause::Turn(_) | Cause::Stop));
        let Some(why) = bad_turn
            .filter(|_| is_condition)
            .map(|it| it.detail.clone())
        else {
            return false;
        };
        self.cancel(Some(cue.id), &why);
        self.pause_cues_behind(Pause::new(PauseReason::Check, why));
        true
    }

    /// Another pane has finished well.
    pub fn pane_finished(&mut self, other: PaneId) {
        for cue in self
            .queue
            .cues
            .iter_mut()
            .filter(|cue| cue.awaited_pane() == Some(other))
        {
            cue.waits.remove(0);
        }
    }

    /// Another pane has not finished well. A person's cues wait for it to do so, if it still can.
    pub fn pane_failed(&mut self, other: PaneId, why: &str, is_gone: bool) {
        let falls = |cue: &&Cue| {
            cue.awaited_pane() == Some(other) && (is_gone || cue.source == Source::CommandLine)
        };
        let fallen: Vec<CueId> = self.queued().filter(falls).map(|cue| cue.id).collect();
        for id in &fallen {
            self.cancel(Some(*id), why);
            let detail = format!("a cue was cancelled: {why}");
            self.record.add(Setback::new(Cause::Cue(*id), detail));
        }
        if !fallen.is_empty() {
            self.pause_cues_behind(Pause::new(PauseReason::Check, why));
        }
    }

    /// On the person's word, a cue goes without what it waits for now.
    /// `seen` is what the person was shown, which may be over by now.
    pub fn go_on(&mut self, id: CueId, seen: Option<Reason>) -> Result<(), Fault> {
        let queue = &mut self.queue;
        let place = queue.place_of(id)?;
        let cue = &queue.cues[place];
        // After a turn the checks start again from the first, and the failed one may be a later one.
        let failed = self.record.check_holding(id).and_then(|failure| {
            let is_it =
                |wait: &Await| matches!(wait, Await::Check(it) if it.command == failure.command);
            cue.waits.iter().position(is_it)
        });
        let first = queue.waits.first(cue).map(|wait| wait.0);
        let index = if queue.pauses.latest().is_some() {
            failed.or(first)
        } else {
            first
        };
        let present = index.map(|index| queue.waits.describe(&cue.waits[index]).0);
        if matches!(
            seen,
            Some(Reason::Time | Reason::Pane | Reason::Check | Reason::Person)
        ) && seen != present
        {
            return Err(Fault::refused("that wait has just ended"));
        }

        match index {
            Some(index) => match queue.cues[place].waits.remove(index) {
                Await::Reset(_) => queue.waits.limit = None,
                Await::Check(check) => {
                    queue.pauses.lift(PauseReason::Check);
                    self.record.end_check(&check.command);
                }
                _ => {}
            },
            None if queue.waits.limit_ends().is_some() => queue.waits.limit = None,
            None => return Err(Fault::refused("that cue waits only for the agent")),
        }
        queue.waits.hold(None, 0);
        queue.waits.stop_check();
        Ok(())
    }

    /// Lifts every pause, and dismisses what has nothing to run again. With no pause, it is the
    /// go-ahead for the cue that waits for one.
    pub fn resume(&mut self) {
        let queue = &mut self.queue;
        let was_paused = queue.pauses.latest().is_some();
        if !was_paused || queue.pauses.has(PauseReason::Limit) {
            queue.waits.limit = None;
        }
        if !was_paused && let Some((cue, Await::Person | Await::Reset(_))) = queue.current_wait() {
            let id = cue.id;
            let _ = self.go_on(id, None);
            return;
        }
        if was_paused {
            // The person may have changed files meanwhile, so checks that had passed run again.
            queue.waits.forget_checks(None);
        }
        queue.pauses.lift_all();
        self.record.dismiss();
    }

    /// Queues the one cue that tells the agent to go on, ahead of the others.
    pub fn continue_at_reset(&mut self, id: CueId) -> Result<(), Fault> {
        let why = "the agent has reported no usage limit with a time of reset";
        let resets_at = self.queue.reset_on_offer().ok_or(Fault::refused(why))?;
        let cue = Cue {
            waits: vec![Await::Reset(resets_at + AFTER_RESET)],
            ..Cue::new(id, Payload::Text(GO_ON.into()), Source::Limit)
        };
        self.tell(&cue, CueState::Queued, "queued for the reset");
        let queue = &mut self.queue;
        queue.cues.push_front(cue);
        queue.pauses.lift(PauseReason::Limit);
        if let Some(limit) = &mut queue.waits.limit {
            limit.is_answered = true;
        }
        Ok(())
    }

    /// Takes a turn that has ended, before its outcome pauses the queue.
    pub(super) fn follow_limit(&mut self, turn: &EndedTurn, last_key: Option<Uptime>) {
        let is_limit = turn.outcome == Outcome::Limit;
        // Showing its context, for one, is no sign that the agent can work again.
        if !is_limit && !turn.prompted && self.queue.waits.limit_ends().is_some() {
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
        let before = queue.waits.limit.take();
        if is_limit {
            queue.waits.limit = Some(ReachedLimit {
                at: turn.at,
                resets_at: None,
                continues: waiting.is_some(),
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
