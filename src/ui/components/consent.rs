//! The dialog that asks before a project's shell commands are run.

use ratatui::layout::Position;

use super::form::FormState;
use super::{Component, Form, Reaction};
use crate::protocol::{Answer, Command, Fault, RequestId, ShellText};
use crate::term::Key;
use crate::ui::command::{ComponentPart, UiCommand};
use crate::ui::context::Context;
use crate::ui::keys::MenuKey;
use crate::ui::paint::{FrameLayout, Painter, ScrollState};
use crate::ui::{Model, Ui, UiEffect};

/// Shows the shell commands that a project wants to run, and asks the user to allow them. If the
/// user agrees, the original command is sent again with its original id, so that its sender gets
/// the result.
pub struct ConsentDialog {
    form: Form,
    /// The id of the request that needs consent.
    request_id: RequestId,
    /// The command to send again once the user agrees.
    command: Command,
}

impl ConsentDialog {
    pub fn new(
        texts: &[ShellText],
        host: Option<&String>,
        request_id: RequestId,
        command: Command,
        model: &Model,
    ) -> Self {
        let project = texts.first().map(|text| match host {
            Some(host) => format!("{host}:{}", text.project.display()),
            None => model.short_path(&text.project),
        });
        let shown: Vec<_> = texts.iter().map(ShellText::shown).collect();
        let body = format!(
            "The .cuebar.toml of {} asks a shell to run this, with your rights. It can run an agent's code outside that agent's sandbox. You are asked again if it changes.\n\n{}",
            project.unwrap_or_default(),
            shown.join("\n\n")
        );
        let agree = UiCommand::Send(Command::Agree(texts.to_vec()).on(host));
        let mut form = Form::confirm("Run the project's command?".into(), body, "Allow", agree);
        // Focus Cancel, so that an Enter meant for the form underneath does not give consent.
        form.focus_on(1);
        Self {
            form,
            request_id,
            command,
        }
    }

    /// Turns closing the form into declining, so that the waiting request fails.
    fn decline_on_close(&self, reaction: Reaction) -> Reaction {
        match reaction {
            Reaction::Close => Reaction::CloseAndRun(UiCommand::DeclineConsent(self.request_id)),
            other => other,
        }
    }
}

impl Component for ConsentDialog {
    fn draw(&self, p: &mut Painter, ui: &Ui, model: &Model) -> ScrollState {
        self.form.draw(p, ui, model)
    }

    fn store_layout(&mut self, frame_layout: &FrameLayout) {
        self.form.store_layout(frame_layout);
    }

    fn key(&mut self, name: Option<MenuKey>, key: Option<&Key>, cx: &mut Context) -> Reaction {
        if name == Some(MenuKey::Close) {
            return self.decline_on_close(Reaction::Close);
        }
        let reaction = self.form.key(name, key, cx);
        self.decline_on_close(reaction)
    }

    fn wants_close_key(&self) -> bool {
        true
    }

    fn click(&mut self, part: ComponentPart, at: Position, cx: &mut Context) -> Reaction {
        let reaction = self.form.click(part, at, cx);
        self.decline_on_close(reaction)
    }

    fn wheel(&mut self, lines_down: isize, model: &Model) {
        self.form.wheel(lines_down, model);
    }

    fn awaits_answer(&self, id: RequestId) -> bool {
        self.form.awaits_answer(id)
    }

    fn answer(
        &mut self,
        _: RequestId,
        result: &Result<Answer, Fault>,
        cx: &mut Context,
    ) -> Reaction {
        if let Err(fault) = result {
            self.form.state = FormState::Refused(fault.to_string());
            return Reaction::Stay;
        }
        cx.ui.requests.resume_after_consent(self.request_id);
        cx.effects
            .push(UiEffect::Command(self.request_id, self.command.clone()));
        Reaction::Close
    }

    fn has_unsaved_input(&self) -> bool {
        true
    }
}
