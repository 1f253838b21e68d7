//! Notices where a pane's turns begin and end, so that its working tree is recorded at each, in order.

use std::collections::VecDeque;

use crate::agent::Turns;
use crate::git::TurnEdge;
use crate::protocol::Uptime;

#[derive(Default)]
pub struct TurnEdges {
    /// How many turns had begun and ended at the last step.
    started_and_ended_counts: Option<(u64, u64)>,
    awaiting_snapshot: VecDeque<(TurnEdge, Uptime)>,
    is_recording: bool,
}

impl TurnEdges {
    /// Takes the latest counts, and returns an edge to record unless one is being recorded.
    pub fn next_to_snapshot(&mut self, turns: &Turns, now: Uptime) -> Option<(TurnEdge, Uptime)> {
        let counts = (turns.begun, turns.ended);
        let (begun, ended) = self
            .started_and_ended_counts
            .replace(counts)
            .unwrap_or(counts);
        if counts != (begun, ended) {
            let end = TurnEdge::End {
                prompted: turns.last.as_ref().is_none_or(|last| last.prompted),
            };
            if begun > ended {
                self.awaiting_snapshot.push_back((end, now));
            }
            if turns.begun > begun {
                self.awaiting_snapshot.push_back((TurnEdge::Begin, now));
                if turns.ended == turns.begun {
                    self.awaiting_snapshot.push_back((end, now));
                }
            }
        }
        if self.is_recording {
            return None;
        }
        let next = self.awaiting_snapshot.pop_front();
        self.is_recording = next.is_some();
        next
    }

    pub fn snapshot_finished(&mut self) {
        self.is_recording = false;
    }
}
