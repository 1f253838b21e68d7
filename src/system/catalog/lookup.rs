//! Reads named entries, such as enabled plugins or disabled skills, from an agent's settings files.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use crate::agent::{PlaceholderValues, SettingsQuery, expand_paths};
use crate::config::read_text;
use crate::protocol::DefinedIn;

/// The value of one named entry in an agent's settings.
pub struct SettingsEntry {
    pub value: Value,
    /// Whether the entry comes from the user's settings or the project's.
    pub origin: DefinedIn,
}

/// Parses a TOML file, or a JSON file that may have comments. Returns `None` if it is missing or invalid.
pub fn read_document(path: &Path) -> Option<Value> {
    let mut text = read_text(path).ok()?;
    if path.extension()? == "toml" {
        return toml::from_str(&text).ok();
    }
    json_strip_comments::strip(&mut text).ok()?;
    serde_json::from_str(&text).ok()
}

/// Collects the entries that `lookup` selects, by name. An entry in a later file replaces an earlier one of
/// the same name.
pub fn entries(
    lookup: Option<&SettingsQuery>,
    values: &PlaceholderValues,
) -> BTreeMap<String, SettingsEntry> {
    let mut all = BTreeMap::new();
    let Some(lookup) = lookup else { return all };
    for (file, origin) in expand_paths(&lookup.files, values) {
        let found = read_document(&file)
            .and_then(|mut all| Some(all.pointer_mut(&lookup.entries_pointer)?.take()));
        for (name, entry) in found.map(named_entries).unwrap_or_default() {
            let value = entry
                .pointer(&lookup.value_pointer)
                .cloned()
                .unwrap_or_default();
            all.insert(name, SettingsEntry { value, origin });
        }
    }
    if let Some(pattern) = &lookup.value_filter {
        all.retain(|_, entry| match &entry.value {
            Value::Null => pattern.matches_whole(""),
            Value::String(text) => pattern.matches_whole(text),
            other => pattern.matches_whole(&other.to_string()),
        });
    }
    all
}

/// Converts a JSON collection to name-value pairs. An object's keys are the names. In a list, a string is
/// its own name, and an object is named by its `name` or `path`.
pub fn named_entries(collection: Value) -> Vec<(String, Value)> {
    let with_name = |item: Value| {
        let name = [&item, &item["name"], &item["path"]]
            .into_iter()
            .find_map(Value::as_str)?;
        Some((name.to_owned(), item))
    };
    match collection {
        Value::Object(table) => table.into_iter().collect(),
        Value::Array(items) => items.into_iter().filter_map(with_name).collect(),
        single => with_name(single).into_iter().collect(),
    }
}
