//! What has changed in a pane's checkout, and the commands of the Changes view.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    /// The working tree against the commit at which it left its base, or with no base, the last one.
    Branch,
    Uncommitted,
    /// The turn that runs, or else the last.
    LastTurn,
    /// The turn with this [`TurnChanges::began`].
    Turn(u64),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Diff {
    /// The name of the base, if that is what the files are compared with.
    pub base: Option<String>,
    /// By path.
    pub files: Vec<FileDiff>,
    /// Of all files together.
    pub added: u64,
    pub removed: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileDiff {
    /// From the checkout's root.
    pub path: String,
    pub kind: FileKind,
    pub added: u64,
    pub removed: u64,
    /// What its lines do not show: a new mode, or why there are none.
    pub remark: Option<String>,
    /// Differs whenever the change does.
    pub version: String,
    /// As in a unified diff, from the first `@@` on.
    pub hunks: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum FileKind {
    #[default]
    Modified,
    Added,
    Deleted,
    /// From this path.
    Renamed(String),
    /// It is listed only because it has notes.
    Unchanged,
}

/// What the working tree gained and lost during one turn, whoever made the edits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnChanges {
    /// Milliseconds since 1970, as is `ended`.
    pub began: u64,
    pub ended: Option<u64>,
    /// Empty until it has ended.
    pub files: Vec<FileCount>,
    /// Why its changes could not be recorded, as past a limit of size.
    #[serde(default)]
    pub unknown: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileCount {
    pub path: String,
    pub added: u64,
    pub removed: u64,
}

impl TurnChanges {
    /// An agent may record a prompt a little before it is seen to work.
    const EARLY_MS: u64 = 3000;

    /// The turn of the prompt that an agent recorded at `time`, in seconds since 1970.
    pub fn of_prompt(turns: &[Self], time: f64) -> Option<&Self> {
        let time = (time * 1000.0) as u64;
        let open = turns
            .iter()
            .find(|it| it.ended.is_none_or(|end| time < end));
        open.filter(|turn| turn.began <= time + Self::EARLY_MS)
    }
}
