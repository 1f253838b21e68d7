//! A dialog of text, fields and buttons: its focus and its keys.

use ratatui::layout::Position;

use super::{Field, Purpose, Step};
use crate::protocol::{CueInfo, PaneId, Source};
use crate::term::{Code, Key};
use crate::ui::intent::Part;
use crate::ui::{Prefs, World};

pub struct Form {
    pub purpose: Purpose,
    /// How the person opened it.
    pub source: Source,
    pub(super) title: String,
    pub(super) questions: Vec<Question>,
    pub(super) body: String,
    /// Each with its name in `[menu_keys]`.
    pub(super) buttons: Vec<(&'static str, &'static str)>,
    /// Counts the fields, then the buttons.
    pub(super) focus: usize,
    pub error: Option<String>,
    pub(super) offset: usize,
    /// Whether the view must come to the focused field. Scrolling turns it off.
    pub(super) follows: bool,
}

pub struct Question {
    pub label: String,
    pub field: Field,
    pub placeholder: String,
    pub suggestions: Vec<String>,
}

impl Form {
    pub(super) fn new(purpose: Purpose, title: String, verb: &'static str) -> Self {
        Self {
            purpose,
            source: Source::Click,
            title,
            questions: Vec::new(),
            body: String::new(),
            buttons: vec![("accept", verb), ("close", "Cancel")],
            focus: 0,
            error: None,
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
        });
        self
    }

    pub fn answer(&self, index: usize) -> String {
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

    /// Whether a stray click would throw away something typed.
    pub fn guards_text(&self) -> bool {
        !self.questions.is_empty() && !matches!(self.purpose, Purpose::Compose { kept: true, .. })
    }

    pub fn field(&mut self) -> Option<&mut Field> {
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

    pub fn key(&mut self, name: Option<&str>, key: Option<&Key>) -> Step {
        let stops = self.questions.len() + self.buttons.len();
        let (next, previous) = ((self.focus + 1) % stops, (self.focus + stops - 1) % stops);
        let question = self.questions.get(self.focus);
        let is_multiline = question.is_some_and(|question| question.field.is_multiline);
        let suggests = question.is_some_and(|question| !question.suggestions.is_empty());
        let on_button = self.focus.checked_sub(self.questions.len());
        let lines = if matches!(name, Some("up" | "page_up")) {
            -1
        } else {
            1
        };
        match (name, key.map(|key| key.code)) {
            (Some("accept"), _) => return self.press(on_button.unwrap_or(0)),
            (Some("save"), _) if self.buttons.iter().any(|button| button.0 == "save") => {
                return Step::Save;
            }
            (Some("next"), _) => self.focus_on(next),
            (Some("previous"), _) => self.focus_on(previous),
            (None, Some(Code::Right)) if on_button.is_some() => self.focus_on(next),
            (None, Some(Code::Left)) if on_button.is_some() => self.focus_on(previous),
            (Some("page_up" | "page_down"), _) => self.scroll(lines * 8),
            (Some("up" | "down"), _) if suggests => self.suggest_next(lines),
            (Some("up" | "down"), _) if is_multiline || on_button.is_some() => self.scroll(lines),
            (Some("up"), _) => self.focus_on(previous),
            (Some("down"), _) => self.focus_on(next),
            _ => {
                (self.follows, self.error) = (true, None);
                match (self.field(), key) {
                    (Some(field), _) if name == Some("new_line") => _ = field.insert("\n"),
                    (Some(field), Some(key)) => field.key(key),
                    _ => {}
                }
            }
        }
        Step::Stay
    }

    pub fn click(&mut self, part: Part, at: Position) -> Step {
        match part {
            Part::FormButton(index) => return self.press(index),
            Part::Suggestion(index, text) => self.suggest(index, &text),
            Part::Field(index, area) => {
                self.focus_on(index);
                self.field()
                    .into_iter()
                    .for_each(|field| field.click(area, at));
            }
            _ => {}
        }
        Step::Stay
    }

    fn press(&self, button: usize) -> Step {
        match self.buttons.get(button) {
            Some(("accept", _)) => Step::Submit,
            Some(("save", _)) => Step::Save,
            _ => Step::Close,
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
        self.error = None;
        if let Some(field) = self.field() {
            *field = Field::new(text, false);
            field.select_all();
        }
    }
}

/// A form whose effects the server has yet to carry out.
pub struct Submitted {
    form: Form,
    /// Where its cues went.
    panes: Vec<PaneId>,
}

impl Submitted {
    pub fn new(form: Form, panes: Vec<PaneId>) -> Self {
        Self { form, panes }
    }

    /// The form to show again. Not for a broadcast: the panes that took it would get it twice.
    pub fn refused(mut self, why: &str) -> Option<Form> {
        self.form.error = Some(why.to_owned());
        (self.panes.len() < 2).then_some(self.form)
    }

    /// The composer lets go of its text only once every pane is seen to have it.
    pub fn accepted(self, world: &World, prefs: &mut Prefs) {
        let text = self.form.answer(0);
        let is_it = |cue: &CueInfo| cue.text.trim() == text.trim();
        let has_it = |pane: &PaneId| {
            world.pane(*pane).is_some_and(|pane| {
                pane.info.queue.iter().any(is_it)
                    || pane
                        .receipts
                        .last()
                        .is_some_and(|receipt| is_it(&receipt.1))
            })
        };
        if matches!(self.form.purpose, Purpose::Compose { kept: true, .. })
            && prefs.composer == text
            && self.panes.iter().all(has_it)
        {
            prefs.composer.clear();
        }
    }

    /// Whether this was the composer, with that text.
    pub fn sent(&self, text: &str) -> bool {
        matches!(self.form.purpose, Purpose::Compose { kept: true, .. })
            && self.form.answer(0) == text
    }
}
