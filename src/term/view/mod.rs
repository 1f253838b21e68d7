//! One client's place in one pane: how far it has scrolled, what it has selected, and its caret.

mod caret;
mod search;
mod text;

pub use caret::Motion;
pub use search::Search;
use serde::{Deserialize, Serialize};
use text::LineText;

use super::Terminal;
use super::history::{Place, TextCopy};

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
    selection: Option<Selection>,
    caret: Option<Place>,
    epoch: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Selection {
    anchor: Place,
    /// `None` after a press that has not become a drag.
    head: Option<Place>,
    unit: Unit,
    /// It is a match, which moving the caret lets go of.
    found: bool,
}

impl View {
    pub fn scroll(&mut self, t: &Terminal, lines_up: i32) {
        self.edit(t, |view| {
            let screen = &t.screen;
            let top = view.top_row(t).saturating_add_signed(-i64::from(lines_up));
            let top = top.clamp(screen.rows().start, screen.top());
            view.top = (top < screen.top() || view.caret.is_some()).then_some(top);
            if let Some(caret) = view.caret {
                let row = caret.row.clamp(top, top + u64::from(t.size().rows) - 1);
                if row != caret.row {
                    view.place_caret(t, Place { row, ..caret });
                }
            }
        });
    }

    pub fn lines_above_bottom(&self, t: &Terminal) -> usize {
        (t.screen.top() - self.top_row(t)) as usize
    }

    /// Begins a selection. One by cells holds nothing until it is dragged.
    pub fn select_from(&mut self, t: &Terminal, x: u16, y: u16, unit: Unit) {
        self.edit(t, |view| {
            let anchor = view.place(t, x, y);
            let head = (unit != Unit::Cell).then_some(anchor);
            view.selection = Some(Selection {
                anchor,
                head,
                unit,
                found: false,
            });
        });
    }

    pub fn select_to(&mut self, t: &Terminal, x: u16, y: u16) {
        self.edit(t, |view| {
            let place = view.place(t, x, y);
            if let Some(selection) = &mut view.selection
                && (selection.head.is_some() || place != selection.anchor)
            {
                selection.head = Some(place);
            }
        });
    }

    /// With wrapped rows joined; `None` if it is all blank.
    pub fn selected_text(&self, t: &Terminal) -> Option<String> {
        Some(self.copy_selection(t)?.text()).filter(|text| !text.trim().is_empty())
    }

    /// What the selected text is made from, for a selection that may span a long history.
    pub fn copy_selection(&self, t: &Terminal) -> Option<TextCopy> {
        let (start, end) = self.selected(t)?;
        Some(t.copy_text().between(start, end))
    }

    pub fn clear_selection(&mut self) {
        self.selection = None;
        self.settle();
    }

    /// The number of the row at the top of the view.
    pub(super) fn top_row(&self, t: &Terminal) -> u64 {
        let top = self.top.filter(|_| self.is_current(t)).unwrap_or(u64::MAX);
        top.clamp(t.screen.rows().start, t.screen.top())
    }

    /// The first and last selected cells.
    pub(super) fn selected(&self, t: &Terminal) -> Option<(Place, Place)> {
        let Selection {
            anchor, head, unit, ..
        } = self.selection.filter(|_| self.is_current(t))?;
        let (start, end) = (anchor.min(head?), anchor.max(head?));
        let rows = t.screen.rows();
        if end.row < rows.start || start.row >= rows.end {
            return None;
        }
        let start = start.max(Place {
            row: rows.start,
            x: 0,
        });
        let end = end.min(Place {
            row: rows.end - 1,
            x: u16::MAX,
        });
        Some(match unit {
            Unit::Cell => (start, end),
            Unit::Word => (
                LineText::at(t, start.row).word(start).0,
                LineText::at(t, end.row).word(end).1,
            ),
            Unit::Line => (
                Place {
                    row: text::rows_of_line(t, start.row).start,
                    x: 0,
                },
                Place {
                    row: text::rows_of_line(t, end.row).end - 1,
                    x: u16::MAX,
                },
            ),
        })
    }

    pub(super) fn is_live(&self) -> bool {
        *self == Self::default()
    }

    fn is_current(&self, t: &Terminal) -> bool {
        self.epoch == t.screen.epoch
    }

    fn place(&self, t: &Terminal, x: u16, y: u16) -> Place {
        Place {
            row: self.top_row(t) + u64::from(y.min(t.size().rows - 1)),
            x: x.min(t.size().cols - 1),
        }
    }

    fn edit<T>(&mut self, t: &Terminal, change: impl FnOnce(&mut Self) -> T) -> T {
        if !self.is_current(t) {
            *self = Self {
                epoch: t.screen.epoch,
                ..Self::default()
            };
        }
        let result = change(self);
        self.settle();
        result
    }

    /// Makes a view that holds nothing equal to the default.
    fn settle(&mut self) {
        if (self.top, self.selection, self.caret) == (None, None, None) {
            self.epoch = 0;
        }
    }
}
