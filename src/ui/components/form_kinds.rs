//! The kinds of form, and their constructors.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{Form, TextField};
use crate::config::CustomCommand;
use crate::persist::Axis;
use crate::protocol::{CueId, Note, NoteId, PaneDetails, PaneId, What};
use crate::ui::Model;
use crate::ui::command::UiCommand;
use crate::ui::keys::MenuKey;
use crate::ui::text::pluralize;

/// What a form is for, with the data needed to submit it.
#[derive(Clone)]
pub enum FormKind {
    /// Asks before running this command.
    Confirm(UiCommand),
    Rename(PaneId),
    /// Asks for the arguments of an agent's command, or shows its warning.
    Arguments {
        panes: Vec<PaneId>,
        command: String,
    },
    /// Previews a custom command, with a field for each placeholder that not every pane can fill
    /// in.
    CustomCommand {
        panes: Vec<PaneId>,
        command: CustomCommand,
        from_project: bool,
    },
    /// The composer, in which the user writes a follow-up for these panes.
    Compose {
        panes: Vec<PaneId>,
        /// Whether the text is stored in `Prefs`, and so survives closing the form.
        is_persistent: bool,
        /// The name of the saved prompt that is being edited, if any.
        saved_as: Option<String>,
    },
    /// Asks for a name under which to save `text` as a prompt.
    Save {
        text: String,
        /// The name of the saved prompt to overwrite or rename, if any.
        replaces: Option<String>,
    },
    EditCue {
        pane: PaneId,
        cue: CueId,
    },
    /// Edits a review note on lines of a diff. `id` is `None` for a new note.
    Note {
        pane: PaneId,
        id: Option<NoteId>,
        note: Note,
    },
    NewTask {
        /// The host and folder of the last repository survey.
        surveyed: Option<(Option<String>, PathBuf)>,
    },
    NewAgent {
        split: Option<Axis>,
        /// The host and folder of the last repository survey.
        surveyed: Option<(Option<String>, PathBuf)>,
        /// What the survey has put in the Copy field. Any other text there is the user's.
        surveyed_copy: String,
    },
}

/// Creates a single-line input with its text selected, so that typing replaces it.
pub(super) fn selected_line_input(text: &str) -> TextField {
    let mut field = TextField::new(text, false);
    field.select_all();
    field
}

/// Names the recipients for a form's title: one pane's name, or a count such as "3 panes".
pub(super) fn recipient_label(panes: &[PaneId], model: &Model) -> String {
    match panes {
        [pane] => model
            .pane(*pane)
            .map_or(String::new(), |pane| pane.info.name.clone()),
        _ => pluralize(panes.len(), "pane"),
    }
}

impl Form {
    /// The index of the When field, which says what a cue waits for.
    pub const WHEN_FIELD: usize = 1;

    /// Adds the When field, with example conditions as its suggestions.
    fn with_when_field(self, placeholder: &str, recipients: &[PaneId], model: &Model) -> Self {
        let mut form = self.with_field("When", selected_line_input(""), placeholder);
        let host = model
            .pane(recipients.first().copied())
            .and_then(|pane| pane.info.host.as_ref());
        let is_other = |pane: &&PaneDetails| {
            !recipients.contains(&pane.id)
                && pane.is_running_agent()
                && pane.info.host.as_ref() == host
        };
        let others = model
            .panes
            .iter()
            .filter(is_other)
            .take(2)
            .map(|pane| format!("after {}", pane.info.name));
        let kinds = ["now", "in 30m", "at 09:00", "if make test", "me"].map(String::from);
        form.fields[Self::WHEN_FIELD].suggestions = kinds.into_iter().chain(others).collect();
        form
    }

    pub fn note(pane: PaneId, id: Option<NoteId>, note: Note) -> Self {
        let (title, field) = (
            format!("Note on {}", note.place()),
            TextField::new(&note.text, true),
        );
        let quoted = note
            .quote
            .iter()
            .take(4)
            .map(|line| crate::ui::text::ellipsize(&crate::ui::text::one_line(line), 64));
        let body = quoted.collect::<Vec<_>>().join("\n");
        Self {
            body,
            ..Self::new(FormKind::Note { pane, id, note }, title, "Keep")
        }
        .with_field("", field, "It goes to the agent when you send your notes.")
    }

    pub fn confirm(title: String, body: String, verb: &'static str, then: UiCommand) -> Self {
        Self {
            body,
            ..Self::new(FormKind::Confirm(then), title, verb)
        }
    }

    /// Creates a read-only dialog with only a Close button.
    pub fn report(title: &str, body: String) -> Self {
        Self {
            buttons: vec![(MenuKey::Close, "Close")],
            ..Self::confirm(title.to_owned(), body, "", UiCommand::Nothing)
        }
    }

    pub fn rename(pane: &PaneDetails) -> Self {
        Self::new(
            FormKind::Rename(pane.id),
            format!("Rename {}", pane.info.name),
            "Rename",
        )
        .with_field("", selected_line_input(&pane.info.name), "Name")
    }

    /// Creates the form that asks for an agent command's arguments, shows its warning, or both.
    pub fn agent_command(
        panes: Vec<PaneId>,
        command: &crate::protocol::AgentCommand,
        model: &Model,
    ) -> Self {
        let title = format!("Run {} in {}", command.text, recipient_label(&panes, model));
        let warning = command
            .warning
            .as_ref()
            .map(|warning| format!("▲ {warning}"));
        let body = warning.unwrap_or_else(|| command.description.clone());
        let form = Self {
            body,
            ..Self::new(
                FormKind::Arguments {
                    panes,
                    command: command.text.clone(),
                },
                title,
                "Run",
            )
        };
        match &command.arguments {
            Some(hint) => form.with_field("Arguments (optional)", selected_line_input(""), hint),
            None => form,
        }
    }

    /// Creates the form that asks for a custom command's placeholders and previews what will be
    /// sent.
    pub fn custom_command(
        panes: Vec<PaneId>,
        command: &CustomCommand,
        from_project: bool,
        model: &Model,
    ) -> Self {
        let known: Vec<_> = panes
            .iter()
            .filter_map(|pane| model.pane(*pane))
            .map(PaneDetails::placeholders)
            .collect();
        let origin = if from_project { "The project's " } else { "" };
        let title = format!(
            "{origin}“{}” for {}",
            command.name,
            recipient_label(&panes, model)
        );
        let form = Self::new(
            FormKind::CustomCommand {
                panes,
                command: command.clone(),
                from_project,
            },
            title,
            "Queue",
        );
        let asked = command
            .placeholders()
            .into_iter()
            .filter(|name| !known.iter().all(|values| values.contains_key(*name)));
        asked.fold(form, |form, name| {
            form.with_field(name, selected_line_input(""), "")
        })
    }

    pub fn has_fields(&self) -> bool {
        !self.fields.is_empty()
    }

    /// Returns the non-empty fields by label, together with the placeholders of `pane`, which take
    /// priority.
    pub fn placeholder_values(&self, pane: Option<&PaneDetails>) -> BTreeMap<String, String> {
        let answers = self
            .fields
            .iter()
            .map(|form_field| (form_field.label.clone(), form_field.input.text()));
        let mut values: BTreeMap<_, _> = answers
            .filter(|(_, answer)| !answer.trim().is_empty())
            .collect();
        values.extend(pane.map(PaneDetails::placeholders).unwrap_or_default());
        values
    }

    /// Builds the cue content for `command` from the form's values. Each pane fills in its own
    /// placeholders.
    pub fn template(&self, command: &CustomCommand) -> What {
        What::Template {
            name: command.name.clone(),
            steps: command.steps.clone(),
            values: self.placeholder_values(None),
            is_projects: matches!(
                self.kind,
                FormKind::CustomCommand {
                    from_project: true,
                    ..
                }
            ),
        }
    }

    pub fn first_empty_field(&self) -> Option<usize> {
        self.fields
            .iter()
            .position(|form_field| form_field.input.text().trim().is_empty())
    }

    pub fn compose(
        panes: Vec<PaneId>,
        text: &str,
        is_persistent: bool,
        saved_as: Option<String>,
        model: &Model,
    ) -> Self {
        let title = format!(
            "{} for {}",
            saved_as.as_deref().unwrap_or("Follow-up"),
            recipient_label(&panes, model)
        );
        let recipients = panes.clone();
        let buttons = vec![
            (MenuKey::Accept, "Queue"),
            (MenuKey::Save, "Save…"),
            (
                MenuKey::Close,
                if is_persistent { "Close" } else { "Cancel" },
            ),
        ];
        let form = Self {
            buttons,
            ..Self::new(
                FormKind::Compose {
                    panes,
                    is_persistent,
                    saved_as,
                },
                title,
                "",
            )
        };
        form.with_field(
            "",
            TextField::new(text, true),
            "It is sent once the agent waits and its box is empty.",
        )
        .with_when_field("As soon as it can", &recipients, model)
    }

    pub fn save_prompt_form(text: String, replaces: Option<String>) -> Self {
        let first_words = text
            .split_whitespace()
            .take(4)
            .collect::<Vec<_>>()
            .join(" ");
        let name = selected_line_input(
            replaces
                .as_deref()
                .unwrap_or(&crate::ui::text::ellipsize(&first_words, 40)),
        );
        Self::new(
            FormKind::Save { text, replaces },
            "Save the prompt".to_owned(),
            "Save",
        )
        .with_field("Name", name, "")
    }

    pub fn edit_cue(pane: PaneId, cue: CueId, text: &str, model: &Model) -> Self {
        let queued = model
            .pane(pane)
            .and_then(|pane| pane.info.queue.iter().find(|it| it.id == cue));
        let present = queued.map_or(String::new(), |cue| format!(": it {}", cue.detail));
        Self::new(
            FormKind::EditCue { pane, cue },
            "Edit the cue".to_owned(),
            "Keep changes",
        )
        .with_field("", TextField::new(text, true), "")
        .with_when_field(&format!("As it is{present}"), &[pane], model)
    }

    /// Updates the preview in a custom command's form.
    pub fn refresh(&mut self, model: &Model) {
        if let FormKind::CustomCommand { panes, command, .. } = &self.kind {
            let pane = match panes[..] {
                [only] => model.pane(only),
                _ => None,
            };
            let steps = command.preview(&self.placeholder_values(pane));
            let warnings = model
                .command_warnings(panes, &steps)
                .into_iter()
                .map(|warning| format!("▲ {warning}"));
            let numbered = |(index, step): (usize, &crate::protocol::Step)| {
                if steps.len() > 1 {
                    format!("{}. {step}", index + 1)
                } else {
                    step.to_string()
                }
            };
            self.body = warnings
                .chain(steps.iter().enumerate().map(numbered))
                .collect::<Vec<_>>()
                .join("\n");
        }
    }
}
