//! One step of a pane: it does what is due, and publishes what has changed.

use std::time::Duration;

use super::{Pane, Run, Timer};
use crate::agent::TrackerInput;
use crate::core::Event;
use crate::gate::CheckRequest;
use crate::git::TurnEdge;
use crate::protocol::{Clock, Limit, Status, Uptime};

const DEFERRED_WORK_INTERVAL: Duration = Duration::from_millis(2);
/// History is compressed once no flood has come for this long. A flood would soon push it out anyway.
const COMPRESS_DELAY: Duration = Duration::from_secs(1);
/// The machine may sleep, so the time until a limit's reset is worked out again this often.
const MAX_RESET_WAIT_SECONDS: u64 = 60;

/// Background work that a pane needs. The core spawns a future for each.
pub enum PaneWork {
    /// Read the agent's transcript and its other files.
    ReadFiles,
    /// Find out which program has the terminal, and in which folder.
    Identify,
    /// Ask the agent's program for its version.
    AskVersion,
    /// Read the branch, and count the changes.
    RefreshRepository,
    /// Read the project's file if it has changed.
    ReadProject,
    /// Record the working tree at the start or the end of a turn, which was at this time.
    Snapshot(TurnEdge, Uptime),
    PollPullRequest,
    /// Give the memory that compressing the history has freed back to the system.
    ReleaseMemory,
    RunCheck(CheckRequest),
    /// Queue the cue that tells the agent to go on after a usage limit.
    ContinueAtReset,
    /// Start the program, since its setup has ended well.
    Start,
    /// Restart the agent, since it is the turn of a cue that asks for that.
    Restart,
    Close,
}

/// What a pane is told, at each step, of all that is outside it.
pub struct StepContext {
    pub clock: Clock,
    /// The config's `after_limit = "continue"`.
    pub continues_after_limit: bool,
    /// A reload waits for a moment with no background work, so none that can wait is started.
    pub is_handover_pending: bool,
}

impl Pane {
    /// Returns the background work that it needs.
    pub fn do_due_work(
        &mut self,
        events: &mut Vec<Event>,
        outside: &StepContext,
        now: Uptime,
    ) -> Vec<PaneWork> {
        self.read_batched_output(now);
        self.update_wall_clock(&outside.clock, now);
        self.do_terminal_work(now);

        let is_gate_due = self.gate.deadline().is_some_and(|at| at <= now);
        let observes = self.should_read_screen(is_gate_due, now);
        if observes {
            if self.run.is_suspended() {
                self.reap_if_exited(now);
            }
            self.check_foreground(now);
            self.update_focus();
            self.update_agent_observation(now);
            self.forget_exited_guest_agent_if_due(now);
            if self.run.terminal.can_compress_history() {
                self.timers
                    .set_no_later_than(Timer::Compress, now + COMPRESS_DELAY);
            }
        }
        if observes || is_gate_due || self.gate.is_typing() {
            let probes = self.gate.needs_screen_reading() || self.gate.is_typing();
            self.run.step_gate(&mut self.gate, probes, now);
        }
        if observes {
            // The gate may have just learnt of a limit, and must be told when that resets.
            self.update_wall_clock(&outside.clock, now);
        }

        let outs = self.gate.take_outputs();
        if observes || !outs.is_empty() || self.timers.is_expired(Timer::Forget, now) {
            for out in outs {
                self.handle_gate_output(out, events, now);
            }
            self.update_timed_facts(outside.continues_after_limit, now);
            self.publish_changes(events, now);
        }
        self.forward_outer_terminal_events(events, now);
        let has_left_batching = self.stop_batching_if_needed(now);
        if self.input_became_congested() || has_left_batching {
            events.push(Event::Congested(self.id()));
        }

        self.request_background_work(outside, now);
        self.timers.set(Timer::Gate, self.gate.deadline());
        self.timers.set(Timer::Notify, self.attention.notify_at());
        self.timers
            .set(Timer::PollPullRequest, self.next_pull_request_poll());
        self.timers.set(
            Timer::Forget,
            self.last_saved.as_ref().and(self.saved_state_expires_at()),
        );
        std::mem::take(&mut self.requested_work)
    }

    /// Has the next step read the screen, if it may have changed since the last reading.
    pub fn read_screen_if_behind(&mut self, now: Uptime) {
        self.read_batched_output(now);
        if self.run.screen_read_schedule.has_unread_output() || self.profile().is_none() {
            self.read_screen_no_later_than(now);
        }
    }

    fn should_read_screen(&mut self, is_gate_due: bool, now: Uptime) -> bool {
        // While the agent works no cue can begin, so its spinner need not be read frame by frame.
        let could_send =
            self.agent_observation().status != Status::Working && self.gate.is_ready_to_send();
        self.run
            .screen_read_schedule
            .should_read(&mut self.timers, now)
            || self.gate.needs_screen_reading()
                && (is_gate_due || could_send || self.gate.is_delivering())
            || self.timers.is_expired(Timer::Notify, now)
            || self.timers.is_expired(Timer::Reassess, now)
    }

    fn do_terminal_work(&mut self, now: Uptime) {
        if self.timers.take_expired(Timer::FrameEnd, now) {
            self.run.terminal.end_frame();
            self.handle_parsed_output(now);
        }
        self.continue_suspended_program_if_due(now);
        if self.timers.take_expired(Timer::DeferredWork, now) {
            self.run.terminal.do_deferred_work();
        }
        self.resize_if_due(now);
        if self.run.terminal.has_deferred_work() {
            self.timers
                .set_no_later_than(Timer::DeferredWork, now + DEFERRED_WORK_INTERVAL);
        }
        if self.timers.take_expired(Timer::Compress, now) {
            self.compress_history(now);
        }
    }

    fn compress_history(&mut self, now: Uptime) {
        let last_flood = self.run.screen_read_schedule.last_flood();
        if let Some(calm_at) = last_flood
            .map(|at| at + COMPRESS_DELAY)
            .filter(|at| now < *at)
        {
            return self.timers.set(Timer::Compress, calm_at);
        }
        self.run.terminal.compress_history();
        if self.run.terminal.can_compress_history() {
            self.timers
                .set(Timer::Compress, now + DEFERRED_WORK_INTERVAL);
        } else {
            self.requested_work.push(PaneWork::ReleaseMemory);
        }
    }

    fn request_background_work(&mut self, outside: &StepContext, now: Uptime) {
        // A delivery can need its agent's files for a receipt, and a reload waits for the delivery.
        if !outside.is_handover_pending || self.gate.is_delivering() {
            self.identify_if_due(now);
            self.read_files_if_due(now);
            self.poll_pull_request_if_due(now);
            self.refresh_repository_if_stale();
        }
        self.ask_version_if_stuck(now);
        self.close_if_called_off();
        if let Some((edge, time)) = self
            .turn_edges
            .next_to_snapshot(&self.run.tracker.observation().turns, now)
        {
            self.requested_work.push(PaneWork::Snapshot(edge, time));
        }
        let can_continue =
            !self.phase.is_stopping() && self.gate.limit_reset_for_continue_offer().is_some();
        if can_continue
            && self
                .gate
                .should_continue_after_limit(outside.continues_after_limit)
        {
            self.requested_work.push(PaneWork::ContinueAtReset);
        }
    }

    /// Reads the screen, and so brings what is known of the agent up to date.
    pub(super) fn update_agent_observation(&mut self, now: Uptime) {
        self.read_batched_output(now);
        let has_least_delay = self
            .profile()
            .is_some_and(|profile| profile.send.min_enter_delay_ms > 0);
        let needs_cpu_state =
            has_least_delay && self.gate.is_delivering() || self.gate.awaits_picker();
        let process = self.run.pty().zip(self.run.foreground_group);
        let is_computing =
            needs_cpu_state && process.is_some_and(|(pty, group)| pty.is_computing(group));
        self.run.tracker.set_using_cpu(is_computing);
        if self.gate.needs_screen_reading() {
            // This is asked first, since input that is read later may not be drawn by the time of the drain.
            self.run.had_unread_input = self.run.pty().is_some_and(|pty| pty.has_unread());
            self.run.had_unparsed_output = !self.drain_output(now);
        }
        let needs_command_state = (self.profile())
            .and_then(|profile| profile.input_box.alternate_shape.as_ref())
            .is_some_and(|shape| shape.needs_agent_alone);
        // The commands of an agent that was not found, as in a container, cannot be seen.
        let is_alone = needs_command_state
            && self.run.is_identified
            && self.run.pty().is_some_and(|pty| !pty.runs_command());
        self.run.tracker.set_alone(is_alone);

        let run = &mut self.run;
        let had_output = run.screen_read_schedule.has_unread_output();
        let was_requested = self.timers.is_expired(Timer::Observe, now);
        let signal = if run.terminal.shows_partial_frame() {
            TrackerInput::Time
        } else {
            TrackerInput::Screen(&run.terminal)
        };
        Run::send_to_tracker(&mut run.tracker, &run.name_at_launch, signal, now);
        run.screen_read_schedule.on_read(&mut self.timers, now);
        if let Some(at) = run.tracker.deadline(now) {
            self.read_screen_no_later_than(at);
        }
        self.schedule_file_reading(had_output, was_requested, now);
        self.update_spec_from_agent();
        self.update_choices(now);
    }

    /// Notes the agent's conversation and folder, for a restart or a restore.
    fn update_spec_from_agent(&mut self) {
        let facts = self.run.tracker.facts();
        let is_traced = facts.session_id.is_some() || facts.conversation_id.is_some();
        // A conversation that has no file yet cannot be resumed, and the one before it is over.
        if self.spec.agent().is_some() && is_traced {
            self.spec.conversation.clone_from(&facts.conversation_id);
            if facts.conversation_id.is_some() {
                self.spec.forked_from = None;
            }
        }
        if self.agent_observation().turns.begun > 0 && self.profile().is_some() {
            // In a sandbox an agent can name its session, while cuebar cannot find that session's file.
            self.spec.untraced =
                !is_traced || facts.has_completed_turn && facts.conversation_id.is_none();
        }
        if let Some(folder) = facts.folder.clone() {
            self.set_working_folder(&folder);
        }
    }

    /// The usage limits that the agent has reported, without those that have reset since.
    pub(super) fn current_usage_limits(&self) -> impl Iterator<Item = &Limit> {
        let reported = self.run.tracker.facts().usage_limits.iter();
        reported.filter(|limit| {
            limit
                .resets_at
                .is_none_or(|at| at > self.wall_clock_seconds)
        })
    }

    /// Gives the gate the wall clock, for its timed cues and its usage limit.
    fn update_wall_clock(&mut self, clock: &Clock, now: Uptime) {
        let limits_before = self.current_usage_limits().count();
        self.wall_clock_seconds = clock.seconds();
        self.run.tracker.facts_mut().resolve_local_reset(clock);
        let (has_wait_ended, gate_wait) = self
            .gate
            .update_clock(clock, self.run.tracker.facts().exhausted_limits_reset_at());
        if has_wait_ended || limits_before != self.current_usage_limits().count() {
            self.read_screen_no_later_than(now);
        }
        let next_reset = self
            .current_usage_limits()
            .filter_map(|limit| limit.resets_at)
            .min();
        let reset_wait = next_reset.map(|at| {
            Duration::from_secs(
                at.abs_diff(self.wall_clock_seconds)
                    .min(MAX_RESET_WAIT_SECONDS),
            )
        });
        let wait = gate_wait.into_iter().chain(reset_wait).min();
        self.timers
            .set(Timer::WallClock, wait.map(|wait| now + wait));
    }
}
