//! What an agent has said about its model, its context and its conversation.

use std::collections::BTreeMap;

use regex_lite::Captures;
use serde_json::Value;

use super::profile::{EventRule, Fact, Reporting};
use crate::persist::handover::FactsHandover;
use crate::protocol::Limit;

/// The regex group names that title and screen rules may use, with the fact that each captures.
const CAPTURE_GROUPS: [(&str, Fact); 9] = [
    ("model", Fact::Model),
    ("percent", Fact::Percent),
    ("left", Fact::Left),
    ("tokens", Fact::Tokens),
    ("window", Fact::Window),
    ("session", Fact::Session),
    ("conversation", Fact::Conversation),
    ("asking", Fact::Asking),
    ("cause", Fact::Cause),
];

/// How many of the latest prompts have their reply kept.
const MAX_KEPT_REPLIES: usize = 8;

/// What an agent has reported about its model, context usage, limits and conversation.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub model: Option<String>,
    /// The reported percentage of the context window that is used.
    percent: Option<f64>,
    /// The number of tokens in the context.
    pub tokens: Option<u64>,
    /// The size of the context window, in tokens.
    pub(super) window: Option<f64>,
    /// The number of running background tasks.
    pub background: Option<u32>,
    /// The session's cost, in US dollars.
    pub cost: Option<f64>,
    /// The account's usage limits.
    pub limits: Vec<Limit>,
    /// When the limit that last refused a prompt resets, if the refusal said so.
    limit_resets_at: Option<i64>,
    /// The session id, as used in the names of the agent's files.
    pub session: Option<String>,
    /// A conversation id that the agent can resume.
    pub conversation: Option<String>,
    /// The working folder that the agent has reported.
    pub folder: Option<std::path::PathBuf>,
    /// What the open approval or question asks for.
    pub asking: Option<String>,
    /// The agent's explanation of why a turn did not complete. Held until it is passed to the turn tracker.
    pub(super) cause: Option<String>,
    /// The text of the agent's latest reply.
    pub reply: String,
    /// How many replies have been seen.
    pub replies: u64,
    /// The first line of the latest reply, without Markdown marks.
    pub headline: Option<String>,
    /// Whether a rule that is not a fallback has named the model. Fallback rules are then ignored.
    has_primary_source: bool,
    /// How many prompts the transcript has shown.
    pub prompts: u64,
    /// The last reply to each recent prompt, keyed by the prompt's number.
    replies_by_prompt: BTreeMap<u64, String>,
}

impl Facts {
    pub(super) fn export(&self) -> FactsHandover {
        let facts = self.clone();
        FactsHandover {
            model: facts.model,
            context_percent: facts.percent,
            tokens: facts.tokens,
            window: facts.window,
            background: facts.background,
            cost: facts.cost,
            limits: facts.limits,
            resets: facts.limit_resets_at,
            session: facts.session,
            conversation: facts.conversation,
            folder: facts.folder,
            asking: facts.asking,
            reply: facts.reply,
            replies: facts.replies,
            headline: facts.headline,
            has_own_report: facts.has_primary_source,
            prompts: facts.prompts,
            answers: facts.replies_by_prompt,
        }
    }

    pub(super) fn import(facts: FactsHandover) -> Self {
        Self {
            model: facts.model,
            percent: facts.context_percent,
            tokens: facts.tokens,
            window: facts.window,
            background: facts.background,
            cost: facts.cost,
            limits: facts.limits,
            limit_resets_at: facts.resets,
            session: facts.session,
            conversation: facts.conversation,
            folder: facts.folder,
            asking: facts.asking,
            cause: None,
            reply: facts.reply,
            replies: facts.replies,
            headline: facts.headline,
            has_primary_source: facts.has_own_report,
            prompts: facts.prompts,
            replies_by_prompt: facts.answers,
        }
    }

    /// The reply to the first prompt that came after the given counts of prompts and replies. The latest
    /// reply may be the wrong one: the previous can be written late, and the next can follow at once.
    pub fn reply_after(&self, prompts: u64, replies: u64) -> Option<&String> {
        if self.prompts == 0 {
            return (self.replies > replies).then_some(&self.reply);
        }
        self.replies_by_prompt
            .range(prompts + 1..)
            .next()
            .map(|(_, reply)| reply)
    }

    /// The time at which all exhausted usage limits will have reset, in seconds since 1970.
    pub fn resets_at(&self) -> Option<i64> {
        let spent = self
            .limits
            .iter()
            .filter(|limit| limit.used_percent >= 100.0);
        spent
            .filter_map(|limit| limit.resets_at)
            .chain(self.limit_resets_at)
            .max()
    }

    /// The percentage of the context window that is used, as reported or else computed from the tokens.
    pub fn percent(&self) -> Option<u8> {
        let worked_out =
            || Some(self.tokens? as f64 / self.window.filter(|window| *window > 0.0)? * 100.0);
        self.percent
            .or_else(worked_out)
            .map(|percent| percent.round().clamp(0.0, 100.0) as u8)
    }

    /// Stores the facts that the named groups of a match captured.
    pub(super) fn update_from_captures(&mut self, groups: &Captures) {
        for (name, fact) in CAPTURE_GROUPS {
            if let Some(found) = groups.name(name) {
                self.set(fact, Some(found.as_str().trim().to_owned()));
            }
        }
    }

    /// Stores the facts that a matching rule extracts from an event.
    pub(super) fn update_from_event(&mut self, rule: &EventRule, event: &Value) {
        if rule.fallback && self.has_primary_source {
            return;
        }
        self.has_primary_source |=
            !rule.fallback && rule.take.keys().any(|fact| *fact == Fact::Model);
        // The session comes first, since a new one forgets the other facts.
        for (fact, pointer) in rule.take.iter().rev() {
            match json_lookup(event, pointer) {
                Some(Value::Null) => self.set(*fact, None),
                Some(value) => self.set(*fact, Some(value_to_text(&value))),
                None => {}
            }
        }
        if !rule.limits.is_empty() {
            self.limits = rule
                .limits
                .iter()
                .filter_map(|limit| limit.read(event))
                .collect();
        }
        self.prompts += u64::from(rule.prompt);
        if rule.resumable && self.session.is_some() {
            self.conversation.clone_from(&self.session);
        }
        if rule.forget_context {
            (self.percent, self.tokens) = (None, None);
        }
    }

    /// Adds a line from a plain text log to the current reply, or starts a new reply with it.
    pub(super) fn add_logged_reply_line(&mut self, line: &str, continues: bool) {
        if continues {
            self.reply.push('\n');
        } else {
            self.reply.clear();
            self.replies += 1;
            self.headline = None;
        }
        self.headline = self.headline.take().or_else(|| headline(line));
        self.reply.push_str(line);
    }

    fn set(&mut self, fact: Fact, text: Option<String>) {
        let number = text.as_deref().and_then(parse_number);
        // Ids are used in paths and command lines, so only safe characters are accepted.
        let id = || {
            text.clone().filter(|id| {
                !id.starts_with('-')
                    && !id.is_empty()
                    && id
                        .chars()
                        .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
            })
        };
        match fact {
            Fact::Model => self.model = text.map(|name| one_line(&name, 80)),
            Fact::Asking => self.asking = text.map(|words| one_line(&words, 500)),
            Fact::Cause => self.cause = text.map(|words| one_line(&words, 200)),
            Fact::Folder => self.folder = text.filter(|it| it.starts_with('/')).map(Into::into),
            Fact::Percent => self.percent = number,
            Fact::Left => self.percent = number.map(|left| 100.0 - left),
            Fact::Tokens => self.tokens = number.map(|tokens| tokens as u64),
            Fact::Window => self.window = number,
            Fact::Cost => self.cost = number,
            Fact::Resets => self.limit_resets_at = number.map(|seconds| seconds as i64),
            Fact::Background => self.background = number.map(|count| count as u32),
            Fact::Session => {
                let session = id().or_else(|| self.session.clone());
                if self.session.is_some() && session != self.session {
                    (self.conversation, self.percent, self.tokens) = (None, None, None);
                    self.headline = None;
                }
                self.session = session;
            }
            Fact::Conversation => self.conversation = id(),
            Fact::Prompt => {}
            Fact::Reply => {
                if let Some(reply) = text {
                    self.headline = headline(&reply);
                    self.replies_by_prompt.insert(self.prompts, reply.clone());
                    if self.replies_by_prompt.len() > MAX_KEPT_REPLIES {
                        self.replies_by_prompt.pop_first();
                    }
                    self.reply = reply;
                    self.replies += 1;
                }
            }
        }
    }
}

impl Reporting {
    pub(super) fn rules_for(&self, event: &Value) -> impl Iterator<Item = &EventRule> {
        self.event.iter().filter(|rule| rule.applies_to(event))
    }
}

impl super::profile::LimitRule {
    fn read(&self, event: &Value) -> Option<Limit> {
        let at = |pointer: &str| json_lookup(event, pointer)?.as_f64();
        Some(Limit {
            window_minutes: self.minutes.parse().ok().or_else(|| at(&self.minutes))? as u64,
            used_percent: at(&self.percent)?.clamp(0.0, 100.0),
            resets_at: at(&self.resets).map(|seconds| seconds as i64),
        })
    }
}

impl EventRule {
    /// Whether the event meets all of the rule's conditions. A missing value is matched as empty text.
    pub(super) fn applies_to(&self, event: &Value) -> bool {
        self.when.iter().all(|(pointer, wanted)| {
            wanted.matches_whole(
                &json_lookup(event, pointer)
                    .as_ref()
                    .map(value_to_text)
                    .unwrap_or_default(),
            )
        })
    }
}

fn one_line(text: &str, max_chars: usize) -> String {
    let spaced = text
        .trim()
        .chars()
        .map(|c| if c.is_whitespace() { ' ' } else { c });
    spaced.filter(|c| !c.is_control()).take(max_chars).collect()
}

fn headline(reply: &str) -> Option<String> {
    let has_words = |line: &&str| line.contains(char::is_alphanumeric) && !line.starts_with("```");
    let line = reply.lines().map(str::trim).find(has_words)?;
    let line = match line.split_once(' ') {
        Some((mark, rest)) if mark.chars().all(|c| "#>*-".contains(c)) => rest,
        _ => line,
    };
    Some(one_line(line, 200).replace("**", "").replace('`', ""))
}

/// Parses a number such as `64,000`, `2.5k` or `1.2M`.
fn parse_number(text: &str) -> Option<f64> {
    let text = text
        .replace(',', "")
        .replace(['k', 'K'], "e3")
        .replace('M', "e6");
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

/// Evaluates an extended JSON pointer. `-1` is a list's last item, `-2` the one before, and `*` joins the
/// results from all items with newlines. Pointers separated by ` + ` are summed, and a number is a literal.
pub(super) fn json_lookup(event: &Value, pointer: &str) -> Option<Value> {
    if let Ok(number) = pointer.parse::<u64>() {
        return Some(number.into());
    }
    if pointer.contains(" + ") {
        let terms = pointer.split(" + ");
        let numbers = terms.filter_map(|term| json_lookup(event, term)?.as_u64());
        return numbers.reduce(u64::saturating_add).map(Value::from);
    }
    if let Some((list, tail)) = pointer
        .split_once("/-")
        .filter(|(list, _)| !list.contains("/*"))
    {
        let (count, rest) = tail.split_at(tail.find('/').unwrap_or(tail.len()));
        if let Ok(count) = count.parse::<usize>() {
            let items = event.pointer(list)?.as_array()?;
            return json_lookup(items.get(items.len().checked_sub(count)?)?, rest);
        }
    }
    let Some((list, rest)) = pointer.split_once("/*") else {
        return event.pointer(pointer).cloned();
    };
    let parts: Vec<String> = event
        .pointer(list)?
        .as_array()?
        .iter()
        .filter_map(|item| json_lookup(item, rest))
        .map(|part| value_to_text(&part))
        .collect();
    (!parts.is_empty()).then(|| parts.join("\n").into())
}

fn value_to_text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}
