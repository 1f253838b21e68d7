//! Assembles turns from a transcript's records, which are read from newest to oldest.

use std::sync::LazyLock;

use jiff::tz::TimeZone;
use memchr::memmem::Finder;
use regex_lite::{Captures, Regex};
use serde_json::Value;

use super::facts::{json_lookup, reply_with_plan};
use super::profile::{EventRule, Fact, LogMessagePrefixes, Profile};
use crate::protocol::{Outcome, Phrase, Turn};

/// The largest Unix timestamp that is read as seconds. Larger ones are read as milliseconds.
const MAX_TIMESTAMP_SECONDS: f64 = 1e11;

/// The information about a turn that one transcript record holds.
#[derive(Default)]
pub struct TranscriptEntry {
    /// The prompt, if this record starts a turn. Empty for a turn that had no prompt.
    prompt: Option<String>,
    reply: Option<String>,
    plan: Option<String>,
    outcome: Option<Outcome>,
    /// Whether the agent may have retried, so that the record counts only if no later one has an outcome.
    agent_may_retry: bool,
    failure_cause: Option<String>,
    /// The record's time, in seconds since 1970.
    pub time: Option<f64>,
}

impl TranscriptEntry {
    pub fn starts_turn(&self) -> bool {
        self.prompt.is_some()
    }

    /// Whether the record has a prompt with text.
    pub fn has_prompt(&self) -> bool {
        self.prompt.as_ref().is_some_and(|text| !text.is_empty())
    }

    pub fn has_reply(&self) -> bool {
        self.reply.is_some()
    }

    /// Whether the prompt or the reply contains the phrase.
    pub fn contains_phrase(&self, phrase: &Phrase) -> bool {
        let mut texts = self.prompt.iter().chain(&self.reply).chain(&self.plan);
        texts.any(|text| phrase.find(text).is_some())
    }
}

/// Parses transcript records with one profile's rules.
pub struct TranscriptParser<'a> {
    profile: &'a Profile,
    rules: Vec<&'a EventRule>,
    skip_line_finders: Vec<Finder<'a>>,
    keep_line_finders: Vec<Finder<'a>>,
    /// The time zone for timestamps that do not specify one.
    zone: TimeZone,
}

impl<'a> TranscriptParser<'a> {
    pub fn new(profile: &'a Profile, zone: TimeZone) -> Self {
        let own = &profile.transcript;
        let tells_of_turn = |rule: &&EventRule| {
            let takes = |fact| rule.fact_pointers.contains_key(fact);
            rule.is_prompt_record
                || rule.means_prompt_blocked
                || rule.outcome.is_some()
                || [Fact::Prompt, Fact::Reply, Fact::Plan].iter().any(takes)
        };
        let rules = profile.status.event.iter().chain(&own.event);
        Self {
            profile,
            rules: rules.filter(tells_of_turn).collect(),
            skip_line_finders: own.skip_lines_containing.iter().map(Finder::new).collect(),
            keep_line_finders: own.keep_lines_containing.iter().map(Finder::new).collect(),
            zone,
        }
    }

    /// Parses one line of JSON. `None` if it is skipped, invalid, or says nothing about a turn.
    pub fn parse_line(&self, line: &[u8]) -> Option<TranscriptEntry> {
        let has_any = |marks: &[Finder]| marks.iter().any(|mark| mark.find(line).is_some());
        if has_any(&self.skip_line_finders) && !has_any(&self.keep_line_finders) {
            return None;
        }
        self.parse_record(&parse_json_leniently(line)?)
    }

    /// Applies the rules to one record. `None` if it says nothing about a turn.
    pub fn parse_record(&self, record: &Value) -> Option<TranscriptEntry> {
        let mut found: Option<TranscriptEntry> = None;
        for rule in self.rules.iter().filter(|rule| rule.applies_to(record)) {
            let take = |fact| first_string_at_pointers(record, rule.fact_pointers.get(&fact)?);
            let prompt = take(Fact::Prompt).map(|prompt| self.strip_markup(prompt));
            let reply = take(Fact::Reply).filter(|reply| !reply.trim().is_empty());
            let outcome = rule
                .outcome
                .or(rule.means_prompt_blocked.then_some(Outcome::Refused));
            let plan = take(Fact::Plan);
            let has_text = prompt.is_some() || reply.is_some() || plan.is_some();
            if !has_text && outcome.is_none() && !rule.is_prompt_record {
                continue;
            }
            let entry = found.get_or_insert_default();
            entry.prompt = prompt.or(entry.prompt.take());
            if rule.is_prompt_record {
                entry.prompt.get_or_insert_default();
            }
            entry.reply = reply.or(entry.reply.take());
            entry.plan = plan.or(entry.plan.take());
            entry.outcome = entry.outcome.max(outcome);
            entry.agent_may_retry |= rule.agent_may_retry;
            entry.failure_cause = take(Fact::Cause).or(entry.failure_cause.take());
        }
        let mut entry = found?;
        // An agent can record an error as if the model had said it.
        if entry.reply == entry.failure_cause {
            entry.reply = None;
        }
        let pointer = self.profile.transcript.time_pointer.as_ref();
        entry.time = match pointer.and_then(|pointer| json_lookup(record, pointer)) {
            Some(Value::String(text)) => self.parse_time(&text),
            Some(Value::Number(count)) => count.as_f64().map(|count| {
                let unit = if count > MAX_TIMESTAMP_SECONDS {
                    1000.0
                } else {
                    1.0
                };
                count / unit
            }),
            _ => None,
        };
        Some(entry)
    }

    /// Strips the agent's own markup from a prompt.
    fn strip_markup(&self, mut prompt: String) -> String {
        for rule in &self.profile.transcript.rewrite {
            prompt = rule
                .text
                .replace_all(&prompt, &rule.replacement)
                .into_owned();
        }
        prompt
    }

    fn parse_time(&self, text: &str) -> Option<f64> {
        let local = || {
            let time: jiff::civil::DateTime = text.parse().ok()?;
            self.zone.to_timestamp(time).ok()
        };
        let time = text.parse::<jiff::Timestamp>().ok().or_else(local)?;
        Some(time.as_millisecond() as f64 / 1000.0)
    }

    /// Returns a parser for a plain text transcript, or `None` if the profile's transcript is JSON.
    pub fn text_log_parser(&'a self) -> Option<TextLogParser<'a>> {
        Some(TextLogParser {
            reader: self,
            prompt_prefixes: self.profile.transcript.prompt.as_ref()?,
            reply_prefixes: self.profile.status.watched_files.last()?.reply.as_ref()?,
            prompt: Vec::new(),
            has_prompt: false,
            reply: Vec::new(),
        })
    }
}

/// Parses JSON leniently. It tolerates a byte order mark, invalid UTF-8, and the lone surrogates that
/// JavaScript leaves when it cuts a string.
pub fn parse_json_leniently(bytes: &[u8]) -> Option<Value> {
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

/// The first string found at any of the JSON pointers, which are separated by ` | `.
fn first_string_at_pointers(record: &Value, pointers: &str) -> Option<String> {
    pointers
        .split(" | ")
        .find_map(|pointer| match json_lookup(record, pointer)? {
            Value::String(text) => Some(text),
            _ => None,
        })
}

/// Parses a plain text log backwards. Each request in the log repeats the conversation and ends with its
/// prompt.
pub struct TextLogParser<'a> {
    reader: &'a TranscriptParser<'a>,
    prompt_prefixes: &'a LogMessagePrefixes,
    reply_prefixes: &'a LogMessagePrefixes,
    /// The prompt's lines so far, last line first.
    prompt: Vec<String>,
    /// Whether the prompt is complete, so that the request's earlier lines are skipped.
    has_prompt: bool,
    /// The reply's lines so far, last line first.
    reply: Vec<String>,
}

impl TextLogParser<'_> {
    /// Takes the next line, going backwards. Returns an entry on reaching the header of a prompt or a
    /// reply.
    pub fn parse_previous_line(&mut self, line: &[u8]) -> Option<TranscriptEntry> {
        let line = String::from_utf8_lossy(line);
        let line = line.trim_end_matches(['\r', '\n']);
        let join = |lines: &mut Vec<String>| {
            let lines: Vec<String> = lines.drain(..).rev().collect();
            lines.join("\n")
        };
        if let Some(time) = line.strip_prefix(&self.prompt_prefixes.header_prefix) {
            self.has_prompt = false;
            self.reply.clear();
            return Some(TranscriptEntry {
                prompt: Some(self.reader.strip_markup(join(&mut self.prompt))),
                time: self.reader.parse_time(time),
                ..TranscriptEntry::default()
            });
        }
        if let Some(time) = line.strip_prefix(&self.reply_prefixes.header_prefix) {
            return Some(TranscriptEntry {
                reply: Some(join(&mut self.reply)).filter(|reply| !reply.is_empty()),
                time: self.reader.parse_time(time),
                ..TranscriptEntry::default()
            });
        }
        match line.strip_prefix(&self.prompt_prefixes.line_prefix) {
            _ if self.has_prompt => {}
            Some(text) => self.prompt.push(text.to_owned()),
            None if !self.prompt.is_empty() => self.has_prompt = true,
            None => {
                let text = line.strip_prefix(&self.reply_prefixes.line_prefix);
                self.reply.extend(text.map(str::to_owned));
            }
        }
        None
    }
}

/// Builds a turn from its records, from the last back to the first.
#[derive(Default)]
pub struct TurnBuilder {
    turn: Turn,
    /// The turn's last plan.
    plan: Option<String>,
}

impl TurnBuilder {
    /// Adds the next older record, found at `offset` in the file. Returns the turn once its prompt is
    /// reached.
    pub fn add(&mut self, entry: TranscriptEntry, offset: u64) -> Option<Turn> {
        let turn = &mut self.turn;
        if entry.agent_may_retry && turn.outcome.is_some() {
            return None;
        }
        turn.reply = turn.reply.take().or(entry.reply);
        self.plan = self.plan.take().or(entry.plan);
        turn.outcome = turn.outcome.max(entry.outcome);
        turn.cause = entry.failure_cause.or(turn.cause.take());
        turn.last_time = turn.last_time.or(entry.time);
        turn.time = entry.time.or(turn.time);
        turn.prompt = entry.prompt?;
        turn.offset = offset;
        self.finish()
    }

    /// Returns the turn built so far, and resets the builder. `None` if it is empty, or only a slash
    /// command that had no reply and did not fail.
    pub fn finish(&mut self) -> Option<Turn> {
        let Self { mut turn, plan } = std::mem::take(self);
        if let Some(plan) = plan {
            turn.reply = Some(reply_with_plan(&turn.reply.unwrap_or_default(), &plan));
        }
        let first_word = turn.prompt.split_whitespace().next();
        let is_prompt = first_word.is_some_and(|word| word.rfind('/') != Some(0));
        let has_result = turn.reply.is_some() || turn.outcome > Some(Outcome::Completed);
        (is_prompt || has_result).then_some(turn)
    }
}
