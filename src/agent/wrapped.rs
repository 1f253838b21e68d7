//! Finds the user's own command, such as Claude Code's status line, that cuebar's hook replaces and then
//! runs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::arguments::remove_flag;
use super::profile::{InjectedSettings, Profile};
use super::{FileReader, PlaceholderValues};

/// What is needed to find the user's replaced command in the agent's settings. It is saved at launch and
/// used each time the hook runs, because settings can change.
#[derive(Deserialize, Serialize)]
pub struct WrappedCommand {
    /// The template of the agent's configuration folder.
    folder: String,
    /// The environment variable that overrides `folder`.
    folder_variable: Option<String>,
    pub settings: InjectedSettings,
    /// The launch flags that select which settings files the agent reads.
    flags: Vec<String>,
}

/// The agent's current folder, environment and arguments, which decide the settings files that it reads.
pub struct AgentContext<'a> {
    pub cwd: &'a Path,
    pub env: &'a BTreeMap<String, String>,
    pub arguments: &'a [String],
    pub files: &'a dyn FileReader,
    /// Tests whether a path is owned by the current user.
    pub is_owned_by_user: &'a dyn Fn(&Path) -> bool,
}

impl WrappedCommand {
    pub fn new(profile: &Profile, settings: &InjectedSettings, arguments: &[String]) -> Self {
        let switches = settings.files_ignored_with.iter();
        let mut flags: Vec<String> = switches
            .filter(|switch| arguments.contains(switch))
            .cloned()
            .collect();
        if let Some(flag) = settings.file_selection_flag.first() {
            let list = remove_flag(&mut arguments.to_vec(), flag);
            flags.extend(list.map(|list| format!("{flag}={list}")));
        }
        Self {
            folder: profile.launch.config_folder.clone(),
            folder_variable: profile.launch.config_folder_variable.clone(),
            settings: settings.clone(),
            flags,
        }
    }

    /// Finds the settings object that holds the user's command, searching the files in the agent's order.
    pub fn find(&self, now: &AgentContext) -> Option<Value> {
        let settings = &self.settings;
        let mut arguments = [&self.flags, now.arguments].concat();
        let is_set = |name| {
            now.env
                .get(name)
                .is_some_and(|on| !["", "0"].contains(&&**on))
        };
        if (settings.files_ignored_with.iter()).any(|name| arguments.contains(name) || is_set(name))
        {
            return None;
        }
        let chosen = (settings.file_selection_flag.first())
            .and_then(|flag| remove_flag(&mut arguments, flag));
        let is_chosen = |at: usize| {
            (chosen
                .as_ref()
                .zip(settings.file_selection_flag.get(at + 1)))
            .is_none_or(|(list, word)| list.split(',').any(|item| item.trim() == word))
        };
        let mut profile = Profile::default();
        profile.launch.config_folder.clone_from(&self.folder);
        profile
            .launch
            .config_folder_variable
            .clone_from(&self.folder_variable);
        let values = PlaceholderValues::new(&profile, now.cwd, now.env, now.files);
        let path_of = |file: &str| match file.strip_prefix("{main}/") {
            Some(rest) => {
                let main = main_checkout(now.cwd, now.files)?;
                let path = main.join(rest);
                let mut way = path.ancestors().take_while(|part| part.starts_with(&main));
                let is_home = now
                    .env
                    .get("HOME")
                    .is_some_and(|home| main == Path::new(home));
                (!is_home && way.all(now.is_owned_by_user)).then_some(path)
            }
            None => values.expand(file).map(PathBuf::from),
        };
        let files = settings.files.iter().enumerate();
        files
            .filter(|(at, _)| is_chosen(*at))
            .find_map(|(_, file)| {
                let document: Value = now.files.read(&path_of(file)?).ok()?.parse().ok()?;
                let found = document.pointer(settings.wrapped_command_pointer.as_ref()?)?;
                found["command"].is_string().then(|| found.clone())
            })
    }
}

/// Finds the main checkout of the repository that contains `cwd`. A worktree's link is followed only if the
/// repository links back to it.
fn main_checkout(cwd: &Path, files: &dyn FileReader) -> Option<PathBuf> {
    let root = (cwd.ancestors()).find(|folder| files.exists(&folder.join(".git")))?;
    let linked = || {
        let link = files.read(&root.join(".git")).ok()?;
        let private = join_normalized(root, link.strip_prefix("gitdir:")?);
        let back = join_normalized(&private, &files.read(&private.join("gitdir")).ok()?);
        let store = private
            .parent()
            .filter(|list| list.ends_with(".git/worktrees"))?;
        (back == root.join(".git")).then_some(store.parent()?.parent()?.to_owned())
    };
    Some(linked().unwrap_or_else(|| root.to_owned()))
}

/// Joins `path` to `base` and removes `..` components, without touching the file system.
fn join_normalized(base: &Path, path: &str) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in base.join(path.trim()).components() {
        match part {
            std::path::Component::ParentDir => drop(resolved.pop()),
            _ => resolved.push(part),
        }
    }
    resolved
}
