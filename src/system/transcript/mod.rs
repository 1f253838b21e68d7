//! Reads a page of turns from an agent's transcript. It starts at the end and keeps nothing, so
//! the cost does not grow with the file.

mod backward;
mod cues;
mod outcomes;
mod sieve;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::ControlFlow;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use backward::{Backward, MAX_LINE, lines};
pub use cues::add_cues_and_checks;
pub use outcomes::add_outcomes;
use serde_json::json;
use sieve::Sieve;

use super::OffLoop;
use crate::agent::Profile;
use crate::agent::transcript::{self, Gathering, Reader};
use crate::protocol::{Bookmark, Phrase, Turn, TurnPage, TurnQuery};

pub const WHAT: &str = "reading the conversation";
/// A page ends once it holds this much text, or this much of the file has been read or searched.
const PAGE_TEXT: usize = 1 << 20;
const PAGE_READ: u64 = 4 << 20;
const PAGE_SEARCHED: u64 = 64 << 20;

pub fn page(
    off_loop: &OffLoop,
    profile: &Profile,
    path: &Path,
    query: &TurnQuery,
) -> Result<TurnPage> {
    let transcript = BuildHasherDefault::<DefaultHasher>::default().hash_one(path) as u32;
    ensure!(
        query.before.is_none_or(|it| it.transcript == transcript),
        "the agent moved to another conversation while this one was read"
    );
    let read = || {
        let about = path.metadata()?;
        ensure!(about.is_file(), "it is no file");
        let source = Source {
            off_loop,
            file: File::open(path)?,
            length: about.len(),
            list: profile.transcript.list.as_deref(),
            reader: Reader::new(profile, jiff::tz::TimeZone::system()),
        };
        let end = query.before.map_or(u64::MAX, |it| it.offset);
        let mut found = Found {
            query,
            turns: Vec::new(),
            text: 0,
        };
        let is_json_lines = source.list.is_none() && source.reader.log().is_none();
        let end = end.min(source.length);
        let offset = match &query.find {
            Some(phrase) if is_json_lines => source.search(end, phrase, &mut found)?,
            _ => source.read(end, &mut found)?,
        };
        Ok(TurnPage {
            turns: found.turns,
            older: (offset > 0).then_some(Bookmark { transcript, offset }),
            busy: false,
        })
    };
    read().with_context(|| format!("cannot read the conversation in {}", path.display()))
}

struct Found<'a> {
    query: &'a TurnQuery,
    turns: Vec<Turn>,
    text: usize,
}

impl Found<'_> {
    fn offer(&mut self, turn: Turn) {
        if self.query.find.as_ref().is_none_or(|it| it.is_in(&turn)) {
            self.text += turn.prompt.len() + turn.reply.as_ref().map_or(0, String::len);
            self.turns.push(turn);
        }
    }

    fn is_full(&self) -> bool {
        self.turns.len() >= self.query.most.max(1) || self.text >= PAGE_TEXT
    }
}

/// Its offsets count bytes, or in a `.json` file, records.
struct Source<'a> {
    off_loop: &'a OffLoop,
    file: File,
    length: u64,
    list: Option<&'a str>,
    reader: Reader<'a>,
}

impl Source<'_> {
    /// This and `search` return the offset before which nothing has been looked at.
    fn read(&self, end: u64, found: &mut Found) -> Result<u64> {
        self.walk(end, |turn| {
            let is_far = self.list.is_none() && end - turn.offset > PAGE_READ;
            found.offer(turn);
            if found.is_full() || is_far {
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        })
    }

    fn search(&self, end: u64, phrase: &Phrase, found: &mut Found) -> Result<u64> {
        let (mut blocks, mut sieve) = (Backward::new(&self.file, end), Sieve::new(phrase));
        let mut unseen = end;
        while let Some((offset, block)) = blocks.block()? {
            self.off_loop.go_on(WHAT)?;
            for line in sieve.lines_in(block) {
                let (start, next) = (offset + line.start as u64, offset + line.end as u64);
                let entry = (start < unseen).then(|| self.reader.line(&block[line]));
                if !entry.flatten().is_some_and(|entry| entry.mentions(phrase)) {
                    continue;
                }
                unseen = self.walk(self.next_turn(next)?, |turn| {
                    found.offer(turn);
                    ControlFlow::Break(())
                })?;
                if found.is_full() {
                    return Ok(unseen);
                }
            }
            unseen = unseen.min(offset);
            if end - offset > PAGE_SEARCHED {
                break;
            }
        }
        Ok(unseen)
    }

    /// Where the first turn from this offset on starts.
    fn next_turn(&self, mut offset: u64) -> Result<u64> {
        (&self.file).seek(SeekFrom::Start(offset))?;
        let mut rest = BufReader::new((&self.file).take(self.length - offset));
        let mut line = Vec::new();
        loop {
            self.off_loop.go_on(WHAT)?;
            line.clear();
            let mut piece = rest.by_ref().take(MAX_LINE as u64);
            if piece.read_until(b'\n', &mut line)? == 0
                || self.reader.line(&line).is_some_and(|it| it.starts_turn())
            {
                return Ok(offset);
            }
            offset += line.len() as u64;
        }
    }

    /// Hands on the turns before `end`, newest first. Returns where the last of them starts.
    fn walk(&self, end: u64, mut each: impl FnMut(Turn) -> ControlFlow<()>) -> Result<u64> {
        let mut next_time = self.time_at(end)?;
        let mut each = |turn: Turn| {
            let next_time = std::mem::replace(&mut next_time, turn.time);
            each(Turn { next_time, ..turn })
        };
        let mut gathering = Gathering::default();
        let mut is_enough = |entry: Option<_>, offset| {
            let turn = entry.and_then(|entry| gathering.add(entry, offset));
            turn.is_some_and(|turn| each(turn).is_break())
        };
        if let Some(key) = self.list {
            let records = self.listed(key)?.into_iter().enumerate();
            for (index, record) in records.take(end as usize).rev() {
                if is_enough(self.reader.record(&json!({ key: [record] })), index as u64) {
                    return Ok(index as u64);
                }
            }
        } else {
            let (mut blocks, mut log) = (Backward::new(&self.file, end), self.reader.log());
            while let Some((offset, block)) = blocks.block()? {
                self.off_loop.go_on(WHAT)?;
                for (offset, line) in lines(offset, block) {
                    let entry = match &mut log {
                        Some(log) => log.line(line),
                        None => self.reader.line(line),
                    };
                    if is_enough(entry, offset) {
                        return Ok(offset);
                    }
                }
            }
        }
        // The file may start in the middle of a turn.
        gathering.finish().map(each);
        Ok(0)
    }

    /// The time of the record at this offset, if there is one.
    fn time_at(&self, offset: u64) -> Result<Option<f64>> {
        if offset >= self.length {
            return Ok(None);
        }
        let entry = if let Some(key) = self.list {
            let record = self.listed(key)?.into_iter().nth(offset as usize);
            record.and_then(|record| self.reader.record(&json!({ key: [record] })))
        } else {
            (&self.file).seek(SeekFrom::Start(offset))?;
            let mut line = Vec::new();
            BufReader::new((&self.file).take(MAX_LINE as u64)).read_until(b'\n', &mut line)?;
            self.reader.line(&line)
        };
        Ok(entry.and_then(|entry| entry.time))
    }

    fn listed(&self, key: &str) -> Result<Vec<serde_json::Value>> {
        ensure!(
            self.length <= MAX_LINE as u64,
            "it is one JSON value of more than {} MiB",
            MAX_LINE >> 20
        );
        let mut bytes = Vec::new();
        (&self.file).rewind()?;
        (&self.file).take(MAX_LINE as u64).read_to_end(&mut bytes)?;
        let mut whole =
            transcript::parse(&bytes).context("it is damaged, or the agent is writing it")?;
        let list = whole.get_mut(key).and_then(|list| list.as_array_mut());
        Ok(list.map(std::mem::take).unwrap_or_default())
    }
}
