//! Reads the log of how each cue ended.

use std::path::PathBuf;

use super::OffLoop;
use crate::config::Paths;
use crate::protocol::Logged;

/// Oldest first.
pub fn read(_: &OffLoop, paths: &Paths) -> Vec<Logged> {
    let log = paths.cue_log();
    let regular = |path: PathBuf| path.is_file().then(|| std::fs::read(path).ok())?;
    let halves = [log.with_extension("old"), log].map(|path| regular(path).unwrap_or_default());
    let bytes = halves.join(&b'\n');
    let lines = bytes.split(|byte| *byte == b'\n');
    lines
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect()
}
