//! Merges the answers that several machines give to one order from a window. The window then sees which
//! panes took it, and the person does not send it to those again because another machine refused.

use crate::persist::handover::BroadcastPart;
use crate::protocol::{Answer, ClientId, Fault, PaneId, RequestId, Source, Ticket};
use crate::remote::failed_placement;

/// The client id in the tickets of the parts. No real client has it.
const BROADCASTER: ClientId = ClientId(0);

/// The parts of the orders that have not been answered by every machine.
#[derive(Default)]
pub struct PendingBroadcasts {
    parts: Vec<BroadcastPart>,
    last_number: u64,
}

impl PendingBroadcasts {
    /// Returns the ticket for the part of an order that goes to these panes, given by id and name.
    pub fn add_part(&mut self, whole: Ticket, panes: Vec<(PaneId, String)>) -> Ticket {
        self.last_number += 1;
        self.parts.push(BroadcastPart {
            number: self.last_number,
            whole,
            panes,
            placed: None,
        });
        Ticket {
            client: BROADCASTER,
            request: RequestId(self.last_number),
        }
    }

    /// Keeps a part's answer until the others have come, and then returns them as one. Any other answer
    /// is returned as it is.
    pub fn merge(
        &mut self,
        ticket: Ticket,
        answer: Result<Answer, Fault>,
    ) -> Option<(Ticket, Result<Answer, Fault>)> {
        if ticket.client != BROADCASTER {
            return Some((ticket, answer));
        }
        let part = self
            .parts
            .iter_mut()
            .find(|part| part.number == ticket.request.0)?;
        part.placed = Some(match answer {
            Ok(Answer::Placed(placements)) => placements,
            other => {
                let fault = other.err().unwrap_or(Fault::Bug);
                part.panes
                    .drain(..)
                    .map(|(id, name)| failed_placement(id, name, &fault, Source::Click))
                    .collect()
            }
        });
        let whole = part.whole;
        if self
            .parts
            .iter()
            .any(|part| part.whole == whole && part.placed.is_none())
        {
            return None;
        }
        let parts = self.parts.extract_if(.., |part| part.whole == whole);
        Some((
            whole,
            Ok(Answer::Placed(
                parts.filter_map(|part| part.placed).flatten().collect(),
            )),
        ))
    }

    pub fn export(&self) -> Vec<BroadcastPart> {
        self.parts.clone()
    }

    pub fn import(parts: Vec<BroadcastPart>) -> Self {
        Self {
            last_number: parts.iter().map(|part| part.number).max().unwrap_or(0),
            parts,
        }
    }
}
