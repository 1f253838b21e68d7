//! What windows, scripts and linked machines are told about a pane, and how they show it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::lenient::or_default;
use super::{
    Button, Catalog, CueId, CueInfo, FailedCheck, NextStep, Offer, Outcome, PaneId, PaneInfo,
    ReviewProgress, Size, Uptime,
};

/// Everything that a client may know about a pane. It is plain data, rebuilt whenever the pane changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PaneDetails {
    pub id: PaneId,
    /// The part that `cuebar list --json` prints.
    pub info: PaneInfo,
    /// A word or two for `info.state`, such as "check failed".
    #[serde(default, rename = "label")]
    pub state_label: String,
    /// What the person is likely to do next.
    #[serde(default)]
    pub next: Option<NextStep>,
    /// When the agent's status last changed.
    pub status_since: Uptime,
    /// The main checkout of the pane's repository, which its worktrees share.
    pub repository: Option<PathBuf>,
    /// The root of the linked git worktree that its folder is in.
    pub worktree: Option<PathBuf>,
    /// Whether it is a task that has no worktree and no program yet.
    #[serde(default)]
    pub is_unstarted: bool,
    /// Whether its worktree's setup is running or has failed.
    pub has_setup: bool,
    /// In a pane with no agent, the command that is running, unless that is a shell.
    pub runs: Option<String>,
    /// Whether its program is a shell that runs nothing in the foreground.
    #[serde(default)]
    pub is_at_shell_prompt: bool,
    /// What each of the bar's buttons would do. Empty for a program with no profile.
    #[serde(deserialize_with = "or_default")]
    pub offers: BTreeMap<Button, Offer>,
    #[serde(deserialize_with = "or_default")]
    pub catalog: Arc<Catalog>,
    /// The person's notes on the pane's changes, and what they have seen.
    #[serde(rename = "reading", deserialize_with = "or_default")]
    pub review: Arc<ReviewProgress>,
    /// Whether Send now is on offer for the first cue.
    pub send_now: bool,
    /// Whether Retry is on offer, for a cue whose turn did not complete.
    pub retry: bool,
    /// When a usage limit resets, in seconds since 1970, if the agent can be told to go on then.
    pub continue_at: Option<i64>,
    pub failed_check: Option<Arc<FailedCheck>>,
    #[serde(default)]
    pub failed_landing: Option<Arc<super::FailedLanding>>,
    /// Whether it is the terminal of a hook, a check or a push, which closes when that has ended.
    #[serde(default)]
    pub runs_script: bool,
    /// Whether queued work runs or is due soon, so that its machine must not go to sleep.
    #[serde(default)]
    pub keeps_awake: bool,
    pub suspended: bool,
    /// Whether a picker is open. Agents report that they are idle meanwhile.
    pub shows_picker: bool,
    /// The latest receipts, oldest first, each with its time.
    pub receipts: Vec<(Uptime, CueInfo)>,
    /// The latest message for the bar, such as that a key was dropped, with its time.
    pub notice: Option<(Uptime, String)>,
    /// Whether its conversation can be read back in Turns.
    pub has_turns: bool,
    pub can_fork: bool,
    /// The last reply's closing question or else its first line, unless a turn has begun or gone wrong since.
    pub last_reply: Option<String>,
    /// The cue that began the last turn.
    pub last_cue: Option<CueId>,
    /// When the pane began to need a person, if it needs one.
    pub needs_person: Option<Uptime>,
}

impl PaneDetails {
    /// The values of the built-in placeholders of custom commands: `pane`, `folder` and `branch`.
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

    /// Moves its times to another clock. See [`Uptime::rebased`].
    pub fn rebase_times(&mut self, from: Uptime, to: Uptime) {
        let receipts = self.receipts.iter_mut().map(|(time, _)| time);
        let notice = self.notice.iter_mut().map(|(time, _)| time);
        for time in receipts
            .chain(notice)
            .chain(&mut self.needs_person)
            .chain([&mut self.status_since])
        {
            *time = time.rebased(from, to);
        }
    }
}

/// How the attached terminals, taken together, show a pane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Viewing {
    /// The pane's size on screen. If several terminals show it, the one last typed in decides.
    pub room: Option<Size>,
    /// Whether the pane is visible in the terminal that the person last used, and that terminal has the
    /// focus.
    pub watched: bool,
    /// Whether the pane receives the keys of a terminal that has the focus.
    pub focused: bool,
    pub anyone_attached: bool,
}

/// The result of a prompt whose sender waits for the agent's reply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum AgentReply {
    Text(String),
    /// The turn did not complete.
    CutShort(Outcome),
    /// The turn ended, and the agent's transcript has no reply to it.
    #[default]
    NotRecorded,
}
