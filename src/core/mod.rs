//! The core owns the panes. Commands, input, output and the time go in; events and jobs come out.
//! It has no clock, and reaches the system only through a pane's terminal or in a job.

mod assessment;
mod background;
mod backlog;
mod checks;
mod commands;
mod dependencies;
mod event;
mod executor;
mod handover;
mod pane;
mod panes;
mod restorable;
mod state;
#[cfg(test)]
mod tests;
mod unfinished;

use std::cell::Ref;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

pub use assessment::assess_without_record;
pub use dependencies::waits_transitively_for;
pub use event::Event;
use executor::Executor;
pub use executor::{FutureId, Job, JobResult};
pub use handover::ImportedCore;
pub use pane::{BATCH_INTERVAL, Flow};
use panes::Panes;
use state::CoreState;

use crate::config::Paths;
use crate::persist::{LastIds, SavedPane, UnfinishedWork};
use crate::protocol::{
    Caller, Clock, Command, CueId, Fault, PaneId, PaneRef, Source, Ticket, Uptime, Viewing,
};
use crate::system::launch::Launcher;
use crate::system::settings::Settings;
use crate::term::{Input, Palette, Size, Terminal};

/// What a core is made from.
pub struct CoreSetup {
    pub paths: Paths,
    /// The path of this binary.
    pub cuebar_executable: PathBuf,
    pub launcher: Arc<dyn Launcher>,
    pub settings: Arc<Settings>,
    pub palette: Palette,
    pub restorable_panes: Vec<SavedPane>,
    pub unfinished_work: UnfinishedWork,
    pub last_ids: LastIds,
}

/// Who has given a command.
#[derive(Clone, Default)]
pub struct Origin {
    pub caller: Arc<Caller>,
    /// Whether it came from a window, here or on a linked machine, and not from a script.
    pub from_window: bool,
    /// The size that a new pane would have in the window that opens it.
    pub size_in_opening_window: Option<Size>,
    /// The size that it would have in any other window.
    pub size_in_other_windows: Option<Size>,
    /// A pane that the command opens is for one job, and closes when its program ends well.
    pub closes_when_done: bool,
}

impl Origin {
    /// The source of the cues that its command queues.
    fn source(&self) -> Source {
        if self.from_window {
            Source::Click
        } else {
            Source::CommandLine
        }
    }
}

pub struct Core {
    state: Rc<CoreState>,
    executor: Executor,
}

/// Read access to the panes' screens, for drawing.
pub struct CoreView<'a> {
    panes: Ref<'a, Panes>,
    pub settings: Ref<'a, Arc<Settings>>,
    pub clock: Ref<'a, Clock>,
}

impl CoreView<'_> {
    pub fn terminal(&self, pane: PaneId) -> Option<&Terminal> {
        Some(self.panes.get(pane).ok()?.terminal())
    }
}

impl Core {
    pub fn new(setup: CoreSetup, now: Uptime) -> Self {
        Self {
            state: Rc::new(CoreState::new(setup, now)),
            executor: Executor::default(),
        }
    }

    pub fn view(&self) -> CoreView<'_> {
        CoreView {
            panes: self.state.panes(),
            settings: self.state.settings.borrow(),
            clock: self.state.clock.borrow(),
        }
    }

    pub fn settings(&self) -> Arc<Settings> {
        self.state.settings()
    }

    /// Sets the monotonic clock and the wall clock, for all that follows.
    pub fn set_time(&mut self, now: Uptime, wall_clock: jiff::Timestamp) {
        self.state.now.set(now);
        self.state.clock.borrow_mut().now = wall_clock;
    }

    pub fn set_zone(&mut self, zone: jiff::tz::TimeZone) {
        self.state.clock.borrow_mut().zone = zone;
    }

    pub fn last_ids(&self) -> LastIds {
        self.state.last_ids.get()
    }

    pub fn find_pane(&self, pane: &PaneRef) -> Result<PaneId, Fault> {
        self.state.find_pane(pane)
    }

    /// The panes that this one's cues wait for.
    pub fn panes_awaited_by(&self, pane: PaneId) -> Vec<PaneId> {
        dependencies::panes_awaited_by(&self.state, pane)
    }

    /// Whether the present run of one of the panes has this token.
    pub fn has_run_with_token(&self, token: &str) -> bool {
        self.state.panes().find_by_run_token(token).is_some()
    }

    /// Whether there is no pane, and no command or background work is under way.
    pub fn is_empty(&self) -> bool {
        self.state.panes().is_empty() && self.executor.is_empty()
    }

    /// Whether a shutdown has ended every pane.
    pub fn has_shut_down(&self) -> bool {
        self.state.is_shutting_down.get() && self.state.panes().is_empty()
    }

    /// Starts a command. With a ticket, its answer comes as [`Event::Answered`].
    pub fn start_command(&mut self, ticket: Option<Ticket>, command: Command, origin: Origin) {
        self.state.spawn_with_ticket(ticket, async move |core| {
            commands::execute(core, command, origin).await
        });
        self.start_spawned_futures();
    }

    /// Takes a key, a paste or a mouse event of the person's.
    pub fn handle_user_input(&mut self, pane: PaneId, input: &Input) {
        self.state
            .with_pane_catching_panic(pane, |pane, now| pane.handle_user_input(input, now));
    }

    /// Reads and parses up to one buffer of a pane's output.
    pub fn read_pane_output(&mut self, pane: PaneId, buffer: &mut [u8]) -> Flow {
        self.state
            .with_pane_catching_panic(pane, |pane, now| pane.read_output(buffer, now))
            .unwrap_or(Flow::Over)
    }

    /// Writes input that a pane's program has not taken yet. Returns whether more is left.
    pub fn flush_pane_input(&mut self, pane: PaneId) -> bool {
        self.state
            .with_pane_catching_panic(pane, |pane, _| pane.flush_input())
            .unwrap_or(false)
    }

    pub fn set_viewing(&mut self, id: PaneId, viewing: Viewing) {
        let has_changed = self
            .state
            .pane(id)
            .is_ok_and(|pane| pane.viewing() != viewing);
        if has_changed && let Ok(mut pane) = self.state.pane_mut(id) {
            pane.set_viewing(viewing, self.state.now());
        }
    }

    /// Takes what an agent gave to a hook. `token` is that of the agent's run.
    pub fn handle_hook_record(&mut self, token: String, record: serde_json::Value) {
        self.state.route_hook_record(token, record);
    }

    /// Answers [`Event::Reserved`].
    pub fn confirm_cue_saved(&mut self, pane: PaneId, cue: CueId) {
        if let Ok(mut pane) = self.state.pane_mut(pane) {
            pane.gate_mut().reservation_stored(cue);
        }
    }

    /// A child process has been suspended, has continued or has exited.
    pub fn reap_exited_programs(&mut self) {
        self.state.reap_exited_programs();
    }

    pub fn set_palette(&mut self, palette: &Palette) {
        self.state.palette.replace(palette.clone());
        for pane in self.state.pane_ids() {
            self.state
                .with_pane_catching_panic(pane, |pane, now| pane.set_palette(palette, now));
        }
    }

    /// Reads the config, the themes and the profiles again if their files have changed.
    pub fn reload_settings(&mut self) {
        self.state
            .spawn(async |core| background::reload_settings(core).await);
        self.start_spawned_futures();
    }

    /// Gives the panes this SSH agent, or with none, the one that each was opened with.
    pub fn link_ssh_agent(&mut self, socket: Option<String>) {
        self.state
            .spawn(async |core| background::link_ssh_agent(core, socket).await);
        self.start_spawned_futures();
    }

    /// Puts right what landings of an earlier server have left half done.
    pub fn recover_landings(&mut self) {
        self.state
            .spawn(async |core| commands::recover_landings(core).await);
        self.start_spawned_futures();
    }

    /// Ends all panes, and keeps them for a restore.
    pub fn shut_down(&mut self) {
        self.state
            .spawn(async |core| commands::shut_down(core).await);
        self.start_spawned_futures();
    }

    /// Gives a job's result to the future that waits for it.
    pub fn finish_job(&mut self, task: FutureId, result: JobResult) {
        self.executor
            .resume_with_job_result(&self.state, task, result);
        self.start_spawned_futures();
    }

    /// Steps each pane to which something has happened, or whose deadline has come.
    pub fn step_due_panes(&mut self) {
        let due = self
            .state
            .panes_mut()
            .take_panes_due_for_step(self.state.now());
        for id in due {
            self.state.step_pane(id);
            self.start_spawned_futures();
        }
        commands::report_ended_reviews(&self.state);
        let is_about_panes = |event: &Event| {
            matches!(
                event,
                Event::Changed(_)
                    | Event::Closed(_)
                    | Event::Restorable(_)
                    | Event::SettingsChanged
            )
        };
        if self.state.events.borrow().iter().any(is_about_panes) {
            dependencies::resolve_waits_for_panes(&self.state);
            backlog::start_waiting_tasks(&self.state);
            self.start_spawned_futures();
        }
    }

    /// When [`Self::step_due_panes`] must be called next, unless something else happens first.
    pub fn next_deadline(&self) -> Option<Uptime> {
        let now = self.state.now();
        if self.state.events.borrow().is_empty() {
            self.state.panes().next_deadline(now)
        } else {
            Some(now)
        }
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        self.state.events.take()
    }

    pub fn take_jobs(&mut self) -> Vec<Job> {
        self.state.scheduler.take_jobs()
    }

    fn start_spawned_futures(&mut self) {
        self.executor.start_spawned_futures(&self.state);
    }
}
