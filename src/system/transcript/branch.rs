//! Tells the lines of a transcript that are part of the conversation from those that were taken back.

use anyhow::Result;
use memchr::memmem;

use super::backward::{BackwardReader, lines_reversed};
use super::joined::JoinedFile;
use super::{JOB_DESCRIPTION, TranscriptFile};
use crate::agent::BranchRules;
use crate::system::OffLoop;

/// A filter that is given each line of a transcript, from the last to the first.
///
/// Its state at the start of a turn follows from that turn's first line, so a page can start there. It
/// searches lines for keys and does not parse them, since most bytes are the output of tools.
pub struct BranchFilter<'a> {
    source: &'a TranscriptFile<'a>,
    rules: &'a BranchRules,
    /// The id that the last linked line named as its parent.
    parent: Option<Vec<u8>>,
    /// The lines from this offset on have been taken back, up to the line that said so.
    dropped_from: u64,
    /// How many more turns have been taken back.
    turns_to_drop: u64,
    /// Inside a run of copies, how many of its turns have been taken back.
    dropped_copies: Option<u64>,
}

impl<'a> BranchFilter<'a> {
    /// Creates a filter for the lines before `end`, which is the start of a turn or the end of the file.
    pub fn new(source: &'a TranscriptFile<'a>, end: u64) -> Result<Self> {
        let mut filter = Self {
            source,
            rules: &source.rules.branches,
            parent: None,
            dropped_from: u64::MAX,
            turns_to_drop: 0,
            dropped_copies: None,
        };
        filter.keeps(end, &source.file.line_at(end)?)?;
        Ok(filter)
    }

    /// Takes the next older line. Returns whether it is part of the conversation.
    pub fn keeps(&mut self, offset: u64, line: &[u8]) -> Result<bool> {
        if self.is_off_branch(offset, line)? | self.is_copy(offset, line) {
            return Ok(false);
        }
        let rules = self.rules;
        if let Some(id) = value_after(line, rules.back_to_prefix.as_deref()).and_then(as_string) {
            self.dropped_from = self.find_record(id, offset)?.map_or(offset, |it| it.0);
        }
        let count = value_after(line, rules.back_turns_prefix.as_deref()).and_then(as_count);
        self.turns_to_drop = self.turns_to_drop.saturating_add(count.unwrap_or(0));
        if count.is_none() && self.turns_to_drop > 0 {
            self.turns_to_drop -= u64::from(self.has_prompt(line));
            return Ok(false);
        }
        Ok(true)
    }

    /// Whether all older lines have been taken back.
    pub fn is_finished(&self) -> bool {
        self.dropped_from == 0
    }

    /// Follows the links from records to their parents. Returns whether the line has been taken back.
    fn is_off_branch(&mut self, offset: u64, line: &[u8]) -> Result<bool> {
        if offset >= self.dropped_from {
            return Ok(true);
        }
        let keys = &self.rules.parent_keys;
        if keys.iter().all(|key| values(line, key).next().is_none()) {
            return Ok(false);
        }
        // A record that ends in mid-line is damaged or still being written.
        if !line.trim_ascii_end().ends_with(b"}") {
            return Ok(false);
        }
        if let Some(parent) = self.parent.take()
            && !has_id(line, &self.rules.id_key, &parent)
            && let Some((_, end)) = self.find_record(&parent, offset)?
            && self.has_prompt_or_reply(end, offset + line.len() as u64)?
        {
            self.dropped_from = end;
            return Ok(true);
        }
        let named = |key: &String| as_string(values(line, key).next()?);
        self.parent = keys.iter().find_map(named).map(<[u8]>::to_vec);
        if self.parent.is_none() {
            self.dropped_from = 0;
        }
        Ok(false)
    }

    /// Whether the line repeats an earlier one. To take back a copy is to take back its original.
    fn is_copy(&mut self, offset: u64, line: &[u8]) -> bool {
        let Some(marks) = &self.rules.copies else {
            return false;
        };
        if line.starts_with(marks.after.as_bytes()) {
            let dropped = self.dropped_copies.take().unwrap_or(0);
            if offset < self.dropped_from {
                self.turns_to_drop = self.turns_to_drop.saturating_add(dropped);
            }
        }
        if line.starts_with(marks.before.as_bytes()) {
            self.dropped_copies = Some(0);
            return false;
        }
        let Some(count) = self.dropped_copies else {
            return false;
        };
        let is_dropped_turn = offset >= self.dropped_from && self.has_prompt(line);
        self.dropped_copies = Some(count + u64::from(is_dropped_turn));
        true
    }

    fn has_prompt(&self, line: &[u8]) -> bool {
        let entry = self.source.reader.parse_line(line);
        entry.is_some_and(|entry| entry.has_prompt())
    }

    fn find_record(&self, id: &[u8], end: u64) -> Result<Option<(u64, u64)>> {
        let TranscriptFile { off_loop, file, .. } = self.source;
        find_record(off_loop, file, &self.rules.id_key, id, end)
    }

    /// Whether the lines in this range hold a prompt or a reply. If not, they are no abandoned branch: the
    /// results of parallel tool calls are siblings too.
    fn has_prompt_or_reply(&self, start: u64, end: u64) -> Result<bool> {
        let mut blocks = BackwardReader::new(&self.source.file, end);
        while let Some((offset, block)) = blocks.next_block()? {
            self.source.off_loop.check_deadline(JOB_DESCRIPTION)?;
            for (offset, line) in lines_reversed(offset, block) {
                if offset < start {
                    return Ok(false);
                }
                let entry = self.source.reader.parse_line(line);
                if entry.is_some_and(|entry| entry.has_prompt() || entry.has_reply()) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

/// Returns the start and the end of the last record before `end` that has this id under `key`.
pub fn find_record(
    off_loop: &OffLoop,
    file: &JoinedFile,
    key: &str,
    id: &[u8],
    end: u64,
) -> Result<Option<(u64, u64)>> {
    let mut blocks = BackwardReader::new(file, end);
    while let Some((offset, block)) = blocks.next_block()? {
        off_loop.check_deadline(JOB_DESCRIPTION)?;
        if memmem::find(block, id).is_some()
            && let Some((start, line)) =
                lines_reversed(offset, block).find(|(_, line)| has_id(line, key, id))
        {
            return Ok(Some((start, start + line.len() as u64)));
        }
    }
    Ok(None)
}

fn has_id(line: &[u8], key: &str, id: &[u8]) -> bool {
    values(line, key).any(|value| as_string(value) == Some(id))
}

/// Returns the rest of a line of JSON after each use of `key` as a key. Inside a string, the quote that
/// follows would be escaped.
pub fn values<'a>(line: &'a [u8], key: &str) -> impl Iterator<Item = &'a [u8]> {
    memmem::find_iter(line, key).filter_map(move |at| {
        let rest = line[at + key.len()..].strip_prefix(b"\":")?;
        (line[..at].ends_with(b"\"") && !line[..at].ends_with(b"\\\""))
            .then(|| rest.trim_ascii_start())
    })
}

fn value_after<'a>(line: &'a [u8], prefix: Option<&str>) -> Option<&'a [u8]> {
    let prefix = prefix?;
    let at = memmem::find(line, prefix.as_bytes())?;
    Some(line[at + prefix.len()..].trim_ascii_start())
}

fn as_string(value: &[u8]) -> Option<&[u8]> {
    let text = value.strip_prefix(b"\"")?;
    Some(&text[..memchr::memchr(b'"', text)?])
}

fn as_count(value: &[u8]) -> Option<u64> {
    let digits = value.split(|byte| !byte.is_ascii_digit()).next()?;
    str::from_utf8(digits).ok()?.parse().ok()
}
