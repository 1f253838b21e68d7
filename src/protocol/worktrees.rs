//! A repository's worktrees: which exist, what landing one would do, and what removing one would lose.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Changes;

/// A repository's branches and worktrees.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Repository {
    /// What a new branch starts from, unless the person chooses otherwise.
    pub base: Option<String>,
    /// The names of its branches, the most recent first.
    pub branches: Vec<String>,
    /// Ignored files that a new worktree is likely to need. Empty with a `.worktreeinclude`.
    pub needed: Vec<String>,
    pub worktrees: Vec<Worktree>,
    /// The command of the agent that was last used in it.
    #[serde(default)]
    pub agent: Option<Vec<String>>,
}

/// One entry of `cuebar worktree list --json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Worktree {
    pub branch: Option<String>,
    pub path: PathBuf,
    /// The branch that this worktree's branch lands in.
    pub base: Option<String>,
    pub changes: Option<Changes>,
    /// The names of the panes that are open in the worktree.
    pub panes: Vec<String>,
}

/// A preview of landing a branch, that is, merging it into its base.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Landing {
    pub branch: String,
    pub base: String,
    /// How many commits the branch has that the base lacks.
    pub ahead: u64,
    /// How many commits the base has that the branch lacks.
    pub behind: u64,
    /// The subjects of the latest commits that would land.
    pub commits: Vec<String>,
    /// The files that would conflict in the merge.
    pub conflicts: Vec<String>,
    /// The files with uncommitted changes.
    pub uncommitted: Vec<String>,
    /// Whether the base already has all of the branch's work.
    pub is_landed: bool,
    /// Why the branch cannot be merged at present.
    pub obstacle: Option<String>,
    /// The git remote that the branch would be pushed to.
    pub remote: Option<String>,
    pub push: Option<PushPreview>,
    /// The branch's commit that all this is about.
    pub tip: String,
    /// Where its work has been merged, such as `origin/main`.
    pub landed_in: Option<String>,
    /// The git operation that has stopped midway in the worktree, such as "rebase".
    pub unfinished: Option<String>,
    /// The files to which the branch adds conflict markers.
    pub markers: Vec<String>,
    /// What the base lacks of its upstream, as a sentence.
    pub upstream_note: Option<String>,
    /// The command that will test the merged result.
    pub check: Option<String>,
    /// Whether the obstacle is a failure or a stop that `resume` would dismiss.
    pub can_dismiss: bool,
}

/// The shell commands of a `[worktree]` table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WorktreeCommands {
    /// Prepares a new worktree.
    pub setup: Option<String>,
    /// Tests a task's work, and the merged result before the base moves.
    pub check: Option<String>,
    /// Runs before a worktree is removed.
    pub teardown: Option<String>,
}

impl WorktreeCommands {
    pub fn all(&self) -> Vec<String> {
        [&self.setup, &self.check, &self.teardown]
            .into_iter()
            .flatten()
            .cloned()
            .collect()
    }

    /// Takes each command that is not set from `fallback`.
    pub fn or(self, fallback: &Self) -> Self {
        Self {
            setup: self.setup.or(fallback.setup.clone()),
            check: self.check.or(fallback.check.clone()),
            teardown: self.teardown.or(fallback.teardown.clone()),
        }
    }
}

/// The latest run of a task's `check`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskCheck {
    pub command: String,
    pub passed: bool,
    /// When it ended, in seconds since 1970.
    pub time: i64,
    /// The id of the git tree of the task's own files at that time.
    pub tree: String,
}

/// How a task's latest check stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckStanding {
    pub command: String,
    pub passed: bool,
    /// When it ended, in seconds since 1970.
    pub time: i64,
    /// Whether the files have changed since.
    pub stale: bool,
}

/// A landing that its setup, a hook or the check has refused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedLanding {
    /// Such as "the pre-commit hook failed".
    pub verdict: String,
    /// The end of what that step printed.
    pub output: String,
    /// The prompt that tells the agent of it.
    pub prompt: String,
}

/// A preview of removing a worktree: what would be deleted, stopped or lost.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Removal {
    pub path: PathBuf,
    pub branch: Option<String>,
    /// Whether the branch is deleted too, because it is merged.
    pub deletes_branch: bool,
    /// The files with uncommitted changes, and what git keeps for the worktree, such as an unfinished rebase.
    pub uncommitted: Vec<String>,
    /// The git-ignored files that would be deleted.
    pub ignored: Vec<String>,
    /// The commits that only this worktree has: on no branch, or in a submodule and not pushed.
    pub commits: Vec<String>,
    /// The cues, notes and typed text that the worktree's panes have not sent yet.
    pub unsent: Vec<String>,
    /// The names of the panes that would be stopped.
    pub panes: Vec<String>,
    /// The names of the panes that are still working.
    pub busy: Vec<String>,
    /// How the teardown failed at the last attempt. Whoever agrees to this too has the worktree removed even
    /// if it fails again.
    pub failed_teardown: Option<String>,
}

impl Removal {
    /// What would be lost, as pairs of a category's label and its items. Empty categories are left out.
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

    /// The first item or pane that this removal would lose and that is not in the plan the person agreed
    /// to.
    pub fn first_unagreed_loss(&self, agreed: &Self) -> Option<&String> {
        let named: std::collections::BTreeSet<_> = (agreed.losses().into_iter())
            .flat_map(|(what, names)| names.iter().map(move |name| (what, name)))
            .collect();
        let mut losses = self.losses().into_iter();
        let lost = losses
            .find_map(|(what, names)| names.iter().find(|name| !named.contains(&(what, *name))));
        lost.or(self.panes.iter().find(|pane| !agreed.panes.contains(pane)))
    }
}

/// What pushing a branch would publish, and where.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PushPreview {
    /// Such as "fix on origin".
    pub destination: String,
    /// How many commits the remote lacks.
    pub count: usize,
    /// The short id and the subject of each, the latest first.
    pub commits: Vec<String>,
}

impl PushPreview {
    /// Such as "2 commits to fix on origin:", with a line for each commit.
    pub fn describe(&self) -> String {
        let mut text = match self.count {
            0 => format!("no new commit to {}", self.destination),
            1 => format!("1 commit to {}:", self.destination),
            count => format!("{count} commits to {}:", self.destination),
        };
        text.extend(self.commits.iter().map(|commit| format!("\n  {commit}")));
        if self.count > self.commits.len() {
            text += &format!("\n  and {} earlier ones", self.count - self.commits.len());
        }
        text
    }
}

/// A task's pull request, with the status of its CI jobs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    /// `open`, `draft`, `merged` or `closed`.
    pub state: String,
    /// The branch on the forge that it would merge.
    #[serde(default)]
    pub branch: String,
    /// The commit that CI ran on.
    #[serde(default)]
    pub commit: String,
    /// Set, with the reason, if the CI status is not known. The counts are then 0.
    #[serde(default)]
    pub unknown: Option<String>,
    /// How many CI jobs have passed. The next three count the rest, except those that were skipped.
    pub passed: usize,
    pub failed: usize,
    pub pending: usize,
    #[serde(default)]
    pub cancelled: usize,
}

impl PullRequest {
    pub fn is_open(&self) -> bool {
        matches!(self.state.as_str(), "open" | "draft")
    }

    /// The same pull request with its CI status marked as unknown, for the reason `why`.
    pub fn without_ci(self, why: &str) -> Self {
        Self {
            unknown: Some(why.to_owned()),
            passed: 0,
            failed: 0,
            pending: 0,
            cancelled: 0,
            ..self
        }
    }

    /// A one-line description, such as "#12 open, CI failed 1 of 3".
    pub fn summary(&self) -> String {
        let all = self.passed + self.failed + self.pending + self.cancelled;
        let ci = match (self.failed, self.pending) {
            _ if self.is_open() && self.unknown.is_some() => ", CI unknown".to_owned(),
            _ if all == 0 || !self.is_open() => String::new(),
            (0, 0) if self.cancelled > 0 => format!(", CI cancelled {} of {all}", self.cancelled),
            (0, 0) => ", CI passed".to_owned(),
            (0, pending) => format!(", CI runs {pending} of {all}"),
            (failed, _) => format!(", CI failed {failed} of {all}"),
        };
        format!("#{} {}{ci}", self.number, self.state)
    }
}

/// Joins the first five names with commas, and adds "and N more" for the rest.
pub fn summarize_names(names: &[String]) -> String {
    const MAX_SHOWN: usize = 5;
    match names.len().saturating_sub(MAX_SHOWN) {
        0 => names.join(", "),
        more => format!("{} and {more} more", names[..MAX_SHOWN].join(", ")),
    }
}
