//! Reads a file's lines from the end to the start, in blocks of bounded size.

use std::io;

use super::joined::JoinedFile;

/// The maximum length of a line. A longer line is returned in pieces.
pub const MAX_LINE_BYTES: usize = 16 << 20;
/// The size of the first read. It is small, because the last few lines are often enough.
const FIRST_BLOCK_BYTES: usize = 8 << 10;
/// The size up to which reads double. A read is larger only if one line needs it.
const FULL_BLOCK_BYTES: usize = 256 << 10;

/// A reader that returns blocks of whole lines, moving towards the start of the file.
pub struct BackwardReader<'a> {
    file: &'a JoinedFile,
    /// The offset at which the next block ends. Everything after it has been returned.
    end: u64,
    /// The number of bytes to read for the next block.
    next_block_bytes: usize,
    buffer: Vec<u8>,
}

impl<'a> BackwardReader<'a> {
    /// Creates a reader for the part of `file` before the offset `end`.
    pub fn new(file: &'a JoinedFile, end: u64) -> Self {
        Self {
            file,
            end,
            next_block_bytes: FIRST_BLOCK_BYTES,
            buffer: Vec::new(),
        }
    }

    /// Returns the next block towards the start of the file, with its offset, or `None` at the start.
    pub fn next_block(&mut self) -> io::Result<Option<(u64, &[u8])>> {
        if self.end == 0 {
            return Ok(None);
        }
        let mut size = self.next_block_bytes;
        self.next_block_bytes = (size * 2).min(FULL_BLOCK_BYTES);
        loop {
            let start = self.end.saturating_sub(size as u64);
            let length = (self.end - start) as usize;
            self.buffer.resize(length, 0);
            self.file.read_exact_at(&mut self.buffer, start)?;
            let first = match memchr::memchr(b'\n', &self.buffer[..length - 1]) {
                _ if start == 0 => 0,
                Some(newline) => newline + 1,
                None if size >= MAX_LINE_BYTES => 0,
                None => {
                    size *= 2;
                    continue;
                }
            };
            self.end = start + first as u64;
            return Ok(Some((self.end, &self.buffer[first..])));
        }
    }
}

/// Splits a block that starts at `offset` into lines, last line first, each with its file offset.
pub fn lines_reversed(offset: u64, block: &[u8]) -> impl Iterator<Item = (u64, &[u8])> {
    let starts = memchr::memrchr_iter(b'\n', block).map(|newline| newline + 1);
    let mut end = block.len();
    starts.chain([0]).filter_map(move |start| {
        let line = &block[start..std::mem::replace(&mut end, start)];
        (!line.is_empty()).then_some((offset + start as u64, line))
    })
}
