//! Keeps what a restore needs, from the core's events, and hands it to the disk in batches.

mod disk;
mod marks;

use std::sync::Arc;
use std::time::Duration;

pub use disk::{Disk, Written};

use super::{journal, logging};
use crate::config::Paths;
use crate::core::Event;
use crate::persist::{LastIds, Prefs, SavedPane, StoredState};
use crate::protocol::{CueId, Logged, PaneId, Uptime};
use crate::term::Palette;

/// For what a crash may lose without harm, and for another try after a failure.
const SOON: Duration = Duration::from_millis(200);
const AGAIN: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub struct State {
    pub last_ids: LastIds,
    pub panes: Vec<Arc<SavedPane>>,
    pub unfinished: crate::persist::UnfinishedWork,
    pub prefs: Prefs,
    pub palette: Palette,
    pub hosts: Vec<String>,
}

pub struct Batch {
    state: State,
    receipts: Vec<Logged>,
    reserved: Vec<(PaneId, CueId)>,
}

#[derive(Default)]
pub struct Store {
    state: State,
    order: Vec<PaneId>,
    receipts: Vec<Logged>,
    reserved: Vec<(PaneId, CueId)>,
    /// While a reload waits, no reservation is confirmed, so that no delivery begins.
    withholds: bool,
    due: Option<Uptime>,
    last_written: Option<u64>,
    /// What could not be read at the start, and why the last write failed.
    read_faults: Vec<String>,
    write_fault: Option<String>,
}

impl Store {
    pub fn open(paths: &Paths, now: Uptime) -> (Self, Disk, State) {
        let (disk, state, read_faults) = Disk::open(paths);
        let due = disk.has_unlogged().then_some(now);
        (
            Self {
                state: state.clone(),
                read_faults,
                due,
                ..Self::default()
            },
            disk,
            state,
        )
    }

    pub fn problems(&self) -> impl Iterator<Item = &String> {
        self.read_faults.iter().chain(&self.write_fault)
    }

    pub fn write_fault(&self) -> Option<&str> {
        self.write_fault.as_deref()
    }

    pub fn last_written(&self) -> Option<u64> {
        self.last_written
    }

    pub fn due(&self) -> Option<Uptime> {
        self.due
    }

    pub fn write_by(&mut self, moment: Uptime) {
        self.due = Some(self.due.map_or(moment, |due| due.min(moment)));
    }

    /// Has what is to be written soon written now.
    pub fn hurry(&mut self, now: Uptime) {
        if self.write_fault.is_none() {
            self.due = self.due.map(|_| now);
        }
    }

    pub fn withhold_reservations(&mut self, withholds: bool, now: Uptime) {
        self.withholds = withholds;
        self.write_by(now);
    }

    pub fn handle_event(&mut self, event: &Event, now: Uptime) {
        match event {
            Event::Save(id, saved) => {
                let panes = &mut self.state.panes;
                match (panes.iter().position(|pane| pane.spec.id == *id), saved) {
                    (Some(place), Some(saved)) => panes[place] = Arc::clone(saved),
                    (Some(place), None) => drop(panes.remove(place)),
                    (None, saved) => panes.extend(saved.clone()),
                }
            }
            Event::Reordered(order) => self.order.clone_from(order),
            Event::Unfinished(work) => self.state.unfinished.clone_from(work),
            Event::Checked(logged) => self.receipts.push(logged.clone()),
            Event::Reserved(pane, cue) => self.reserved.push((*pane, *cue)),
            Event::Cue(_, receipt) if receipt.cue.state.is_final() => {
                self.receipts.push(journal::entry(receipt))
            }
            _ => return,
        }
        self.write_by(now);
    }

    /// Takes what is stored besides the panes.
    pub fn note(&mut self, last_ids: LastIds, prefs: &Prefs, palette: &Palette, now: Uptime) {
        self.state.last_ids = last_ids;
        if (prefs, palette) != (&self.state.prefs, &self.state.palette) {
            self.state.prefs = prefs.clone();
            self.state.palette = palette.clone();
            self.write_by(now + SOON);
        }
        if logging::any_pending() {
            self.write_by(now + SOON);
        }
    }

    pub fn note_hosts<'a>(&mut self, hosts: impl Iterator<Item = &'a String> + Clone, now: Uptime) {
        if !hosts.clone().eq(&self.state.hosts) {
            self.state.hosts = hosts.cloned().collect();
            self.write_by(now);
        }
    }

    pub fn take_batch(&mut self) -> Batch {
        self.due = None;
        let order = &self.order;
        self.state
            .panes
            .sort_by_cached_key(|pane| order.iter().position(|id| *id == pane.spec.id));
        // A reservation that was given up meanwhile is stored as queued, and must not be confirmed.
        let panes = &self.state.panes;
        let is_queued = |id: CueId| {
            panes
                .iter()
                .flat_map(|pane| &pane.queue)
                .any(|cue| cue.id == id)
        };
        self.reserved.retain(|(_, cue)| !is_queued(*cue));
        Batch {
            state: self.state.clone(),
            receipts: std::mem::take(&mut self.receipts),
            reserved: self.reserved.extract_if(.., |_| !self.withholds).collect(),
        }
    }

    /// Returns the cues that may now be written to their panes.
    pub fn written(&mut self, written: &Written, now: Uptime) -> Vec<(PaneId, CueId)> {
        self.last_written = self.last_written.max(Some(written.serial));
        self.write_fault.clone_from(&written.fault);
        if written.fault.is_some() {
            self.write_by(now + AGAIN);
        }
        if written.is_marked {
            return written.reserved.clone();
        }
        self.reserved.extend(&written.reserved);
        Vec::new()
    }
}

/// Whether a server would have hosts to connect to. It changes nothing.
pub fn has_hosts(paths: &Paths) -> bool {
    let bytes = std::fs::read(paths.state.join("state.json")).unwrap_or_default();
    StoredState::parse(&bytes).is_ok_and(|state| !state.hosts.is_empty())
}
