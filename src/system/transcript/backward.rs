//! Reads a file's lines from its end, in blocks of a bounded size.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

/// A longer line comes in pieces.
pub const MAX_LINE: usize = 16 << 20;
const FIRST_BLOCK: usize = 8 << 10;
const USUAL_BLOCK: usize = 256 << 10;

pub struct Backward<'a> {
    file: &'a File,
    /// All from here on has been read.
    end: u64,
    size: usize,
    buffer: Vec<u8>,
}

impl<'a> Backward<'a> {
    pub fn new(file: &'a File, end: u64) -> Self {
        Self {
            file,
            end,
            size: FIRST_BLOCK,
            buffer: Vec::new(),
        }
    }

    /// The lines before those last returned, and their offset.
    pub fn block(&mut self) -> io::Result<Option<(u64, &[u8])>> {
        if self.end == 0 {
            return Ok(None);
        }
        let mut size = self.size;
        self.size = (size * 2).min(USUAL_BLOCK);
        loop {
            let start = self.end.saturating_sub(size as u64);
            let length = (self.end - start) as usize;
            self.buffer.resize(length, 0);
            self.file.read_exact_at(&mut self.buffer, start)?;
            let first = match memchr::memchr(b'\n', &self.buffer[..length - 1]) {
                _ if start == 0 => 0,
                Some(newline) => newline + 1,
                None if size >= MAX_LINE => 0,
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

/// A block's lines with their offsets, the last first.
pub fn lines(offset: u64, block: &[u8]) -> impl Iterator<Item = (u64, &[u8])> {
    let starts = memchr::memrchr_iter(b'\n', block).map(|newline| newline + 1);
    let mut end = block.len();
    starts.chain([0]).filter_map(move |start| {
        let line = &block[start..std::mem::replace(&mut end, start)];
        (!line.is_empty()).then_some((offset + start as u64, line))
    })
}
