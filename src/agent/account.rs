//! Detects whether an agent would use the same endpoint and account as before, without storing secrets.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use uuid::Uuid;

use super::profile::LaunchConfig;
use super::{FileReader, PlaceholderValues};
use crate::persist::Account;

impl Account {
    /// Stores salted hashes of the values that select the account, by name.
    pub fn new(choices: &BTreeMap<String, String>) -> Self {
        Self::from_salted_choices(Uuid::new_v4().simple().to_string(), choices)
    }

    fn from_salted_choices(salt: String, choices: &BTreeMap<String, String>) -> Self {
        let digest = |(name, value): (&String, &String)| {
            let salted = format!("{salt} {name}={value}");
            let digest = Uuid::new_v5(&Uuid::nil(), salted.as_bytes());
            (name.clone(), digest.simple().to_string())
        };
        let digests = choices.iter().map(digest).collect();
        Self {
            salt,
            digests,
            file_digests: BTreeMap::new(),
        }
    }

    /// Adds salted hashes of what each of the agent's files says about the account, by path.
    pub fn with_files(mut self, files: &BTreeMap<String, String>) -> Self {
        self.file_digests = Self::from_salted_choices(self.salt.clone(), files).digests;
        self
    }

    /// Names the files that now choose another login or endpoint. A file that was not read before does
    /// not count.
    pub fn describe_file_changes(&self, files: &BTreeMap<String, String>) -> Option<String> {
        let now = Self::from_salted_choices(self.salt.clone(), files).digests;
        let changes: Vec<String> = (self.file_digests.iter())
            .filter(|(path, before)| now.get(*path).is_some_and(|after| after != *before))
            .map(|(path, _)| format!("{path} has another login or endpoint"))
            .collect();
        (!changes.is_empty()).then(|| changes.join(", "))
    }

    /// Describes how `choices` differ from the stored ones, without revealing a value. `None` if they are
    /// the same.
    pub fn describe_changes(&self, choices: &BTreeMap<String, String>) -> Option<String> {
        let now = Self::from_salted_choices(self.salt.clone(), choices).digests;
        let names: BTreeSet<&String> = self.digests.keys().chain(now.keys()).collect();
        let describe = |name: &String| match (self.digests.get(name), now.get(name)) {
            (Some(_), None) => Some(format!("{name} is no longer set")),
            (None, Some(_)) => Some(format!("{name} is newly set")),
            (before, after) if before != after => Some(format!("{name} has another value")),
            _ => None,
        };
        let changes: Vec<String> = names.into_iter().filter_map(describe).collect();
        (!changes.is_empty()).then(|| changes.join(", "))
    }
}

impl LaunchConfig {
    /// Whether this environment variable selects the endpoint or the account.
    pub fn is_account_variable(&self, variable: &str) -> bool {
        let matches = |pattern| glob::Pattern::new(pattern).is_ok_and(|it| it.matches(variable));
        self.account_variable_globs
            .iter()
            .map(String::as_str)
            .any(matches)
    }

    /// Returns, for each of the profile's `account_files`, its entries that select the endpoint or the
    /// account. A missing file has none, and one that cannot be read is left out.
    pub fn account_entries(
        &self,
        values: &PlaceholderValues,
        files: &dyn FileReader,
    ) -> BTreeMap<String, String> {
        let keys: Vec<glob::Pattern> = (self.account_key_globs.iter())
            .chain(&self.account_variable_globs)
            .filter_map(|glob| glob::Pattern::new(glob).ok())
            .collect();
        let read = |path: String| {
            let text = if files.exists(path.as_ref()) {
                files.read(path.as_ref()).ok()?
            } else {
                String::new()
            };
            let mut entries = BTreeSet::new();
            collect_entries(&parse_settings(&text), &keys, &mut entries);
            Some((path, Vec::from_iter(entries).join("\n")))
        };
        let paths = self.account_files.iter();
        paths
            .filter_map(|file| values.expand(file))
            .filter_map(read)
            .collect()
    }

    /// Returns the non-empty variables of `env` that select the endpoint or the account.
    pub fn account_variables(&self, env: &BTreeMap<String, String>) -> BTreeMap<String, String> {
        let mut choices = env.clone();
        choices.retain(|name, value| !value.is_empty() && self.is_account_variable(name));
        choices
    }
}

/// Parses JSON or TOML. Anything else, such as YAML, JSON with comments or a `.env` file, is read as lines
/// of `KEY: VALUE` or `KEY=VALUE`.
fn parse_settings(text: &str) -> Value {
    let entry = |line: &str| {
        let (key, value) = line.split_once([':', '='])?;
        let key = key.trim().trim_start_matches("export ").trim_matches('"');
        let value = value.trim().trim_end_matches(',');
        (!key.starts_with(['#', '/'])).then(|| serde_json::json!({ key: value }))
    };
    (serde_json::from_str(text).ok())
        .or_else(|| toml::from_str(text).ok())
        .unwrap_or_else(|| text.lines().filter_map(entry).collect())
}

/// Collects `KEY=VALUE` for each key, at any depth, that matches one of `keys` and has a value.
fn collect_entries(settings: &Value, keys: &[glob::Pattern], entries: &mut BTreeSet<String>) {
    match settings {
        Value::Object(object) => {
            for (key, value) in object {
                if value.is_string() && keys.iter().any(|glob| glob.matches(key)) {
                    entries.insert(format!("{key}={value}"));
                }
                collect_entries(value, keys, entries);
            }
        }
        Value::Array(items) => (items.iter()).for_each(|it| collect_entries(it, keys, entries)),
        _ => {}
    }
}
