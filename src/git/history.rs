//! How two lines of commits stand to each other.

use std::path::Path;

use anyhow::{Context, Result, bail};

use super::run::{ask, cause, command, git, printed, records};
use crate::system::OffLoop;

/// How far back along a branch a squash of its earlier commits is looked for.
const MOST_EARLIER: &str = "--max-count=100";

pub(super) fn ahead_and_behind(
    off_loop: &OffLoop,
    folder: &Path,
    base: &str,
) -> Result<(u64, u64)> {
    let counts = git(
        off_loop,
        folder,
        &[
            "rev-list",
            "--left-right",
            "--count",
            &format!("HEAD...{base}"),
            "--",
        ],
    )?;
    let (ahead, behind) = counts
        .split_once('\t')
        .context("git did not count the commits")?;
    Ok((ahead.parse()?, behind.parse()?))
}

pub(super) fn tree_of(off_loop: &OffLoop, folder: &Path, commit: &str) -> Result<String> {
    git(
        off_loop,
        folder,
        &["rev-parse", &format!("{commit}^{{tree}}")],
    )
}

/// The tree of the merge, and the files that conflict.
pub(super) fn merged(
    off_loop: &OffLoop,
    folder: &Path,
    base: &str,
    tip: &str,
) -> Result<(String, Vec<String>)> {
    let arguments = [
        "merge-tree",
        "--write-tree",
        "--name-only",
        "--no-messages",
        "-z",
        base,
        tip,
    ];
    let output = off_loop.run(command(folder).args(arguments))?;
    let mut names = records(&output.stdout).map(|name| String::from_utf8_lossy(name).into_owned());
    let (tree, mut conflicts) = (names.next().unwrap_or_default(), names.collect::<Vec<_>>());
    match output.status.code() {
        Some(0) => {}
        // Git names no file for some conflicts between folders.
        Some(1) if conflicts.is_empty() && !tree.is_empty() => {
            conflicts.push("a renamed folder".into())
        }
        Some(1) if !tree.is_empty() => {}
        Some(129) => bail!("landing needs git 2.38 or later"),
        _ => return Err(cause(&output)),
    }
    Ok((tree, conflicts))
}

pub(super) fn is_ancestor(off_loop: &OffLoop, folder: &Path, one: &str, of: &str) -> Result<bool> {
    Ok(ask(off_loop, folder, &["merge-base", "--is-ancestor", one, of])?.is_some())
}

/// Whether merging `tip` would neither conflict nor change the base.
pub(super) fn adds_nothing(
    off_loop: &OffLoop,
    folder: &Path,
    base: &str,
    tip: &str,
) -> Result<bool> {
    let (tree, conflicts) = merged(off_loop, folder, base, tip)?;
    Ok(conflicts.is_empty() && tree == tree_of(off_loop, folder, base)?)
}

/// A commit on no branch: the base, as if it had merged `squashed`. A squash leaves no trace for git,
/// so a later merge would start from before it, and miss what the branch has taken back since.
pub(super) fn as_if_merged(
    off_loop: &OffLoop,
    folder: &Path,
    base: &str,
    squashed: &str,
) -> Result<String> {
    let mut commit = command(folder);
    for (name, value) in [("NAME", "cuebar"), ("EMAIL", ""), ("DATE", "@0 +0000")] {
        commit.envs(["AUTHOR", "COMMITTER"].map(|role| (format!("GIT_{role}_{name}"), value)));
    }
    let tree = format!("{base}^{{tree}}");
    commit.args(["commit-tree", &tree, "-p", base, "-p", squashed, "-m", "-"]);
    printed(off_loop, &mut commit)
}

/// Whether the base has all of a branch's work, merged or squashed.
pub(super) fn is_contained(
    off_loop: &OffLoop,
    folder: &Path,
    base: &str,
    tip: &str,
) -> Result<bool> {
    if is_ancestor(off_loop, folder, tip, base)? {
        return Ok(true);
    }
    let has =
        |base: &str, commit: &str| adds_nothing(off_loop, folder, base, commit).unwrap_or(false);
    // Commits that undo each other change nothing either, and are still unmerged work.
    let difference = [
        "diff",
        "--quiet",
        "--no-ext-diff",
        &format!("{base}...{tip}"),
    ];
    let has_work = ask(off_loop, folder, &difference).is_ok_and(|same| same.is_none());
    if !has_work || !has(base, tip) {
        return Ok(false);
    }
    let range = format!("{base}..{tip}^");
    let earlier = git(
        off_loop,
        folder,
        &["rev-list", "--first-parent", MOST_EARLIER, &range, "--"],
    )?;
    for squashed in earlier.lines().filter(|commit| has(base, commit)) {
        if !has(&as_if_merged(off_loop, folder, base, squashed)?, tip) {
            return Ok(false);
        }
    }
    off_loop.go_on("git")?;
    Ok(true)
}
