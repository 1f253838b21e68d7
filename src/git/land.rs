//! Lands a branch: merges or squashes it into its base. The merge commit is made outside any checkout,
//! and the base is then fast-forwarded to it, so a conflict or a crash leaves nothing half merged.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::checkout::{
    Base, base_of, branch_ref, commit_id, current_checkout, recorded_base, resolve_base,
};
use super::history::{
    ahead_and_behind, is_ancestor, is_merged, merge_is_noop, merge_tree, synthetic_merge, tree_id,
};
use super::lock::RepositoryLock;
use super::pull_request::push_remote;
use super::run::{CallerEnv, Git, args};
use super::undo::CheckoutUndo;
use super::worktrees::{self, WorktreeEntry};
use crate::persist::handover::Checkout;
use crate::protocol::{Landing, summarize_names};
use crate::system::OffLoop;

const MAX_COMMIT_SUBJECTS: usize = 50;
const FAST_FORWARD_TIMEOUT: Duration = Duration::from_secs(300);

/// The result of a trial merge of a worktree's branch into its base, with all that is needed to land it.
pub struct LandingPlan {
    /// The summary that the user sees.
    pub landing: Landing,
    /// The root folder of the worktree.
    pub root: PathBuf,
    /// The root folder of the checkout that has the base checked out, if any does.
    pub base_root: Option<PathBuf>,
    base: Base,
    base_commit: String,
    /// The commit that the trial merge used as the base: `base_commit`, or a [`synthetic_merge`] if part
    /// of the branch was squashed into the base before.
    effective_base: String,
    /// The id of the branch's latest commit.
    pub tip: String,
    merged_tree: String,
}

/// Works out what landing the branch of `git`'s worktree would do. No ref or checked-out file changes.
pub fn plan_landing(git: &Git) -> Result<LandingPlan> {
    let checkout = current_checkout(git)?;
    ensure!(
        checkout.root != checkout.repository,
        "{} is a main checkout, not a worktree",
        checkout.root.display()
    );
    let branch = checkout
        .branch
        .clone()
        .context("the worktree is on no branch; if it is in a rebase, finish that first")?;
    let base = landing_base(git, &checkout)?;
    let commit = |name| commit_id(git, name)?.with_context(|| format!("{name} has no commit"));
    let (base_commit, tip) = (commit(&base.reference)?, commit("HEAD")?);
    let (mut ahead, behind) = ahead_and_behind(git, &base_commit)?;
    let mut effective_base = base_commit.clone();
    if let Some(squashed) = earlier_squash(git, &branch, &base_commit, &tip)? {
        effective_base = synthetic_merge(git, &base_commit, &squashed)?;
        (ahead, _) = ahead_and_behind(git, &effective_base)?;
    }
    let (merged_tree, conflicts) = merge_tree(git, &effective_base, &tip)?;
    let log = "log -z --no-merges --no-show-signature --format=%s";
    let limit = format!("--max-count={MAX_COMMIT_SUBJECTS}");
    let range = format!("{effective_base}..{tip}");
    let entries = worktrees::list(&git.at(&checkout.repository))?;
    let has_base = |it: &&WorktreeEntry| {
        it.branch.is_some() && it.branch.as_deref() == base.local_branch() && it.path.is_dir()
    };
    let mut plan = LandingPlan {
        landing: Landing {
            is_landed: conflicts.is_empty() && merged_tree == tree_id(git, &base_commit)?,
            commits: git.records(args(log, &[&limit, &range]))?,
            uncommitted: worktrees::uncommitted(&git.at(&checkout.root))?,
            remote: push_remote(git, &branch)?,
            base: base.name.clone(),
            obstacle: None,
            branch,
            ahead,
            behind,
            conflicts,
        },
        base_root: entries.iter().find(has_base).map(|it| it.path.clone()),
        root: checkout.root,
        base,
        base_commit,
        effective_base,
        tip,
        merged_tree,
    };
    plan.landing.obstacle = plan.find_obstacle(git, &entries)?;
    Ok(plan)
}

/// A checkout's current commit, and whether its work has landed.
#[derive(Clone, Default)]
pub struct BranchPosition {
    /// The id of the commit at HEAD, or `None` before the first commit.
    pub head: Option<String>,
    /// Whether this is a worktree that made commits, all of which its base has, with nothing uncommitted.
    pub is_landed: bool,
}

pub fn branch_position(git: &Git) -> Result<BranchPosition> {
    let checkout = current_checkout(git)?;
    let head = commit_id(git, "HEAD")?;
    let has_landed = |head: &str| is_landed(git, &checkout, head).unwrap_or(false);
    let is_landed = checkout.root != checkout.repository && head.as_deref().is_some_and(has_landed);
    Ok(BranchPosition { head, is_landed })
}

fn is_landed(git: &Git, checkout: &Checkout, head: &str) -> Result<bool> {
    let git = &git.at(&checkout.root);
    // Each worktree has its own reflog, which tells the commits made there from those that were pulled in.
    let made_here = r"--grep-reflog=^\(commit\|cherry-pick\|revert\|am\)";
    let last_made = git.line(["log", "-g", "-1", "--format=%H", made_here, "HEAD", "--"])?;
    if last_made.is_empty() {
        return Ok(false);
    }
    let base = landing_base(git, checkout)?.reference;
    // HEAD alone is not enough: a branch that was reset to its base has lost its commits, not landed them.
    Ok(is_merged(git, &base, head)?
        && (last_made == head || is_merged(git, &base, &last_made)?)
        && worktrees::uncommitted(git)?.is_empty())
}

/// Returns the git config key that lists a branch's squashes, each as `BRANCH_TIP SQUASH_COMMIT`.
fn squashes_key(branch: &str) -> String {
    format!("branch.{branch}.cuebar-squashed")
}

/// Returns the latest commit of the branch that was squashed into the base, provided that the base still
/// has all of its changes and the branch has not merged the squash commit back.
fn earlier_squash(git: &Git, branch: &str, base: &str, tip: &str) -> Result<Option<String>> {
    let recorded = git.query(["config", "--get-all", &squashes_key(branch)])?;
    let recorded = recorded.unwrap_or_default();
    // Errors are ignored, because the squash commit of a failed landing may have been pruned.
    let leads_to = |one, other| is_ancestor(git, one, other).unwrap_or(false);
    let mut squashes = recorded.lines().rev().filter_map(|it| it.split_once(' '));
    let Some((squashed, into)) =
        squashes.find(|(squashed, into)| leads_to(squashed, tip) && leads_to(into, base))
    else {
        return Ok(None);
    };
    let is_still_in_base = merge_is_noop(git, base, squashed)?;
    Ok((is_still_in_base && !leads_to(into, tip)).then(|| squashed.to_owned()))
}

/// Returns the base that a branch lands in. For the base `origin/main` that is `main`, if `main` exists.
fn landing_base(git: &Git, checkout: &Checkout) -> Result<Base> {
    let git = &git.at(&checkout.root);
    if let Some(branch) = &checkout.branch
        && let Some(recorded) = recorded_base(git, branch)?
    {
        ensure!(
            resolve_base(git, &recorded)?.is_some(),
            "the base of {branch}, {}, is gone; choose another in New agent, or with `cuebar run --worktree {branch} --base REF`",
            Base::new(recorded).name
        );
    }
    let base = base_of(git, checkout)?.context(
        "the branch has no base; give it one with `cuebar run --worktree BRANCH --base REF`",
    )?;
    if let Some(remote_branch) = base.reference.strip_prefix("refs/remotes/")
        && let Some((_, name)) = remote_branch.split_once('/')
        && Some(name) != checkout.branch.as_deref()
        && commit_id(git, &branch_ref(name))?.is_some()
    {
        return Ok(Base::new(branch_ref(name)));
    }
    Ok(base)
}

impl LandingPlan {
    /// Returns the reason why the branch cannot land now, as a message for the user.
    fn find_obstacle(&self, git: &Git, entries: &[WorktreeEntry]) -> Result<Option<String>> {
        let (landing, branch, base) = (&self.landing, &self.landing.branch, &self.landing.base);
        let is_rebasing =
            |it: &&WorktreeEntry| it.branch.is_none() && self.is_rebasing_base(&git.at(&it.path));
        let reason = if !landing.uncommitted.is_empty() {
            let files = summarize_names(&landing.uncommitted);
            format!("{branch} has uncommitted work, which would not land: {files}")
        } else if !landing.conflicts.is_empty() {
            let files = summarize_names(&landing.conflicts);
            format!("{branch} conflicts with {base} in {files}")
        } else if landing.is_landed {
            format!("{base} has all that {branch} has")
        } else if self.base.local_branch().is_none() {
            format!("its base, {base}, is no local branch")
        } else if let Some(rebasing) = entries.iter().find(is_rebasing) {
            let folder = rebasing.path.display();
            format!("{base} is in the middle of a rebase in {folder}")
        } else if let Some(root) = &self.base_root
            && let files = self.overwritten_edits(&git.at(root))?
            && !files.is_empty()
        {
            let (root, files) = (root.display(), summarize_names(&files));
            format!("{root} has uncommitted work in files that would change: {files}")
        } else {
            return Ok(None);
        };
        Ok(Some(reason))
    }

    /// Whether the base branch is being rebased in `git`'s checkout.
    fn is_rebasing_base(&self, git: &Git) -> bool {
        let Ok(git_dir) = git.line(["rev-parse", "--absolute-git-dir"]) else {
            return false;
        };
        ["rebase-merge", "rebase-apply"].iter().any(|kind| {
            let name = std::fs::read_to_string(Path::new(&git_dir).join(kind).join("head-name"));
            name.is_ok_and(|name| name.trim() == self.base.reference)
        })
    }

    /// Returns the uncommitted files in `git`'s checkout that landing would also change.
    fn overwritten_edits(&self, git: &Git) -> Result<Vec<String>> {
        let command = "diff-tree -r -z --name-only --no-renames";
        let changing = git.records(args(command, &[&self.base_commit, &self.merged_tree]))?;
        let changing = BTreeSet::from_iter(changing);
        let options = ["--untracked-files=all", "--ignore-submodules=all"];
        let mut edited = worktrees::status(git, &options)?.uncommitted;
        edited.retain(|name| changing.contains(name));
        Ok(edited)
    }

    /// Locks the repository, plans again in case the base has moved, and lands the branch. Returns a
    /// message for the user. Fails if the branch itself has moved since this plan was made.
    pub fn land(&self, off_loop: &OffLoop, squash: bool, env: &CallerEnv) -> Result<String> {
        let git = &Git::new(off_loop, &self.root);
        let _lock = RepositoryLock::acquire(git)?;
        let current = plan_landing(git)?;
        if let Some(why) = &current.landing.obstacle {
            anyhow::bail!("nothing was landed: {why}");
        }
        ensure!(
            current.tip == self.tip,
            "nothing was landed: {} has changed meanwhile",
            self.landing.branch
        );
        current.merge(&git.at(&current.root), squash, env)
    }

    /// Makes the merge or squash commit, unless a fast-forward will do, and moves the base to it.
    fn merge(&self, git: &Git, squash: bool, env: &CallerEnv) -> Result<String> {
        let (landing, branch, base) = (&self.landing, &self.landing.branch, &self.landing.base);
        let setting = |key: &str| git.query(["config", "--type=bool-or-str", key]);
        let merge_ff = setting("merge.ff")?.unwrap_or_default();
        let is_fast_forward = !squash && landing.behind == 0 && merge_ff != "false";
        ensure!(
            squash || is_fast_forward || merge_ff != "only",
            "{base} has moved on, and your git has merge.ff = only; squash, or have {branch} rebased first"
        );
        let landed = if is_fast_forward {
            self.tip.clone()
        } else {
            let (tree, message) = (&self.merged_tree, self.commit_message(git, squash)?);
            let mut commit = vec!["commit-tree", tree, "-p", &self.base_commit, "-m", &message];
            if !squash {
                commit.extend(["-p", &self.tip]);
            }
            if setting("commit.gpgSign")?.as_deref() == Some("true") {
                commit.push("-S");
            }
            git.with_env(env).line(commit)?
        };
        if squash {
            let record = format!("{} {landed}", self.tip);
            git.run(["config", "--add", &squashes_key(branch), &record])
                .context("nothing was landed")?;
        }
        self.fast_forward_base(&landed, env)
            .context("nothing was landed")?;
        let (ahead, short_id) = (landing.ahead, &landed[..8]);
        let verb = if squash { "Squashed" } else { "Merged" };
        let noun = if ahead == 1 { "commit" } else { "commits" };
        Ok(format!(
            "{verb} {ahead} {noun} of {branch} into {base}, now at {short_id}"
        ))
    }

    fn commit_message(&self, git: &Git, squash: bool) -> Result<String> {
        let Landing { branch, base, .. } = &self.landing;
        if !squash {
            return Ok(format!("Merge branch '{branch}' into {base}"));
        }
        let subjects = &self.landing.commits;
        if subjects.len() == 1 {
            let command = "log --no-merges --no-show-signature --format=%B";
            let range = format!("{}..{}", self.effective_base, self.tip);
            return git.line(args(command, &[&range]));
        }
        let title = subjects.last().unwrap_or(branch);
        let list = String::from_iter(subjects.iter().rev().map(|it| format!("\n* {it}")));
        Ok(format!("{title}\n\nSquashed from {branch}:\n{list}"))
    }

    /// Moves the base branch to the commit `landed`, and updates the checkout that has the base, if any.
    /// If git fails midway, the files that it wrote are restored.
    fn fast_forward_base(&self, landed: &str, env: &CallerEnv) -> Result<()> {
        // A separate deadline that ignores shutdown: git must not be killed while it writes the base's files.
        let off_loop = &OffLoop::new(FAST_FORWARD_TIMEOUT, Default::default());
        let (Base { name, reference }, before) = (&self.base, &self.base_commit);
        let Some(root) = &self.base_root else {
            let git = Git::new(off_loop, &self.root);
            return git.run(["update-ref", "-m", "cuebar land", reference, landed, before]);
        };
        let git = &Git::new(off_loop, root);
        let head = git.query(["symbolic-ref", "--quiet", "HEAD"])?;
        let is_on_base = head.as_ref() == Some(reference);
        ensure!(is_on_base, "{} has just left {name}", root.display());
        let staged = git.line(["write-tree"])?;
        let undo = CheckoutUndo::prepare(git, before, landed)?;
        // The user's `mergeOptions` for this branch could turn the fast-forward into another kind of merge.
        let no_options = format!("branch.{name}.mergeOptions=");
        let merging = git.with_env(env).with_setting(&no_options);
        let command = "merge --quiet --ff-only --no-autostash --no-overwrite-ignore";
        let Err(error) = merging.run(args(command, &[landed])) else {
            return Ok(());
        };
        // Git writes the files first and moves the branch last. It may have died between or after those.
        let current = commit_id(git, reference)?;
        if current.as_deref() == Some(landed) {
            return Ok(());
        }
        if current.as_ref() == Some(before) {
            if git.line(["write-tree"]).is_ok_and(|tree| tree != staged) {
                git.run(["read-tree", "-m", "-u", landed, before])?;
            }
            let unrestored = undo.restore(&git.with_env(env))?;
            ensure!(
                unrestored.is_empty(),
                "{error:#}; these differ from {name} and were left as they are: {}",
                summarize_names(&unrestored)
            );
        }
        Err(error)
    }
}
