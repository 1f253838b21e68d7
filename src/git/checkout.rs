//! Finds the checkout and repository that a folder is in, and the base of its branch.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::run::{Git, args};
use crate::persist::handover::Checkout;
use crate::system::{OffLoop, shell::ShellContext};

/// The git config key where cuebar records the main checkout's path. Git does not record that path
/// for a repository made with `--separate-git-dir`.
pub(super) const MAIN_CHECKOUT_KEY: &str = "cuebar.main-checkout";
/// The kinds of ref that a short name may mean, in order of preference.
const REF_PREFIXES: [&str; 3] = ["refs/heads/", "refs/remotes/", "refs/tags/"];

/// The branch, tag or commit that a checkout's branch started from and is compared with.
#[derive(Clone, Debug, PartialEq)]
pub struct Base {
    /// The short name that users see, such as `main` or `origin/main`.
    pub name: String,
    /// The unambiguous name that git is given: a full ref such as `refs/heads/main`, or a commit id.
    pub reference: String,
}

impl Base {
    pub fn new(reference: String) -> Self {
        let short = REF_PREFIXES
            .iter()
            .find_map(|it| reference.strip_prefix(it));
        let name = match short {
            Some(name) => name.to_owned(),
            None if reference.starts_with("refs/") => reference.clone(),
            None => reference.chars().take(8).collect(),
        };
        Self { name, reference }
    }

    /// Returns the base's short name if the base is a local branch.
    pub fn local_branch(&self) -> Option<&str> {
        self.reference.strip_prefix("refs/heads/")
    }
}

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
pub(super) fn common_dir(git: &Git) -> Result<String> {
    git.line(["rev-parse", "--path-format=absolute", "--git-common-dir"])
}

/// Returns the main checkout of the git folder that `git` runs in, or that folder if it has none.
fn main_checkout(git: &Git) -> Result<PathBuf> {
    let common_dir = &git.folder;
    if common_dir.ends_with(".git")
        && let Some(parent) = common_dir.parent()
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

/// Returns the git config key where cuebar records a branch's base.
pub(super) fn base_key(branch: &str) -> String {
    format!("branch.{branch}.cuebar-base")
}

pub(super) fn recorded_base(git: &Git, branch: &str) -> Result<Option<String>> {
    git.query(["config", "--get", &base_key(branch)])
}

/// Gives each branch whose base is `merged` the base of `merged` instead, so that `merged` can be deleted.
pub(super) fn reparent_child_branches(git: &Git, merged: &str) -> Result<()> {
    let base = recorded_base(git, merged)?;
    let entries = git.query(["config", "--get-regexp", r"^branch\..*\.cuebar-base$"])?;
    let (entries, suffix) = (entries.unwrap_or_default(), format!(" refs/heads/{merged}"));
    for key in entries.lines().filter_map(|it| it.strip_suffix(&suffix)) {
        match &base {
            Some(base) => git.run(["config", key, base])?,
            None => git.run(["config", "--unset", key])?,
        }
    }
    Ok(())
}

/// Returns the base of the checkout that `git`'s folder is in. See [`base_of`].
pub(super) fn current_base(git: &Git) -> Result<Option<Base>> {
    base_of(git, &current_checkout(git)?)
}

/// Returns a checkout's base: the first that exists of the recorded base, the main checkout's branch
/// and the branch's upstream. A main checkout has only its upstream.
pub(super) fn base_of(git: &Git, checkout: &Checkout) -> Result<Option<Base>> {
    let git = &git.at(&checkout.root);
    let own_ref = checkout.branch.as_deref().map(branch_ref);
    let usable = |reference: Option<String>| match reference {
        None => Ok(None),
        Some(it) if it.is_empty() || Some(&it) == own_ref.as_ref() => Ok(None),
        Some(it) if it.starts_with("refs/") => Ok(commit_id(git, &it)?.map(|_| Base::new(it))),
        Some(it) => resolve_base(git, &it),
    };
    if checkout.root != checkout.repository {
        if let Some(branch) = &checkout.branch
            && let Some(base) = usable(recorded_base(git, branch)?)?
        {
            return Ok(Some(base));
        }
        let main_branch = current_branch(&git.at(&checkout.repository))?;
        if let Some(base) = usable(main_branch.as_deref().map(branch_ref))? {
            return Ok(Some(base));
        }
    }
    let Some(own_ref) = &own_ref else {
        return Ok(None);
    };
    let upstream = git.line(["for-each-ref", "--count=1", "--format=%(upstream)", own_ref])?;
    usable(Some(upstream))
}

/// Resolves a name that the user gave to a branch, a remote branch, a tag or a commit, in that order.
pub(super) fn resolve_base(git: &Git, name: &str) -> Result<Option<Base>> {
    for prefix in REF_PREFIXES {
        let reference = format!("{prefix}{}", name.strip_prefix(prefix).unwrap_or(name));
        let found = git.query(["show-ref", "--verify", "--quiet", &reference])?;
        if found.is_some() {
            return Ok(Some(Base::new(reference)));
        }
    }
    Ok(commit_id(git, name)?.map(Base::new))
}
