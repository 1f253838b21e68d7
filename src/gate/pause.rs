//! Why a queue is paused. Several causes can apply at once, and each is lifted separately.

use crate::agent::{EndedTurn, PromptFate};
use crate::persist::handover::Pause;
use crate::protocol::{CueId, Outcome, PauseReason};

impl Pause {
    pub fn new(reason: PauseReason, detail: impl Into<String>) -> Self {
        Self {
            reason,
            detail: detail.into(),
            cue: None,
        }
    }

    /// The pause caused by Esc or Ctrl+C.
    pub fn stop_key() -> Self {
        Self::new(PauseReason::Interrupted, "you pressed Esc or Ctrl+C")
    }

    /// The pause that a turn's outcome causes, or `None` if the turn completed.
    pub fn for_turn_outcome(turn: &EndedTurn) -> Option<Self> {
        let (reason, detail) = match turn.outcome {
            Outcome::Completed => return None,
            Outcome::Interrupted => (PauseReason::Interrupted, "you interrupted the turn"),
            Outcome::Refused if turn.prompt != PromptFate::Accepted => {
                (PauseReason::Refused, "a hook blocked the prompt")
            }
            Outcome::Refused => (PauseReason::Refused, "the agent was told no"),
            Outcome::Error => (PauseReason::Error, "the turn ended in an error"),
            Outcome::Limit => (PauseReason::Limit, "a usage limit was reached"),
        };
        Some(Self::new(reason, detail))
    }

    /// Whether the cause is a turn that did not complete or a failed check.
    fn is_from_turn_or_check(&self) -> bool {
        use PauseReason::{Check, Error, Interrupted, Limit, Refused};
        matches!(self.reason, Interrupted | Refused | Error | Limit | Check)
    }
}

/// The causes for which a queue is paused, oldest first, with at most one for each reason.
#[derive(Default)]
pub struct Pauses(pub(super) Vec<Pause>);

impl Pauses {
    pub fn latest(&self) -> Option<&Pause> {
        self.0.last()
    }

    pub fn add(&mut self, pause: Pause) {
        self.0.retain(|other| other.reason != pause.reason);
        self.0.push(pause);
    }

    /// Whether every cause is a turn's outcome or a check. A cue that starts no turn may then be sent.
    pub fn all_from_turns_or_checks(&self) -> bool {
        self.0.iter().all(Pause::is_from_turn_or_check)
    }

    pub fn has(&self, reason: PauseReason) -> bool {
        self.0.iter().any(|pause| pause.reason == reason)
    }

    pub fn lift(&mut self, reason: PauseReason) {
        self.0.retain(|pause| pause.reason != reason);
    }

    pub fn lift_all(&mut self) {
        self.0.clear();
    }

    pub fn lift_for_cue(&mut self, cue: CueId) {
        self.0.retain(|pause| pause.cue != Some(cue));
    }

    /// Lifts the pauses caused by a turn's outcome or a check.
    pub fn lift_turn_and_check_pauses(&mut self) {
        self.0.retain(|pause| !pause.is_from_turn_or_check());
    }

    /// Lifts every pause except the person's own, because no cue is left to hold back.
    pub fn lift_for_empty_queue(&mut self) {
        self.0.retain(|pause| pause.reason == PauseReason::Person);
    }
}
