//! Scrollback: the rows that have scrolled off the screen.
//!
//! A row is one screen width of cells, and a line is one or more rows joined by wrapping. Work that
//! grows with the number of rows is deferred, and done in small batches by [`History::do_deferred_work`].

use serde::{Deserialize, Serialize};

mod block;
mod copy;
mod line;
mod rewrap;
mod rows;

pub use copy::TextSnapshot;
pub use line::{PackedRow, PackedRowRef, RowPacker};
pub use rows::RowStore;

/// The memory allowed for each line of the history's limit. This bounds lines that never end or are
/// dense with styles.
const MAX_AVERAGE_LINE_BYTES: usize = 1024;
/// The most rows that one call trims or frees, so that no call takes long.
const MAX_ROWS_DROPPED_PER_BATCH: usize = 20_000;
const MAX_BLOCKS_COMPRESSED_PER_BATCH: usize = 3;
/// The number of the first row. It is large so that rewrapped rows can be numbered before it.
const FIRST_ROW_NUMBER: u64 = 1 << 48;

/// The position of a cell in the history or on the screen. A row keeps its number until the width
/// changes, so a position stays valid while output scrolls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    /// The absolute row number, which counts through the history and on into the screen.
    pub row: u64,
    /// The column, from 0.
    pub x: u16,
}

/// A terminal's scrollback, limited in lines and in memory.
#[derive(Serialize, Deserialize)]
pub struct History {
    /// The rows that are wrapped for the current width, and so can be scrolled to.
    rows: RowStore,
    /// Older rows that are still wrapped for a previous width, and cannot be scrolled to yet.
    stale: RowStore,
    /// Rows that were cleared and have yet to be freed.
    cleared: RowStore,
    /// The width that the stale rows will be rewrapped to.
    cols: u16,
    /// The most lines to keep. The limit is on lines, not rows, so that narrowing the pane loses
    /// nothing.
    max_lines: usize,
}

impl History {
    pub fn new(max_lines: usize) -> Self {
        Self {
            rows: RowStore::starting_at(FIRST_ROW_NUMBER),
            stale: RowStore::default(),
            cleared: RowStore::default(),
            cols: 0,
            max_lines,
        }
    }

    pub fn set_limit(&mut self, max_lines: usize) {
        self.max_lines = max_lines;
        self.trim();
    }

    /// Returns the number of the oldest row that can be scrolled to.
    pub fn first_row(&self) -> u64 {
        self.rows.numbers().start
    }

    /// Returns the number after the newest row, which is the number of the screen's top row.
    pub fn end_row(&self) -> u64 {
        self.rows.numbers().end
    }

    pub fn get(&self, row: u64) -> Option<PackedRowRef<'_>> {
        self.rows.get(row)
    }

    /// Appends a row, and drops the oldest rows if the history is then over its limits.
    pub fn push(&mut self, line: PackedRowRef<'_>) {
        self.push_untrimmed(line);
        self.trim();
    }

    /// Appends a row without enforcing the limits. Call [`trim`](Self::trim) afterwards.
    pub fn push_untrimmed(&mut self, line: PackedRowRef<'_>) {
        self.rows.push(line);
    }

    /// Drops the oldest rows while the history is over its limits, up to one batch of them.
    pub fn trim(&mut self) {
        for _ in 0..MAX_ROWS_DROPPED_PER_BATCH {
            if !self.is_over_limit() {
                return;
            }
            if self.is_rewrapping() {
                self.stale.drop_oldest();
            } else {
                self.rows.drop_oldest();
            }
        }
    }

    /// Removes and returns the rows numbered `row` and later.
    pub fn split_off(&mut self, row: u64) -> RowStore {
        self.rows.split_off(row)
    }

    /// Empties the history. Beyond the first batch, its memory is freed by `do_deferred_work`.
    pub fn clear(&mut self) {
        self.cleared = self.take_all(self.end_row());
        self.free_batch();
    }

    /// Whether rows older than [`first_row`](Self::first_row) are still waiting to be rewrapped.
    pub fn is_rewrapping(&self) -> bool {
        !self.stale.is_empty()
    }

    /// Whether rows are left to trim, rewrap or free.
    pub fn has_deferred_work(&self) -> bool {
        self.is_over_limit() || self.is_rewrapping() || !self.cleared.is_empty()
    }

    /// Trims, rewraps or frees one batch of rows, in that order of priority.
    pub fn do_deferred_work(&mut self) {
        if self.is_over_limit() {
            self.trim();
        } else if self.is_rewrapping() {
            self.rewrap_batch();
        } else {
            self.free_batch();
        }
    }

    /// Whether some older rows are not compressed. Reading a row decompresses those around it.
    pub fn can_compress(&self) -> bool {
        self.rows.can_compress()
    }

    pub fn compress_batch(&mut self) {
        for _ in 0..MAX_BLOCKS_COMPRESSED_PER_BATCH {
            self.rows.compress_one_block();
        }
    }

    fn is_over_limit(&self) -> bool {
        let max_bytes = self.max_lines.saturating_mul(MAX_AVERAGE_LINE_BYTES);
        self.rows.line_count() + self.stale.line_count() > self.max_lines
            || self.rows.memory_size() + self.stale.memory_size() > max_bytes
    }

    /// Frees one batch of the cleared rows.
    fn free_batch(&mut self) {
        let end = self.cleared.numbers().end;
        self.cleared
            .split_off(end.saturating_sub(MAX_ROWS_DROPPED_PER_BATCH as u64));
    }

    /// Removes and returns every row, stale ones included. The next row pushed is numbered `next`.
    fn take_all(&mut self, next: u64) -> RowStore {
        let mut all = std::mem::replace(&mut self.rows, RowStore::starting_at(next));
        all.prepend(std::mem::take(&mut self.stale));
        all
    }
}
