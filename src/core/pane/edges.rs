//! Notices where a pane's turns begin and end, so that the working tree is noted at each, in order.

use std::collections::VecDeque;

use crate::agent::Turns;
use crate::git::TurnEdge;
use crate::protocol::Uptime;

#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct Edges {
    /// How many turns had begun and ended at the last look.
    known: Option<(u64, u64)>,
    #[serde(skip)]
    waiting: VecDeque<(TurnEdge, Uptime)>,
    is_noting: bool,
}

impl Edges {
    /// Returns the edge that is to be noted now.
    pub fn follow(&mut self, turns: &Turns, now: Uptime) -> Option<(TurnEdge, Uptime)> {
        let counts = (turns.begun, turns.ended);
        let (begun, ended) = self.known.replace(counts).unwrap_or(counts);
        if counts != (begun, ended) {
            let prompted = turns.last.as_ref().is_none_or(|last| last.prompted);
            let is_new = turns.begun > begun;
            let edges = [
                (begun > ended, TurnEdge::End { prompted }),
                (is_new, TurnEdge::Begin),
                (
                    is_new && turns.ended == turns.begun,
                    TurnEdge::End { prompted },
                ),
            ];
            let edges = edges.into_iter().filter(|edge| edge.0);
            self.waiting.extend(edges.map(|edge| (edge.1, now)));
        }
        if self.is_noting {
            return None;
        }
        let next = self.waiting.pop_front();
        self.is_noting = next.is_some();
        next
    }

    pub fn noted(&mut self) {
        self.is_noting = false;
    }
}
