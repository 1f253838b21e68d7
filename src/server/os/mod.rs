//! Calls to the operating system and to other programs.

pub mod channel;
pub mod git;
pub mod processes;
pub mod pty;

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

/// Seconds since 1970.
pub fn wall_clock() -> f64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_millis() as f64
        / 1000.0
}

/// Appends a line to a private file. When that passes `limit` it becomes `NAME.old`.
pub fn append_bounded(path: &Path, line: &str, limit: u64) -> std::io::Result<()> {
    if path.metadata().is_ok_and(|about| about.len() > limit) {
        std::fs::rename(path, path.with_extension("old"))?;
    }
    OpenOptions::new()
        .append(true)
        .create(true)
        .mode(0o600)
        .open(path)?
        .write_all(format!("{line}\n").as_bytes())
}

/// Finds a program as a shell would.
pub fn find_program(program: &str, path: Option<&String>, cwd: &Path) -> Option<PathBuf> {
    which::which_in(
        program,
        Some(path.map_or("/usr/bin:/bin", String::as_str)),
        cwd,
    )
    .ok()
}
