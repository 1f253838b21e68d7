//! The list entries that create or manage cues: commands, prompts, the queue and broadcasts.

use super::ListContents;
use crate::config::{CustomCommand, Role};
use crate::protocol::{CueInfo, CueState, DefinedIn, Offer, PaneCommand, PaneDetails, PaneId};
use crate::ui::Action;
use crate::ui::command::{Cueable, UiCommand};
use crate::ui::components::entry::{ListEntry, move_to_front};
use crate::ui::effect::pane_command;
use crate::ui::keys::MenuKey;
use crate::ui::panes::cue_icon;
use crate::ui::text::{ellipsize, one_line};
use crate::ui::views::format_receipt;

impl ListContents<'_, '_> {
    /// Returns entries for the buttons and commands that all of `targets` have in common.
    pub(super) fn commands(&self, targets: &[PaneId]) -> Vec<ListEntry> {
        let mut panes: Vec<_> = targets
            .iter()
            .filter_map(|pane| self.model.pane(*pane))
            .collect();
        // Descriptions come from the first pane. Put local panes first, so that a remote host
        // cannot describe a command that runs here.
        panes.sort_by_key(|pane| pane.info.host.is_some());
        let Some((first, others)) = panes.split_first() else {
            return Vec::new();
        };
        let run = |cueable| UiCommand::QueueCue(targets.to_vec(), cueable);
        let mut entries = Vec::new();
        for (action, button, label) in Action::BUTTONS {
            let detail = match first.offers.get(&button) {
                _ if !panes.iter().all(|pane| pane.offers.contains_key(&button)) => continue,
                Some(Offer::Unavailable(why)) if others.is_empty() => why,
                _ => action.title(),
            };
            let ui_command = run(Cueable::Button(button));
            entries.push(
                ListEntry {
                    label: label.to_owned(),
                    ui_command,
                    ..self.action_entry("The bar", action)
                }
                .detail(detail)
                .synonyms(format!("{} {}", action.title(), action.synonyms())),
            );
        }
        for (command, cueable) in first.custom_commands(self.model.config) {
            let shared = |pane: &&PaneDetails| {
                pane.custom_commands(self.model.config)
                    .any(|other| other.1 == cueable)
            };
            if others.is_empty() || command.run.is_none() && others.iter().all(shared) {
                entries.push(self.custom_entry(
                    "Custom commands",
                    "custom",
                    command,
                    cueable,
                    targets,
                ));
            }
        }
        let mut commands: Vec<_> = first.catalog.commands.iter().collect();
        commands.retain(|command| {
            others
                .iter()
                .all(|pane| pane.catalog.commands.iter().any(|c| c.text == command.text))
        });
        commands.sort_by_key(|command| command.origin);
        entries.extend(commands.into_iter().map(|command| {
            let (section, tag) = match command.origin {
                DefinedIn::BuiltIn => ("Built in", ""),
                DefinedIn::Home => ("Your commands and skills", ""),
                DefinedIn::Project => ("The project's commands and skills", "project"),
            };
            let key = format!("command:{}", command.text);
            ListEntry::new(
                section,
                key,
                &command.text,
                run(Cueable::AgentCommand(command.clone())),
            )
            .detail(&command.description)
            .tag(tag)
        }));
        entries
    }

    /// Builds the entry for a custom command or prompt. `kind` is the prefix of its key.
    fn custom_entry(
        &self,
        section: &'static str,
        kind: &str,
        command: &CustomCommand,
        cueable: Cueable,
        targets: &[PaneId],
    ) -> ListEntry {
        let project = matches!(cueable, Cueable::ProjectCommand(_)).then(|| "project".to_owned());
        let key = command
            .key
            .map(|key| format!("{} {key}", self.model.config.leader));
        let tag: Vec<_> = project.into_iter().chain(key).collect();
        let entry = ListEntry::new(
            section,
            format!("{kind}:{}", command.name),
            &command.name,
            UiCommand::QueueCue(targets.to_vec(), cueable),
        );
        ListEntry {
            preview: Some(command.text()),
            ..entry
        }
        .detail(command.summary())
        .tag(tag.join("  "))
    }

    /// Returns the entries of the Commands list, each with a Pin button, and the pinned ones first.
    pub(super) fn pinnable_commands(&self, targets: &[PaneId]) -> Vec<ListEntry> {
        let pins = &self.prefs.pins;
        let pinnable = |entry: ListEntry| {
            let label = if pins.contains(&entry.key) {
                "Unpin"
            } else {
                "Pin"
            };
            let toggle = UiCommand::TogglePin(entry.key.clone());
            entry.with_button(MenuKey::Pin, label, toggle)
        };
        let mut entries: Vec<_> = self.commands(targets).into_iter().map(pinnable).collect();
        move_to_front(&mut entries, pins, "Pinned");
        entries.extend(self.action_entries("More", &[Action::Prompts, Action::Palette]));
        entries
    }

    /// Returns entries for the saved prompts, the config's prompts and the project's prompts.
    pub(super) fn prompts(&self, targets: &[PaneId]) -> Vec<ListEntry> {
        let mut entries = Vec::new();
        if targets.is_empty() {
            return entries;
        }
        let rewrite = |prompt: &CustomCommand, saved_as| UiCommand::ComposeWithText {
            panes: targets.to_vec(),
            text: prompt.text(),
            saved_as,
        };
        for (name, text) in &self.prefs.prompts {
            let prompt = CustomCommand::prompt(name, text);
            let delete = UiCommand::DeletePrompt(name.clone()).with_confirmation(
                format!("Delete “{name}”?"),
                text.clone(),
                "Delete",
            );
            let entry = self.custom_entry(
                "Saved prompts",
                "saved",
                &prompt,
                Cueable::UserCommand(prompt.clone()),
                targets,
            );
            entries.push(
                entry
                    .with_button(MenuKey::Edit, "Edit", rewrite(&prompt, Some(name.clone())))
                    .with_button(MenuKey::Remove, "Delete", delete),
            );
        }
        let own = self
            .model
            .config
            .prompts
            .iter()
            .map(|prompt| ("Prompts", prompt, Cueable::UserCommand(prompt.clone())));
        let pane = self.pane.filter(|pane| targets == [pane.id]);
        let project = pane
            .into_iter()
            .flat_map(|pane| &pane.catalog.project.prompts);
        for (section, prompt, cueable) in own.chain(project.map(|prompt| {
            (
                "The project's prompts",
                prompt,
                Cueable::ProjectCommand(prompt.clone()),
            )
        })) {
            entries.push(
                self.custom_entry(section, "prompt", prompt, cueable, targets)
                    .with_button(MenuKey::Edit, "Edit", rewrite(prompt, None)),
            );
        }
        entries
    }

    fn compose_entry(&self, targets: &[PaneId]) -> ListEntry {
        let detail = match self.prefs.composer.as_str() {
            "" => "Write while the agent works, then queue or save it",
            kept => kept,
        };
        ListEntry {
            ui_command: UiCommand::Compose(targets.to_vec()),
            ..self.action_entry("", Action::Compose)
        }
        .detail(one_line(detail))
    }

    /// Returns the entries of the Prompts list: the composer, the queue, and then all prompts.
    pub(super) fn prompt_library(&self, targets: &[PaneId]) -> Vec<ListEntry> {
        let queue = self
            .action_entry("", Action::Queue)
            .detail("Edit, reorder or cancel what waits");
        [self.compose_entry(targets), queue]
            .into_iter()
            .chain(self.prompts(targets))
            .collect()
    }

    pub(super) fn broadcast(&self, targets: &[PaneId]) -> Vec<ListEntry> {
        let mut entries = vec![self.compose_entry(targets)];
        entries.extend(self.commands(targets));
        entries.extend(self.prompts(targets));
        entries.push(super::labelled(
            "More",
            "Clear all marks",
            UiCommand::ClearMarks,
        ));
        entries.into_iter().map(|entry| entry.tag("")).collect()
    }

    /// Returns the entries of the Queue list: the queued cues, the queue's actions, and then the
    /// receipts.
    pub(super) fn queue(&self, pane: &PaneDetails) -> Vec<ListEntry> {
        let row = |section, cue: &CueInfo, detail: String, ui_command| ListEntry {
            icon: Some(cue_icon(cue.state)),
            preview: Some(format!("{}\n{}", one_line(&detail), one_line(&cue.text))),
            ..ListEntry::new(
                section,
                format!("cue:{}", cue.id),
                ellipsize(&cue.text, 80),
                ui_command,
            )
            .detail(detail)
            .tag((cue.from.as_ref()).map_or(String::new(), |pane| format!("from {pane}")))
            .keeping_list_open()
        };
        let mut entries = Vec::new();
        let queue = &pane.info.queue;
        let waits = |index: usize| {
            queue
                .get(index)
                .is_some_and(|cue| cue.state == CueState::Queued)
        };
        for (index, cue) in queue.iter().enumerate() {
            let edit = UiCommand::EditCue {
                pane: pane.id,
                cue: cue.id,
            };
            let mut entry = row(
                "Waiting",
                cue,
                cue.detail.clone(),
                if waits(index) {
                    edit.clone()
                } else {
                    UiCommand::Nothing
                },
            );
            for (key, label, to) in [
                (MenuKey::MoveUp, "↑", index.wrapping_sub(1)),
                (MenuKey::MoveDown, "↓", index + 1),
            ] {
                if waits(index) && waits(to) {
                    entry = entry.with_button(
                        key,
                        label,
                        UiCommand::Send(pane_command(pane.id, PaneCommand::MoveCue(cue.id, to))),
                    );
                }
            }
            if let Some((label, skip)) = pane.skip_button(cue) {
                entry = entry.with_button(MenuKey::Save, label, skip);
            }
            if waits(index) {
                entry = entry.with_button(MenuKey::Edit, "Edit", edit);
            }
            let cancel = pane_command(pane.id, PaneCommand::Cancel(Some(cue.id)));
            entries.push(entry.with_button(MenuKey::Remove, "Cancel", UiCommand::Send(cancel)));
        }
        let add = ListEntry {
            label: "Add a cue…".to_owned(),
            ..self.action_entry("", Action::Compose)
        };
        let edits = [Some(add), self.pause_entry(""), self.cancel_all_entry("")];
        let edits = edits
            .into_iter()
            .flatten()
            .map(ListEntry::keeping_list_open);
        // A step closes the list, or a second Enter would take the step that moves into its place.
        let steps = self.steps("").into_iter();
        entries.extend(steps.chain(edits).map(|entry| ListEntry {
            icon: Some((" ", Role::Text)),
            ..entry
        }));
        for (_, receipt) in pane.receipts.iter().rev() {
            let again = UiCommand::ComposeWithText {
                panes: vec![pane.id],
                text: receipt.text.to_string(),
                saved_as: None,
            };
            entries.push(
                row(
                    "Receipts",
                    receipt,
                    pane.reply_to(receipt).map_or_else(
                        || format_receipt(receipt),
                        |reply| format!("{}: “{reply}”", receipt.state),
                    ),
                    again.clone(),
                )
                .with_button(MenuKey::Edit, "Use again", again),
            );
        }
        entries
    }
}
