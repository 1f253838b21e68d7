//! Moving about a pane and selecting by keyboard.

use super::text::lines_from;
use super::{Selection, Unit, View};
use crate::term::Terminal;
use crate::term::history::Place;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Left,
    Right,
    Up,
    Down,
    WordLeft,
    WordRight,
    LineStart,
    LineEnd,
    PageUp,
    PageDown,
    Top,
    Bottom,
}

impl View {
    /// Shows a caret, at the pane's cursor if that is in view, and holds the view still.
    pub fn begin_caret(&mut self, t: &Terminal) {
        self.edit(t, |view| view.place_caret(t, view.caret_place(t)));
    }

    pub fn move_caret(&mut self, t: &Terminal, motion: Motion) {
        self.edit(t, |view| {
            let page = i32::from(t.size().rows);
            let caret = view.caret_place(t);
            match motion {
                Motion::PageUp => view.scroll(t, page),
                Motion::PageDown => view.scroll(t, -page),
                _ => {}
            }
            view.epoch = t.screen.epoch;
            view.place_caret(t, moved(t, caret, motion));
        });
    }

    /// Begins a selection at the caret, changes its unit, or ends it if it has this unit.
    pub fn toggle_mark(&mut self, t: &Terminal, unit: Unit) {
        self.edit(t, |view| {
            let caret = view.caret_place(t);
            view.selection = match view
                .selection
                .filter(|selection| !selection.found && selection.head.is_some())
            {
                Some(selection) if selection.unit == unit => None,
                Some(selection) => Some(Selection { unit, ..selection }),
                None => Some(Selection {
                    anchor: caret,
                    head: Some(caret),
                    unit,
                    found: false,
                }),
            };
            view.place_caret(t, caret);
        });
    }

    /// The caret's column and row in the view.
    pub fn caret(&self, t: &Terminal) -> Option<(u16, u16)> {
        let caret = self.caret.filter(|_| self.is_current(t))?;
        let y = caret
            .row
            .saturating_sub(self.top_row(t))
            .min(u64::from(t.size().rows) - 1);
        Some((caret.x, y as u16))
    }

    /// Where the caret is, or would begin.
    pub(super) fn caret_place(&self, t: &Terminal) -> Place {
        let (x, y) = self
            .caret(t)
            .unwrap_or_else(|| match self.lines_above_bottom(t) {
                0 => (t.cursor().x, t.cursor().y),
                _ => (0, t.size().rows - 1),
            });
        self.place(t, x, y)
    }

    /// Moves the caret, and the view and the selection's end with it.
    pub(super) fn place_caret(&mut self, t: &Terminal, place: Place) {
        let rows = t.screen.rows();
        let row = place.row.clamp(rows.start, rows.end - 1);
        let place = Place {
            row,
            x: place.x.min(t.size().cols - 1),
        };
        self.top = Some(
            self.top_row(t)
                .clamp((row + 1).saturating_sub(t.size().rows.into()), row),
        );
        self.caret = Some(place);
        self.selection = self
            .selection
            .filter(|selection| !selection.found && selection.head.is_some())
            .map(|selection| Selection {
                head: Some(place),
                ..selection
            });
    }
}

fn moved(t: &Terminal, from: Place, motion: Motion) -> Place {
    let Place { row, x } = from;
    let page = u64::from(t.size().rows);
    let (mut left, mut right, mut end) = (x.saturating_sub(1), x + 1, 0);
    t.screen.each_cell(row, |at, cell| {
        if cell.width == 2 {
            left -= u16::from(at + 1 == left);
            right += u16::from(at == x);
        }
        end = if cell.text.trim().is_empty() { end } else { at };
    });
    match motion {
        Motion::Left => Place { row, x: left },
        Motion::Right => Place { row, x: right },
        Motion::Up => Place {
            row: row.saturating_sub(1),
            x,
        },
        Motion::Down => Place { row: row + 1, x },
        Motion::WordLeft => lines_from(t, row, true)
            .find_map(|line| line.word_starts().rfind(|start| *start < from))
            .unwrap_or(from),
        Motion::WordRight => lines_from(t, row, false)
            .find_map(|line| line.word_starts().find(|start| *start > from))
            .unwrap_or(from),
        Motion::LineStart => Place { row, x: 0 },
        Motion::LineEnd => Place { row, x: end },
        Motion::PageUp => Place {
            row: row.saturating_sub(page),
            x,
        },
        Motion::PageDown => Place { row: row + page, x },
        Motion::Top => Place::default(),
        Motion::Bottom => Place {
            row: u64::MAX,
            x: 0,
        },
    }
}
