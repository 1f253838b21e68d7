//! Rewraps the history for a new width, in batches from the newest rows to the oldest.

use super::{FIRST_ROW_NUMBER, History, PackedRowRef, Position, RowPacker, RowStore};

/// Roughly how many bytes of packed rows are decoded into cells in one batch.
const REWRAP_BATCH_BYTES: usize = 12 << 10;

impl History {
    /// Starts rewrapping to `cols`. The rows from the earliest of `positions` on, and one batch of
    /// older rows, are rewrapped at once, and the rest become stale. Each position is updated to
    /// follow its cell.
    pub fn rewrap(&mut self, cols: u16, positions: &mut [Position]) {
        self.cols = cols;
        self.stale = self.take_all(FIRST_ROW_NUMBER);
        let rows = positions.iter().map(|place| place.row);
        let start = self.batch_start(rows.min().unwrap_or(self.stale.numbers().end));
        self.rows = rewrapped(&self.stale.split_off(start), cols, positions);
    }

    /// Rewraps stale rows until `count` rows can be scrolled to or none are stale.
    pub fn rewrap_at_least(&mut self, count: u16) {
        while self.is_rewrapping() && self.end_row() - self.first_row() < count.into() {
            self.rewrap_batch();
        }
    }

    /// Rewraps the newest batch of stale rows.
    pub(super) fn rewrap_batch(&mut self) {
        let start = self.batch_start(self.stale.numbers().end);
        let batch = self.stale.split_off(start);
        self.rows.prepend(rewrapped(&batch, self.cols, &mut []));
    }

    /// Returns the first row of the batch that ends before row `end`. A batch starts at the start
    /// of a line, unless that line is itself longer than a batch. Such a line gets a short row
    /// where two batches meet.
    fn batch_start(&self, end: u64) -> u64 {
        let (mut start, mut cost) = (end, 0);
        while let Some(line) = self.stale.get(start - 1) {
            if cost >= REWRAP_BATCH_BYTES * if line.wrapped { 2 } else { 1 } {
                break;
            }
            let is_copied = !line.wrapped && line.width <= self.cols;
            cost += 8 + line.bytes.len() / if is_copied { 16 } else { 1 };
            start -= 1;
        }
        start
    }
}

/// Returns the rows of `old` wrapped to `cols`, and updates each position to follow its cell.
fn rewrapped(old: &RowStore, cols: u16, positions: &mut [Position]) -> RowStore {
    let old_positions = positions.to_vec();
    let mut new = RowStore::starting_at(FIRST_ROW_NUMBER);
    let mut packer = RowPacker::default();
    for (row, line) in old.numbers().zip(old.iter()) {
        let mut move_positions = |from: u16, to_row: u64, to_x: u16| {
            for (old, new) in old_positions.iter().zip(positions.iter_mut()) {
                if old.row == row && old.x >= from {
                    *new = Position {
                        row: to_row,
                        x: to_x.saturating_add(old.x - from).min(cols),
                    };
                }
            }
        };
        move_positions(0, new.numbers().end, packer.width());
        if !line.wrapped && packer.width() == 0 && line.width <= cols {
            new.push(line);
            continue;
        }
        // Trailing spaces that do not fit are dropped, so that they add no rows.
        let padding = if line.wrapped {
            line.width
        } else {
            text_width(line)
        };
        line.for_each_cell(|x, cell| {
            if packer.width() + u16::from(cell.width) > cols && packer.width() > 0 {
                if x >= padding {
                    return;
                }
                new.push(packer.packed_row(true));
                packer.clear();
            }
            move_positions(x, new.numbers().end, packer.width());
            packer.push(cell);
        });
        if !line.wrapped || row + 1 == old.numbers().end {
            new.push(packer.packed_row(line.wrapped));
            packer.clear();
        }
    }
    new
}

/// Returns the width of a row without its trailing spaces and empty cells.
fn text_width(line: PackedRowRef<'_>) -> u16 {
    let mut width = 0;
    line.for_each_cell(|x, cell| {
        if !matches!(cell.text, "" | " ") {
            width = x + u16::from(cell.width);
        }
    });
    width
}
