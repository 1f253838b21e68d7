//! Describes an agent's built-in commands, and the user's own commands and skills.

use std::path::{Path, PathBuf};

use super::PlaceholderValues;
use super::profile::{BuiltInCommand, CommandDiscoveryRule, Pattern, Profile};
use crate::protocol::{AgentCommand, DefinedIn};

/// Expands path templates, and says whether each path is the project's or the user's. `{parents}` expands
/// to each folder from the repository's root down to the working folder.
pub fn expand_paths(templates: &[String], values: &PlaceholderValues) -> Vec<(PathBuf, DefinedIn)> {
    let folder = |name| PathBuf::from(values.expand(name).unwrap_or_default());
    let (cwd, project) = (folder("{cwd}"), folder("{project}"));
    let mut parents: Vec<_> = cwd
        .ancestors()
        .take_while(|folder| folder.starts_with(&project))
        .collect();
    parents.reverse();
    let mut places = Vec::new();
    for template in templates {
        if let Some(rest) = template.strip_prefix("{parents}/") {
            let paths = parents.iter().map(|folder| folder.join(rest));
            places.extend(paths.map(|path| (path, DefinedIn::Project)));
        } else if let Some(path) = values.expand(template) {
            let in_project = template.starts_with("{project}") || template.starts_with("{cwd}");
            let origin = if in_project {
                DefinedIn::Project
            } else {
                DefinedIn::Home
            };
            places.push((path.into(), origin));
        }
    }
    places
}

/// A file that may hold a command or a skill.
pub struct CommandFile<'a> {
    pub rule: &'a CommandDiscoveryRule,
    /// The file's path, relative to the folder that was searched.
    pub path: &'a Path,
    pub text: &'a str,
    /// The name of the plugin that contains the file, if any.
    pub plugin: Option<&'a str>,
    pub origin: DefinedIn,
}

impl CommandFile<'_> {
    /// The command that this file defines, or `None` if the agent would not offer it.
    pub fn parse_command(&self) -> Option<AgentCommand> {
        let rule = self.rule;
        let hides = |(key, values): (&String, &Pattern)| {
            self.metadata_field(key)
                .is_some_and(|value| values.matches_whole(&value.to_lowercase()))
        };
        if rule.hidden_by_front_matter.iter().any(hides)
            || rule
                .required_front_matter_fields
                .iter()
                .any(|key| self.metadata_field(key).is_none())
        {
            return None;
        }
        if rule.needs_front_matter && !self.text.starts_with("---") {
            return None;
        }
        let mut name = self.name()?;
        if let Some((plugin, joint)) = self.plugin.zip(rule.plugin_name_separator.as_ref()) {
            let own = format!("{plugin}{joint}");
            name = format!("{own}{}", name.strip_prefix(&own).unwrap_or(&name));
        }
        let description = self.metadata_field("description").unwrap_or_default();
        let mut command = rule.build_command(&name, &description, self.text, self.origin)?;
        command.arguments = self.metadata_field("argument-hint").or(command.arguments);
        Some(command)
    }

    fn name(&self) -> Option<String> {
        let rule = self.rule;
        let inside = if rule.uses_front_matter_name {
            self.metadata_field("name")
        } else {
            None
        };
        let mut name = inside.or_else(|| self.name_by_path())?;
        if let Some(space) = &rule.space_replacement {
            name = name.replace(' ', space);
        }
        Some(if rule.lowercase {
            name.to_lowercase()
        } else {
            name
        })
    }

    fn name_by_path(&self) -> Option<String> {
        if self.path.ends_with("SKILL.md") {
            return Some(self.path.parent()?.file_name()?.to_str()?.to_owned());
        }
        let separator = self.rule.separator.as_deref().unwrap_or(":");
        Some(
            self.path
                .with_extension("")
                .to_str()?
                .replace('/', separator),
        )
    }

    /// Reads a field of a TOML file, or of any other file's front matter.
    fn metadata_field(&self, key: &str) -> Option<String> {
        if self.path.extension()? == "toml" {
            toml_field(self.text, key)
        } else {
            front_matter_field(self.text, key)
        }
    }
}

impl CommandDiscoveryRule {
    /// Builds a command of this kind. `None` if its name could not be typed as a command.
    pub fn build_command(
        &self,
        name: &str,
        about: &str,
        body: &str,
        origin: DefinedIn,
    ) -> Option<AgentCommand> {
        let takes_arguments = ["$ARGUMENTS", "$1", "{{args}}"]
            .iter()
            .any(|mark| body.contains(mark));
        is_valid_command_name(name).then(|| AgentCommand {
            text: format!("{}{name}", self.prefix),
            description: to_single_line(about).unwrap_or_default(),
            arguments: takes_arguments.then(|| "arguments".into()),
            warning: None,
            origin,
        })
    }
}

/// Sorts and deduplicates the discovered commands, and adds the built-in ones, which win if names clash.
pub fn add_built_in_commands(profile: &Profile, mut found: Vec<AgentCommand>) -> Vec<AgentCommand> {
    found.sort_by(|a, b| (&a.text, a.origin).cmp(&(&b.text, b.origin)));
    found.dedup_by(|a, b| a.text == b.text);
    found.retain(|AgentCommand { text, .. }| {
        !profile.commands.contains_key(text) && !profile.reserved_commands.contains(text)
    });
    let own = profile.commands.iter();
    found.extend(own.map(|(text, command)| describe_built_in(text, command)));
    found
}

fn describe_built_in(text: &str, command: &BuiltInCommand) -> AgentCommand {
    let (description, arguments, warning) = match command {
        BuiltInCommand::About(about) => (about.clone(), None, None),
        BuiltInCommand::Full(full) => (
            full.description.clone(),
            full.arguments.clone(),
            full.warning.clone(),
        ),
    };
    AgentCommand {
        text: text.to_owned(),
        description,
        arguments,
        warning,
        origin: DefinedIn::BuiltIn,
    }
}

fn is_valid_command_name(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with('.')
        && !name.contains(|c: char| c.is_whitespace() || c.is_control())
}

fn toml_field(text: &str, key: &str) -> Option<String> {
    to_single_line(text.parse::<toml::Table>().ok()?.get(key)?.as_str()?)
}

/// Reads a front matter field: the key's line and the indented lines after it. No YAML parser is used,
/// because agents accept invalid YAML such as `argument-hint: [a] [b]`.
fn front_matter_field(text: &str, key: &str) -> Option<String> {
    let (head, _) = text.strip_prefix("---")?.split_once("\n---")?;
    let (_, rest) = head.split_once(&format!("\n{key}:"))?;
    let mut lines = rest.lines();
    let first = lines
        .next()
        .map(str::trim)
        .filter(|first| !matches!(first.trim_end_matches(['-', '+']), ">" | "|"));
    let value = first
        .into_iter()
        .chain(lines.take_while(|line| line.starts_with(' ')))
        .collect::<Vec<_>>()
        .join(" ");
    let value = value.trim();
    to_single_line(
        ['"', '\'']
            .iter()
            .find_map(|quote| value.strip_prefix(*quote)?.strip_suffix(*quote))
            .unwrap_or_else(|| {
                value
                    .split_once(" #")
                    .map_or(value, |(value, _comment)| value)
            }),
    )
}

fn to_single_line(text: &str) -> Option<String> {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    Some(
        words
            .chars()
            .filter(|c| !c.is_control())
            .take(300)
            .collect(),
    )
    .filter(|line: &String| !line.is_empty())
}
