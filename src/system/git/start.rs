//! Makes worktrees.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{checkout, git};
use crate::system::OffLoop;

/// Quickly refuses what cannot become a worktree, and returns the main checkout.
fn check_branch(off_loop: &OffLoop, folder: &Path, branch: &str) -> Result<PathBuf> {
    let here = checkout(off_loop, folder)
        .with_context(|| format!("cannot make a worktree from {}", folder.display()))?;
    let valid = git(
        off_loop,
        folder,
        &["check-ref-format", &format!("refs/heads/{branch}")],
    )
    .is_ok();
    ensure!(
        valid && !branch.starts_with('-'),
        "{branch:?} is not a valid name for a branch"
    );
    ensure!(
        here.root != here.repository || here.branch.as_deref() != Some(branch),
        "{branch} is checked out in {} already",
        here.root.display()
    );
    Ok(here.repository)
}

/// Checks the branch out in `REPOSITORY.worktrees/BRANCH`, making it if need be, and returns the folder.
pub fn add_worktree(off_loop: &OffLoop, folder: &Path, branch: &str) -> Result<PathBuf> {
    let repository = check_branch(off_loop, folder, branch)?;
    let reference = format!("refs/heads/{branch}");
    let path = format!(
        "{}.worktrees/{}",
        repository.display(),
        branch.replace('/', "-")
    );
    if checkout(off_loop, Path::new(&path))
        .is_ok_and(|old| old.repository == repository && old.branch.as_deref() == Some(branch))
    {
        return Ok(path.into());
    }
    if git(
        off_loop,
        folder,
        &["show-ref", "--verify", "--quiet", &reference],
    )
    .is_ok()
    {
        git(off_loop, folder, &["worktree", "add", &path, branch])?;
    } else {
        git(off_loop, folder, &["worktree", "add", "-b", branch, &path])?;
    }
    Ok(path.into())
}
