//! Follows an agent's turns, and decides how each one ended.
//!
//! An agent says that it waits a little before its transcript says why. So a turn first *closes*,
//! and ends once the reason has come, or has had time to.

use std::time::Duration;

use super::profile::{EventRule, StatusRules};
use crate::persist::handover::{EndedTurn, PromptFate, RunningTurnHandover, TurnsHandover};
use crate::protocol::{Outcome, Status, Uptime};

/// How long a closing turn waits for a late error, if the agent has no reliable record of a turn's end.
const LATE_ERROR_GRACE: Duration = Duration::from_millis(100);
/// How long a closing turn waits for the record of its end.
const END_RECORD_GRACE: Duration = Duration::from_secs(1);
/// How long a closing turn waits for the record that shows whether its prompt was accepted.
const PROMPT_RECORD_GRACE: Duration = Duration::from_secs(4);
/// How long the first turn waits for any record, before the transcript is assumed to be missing.
const FIRST_RECORD_TIMEOUT: Duration = Duration::from_secs(3);
/// A turn that stops within this time of an approval dialog counts as refused, not interrupted.
const APPROVAL_REFUSAL_WINDOW: Duration = Duration::from_millis(500);
/// How long after a turn's end a reported failure is still attributed to that turn.
const LATE_OUTCOME_GRACE: Duration = Duration::from_secs(3);

/// A summary of an agent's turns so far. The counts only grow.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Turns {
    /// How many turns have begun.
    pub begun: u64,
    /// How many turns have ended.
    pub ended: u64,
    /// Whether a hook could still keep the running turn's prompt from the model.
    pub prompt_may_be_blocked: bool,
    /// The turn that ended most recently.
    pub last: Option<EndedTurn>,
}

/// The evidence collected about the turn in progress.
#[derive(Clone)]
struct RunningTurn {
    began: Uptime,
    /// Whether a prompt started the turn, rather than a command that the agent handles by itself.
    started_by_prompt: bool,
    prompt: PromptFate,
    /// The worst outcome that an event or the screen has reported for the turn.
    reported_outcome: Option<Outcome>,
    /// A failure that the agent may still retry, with the agent's explanation.
    retryable_failure: Option<(Outcome, Option<String>)>,
    /// Whether an event has marked the turn's end, so that no more records are expected.
    end_recorded: bool,
    /// The outcome that the user's Esc or Ctrl+C implies, if either was pressed.
    stop_key_outcome: Option<Outcome>,
    /// When an approval was last seen open.
    approval_seen_at: Option<Uptime>,
    /// Whether the turn began while the agent still reported an earlier turn's error.
    began_in_error_status: bool,
    /// The agent's explanation of why the turn did not complete.
    failure_cause: Option<String>,
    /// The status with which the agent stopped working, and when. Set while the turn waits for its outcome.
    stopped_working: Option<(Status, Uptime)>,
}

/// Detects the start and the end of each turn, and decides its outcome.
#[derive(Clone, Default)]
pub struct TurnTracker {
    turns: Turns,
    running: Option<RunningTurn>,
    /// The status from the latest update.
    status: Option<Status>,
    /// Whether the agent's hooks or transcript have reported any prompt, which shows that they work.
    has_prompt_records: bool,
    /// Whether the last turn was blocked before the hook that reports its prompt had arrived.
    awaits_prompt_hook: bool,
    /// Whether the last turn ended on a retryable failure, which the agent's own status does not show.
    ended_on_retryable_failure: bool,
}

/// The sources of evidence that this agent offers about how a turn ended.
#[derive(Clone, Copy)]
pub struct OutcomeSources<'a> {
    pub rules: Option<&'a StatusRules>,
    /// Whether the agent uses OSC 7501, which distinguishes a completed turn from an interrupted one.
    pub has_sent_osc_status: bool,
}

impl OutcomeSources<'_> {
    fn any_rule(self, such_that: impl Fn(&EventRule) -> bool) -> bool {
        self.rules
            .is_some_and(|rules| rules.event.iter().any(such_that))
    }

    fn never_reports_done(self) -> bool {
        self.rules.is_some_and(|rules| rules.never_reports_done)
    }

    /// Whether the profile has an event that marks a completed turn.
    fn has_turn_end_rule(self) -> bool {
        self.any_rule(|rule| rule.outcome == Some(Outcome::Completed))
    }

    /// Whether the profile has an event that proves a prompt was accepted.
    fn has_prompt_accepted_rule(self) -> bool {
        self.any_rule(|rule| rule.means_prompt_accepted)
    }
}

impl TurnTracker {
    pub fn export(&self) -> TurnsHandover {
        let running = self.running.clone().map(|turn| RunningTurnHandover {
            began: turn.began,
            prompted: turn.started_by_prompt,
            prompt: turn.prompt,
            reported: turn.reported_outcome,
            setback: turn.retryable_failure,
            end_recorded: turn.end_recorded,
            by_key: turn.stop_key_outcome,
            approval: turn.approval_seen_at,
            after_error: turn.began_in_error_status,
            cause: turn.failure_cause,
            closing: turn.stopped_working,
        });
        TurnsHandover {
            begun: self.turns.begun,
            ended: self.turns.ended,
            prompt_may_be_blocked: self.turns.prompt_may_be_blocked,
            last: self.turns.last.clone(),
            running,
            status: self.status,
            has_witness: self.has_prompt_records,
            awaits_hook: self.awaits_prompt_hook,
            gave_up: self.ended_on_retryable_failure,
        }
    }

    pub fn import(turns: TurnsHandover) -> Self {
        let running = turns.running.map(|turn| RunningTurn {
            began: turn.began,
            started_by_prompt: turn.prompted,
            prompt: turn.prompt,
            reported_outcome: turn.reported,
            retryable_failure: turn.setback,
            end_recorded: turn.end_recorded,
            stop_key_outcome: turn.by_key,
            approval_seen_at: turn.approval,
            began_in_error_status: turn.after_error,
            failure_cause: turn.cause,
            stopped_working: turn.closing,
        });
        Self {
            turns: Turns {
                begun: turns.begun,
                ended: turns.ended,
                prompt_may_be_blocked: turns.prompt_may_be_blocked,
                last: turns.last,
            },
            running,
            status: turns.status,
            has_prompt_records: turns.has_witness,
            awaits_prompt_hook: turns.awaits_hook,
            ended_on_retryable_failure: turns.gave_up,
        }
    }
    pub fn turns(&self) -> &Turns {
        &self.turns
    }

    /// When the agent stopped working, if its turn is still waiting for an outcome.
    pub fn awaiting_outcome_since(&self) -> Option<Uptime> {
        Some(self.running.as_ref()?.stopped_working?.1)
    }

    pub fn ended_on_retryable_failure(&self) -> bool {
        self.ended_on_retryable_failure
    }

    /// Whether a turn has just been stopped. The screen can show its work for a while longer.
    pub fn was_just_stopped(&self, now: Uptime) -> bool {
        let just_stopped = |last: &EndedTurn| {
            matches!(last.outcome, Outcome::Interrupted | Outcome::Refused)
                && now < last.at + LATE_OUTCOME_GRACE
        };
        self.running.is_none() && self.turns.last.as_ref().is_some_and(just_stopped)
    }

    /// Since when the running turn has been waiting for a record, which may arrive without any output.
    pub fn awaits_record_since(&self) -> Option<Uptime> {
        let turn = self.running.as_ref()?;
        self.awaiting_outcome_since()
            .or(self.turns.prompt_may_be_blocked.then_some(turn.began))
    }

    /// Starts, closes or ends a turn according to the reported status. `None` means that there is only a
    /// guess.
    pub fn update(&mut self, status: Option<Status>, sources: OutcomeSources, now: Uptime) {
        let before = std::mem::replace(&mut self.status, status);
        if let Some(turn) = &mut self.running
            && before == Some(Status::Approval)
        {
            turn.approval_seen_at = Some(now);
        }
        if let Some(turn) = &mut self.running
            && status.is_some_and(Status::asks)
        {
            turn.discard_stale_completion();
        }
        match (status, &mut self.running) {
            // The hook that tells of a prompt can come after another hook has ended its turn.
            // And an agent withdraws its report while it is suspended.
            (Some(Status::Working), Some(turn))
                if !turn.started_by_prompt && sources.has_prompt_accepted_rule()
                    || before.is_none()
                    || turn.may_only_have_paused(sources) =>
            {
                turn.stopped_working = None;
            }
            (Some(Status::Working), Some(turn)) if turn.stopped_working.is_some() => {
                self.end(sources, now);
                self.begin(before, now);
            }
            (Some(Status::Working), None) => self.begin(before, now),
            (Some(status), Some(turn)) if status.waits() => match &mut turn.stopped_working {
                Some((closed_with, _)) if status == Status::Error => *closed_with = status,
                Some(_) => {}
                None => turn.stopped_working = Some((status, now)),
            },
            (Some(Status::Error), None) if before != status => {
                self.record_outcome(Outcome::Error, None, now);
                if self.recently_ended(now).is_none() {
                    self.close_unreported_turn(Status::Error, sources, now);
                }
            }
            // The agent has left its conversation.
            (None, Some(turn)) if turn.stopped_working.is_none() => {
                turn.stopped_working = Some((Status::Unknown, now));
            }
            _ => {}
        }
        self.advance(sources, now);
    }

    /// Closes a turn that was over before its start was reported, starting it first if necessary.
    pub fn close_unreported_turn(&mut self, status: Status, sources: OutcomeSources, now: Uptime) {
        if self.running.is_none() {
            self.begin(None, now);
        }
        if let Some(turn) = &mut self.running {
            turn.stopped_working.get_or_insert((status, now));
        }
        self.advance(sources, now);
    }

    /// Applies a matching event rule to the turn. Call it after applying any status in the event.
    pub fn apply_event(&mut self, rule: &EventRule, cause: Option<String>, now: Uptime) {
        let of_prompt = rule.means_prompt_submitted || rule.is_prompt_record;
        self.has_prompt_records |=
            of_prompt || rule.means_prompt_accepted || rule.means_prompt_blocked;
        if let Some(turn) = &mut self.running {
            match rule.outcome {
                Some(outcome) if rule.agent_may_retry => {
                    return turn.retryable_failure = Some((outcome, cause));
                }
                Some(Outcome::Completed) => turn.retryable_failure = None,
                _ => {}
            }
            turn.started_by_prompt |= of_prompt;
            if rule.is_prompt_record && turn.stopped_working.is_none() {
                turn.discard_stale_completion();
            }
            // A prompt that the agent had queued follows with no gap, and has an end of its own.
            turn.end_recorded &= !rule.is_prompt_record || turn.stopped_working.is_some();
            if rule.means_prompt_accepted && turn.prompt == PromptFate::Unknown {
                turn.prompt = PromptFate::Accepted;
            }
            if rule.means_prompt_blocked {
                turn.prompt = PromptFate::Blocked;
            }
            // An agent can carry on after a refusal, and after no other outcome.
            turn.end_recorded |= rule.means_prompt_blocked
                || rule
                    .outcome
                    .is_some_and(|outcome| outcome != Outcome::Refused || rule.ends_turn);
        }
        if let Some(outcome) = rule
            .outcome
            .or(rule.means_prompt_blocked.then_some(Outcome::Refused))
        {
            self.record_outcome(outcome, cause, now);
        }
    }

    /// Records an outcome from an event or the screen, for the running turn or one that has just ended. The
    /// worst outcome wins.
    pub fn record_outcome(&mut self, outcome: Outcome, cause: Option<String>, now: Uptime) {
        if let Some(turn) = &mut self.running {
            turn.reported_outcome = turn.reported_outcome.max(Some(outcome));
            turn.failure_cause = turn.failure_cause.take().or(cause);
        } else if let Some(last) = self.recently_ended(now)
            && last.outcome < outcome
            && matches!(last.outcome, Outcome::Completed | Outcome::Error)
        {
            last.outcome = outcome;
            last.cause = last.cause.take().or(cause);
        }
    }

    /// Whether a prompt hook that arrives now belongs to the turn that was just blocked. True at most once
    /// for that turn.
    pub fn is_late_hook(&mut self, now: Uptime) -> bool {
        std::mem::take(&mut self.awaits_prompt_hook)
            && self.running.is_none()
            && self.recently_ended(now).is_some()
    }

    /// Records that the user pressed Esc or Ctrl+C.
    pub fn record_stop_key(&mut self) {
        let meaning = match self.status {
            Some(Status::Approval) => Outcome::Refused,
            _ => Outcome::Interrupted,
        };
        if let Some(turn) = self
            .running
            .as_mut()
            .filter(|turn| turn.stopped_working.is_none())
        {
            turn.stop_key_outcome = turn.stop_key_outcome.max(Some(meaning));
        }
    }

    /// The next time at which a turn may end, or its prompt count as accepted, without any signal.
    pub fn deadline(&self, sources: OutcomeSources) -> Option<Uptime> {
        let turn = self.running.as_ref()?;
        let Some((_, since)) = turn.stopped_working else {
            return (self.turns.prompt_may_be_blocked && !self.has_prompt_records)
                .then_some(turn.began + FIRST_RECORD_TIMEOUT);
        };
        let grace = if turn.end_recorded {
            Duration::ZERO
        } else if self.turns.prompt_may_be_blocked
            && turn.started_by_prompt
            && turn.stop_key_outcome.is_none()
        {
            PROMPT_RECORD_GRACE
        } else if sources.has_turn_end_rule() && (self.has_prompt_records || self.turns.ended == 0)
        {
            END_RECORD_GRACE
        } else if sources.has_sent_osc_status {
            Duration::ZERO
        } else {
            LATE_ERROR_GRACE
        };
        Some(since + grace)
    }

    /// Updates whether the prompt is confirmed, and ends a closing turn whose grace period is over.
    fn advance(&mut self, sources: OutcomeSources, now: Uptime) {
        self.turns.prompt_may_be_blocked = self.running.as_ref().is_some_and(|turn| {
            let hopeful = self.has_prompt_records
                || self.turns.ended == 0 && now < turn.began + FIRST_RECORD_TIMEOUT;
            // A prompt's record can come together with that of its refusal.
            let settled = turn.prompt == PromptFate::Accepted && turn.stopped_working.is_none();
            sources.has_prompt_accepted_rule() && hopeful && !settled
        });
        if self.awaiting_outcome_since().is_some()
            && self.deadline(sources).is_some_and(|at| at <= now)
        {
            self.end(sources, now);
        }
    }

    /// The last turn, if it ended recently enough for late reports to apply to it.
    fn recently_ended(&mut self, now: Uptime) -> Option<&mut EndedTurn> {
        let last = self.turns.last.as_mut()?;
        (now < last.at + LATE_OUTCOME_GRACE).then_some(last)
    }

    fn begin(&mut self, before: Option<Status>, now: Uptime) {
        self.turns.begun += 1;
        self.ended_on_retryable_failure = false;
        self.running = Some(RunningTurn {
            began: now,
            started_by_prompt: false,
            prompt: PromptFate::Unknown,
            reported_outcome: None,
            retryable_failure: None,
            end_recorded: false,
            stop_key_outcome: None,
            approval_seen_at: None,
            began_in_error_status: before == Some(Status::Error),
            failure_cause: None,
            stopped_working: None,
        });
    }

    fn end(&mut self, sources: OutcomeSources, now: Uptime) {
        let Some(mut turn) = self.running.take() else {
            return;
        };
        if let Some((outcome, cause)) = turn.retryable_failure.take() {
            turn.reported_outcome = turn.reported_outcome.max(Some(outcome));
            turn.failure_cause = turn.failure_cause.or(cause);
            self.ended_on_retryable_failure = true;
        }
        let can_tell =
            sources.has_prompt_accepted_rule() && self.has_prompt_records && turn.started_by_prompt;
        let prompt = match turn.prompt {
            PromptFate::Unknown if !can_tell => PromptFate::Accepted,
            // The turn's end was recorded with no record of its prompt, so a hook blocked the prompt.
            PromptFate::Unknown if turn.reported_outcome == Some(Outcome::Completed) => {
                PromptFate::Blocked
            }
            fate => fate,
        };
        let outcome = match turn.outcome(sources) {
            Outcome::Completed if prompt != PromptFate::Accepted => Outcome::Refused,
            outcome => outcome,
        };
        self.awaits_prompt_hook = prompt == PromptFate::Blocked && !turn.started_by_prompt;
        self.turns.ended += 1;
        self.turns.prompt_may_be_blocked = false;
        self.turns.last = Some(EndedTurn {
            number: self.turns.begun,
            outcome,
            prompted: turn.started_by_prompt || !sources.has_prompt_accepted_rule(),
            prompt,
            cause: turn.failure_cause,
            at: now,
        });
    }
}

impl RunningTurn {
    /// Discards a recorded completion. The turn is still running, so that record was a late one of the
    /// previous turn.
    fn discard_stale_completion(&mut self) {
        if self.reported_outcome == Some(Outcome::Completed) {
            (self.reported_outcome, self.end_recorded) = (None, false);
        }
    }

    /// Whether work that resumes now is still this turn's, because nothing reliable has ended it. OpenCode 2
    /// reports a moment of `idle` after an undo, and Copilot CLI can show a whole turn before it records any.
    fn may_only_have_paused(&self, sources: OutcomeSources) -> bool {
        let has_failed = self.retryable_failure.is_some()
            || matches!(self.stopped_working, Some((Status::Error, _)));
        let has_ended = self.end_recorded || has_failed || self.stop_key_outcome.is_some();
        let records_lag = !self.started_by_prompt
            && !sources.has_sent_osc_status
            && sources.any_rule(|rule| rule.means_prompt_submitted);
        !has_ended && (records_lag || sources.never_reports_done())
    }

    /// Decides how the turn ended, from its closing status, its events and the user's keys.
    fn outcome(&self, sources: OutcomeSources) -> Outcome {
        let (status, closed) = self.stopped_working.unwrap_or((Status::Done, self.began));
        let at_approval = self
            .approval_seen_at
            .is_some_and(|at| closed < at + APPROVAL_REFUSAL_WINDOW);
        // An agent can go back to reporting its last error after work that never asked the model.
        let repeated_error = self.began_in_error_status
            && !self.started_by_prompt
            && sources.has_sent_osc_status
            && sources.has_turn_end_rule();
        // A file can still tell of the last error when the screen shows that this turn is over.
        let stale_error = self.began_in_error_status
            && !sources.has_sent_osc_status
            && self.reported_outcome == Some(Outcome::Completed)
            && sources.any_rule(|rule| rule.outcome == Some(Outcome::Error));
        let by_status = match status {
            Status::Error if !repeated_error && !stale_error => Some(Outcome::Error),
            Status::Idle
                if self.reported_outcome == Some(Outcome::Completed)
                    && sources.never_reports_done() =>
            {
                None
            }
            Status::Idle | Status::Unknown if sources.has_sent_osc_status && at_approval => {
                Some(Outcome::Refused)
            }
            // A key that comes just as a turn ends has the agent report `idle` in place of `done`.
            Status::Idle | Status::Unknown
                if self.reported_outcome == Some(Outcome::Completed)
                    && self.stop_key_outcome.is_none() =>
            {
                None
            }
            Status::Idle if sources.has_sent_osc_status && self.started_by_prompt => {
                Some(Outcome::Interrupted)
            }
            Status::Unknown
                if sources.rules.is_some()
                    && (self.started_by_prompt || !sources.has_prompt_accepted_rule()) =>
            {
                Some(Outcome::Interrupted)
            }
            Status::Done if sources.has_sent_osc_status => None,
            _ if self.reported_outcome == Some(Outcome::Completed) => None,
            _ => self.stop_key_outcome,
        };
        match by_status.max(self.reported_outcome) {
            Some(Outcome::Interrupted) if at_approval => Outcome::Refused,
            outcome => outcome.unwrap_or(Outcome::Completed),
        }
    }
}
