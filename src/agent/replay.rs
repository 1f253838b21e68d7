//! Replays labelled recordings through a profile.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;

use super::{Observation, Profile, Signal, StopKey, Tracker, Typed};
use crate::config::read_text;
use crate::protocol::{InputState, Outcome, Status};
use crate::term::{Size, Terminal};

/// One row of `labels.tsv`: the screen after the first `offset` bytes of a recording.
#[derive(Debug)]
pub struct Label {
    pub name: String,
    pub recording: PathBuf,
    pub offset: usize,
    pub size: Size,
    pub status: Status,
    /// How the latest turn ended, where the labels have that column. `Some(None)` is for no turn yet.
    pub outcome: Option<Option<Outcome>>,
    pub input: InputState,
    /// Whether a cue may be written, unless both answers are defensible.
    pub write: Option<bool>,
}

pub fn labels(folder: &Path) -> Result<Vec<Label>> {
    let path = folder.join("labels.tsv");
    let text = read_text(&path)?;
    let head = text.lines().next().unwrap_or_default();
    let outcomes = head
        .split('\t')
        .position(|name| name.trim().eq_ignore_ascii_case("outcome"));
    let parse = |line: &str| -> Result<Label> {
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
        Ok(Label {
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
            write: match write.to_lowercase().as_str() {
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

/// One line of a recording's `.jsonl`: what else happened once `offset` bytes had been written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Moment {
    offset: usize,
    /// Since the start. A line with nothing more only has the screen read.
    ms: u64,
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

pub struct Replayed {
    pub agent: Observation,
    /// Whether the recording holds the agent's hooks and files too.
    pub has_records: bool,
    pub speaks_osc: bool,
    pub now: Instant,
}

/// What the profile makes of the labelled screen, some seconds after it was drawn.
pub fn replay(profile: &Rc<Profile>, label: &Label, start: Instant) -> Result<Replayed> {
    let bytes = std::fs::read(&label.recording)
        .with_context(|| format!("cannot read {}", label.recording.display()))?;
    let bytes = bytes.get(..label.offset).with_context(|| {
        format!(
            "{} is shorter than the offset of {}",
            label.recording.display(),
            label.name
        )
    })?;
    let moments = moments(&label.recording.with_extension("jsonl"))?;
    let mut terminal = Terminal::new(label.size, 0);
    let mut tracker = Tracker::new(Some(Rc::clone(profile)), start);
    let (mut fed, mut now) = (0, start);
    let mut feed_to = |offset: usize, tracker: &mut Tracker, now: Instant, last: bool| {
        for piece in bytes[fed..offset.max(fed)].chunks(4096) {
            terminal.feed(piece);
            for event in terminal.take_events() {
                tracker.apply(Signal::Terminal(&event), now);
            }
        }
        fed = fed.max(offset);
        if last {
            terminal.end_frame();
        }
        if !terminal.torn() {
            tracker.apply(Signal::Screen(&terminal), now);
        }
    };
    for moment in moments
        .iter()
        .filter(|moment| moment.offset <= label.offset)
    {
        // A key at the label's own offset was pressed after the label was taken.
        if moment.key.is_some() && moment.offset == label.offset {
            break;
        }
        now = start + Duration::from_millis(moment.ms);
        feed_to(moment.offset, &mut tracker, now, false);
        if let Some(record) = &moment.record {
            tracker.apply(Signal::Record(record), now);
        }
        if let Some(key) = &moment.key {
            let typed = match key {
                RecordedKey::Stop => Typed::Abort(StopKey::Esc),
                RecordedKey::Enter => Typed::Enter,
                RecordedKey::Other => Typed::Other,
            };
            tracker.apply(Signal::Key(&typed), now);
        }
    }
    feed_to(label.offset, &mut tracker, now, true);
    now += Duration::from_secs(5);
    feed_to(label.offset, &mut tracker, now, true);
    Ok(Replayed {
        agent: tracker.seen().clone(),
        has_records: !moments.is_empty(),
        speaks_osc: tracker.speaks_osc(),
        now,
    })
}

fn moments(path: &Path) -> Result<Vec<Moment>> {
    if !path.exists() {
        return Ok(Vec::new());
    }
    let text = read_text(path)?;
    let parse = |(line, number): (&str, usize)| {
        serde_json::from_str(line).with_context(|| format!("{}:{number}", path.display()))
    };
    text.lines()
        .zip(1..)
        .filter(|(line, _)| !line.trim().is_empty())
        .map(parse)
        .collect()
}
