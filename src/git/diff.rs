//! Computes a checkout's diffs and change counts, without writing to the repository.

use std::path::Path;

use anyhow::{Context, Result};

use super::base::{Base, base_of};
use super::checkout::current_checkout;
use super::history::{ahead_and_behind, fork_point};
use super::run::{Git, args, as_path, lossy, split_nul, stdout_if};
use super::scratch::{MAX_FILE_BYTES, ScratchIndex};
use super::{patch, snapshots};
use crate::protocol::{Changes, Diff, FileDiff, FileKind, Scope};

/// The options for a patch from `diff-tree` or `diff-index`, which ignore the user's `git diff` settings.
const PATCH_OPTIONS: [&str; 4] = ["--patch", "-M", "--full-index", "--ignore-submodules=dirty"];

/// Computes the diff of `scope`. `store` is the pane's folder of snapshots. The paths in `always_listed`
/// are in the result even if they are unchanged.
pub fn diff(git: &Git, store: &Path, scope: Scope, always_listed: &[String]) -> Result<Diff> {
    let compute = || match scope {
        Scope::Branch => diff_working_tree(git, store, true),
        Scope::Uncommitted => diff_working_tree(git, store, false),
        Scope::LastTurn => diff_turn(git, store, None),
        Scope::Turn(began) => diff_turn(git, store, Some(began)),
    };
    // Retry once: git fails if the agent deletes a file while git reads it.
    let (mut files, base) = compute().or_else(|_| compute())?;
    files.extend(always_listed.iter().map(|path| FileDiff {
        path: path.clone(),
        kind: FileKind::Unchanged,
        ..FileDiff::default()
    }));
    files.sort_by(|one, other| one.path.cmp(&other.path));
    files.dedup_by(|later, first| later.kind == FileKind::Unchanged && later.path == first.path);
    Ok(Diff {
        base: base.map(|base| base.name()),
        added: files.iter().map(|file| file.added).sum(),
        removed: files.iter().map(|file| file.removed).sum(),
        files,
    })
}

/// Counts the files and lines in the diff of [`Scope::Branch`], and the commits ahead of and behind the base.
pub fn count_changes(git: &Git, store: &Path) -> Result<Changes> {
    count_changes_since(git, store, current_base(git)?.as_ref())
}

/// As [`count_changes`], for a base that is known. In the usual case it runs git three times.
pub(super) fn count_changes_since(git: &Git, store: &Path, base: Option<&Base>) -> Result<Changes> {
    let scratch = ScratchIndex::new(git, store)?;
    let (with_untracked, skipped) = add_untracked(&scratch)?;
    let mut changes = Changes {
        files: skipped.len() as u64,
        ..Changes::default()
    };
    let command = "diff-index -M -z --numstat --ignore-submodules=dirty";
    let numstat = |from: &[&str]| with_untracked.bytes(args(command, &[from, &["--"]].concat()));
    let mut listing = None;
    if let Some(base) = base {
        // This fails unless there is exactly one merge base.
        if base.differing_upstream().is_none() {
            listing = numstat(&["--merge-base", &base.commit]).ok();
        }
        if listing.is_none()
            && let Some(start) = fork_point(&scratch.git, base)?
        {
            listing = Some(numstat(&[&start])?);
        }
        if listing.is_some() {
            (changes.ahead, changes.behind) = ahead_and_behind(git, base)?;
        }
    }
    let listing = match listing {
        Some(listing) => listing,
        None => numstat(&[&scratch.head_or_empty_tree()?])?,
    };
    for file in snapshots::parse_numstat(&listing) {
        changes.files += 1;
        changes.added += file.added;
        changes.removed += file.removed;
    }
    Ok(changes)
}

/// The changed files, and the base if that is what they were compared with.
type FilesAndBase = (Vec<FileDiff>, Option<Base>);

/// Diffs the turn that started at `began`, or else the last turn. A running turn is diffed up to now.
fn diff_turn(git: &Git, store: &Path, began: Option<u64>) -> Result<FilesAndBase> {
    let turns = snapshots::read_log(store)?;
    let turn = match began {
        Some(began) => turns.iter().find(|turn| turn.changes.began == began),
        None => turns.last(),
    };
    let turn = turn.context(match began {
        Some(_) => "The changes of that turn are no longer kept",
        None => "The agent has had no turn in this pane yet",
    })?;
    if let Some(why) = &turn.changes.unknown {
        anyhow::bail!("The changes of that turn were not recorded: {why}");
    }
    let scratch = ScratchIndex::new(&git.at(&turn.root), store)?;
    let after = match &turn.after {
        Some(after) => after.clone(),
        None => snapshots::write_snapshot(&scratch, None)?,
    };
    let command = [&["diff-tree"], &PATCH_OPTIONS[..], &[&turn.before, &after]].concat();
    let output = scratch.git.output(command)?;
    // A snapshot shares objects with the repository, which may prune them.
    let all_objects = ["rev-list", "--objects", "--quiet", &turn.before, &after];
    if !output.status.success() && !scratch.git.output(all_objects)?.status.success() {
        anyhow::bail!(
            "The changes of that turn are no longer kept: git has pruned a commit that they build on"
        );
    }
    Ok((patch::parse(&stdout_if(output, &[0])?), None))
}

/// Diffs the working tree against its fork point if `from_base` is set and it has one, or else against HEAD.
fn diff_working_tree(git: &Git, store: &Path, from_base: bool) -> Result<FilesAndBase> {
    let (base, prepared) = git.in_parallel(
        || {
            if from_base {
                current_base(git)
            } else {
                Ok(None)
            }
        },
        || ScratchIndex::new(git, store).and_then(|it| Ok((add_untracked(&it)?, it))),
    );
    let ((with_untracked, mut files), scratch) = prepared?;
    let (from, base) = match start_of_changes(&scratch, base?)? {
        Some((commit, base)) => (commit, Some(base)),
        None => (scratch.head_or_empty_tree()?, None),
    };
    let command = [&["diff-index"], &PATCH_OPTIONS[..], &[&from, "--"]].concat();
    files.extend(patch::parse(&with_untracked.bytes(command)?));
    Ok((files, base))
}

fn current_base(git: &Git) -> Result<Option<Base>> {
    base_of(git, &current_checkout(git)?)
}

/// Returns the commit or tree that the checkout's own changes start from, together with its base.
fn start_of_changes(scratch: &ScratchIndex, base: Option<Base>) -> Result<Option<(String, Base)>> {
    let Some(base) = base else {
        return Ok(None);
    };
    Ok(fork_point(&scratch.git, &base)?.map(|start| (start, base)))
}

/// Returns a runner whose index also has the untracked files, so that git diffs those too and detects
/// renames. Also returns the files that it skipped: nested repositories, and large or unreadable files.
fn add_untracked<'a>(scratch: &ScratchIndex<'a>) -> Result<(Git<'a>, Vec<FileDiff>)> {
    let mut git = scratch.with_real_index();
    let untracked = git.bytes(["ls-files", "-z", "--others", "--exclude-standard"])?;
    let add = args("add --intent-to-add --sparse --ignore-errors -- .", &[]);
    let mut add: Vec<Vec<u8>> = add.into_iter().map(Into::into).collect();
    let mut skipped = Vec::new();
    for path in split_nul(&untracked) {
        let file = git.folder.join(as_path(path));
        let Ok(metadata) = file.symlink_metadata() else {
            continue;
        };
        let remark = if metadata.is_dir() {
            "A repository of its own".to_owned()
        } else if metadata.len() > MAX_FILE_BYTES {
            format!("Too large to show: {} MiB", metadata.len() >> 20)
        } else if metadata.is_file()
            && let Err(error) = std::fs::File::open(&file)
        {
            format!("It cannot be read: {}", error.kind())
        } else {
            continue;
        };
        add.push([b":(exclude,literal)", path].concat());
        skipped.push(FileDiff {
            path: lossy(path),
            kind: FileKind::Added,
            remark: Some(remark),
            version: format!("{} {:?}", metadata.len(), metadata.modified().ok()),
            ..FileDiff::default()
        });
    }
    if split_nul(&untracked).count() > skipped.len() {
        scratch.copy_real_index()?;
        git = scratch.git.clone();
        // Exit code 1 means only that git could not add some of the files.
        stdout_if(git.output(add.iter().map(|arg| as_path(arg)))?, &[0, 1])?;
    }
    Ok((git, skipped))
}
