//! What an agent has said about its model, its context and its conversation.

use std::collections::BTreeMap;

use regex_lite::Captures;
use serde_json::Value;

use super::profile::{EventRule, Fact, StatusRules};
use crate::persist::handover::FactsHandover;
use crate::protocol::Limit;

/// The regex group names that title and screen rules may use, with the fact that each captures.
const FACTS_BY_CAPTURE_GROUP: [(&str, Fact); 9] = [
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
    context_used_percent: Option<f64>,
    /// The number of tokens in the context.
    pub context_tokens: Option<u64>,
    /// The size of the context window, in tokens.
    pub(super) context_window_tokens: Option<f64>,
    /// The number of running background tasks.
    pub background_task_count: Option<u32>,
    /// The session's cost, in US dollars.
    pub cost_usd: Option<f64>,
    /// The account's usage limits.
    pub usage_limits: Vec<Limit>,
    /// When the limit that last refused a prompt resets, if the refusal said so.
    limit_resets_at: Option<i64>,
    /// The same as a local time, until [`Self::resolve_local_reset`] has been given the clock.
    local_reset: Option<super::reset_time::LocalResetTime>,
    /// The session id, as used in the names of the agent's files.
    pub session_id: Option<String>,
    /// A conversation id that the agent can resume.
    pub conversation_id: Option<String>,
    /// Whether a turn has completed in this session, so that there is a conversation to lose.
    pub has_completed_turn: bool,
    /// The working folder that the agent has reported.
    pub folder: Option<std::path::PathBuf>,
    /// The values of the profile's `[launch.keep]` choices, by name. The pane's spec keeps them through a
    /// reload.
    pub(super) choices: BTreeMap<String, String>,
    /// Whether the agent has scheduled a prompt for itself, if it has said. The spec keeps this too.
    pub has_wake_up: Option<bool>,
    /// After a rewind that the transcript does not show yet, the earliest prompt that was taken back, as
    /// the input box showed it.
    pub rewound_prompt: Option<String>,
    /// What the open approval or question asks for.
    pub pending_question: Option<String>,
    /// The agent's explanation of why a turn did not complete. Held until it is passed to the turn tracker.
    pub(super) failure_cause: Option<String>,
    /// The text of the agent's latest reply.
    pub reply: String,
    /// The plan of the latest prompt, which is added to each later reply to that prompt.
    plan: Option<String>,
    /// How many replies have been seen.
    pub reply_count: u64,
    /// The first line of the latest reply, without Markdown marks.
    pub reply_first_line: Option<String>,
    /// Whether a rule that is not a fallback has named the model. Fallback rules are then ignored.
    has_model_from_primary_rule: bool,
    /// How many prompts the transcript has shown.
    pub prompt_count: u64,
    /// Whether the latest of them is history, as in a fork's new file. Nobody waits for its reply.
    pub(super) is_last_prompt_old: bool,
    /// The last reply to each recent prompt, keyed by the prompt's number.
    replies_by_prompt: BTreeMap<u64, String>,
}

impl Facts {
    pub(super) fn export(&self) -> FactsHandover {
        let facts = self.clone();
        FactsHandover {
            model: facts.model,
            context_percent: facts.context_used_percent,
            tokens: facts.context_tokens,
            window: facts.context_window_tokens,
            background: facts.background_task_count,
            cost: facts.cost_usd,
            limits: facts.usage_limits,
            resets: facts.limit_resets_at,
            session: facts.session_id,
            conversation: facts.conversation_id,
            folder: facts.folder,
            rewound_prompt: facts.rewound_prompt,
            has_completed_turn: facts.has_completed_turn,
            asking: facts.pending_question,
            reply: facts.reply,
            replies: facts.reply_count,
            headline: facts.reply_first_line,
            has_own_report: facts.has_model_from_primary_rule,
            prompts: facts.prompt_count,
            answers: facts.replies_by_prompt,
        }
    }

    pub(super) fn import(facts: FactsHandover) -> Self {
        Self {
            model: facts.model,
            context_used_percent: facts.context_percent,
            context_tokens: facts.tokens,
            context_window_tokens: facts.window,
            background_task_count: facts.background,
            cost_usd: facts.cost,
            usage_limits: facts.limits,
            limit_resets_at: facts.resets,
            local_reset: None,
            session_id: facts.session,
            conversation_id: facts.conversation,
            folder: facts.folder,
            choices: BTreeMap::new(),
            has_wake_up: None,
            rewound_prompt: facts.rewound_prompt,
            has_completed_turn: facts.has_completed_turn,
            pending_question: facts.asking,
            failure_cause: None,
            reply: facts.reply,
            plan: None,
            reply_count: facts.replies,
            reply_first_line: facts.headline,
            has_model_from_primary_rule: facts.has_own_report,
            prompt_count: facts.prompts,
            is_last_prompt_old: false,
            replies_by_prompt: facts.answers,
        }
    }

    /// The reply to the first prompt that came after the given counts of prompts and replies. The latest
    /// reply may be the wrong one: the previous can be written late, and the next can follow at once.
    pub fn reply_to_prompt_after(&self, prompts: u64, replies: u64) -> Option<&String> {
        if self.prompt_count == 0 {
            return (self.reply_count > replies).then_some(&self.reply);
        }
        self.replies_by_prompt
            .range(prompts + 1..)
            .next()
            .map(|(_, reply)| reply)
    }

    /// The last line of the latest reply, if it ends in a question mark.
    pub fn closing_question(&self) -> Option<String> {
        self.reply_first_line.as_ref()?;
        let line = self.reply.trim_end().lines().next_back()?;
        let is_question = (line.trim_end_matches(['*', '_', ')', '"'])).ends_with(['?', '？']);
        // A long paragraph is cut at its start, since the question is at its end.
        let sentence = line.rsplit(". ").next().filter(|_| line.len() > 200);
        reply_first_line(sentence.unwrap_or(line)).filter(|_| is_question)
    }

    /// Turns a reset that the agent has just given as a local time into a moment.
    pub fn resolve_local_reset(&mut self, clock: &crate::protocol::Clock) {
        if let Some(local) = self.local_reset.take() {
            self.limit_resets_at = local.to_seconds(clock);
        }
    }

    /// When the agent can go on, in seconds since 1970: the reset that its refusal named, or else the latest
    /// of the exhausted limits.
    pub fn exhausted_limits_reset_at(&self) -> Option<i64> {
        let spent = (self.usage_limits.iter()).filter(|limit| limit.used_percent >= 100.0);
        // A refusal can give its reset without the seconds, which the limit's own figure has.
        let is_same =
            |at: &i64| (self.limit_resets_at).is_none_or(|named| *at < named.saturating_add(60));
        let resets = spent.filter_map(|limit| limit.resets_at).filter(is_same);
        resets.chain(self.limit_resets_at).max()
    }

    /// The percentage of the context window that is used, as reported or else computed from the tokens.
    pub fn context_used_percent(&self) -> Option<u8> {
        let worked_out = || {
            Some(
                self.context_tokens? as f64
                    / self.context_window_tokens.filter(|window| *window > 0.0)?
                    * 100.0,
            )
        };
        self.context_used_percent
            .or_else(worked_out)
            .map(|percent| percent.round().clamp(0.0, 100.0) as u8)
    }

    /// Stores the facts that the named groups of a match captured.
    pub(super) fn update_from_captures(&mut self, groups: &Captures) {
        for (name, fact) in FACTS_BY_CAPTURE_GROUP {
            if let Some(found) = groups.name(name) {
                self.set(fact, Some(found.as_str().trim().to_owned()));
            }
        }
    }

    /// Stores the facts that a matching rule extracts from an event.
    pub(super) fn update_from_event(&mut self, rule: &EventRule, event: &Value) {
        if rule.fallback && self.has_model_from_primary_rule {
            return;
        }
        self.has_model_from_primary_rule |=
            !rule.fallback && rule.fact_pointers.keys().any(|fact| *fact == Fact::Model);
        // A refusal's reset belongs to that refusal, and says nothing about the next.
        if rule.is_prompt_record {
            self.limit_resets_at = None;
            self.rewound_prompt = None;
            self.is_last_prompt_old = false;
        }
        // The session comes first, since a new one forgets the other facts.
        for (fact, pointer) in rule.fact_pointers.iter().rev() {
            match json_lookup(event, pointer) {
                Some(Value::Null) => self.set(*fact, None),
                Some(value) => self.set(*fact, Some(value_to_text(&value))),
                None => {}
            }
        }
        if !rule.limits.is_empty() {
            self.usage_limits = rule
                .limits
                .iter()
                .filter_map(|limit| limit.read(event))
                .collect();
        }
        self.prompt_count += u64::from(rule.is_prompt_record);
        if rule.is_prompt_record || rule.takes_back_reply {
            (self.reply_first_line, self.plan) = (None, None);
        }
        if rule.means_session_resumable && self.session_id.is_some() {
            self.conversation_id.clone_from(&self.session_id);
        }
        if rule.resets_context_usage {
            (self.context_used_percent, self.context_tokens) = (None, None);
        }
    }

    /// Adds a line from a plain text log to the current reply, or starts a new reply with it.
    pub(super) fn add_logged_reply_line(&mut self, line: &str, continues: bool) {
        if continues {
            self.reply.push('\n');
        } else {
            self.reply.clear();
            self.reply_count += 1;
            self.reply_first_line = None;
        }
        self.reply_first_line = self
            .reply_first_line
            .take()
            .or_else(|| reply_first_line(line));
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
            Fact::Model => self.model = text.map(|name| to_single_line(&name, 80)),
            Fact::Asking => self.pending_question = text.map(|words| to_single_line(&words, 500)),
            Fact::Cause => self.failure_cause = text.map(|words| to_single_line(&words, 200)),
            Fact::Folder => self.folder = text.filter(|it| it.starts_with('/')).map(Into::into),
            Fact::WakeUps => self.has_wake_up = number.map(|count| count > 0.0),
            Fact::Percent => self.context_used_percent = number,
            Fact::Left => self.context_used_percent = number.map(|left| 100.0 - left),
            Fact::Tokens => self.context_tokens = number.map(|tokens| tokens as u64),
            Fact::Window => self.context_window_tokens = number,
            Fact::Cost => self.cost_usd = number,
            Fact::Resets => {
                let text = text.unwrap_or_default();
                self.limit_resets_at = text.parse::<f64>().ok().map(|seconds| seconds as i64);
                self.local_reset = super::reset_time::LocalResetTime::find_in(&text);
            }
            Fact::Background => self.background_task_count = number.map(|count| count as u32),
            Fact::Session => {
                let session = id().or_else(|| self.session_id.clone());
                if self.session_id.is_some() && session != self.session_id {
                    self.forget_conversation();
                }
                self.session_id = session;
            }
            Fact::Conversation => self.conversation_id = id(),
            Fact::Prompt => {}
            Fact::Reply => match (text, &self.plan) {
                (Some(reply), Some(plan)) => self.set_reply(reply_with_plan(&reply, plan)),
                (Some(reply), None) => self.set_reply(reply),
                (None, _) => {}
            },
            Fact::Plan => {
                let Some(plan) = text else { return };
                let so_far = self.replies_by_prompt.get(&self.prompt_count);
                let so_far = so_far.map_or("", String::as_str);
                let earlier_plan = self.plan.as_deref().unwrap_or_default();
                let so_far = so_far.strip_suffix(earlier_plan).unwrap_or(so_far);
                self.set_reply(reply_with_plan(so_far, &plan));
                self.plan = Some(plan);
            }
        }
    }

    fn set_reply(&mut self, reply: String) {
        self.reply_first_line = reply_first_line(&reply);
        if !self.is_last_prompt_old {
            self.replies_by_prompt
                .insert(self.prompt_count, reply.clone());
        }
        if self.replies_by_prompt.len() > MAX_KEPT_REPLIES {
            self.replies_by_prompt.pop_first();
        }
        self.reply = reply;
        self.reply_count += 1;
    }

    /// Notes that the turn of this prompt has been taken back, with all later ones.
    pub(super) fn rewind_to(&mut self, prompt: String) {
        self.rewound_prompt = Some(prompt);
        self.reply_first_line = None;
    }

    /// Drops what is known of a conversation that the agent has left.
    pub(super) fn forget_conversation(&mut self) {
        self.has_completed_turn = false;
        self.rewound_prompt = None;
        (self.conversation_id, self.reply_first_line) = (None, None);
        (self.context_used_percent, self.context_tokens) = (None, None);
    }
}

impl StatusRules {
    pub(super) fn rules_matching_event(&self, event: &Value) -> impl Iterator<Item = &EventRule> {
        self.event.iter().filter(|rule| rule.applies_to(event))
    }
}

impl super::profile::UsageWindowFields {
    fn read(&self, event: &Value) -> Option<Limit> {
        let at = |pointer: &str| json_lookup(event, pointer)?.as_f64();
        Some(Limit {
            window_minutes: self
                .minutes_pointer
                .parse()
                .ok()
                .or_else(|| at(&self.minutes_pointer))? as u64,
            used_percent: at(&self.used_percent_pointer)?.clamp(0.0, 100.0),
            resets_at: at(&self.reset_time_pointer).map(|seconds| seconds as i64),
        })
    }
}

impl EventRule {
    /// Whether the event meets all of the rule's conditions. A missing value is matched as empty text.
    pub(super) fn applies_to(&self, event: &Value) -> bool {
        self.conditions.iter().all(|(pointer, wanted)| {
            wanted.matches_whole(
                &json_lookup(event, pointer)
                    .as_ref()
                    .map(value_to_text)
                    .unwrap_or_default(),
            )
        })
    }
}

fn to_single_line(text: &str, max_chars: usize) -> String {
    let spaced = text
        .trim()
        .chars()
        .map(|c| if c.is_whitespace() { ' ' } else { c });
    spaced.filter(|c| !c.is_control()).take(max_chars).collect()
}

/// Joins what the agent said about its plan, which may be nothing, and the plan.
pub(super) fn reply_with_plan(reply: &str, plan: &str) -> String {
    match reply.trim_end() {
        "" => plan.to_owned(),
        reply => format!("{reply}\n\n{plan}"),
    }
}

fn reply_first_line(reply: &str) -> Option<String> {
    let has_words = |line: &&str| line.contains(char::is_alphanumeric) && !line.starts_with("```");
    let line = reply.lines().map(str::trim).find(has_words)?;
    let line = match line.split_once(' ') {
        Some((mark, rest)) if mark.chars().all(|c| "#>*-".contains(c)) => rest,
        _ => line,
    };
    Some(to_single_line(line, 200).replace("**", "").replace('`', ""))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_keeps_its_own_reset_although_another_limit_is_spent() {
        let reset_with = |named, spent| {
            let usage_limits = vec![Limit {
                window_minutes: 10080,
                used_percent: 100.0,
                resets_at: Some(spent),
            }];
            let facts = Facts {
                usage_limits,
                limit_resets_at: named,
                ..Facts::default()
            };
            facts.exhausted_limits_reset_at()
        };
        assert_eq!(reset_with(Some(600), 500_000), Some(600));
        assert_eq!(reset_with(Some(600), 650), Some(650));
        assert_eq!(reset_with(None, 500_000), Some(500_000));
    }
}
