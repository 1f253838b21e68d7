//! A single-line or multi-line text input.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::widgets::Widget;
use ratatui_textarea::{CursorMove, Input, Key as AreaKey, TextArea, WrapMode};

use crate::config::Role;
use crate::term::{Code, Key};
use crate::ui::CursorPlacement;
use crate::ui::context::Context;
use crate::ui::paint::Painter;

/// The most text that a field holds. `TextArea` counts rows and columns in 16 bits.
const MAX_FIELD_BYTES: usize = 60_000;
const TOO_LONG_ERROR: &str = "That is over 60 kB. Paste it into the agent, or use `cuebar send`";

/// An editable text input, built on `ratatui_textarea`.
pub struct TextField {
    editor: Box<TextArea<'static>>,
    pub is_multiline: bool,
}

impl TextField {
    pub fn new(text: &str, is_multiline: bool) -> Self {
        let mut area = Box::new(TextArea::default());
        // Hide the widget's cursor, since the terminal's own cursor is shown there.
        area.set_cursor_style(Style::new());
        area.set_cursor_line_style(Style::new());
        area.set_selection_style(Style::new().reversed());
        area.set_hard_tab_indent(true);
        if is_multiline {
            area.set_wrap_mode(WrapMode::WordOrGlyph);
        }
        let mut field = Self {
            editor: area,
            is_multiline,
        };
        field.insert(text);
        // This clears the history, so that undo stops at the text that was loaded.
        field.editor.set_max_histories(field.editor.max_histories());
        field
    }

    /// Checks that `text` fits in a field, and returns a message for the user if it does not.
    pub fn check_length(text: &str) -> Result<(), &'static str> {
        if text.len() <= MAX_FIELD_BYTES {
            Ok(())
        } else {
            Err(TOO_LONG_ERROR)
        }
    }

    pub fn text(&self) -> String {
        self.editor.lines().join("\n")
    }

    /// Selects all the text, so that the next key replaces it.
    pub fn select_all(&mut self) {
        self.editor.select_all();
    }

    /// Inserts text at the cursor, or returns false if it does not fit. Control characters are
    /// removed, because a cue may not contain them.
    pub fn insert(&mut self, text: &str) -> bool {
        if self.text().len() + text.len() > MAX_FIELD_BYTES {
            return false;
        }
        let mut text = text.replace("\r\n", "\n").replace('\r', "\n");
        if !self.is_multiline {
            text = text.trim_end_matches('\n').replace(['\n', '\t'], " ");
        }
        text.retain(|c| !c.is_control() || c == '\n' || c == '\t');
        self.editor.insert_str(text);
        true
    }

    /// Inserts pasted text, or shows a warning if it does not fit.
    pub fn paste(&mut self, text: &str, cx: &mut Context) {
        if !self.insert(text) {
            cx.show_warning(TOO_LONG_ERROR);
        }
    }

    pub fn key(&mut self, key: &Key) {
        let (ctrl, alt, shift) = (key.mods.ctrl, key.mods.alt, key.mods.shift);
        let code = match (key.text(), key.code) {
            (Some(c), _) if self.text().len() + c.len_utf8() <= MAX_FIELD_BYTES => {
                return self.editor.insert_char(c);
            }
            (_, Code::Char('u')) if ctrl => {
                self.editor.delete_line_by_head();
                return;
            }
            (_, Code::Char('z')) if ctrl => {
                self.editor.undo();
                return;
            }
            (_, Code::Char('y')) if ctrl => {
                self.insert(&self.editor.yank_text());
                return;
            }
            (_, Code::Char('m')) => return,
            (_, Code::Char(c)) if ctrl || alt => AreaKey::Char(c),
            (_, Code::Backspace) => AreaKey::Backspace,
            (_, Code::Delete) => AreaKey::Delete,
            (_, Code::Left) => AreaKey::Left,
            (_, Code::Right) => AreaKey::Right,
            (_, Code::Up) => AreaKey::Up,
            (_, Code::Down) => AreaKey::Down,
            (_, Code::Home) => AreaKey::Home,
            (_, Code::End) => AreaKey::End,
            (_, Code::PageUp) => AreaKey::PageUp,
            (_, Code::PageDown) => AreaKey::PageDown,
            _ => return,
        };
        self.editor.input(Input {
            key: code,
            ctrl,
            alt,
            shift,
        });
    }

    pub fn move_rows(&mut self, rows_down: isize) {
        let direction = if rows_down < 0 {
            CursorMove::Up
        } else {
            CursorMove::Down
        };
        (0..rows_down.abs()).for_each(|_| self.editor.move_cursor(direction));
    }

    /// Moves the cursor to the clicked position.
    pub fn click(&mut self, drawn_in: Rect, at: Position) {
        let (top, left) = self.editor.scroll_offset();
        let row = usize::from(top) + usize::from(at.y.saturating_sub(drawn_in.y));
        let column = usize::from(left) + usize::from(at.x.saturating_sub(drawn_in.x));
        let place = self.editor.screen_to_data(row, column);
        self.editor.cancel_selection();
        self.editor
            .move_cursor(CursorMove::Jump(place.0 as u16, place.1 as u16));
    }

    /// Returns the part of `area` in which text is drawn, or `None` if `area` is too small.
    fn text_rect(&self, area: Rect) -> Option<Rect> {
        if area.width < 2 || area.height == 0 {
            return None;
        }
        // A full line leaves the cursor one column past its text.
        Some(Rect {
            width: area.width - u16::from(self.is_multiline),
            ..area
        })
    }

    /// Applies the scrolling and wrapping that `draw` computed for `area`, so that later input
    /// matches.
    pub fn store_layout(&mut self, area: Rect) {
        if let Some(text) = self.text_rect(area) {
            self.editor.as_ref().render(text, &mut Buffer::empty(text));
        }
    }

    pub fn draw(&self, p: &mut Painter, area: Rect, placeholder: &str, focused: bool) {
        let area = area.intersection(p.buffer.area);
        let Some(text) = self.text_rect(area) else {
            return;
        };
        // Rendering scrolls a `TextArea`, and drawing must not change state, so render a copy.
        let copy = self.editor.clone();
        copy.as_ref().render(text, &mut p.buffer);
        if self.editor.is_empty() {
            p.write_text(&mut { area }, placeholder, Role::Muted);
        }
        if focused {
            let (cursor, (top, left)) = (copy.screen_cursor(), copy.scroll_offset());
            let within = |place: usize, start: u16, size: u16| {
                place
                    .saturating_sub(start.into())
                    .min(usize::from(size) - 1) as u16
            };
            p.cursor = CursorPlacement::At(
                area.x + within(cursor.col, left, area.width),
                area.y + within(cursor.row, top, area.height),
            );
        }
    }
}
