//! Puts back the files that git wrote before it failed, or was killed, midway through a checkout.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;

use super::base_move::FileChange;
use crate::git::run::{Git, as_path, split_nul};

/// How many files one `git hash-object` is given.
const FILES_PER_COMMAND: usize = 500;

fn change_time(metadata: &Metadata) -> (i64, i64) {
    (metadata.ctime(), metadata.ctime_nsec())
}

/// Gives each changing file its old content again, from the index. Only files that have changed since the
/// file `journal` was written count. Returns those that hold something else than git wrote, and are kept.
pub fn restore_files(git: &Git, changes: &[FileChange], journal: &Path) -> Result<Vec<String>> {
    let began = change_time(&journal.metadata()?);
    let metadata = |change: &FileChange| git.folder.join(&change.path).symlink_metadata().ok();
    let is_touched = |change: &&FileChange| {
        metadata(change).is_some_and(|it| !it.is_dir() && change_time(&it) >= began)
    };
    let (links, files): (Vec<&FileChange>, Vec<&FileChange>) = changes
        .iter()
        .filter(is_touched)
        .partition(|it| git.folder.join(&it.path).is_symlink());

    let (mut from_git, mut kept) = (links, Vec::new());
    for chunk in files.chunks(FILES_PER_COMMAND) {
        let command = ["hash-object", "--"].map(Path::new).into_iter();
        let blobs = git.lines(command.chain(chunk.iter().map(|it| &*it.path)))?;
        for (change, blob) in chunk.iter().zip(blobs) {
            let is_whole = [&change.old_blob, &change.new_blob].contains(&&Some(blob));
            if is_whole || is_cut_short(git, change)? {
                from_git.push(change);
            } else {
                kept.push(change.path.to_string_lossy().into_owned());
            }
        }
    }
    // All are deleted before any is written, which makes room on a full disk.
    for change in from_git {
        std::fs::remove_file(git.folder.join(&change.path))?;
    }
    for added in changes.iter().filter(|it| it.old_blob.is_none()) {
        let mut folders = added
            .path
            .ancestors()
            .skip(1)
            .filter(|it| !it.as_os_str().is_empty());
        folders.all(|folder| std::fs::remove_dir(git.folder.join(folder)).is_ok());
    }

    let missing: BTreeSet<&Path> = changes
        .iter()
        .filter(|it| it.old_blob.is_some() && metadata(it).is_none())
        .map(|it| &*it.path)
        .collect();
    let index = git.bytes(["ls-files", "-z", "-t"])?;
    // The tag `H` leaves out the files that a sparse checkout does not have.
    let tracked = split_nul(&index).filter_map(|entry| entry.strip_prefix(b"H "));
    let paths: Vec<u8> = tracked
        .filter(|path| missing.contains(as_path(path)))
        .flat_map(|path| [path, b"\0"].concat())
        .collect();
    git.pipe(["checkout-index", "-z", "--stdin"], &paths, &[0])?;
    Ok(kept)
}

/// Whether a file holds only the beginning of its old or its new content.
fn is_cut_short(git: &Git, change: &FileChange) -> Result<bool> {
    let content = std::fs::read(git.folder.join(&change.path))?;
    let path = format!("--path={}", change.path.display());
    let begins_with_it = |blob: &String| {
        git.bytes(["cat-file", "--filters", &path, blob])
            .is_ok_and(|whole| whole.starts_with(&content))
    };
    // A write ends early only at the end of a block, so a file of another length is the person's edit.
    Ok(content.is_empty()
        || content.len() % 512 == 0
            && change
                .new_blob
                .iter()
                .chain(&change.old_blob)
                .any(begins_with_it))
}
