//! Which checkout a folder is in, and what its branch is measured against.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::run::{ask, git};
use crate::system::{OffLoop, shell::Place};

/// Git does not know where the main checkout of a separate git folder is, so cuebar notes it.
pub(super) const MAIN_CHECKOUT_KEY: &str = "cuebar.main-checkout";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkout {
    pub root: PathBuf,
    /// The main checkout, or a bare repository. It differs from `root` in a linked worktree.
    pub repository: PathBuf,
    pub branch: Option<String>,
}

/// The branch that a checkout started from, and lands in.
#[derive(Clone, Debug, PartialEq)]
pub struct Base {
    /// For people: `main` or `origin/main`.
    pub name: String,
    /// For git, since a tag may have the same name: `refs/heads/main`. A base that is no branch is
    /// a tag's full name, or a commit's id.
    pub reference: String,
}

impl Base {
    pub(super) fn new(reference: String) -> Self {
        let short = ["refs/heads/", "refs/remotes/", "refs/tags/"]
            .iter()
            .find_map(|prefix| reference.strip_prefix(prefix));
        let name = match short {
            Some(name) => name.to_owned(),
            None if reference.starts_with("refs/") => reference.clone(),
            None => reference.chars().take(8).collect(),
        };
        Self { name, reference }
    }

    /// Its name, if it is a local branch.
    pub fn branch(&self) -> Option<&str> {
        self.reference.strip_prefix("refs/heads/")
    }
}

pub fn checkout(off_loop: &OffLoop, folder: &Path) -> Result<Checkout> {
    let arguments = [
        "rev-parse",
        "--path-format=absolute",
        "--show-toplevel",
        "--git-dir",
        "--git-common-dir",
    ];
    let paths = git(off_loop, folder, &arguments)?;
    let [root, own, common] = paths.lines().map(Path::new).collect::<Vec<_>>()[..] else {
        bail!("git did not name the repository")
    };
    let repository = if own == common {
        root.into()
    } else {
        main_checkout(off_loop, common)?
    };
    Ok(Checkout {
        root: root.into(),
        repository,
        branch: branch_of(off_loop, folder)?,
    })
}

/// The main checkout, or the bare repository, that `folder` belongs to. It need not be in a checkout.
pub fn repository_of(off_loop: &OffLoop, folder: &Path) -> Result<PathBuf> {
    if let Ok(here) = checkout(off_loop, folder) {
        return Ok(here.repository);
    }
    let arguments = ["rev-parse", "--path-format=absolute", "--git-common-dir"];
    main_checkout(off_loop, Path::new(&git(off_loop, folder, &arguments)?))
}

/// Returns the path that identifies a folder's project: its repository, or else the folder itself.
pub fn project_root(off_loop: &OffLoop, folder: &Path) -> PathBuf {
    repository_of(off_loop, folder).unwrap_or_else(|_| folder.to_owned())
}

/// Looks up the branch and repository of `folder`, for the variables of a pane's shell commands.
pub fn shell_place(off_loop: &OffLoop, pane: String, folder: PathBuf) -> Place {
    let checkout = checkout_if_any(off_loop, &folder).ok().flatten();
    let (repository, branch) = checkout.map(|it| (it.repository, it.branch)).unzip();
    Place::new(pane, folder, repository, branch.flatten())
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

/// The main checkout of the git folder `common`, or that folder if it has none.
pub(super) fn main_checkout(off_loop: &OffLoop, common: &Path) -> Result<PathBuf> {
    if let Some(parent) = common.parent().filter(|_| common.ends_with(".git")) {
        return Ok(parent.into());
    }
    for key in ["core.worktree", MAIN_CHECKOUT_KEY] {
        let Some(noted) = ask(off_loop, common, &["config", "--local", "--get", key])? else {
            continue;
        };
        let noted = common.join(noted);
        let its_own = git(off_loop, &noted, &["rev-parse", "--absolute-git-dir"]);
        if its_own.is_ok_and(|own| Path::new(&own) == common) {
            return Ok(noted.canonicalize()?);
        }
    }
    Ok(common.into())
}

pub(super) fn branch_of(off_loop: &OffLoop, folder: &Path) -> Result<Option<String>> {
    // `--short` would say `heads/v1` if there is a tag `v1` too.
    let head = ask(off_loop, folder, &["symbolic-ref", "--quiet", "HEAD"])?;
    Ok(head.and_then(|head| Some(head.strip_prefix("refs/heads/")?.to_owned())))
}

/// The id of the commit that `name` stands for, if any.
pub(super) fn commit_of(off_loop: &OffLoop, folder: &Path, name: &str) -> Result<Option<String>> {
    let commit = format!("{name}^{{commit}}");
    let arguments = [
        "rev-parse",
        "--verify",
        "--quiet",
        "--end-of-options",
        &commit,
    ];
    ask(off_loop, folder, &arguments)
}

pub(super) fn base_key(branch: &str) -> String {
    format!("branch.{branch}.cuebar-base")
}

pub(super) fn recorded_base(
    off_loop: &OffLoop,
    folder: &Path,
    branch: &str,
) -> Result<Option<String>> {
    ask(off_loop, folder, &["config", "--get", &base_key(branch)])
}

/// Gives the branches that started from a merged one the base of that one.
pub(super) fn hand_down_base(off_loop: &OffLoop, folder: &Path, merged: &str) -> Result<()> {
    let base = recorded_base(off_loop, folder, merged)?;
    let all = ask(
        off_loop,
        folder,
        &["config", "--get-regexp", r"^branch\..*\.cuebar-base$"],
    )?
    .unwrap_or_default();
    let ending = format!(" refs/heads/{merged}");
    for key in all.lines().filter_map(|line| line.strip_suffix(&ending)) {
        match &base {
            Some(base) => git(off_loop, folder, &["config", key, base])?,
            None => git(off_loop, folder, &["config", "--unset", key])?,
        };
    }
    Ok(())
}

/// For a worktree, the base that it was made from, or else the main checkout's branch. For the main
/// checkout, its upstream. A base that is given exists.
pub fn base_of(off_loop: &OffLoop, folder: &Path) -> Result<Option<Base>> {
    base_of_checkout(off_loop, &checkout(off_loop, folder)?)
}

pub(super) fn base_of_checkout(off_loop: &OffLoop, here: &Checkout) -> Result<Option<Base>> {
    let own = here
        .branch
        .as_ref()
        .map(|name| format!("refs/heads/{name}"));
    let usable = |reference: Option<String>| -> Result<Option<Base>> {
        let Some(reference) = reference.filter(|it| !it.is_empty() && Some(it) != own.as_ref())
        else {
            return Ok(None);
        };
        if reference.starts_with("refs/") {
            let commit = commit_of(off_loop, &here.root, &reference)?;
            return Ok(commit.map(|_| Base::new(reference)));
        }
        resolve(off_loop, &here.root, &reference)
    };
    if here.root != here.repository {
        if let Some(branch) = &here.branch
            && let Some(base) = usable(recorded_base(off_loop, &here.root, branch)?)?
        {
            return Ok(Some(base));
        }
        let main = branch_of(off_loop, &here.repository)?;
        if let Some(base) = usable(main.map(|name| format!("refs/heads/{name}")))? {
            return Ok(Some(base));
        }
    }
    let Some(own) = &own else {
        return Ok(None);
    };
    let upstream = ["for-each-ref", "--count=1", "--format=%(upstream)", own];
    usable(Some(git(off_loop, &here.root, &upstream)?))
}

/// What a person means by `name`. A branch comes before a tag of the same name.
pub(super) fn resolve(off_loop: &OffLoop, folder: &Path, name: &str) -> Result<Option<Base>> {
    for prefix in ["refs/heads/", "refs/remotes/", "refs/tags/"] {
        let reference = format!("{prefix}{}", name.strip_prefix(prefix).unwrap_or(name));
        if ask(
            off_loop,
            folder,
            &["show-ref", "--verify", "--quiet", &reference],
        )?
        .is_some()
        {
            return Ok(Some(Base::new(reference)));
        }
    }
    Ok(commit_of(off_loop, folder, name)?.map(Base::new))
}
