//! The rows that have scrolled off the screen. Work that grows with their number is done in
//! shares, as chores.

use serde::{Deserialize, Serialize};

mod copy;
mod line;
mod rewrap;
mod rows;

pub use copy::TextCopy;
pub use line::{PackedRow, PackedRowRef, RowPacker};
pub use rows::RowStore;

/// Bounds the memory of lines that never end or are dense with styles.
const MAX_AVERAGE_LINE_BYTES: usize = 1024;
/// The most rows that are dropped at a time.
const MAX_ROWS_DROPPED_PER_BATCH: usize = 20_000;
/// Where the numbering starts, which leaves room for rewrapped rows to be put in front.
const FIRST_ROW_NUMBER: u64 = 1 << 48;

/// A cell of history or screen. A row keeps its number until the width changes, so a place stays
/// put while output goes on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub row: u64,
    pub x: u16,
}

#[derive(Serialize, Deserialize)]
pub struct History {
    rows: RowStore,
    /// Older rows that are still wrapped for another width, and cannot be scrolled to yet.
    stale: RowStore,
    /// Rows that were cleared and have yet to be freed.
    cleared: RowStore,
    /// The width that stale rows are to get.
    cols: u16,
    /// Counts lines and not rows, so that narrowing the pane loses nothing.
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

    /// The number of the oldest row that can be scrolled to.
    pub fn first_row(&self) -> u64 {
        self.rows.numbers().start
    }

    /// The number of the screen's top row.
    pub fn end_row(&self) -> u64 {
        self.rows.numbers().end
    }

    pub fn get(&self, row: u64) -> Option<PackedRowRef<'_>> {
        self.rows.get(row)
    }

    pub fn push(&mut self, line: PackedRowRef<'_>) {
        self.push_untrimmed(line);
        self.trim();
    }

    /// Adds a row whatever the limits; [`trim`](Self::trim) applies them.
    pub fn push_untrimmed(&mut self, line: PackedRowRef<'_>) {
        self.rows.push(line);
    }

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

    /// Takes out the rows from `row` on.
    pub fn split_off(&mut self, row: u64) -> RowStore {
        self.rows.split_off(row)
    }

    pub fn clear(&mut self) {
        self.cleared = self.take_all(self.end_row());
        self.free_batch();
    }

    /// Whether there are rows older than [`first`](Self::first) still to come.
    pub fn is_rewrapping(&self) -> bool {
        !self.stale.is_empty()
    }

    pub fn has_chores(&self) -> bool {
        self.is_over_limit() || self.is_rewrapping() || !self.cleared.is_empty()
    }

    pub fn do_chores(&mut self) {
        if self.is_over_limit() {
            self.trim();
        } else if self.is_rewrapping() {
            self.rewrap_batch();
        } else {
            self.free_batch();
        }
    }

    fn is_over_limit(&self) -> bool {
        let max_bytes = self.max_lines.saturating_mul(MAX_AVERAGE_LINE_BYTES);
        self.rows.line_count() + self.stale.line_count() > self.max_lines
            || self.rows.memory_size() + self.stale.memory_size() > max_bytes
    }

    fn free_batch(&mut self) {
        let end = self.cleared.numbers().end;
        self.cleared
            .split_off(end.saturating_sub(MAX_ROWS_DROPPED_PER_BATCH as u64));
    }

    /// Takes out every row, stale or not. The next one gets the number `next`.
    fn take_all(&mut self, next: u64) -> RowStore {
        let mut all = std::mem::replace(&mut self.rows, RowStore::starting_at(next));
        all.prepend(std::mem::take(&mut self.stale));
        all
    }
}
