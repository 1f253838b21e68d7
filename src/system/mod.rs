//! Calls to the operating system and to other programs. A function that can block takes an [`OffLoop`] token,
//! which keeps it from being called on the event loop.

pub mod agent_version;
pub mod askpass;
pub mod awake;
pub mod catalog;
pub mod channel;
mod chat_history;
pub mod check;
mod clock;
pub mod consent;
pub mod cue_log;
pub mod follow;
pub mod images;
pub mod inherit;
mod key_files;
pub mod last_agent;
pub mod launch;
pub mod login;
pub mod memory;
pub mod note_files;
mod off_loop;
pub mod own_program;
pub mod ports;
pub mod processes;
pub mod pty;
pub mod running;
pub mod script;
pub mod settings;
pub mod shell;
mod snapshot;
mod switching;
mod titled;
pub mod transcript;
pub mod wrapped;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub use clock::{continue_clock_from, now, system_time_at, time_zone, wall_clock};
pub use off_loop::{OffLoop, Output, OutputLimit};

/// Finds a program as a shell would.
pub fn find_program(
    _: &OffLoop,
    program: &str,
    path: Option<&String>,
    cwd: &Path,
) -> Option<PathBuf> {
    which::which_in(
        program,
        Some(path.map_or("/usr/bin:/bin", String::as_str)),
        cwd,
    )
    .ok()
}

/// A file's path with its modification time and length, for detecting that the file has changed.
#[derive(Clone, Debug, PartialEq)]
pub struct FileStamp(pub PathBuf, Option<(SystemTime, u64)>);

impl FileStamp {
    pub fn of(_: &OffLoop, file: PathBuf) -> Self {
        let metadata = file.metadata().ok();
        let version =
            metadata.and_then(|metadata| Some((metadata.modified().ok()?, metadata.len())));
        Self(file, version)
    }
}

impl crate::agent::FileReader for OffLoop {
    fn read(&self, path: &Path) -> anyhow::Result<String> {
        crate::config::read_text(path)
    }

    fn exists(&self, path: &Path) -> bool {
        path.exists()
    }

    fn is_file(&self, path: &Path) -> bool {
        path.is_file()
    }
}

/// Whether `path` is a folder. On a network file system the answer can take long.
pub fn is_folder(_: &OffLoop, path: &std::path::Path) -> bool {
    path.is_dir()
}
