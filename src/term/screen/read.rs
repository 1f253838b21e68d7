//! Reads rows, whether they are in the history, the flood buffer or the grid. A `row` is an
//! absolute row number, and a `y` counts from the top of the screen.

use std::ops::Range;

use super::Screen;
use crate::term::Cell;
use crate::term::history::{PackedRowRef, RowStore, TextSnapshot};

impl Screen {
    /// Returns the numbers of the rows that can be scrolled to. The alternate screen has no
    /// history.
    pub fn row_numbers(&self) -> Range<u64> {
        let first = if self.parked.is_some() {
            self.top_row()
        } else {
            self.history.first_row()
        };
        first..self.top_row() + u64::from(self.size.rows)
    }

    /// Returns the absolute number of the screen's top row.
    pub fn top_row(&self) -> u64 {
        self.history.end_row()
    }

    pub fn cell(&self, x: u16, y: u16) -> Option<Cell<'_>> {
        match self.shelf.row(y) {
            Some(row) => (x < self.size.cols).then(|| row.cell(x)),
            None => self.page.grid.cell(x, y, &self.styles),
        }
    }

    pub fn used_columns(&self, y: u16) -> u16 {
        match self.shelf.row(y) {
            Some(_) => self.size.cols,
            None => (self.page.grid.rows.get(usize::from(y))).map_or(0, |row| row.used),
        }
    }

    /// Calls `visit` with the column and contents of each cell of a row, up to the last cell in
    /// use, skipping the second halves of wide cells.
    pub fn for_each_cell(&self, row: u64, visit: impl FnMut(u16, Cell<'_>)) {
        if let Some(line) = self.packed_row(row) {
            line.for_each_cell(visit);
        } else if let Some(y) = self.screen_row(row) {
            self.page.grid.for_each_cell(y, &self.styles, visit);
        }
    }

    /// Whether the line in `row` continues on the next row.
    pub fn is_wrapped(&self, row: u64) -> bool {
        match self.packed_row(row) {
            _ if !(self.row_numbers().contains(&row)
                && self.row_numbers().contains(&(row + 1))) =>
            {
                false
            }
            Some(line) => line.wrapped,
            None => self
                .screen_row(row)
                .is_some_and(|y| self.page.grid.row(y).wrapped),
        }
    }

    /// Appends a row's text to `out`, with a space for each empty cell.
    pub fn write_text(&self, row: u64, out: &mut String) {
        match self.packed_row(row) {
            Some(line) => _ = line.write_text(out),
            None => self.for_each_cell(row, |_, cell| {
                out.push_str(if cell.text.is_empty() { " " } else { cell.text });
            }),
        }
    }

    /// Returns a snapshot of the text of the history and the screen.
    pub fn text_snapshot(&self) -> TextSnapshot {
        let mut screen = RowStore::starting_at(self.top_row());
        for y in 0..self.size.rows {
            match self.shelf.row(y) {
                Some(row) => screen.push(row.line.borrowed()),
                None => screen.push(self.pack_row(y).borrowed()),
            }
        }
        self.history.text_copy(screen, self.parked.is_none())
    }

    /// Whether older rows will still be added to [`row_numbers`](Self::row_numbers) as the history
    /// is rewrapped.
    pub fn is_rewrapping_history(&self) -> bool {
        self.parked.is_none() && self.history.is_rewrapping()
    }

    /// Converts an absolute row number to a `y`, if that row is on the screen.
    fn screen_row(&self, row: u64) -> Option<u16> {
        u16::try_from(row.checked_sub(self.top_row())?)
            .ok()
            .filter(|&y| y < self.size.rows)
    }

    /// Returns a row if it is stored packed, in the history or the flood buffer.
    fn packed_row(&self, row: u64) -> Option<PackedRowRef<'_>> {
        self.history
            .get(row)
            .or_else(|| Some(self.shelf.row(self.screen_row(row)?)?.line.borrowed()))
    }
}
