//! How two lines of commits stand to each other.

use std::path::Path;

use anyhow::{Context, Result, bail};

use super::run::{ask, cause, command, git, records};
use crate::system::OffLoop;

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

/// Whether the base has all of a branch's work, merged or squashed.
pub(super) fn is_contained(
    off_loop: &OffLoop,
    folder: &Path,
    base: &str,
    tip: &str,
) -> Result<bool> {
    if ask(
        off_loop,
        folder,
        &["merge-base", "--is-ancestor", tip, base],
    )?
    .is_some()
    {
        return Ok(true);
    }
    let tree_of_base = tree_of(off_loop, folder, base)?;
    // Commits that undo each other change nothing either, and are still unmerged work.
    let has_work = ask(
        off_loop,
        folder,
        &[
            "diff",
            "--quiet",
            "--no-ext-diff",
            &format!("{base}...{tip}"),
        ],
    )
    .is_ok_and(|same| same.is_none());
    Ok(has_work
        && merged(off_loop, folder, base, tip)
            .is_ok_and(|(tree, conflicts)| conflicts.is_empty() && tree == tree_of_base))
}
