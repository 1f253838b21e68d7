//! What it takes to open a pane again.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Cue, Record};
use crate::protocol::{Dimensions, PaneId, ReviewProgress};

/// What a restore brings back of a pane.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedPane {
    pub spec: Spec,
    /// A cue that may have been written to the agent already, and so must not be sent again.
    pub in_flight: Option<Cue>,
    pub queue: Vec<Cue>,
    /// Text that the person typed and that did not reach the agent.
    pub held: String,
    #[serde(rename = "reading")]
    pub review: Arc<ReviewProgress>,
    #[serde(default)]
    pub record: Record,
    /// Whether another agent was reviewing its changes.
    #[serde(default)]
    pub awaits_review: bool,
}

/// A pane's name, command and folder, and what else is needed to start its program again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub id: PaneId,
    pub name: String,
    pub command: Vec<String>,
    /// The folder that it was opened in.
    pub cwd: PathBuf,
    /// The profile of the agent that it was opened with.
    pub profile: Option<String>,
    /// Its size while nobody is attached.
    pub size: Option<Dimensions>,
    /// The id of the conversation to resume.
    pub conversation: Option<String>,
    /// The value of the variable that moves the agent's own folder, such as `CODEX_HOME`.
    pub agent_folder: Option<String>,
    /// The folder that the agent or the shell has changed to, if it has left `cwd`.
    #[serde(default)]
    pub moved_to: Option<PathBuf>,
    #[serde(default)]
    pub guest: Option<DetectedAgent>,
    /// If a wrapper starts the agent, how many words of the command are the wrapper's own.
    #[serde(default)]
    pub wrapper_words: Option<usize>,
    /// The choice of endpoint and account that the command was started with.
    #[serde(default)]
    pub account: Option<Account>,
    /// The same, as the running agent had it. A wrapper can make the two differ.
    #[serde(default)]
    pub account_seen: Option<Account>,
    /// The agent's mode, model and the like, by the names that its profile gives them.
    #[serde(default)]
    pub choices: BTreeMap<String, Choice>,
    /// Whether the agent has scheduled a prompt for itself, which ends with its process.
    #[serde(default)]
    pub has_wake_up: bool,
    /// Whether turns were taken back that the agent would load again, since it has not recorded that yet.
    #[serde(default)]
    pub has_unrecorded_rewind: bool,
    /// Whether the agent has worked in a conversation whose id it never showed.
    #[serde(default)]
    pub untraced: bool,
    /// For a fork, the conversation that it copies, until the copy can be resumed.
    #[serde(default)]
    pub forked_from: Option<String>,
    /// The worktree's setup command, until that has run and the program has started.
    #[serde(default)]
    pub setup: Option<String>,
    /// Whether the person stopped it. It is then restored only if they choose it.
    #[serde(default)]
    pub stopped: bool,
    /// Whether it is a shell that was opened over another pane, and closes when the person leaves it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub closes_when_left: bool,
    /// Set if it was opened as a task. It then counts towards `max_working`.
    #[serde(default)]
    pub task: Option<TaskSpec>,
}

/// What a pane that was opened as a task has besides other panes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskSpec {
    /// The project's check, to which the person agreed when they queued the task.
    pub check: Option<String>,
    /// The worktree that is yet to be made. Until then, the pane's folder is the repository's.
    pub planned: Option<PlannedWorktree>,
}

/// The worktree that a task will get when it starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlannedWorktree {
    pub branch: String,
    /// The base's full ref, or its commit id.
    pub base: String,
    /// Ignored files to copy.
    pub copy: Vec<String>,
    /// The setup to which the person agreed. It runs if the project has changed to one that they have not.
    pub setup: Option<String>,
}

impl Spec {
    /// For a task that has not started, the worktree that it will get.
    pub fn planned_worktree(&self) -> Option<&PlannedWorktree> {
        self.task.as_ref()?.planned.as_ref()
    }
}

/// A setting that can change while an agent runs, such as its mode or its model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    /// The first value that the pane showed.
    pub first: String,
    pub now: String,
}

impl Choice {
    pub fn has_changed(&self) -> bool {
        self.first != self.now
    }
}

/// An agent that was found running in a pane which was not opened as one, such as a shell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DetectedAgent {
    pub profile: String,
    /// `None` if the pane's own command starts it and passes arguments on.
    pub command: Option<Vec<String>>,
    pub cwd: PathBuf,
}

/// A salted digest of each variable or flag that chose an agent's endpoint or account. It shows a
/// change without storing a secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Account {
    pub(crate) salt: String,
    pub(crate) digests: BTreeMap<String, String>,
    /// The same for what each of the agent's own files chose, by path.
    #[serde(default)]
    pub(crate) file_digests: BTreeMap<String, String>,
}
