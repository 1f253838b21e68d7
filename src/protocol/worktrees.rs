//! A repository's worktrees: what there is, what landing one would do, and what removing one would cost.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Changes;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Repository {
    /// What a new branch starts from, unless the person chooses otherwise.
    pub base: Option<String>,
    /// The latest first.
    pub branches: Vec<String>,
    /// Ignored files that a new worktree is likely to need. Empty with a `.worktreeinclude`.
    pub needed: Vec<String>,
    pub worktrees: Vec<Worktree>,
}

/// One entry of `cuebar worktree list --json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Worktree {
    pub branch: Option<String>,
    pub path: PathBuf,
    pub base: Option<String>,
    pub changes: Option<Changes>,
    pub panes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Landing {
    pub branch: String,
    pub base: String,
    pub ahead: u64,
    pub behind: u64,
    /// The subjects of the latest commits that would land.
    pub commits: Vec<String>,
    pub conflicts: Vec<String>,
    pub uncommitted: Vec<String>,
    /// The base has all that the branch has.
    pub is_landed: bool,
    /// Why it cannot be merged now.
    pub obstacle: Option<String>,
    /// The remote that it would be pushed to.
    pub remote: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Removal {
    pub path: PathBuf,
    pub branch: Option<String>,
    /// The branch is merged, and goes too.
    pub deletes_branch: bool,
    pub uncommitted: Vec<String>,
    pub ignored: Vec<String>,
    /// Those that only this worktree has: on no branch, or in a submodule and not pushed.
    pub commits: Vec<String>,
    /// Cues, notes and text of the person's that its panes still hold.
    pub unsent: Vec<String>,
    pub panes: Vec<String>,
    /// Those of the panes that are at work.
    pub busy: Vec<String>,
}

impl Removal {
    /// What would be lost, each kind with its names.
    pub fn losses(&self) -> Vec<(&'static str, &[String])> {
        let kinds = [
            ("uncommitted edits", &self.uncommitted),
            ("commits that are nowhere else", &self.commits),
            ("ignored files", &self.ignored),
            ("what was not sent", &self.unsent),
            ("the running turn of", &self.busy),
        ];
        let kinds = kinds.into_iter().filter(|kind| !kind.1.is_empty());
        kinds
            .map(|(what, names)| (what, names.as_slice()))
            .collect()
    }

    /// Something that this would lose, and that the person did not agree to lose.
    pub fn beyond(&self, agreed: &Self) -> Option<&String> {
        let named: std::collections::BTreeSet<_> = (agreed.losses().into_iter())
            .flat_map(|(what, names)| names.iter().map(move |name| (what, name)))
            .collect();
        let mut losses = self.losses().into_iter();
        let lost = losses
            .find_map(|(what, names)| names.iter().find(|name| !named.contains(&(what, *name))));
        lost.or(self.panes.iter().find(|pane| !agreed.panes.contains(pane)))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    /// `open`, `draft`, `merged` or `closed`.
    pub state: String,
    /// The commit that CI ran on.
    #[serde(default)]
    pub commit: String,
    /// Why it is not known how CI stands. The counts are then 0.
    #[serde(default)]
    pub unknown: Option<String>,
    /// How many of its CI jobs.
    pub passed: usize,
    pub failed: usize,
    pub pending: usize,
}

impl PullRequest {
    pub fn is_open(&self) -> bool {
        matches!(self.state.as_str(), "open" | "draft")
    }

    pub fn without_ci(self, why: &str) -> Self {
        Self {
            unknown: Some(why.to_owned()),
            passed: 0,
            failed: 0,
            pending: 0,
            ..self
        }
    }

    /// Such as "#12 open, CI failed 1 of 3".
    pub fn summary(&self) -> String {
        let all = self.passed + self.failed + self.pending;
        let ci = match (self.failed, self.pending) {
            _ if self.is_open() && self.unknown.is_some() => ", CI unknown".to_owned(),
            _ if all == 0 || !self.is_open() => String::new(),
            (0, 0) => ", CI passed".to_owned(),
            (0, pending) => format!(", CI runs {pending} of {all}"),
            (failed, _) => format!(", CI failed {failed} of {all}"),
        };
        format!("#{} {}{ci}", self.number, self.state)
    }
}

/// The first few names, for a sentence.
pub fn some_of(names: &[String]) -> String {
    const SHOWN: usize = 5;
    match names.len().saturating_sub(SHOWN) {
        0 => names.join(", "),
        more => format!("{} and {more} more", names[..SHOWN].join(", ")),
    }
}
