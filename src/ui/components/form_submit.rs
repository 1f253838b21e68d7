//! What each form does when it is submitted. One that cannot be done stays open and says why.

use std::path::{Path, PathBuf};

use super::form::FormState;
use super::form_kinds::addressee;
use super::{Form, FormKind, Reaction};
use crate::protocol::{Answer, Command, Fault, Open, PaneCommand, RequestId, What};
use crate::ui::Model;
use crate::ui::command::UiCommand;
use crate::ui::context::Context;
use crate::ui::effect::to_pane;
use crate::ui::layout::Axis;
use crate::ui::requests::{NewAgentChoices, Sequel, refusal, refusal_in};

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
                let edit = to_pane(pane, PaneCommand::EditCue(cue, text.clone()));
                Some(cx.send_then(edit, Sequel::Composed(text)))
            }
            FormKind::NewAgent { split } => match self.open_pane(split, cx) {
                Ok(id) => Some(id),
                Err(why) => return self.refuse(why),
            },
            FormKind::Compose { panes, .. } => {
                cx.cue(&panes, What::Text(text.clone()), Sequel::Composed(text))
            }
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

    /// What a submitted form waits for.
    pub(super) fn progress(&self) -> &'static str {
        match &self.kind {
            FormKind::NewAgent { .. } if self.text(Self::BRANCH).trim().is_empty() => {
                "Starting the program…"
            }
            FormKind::NewAgent { .. } => "Making the worktree and starting the program…",
            FormKind::Compose { .. } | FormKind::Arguments { .. } | FormKind::Fill { .. } => {
                "Adding it to the queue…"
            }
            FormKind::Rename(_) => "Renaming the pane…",
            FormKind::EditCue { .. } | FormKind::Save { .. } => "Keeping the changes…",
            FormKind::Confirm(UiCommand::Send(Command::Pane(..))) => {
                "Waiting for the program to end…"
            }
            FormKind::Confirm(_) => "Waiting for it to be done…",
        }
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

    fn open_pane(&self, split: Option<Axis>, cx: &mut Context) -> Result<RequestId, String> {
        let [program, folder, flags, branch] =
            [Self::PROGRAM, Self::FOLDER, Self::FLAGS, Self::BRANCH]
                .map(|index| self.text(index).trim().to_owned());
        let words = |text: &str| {
            shlex::split(text).ok_or_else(|| format!("A quote is not closed in: {text}"))
        };
        let mut programs = cx.ui.programs.iter();
        let mut command = match programs.find(|known| known.title.eq_ignore_ascii_case(&program)) {
            Some(known) => known.command.clone(),
            None => words(&program)?,
        };
        command.extend(words(&flags)?);
        let machine = cx.model.machine;
        let folder = match Path::new(&folder).strip_prefix("~") {
            Ok(rest) => machine.home.join(rest),
            Err(_) => machine.cwd.join(&folder),
        };
        let folder: PathBuf = folder.components().collect();
        let open = Open {
            command,
            cwd: folder.clone(),
            worktree: Some(branch).filter(|branch| !branch.is_empty()),
            ..Open::default()
        };
        let choices = Some(NewAgentChoices {
            program,
            folder,
            flags,
        });
        Ok(cx.send_then(Command::Open(open), Sequel::Opened { split, choices }))
    }
}
