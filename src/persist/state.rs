//! `state.json`. Formats 1 and 2 lack the fields that have a default, and open as they are.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Palette, Payload, Prefs, Record, Spec, UnfinishedWork};
use crate::protocol::{Await, CueId, LogEntry, ReviewProgress, Source};

pub const STATE_FORMAT: u32 = 3;

/// The whole file.
#[derive(Serialize, Deserialize)]
pub struct StoredState {
    pub version: u32,
    pub last_pane: u64,
    pub last_cue: u64,
    pub panes: Vec<StoredEntry>,
    /// The cues that have left their queues and may not be in the log yet. One write takes a cue out
    /// of its queue and puts it here, so a crash cannot lose it.
    #[serde(default)]
    pub receipts: Vec<LogEntry>,
    pub prefs: Prefs,
    pub palette: Palette,
    #[serde(default)]
    pub hosts: Vec<String>,
    #[serde(default)]
    pub unfinished: UnfinishedWork,
}

/// The latest ids that were given out. They are stored so that none is used twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LastIds {
    pub pane: u64,
    pub cue: u64,
}

/// One item of the list of panes.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum StoredEntry {
    Pane(Box<StoredPane>),
    /// An item that cannot be read. It is written back as it is, and the other panes still load.
    Damaged(Value),
}

/// A [`super::SavedPane`] as the file has it.
#[derive(Serialize, Deserialize)]
pub struct StoredPane {
    pub spec: Spec,
    pub in_flight: Option<StoredCue>,
    pub queue: Vec<StoredCue>,
    pub held: String,
    #[serde(default, rename = "reading")]
    pub review: Arc<ReviewProgress>,
    #[serde(default)]
    pub record: Record,
    #[serde(default)]
    pub awaits_review: bool,
}

/// A [`super::Cue`] as the file has it.
#[derive(Serialize, Deserialize)]
pub struct StoredCue {
    pub id: CueId,
    pub source: Source,
    pub from: Option<String>,
    /// `None` if the text is long, and has a file of its own.
    pub payload: Option<Payload>,
    #[serde(default)]
    pub command: Option<CueId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waits: Vec<Await>,
}

impl StoredState {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let value: Value = serde_json::from_slice(bytes).context("it is damaged")?;
        let version = value["version"]
            .as_u64()
            .context("it is damaged: it has no version")?;
        ensure!(
            version <= STATE_FORMAT.into(),
            "a newer cuebar wrote it, in format {version}; this one reads up to {STATE_FORMAT}"
        );
        serde_json::from_value(value).context("it is damaged")
    }
}
