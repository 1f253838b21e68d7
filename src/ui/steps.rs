//! What a person can do next about a pane. Each step has a label that says what it will do.

use super::Action;
use super::command::UiCommand;
use super::effect::pane_command;
use super::panes::has_explicit_wait;
use crate::protocol::{
    Clock, CueInfo, NextStep, PaneCommand, PaneDetails, Reason, State, Status, TASK_END_LABEL,
};

/// A button's label, and what the button does.
pub type Step = (String, UiCommand);

impl PaneDetails {
    /// Returns the one step that the pane's state calls for. It never writes to a screen that
    /// cuebar cannot read, so it can be offered where that screen is out of sight.
    pub(super) fn main_step(&self, clock: &Clock) -> Option<Step> {
        let open = |label: &str, action| {
            (
                label.to_owned(),
                UiCommand::RunAction(action, Some(self.id)),
            )
        };
        let has_exited = self.info.status == Status::Exited;
        match self.next.or(has_exited.then_some(NextStep::Restart))? {
            NextStep::Answer if self.suspended => self.wake_step(),
            NextStep::Answer => Some(("Answer".to_owned(), UiCommand::ShowPane(self.id))),
            NextStep::GoAhead => self.skip_step(),
            NextStep::ReadOutput if self.info.paused => self.resume_step(),
            NextStep::ReadOutput => self.output_step(),
            NextStep::Retry => self.retry_step(),
            NextStep::Resume => self.resume_step(),
            NextStep::TellToGoOn => self.step_if(true, "Tell it to go on", PaneCommand::TellToGoOn),
            NextStep::ContinueAtReset => self.reset_step(clock),
            NextStep::Restart if self.has_failed_setup() => {
                Some(open("Run the setup again", Action::Restart))
            }
            NextStep::Restart => Some(open("Restart", Action::Restart)),
            NextStep::Review if self.info.state == State::Failed => {
                Some(open("See the changes", Action::Changes))
            }
            NextStep::Review => Some(open("Review", Action::Changes)),
            NextStep::Land => Some(open("Land", Action::Land)),
            NextStep::CleanUp => Some(open("Clean up", Action::RemoveWorktree)),
        }
    }

    /// Returns the bar's main button, which Carry on presses: the main step of a pane that is held.
    /// There the person sees the screen, so it can also be Send now.
    pub(super) fn carry_on_step(&self, clock: &Clock) -> Option<Step> {
        if !self.info.connected {
            return None;
        }
        let is_held = match self.next {
            Some(NextStep::Review | NextStep::Land) => self.has_setback() && !self.info.paused,
            Some(NextStep::Answer | NextStep::CleanUp) => false,
            Some(_) | None => true,
        };
        let send_now = || self.step_if(self.send_now, "Send now", PaneCommand::SendNow);
        self.wake_step()
            .or_else(send_now)
            .or_else(|| is_held.then(|| self.main_step(clock))?)
            .or_else(|| self.reset_step(clock))
            .or_else(|| self.resume_step())
    }

    /// Returns every way to carry on, the bar's main button first.
    pub(super) fn steps(&self, clock: &Clock) -> Vec<Step> {
        if !self.info.connected {
            return Vec::new();
        }
        let all = [
            self.carry_on_step(clock),
            self.reset_step(clock),
            self.retry_step(),
            self.resume_step(),
            self.skip_step(),
            self.step_if(
                self.has_failed_setup(),
                "Skip the setup",
                PaneCommand::Continue,
            ),
        ];
        let mut steps: Vec<Step> = Vec::new();
        for step in all.into_iter().flatten() {
            if steps.iter().all(|other| other.1 != step.1) {
                steps.push(step);
            }
        }
        steps
    }

    /// Returns why the pane is held, in full: the cause of its pause, or else its failure or stop.
    pub(super) fn held_reason(&self) -> Option<String> {
        match (&self.info.pause_detail, &self.failed_check) {
            (Some(why), _) => Some(why.clone()),
            (None, Some(failed)) if self.next == Some(NextStep::ReadOutput) => {
                Some(failed.summary())
            }
            _ if self.has_setback() => Some(self.info.state_detail.clone()),
            _ => self
                .continue_at
                .map(|_| "a usage limit was reached".to_owned()),
        }
    }

    /// Returns the step that opens the output of a check that has failed.
    pub(super) fn output_step(&self) -> Option<Step> {
        let read = UiCommand::RunAction(Action::CheckOutput, Some(self.id));
        self.failed_check
            .as_ref()
            .map(|_| ("Read the output".to_owned(), read))
    }

    /// Returns the button that lets a cue go without what it waits for, if it has a wait of its own.
    pub(super) fn skip_button(&self, cue: &CueInfo) -> Option<(&'static str, UiCommand)> {
        let label = match cue.reason {
            Some(Reason::Person) => "Go ahead",
            Some(Reason::Check) => "Skip the check",
            _ => "Skip the wait",
        };
        let skip = pane_command(self.id, PaneCommand::GoOn(cue.id, cue.reason));
        has_explicit_wait(cue).then_some((label, UiCommand::Send(skip)))
    }

    /// Whether all that is queued is the end of a task, which waits for its check.
    fn has_only_checks_left(&self) -> bool {
        matches!(&self.info.queue[..], [only] if *only.text == *TASK_END_LABEL)
    }

    fn has_setback(&self) -> bool {
        matches!(self.info.state, State::Failed | State::Stopped)
    }

    fn step_if(&self, applies: bool, label: &str, command: PaneCommand) -> Option<Step> {
        applies.then(|| {
            (
                label.to_owned(),
                UiCommand::Send(pane_command(self.id, command)),
            )
        })
    }

    fn wake_step(&self) -> Option<Step> {
        self.step_if(self.suspended, "Wake it", PaneCommand::Continue)
    }

    fn retry_step(&self) -> Option<Step> {
        let applies = self.retry && self.info.status != Status::Exited;
        self.step_if(applies, "Send it again", PaneCommand::Retry)
    }

    fn reset_step(&self, clock: &Clock) -> Option<Step> {
        let label = format!("Continue at {}", clock.show(self.continue_at?));
        self.step_if(true, &label, PaneCommand::ContinueAtReset)
    }

    fn resume_step(&self) -> Option<Step> {
        let info = &self.info;
        let is_check_queued = (self.failed_check.as_ref())
            .is_some_and(|failed| info.queue.iter().any(|cue| cue.id == failed.cue));
        let label = match (info.paused, info.state) {
            (true, _) if is_check_queued => "Run the check again",
            (true, _) if self.has_only_checks_left() => "Run the check",
            (true, _) => "Resume the queue",
            _ if self.next == Some(NextStep::ReadOutput) => "Skip the check",
            (false, State::Failed) => "Dismiss the failure",
            (false, _) => "Dismiss the stop",
        };
        self.step_if(
            info.paused || self.has_setback(),
            label,
            PaneCommand::Resume,
        )
    }

    fn skip_step(&self) -> Option<Step> {
        let (label, command) = self.skip_button(self.waiting_cue()?)?;
        Some((label.to_owned(), command))
    }
}
