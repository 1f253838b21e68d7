//! Why a queue is paused. It can be for several causes at once, and each is lifted by itself.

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

    pub fn stop_key() -> Self {
        Self::new(PauseReason::Interrupted, "you pressed Esc or Ctrl+C")
    }

    /// `None` for a turn that completed.
    pub fn after(turn: &EndedTurn) -> Option<Self> {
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

    fn follows_a_turn(&self) -> bool {
        use PauseReason::{Check, Error, Interrupted, Limit, Refused};
        matches!(self.reason, Interrupted | Refused | Error | Limit | Check)
    }
}

/// Oldest first, and one for each reason.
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

    /// Whether only the ends of turns hold the queue. A cue that starts no turn may then pass.
    pub fn all_follow_turns(&self) -> bool {
        self.0.iter().all(Pause::follows_a_turn)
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

    pub fn lift_for_turns(&mut self) {
        self.0.retain(|pause| !pause.follows_a_turn());
    }

    /// With nothing left to hold back, only the person's own pause still means something.
    pub fn lift_for_empty_queue(&mut self) {
        self.0.retain(|pause| pause.reason == PauseReason::Person);
    }
}
