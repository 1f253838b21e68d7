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

    /// Creates the copy under a temporary name, and renames it once it is whole.
    fn create_copy(&self, file: &mut File) -> Result<()> {
        ensure_private_folder(self.copy_path.parent().unwrap_or(&self.copy_path))?;
        let temporary = self.copy_path.with_extension("new");
        let _ = std::fs::remove_file(&temporary);
        let created = (self.link_or_copy(file, &temporary))
            .and_then(|()| Ok(std::fs::rename(&temporary, &self.copy_path)?));
        // Half a copy would keep the disk full. A rename onto a link to the same file also leaves this name.
        let _ = std::fs::remove_file(&temporary);
        created
    }

    /// Makes `target` a hard link if `path` is still this binary, and otherwise a copy of the open file.
    fn link_or_copy(&self, file: &mut File, target: &Path) -> Result<()> {
        let opened = file.metadata()?;
        let is_same_file = |metadata: std::fs::Metadata| {
            (metadata.dev(), metadata.ino()) == (opened.dev(), opened.ino())
        };
        // On macOS `path` can be a symbolic link, which `hard_link` does not follow.
        let is_linked = self.path.canonicalize().is_ok_and(|binary| {
            binary.metadata().is_ok_and(is_same_file) && std::fs::hard_link(binary, target).is_ok()
        });
        if !is_linked {
            let mut copy = File::options()
                .write(true)
                .create_new(true)
                .mode(0o700)
                .open(target)?;
            file.rewind()?;
            std::io::copy(file, &mut copy)?;
        }
        Ok(rustix::fs::access(target, Access::EXEC_OK)?)
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_copy_that_fails_leaves_no_file() {
        let folder = tempfile::tempdir().unwrap();
        // A folder can be opened but neither linked nor read, so the copy fails after its file is created,
        // as on a full disk.
        let (unreadable, run) = (folder.path().join("cuebar"), folder.path().join("run"));
        std::fs::create_dir(&unreadable).unwrap();
        let own = OwnExecutable::new(unreadable.clone(), &run);
        assert_eq!(own.lasting_path(&OffLoop::without_loop()), unreadable);
        assert_eq!(run.join("bin").read_dir().unwrap().count(), 0);
    }

    #[test]
    fn the_copy_of_a_symbolic_link_outlasts_the_binary_behind_it() {
        let folder = tempfile::tempdir().unwrap();
        let (binary, link) = (folder.path().join("1.0"), folder.path().join("cuebar"));
        std::fs::write(&binary, "binary").unwrap();
        std::fs::set_permissions(&binary, PermissionsExt::from_mode(0o700)).unwrap();
        std::os::unix::fs::symlink(&binary, &link).unwrap();
        let own = OwnExecutable::new(link, &folder.path().join("run"));
        let copy = own.lasting_path(&OffLoop::without_loop());
        std::fs::remove_file(binary).unwrap();
        assert_eq!(std::fs::read_to_string(copy).unwrap(), "binary");
    }
}
