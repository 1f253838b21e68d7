//! Expands placeholders such as `{cwd}` in a profile's paths, arguments and files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{FileReader, PlaceholderValues, Profile};

/// The placeholders that are expanded. Any other text in braces is left as it is.
const PLACEHOLDERS: [&str; 10] = [
    "agent",
    "conversation",
    "cwd",
    "dir",
    "home",
    "hook",
    "pid",
    "project",
    "session",
    "short",
];

impl PlaceholderValues {
    /// Sets `{home}`, `{cwd}`, `{project}` and `{agent}` for an agent that runs in `cwd` with this
    /// environment.
    pub fn new(
        profile: &Profile,
        cwd: &Path,
        env: &BTreeMap<String, String>,
        files: &dyn FileReader,
    ) -> Self {
        let mut values = Self::default();
        values.set("home", env.get("HOME").cloned().unwrap_or_default());
        values.set("cwd", cwd.to_string_lossy());
        let project: PathBuf = cwd
            .ancestors()
            .find(|folder| files.exists(&folder.join(".git")))
            .unwrap_or(cwd)
            .into();
        values.set("project", project.to_string_lossy());
        let moved = profile
            .launch
            .config_folder_variable
            .as_ref()
            .and_then(|name| env.get(name))
            .filter(|path| !path.is_empty());
        let folder = moved
            .cloned()
            .or_else(|| values.expand(&profile.launch.config_folder))
            .unwrap_or_default();
        values.set("agent", cwd.join(folder).to_string_lossy());
        values
    }

    pub fn set(&mut self, name: &'static str, value: impl Into<String>) {
        self.0.insert(name.to_owned(), value.into());
    }

    /// Copies in the values of `newer`, replacing those of the same name.
    pub fn update(&mut self, newer: &Self) {
        self.0.extend(newer.0.clone());
    }

    /// Sets `{session}`, and `{short}` to its first eight characters.
    pub fn set_session(&mut self, id: &str) {
        self.set("session", id);
        self.set("short", id.chars().take(8).collect::<String>());
    }

    /// Expands the placeholders in a template. `None` if one of them has no value yet.
    pub fn expand(&self, template: &str) -> Option<String> {
        self.expand_with(template, str::to_owned)
    }

    /// Expands the placeholders in a glob, escaping any glob characters in their values.
    pub fn expand_in_glob(&self, template: &str) -> Option<String> {
        self.expand_with(template, glob::Pattern::escape)
    }

    /// Expands the placeholders in JSON or JavaScript, escaping their values for double-quoted strings.
    pub fn expand_in_quoted_string(&self, template: &str) -> Option<String> {
        self.expand_with(template, |value| {
            let quoted = serde_json::Value::from(value).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        })
    }

    fn expand_with(&self, template: &str, escape: impl Fn(&str) -> String) -> Option<String> {
        let mut parts = template.split('{');
        let mut filled = parts.next()?.to_owned();
        for part in parts {
            match part
                .split_once('}')
                .filter(|(name, _)| PLACEHOLDERS.contains(name))
            {
                Some((name, rest)) => filled.extend([&escape(self.0.get(name)?), rest]),
                None => filled.extend(["{", part]),
            }
        }
        Some(filled)
    }
}
