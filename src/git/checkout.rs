//! Finds the checkout and repository that a folder is in.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::run::{Git, args};
use crate::persist::handover::Checkout;
use crate::system::{OffLoop, shell::ShellContext};

/// The git config key where cuebar records the main checkout's path. Git does not record that path
/// for a repository made with `--separate-git-dir`.
pub(super) const MAIN_CHECKOUT_KEY: &str = "cuebar.main-checkout";
/// The name of cuebar's own folder in a repository's git folder.
pub(super) const OWN_FOLDER: &str = "cuebar";

/// Returns the checkout that `git`'s folder is in, and fails if there is none.
pub(super) fn current_checkout(git: &Git) -> Result<Checkout> {
    let command = "rev-parse --path-format=absolute --show-toplevel --git-dir --git-common-dir";
    let [root, git_dir, common_dir] = &git.lines(args(command, &[]))?[..] else {
        bail!("git did not name the repository")
    };
    let repository = if Path::new(git_dir) == Path::new(common_dir) {
        root.into()
    } else {
        main_checkout(&git.at(common_dir))?
    };
    Ok(Checkout {
        root: root.into(),
        repository,
        branch: current_branch(git)?,
    })
}

/// Returns a task's checkout and its commit, with one run of git.
pub(super) fn task_checkout(git: &Git, task: &super::Task) -> Result<(Checkout, String)> {
    let Ok([tip, head]) = <[String; 2]>::try_from(git.lines([
        "rev-parse",
        "HEAD",
        "--symbolic-full-name",
        "HEAD",
    ])?) else {
        bail!("the worktree has no commit")
    };
    let checkout = Checkout {
        root: task.root.clone(),
        repository: main_checkout(&git.at(&task.common_dir))?,
        branch: head.strip_prefix("refs/heads/").map(Into::into),
    };
    Ok((checkout, tip))
}

/// Returns the checkout that `git`'s folder is in, if any. Fails only on a timeout or a shutdown.
pub fn find_checkout(git: &Git) -> Result<Option<Checkout>> {
    if !is_in_checkout(&git.folder) {
        return Ok(None);
    }
    let checkout = current_checkout(git).ok();
    git.off_loop.check_deadline("git")?;
    Ok(checkout)
}

/// Whether `folder` or one of its ancestors contains a `.git`.
pub(super) fn is_in_checkout(folder: &Path) -> bool {
    folder.ancestors().any(|it| it.join(".git").exists())
}

/// Returns the main checkout, or the bare repository, that `git`'s folder belongs to.
pub fn repository_of(git: &Git) -> Result<PathBuf> {
    match current_checkout(git) {
        Ok(checkout) => Ok(checkout.repository),
        Err(_) => main_checkout(&git.at(common_dir(git)?)),
    }
}

/// Returns the path that identifies a folder's project: its repository, or else the folder itself.
pub fn project_root(git: &Git) -> PathBuf {
    repository_of(git).unwrap_or_else(|_| git.folder.clone())
}

/// Looks up the branch and repository of `folder`, for the variables of a pane's shell commands.
pub fn shell_place(off_loop: &OffLoop, pane: String, folder: PathBuf) -> ShellContext {
    let checkout = find_checkout(&Git::new(off_loop, &folder)).ok().flatten();
    let (repository, branch) = checkout.map(|it| (it.repository, it.branch)).unzip();
    ShellContext::new(pane, folder, repository, branch.flatten())
}

/// Returns the git folder that all checkouts of the repository share.
pub fn common_dir(git: &Git) -> Result<PathBuf> {
    Ok(git
        .line(["rev-parse", "--path-format=absolute", "--git-common-dir"])?
        .into())
}

/// Returns the folder, in the git folder, that holds cuebar's files about the whole repository.
pub(super) fn own_folder(git: &Git) -> Result<PathBuf> {
    Ok(common_dir(git)?.join(OWN_FOLDER))
}

/// Returns the main checkout of the git folder that `git` runs in, or that folder if it has none.
fn main_checkout(git: &Git) -> Result<PathBuf> {
    let common_dir = &git.folder;
    if common_dir.ends_with(".git")
        && let Some(parent) = common_dir.parent()
    {
        return Ok(parent.into());
    }
    // Such as `shop/.bare`, with a file `shop/.git` that names it.
    if let Some(parent) = common_dir.parent()
        && let Ok(link) = std::fs::read_to_string(parent.join(".git"))
        && let Some(target) = link.trim_end().strip_prefix("gitdir: ")
        && parent
            .join(target)
            .canonicalize()
            .is_ok_and(|it| it == *common_dir)
    {
        return Ok(parent.into());
    }
    for key in ["core.worktree", MAIN_CHECKOUT_KEY] {
        if let Some(path) = git.query(["config", "--local", "--get", key])? {
            let candidate = git.at(common_dir.join(path));
            let git_dir = candidate.line(["rev-parse", "--absolute-git-dir"]);
            if git_dir.is_ok_and(|it| Path::new(&it) == common_dir) {
                return Ok(candidate.folder.canonicalize()?);
            }
        }
    }
    Ok(common_dir.into())
}

/// Returns the name of the checked-out branch, or `None` if HEAD is detached.
pub(super) fn current_branch(git: &Git) -> Result<Option<String>> {
    // `--short` would print `heads/v1` if there is also a tag `v1`.
    let head = git.query(["symbolic-ref", "--quiet", "HEAD"])?;
    Ok(head.and_then(|head| Some(head.strip_prefix("refs/heads/")?.to_owned())))
}

/// Returns a local branch's full ref name.
pub(super) fn branch_ref(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

/// Returns the id of the commit that `revision` names, if there is one.
pub(super) fn commit_id(git: &Git, revision: &str) -> Result<Option<String>> {
    let command = "rev-parse --verify --quiet --end-of-options";
    git.query(args(command, &[&format!("{revision}^{{commit}}")]))
}
