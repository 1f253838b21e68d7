//! Exports and imports the gate's state when the server reloads.

use super::Gate;
use super::pause::Pauses;
use super::sent::SentCue;
use super::typing::Typing;
use crate::agent::Observation;
use crate::persist::handover::GateHandover;

impl Gate {
    /// Whether the gate can be exported: no delivery, input replay or restart is in progress.
    pub fn can_hand_over(&self) -> bool {
        !self.hold.is_holding() && self.delivery.is_none() && self.restarting.is_none()
    }

    pub fn export(&self) -> GateHandover {
        GateHandover {
            cues: self.queue.cues.iter().cloned().collect(),
            pauses: self.queue.pauses.0.clone(),
            newest_at_pause: self.queue.newest_at_pause,
            limit: self.queue.waits.limit.clone(),
            current_wait: self.queue.waits.current,
            checks: self.queue.waits.export_checks(),
            record: self.record.clone(),
            retryable: self.retryable.clone(),
            sent: self.sent.as_ref().map(SentCue::export),
            command_turn: self.command_turn,
            stop_key: self.stop_key,
            held: self.hold.parked.clone(),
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
            sent: handover
                .sent
                .map(|sent| SentCue::import(sent, agent.profile.as_deref())),
            retryable: handover.retryable,
            stop_key: handover.stop_key,
            typing: Typing::import(handover.draft),
            ..Self::default()
        };
        gate.queue.cues = handover.cues.into();
        gate.queue.pauses = Pauses(handover.pauses);
        gate.queue.newest_at_pause = handover.newest_at_pause;
        gate.queue.waits.limit = handover.limit;
        gate.queue.waits.current = handover.current_wait;
        gate.queue.waits.import_checks(handover.checks);
        gate.hold.parked = handover.held;
        gate
    }
}
