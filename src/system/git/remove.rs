//! Removes worktrees.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::{Checkout, checkout, git};
use crate::system::OffLoop;

/// Removes a worktree's folder and keeps its branch.
pub fn remove_worktree(off_loop: &OffLoop, root: &Path) -> Result<()> {
    git(
        off_loop,
        &check_removal(off_loop, root)?,
        &["worktree", "remove", &root.to_string_lossy()],
    )
    .map(drop)
}

/// Refuses if work would be lost, and returns the main checkout.
pub fn check_removal(off_loop: &OffLoop, folder: &Path) -> Result<PathBuf> {
    let Checkout {
        root, repository, ..
    } = checkout(off_loop, folder)?;
    ensure!(
        root != repository,
        "{} is a main checkout, not a worktree",
        root.display()
    );
    // Git itself would delete ignored files, such as `.env`.
    let changes = git(
        off_loop,
        &root,
        &[
            "status",
            "--porcelain",
            "--ignored",
            "--untracked-files=normal",
        ],
    )?;
    let names: Vec<&str> = changes
        .lines()
        .filter_map(|line| line.get(3..))
        .take(3)
        .collect();
    ensure!(
        names.is_empty(),
        "the worktree is kept: it holds files that are not committed ({})",
        names.join(", ")
    );
    let holders = git(
        off_loop,
        &root,
        &[
            "for-each-ref",
            "--count=1",
            "--contains",
            "HEAD",
            "refs/heads",
            "refs/tags",
            "refs/remotes",
        ],
    )?;
    ensure!(
        !holders.is_empty(),
        "the worktree is kept: its commits are on no branch"
    );
    Ok(repository)
}
