//! The format of a profile. `docs/profiles.md` describes each key.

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
pub use pattern::{Pattern, without_validation};
pub use reporting::*;
pub use running::*;
pub use sending::*;
use serde::Deserialize;
pub use shape::*;
pub use transcript::*;

use crate::protocol::Button;

/// Everything that is specific to one agent: how to launch it, read its status and screen, and send it
/// text.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    /// The profile's name: its file name without `.toml`.
    #[serde(skip)]
    pub name: String,
    /// The shipped profile from which this one inherits its keys.
    pub extends: Option<String>,
    /// The agent's display name, such as "Claude Code".
    pub title: String,
    /// The names of the commands that start this agent.
    pub programs: Vec<String>,
    /// The agent's package names, as given to a runner such as `npx`.
    pub packages: Vec<String>,
    /// The agent version that the profile was tested with.
    #[serde(rename = "tested")]
    pub tested_version: String,
    pub launch: LaunchConfig,
    pub status: StatusRules,
    pub transcript: TranscriptRules,
    #[serde(rename = "box")]
    pub input_box: BoxShape,
    /// How to paste text into the agent and submit it.
    pub send: Arc<SendRules>,
    /// What each button of the bar sends to this agent.
    pub buttons: BTreeMap<Button, ButtonRule>,
    /// Built-in commands, by the name that the agent accepts.
    pub commands: BTreeMap<String, BuiltInCommand>,
    /// Further built-in commands, which are not listed. They run in place of a custom one of the same name.
    #[serde(rename = "reserved")]
    pub reserved_commands: Vec<String>,
    /// Rules for finding the user's custom commands and skills.
    #[serde(rename = "discover")]
    pub command_discovery: Vec<CommandDiscoveryRule>,
    pub plugins: PluginDiscovery,
}

impl Profile {
    /// Whether the profile has a rule that extracts the agent's replies.
    pub fn can_extract_replies(&self) -> bool {
        self.status
            .event
            .iter()
            .any(|rule| rule.fact_pointers.contains_key(&Fact::Reply))
            || self
                .status
                .watched_files
                .iter()
                .any(|file| file.reply.is_some())
    }

    /// Whether the profile can extract prompts, and so split a transcript into turns.
    pub fn can_extract_turns(&self) -> bool {
        let takes_prompt = |rule: &EventRule| rule.fact_pointers.contains_key(&Fact::Prompt);
        let mut rules = self.transcript.event.iter().chain(&self.status.event);
        self.transcript.prompt.is_some() || rules.any(takes_prompt)
    }

    /// Whether any event rule of the profile gives a turn's outcome.
    pub fn has_turn_outcome_rules(&self) -> bool {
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
                    .leave_plan_mode
                    .as_ref()
                    .is_none_or(|off| off.text.as_deref() != Some(text))
        });
        match self.commands.get(name) {
            Some(BuiltInCommand::Full(command))
                if command.starts_turn || command.arguments_are_prompt && has_more =>
            {
                true
            }
            // With arguments, the plan command also submits them as a prompt.
            _ => is_plan && has_more,
        }
    }

    /// Whether the profile describes the agent's input box.
    pub fn describes_input_box(&self) -> bool {
        self.input_box.prompt.is_some()
    }
}
