//! The stored state's format. Formats 1 and 2 lack the fields that have a default, and open as they are.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::agent::Payload;
use crate::protocol::{CueId, Logged, Source};
use crate::system::launch::Spec;
use crate::term::Palette;
use crate::ui::Prefs;

pub const FORMAT: u32 = 3;

#[derive(Serialize, Deserialize)]
pub struct StoredState {
    pub version: u32,
    pub last_pane: u64,
    pub last_cue: u64,
    pub panes: Vec<Entry>,
    /// The cues that have left their queues and may not be in the log yet. One write does both, so
    /// a cue is never in neither place.
    #[serde(default)]
    pub receipts: Vec<Logged>,
    pub prefs: Prefs,
    pub palette: Palette,
    #[serde(default)]
    pub hosts: Vec<String>,
    #[serde(default)]
    pub unfinished: crate::core::UnfinishedWork,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Entry {
    Pane(Box<StoredPane>),
    /// It is kept as it is, and costs no other pane.
    Damaged(Value),
}

#[derive(Serialize, Deserialize)]
pub struct StoredPane {
    pub spec: Spec,
    pub in_flight: Option<StoredCue>,
    pub queue: Vec<StoredCue>,
    pub held: String,
    #[serde(default)]
    pub reading: std::sync::Arc<crate::protocol::ReviewProgress>,
    #[serde(default)]
    pub record: crate::gate::Record,
    #[serde(default)]
    pub awaits_review: bool,
}

#[derive(Serialize, Deserialize)]
pub struct StoredCue {
    pub id: CueId,
    pub source: Source,
    pub from: Option<String>,
    /// `None` if the text has a file of its own.
    pub payload: Option<Payload>,
    #[serde(default)]
    pub command: Option<CueId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waits: Vec<crate::protocol::Await>,
}

pub fn parse(bytes: &[u8]) -> Result<StoredState> {
    let value: Value = serde_json::from_slice(bytes).context("it is damaged")?;
    let version = value["version"]
        .as_u64()
        .context("it is damaged: it has no version")?;
    ensure!(
        version <= FORMAT.into(),
        "a newer cuebar wrote it, in format {version}; this one reads up to {FORMAT}"
    );
    serde_json::from_value(value).context("it is damaged")
}
