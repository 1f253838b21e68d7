//! Lets one landing happen in a repository at a time, and tidies up after one that was cut short.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{LANDING_FOLDER, base_move};
use crate::config::ensure_private_folder;
use crate::git::checkout::OWN_FOLDER;
use crate::git::create::remove_worktrees_folder_if_empty;
use crate::git::lock::RepositoryLock;
use crate::git::run::Git;
use crate::system::OffLoop;

/// The right to land in one repository. It ends when it is dropped.
pub struct LandingLock {
    /// The repository's git folder.
    pub(super) common_dir: PathBuf,
    /// A link to `common_dir` in cuebar's state folder. If it outlasts the lock, the next server tidies up.
    reminder: PathBuf,
    _lock: RepositoryLock,
}

impl LandingLock {
    /// Waits for the lock, or without `waits`, returns `None` if another landing has it. `reminders` is the
    /// folder that [`recover_landings`] reads.
    pub fn take(
        off_loop: &OffLoop,
        common_dir: &Path,
        reminders: &Path,
        waits: bool,
    ) -> Result<Option<Self>> {
        let folder = common_dir.join(OWN_FOLDER);
        let lock = match RepositoryLock::try_folder(&folder)? {
            Some(lock) => lock,
            None if waits => RepositoryLock::of_folder(off_loop, &folder)?,
            None => return Ok(None),
        };
        let name = uuid::Uuid::new_v5(
            &uuid::Uuid::NAMESPACE_OID,
            common_dir.as_os_str().as_encoded_bytes(),
        );
        let landing_lock = Self {
            common_dir: common_dir.into(),
            reminder: reminders.join(name.to_string()),
            _lock: lock,
        };
        if !landing_lock.reminder.is_symlink() {
            ensure_private_folder(reminders)?;
            std::os::unix::fs::symlink(common_dir, &landing_lock.reminder)
                .with_context(|| format!("cannot write in {}", reminders.display()))?;
        }
        landing_lock.tidy_up(off_loop)?;
        Ok(Some(landing_lock))
    }

    /// Returns the path of a file that only the holder of the lock may use.
    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.common_dir.join(OWN_FOLDER).join(name)
    }

    /// Settles a move of the base that was cut short, and removes the temporary worktree.
    pub fn tidy_up(&self, off_loop: &OffLoop) -> Result<()> {
        let git = &Git::new(off_loop, &self.common_dir);
        let settled = base_move::recover(git, self);
        self.remove_temporary_worktree(off_loop)?;
        settled
    }

    /// It is deleted without git, which refuses a worktree that is half made or half removed.
    pub fn remove_temporary_worktree(&self, off_loop: &OffLoop) -> Result<()> {
        for entry in self
            .common_dir
            .join("worktrees")
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
        {
            let link = std::fs::read_to_string(entry.path().join("gitdir")).unwrap_or_default();
            let link = entry.path().join(link.trim_end());
            let Some(root) = link.parent().filter(|root| root.ends_with(LANDING_FOLDER)) else {
                continue;
            };
            if root.exists() {
                // A module cache, such as Go's, is read-only.
                let _ = off_loop.run(
                    std::process::Command::new("chmod")
                        .args(["-R", "u+w"])
                        .arg(root),
                );
                std::fs::remove_dir_all(root)
                    .with_context(|| format!("cannot remove {}", root.display()))?;
            }
            let _lock = RepositoryLock::of_folder(off_loop, &self.common_dir)?;
            std::fs::remove_dir_all(entry.path())?;
            root.parent().map(remove_worktrees_folder_if_empty);
        }
        Ok(())
    }

    /// Tidies up before the lock is dropped. If something could not be put right, the next start or landing tries again.
    pub fn end(&self, off_loop: &OffLoop) -> Result<()> {
        self.tidy_up(off_loop)?;
        Ok(std::fs::remove_file(&self.reminder)?)
    }
}

/// Tidies up after each landing that an earlier server did not finish. Returns the errors.
pub fn recover_landings(off_loop: &OffLoop, reminders: &Path) -> Vec<String> {
    let recover = |reminder: PathBuf| {
        let common_dir = reminder.read_link()?;
        if !common_dir.is_dir() {
            return Ok(std::fs::remove_file(reminder)?);
        }
        LandingLock::take(off_loop, &common_dir, reminders, true)?
            .map_or(Ok(()), |landing_lock| landing_lock.end(off_loop))
    };
    let all = reminders.read_dir().into_iter().flatten().flatten();
    all.filter_map(|entry| recover(entry.path()).err())
        .map(|error| format!("{error:#}"))
        .collect()
}
