//! Reads the stored state at the start, and writes it off the loop.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::{StateSnapshot, WriteBatch, marks};
use crate::agent::Payload;
use crate::config::{Paths, ensure_private_folder};
use crate::persist::{
    Cue, LastIds, STATE_FORMAT, SavedPane, StoredCue, StoredEntry, StoredPane, StoredState,
};
use crate::protocol::{CueId, CueState, LogEntry, PaneId, Receipt, Source};
use crate::server::{journal, logging};

/// The longest cue text that is kept in the state file. A longer text gets its own file, so that it is
/// written once and not at every save.
const MAX_INLINE_TEXT_BYTES: usize = 512;
/// The text that the cue log shows for a cue whose real text was lost.
const LOST_TEXT_PLACEHOLDER: &str = "(its text could not be stored)";

/// The result of writing one batch.
pub struct WriteOutcome {
    /// The write's serial number.
    pub serial: u64,
    pub fault: Option<String>,
    /// Whether the state file or the marks record the reserved cues, so that a restore would know that they
    /// may have run.
    pub reservations_are_durable: bool,
    /// The cues whose delivery waited for this write.
    pub reserved: Vec<(PaneId, CueId)>,
}

impl WriteOutcome {
    /// The outcome to report for a write that has not finished in time.
    pub fn stuck(serial: u64) -> Self {
        let fault = "the disk does not answer, so cues wait until their state can be stored";
        Self {
            serial,
            fault: Some(fault.into()),
            reservations_are_durable: false,
            reserved: Vec::new(),
        }
    }
}

/// Reads and writes the state file, the files of long cue texts, the marks and the logs. All calls block.
pub struct Disk {
    paths: Paths,
    /// The state file in use. `None` if neither the main nor the spare file is usable.
    file: Option<PathBuf>,
    /// The long cue texts that have been written to their own files.
    texts: BTreeMap<CueId, Arc<str>>,
    /// Pane entries that could not be parsed. They are written back unchanged.
    damaged_panes: Vec<serde_json::Value>,
    /// Receipts that are not yet in the cue log.
    unlogged_receipts: Vec<LogEntry>,
    /// The last contents written to the state file, kept to skip identical writes.
    last_json: Vec<u8>,
    /// Whether mark files may exist. They are deleted after the next successful state write.
    has_marks: bool,
}

impl Disk {
    /// Reads the stored state, and returns it with any read errors. A state file that is damaged or from a
    /// newer version is left untouched, and a spare file beside it is used.
    pub fn open(paths: &Paths) -> (Self, StateSnapshot, Vec<String>) {
        let mut disk = Self {
            paths: paths.clone(),
            file: None,
            texts: BTreeMap::new(),
            damaged_panes: Vec::new(),
            unlogged_receipts: Vec::new(),
            last_json: Vec::new(),
            has_marks: false,
        };
        let mut files = ["state.json", "state.spare.json"].map(|name| paths.state.join(name));
        if !files[0].exists() && files[1].exists() {
            files.reverse();
        }
        let mut faults = Vec::new();
        for file in files {
            let stored = match std::fs::read(&file) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
                read => read
                    .map_err(Into::into)
                    .and_then(|bytes| StoredState::parse(&bytes))
                    .map(Some),
            };
            match stored {
                Ok(stored) => {
                    let state = disk.load(&file, stored, &mut faults);
                    disk.file = Some(file);
                    return (disk, state, faults);
                }
                Err(error) => faults.push(format!(
                    "{} is kept and not used: {error:#}",
                    file.display()
                )),
            }
        }
        (disk, StateSnapshot::default(), faults)
    }

    /// Whether receipts or marks are left over that a write has to move to the cue log.
    pub fn needs_write(&self) -> bool {
        !self.unlogged_receipts.is_empty() || self.has_marks
    }

    /// Builds the state from a parsed file, and applies the marks that were written after that file.
    fn load(
        &mut self,
        file: &Path,
        stored: Option<StoredState>,
        faults: &mut Vec<String>,
    ) -> StateSnapshot {
        let mut state = StateSnapshot::default();
        let mut marks = marks::read(&file.with_extension("marks"));
        self.has_marks = !marks.is_empty();
        if let Some(stored) = stored {
            state.last_ids = LastIds {
                pane: stored.last_pane,
                cue: stored.last_cue,
            };
            state.prefs = stored.prefs;
            state.palette = stored.palette;
            state.hosts = stored.hosts;
            state.unfinished = stored.unfinished;
            self.unlogged_receipts = stored.receipts;
            for entry in stored.panes {
                match entry {
                    StoredEntry::Pane(pane) => state
                        .panes
                        .push(Arc::new(self.load_pane(file, *pane, &mut marks))),
                    StoredEntry::Damaged(value) => {
                        let name = &value["spec"]["name"];
                        faults.push(format!(
                            "the pane {name} in {} is damaged, and is not offered",
                            file.display()
                        ));
                        self.damaged_panes.push(value);
                    }
                }
            }
            self.remove_stray_texts(file);
        }
        for (id, mark) in marks {
            state.last_ids.cue = state.last_ids.cue.max(id.0);
            let pane = state.panes.iter().find(|pane| pane.spec.id == mark.pane);
            let cue = Cue::new(
                id,
                Payload::Text(LOST_TEXT_PLACEHOLDER.into()),
                Source::CommandLine,
            );
            self.queue_receipt_from_mark(pane.map_or("", |pane| &pane.spec.name), &cue, mark.state);
        }
        if !self.unlogged_receipts.is_empty() {
            self.drop_already_logged();
        }
        state
    }

    /// Restores one pane. A cue that has ended or lost its text is left out. Unless that cue was delivered,
    /// the other steps of its command are cancelled.
    fn load_pane(
        &mut self,
        file: &Path,
        pane: StoredPane,
        marks: &mut BTreeMap<CueId, marks::Mark>,
    ) -> SavedPane {
        let mut saved = SavedPane {
            spec: pane.spec,
            in_flight: None,
            queue: Vec::new(),
            held: pane.held,
            review: pane.review,
            record: pane.record,
            awaits_review: pane.awaits_review,
        };
        let name = saved.spec.name.clone();
        let in_flight_id = pane.in_flight.as_ref().map(|cue| cue.id);
        let mut failed_commands = BTreeSet::new();
        for stored in pane.in_flight.into_iter().chain(pane.queue) {
            let StoredCue {
                id,
                source,
                from,
                payload,
                command,
                waits,
            } = stored;
            let payload = payload.or_else(|| {
                let text: Arc<str> = std::fs::read_to_string(text_file(file, id)).ok()?.into();
                self.texts.insert(id, Arc::clone(&text));
                Some(Payload::Text(text))
            });
            let has_payload = payload.is_some();
            let cue = Cue {
                id,
                source,
                from,
                command,
                waits,
                payload: payload.unwrap_or(Payload::Text(LOST_TEXT_PLACEHOLDER.into())),
            };
            match marks.remove(&id).map(|mark| mark.state) {
                Some(state) => {
                    self.queue_receipt_from_mark(&name, &cue, state);
                    if state != CueState::Delivered {
                        failed_commands.extend(command);
                    }
                }
                None if in_flight_id == Some(id) => saved.in_flight = Some(cue),
                None if has_payload => saved.queue.push(cue),
                None => {
                    self.queue_receipt(
                        &name,
                        &cue,
                        CueState::Failed,
                        "the file that held its text is gone",
                    );
                    failed_commands.extend(command);
                }
            }
        }
        for cue in saved.queue.extract_if(.., |cue| {
            cue.command
                .is_some_and(|command| failed_commands.contains(&command))
        }) {
            self.queue_receipt(
                &name,
                &cue,
                CueState::Cancelled,
                "another step of its command was not delivered",
            );
        }
        saved
    }

    /// Queues a receipt for a cue whose state is known only from a mark.
    fn queue_receipt_from_mark(&mut self, pane: &str, cue: &Cue, state: CueState) {
        match state {
            CueState::Sending => self.queue_receipt(
                pane,
                cue,
                CueState::Unconfirmed,
                "the server ended during its delivery; it may have run",
            ),
            state => self.queue_receipt(pane, cue, state, "it ended while the disk took no writes"),
        }
    }

    /// Queues a receipt for the cue log, unless this cue already has one queued.
    fn queue_receipt(&mut self, pane: &str, cue: &Cue, state: CueState, detail: &str) {
        if !self
            .unlogged_receipts
            .iter()
            .any(|entry| entry.receipt.cue.id == cue.id && entry.check.is_none())
        {
            let receipt = Receipt {
                pane: pane.to_owned(),
                cue: cue.info(state, None, detail),
            };
            self.unlogged_receipts
                .push(journal::cue_log_entry(&receipt));
        }
    }

    /// Drops the queued receipts that the cue log already has. That happens if the server exited after
    /// writing the log and before writing the state again.
    fn drop_already_logged(&mut self) {
        let key = |entry: &LogEntry| {
            (
                entry.receipt.cue.id,
                entry.receipt.pane.clone(),
                entry.receipt.cue.state,
                // A cue's check can run several times.
                entry.check.as_ref().map(|_| entry.time.to_bits()),
            )
        };
        let logged: BTreeSet<_> = journal::read(&self.paths).iter().map(key).collect();
        self.unlogged_receipts
            .retain(|entry| !logged.contains(&key(entry)));
    }

    /// Deletes the text files that no stored cue refers to, which a crash can leave behind.
    fn remove_stray_texts(&self, file: &Path) {
        if !self.damaged_panes.is_empty() {
            return;
        }
        for entry in std::fs::read_dir(file.with_extension("texts"))
            .into_iter()
            .flatten()
            .flatten()
        {
            let id = entry
                .file_name()
                .to_str()
                .and_then(|name| name.parse().ok())
                .map(CueId);
            if !id.is_some_and(|id| self.texts.contains_key(&id)) {
                let _ = std::fs::remove_file(entry.path());
            }
        }
    }

    /// Writes one batch: the state file (or marks, if that fails), then the cue log and the server log.
    pub fn write(
        &mut self,
        serial: u64,
        WriteBatch {
            state,
            receipts,
            reserved,
        }: WriteBatch,
    ) -> WriteOutcome {
        self.unlogged_receipts.extend(receipts);
        let saved = self.write_state(&state);
        let reservations_are_durable = saved.is_ok() || self.write_marks(&state);
        let mut logged = Ok(());
        if !self.unlogged_receipts.is_empty() {
            let log = self.paths.cue_log();
            logged = journal::append_cue_log(&self.paths, &self.unlogged_receipts)
                .with_context(|| format!("cannot write {}", log.display()));
        }
        if logged.is_ok() {
            self.unlogged_receipts.clear();
        }
        let lines = logging::take_pending();
        if !lines.is_empty() {
            journal::append_server_log(&self.paths, &lines);
        }
        let lost = saved
            .err()
            .map(|error| format!("{error:#}; panes and queues would not come back after a crash"));
        WriteOutcome {
            serial,
            fault: lost.or(logged.err().map(|error| format!("{error:#}"))),
            reservations_are_durable,
            reserved,
        }
    }

    /// Writes a mark for each cue that is in flight or has an unlogged receipt. Returns whether all were
    /// written.
    fn write_marks(&mut self, state: &StateSnapshot) -> bool {
        let Some(file) = &self.file else { return true };
        let folder = file.with_extension("marks");
        let pane_named = |name: &str| {
            state
                .panes
                .iter()
                .find(|pane| pane.spec.name == name)
                .map_or(PaneId(0), |pane| pane.spec.id)
        };
        let ended = self
            .unlogged_receipts
            .iter()
            .filter(|entry| entry.check.is_none())
            .map(|entry| &entry.receipt);
        let ended =
            ended.map(|receipt| (receipt.cue.id, pane_named(&receipt.pane), receipt.cue.state));
        let in_flight = state.panes.iter().filter_map(|pane| {
            Some((pane.in_flight.as_ref()?.id, pane.spec.id, CueState::Sending))
        });
        let failures = ended
            .chain(in_flight)
            .filter(|(cue, pane, state)| marks::set(&folder, *cue, *pane, *state).is_err());
        let all_set = failures.count() == 0;
        self.has_marks = true;
        all_set
    }

    /// Writes the state file and any new long texts, then deletes obsolete marks and texts.
    fn write_state(&mut self, state: &StateSnapshot) -> Result<()> {
        let file = self.file.clone().with_context(|| {
            format!(
                "neither state file in {} can be used",
                self.paths.state.display()
            )
        })?;
        let marks = file.with_extension("marks");
        if !file.exists() || self.last_json.is_empty() {
            // The folder may have been deleted, with the texts in it.
            ensure_private_folder(&self.paths.state)?;
            ensure_private_folder(&marks)?;
            self.texts.retain(|id, _| text_file(&file, *id).exists());
            self.last_json.clear();
        }
        let mut panes = Vec::new();
        for pane in &state.panes {
            let in_flight = pane
                .in_flight
                .as_ref()
                .map(|cue| self.store_cue(&file, cue))
                .transpose()?;
            let queue = pane
                .queue
                .iter()
                .map(|cue| self.store_cue(&file, cue))
                .collect::<Result<_>>()?;
            panes.push(StoredEntry::Pane(Box::new(StoredPane {
                spec: pane.spec.clone(),
                in_flight,
                queue,
                held: pane.held.clone(),
                review: Arc::clone(&pane.review),
                record: pane.record.clone(),
                awaits_review: pane.awaits_review,
            })));
        }
        panes.extend(self.damaged_panes.iter().cloned().map(StoredEntry::Damaged));
        let bytes = serde_json::to_vec(&StoredState {
            version: STATE_FORMAT,
            last_pane: state.last_ids.pane,
            last_cue: state.last_ids.cue,
            panes,
            receipts: self.unlogged_receipts.clone(),
            prefs: state.prefs.clone(),
            palette: state.palette.clone(),
            hosts: state.hosts.clone(),
            unfinished: state.unfinished.clone(),
        })?;
        if bytes != self.last_json {
            write_atomically(&file, &bytes)?;
            self.last_json = bytes;
        }
        if std::mem::take(&mut self.has_marks) {
            marks::clear(&marks);
        }
        let cues = state
            .panes
            .iter()
            .flat_map(|pane| pane.in_flight.iter().chain(&pane.queue));
        let in_use: BTreeSet<CueId> = cues
            .filter(|cue| cue.payload.label().len() > MAX_INLINE_TEXT_BYTES)
            .map(|cue| cue.id)
            .collect();
        for (id, _) in self.texts.extract_if(.., |id, _| !in_use.contains(id)) {
            let _ = std::fs::remove_file(text_file(&file, id));
        }
        Ok(())
    }

    /// Converts a cue to its stored form, writing a long text to its own file.
    fn store_cue(&mut self, file: &Path, cue: &Cue) -> Result<StoredCue> {
        let payload = match &cue.payload {
            Payload::Text(text) if text.len() > MAX_INLINE_TEXT_BYTES => {
                if !self
                    .texts
                    .get(&cue.id)
                    .is_some_and(|written| Arc::ptr_eq(written, text))
                {
                    ensure_private_folder(&file.with_extension("texts"))?;
                    write_atomically(&text_file(file, cue.id), text.as_bytes())?;
                    self.texts.insert(cue.id, Arc::clone(text));
                }
                None
            }
            payload => Some(payload.clone()),
        };
        Ok(StoredCue {
            id: cue.id,
            source: cue.source,
            from: cue.from.clone(),
            payload,
            command: cue.command,
            waits: cue.waits.clone(),
        })
    }
}

fn text_file(state: &Path, id: CueId) -> PathBuf {
    state.with_extension("texts").join(id.to_string())
}

/// Replaces a file by writing, syncing and renaming a temporary file. It calls `fsync` directly: on macOS,
/// `File::sync_all` flushes the whole drive and fails on network shares.
fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let temporary = path.with_extension("new");
    let write = || -> std::io::Result<()> {
        let mut file = std::fs::File::options()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(&temporary)?;
        file.write_all(bytes)?;
        rustix::fs::fsync(&file)?;
        std::fs::rename(&temporary, path)?;
        Ok(rustix::fs::fsync(std::fs::File::open(
            path.parent().unwrap_or(path),
        )?)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
