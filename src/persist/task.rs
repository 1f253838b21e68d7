//! What cuebar keeps in a repository's git folder: each task's record, and the latest move of a base.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::protocol::{PullRequest, TaskCheck};

pub const TASK_FORMAT: u32 = 1;

/// What belongs to one worktree, whichever branch or pane it has. A worktree of 0.2.0 has no such file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskRecord {
    pub version: u32,
    /// The full ref, or the commit id, that it started from and lands in.
    pub base: Option<String>,
    /// The first of its ports.
    pub port: Option<u16>,
    /// Whether its setup command is yet to pass.
    pub needs_setup: bool,
    pub last_check: Option<TaskCheck>,
    pub pull_request: Option<PullRequest>,
    /// How its teardown failed, if the last attempt to remove it ended there.
    pub failed_teardown: Option<String>,
}

/// A move of a base branch, by a landing or by its undo. It is written before any file changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BaseMove {
    /// The base's full ref.
    pub base: String,
    /// The base's commit before the move, and after it.
    pub from: String,
    pub to: String,
    /// The checkout that has the base, if any does.
    pub checkout: Option<PathBuf>,
    /// The task's branch, and its commit that landed.
    pub branch: String,
    pub tip: String,
    pub is_undo: bool,
}

/// A file that cuebar copied into a worktree, as it was just after the copy.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CopiedFile {
    /// Its path in the worktree.
    pub path: String,
    pub inode: u64,
    pub size: u64,
    /// Seconds and nanoseconds. Unlike the mtime, no program can set it back.
    pub ctime: (i64, i64),
}
