//! The rows that have scrolled off the screen. Work that grows with their number is done in
//! shares, as chores.

use serde::{Deserialize, Serialize};

mod copy;
mod line;
mod rewrap;
mod rows;

pub use copy::TextCopy;
pub use line::{Line, LineRef, Packer};
pub use rows::Rows;

/// Bounds the memory of lines that never end or are dense with styles.
const BYTES_PER_LINE: usize = 1024;
/// The most rows that are dropped at a time.
const DROP_SHARE: usize = 20_000;
/// Where the numbering starts, which leaves room for rewrapped rows to be put in front.
const FIRST_ROW: u64 = 1 << 48;

/// A cell of history or screen. A row keeps its number until the width changes, so a place stays
/// put while output goes on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub row: u64,
    pub x: u16,
}

#[derive(Serialize, Deserialize)]
pub struct History {
    rows: Rows,
    /// Older rows that are still wrapped for another width, and cannot be scrolled to yet.
    stale: Rows,
    /// Rows that were cleared and have yet to be freed.
    cleared: Rows,
    /// The width that stale rows are to get.
    cols: u16,
    /// Counts lines and not rows, so that narrowing the pane loses nothing.
    max_lines: usize,
}

impl History {
    pub fn new(max_lines: usize) -> Self {
        Self {
            rows: Rows::starting_at(FIRST_ROW),
            stale: Rows::default(),
            cleared: Rows::default(),
            cols: 0,
            max_lines,
        }
    }

    pub fn set_limit(&mut self, max_lines: usize) {
        self.max_lines = max_lines;
        self.trim();
    }

    /// The number of the oldest row that can be scrolled to.
    pub fn first(&self) -> u64 {
        self.rows.numbers().start
    }

    /// The number of the screen's top row.
    pub fn end(&self) -> u64 {
        self.rows.numbers().end
    }

    pub fn get(&self, row: u64) -> Option<LineRef<'_>> {
        self.rows.get(row)
    }

    pub fn push(&mut self, line: LineRef<'_>) {
        self.append(line);
        self.trim();
    }

    /// Adds a row whatever the limits; [`trim`](Self::trim) applies them.
    pub fn append(&mut self, line: LineRef<'_>) {
        self.rows.push(line);
    }

    pub fn trim(&mut self) {
        for _ in 0..DROP_SHARE {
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
    pub fn split_off(&mut self, row: u64) -> Rows {
        self.rows.split_off(row)
    }

    pub fn clear(&mut self) {
        self.cleared = self.take_all(self.end());
        self.free_share();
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
            self.rewrap_share();
        } else {
            self.free_share();
        }
    }

    fn is_over_limit(&self) -> bool {
        let max_weight = self.max_lines.saturating_mul(BYTES_PER_LINE);
        self.rows.lines() + self.stale.lines() > self.max_lines
            || self.rows.weight() + self.stale.weight() > max_weight
    }

    fn free_share(&mut self) {
        let end = self.cleared.numbers().end;
        self.cleared
            .split_off(end.saturating_sub(DROP_SHARE as u64));
    }

    /// Takes out every row, stale or not. The next one gets the number `next`.
    fn take_all(&mut self, next: u64) -> Rows {
        let mut all = std::mem::replace(&mut self.rows, Rows::starting_at(next));
        all.prepend(std::mem::take(&mut self.stale));
        all
    }
}
