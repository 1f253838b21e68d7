//! Two bounded, private logs: how each cue ended, and the server's own faults.

use std::fmt::Display;
use std::path::PathBuf;

use super::os::{append_bounded, wall_clock};
use crate::config::Paths;
use crate::protocol::{Logged, Receipt};

/// Each log is at most twice its limit, with its older half.
const CUE_LOG_LIMIT: u64 = 2 << 20;
const SERVER_LOG_LIMIT: u64 = 256 << 10;
const LOGGED_CHARACTERS: usize = 1000;

fn cue_log(paths: &Paths) -> PathBuf {
    paths.state.join("cues.jsonl")
}

pub(super) fn record(paths: &Paths, receipt: &Receipt) {
    let mut receipt = receipt.clone();
    if let Some((cut, _)) = receipt.cue.text.char_indices().nth(LOGGED_CHARACTERS) {
        receipt.cue.text = format!("{}…", &receipt.cue.text[..cut]).into();
    }
    let line = serde_json::json!(Logged {
        time: wall_clock(),
        receipt
    })
    .to_string();
    // A full disk is reported by the store.
    let _ = append_bounded(&cue_log(paths), &line, CUE_LOG_LIMIT);
}

/// Oldest first.
pub fn read(paths: &Paths) -> Vec<Logged> {
    let log = cue_log(paths);
    let bytes = [log.with_extension("old"), log]
        .map(|path| std::fs::read(path).unwrap_or_default())
        .concat();
    bytes
        .split(|byte| *byte == b'\n')
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect()
}

pub(super) fn diagnose(paths: &Paths, fault: impl Display) {
    let _ = append_bounded(
        &paths.log(),
        &format!("{:.0} {fault}", jiff::Timestamp::now()),
        SERVER_LOG_LIMIT,
    );
}
