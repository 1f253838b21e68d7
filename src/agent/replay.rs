//! Replays recorded agent output through a profile, so that the result can be compared with expected
//! labels.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;

use super::{FileReader, Observation, Profile, StopKey, Tracker, TrackerInput, Typed};
use crate::protocol::{InputState, Outcome, Status, Uptime};
use crate::term::{Size, Terminal};

/// One row of `labels.tsv`: the expected state after the first `offset` bytes of a recording.
#[derive(Debug)]
pub struct ExpectedState {
    pub name: String,
    pub recording: PathBuf,
    pub offset: usize,
    pub size: Size,
    pub status: Status,
    /// How the latest turn ended, where the labels have that column. `Some(None)` is for no turn yet.
    pub outcome: Option<Option<Outcome>>,
    pub input: InputState,
    /// Whether the gate should let a cue be written. `None` if either answer is acceptable.
    pub may_write_cue: Option<bool>,
}

/// Reads the `labels.tsv` of a folder of recordings.
pub fn read_labels(folder: &Path, files: &dyn FileReader) -> Result<Vec<ExpectedState>> {
    let path = folder.join("labels.tsv");
    let text = files.read(&path)?;
    let head = text.lines().next().unwrap_or_default();
    let outcomes = head
        .split('\t')
        .position(|name| name.trim().eq_ignore_ascii_case("outcome"));
    let parse = |line: &str| -> Result<ExpectedState> {
        let [
            name,
            recording,
            offset,
            cols,
            rows,
            status,
            input,
            write,
            ..,
        ] = line.split('\t').collect::<Vec<_>>()[..]
        else {
            bail!(
                "expected the columns name, recording, offset, cols, rows, status, input and write"
            )
        };
        Ok(ExpectedState {
            name: name.into(),
            recording: folder.join(recording),
            offset: offset.parse().context("offset")?,
            size: Size {
                cols: cols.parse().context("cols")?,
                rows: rows.parse().context("rows")?,
            },
            status: status.parse().map_err(|fault| anyhow!("status: {fault}"))?,
            outcome: match outcomes.and_then(|column| line.split('\t').nth(column)) {
                None | Some("") => None,
                Some("-") => Some(None),
                Some(word) => Some(Some(
                    word.parse().map_err(|fault| anyhow!("outcome: {fault}"))?,
                )),
            },
            input: input.parse().map_err(|fault| anyhow!("input: {fault}"))?,
            may_write_cue: match write.to_lowercase().as_str() {
                "yes" => Some(true),
                "never" => Some(false),
                "either" => None,
                _ => bail!("write: expected one of yes, never, either"),
            },
        })
    };
    let rows = text
        .lines()
        .zip(1..)
        .skip(1)
        .filter(|(line, _)| !line.trim().is_empty());
    rows.map(|(line, number)| parse(line).with_context(|| format!("{}:{number}", path.display())))
        .collect()
}

/// One line of a recording's `.jsonl` file: an event that happened after `offset` bytes of output.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RecordedEvent {
    offset: usize,
    /// Milliseconds since the recording began. A line with no record or key only causes the screen to be
    /// read.
    #[serde(rename = "ms")]
    elapsed_ms: u64,
    /// A hook's input, or a value from a followed file.
    record: Option<serde_json::Value>,
    key: Option<RecordedKey>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum RecordedKey {
    /// Esc or Ctrl+C.
    Stop,
    Enter,
    Other,
}

/// The tracker's state at one label of a recording.
pub struct ReplaySnapshot {
    pub agent: Observation,
    /// Whether the recording includes events from the agent's hooks and files.
    pub has_records: bool,
    pub has_sent_osc_status: bool,
    pub now: Uptime,
}

/// Plays one recording forwards through a terminal and a tracker, stopping at each label.
pub struct Replay {
    bytes: Vec<u8>,
    pending_events: VecDeque<RecordedEvent>,
    has_records: bool,
    terminal: Terminal,
    tracker: Tracker,
    /// How many bytes have been fed to the terminal.
    bytes_fed: usize,
    start: Uptime,
    now: Uptime,
}

impl Replay {
    pub fn new(
        profile: &Arc<Profile>,
        label: &ExpectedState,
        bytes: Vec<u8>,
        files: &dyn FileReader,
        start: Uptime,
    ) -> Result<Self> {
        let moments = read_recorded_events(&label.recording.with_extension("jsonl"), files)?;
        let mut tracker = Tracker::new(Some(Arc::clone(profile)), start);
        if moments.is_empty() {
            // The recording has no keys, so any may have been pressed.
            for key in [Typed::Text(" ".into()), Typed::Other] {
                tracker.apply(TrackerInput::Key(&key), start);
            }
        }
        Ok(Self {
            bytes,
            has_records: !moments.is_empty(),
            pending_events: moments.into(),
            terminal: Terminal::new(label.size, 0),
            tracker,
            bytes_fed: 0,
            start,
            now: start,
        })
    }

    /// Whether this replay can continue to a label of the same recording, rather than start again.
    pub fn can_continue_to(&self, label: &ExpectedState) -> bool {
        self.has_records && self.bytes_fed <= label.offset && self.terminal.size() == label.size
    }

    /// Plays up to the label, and returns the state that the tracker would have five seconds later.
    pub fn play_to(&mut self, label: &ExpectedState) -> Result<ReplaySnapshot> {
        ensure!(
            label.offset <= self.bytes.len(),
            "{} is shorter than the offset of {}",
            label.recording.display(),
            label.name
        );
        // A key at the label's own offset was pressed after the label was taken.
        let is_past = |moment: &mut RecordedEvent| {
            moment.offset < label.offset || moment.offset == label.offset && moment.key.is_none()
        };
        while let Some(moment) = self.pending_events.pop_front_if(is_past) {
            self.now = self.start + Duration::from_millis(moment.elapsed_ms);
            self.feed_to(moment.offset);
            if let Some(record) = &moment.record {
                self.tracker.apply(TrackerInput::Record(record), self.now);
            }
            if let Some(key) = moment.key {
                self.tracker
                    .apply(TrackerInput::Key(&key.typed()), self.now);
            }
        }
        self.feed_to(label.offset);
        self.terminal.end_frame();
        let (mut tracker, later) = (self.tracker.clone(), self.now + Duration::from_secs(5));
        tracker.apply(TrackerInput::Screen(&self.terminal), self.now);
        tracker.apply(TrackerInput::Screen(&self.terminal), later);
        Ok(ReplaySnapshot {
            agent: tracker.observation().clone(),
            has_records: self.has_records,
            has_sent_osc_status: tracker.has_sent_osc_status(),
            now: later,
        })
    }

    fn feed_to(&mut self, offset: usize) {
        let end = offset.max(self.bytes_fed);
        for piece in self.bytes[self.bytes_fed..end].chunks(4096) {
            self.terminal.feed(piece);
            for event in self.terminal.take_events() {
                self.tracker.apply(TrackerInput::Terminal(&event), self.now);
            }
        }
        let is_new = std::mem::replace(&mut self.bytes_fed, end) < end
            && !self.terminal.shows_partial_frame();
        self.tracker.apply(
            if is_new {
                TrackerInput::Screen(&self.terminal)
            } else {
                TrackerInput::Time
            },
            self.now,
        );
    }
}

impl RecordedKey {
    fn typed(self) -> Typed {
        match self {
            Self::Stop => Typed::Abort(StopKey::Esc),
            Self::Enter => Typed::Enter,
            Self::Other => Typed::Other,
        }
    }
}

fn read_recorded_events(path: &Path, files: &dyn FileReader) -> Result<Vec<RecordedEvent>> {
    if !files.exists(path) {
        return Ok(Vec::new());
    }
    let text = files.read(path)?;
    let parse = |(line, number): (&str, usize)| {
        serde_json::from_str(line).with_context(|| format!("{}:{number}", path.display()))
    };
    text.lines()
        .zip(1..)
        .filter(|(line, _)| !line.trim().is_empty())
        .map(parse)
        .collect()
}
