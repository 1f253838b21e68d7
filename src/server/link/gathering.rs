//! Makes one answer of those that several machines give to a window's order, so that what one of
//! them took is not sent again because another refused.

use serde::{Deserialize, Serialize};

use crate::core::{ClientId, Ticket};
use crate::protocol::{
    Answer, CueId, CueInfo, CueState, Fault, PaneId, Placement, RequestId, Source,
};

/// No real client has this id.
const GATHERER: ClientId = ClientId(0);

#[derive(Default, Serialize, Deserialize)]
pub struct Gatherings {
    last: u64,
    parts: Vec<Part>,
}

#[derive(Serialize, Deserialize)]
struct Part {
    number: u64,
    whole: Ticket,
    panes: Vec<(PaneId, String)>,
    placed: Option<Vec<Placement>>,
}

impl Gatherings {
    /// The ticket for the part of an order that goes to these panes.
    pub fn part(&mut self, whole: Ticket, panes: Vec<(PaneId, String)>) -> Ticket {
        self.last += 1;
        self.parts.push(Part {
            number: self.last,
            whole,
            panes,
            placed: None,
        });
        Ticket {
            client: GATHERER,
            request: RequestId(self.last),
        }
    }

    /// Keeps a part's answer until it has them all. Any other answer passes.
    pub fn take(
        &mut self,
        ticket: Ticket,
        answer: Result<Answer, Fault>,
    ) -> Option<(Ticket, Result<Answer, Fault>)> {
        if ticket.client != GATHERER {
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
                    .map(|pane| unplaced(pane, &fault, Source::Click))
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
}

pub fn unplaced((pane, name): (PaneId, String), fault: &Fault, source: Source) -> Placement {
    let cue = CueInfo {
        id: CueId(0),
        text: "".into(),
        state: match (fault, source) {
            (Fault::Unheard(_), Source::CommandLine) => CueState::Unconfirmed,
            _ => CueState::Failed,
        },
        reason: None,
        detail: fault.to_string(),
        source,
        from: None,
        command: None,
    };
    Placement {
        pane,
        name,
        cues: vec![cue],
        warning: None,
        text: None,
        own: false,
    }
}
