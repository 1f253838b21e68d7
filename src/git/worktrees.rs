//! The checkouts that a repository has, and what is uncommitted in one.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::checkout::{base_of, branch_of, repository_of};
use super::run::{git, names};
use super::{diff, include};
use crate::protocol::{Repository, Worktree};
use crate::system::OffLoop;

const MOST_BRANCHES: usize = 8;

#[derive(Default)]
pub struct Listed {
    pub path: PathBuf,
    pub branch: Option<String>,
    pub head: Option<String>,
    pub is_bare: bool,
    pub is_locked: bool,
}

/// The main checkout, or the bare repository, comes first.
pub fn list(off_loop: &OffLoop, repository: &Path) -> Result<Vec<Listed>> {
    let mut all: Vec<Listed> = Vec::new();
    for line in names(
        off_loop,
        repository,
        &["worktree", "list", "--porcelain", "-z"],
    )? {
        let (key, value) = line.split_once(' ').unwrap_or((&line, ""));
        match (key, all.last_mut()) {
            // Git takes a separate git folder for the main checkout.
            ("worktree", None) => all.push(Listed {
                path: repository.into(),
                ..Listed::default()
            }),
            ("worktree", _) => all.push(Listed {
                path: value.into(),
                ..Listed::default()
            }),
            ("branch", Some(last)) => {
                last.branch = value.strip_prefix("refs/heads/").map(Into::into)
            }
            ("HEAD", Some(last)) => last.head = Some(value.into()),
            ("bare", Some(last)) => last.is_bare = true,
            ("locked", Some(last)) => last.is_locked = true,
            _ => {}
        }
    }
    Ok(all)
}

/// With a `store` for scratch files, each worktree's changes are counted.
pub fn survey(off_loop: &OffLoop, folder: &Path, store: Option<&Path>) -> Result<Repository> {
    let repository = repository_of(off_loop, folder)?;
    let listed = list(off_loop, &repository)?;
    let describe = |listed: &Listed| {
        let counted = store.filter(|_| listed.path.is_dir());
        Worktree {
            branch: listed.branch.clone(),
            path: listed.path.clone(),
            base: counted.and_then(|_| Some(base_of(off_loop, &listed.path).ok()??.name)),
            changes: counted.and_then(|store| diff::count(off_loop, &listed.path, store).ok()),
            panes: Vec::new(),
        }
    };
    let count = format!("--count={MOST_BRANCHES}");
    let latest = [
        "for-each-ref",
        &count,
        "--sort=-committerdate",
        "--format=%(refname:lstrip=2)",
        "refs/heads",
    ];
    Ok(Repository {
        base: branch_of(off_loop, &repository)?,
        branches: git(off_loop, &repository, &latest)?
            .lines()
            .map(Into::into)
            .collect(),
        needed: include::source(off_loop, folder, &listed)
            .map_or(Ok(Vec::new()), |source| include::needed(off_loop, &source))?,
        worktrees: listed.iter().skip(1).map(describe).collect(),
    })
}

#[derive(Default)]
pub struct Status {
    /// Edited, staged or untracked. A folder that is new as a whole is named once.
    pub uncommitted: Vec<String>,
    pub ignored: Vec<String>,
}

pub fn status(off_loop: &OffLoop, root: &Path, more: &[&str]) -> Result<Status> {
    let arguments = [
        "status",
        "--porcelain",
        "-z",
        "--no-renames",
        "--untracked-files=normal",
        "--ignore-submodules=none",
    ];
    let mut status = Status::default();
    for line in names(off_loop, root, &[&arguments, more].concat())? {
        match line.split_at_checked(3) {
            Some(("!! ", name)) => status.ignored.push(name.into()),
            Some((_, name)) => status.uncommitted.push(name.into()),
            None => {}
        }
    }
    Ok(status)
}
