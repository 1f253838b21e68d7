//! What each form does when it is submitted. One that cannot be done stays open and says why.

use super::form::FormState;
use super::form_kinds::addressee;
use super::{Form, FormKind, Reaction};
use crate::protocol::{Answer, ChangesCommand, Command, Fault, Note, PaneCommand, What, When};
use crate::ui::Model;
use crate::ui::command::UiCommand;
use crate::ui::context::Context;
use crate::ui::effect::to_pane;
use crate::ui::requests::{Sequel, refusal, refusal_in};

const NO_TEXT: &str = "Write something first";
const NO_PANE: &str = "The pane has closed";

impl Form {
    pub(super) fn submit(&mut self, cx: &mut Context) -> Reaction {
        cx.source = self.source;
        let text = self.text(0);
        let needs_text = !matches!(
            self.kind,
            FormKind::Confirm(_) | FormKind::Arguments { .. } | FormKind::Fill { .. }
        );
        if needs_text && text.trim().is_empty() {
            self.focus_on(0);
            return self.refuse(NO_TEXT);
        }
        let has_when = matches!(
            self.kind,
            FormKind::Compose { .. } | FormKind::EditCue { .. }
        );
        let written = if has_when {
            self.text(Self::WHEN)
        } else {
            String::new()
        };
        let when = match When::parse(&written, cx.model.clock) {
            Ok(when) => when,
            Err(why) => {
                self.focus_on(Self::WHEN);
                return self.refuse(why);
            }
        };
        self.progress = match &self.kind {
            FormKind::Compose { .. } | FormKind::Arguments { .. } | FormKind::Fill { .. } => {
                "Adding it to the queue…"
            }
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
            FormKind::Confirm(other) => return Reaction::CloseAndDo(other),
            FormKind::Save {
                text: prompt,
                replaces,
            } => return self.save_prompt(prompt, replaces, cx),
            FormKind::Rename(pane) => {
                Some(cx.send(to_pane(pane, PaneCommand::Rename(text.trim().to_owned()))))
            }
            FormKind::EditCue { pane, cue } => {
                let when = (!written.trim().is_empty()).then_some(when);
                let edit = to_pane(pane, PaneCommand::EditCue(cue, text.clone(), when));
                Some(cx.send_then(edit, Sequel::Composed(text)))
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
                    to_pane(pane, PaneCommand::Changes(put)),
                    Sequel::Composed(text),
                ))
            }
            FormKind::NewAgent { split, .. } => match super::new_agent::submit(self, split, cx) {
                Ok(id) => Some(id),
                Err(why) => return self.refuse(why),
            },
            FormKind::Compose { panes, .. } => cx.cue_when(
                &panes,
                What::Text(text.clone()),
                when,
                Sequel::Composed(text),
            ),
            FormKind::Arguments { panes, command } => {
                let text = format!("{command} {}", text.trim());
                cx.cue(&panes, What::Text(text.trim_end().to_owned()), Sequel::None)
            }
            FormKind::Fill { panes, command, .. } => match self.first_unanswered() {
                Some(index) if self.has_focus_on(index) => return self.refuse(NO_TEXT),
                Some(index) => {
                    self.focus_on(index);
                    self.state = FormState::Editing;
                    return Reaction::Stay;
                }
                None => cx.cue(&panes, self.template(&command), Sequel::None),
            },
        };
        let Some(id) = sent else {
            return self.refuse(NO_PANE);
        };
        self.state = FormState::Waiting(id);
        Reaction::Stay
    }

    /// Closes on success. After a broadcast that some panes refused, the form is for those alone,
    /// since the others would get the cue twice.
    pub(super) fn conclude(&mut self, result: &Result<Answer, Fault>, model: &Model) -> Reaction {
        let Some(why) = refusal(result) else {
            return Reaction::Close;
        };
        if let Ok(Answer::Placed(placements)) = result
            && let FormKind::Compose { panes, .. }
            | FormKind::Arguments { panes, .. }
            | FormKind::Fill { panes, .. } = &mut self.kind
        {
            let before = addressee(panes, model);
            let refused = placements
                .iter()
                .filter(|placement| refusal_in(placement).is_some());
            *panes = refused.map(|placement| placement.pane).collect();
            if let Some(start) = self.title.strip_suffix(&before) {
                self.title = format!("{start}{}", addressee(panes, model));
            }
        }
        self.refuse(why)
    }

    fn refuse(&mut self, why: impl Into<String>) -> Reaction {
        self.state = FormState::Refused(why.into());
        Reaction::Stay
    }

    pub(super) fn begin_saving(&mut self) -> Reaction {
        let text = self.text(0);
        match &self.kind {
            FormKind::Compose { saved_as, .. } if !text.trim().is_empty() => {
                self.state = FormState::Editing;
                Reaction::Open(Box::new(Form::save(text, saved_as.clone())))
            }
            _ => self.refuse(NO_TEXT),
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
            return self.refuse(format!("A prompt named “{name}” is already saved"));
        }
        if let Some(old) = replaces {
            cx.prefs.prompts.remove(&old);
        }
        if cx.prefs.composer == text {
            cx.prefs.composer.clear();
        }
        cx.tell(format!("Saved “{name}” under Prompts"));
        cx.prefs.prompts.insert(name, text);
        Reaction::CloseWithOpener
    }
}
