//! Finds the plugins that an agent has installed and enabled.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use glob::Pattern;
use serde_json::Value;

use super::lookup::{SettingsEntry, entries, named_entries, read_document};
use crate::agent::{PlaceholderValues, PluginDiscovery};

/// An installed plugin or extension of an agent.
pub struct Plugin {
    pub name: String,
    pub folder: PathBuf,
    /// The parsed manifest file, or `Null` if the plugin has none.
    pub manifest: Value,
}

/// Lists the plugins that are enabled in the agent's working folder.
pub fn enabled(rules: &PluginDiscovery, values: &PlaceholderValues) -> Vec<Plugin> {
    let scopes = entries(rules.enabled_in_folders.as_ref(), values);
    let cwd = values.expand("{cwd}/").unwrap_or_default();
    let mut plugins: Vec<_> = plugin_folders(rules, values)
        .into_iter()
        .filter_map(|(name, folder)| read_plugin(rules, name, folder))
        .collect();
    plugins.retain(|plugin| {
        let scope = scopes.get(&plugin.name);
        scope.is_none_or(|scope| is_enabled_in(&scope.value, &cwd))
    });
    plugins
}

/// Finds each plugin's folder, with the plugin's name if the agent's settings give it.
fn plugin_folders(
    rules: &PluginDiscovery,
    values: &PlaceholderValues,
) -> Vec<(Option<String>, PathBuf)> {
    let matching = |name: &str, market: &str| -> Vec<PathBuf> {
        let template = rules.folder.as_ref();
        let paths = template.and_then(|template| {
            let pattern = values
                .expand_in_glob(template)?
                .replace("{name}", &Pattern::escape(name))
                .replace("{market}", &Pattern::escape(market));
            glob::glob(&pattern).ok()
        });
        let paths = paths.into_iter().flatten().flatten();
        paths.filter(|path| path.is_dir()).collect()
    };
    if rules.enabled.is_none() {
        let all = matching("", "").into_iter();
        return all.map(|folder| (None, folder)).collect();
    }
    let installed = entries(rules.installed.as_ref(), values);
    let markets = entries(rules.marketplace_folders.as_ref(), values);
    let locate = |id: String| {
        let (name, market) = id.split_once('@').unwrap_or((&id, ""));
        let modified_time = |path: &PathBuf| path.metadata().and_then(|data| data.modified()).ok();
        let folder = entry_as_path(&installed, &id)
            .or_else(|| matching(name, market).into_iter().max_by_key(modified_time))
            .or_else(|| find_in_marketplace(rules, &entry_as_path(&markets, market)?, name))?;
        Some((Some(name.to_owned()), folder))
    };
    let ids = entries(rules.enabled.as_ref(), values).into_keys();
    ids.filter_map(locate).collect()
}

/// Returns the value of the entry `name` as a path.
fn entry_as_path(entries: &BTreeMap<String, SettingsEntry>, name: &str) -> Option<PathBuf> {
    Some(entries.get(name)?.value.as_str()?.into())
}

/// Parses the first of `files` in `folder` that exists and is valid.
fn read_first_document(folder: &Path, files: &[String]) -> Option<Value> {
    files
        .iter()
        .find_map(|file| read_document(&folder.join(file)))
}

/// Finds a plugin's folder in the listing of a local marketplace. Copilot CLI uses such plugins in place.
fn find_in_marketplace(rules: &PluginDiscovery, market: &Path, name: &str) -> Option<PathBuf> {
    let listed = read_first_document(market, &rules.marketplace_index_files)?
        .get_mut("plugins")?
        .take();
    let (_, plugin) = named_entries(listed)
        .into_iter()
        .find(|entry| entry.0 == name)?;
    Some(market.join(plugin["source"].as_str()?))
}

/// Reads the manifest of the plugin in `folder`. If the folder only has a link file, as for a linked Gemini
/// CLI extension, reads the folder that the link names.
fn read_plugin(
    rules: &PluginDiscovery,
    name: Option<String>,
    mut folder: PathBuf,
) -> Option<Plugin> {
    if read_first_document(&folder, &rules.manifests).is_none()
        && let Some(link) = read_first_document(&folder, rules.link_marker_file.as_slice())
    {
        folder = folder.join(link["source"].as_str()?);
    }
    let manifest = read_first_document(&folder, &rules.manifests).unwrap_or_default();
    Some(Plugin {
        name: manifest["name"].as_str().map(str::to_owned).or(name)?,
        folder,
        manifest,
    })
}

/// Whether a plugin is enabled in `cwd`, according to Gemini CLI's list of folder patterns. The last
/// matching pattern decides, and a leading `!` disables. With no match, the plugin is enabled.
fn is_enabled_in(scopes: &Value, cwd: &str) -> bool {
    let scopes = scopes.as_array().into_iter().flatten();
    let last_match = scopes.filter_map(Value::as_str).rfind(|scope| {
        let scope = scope.trim_start_matches('!');
        match scope.strip_suffix('*') {
            Some(start) => cwd.starts_with(start),
            None => Path::new(cwd) == Path::new(scope),
        }
    });
    last_match.is_none_or(|scope| !scope.starts_with('!'))
}
