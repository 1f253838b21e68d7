//! Follows the settings that can change while an agent runs, such as its mode and model, and turns them
//! into flags for a restart.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Choice;
use super::facts::{Facts, json_lookup};
use super::profile::{ChoiceRule, ChoiceSource, LaunchConfig};
use super::wrapper::Wrapper;

/// The longest value of a choice that is kept, in bytes.
const MAX_VALUE_BYTES: usize = 200;

impl Facts {
    /// Stores the choices that an event states.
    pub(super) fn update_choices(&mut self, rules: &LaunchConfig, event: &Value) {
        for (name, rule) in &rules.choices {
            let found = (rule.pointers.iter()).find_map(|pointer| json_lookup(event, pointer));
            if let Some(Value::String(value)) = found {
                self.set_choice(name, &value);
            }
        }
    }

    pub(super) fn set_choice(&mut self, name: &str, value: &str) {
        if value.len() <= MAX_VALUE_BYTES && !value.contains(char::is_control) {
            self.choices.insert(name.to_owned(), value.to_owned());
        }
    }
}

impl ChoiceRule {
    /// The choice's present value, if the agent has shown it in this run.
    pub fn value<'a>(&self, name: &str, facts: &'a Facts) -> Option<&'a str> {
        match self.source {
            Some(ChoiceSource::Model) => facts.model.as_deref(),
            None => facts.choices.get(name).map(String::as_str),
        }
    }

    /// Whether the choice decides what the agent may do without asking.
    pub fn governs_permissions(&self) -> bool {
        self.widening_flags.is_some()
    }

    /// The arguments that start the agent with this value, or `None` if there are none. An empty `pass` leaves
    /// the value to the conversation, so it needs one.
    fn arguments_for(&self, value: &str, has_conversation: bool) -> Option<Vec<String>> {
        if let Some(line) = self.arguments_by_value.get(value) {
            return shlex::split(line);
        }
        let words = shlex::split(self.arguments_for_any_value.as_ref()?)?;
        // The value comes from the agent, and may pass through a wrapper's shell.
        let is_plain = value.starts_with(|c: char| c.is_ascii_alphanumeric())
            && (value.chars()).all(|c| c.is_ascii_alphanumeric() || "-_./:@[]".contains(c));
        let fill = |word: &String| word.replace("{value}", value);
        let is_usable = if words.is_empty() {
            has_conversation || !self.governs_permissions()
        } else {
            is_plain
        };
        is_usable.then(|| words.iter().map(fill).collect())
    }

    /// Whether a flag, with its value after a space, sets this choice.
    fn is_set_by(&self, flag: &str) -> bool {
        self.is_widened_by(flag) || (self.flags.iter()).any(|it| it.matches_whole(flag))
    }

    fn is_widened_by(&self, flag: &str) -> bool {
        (self.widening_flags.iter()).any(|it| it.matches_whole(flag))
    }
}

impl LaunchConfig {
    /// Replaces the flags of the first start with those for the agent's present `choices`. Returns what
    /// the user should be told.
    pub(super) fn apply_choices(
        &self,
        arguments: &mut Vec<String>,
        choices: &BTreeMap<String, Choice>,
        wrapper: &Wrapper,
        has_conversation: bool,
    ) -> Vec<String> {
        let (mut notes, mut added) = (Vec::new(), Vec::new());
        for (name, rule) in &self.choices {
            // A flag that is given twice can be an error.
            if let Some(flag) = self.flag_fixed_by(wrapper, rule) {
                if let Some(choice) = choices.get(name).filter(|it| it.has_changed()) {
                    notes.push(format!(
                        "its {name} was {}, and its wrapper has started it with {flag}",
                        choice.now
                    ));
                }
                continue;
            }
            let choice = choices.get(name);
            let replacement =
                choice.and_then(|choice| rule.arguments_for(&choice.now, has_conversation));
            let has_changed = choice.is_some_and(Choice::has_changed);
            let mut rest = arguments.clone();
            let given = self.take_flags(&mut rest, |flag| rule.is_set_by(flag));
            if let Some(replacement) = replacement {
                let may_be_outdated = !given.is_empty() && !rule.flags_take_aliases;
                if rule.is_always_passed || has_changed || may_be_outdated {
                    *arguments = rest;
                    added.extend(replacement);
                }
                continue;
            }
            let dropped = self.take_flags(arguments, |flag| rule.is_widened_by(flag));
            if !dropped.is_empty() {
                let flags = dropped.join(" ");
                notes.push(format!(
                    "started without {flags}, since the agent's {name} could not be carried over"
                ));
            } else if let Some(choice) = choice.filter(|_| has_changed && rule.file.is_none()) {
                notes.push(format!("no flag brings back the {name} {}", choice.now));
            }
        }
        // They go first, so that a flag which has lost its value cannot take them.
        arguments.splice(..0, added);
        notes
    }

    /// Says why a restart could give the agent more permissions than it has now, if it could.
    pub fn restart_obstacle(
        &self,
        choices: &BTreeMap<String, Choice>,
        wrapper: &Wrapper,
    ) -> Option<String> {
        let mut rules = (self.choices.iter()).filter(|(_, rule)| rule.governs_permissions());
        rules.find_map(|(name, rule)| {
            let now = &choices.get(name).filter(|it| it.has_changed())?.now;
            let flag = self.flag_fixed_by(wrapper, rule)?;
            Some(format!(
                "its {name} is now {now}, and its wrapper would start it with {flag}"
            ))
        })
    }

    /// The flag with which a wrapper itself sets a choice.
    fn flag_fixed_by(&self, wrapper: &Wrapper, rule: &ChoiceRule) -> Option<String> {
        self.take_flags(&mut wrapper.added_arguments.clone(), |flag| {
            rule.is_set_by(flag)
        })
        .pop()
    }
}
