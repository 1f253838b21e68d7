//! Presents a conversation that goes on from one file to the next as a single file.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::JOB_DESCRIPTION;
use super::backward::MAX_LINE_BYTES;
use super::branch::{find_record, values};
use crate::agent::ContinuedFile;
use crate::agent::transcript::parse_json_leniently;
use crate::system::OffLoop;

/// How many lines at the start of a file are searched for its first record with an id.
const MAX_HEADER_LINES: usize = 32;

/// The leading bytes of several files, one after another. It holds no file open, since there may be many.
pub struct JoinedFile {
    /// Each file with the number of its bytes that count, oldest first.
    parts: Vec<(PathBuf, u64)>,
}

impl JoinedFile {
    /// One file, at the length that it has now.
    pub fn single(path: &Path) -> Result<Self> {
        let metadata = path.metadata()?;
        ensure!(metadata.is_file(), "it is no file");
        let parts = vec![(path.to_owned(), metadata.len())];
        Ok(Self { parts })
    }

    /// Puts the files that this one continues before it, as far back as they still exist.
    pub fn prepend_earlier_files(
        &mut self,
        off_loop: &OffLoop,
        rule: &ContinuedFile,
        id_key: &str,
    ) -> Result<()> {
        let mut candidates = None;
        loop {
            off_loop.check_deadline(JOB_DESCRIPTION)?;
            let first = self.first_record_with(id_key)?;
            let id = first.pointer(&rule.id_pointer).and_then(|it| it.as_str());
            let end = first.pointer(&rule.end_pointer).filter(|it| !it.is_null());
            let Some((id, end)) = id.zip(end) else {
                return Ok(());
            };
            let is_named = |path: &Path| {
                let stem = path.file_stem().and_then(|stem| stem.to_str());
                !id.is_empty() && stem.is_some_and(|stem| stem.ends_with(id)) && path.is_file()
            };
            let candidates = candidates.get_or_insert_with(|| list_files(&self.parts[0].0, rule));
            let Some(index) = candidates.iter().position(|path| is_named(path)) else {
                return Ok(());
            };
            // Each candidate is used once, so files that name each other end the search.
            let path = candidates.swap_remove(index);
            let repeated = (rule.repeats_pointer.as_ref()).and_then(|it| first.pointer(it));
            // A file that cannot be read counts as gone, so that the later turns are still listed.
            let Ok(Some(length)) = length_that_counts(off_loop, &path, id_key, end, repeated)
            else {
                return Ok(());
            };
            self.parts.insert(0, (path, length));
        }
    }

    /// Returns the first record that has this key, or null if none does near the start.
    fn first_record_with(&self, key: &str) -> io::Result<Value> {
        let mut offset = 0;
        for _ in 0..MAX_HEADER_LINES {
            let line = self.line_at(offset)?;
            if values(&line, key).next().is_some() {
                return Ok(parse_json_leniently(&line).unwrap_or_default());
            }
            offset += line.len() as u64;
        }
        Ok(Value::Null)
    }

    pub fn length(&self) -> u64 {
        self.parts.iter().map(|(_, length)| length).sum()
    }

    pub fn read_exact_at(&self, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
        while !buffer.is_empty() {
            let (file, start, left) = self.open_at(offset)?;
            let (piece, rest) = buffer.split_at_mut(left.min(buffer.len() as u64) as usize);
            file.read_exact_at(piece, start)?;
            offset += piece.len() as u64;
            buffer = rest;
        }
        Ok(())
    }

    /// Returns a reader from `offset` to the end of the part in which that lies.
    pub fn reader_at(&self, offset: u64) -> io::Result<impl BufRead + use<>> {
        let (mut file, start, left) = self.open_at(offset)?;
        file.seek(SeekFrom::Start(start))?;
        Ok(BufReader::new(file.take(left)))
    }

    /// Returns the line that starts at `offset`. It is empty at the end of the file.
    pub fn line_at(&self, offset: u64) -> io::Result<Vec<u8>> {
        let mut line = Vec::new();
        if offset < self.length() {
            let mut piece = self.reader_at(offset)?.take(MAX_LINE_BYTES as u64);
            piece.read_until(b'\n', &mut line)?;
        }
        Ok(line)
    }

    /// Opens the part that holds `offset`. Returns it with the offset within it, and the bytes left there.
    fn open_at(&self, mut offset: u64) -> io::Result<(File, u64, u64)> {
        for (path, length) in &self.parts {
            if offset < *length {
                return Ok((File::open(path)?, offset, length - offset));
            }
            offset -= length;
        }
        Err(io::ErrorKind::UnexpectedEof.into())
    }
}

/// Returns how many bytes of an earlier file are part of the conversation: up to `end`, or up to the first
/// record that the later file repeats.
fn length_that_counts(
    off_loop: &OffLoop,
    path: &Path,
    id_key: &str,
    end: &Value,
    repeated: Option<&Value>,
) -> Result<Option<u64>> {
    let file = JoinedFile::single(path)?;
    let find = |id: &str| find_record(off_loop, &file, id_key, id.as_bytes(), file.length());
    Ok(match (repeated, end) {
        (Some(Value::String(first)), _) => find(first)?.map(|(start, _)| start),
        (_, Value::String(last)) => find(last)?.map(|(_, end)| end),
        (_, bytes) => bytes.as_u64().map(|bytes| bytes.min(file.length())),
    })
}

/// Lists the files that `transcript` may continue.
fn list_files(transcript: &Path, rule: &ContinuedFile) -> Vec<PathBuf> {
    let folder = transcript.parent().unwrap_or(transcript).to_string_lossy();
    let folder = glob::Pattern::escape(&folder);
    let globs = rule.globs.iter();
    globs
        .filter_map(|pattern| glob::glob(&format!("{folder}/{pattern}")).ok())
        .flatten()
        .flatten()
        .filter(|path| path.file_name() != transcript.file_name())
        .collect()
}
