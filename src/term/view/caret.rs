//! Moves the caret through a pane's text, and selects by keyboard.

use super::text::lines_from;
use super::{TextSelection, Unit, View};
use crate::term::Terminal;
use crate::term::history::Position;

/// A movement of the caret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Left,
    Right,
    Up,
    Down,
    /// To the previous start of a word.
    WordLeft,
    /// To the next start of a word.
    WordRight,
    /// To the first column of the row.
    LineStart,
    /// To the last visible character of the row.
    LineEnd,
    PageUp,
    PageDown,
    /// To the oldest row of the history.
    Top,
    /// To the last row of the screen.
    Bottom,
}

impl View {
    /// Shows the caret and stops the view from following the output. The caret starts at the pane's
    /// cursor, or at the bottom left if the view is scrolled up.
    pub fn show_caret(&mut self, terminal: &Terminal) {
        self.edit(terminal, |view| {
            view.set_caret(terminal, view.caret_position(terminal))
        });
    }

    pub fn move_caret(&mut self, terminal: &Terminal, motion: Motion) {
        self.edit(terminal, |view| {
            let page = i32::from(terminal.size().rows);
            let caret = view.caret_position(terminal);
            match motion {
                Motion::PageUp => view.scroll(terminal, page),
                Motion::PageDown => view.scroll(terminal, -page),
                _ => {}
            }
            view.epoch = terminal.screen.epoch;
            view.set_caret(terminal, apply_motion(terminal, caret, motion));
        });
    }

    /// Begins a selection at the caret. If there already is one, changes its unit to `unit`, or
    /// clears it if it has that unit.
    pub fn toggle_selection(&mut self, terminal: &Terminal, unit: Unit) {
        self.edit(terminal, |view| {
            let caret = view.caret_position(terminal);
            view.selection = match view
                .selection
                .filter(|selection| !selection.found && selection.head.is_some())
            {
                Some(selection) if selection.unit == unit => None,
                Some(selection) => Some(TextSelection { unit, ..selection }),
                None => Some(TextSelection {
                    anchor: caret,
                    head: Some(caret),
                    unit,
                    found: false,
                }),
            };
            view.set_caret(terminal, caret);
        });
    }

    /// Returns the caret's column and row in the view, if it is shown.
    pub fn caret(&self, terminal: &Terminal) -> Option<(u16, u16)> {
        if !self.matches_epoch(terminal) {
            return None;
        }
        let caret = self.caret?;
        let y = caret
            .row
            .saturating_sub(self.top_row(terminal))
            .min(u64::from(terminal.size().rows) - 1);
        Some((caret.x, y as u16))
    }

    /// Returns the caret's absolute position, or where it would start if it is not shown.
    pub(super) fn caret_position(&self, terminal: &Terminal) -> Position {
        let (x, y) =
            self.caret(terminal)
                .unwrap_or_else(|| match self.lines_above_bottom(terminal) {
                    0 => (terminal.cursor().x, terminal.cursor().y),
                    _ => (0, terminal.size().rows - 1),
                });
        self.position_at(terminal, x, y)
    }

    /// Moves the caret, scrolls to keep it in view, and extends the selection to it.
    pub(super) fn set_caret(&mut self, terminal: &Terminal, position: Position) {
        let rows = terminal.screen.row_numbers();
        let row = position.row.clamp(rows.start, rows.end - 1);
        let position = Position {
            row,
            x: position.x.min(terminal.size().cols - 1),
        };
        self.top = Some(
            self.top_row(terminal)
                .clamp((row + 1).saturating_sub(terminal.size().rows.into()), row),
        );
        self.caret = Some(position);
        self.selection = self
            .selection
            .filter(|selection| !selection.found && selection.head.is_some())
            .map(|selection| TextSelection {
                head: Some(position),
                ..selection
            });
    }
}

/// Returns the position that `motion` leads to from `from`. It may be out of range.
fn apply_motion(terminal: &Terminal, from: Position, motion: Motion) -> Position {
    let Position { row, x } = from;
    let page = u64::from(terminal.size().rows);
    let (mut left, mut right, mut end) = (x.saturating_sub(1), x + 1, 0);
    terminal.screen.for_each_cell(row, |at, cell| {
        if cell.width == 2 {
            left -= u16::from(at + 1 == left);
            right += u16::from(at == x);
        }
        end = if cell.text.trim().is_empty() { end } else { at };
    });
    match motion {
        Motion::Left => Position { row, x: left },
        Motion::Right => Position { row, x: right },
        Motion::Up => Position {
            row: row.saturating_sub(1),
            x,
        },
        Motion::Down => Position { row: row + 1, x },
        Motion::WordLeft => lines_from(terminal, row, true)
            .find_map(|line| line.word_starts().rfind(|start| *start < from))
            .unwrap_or(from),
        Motion::WordRight => lines_from(terminal, row, false)
            .find_map(|line| line.word_starts().find(|start| *start > from))
            .unwrap_or(from),
        Motion::LineStart => Position { row, x: 0 },
        Motion::LineEnd => Position { row, x: end },
        Motion::PageUp => Position {
            row: row.saturating_sub(page),
            x,
        },
        Motion::PageDown => Position { row: row + page, x },
        Motion::Top => Position::default(),
        Motion::Bottom => Position {
            row: u64::MAX,
            x: 0,
        },
    }
}
