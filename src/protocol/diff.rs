//! The diffs that the Changes view shows for a pane's checkout.

use serde::{Deserialize, Serialize};

/// Which changes a diff covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    /// The working tree against the commit at which it left its base, or with no base, the last commit.
    Branch,
    Uncommitted,
    /// The changes of the running turn, or else of the last one.
    LastTurn,
    /// The turn with this [`TurnChanges::began`].
    Turn(u64),
}

/// The changed files of one [`Scope`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Diff {
    /// The name of the base, if that is what the files are compared with.
    pub base: Option<String>,
    /// The changed files, sorted by path.
    pub files: Vec<FileDiff>,
    /// How many lines were added in all files together.
    pub added: u64,
    pub removed: u64,
}

/// The changes to one file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileDiff {
    /// The path from the checkout's root.
    pub path: String,
    pub kind: FileKind,
    pub added: u64,
    pub removed: u64,
    /// A note on what the hunks do not show: a new file mode, or why there are no hunks.
    pub remark: Option<String>,
    /// An opaque id that changes whenever the file's diff does.
    pub version: String,
    /// The text of the unified diff, from the first `@@` on.
    pub hunks: String,
}

/// How a file has changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum FileKind {
    #[default]
    Modified,
    Added,
    Deleted,
    /// The file was renamed from this path.
    Renamed(String),
    /// The file is listed only because it has notes.
    Unchanged,
}

/// The changes to the working tree during one turn, whoever made them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnChanges {
    /// When the turn began, in milliseconds since 1970. `ended` has the same unit.
    pub began: u64,
    pub ended: Option<u64>,
    /// The changed files. Empty until the turn has ended.
    pub files: Vec<FileCount>,
    /// Set, with the reason, if the changes could not be recorded, as when they exceed a size limit.
    #[serde(default)]
    pub unknown: Option<String>,
}

/// How many lines were added to and removed from one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileCount {
    pub path: String,
    pub added: u64,
    pub removed: u64,
}

impl TurnChanges {
    /// How much earlier than a turn's observed start the agent may have recorded its prompt.
    const PROMPT_LEAD_MS: u64 = 3000;

    /// The turn of the prompt that an agent recorded at `time`, in seconds since 1970.
    pub fn of_prompt(turns: &[Self], time: f64) -> Option<&Self> {
        let time = (time * 1000.0) as u64;
        let open = turns
            .iter()
            .find(|it| it.ended.is_none_or(|end| time < end));
        open.filter(|turn| turn.began <= time + Self::PROMPT_LEAD_MS)
    }
}
