//! The panes of earlier servers, which are on offer for a restore.

use serde::{Deserialize, Serialize};

use super::Event;
use crate::gate::Cue;
use crate::protocol::{CueState, Fault, PaneId, PaneRef, Receipt, Restorable};
use crate::system::launch::Spec;

/// Beyond this, the oldest that a later pane has superseded are dropped.
const MOST_SUPERSEDED: usize = 50;
const MOST_STOPPED: usize = 10;

/// What a restore brings back of a pane.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Saved {
    pub spec: Spec,
    /// It may have been written.
    pub in_flight: Option<Cue>,
    pub queue: Vec<Cue>,
    pub held: String,
    pub reading: std::sync::Arc<crate::protocol::ReviewProgress>,
    #[serde(default)]
    pub record: crate::gate::Record,
    /// Another agent was reviewing its changes.
    #[serde(default)]
    pub awaits_review: bool,
}

impl Saved {
    fn has_work(&self) -> bool {
        self.unsent().next().is_some()
    }

    /// In a person's words, each kind of their text that only this holds.
    pub fn unsent(&self) -> impl Iterator<Item = String> {
        let kinds = [
            (
                "queued cues",
                self.queue.len() + self.in_flight.iter().len(),
            ),
            ("notes on changes", self.reading.notes.len()),
            ("findings of a review", self.reading.findings.iter().len()),
            ("typed characters", self.held.chars().count()),
        ];
        kinds
            .into_iter()
            .filter(|kind| kind.1 > 0)
            .map(|(what, count)| format!("{what} in {} ({count})", self.spec.name))
    }
}

#[derive(Serialize, Deserialize)]
pub struct Earlier(Vec<Saved>);

impl Earlier {
    pub fn new(panes: Vec<Saved>, events: &mut Vec<Event>) -> Self {
        let mut earlier = Self(panes);
        let mut superseded: Vec<&Saved> = earlier
            .0
            .iter()
            .filter(|pane| earlier.successors(pane).next().is_some())
            .collect();
        superseded.sort_by_key(|pane| std::cmp::Reverse(pane.spec.id));
        // One that a later pane merely repeats has nothing to offer.
        let is_repeated = |pane: &Saved| {
            let Spec {
                command,
                cwd,
                conversation,
                ..
            } = &pane.spec;
            earlier.successors(pane).any(|later| {
                (&later.spec.command, &later.spec.cwd) == (command, cwd)
                    && (conversation.is_none() || *conversation == later.spec.conversation)
            })
        };
        let surplus = superseded.into_iter().enumerate();
        let surplus = surplus.filter(|(place, pane)| {
            !pane.has_work() && (*place >= MOST_SUPERSEDED || is_repeated(pane))
        });
        let dropped: Vec<PaneId> = surplus.map(|(_, pane)| pane.spec.id).collect();
        earlier.forget(&dropped, events);
        earlier
    }

    fn successors<'a>(&'a self, pane: &'a Saved) -> impl Iterator<Item = &'a Saved> {
        self.0.iter().filter(|other| {
            other.spec.name == pane.spec.name && other.spec.id > pane.spec.id && !other.spec.stopped
        })
    }

    pub fn all(&self) -> &[Saved] {
        &self.0
    }

    pub fn is_on_offer(&self, id: PaneId) -> bool {
        self.0
            .iter()
            .any(|pane| pane.spec.id == id && !pane.spec.stopped)
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.0
            .iter()
            .any(|pane| pane.spec.name == name && !pane.spec.stopped)
    }

    pub fn offers(&self) -> Vec<Restorable> {
        let offer = |pane: &Saved| Restorable {
            id: pane.spec.id,
            name: pane.spec.name.clone(),
            command: pane.spec.command.clone(),
            cwd: pane.spec.folder().into(),
            queued: pane.queue.len(),
            superseded: pane.spec.stopped || self.successors(pane).next().is_some(),
            stopped: pane.spec.stopped,
        };
        self.0.iter().map(offer).collect()
    }

    /// A name means the latest pane of that name, or else the pane with that number.
    pub fn find(&self, wanted: &PaneRef) -> Result<PaneId, Fault> {
        let ids = || self.0.iter().map(|pane| pane.spec.id);
        match wanted {
            PaneRef::Id(id) => ids()
                .find(|other| other == id)
                .ok_or(Fault::refused("that pane is no longer on offer")),
            PaneRef::Name(name) => {
                let named = self.0.iter().filter(|pane| pane.spec.name == *name);
                let latest = named.map(|pane| pane.spec.id).max();
                latest
                    .or_else(|| ids().find(|id| id.0.to_string() == *name))
                    .ok_or_else(|| {
                        Fault::Refused(format!(
                            "there is no earlier pane {name:?}; `cuebar restore --list` names them"
                        ))
                    })
            }
        }
    }

    /// It stays on offer, as far as clients know, until `announce`.
    pub fn take(&mut self, id: PaneId) -> Option<Saved> {
        let place = self.0.iter().position(|pane| pane.spec.id == id)?;
        Some(self.0.remove(place))
    }

    pub fn put_back(&mut self, pane: Saved) {
        self.0.push(pane);
    }

    pub fn forget_oldest_stopped(&mut self, events: &mut Vec<Event>) {
        let stopped = self
            .0
            .iter()
            .rev()
            .filter(|pane| pane.spec.stopped && !pane.has_work());
        let oldest: Vec<PaneId> = stopped
            .skip(MOST_STOPPED)
            .map(|pane| pane.spec.id)
            .collect();
        self.forget(&oldest, events);
    }

    pub fn announce(&self, events: &mut Vec<Event>) {
        events.push(Event::Restorable(self.offers()));
    }

    /// Each of their cues gets a receipt.
    pub fn forget(&mut self, ids: &[PaneId], events: &mut Vec<Event>) {
        for pane in self.0.extract_if(.., |pane| ids.contains(&pane.spec.id)) {
            let written = pane.in_flight.iter().map(|cue| {
                cue.info(
                    CueState::Unconfirmed,
                    None,
                    "the server ended during its delivery; it may have run",
                )
            });
            let queued = pane
                .queue
                .iter()
                .map(|cue| cue.info(CueState::Cancelled, None, "its pane was forgotten"));
            for cue in written.chain(queued) {
                events.push(Event::Cue(
                    pane.spec.id,
                    Receipt {
                        pane: pane.spec.name.clone(),
                        cue,
                    },
                ));
            }
            events.push(Event::Save(pane.spec.id, None));
        }
        events.push(Event::Restorable(self.offers()));
    }
}
