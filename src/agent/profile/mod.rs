//! The format of a profile. `docs/agents.md` describes each key.

mod discovery;
mod pattern;
mod reporting;
mod running;
mod sending;
mod shape;
mod transcript;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use discovery::*;
pub use pattern::{Pattern, unchecked};
pub use reporting::*;
pub use running::*;
pub use sending::*;
use serde::Deserialize;
pub use shape::*;
pub use transcript::*;

use crate::protocol::Button;

/// All that is particular to one agent.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    /// The file's name, without `.toml`.
    #[serde(skip)]
    pub name: String,
    /// The shipped profile whose keys this one starts from.
    pub extends: Option<String>,
    pub title: String,
    /// The names of the commands that start this agent.
    pub programs: Vec<String>,
    /// Its names for a runner such as `npx`.
    pub packages: Vec<String>,
    /// The version that the profile was tried on.
    pub tested: String,
    pub launch: Launching,
    pub status: Reporting,
    pub transcript: Transcript,
    #[serde(rename = "box")]
    pub input_box: BoxShape,
    pub send: Arc<Sending>,
    pub buttons: BTreeMap<Button, ButtonRule>,
    /// Built-in commands, by the name that the agent accepts.
    pub commands: BTreeMap<String, BuiltIn>,
    pub discover: Vec<Discovery>,
    pub plugins: Plugins,
}

impl Profile {
    pub fn reads_replies(&self) -> bool {
        self.status
            .event
            .iter()
            .any(|rule| rule.take.contains_key(&Fact::Reply))
            || self.status.follow.iter().any(|file| file.reply.is_some())
    }

    pub fn reads_turns(&self) -> bool {
        let takes_prompt = |rule: &EventRule| rule.take.contains_key(&Fact::Prompt);
        let mut rules = self.transcript.event.iter().chain(&self.status.event);
        self.transcript.prompt.is_some() || rules.any(takes_prompt)
    }

    pub fn records_outcomes(&self) -> bool {
        self.transcript
            .event
            .iter()
            .chain(&self.status.event)
            .any(|rule| rule.outcome.is_some())
    }

    /// Whether this text, which starts with a built-in command, starts a turn.
    pub fn starts_turn(&self, text: &str) -> bool {
        let mut words = text.split_whitespace();
        let (name, has_more) = (words.next().unwrap_or_default(), words.next().is_some());
        let is_plan = (self.buttons.get(&Button::Plan)).is_some_and(|rule| {
            rule.text.as_deref() == Some(name)
                && rule
                    .off
                    .as_ref()
                    .is_none_or(|off| off.text.as_deref() != Some(text))
        });
        match self.commands.get(name) {
            Some(BuiltIn::Full(command)) if command.turn || command.prompts && has_more => true,
            // With words after it, the plan command also submits them.
            _ => is_plan && has_more,
        }
    }

    pub fn has_box(&self) -> bool {
        self.input_box.prompt.is_some()
    }
}
