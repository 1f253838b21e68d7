//! Collects the state that a restore needs from the core's events, and batches it for writing to disk.

mod disk;
mod marks;

use std::sync::Arc;
use std::time::Duration;

pub use disk::{Disk, WriteOutcome};

use super::{journal, logging};
use crate::config::Paths;
use crate::core::Event;
use crate::persist::{LastIds, Prefs, SavedPane, StoredState};
use crate::protocol::{CueId, LogEntry, PaneId, Uptime};
use crate::term::Palette;

/// The delay before writing changes that a crash may harmlessly lose, such as preferences and log lines.
const LAZY_WRITE_DELAY: Duration = Duration::from_millis(200);
/// The delay before a failed write is tried again.
const WRITE_RETRY_DELAY: Duration = Duration::from_secs(1);

/// The in-memory form of the state that is stored on disk.
#[derive(Clone, Default)]
pub struct StateSnapshot {
    pub last_ids: LastIds,
    pub panes: Vec<Arc<SavedPane>>,
    pub unfinished: crate::persist::UnfinishedWork,
    pub prefs: Prefs,
    pub palette: Palette,
    /// The names of the remote hosts to reconnect to at startup.
    pub hosts: Vec<String>,
}

/// Everything that one state write puts on disk.
pub struct WriteBatch {
    state: StateSnapshot,
    /// New entries for the cue log.
    receipts: Vec<LogEntry>,
    /// The cues whose delivery may begin once this batch is on disk.
    reserved: Vec<(PaneId, CueId)>,
}

/// Tracks the state to store and when to write it. [`Disk`] does the writing, off the event loop.
#[derive(Default)]
pub struct Store {
    state: StateSnapshot,
    pane_order: Vec<PaneId>,
    /// Cue log entries for the next batch.
    receipts: Vec<LogEntry>,
    /// Cues that must be stored as in flight before their delivery may begin.
    reserved: Vec<(PaneId, CueId)>,
    /// Whether reserved cues are left out of batches, so that no delivery begins while a reload is pending.
    withholds_reservations: bool,
    /// When the next write should start, or `None` if there is nothing to write.
    due: Option<Uptime>,
    /// The serial number of the last write that finished or failed.
    last_finished_write: Option<u64>,
    /// Errors from reading the stored state at startup.
    read_faults: Vec<String>,
    /// The error of the last write, if it failed.
    write_fault: Option<String>,
}

impl Store {
    /// Reads the stored state. Returns the store, its disk writer, and the state that was read.
    pub fn open(paths: &Paths, now: Uptime) -> (Self, Disk, StateSnapshot) {
        let (disk, state, read_faults) = Disk::open(paths);
        let due = disk.needs_write().then_some(now);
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

    pub fn last_finished_write(&self) -> Option<u64> {
        self.last_finished_write
    }

    pub fn write_deadline(&self) -> Option<Uptime> {
        self.due
    }

    /// Makes the next write start no later than `moment`.
    pub fn schedule_write(&mut self, moment: Uptime) {
        self.due = Some(self.due.map_or(moment, |due| due.min(moment)));
    }

    /// Moves a scheduled write forward to now, unless the last write failed.
    pub fn expedite_write(&mut self, now: Uptime) {
        if self.write_fault.is_none() {
            self.due = self.due.map(|_| now);
        }
    }

    pub fn withhold_reservations(&mut self, withholds_reservations: bool, now: Uptime) {
        self.withholds_reservations = withholds_reservations;
        self.schedule_write(now);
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
            Event::Reordered(pane_order) => self.pane_order.clone_from(pane_order),
            Event::Unfinished(work) => self.state.unfinished.clone_from(work),
            Event::Checked(logged) => self.receipts.push(logged.clone()),
            Event::Reserved(pane, cue) => self.reserved.push((*pane, *cue)),
            Event::Cue(_, receipt) if receipt.cue.state.is_final() => {
                self.receipts.push(journal::cue_log_entry(receipt))
            }
            _ => return,
        }
        self.schedule_write(now);
    }

    /// Updates the stored state that belongs to no pane, and schedules a write if preferences or the palette
    /// changed or log lines are waiting.
    pub fn update_shared_state(
        &mut self,
        last_ids: LastIds,
        prefs: &Prefs,
        palette: &Palette,
        now: Uptime,
    ) {
        self.state.last_ids = last_ids;
        if (prefs, palette) != (&self.state.prefs, &self.state.palette) {
            self.state.prefs = prefs.clone();
            self.state.palette = palette.clone();
            self.schedule_write(now + LAZY_WRITE_DELAY);
        }
        if logging::has_pending() {
            self.schedule_write(now + LAZY_WRITE_DELAY);
        }
    }

    pub fn update_hosts<'a>(
        &mut self,
        hosts: impl Iterator<Item = &'a String> + Clone,
        now: Uptime,
    ) {
        if !hosts.clone().eq(&self.state.hosts) {
            self.state.hosts = hosts.cloned().collect();
            self.schedule_write(now);
        }
    }

    /// Takes everything for the next write, and clears the write deadline.
    pub fn take_batch(&mut self) -> WriteBatch {
        self.due = None;
        let pane_order = &self.pane_order;
        self.state
            .panes
            .sort_by_cached_key(|pane| pane_order.iter().position(|id| *id == pane.spec.id));
        // A reservation that was given up meanwhile is stored as queued, and must not be confirmed.
        let panes = &self.state.panes;
        let is_queued = |id: CueId| {
            panes
                .iter()
                .flat_map(|pane| &pane.queue)
                .any(|cue| cue.id == id)
        };
        self.reserved.retain(|(_, cue)| !is_queued(*cue));
        WriteBatch {
            state: self.state.clone(),
            receipts: std::mem::take(&mut self.receipts),
            reserved: self
                .reserved
                .extract_if(.., |_| !self.withholds_reservations)
                .collect(),
        }
    }

    /// Records the outcome of a write. Returns the reserved cues that may now be delivered.
    pub fn finish_write(&mut self, written: &WriteOutcome, now: Uptime) -> Vec<(PaneId, CueId)> {
        self.last_finished_write = self.last_finished_write.max(Some(written.serial));
        self.write_fault.clone_from(&written.fault);
        if written.fault.is_some() {
            self.schedule_write(now + WRITE_RETRY_DELAY);
        }
        if written.reservations_are_durable {
            return written.reserved.clone();
        }
        self.reserved.extend(&written.reserved);
        Vec::new()
    }
}

/// Whether the stored state lists any remote hosts. It only reads the state file.
pub fn has_hosts(paths: &Paths) -> bool {
    let bytes = std::fs::read(paths.state.join("state.json")).unwrap_or_default();
    StoredState::parse(&bytes).is_ok_and(|state| !state.hosts.is_empty())
}
