//! One pane: how it was opened, its queue, its running program, and what is known about its work.
//!
//! The fields are private to this folder. Each file adds the methods for one concern.

mod agent_files;
mod attention;
mod batching;
mod checks;
mod choices;
mod details;
mod foreground;
mod guest;
mod handover;
mod input;
mod life;
mod output;
mod pace;
mod progress;
mod project;
mod publish;
mod pull_request;
mod replies;
mod repository;
mod run;
mod step;
mod task;
mod timers;
mod turn_edges;
mod version_hint;

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use attention::Attention;
pub use batching::BATCH_INTERVAL;
pub use life::{AfterStop, Phase};
pub use output::Flow;
use progress::TimeDependentFacts;
use replies::AwaitedReplies;
use repository::RepositoryInfo;
pub use run::Run;
pub use step::{PaneWork, StepContext};
use timers::{Timer, Timers};
use turn_edges::TurnEdges;
use version_hint::VersionHint;

use crate::agent::{Observation, Profile, Tracker};
use crate::gate::Gate;
use crate::persist::handover::GuestLaunch;
use crate::persist::{SavedPane, Spec};
use crate::protocol::{
    Caller, Catalog, CueId, CueInfo, LogEntry, PaneDetails, PaneId, ReviewProgress, Uptime, Viewing,
};
use crate::system::FileStamp;
use crate::system::check::CancelOnDrop;
use crate::term::Terminal;

pub struct Pane {
    spec: Spec,
    /// The client that opened it, whose environment its programs get.
    caller: Arc<Caller>,
    phase: Phase,
    run: Run,
    gate: Gate,
    timers: Timers,
    /// The background work that it needs, until the core collects it.
    requested_work: Vec<PaneWork>,
    viewing: Viewing,

    /// It was opened for one job, such as an editor, and closes when its program ends well.
    closes_when_done: bool,
    /// A restore would do its one job again, so it is not stored.
    is_one_shot: bool,
    /// If it is the terminal of a script, this passes the exit code to the command that waits for it.
    script_exit_sender: Option<std::sync::mpsc::Sender<i32>>,

    /// In a pane with no agent, the command that is running, unless that is a shell.
    foreground_label: Option<String>,
    guest_launch: Option<GuestLaunch>,
    /// When an agent that was started by hand left the pane's shell.
    guest_agent_left_at: Option<Uptime>,
    version_hint: VersionHint,

    /// For a task that has not started, how the pane that it waits for has gone wrong.
    awaited_failure: Option<String>,

    repository: RepositoryInfo,
    turn_edges: TurnEdges,
    /// How many landings of its branch are under way.
    landings_in_progress: usize,
    command_catalog: Arc<Catalog>,
    /// The version of the project's file that `command_catalog` is from: `Some(None)` if there
    /// is no such file, and `None` if it must be read again.
    project_file_stamp: Option<Option<FileStamp>>,

    /// The number of the run of a check that is under way. Dropping this ends the check.
    running_check: Option<(u64, CancelOnDrop)>,
    /// The latest runs of checks, oldest first. They may not be in the log yet.
    recent_checks: Vec<LogEntry>,
    awaited_replies: AwaitedReplies,
    review: Arc<ReviewProgress>,
    /// The panes that review this one's changes, each with the cue that asked it to.
    reviewers: Vec<(PaneId, CueId)>,

    time_dependent_facts: TimeDependentFacts,
    /// The wall clock at the last step, in seconds since 1970.
    wall_clock_seconds: i64,
    attention: Attention,
    /// Notifications that are yet to be sent, besides those for its state.
    pending_notifications: Vec<String>,
    /// The latest message for the bar, with its time.
    notice: Option<(Uptime, String)>,
    /// The cue that began the last turn to have ended.
    last_ended_turn_cue: Option<CueId>,
    /// The latest receipts, oldest first.
    recent_receipts: VecDeque<(Uptime, CueInfo)>,
    /// What the last `Changed` and `Save` events said.
    last_published: Option<PaneDetails>,
    last_saved: Option<Arc<SavedPane>>,
}

impl Pane {
    pub fn new(spec: Spec, caller: Arc<Caller>, run: Run) -> Self {
        Self {
            phase: Phase::of_new_run(&spec),
            spec,
            caller,
            run,
            gate: Gate::default(),
            timers: Timers::default(),
            requested_work: Vec::new(),
            viewing: Viewing::default(),
            closes_when_done: false,
            is_one_shot: false,
            script_exit_sender: None,
            foreground_label: None,
            guest_launch: None,
            guest_agent_left_at: None,
            version_hint: VersionHint::default(),
            awaited_failure: None,
            repository: RepositoryInfo::not_yet_read(),
            turn_edges: TurnEdges::default(),
            landings_in_progress: 0,
            command_catalog: Arc::default(),
            project_file_stamp: None,
            running_check: None,
            recent_checks: Vec::new(),
            awaited_replies: AwaitedReplies::default(),
            review: Arc::default(),
            reviewers: Vec::new(),
            time_dependent_facts: TimeDependentFacts::default(),
            wall_clock_seconds: 0,
            attention: Attention::default(),
            pending_notifications: Vec::new(),
            notice: None,
            last_ended_turn_cue: None,
            recent_receipts: VecDeque::new(),
            last_published: None,
            last_saved: None,
        }
    }

    pub fn id(&self) -> PaneId {
        self.spec.id
    }

    pub fn name(&self) -> &str {
        &self.spec.name
    }

    pub fn rename(&mut self, name: String) {
        self.spec.name = name;
    }

    /// The folder that its agent or shell is in at the moment.
    pub fn folder(&self) -> &Path {
        self.spec.folder()
    }

    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    pub fn caller(&self) -> Arc<Caller> {
        Arc::clone(&self.caller)
    }

    pub fn current_run(&self) -> &Run {
        &self.run
    }

    pub fn terminal(&self) -> &Terminal {
        &self.run.terminal
    }

    pub fn tracker(&self) -> &Tracker {
        &self.run.tracker
    }

    /// What was known of its agent when the screen was last read.
    pub fn agent_observation(&self) -> &Observation {
        self.run.tracker.observation()
    }

    /// `None` if no known agent is running.
    pub fn profile(&self) -> Option<&Arc<Profile>> {
        self.run.tracker.profile()
    }

    pub fn gate(&self) -> &Gate {
        &self.gate
    }

    pub fn gate_mut(&mut self) -> &mut Gate {
        &mut self.gate
    }

    pub fn viewing(&self) -> Viewing {
        self.viewing
    }

    pub fn review_progress(&self) -> &ReviewProgress {
        &self.review
    }

    pub fn review_progress_mut(&mut self) -> &mut ReviewProgress {
        Arc::make_mut(&mut self.review)
    }

    pub fn reviewers(&self) -> &[(PaneId, CueId)] {
        &self.reviewers
    }

    pub fn reviewers_mut(&mut self) -> &mut Vec<(PaneId, CueId)> {
        &mut self.reviewers
    }

    /// Has an [`crate::core::Event::Replied`] sent once the agent has answered this cue.
    pub fn await_reply(&mut self, cue: CueId) {
        self.awaited_replies.await_reply_to(cue);
    }

    /// Has the screen read and any change published, at the latest at this moment.
    pub fn read_screen_no_later_than(&mut self, moment: Uptime) {
        self.timers.set_no_later_than(Timer::Observe, moment);
    }

    /// When it must be stepped next, unless something else happens first.
    pub fn next_deadline(&self) -> Option<Uptime> {
        self.timers.next_expiry()
    }
}
