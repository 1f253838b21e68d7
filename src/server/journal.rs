//! Two size-limited log files that only the user can read: the cue log (how each cue ended) and the server
//! log.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use crate::config::Paths;
use crate::protocol::{LogEntry, Receipt};
use crate::system::{OffLoop, wall_clock};

/// The size at which the cue log is rotated. One older file is kept.
const MAX_CUE_LOG_BYTES: u64 = 2 << 20;
/// The size at which the server log is rotated. One older file is kept.
const MAX_SERVER_LOG_BYTES: u64 = 256 << 10;

/// Makes a cue log entry from a receipt, stamped with the current time.
pub(super) fn cue_log_entry(receipt: &Receipt) -> LogEntry {
    LogEntry::new(wall_clock(), receipt.clone())
}

/// Appends entries to the cue log and syncs it. On failure, none of the entries is kept.
pub(super) fn append_cue_log(paths: &Paths, entries: &[LogEntry]) -> io::Result<()> {
    let mut file = open_with_rotation(&paths.cue_log(), MAX_CUE_LOG_BYTES)?;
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

/// Reads all entries of the cue log, oldest first.
pub fn read(paths: &Paths) -> Vec<LogEntry> {
    crate::system::cue_log::read(&OffLoop::without_loop(), paths)
}

pub(super) fn append_server_log(paths: &Paths, lines: &[u8]) {
    // A full disk is reported by the store.
    let _ = open_with_rotation(&paths.log(), MAX_SERVER_LOG_BYTES)
        .and_then(|mut file| file.write_all(lines));
}

/// Opens a log for appending. A file larger than `limit` bytes is first renamed to `NAME.old`.
fn open_with_rotation(path: &Path, limit: u64) -> io::Result<File> {
    if path.metadata().is_ok_and(|metadata| metadata.len() > limit) {
        std::fs::rename(path, path.with_extension("old"))?;
    }
    OpenOptions::new()
        .read(true)
        .append(true)
        .create(true)
        .mode(0o600)
        .open(path)
}
