//! Submits forms and handles the result. A form that fails stays open and shows the error.

use super::form::FormState;
use super::form_kinds::recipient_label;
use super::{Form, FormKind, Reaction};
use crate::protocol::{Answer, ChangesCommand, Command, Fault, Note, PaneCommand, What, When};
use crate::ui::Model;
use crate::ui::command::UiCommand;
use crate::ui::context::Context;
use crate::ui::effect::pane_command;
use crate::ui::requests::{OnAnswer, error_message, placement_error};

const EMPTY_TEXT_ERROR: &str = "Write something first";
const PANE_CLOSED_ERROR: &str = "The pane has closed";

impl Form {
    /// Validates the form and sends its command.
    pub(super) fn submit(&mut self, cx: &mut Context) -> Reaction {
        cx.source = self.source;
        let text = self.text(0);
        let needs_text = !matches!(
            self.kind,
            FormKind::Confirm(_) | FormKind::Arguments { .. } | FormKind::CustomCommand { .. }
        );
        if needs_text && text.trim().is_empty() {
            self.focus_on(0);
            return self.show_error(EMPTY_TEXT_ERROR);
        }
        let has_when = matches!(
            self.kind,
            FormKind::Compose { .. } | FormKind::EditCue { .. }
        );
        let written = if has_when {
            self.text(Self::WHEN_FIELD)
        } else {
            String::new()
        };
        let when = match When::parse(&written, cx.model.clock) {
            Ok(when) => when,
            Err(why) => {
                self.focus_on(Self::WHEN_FIELD);
                return self.show_error(why);
            }
        };
        self.progress_text = match &self.kind {
            FormKind::Compose { .. }
            | FormKind::Arguments { .. }
            | FormKind::CustomCommand { .. } => "Adding it to the queue…",
            FormKind::Rename(_) => "Renaming the pane…",
            FormKind::Confirm(UiCommand::Send(Command::Pane(
                _,
                PaneCommand::Stop | PaneCommand::Restart,
            ))) => "Waiting for the program to end…",
            FormKind::Confirm(_) => "Waiting for it to be done…",
            _ => "Keeping the changes…",
        };
        let sent = match self.kind.clone() {
            FormKind::Confirm(UiCommand::Send(command)) => Some(cx.send(command)),
            FormKind::Confirm(other) => return Reaction::CloseAndRun(other),
            FormKind::Save {
                text: prompt,
                replaces,
            } => return self.save_prompt(prompt, replaces, cx),
            FormKind::Rename(pane) => Some(cx.send(pane_command(
                pane,
                PaneCommand::Rename(text.trim().to_owned()),
            ))),
            FormKind::EditCue { pane, cue } => {
                let when = (!written.trim().is_empty()).then_some(when);
                let edit = pane_command(pane, PaneCommand::EditCue(cue, text.clone(), when));
                Some(cx.send_then(edit, OnAnswer::SaveTextIfRefused(text)))
            }
            FormKind::Note { pane, id, note } => {
                let put = ChangesCommand::PutNote(
                    id,
                    Note {
                        text: text.clone(),
                        ..note
                    },
                );
                Some(cx.send_then(
                    pane_command(pane, PaneCommand::Changes(put)),
                    OnAnswer::SaveTextIfRefused(text),
                ))
            }
            FormKind::NewTask { .. } => match super::new_task::submit(self, cx) {
                Ok(id) => Some(id),
                Err(why) => return self.show_error(why),
            },
            FormKind::NewAgent { split, .. } => match super::new_agent::submit(self, split, cx) {
                Ok(id) => Some(id),
                Err(why) => return self.show_error(why),
            },
            FormKind::Compose { panes, .. } => cx.cue_when(
                &panes,
                What::Text(text.clone()),
                when,
                OnAnswer::SaveTextIfRefused(text),
            ),
            FormKind::Arguments { panes, command } => {
                let text = format!("{command} {}", text.trim());
                cx.cue(
                    &panes,
                    What::Text(text.trim_end().to_owned()),
                    OnAnswer::ShowError,
                )
            }
            FormKind::CustomCommand { panes, command, .. } => match self.first_empty_field() {
                Some(index) if self.is_focused(index) => return self.show_error(EMPTY_TEXT_ERROR),
                Some(index) => {
                    self.focus_on(index);
                    self.state = FormState::Editing;
                    return Reaction::Stay;
                }
                None => cx.cue(&panes, self.template(&command), OnAnswer::ShowError),
            },
        };
        let Some(id) = sent else {
            return self.show_error(PANE_CLOSED_ERROR);
        };
        self.state = FormState::Waiting(id);
        Reaction::Stay
    }

    /// Closes the form on success, or shows the error. If only some panes refused a broadcast, the
    /// form then targets only those, so that a retry does not send the cue twice to the others.
    pub(super) fn handle_answer(
        &mut self,
        result: &Result<Answer, Fault>,
        model: &Model,
    ) -> Reaction {
        let Some(why) = error_message(result) else {
            return Reaction::Close;
        };
        if let Ok(Answer::Placed(placements)) = result
            && let FormKind::Compose { panes, .. }
            | FormKind::Arguments { panes, .. }
            | FormKind::CustomCommand { panes, .. } = &mut self.kind
        {
            let before = recipient_label(panes, model);
            let refused = placements
                .iter()
                .filter(|placement| placement_error(placement).is_some());
            *panes = refused.map(|placement| placement.pane).collect();
            if let Some(start) = self.title.strip_suffix(&before) {
                self.title = format!("{start}{}", recipient_label(panes, model));
            }
        }
        self.show_error(why)
    }

    fn show_error(&mut self, why: impl Into<String>) -> Reaction {
        self.state = FormState::Refused(why.into());
        Reaction::Stay
    }

    /// Opens the form that saves the composer's text as a prompt.
    pub(super) fn open_save_form(&mut self) -> Reaction {
        let text = self.text(0);
        match &self.kind {
            FormKind::Compose { saved_as, .. } if !text.trim().is_empty() => {
                self.state = FormState::Editing;
                Reaction::Open(Box::new(Form::save_prompt_form(text, saved_as.clone())))
            }
            _ => self.show_error(EMPTY_TEXT_ERROR),
        }
    }

    fn save_prompt(
        &mut self,
        text: String,
        replaces: Option<String>,
        cx: &mut Context,
    ) -> Reaction {
        let name = self.text(0).trim().to_owned();
        if cx.prefs.prompts.contains_key(&name) && replaces.as_ref() != Some(&name) {
            return self.show_error(format!("A prompt named “{name}” is already saved"));
        }
        if let Some(old) = replaces {
            cx.prefs.prompts.remove(&old);
        }
        if cx.prefs.composer == text {
            cx.prefs.composer.clear();
        }
        cx.show_message(format!("Saved “{name}” under Prompts"));
        cx.prefs.prompts.insert(name, text);
        Reaction::CloseWithOpener
    }
}
