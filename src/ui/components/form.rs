//! A dialog of text, fields and buttons: its focus and its keys.

use ratatui::layout::Position;

use super::{Component, Field, FormKind, Reaction, area_for_box, form_view};
use crate::protocol::{Answer, Fault, RequestId, Source};
use crate::term::{Code, Key};
use crate::ui::command::{Part, Target};
use crate::ui::context::Context;
use crate::ui::keys::MenuKey;
use crate::ui::paint::{Drawn, Painter, Scroll};
use crate::ui::{Model, Ui};

pub struct Form {
    pub kind: FormKind,
    /// How the person opened it.
    pub source: Source,
    pub(super) title: String,
    pub(super) questions: Vec<Question>,
    pub(super) body: String,
    /// Each with the key that does the same.
    pub(super) buttons: Vec<(MenuKey, &'static str)>,
    /// Counts the fields, then the buttons.
    pub(super) focus: usize,
    pub(super) state: FormState,
    /// What it says while it waits for an answer.
    pub(super) progress: &'static str,
    pub(super) offset: usize,
    /// Whether the view must come to the focused field. Scrolling turns it off.
    pub(super) follows: bool,
}

pub enum FormState {
    Editing,
    /// It can be edited again, and says why it was not done.
    Refused(String),
    /// It was submitted, and takes no input until the answer comes.
    Waiting(RequestId),
}

pub struct Question {
    pub label: String,
    pub field: Field,
    pub placeholder: String,
    pub suggestions: Vec<String>,
    /// It makes no sense with the other answers.
    pub is_hidden: bool,
}

impl Form {
    pub(super) fn new(kind: FormKind, title: String, verb: &'static str) -> Self {
        Self {
            kind,
            source: Source::Click,
            title,
            questions: Vec::new(),
            body: String::new(),
            buttons: vec![(MenuKey::Accept, verb), (MenuKey::Close, "Cancel")],
            focus: 0,
            state: FormState::Editing,
            progress: "",
            offset: 0,
            follows: true,
        }
    }

    pub(super) fn asking(mut self, label: &str, field: Field, placeholder: &str) -> Self {
        let (label, placeholder) = (label.to_owned(), placeholder.to_owned());
        self.questions.push(Question {
            label,
            field,
            placeholder,
            suggestions: Vec::new(),
            is_hidden: false,
        });
        self
    }

    pub fn text(&self, index: usize) -> String {
        self.questions
            .get(index)
            .map_or(String::new(), |question| question.field.text())
    }

    pub fn focus_on(&mut self, index: usize) {
        (self.focus, self.follows) = (index, true);
    }

    pub fn has_focus_on(&self, index: usize) -> bool {
        self.focus == index
    }

    pub(super) fn is_waiting(&self) -> bool {
        matches!(self.state, FormState::Waiting(_))
    }

    /// Makes a change, and stores the composer's text if that changed it.
    fn edit(&mut self, cx: &mut Context, change: impl FnOnce(&mut Field, &mut Context)) {
        let before = self.text(0);
        if let Some(field) = self.field() {
            change(field, cx);
        }
        if matches!(self.kind, FormKind::Compose { kept: true, .. }) && self.text(0) != before {
            cx.prefs.composer = self.text(0);
        }
    }

    fn field(&mut self) -> Option<&mut Field> {
        self.questions
            .get_mut(self.focus)
            .map(|question| &mut question.field)
    }

    pub fn scroll(&mut self, lines_down: isize) {
        match self
            .questions
            .first_mut()
            .filter(|question| question.field.is_multiline)
        {
            Some(question) => question.field.move_rows(lines_down),
            None => {
                (self.offset, self.follows) = (self.offset.saturating_add_signed(lines_down), false)
            }
        }
    }

    fn take_key(&mut self, name: Option<MenuKey>, key: Option<&Key>, cx: &mut Context) -> Reaction {
        let stops = self.questions.len() + self.buttons.len();
        let is_stop = |stop: &usize| {
            self.questions
                .get(*stop)
                .is_none_or(|question| !question.is_hidden)
        };
        let mut others = (1..=stops)
            .map(|step| (self.focus + step) % stops)
            .filter(is_stop);
        let next = others.clone().next().unwrap_or(0);
        let previous = others.nth_back(1).unwrap_or(next);
        let question = self.questions.get(self.focus);
        let is_multiline = question.is_some_and(|question| question.field.is_multiline);
        let suggests = question.is_some_and(|question| !question.suggestions.is_empty());
        let on_button = self.focus.checked_sub(self.questions.len());
        let lines = if matches!(name, Some(MenuKey::Up | MenuKey::PageUp)) {
            -1
        } else {
            1
        };
        match (name, key.map(|key| key.code)) {
            (Some(MenuKey::Accept), _) => return self.press(on_button.unwrap_or(0), cx),
            (Some(MenuKey::Save), _)
                if self.buttons.iter().any(|button| button.0 == MenuKey::Save) =>
            {
                return self.begin_saving();
            }
            (Some(MenuKey::Next), _) => self.focus_on(next),
            (Some(MenuKey::Previous), _) => self.focus_on(previous),
            (None, Some(Code::Right)) if on_button.is_some() => self.focus_on(next),
            (None, Some(Code::Left)) if on_button.is_some() => self.focus_on(previous),
            (Some(MenuKey::PageUp | MenuKey::PageDown), _) => self.scroll(lines * 8),
            (Some(MenuKey::Up | MenuKey::Down), _) if suggests => self.suggest_next(lines),
            (Some(MenuKey::Up | MenuKey::Down), _) if is_multiline || on_button.is_some() => {
                self.scroll(lines)
            }
            (Some(MenuKey::Up), _) => self.focus_on(previous),
            (Some(MenuKey::Down), _) => self.focus_on(next),
            _ => {
                self.follows = true;
                self.state = FormState::Editing;
                if name == Some(MenuKey::NewLine) {
                    self.edit(cx, |field, _| _ = field.insert("\n"));
                } else if let Some(key) = key {
                    self.edit(cx, |field, _| field.key(key));
                }
            }
        }
        Reaction::Stay
    }

    fn press(&mut self, button: usize, cx: &mut Context) -> Reaction {
        match self.buttons.get(button) {
            Some((MenuKey::Accept | MenuKey::Save, _)) if self.is_waiting() => Reaction::Stay,
            Some((MenuKey::Accept, _)) => self.submit(cx),
            Some((MenuKey::Save, _)) => self.begin_saving(),
            _ => Reaction::Close,
        }
    }

    fn suggest_next(&mut self, step: isize) {
        let Some(question) = self.questions.get(self.focus) else {
            return;
        };
        let (all, text) = (&question.suggestions, question.field.text());
        let index = all
            .iter()
            .position(|other| *other == text)
            .map_or(0, |index| index as isize + step);
        let text = all[index.rem_euclid(all.len() as isize) as usize].clone();
        self.suggest(self.focus, &text);
    }

    fn suggest(&mut self, index: usize, text: &str) {
        self.focus_on(index);
        self.state = FormState::Editing;
        if let Some(field) = self.field() {
            *field = Field::new(text, false);
            field.select_all();
        }
    }
}

impl Component for Form {
    fn update(&mut self, cx: &mut Context) {
        match self.kind {
            FormKind::NewAgent { .. } => super::new_agent::refresh(self, cx),
            _ => self.refresh(cx.model),
        }
    }

    fn draw(&self, p: &mut Painter, ui: &Ui, model: &Model) -> Scroll {
        form_view::draw(p, area_for_box(None, ui, model), self, model.config)
    }

    fn present(&mut self, drawn: &Drawn) {
        self.offset = drawn.component.offset;
        for (_, target) in &drawn.targets {
            if let Target::Component(Part::Field(index, area)) = target
                && let Some(question) = self.questions.get_mut(*index)
            {
                question.field.present(*area);
            }
        }
    }

    fn key(&mut self, name: Option<MenuKey>, key: Option<&Key>, cx: &mut Context) -> Reaction {
        if self.is_waiting() {
            return Reaction::Stay;
        }
        self.take_key(name, key, cx)
    }

    fn click(&mut self, part: Part, at: Position, cx: &mut Context) -> Reaction {
        match part {
            Part::FormButton(index) => return self.press(index, cx),
            _ if self.is_waiting() => {}
            Part::Suggestion(index, text) => self.suggest(index, &text),
            Part::Field(index, area) => {
                self.focus_on(index);
                if let Some(field) = self.field() {
                    field.click(area, at);
                }
            }
            _ => {}
        }
        Reaction::Stay
    }

    fn wheel(&mut self, lines_down: isize, _model: &Model) {
        self.scroll(lines_down);
    }

    fn paste(&mut self, text: &str, cx: &mut Context) -> Reaction {
        if !self.is_waiting() {
            self.edit(cx, |field, cx| field.paste(text, cx));
        }
        Reaction::Stay
    }

    fn awaits(&self, id: RequestId) -> bool {
        matches!(self.state, FormState::Waiting(own) if own == id)
    }

    fn answer(
        &mut self,
        _id: RequestId,
        result: &Result<Answer, Fault>,
        cx: &mut Context,
    ) -> Reaction {
        self.conclude(result, cx.model)
    }

    fn step_back(&mut self, _cx: &mut Context) -> bool {
        const AGAIN: &str = "Close it again to discard what you wrote";
        let has_text = match &self.kind {
            FormKind::Note { note, .. } => self.text(0) != note.text,
            FormKind::NewAgent { .. } => !self.text(super::new_agent::PROMPT).is_empty(),
            _ => false,
        };
        let asks = has_text
            && !self.is_waiting()
            && !matches!(&self.state, FormState::Refused(said) if said == AGAIN);
        if asks {
            self.state = FormState::Refused(AGAIN.into());
        }
        asks
    }

    fn guards_text(&self) -> bool {
        let is_kept = matches!(self.kind, FormKind::Compose { kept: true, .. });
        self.is_waiting() || (self.asks_anything() && !is_kept)
    }
}
