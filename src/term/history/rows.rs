//! Stores numbered rows in shared blocks, so that a clone copies one pointer per several hundred
//! rows.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::block::RowBlock;
use super::line::PackedRowRef;

/// A block is full once it has this many rows.
const MAX_BLOCK_ROWS: usize = 1024;
/// A block is also full once its rows take this many bytes.
const MAX_BLOCK_BYTES: usize = 60 << 10;
/// The bytes that each row adds to the memory estimate, on top of its contents.
const ROW_OVERHEAD_BYTES: usize = 24;

/// A non-empty range of rows in a shared block.
#[derive(Clone, Serialize, Deserialize)]
struct BlockSlice {
    block: Arc<RowBlock>,
    /// The indexes of the block's rows that belong to this slice.
    held: Range<usize>,
    /// The row number of the slice's first row.
    first: u64,
}

impl BlockSlice {
    fn is_full(&self) -> bool {
        self.held.end >= MAX_BLOCK_ROWS || self.block.row_offset(self.held.end) >= MAX_BLOCK_BYTES
    }

    /// Returns how many of these rows of the block end a line, and their estimated memory use.
    fn lines_and_weight(&self, rows: Range<usize>) -> (usize, usize) {
        let bytes = self.block.row_offset(rows.end) - self.block.row_offset(rows.start);
        let overhead = rows.len() * ROW_OVERHEAD_BYTES;
        (self.block.count_line_ends(rows), bytes + overhead)
    }

    /// Frees the block's spare capacity, unless the block is shared.
    fn shrink_to_fit(&mut self) {
        if let Some(block) = Arc::get_mut(&mut self.block) {
            block.shrink_to_fit();
        }
    }
}

/// A sequence of consecutively numbered packed rows that is cheap to clone.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RowStore {
    /// The slices that contain the rows, oldest first.
    parts: VecDeque<BlockSlice>,
    /// The numbers of the stored rows.
    numbers: Range<u64>,
    /// How many of the rows end a line, that is, do not wrap.
    lines: usize,
    /// The estimated memory use in bytes.
    weight: usize,
}

impl RowStore {
    /// Creates an empty store whose first row will be numbered `first`.
    pub fn starting_at(first: u64) -> Self {
        Self {
            numbers: first..first,
            ..Self::default()
        }
    }

    /// Returns the range of row numbers in the store.
    pub fn numbers(&self) -> Range<u64> {
        self.numbers.clone()
    }

    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    /// Returns how many of the rows end a line, that is, do not wrap.
    pub fn line_count(&self) -> usize {
        self.lines
    }

    /// Returns an estimate of the rows' memory use in bytes.
    pub fn memory_size(&self) -> usize {
        self.weight
    }

    pub fn get(&self, row: u64) -> Option<PackedRowRef<'_>> {
        if !self.numbers.contains(&row) {
            return None;
        }
        let part = &self.parts[self.parts.partition_point(|part| part.first <= row) - 1];
        Some(
            part.block
                .get(part.held.start + (row - part.first) as usize),
        )
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = PackedRowRef<'_>> {
        self.parts
            .iter()
            .flat_map(|part| part.held.clone().map(|index| part.block.get(index)))
    }

    pub fn push(&mut self, line: PackedRowRef<'_>) {
        if self.parts.back().is_none_or(BlockSlice::is_full) {
            self.shrink_last_block();
            self.parts.push_back(BlockSlice {
                block: Arc::default(),
                held: 0..0,
                first: self.numbers.end,
            });
        }
        let last = self.parts.len() - 1;
        let part = &mut self.parts[last];
        Arc::make_mut(&mut part.block).push_after(part.held.end, line);
        part.held.end += 1;
        self.numbers.end += 1;
        self.lines += usize::from(!line.wrapped);
        self.weight += line.bytes.len() + ROW_OVERHEAD_BYTES;
    }

    pub fn drop_oldest(&mut self) {
        let Some(part) = self.parts.front_mut() else {
            return;
        };
        let (lines, weight) = part.lines_and_weight(part.held.start..part.held.start + 1);
        self.lines -= lines;
        self.weight -= weight;
        self.numbers.start += 1;
        part.first += 1;
        part.held.start += 1;
        if part.held.is_empty() {
            self.parts.pop_front();
        }
    }

    /// Removes and returns the rows numbered `row` and later. They keep their numbers.
    pub fn split_off(&mut self, row: u64) -> Self {
        let row = row.clamp(self.numbers.start, self.numbers.end);
        let mut newer = Self::starting_at(row);
        newer.numbers.end = std::mem::replace(&mut self.numbers.end, row);
        newer.parts = self
            .parts
            .split_off(self.parts.partition_point(|part| part.first < row));
        if let Some(part) = self.parts.back_mut() {
            let cut = part.held.start + (row - part.first) as usize;
            if cut < part.held.end {
                newer.parts.push_front(BlockSlice {
                    block: Arc::clone(&part.block),
                    held: cut..part.held.end,
                    first: row,
                });
                part.held.end = cut;
            }
        }
        for part in &newer.parts {
            let (lines, weight) = part.lines_and_weight(part.held.clone());
            newer.lines += lines;
            newer.weight += weight;
        }
        self.lines -= newer.lines;
        self.weight -= newer.weight;
        newer
    }

    /// Inserts `older` at the front, renumbering its rows to end just before this store's first
    /// row.
    pub fn prepend(&mut self, mut older: Self) {
        older.shrink_last_block();
        self.lines += older.lines;
        self.weight += older.weight;
        for mut part in older.parts.into_iter().rev() {
            self.numbers.start -= part.held.len() as u64;
            part.first = self.numbers.start;
            self.parts.push_front(part);
        }
    }

    /// Whether [`compress_one_block`](Self::compress_one_block) would free memory.
    pub fn can_compress(&self) -> bool {
        self.next_to_compress().is_some()
    }

    pub fn compress_one_block(&mut self) {
        if let Some(index) = self.next_to_compress() {
            Arc::make_mut(&mut self.parts[index].block).compress();
        }
    }

    /// The last block still grows, and a shared one would only be copied.
    fn next_to_compress(&self) -> Option<usize> {
        let mut finished = self.parts.range(..self.parts.len().saturating_sub(1));
        finished
            .position(|part| part.block.has_plain_bytes() && Arc::strong_count(&part.block) == 1)
    }

    fn shrink_last_block(&mut self) {
        if let Some(part) = self.parts.back_mut() {
            part.shrink_to_fit();
        }
    }
}
