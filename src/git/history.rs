//! Compares a branch's commits with its base: counts, trial merges, and whether it is already merged.

use anyhow::{Context, Result, bail};

use super::run::{Git, args, git_error, lossy, split_nul};

/// How many of a branch's commits are searched for one that was squashed into the base.
const MAX_SQUASH_CANDIDATES: usize = 100;

/// Counts the commits that only HEAD has, and those that only `base` has.
pub fn ahead_and_behind(git: &Git, base: &str) -> Result<(u64, u64)> {
    let range = format!("HEAD...{base}");
    let counts = git.line(["rev-list", "--left-right", "--count", &range, "--"])?;
    let counts = counts.split_once('\t');
    let (ahead, behind) = counts.context("git did not count the commits")?;
    Ok((ahead.parse()?, behind.parse()?))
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

/// Whether `base` has all the work up to the commit `tip`, through a merge or a squash.
pub fn is_merged(git: &Git, base: &str, tip: &str) -> Result<bool> {
    if is_ancestor(git, tip, base)? {
        return Ok(true);
    }
    let contains = |base: &str, commit: &str| merge_is_noop(git, base, commit).unwrap_or(false);
    // Commits that cancel each other out also merge as a no-op, but they are unmerged work.
    let range = format!("{base}...{tip}");
    let is_same = git.query(["diff", "--quiet", "--no-ext-diff", &range]);
    let has_changes = is_same.is_ok_and(|same| same.is_none());
    if !has_changes || !contains(base, tip) {
        return Ok(false);
    }
    let limit = format!("--max-count={MAX_SQUASH_CANDIDATES}");
    let range = format!("{base}..{tip}^");
    let earlier = git.lines(["rev-list", "--first-parent", &limit, &range, "--"])?;
    for squashed in earlier.iter().filter(|commit| contains(base, commit)) {
        if !contains(&synthetic_merge(git, base, squashed)?, tip) {
            return Ok(false);
        }
    }
    // `contains` hides a timeout, which would have skipped candidates.
    git.off_loop.check_deadline("git")?;
    Ok(true)
}
