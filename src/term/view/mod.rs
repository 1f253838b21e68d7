//! One client's place in one pane: how far it has scrolled, what it has selected, and its caret.

mod caret;
mod search;
mod text;

pub use caret::Motion;
pub use search::Search;
use serde::{Deserialize, Serialize};
use text::LineText;

use super::Terminal;
use super::history::{Position, TextCopy};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unit {
    Cell,
    Word,
    Line,
}

/// The default follows the output. So does any view once its rows are gone: after a change of
/// width, a switch of screens or a clearing of history.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct View {
    /// The number of the top row while the view holds still.
    top: Option<u64>,
    selection: Option<TextSelection>,
    caret: Option<Position>,
    epoch: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct TextSelection {
    anchor: Position,
    /// `None` after a press that has not become a drag.
    head: Option<Position>,
    unit: Unit,
    /// It is a match, which moving the caret lets go of.
    found: bool,
}

impl View {
    pub fn scroll(&mut self, terminal: &Terminal, lines_up: i32) {
        self.edit(terminal, |view| {
            let screen = &terminal.screen;
            let top = view
                .top_row(terminal)
                .saturating_add_signed(-i64::from(lines_up));
            let top = top.clamp(screen.row_numbers().start, screen.top_row());
            view.top = (top < screen.top_row() || view.caret.is_some()).then_some(top);
            if let Some(caret) = view.caret {
                let row = caret
                    .row
                    .clamp(top, top + u64::from(terminal.size().rows) - 1);
                if row != caret.row {
                    view.set_caret(terminal, Position { row, ..caret });
                }
            }
        });
    }

    pub fn lines_above_bottom(&self, terminal: &Terminal) -> usize {
        (terminal.screen.top_row() - self.top_row(terminal)) as usize
    }

    /// Begins a selection. One by cells holds nothing until it is dragged.
    pub fn select_from(&mut self, terminal: &Terminal, x: u16, y: u16, unit: Unit) {
        self.edit(terminal, |view| {
            let anchor = view.position_at(terminal, x, y);
            let head = (unit != Unit::Cell).then_some(anchor);
            view.selection = Some(TextSelection {
                anchor,
                head,
                unit,
                found: false,
            });
        });
    }

    pub fn select_to(&mut self, terminal: &Terminal, x: u16, y: u16) {
        self.edit(terminal, |view| {
            let position = view.position_at(terminal, x, y);
            if let Some(selection) = &mut view.selection
                && (selection.head.is_some() || position != selection.anchor)
            {
                selection.head = Some(position);
            }
        });
    }

    /// With wrapped rows joined; `None` if it is all blank.
    pub fn selected_text(&self, terminal: &Terminal) -> Option<String> {
        Some(self.copy_selection(terminal)?.text()).filter(|text| !text.trim().is_empty())
    }

    /// What the selected text is made from, for a selection that may span a long history.
    pub fn copy_selection(&self, terminal: &Terminal) -> Option<TextCopy> {
        let (start, end) = self.selection_bounds(terminal)?;
        Some(terminal.copy_text().between(start, end))
    }

    pub fn clear_selection(&mut self) {
        self.selection = None;
        self.reset_if_empty();
    }

    /// The number of the row at the top of the view.
    pub(super) fn top_row(&self, terminal: &Terminal) -> u64 {
        let top = match self.top {
            Some(top) if self.matches_epoch(terminal) => top,
            _ => u64::MAX,
        };
        top.clamp(
            terminal.screen.row_numbers().start,
            terminal.screen.top_row(),
        )
    }

    /// The first and last selected cells.
    pub(super) fn selection_bounds(&self, terminal: &Terminal) -> Option<(Position, Position)> {
        if !self.matches_epoch(terminal) {
            return None;
        }
        let TextSelection {
            anchor, head, unit, ..
        } = self.selection?;
        let (start, end) = (anchor.min(head?), anchor.max(head?));
        let rows = terminal.screen.row_numbers();
        if end.row < rows.start || start.row >= rows.end {
            return None;
        }
        let start = start.max(Position {
            row: rows.start,
            x: 0,
        });
        let end = end.min(Position {
            row: rows.end - 1,
            x: u16::MAX,
        });
        Some(match unit {
            Unit::Cell => (start, end),
            Unit::Word => (
                LineText::containing_row(terminal, start.row)
                    .word_bounds(start)
                    .0,
                LineText::containing_row(terminal, end.row)
                    .word_bounds(end)
                    .1,
            ),
            Unit::Line => (
                Position {
                    row: text::rows_of_line(terminal, start.row).start,
                    x: 0,
                },
                Position {
                    row: text::rows_of_line(terminal, end.row).end - 1,
                    x: u16::MAX,
                },
            ),
        })
    }

    pub(super) fn is_following_output(&self) -> bool {
        *self == Self::default()
    }

    fn matches_epoch(&self, terminal: &Terminal) -> bool {
        self.epoch == terminal.screen.epoch
    }

    fn position_at(&self, terminal: &Terminal, x: u16, y: u16) -> Position {
        Position {
            row: self.top_row(terminal) + u64::from(y.min(terminal.size().rows - 1)),
            x: x.min(terminal.size().cols - 1),
        }
    }

    fn edit<T>(&mut self, terminal: &Terminal, change: impl FnOnce(&mut Self) -> T) -> T {
        if !self.matches_epoch(terminal) {
            *self = Self {
                epoch: terminal.screen.epoch,
                ..Self::default()
            };
        }
        let result = change(self);
        self.reset_if_empty();
        result
    }

    /// Makes a view that holds nothing equal to the default.
    fn reset_if_empty(&mut self) {
        if (self.top, self.selection, self.caret) == (None, None, None) {
            self.epoch = 0;
        }
    }
}
