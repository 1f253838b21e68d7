//! Describes an agent's built-in commands, and the person's own commands and skills.

use std::path::{Path, PathBuf};

use super::profile::{BuiltIn, Discovery, Profile};
use super::{Command, Origin, Values};

/// A folder in which the agent looks for commands or skills.
pub struct CommandFolder<'a> {
    pub folder: PathBuf,
    rule: &'a Discovery,
    origin: Origin,
}

pub fn command_folders<'a>(profile: &'a Profile, values: &Values) -> Vec<CommandFolder<'a>> {
    let mut folders = Vec::new();
    for rule in &profile.discover {
        for template in &rule.folders {
            let in_project = template.starts_with("{project}") || template.starts_with("{cwd}");
            folders.extend(values.fill(template).map(|folder| CommandFolder {
                folder: folder.into(),
                rule,
                origin: if in_project {
                    Origin::Project
                } else {
                    Origin::Home
                },
            }));
        }
    }
    folders
}

impl CommandFolder<'_> {
    /// A glob below the folder.
    pub fn files(&self) -> &str {
        &self.rule.files
    }

    pub fn describe(&self, relative: &Path, text: &str) -> Option<Command> {
        describe(self.rule, relative, text, self.origin)
    }
}

pub fn with_built_in(profile: &Profile, mut found: Vec<Command>) -> Vec<Command> {
    found.sort_by(|a, b| (&a.text, a.origin).cmp(&(&b.text, b.origin)));
    found.dedup_by(|a, b| a.text == b.text);
    found.retain(|command| !profile.commands.contains_key(&command.text));
    profile
        .commands
        .iter()
        .map(|(text, command)| built_in(text, command))
        .chain(found)
        .collect()
}

fn built_in(text: &str, command: &BuiltIn) -> Command {
    let (description, arguments, warning) = match command {
        BuiltIn::About(about) => (about.clone(), None, None),
        BuiltIn::Full(full) => (
            full.about.clone(),
            full.arguments.clone(),
            full.warning.clone(),
        ),
    };
    Command {
        text: text.to_owned(),
        description,
        arguments,
        warning,
        origin: Origin::BuiltIn,
    }
}

fn describe(rule: &Discovery, relative: &Path, text: &str, origin: Origin) -> Option<Command> {
    let is_skill = relative.ends_with("SKILL.md");
    let field = |key: &str| {
        if relative.extension()? == "toml" {
            toml_field(text, key)
        } else {
            front_matter_field(text, key)
        }
    };
    let named = field("name").filter(|name| is_skill && rule.named_inside && is_name(name));
    let by_path = if is_skill {
        relative.parent()?.to_owned()
    } else {
        relative.with_extension("")
    };
    let name = named
        .or_else(|| Some(by_path.to_str()?.replace('/', ":")))
        .filter(|name| is_name(name))?;
    let takes_arguments = ["$ARGUMENTS", "$1", "{{args}}"]
        .iter()
        .any(|mark| text.contains(mark));
    Some(Command {
        text: format!("{}{name}", rule.prefix),
        description: field("description").unwrap_or_default(),
        arguments: field("argument-hint").or_else(|| takes_arguments.then(|| "arguments".into())),
        warning: None,
        origin,
    })
}

fn is_name(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with('.')
        && !name.contains(|c: char| c.is_whitespace() || c.is_control())
}

fn toml_field(text: &str, key: &str) -> Option<String> {
    one_line(text.parse::<toml::Table>().ok()?.get(key)?.as_str()?)
}

/// Agents accept front matter that is not valid YAML, such as `argument-hint: [a] [b]`, so this
/// reads a key's line and the indented lines after it.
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
    one_line(
        ['"', '\'']
            .iter()
            .find_map(|quote| value.strip_prefix(*quote)?.strip_suffix(*quote))
            .unwrap_or(value),
    )
}

fn one_line(text: &str) -> Option<String> {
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
