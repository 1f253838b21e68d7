//! Replays labelled recordings through a profile.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};

use super::{Observation, Profile, Watch};
use crate::config::read_text;
use crate::protocol::InputState;
use crate::term::{Size, Terminal};

/// One row of `labels.tsv`: the screen after the first `offset` bytes of a recording.
#[derive(Debug)]
pub struct Label {
    pub name: String,
    pub recording: PathBuf,
    pub offset: usize,
    pub size: Size,
    pub status: String,
    pub input: InputState,
    /// Whether a cue may be written, unless both answers are defensible.
    pub write: Option<bool>,
}

pub fn labels(folder: &Path) -> Result<Vec<Label>> {
    let path = folder.join("labels.tsv");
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
            status: status.to_lowercase(),
            input: input.parse().map_err(|fault| anyhow!("input: {fault}"))?,
            write: match write.to_lowercase().as_str() {
                "yes" => Some(true),
                "never" => Some(false),
                "either" => None,
                _ => bail!("write: expected one of yes, never, either"),
            },
        })
    };
    let text = read_text(&path)?;
    let rows = text
        .lines()
        .zip(1..)
        .skip(1)
        .filter(|(line, _)| !line.trim().is_empty());
    rows.map(|(line, number)| parse(line).with_context(|| format!("{}:{number}", path.display())))
        .collect()
}

/// What the profile makes of the labelled screen, some seconds after `start`.
pub fn replay(profile: &Rc<Profile>, label: &Label, start: Instant) -> Result<Observation> {
    let bytes = std::fs::read(&label.recording)
        .with_context(|| format!("cannot read {}", label.recording.display()))?;
    let bytes = bytes.get(..label.offset).with_context(|| {
        format!(
            "{} is shorter than the offset of {}",
            label.recording.display(),
            label.name
        )
    })?;
    let mut terminal = Terminal::new(label.size, 0);
    let mut watch = Watch::new(Some(Rc::clone(profile)), start);
    for piece in bytes.chunks(4096) {
        terminal.feed(piece);
        for event in terminal.take_events() {
            watch.hear(&event, start);
        }
    }
    terminal.end_frame();
    watch.look(&terminal, start + Duration::from_secs(5));
    Ok(watch.seen().clone())
}
