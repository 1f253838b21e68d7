//! Two bounded, private logs: how each cue ended, and the server's own.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use crate::config::Paths;
use crate::protocol::{Logged, Receipt};
use crate::system::{OffLoop, wall_clock};

/// Each log is at most twice its limit, with its older half.
const CUE_LOG_LIMIT: u64 = 2 << 20;
const SERVER_LOG_LIMIT: u64 = 256 << 10;
pub(super) fn entry(receipt: &Receipt) -> Logged {
    Logged::new(wall_clock(), receipt.clone())
}

/// Adds all of the entries or none.
pub(super) fn record(paths: &Paths, entries: &[Logged]) -> io::Result<()> {
    let mut file = open_bounded(&paths.cue_log(), CUE_LOG_LIMIT)?;
    let length = file.metadata()?.len();
    let mut lines = Vec::new();
    // A crash may have cut the last line short.
    let mut last = [b'\n'];
    file.read_at(&mut last, length.saturating_sub(1)).ok();
    if length > 0 && last != [b'\n'] {
        lines.push(b'\n');
    }
    for entry in entries {
        serde_json::to_writer(&mut lines, entry)?;
        lines.push(b'\n');
    }
    let written = file
        .write_all(&lines)
        .and_then(|()| Ok(rustix::fs::fsync(&file)?));
    if written.is_err() {
        let _ = file.set_len(length);
    }
    written
}

/// Oldest first.
pub fn read(paths: &Paths) -> Vec<Logged> {
    crate::system::cue_log::read(&OffLoop::without_loop(), paths)
}

pub(super) fn diagnose(paths: &Paths, lines: &[u8]) {
    // A full disk is reported by the store.
    let _ = open_bounded(&paths.log(), SERVER_LOG_LIMIT).and_then(|mut file| file.write_all(lines));
}

/// A file that has passed `limit` becomes `NAME.old` first.
fn open_bounded(path: &Path, limit: u64) -> io::Result<File> {
    if path.metadata().is_ok_and(|about| about.len() > limit) {
        std::fs::rename(path, path.with_extension("old"))?;
    }
    OpenOptions::new()
        .read(true)
        .append(true)
        .create(true)
        .mode(0o600)
        .open(path)
}
