//! Custom commands and saved prompts: named lists of steps whose text may contain `{{placeholders}}`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use serde::Deserialize;

use super::{Chord, CustomCommand};
use crate::protocol::{Otherwise, ShellCheck, ShellText, Step};

/// Matches a `{{name}}` placeholder, or `{{{{`, which is the escape for a literal `{{`.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\{\{\{\{|\{\{ *([^\s{}:"'.,()][^\n{}:"'.,()]*?) *\}\}"#).expect("a valid pattern")
});

impl CustomCommand {
    /// Creates a saved prompt, which is a command with a single text step.
    pub fn prompt(name: &str, text: &str) -> Self {
        Self {
            name: name.to_owned(),
            steps: vec![text.into()],
            ..Self::default()
        }
    }

    /// Whether the command applies to the agent with this profile. A command that names no agents applies
    /// to every pane.
    pub fn is_for(&self, profile: Option<&str>) -> bool {
        let named = |name: &str| {
            self.agents
                .iter()
                .any(|agent| agent.eq_ignore_ascii_case(name))
        };
        self.agents.is_empty() || profile.is_some_and(named)
    }

    /// Joins the steps with arrows, or gives the tool's shell command, for display.
    pub fn text(&self) -> String {
        if let Some(tool) = &self.run {
            return format!("$ {}", ShellText::spell_out(tool));
        }
        self.steps
            .iter()
            .map(Step::to_string)
            .collect::<Vec<_>>()
            .join(" → ")
    }

    /// Returns the shell commands of the check steps.
    pub fn checks(&self) -> impl Iterator<Item = &String> {
        self.steps.iter().filter_map(|step| match step {
            Step::Check(check) => Some(&check.command),
            _ => None,
        })
    }

    /// Returns all that the command gives to a shell: its checks, or its tool.
    pub fn shell_commands(&self) -> impl Iterator<Item = &String> {
        self.checks().chain(&self.run)
    }

    /// Returns the description, or the joined steps if there is no description.
    pub fn summary(&self) -> String {
        match self.description.as_str() {
            "" => self.text(),
            description => description.to_owned(),
        }
    }

    /// Returns the names of the placeholders in order of first use, without duplicates.
    pub fn placeholders(&self) -> Vec<&str> {
        let mut names = Vec::new();
        let found = self
            .steps
            .iter()
            .filter_map(prompt_text)
            .flat_map(|text| PLACEHOLDER.captures_iter(text));
        for name in found.filter_map(|captures| captures.get(1)) {
            if !names.contains(&name.as_str()) {
                names.push(name.as_str());
            }
        }
        names
    }

    /// Returns the steps with their placeholders replaced by `values`, and fails if a value is missing.
    /// Braces inside a value are not expanded.
    pub fn fill(&self, values: &BTreeMap<String, String>) -> Result<Vec<Step>, String> {
        match self
            .placeholders()
            .into_iter()
            .find(|name| !values.contains_key(*name))
        {
            Some(name) => Err(format!("`{}` needs a value for `{name}`", self.name)),
            None => Ok(self.preview(values)),
        }
    }

    /// Like [`Self::fill`], but leaves a placeholder that has no value unchanged.
    pub fn preview(&self, values: &BTreeMap<String, String>) -> Vec<Step> {
        let value = |captures: &Captures| match captures.get(1) {
            Some(name) => values
                .get(name.as_str())
                .map_or(&captures[0], |value| value)
                .to_owned(),
            None => "{{".to_owned(),
        };
        let mut steps = self.steps.clone();
        for text in steps.iter_mut().filter_map(prompt_text_mut) {
            *text = PLACEHOLDER.replace_all(text, value).into_owned();
        }
        steps
    }

    /// Returns an error message if one of `others` has the same name or key, and applies to one of the same
    /// agents.
    pub(super) fn conflict_with<'a>(
        &self,
        others: impl IntoIterator<Item = &'a Self>,
    ) -> Option<String> {
        let share_an_agent = |other: &&Self| {
            self.agents.is_empty() || self.agents.iter().any(|agent| other.is_for(Some(agent)))
        };
        others
            .into_iter()
            .filter(share_an_agent)
            .find_map(|other| match self.key {
                _ if is_same_command_name(&self.name, &other.name) => {
                    Some("the name is already in use".to_owned())
                }
                Some(key) if other.key == self.key => {
                    Some(format!("the key {key} already belongs to `{}`", other.name))
                }
                _ => None,
            })
    }
}

/// Returns the text that a step may send to the agent: a prompt, or a check's `fix`. Placeholders are
/// replaced only in this text, never in a shell command.
fn prompt_text(step: &Step) -> Option<&String> {
    match step {
        Step::Text(text)
        | Step::Check(ShellCheck {
            otherwise: Otherwise::Fix { text, .. },
            ..
        }) => Some(text),
        _ => None,
    }
}

fn prompt_text_mut(step: &mut Step) -> Option<&mut String> {
    match step {
        Step::Text(text)
        | Step::Check(ShellCheck {
            otherwise: Otherwise::Fix { text, .. },
            ..
        }) => Some(text),
        _ => None,
    }
}

/// Whether two command names are equal once they are normalized.
pub(super) fn is_same_command_name(a: &str, b: &str) -> bool {
    normalize_command_name(a) == normalize_command_name(b)
}

/// Normalizes a command name for comparison: lower case, without a leading `/`, `$` or space.
pub(super) fn normalize_command_name(name: &str) -> String {
    name.trim_start_matches(['/', '$', ' ']).to_lowercase()
}

/// A `[[commands]]` table as written in a config file, before validation.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CommandTable {
    name: String,
    /// Shorthand for `steps` with a single prompt.
    text: Option<String>,
    steps: Option<Vec<super::step::RawStep>>,
    /// The shell command of a tool that opens over the pane.
    run: Option<String>,
    #[serde(default)]
    description: String,
    /// The key that runs the command, pressed after the leader.
    key: Option<Chord>,
    /// The profiles that the command applies to. Empty means all.
    #[serde(default)]
    agents: Vec<String>,
    /// Whether the command gets a button in the bar.
    #[serde(default)]
    bar: bool,
}

/// A `[[prompts]]` table as written in a config file, before validation.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PromptTable {
    name: String,
    text: String,
    #[serde(default)]
    description: String,
}

impl CommandTable {
    /// Validates the table and converts it to a command.
    pub fn validate(&self) -> Result<CustomCommand, String> {
        let Self {
            name,
            text,
            steps,
            run,
            description,
            key,
            agents,
            bar,
        } = self.clone();
        let steps = match (text, steps, &run) {
            (Some(text), None, None) => vec![Step::Text(text)],
            (None, None, Some(_)) => Vec::new(),
            (None, Some(steps), None) => steps
                .into_iter()
                .map(super::step::RawStep::validate)
                .collect::<Result<_, _>>()
                .map_err(|message| format!("`{name}`: {message}"))?,
            _ => return Err(format!("`{name}`: give one of `text`, `steps` and `run`")),
        };
        trim_and_validate(CustomCommand {
            name,
            description,
            steps,
            run,
            key,
            agents,
            bar,
        })
    }
}

impl PromptTable {
    /// Validates the table and converts it to a saved prompt.
    pub fn validate(&self) -> Result<CustomCommand, String> {
        let description = self.description.clone();
        trim_and_validate(CustomCommand {
            description,
            ..CustomCommand::prompt(&self.name, &self.text)
        })
    }
}

/// Trims the command's name and prompts, and rejects empty text and control characters.
fn trim_and_validate(mut command: CustomCommand) -> Result<CustomCommand, String> {
    command.name = command.name.trim().to_owned();
    // A multi-line TOML string usually ends in a newline that the user does not mean to send.
    for step in command.steps.iter_mut().filter_map(prompt_text_mut) {
        step.truncate(step.trim_end_matches('\n').len());
    }
    let is_control = |c: char| c.is_control() && c != '\n' && c != '\t';
    let prompts = || command.steps.iter().filter_map(prompt_text);
    let message = if command.name.is_empty() || command.name.contains(char::is_control) {
        "`name` must be one line of text"
    } else if command.steps.is_empty() && command.run.is_none()
        || prompts()
            .chain(&command.run)
            .any(|text| text.trim().is_empty())
    {
        "the text is empty"
    } else if prompts()
        .chain(command.shell_commands())
        .any(|step| step.contains(is_control))
    {
        "the text holds a control character"
    } else {
        return Ok(command);
    };
    Err(format!("`{}`: {message}", command.name))
}
