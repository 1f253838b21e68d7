//! Copies a pane's cells onto the canvas.

use super::Canvas;
use super::row::{BLANK_CELL, CanvasCell};
use crate::term::history::Position;
use crate::term::{Area, Cursor, CursorShape, Terminal, View};

impl Canvas {
    /// Redraws the cells of `area` as dim text with no other attributes, except those in `covered`.
    pub fn dim(&mut self, area: Area, covered: &[Area]) {
        for (y, row) in (0..).zip(&mut self.rows) {
            for x in 0..row.cells.len() as u16 {
                let cell = &row.cells[usize::from(x)];
                if cell.width > 0
                    && area.contains(x, y)
                    && !covered.iter().any(|cover| cover.contains(x, y))
                {
                    row.set(
                        x,
                        CanvasCell {
                            pen: crate::term::Pen {
                                dim: true,
                                ..Default::default()
                            },
                            ..cell.clone()
                        },
                    );
                }
            }
        }
    }

    /// Copies the pane into `area`, skipping the cells in `covered`. A pane of another size is
    /// padded, or cropped so that the cursor's row stays in view. With `since`, only the rows that
    /// changed after that [`Terminal::version`] are copied, and the other arguments must be the
    /// same as last time.
    ///
    /// Returns the canvas position of the view's caret, or else of the pane's cursor, if it is in
    /// view.
    pub fn blit(
        &mut self,
        terminal: &Terminal,
        view: &View,
        area: Area,
        covered: &[Area],
        since: Option<u64>,
    ) -> Option<Cursor> {
        let area = Area {
            cols: area.cols.min(self.size.cols.saturating_sub(area.x)),
            rows: area.rows.min(self.size.rows.saturating_sub(area.y)),
            ..area
        };
        let cursor = cursor_in_view(terminal, view);
        let cropped = cursor.map_or(0, |cursor| (cursor.y + 1).saturating_sub(area.rows));
        let top = view.top_row(terminal) + u64::from(cropped);
        let selected = view.selection_bounds(terminal);
        let since = if view.is_following_output() && terminal.size().rows <= area.rows {
            since
        } else {
            None
        };
        for y in 0..area.rows {
            if since.is_some_and(|version| !terminal.row_changed_since(y, version)) {
                continue;
            }
            let row = top + u64::from(y);
            let target = &mut self.rows[usize::from(area.y + y)];
            // Beyond its stored cells a row is already blank, so only a selection needs those
            // columns set.
            let to_blank = match selected {
                Some(_) => area.cols,
                None => area
                    .cols
                    .min((target.cells.len() as u16).saturating_sub(area.x)),
            };
            let is_free = |x: u16| {
                x < area.cols
                    && !covered
                        .iter()
                        .any(|cover| cover.contains(area.x + x, area.y + y))
            };
            let mut set = |x: u16, mut cell: CanvasCell| {
                let last = x + u16::from(cell.width) - 1;
                if selected.is_some_and(|(start, end)| {
                    Position { row, x: last } >= start && Position { row, x } <= end
                }) {
                    cell.pen.inverse ^= true;
                }
                if is_free(x) && is_free(last) {
                    target.set(area.x + x, cell);
                } else if let Some(half) = [x, last].into_iter().find(|&x| is_free(x)) {
                    target.set(
                        area.x + half,
                        CanvasCell {
                            pen: cell.pen.background_only(),
                            ..BLANK_CELL.clone()
                        },
                    );
                }
            };
            let mut end = 0;
            if cropped + y < terminal.size().rows {
                terminal.screen.for_each_cell(row, |x, cell| {
                    set(x, cell.into());
                    end = x + u16::from(cell.width);
                });
            }
            (end..to_blank).for_each(|x| set(x, BLANK_CELL.clone()));
        }
        let cursor = cursor.filter(|cursor| cursor.x < area.cols && area.rows > 0)?;
        let (x, y) = (area.x + cursor.x, area.y + cursor.y - cropped);
        (!covered.iter().any(|cover| cover.contains(x, y))).then_some(Cursor { x, y, ..cursor })
    }
}

/// Returns the view's caret, or else the pane's cursor, relative to the view. Returns `None` if the
/// cursor is scrolled out of view.
fn cursor_in_view(terminal: &Terminal, view: &View) -> Option<Cursor> {
    if let Some((x, y)) = view.caret(terminal) {
        return Some(Cursor {
            shape: CursorShape::Block,
            ..Cursor::at(x, y)
        });
    }
    let y =
        u16::try_from(usize::from(terminal.cursor().y) + view.lines_above_bottom(terminal)).ok()?;
    (y < terminal.size().rows).then_some(Cursor {
        y,
        ..terminal.cursor()
    })
}
