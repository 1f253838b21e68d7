//! Snapshots the working tree at the start and end of each turn, so that a turn's changes can be shown.
//! A pane's store holds the snapshots as git trees, and lists them in `turns.json`.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, bail, ensure};

use super::checkout::is_in_checkout;
use super::lock::RepositoryLock;
use super::run::{Git, args, as_path, lossy, split_nul};
use super::scratch::{MAX_FILE_BYTES, ScratchIndex};
use crate::persist::{SnapshotLog, TurnSnapshots};
use crate::protocol::{FileCount, TurnChanges, Uptime};
use crate::system::OffLoop;

const LOG_VERSION: u32 = 1;
const MAX_TURNS: usize = 500;
/// How many changed files the log lists for one turn. The turn's diff still shows all of them.
const MAX_LISTED_FILES: usize = 1000;
/// The limits on the uncommitted files in one snapshot. A repository at `~` could easily exceed them.
const MAX_SNAPSHOT_BYTES: u64 = 256 << 20;
const MAX_SNAPSHOT_FILES: usize = 20_000;

/// The start or the end of a turn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TurnEdge {
    Begin,
    End {
        /// Whether a prompt started the turn. An unprompted turn that changed nothing is not kept.
        prompted: bool,
    },
}

/// Reads the recorded turns from a pane's store, oldest first.
pub(super) fn read_log(store: &Path) -> Result<Vec<TurnSnapshots>> {
    let file = store.join("turns.json");
    let text = match std::fs::read(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        text => text.with_context(|| format!("cannot read {}", file.display()))?,
    };
    let log = serde_json::from_slice::<SnapshotLog>(&text);
    if !log.as_ref().is_ok_and(|log| log.version <= LOG_VERSION) {
        ensure_log_is_not_newer(store)?;
    }
    Ok(log
        .with_context(|| format!("{} is damaged", file.display()))?
        .turns)
}

/// Reads only the log's version, since a newer format may differ in everything else.
fn ensure_log_is_not_newer(store: &Path) -> Result<()> {
    let file = store.join("turns.json");
    let log = super::files::read_json::<serde_json::Value>(&file)
        .ok()
        .flatten();
    let version = log.and_then(|log| log["version"].as_u64()).unwrap_or(0);
    ensure!(
        version <= LOG_VERSION.into(),
        "a newer cuebar wrote {}",
        file.display()
    );
    Ok(())
}

/// Returns the changed files and line counts of each turn that is recorded in `store`, oldest first.
pub fn turn_changes(_: &OffLoop, store: &Path) -> Result<Vec<TurnChanges>> {
    Ok(read_log(store)?.into_iter().map(|it| it.changes).collect())
}

/// Snapshots the working tree for a turn that began or ended at `time`. Does nothing outside a repository.
pub fn record_turn_edge(git: &Git, store: &Path, edge: TurnEdge, time: Uptime) -> Result<()> {
    if !is_in_checkout(&git.folder) {
        return Ok(());
    }
    let time = crate::system::system_time_at(time);
    let millis = time.duration_since(UNIX_EPOCH)?.as_millis() as u64;
    crate::config::ensure_private_folder(store)?;
    // Pruning must not meet a snapshot that is not in the log yet.
    let _lock = RepositoryLock::of_folder(git.off_loop, store)?;
    // A damaged log must not prevent later turns from being recorded.
    let mut turns =
        read_log(store).or_else(|_| ensure_log_is_not_newer(store).map(|()| Vec::new()))?;
    let mut has_dropped_turns = false;
    // A turn whose end was missed ends where the next begins.
    if let Some(open) = turns.last_mut().filter(|last| last.changes.ended.is_none()) {
        open.changes.ended = Some(millis);
        if open.changes.unknown.is_none() {
            let error = finish_turn(git, store, open).err();
            open.changes.unknown = error.map(|error| format!("{error:#}"));
        }
        let is_worth_keeping = !open.changes.files.is_empty() || open.changes.unknown.is_some();
        if edge == (TurnEdge::End { prompted: false }) && !is_worth_keeping {
            turns.pop();
            has_dropped_turns = true;
        }
    }
    if edge == TurnEdge::Begin {
        let begin = || {
            let scratch = ScratchIndex::for_snapshot(git, store)?;
            let last = turns.last().filter(|last| last.root == scratch.git.folder);
            let as_of = (time, last.and_then(|it| it.after.as_deref()));
            anyhow::Ok((write_snapshot(&scratch, Some(as_of))?, scratch.git.folder))
        };
        // Record the turn even if the snapshot fails, or the previous turn would be shown as the last one.
        let ((before, root), unknown) = match begin() {
            Ok(found) => (found, None),
            Err(error) => (Default::default(), Some(format!("{error:#}"))),
        };
        turns.push(TurnSnapshots {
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
    if edge != TurnEdge::Begin || turns.len() > MAX_TURNS + 1 {
        has_dropped_turns |= turns.len() > MAX_TURNS;
        turns.drain(..turns.len().saturating_sub(MAX_TURNS));
    }
    let log = SnapshotLog {
        version: LOG_VERSION,
        turns,
    };
    let file = tempfile::NamedTempFile::new_in(store)?;
    std::fs::write(&file, serde_json::to_vec(&log)?)?;
    file.persist(store.join("turns.json"))?;
    if has_dropped_turns {
        prune(git, store, &log.turns)?;
    }
    Ok(())
}

/// Deletes the objects in `store` that no snapshot of `turns` needs.
fn prune(git: &Git, store: &Path, turns: &[TurnSnapshots]) -> Result<()> {
    let objects = store.join("objects");
    let trees = turns
        .iter()
        .flat_map(|it| [&it.before].into_iter().chain(&it.after));
    let is_stored = |id: &&String| {
        id.split_at_checked(2)
            .is_some_and(|(folder, name)| objects.join(folder).join(name).is_file())
    };
    let input: String = trees
        .filter(is_stored)
        .map(|tree| format!("{tree}\n"))
        .collect();
    // Git is shown none of the repository's objects, which lead to none of the store's.
    let only_store = git.clone().with_variable("GIT_OBJECT_DIRECTORY", &objects);
    let command = "rev-list --objects --no-object-names --missing=allow-any --stdin";
    let listing = lossy(&only_store.pipe(args(command, &[]), input.as_bytes(), &[0])?);
    let needed: BTreeSet<_> = listing.lines().collect();
    for folder in objects
        .read_dir()?
        .flatten()
        .filter(|it| it.file_name().len() == 2)
    {
        for file in folder.path().read_dir()?.flatten() {
            let id = format!(
                "{}{}",
                folder.file_name().display(),
                file.file_name().display()
            );
            if !needed.contains(id.as_str()) {
                std::fs::remove_file(file.path())?;
            }
        }
    }
    Ok(())
}

/// Takes a turn's closing snapshot, and lists the files that the turn changed.
fn finish_turn(git: &Git, store: &Path, turn: &mut TurnSnapshots) -> Result<()> {
    let scratch = ScratchIndex::for_snapshot(&git.at(&turn.root), store)?;
    let after = write_snapshot(&scratch, None)?;
    if after != turn.before {
        let command = args("diff-tree -r -M -z --numstat", &[&turn.before, &after]);
        let numstat = scratch.git.bytes(command)?;
        turn.changes.files = parse_numstat(&numstat).take(MAX_LISTED_FILES).collect();
    }
    turn.after = Some(after);
    Ok(())
}

/// Parses the output of `--numstat -z`. A binary file counts as no lines.
pub(super) fn parse_numstat(numstat: &[u8]) -> impl Iterator<Item = FileCount> {
    let mut records = split_nul(numstat).map(lossy);
    let next = move || {
        let record = records.next()?;
        let mut fields = record.splitn(3, '\t');
        let mut number = || Some(fields.next()?.parse().unwrap_or(0));
        let (added, removed) = (number()?, number()?);
        let path = match fields.next()? {
            // For a rename the path is empty, and the next two records are the old and the new path.
            "" => records.nth(1)?,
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

/// Returns the id of the tree that committing all files would give. Nothing is kept in `store`.
pub fn working_tree_id(git: &Git, store: &Path) -> Result<String> {
    write_snapshot(&ScratchIndex::new(git, store)?, None)
}

/// Writes the working tree, with its untracked files, as a git tree, and returns the tree's id.
///
/// The agent may already be editing when a turn's first snapshot is taken. With `as_of`, a file modified
/// after that time is therefore taken from the given tree, or from the index if no tree has the file.
pub(super) fn write_snapshot(
    scratch: &ScratchIndex,
    as_of: Option<(SystemTime, Option<&str>)>,
) -> Result<String> {
    scratch.copy_real_index()?;
    let git = &scratch.git;
    let listing = git.bytes(["ls-files", "-z", "-mdo", "--exclude-standard"])?;
    let mut paths: BTreeSet<_> = split_nul(&listing).collect();
    // A name that ends in a slash is a nested repository.
    paths.retain(|path| !path.ends_with(b"/"));
    ensure!(
        paths.len() <= MAX_SNAPSHOT_FILES,
        "more than {MAX_SNAPSHOT_FILES} files are uncommitted"
    );
    let (mut deleted, mut present, mut entries) = (Vec::new(), Vec::new(), Vec::new());
    let (mut too_new, mut total_bytes) = (BTreeSet::new(), 0);
    for path in paths {
        let file = git.folder.join(as_path(path));
        let metadata = file.symlink_metadata().ok();
        let Some(metadata) = metadata.filter(|it| !it.is_dir() || file.join(".git").exists())
        else {
            deleted.extend([path, b"\0"].concat());
            continue;
        };
        let (modified, size) = (metadata.modified()?, metadata.len());
        if as_of.is_some_and(|(time, _)| time < modified && modified <= SystemTime::now()) {
            too_new.insert(path);
        } else if metadata.is_file() && (size > MAX_FILE_BYTES || File::open(&file).is_err()) {
            // A binary placeholder with the size and mtime still shows whether the file has changed.
            let stub = format!("\0{size} {}.{}", metadata.mtime(), metadata.mtime_nsec());
            let blob = git.pipe(["hash-object", "-w", "--stdin"], stub.as_bytes(), &[0])?;
            entries.extend([b"100644 ", blob.trim_ascii(), b"\t", path, b"\0"].concat());
        } else {
            total_bytes += size;
            if total_bytes > MAX_SNAPSHOT_BYTES {
                bail!("more than {} MiB are uncommitted", MAX_SNAPSHOT_BYTES >> 20);
            }
            present.extend([path, b"\0"].concat());
        }
    }
    if let Some((_, Some(tree))) = as_of
        && !too_new.is_empty()
    {
        for entry in split_nul(&git.bytes(["ls-tree", "-r", "-z", tree])?) {
            let path = entry.splitn(2, |byte| *byte == b'\t').last();
            if path.is_some_and(|path| too_new.contains(path)) {
                entries.extend([entry, b"\0"].concat());
            }
        }
    }
    let updates = [
        ("update-index -z --force-remove --stdin", deleted),
        ("update-index -z --add --remove --replace --stdin", present),
        ("update-index -z --index-info", entries),
    ];
    for (command, input) in updates.iter().filter(|(_, input)| !input.is_empty()) {
        git.pipe(args(command, &[]), input, &[0])?;
    }
    git.line(["write-tree", "--missing-ok"])
}

/// Deletes, from the folder `stores`, the store of each pane for whose id `is_gone` returns true.
pub fn remove_stores(_: &OffLoop, stores: &Path, is_gone: impl Fn(u64) -> bool) {
    for store in stores.read_dir().into_iter().flatten().flatten() {
        let pane = store.file_name().to_str().and_then(|it| it.parse().ok());
        if pane.is_some_and(&is_gone) {
            // If this fails, it is tried again when the next pane closes.
            let _ = std::fs::remove_dir_all(store.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pruning_keeps_only_what_the_remaining_turns_need_and_a_newer_log_is_left_alone() {
        let (folder, store) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let off_loop = OffLoop::new(std::time::Duration::from_secs(60), Default::default());
        let (git, store) = (&Git::new(&off_loop, folder.path()), store.path());
        git.run(["init", "--quiet"]).unwrap();
        let scratch = ScratchIndex::for_snapshot(git, store).unwrap();
        let [old, new] = ["old", "new"].map(|text| {
            std::fs::write(folder.path().join("data"), text).unwrap();
            let tree = write_snapshot(&scratch, None).unwrap();
            (
                scratch
                    .git
                    .line(["rev-parse", &format!("{tree}:data")])
                    .unwrap(),
                tree,
            )
        });
        let turn = TurnSnapshots {
            changes: TurnChanges {
                began: 0,
                ended: None,
                files: Vec::new(),
                unknown: None,
            },
            root: folder.path().into(),
            before: new.1,
            after: None,
        };
        prune(git, store, &[turn]).unwrap();
        assert!(scratch.git.run(["cat-file", "-e", &old.0]).is_err());
        assert_eq!(
            scratch.git.line(["cat-file", "blob", &new.0]).unwrap(),
            "new"
        );

        let (log, newer) = (store.join("turns.json"), r#"{"version":99,"turns":{}}"#);
        std::fs::write(&log, newer).unwrap();
        let error = record_turn_edge(git, store, TurnEdge::Begin, Uptime::default()).unwrap_err();
        assert!(error.to_string().contains("a newer cuebar"));
        assert_eq!(std::fs::read_to_string(log).unwrap(), newer);
    }
}
