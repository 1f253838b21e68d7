//! The form component: its state, focus and keys.

use ratatui::layout::Position;

use super::{Component, FormKind, Reaction, TextField, form_view, overlay_bounds};
use crate::protocol::{Answer, Fault, RequestId, Source};
use crate::term::{Code, Key};
use crate::ui::command::{ClickTarget, ComponentPart};
use crate::ui::context::Context;
use crate::ui::keys::MenuKey;
use crate::ui::paint::{FrameLayout, Painter, ScrollState};
use crate::ui::{Model, Ui};

/// A dialog with text fields, body text and buttons. `kind` decides what submitting it does.
pub struct Form {
    pub kind: FormKind,
    /// How the user opened the form, such as by key or click. Cues from the form record it.
    pub source: Source,
    pub(super) title: String,
    pub(super) fields: Vec<FormField>,
    /// Read-only text, shown below the fields.
    pub(super) body: String,
    /// Each button's equivalent menu key, and its label.
    pub(super) buttons: Vec<(MenuKey, &'static str)>,
    /// The index of the focused element. The fields are numbered first, and then the buttons.
    pub(super) focus: usize,
    pub(super) state: FormState,
    /// The text shown while the form waits for an answer.
    pub(super) progress_text: &'static str,
    /// The index of the first visible line.
    pub(super) offset: usize,
    /// Whether drawing scrolls to the focused field. Scrolling by hand turns this off.
    pub(super) scrolls_to_focus: bool,
}

pub enum FormState {
    Editing,
    /// The form is editable and shows this error message.
    Refused(String),
    /// The form was submitted, and ignores edits until this request is answered.
    Waiting(RequestId),
}

/// A labelled text input in a form.
pub struct FormField {
    pub label: String,
    pub input: TextField,
    pub placeholder: String,
    /// Values shown under the input, which a click or the Up and Down keys fill in.
    pub suggestions: Vec<String>,
    /// Whether the suggestions always take one row, so that the fields below stay in place as
    /// suggestions come and go.
    pub has_suggestion_row: bool,
    /// Whether the field is left out for as long as the form is open.
    pub is_hidden: bool,
    /// Whether the field cannot be focused, because it does not apply given the other fields'
    /// values. It keeps its row.
    pub is_disabled: bool,
}

impl FormField {
    pub fn new(label: &str, input: TextField, placeholder: &str) -> Self {
        Self {
            label: label.to_owned(),
            input,
            placeholder: placeholder.to_owned(),
            suggestions: Vec::new(),
            has_suggestion_row: false,
            is_hidden: false,
            is_disabled: false,
        }
    }
}

impl Form {
    /// Creates a form with no fields and two buttons: one labelled `verb`, and Cancel.
    pub(super) fn new(kind: FormKind, title: String, verb: &'static str) -> Self {
        Self {
            kind,
            source: Source::Click,
            title,
            fields: Vec::new(),
            body: String::new(),
            buttons: vec![(MenuKey::Accept, verb), (MenuKey::Close, "Cancel")],
            focus: 0,
            state: FormState::Editing,
            progress_text: "",
            offset: 0,
            scrolls_to_focus: true,
        }
    }

    pub(super) fn with_field(mut self, label: &str, field: TextField, placeholder: &str) -> Self {
        self.fields.push(FormField::new(label, field, placeholder));
        self
    }

    /// Returns the text of the field at `index`, or "" if there is no such field.
    pub fn text(&self, index: usize) -> String {
        self.fields
            .get(index)
            .map_or(String::new(), |form_field| form_field.input.text())
    }

    pub fn focus_on(&mut self, index: usize) {
        (self.focus, self.scrolls_to_focus) = (index, true);
    }

    pub fn is_focused(&self, index: usize) -> bool {
        self.focus == index
    }

    pub(super) fn is_waiting(&self) -> bool {
        matches!(self.state, FormState::Waiting(_))
    }

    /// Edits the focused field. In the persistent composer, the new text is also stored in `Prefs`.
    fn edit(&mut self, cx: &mut Context, change: impl FnOnce(&mut TextField, &mut Context)) {
        let before = self.text(0);
        if let Some(field) = self.focused_input() {
            change(field, cx);
        }
        if matches!(
            self.kind,
            FormKind::Compose {
                is_persistent: true,
                ..
            }
        ) && self.text(0) != before
        {
            cx.prefs.composer = self.text(0);
        }
    }

    fn focused_input(&mut self) -> Option<&mut TextField> {
        self.fields
            .get_mut(self.focus)
            .map(|form_field| &mut form_field.input)
    }

    /// Scrolls the form, or moves the cursor by that many rows if the first field is multi-line.
    pub fn scroll(&mut self, lines_down: isize) {
        match self
            .fields
            .first_mut()
            .filter(|form_field| form_field.input.is_multiline)
        {
            Some(form_field) => form_field.input.move_rows(lines_down),
            None => {
                (self.offset, self.scrolls_to_focus) =
                    (self.offset.saturating_add_signed(lines_down), false)
            }
        }
    }

    fn handle_key(
        &mut self,
        name: Option<MenuKey>,
        key: Option<&Key>,
        cx: &mut Context,
    ) -> Reaction {
        let stops = self.fields.len() + self.buttons.len();
        let is_stop = |stop: &usize| {
            self.fields
                .get(*stop)
                .is_none_or(|form_field| !form_field.is_hidden && !form_field.is_disabled)
        };
        let mut others = (1..=stops)
            .map(|step| (self.focus + step) % stops)
            .filter(is_stop);
        let next = others.clone().next().unwrap_or(0);
        let previous = others.nth_back(1).unwrap_or(next);
        let form_field = self.fields.get(self.focus);
        let is_multiline = form_field.is_some_and(|form_field| form_field.input.is_multiline);
        let suggests = form_field.is_some_and(|form_field| !form_field.suggestions.is_empty());
        let on_button = self.focus.checked_sub(self.fields.len());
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
                return self.open_save_form();
            }
            (Some(MenuKey::Next), _) => self.focus_on(next),
            (Some(MenuKey::Previous), _) => self.focus_on(previous),
            (None, Some(Code::Right)) if on_button.is_some() => self.focus_on(next),
            (None, Some(Code::Left)) if on_button.is_some() => self.focus_on(previous),
            (Some(MenuKey::PageUp | MenuKey::PageDown), _) => self.scroll(lines * 8),
            (Some(MenuKey::Up | MenuKey::Down), _) if suggests => self.cycle_suggestion(lines),
            (Some(MenuKey::Up | MenuKey::Down), _) if is_multiline || on_button.is_some() => {
                self.scroll(lines)
            }
            (Some(MenuKey::Up), _) => self.focus_on(previous),
            (Some(MenuKey::Down), _) => self.focus_on(next),
            _ => {
                self.scrolls_to_focus = true;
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

    /// Presses the button with this index.
    fn press(&mut self, button: usize, cx: &mut Context) -> Reaction {
        match self.buttons.get(button) {
            Some((MenuKey::Accept | MenuKey::Save, _)) if self.is_waiting() => Reaction::Stay,
            Some((MenuKey::Accept, _)) => self.submit(cx),
            Some((MenuKey::Save, _)) => self.open_save_form(),
            _ => Reaction::Close,
        }
    }

    /// Fills the focused field with its next or previous suggestion.
    fn cycle_suggestion(&mut self, step: isize) {
        let Some(form_field) = self.fields.get(self.focus) else {
            return;
        };
        let (all, text) = (&form_field.suggestions, form_field.input.text());
        let index = all
            .iter()
            .position(|other| *other == text)
            .map_or(0, |index| index as isize + step);
        let text = all[index.rem_euclid(all.len() as isize) as usize].clone();
        self.apply_suggestion(self.focus, &text);
    }

    fn apply_suggestion(&mut self, index: usize, text: &str) {
        self.focus_on(index);
        self.state = FormState::Editing;
        if let Some(field) = self.focused_input() {
            *field = TextField::new(text, false);
            field.select_all();
        }
    }
}

impl Component for Form {
    fn update(&mut self, cx: &mut Context) {
        match self.kind {
            FormKind::NewAgent { .. } => super::new_agent::refresh(self, cx),
            FormKind::NewTask { .. } => super::new_task::refresh(self, cx),
            _ => self.refresh(cx.model),
        }
    }

    fn draw(&self, p: &mut Painter, ui: &Ui, model: &Model) -> ScrollState {
        form_view::draw(p, overlay_bounds(None, ui, model), self, model.config)
    }

    fn store_layout(&mut self, frame_layout: &FrameLayout) {
        self.offset = frame_layout.component.offset;
        for (_, target) in &frame_layout.targets {
            if let ClickTarget::Component(ComponentPart::Field(index, area)) = target
                && let Some(form_field) = self.fields.get_mut(*index)
            {
                form_field.input.store_layout(*area);
            }
        }
    }

    fn key(&mut self, name: Option<MenuKey>, key: Option<&Key>, cx: &mut Context) -> Reaction {
        if self.is_waiting() {
            return Reaction::Stay;
        }
        self.handle_key(name, key, cx)
    }

    fn click(&mut self, part: ComponentPart, at: Position, cx: &mut Context) -> Reaction {
        match part {
            ComponentPart::FormButton(index) => return self.press(index, cx),
            _ if self.is_waiting() => {}
            ComponentPart::Suggestion(index, text) => self.apply_suggestion(index, &text),
            ComponentPart::Field(index, area) => {
                self.focus_on(index);
                if let Some(field) = self.focused_input() {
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

    fn awaits_answer(&self, id: RequestId) -> bool {
        matches!(self.state, FormState::Waiting(own) if own == id)
    }

    fn answer(
        &mut self,
        _id: RequestId,
        result: &Result<Answer, Fault>,
        cx: &mut Context,
    ) -> Reaction {
        self.handle_answer(result, cx.model)
    }

    fn intercept_close(&mut self, _cx: &mut Context) -> bool {
        const CONFIRM_DISCARD: &str = "Close it again to discard what you wrote";
        let has_text = match &self.kind {
            FormKind::Note { note, .. } => self.text(0) != note.text,
            FormKind::NewTask { .. } => !self.text(0).is_empty(),
            FormKind::NewAgent { .. } => !self.text(super::new_agent::PROMPT_FIELD).is_empty(),
            _ => false,
        };
        let asks = has_text
            && !self.is_waiting()
            && !matches!(&self.state, FormState::Refused(message) if message == CONFIRM_DISCARD);
        if asks {
            self.state = FormState::Refused(CONFIRM_DISCARD.into());
        }
        asks
    }

    fn has_unsaved_input(&self) -> bool {
        let is_persistent = matches!(
            self.kind,
            FormKind::Compose {
                is_persistent: true,
                ..
            }
        );
        self.is_waiting() || (self.has_fields() && !is_persistent)
    }
}
