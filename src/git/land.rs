//! Lands a branch. The merge is worked out apart from any checkout, and the base then only moves
//! forward to it, so a conflict or a crash leaves nothing half merged.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::checkout::{
    Base, Checkout, base_of_checkout, checkout, commit_of, recorded_base, resolve,
};
use super::history::{adds_nothing, ahead_and_behind, as_if_merged, is_ancestor, merged, tree_of};
use super::lock::RepositoryLock;
use super::run::{ask, bytes, command_as, git, names, printed};
use super::undo::Undo;
use super::{pull_request, worktrees};
use crate::protocol::{Landing, some_of};
use crate::system::OffLoop;

const MOST_SUBJECTS: usize = 50;
const MOVING: Duration = Duration::from_secs(300);

pub struct Plan {
    pub landing: Landing,
    pub root: PathBuf,
    /// Where the base is checked out.
    pub base_root: Option<PathBuf>,
    base: Base,
    base_commit: String,
    /// The base, with an earlier squash of this branch counted as a merge.
    since: String,
    pub tip: String,
    tree: String,
}

pub fn plan(off_loop: &OffLoop, folder: &Path) -> Result<Plan> {
    let here = checkout(off_loop, folder)?;
    ensure!(
        here.root != here.repository,
        "{} is a main checkout, not a worktree",
        here.root.display()
    );
    let branch = here
        .branch
        .clone()
        .context("the worktree is on no branch; if it is in a rebase, finish that first")?;
    let base = local_base(off_loop, &here)?;
    let commit = |name: &str| {
        commit_of(off_loop, folder, name)?.with_context(|| format!("{name} has no commit"))
    };
    let (base_commit, tip) = (commit(&base.reference)?, commit("HEAD")?);
    let (mut ahead, behind) = ahead_and_behind(off_loop, folder, &base_commit)?;
    let mut since = base_commit.clone();
    if let Some(squashed) = earlier_squash(off_loop, folder, &branch, (&base_commit, &tip))? {
        since = as_if_merged(off_loop, folder, &base_commit, &squashed)?;
        (ahead, _) = ahead_and_behind(off_loop, folder, &since)?;
    }
    let (tree, conflicts) = merged(off_loop, folder, &since, &tip)?;
    let (most, range) = (
        format!("--max-count={MOST_SUBJECTS}"),
        format!("{since}..{tip}"),
    );
    let listed = worktrees::list(off_loop, &here.repository)?;
    let has_base = |it: &&worktrees::Listed| {
        it.branch.is_some() && it.branch.as_deref() == base.branch() && it.path.is_dir()
    };
    let mut plan = Plan {
        landing: Landing {
            is_landed: conflicts.is_empty() && tree == tree_of(off_loop, folder, &base_commit)?,
            commits: names(
                off_loop,
                folder,
                &[
                    "log",
                    "-z",
                    "--no-merges",
                    "--no-show-signature",
                    "--format=%s",
                    &most,
                    &range,
                ],
            )?,
            uncommitted: worktrees::status(off_loop, &here.root, &[])?.uncommitted,
            remote: pull_request::remote_of(off_loop, folder, &branch)?,
            base: base.name.clone(),
            obstacle: None,
            branch,
            ahead,
            behind,
            conflicts,
        },
        base_root: listed.iter().find(has_base).map(|it| it.path.clone()),
        root: here.root,
        base,
        base_commit,
        since,
        tip,
        tree,
    };
    plan.landing.obstacle = plan.obstacle(off_loop, &listed)?;
    Ok(plan)
}

/// Where a checkout's branch stands.
#[derive(Clone, Default)]
pub struct BranchPosition {
    pub head: Option<String>,
    /// It had commits of its own, its base has them all, and nothing is uncommitted.
    pub is_landed: bool,
}

pub fn branch_position(off_loop: &OffLoop, root: &Path) -> Result<BranchPosition> {
    let here = checkout(off_loop, root)?;
    let head = commit_of(off_loop, root, "HEAD")?;
    let is_landed = match &head {
        Some(head) if here.root != here.repository => {
            is_landed(off_loop, &here, head).unwrap_or(false)
        }
        _ => false,
    };
    Ok(BranchPosition { head, is_landed })
}

fn is_landed(off_loop: &OffLoop, here: &Checkout, head: &str) -> Result<bool> {
    let root = &here.root;
    // Each worktree has a reflog of its own, which tells its commits from those that it pulled in.
    let reflog = [
        "log",
        "-g",
        "-1",
        "--format=%H",
        "--grep-reflog=^\\(commit\\|cherry-pick\\|revert\\|am\\)",
        "HEAD",
        "--",
    ];
    let own = git(off_loop, root, &reflog)?;
    if own.is_empty() {
        return Ok(false);
    }
    let base = local_base(off_loop, here)?.reference;
    let has = |commit: &str| super::history::is_contained(off_loop, root, &base, commit);
    // A branch that was reset to its base has lost its commits, and not landed them.
    Ok(has(head)?
        && (own == head || has(&own)?)
        && worktrees::status(off_loop, root, &[])?
            .uncommitted
            .is_empty())
}

/// Each value is a tip of the branch, and the commit that it was squashed into.
fn squashes_key(branch: &str) -> String {
    format!("branch.{branch}.cuebar-squashed")
}

/// The latest commit of the branch that was squashed into the base, if the base still has all of it,
/// and the branch has not merged that squash.
fn earlier_squash(
    off_loop: &OffLoop,
    folder: &Path,
    branch: &str,
    (base, tip): (&str, &str),
) -> Result<Option<String>> {
    let noted = ask(
        off_loop,
        folder,
        &["config", "--get-all", &squashes_key(branch)],
    )?
    .unwrap_or_default();
    // A commit that never landed may have been pruned since.
    let leads_to = |one, other| is_ancestor(off_loop, folder, one, other).unwrap_or(false);
    let mut squashes = noted.lines().rev().filter_map(|line| line.split_once(' '));
    let Some((squashed, into)) =
        squashes.find(|(squashed, into)| leads_to(squashed, tip) && leads_to(into, base))
    else {
        return Ok(None);
    };
    let stands = adds_nothing(off_loop, folder, base, squashed)?;
    Ok((stands && !leads_to(into, tip)).then(|| squashed.to_owned()))
}

/// A branch that started from `origin/main` lands in `main`.
pub(super) fn local_base(off_loop: &OffLoop, here: &Checkout) -> Result<Base> {
    if let Some(branch) = &here.branch
        && let Some(recorded) = recorded_base(off_loop, &here.root, branch)?
    {
        ensure!(
            resolve(off_loop, &here.root, &recorded)?.is_some(),
            "the base of {branch}, {}, is gone; choose another in New agent, or with `cuebar run --worktree {branch} --base REF`",
            Base::new(recorded).name
        );
    }
    let base = base_of_checkout(off_loop, here)?.context(
        "the branch has no base; give it one with `cuebar run --worktree BRANCH --base REF`",
    )?;
    let remote = base
        .reference
        .strip_prefix("refs/remotes/")
        .and_then(|name| name.split_once('/'));
    let local = remote
        .filter(|(_, name)| Some(*name) != here.branch.as_deref())
        .map(|(_, name)| format!("refs/heads/{name}"));
    match local {
        Some(local) if commit_of(off_loop, &here.root, &local)?.is_some() => Ok(Base::new(local)),
        _ => Ok(base),
    }
}

impl Plan {
    fn obstacle(&self, off_loop: &OffLoop, listed: &[worktrees::Listed]) -> Result<Option<String>> {
        let Landing {
            branch,
            base,
            uncommitted,
            conflicts,
            ..
        } = &self.landing;
        let why = if !uncommitted.is_empty() {
            format!(
                "{branch} has uncommitted work, which would not land: {}",
                some_of(uncommitted)
            )
        } else if !conflicts.is_empty() {
            format!("{branch} conflicts with {base} in {}", some_of(conflicts))
        } else if self.landing.is_landed {
            format!("{base} has all that {branch} has")
        } else if self.base.branch().is_none() {
            format!("its base, {base}, is no local branch")
        } else if let Some(busy) = listed
            .iter()
            .find(|it| it.branch.is_none() && self.is_rebased_in(off_loop, &it.path))
        {
            format!(
                "{base} is in the middle of a rebase in {}",
                busy.path.display()
            )
        } else if let Some(root) = &self.base_root {
            let harmed = self.harmed_in(off_loop, root)?;
            if harmed.is_empty() {
                return Ok(None);
            }
            format!(
                "{} has uncommitted work in files that would change: {}",
                root.display(),
                some_of(&harmed)
            )
        } else {
            return Ok(None);
        };
        Ok(Some(why))
    }

    fn is_rebased_in(&self, off_loop: &OffLoop, root: &Path) -> bool {
        let Ok(own) = git(off_loop, root, &["rev-parse", "--absolute-git-dir"]) else {
            return false;
        };
        ["rebase-merge", "rebase-apply"].iter().any(|kind| {
            let name = std::fs::read_to_string(Path::new(&own).join(kind).join("head-name"));
            name.is_ok_and(|name| name.trim() == self.base.reference)
        })
    }

    fn harmed_in(&self, off_loop: &OffLoop, root: &Path) -> Result<Vec<String>> {
        let changing = [
            "diff-tree",
            "-r",
            "-z",
            "--name-only",
            "--no-renames",
            &self.base_commit,
            &self.tree,
        ];
        let changing: BTreeSet<_> = names(off_loop, root, &changing)?.into_iter().collect();
        let mut edited = worktrees::status(
            off_loop,
            root,
            &["--untracked-files=all", "--ignore-submodules=all"],
        )?
        .uncommitted;
        edited.retain(|name| changing.contains(name));
        Ok(edited)
    }

    /// Waits for its turn in the repository, and lands on the base as it is then. Returns what was
    /// done, in words.
    pub fn land(
        &self,
        off_loop: &OffLoop,
        squash: bool,
        env: &BTreeMap<String, String>,
    ) -> Result<String> {
        let _lock = RepositoryLock::acquire(off_loop, &self.root)?;
        let current = plan(off_loop, &self.root)?;
        if let Some(why) = &current.landing.obstacle {
            anyhow::bail!("nothing was landed: {why}");
        }
        ensure!(
            current.tip == self.tip,
            "nothing was landed: {} has changed meanwhile",
            self.landing.branch
        );
        current.merge(off_loop, squash, env)
    }

    fn merge(
        &self,
        off_loop: &OffLoop,
        squash: bool,
        env: &BTreeMap<String, String>,
    ) -> Result<String> {
        let Landing {
            branch,
            base,
            ahead,
            behind,
            ..
        } = &self.landing;
        let setting = |key: &str| ask(off_loop, &self.root, &["config", "--type=bool-or-str", key]);
        let forwards = setting("merge.ff")?;
        let is_forward = !squash && *behind == 0 && forwards.as_deref() != Some("false");
        ensure!(
            squash || is_forward || forwards.as_deref() != Some("only"),
            "{base} has moved on, and your git has merge.ff = only; squash, or have {branch} rebased first"
        );
        let landed = if is_forward {
            self.tip.clone()
        } else {
            let mut commit = command_as(&self.root, env);
            commit.args([
                "commit-tree",
                &self.tree,
                "-p",
                &self.base_commit,
                "-m",
                &self.message(off_loop, squash)?,
            ]);
            if !squash {
                commit.args(["-p", &self.tip]);
            }
            if setting("commit.gpgSign")?.as_deref() == Some("true") {
                commit.arg("-S");
            }
            printed(off_loop, &mut commit)?
        };
        if squash {
            let note = format!("{} {landed}", self.tip);
            git(
                off_loop,
                &self.root,
                &["config", "--add", &squashes_key(branch), &note],
            )
            .context("nothing was landed")?;
        }
        self.move_base_to(&landed, env)
            .context("nothing was landed")?;
        let (verb, noun) = (
            if squash { "Squashed" } else { "Merged" },
            if *ahead == 1 { "commit" } else { "commits" },
        );
        Ok(format!(
            "{verb} {ahead} {noun} of {branch} into {base}, now at {}",
            &landed[..8]
        ))
    }

    fn message(&self, off_loop: &OffLoop, squash: bool) -> Result<String> {
        let Landing {
            branch,
            base,
            commits,
            ..
        } = &self.landing;
        let range = format!("{}..{}", self.since, self.tip);
        Ok(match commits.as_slice() {
            _ if !squash => format!("Merge branch '{branch}' into {base}"),
            [_] => git(
                off_loop,
                &self.root,
                &[
                    "log",
                    "--no-merges",
                    "--no-show-signature",
                    "--format=%B",
                    &range,
                ],
            )?,
            all => {
                let list: String = all
                    .iter()
                    .rev()
                    .map(|subject| format!("\n* {subject}"))
                    .collect();
                format!(
                    "{}\n\nSquashed from {branch}:\n{list}",
                    all.last().unwrap_or(branch)
                )
            }
        })
    }

    fn move_base_to(&self, landed: &str, env: &BTreeMap<String, String>) -> Result<()> {
        // Not even a shutdown may end git while it writes the base's files.
        let off_loop = &OffLoop::new(MOVING, Default::default());
        let (reference, before) = (&self.base.reference, &self.base_commit);
        let Some(root) = &self.base_root else {
            return git(
                off_loop,
                &self.root,
                &["update-ref", "-m", "cuebar land", reference, landed, before],
            )
            .map(drop);
        };
        let head = ask(off_loop, root, &["symbolic-ref", "--quiet", "HEAD"])?;
        ensure!(
            head.as_ref() == Some(reference),
            "{} has just left {}",
            root.display(),
            self.base.name
        );
        let staged = git(off_loop, root, &["write-tree"])?;
        let undo = Undo::prepare(off_loop, root, before, landed)?;
        // The person's options for merges into this branch could turn it into another kind.
        let options = format!("branch.{}.mergeOptions=", self.base.name);
        let forward = [
            "-c",
            &options,
            "merge",
            "--quiet",
            "--ff-only",
            "--no-autostash",
            "--no-overwrite-ignore",
            landed,
        ];
        let Err(error) = bytes(off_loop, command_as(root, env).args(forward)) else {
            return Ok(());
        };
        // Git writes the files first and moves the branch last, and may have ended in between or after.
        let now = commit_of(off_loop, root, reference)?;
        if now.as_deref() == Some(landed) {
            return Ok(());
        }
        if now.as_ref() == Some(before)
            && git(off_loop, root, &["write-tree"]).is_ok_and(|now| now != staged)
        {
            git(off_loop, root, &["read-tree", "-m", "-u", landed, before])?;
        }
        if now.as_ref() == Some(before) {
            let left = undo.run(off_loop, env)?;
            ensure!(
                left.is_empty(),
                "{error:#}; these differ from {} and were left as they are: {}",
                self.base.name,
                some_of(&left)
            );
        }
        Err(error)
    }
}
