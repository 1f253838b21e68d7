//! Lists a repository's checkouts and branches, and the uncommitted files of a checkout.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::base::base_of;
use super::checkout::{current_branch, current_checkout, repository_of};
use super::run::{Git, args};
use super::task::Task;
use super::{diff, include};
use crate::protocol::{Repository, Worktree};

const MAX_RECENT_BRANCHES: usize = 8;

/// One entry of `git worktree list`.
#[derive(Default)]
pub struct WorktreeEntry {
    pub path: PathBuf,
    pub branch: Option<String>,
    pub head: Option<String>,
    pub is_bare: bool,
    pub is_locked: bool,
}

/// Lists a repository's checkouts. The first is the main checkout or bare repository, where `git` must run.
pub fn list(git: &Git) -> Result<Vec<WorktreeEntry>> {
    let mut entries: Vec<WorktreeEntry> = Vec::new();
    let entry_at = |path: &Path| WorktreeEntry {
        path: path.into(),
        ..WorktreeEntry::default()
    };
    for line in git.records(["worktree", "list", "--porcelain", "-z"])? {
        let (key, value) = line.split_once(' ').unwrap_or((&line, ""));
        match (key, entries.last_mut()) {
            // With `--separate-git-dir`, git would give the git folder as the main checkout's path.
            ("worktree", None) => entries.push(entry_at(&git.folder)),
            ("worktree", _) => entries.push(entry_at(Path::new(value))),
            ("branch", Some(it)) => it.branch = value.strip_prefix("refs/heads/").map(Into::into),
            ("HEAD", Some(it)) => it.head = Some(value.into()),
            ("bare", Some(it)) => it.is_bare = true,
            ("locked", Some(it)) => it.is_locked = true,
            _ => {}
        }
    }
    entries.retain(|it| !it.path.ends_with(super::land::LANDING_FOLDER));
    Ok(entries)
}

/// Returns the task whose worktree has this branch, or is in this folder.
pub fn find_task(git: &Git, branch_or_path: &str) -> Result<Task> {
    let entries = list(git)?;
    let path = git.folder.join(branch_or_path).canonicalize().ok();
    let by_branch = position_of(&entries, branch_or_path).map(|index| &entries[index]);
    // The first entry has `git`'s folder as its path, which is the main checkout only if git runs there.
    anyhow::ensure!(
        position_of(&entries, branch_or_path) != Some(0),
        "{branch_or_path} is in the main checkout, not in a worktree"
    );
    match by_branch.or_else(|| {
        entries
            .iter()
            .skip(1)
            .find(|it| Some(&it.path) == path.as_ref())
    }) {
        Some(entry) => Task::require(git.off_loop, &entry.path),
        None => anyhow::bail!(
            "there is no pane or worktree {branch_or_path:?}; `cuebar worktree list` names them"
        ),
    }
}

/// Returns the index of the entry that has `branch` checked out.
pub fn position_of(entries: &[WorktreeEntry], branch: &str) -> Option<usize> {
    let has_branch = |it: &WorktreeEntry| it.branch.as_deref() == Some(branch);
    entries.iter().position(has_branch)
}

/// Lists the worktrees, recent branches and local settings files of `git`'s repository. Given a `store` for
/// temporary objects, it also finds each worktree's base and counts its changes.
pub fn describe_repository(git: &Git, store: Option<&Path>) -> Result<Repository> {
    let repository = &git.at(repository_of(git)?);
    let entries = list(repository)?;
    let describe = |entry: &WorktreeEntry| {
        let git = &git.at(&entry.path);
        let store = if entry.path.is_dir() { store } else { None };
        Worktree {
            branch: entry.branch.clone(),
            path: entry.path.clone(),
            base: store
                .and_then(|_| Some(base_of(git, &current_checkout(git).ok()?).ok()??.name())),
            changes: store.and_then(|store| diff::count_changes(git, store).ok()),
            panes: Vec::new(),
        }
    };
    let limit = format!("--count={MAX_RECENT_BRANCHES}");
    let (sort, format) = ("--sort=-committerdate", "--format=%(refname:lstrip=2)");
    Ok(Repository {
        base: current_branch(repository)?,
        branches: repository.lines(["for-each-ref", &limit, sort, format, "refs/heads"])?,
        needed: include::source_checkout(git, &entries)
            .map_or(Vec::new(), |source| include::suggest_files(&git.at(source))),
        worktrees: entries.iter().skip(1).map(describe).collect(),
    })
}

/// The paths that `git status` reports.
#[derive(Default)]
pub struct GitStatus {
    /// The edited, staged and untracked paths. By default, a wholly untracked folder is one entry.
    pub uncommitted: Vec<String>,
    /// The ignored paths, which git lists only with the option `--ignored`.
    pub ignored: Vec<String>,
}

/// Runs `git status`. `options` come after the default options, and override them.
pub fn status(git: &Git, options: &[&str]) -> Result<GitStatus> {
    let command =
        "status --porcelain -z --no-renames --untracked-files=normal --ignore-submodules=none";
    let mut status = GitStatus::default();
    for line in git.records(args(command, options))? {
        match line.split_at_checked(3) {
            Some(("!! ", name)) => status.ignored.push(name.into()),
            Some((_, name)) => status.uncommitted.push(name.into()),
            None => {}
        }
    }
    Ok(status)
}

/// Lists a checkout's edited, staged and untracked paths.
pub fn uncommitted(git: &Git) -> Result<Vec<String>> {
    Ok(status(git, &[])?.uncommitted)
}
