//! Reads a page of turns from an agent's transcript file. It reads backwards from the end and caches
//! nothing, so the cost of a page does not grow with the file. A fork also pays for finding where it left
//! the file that it came from.

mod backward;
mod branch;
mod cues;
mod joined;
mod outcomes;
mod prefilter;
mod rewound;
#[cfg(test)]
mod tests;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{BufRead, Read};
use std::ops::{ControlFlow, Range};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use backward::{BackwardReader, MAX_LINE_BYTES, lines_reversed};
use branch::BranchFilter;
pub use cues::add_cues_and_checks;
use joined::JoinedFile;
pub use outcomes::{add_outcomes, outcome_of_newest};
use prefilter::LinePrefilter;
pub use rewound::find_rewound_turn;
use serde_json::json;

use super::OffLoop;
use crate::agent::transcript::{self, TranscriptParser, TurnBuilder};
use crate::agent::{Profile, TranscriptRules};
use crate::protocol::{Phrase, Turn, TurnCursor, TurnPage, TurnQuery};

/// The description of this work in a timeout error.
pub const JOB_DESCRIPTION: &str = "reading the conversation";
/// A page ends once its prompts and replies total this many bytes.
const MAX_PAGE_TEXT_BYTES: usize = 1 << 20;
/// A page ends once this many bytes of the file have been parsed.
const MAX_PAGE_READ_BYTES: u64 = 4 << 20;
/// A page of search results ends once this many bytes of the file have been scanned.
const MAX_PAGE_SEARCH_BYTES: u64 = 64 << 20;

/// Reads the page of turns that `query` asks for from the transcript at `path`, newest first.
pub fn page(
    off_loop: &OffLoop,
    profile: &Profile,
    path: &Path,
    query: &TurnQuery,
) -> Result<TurnPage> {
    let transcript = transcript_id(path);
    ensure!(
        query.before.is_none_or(|it| it.transcript == transcript),
        "the agent moved to another conversation while this one was read"
    );
    let read = || -> Result<TurnPage> {
        let source = TranscriptFile::open(off_loop, profile, path)?;
        let end = query.before.map_or(u64::MAX, |it| it.offset);
        let mut page = PageBuilder {
            query,
            turns: Vec::new(),
            text_bytes: 0,
        };
        let is_json_lines = source.list_key.is_none() && source.reader.text_log_parser().is_none();
        let end = end.min(source.length);
        let offset = match &query.find {
            Some(phrase) if is_json_lines => source.search_page(end, phrase, &mut page)?,
            _ => source.read_page(end, &mut page)?,
        };
        Ok(TurnPage {
            turns: page.turns,
            older: (offset > 0).then_some(TurnCursor { transcript, offset }),
            busy: false,
        })
    };
    read().with_context(|| format!("cannot read the conversation in {}", path.display()))
}

fn transcript_id(path: &Path) -> u32 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(path) as u32
}

/// The turns collected for one page.
struct PageBuilder<'a> {
    query: &'a TurnQuery,
    turns: Vec<Turn>,
    /// The total length of the collected prompts and replies.
    text_bytes: usize,
}

impl PageBuilder<'_> {
    /// Adds the turn, unless the query is a search and the turn does not match.
    fn add_if_matching(&mut self, turn: Turn) {
        if self.query.find.as_ref().is_none_or(|it| it.is_in(&turn)) {
            self.text_bytes += turn.prompt.len() + turn.reply.as_ref().map_or(0, String::len);
            self.turns.push(turn);
        }
    }

    fn is_full(&self) -> bool {
        self.turns.len() >= self.query.most.max(1) || self.text_bytes >= MAX_PAGE_TEXT_BYTES
    }
}

/// An open transcript file. Offsets into it count bytes, or records if `list_key` is set.
struct TranscriptFile<'a> {
    off_loop: &'a OffLoop,
    file: JoinedFile,
    length: u64,
    rules: &'a TranscriptRules,
    /// For a transcript that is one JSON object, as Cline's is, the key of its list of records.
    list_key: Option<&'a str>,
    reader: TranscriptParser<'a>,
}

impl<'a> TranscriptFile<'a> {
    fn open(off_loop: &'a OffLoop, profile: &'a Profile, path: &Path) -> Result<Self> {
        let rules = &profile.transcript;
        let mut file = JoinedFile::single(path)?;
        if let Some(rule) = &rules.continues {
            file.prepend_earlier_files(off_loop, rule, &rules.branches.id_key)?;
        }
        Ok(Self {
            off_loop,
            length: file.length(),
            file,
            rules,
            list_key: rules.record_list_key.as_deref(),
            reader: TranscriptParser::new(profile, jiff::tz::TimeZone::system()),
        })
    }

    /// Fills `page` with the turns before `end`. Returns the offset at which the next, older page ends.
    fn read_page(&self, end: u64, page: &mut PageBuilder) -> Result<u64> {
        self.for_each_turn_before(end, |turn| {
            let has_read_enough =
                self.list_key.is_none() && end - turn.offset > MAX_PAGE_READ_BYTES;
            page.add_if_matching(turn);
            if page.is_full() || has_read_enough {
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        })
    }

    /// Like [`Self::read_page`] for a search in JSON Lines, but parses only the turns around lines that may
    /// contain `phrase`.
    fn search_page(&self, end: u64, phrase: &Phrase, page: &mut PageBuilder) -> Result<u64> {
        let (mut blocks, mut prefilter) = (
            BackwardReader::new(&self.file, end),
            LinePrefilter::new(phrase),
        );
        let mut branch = BranchFilter::new(self, end)?;
        // The lines so far that are not part of the conversation, newest first.
        let mut dropped: Vec<Range<u64>> = Vec::new();
        let mut unread_end = end;
        let read_turn_around = |offset, dropped: &[Range<u64>], page: &mut PageBuilder| {
            self.for_each_turn_before(self.next_turn_offset(offset, end, dropped)?, |turn| {
                page.add_if_matching(turn);
                ControlFlow::Break(())
            })
        };
        while let Some((offset, block)) = blocks.next_block()? {
            self.off_loop.check_deadline(JOB_DESCRIPTION)?;
            let mut candidates = prefilter.candidate_lines(block).into_iter().peekable();
            for (start, line) in lines_reversed(offset, block) {
                let next = start + line.len() as u64;
                let is_candidate = candidates.next_if(|it| offset + it.start as u64 == start);
                if !branch.keeps(start, line)? {
                    match dropped.last_mut() {
                        _ if branch.is_finished() => return Ok(0),
                        Some(range) if range.start == next => range.start = start,
                        _ => dropped.push(start..next),
                    }
                    continue;
                }
                // A page ends at the start of a turn, so the turn that crosses the limit is read too.
                let is_at_limit = end - start > MAX_PAGE_SEARCH_BYTES;
                let has_phrase = || {
                    let entry = self.reader.parse_line(line);
                    entry.is_some_and(|entry| entry.contains_phrase(phrase))
                };
                if start < unread_end && (is_at_limit || is_candidate.is_some() && has_phrase()) {
                    unread_end = read_turn_around(next, &dropped, page)?;
                    if is_at_limit || page.is_full() {
                        return Ok(unread_end);
                    }
                }
            }
        }
        Ok(0)
    }

    /// Returns the offset of the first turn that starts at or after `offset`, or `end` if there is none
    /// before that. Lines in the `dropped` ranges, which are newest first, do not count.
    fn next_turn_offset(&self, mut offset: u64, end: u64, dropped: &[Range<u64>]) -> Result<u64> {
        let mut line = Vec::new();
        while offset < end {
            let later = &dropped[..dropped.partition_point(|range| range.end > offset)];
            let gap = later.last().cloned().unwrap_or(end..end);
            if gap.start <= offset {
                offset = gap.end;
                continue;
            }
            let mut rest = self.file.reader_at(offset)?.take(gap.start - offset);
            ensure!(!rest.fill_buf()?.is_empty(), "it became shorter");
            loop {
                self.off_loop.check_deadline(JOB_DESCRIPTION)?;
                line.clear();
                let mut piece = rest.by_ref().take(MAX_LINE_BYTES as u64);
                if piece.read_until(b'\n', &mut line)? == 0 {
                    break;
                }
                let entry = self.reader.parse_line(&line);
                if entry.is_some_and(|entry| entry.starts_turn()) {
                    return Ok(offset);
                }
                offset += line.len() as u64;
            }
        }
        Ok(end)
    }

    /// Passes the turns before `end` to `on_turn`, newest first, until it breaks. Returns the offset of the
    /// turn at which it broke, or 0 at the start of the file.
    fn for_each_turn_before(
        &self,
        end: u64,
        mut on_turn: impl FnMut(Turn) -> ControlFlow<()>,
    ) -> Result<u64> {
        let mut next_time = self.time_at(end)?;
        let mut on_turn = |turn: Turn| {
            let next_time = std::mem::replace(&mut next_time, turn.time);
            on_turn(Turn { next_time, ..turn })
        };
        let mut gathering = TurnBuilder::default();
        let mut is_enough = |entry: Option<_>, offset| {
            let turn = entry.and_then(|entry| gathering.add(entry, offset));
            turn.is_some_and(|turn| on_turn(turn).is_break())
        };
        if let Some(key) = self.list_key {
            let records = self.read_record_list(key)?.into_iter().enumerate();
            for (index, record) in records.take(end as usize).rev() {
                if is_enough(
                    self.reader.parse_record(&json!({ key: [record] })),
                    index as u64,
                ) {
                    return Ok(index as u64);
                }
            }
        } else {
            let (mut blocks, mut log) = (
                BackwardReader::new(&self.file, end),
                self.reader.text_log_parser(),
            );
            let mut branch = BranchFilter::new(self, end)?;
            while !branch.is_finished()
                && let Some((offset, block)) = blocks.next_block()?
            {
                self.off_loop.check_deadline(JOB_DESCRIPTION)?;
                for (offset, line) in lines_reversed(offset, block) {
                    let entry = match &mut log {
                        _ if !branch.keeps(offset, line)? => None,
                        Some(log) => log.parse_previous_line(line),
                        None => self.reader.parse_line(line),
                    };
                    if is_enough(entry, offset) {
                        return Ok(offset);
                    }
                }
            }
        }
        // The file may start in the middle of a turn.
        gathering.finish().map(on_turn);
        Ok(0)
    }

    /// Returns the timestamp of the record at this offset, if it has one.
    fn time_at(&self, offset: u64) -> Result<Option<f64>> {
        if offset >= self.length {
            return Ok(None);
        }
        let entry = if let Some(key) = self.list_key {
            let record = self.read_record_list(key)?.into_iter().nth(offset as usize);
            record.and_then(|record| self.reader.parse_record(&json!({ key: [record] })))
        } else {
            self.reader.parse_line(&self.file.line_at(offset)?)
        };
        Ok(entry.and_then(|entry| entry.time))
    }

    /// Parses the whole file as one JSON object, and returns the list of records under `key`.
    fn read_record_list(&self, key: &str) -> Result<Vec<serde_json::Value>> {
        ensure!(
            self.length <= MAX_LINE_BYTES as u64,
            "it is one JSON value of more than {} MiB",
            MAX_LINE_BYTES >> 20
        );
        let mut bytes = Vec::new();
        if self.length > 0 {
            self.file.reader_at(0)?.read_to_end(&mut bytes)?;
        }
        let mut whole = transcript::parse_json_leniently(&bytes)
            .context("it is damaged, or the agent is writing it")?;
        let records = whole.get_mut(key).and_then(|it| it.as_array_mut());
        Ok(records.map(std::mem::take).unwrap_or_default())
    }
}
