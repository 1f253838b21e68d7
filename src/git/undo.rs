//! Restores the files that git wrote before it failed midway through updating a working tree.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;

use super::run::{Git, args};

/// The state of the files that differ between two commits, recorded before git checks out the second.
pub struct CheckoutUndo<'a> {
    old_commit: &'a str,
    files: Vec<ChangingFile>,
}

/// A file that the checkout will add, change or delete.
struct ChangingFile {
    path: String,
    old_blob: String,
    new_blob: String,
    /// The file's stamp before the checkout, or `None` if the file did not exist.
    stamp: Option<FileStamp>,
}

/// A file's inode number and ctime, which change whenever the file is written or replaced.
type FileStamp = (u64, i64, i64);

fn file_stamp(file: &Path) -> Option<FileStamp> {
    let metadata = file.symlink_metadata().ok()?;
    Some((metadata.ino(), metadata.ctime(), metadata.ctime_nsec()))
}

impl<'a> CheckoutUndo<'a> {
    /// Records the files that will change. `git` must run in the checkout's root.
    pub fn prepare(git: &Git, old_commit: &'a str, new_commit: &str) -> Result<Self> {
        let command = "diff-tree -r -z --no-renames";
        let records = git.records(args(command, &[old_commit, new_commit]))?;
        let parse = |[fields, path]: &[String; 2]| {
            let [.., old, new, _] = fields.split(' ').collect::<Vec<_>>()[..] else {
                return None;
            };
            Some(ChangingFile {
                path: path.clone(),
                old_blob: old.to_owned(),
                new_blob: new.to_owned(),
                stamp: file_stamp(&git.folder.join(path)),
            })
        };
        let files = records.as_chunks().0.iter().filter_map(parse).collect();
        Ok(Self { old_commit, files })
    }

    /// Puts back the files that git wrote or deleted. Returns the paths that were not restored: those
    /// that match neither commit, which may be the user's edits, and those that cannot be written.
    pub fn restore(&self, git: &Git) -> Result<Vec<String>> {
        // Use a temporary index, because git may have left the real one locked.
        let folder = tempfile::tempdir()?;
        let index = folder.path().join("index");
        let git = git.clone().with_variable("GIT_INDEX_FILE", index);
        git.run(["read-tree", self.old_commit])?;
        let mut unrestored = Vec::new();
        for changing in &self.files {
            let (path, file) = (&changing.path, git.folder.join(&changing.path));
            if file_stamp(&file) == changing.stamp || file.is_dir() || file.is_symlink() {
                continue;
            }
            let blob = git.line(["hash-object", "--", path]).ok();
            let is_from_git = !file.exists() || blob.as_ref() == Some(&changing.new_blob);
            let is_restored = blob.as_ref() == Some(&changing.old_blob)
                || match changing.stamp {
                    None => is_from_git && std::fs::remove_file(&file).is_ok(),
                    Some(_) => is_from_git && git.run(["checkout-index", "-f", "--", path]).is_ok(),
                };
            if !is_restored {
                unrestored.push(path.clone());
            }
        }
        Ok(unrestored)
    }
}
