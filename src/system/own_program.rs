//! This binary, under a name that lasts when an upgrade moves or deletes it.

use std::fs::File;
use std::io::Seek;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;
use rustix::fs::Access;

use super::OffLoop;
use crate::config::private_folder;

pub struct OwnProgram {
    path: PathBuf,
    /// Opened at the start, while `path` is still this binary. With it, whether it has been kept.
    file: Mutex<(Option<File>, bool)>,
    kept: PathBuf,
}

impl OwnProgram {
    pub fn new(path: PathBuf, run_folder: &Path) -> Self {
        Self {
            file: Mutex::new((File::open(&path).ok(), false)),
            kept: run_folder.join("bin/cuebar"),
            path,
        }
    }

    /// For an agent's hooks. On a disk that is full or runs no programs, it is the usual path.
    pub fn lasting_path(&self, _: &OffLoop) -> &Path {
        let Ok(mut guard) = self.file.lock() else {
            return &self.path;
        };
        let (Some(file), is_kept) = &mut *guard else {
            return &self.path;
        };
        *is_kept = *is_kept && self.kept.exists() || self.keep(file).is_ok();
        if *is_kept { &self.kept } else { &self.path }
    }

    fn keep(&self, file: &mut File) -> Result<()> {
        private_folder(self.kept.parent().unwrap_or(&self.kept))?;
        let fresh = self.kept.with_extension("new");
        let _ = std::fs::remove_file(&fresh);
        let own = file.metadata()?;
        let is_own =
            |about: std::fs::Metadata| (about.dev(), about.ino()) == (own.dev(), own.ino());
        if !self.path.metadata().is_ok_and(is_own)
            || std::fs::hard_link(&self.path, &fresh).is_err()
        {
            let mut copy = File::options()
                .write(true)
                .create_new(true)
                .mode(0o700)
                .open(&fresh)?;
            file.rewind()?;
            std::io::copy(file, &mut copy)?;
        }
        rustix::fs::access(&fresh, Access::EXEC_OK)?;
        Ok(std::fs::rename(fresh, &self.kept)?)
    }
}
