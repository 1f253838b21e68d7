//! The open panes: their order, their names, and which of them are due a step.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use super::pane::{Pane, Phase};
use crate::protocol::{Fault, PaneId, Uptime};

const MAX_PANES: usize = 200;
/// How many tasks may wait besides those.
const MAX_WAITING_TASKS: usize = 1000;
/// A pane whose step has panicked is stepped again after this long, so that it cannot spin.
const PANIC_RETRY_DELAY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Panes {
    /// A pane is large, and a map's nodes are half empty.
    by_id: BTreeMap<PaneId, Box<Pane>>,
    display_order: Vec<PaneId>,
    /// The names that are reserved for panes whose programs are being launched.
    launching: BTreeMap<PaneId, String>,
    /// The panes that were borrowed for a change since their last step.
    needing_step: BTreeSet<PaneId>,
    deadlines: BTreeMap<PaneId, Uptime>,
}

impl Panes {
    pub fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    /// In the person's order.
    pub fn ids(&self) -> Vec<PaneId> {
        self.display_order.clone()
    }

    /// In the person's order.
    pub fn iter(&self) -> impl Iterator<Item = &Pane> {
        self.display_order
            .iter()
            .filter_map(|id| self.get(*id).ok())
    }

    pub fn get(&self, id: PaneId) -> Result<&Pane, Fault> {
        Ok(self.by_id.get(&id).ok_or(Fault::PaneClosed)?)
    }

    /// The panes in this folder, or in one below it.
    pub fn under_folder<'a>(&'a self, root: &'a Path) -> impl Iterator<Item = &'a Pane> {
        self.iter()
            .filter(move |pane| pane.folder().starts_with(root) && !pane.is_unstarted())
    }

    /// The panes in this checkout, without those in another checkout that lies inside it.
    pub fn in_checkout<'a>(&'a self, root: &'a Path) -> impl Iterator<Item = &'a Pane> {
        self.under_folder(root)
            .filter(move |pane| pane.checkout().is_none_or(|it| it.root == root))
    }

    /// The names of the panes that may be changing this checkout's files.
    pub fn names_of_busy_panes_in(&self, root: &Path) -> Vec<String> {
        self.in_checkout(root)
            .filter(|pane| pane.is_at_work())
            .map(|pane| pane.name().to_owned())
            .collect()
    }

    /// The pane will be stepped next time.
    pub(super) fn get_mut(&mut self, id: PaneId) -> Option<&mut Pane> {
        let pane = self.by_id.get_mut(&id)?;
        self.needing_step.insert(id);
        Some(pane)
    }

    /// A renamed pane is also found by the name that its program has in `CUEBAR_PANE`.
    pub fn find_by_name(&self, name: &str) -> Option<PaneId> {
        let by_old_name = || {
            self.iter()
                .find(|pane| pane.current_run().pane_name_at_launch() == name)
        };
        self.iter()
            .find(|pane| pane.name() == name)
            .or_else(by_old_name)
            .map(Pane::id)
    }

    /// The pane whose present run has this token.
    pub fn find_by_run_token(&self, token: &str) -> Option<PaneId> {
        self.by_id
            .values()
            .find(|pane| pane.current_run().token() == token)
            .map(|pane| pane.id())
    }

    fn is_name_taken(&self, name: &str, own: Option<PaneId>) -> bool {
        self.find_by_name(name).is_some_and(|id| Some(id) != own)
            || self.launching.values().any(|other| other == name)
    }

    /// Fails unless the name is valid, and no pane but `own` has it.
    pub fn ensure_name_is_free(&self, name: &str, own: Option<PaneId>) -> Result<(), Fault> {
        let is_valid = (1..=64).contains(&name.chars().count())
            && name.trim() == name
            && !name.starts_with('-')
            && !name.contains(|c: char| c == ',' || c.is_control());
        if !is_valid {
            return Err(Fault::Refused(format!(
                "{name:?} cannot name a pane: use 1 to 64 characters, with no comma and no leading dash"
            )));
        }
        if self.is_name_taken(name, own) {
            return Err(Fault::Refused(format!(
                "there is a pane named {name:?} already"
            )));
        }
        Ok(())
    }

    /// A valid name that no pane has: `wanted`, or that with a number.
    pub fn unused_name_like(&self, wanted: &str) -> String {
        let allowed = wanted
            .trim_start_matches('-')
            .trim()
            .chars()
            .filter(|c| *c != ',' && !c.is_control());
        let base: String = allowed.take(60).collect();
        let base = if base.is_empty() { "pane".into() } else { base };
        let numbered = (2..).map(|number| format!("{base}-{number}"));
        let mut names = std::iter::once(base.clone()).chain(numbered);
        names
            .find(|name| !self.is_name_taken(name, None))
            .unwrap_or_default()
    }

    /// The name that the person gave if it is free, or with none, a free one like `default`.
    pub fn choose_name(&self, given: Option<&String>, default: &str) -> Result<String, Fault> {
        match given {
            Some(name) => self.ensure_name_is_free(name, None).map(|()| name.clone()),
            None => Ok(self.unused_name_like(default)),
        }
    }

    fn count_waiting_tasks(&self) -> usize {
        let phases = self.by_id.values().map(|pane| pane.phase());
        phases.filter(|phase| *phase == Phase::Queued).count()
    }

    /// How many more panes may get a program.
    pub fn room_for_programs(&self) -> usize {
        let new = (self.launching.keys()).filter(|id| !self.by_id.contains_key(id));
        MAX_PANES.saturating_sub(self.by_id.len() - self.count_waiting_tasks() + new.count())
    }

    pub fn ensure_room_in_backlog(&self) -> Result<(), Fault> {
        if self.count_waiting_tasks() >= MAX_WAITING_TASKS {
            return Err(Fault::Refused(format!(
                "{MAX_WAITING_TASKS} tasks wait already"
            )));
        }
        Ok(())
    }

    pub fn ensure_room_for_one_more(&self) -> Result<(), Fault> {
        if self.room_for_programs() == 0 {
            return Err(Fault::Refused(format!(
                "there are {MAX_PANES} panes already; stop one first"
            )));
        }
        Ok(())
    }

    /// Reserves a place and a name for a pane, until `end_launch`.
    pub fn begin_launch(&mut self, id: PaneId, name: &str) {
        self.launching.insert(id, name.to_owned());
    }

    pub fn end_launch(&mut self, id: PaneId) {
        self.launching.remove(&id);
    }

    pub fn is_open_or_launching(&self, id: PaneId) -> bool {
        self.by_id.contains_key(&id) || self.launching.contains_key(&id)
    }

    pub fn is_any_launching(&self) -> bool {
        !self.launching.is_empty()
    }

    pub fn insert(&mut self, pane: Pane) {
        let id = pane.id();
        self.by_id.insert(id, Box::new(pane));
        self.display_order.push(id);
        self.needing_step.insert(id);
    }

    pub fn remove(&mut self, id: PaneId) {
        self.by_id.remove(&id);
        self.display_order.retain(|other| *other != id);
        self.needing_step.remove(&id);
        self.deadlines.remove(&id);
    }

    pub fn move_to_position(&mut self, id: PaneId, place: usize) {
        self.display_order.retain(|other| *other != id);
        self.display_order
            .insert(place.min(self.display_order.len()), id);
    }

    /// The panes that were changed, or whose deadline has come.
    pub fn take_panes_due_for_step(&mut self, now: Uptime) -> BTreeSet<PaneId> {
        let due = self.deadlines.iter().filter(|(_, at)| **at <= now);
        self.needing_step.extend(due.map(|(id, _)| *id));
        std::mem::take(&mut self.needing_step)
    }

    /// Notes when a pane that has just been stepped is due again. `went_well` is false after a panic.
    pub fn schedule_next_step(&mut self, id: PaneId, went_well: bool, now: Uptime) {
        self.needing_step.remove(&id);
        let deadline = self.by_id.get(&id).and_then(|pane| {
            if went_well {
                pane.next_deadline()
            } else {
                Some(now + PANIC_RETRY_DELAY)
            }
        });
        match deadline {
            Some(at) => self.deadlines.insert(id, at),
            None => self.deadlines.remove(&id),
        };
    }

    pub fn next_deadline(&self, now: Uptime) -> Option<Uptime> {
        if self.needing_step.is_empty() {
            self.deadlines.values().copied().min()
        } else {
            Some(now)
        }
    }
}
