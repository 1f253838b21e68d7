//! Compares a branch's commits with its base: counts, trial merges, and whether it is already merged.

use anyhow::{Context, Result, bail};

use super::base::Base;
use super::config::GitConfig;
use super::run::{Git, args, git_error, lossy, split_nul};

/// How many commits, of a branch or of its base, are searched for a squash.
const MAX_SQUASH_CANDIDATES: &str = "--max-count=100";

/// Counts HEAD's own commits, which neither the base nor its upstream has, and those that only the base has.
pub fn ahead_and_behind(git: &Git, base: &Base) -> Result<(u64, u64)> {
    let range = format!("HEAD...{}", base.commit);
    let counts = git.line(["rev-list", "--left-right", "--count", &range, "--"])?;
    let (ahead, behind) = counts
        .split_once('\t')
        .context("git did not count the commits")?;
    let ahead = match base.differing_upstream() {
        Some(_) if ahead != "0" => count_commits(git, "HEAD", &base.commits())?,
        _ => ahead.parse()?,
    };
    Ok((ahead, behind.parse()?))
}

/// Counts the commits that `tip` has and none of `others` has.
pub fn count_commits(git: &Git, tip: &str, others: &[&str]) -> Result<u64> {
    Ok(git
        .line([&["rev-list", "--count", tip, "--not"], others, &["--"]].concat())?
        .parse()?)
}

/// Returns the commit or tree that HEAD's own changes start from. `git` may have to write objects for it.
pub fn fork_point(git: &Git, base: &Base) -> Result<Option<String>> {
    let found = git
        .query(args("merge-base --all HEAD", &base.commits()))?
        .unwrap_or_default();
    Ok(match found.lines().collect::<Vec<_>>()[..] {
        [] => None,
        // HEAD has taken in commits from both the base and its upstream, which have diverged.
        [one, other] => match merge_tree(git, one, other) {
            Ok((tree, conflicts)) if conflicts.is_empty() => Some(tree),
            _ => Some(one.into()),
        },
        [first, ..] => Some(first.into()),
    })
}

pub fn tree_id(git: &Git, commit: &str) -> Result<String> {
    git.line(["rev-parse", &format!("{commit}^{{tree}}")])
}

/// Merges `tip` into `base` without touching a checkout. Returns the tree's id and the conflicting paths.
pub fn merge_tree(git: &Git, base: &str, tip: &str) -> Result<(String, Vec<String>)> {
    let command = "merge-tree --write-tree --name-only --no-messages -z";
    let output = git.output(args(command, &[base, tip]))?;
    let mut records = split_nul(&output.stdout).map(lossy);
    let tree = records.next().unwrap_or_default();
    let mut conflicts: Vec<_> = records.collect();
    match output.status.code() {
        Some(0) => {}
        // Git names no file for some conflicts between folders.
        Some(1) if conflicts.is_empty() && !tree.is_empty() => {
            conflicts.push("a renamed folder".into())
        }
        Some(1) if !tree.is_empty() => {}
        Some(129) => bail!("landing needs git 2.38 or later"),
        _ => return Err(git_error(&output)),
    }
    Ok((tree, conflicts))
}

pub fn is_ancestor(git: &Git, ancestor: &str, descendant: &str) -> Result<bool> {
    let answer = git.query(["merge-base", "--is-ancestor", ancestor, descendant])?;
    Ok(answer.is_some())
}

/// Returns a runner for which every custom merge driver reports a conflict. A driver such as `ours` drops
/// changes, which would look as if the base had them.
fn without_merge_drivers<'a>(git: &Git<'a>) -> Result<Git<'a>> {
    let is_driver = |key: &&str| key.starts_with("merge.") && key.ends_with(".driver");
    let config = GitConfig::read(git)?;
    let drivers = config.entries().map(|it| it.0).filter(is_driver);
    Ok(drivers.fold(git.clone(), |git, key| {
        git.with_setting(&format!("{key}=false"))
    }))
}

/// Whether merging `tip` into `base` would neither conflict nor change any file.
pub fn merge_is_noop(git: &Git, base: &str, tip: &str) -> Result<bool> {
    let (tree, conflicts) = merge_tree(git, base, tip)?;
    Ok(conflicts.is_empty() && tree == tree_id(git, base)?)
}

/// Makes a commit, on no branch, that has the tree of `base` and both `base` and `squashed` as parents.
/// Git does not record a squash as a merge, so a later merge would start from the old merge base, and
/// miss changes that the branch has reverted since the squash.
pub fn synthetic_merge(git: &Git, base: &str, squashed: &str) -> Result<String> {
    let mut git = git.clone();
    for (name, value) in [("NAME", "cuebar"), ("EMAIL", ""), ("DATE", "@0 +0000")] {
        for role in ["AUTHOR", "COMMITTER"] {
            git = git.with_variable(&format!("GIT_{role}_{name}"), value);
        }
    }
    let tree = format!("{base}^{{tree}}");
    git.line(["commit-tree", &tree, "-p", base, "-p", squashed, "-m", "-"])
}

/// Whether the commit `base` has all the work up to the commit `tip`, through a merge, a rebase or a squash.
pub fn is_merged(git: &Git, base: &str, tip: &str) -> Result<bool> {
    let Some(fork) = git.query(["merge-base", base, tip])? else {
        return Ok(false);
    };
    if fork == tip || fork == base {
        return Ok(fork == tip);
    }
    // Commits that cancel each other out also merge as a no-op, but they are unmerged work.
    let changed = git.records(args(
        "diff-tree -r -z --name-only --no-renames",
        &[&fork, tip],
    ))?;
    if changed.is_empty() {
        return Ok(false);
    }
    let git = &without_merge_drivers(git)?;
    let (tree, conflicts) = merge_tree(git, base, tip)?;
    if !conflicts.is_empty() {
        return was_merged_earlier(git, &fork, base, tip, &changed);
    }
    Ok(tree == tree_id(git, base)? && has_later_reverts_too(git, base, tip)?)
}

/// For a `tip` whose changes `base` has: whether `base` also lacks what the branch has taken back since
/// an earlier squash.
fn has_later_reverts_too(git: &Git, base: &str, tip: &str) -> Result<bool> {
    let contains = |base: &str, commit: &str| merge_is_noop(git, base, commit).unwrap_or(false);
    let range = format!("{base}..{tip}^");
    let earlier = git.lines([
        "rev-list",
        "--first-parent",
        MAX_SQUASH_CANDIDATES,
        &range,
        "--",
    ])?;
    for squashed in earlier.iter().filter(|commit| contains(base, commit)) {
        if !contains(&synthetic_merge(git, base, squashed)?, tip) {
            return Ok(false);
        }
    }
    // `contains` hides a timeout, which would have skipped candidates.
    git.off_loop.check_deadline("git")?;
    Ok(true)
}

/// For a `tip` that conflicts with `base`: whether `base` took in its changes, and edited them later.
/// `changed` are the files that the branch has changed since `fork`.
fn was_merged_earlier(
    git: &Git,
    fork: &str,
    base: &str,
    tip: &str,
    changed: &[String],
) -> Result<bool> {
    // A squash changes each of those files, so the commits that changed any one of them are enough to try.
    let (range, file) = (
        format!("{fork}..{base}"),
        format!(":(top,literal){}", changed[0]),
    );
    let list = "rev-list --first-parent --reverse";
    let candidates = git.lines(args(list, &[MAX_SQUASH_CANDIDATES, &range, "--", &file]))?;
    let mut is_there = candidates
        .iter()
        .skip_while(|commit| !merge_is_noop(git, commit, tip).unwrap_or(false));
    let Some(squash) = is_there.next() else {
        return Ok(false);
    };
    let before = format!("{squash}^");
    for later in is_there {
        let is_reverted = git
            .query(["diff-tree", "--quiet", "-r", &before, later, "--", &file])?
            .is_some();
        if is_reverted {
            return Ok(false);
        }
    }
    has_later_reverts_too(git, squash, tip)
}
