//! A project's `.cuebar.toml`. It comes with the code, so it may only add commands, prompts and
//! a worktree's setup.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

use super::command::{CommandTable, PromptTable, bare_name};
use super::file::{Source, is_absent, read_text, unknown};
use super::spelling::{folded, rename};
use super::{Config, CustomCommand, Project};

const FILE_NAME: &str = ".cuebar.toml";
const TABLES: [&str; 3] = ["commands", "prompts", "worktree"];
const BUTTONS: [&str; 7] = [
    "prompts", "context", "compact", "model", "plan", "review", "commands",
];

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    commands: Vec<Spanned<CommandTable>>,
    prompts: Vec<Spanned<PromptTable>>,
    worktree: super::worktree::WorktreeTable,
}

impl Project {
    /// Reads the nearest file up to the repository's root. `taken` holds the agent's command names.
    pub fn load(cwd: &Path, config: &Config, taken: &[String]) -> Self {
        let mut project = Self::default();
        if let Some(path) = find_project_file(cwd)
            && let Err(error) = project.read(&path, config, taken)
        {
            project.problems.push(error.to_string());
        }
        project
    }

    /// All that it may have a shell run, once the person has agreed.
    pub fn shell_texts(&self) -> Vec<String> {
        let checks = self.commands.iter().flat_map(CustomCommand::checks);
        self.setup.iter().chain(checks).cloned().collect()
    }

    fn read(&mut self, path: &Path, config: &Config, taken: &[String]) -> Result<()> {
        let mut text = read_text(path)?;
        spell_tables(&mut text);
        let source = Source { path, text: &text };
        let names: BTreeMap<Spanned<String>, IgnoredAny> = source.parse()?;
        for place in names
            .keys()
            .filter(|name| !TABLES.contains(&name.get_ref().as_str()))
        {
            let unknown = unknown("table", place.get_ref(), TABLES.into_iter());
            let fault = format!("a project may only add commands, prompts and a setup: {unknown}");
            self.problems.push(source.error(place, fault).to_string());
        }
        let file: File = source.parse()?;
        self.setup = file.worktree.setup(source)?;
        let own = config
            .commands
            .iter()
            .chain(&config.prompts)
            .map(|other| &other.name);
        let reserved = own
            .chain(taken)
            .map(String::as_str)
            .chain(BUTTONS)
            .map(bare_name)
            .collect();
        let mut names = Names {
            reserved,
            admitted: BTreeMap::new(),
        };
        for place in &file.commands {
            match place
                .get_ref()
                .check()
                .and_then(|command| names.admit(command))
            {
                Ok(mut command) => {
                    if let Some(fault) = self.key_fault(&command, config) {
                        let fault = format!("`{}` gets no key: {fault}", command.name);
                        self.problems.push(source.error(place, fault).to_string());
                        command.key = None;
                    }
                    self.commands.push(command);
                }
                Err(fault) => self.problems.push(source.error(place, fault).to_string()),
            }
        }
        for place in &file.prompts {
            match place
                .get_ref()
                .check()
                .and_then(|prompt| names.admit(prompt))
            {
                Ok(prompt) => self.prompts.push(prompt),
                Err(fault) => self.problems.push(source.error(place, fault).to_string()),
            }
        }
        Ok(())
    }

    fn key_fault(&self, command: &CustomCommand, config: &Config) -> Option<String> {
        let bound = config.keys.check_free(command.key?, config.leader).err();
        bound.or_else(|| command.clash(config.commands.iter().chain(&self.commands)))
    }
}

/// Corrects the letter case of `[[Commands]]`. The parser gives only a name's first place, so this
/// takes a pass for each.
fn spell_tables(text: &mut String) -> Option<()> {
    const MOST_PASSES: usize = 200;
    for _ in 0..MOST_PASSES {
        let names: BTreeMap<Spanned<String>, IgnoredAny> = toml::from_str(text).ok()?;
        let (span, table) = names.keys().find_map(|place| {
            let name = place.get_ref();
            let table = TABLES.into_iter().find(|table| *table == folded(name))?;
            (table != name).then(|| (place.span(), table))
        })?;
        rename(text, span, table)?;
    }
    Some(())
}

/// The names that are in use, by their bare form.
struct Names {
    reserved: BTreeSet<String>,
    admitted: BTreeMap<String, Vec<CustomCommand>>,
}

impl Names {
    fn admit(&mut self, command: CustomCommand) -> Result<CustomCommand, String> {
        let name = bare_name(&command.name);
        let keyless = CustomCommand {
            name: command.name.clone(),
            agents: command.agents.clone(),
            ..CustomCommand::default()
        };
        let is_reserved = self.reserved.contains(&name);
        let namesakes = self.admitted.entry(name).or_default();
        if is_reserved || keyless.clash(namesakes.iter()).is_some() {
            return Err(format!(
                "`{}` is left out: the name is already in use",
                command.name
            ));
        }
        namesakes.push(keyless);
        Ok(command)
    }
}

/// Outside a repository only `cwd` counts: a parent such as `/tmp` may be anybody's.
pub fn find_project_file(cwd: &Path) -> Option<PathBuf> {
    let root = cwd
        .ancestors()
        .position(|folder| folder.join(".git").exists());
    let folders = cwd.ancestors().take(root.unwrap_or(0) + 1);
    folders
        .map(|folder| folder.join(FILE_NAME))
        .find(|path| !is_absent(path))
}
