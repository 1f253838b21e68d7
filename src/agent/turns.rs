//! Follows an agent's turns, and decides how each one ended.
//!
//! An agent says that it waits a little before its transcript says why. So a turn first *closes*,
//! and ends once the reason has come, or has had time to.

use std::time::Duration;

use super::profile::{EventRule, Reporting};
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
    prompted: bool,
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
    after_error: bool,
    /// The agent's explanation of why the turn did not complete.
    cause: Option<String>,
    /// The status with which the agent stopped working, and when. Set while the turn waits for its outcome.
    closing: Option<(Status, Uptime)>,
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
    gave_up: bool,
}

/// The sources of evidence that this agent offers about how a turn ended.
#[derive(Clone, Copy)]
pub struct OutcomeSources<'a> {
    pub rules: Option<&'a Reporting>,
    /// Whether the agent uses OSC 7501, which distinguishes a completed turn from an interrupted one.
    pub speaks_osc: bool,
}

impl OutcomeSources<'_> {
    fn any_rule(self, such_that: impl Fn(&EventRule) -> bool) -> bool {
        self.rules
            .is_some_and(|rules| rules.event.iter().any(such_that))
    }

    /// Whether the profile has an event that marks a completed turn.
    fn records_ends(self) -> bool {
        self.any_rule(|rule| rule.outcome == Some(Outcome::Completed))
    }

    /// Whether the profile has an event that proves a prompt was accepted.
    fn records_prompts(self) -> bool {
        self.any_rule(|rule| rule.accepted)
    }
}

impl TurnTracker {
    pub fn export(&self) -> TurnsHandover {
        let running = self.running.clone().map(|turn| RunningTurnHandover {
            began: turn.began,
            prompted: turn.prompted,
            prompt: turn.prompt,
            reported: turn.reported_outcome,
            setback: turn.retryable_failure,
            end_recorded: turn.end_recorded,
            by_key: turn.stop_key_outcome,
            approval: turn.approval_seen_at,
            after_error: turn.after_error,
            cause: turn.cause,
            closing: turn.closing,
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
            gave_up: self.gave_up,
        }
    }

    pub fn import(turns: TurnsHandover) -> Self {
        let running = turns.running.map(|turn| RunningTurn {
            began: turn.began,
            prompted: turn.prompted,
            prompt: turn.prompt,
            reported_outcome: turn.reported,
            retryable_failure: turn.setback,
            end_recorded: turn.end_recorded,
            stop_key_outcome: turn.by_key,
            approval_seen_at: turn.approval,
            after_error: turn.after_error,
            cause: turn.cause,
            closing: turn.closing,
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
            gave_up: turns.gave_up,
        }
    }
    pub fn turns(&self) -> &Turns {
        &self.turns
    }

    /// When the agent stopped working, if its turn is still waiting for an outcome.
    pub fn closing_since(&self) -> Option<Uptime> {
        Some(self.running.as_ref()?.closing?.1)
    }

    pub fn gave_up(&self) -> bool {
        self.gave_up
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
        self.closing_since()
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
                if !turn.prompted && sources.records_prompts() || before.is_none() =>
            {
                turn.closing = None;
            }
            (Some(Status::Working), Some(turn)) if turn.closing.is_some() => {
                self.end(sources, now);
                self.begin(before, now);
            }
            (Some(Status::Working), None) => self.begin(before, now),
            (Some(status), Some(turn)) if status.waits() => match &mut turn.closing {
                Some((closed_with, _)) if status == Status::Error => *closed_with = status,
                Some(_) => {}
                None => turn.closing = Some((status, now)),
            },
            (Some(Status::Error), None) if before != status => {
                self.record_outcome(Outcome::Error, None, now);
                if self.recently_ended(now).is_none() {
                    self.close_unreported_turn(Status::Error, sources, now);
                }
            }
            // The agent has left its conversation.
            (None, Some(turn)) if turn.closing.is_none() => {
                turn.closing = Some((Status::Unknown, now));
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
            turn.closing.get_or_insert((status, now));
        }
        self.advance(sources, now);
    }

    /// Applies a matching event rule to the turn. Call it after applying any status in the event.
    pub fn apply_event(&mut self, rule: &EventRule, cause: Option<String>, now: Uptime) {
        let of_prompt = rule.submitted || rule.prompt;
        self.has_prompt_records |= of_prompt || rule.accepted || rule.blocked;
        if let Some(turn) = &mut self.running {
            match rule.outcome {
                Some(outcome) if rule.retried => {
                    return turn.retryable_failure = Some((outcome, cause));
                }
                Some(Outcome::Completed) => turn.retryable_failure = None,
                _ => {}
            }
            turn.prompted |= of_prompt;
            if rule.prompt && turn.closing.is_none() {
                turn.discard_stale_completion();
            }
            // A prompt that the agent had queued follows with no gap, and has an end of its own.
            turn.end_recorded &= !rule.prompt || turn.closing.is_some();
            if rule.accepted && turn.prompt == PromptFate::Unknown {
                turn.prompt = PromptFate::Accepted;
            }
            if rule.blocked {
                turn.prompt = PromptFate::Blocked;
            }
            // An agent can carry on after a refusal, and after no other outcome.
            turn.end_recorded |= rule.blocked
                || rule
                    .outcome
                    .is_some_and(|outcome| outcome != Outcome::Refused || rule.ends_turn);
        }
        if let Some(outcome) = rule.outcome.or(rule.blocked.then_some(Outcome::Refused)) {
            self.record_outcome(outcome, cause, now);
        }
    }

    /// Records an outcome from an event or the screen, for the running turn or one that has just ended. The
    /// worst outcome wins.
    pub fn record_outcome(&mut self, outcome: Outcome, cause: Option<String>, now: Uptime) {
        if let Some(turn) = &mut self.running {
            turn.reported_outcome = turn.reported_outcome.max(Some(outcome));
            turn.cause = turn.cause.take().or(cause);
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
        if let Some(turn) = self.running.as_mut().filter(|turn| turn.closing.is_none()) {
            turn.stop_key_outcome = turn.stop_key_outcome.max(Some(meaning));
        }
    }

    /// The next time at which a turn may end, or its prompt count as accepted, without any signal.
    pub fn deadline(&self, sources: OutcomeSources) -> Option<Uptime> {
        let turn = self.running.as_ref()?;
        let Some((_, since)) = turn.closing else {
            return (self.turns.prompt_may_be_blocked && !self.has_prompt_records)
                .then_some(turn.began + FIRST_RECORD_TIMEOUT);
        };
        let grace = if turn.end_recorded {
            Duration::ZERO
        } else if self.turns.prompt_may_be_blocked
            && turn.prompted
            && turn.stop_key_outcome.is_none()
        {
            PROMPT_RECORD_GRACE
        } else if sources.records_ends() && (self.has_prompt_records || self.turns.ended == 0) {
            END_RECORD_GRACE
        } else if sources.speaks_osc {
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
            let settled = turn.prompt == PromptFate::Accepted && turn.closing.is_none();
            sources.records_prompts() && hopeful && !settled
        });
        if self.closing_since().is_some() && self.deadline(sources).is_some_and(|at| at <= now) {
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
        self.gave_up = false;
        self.running = Some(RunningTurn {
            began: now,
            prompted: false,
            prompt: PromptFate::Unknown,
            reported_outcome: None,
            retryable_failure: None,
            end_recorded: false,
            stop_key_outcome: None,
            approval_seen_at: None,
            after_error: before == Some(Status::Error),
            cause: None,
            closing: None,
        });
    }

    fn end(&mut self, sources: OutcomeSources, now: Uptime) {
        let Some(mut turn) = self.running.take() else {
            return;
        };
        if let Some((outcome, cause)) = turn.retryable_failure.take() {
            turn.reported_outcome = turn.reported_outcome.max(Some(outcome));
            turn.cause = turn.cause.or(cause);
            self.gave_up = true;
        }
        let can_tell = sources.records_prompts() && self.has_prompt_records && turn.prompted;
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
        self.awaits_prompt_hook = prompt == PromptFate::Blocked && !turn.prompted;
        self.turns.ended += 1;
        self.turns.prompt_may_be_blocked = false;
        self.turns.last = Some(EndedTurn {
            number: self.turns.begun,
            outcome,
            prompted: turn.prompted || !sources.records_prompts(),
            prompt,
            cause: turn.cause,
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

    /// Decides how the turn ended, from its closing status, its events and the user's keys.
    fn outcome(&self, sources: OutcomeSources) -> Outcome {
        let (status, closed) = self.closing.unwrap_or((Status::Done, self.began));
        let at_approval = self
            .approval_seen_at
            .is_some_and(|at| closed < at + APPROVAL_REFUSAL_WINDOW);
        // An agent can go back to reporting its last error after work that never asked the model.
        let repeated_error =
            self.after_error && !self.prompted && sources.speaks_osc && sources.records_ends();
        // A file can still tell of the last error when the screen shows that this turn is over.
        let stale_error = self.after_error
            && !sources.speaks_osc
            && self.reported_outcome == Some(Outcome::Completed)
            && sources.any_rule(|rule| rule.outcome == Some(Outcome::Error));
        let by_status = match status {
            Status::Error if !repeated_error && !stale_error => Some(Outcome::Error),
            Status::Idle | Status::Unknown if sources.speaks_osc && at_approval => {
                Some(Outcome::Refused)
            }
            // A key that comes just as a turn ends has the agent report `idle` in place of `done`.
            Status::Idle | Status::Unknown
                if self.reported_outcome == Some(Outcome::Completed)
                    && self.stop_key_outcome.is_none() =>
            {
                None
            }
            Status::Idle if sources.speaks_osc && self.prompted => Some(Outcome::Interrupted),
            Status::Unknown
                if sources.rules.is_some() && (self.prompted || !sources.records_prompts()) =>
            {
                Some(Outcome::Interrupted)
            }
            Status::Done if sources.speaks_osc => None,
            _ if self.reported_outcome == Some(Outcome::Completed) => None,
            _ => self.stop_key_outcome,
        };
        match by_status.max(self.reported_outcome) {
            Some(Outcome::Interrupted) if at_approval => Outcome::Refused,
            outcome => outcome.unwrap_or(Outcome::Completed),
        }
    }
}
