//! Locks that let one change to a repository happen at a time, even across several cuebar servers.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use super::checkout::common_dir;
use super::run::Git;
use crate::system::OffLoop;

const RETRY_INTERVAL: Duration = Duration::from_millis(5);

/// An exclusive lock, released on drop. It locks a folder, so a crash leaves no lock file.
pub struct RepositoryLock(File);

impl RepositoryLock {
    /// Locks `git`'s repository, waiting while a base is moved or a worktree is created or removed.
    pub fn acquire(git: &Git) -> Result<Self> {
        Self::of_folder(git.off_loop, &common_dir(git)?)
    }

    /// Locks a folder, which is made if it is missing.
    pub fn of_folder(off_loop: &OffLoop, folder: &Path) -> Result<Self> {
        loop {
            if let Some(lock) = Self::try_folder(folder)? {
                return Ok(lock);
            }
            off_loop.check_deadline("waiting for another change to the repository")?;
            std::thread::sleep(RETRY_INTERVAL);
        }
    }

    /// Returns `None` if another holds the lock.
    pub fn try_folder(folder: &Path) -> Result<Option<Self>> {
        let context = || format!("cannot lock {}", folder.display());
        let file = std::fs::create_dir_all(folder)
            .and_then(|()| File::open(folder))
            .with_context(context)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_context(context),
        }
    }

    /// Returns a descriptor for a child process, which then holds the lock even if the server is killed.
    pub fn share(&self) -> Result<File> {
        Ok(self.0.try_clone()?)
    }
}
