//! Resizes the screen. The main screen is rewrapped together with the history. The alternate screen
//! is cropped or padded, since its program will redraw it.

use super::{Grid, Screen};
use crate::term::Size;
use crate::term::history::{PackedRow, PackedRowRef, Position};

impl Screen {
    pub fn resize(&mut self, size: Size) {
        self.end_flood();
        let old = std::mem::replace(&mut self.size, size);
        self.region = 0..size.rows;
        if let Some(main) = self.parked.take() {
            self.old_height = Some(old.rows);
            let cropped = (self.head.y + 1).saturating_sub(size.rows);
            let lines: Vec<PackedRow> = (cropped..old.rows).map(|y| self.pack_row(y)).collect();
            self.head.y -= cropped;
            self.head.x = self.cursor_column();

            let alternate = std::mem::replace(&mut self.page, main);
            let saved = &self.page.saved;
            (self.page.saved.x, self.page.saved.y) = self.reflow(old, saved.x, saved.y);
            self.parked = Some(std::mem::replace(&mut self.page, alternate));
            self.rebuild_grid(lines.iter().map(PackedRow::borrowed));
        } else {
            (self.head.x, self.head.y) = self.reflow(old, self.head.x, self.head.y);
        }
        if size.cols != old.cols {
            self.epoch += 1;
        }
        self.damage.mark_all();
    }

    /// Lays out the history and the main screen for the new size. Takes the cursor's old position,
    /// and returns its new one.
    fn reflow(&mut self, old: Size, x: u16, y: u16) -> (u16, u16) {
        let y = y.min(old.rows - 1);
        let last = (y..old.rows)
            .rfind(|&y| self.page.grid.row(y).used > 0)
            .unwrap_or(y);
        let top = self.history.end_row();
        let mut positions = [
            Position { row: top, x: 0 },
            Position {
                row: top + u64::from(y),
                x,
            },
        ];
        let rewraps = old.cols != self.size.cols;
        for y in 0..=last {
            let mut line = self.pack_row(y);
            line.wrapped &= !(rewraps && y == last);
            self.history.push_untrimmed(line.borrowed());
        }
        if rewraps {
            self.history.rewrap(self.size.cols, &mut positions);
        }
        self.history.rewrap_at_least(self.size.rows);
        let [top, cursor] = positions;
        // A full screen is refilled from the history. One with blank rows at the bottom keeps its
        // top row.
        let min_top = if last + 1 == old.rows {
            self.history.first_row()
        } else {
            top.row
        };
        let top = self
            .history
            .end_row()
            .saturating_sub(self.size.rows.into())
            .max(min_top)
            .min(cursor.row);
        let lines = self.history.split_off(top);
        self.history.trim();
        self.rebuild_grid(lines.iter());
        (cursor.x.min(self.size.cols), (cursor.row - top) as u16)
    }

    /// Replaces the grid with one of the current size, filled from the top with `lines`.
    fn rebuild_grid<'a>(&mut self, lines: impl Iterator<Item = PackedRowRef<'a>>) {
        self.page.grid = Grid::new(self.size);
        for (y, line) in (0..self.size.rows).zip(lines) {
            self.unpack_row(y, line);
        }
    }
}
