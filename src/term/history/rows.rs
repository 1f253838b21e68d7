//! Stores numbered rows in shared blocks, so that a clone copies one pointer per several hundred
//! rows.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::line::{PackedRow, PackedRowRef};

/// A block is full once it has this many rows.
const MAX_BLOCK_ROWS: usize = 1024;
/// A block is also full once its rows take this many bytes.
const MAX_BLOCK_BYTES: usize = 60 << 10;
/// The bytes that each row adds to the memory estimate, on top of its contents.
const ROW_OVERHEAD_BYTES: usize = 24;

/// The location, width and wrap flag of one row in a [`RowBlock`].
#[derive(Clone, Copy)]
struct RowMetadata {
    /// The offset in the block at which this row's bytes end and the next row's begin.
    end: u32,
    width: u16,
    wrapped: bool,
}

/// Consecutive packed rows in one buffer.
#[derive(Clone, Default, Serialize, Deserialize)]
struct RowBlock {
    /// The bytes of all the rows, concatenated.
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
    /// The metadata of each row, in order.
    #[serde(with = "entries_as_bytes")]
    entries: Vec<RowMetadata>,
}

/// Serializes row metadata as one byte string, 7 bytes per row, since a reload may have to pass
/// millions of rows to the new server.
mod entries_as_bytes {
    use serde::{Deserializer, Serializer};

    use super::RowMetadata;

    pub fn serialize<S: Serializer>(entries: &[RowMetadata], to: S) -> Result<S::Ok, S::Error> {
        let pack = |entry: &RowMetadata| {
            let ([a, b, c, d], [e, f]) = (entry.end.to_le_bytes(), entry.width.to_le_bytes());
            [a, b, c, d, e, f, entry.wrapped.into()]
        };
        to.serialize_bytes(entries.iter().map(pack).collect::<Vec<_>>().as_flattened())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<RowMetadata>, D::Error> {
        let unpack = |&[a, b, c, d, e, f, wrapped]: &[u8; 7]| RowMetadata {
            end: u32::from_le_bytes([a, b, c, d]),
            width: u16::from_le_bytes([e, f]),
            wrapped: wrapped != 0,
        };
        let bytes: Vec<u8> = serde_bytes::deserialize(from)?;
        Ok(bytes.as_chunks().0.iter().map(unpack).collect())
    }
}

impl RowBlock {
    /// Returns the offset in `bytes` at which the row at `index` starts.
    fn row_offset(&self, index: usize) -> usize {
        match index {
            0 => 0,
            _ => self.entries[index - 1].end as usize,
        }
    }

    fn get(&self, index: usize) -> PackedRowRef<'_> {
        let entry = self.entries[index];
        PackedRow {
            bytes: &self.bytes[self.row_offset(index)..entry.end as usize],
            width: entry.width,
            wrapped: entry.wrapped,
        }
    }
}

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

    /// Frees the block's spare capacity, unless the block is shared.
    fn shrink_to_fit(&mut self) {
        if let Some(block) = Arc::get_mut(&mut self.block) {
            block.bytes.shrink_to_fit();
            block.entries.shrink_to_fit();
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
        let block = Arc::make_mut(&mut part.block);
        block.bytes.truncate(block.row_offset(part.held.end));
        block.entries.truncate(part.held.end);
        block.bytes.extend_from_slice(line.bytes);
        block.entries.push(RowMetadata {
            end: block.bytes.len() as u32,
            width: line.width,
            wrapped: line.wrapped,
        });
        part.held.end += 1;
        self.numbers.end += 1;
        self.lines += usize::from(!line.wrapped);
        self.weight += line.bytes.len() + ROW_OVERHEAD_BYTES;
    }

    pub fn drop_oldest(&mut self) {
        let Some(part) = self.parts.front_mut() else {
            return;
        };
        let line = part.block.get(part.held.start);
        self.lines -= usize::from(!line.wrapped);
        self.weight -= line.bytes.len() + ROW_OVERHEAD_BYTES;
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
        newer.lines = newer.iter().filter(|line| !line.wrapped).count();
        newer.weight = newer
            .iter()
            .map(|line| line.bytes.len() + ROW_OVERHEAD_BYTES)
            .sum();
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

    fn shrink_last_block(&mut self) {
        if let Some(part) = self.parts.back_mut() {
            part.shrink_to_fit();
        }
    }
}
