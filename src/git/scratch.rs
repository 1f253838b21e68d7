//! Lets git stage files and write trees without writing to the repository or taking any of its locks.

use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::checkout::commit_id;
use super::run::{Git, args, as_path};
use super::task::Task;
use crate::config::ensure_private_folder;

/// The size above which a file is neither diffed line by line nor copied into a snapshot.
pub const MAX_FILE_BYTES: u64 = 8 << 20;

/// A temporary git index for a checkout, with an object folder outside the repository.
pub struct ScratchIndex<'a> {
    /// Runs git in the checkout's root, with the temporary index and the separate object folder.
    pub git: Git<'a>,
    real_index: PathBuf,
    temp_dir: TempDir,
}

impl<'a> ScratchIndex<'a> {
    /// Makes an empty index for the checkout that `git`'s folder is in. Git can read the objects in `store`,
    /// and those that it writes are deleted with the index.
    pub fn new(git: &Git<'a>, store: &Path) -> Result<Self> {
        let [root, real_index, real_objects] = locate(git)?;
        ensure_private_folder(&store.join("objects"))?;
        let temp_dir = TempDir::new_in(store)?;
        let alternates = [
            quote_path(&real_objects),
            quote_path(&store.join("objects")),
        ]
        .join(&b':');
        let git = git
            .at(root)
            // The filter of Git LFS stores a copy of each file that it reads.
            .with_setting(&format!(
                "lfs.storage={}",
                temp_dir.path().join("lfs").display()
            ))
            .with_setting("core.splitIndex=false")
            .with_setting("core.hooksPath=/dev/null")
            .with_setting("core.safecrlf=false")
            .with_setting("core.fsync=none")
            .with_setting("core.quotePath=false")
            .with_setting("diff.suppressBlankEmpty=false")
            .with_setting(&format!("core.bigFileThreshold={MAX_FILE_BYTES}"))
            .with_variable("GIT_INDEX_FILE", temp_dir.path().join("index"))
            .with_variable("GIT_OBJECT_DIRECTORY", temp_dir.path())
            .with_variable("GIT_ALTERNATE_OBJECT_DIRECTORIES", as_path(&alternates));
        Ok(Self {
            git,
            real_index,
            temp_dir,
        })
    }

    /// As [`Self::new`], but the objects that git writes are kept in `store`.
    pub fn for_snapshot(git: &Git<'a>, store: &Path) -> Result<Self> {
        let mut scratch = Self::new(git, store)?;
        scratch.git = (scratch.git).with_variable("GIT_OBJECT_DIRECTORY", store.join("objects"));
        Ok(scratch)
    }

    /// Returns a runner that has the checkout's real index, for commands that only read it.
    pub fn with_real_index(&self) -> Git<'a> {
        self.git
            .clone()
            .with_variable("GIT_INDEX_FILE", &self.real_index)
    }

    /// Overwrites the temporary index with the checkout's real one, if that exists.
    pub fn copy_real_index(&self) -> Result<()> {
        copy_index(&self.real_index, &self.temp_dir.path().join("index"))
    }

    /// Returns the id of the commit at HEAD, or of the empty tree if there is no commit yet.
    pub fn head_or_empty_tree(&self) -> Result<String> {
        let plain = self.git.at(&self.git.folder);
        match commit_id(&plain, "HEAD")? {
            Some(commit) => Ok(commit),
            None => plain.line(["hash-object", "-t", "tree", "--stdin"]),
        }
    }
}

/// Returns the root, the index and the object folder of the checkout that `git`'s folder is in.
fn locate(git: &Git) -> Result<[PathBuf; 3]> {
    if let Some(task) = Task::find(git.off_loop, &git.folder) {
        return Ok([
            task.root,
            task.git_dir.join("index"),
            task.common_dir.join("objects"),
        ]);
    }
    let command =
        "rev-parse --path-format=absolute --show-toplevel --git-path index --git-path objects";
    let stdout = git.bytes(args(command, &[]))?;
    let mut paths = stdout.split(|byte| *byte == b'\n').map(as_path);
    let mut next = || {
        paths
            .next()
            .map(PathBuf::from)
            .context("git did not name the repository")
    };
    Ok([next()?, next()?, next()?])
}

/// Copies an index file, if it exists.
pub fn copy_index(index: &Path, to: &Path) -> Result<()> {
    let mut real = match File::open(index) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        real => real.with_context(|| format!("cannot read {}", index.display()))?,
    };
    let mut copy = File::create(to)?;
    std::io::copy(&mut real, &mut copy)?;
    // Keep the index's mtime: git uses it to find "racily clean" files, whose own mtime proves nothing.
    Ok(copy.set_modified(real.metadata()?.modified()?)?)
}

/// Quotes a path for `GIT_ALTERNATE_OBJECT_DIRECTORIES`, where an unquoted colon separates paths.
fn quote_path(path: &Path) -> Vec<u8> {
    let mut quoted = vec![b'"'];
    for &byte in path.as_os_str().as_bytes() {
        if matches!(byte, b'"' | b'\\') {
            quoted.push(b'\\');
        }
        quoted.push(byte);
    }
    quoted.push(b'"');
    quoted
}
