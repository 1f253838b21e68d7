//! Undoes what a checkout that failed midway wrote, and nothing else.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;

use super::run::{bytes, command_as, names};
use crate::system::OffLoop;

/// The files that differ between two commits, as they stood before a checkout of the second.
pub struct Undo<'a> {
    root: &'a Path,
    commit: &'a str,
    files: Vec<Watched>,
}

struct Watched {
    path: String,
    /// The ids of its contents in the two commits.
    old: String,
    new: String,
    stamp: Option<Stamp>,
}

/// It changes whenever the file is written or replaced.
type Stamp = (u64, i64, i64);

fn stamp(file: &Path) -> Option<Stamp> {
    let about = file.symlink_metadata().ok()?;
    Some((about.ino(), about.ctime(), about.ctime_nsec()))
}

impl<'a> Undo<'a> {
    pub fn prepare(
        off_loop: &OffLoop,
        root: &'a Path,
        commit: &'a str,
        next: &str,
    ) -> Result<Self> {
        let listing = names(
            off_loop,
            root,
            &["diff-tree", "-r", "-z", "--no-renames", commit, next],
        )?;
        let watched = |[about, path]: &[String; 2]| {
            let [.., old, new, _] = about.split(' ').collect::<Vec<_>>()[..] else {
                return None;
            };
            Some(Watched {
                path: path.clone(),
                old: old.to_owned(),
                new: new.to_owned(),
                stamp: stamp(&root.join(path)),
            })
        };
        let files = listing.as_chunks().0.iter().filter_map(watched).collect();
        Ok(Self {
            root,
            commit,
            files,
        })
    }

    /// Returns the files that are as in neither commit, which may be the person's edits, and those
    /// that cannot be written.
    pub fn run(&self, off_loop: &OffLoop, env: &BTreeMap<String, String>) -> Result<Vec<String>> {
        // Git may have left the real index locked.
        let folder = tempfile::tempdir()?;
        let apart = |arguments: &[&str]| {
            let mut git = command_as(self.root, env);
            bytes(
                off_loop,
                git.env("GIT_INDEX_FILE", folder.path().join("index"))
                    .args(arguments),
            )
        };
        apart(&["read-tree", self.commit])?;
        let mut left = Vec::new();
        for Watched {
            path,
            old,
            new,
            stamp: before,
        } in &self.files
        {
            let file = self.root.join(path);
            if stamp(&file) == *before || file.is_dir() || file.is_symlink() {
                continue;
            }
            let present = apart(&["hash-object", "--", path]).ok();
            let is_as = |blob: &str| {
                present
                    .as_ref()
                    .is_some_and(|id| id.trim_ascii() == blob.as_bytes())
            };
            let is_gits = !file.exists() || is_as(new);
            let is_mended = is_as(old)
                || match before {
                    None => is_gits && std::fs::remove_file(&file).is_ok(),
                    Some(_) => is_gits && apart(&["checkout-index", "-f", "--", path]).is_ok(),
                };
            left.extend((!is_mended).then(|| path.clone()));
        }
        Ok(left)
    }
}
