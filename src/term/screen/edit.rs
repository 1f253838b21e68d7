//! Cursor movement, erasing and scrolling.

use std::ops::Range;

use super::Screen;
use crate::term::Color;
use crate::term::history::{PackedRow, PackedRowRef, RowPacker};

impl Screen {
    /// Returns the cursor's column. While a wrap is pending, that is the last column.
    pub(super) fn cursor_column(&self) -> u16 {
        self.head.x.min(self.size.cols - 1)
    }

    /// Moves the cursor to an absolute position, clamped to the screen.
    pub(super) fn move_cursor_to(&mut self, x: u16, y: u16) {
        let y = y.min(self.size.rows - 1);
        if y != self.head.y {
            self.end_flood();
        }
        (self.head.x, self.head.y) = (x.min(self.size.cols - 1), y);
    }

    /// Moves the cursor to a position as the program addresses it: in origin mode, `y` counts from
    /// the top of the scroll region.
    pub(super) fn move_cursor_from_origin(&mut self, x: u16, y: u16) {
        let rows = if self.head.origin {
            self.region.clone()
        } else {
            0..self.size.rows
        };
        self.move_cursor_to(x, rows.start.saturating_add(y).min(rows.end - 1));
    }

    /// Moves the cursor up `count` rows and to column `x`, stopping at the top of the scroll
    /// region.
    pub(super) fn move_cursor_up(&mut self, x: u16, count: u16) {
        let top = if self.head.y >= self.region.start {
            self.region.start
        } else {
            0
        };
        self.move_cursor_to(x, self.head.y.saturating_sub(count).max(top));
    }

    /// Moves the cursor down `count` rows and to column `x`, stopping at the bottom of the scroll
    /// region.
    pub(super) fn move_cursor_down(&mut self, x: u16, count: u16) {
        let end = if self.head.y < self.region.end {
            self.region.end
        } else {
            self.size.rows
        };
        self.move_cursor_to(x, self.head.y.saturating_add(count).min(end - 1));
    }

    pub(super) fn line_feed(&mut self) {
        if self.head.y + 1 != self.region.end {
            self.head.y = (self.head.y + 1).min(self.size.rows - 1);
        } else if !self.try_flood_line_feed() {
            self.scroll_up(1);
        }
    }

    pub(super) fn reverse_line_feed(&mut self) {
        if self.head.y == self.region.start {
            self.scroll(self.region.clone(), 1, false);
        } else {
            self.move_cursor_up(self.head.x, 1);
        }
    }

    /// Scrolls the scroll region up. On the main screen, if the region starts at the top, the rows
    /// that leave it go into the history. Codex prints its transcript through such a region.
    pub(super) fn scroll_up(&mut self, count: u16) {
        if self.region.start == 0 && self.parked.is_none() {
            for y in 0..count.min(self.region.end) {
                let line = self.pack_row(y);
                self.history.push(line.borrowed());
            }
        }
        self.scroll(self.region.clone(), count, true);
    }

    /// Scrolls `rows` up or down without adding to the history, and erases the vacated rows.
    pub(super) fn scroll(&mut self, rows: Range<u16>, count: u16, up: bool) {
        let count = count.min(rows.end - rows.start);
        self.page.grid.scroll(rows.clone(), count, up);
        self.damage.mark_rows(rows.clone());
        self.erase_rows(if up {
            rows.end - count..rows.end
        } else {
            rows.start..rows.start + count
        });
    }

    /// Deletes rows at the cursor if `up` (DL), and otherwise inserts blank rows there (IL).
    pub(super) fn shift_rows(&mut self, count: u16, up: bool) {
        if self.region.contains(&self.head.y) {
            self.scroll(self.head.y..self.region.end, count, up);
            self.head.x = self.cursor_column();
        }
    }

    /// Inserts blank cells at the cursor if `right` (ICH), and otherwise deletes cells there (DCH).
    pub(super) fn shift_cells(&mut self, count: u16, right: bool) {
        let (x, y, cols) = (self.cursor_column(), self.head.y, self.size.cols);
        let count = count.min(cols - x);
        self.page.grid.shift(x, y, count, right);
        self.damage.mark_rows(y..y + 1);
        self.erase(
            if right {
                x..x + count
            } else {
                cols - count..cols
            },
            y,
        );
    }

    /// Erases `columns` of row `y`. The cells take the pen's background colour, as the `bce`
    /// capability in the pane's terminfo promises.
    pub(super) fn erase(&mut self, columns: Range<u16>, y: u16) {
        let style = if self.head.pen.bg == Color::Default {
            0
        } else {
            self.intern_style(self.head.pen.background_only(), None)
        };
        if !columns.is_empty() && self.page.grid.erase(columns, y, style) {
            self.damage.mark_rows(y..y + 1);
        }
    }

    pub(super) fn erase_rows(&mut self, rows: Range<u16>) {
        rows.for_each(|y| self.erase(0..self.size.cols, y));
    }

    /// Erases the cursor's row (EL): from the cursor on for `mode` 0, up to it for 1, and all for
    /// 2.
    pub(super) fn erase_in_row(&mut self, mode: u16) {
        let columns = match mode {
            0 => self.head.x..self.size.cols,
            1 => 0..self.cursor_column() + 1,
            2 => 0..self.size.cols,
            _ => return,
        };
        self.erase(columns, self.head.y);
    }

    /// Erases the screen (ED): from the cursor on for `mode` 0, up to it for 1, and all for 2. Mode
    /// 3 clears the history.
    pub(super) fn erase_in_screen(&mut self, mode: u16) {
        match mode {
            0 => self.erase_rows(self.head.y + 1..self.size.rows),
            1 => self.erase_rows(0..self.head.y),
            2 => {
                self.old_height = None;
                self.erase_rows(0..self.size.rows);
            }
            3 => {
                self.history.clear();
                self.invalidate_row_numbers();
            }
            _ => {}
        }
        self.erase_in_row(mode);
    }

    /// Fills the screen with the letter E (DECALN). The cursor and the scroll region do not change,
    /// as in Alacritty.
    pub(super) fn fill_alignment_pattern(&mut self) {
        self.end_flood();
        let text = "E".repeat(self.size.cols.into());
        for y in 0..self.size.rows {
            self.page.grid.write(0..self.size.cols, y, &text, 0);
            self.page.grid.row_mut(y).wrapped = false;
        }
        self.damage.mark_rows(0..self.size.rows);
    }

    /// Encodes row `y` of the grid as a packed row.
    pub(super) fn pack_row(&self, y: u16) -> PackedRow {
        let mut packer = RowPacker::default();
        self.page
            .grid
            .for_each_cell(y, &self.styles, |_, cell| packer.push(cell));
        packer
            .packed_row(self.page.grid.row(y).wrapped)
            .into_owned()
    }

    /// Writes as much of a packed row as fits into row `y` of the grid, which must be blank.
    pub(super) fn unpack_row(&mut self, y: u16, line: PackedRowRef<'_>) {
        line.for_each_cell(|x, cell| {
            if x + u16::from(cell.width) <= self.size.cols {
                self.put_cell(x, y, cell);
            }
        });
        self.page.grid.row_mut(y).wrapped = line.wrapped;
    }
}
