//! The panes that are not open and can be restored: those of earlier servers, and those that the
//! person has stopped.

use super::Event;
use crate::persist::SavedPane;
use crate::protocol::{CueState, Fault, PaneId, PaneRef, Receipt, Restorable};

/// Beyond these counts the oldest are dropped, unless they hold text of the person's. A pane is
/// *superseded* if a later one has its name.
const MAX_SUPERSEDED_PANES: usize = 50;
const MAX_STOPPED_PANES: usize = 10;

impl SavedPane {
    /// Describes each kind of the person's text that only this pane holds.
    pub fn describe_unsent_input(&self) -> impl Iterator<Item = String> {
        let kinds = [
            (
                "queued cues",
                self.queue.len() + self.in_flight.iter().len(),
            ),
            // Other people's notes are still on the pull request.
            (
                "notes on changes",
                self.review
                    .notes
                    .iter()
                    .filter(|note| note.origin.is_none())
                    .count(),
            ),
            ("findings of a review", self.review.findings.iter().len()),
            ("typed characters", self.held.chars().count()),
        ];
        kinds
            .into_iter()
            .filter(|(_, count)| *count > 0)
            .map(|(what, count)| format!("{what} in {} ({count})", self.spec.name))
    }

    fn has_unsent_input(&self) -> bool {
        self.describe_unsent_input().next().is_some()
    }
}

pub struct RestorablePanes(Vec<SavedPane>);

impl RestorablePanes {
    pub fn new(panes: Vec<SavedPane>, events: &mut Vec<Event>) -> Self {
        let mut restorable = Self(panes);
        let surplus = restorable.superseded_past_limit();
        restorable.forget(&surplus, events);
        restorable
    }

    /// The superseded panes that are too old, or that a later pane merely repeats.
    fn superseded_past_limit(&self) -> Vec<PaneId> {
        let is_repeated = |SavedPane { spec, .. }: &SavedPane, later: &SavedPane| {
            (&later.spec.command, &later.spec.cwd) == (&spec.command, &spec.cwd)
                && (spec.conversation.is_none() || spec.conversation == later.spec.conversation)
        };
        let mut superseded: Vec<&SavedPane> = self
            .0
            .iter()
            .filter(|pane| self.later_panes_of_same_name(pane).next().is_some())
            .collect();
        superseded.sort_by_key(|pane| std::cmp::Reverse(pane.spec.id));
        let surplus = superseded.into_iter().enumerate().filter(|(place, pane)| {
            !pane.has_unsent_input()
                && (*place >= MAX_SUPERSEDED_PANES
                    || self
                        .later_panes_of_same_name(pane)
                        .any(|later| is_repeated(pane, later)))
        });
        surplus.map(|(_, pane)| pane.spec.id).collect()
    }

    /// Returns the later panes of the same name, except those that the person stopped.
    fn later_panes_of_same_name<'a>(
        &'a self,
        pane: &'a SavedPane,
    ) -> impl Iterator<Item = &'a SavedPane> {
        self.0.iter().filter(|other| {
            other.spec.name == pane.spec.name && other.spec.id > pane.spec.id && !other.spec.stopped
        })
    }

    pub fn all(&self) -> &[SavedPane] {
        &self.0
    }

    /// Whether this pane was open when an earlier server ended, and so is likely to come back.
    pub fn awaits_restore(&self, id: PaneId) -> bool {
        self.0
            .iter()
            .any(|pane| pane.spec.id == id && !pane.spec.stopped)
    }

    /// The same, for a pane of this name.
    pub fn has_name(&self, name: &str) -> bool {
        self.0
            .iter()
            .any(|pane| pane.spec.name == name && !pane.spec.stopped)
    }

    pub fn listing(&self) -> Vec<Restorable> {
        let describe = |pane: &SavedPane| Restorable {
            id: pane.spec.id,
            name: pane.spec.name.clone(),
            command: pane.spec.command.clone(),
            cwd: pane.spec.folder().into(),
            queued: pane.queue.len(),
            superseded: pane.spec.stopped || self.later_panes_of_same_name(pane).next().is_some(),
            stopped: pane.spec.stopped,
        };
        self.0.iter().map(describe).collect()
    }

    /// The event that tells clients of the present list.
    pub fn listing_event(&self) -> Event {
        Event::Restorable(self.listing())
    }

    /// A name means the latest pane of that name, or else the pane with that number.
    pub fn find(&self, wanted: &PaneRef) -> Result<PaneId, Fault> {
        let mut ids = self.0.iter().map(|pane| pane.spec.id);
        match wanted {
            PaneRef::Id(id) => ids
                .find(|other| other == id)
                .ok_or(Fault::refused("that pane is no longer on offer")),
            PaneRef::Name(name) => {
                let named = self.0.iter().filter(|pane| pane.spec.name == *name);
                let latest = named.map(|pane| pane.spec.id).max();
                latest
                    .or_else(|| ids.find(|id| id.0.to_string() == *name))
                    .ok_or_else(|| {
                        Fault::Refused(format!(
                            "there is no earlier pane {name:?}; `cuebar restore --list` names them"
                        ))
                    })
            }
        }
    }

    /// Removes a pane in order to restore it. Clients are not told.
    pub fn remove_by_id(&mut self, id: PaneId) -> Option<SavedPane> {
        let place = self.0.iter().position(|pane| pane.spec.id == id)?;
        Some(self.0.remove(place))
    }

    /// Clients are not told.
    pub fn add(&mut self, pane: SavedPane) {
        self.0.push(pane);
    }

    pub fn forget_oldest_stopped(&mut self, events: &mut Vec<Event>) {
        let stopped = self
            .0
            .iter()
            .rev()
            .filter(|pane| pane.spec.stopped && !pane.has_unsent_input());
        let oldest: Vec<PaneId> = stopped
            .skip(MAX_STOPPED_PANES)
            .map(|pane| pane.spec.id)
            .collect();
        self.forget(&oldest, events);
    }

    /// Drops these panes for good. Each of their cues gets a receipt.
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
        events.push(self.listing_event());
    }
}
