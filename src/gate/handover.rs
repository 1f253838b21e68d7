//! Exports and imports the gate's state when the server reloads.

use super::Gate;
use super::pause::Pauses;
use super::sent::SentCue;
use super::typing::TypingTracker;
use crate::agent::Observation;
use crate::persist::handover::GateHandover;

impl Gate {
    /// Whether the gate can be exported: no delivery, input replay or restart is in progress.
    pub fn can_hand_over(&self) -> bool {
        !self.hold.is_holding() && self.delivery.is_none() && self.restart_cue.is_none()
    }

    pub fn export(&self) -> GateHandover {
        GateHandover {
            cues: self.queue.cues.iter().cloned().collect(),
            pauses: self.queue.pauses.0.clone(),
            newest_at_pause: self.queue.newest_cue_when_paused,
            limit: self.queue.waits.reached_usage_limit.clone(),
            current_wait: self.queue.waits.waiting_cue,
            checks: self.queue.waits.export_checks(),
            record: self.record.clone(),
            retryable: self.retryable_cue.clone(),
            sent: self.last_sent_cue.as_ref().map(SentCue::export),
            command_turn: self.command_turn,
            stop_key: self.stop_key_pressed_at,
            held: self.hold.parked_text.clone(),
            draft: self.typing.export(),
        }
    }

    /// Rebuilds the gate after a reload. A reserved cue is reserved again, and a running check restarts.
    pub fn import(handover: GateHandover, agent: &Observation, is_running: bool) -> Self {
        let turns = &agent.turns;
        let mut gate = Self {
            record: handover.record,
            turns_begun: turns.begun,
            is_in_turn: is_running
                && turns.begun > turns.ended
                && handover.command_turn != Some(turns.begun),
            command_turn: handover.command_turn,
            last_turn: turns.last.clone(),
            last_sent_cue: handover
                .sent
                .map(|sent| SentCue::import(sent, agent.profile.as_deref())),
            retryable_cue: handover.retryable,
            stop_key_pressed_at: handover.stop_key,
            typing: TypingTracker::import(handover.draft),
            ..Self::default()
        };
        gate.queue.cues = handover.cues.into();
        gate.queue.pauses = Pauses(handover.pauses);
        gate.queue.newest_cue_when_paused = handover.newest_at_pause;
        gate.queue.waits.reached_usage_limit = handover.limit;
        gate.queue.waits.waiting_cue = handover.current_wait;
        gate.queue.waits.import_checks(handover.checks);
        gate.hold.parked_text = handover.held;
        gate
    }
}
