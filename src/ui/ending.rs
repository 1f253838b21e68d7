//! Stopping and restarting a pane, with a question first if that would lose something.

use super::command::UiCommand;
use super::effect::pane_command;
use crate::protocol::{InputState, PaneCommand, PaneDetails, Status};

impl PaneDetails {
    /// Returns the command that stops the pane. It asks first, unless only a shell's prompt or an
    /// ended program is there.
    pub(super) fn stop_command(&self) -> UiCommand {
        if self.is_unstarted {
            let risk = "This task has not started. Its prompt will be discarded.";
            return self.confirm_risks("Discard", PaneCommand::Stop, &[risk.to_owned()]);
        }
        let mut risks = self.risks_of_ending();
        if !self.info.queue.is_empty() {
            risks.push("Its queued cues will be cancelled.".to_owned());
        }
        if risks.is_empty() && self.info.status != Status::Exited && !self.is_at_shell_prompt {
            risks.push("It will end, and its pane will close. No file is deleted.".to_owned());
        }
        self.confirm_risks("Stop", PaneCommand::Stop, &risks)
    }

    /// Returns the command that restarts the pane at once.
    pub(super) fn restart_command(&self) -> UiCommand {
        self.confirm_risks("Restart", PaneCommand::Restart, &self.risks_of_ending())
    }

    /// Returns a sentence for each thing that would be lost if the program ended now.
    fn risks_of_ending(&self) -> Vec<String> {
        let info = &self.info;
        let is_running = info.status != Status::Exited;
        let is_unknown = is_running && (info.guessed || info.status == Status::Unknown);
        let activity = match &self.runs {
            Some(command) => format!("It runs {command}."),
            None => "cuebar cannot tell what it is doing.".to_owned(),
        };
        let risks = [
            (info.status == Status::Working, "It is working."),
            (info.status.asks(), "It waits for your answer."),
            (is_unknown && !self.is_at_shell_prompt, activity.as_str()),
            (
                is_running && info.input == InputState::Draft,
                "Its box holds a draft, which will be lost.",
            ),
            (
                is_running && info.background > 0,
                "It has tasks running in the background.",
            ),
            (info.held.is_some(), "Text that you typed is still held."),
        ];
        let present = risks.into_iter().filter(|risk| risk.0);
        present.map(|risk| risk.1.to_owned()).collect()
    }

    fn confirm_risks(
        &self,
        verb: &'static str,
        command: PaneCommand,
        risks: &[String],
    ) -> UiCommand {
        let send = UiCommand::Send(pane_command(self.id, command));
        if risks.is_empty() {
            return send;
        }
        send.with_confirmation(
            format!("{verb} {}?", self.info.name),
            risks.join("\n"),
            verb,
        )
    }
}
