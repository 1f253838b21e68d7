//! The list entries that let a held pane carry on, and those of Restart.

use super::ListContents;
use crate::protocol::{PaneCommand, PaneDetails, PauseReason};
use crate::ui::Action;
use crate::ui::command::UiCommand;
use crate::ui::components::entry::ListEntry;
use crate::ui::effect::pane_command;

/// Builds an entry that is identified by its label.
pub(super) fn labelled(section: &'static str, label: &str, ui_command: UiCommand) -> ListEntry {
    ListEntry::new(section, format!("step:{label}"), label, ui_command)
}

impl ListContents<'_, '_> {
    /// Returns the ways in which the pane can carry on. The bar's main button has the key of Carry on.
    pub(super) fn steps(&self, section: &'static str) -> Vec<ListEntry> {
        let Some(pane) = self.pane else {
            return Vec::new();
        };
        let main = pane.carry_on_step(self.model.clock);
        let steps = pane.steps(self.model.clock).into_iter();
        let entries = steps.map(|step| {
            let entry = labelled(section, &step.0, step.1.clone());
            if Some(step) == main {
                let carry_on = self.action_entry(section, Action::CarryOn);
                entry.tag(carry_on.tag).synonyms(carry_on.synonyms)
            } else {
                entry
            }
        });
        entries.collect()
    }

    /// Returns the entries behind the bar's More button: the steps, and what helps to choose one.
    pub(super) fn steps_and_details(&self) -> Vec<ListEntry> {
        let mut entries = self.steps("");
        let output = self.pane.and_then(PaneDetails::output_step);
        if let Some((label, read)) = output
            && entries.iter().all(|entry| entry.ui_command != read)
        {
            entries.push(labelled("", &label, read));
        }
        entries.extend(self.cancel_all_entry(""));
        entries.extend(self.action_entries("", &[Action::Queue]));
        entries
    }

    pub(super) fn pause_entry(&self, section: &'static str) -> Option<ListEntry> {
        let applies = self.pane?.info.pause_reason != Some(PauseReason::Person);
        self.command_entry(applies, section, "Pause the queue", PaneCommand::Pause)
    }

    pub(super) fn cancel_all_entry(&self, section: &'static str) -> Option<ListEntry> {
        let applies = !self.pane?.info.queue.is_empty();
        self.command_entry(
            applies,
            section,
            "Cancel all cues",
            PaneCommand::Cancel(None),
        )
    }

    pub(super) fn discard_held_entry(&self, section: &'static str) -> Option<ListEntry> {
        let applies = self.pane?.info.held.is_some();
        self.command_entry(
            applies,
            section,
            "Discard held text",
            PaneCommand::DiscardHeld,
        )
    }

    fn command_entry(
        &self,
        applies: bool,
        section: &'static str,
        label: &str,
        command: PaneCommand,
    ) -> Option<ListEntry> {
        let send = UiCommand::Send(pane_command(self.pane?.id, command));
        applies.then(|| labelled(section, label, send))
    }

    /// Returns the choices of when to restart a running agent.
    pub(super) fn restarts(&self) -> Vec<ListEntry> {
        let Some(pane) = self.pane else {
            return Vec::new();
        };
        let mut entries = vec![
            labelled("", "Now", pane.restart_command()),
            labelled(
                "",
                "When it is idle",
                UiCommand::RestartWhenIdle(vec![pane.id]),
            ),
        ];
        let agents = self.model.panes.iter().filter(|it| it.is_running_agent());
        let agents: Vec<_> = agents.map(|agent| agent.id).collect();
        if agents.len() > 1 {
            let all = UiCommand::RestartWhenIdle(agents);
            entries.push(labelled("", "All agents, each when it is idle", all));
        }
        entries
    }
}
