//! Works out what landing a task would do, and what stands in its way. No ref or file changes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::base_move::{FileChange, changes_between, obstacle_in_checkout};
use super::position::merged_into;
use crate::git::base::{Base, landing_base, short_name};
use crate::git::checkout::task_checkout;
use crate::git::config::GitConfig;
use crate::git::history::{count_commits, is_ancestor, merge_is_noop, merge_tree, synthetic_merge};
use crate::git::run::{CallerEnv, Git, args, lossy};
use crate::git::task::Task;
use crate::git::{fetch, pull_request, worktrees};
use crate::protocol::{Landing, summarize_names};

/// How many commits' subjects a plan lists.
const MAX_COMMIT_SUBJECTS: usize = 50;

/// The result of a trial merge of a task's branch into its base, with all that is needed to land it.
pub struct LandingPlan {
    /// The summary that the person sees.
    pub landing: Landing,
    pub task: Task,
    /// The repository's main checkout, or its git folder if it is bare.
    pub repository: PathBuf,
    /// The root folder of the checkout that has the base checked out, if any does.
    pub base_root: Option<PathBuf>,
    /// Where Pull request would push the branch.
    pub push: Option<pull_request::Push>,
    pub(in crate::git) base: Base,
    pub(super) config: GitConfig,
    /// The first parent of the new commit. It is the base's commit, or a later one of its upstream that
    /// the branch has, so that a squash holds nobody else's work.
    pub(super) parent: String,
    /// The commits whose history is not the task's own.
    pub(super) excluded: Vec<String>,
    /// Why the branch can be merged but not squashed.
    pub(super) squash_obstacle: Option<String>,
    pub(super) merged_tree: String,
    /// The files that differ between the base's commit and `merged_tree`.
    pub(super) changes: Vec<FileChange>,
}

/// Fetches the upstream of the base of `git`'s task.
pub fn fetch_base(git: &Git, env: &CallerEnv) -> Result<()> {
    let task = Task::require(git.off_loop, &git.folder)?;
    // A task whose base is gone has nothing to fetch, and its plan says why.
    let base = match task.read(git.off_loop)?.base {
        Some(reference) => Base::find(git, &reference, None)?,
        None => landing_base(git, &task, &task_checkout(git, &task)?.0).ok(),
    };
    base.map_or(Ok(()), |base| fetch::fetch_upstream(git, &base, env))
}

/// Plans the landing of `git`'s task. Without `refuses_markers`, conflict markers are no obstacle.
pub fn plan_landing(git: &Git, refuses_markers: bool) -> Result<LandingPlan> {
    let task = Task::require(git.off_loop, &git.folder)?;
    let git = &git.at(&task.root);
    let (uncommitted, merged) = git.in_parallel(
        || worktrees::status(git, &["--untracked-files=all"]),
        || merge_in_memory(git, task.clone()),
    );
    let mut plan = merged?;
    plan.landing.uncommitted = uncommitted?.uncommitted;
    let (markers, in_base) = git.in_parallel(
        || plan.files_with_markers(git),
        || plan.obstacle_in_base(git),
    );
    if refuses_markers {
        plan.landing.markers = markers?;
    }
    plan.landing.obstacle = plan.obstacle_in_task().or(in_base?);
    Ok(plan)
}

fn merge_in_memory(git: &Git, task: Task) -> Result<LandingPlan> {
    let (mut checkout, tip) = task_checkout(git, &task)?;
    checkout.branch = checkout.branch.or_else(|| rebased_branch(&task.git_dir));
    let branch = checkout
        .branch
        .clone()
        .context("the worktree is on no branch; check one out there")?;
    let (base, config) = (landing_base(git, &task, &checkout)?, GitConfig::read(git)?);
    let (parent, squash_obstacle) = find_parent(git, &base, &branch, &tip)?;

    let mut excluded: Vec<String> = base.commits().into_iter().map(Into::into).collect();
    let mut merge_side = parent.clone();
    if let Some(squashed) = last_squashed_commit(git, &config, &branch, &parent, &tip)? {
        merge_side = synthetic_merge(git, &parent, &squashed)?;
        excluded.push(squashed);
    }
    let (counted, merged) = git.in_parallel(
        || {
            anyhow::Ok((
                own_commits(git, &tip, &excluded, "%P%x09%s")?,
                count_commits(git, &base.commit, &[&tip])?,
            ))
        },
        || {
            let (tree, conflicts) = merge_tree(git, &merge_side, &tip)?;
            anyhow::Ok((changes_between(git, &base.commit, &tree)?, tree, conflicts))
        },
    );
    let ((own, behind), (changes, merged_tree, conflicts)) = (counted?, merged?);
    // A merge that changes the base's files, with no conflict, cannot have been merged into that base.
    let may_be_merged = changes.is_empty()
        || !conflicts.is_empty()
        || base.differing_upstream().is_some()
        || task.read(git.off_loop)?.pull_request.is_some();
    let landed_in = if may_be_merged {
        merged_into(git, Some(&task), &base, &tip)?
    } else {
        None
    };

    let is_merge = |parents: &str| parents.contains(' ');
    let subjects = own
        .iter()
        .filter_map(|it| it.split_once('\t'))
        .filter(|it| !is_merge(it.0));
    let pull = task.read(git.off_loop)?.pull_request;
    let push = pull_request::plan_push(&config, &base, &branch, &tip, pull.as_ref());
    let landing = Landing {
        base: base.name(),
        ahead: own.len() as u64,
        behind,
        commits: subjects
            .take(MAX_COMMIT_SUBJECTS)
            .map(|it| it.1.to_owned())
            .collect(),
        is_landed: landed_in.is_some(),
        landed_in,
        unfinished: unfinished_operation(&task.git_dir).map(Into::into),
        upstream_note: describe_upstream(git, &base, &parent)?,
        remote: push.as_ref().map(pull_request::Push::remote_name),
        push: push
            .as_ref()
            .map(|it| it.preview(git, &base, pull.as_ref()))
            .transpose()?,
        branch,
        tip,
        conflicts,
        ..Landing::default()
    };
    Ok(LandingPlan {
        landing,
        push,
        base_root: base_checkout(&base, &task.common_dir, &checkout.repository),
        repository: checkout.repository,
        task,
        base,
        config,
        parent,
        excluded,
        squash_obstacle,
        merged_tree,
        changes,
    })
}

/// Returns the checkout that has the base.
pub(super) fn base_checkout(base: &Base, common_dir: &Path, repository: &Path) -> Option<PathBuf> {
    // With `--separate-git-dir`, git gives the git folder as the main checkout's path.
    let root = base.checkout.as_ref()?;
    let root = if root == common_dir { repository } else { root };
    Some(root.to_owned())
        .filter(|it| it.join(".git").exists() && !it.ends_with(super::LANDING_FOLDER))
}

/// Lists the commits that `tip` has and none of `excluded` has, the latest first, in this `git log` format.
pub(super) fn own_commits(
    git: &Git,
    tip: &str,
    excluded: &[String],
    format: &str,
) -> Result<Vec<String>> {
    let format = format!("--format={format}");
    let mut log = args("log -z --no-show-signature", &[&format, tip, "--not"]);
    log.extend(excluded.iter().map(String::as_str).chain(["--"]));
    git.records(log)
}

/// Returns [`LandingPlan::parent`] and [`LandingPlan::squash_obstacle`].
fn find_parent(
    git: &Git,
    base: &Base,
    branch: &str,
    tip: &str,
) -> Result<(String, Option<String>)> {
    let own = base.commit.clone();
    let Some(upstream) = base.differing_upstream() else {
        return Ok((own, None));
    };
    let Some(taken_in) = git.query(["merge-base", &upstream.commit, tip])? else {
        return Ok((own, None));
    };
    if is_ancestor(git, &taken_in, &base.commit)? {
        Ok((own, None))
    } else if is_ancestor(git, &base.commit, &taken_in)? {
        Ok((taken_in, None))
    } else {
        let (base, upstream) = (base.name(), short_name(&upstream.reference));
        let why = format!(
            "{branch} has commits of {upstream} that {base} lacks, and a squash would swallow them; merge it, or pull {base} first"
        );
        Ok((own, Some(why)))
    }
}

/// Says what the base lacks of its upstream, and how much of that comes along with the branch.
fn describe_upstream(git: &Git, base: &Base, parent: &str) -> Result<Option<String>> {
    let Some(upstream) = base.differing_upstream() else {
        return Ok(None);
    };
    let lacking = count_commits(git, &upstream.commit, &[&base.commit])?;
    let brought = count_commits(git, parent, &[&base.commit])?;
    let noun = if lacking == 1 { "commit" } else { "commits" };
    let note = format!(
        "{} lacks {lacking} {noun} of {}",
        base.name(),
        short_name(&upstream.reference)
    );
    Ok(match brought {
        _ if lacking == 0 => None,
        0 => Some(note),
        _ => Some(format!(
            "{note}, and gets {brought} of them with the branch"
        )),
    })
}

/// Names the git operation that has stopped midway in the checkout with this git folder.
pub fn unfinished_operation(git_dir: &Path) -> Option<&'static str> {
    let operations = [
        ("rebase-merge", "rebase"),
        ("rebase-apply", "rebase"),
        ("MERGE_HEAD", "merge"),
        ("CHERRY_PICK_HEAD", "cherry-pick"),
        ("REVERT_HEAD", "revert"),
        ("sequencer", "cherry-pick"),
        ("BISECT_LOG", "bisect"),
    ];
    operations
        .iter()
        .find(|it| git_dir.join(it.0).exists())
        .map(|it| it.1)
}

/// Returns the branch that is being rebased in the checkout with this git folder.
fn rebased_branch(git_dir: &Path) -> Option<String> {
    ["rebase-merge", "rebase-apply"].iter().find_map(|kind| {
        let name = std::fs::read_to_string(git_dir.join(kind).join("head-name")).ok()?;
        Some(name.trim().strip_prefix("refs/heads/")?.to_owned())
    })
}

/// Whether a checkout of the repository is in the middle of rebasing `branch`.
pub(super) fn is_being_rebased(common_dir: &Path, branch: &str) -> bool {
    let linked = common_dir
        .join("worktrees")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten();
    let mut git_dirs = linked.map(|it| it.path()).chain([common_dir.to_owned()]);
    git_dirs.any(|it| rebased_branch(&it).as_deref() == Some(branch))
}

/// Returns the git config key that lists a branch's squashes, each as `BRANCH_TIP SQUASH_COMMIT`.
pub(super) fn squashes_key(branch: &str) -> String {
    format!("branch.{branch}.cuebar-squashed")
}

/// Copies the record of a branch's squashes to the branches that started from it.
pub fn inherit_squashes(git: &Git, from: &str, children: &[String]) -> Result<()> {
    let recorded = git
        .query(["config", "--get-all", &squashes_key(from)])?
        .unwrap_or_default();
    for (child, squash) in children
        .iter()
        .flat_map(|child| recorded.lines().map(move |it| (child, it)))
    {
        git.run(["config", "--add", &squashes_key(child), squash])?;
    }
    Ok(())
}

/// Returns the latest commit of the branch that was squashed into the base, provided that the base still
/// has all of its changes and the branch has not merged the squash commit back.
fn last_squashed_commit(
    git: &Git,
    config: &GitConfig,
    branch: &str,
    base: &str,
    tip: &str,
) -> Result<Option<String>> {
    // Errors are ignored, because the squash commit of a failed landing may have been pruned.
    let leads_to = |one, other| is_ancestor(git, one, other).unwrap_or(false);
    let key = squashes_key(branch);
    let mut squashes = config.all(&key).filter_map(|it| it.split_once(' '));
    let Some((squashed, into)) =
        squashes.find(|(squashed, into)| leads_to(squashed, tip) && leads_to(into, base))
    else {
        return Ok(None);
    };
    let is_still_in_base = merge_is_noop(git, base, squashed)?;
    Ok((is_still_in_base && !leads_to(into, tip)).then(|| squashed.to_owned()))
}

impl LandingPlan {
    /// Lists the files to which the branch's commits, or its uncommitted work, add conflict markers.
    fn files_with_markers(&self, git: &Git) -> Result<Vec<String>> {
        let mut files = BTreeSet::new();
        let options = "--patch --text -U0 --no-prefix -M -G^(<{7}|>{7})[[:space:]]";
        if self.landing.conflicts.is_empty() {
            let diff = [
                &["diff-tree"],
                &args(options, &[&self.parent, &self.merged_tree])[..],
            ]
            .concat();
            files.extend(files_that_gain_markers(&git.bytes(diff)?));
        }
        if !self.landing.uncommitted.is_empty() {
            let diff = [&["diff-index"], &args(options, &["HEAD", "--"])[..]].concat();
            files.extend(files_that_gain_markers(&git.bytes(diff)?));
        }
        Ok(files.into_iter().collect())
    }

    /// Returns why the task itself cannot land now, as a message for the person.
    fn obstacle_in_task(&self) -> Option<String> {
        let Landing {
            branch,
            base,
            uncommitted,
            conflicts,
            markers,
            ..
        } = &self.landing;
        Some(if let Some(operation) = &self.landing.unfinished {
            format!("{branch} is in the middle of a {operation}")
        } else if !markers.is_empty() {
            format!(
                "{branch} has conflict markers in {}",
                summarize_names(markers)
            )
        } else if !uncommitted.is_empty() {
            format!(
                "{branch} has uncommitted work, which must be committed first: {}",
                summarize_names(uncommitted)
            )
        } else if let Some(place) = &self.landing.landed_in {
            format!("{place} has all that {branch} has")
        } else if !conflicts.is_empty() {
            format!(
                "{branch} conflicts with {base} in {}",
                summarize_names(conflicts)
            )
        } else if self.base.local_branch().is_none() {
            format!("its base, {base}, is no local branch")
        } else if base == branch {
            format!("the worktree is on its own base, {base}")
        } else {
            return None;
        })
    }

    /// Returns why the base cannot be moved now.
    fn obstacle_in_base(&self, git: &Git) -> Result<Option<String>> {
        let base = &self.landing.base;
        match &self.base_root {
            Some(root) => obstacle_in_checkout(&git.at(root), &self.changes),
            None => Ok(is_being_rebased(&self.task.common_dir, base)
                .then(|| format!("{base} is in the middle of a rebase"))),
        }
    }
}

/// Lists the files of a patch that gain both the opening and the closing line of a conflict.
fn files_that_gain_markers(patch: &[u8]) -> Vec<String> {
    let patch = lossy(patch);
    let with_markers = |file: &str| {
        let name = file.lines().find_map(|line| line.strip_prefix("+++ "))?;
        (file.contains("\n+<<<<<<< ") && file.contains("\n+>>>>>>> "))
            .then(|| name.trim_end().to_owned())
    };
    patch
        .split("\ndiff --git ")
        .filter_map(with_markers)
        .collect()
}
