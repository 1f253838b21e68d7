//! Makes turns of a transcript's records, which are given newest first.

use std::sync::LazyLock;

use jiff::tz::TimeZone;
use memchr::memmem::Finder;
use regex_lite::{Captures, Regex};
use serde_json::Value;

use super::facts::pick;
use super::profile::{EventRule, Fact, LoggedReply, Profile};
use crate::protocol::{Outcome, Phrase, Turn};

/// A count since 1970 that is above this is of milliseconds.
const MOST_SECONDS: f64 = 1e11;

/// What one record says of its turn.
#[derive(Default)]
pub struct Entry {
    /// The turn starts here. The text is empty if nobody prompted it.
    prompt: Option<String>,
    reply: Option<String>,
    outcome: Option<Outcome>,
    /// The outcome stands only if no later record of the turn has one.
    retried: bool,
    cause: Option<String>,
    pub time: Option<f64>,
}

impl Entry {
    pub fn starts_turn(&self) -> bool {
        self.prompt.is_some()
    }

    pub fn mentions(&self, phrase: &Phrase) -> bool {
        let mut texts = self.prompt.iter().chain(&self.reply);
        texts.any(|text| phrase.find(text).is_some())
    }
}

/// Reads records by one profile's rules.
pub struct Reader<'a> {
    profile: &'a Profile,
    rules: Vec<&'a EventRule>,
    skip: Vec<Finder<'a>>,
    keep: Vec<Finder<'a>>,
    /// For times that name none.
    zone: TimeZone,
}

impl<'a> Reader<'a> {
    pub fn new(profile: &'a Profile, zone: TimeZone) -> Self {
        let own = &profile.transcript;
        let tells_of_turn = |rule: &&EventRule| {
            let takes = |fact| rule.take.contains_key(fact);
            rule.prompt
                || rule.blocked
                || rule.outcome.is_some()
                || [Fact::Prompt, Fact::Reply].iter().any(takes)
        };
        let rules = profile.status.event.iter().chain(&own.event);
        Self {
            profile,
            rules: rules.filter(tells_of_turn).collect(),
            skip: own.skip.iter().map(Finder::new).collect(),
            keep: own.keep.iter().map(Finder::new).collect(),
            zone,
        }
    }

    /// `None` for a line that is unknown, cut short or no JSON.
    pub fn line(&self, line: &[u8]) -> Option<Entry> {
        let has_any = |marks: &[Finder]| marks.iter().any(|mark| mark.find(line).is_some());
        if has_any(&self.skip) && !has_any(&self.keep) {
            return None;
        }
        self.record(&parse(line)?)
    }

    pub fn record(&self, record: &Value) -> Option<Entry> {
        let mut found: Option<Entry> = None;
        for rule in self.rules.iter().filter(|rule| rule.applies_to(record)) {
            let take = |fact| text_at(record, rule.take.get(&fact)?);
            let prompt = take(Fact::Prompt).map(|prompt| self.unwrapped(prompt));
            let reply = take(Fact::Reply).filter(|reply| !reply.trim().is_empty());
            let outcome = rule.outcome.or(rule.blocked.then_some(Outcome::Refused));
            if prompt.is_none() && reply.is_none() && outcome.is_none() && !rule.prompt {
                continue;
            }
            let entry = found.get_or_insert_default();
            entry.prompt = prompt.or(entry.prompt.take());
            if rule.prompt {
                entry.prompt.get_or_insert_default();
            }
            entry.reply = reply.or(entry.reply.take());
            entry.outcome = entry.outcome.max(outcome);
            entry.retried |= rule.retried;
            entry.cause = take(Fact::Cause).or(entry.cause.take());
        }
        let mut entry = found?;
        // An agent can record an error as if the model had said it.
        if entry.reply == entry.cause {
            entry.reply = None;
        }
        let pointer = self.profile.transcript.time.as_ref();
        entry.time = match pointer.and_then(|pointer| pick(record, pointer)) {
            Some(Value::String(text)) => self.time(&text),
            Some(Value::Number(count)) => count.as_f64().map(|count| {
                let unit = if count > MOST_SECONDS { 1000.0 } else { 1.0 };
                count / unit
            }),
            _ => None,
        };
        Some(entry)
    }

    fn unwrapped(&self, mut prompt: String) -> String {
        for rule in &self.profile.transcript.rewrite {
            prompt = rule.text.replace_all(&prompt, &rule.to).into_owned();
        }
        prompt
    }

    fn time(&self, text: &str) -> Option<f64> {
        let local = || {
            let time: jiff::civil::DateTime = text.parse().ok()?;
            self.zone.to_timestamp(time).ok()
        };
        let time = text.parse::<jiff::Timestamp>().ok().or_else(local)?;
        Some(time.as_millisecond() as f64 / 1000.0)
    }

    /// `None` unless the transcript is plain text.
    pub fn log(&'a self) -> Option<Log<'a>> {
        Some(Log {
            reader: self,
            prompt_marks: self.profile.transcript.prompt.as_ref()?,
            reply_marks: self.profile.status.follow.last()?.reply.as_ref()?,
            prompt: Vec::new(),
            has_prompt: false,
            reply: Vec::new(),
        })
    }
}

/// Mends what a strict parser refuses: a byte order mark, bytes that are no UTF-8, and half of a
/// surrogate pair, which JavaScript leaves when it cuts a string.
pub fn parse(bytes: &[u8]) -> Option<Value> {
    static ESCAPE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"(?i)\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)").ok()
    });
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    match serde_json::from_slice(bytes) {
        Ok(value) => return Some(value),
        Err(error) if error.is_eof() || error.column() <= 1 => return None,
        Err(_) => {}
    }
    let mend = |found: &Captures| match found.get(1) {
        Some(_) => "\u{fffd}".to_owned(),
        None => found[0].to_owned(),
    };
    let text = String::from_utf8_lossy(bytes);
    serde_json::from_str(&ESCAPE.as_ref()?.replace_all(&text, mend)).ok()
}

/// The text at the first of the pointers, with ` | ` between them, that leads to one.
fn text_at(record: &Value, pointers: &str) -> Option<String> {
    pointers
        .split(" | ")
        .find_map(|pointer| match pick(record, pointer)? {
            Value::String(text) => Some(text),
            _ => None,
        })
}

/// A log of plain text, in which each request repeats the conversation and ends with its prompt.
pub struct Log<'a> {
    reader: &'a Reader<'a>,
    prompt_marks: &'a LoggedReply,
    reply_marks: &'a LoggedReply,
    /// Both hold their last line first.
    prompt: Vec<String>,
    has_prompt: bool,
    reply: Vec<String>,
}

impl Log<'_> {
    /// Takes the line before the last that it was given.
    pub fn line(&mut self, line: &[u8]) -> Option<Entry> {
        let line = String::from_utf8_lossy(line);
        let line = line.trim_end_matches(['\r', '\n']);
        let join = |lines: &mut Vec<String>| {
            let lines: Vec<String> = lines.drain(..).rev().collect();
            lines.join("\n")
        };
        if let Some(time) = line.strip_prefix(&self.prompt_marks.after) {
            self.has_prompt = false;
            self.reply.clear();
            return Some(Entry {
                prompt: Some(self.reader.unwrapped(join(&mut self.prompt))),
                time: self.reader.time(time),
                ..Entry::default()
            });
        }
        if let Some(time) = line.strip_prefix(&self.reply_marks.after) {
            return Some(Entry {
                reply: Some(join(&mut self.reply)).filter(|reply| !reply.is_empty()),
                time: self.reader.time(time),
                ..Entry::default()
            });
        }
        match line.strip_prefix(&self.prompt_marks.lines) {
            _ if self.has_prompt => {}
            Some(text) => self.prompt.push(text.to_owned()),
            None if !self.prompt.is_empty() => self.has_prompt = true,
            None => {
                let text = line.strip_prefix(&self.reply_marks.lines);
                self.reply.extend(text.map(str::to_owned));
            }
        }
        None
    }
}

/// Gathers a turn from its last record back to its first.
#[derive(Default)]
pub struct Gathering(Turn);

impl Gathering {
    /// Returns the turn once it is whole.
    pub fn add(&mut self, entry: Entry, offset: u64) -> Option<Turn> {
        let turn = &mut self.0;
        if entry.retried && turn.outcome.is_some() {
            return None;
        }
        turn.reply = turn.reply.take().or(entry.reply);
        turn.outcome = turn.outcome.max(entry.outcome);
        turn.cause = entry.cause.or(turn.cause.take());
        turn.last_time = turn.last_time.or(entry.time);
        turn.time = entry.time.or(turn.time);
        turn.prompt = entry.prompt?;
        turn.offset = offset;
        self.finish()
    }

    /// A command that the agent carried out by itself, such as to show its context, is no turn.
    pub fn finish(&mut self) -> Option<Turn> {
        let turn = std::mem::take(&mut self.0);
        let first_word = turn.prompt.split_whitespace().next();
        let is_prompt = first_word.is_some_and(|word| word.rfind('/') != Some(0));
        let has_result = turn.reply.is_some() || turn.outcome > Some(Outcome::Completed);
        (is_prompt || has_result).then_some(turn)
    }
}
