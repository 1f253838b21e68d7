//! What has changed in a checkout, line by line. Looking changes nothing in the repository.

use std::path::Path;

use anyhow::{Context, Result};

use super::checkout::{Base, base_of};
use super::run::{ask, cause, path_of, records};
use super::scratch::{HUGE, Scratch};
use super::{patch, snapshots};
use crate::protocol::{Changes, Diff, FileDiff, FileKind, Scope};
use crate::system::OffLoop;

/// The person's settings for `git diff` do not reach the commands that take these.
const PATCH: [&str; 4] = ["--patch", "-M", "--full-index", "--ignore-submodules=dirty"];

/// `store` is the pane's folder of snapshots. The files of `listed` are in the answer, changed or not.
pub fn diff(
    off_loop: &OffLoop,
    folder: &Path,
    store: &Path,
    scope: Scope,
    listed: &[String],
) -> Result<Diff> {
    let look = || match scope {
        Scope::Branch => of_working_tree(off_loop, folder, store, true),
        Scope::Uncommitted => of_working_tree(off_loop, folder, store, false),
        Scope::LastTurn => of_turn(off_loop, store, None),
        Scope::Turn(began) => of_turn(off_loop, store, Some(began)),
    };
    // Git gives up if the agent deletes a file just as it is read.
    let (mut files, base) = look().or_else(|_| look())?;
    files.extend(listed.iter().map(|path| FileDiff {
        path: path.clone(),
        kind: FileKind::Unchanged,
        ..FileDiff::default()
    }));
    files.sort_by(|one, other| one.path.cmp(&other.path));
    files.dedup_by(|later, first| later.kind == FileKind::Unchanged && later.path == first.path);
    Ok(Diff {
        base: base.map(|base| base.name),
        added: files.iter().map(|file| file.added).sum(),
        removed: files.iter().map(|file| file.removed).sum(),
        files,
    })
}

/// The figures of the diff of [`Scope::Branch`].
pub fn count(off_loop: &OffLoop, folder: &Path, store: &Path) -> Result<Changes> {
    let scratch = Scratch::new(off_loop, folder, store)?;
    let mut changes = Changes {
        files: announce_untracked(&scratch)?.len() as u64,
        ..Changes::default()
    };
    let from = match fork_point(off_loop, folder)? {
        Some((commit, base)) => {
            (changes.ahead, changes.behind) =
                super::history::ahead_and_behind(off_loop, folder, &base.reference)?;
            commit
        }
        None => scratch.head()?,
    };
    let numstat = scratch.run(&[
        "diff-index",
        "-M",
        "-z",
        "--numstat",
        "--ignore-submodules=dirty",
        &from,
        "--",
    ])?;
    for file in snapshots::counts(&numstat) {
        changes.files += 1;
        changes.added += file.added;
        changes.removed += file.removed;
    }
    Ok(changes)
}

type Found = (Vec<FileDiff>, Option<Base>);

fn of_turn(off_loop: &OffLoop, store: &Path, began: Option<u64>) -> Result<Found> {
    let turns = snapshots::read(store)?;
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
    let scratch = Scratch::new(off_loop, &turn.root, store)?;
    let after = match &turn.after {
        Some(after) => after.clone(),
        None => snapshots::snapshot(&scratch, None)?,
    };
    let printed = scratch.run(&[&["diff-tree"], &PATCH[..], &[&turn.before, &after]].concat())?;
    Ok((patch::parse(&printed), None))
}

fn of_working_tree(off_loop: &OffLoop, folder: &Path, store: &Path, whole: bool) -> Result<Found> {
    let (fork, prepared) = std::thread::scope(|threads| {
        let fork = whole.then(|| threads.spawn(|| fork_point(off_loop, folder)));
        let prepared = Scratch::new(off_loop, folder, store)
            .and_then(|scratch| Ok((announce_untracked(&scratch)?, scratch)));
        (fork.and_then(|thread| thread.join().ok()), prepared)
    });
    let (mut files, scratch) = prepared?;
    let (from, base) = match fork.transpose()?.flatten() {
        Some((commit, base)) => (commit, Some(base)),
        None => (scratch.head()?, None),
    };
    let printed = scratch.run(&[&["diff-index"], &PATCH[..], &[&from, "--"]].concat())?;
    files.extend(patch::parse(&printed));
    Ok((files, base))
}

/// The commit at which the branch left its base.
fn fork_point(off_loop: &OffLoop, folder: &Path) -> Result<Option<(String, Base)>> {
    let Some(base) = base_of(off_loop, folder)? else {
        return Ok(None);
    };
    let commit = ask(off_loop, folder, &["merge-base", &base.reference, "HEAD"])?;
    Ok(commit.map(|commit| (commit, base)))
}

/// Names the untracked files in a copy of the index, so that git compares them too, and finds
/// those that were moved. Returns the ones that it is not to read.
fn announce_untracked(scratch: &Scratch) -> Result<Vec<FileDiff>> {
    scratch.copy_index()?;
    let listing = scratch.run(&["ls-files", "-z", "--others", "--exclude-standard"])?;
    let mut add = scratch.command(&[
        "add",
        "--intent-to-add",
        "--sparse",
        "--ignore-errors",
        "--",
        ".",
    ]);
    let mut unread = Vec::new();
    for path in records(&listing) {
        let file = scratch.root.join(path_of(path));
        let Ok(about) = file.symlink_metadata() else {
            continue;
        };
        let remark = if about.is_dir() {
            "A repository of its own".to_owned()
        } else if about.len() > HUGE {
            format!("Too large to show: {} MiB", about.len() >> 20)
        } else if about.is_file()
            && let Err(error) = std::fs::File::open(&file)
        {
            format!("It cannot be read: {}", error.kind())
        } else {
            continue;
        };
        add.arg(path_of(&[b":(exclude,literal)", path].concat()));
        unread.push(FileDiff {
            path: String::from_utf8_lossy(path).into_owned(),
            kind: FileKind::Added,
            remark: Some(remark),
            version: format!("{} {:?}", about.len(), about.modified().ok()),
            ..FileDiff::default()
        });
    }
    if records(&listing).count() > unread.len() {
        let output = scratch.off_loop.run(&mut add)?;
        // With 1 it has passed over some files.
        if !matches!(output.status.code(), Some(0 | 1)) {
            return Err(cause(&output));
        }
    }
    Ok(unread)
}
