//! Discovers the slash commands and skills that an agent offers, from its folders, plugins and settings.

mod lookup;
mod plugins;

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use plugins::Plugin;

use super::OffLoop;
use crate::agent::{self, CommandDiscoveryRule, CommandFile, PlaceholderValues, Profile};
use crate::config::read_text;
use crate::protocol::{AgentCommand, DefinedIn};

/// The maximum folder depth for a glob that contains `**`.
const MAX_DEPTH: usize = 6;
/// The maximum number of directory entries that one search of a folder tree visits.
const MAX_ENTRIES: usize = 20_000;

/// Lists the commands and skills that the user, the project and plugins define, followed by the agent's
/// built-in commands.
pub fn commands(
    off_loop: &OffLoop,
    profile: &Profile,
    values: &PlaceholderValues,
) -> Vec<AgentCommand> {
    let plugins = plugins::enabled(&profile.plugins, values);
    let mut found = Vec::new();
    for rule in &profile.command_discovery {
        let search = CommandSearch {
            off_loop,
            rule,
            disabled: lookup::entries(rule.disabled_commands.as_ref(), values)
                .into_keys()
                .collect(),
        };
        for (folder, origin) in agent::expand_paths(&rule.folders, values) {
            found.extend(search.in_folder(&folder, None, origin));
        }
        for plugin in &plugins {
            found.extend(search.in_plugin(plugin));
        }
        for (name, entry) in lookup::entries(rule.commands_in_settings.as_ref(), values) {
            let description = entry.value["description"].as_str().unwrap_or_default();
            found.extend(rule.build_command(
                &name,
                description,
                &entry.value.to_string(),
                entry.origin,
            ));
        }
    }
    agent::add_built_in_commands(profile, found)
}

/// A search for the commands that one discovery rule of a profile describes.
struct CommandSearch<'a> {
    off_loop: &'a OffLoop,
    rule: &'a CommandDiscoveryRule,
    /// The names and paths of the commands that the user has disabled.
    disabled: Vec<String>,
}

impl CommandSearch<'_> {
    /// Finds the commands in the files under `folder`.
    fn in_folder(
        &self,
        folder: &Path,
        plugin: Option<&str>,
        origin: DefinedIn,
    ) -> Vec<AgentCommand> {
        let is_in_a_skill = |file: &Path| {
            let mut outer = file.ancestors().skip(2);
            outer.any(|outer| folder.join(outer).join("SKILL.md").is_file())
        };
        matching_files(self.off_loop, folder, &self.rule.file_glob)
            .iter()
            .filter(|file| !(self.rule.ignores_nested_skills && is_in_a_skill(file)))
            .filter_map(|file| self.read_command(folder, file, plugin, origin))
            .collect()
    }

    /// Finds a plugin's commands, in its standard folders and at the paths that its manifest lists.
    fn in_plugin(&self, plugin: &Plugin) -> Vec<AgentCommand> {
        let pointer = self.rule.manifest_paths_pointer.as_ref();
        let listed = pointer.and_then(|pointer| plugin.manifest.pointer(pointer));
        let listed = lookup::named_entries(listed.cloned().unwrap_or_default());
        let paths = self.rule.plugin_subfolders.iter();
        let name = Some(plugin.name.as_str());
        let mut found = Vec::new();
        for path in paths.chain(listed.iter().map(|(path, _)| path)) {
            let path = plugin.folder.join(path);
            // A manifest may name one command, one skill, or a folder of either.
            let skill = path.join("SKILL.md");
            match [&path, &skill].into_iter().find(|file| file.is_file()) {
                Some(file) => found.extend(path.parent().and_then(|folder| {
                    self.read_command(
                        folder,
                        file.strip_prefix(folder).ok()?,
                        name,
                        DefinedIn::Home,
                    )
                })),
                None => found.extend(self.in_folder(&path, name, DefinedIn::Home)),
            }
        }
        found
    }

    /// Reads the command file at `path`, which is relative to `folder`. Returns `None` if the agent would
    /// reject the file or the user has disabled the command.
    fn read_command(
        &self,
        folder: &Path,
        path: &Path,
        plugin: Option<&str>,
        origin: DefinedIn,
    ) -> Option<AgentCommand> {
        let full_path = folder.join(path);
        if self.rule.skips_files_with_bom && has_bom(&full_path) {
            return None;
        }
        let file = CommandFile {
            rule: self.rule,
            path,
            text: &read_text(&full_path).unwrap_or_default(),
            plugin,
            origin,
        };
        let command = file.parse_command()?;
        let name = &command.text[self.rule.prefix.len()..];
        let real_path = full_path.canonicalize().ok()?;
        let refers_to_command = |disabled: &String| {
            let path = Path::new(disabled);
            disabled == name
                || path.is_absolute() && path.canonicalize().is_ok_and(|path| path == real_path)
        };
        (!self.disabled.iter().any(refers_to_command)).then_some(command)
    }
}

/// Whether the file starts with a UTF-8 byte order mark. Codex and Gemini CLI reject some such files.
fn has_bom(path: &Path) -> bool {
    let mut start = [0; 3];
    let read = std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && start == "\u{feff}".as_bytes()
}

/// Lists the files under `folder` that match `glob`, as relative paths. Follows symlinks, but visits each
/// folder only once.
fn matching_files(off_loop: &OffLoop, folder: &Path, glob: &str) -> Vec<PathBuf> {
    let Ok(pattern) = glob::Pattern::new(glob) else {
        return Vec::new();
    };
    let options = glob::MatchOptions {
        require_literal_separator: true,
        require_literal_leading_dot: true,
        ..Default::default()
    };
    let depth = if glob.contains("**") {
        MAX_DEPTH
    } else {
        glob.split('/').count()
    };
    let mut seen = BTreeSet::new();
    let is_new = |entry: &walkdir::DirEntry| {
        !entry.file_type().is_dir()
            || entry
                .path()
                .canonicalize()
                .is_ok_and(|real| seen.insert(real))
    };
    let walk = walkdir::WalkDir::new(folder)
        .follow_links(true)
        .max_depth(depth)
        .sort_by_file_name();
    walk.into_iter()
        .filter_entry(is_new)
        .take(MAX_ENTRIES)
        .take_while(|_| off_loop.check_deadline("the search for commands").is_ok())
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .filter_map(|entry| Some(entry.path().strip_prefix(folder).ok()?.to_owned()))
        .filter(|file| pattern.matches_path_with(file, options))
        .collect()
}
