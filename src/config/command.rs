//! Custom commands and saved prompts: named text with `{{placeholders}}`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use serde::Deserialize;

use super::{Chord, CustomCommand};
use crate::protocol::{Otherwise, ShellCheck, Step};

/// A placeholder, or the four braces that stand for two.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\{\{\{\{|\{\{ *([^\s{}:"'.,()][^\n{}:"'.,()]*?) *\}\}"#).expect("a valid pattern")
});

impl CustomCommand {
    pub fn prompt(name: &str, text: &str) -> Self {
        Self {
            name: name.to_owned(),
            steps: vec![text.into()],
            ..Self::default()
        }
    }

    pub fn is_for(&self, profile: Option<&str>) -> bool {
        let named = |name: &str| {
            self.agents
                .iter()
                .any(|agent| agent.eq_ignore_ascii_case(name))
        };
        self.agents.is_empty() || profile.is_some_and(named)
    }

    /// Its steps on one line.
    pub fn text(&self) -> String {
        self.steps
            .iter()
            .map(Step::to_string)
            .collect::<Vec<_>>()
            .join(" → ")
    }

    /// What it has a shell run.
    pub fn checks(&self) -> impl Iterator<Item = &String> {
        self.steps.iter().filter_map(|step| match step {
            Step::Check(check) => Some(&check.command),
            _ => None,
        })
    }

    /// The description, or else the text.
    pub fn summary(&self) -> String {
        match self.description.as_str() {
            "" => self.text(),
            description => description.to_owned(),
        }
    }

    /// The names of its placeholders, each once, in order.
    pub fn placeholders(&self) -> Vec<&str> {
        let mut names = Vec::new();
        let found = self
            .steps
            .iter()
            .filter_map(prompt_of)
            .flat_map(|text| PLACEHOLDER.captures_iter(text));
        for name in found.filter_map(|captures| captures.get(1)) {
            if !names.contains(&name.as_str()) {
                names.push(name.as_str());
            }
        }
        names
    }

    /// The steps with their placeholders filled in. A value is text: braces in it mean nothing.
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

    /// As `fill`, but a placeholder with no value stays as it is.
    pub fn preview(&self, values: &BTreeMap<String, String>) -> Vec<Step> {
        let value = |captures: &Captures| match captures.get(1) {
            Some(name) => values
                .get(name.as_str())
                .map_or(&captures[0], |value| value)
                .to_owned(),
            None => "{{".to_owned(),
        };
        let mut steps = self.steps.clone();
        for text in steps.iter_mut().filter_map(prompt_of_mut) {
            *text = PLACEHOLDER.replace_all(text, value).into_owned();
        }
        steps
    }

    /// Why this command cannot stand beside `others`, if it cannot.
    pub(super) fn clash<'a>(&self, others: impl IntoIterator<Item = &'a Self>) -> Option<String> {
        let share_an_agent = |other: &&Self| {
            self.agents.is_empty() || self.agents.iter().any(|agent| other.is_for(Some(agent)))
        };
        others
            .into_iter()
            .filter(share_an_agent)
            .find_map(|other| match self.key {
                _ if same_name(&self.name, &other.name) => {
                    Some("the name is already in use".to_owned())
                }
                Some(key) if other.key == self.key => {
                    Some(format!("the key {key} already belongs to `{}`", other.name))
                }
                _ => None,
            })
    }
}

/// What a step may send to the agent. Placeholders are filled only there.
fn prompt_of(step: &Step) -> Option<&String> {
    match step {
        Step::Text(text)
        | Step::Check(ShellCheck {
            otherwise: Otherwise::Fix { text, .. },
            ..
        }) => Some(text),
        _ => None,
    }
}

fn prompt_of_mut(step: &mut Step) -> Option<&mut String> {
    match step {
        Step::Text(text)
        | Step::Check(ShellCheck {
            otherwise: Otherwise::Fix { text, .. },
            ..
        }) => Some(text),
        _ => None,
    }
}

/// Whether a person could take one name for the other.
pub(super) fn same_name(a: &str, b: &str) -> bool {
    bare_name(a) == bare_name(b)
}

pub(super) fn bare_name(name: &str) -> String {
    name.trim_start_matches(['/', '$', ' ']).to_lowercase()
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CommandTable {
    name: String,
    text: Option<String>,
    steps: Option<Vec<super::step::Written>>,
    #[serde(default)]
    description: String,
    key: Option<Chord>,
    #[serde(default)]
    agents: Vec<String>,
    #[serde(default)]
    bar: bool,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PromptTable {
    name: String,
    text: String,
    #[serde(default)]
    description: String,
}

impl CommandTable {
    pub fn check(&self) -> Result<CustomCommand, String> {
        let Self {
            name,
            text,
            steps,
            description,
            key,
            agents,
            bar,
        } = self.clone();
        let steps = match (text, steps) {
            (Some(text), None) => vec![Step::Text(text)],
            (None, Some(steps)) => steps
                .into_iter()
                .map(super::step::Written::check)
                .collect::<Result<_, _>>()
                .map_err(|fault| format!("`{name}`: {fault}"))?,
            _ => return Err(format!("`{name}`: give either `text` or `steps`")),
        };
        checked(CustomCommand {
            name,
            description,
            steps,
            key,
            agents,
            bar,
        })
    }
}

impl PromptTable {
    pub fn check(&self) -> Result<CustomCommand, String> {
        let description = self.description.clone();
        checked(CustomCommand {
            description,
            ..CustomCommand::prompt(&self.name, &self.text)
        })
    }
}

fn checked(mut command: CustomCommand) -> Result<CustomCommand, String> {
    command.name = command.name.trim().to_owned();
    // TOML's multi-line strings usually end in a line break that nobody means to send.
    for step in command.steps.iter_mut().filter_map(prompt_of_mut) {
        step.truncate(step.trim_end_matches('\n').len());
    }
    let is_control = |c: char| c.is_control() && c != '\n' && c != '\t';
    let prompts = || command.steps.iter().filter_map(prompt_of);
    let fault = if command.name.is_empty() || command.name.contains(char::is_control) {
        "`name` must be one line of text"
    } else if command.steps.is_empty() || prompts().any(|step| step.trim().is_empty()) {
        "the text is empty"
    } else if prompts()
        .chain(command.checks())
        .any(|step| step.contains(is_control))
    {
        "the text holds a control character"
    } else {
        return Ok(command);
    };
    Err(format!("`{}`: {fault}", command.name))
}
