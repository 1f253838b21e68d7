//! Shows what a project wants a shell to run, and asks. After a yes, the command that needed it is
//! sent again under its own id, so that whatever awaits it hears how it ends.

use ratatui::layout::Position;

use super::form::FormState;
use super::{Component, Form, Reaction};
use crate::protocol::{Answer, Command, Fault, RequestId, ShellText};
use crate::term::Key;
use crate::ui::command::{Part, UiCommand};
use crate::ui::context::Context;
use crate::ui::keys::MenuKey;
use crate::ui::paint::{Drawn, Painter, Scroll};
use crate::ui::{Effect, Model, Ui};

pub struct Consent {
    form: Form,
    held_id: RequestId,
    held: Command,
}

impl Consent {
    pub fn new(
        texts: &[ShellText],
        host: Option<&String>,
        held_id: RequestId,
        held: Command,
        model: &Model,
    ) -> Self {
        let project = texts.first().map(|text| match host {
            Some(host) => format!("{host}:{}", text.project.display()),
            None => model.short_path(&text.project),
        });
        let shown: Vec<_> = texts.iter().map(ShellText::shown).collect();
        let body = format!(
            "The .cuebar.toml of {} asks a shell to run this, with your rights. You are asked again if it changes.\n\n{}",
            project.unwrap_or_default(),
            shown.join("\n\n")
        );
        let agree = UiCommand::Send(Command::Agree(texts.to_vec()).on(host));
        let mut form = Form::confirm("Run the project's command?".into(), body, "Allow", agree);
        // An Enter that was meant for the form underneath must not agree.
        form.focus_on(1);
        Self {
            form,
            held_id,
            held,
        }
    }

    /// A form that closes without an answer was cancelled.
    fn settle(&self, reaction: Reaction) -> Reaction {
        match reaction {
            Reaction::Close => Reaction::CloseAndDo(UiCommand::Decline(self.held_id)),
            other => other,
        }
    }
}

impl Component for Consent {
    fn draw(&self, p: &mut Painter, ui: &Ui, model: &Model) -> Scroll {
        self.form.draw(p, ui, model)
    }

    fn present(&mut self, drawn: &Drawn) {
        self.form.present(drawn);
    }

    fn key(&mut self, name: Option<MenuKey>, key: Option<&Key>, cx: &mut Context) -> Reaction {
        if name == Some(MenuKey::Close) {
            return self.settle(Reaction::Close);
        }
        let reaction = self.form.key(name, key, cx);
        self.settle(reaction)
    }

    fn takes_close(&self) -> bool {
        true
    }

    fn click(&mut self, part: Part, at: Position, cx: &mut Context) -> Reaction {
        let reaction = self.form.click(part, at, cx);
        self.settle(reaction)
    }

    fn wheel(&mut self, lines_down: isize, model: &Model) {
        self.form.wheel(lines_down, model);
    }

    fn awaits(&self, id: RequestId) -> bool {
        self.form.awaits(id)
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
        cx.ui.requests.release(self.held_id);
        cx.effects
            .push(Effect::Command(self.held_id, self.held.clone()));
        Reaction::Close
    }

    fn guards_text(&self) -> bool {
        true
    }
}
