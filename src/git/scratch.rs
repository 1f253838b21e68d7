//! Lets git work on a copy of a checkout's index, and put new objects in a folder of cuebar's. The
//! repository is then only read, and none of its locks is taken.

use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::run::{bytes, command, fed, git, path_of};
use crate::config::private_folder;
use crate::system::OffLoop;

/// A larger file is neither compared line by line nor copied.
pub const HUGE: u64 = 8 << 20;

pub struct Scratch<'a> {
    pub off_loop: &'a OffLoop,
    pub root: PathBuf,
    own_index: PathBuf,
    own_objects: PathBuf,
    objects: PathBuf,
    folder: TempDir,
}

impl<'a> Scratch<'a> {
    /// For the checkout that `folder` is in. New objects stay in `store`. The index begins empty.
    pub fn new(off_loop: &'a OffLoop, folder: &Path, store: &Path) -> Result<Self> {
        let arguments = [
            "rev-parse",
            "--path-format=absolute",
            "--show-toplevel",
            "--git-path",
            "index",
            "--git-path",
            "objects",
        ];
        let printed = bytes(off_loop, command(folder).args(arguments))?;
        let mut paths = printed.split(|byte| *byte == b'\n').map(path_of);
        let mut next = || paths.next().context("git did not name the repository");
        let objects = store.join("objects");
        private_folder(&objects)?;
        Ok(Self {
            off_loop,
            root: next()?.into(),
            own_index: next()?.into(),
            own_objects: next()?.into(),
            objects,
            folder: TempDir::new_in(store)?,
        })
    }

    fn index(&self) -> PathBuf {
        self.folder.path().join("index")
    }

    pub fn copy_index(&self) -> Result<()> {
        let mut own = match File::open(&self.own_index) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            own => own.with_context(|| format!("cannot read {}", self.own_index.display()))?,
        };
        let mut copy = File::create(self.index())?;
        std::io::copy(&mut own, &mut copy)?;
        // By this time git knows which files may have changed too soon after it for theirs to tell.
        Ok(copy.set_modified(own.metadata()?.modified()?)?)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        // In quotes, since a colon would part the path in two.
        let mut alternate = vec![b'"'];
        for &byte in self.own_objects.as_os_str().as_bytes() {
            alternate.extend(matches!(byte, b'"' | b'\\').then_some(b'\\'));
            alternate.push(byte);
        }
        alternate.push(b'"');
        let mut command = command(&self.root);
        let settings = [
            "core.splitIndex=false",
            "core.hooksPath=/dev/null",
            "core.safecrlf=false",
            "core.fsync=none",
            "core.quotePath=false",
            "diff.suppressBlankEmpty=false",
            &format!("core.bigFileThreshold={HUGE}"),
        ];
        for setting in settings {
            command.args(["-c", setting]);
        }
        command
            .env("GIT_INDEX_FILE", self.index())
            .env("GIT_OBJECT_DIRECTORY", &self.objects)
            .env("GIT_ALTERNATE_OBJECT_DIRECTORIES", path_of(&alternate))
            .args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        bytes(self.off_loop, &mut self.command(arguments))
    }

    pub fn feed(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        fed(self.off_loop, &mut self.command(arguments), input, &[0])
    }

    /// The last commit, or before the first, a tree with nothing in it.
    pub fn head(&self) -> Result<String> {
        match super::checkout::commit_of(self.off_loop, &self.root, "HEAD")? {
            Some(commit) => Ok(commit),
            None => git(
                self.off_loop,
                &self.root,
                &["hash-object", "-t", "tree", "--stdin"],
            ),
        }
    }
}
