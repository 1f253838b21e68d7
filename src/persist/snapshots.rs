//! The file that lists a pane's snapshots of its working tree.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::protocol::TurnChanges;

#[derive(Serialize, Deserialize)]
pub struct SnapshotLog {
    pub version: u32,
    /// Oldest first.
    pub turns: Vec<TurnSnapshots>,
}

/// The working tree before and after one turn.
#[derive(Serialize, Deserialize)]
pub struct TurnSnapshots {
    pub changes: TurnChanges,
    /// The checkout's folder.
    pub root: PathBuf,
    /// The ids of git trees. `after` is `None` while the turn runs.
    pub before: String,
    pub after: Option<String>,
}
