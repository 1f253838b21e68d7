//! Reads the stored state at the start, and writes it off the loop.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::{Batch, State, marks};
use crate::agent::Payload;
use crate::config::{Paths, ensure_private_folder};
use crate::persist::{
    Cue, LastIds, STATE_FORMAT, SavedPane, StoredCue, StoredEntry, StoredPane, StoredState,
};
use crate::protocol::{CueId, CueState, Logged, PaneId, Receipt, Source};
use crate::server::{journal, logging};

/// A longer text gets a file of its own, so that it is written once and not at every save.
const INLINE_BYTES: usize = 512;
const LOST_TEXT: &str = "(its text could not be stored)";

/// How a batch fared.
pub struct Written {
    pub serial: u64,
    pub fault: Option<String>,
    /// Whether a restore would know that the reserved cues may have run.
    pub is_marked: bool,
    pub reserved: Vec<(PaneId, CueId)>,
}

impl Written {
    pub fn stuck(serial: u64) -> Self {
        let fault = "the disk does not answer, so cues wait until their state can be stored";
        Self {
            serial,
            fault: Some(fault.into()),
            is_marked: false,
            reserved: Vec::new(),
        }
    }
}

pub struct Disk {
    paths: Paths,
    /// `None` if there is no file that may be written.
    file: Option<PathBuf>,
    /// The long texts that are on disk.
    texts: BTreeMap<CueId, Arc<str>>,
    damaged: Vec<serde_json::Value>,
    unlogged: Vec<Logged>,
    written: Vec<u8>,
    has_marks: bool,
}

impl Disk {
    /// A file that is damaged or newer is left as it is, and a spare one is used beside it.
    pub fn open(paths: &Paths) -> (Self, State, Vec<String>) {
        let mut disk = Self {
            paths: paths.clone(),
            file: None,
            texts: BTreeMap::new(),
            damaged: Vec::new(),
            unlogged: Vec::new(),
            written: Vec::new(),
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
        (disk, State::default(), faults)
    }

    pub fn has_unlogged(&self) -> bool {
        !self.unlogged.is_empty() || self.has_marks
    }

    fn load(
        &mut self,
        file: &Path,
        stored: Option<StoredState>,
        faults: &mut Vec<String>,
    ) -> State {
        let mut state = State::default();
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
            self.unlogged = stored.receipts;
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
                        self.damaged.push(value);
                    }
                }
            }
            self.remove_stray_texts(file);
        }
        for (id, mark) in marks {
            state.last_ids.cue = state.last_ids.cue.max(id.0);
            let pane = state.panes.iter().find(|pane| pane.spec.id == mark.pane);
            let cue = Cue::new(id, Payload::Text(LOST_TEXT.into()), Source::CommandLine);
            self.log_marked(pane.map_or("", |pane| &pane.spec.name), &cue, mark.state);
        }
        if !self.unlogged.is_empty() {
            self.drop_logged();
        }
        state
    }

    /// Leaves out each cue that has ended, or whose text is gone, with the other steps of its command.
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
        let flying = pane.in_flight.as_ref().map(|cue| cue.id);
        let mut fallen = BTreeSet::new();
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
            let is_whole = payload.is_some();
            let cue = Cue {
                id,
                source,
                from,
                command,
                waits,
                payload: payload.unwrap_or(Payload::Text(LOST_TEXT.into())),
            };
            match marks.remove(&id).map(|mark| mark.state) {
                Some(state) => {
                    self.log_marked(&name, &cue, state);
                    fallen.extend(command.filter(|_| state != CueState::Delivered));
                }
                None if flying == Some(id) => saved.in_flight = Some(cue),
                None if is_whole => saved.queue.push(cue),
                None => {
                    self.log(
                        &name,
                        &cue,
                        CueState::Failed,
                        "the file that held its text is gone",
                    );
                    fallen.extend(command);
                }
            }
        }
        for cue in saved.queue.extract_if(.., |cue| {
            cue.command.is_some_and(|command| fallen.contains(&command))
        }) {
            self.log(
                &name,
                &cue,
                CueState::Cancelled,
                "another step of its command was not delivered",
            );
        }
        saved
    }

    fn log_marked(&mut self, pane: &str, cue: &Cue, state: CueState) {
        match state {
            CueState::Sending => self.log(
                pane,
                cue,
                CueState::Unconfirmed,
                "the server ended during its delivery; it may have run",
            ),
            state => self.log(pane, cue, state, "it ended while the disk took no writes"),
        }
    }

    fn log(&mut self, pane: &str, cue: &Cue, state: CueState, detail: &str) {
        if !self
            .unlogged
            .iter()
            .any(|entry| entry.receipt.cue.id == cue.id && entry.check.is_none())
        {
            let receipt = Receipt {
                pane: pane.to_owned(),
                cue: cue.info(state, None, detail),
            };
            self.unlogged.push(journal::entry(&receipt));
        }
    }

    /// The server may have ended after it wrote the log and before it wrote the state again.
    fn drop_logged(&mut self) {
        let key = |entry: &Logged| {
            (
                entry.receipt.cue.id,
                entry.receipt.pane.clone(),
                entry.receipt.cue.state,
                // A cue's check can run several times.
                entry.check.as_ref().map(|_| entry.time.to_bits()),
            )
        };
        let logged: BTreeSet<_> = journal::read(&self.paths).iter().map(key).collect();
        self.unlogged.retain(|entry| !logged.contains(&key(entry)));
    }

    /// A crash can leave a text that no stored cue names, or one that is half written.
    fn remove_stray_texts(&self, file: &Path) {
        if !self.damaged.is_empty() {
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

    pub fn write(
        &mut self,
        serial: u64,
        Batch {
            state,
            receipts,
            reserved,
        }: Batch,
    ) -> Written {
        self.unlogged.extend(receipts);
        let saved = self.write_state(&state);
        let is_marked = saved.is_ok() || self.mark(&state);
        let mut logged = Ok(());
        if !self.unlogged.is_empty() {
            let log = self.paths.cue_log();
            logged = journal::record(&self.paths, &self.unlogged)
                .with_context(|| format!("cannot write {}", log.display()));
        }
        if logged.is_ok() {
            self.unlogged.clear();
        }
        let lines = logging::take_pending();
        if !lines.is_empty() {
            journal::diagnose(&self.paths, &lines);
        }
        let lost = saved
            .err()
            .map(|error| format!("{error:#}; panes and queues would not come back after a crash"));
        Written {
            serial,
            fault: lost.or(logged.err().map(|error| format!("{error:#}"))),
            is_marked,
            reserved,
        }
    }

    /// Returns whether every mark was set.
    fn mark(&mut self, state: &State) -> bool {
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
            .unlogged
            .iter()
            .filter(|entry| entry.check.is_none())
            .map(|entry| &entry.receipt);
        let ended =
            ended.map(|receipt| (receipt.cue.id, pane_named(&receipt.pane), receipt.cue.state));
        let flying = state.panes.iter().filter_map(|pane| {
            Some((pane.in_flight.as_ref()?.id, pane.spec.id, CueState::Sending))
        });
        let failures = ended
            .chain(flying)
            .filter(|(cue, pane, state)| marks::set(&folder, *cue, *pane, *state).is_err());
        let all_set = failures.count() == 0;
        self.has_marks = true;
        all_set
    }

    fn write_state(&mut self, state: &State) -> Result<()> {
        let file = self.file.clone().with_context(|| {
            format!(
                "neither state file in {} can be used",
                self.paths.state.display()
            )
        })?;
        let marks = file.with_extension("marks");
        if !file.exists() || self.written.is_empty() {
            // The folder may have been deleted, with the texts in it.
            ensure_private_folder(&self.paths.state)?;
            ensure_private_folder(&marks)?;
            self.texts.retain(|id, _| text_file(&file, *id).exists());
            self.written.clear();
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
        panes.extend(self.damaged.iter().cloned().map(StoredEntry::Damaged));
        let bytes = serde_json::to_vec(&StoredState {
            version: STATE_FORMAT,
            last_pane: state.last_ids.pane,
            last_cue: state.last_ids.cue,
            panes,
            receipts: self.unlogged.clone(),
            prefs: state.prefs.clone(),
            palette: state.palette.clone(),
            hosts: state.hosts.clone(),
            unfinished: state.unfinished.clone(),
        })?;
        if bytes != self.written {
            write_atomically(&file, &bytes)?;
            self.written = bytes;
        }
        if std::mem::take(&mut self.has_marks) {
            marks::clear(&marks);
        }
        let cues = state
            .panes
            .iter()
            .flat_map(|pane| pane.in_flight.iter().chain(&pane.queue));
        let in_use: BTreeSet<CueId> = cues
            .filter(|cue| cue.payload.label().len() > INLINE_BYTES)
            .map(|cue| cue.id)
            .collect();
        for (id, _) in self.texts.extract_if(.., |id, _| !in_use.contains(id)) {
            let _ = std::fs::remove_file(text_file(&file, id));
        }
        Ok(())
    }

    fn store_cue(&mut self, file: &Path, cue: &Cue) -> Result<StoredCue> {
        let payload = match &cue.payload {
            Payload::Text(text) if text.len() > INLINE_BYTES => {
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

/// A plain `fsync`: on macOS the standard library's flushes the whole drive, and fails on a share.
fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let fresh = path.with_extension("new");
    let write = || -> std::io::Result<()> {
        let mut file = std::fs::File::options()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(&fresh)?;
        file.write_all(bytes)?;
        rustix::fs::fsync(&file)?;
        std::fs::rename(&fresh, path)?;
        Ok(rustix::fs::fsync(std::fs::File::open(
            path.parent().unwrap_or(path),
        )?)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
