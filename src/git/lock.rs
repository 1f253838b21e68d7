//! Makes changes to a repository take turns, also between several cuebar servers.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use super::run::git;
use crate::system::OffLoop;

const RETRY: Duration = Duration::from_millis(5);

/// Held while a repository is changed. It locks the git folder itself, so it leaves no file behind.
pub struct RepositoryLock(#[expect(dead_code, reason = "closing it releases the lock")] File);

impl RepositoryLock {
    /// Waits until no other landing, removal or new worktree is under way in the repository of `folder`.
    pub fn acquire(off_loop: &OffLoop, folder: &Path) -> Result<Self> {
        let common = git(
            off_loop,
            folder,
            &["rev-parse", "--path-format=absolute", "--git-common-dir"],
        )?;
        let file = File::open(&common).with_context(|| format!("cannot open {common}"))?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Self(file)),
                Err(TryLockError::WouldBlock) => {
                    off_loop.go_on("waiting for another change to the repository")?;
                    std::thread::sleep(RETRY);
                }
                Err(TryLockError::Error(error)) => {
                    return Err(error).with_context(|| format!("cannot lock {common}"));
                }
            }
        }
    }
}
