//! Whether a task's work has landed.

use anyhow::Result;

use crate::git::base::{Base, landing_base, short_name};
use crate::git::checkout::{commit_id, task_checkout};
use crate::git::history::is_merged;
use crate::git::run::Git;
use crate::git::task::Task;
use crate::git::worktrees;
use crate::persist::TaskRecord;
use crate::persist::handover::Checkout;

/// A checkout's current commit, and how its task stands.
#[derive(Clone, Default)]
pub struct BranchPosition {
    /// The id of the commit at HEAD, or `None` before the first commit.
    pub head: Option<String>,
    /// Whether this is a worktree that made commits, all of which its base has, with nothing uncommitted.
    pub is_landed: bool,
    /// Empty in a main checkout.
    pub task: TaskRecord,
}

pub fn branch_position(git: &Git) -> Result<BranchPosition> {
    let head = commit_id(git, "HEAD")?;
    let (Some(task), Some(commit)) = (Task::find(git.off_loop, &git.folder), &head) else {
        return Ok(BranchPosition {
            head,
            ..BranchPosition::default()
        });
    };
    let git = &git.at(&task.root);
    let is_landed = is_landed(git, &task, &task_checkout(git, &task)?.0, commit).unwrap_or(false);
    Ok(BranchPosition {
        head,
        is_landed,
        task: task.read(git.off_loop)?,
    })
}

fn is_landed(git: &Git, task: &Task, checkout: &Checkout, head: &str) -> Result<bool> {
    // Each worktree has its own reflog, which tells the commits made there from those that were pulled in.
    let made_here = r"--grep-reflog=^\(commit\|cherry-pick\|revert\|am\)";
    let last_made = git.line(["log", "-g", "-1", "--format=%H", made_here, "HEAD", "--"])?;
    if last_made.is_empty() {
        return Ok(false);
    }
    let base = landing_base(git, task, checkout)?;
    let has = |commit: &str| anyhow::Ok(merged_into(git, Some(task), &base, commit)?.is_some());
    // HEAD alone is not enough: a branch that was reset to its base has lost its commits, not landed them.
    let was_rebased = || {
        git.line([
            "log",
            "-g",
            "-1",
            "--format=%H",
            r"--grep-reflog=^\(rebase\|pull\).*(\(pick\|continue\))",
            "HEAD",
            "--",
        ])
    };
    Ok(has(head)?
        && (last_made == head || was_rebased()? == head || has(&last_made)?)
        && worktrees::uncommitted(git)?.is_empty())
}

/// Names where the work up to `tip` has been merged: the base, its upstream or the task's pull request.
pub fn merged_into(
    git: &Git,
    task: Option<&Task>,
    base: &Base,
    tip: &str,
) -> Result<Option<String>> {
    if is_merged(git, &base.commit, tip)? {
        return Ok(Some(base.name()));
    }
    if let Some(upstream) = base.differing_upstream()
        && is_merged(git, &upstream.commit, tip)?
    {
        return Ok(Some(short_name(&upstream.reference)));
    }
    let pull = task.and_then(|task| task.read(git.off_loop).ok()?.pull_request);
    let merged = pull.filter(|pull| pull.state == "merged" && pull.commit == tip);
    Ok(merged.map(|pull| format!("the merged pull request #{}", pull.number)))
}
