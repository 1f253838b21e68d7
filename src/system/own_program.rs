//! Keeps a copy of the running cuebar binary, so that hooks still work after an upgrade moves or deletes
//! the original.

use std::fs::File;
use std::io::Seek;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;
use rustix::fs::Access;

use super::OffLoop;
use crate::config::ensure_private_folder;

/// The running cuebar binary, and its copy in the run folder.
pub struct OwnExecutable {
    /// The path that the binary was started from.
    path: PathBuf,
    /// The binary, opened at startup while `path` still named it, and whether the copy has been made.
    file: Mutex<(Option<File>, bool)>,
    /// The path of the copy.
    copy_path: PathBuf,
}

impl OwnExecutable {
    pub fn new(path: PathBuf, run_folder: &Path) -> Self {
        Self {
            file: Mutex::new((File::open(&path).ok(), false)),
            copy_path: run_folder.join("bin/cuebar"),
            path,
        }
    }

    /// Returns a path to this binary that survives an upgrade, and makes the copy if needed. Falls back to
    /// the original path if the disk is full or is mounted `noexec`.
    pub fn lasting_path(&self, _: &OffLoop) -> &Path {
        let Ok(mut guard) = self.file.lock() else {
            return &self.path;
        };
        let (Some(file), is_copied) = &mut *guard else {
            return &self.path;
        };
        *is_copied = *is_copied && self.copy_path.exists() || self.create_copy(file).is_ok();
        if *is_copied {
            &self.copy_path
        } else {
            &self.path
        }
    }

    /// Creates the copy: a hard link if `path` is still this binary, and otherwise a copy of the open file.
    fn create_copy(&self, file: &mut File) -> Result<()> {
        ensure_private_folder(self.copy_path.parent().unwrap_or(&self.copy_path))?;
        let temporary = self.copy_path.with_extension("new");
        let _ = std::fs::remove_file(&temporary);
        let opened = file.metadata()?;
        let is_same_file = |metadata: std::fs::Metadata| {
            (metadata.dev(), metadata.ino()) == (opened.dev(), opened.ino())
        };
        if !self.path.metadata().is_ok_and(is_same_file)
            || std::fs::hard_link(&self.path, &temporary).is_err()
        {
            let mut copy = File::options()
                .write(true)
                .create_new(true)
                .mode(0o700)
                .open(&temporary)?;
            file.rewind()?;
            std::io::copy(file, &mut copy)?;
        }
        rustix::fs::access(&temporary, Access::EXEC_OK)?;
        Ok(std::fs::rename(temporary, &self.copy_path)?)
    }
}
