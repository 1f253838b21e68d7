//! A lock that allows one change to a repository at a time, even across several cuebar servers.

use std::fs::{File, TryLockError};
use std::time::Duration;

use anyhow::{Context, Result};

use super::checkout::common_dir;
use super::run::Git;

const RETRY_INTERVAL: Duration = Duration::from_millis(5);

/// An exclusive lock on a repository, released on drop. It locks the git folder itself, so it leaves no file.
pub struct RepositoryLock(#[expect(dead_code, reason = "closing it releases the lock")] File);

impl RepositoryLock {
    /// Locks `git`'s repository, waiting while a branch is landed or a worktree is created or removed.
    pub fn acquire(git: &Git) -> Result<Self> {
        let (common, off_loop) = (common_dir(git)?, git.off_loop);
        let file = File::open(&common).with_context(|| format!("cannot open {common}"))?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Self(file)),
                Err(TryLockError::WouldBlock) => {
                    off_loop.check_deadline("waiting for another change to the repository")?;
                    std::thread::sleep(RETRY_INTERVAL);
                }
                Err(TryLockError::Error(error)) => {
                    return Err(error).with_context(|| format!("cannot lock {common}"));
                }
            }
        }
    }
}
