//! A *task* is a linked worktree with its base, ports, setup, last check and pull request. Its record is
//! a file in the worktree's own git folder, so it follows a move and goes when git removes the worktree.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::files::{read_json, write_json};
use crate::persist::{TASK_FORMAT, TaskRecord};
use crate::system::{OffLoop, ports};

pub(super) const RECORD_FILE: &str = "cuebar-task.json";

/// Where a task's files are.
#[derive(Clone, Debug)]
pub struct Task {
    /// The worktree's folder.
    pub root: PathBuf,
    /// The worktree's own git folder, such as `.git/worktrees/fix`.
    pub(super) git_dir: PathBuf,
    /// The git folder that all checkouts of the repository share.
    pub common_dir: PathBuf,
}

impl Task {
    /// Returns the task that `folder` is in, or `None` outside a linked worktree. It runs no git.
    pub fn find(_: &OffLoop, folder: &Path) -> Option<Self> {
        let root = folder.ancestors().find(|it| it.join(".git").exists())?;
        let link = std::fs::read_to_string(root.join(".git")).ok()?;
        let git_dir = root.join(
            link.strip_prefix("gitdir: ")?
                .trim_end_matches(['\r', '\n']),
        );
        let common_dir = std::fs::read_to_string(git_dir.join("commondir")).ok()?;
        Some(Self {
            root: root.canonicalize().ok()?,
            common_dir: git_dir.join(common_dir.trim_end()).canonicalize().ok()?,
            git_dir: git_dir.canonicalize().ok()?,
        })
    }

    /// As [`Self::find`], but only if `root` is the worktree's own folder.
    pub fn at(off_loop: &OffLoop, root: &Path) -> Option<Self> {
        Self::find(off_loop, root).filter(|_| root.join(".git").exists())
    }

    /// Keeps the task from being removed, until the result is dropped.
    pub fn hold_for_landing(&self, _: &OffLoop) -> Result<File> {
        let file = File::open(self.git_dir.join("commondir"))?;
        let is_held = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        ensure!(!is_held, "the worktree is being removed");
        Ok(file)
    }

    /// Keeps the task from landing and from another removal, until the result is dropped.
    pub fn hold_for_removal(&self, _: &OffLoop) -> Result<File> {
        let file = File::open(self.git_dir.join("commondir"))?;
        let is_held = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        ensure!(
            !is_held,
            "the worktree is kept, since a landing or a removal of it is under way"
        );
        Ok(file)
    }

    /// As [`Self::find`], with an error that says why there is none.
    pub fn require(off_loop: &OffLoop, folder: &Path) -> Result<Self> {
        Self::find(off_loop, folder).with_context(|| {
            let what = match super::checkout::is_in_checkout(folder) {
                true => "is a main checkout, not a worktree",
                false => "is in no git repository",
            };
            format!("{} {what}", folder.display())
        })
    }

    pub fn read(&self, _: &OffLoop) -> Result<TaskRecord> {
        read_record(&self.git_dir)
    }

    /// Changes the record. Changes from other threads and other servers take turns.
    pub fn update(&self, _: &OffLoop, change: impl FnOnce(&mut TaskRecord)) -> Result<TaskRecord> {
        let lock = File::open(&self.git_dir)?;
        lock.lock()?;
        let before = read_record(&self.git_dir)?;
        let mut record = before.clone();
        change(&mut record);
        if record != before {
            record.version = TASK_FORMAT;
            write_json(&self.git_dir.join(RECORD_FILE), &record)?;
        }
        Ok(record)
    }

    /// Returns the first of the task's ports, which are chosen on first use. `claims` is the folder in
    /// which all of this person's tasks record theirs.
    pub fn port(&self, off_loop: &OffLoop, claims: &Path) -> Result<u16> {
        if let Some(port) = self.read(off_loop)?.port {
            return Ok(port);
        }
        let has_port =
            |git_dir: &Path, port| read_record(git_dir).is_ok_and(|it| it.port == Some(port));
        let keep = |port| {
            let record = self.update(off_loop, |task| task.port = task.port.or(Some(port)))?;
            Ok(record.port.unwrap_or(port))
        };
        ports::claim(off_loop, claims, &self.git_dir, has_port, keep)
    }
}

/// Returns the first port of the task that `folder` is in. A pane starts without one if none can be had.
pub fn port_of(off_loop: &OffLoop, folder: &Path, claims: &Path) -> Option<u16> {
    let port = Task::find(off_loop, folder)?.port(off_loop, claims);
    port.inspect_err(|error| tracing::warn!("a task gets no ports: {error:#}"))
        .ok()
}

/// Records a run of the check of `git`'s task. `describe` is given the tree of the commit that was tested.
pub fn record_check(
    git: &super::Git,
    commit: &str,
    describe: impl FnOnce(String) -> crate::protocol::TaskCheck,
) -> Result<()> {
    let check = describe(super::history::tree_id(git, commit)?);
    Task::require(git.off_loop, &git.folder)?
        .update(git.off_loop, |task| task.last_check = Some(check))
        .map(drop)
}

fn read_record(git_dir: &Path) -> Result<TaskRecord> {
    let file = git_dir.join(RECORD_FILE);
    let record: TaskRecord = read_json(&file)?.unwrap_or_default();
    ensure!(
        record.version <= TASK_FORMAT,
        "a newer cuebar wrote {}",
        file.display()
    );
    Ok(record)
}
