//! What a client may know of a pane. It is plain data, made anew whenever the pane changes.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use crate::agent::{Command, Offer};
use crate::config::Project;
use crate::protocol::{Button, CueInfo, FailedCheck, PaneId, PaneInfo, carry};

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct PaneState {
    pub id: PaneId,
    pub info: PaneInfo,
    /// A word or two for `info.state`, such as "check failed".
    #[serde(default)]
    pub label: String,
    #[serde(default)]
    pub next: Option<crate::protocol::NextStep>,
    #[serde(with = "carry")]
    pub status_since: Instant,
    /// The main checkout of the pane's repository, which its worktrees share.
    pub repository: Option<PathBuf>,
    /// The root of the linked git worktree that its folder is in.
    pub worktree: Option<PathBuf>,
    /// Its worktree's setup runs, or has failed.
    pub has_setup: bool,
    /// What a pane with no agent runs at the moment, unless that is a shell.
    pub runs: Option<String>,
    /// Empty for a program with no profile.
    pub offers: BTreeMap<Button, Offer>,
    pub catalog: Arc<Catalog>,
    pub reading: Arc<crate::protocol::Reading>,
    /// Whether the person may send the first cue on their own judgement.
    pub send_now: bool,
    /// Whether there is a cue whose turn did not complete.
    pub retry: bool,
    /// When a usage limit resets, if the agent can be told to go on then.
    pub continue_at: Option<i64>,
    pub failed_check: Option<Arc<FailedCheck>>,
    pub suspended: bool,
    /// Agents report that they wait while a picker is up.
    pub shows_picker: bool,
    /// The latest receipts, oldest first, each with its time.
    #[serde(with = "carry")]
    pub receipts: Vec<(Instant, CueInfo)>,
    /// Something that the person should know, such as that a key was dropped.
    #[serde(with = "carry")]
    pub notice: Option<(Instant, String)>,
    /// Whether its conversation can be read back, and whether it can be forked.
    pub has_turns: bool,
    pub can_fork: bool,
    /// The first line of the last reply, unless a turn has begun or gone wrong since.
    pub last_reply: Option<String>,
    /// The cue that began the last turn.
    pub last_cue: Option<crate::protocol::CueId>,
    /// Since when the pane has needed a person.
    #[serde(with = "carry")]
    pub needs_person: Option<Instant>,
}

impl PaneState {
    pub(super) fn set_assessment(&mut self, assessment: super::assessment::Assessment) {
        self.info.state = assessment.situation.state();
        self.info.state_detail = assessment.detail;
        self.label = assessment.situation.label().to_owned();
        self.next = assessment.next;
    }
    /// The placeholders of a custom command that need no asking.
    pub fn placeholders(&self) -> BTreeMap<String, String> {
        let values = [
            ("pane", Some(self.info.name.clone())),
            ("folder", Some(self.info.cwd.display().to_string())),
            ("branch", self.info.branch.clone()),
        ];
        values
            .into_iter()
            .filter_map(|(name, value)| Some((name.to_owned(), value?)))
            .collect()
    }
}

/// The commands of a pane's agent and project, as they were last read.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Catalog {
    pub commands: Vec<Command>,
    pub project: Project,
}
