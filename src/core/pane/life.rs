//! A pane's life, from its worktree's setup to its end.

use std::sync::Arc;
use std::time::Duration;

use super::{Pane, PaneWork, Run, VersionHint};
use crate::agent::InputBox;
use crate::gate::QueueActionOnExit;
use crate::persist::{Cause, Cue, SavedPane, Setback, Spec};
use crate::protocol::{Clock, Fault, RUN_VARIABLE, Source, Uptime};
use crate::system::processes::ProcessSet;

/// At a reboot an agent can end just before the server does. For this long it is still stored.
pub(super) const REBOOT_GRACE: Duration = Duration::from_secs(5);

/// Where a pane is in its life.
///
/// ```text
/// Queued ──→ Starting, to make the worktree ──→ SettingUp or Running
///
/// SettingUp ──→ Starting ──→ Running ──→ Exited
///     └──→ NotStarted ←┘↑        any of them ──→ Stopping ──→ closed, or a new run
///              └────────┘ Continue
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    /// It is a task that waits for a place, with no worktree and no process.
    Queued,
    /// The terminal runs the worktree's setup command.
    SettingUp,
    /// Its worktree is being made, or its program launched.
    Starting,
    /// The setup or the launch has failed. The person's cues wait for a restart.
    NotStarted,
    Running,
    /// Its processes are being ended.
    Stopping(AfterStop),
    Exited,
}

/// What follows once a pane's processes have ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AfterStop {
    Close,
    Restart,
    /// The server is shutting down. The pane closes, and stays in the store for a restore.
    KeepForRestore,
}

impl Phase {
    pub(super) fn of_new_run(spec: &Spec) -> Self {
        if spec.planned_worktree().is_some() {
            Self::Queued
        } else if spec.setup.is_some() {
            Self::SettingUp
        } else {
            Self::Running
        }
    }

    /// Whether the program is yet to start, and will by itself.
    pub fn is_preparing(self) -> bool {
        matches!(self, Self::SettingUp | Self::Starting)
    }

    pub fn is_stopping(self) -> bool {
        matches!(self, Self::Stopping(_))
    }

    /// Whether the queue waits for another run, and so outlasts the present one.
    pub fn awaits_next_run(self) -> bool {
        matches!(
            self,
            Self::Starting
                | Self::NotStarted
                | Self::Stopping(AfterStop::Restart | AfterStop::KeepForRestore)
        )
    }
}

impl Pane {
    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// The pane runs an agent for a single prompt, which a restore would run again.
    pub fn set_one_shot(&mut self) {
        self.is_one_shot = true;
    }

    /// The pane is for one job, such as an editor, and closes when its program ends well.
    pub fn close_when_program_succeeds(&mut self) {
        self.is_one_shot = true;
        self.closes_when_done = true;
    }

    /// The pane is the terminal of a script. Whoever gets its exit code reports it, and closes the pane.
    pub fn set_runs_script(&mut self, exit: std::sync::mpsc::Sender<i32>) {
        self.is_one_shot = true;
        self.script_exit_sender = Some(exit);
    }

    pub fn runs_script(&self) -> bool {
        self.script_exit_sender.is_some()
    }

    pub fn ensure_not_stopping(&self) -> Result<(), Fault> {
        match self.phase {
            Phase::Stopping(AfterStop::Restart) => Err(Fault::Refused(format!(
                "{} is being restarted; try again in a moment",
                self.spec.name
            ))),
            Phase::Stopping(_) => Err(Fault::Stopping(self.spec.name.clone())),
            _ => Ok(()),
        }
    }

    /// Fails unless the program runs or is about to.
    pub fn ensure_accepts_cues(&self) -> Result<(), Fault> {
        match self.phase {
            Phase::Exited | Phase::NotStarted => Err(Fault::Exited(self.spec.name.clone())),
            _ => self.ensure_not_stopping(),
        }
    }

    /// Learns whether the program has been suspended, has continued or has exited.
    pub fn reap_if_exited(&mut self, now: Uptime) {
        let Some(code) = self.reap_process(now) else {
            return;
        };
        self.update_agent_observation(now);
        self.read_screen_no_later_than(now);
        match self.phase {
            Phase::SettingUp if code == 0 => self.start_program(),
            Phase::SettingUp => self.setup_failed(now),
            _ if self.run.is_setup => {}
            _ => self.program_exited(code, now),
        }
    }

    fn program_exited(&mut self, code: i32, now: Uptime) {
        // The end of its last turn may have come with its last output.
        self.gate
            .update_turns(self.run.snapshot_for_gate(false, now));
        if code != 0 || !self.is_one_shot && self.spec.agent().is_some() {
            self.gate.record_interrupted_turn("the agent exited");
        }
        self.handle_agent_exit("the agent exited");
        if self.phase != Phase::Running {
            return;
        }
        self.phase = Phase::Exited;
        if let Some(exit) = &self.script_exit_sender {
            // This fails only if the wait has timed out.
            let _ = exit.send(code);
        } else if self.is_shell_that_was_left(code) {
            self.requested_work.push(PaneWork::Close);
        } else if code != 0 {
            self.record_setback(Cause::Exit, format!("the program exited with {code}"));
        } else if self.closes_when_done {
            self.requested_work.push(PaneWork::Close);
        }
    }

    /// Whether the person has left a shell that closes then. Its exit code is that of their last command,
    /// and so is no failure. A shell that could not start or was killed stays, as does one with notes.
    fn is_shell_that_was_left(&self, code: i32) -> bool {
        let was_killed = [libc::SIGHUP, libc::SIGKILL, libc::SIGTERM].contains(&(code - 128));
        self.spec.closes_when_left
            && self.review.notes.is_empty()
            && (code == 0 || self.run.was_typed_in && !was_killed)
    }

    /// Ends any delivery. The queued cues fail, unless they wait for another run.
    pub fn handle_agent_exit(&mut self, why: &str) {
        let queued = if self.phase.awaits_next_run() {
            QueueActionOnExit::Keep
        } else {
            QueueActionOnExit::Fail
        };
        self.gate
            .handle_agent_gone(why, self.run.tracker.observation(), queued);
    }

    pub(super) fn record_setback(&mut self, cause: Cause, detail: impl Into<String>) {
        self.gate.record_mut().add(Setback::new(cause, detail));
    }

    /// A script's cues are cancelled, so that the script does not hang. The person's own are kept, and a
    /// task's, for which no script waits.
    fn setup_failed(&mut self, now: Uptime) {
        const WHY: &str = "the worktree's setup failed";
        let scripted = self
            .gate
            .queued()
            .filter(|cue| cue.source == Source::CommandLine && self.spec.task.is_none());
        for id in scripted.map(|cue| cue.id).collect::<Vec<_>>() {
            self.gate.cancel(Some(id), WHY);
        }
        self.phase = Phase::NotStarted;
        self.gate.pause_until_next_run(WHY);
        self.record_setback(Cause::Setup, WHY);
        self.show_notice(
            "The worktree's setup failed. The bar offers to run it again or to skip it",
            now,
        );
    }

    pub fn has_failed_setup(&self) -> bool {
        self.phase == Phase::NotStarted && self.spec.setup.is_some()
    }

    /// Whether the present run is a setup that has ended well.
    pub fn has_passed_setup(&self) -> bool {
        self.run.is_setup && matches!(self.run.exit_code_and_time(), Some((0, _)))
    }

    fn start_program(&mut self) {
        self.phase = Phase::Starting;
        self.requested_work.push(PaneWork::Start);
    }

    /// The person wants the program started although its setup has failed.
    pub fn skip_setup(&mut self) {
        self.phase = Phase::Starting;
    }

    /// Takes the program's first run, which follows the setup.
    pub fn first_run_started(&mut self, spec: Spec, run: Run) {
        self.spec = Spec {
            name: self.spec.name.clone(),
            ..spec
        };
        self.replace_run(run);
        self.gate.lift_pause_before_first_run();
        self.repository.is_stale = true;
    }

    pub fn first_run_failed(&mut self, why: &str, now: Uptime) {
        self.phase = Phase::NotStarted;
        if self.run.has_started() {
            self.spec.setup = None;
        } else {
            self.run.child = super::run::Child::Exited { code: 1, at: now };
        }
        self.gate.pause_until_next_run("the program did not start");
        self.record_setback(Cause::Exit, why);
        self.show_notice(why, now);
    }

    fn replace_run(&mut self, run: Run) {
        self.run = run;
        self.phase = Phase::of_new_run(&self.spec);
        self.gate
            .record_mut()
            .end(|cause| matches!(cause, Cause::Exit | Cause::Setup));
        self.gate.reset_for_new_agent();
        self.mark_seen();
        self.version_hint = VersionHint::default();
        self.awaited_replies.abandon_all();
    }

    /// Enters [`Phase::Stopping`]. The caller then ends the processes.
    pub fn begin_stop(&mut self, then: AfterStop) {
        match then {
            AfterStop::Close => {
                self.gate.cancel(None, "the pane was stopped");
                self.gate.record_interrupted_turn("the pane was stopped");
            }
            AfterStop::Restart => {
                self.gate.pause_until_next_run("the pane was restarted");
                self.forget_exited_guest_agent();
            }
            AfterStop::KeepForRestore => self.gate.pause_until_next_run("the server shut down"),
        }
        self.phase = Phase::Stopping(then);
    }

    pub fn finish_restart(&mut self, run: Run, now: Uptime) {
        // The old program may not have been reaped yet, and its exit command must not reach the new one.
        self.handle_agent_exit("the agent was restarted");
        self.replace_run(run);
        self.gate.finish_restart(true);
        self.show_what_was_not_resumed(now);
    }

    pub fn restart_failed(&mut self) {
        self.phase = Phase::Exited;
        self.gate.finish_restart(false);
        self.handle_agent_exit("the agent did not start again");
        self.record_setback(Cause::Exit, "the program did not start again");
    }

    /// The profile's exit command, if the pane's own agent is running, reports that it is between turns and
    /// has an empty input box, and the queue is not paused. The gate's other conditions are not checked.
    pub fn exit_command(&self) -> Option<String> {
        let agent = self.agent_observation();
        let is_ready = agent.status.waits()
            && !agent.is_status_guessed
            && agent.input == InputBox::Empty
            && self.gate.paused().is_none();
        let is_own_agent = self.spec.profile.is_some()
            && !self.run.is_setup
            && self.run.exit_code_and_time().is_none();
        if !is_ready || !is_own_agent {
            return None;
        }
        self.profile()?.launch.exit_command.clone()
    }

    /// Describes the processes that a stop must end. `was_asked` says that the exit command was queued.
    pub fn processes_to_stop(&self, spared: Vec<String>, was_asked: bool) -> ProcessSet {
        ProcessSet {
            leader: self.run.pid(),
            marker: format!("{RUN_VARIABLE}={}", self.run.token).into(),
            spared,
            asked: was_asked,
            hang_up: self.spec.profile.is_none(),
        }
    }

    /// Recovers from a panic in this pane's code, at the cost of what was known about its agent.
    pub fn recover_from_panic(&mut self, now: Uptime) {
        self.handle_agent_exit("a fault in cuebar");
        self.forget_agent(now);
        self.awaited_replies.abandon_all();
        self.show_notice(
            "a fault in cuebar cost this pane what it knew of its agent; restart the pane",
            now,
        );
    }

    /// When a pane whose program has exited stops being stored.
    pub(super) fn saved_state_expires_at(&self) -> Option<Uptime> {
        if self.phase.awaits_next_run()
            || self.spec.setup.is_some()
            || !self.review.notes.is_empty()
        {
            return None;
        }
        let (code, at) = self.run.exit_code_and_time()?;
        // A program that is no agent and ended well is simply over.
        let is_over = code == 0 && self.spec.agent().is_none();
        Some(if is_over { at } else { at + REBOOT_GRACE })
    }

    /// What a restore would bring back if the server ended now.
    pub fn to_saved(&self, now: Uptime) -> Option<SavedPane> {
        if self.is_one_shot || self.saved_state_expires_at().is_some_and(|at| at <= now) {
            return None;
        }
        let is_persons = |cue: &&Cue| cue.source != Source::Stop;
        let in_flight = self.gate.possibly_written_cue().filter(is_persons);
        let queued = self.gate.queued().filter(is_persons);
        Some(SavedPane {
            spec: self.spec.clone(),
            in_flight: in_flight.cloned(),
            queue: queued
                .filter(|cue| Some(cue.id) != in_flight.map(|cue| cue.id))
                .cloned()
                .collect(),
            held: self.gate.parked_text().unwrap_or_default().to_owned(),
            review: Arc::clone(&self.review),
            record: self.gate.record_to_store(),
            awaits_review: !self.reviewers.is_empty(),
        })
    }

    /// What is kept of a pane that the person has stopped, if it has a conversation or notes.
    pub fn to_saved_as_stopped(&self) -> Option<SavedPane> {
        let has_conversation =
            self.spec.agent().is_some() && !self.is_one_shot && !self.is_unstarted();
        (has_conversation || !self.review.notes.is_empty()).then(|| SavedPane {
            spec: Spec {
                stopped: true,
                ..self.spec.clone()
            },
            in_flight: None,
            queue: Vec::new(),
            held: self.gate.parked_text().unwrap_or_default().to_owned(),
            review: Arc::clone(&self.review),
            record: self.gate.record_to_store(),
            awaits_review: false,
        })
    }

    /// Takes over the queue, notes and record of a stored pane. Returns what did not come back.
    pub fn restore_from_saved(
        &mut self,
        saved: SavedPane,
        clock: &Clock,
        now: Uptime,
    ) -> Option<String> {
        let note = self.show_what_was_not_resumed(now);
        self.review = saved.review;
        let is_queued = |id| saved.queue.iter().any(|cue| cue.id == id);
        self.review_progress_mut()
            .release_notes_of_lost_cues(is_queued);
        self.gate.restore(
            saved.queue,
            saved.held,
            saved.in_flight,
            saved.record,
            clock,
        );
        if self.spec.task.is_some() && self.phase != Phase::Running {
            self.gate.lift_pause_of_restore();
        }
        if saved.awaits_review {
            self.show_notice_and_notify("lost its review when the server ended", now);
        }
        note
    }

    /// Says in the bar what did not come back with a restarted agent, and returns the words.
    fn show_what_was_not_resumed(&mut self, now: Uptime) -> Option<String> {
        let rules = &self.run.tracker.profile()?.launch;
        let mut notes = std::mem::take(&mut self.run.launch_notes);
        let starts_afresh = !rules.resume_arguments.is_empty() && rules.resume_note.is_none();
        if std::mem::take(&mut self.spec.untraced) && starts_afresh {
            notes.push("the agent did not show which conversation it had, so this is a new one; pick the old one in the agent".into());
        }
        if std::mem::take(&mut self.spec.has_wake_up) {
            notes.push("a wake-up that the agent had scheduled may be lost".into());
        }
        if std::mem::take(&mut self.spec.has_unrecorded_rewind) {
            notes
                .push("the agent had not recorded your rewind, so it has those turns again".into());
        }
        if notes.is_empty() {
            return None;
        }
        let note = notes.join("; ");
        self.show_notice(&note, now);
        Some(note)
    }
}
