//! Reads entries from an agent's settings.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use crate::agent::{Lookup, Values, places};
use crate::config::read_text;
use crate::protocol::DefinedIn;

pub struct Entry {
    pub value: Value,
    pub origin: DefinedIn,
}

/// Reads TOML, or JSON that may have comments.
pub fn document(path: &Path) -> Option<Value> {
    let mut text = read_text(path).ok()?;
    if path.extension()? == "toml" {
        return toml::from_str(&text).ok();
    }
    json_strip_comments::strip(&mut text).ok()?;
    serde_json::from_str(&text).ok()
}

pub fn entries(lookup: Option<&Lookup>, values: &Values) -> BTreeMap<String, Entry> {
    let mut all = BTreeMap::new();
    let Some(lookup) = lookup else { return all };
    for (file, origin) in places(&lookup.files, values) {
        let found = document(&file).and_then(|mut all| Some(all.pointer_mut(&lookup.at)?.take()));
        for (name, entry) in found.map(named).unwrap_or_default() {
            let value = entry.pointer(&lookup.value).cloned().unwrap_or_default();
            all.insert(name, Entry { value, origin });
        }
    }
    if let Some(pattern) = &lookup.is {
        all.retain(|_, entry| match &entry.value {
            Value::Null => pattern.matches_whole(""),
            Value::String(text) => pattern.matches_whole(text),
            other => pattern.matches_whole(&other.to_string()),
        });
    }
    all
}

pub fn named(collection: Value) -> Vec<(String, Value)> {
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
