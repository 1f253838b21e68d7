//! Branches and worktrees, through the `git` program.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::OffLoop;

#[derive(Clone, Debug, PartialEq)]
pub struct Checkout {
    pub root: PathBuf,
    /// The main checkout. It differs from `root` in a linked worktree.
    pub repository: PathBuf,
    pub branch: Option<String>,
}

fn git(off_loop: &OffLoop, folder: &Path, arguments: &[&str]) -> Result<String> {
    let mut command = Command::new("git");
    // The server may have been started from a git hook.
    for name in [
        "GIT_DIR",
        "GIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_COMMON_DIR",
    ] {
        command.env_remove(name);
    }
    let output = off_loop.run(command.arg("-C").arg(folder).args(arguments))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "git: {}",
        complaint
            .lines()
            .last()
            .unwrap_or_default()
            .trim_start_matches("fatal: ")
    );
    Ok(String::from_utf8_lossy(&output.stdout)
        .trim_end()
        .to_owned())
}

pub fn checkout(off_loop: &OffLoop, folder: &Path) -> Result<Checkout> {
    let paths = git(
        off_loop,
        folder,
        &[
            "rev-parse",
            "--path-format=absolute",
            "--show-toplevel",
            "--git-dir",
            "--git-common-dir",
        ],
    )?;
    let [root, own, common] = paths.lines().map(Path::new).collect::<Vec<_>>()[..] else {
        anyhow::bail!("git did not name the repository")
    };
    let main = if common.ends_with(".git") {
        common.parent().unwrap_or(common)
    } else {
        common
    };
    let branch = git(
        off_loop,
        folder,
        &["symbolic-ref", "--short", "--quiet", "HEAD"],
    )
    .ok();
    Ok(Checkout {
        root: root.into(),
        repository: if own == common { root } else { main }.into(),
        branch,
    })
}

/// `None` outside a repository. It fails only if git gives no answer in time.
pub fn checkout_if_any(off_loop: &OffLoop, folder: &Path) -> Result<Option<Checkout>> {
    if !folder
        .ancestors()
        .any(|folder| folder.join(".git").exists())
    {
        return Ok(None);
    }
    let found = checkout(off_loop, folder).ok();
    off_loop.go_on("git")?;
    Ok(found)
}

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
