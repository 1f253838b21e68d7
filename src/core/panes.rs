//! The open panes by id: their order, their names, and which of them is due a step.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::pane::Pane;
use crate::protocol::{Fault, PaneId, Uptime};

const MAX_PANES: usize = 200;
/// A pane whose step has panicked is tried again after this long, so that it cannot spin.
const AFTER_FAULT: Duration = Duration::from_secs(1);

#[derive(Default, Serialize, Deserialize)]
pub struct Panes {
    all: BTreeMap<PaneId, Pane>,
    order: Vec<PaneId>,
    /// The names of panes whose programs are being started.
    opening: BTreeMap<PaneId, String>,
    /// Every pane that was borrowed for a change, so that no caller has to ask for its step.
    touched: BTreeSet<PaneId>,
    #[serde(skip)]
    deadlines: BTreeMap<PaneId, Uptime>,
}

impl Panes {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// In the person's order.
    pub fn ids(&self) -> Vec<PaneId> {
        self.order.clone()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Pane> {
        self.order.iter().filter_map(|id| self.all.get(id))
    }

    pub fn get(&self, id: PaneId) -> Result<&Pane, Fault> {
        self.all.get(&id).ok_or(Fault::PaneClosed)
    }

    pub fn get_mut(&mut self, id: PaneId) -> Result<&mut Pane, Fault> {
        let pane = self.all.get_mut(&id).ok_or(Fault::PaneClosed)?;
        self.touched.insert(id);
        Ok(pane)
    }

    /// A pane also answers to the name that its program knows as `CUEBAR_PANE`.
    pub fn named(&self, name: &str) -> Option<PaneId> {
        let by_name = self.iter().find(|pane| pane.spec.name == name);
        let by_alias = || self.iter().find(|pane| pane.run.alias == name);
        by_name.or_else(by_alias).map(|pane| pane.spec.id)
    }

    pub fn of_run(&self, token: &str) -> Option<PaneId> {
        let pane = self.all.values().find(|pane| pane.run.token == token)?;
        Some(pane.spec.id)
    }

    fn is_taken(&self, name: &str, own: Option<PaneId>) -> bool {
        self.named(name).is_some_and(|id| Some(id) != own)
            || self.opening.values().any(|other| other == name)
    }

    pub fn check_name(&self, name: &str, own: Option<PaneId>) -> Result<(), Fault> {
        let fits = (1..=64).contains(&name.chars().count())
            && name.trim() == name
            && !name.starts_with('-')
            && !name.contains(|c: char| c == ',' || c.is_control());
        if !fits {
            return Err(Fault::Refused(format!(
                "{name:?} cannot name a pane: use 1 to 64 characters, with no comma and no leading dash"
            )));
        }
        if self.is_taken(name, own) {
            return Err(Fault::Refused(format!(
                "there is a pane named {name:?} already"
            )));
        }
        Ok(())
    }

    pub fn free_name(&self, wish: &str) -> String {
        let allowed = wish
            .trim_start_matches('-')
            .trim()
            .chars()
            .filter(|c| *c != ',' && !c.is_control());
        let base: String = allowed.take(60).collect();
        let base = if base.is_empty() { "pane".into() } else { base };
        let numbered = (2..).map(|number| format!("{base}-{number}"));
        let mut names = std::iter::once(base.clone()).chain(numbered);
        names
            .find(|name| !self.is_taken(name, None))
            .unwrap_or_default()
    }

    pub fn check_room(&self) -> Result<(), Fault> {
        if self.all.len() + self.opening.len() >= MAX_PANES {
            return Err(Fault::Refused(format!(
                "there are {MAX_PANES} panes already; stop one first"
            )));
        }
        Ok(())
    }

    /// Keeps a place and a name for a pane, until `end_opening`.
    pub fn begin_opening(&mut self, id: PaneId, name: &str) {
        self.opening.insert(id, name.to_owned());
    }

    pub fn end_opening(&mut self, id: PaneId) {
        self.opening.remove(&id);
    }

    pub fn has_or_opens(&self, id: PaneId) -> bool {
        self.all.contains_key(&id) || self.opening.contains_key(&id)
    }

    pub fn any_opening(&self) -> bool {
        !self.opening.is_empty()
    }

    pub fn insert(&mut self, pane: Pane) {
        let id = pane.spec.id;
        self.all.insert(id, pane);
        self.order.push(id);
        self.touched.insert(id);
    }

    pub fn remove(&mut self, id: PaneId) {
        self.all.remove(&id);
        self.order.retain(|other| *other != id);
        self.touched.remove(&id);
        self.deadlines.remove(&id);
    }

    pub fn move_to(&mut self, id: PaneId, place: usize) {
        self.order.retain(|other| *other != id);
        self.order.insert(place.min(self.order.len()), id);
    }

    pub fn take_due(&mut self, now: Uptime) -> BTreeSet<PaneId> {
        let due = self.deadlines.iter().filter(|(_, at)| **at <= now);
        self.touched.extend(due.map(|(id, _)| *id));
        std::mem::take(&mut self.touched)
    }

    /// Notes when a pane that has just been stepped is due again.
    pub fn schedule(&mut self, id: PaneId, went_well: bool, now: Uptime) {
        self.touched.remove(&id);
        let deadline = self.all.get(&id).and_then(|pane| {
            if went_well {
                pane.deadline()
            } else {
                Some(now + AFTER_FAULT)
            }
        });
        match deadline {
            Some(at) => self.deadlines.insert(id, at),
            None => self.deadlines.remove(&id),
        };
    }

    pub fn deadline(&self, now: Uptime) -> Option<Uptime> {
        if !self.touched.is_empty() {
            return Some(now);
        }
        self.deadlines.values().copied().min()
    }
}
