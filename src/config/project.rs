//! Reads a project's `.cuebar.toml`. The file comes with the repository and is not trusted, so it may only
//! add commands, prompts and the commands of `[worktree]`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

use super::command::{CommandTable, PromptTable, normalize_command_name};
use super::file::{SourceFile, is_absent, read_text, unknown_name_message};
use super::spelling::{normalize_name, replace_name};
use super::{Config, CustomCommand, Project};

pub const PROJECT_FILE_NAME: &str = ".cuebar.toml";
/// The top-level tables that a project's file may contain.
const ALLOWED_TABLES: [&str; 3] = ["commands", "prompts", "worktree"];
/// The names of the bar's buttons, which a project's commands and prompts may not use.
const BUTTON_NAMES: [&str; 7] = [
    "prompts", "context", "compact", "model", "plan", "review", "commands",
];

/// The contents of `.cuebar.toml`, before validation.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ProjectFile {
    commands: Vec<Spanned<CommandTable>>,
    prompts: Vec<Spanned<PromptTable>>,
    worktree: super::worktree::WorktreeTable,
}

impl Project {
    /// Loads the `.cuebar.toml` nearest to `cwd`, and collects its errors in `problems`. `agent_commands`
    /// holds the names of the agent's own commands, which the project may not use.
    pub fn load(cwd: &Path, config: &Config, agent_commands: &[String]) -> Self {
        let mut project = Self::default();
        if let Some(path) = find_project_file(cwd)
            && let Err(error) = project.read(&path, config, agent_commands)
        {
            project.problems.push(error.to_string());
        }
        project
    }

    /// Loads only the `[worktree]` table. A mistake in the file is an error, since a check that is left out
    /// would let untested work land.
    pub fn load_worktree_commands(cwd: &Path) -> Result<crate::protocol::WorktreeCommands> {
        let mut project = Self::default();
        if let Some(path) = find_project_file(cwd) {
            project.read(&path, &Config::default(), &[])?;
        }
        Ok(project.worktree)
    }

    /// Returns every shell command in the project's file: those of `[worktree]`, the checks and the tools. None
    /// may run without the user's consent.
    pub fn shell_commands(&self) -> Vec<String> {
        let of_commands = self.commands.iter().flat_map(CustomCommand::shell_commands);
        self.worktree
            .all()
            .into_iter()
            .chain(of_commands.cloned())
            .collect()
    }

    /// Adds the valid entries of the file at `path`. An invalid entry is skipped and recorded in
    /// `problems`.
    fn read(&mut self, path: &Path, config: &Config, agent_commands: &[String]) -> Result<()> {
        let mut text = read_text(path)?;
        correct_table_names(&mut text);
        let source = SourceFile { path, text: &text };
        let names: BTreeMap<Spanned<String>, IgnoredAny> = source.parse()?;
        for spanned in names
            .keys()
            .filter(|name| !ALLOWED_TABLES.contains(&name.get_ref().as_str()))
        {
            let suggestion =
                unknown_name_message("table", spanned.get_ref(), ALLOWED_TABLES.into_iter());
            let message =
                format!("a project may only add commands, prompts and `[worktree]`: {suggestion}");
            self.problems
                .push(source.error(spanned, message).to_string());
        }
        let file: ProjectFile = source.parse()?;
        self.worktree = file.worktree.validate(source)?;
        let user_names = config
            .commands
            .iter()
            .chain(&config.prompts)
            .map(|other| &other.name);
        let reserved = user_names
            .chain(agent_commands)
            .map(String::as_str)
            .chain(BUTTON_NAMES)
            .map(normalize_command_name)
            .collect();
        let mut names = UsedNames {
            reserved,
            project_commands_by_name: BTreeMap::new(),
        };
        for spanned in &file.commands {
            match spanned
                .get_ref()
                .validate()
                .and_then(|command| names.claim(command))
            {
                Ok(mut command) => {
                    if let Some(message) = self.key_conflict(&command, config) {
                        let message = format!("`{}` gets no key: {message}", command.name);
                        self.problems
                            .push(source.error(spanned, message).to_string());
                        command.key = None;
                    }
                    self.commands.push(command);
                }
                Err(message) => self
                    .problems
                    .push(source.error(spanned, message).to_string()),
            }
        }
        for spanned in &file.prompts {
            match spanned
                .get_ref()
                .validate()
                .and_then(|prompt| names.claim(prompt))
            {
                Ok(prompt) => self.prompts.push(prompt),
                Err(message) => self
                    .problems
                    .push(source.error(spanned, message).to_string()),
            }
        }
        Ok(())
    }

    /// Returns an error message if the command's key is the leader, or is bound to an action or another
    /// command.
    fn key_conflict(&self, command: &CustomCommand, config: &Config) -> Option<String> {
        let bound = config
            .keys
            .ensure_unbound(command.key?, config.leader)
            .err();
        bound.or_else(|| command.conflict_with(config.commands.iter().chain(&self.commands)))
    }
}

/// Corrects the letter case of table names, such as `[[Commands]]`. The parser reports only the first
/// occurrence of a name, so each occurrence takes one pass.
fn correct_table_names(text: &mut String) -> Option<()> {
    const MAX_PASSES: usize = 200;
    for _ in 0..MAX_PASSES {
        let names: BTreeMap<Spanned<String>, IgnoredAny> = toml::from_str(text).ok()?;
        let (span, table) = names.keys().find_map(|spanned| {
            let name = spanned.get_ref();
            let table = ALLOWED_TABLES
                .into_iter()
                .find(|table| *table == normalize_name(name))?;
            (table != name).then(|| (spanned.span(), table))
        })?;
        replace_name(text, span, table)?;
    }
    Some(())
}

/// The command and prompt names that are in use, in normalized form.
struct UsedNames {
    /// The names of the buttons, of the agent's commands, and of the user's commands and prompts.
    reserved: BTreeSet<String>,
    /// The project's entries that were project_commands_by_name so far. Several can share a name if they are for different
    /// agents.
    project_commands_by_name: BTreeMap<String, Vec<CustomCommand>>,
}

impl UsedNames {
    /// Records the command's name and returns the command, or fails if the name is in use.
    fn claim(&mut self, command: CustomCommand) -> Result<CustomCommand, String> {
        let name = normalize_command_name(&command.name);
        let keyless = CustomCommand {
            name: command.name.clone(),
            agents: command.agents.clone(),
            ..CustomCommand::default()
        };
        let is_reserved = self.reserved.contains(&name);
        let same_named = self.project_commands_by_name.entry(name).or_default();
        if is_reserved || keyless.conflict_with(same_named.iter()).is_some() {
            return Err(format!(
                "`{}` is left out: the name is already in use",
                command.name
            ));
        }
        same_named.push(keyless);
        Ok(command)
    }
}

/// Finds the nearest `.cuebar.toml` from `cwd` up to the repository's root. Outside a repository only `cwd`
/// is searched, because other users may be able to write to a parent such as `/tmp`.
pub fn find_project_file(cwd: &Path) -> Option<PathBuf> {
    let root = cwd
        .ancestors()
        .position(|folder| folder.join(".git").exists());
    let folders = cwd.ancestors().take(root.unwrap_or(0) + 1);
    // A worktree lacks a file that is not committed yet.
    let main = root.and_then(|depth| main_checkout_of(cwd.ancestors().nth(depth)?));
    folders
        .chain(main.as_deref())
        .map(|folder| folder.join(PROJECT_FILE_NAME))
        .find(|path| !is_absent(path))
}

/// Returns the main checkout, if `root` is a linked worktree of an ordinary repository.
fn main_checkout_of(root: &Path) -> Option<PathBuf> {
    let link = Some(root.join(".git")).filter(|it| it.is_file())?;
    let link = std::fs::read_to_string(link).ok()?;
    let git_dir = root.join(link.trim_end().strip_prefix("gitdir: ")?);
    let worktrees = git_dir
        .parent()
        .filter(|it| it.ends_with(".git/worktrees"))?;
    worktrees.parent()?.parent()?.canonicalize().ok()
}
