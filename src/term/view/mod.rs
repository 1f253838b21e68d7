//! One client's view of one pane: its scroll position, its selection, and its caret, which is the
//! cursor for selecting by keyboard.

mod caret;
mod search;
mod text;

pub use caret::Motion;
pub use search::Search;
use serde::{Deserialize, Serialize};
use text::LineText;

use super::Terminal;
use super::history::{Position, TextSnapshot};

/// The granularity by which a selection grows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unit {
    Cell,
    Word,
    /// Whole lines, including all the rows that they wrap onto.
    Line,
}

/// A scroll position, selection and caret in a [`Terminal`].
///
/// The default view follows the output. Any view behaves as the default once its row numbers are
/// invalidated by a change of width, a switch of screens or a clearing of the history.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct View {
    /// The absolute number of the view's top row, or `None` while the view follows the output.
    top: Option<u64>,
    selection: Option<TextSelection>,
    /// The position of the keyboard selection cursor, if it is shown.
    caret: Option<Position>,
    /// The screen's epoch when the positions were set. They are valid only in that epoch.
    epoch: u64,
}

/// A selected range of cells. Its two ends may be in either order.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct TextSelection {
    /// The fixed end, where the selection began.
    anchor: Position,
    /// The moving end, or `None` after a mouse press that has not become a drag.
    head: Option<Position>,
    unit: Unit,
    /// Whether this is a search match, which is deselected when the caret moves.
    found: bool,
}

impl View {
    /// Scrolls up by `lines_up` rows, or down if it is negative. The caret is kept in view.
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

    /// Returns how many rows the view is scrolled up from the live screen.
    pub fn lines_above_bottom(&self, terminal: &Terminal) -> usize {
        (terminal.screen.top_row() - self.top_row(terminal)) as usize
    }

    /// Begins a selection at a cell of the view. A selection by cells is empty until it is dragged.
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

    /// Drags the end of the selection to a cell of the view.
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

    /// Returns the selected text with wrapped rows joined, or `None` if it is empty or all
    /// whitespace.
    pub fn selected_text(&self, terminal: &Terminal) -> Option<String> {
        Some(self.copy_selection(terminal)?.text()).filter(|text| !text.trim().is_empty())
    }

    /// Returns a cheap snapshot from which the selected text can be built later. Use this when the
    /// selection may span a long history.
    pub fn copy_selection(&self, terminal: &Terminal) -> Option<TextSnapshot> {
        let (start, end) = self.selection_bounds(terminal)?;
        Some(terminal.text_snapshot().between(start, end))
    }

    pub fn clear_selection(&mut self) {
        self.selection = None;
        self.reset_if_empty();
    }

    /// Returns the absolute number of the view's top row.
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

    /// Returns the first and last selected cells, expanded to whole words or lines as the unit
    /// requires.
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

    /// Whether the view shows the live screen, with no selection and no caret.
    pub(super) fn is_following_output(&self) -> bool {
        *self == Self::default()
    }

    /// Whether the view's row numbers are still valid for this terminal.
    fn matches_epoch(&self, terminal: &Terminal) -> bool {
        self.epoch == terminal.screen.epoch
    }

    /// Converts a column and row of the view to an absolute position, clamped to the view.
    fn position_at(&self, terminal: &Terminal, x: u16, y: u16) -> Position {
        Position {
            row: self.top_row(terminal) + u64::from(y.min(terminal.size().rows - 1)),
            x: x.min(terminal.size().cols - 1),
        }
    }

    /// Applies `change` to the view, first resetting the view if its row numbers are out of date.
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

    /// Makes a view with no scroll position, selection or caret compare equal to the default.
    fn reset_if_empty(&mut self) {
        if (self.top, self.selection, self.caret) == (None, None, None) {
            self.epoch = 0;
        }
    }
}
