//! A branch's base, and that base's upstream.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::checkout::{branch_ref, commit_id, current_branch};
use super::run::{Git, args};
use super::task::Task;
use super::worktrees;
use crate::persist::handover::Checkout;

/// The kinds of ref that a short name may mean, in order of preference.
const REF_PREFIXES: [&str; 3] = ["refs/heads/", "refs/remotes/", "refs/tags/"];

/// The branch, tag or commit that a checkout's branch is compared with and lands in.
#[derive(Clone, Debug, PartialEq)]
pub struct Base {
    /// The full ref, such as `refs/heads/main`, or a commit id.
    pub reference: String,
    pub commit: String,
    /// The checkout that has this branch checked out, if any does.
    pub checkout: Option<PathBuf>,
    pub upstream: Option<Upstream>,
}

/// The remote branch that a base follows, as it was last fetched.
#[derive(Clone, Debug, PartialEq)]
pub struct Upstream {
    /// The full ref, such as `refs/remotes/origin/main`.
    pub reference: String,
    pub commit: String,
}

/// Returns the name that people see for a full ref or a commit id, such as `origin/main`.
pub fn short_name(reference: &str) -> String {
    match REF_PREFIXES
        .iter()
        .find_map(|it| reference.strip_prefix(it))
    {
        Some(name) => name.to_owned(),
        None if reference.starts_with("refs/") => reference.to_owned(),
        None => reference.chars().take(8).collect(),
    }
}

/// One line of `git for-each-ref`.
struct RefEntry {
    reference: String,
    commit: String,
    upstream: String,
    checkout: String,
}

fn list_refs(git: &Git, patterns: &[&str]) -> Result<Vec<RefEntry>> {
    let command = "for-each-ref --format=%(refname)%00%(objectname)%00%(*objectname)%00%(upstream)%00%(worktreepath)";
    let parse = |line: &String| {
        let [reference, object, peeled, upstream, checkout] =
            line.split('\0').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some(RefEntry {
            reference: reference.into(),
            commit: if peeled.is_empty() { object } else { peeled }.into(),
            upstream: upstream.into(),
            checkout: checkout.into(),
        })
    };
    Ok(git
        .lines(args(command, patterns))?
        .iter()
        .filter_map(parse)
        .collect())
}

impl Base {
    /// Looks up a full ref or a commit id, and returns `None` if it is gone. A remote branch such as
    /// `origin/main` stands for the local `main`, if there is one and it is not `own_branch`.
    pub fn find(git: &Git, reference: &str, own_branch: Option<&str>) -> Result<Option<Self>> {
        let alone = |reference: &str, commit| Self {
            reference: reference.into(),
            commit,
            checkout: None,
            upstream: None,
        };
        if !reference.starts_with("refs/") {
            return match resolve_name(git, reference)? {
                Some(full) if full.starts_with("refs/") => Self::find(git, &full, own_branch),
                commit => Ok(commit.map(|commit| alone(&commit, commit.clone()))),
            };
        }
        let remote_name = reference
            .strip_prefix("refs/remotes/")
            .and_then(|it| Some(it.split_once('/')?.1));
        let name = remote_name
            .or(reference.strip_prefix("refs/heads/"))
            .unwrap_or("HEAD");
        let (local, on_remotes) = (branch_ref(name), format!("refs/remotes/*/{name}"));
        let entries = list_refs(git, &[reference, &local, &on_remotes])?;
        let entry = |reference: &str| entries.iter().find(|it| it.reference == reference);
        let Some(named) = entry(reference) else {
            return Ok(None);
        };
        let base = entry(&local)
            .filter(|_| remote_name.is_some() && Some(name) != own_branch)
            .unwrap_or(named);
        let upstream = if remote_name.is_some() {
            reference
        } else {
            &base.upstream
        };
        let upstream_commit = match entry(upstream) {
            Some(entry) => Some(entry.commit.clone()),
            None if upstream.starts_with("refs/remotes/") => commit_id(git, upstream)?,
            None => None,
        };
        Ok(Some(Self {
            checkout: Some(PathBuf::from(&base.checkout)).filter(|it| it.is_dir()),
            upstream: upstream_commit.map(|commit| Upstream {
                reference: upstream.into(),
                commit,
            }),
            ..alone(&base.reference, base.commit.clone())
        }))
    }

    pub fn name(&self) -> String {
        short_name(&self.reference)
    }

    /// Returns the base's short name if the base is a local branch.
    pub fn local_branch(&self) -> Option<&str> {
        self.reference.strip_prefix("refs/heads/")
    }

    /// Returns the upstream, unless it is at the same commit as the base.
    pub fn differing_upstream(&self) -> Option<&Upstream> {
        self.upstream.as_ref().filter(|it| it.commit != self.commit)
    }

    /// The commits that hold other people's work: the base's, and its upstream's if that differs.
    pub fn commits(&self) -> Vec<&str> {
        let upstream = self.differing_upstream().map(|it| it.commit.as_str());
        [self.commit.as_str()].into_iter().chain(upstream).collect()
    }
}

/// Resolves a name that the person gave to a branch, a remote branch, a tag or a commit, in that order.
/// Returns the full ref, or the commit id.
pub fn resolve_name(git: &Git, name: &str) -> Result<Option<String>> {
    for prefix in REF_PREFIXES {
        let reference = format!("{prefix}{}", name.strip_prefix(prefix).unwrap_or(name));
        if git
            .query(["show-ref", "--verify", "--quiet", &reference])?
            .is_some()
        {
            return Ok(Some(reference));
        }
    }
    commit_id(git, name)
}

/// Returns the git config key that keeps a branch's base while the branch has no worktree.
fn base_key(branch: &str) -> String {
    format!("branch.{branch}.cuebar-base")
}

pub fn base_of_branch(git: &Git, branch: &str) -> Result<Option<String>> {
    git.query(["config", "--get", &base_key(branch)])
}

pub fn set_base_of_branch(git: &Git, branch: &str, reference: &str) -> Result<()> {
    git.run(["config", &base_key(branch), reference])
}

/// Records `reference` as the base of a task and of its branch.
pub fn set_base(git: &Git, task: &Task, branch: &str, reference: &str) -> Result<()> {
    task.update(git.off_loop, |task| task.base = Some(reference.to_owned()))?;
    set_base_of_branch(git, branch, reference)
}

/// Returns the base that was recorded for a task. Release 0.2.0 recorded it only for the branch that the
/// worktree was made with, which the worktree's reflog names if the agent has left it.
pub fn recorded_base(git: &Git, task: &Task, branch: Option<&str>) -> Result<Option<String>> {
    if let Some(base) = task.read(git.off_loop)?.base {
        return Ok(Some(base));
    }
    let git = &git.at(&task.root);
    let moves = git
        .lines([
            "log",
            "-g",
            "--format=%gs",
            "--grep-reflog=^checkout: ",
            "HEAD",
            "--",
        ])
        .unwrap_or_default();
    let first_branch = moves
        .last()
        .and_then(|it| it.strip_prefix("checkout: moving from ")?.split(' ').next());
    for branch in first_branch.into_iter().chain(branch) {
        if let Some(base) = base_of_branch(git, branch)? {
            return Ok(Some(base));
        }
    }
    Ok(None)
}

/// Gives `new_base` to each task and branch whose base is the branch `merged`, so that it can be deleted.
/// `git` must run in the main checkout. Returns those branches.
pub fn replace_base(git: &Git, merged: &str, new_base: &str) -> Result<Vec<String>> {
    let old_base = branch_ref(merged);
    for entry in worktrees::list(git)? {
        if let Some(task) = Task::find(git.off_loop, &entry.path) {
            task.update(git.off_loop, |task| {
                if task.base.as_ref() == Some(&old_base) {
                    task.base = Some(new_base.to_owned());
                }
            })?;
        }
    }
    let entries = git
        .query(["config", "--get-regexp", r"^branch\..*\.cuebar-base$"])?
        .unwrap_or_default();
    let suffix = format!(".cuebar-base {old_base}");
    let children: Vec<String> = entries
        .lines()
        .filter_map(|it| {
            Some(
                it.strip_prefix("branch.")?
                    .strip_suffix(&suffix)?
                    .to_owned(),
            )
        })
        .collect();
    for child in &children {
        set_base_of_branch(git, child, new_base)?;
    }
    Ok(children)
}

/// Returns the base that a checkout is compared with: the first that exists of the recorded base, the main
/// checkout's branch and the branch's upstream. A main checkout has only its upstream.
pub fn base_of(git: &Git, checkout: &Checkout) -> Result<Option<Base>> {
    let (git, branch) = (&git.at(&checkout.root), checkout.branch.as_deref());
    let own_ref = branch.map(branch_ref);
    let find = |reference: Option<String>| match reference {
        Some(it) if !it.is_empty() && Some(&it) != own_ref.as_ref() => Base::find(git, &it, branch),
        _ => Ok(None),
    };
    if let Some(task) = Task::find(git.off_loop, &checkout.root) {
        if let Some(base) = find(recorded_base(git, &task, branch)?)? {
            return Ok(Some(base));
        }
        let main_branch = current_branch(&git.at(&checkout.repository))?;
        if let Some(base) = find(main_branch.as_deref().map(branch_ref))? {
            return Ok(Some(base));
        }
    }
    let Some(own_ref) = &own_ref else {
        return Ok(None);
    };
    find(Some(git.line([
        "for-each-ref",
        "--count=1",
        "--format=%(upstream)",
        own_ref,
    ])?))
}

/// Returns the base that a task lands in. Unlike [`base_of`], it takes no other if the recorded one is gone.
pub fn landing_base(git: &Git, task: &Task, checkout: &Checkout) -> Result<Base> {
    let branch = checkout.branch.as_deref();
    let name = branch.unwrap_or("BRANCH");
    let remedy = format!("in New agent, or with `cuebar run --worktree {name} --base REF`");
    match recorded_base(git, task, branch)? {
        Some(recorded) => Base::find(git, &recorded, branch)?.with_context(|| {
            format!(
                "the base of {name}, {}, is gone; choose another {remedy}",
                short_name(&recorded)
            )
        }),
        None => base_of(git, checkout)?
            .with_context(|| format!("the branch has no base; give it one {remedy}")),
    }
}
