//! A block of consecutive rows in one buffer, which is compressed once it is full and out of use.

use std::ops::Range;
use std::sync::OnceLock;

use lz4_flex::block::{compress_prepend_size, decompress_size_prepended};
use serde::{Deserialize, Serialize};

use super::line::{PackedRow, PackedRowRef};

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
pub struct RowBlock {
    /// The bytes of all the rows, concatenated, and in LZ4 if `is_compressed`.
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
    #[serde(default)]
    is_compressed: bool,
    /// The plain bytes of a compressed block, from when a row is read until the next `compress`.
    #[serde(skip)]
    decompressed: OnceLock<Vec<u8>>,
    /// The metadata of each row, in order.
    #[serde(with = "entries_as_bytes")]
    entries: Vec<RowMetadata>,
}

impl RowBlock {
    /// Returns the offset in the plain bytes at which the row at `index` starts.
    pub fn row_offset(&self, index: usize) -> usize {
        match index {
            0 => 0,
            _ => self.entries[index - 1].end as usize,
        }
    }

    /// Returns how many of these rows end a line, that is, do not wrap.
    pub fn count_line_ends(&self, rows: Range<usize>) -> usize {
        self.entries[rows].iter().filter(|it| !it.wrapped).count()
    }

    pub fn get(&self, index: usize) -> PackedRowRef<'_> {
        let entry = self.entries[index];
        PackedRow {
            bytes: &self.plain_bytes()[self.row_offset(index)..entry.end as usize],
            width: entry.width,
            wrapped: entry.wrapped,
        }
    }

    /// Keeps the first `count` rows, and appends `line` to them.
    pub fn push_after(&mut self, count: usize, line: PackedRowRef<'_>) {
        if self.is_compressed {
            self.bytes = self.plain_bytes().to_vec();
            (self.is_compressed, self.decompressed) = Default::default();
        }
        self.bytes.truncate(self.row_offset(count));
        self.entries.truncate(count);
        self.bytes.extend_from_slice(line.bytes);
        self.entries.push(RowMetadata {
            end: self.bytes.len() as u32,
            width: line.width,
            wrapped: line.wrapped,
        });
    }

    pub fn shrink_to_fit(&mut self) {
        self.bytes.shrink_to_fit();
        self.entries.shrink_to_fit();
    }

    /// Whether [`compress`](Self::compress) has anything to do.
    pub fn has_plain_bytes(&self) -> bool {
        !self.is_compressed || self.decompressed.get().is_some()
    }

    pub fn compress(&mut self) {
        if !std::mem::replace(&mut self.is_compressed, true) {
            self.bytes = compress_prepend_size(&self.bytes);
            self.shrink_to_fit();
        }
        self.decompressed.take();
    }

    fn plain_bytes(&self) -> &[u8] {
        if !self.is_compressed {
            return &self.bytes;
        }
        self.decompressed
            .get_or_init(|| decompress_size_prepended(&self.bytes).expect("`compress` wrote it"))
    }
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
