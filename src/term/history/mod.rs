//! The rows that have scrolled off the screen.

mod line;
mod rewrap;

use std::collections::VecDeque;

pub use line::{Line, Packer};

/// Bounds the memory of lines that never end or are dense with styles.
const BYTES_PER_LINE: usize = 1024;

/// A cell of history or screen. Rows are numbered from the first that the pane ever showed, so a
/// place stays put while output goes on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub row: u64,
    pub x: u16,
}

#[derive(Default)]
pub struct History {
    rows: VecDeque<Line>,
    first: u64,
    /// Counts lines and not rows, so that narrowing the pane loses nothing.
    lines: usize,
    bytes: usize,
    max_lines: usize,
}

impl History {
    pub fn new(max_lines: usize) -> Self {
        Self {
            max_lines,
            ..Self::default()
        }
    }

    pub fn set_limit(&mut self, max_lines: usize) {
        self.max_lines = max_lines;
        self.trim();
    }

    /// The number of the oldest row.
    pub fn first(&self) -> u64 {
        self.first
    }

    /// The number of the screen's top row.
    pub fn end(&self) -> u64 {
        self.first + self.rows.len() as u64
    }

    pub fn get(&self, row: u64) -> Option<&Line> {
        self.rows
            .get(usize::try_from(row.checked_sub(self.first)?).ok()?)
    }

    pub fn push(&mut self, line: Line) {
        self.append(line);
        self.trim();
    }

    /// Adds a row whatever the limits; [`trim`](Self::trim) applies them.
    pub fn append(&mut self, line: Line) {
        self.lines += usize::from(!line.wrapped);
        self.bytes += cost(&line);
        // Doubling would leave a full history with room for 6,000 rows that it never holds.
        if self.rows.len() == self.rows.capacity() {
            self.rows.reserve_exact(64 + self.rows.len() / 8);
        }
        self.rows.push_back(line);
    }

    pub fn trim(&mut self) {
        let max_bytes = self.max_lines.saturating_mul(BYTES_PER_LINE);
        while (self.lines > self.max_lines || self.bytes > max_bytes)
            && let Some(line) = self.rows.pop_front()
        {
            self.first += 1;
            self.forget(&line);
        }
    }

    /// Takes out the rows from `row` on.
    pub fn split_off(&mut self, row: u64) -> Vec<Line> {
        let kept = row.clamp(self.first, self.end()) - self.first;
        let lines: Vec<Line> = self.rows.drain(kept as usize..).collect();
        lines.iter().for_each(|line| self.forget(line));
        lines
    }

    pub fn clear(&mut self) {
        *self = Self {
            first: self.end(),
            ..Self::new(self.max_lines)
        };
    }

    fn forget(&mut self, line: &Line) {
        self.lines -= usize::from(!line.wrapped);
        self.bytes -= cost(line);
    }
}

fn cost(line: &Line) -> usize {
    line.bytes.len() + size_of::<Line>()
}
