//! The working tree as each of a pane's turns found it and left it, in a folder of cuebar's.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::run::{path_of, records};
use super::scratch::{HUGE, Scratch};
use crate::protocol::{FileCount, TurnChanges};
use crate::system::OffLoop;

const FORMAT: u32 = 1;
const MOST_TURNS: usize = 500;
/// How many of a turn's files are listed. Its diff has them all.
const MOST_FILES: usize = 1000;
/// More uncommitted bytes or files than this are not copied, as under a repository at `~`.
const MOST_COPIED: (u64, usize) = (256 << 20, 20_000);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Edge {
    Begin,
    /// Work that no prompt asked for is kept only if it changed something.
    End {
        prompted: bool,
    },
}

#[derive(Serialize, Deserialize)]
struct Log {
    version: u32,
    turns: Vec<Record>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    pub changes: TurnChanges,
    pub root: PathBuf,
    /// The ids of trees.
    pub before: String,
    pub after: Option<String>,
}

pub(super) fn read(store: &Path) -> Result<Vec<Record>> {
    let file = store.join("turns.json");
    let text = match std::fs::read(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        text => text.with_context(|| format!("cannot read {}", file.display()))?,
    };
    let log: Log =
        serde_json::from_slice(&text).with_context(|| format!("{} is damaged", file.display()))?;
    ensure!(
        log.version <= FORMAT,
        "a newer cuebar wrote {}",
        file.display()
    );
    Ok(log.turns)
}

pub fn turn_changes(_: &OffLoop, store: &Path) -> Result<Vec<TurnChanges>> {
    Ok(read(store)?.into_iter().map(|it| it.changes).collect())
}

/// Notes that a turn began or ended at `time`. Outside a repository there is nothing to note.
pub fn note_edge(
    off_loop: &OffLoop,
    folder: &Path,
    store: &Path,
    edge: Edge,
    time: crate::protocol::Uptime,
) -> Result<()> {
    if !folder.ancestors().any(|it| it.join(".git").exists()) {
        return Ok(());
    }
    let time = crate::system::system_time_at(time);
    let millis = time.duration_since(UNIX_EPOCH)?.as_millis() as u64;
    // A log that cannot be read must not keep later turns from being noted.
    let mut turns = read(store).unwrap_or_default();
    // A turn whose end was missed ends where the next begins.
    if let Some(open) = turns.last_mut().filter(|last| last.changes.ended.is_none()) {
        open.changes.ended = Some(millis);
        if open.changes.unknown.is_none() {
            open.changes.unknown = end(off_loop, store, open)
                .err()
                .map(|error| format!("{error:#}"));
        }
        let has_news = !open.changes.files.is_empty() || open.changes.unknown.is_some();
        if edge == (Edge::End { prompted: false }) && !has_news {
            turns.pop();
        }
    }
    if edge == Edge::Begin {
        let begin = || {
            let scratch = Scratch::new(off_loop, folder, store)?;
            let last = turns.last().filter(|last| last.root == scratch.root);
            let as_of = (time, last.and_then(|it| it.after.as_deref()));
            anyhow::Ok((snapshot(&scratch, Some(as_of))?, scratch.root))
        };
        // The turn is noted even without a snapshot, or an earlier one would pass for the last.
        let ((before, root), unknown) = match begin() {
            Ok(found) => (found, None),
            Err(error) => (Default::default(), Some(format!("{error:#}"))),
        };
        turns.push(Record {
            changes: TurnChanges {
                began: millis,
                ended: None,
                files: Vec::new(),
                unknown,
            },
            root,
            before,
            after: None,
        });
    }
    crate::config::private_folder(store)?;
    turns.drain(..turns.len().saturating_sub(MOST_TURNS));
    let log = Log {
        version: FORMAT,
        turns,
    };
    let file = tempfile::NamedTempFile::new_in(store)?;
    std::fs::write(&file, serde_json::to_vec(&log)?)?;
    file.persist(store.join("turns.json"))?;
    Ok(())
}

fn end(off_loop: &OffLoop, store: &Path, turn: &mut Record) -> Result<()> {
    let scratch = Scratch::new(off_loop, &turn.root, store)?;
    let after = snapshot(&scratch, None)?;
    if after != turn.before {
        let arguments = [
            "diff-tree",
            "-r",
            "-M",
            "-z",
            "--numstat",
            &turn.before,
            &after,
        ];
        turn.changes.files = counts(&scratch.run(&arguments)?).take(MOST_FILES).collect();
    }
    turn.after = Some(after);
    Ok(())
}

pub(super) fn counts(numstat: &[u8]) -> impl Iterator<Item = FileCount> {
    let mut records = records(numstat).map(String::from_utf8_lossy);
    let next = move || {
        let record = records.next()?;
        let mut fields = record.splitn(3, '\t');
        let mut number = || Some(fields.next()?.parse().unwrap_or(0));
        let (added, removed) = (number()?, number()?);
        let path = match fields.next()? {
            // A rename's old and new paths follow.
            "" => records.nth(1)?.into_owned(),
            path => path.to_owned(),
        };
        Some(FileCount {
            path,
            added,
            removed,
        })
    };
    std::iter::from_fn(next)
}

/// Writes the working tree, with its untracked files, as a tree, and returns its id.
///
/// An agent does not wait for this. With `as_of`, a file that was written after that time is taken
/// as the given tree has it, or with none, as the index does.
pub(super) fn snapshot(
    scratch: &Scratch,
    as_of: Option<(SystemTime, Option<&str>)>,
) -> Result<String> {
    scratch.copy_index()?;
    let listing = scratch.run(&["ls-files", "-z", "-mdo", "--exclude-standard"])?;
    // A name that ends in a slash is a repository of its own.
    let paths: BTreeSet<_> = records(&listing).filter(|it| !it.ends_with(b"/")).collect();
    let (mut gone, mut present, mut entries) = (Vec::new(), Vec::new(), Vec::new());
    ensure!(
        paths.len() <= MOST_COPIED.1,
        "more than {} files are uncommitted",
        MOST_COPIED.1
    );
    let (mut late, mut copied) = (BTreeSet::new(), 0);
    for path in paths {
        let file = scratch.root.join(path_of(path));
        let about = file.symlink_metadata().ok();
        let Some(about) = about.filter(|it| !it.is_dir() || file.join(".git").exists()) else {
            gone.extend([path, b"\0"].concat());
            continue;
        };
        let written = about.modified()?;
        if as_of.is_some_and(|(time, _)| time < written && written <= SystemTime::now()) {
            late.insert(path);
        } else if about.is_file() && (about.len() > HUGE || std::fs::File::open(&file).is_err()) {
            let stand_in = format!("\0{} {}.{}", about.len(), about.mtime(), about.mtime_nsec());
            let blob = scratch.feed(&["hash-object", "-w", "--stdin"], stand_in.as_bytes())?;
            entries.extend([b"100644 ", blob.trim_ascii(), b"\t", path, b"\0"].concat());
        } else {
            copied += about.len();
            ensure!(
                copied <= MOST_COPIED.0,
                "more than {} MiB are uncommitted",
                MOST_COPIED.0 >> 20
            );
            present.extend([path, b"\0"].concat());
        }
    }
    if let Some((_, Some(tree))) = as_of.filter(|_| !late.is_empty()) {
        for entry in records(&scratch.run(&["ls-tree", "-r", "-z", tree])?) {
            let path = entry.splitn(2, |byte| *byte == b'\t').last();
            if path.is_some_and(|path| late.contains(path)) {
                entries.extend([entry, b"\0"].concat());
            }
        }
    }
    let updates: [(&[&str], _); 3] = [
        (&["--force-remove", "--stdin"], gone),
        (&["--add", "--remove", "--replace", "--stdin"], present),
        (&["--index-info"], entries),
    ];
    for (how, input) in updates.iter().filter(|update| !update.1.is_empty()) {
        scratch.feed(&[&["update-index", "-z"], *how].concat(), input)?;
    }
    let tree = scratch.run(&["write-tree", "--missing-ok"])?;
    Ok(String::from_utf8_lossy(tree.trim_ascii()).into_owned())
}

/// Removes the folder of each pane for which `is_gone` holds.
pub fn remove_stores(_: &OffLoop, stores: &Path, is_gone: impl Fn(u64) -> bool) {
    for store in stores.read_dir().into_iter().flatten().flatten() {
        let pane = store.file_name().to_str().and_then(|it| it.parse().ok());
        if pane.is_some_and(&is_gone) {
            // What is left goes when the next pane closes.
            let _ = std::fs::remove_dir_all(store.path());
        }
    }
}
