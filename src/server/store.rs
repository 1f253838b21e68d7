//! The stored state: what it takes to offer the panes back after the server has ended.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Server;
use super::pane::{Pane, Spec};

use crate::agent::Payload;
use crate::config::{Paths, private_folder};
use crate::gate::Cue;
use crate::protocol::{CueState, Source};
use crate::term::Palette;
use crate::ui::Prefs;

/// At a reboot an agent can end just before the server does. It is then still offered back.
const LATELY: Duration = Duration::from_secs(5);
const FORMAT: u32 = 1;
/// A longer text gets a file of its own, so that it is written once and not at every save.
const INLINE_BYTES: usize = 512;
const SOON: Duration = Duration::from_millis(200);

#[derive(Serialize, Deserialize)]
pub struct State<C> {
    version: u32,
    pub last_pane: u64,
    pub last_cue: u64,
    pub panes: Vec<Saved<C>>,
    pub prefs: Prefs,
    pub palette: Palette,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Saved<C = Cue> {
    pub spec: Spec,
    pub in_flight: Option<C>,
    pub queue: Vec<C>,
    pub held: String,
}

#[derive(Serialize, Deserialize)]
struct StoredCue {
    id: String,
    source: Source,
    /// `None` if the text has a file of its own.
    payload: Option<Payload>,
    #[serde(default)]
    command: Option<String>,
}

impl<C> State<C> {
    fn convert<D>(self, mut convert: impl FnMut(C) -> Result<D>) -> Result<State<D>> {
        let mut pane = |saved: Saved<C>| {
            let in_flight = saved.in_flight.map(&mut convert).transpose()?;
            Ok(Saved {
                spec: saved.spec,
                in_flight,
                queue: saved
                    .queue
                    .into_iter()
                    .map(&mut convert)
                    .collect::<Result<_>>()?,
                held: saved.held,
            })
        };
        let panes = self
            .panes
            .into_iter()
            .map(&mut pane)
            .collect::<Result<_>>()?;
        Ok(State {
            version: self.version,
            last_pane: self.last_pane,
            last_cue: self.last_cue,
            panes,
            prefs: self.prefs,
            palette: self.palette,
        })
    }
}

impl State<StoredCue> {
    fn queued(&self) -> BTreeSet<String> {
        self.panes
            .iter()
            .flat_map(|pane| &pane.queue)
            .map(|cue| cue.id.clone())
            .collect()
    }
}

#[derive(Default)]
pub struct Store {
    /// `None` if there is no file that may be written.
    file: Option<PathBuf>,
    /// The long texts that are on disk, by cue.
    texts: BTreeMap<String, Arc<str>>,
    written: Vec<u8>,
    /// The cues that the file calls queued.
    queued: BTreeSet<String>,
    prefs: Prefs,
    pub due: Option<Instant>,
    /// Why a file is left alone, and why the last save failed.
    pub unreadable: Option<String>,
    pub unwritable: Option<String>,
}

impl Store {
    /// A file that is damaged or newer is left as it is, and a spare one is used beside it.
    pub fn open(paths: &Paths) -> (Self, State<Cue>) {
        let mut store = Self::default();
        let mut files = ["state.json", "state.spare.json"].map(|name| paths.state.join(name));
        if !files[0].exists() && files[1].exists() {
            files.reverse();
        }
        let empty = || State {
            version: FORMAT,
            last_pane: 0,
            last_cue: 0,
            panes: Vec::new(),
            prefs: Prefs::default(),
            palette: Palette::default(),
        };
        for file in files {
            match store.read(&file) {
                Ok(state) => {
                    if state.is_some() {
                        store.remove_stray_texts(&file);
                    }
                    return (
                        Self {
                            file: Some(file),
                            ..store
                        },
                        state.unwrap_or_else(empty),
                    );
                }
                Err(error) => {
                    store.unreadable = Some(format!(
                        "{} is kept and not used: {error:#}",
                        file.display()
                    ))
                }
            }
            store.texts.clear();
        }
        (store, empty())
    }

    fn read(&mut self, file: &Path) -> Result<Option<State<Cue>>> {
        let bytes = match std::fs::read(file) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            other => other?,
        };
        let value: serde_json::Value = serde_json::from_slice(&bytes).context("it is damaged")?;
        let version = value["version"]
            .as_u64()
            .context("it is damaged: it has no version")?;
        ensure!(
            version <= FORMAT.into(),
            "a newer cuebar wrote it, in format {version}; this one reads up to {FORMAT}"
        );
        let state: State<StoredCue> = serde_json::from_value(value).context("it is damaged")?;
        self.queued = state.queued();
        let load = |StoredCue {
                        id,
                        source,
                        payload,
                        command,
                    }| {
            if let Some(payload) = payload {
                return Ok(Cue {
                    id,
                    payload,
                    source,
                    command,
                });
            }
            let text: Arc<str> = std::fs::read_to_string(text_file(file, &id))
                .with_context(|| format!("the text of cue {id} cannot be read"))?
                .into();
            self.texts.insert(id.clone(), Arc::clone(&text));
            Ok(Cue {
                id,
                payload: Payload::Text(text),
                source,
                command,
            })
        };
        state.convert(load).map(Some)
    }

    /// A crash can leave a text that no stored cue names, or one that is half written.
    fn remove_stray_texts(&self, file: &Path) {
        let entries = std::fs::read_dir(file.with_extension("texts"));
        for entry in entries.into_iter().flatten().flatten() {
            if !self
                .texts
                .contains_key(&*entry.file_name().to_string_lossy())
            {
                let _ = std::fs::remove_file(entry.path());
            }
        }
    }

    /// Whether a failed save has left this cue on disk as one that is yet to run.
    pub fn still_queues(&self, id: &str) -> bool {
        self.unwritable.is_some() && self.queued.contains(id)
    }

    pub fn save_soon(&mut self, now: Instant) {
        self.due = Some(self.due.map_or(now + SOON, |due| due.min(now + SOON)));
    }

    pub fn note_prefs(&mut self, prefs: &Prefs, now: Instant) {
        if *prefs != self.prefs {
            self.prefs = prefs.clone();
            self.save_soon(now);
        }
    }

    fn write(&mut self, state: State<Cue>) -> Result<()> {
        let Some(file) = &self.file else {
            return Ok(());
        };
        let mut texts = BTreeMap::new();
        let stored = state.convert(
            |Cue {
                 id,
                 payload,
                 source,
                 command,
             }| match payload {
                Payload::Text(text) if text.len() > INLINE_BYTES => {
                    if !self
                        .texts
                        .get(&id)
                        .is_some_and(|written| Arc::ptr_eq(written, &text))
                    {
                        private_folder(&file.with_extension("texts"))?;
                        write_atomically(&text_file(file, &id), text.as_bytes())?;
                    }
                    texts.insert(id.clone(), text);
                    Ok(StoredCue {
                        id,
                        source,
                        payload: None,
                        command,
                    })
                }
                payload => Ok(StoredCue {
                    id,
                    source,
                    payload: Some(payload),
                    command,
                }),
            },
        )?;
        let bytes = serde_json::to_vec(&stored)?;
        if bytes != self.written {
            write_atomically(file, &bytes)?;
            self.written = bytes;
            self.queued = stored.queued();
        }
        for id in self.texts.keys().filter(|id| !texts.contains_key(*id)) {
            let _ = std::fs::remove_file(text_file(file, id));
        }
        self.texts = texts;
        Ok(())
    }
}

fn text_file(state: &Path, id: &str) -> PathBuf {
    state.with_extension("texts").join(id)
}

fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let fresh = path.with_extension("new");
    let write = || {
        let mut file = std::fs::File::options()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(&fresh)?;
        file.write_all(bytes)?;
        file.sync_data()?;
        std::fs::rename(&fresh, path)?;
        std::fs::File::open(path.parent().unwrap_or(path))?.sync_all()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

impl Server {
    /// A failure is shown, and ends nothing.
    pub(super) fn save(&mut self) {
        self.store.due = None;
        if self.closing {
            return;
        }
        // A program that is no agent and ended well is simply over.
        let forgotten = |pane: &Pane| {
            pane.exit.map(|(code, at)| {
                if code == 0 && pane.spec.profile.is_none() {
                    at
                } else {
                    at + LATELY
                }
            })
        };
        self.store.due = self
            .panes
            .iter()
            .filter_map(forgotten)
            .filter(|at| *at > self.now)
            .min();
        let open = self
            .panes
            .iter()
            .filter(|pane| forgotten(pane).is_none_or(|at| at > self.now))
            // Its prompt would run again.
            .filter(|pane| {
                pane.spec.profile.is_some()
                    || !self.settings.profiles.is_one_shot(&pane.spec.command)
            })
            .map(|pane| {
                let having = |wanted| {
                    pane.gate
                        .cues()
                        .filter(move |(_, state)| *state == wanted)
                        .map(|(cue, _)| cue.clone())
                };
                let held = pane.gate.held().unwrap_or_default().to_owned();
                Saved {
                    spec: pane.spec.clone(),
                    in_flight: having(CueState::Sending).next(),
                    queue: having(CueState::Queued).collect(),
                    held,
                }
            });
        let panes = self.restorable.iter().cloned().chain(open).collect();
        let state = State {
            version: FORMAT,
            last_pane: self.last_pane,
            last_cue: self.last_cue,
            panes,
            prefs: self.prefs.clone(),
            palette: self.palette.clone(),
        };
        let fault =
            self.store.write(state).err().map(|error| {
                format!("{error:#}; panes and queues would not come back after a crash")
            });
        if fault != self.store.unwritable {
            self.store.unwritable = fault;
            self.gather_problems();
        }
    }
}
