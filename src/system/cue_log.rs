//! Reads the cue log, which records how each cue and check ended.

use std::path::PathBuf;

use super::OffLoop;
use crate::config::Paths;
use crate::protocol::LogEntry;

/// Reads all entries of the rotated and the current log, oldest first. Skips lines that do not parse.
pub fn read(_: &OffLoop, paths: &Paths) -> Vec<LogEntry> {
    let log = paths.cue_log();
    let read_if_regular = |path: PathBuf| path.is_file().then(|| std::fs::read(path).ok())?;
    let logs =
        [log.with_extension("old"), log].map(|path| read_if_regular(path).unwrap_or_default());
    let bytes = logs.join(&b'\n');
    let lines = bytes.split(|byte| *byte == b'\n');
    lines
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect()
}
