//! Finds an agent's plugins that are installed and on.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use glob::Pattern;
use serde_json::Value;

use super::lookup::{Entry, document, entries, named};
use crate::agent::{Plugins, Values};

pub struct Plugin {
    pub name: String,
    pub folder: PathBuf,
    pub manifest: Value,
}

pub fn enabled(rules: &Plugins, values: &Values) -> Vec<Plugin> {
    let scopes = entries(rules.scopes.as_ref(), values);
    let cwd = values.fill("{cwd}/").unwrap_or_default();
    let mut plugins: Vec<_> = folders(rules, values)
        .into_iter()
        .filter_map(|(name, folder)| read(rules, name, folder))
        .collect();
    plugins.retain(|plugin| {
        let scope = scopes.get(&plugin.name);
        scope.is_none_or(|scope| is_on_in(&scope.value, &cwd))
    });
    plugins
}

/// Each plugin's folder, with its name if the settings give one.
fn folders(rules: &Plugins, values: &Values) -> Vec<(Option<String>, PathBuf)> {
    let matching = |name: &str, market: &str| -> Vec<PathBuf> {
        let template = rules.folder.as_ref();
        let paths = template.and_then(|template| {
            let pattern = values
                .fill_glob(template)?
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
    let markets = entries(rules.markets.as_ref(), values);
    let locate = |id: String| {
        let (name, market) = id.split_once('@').unwrap_or((&id, ""));
        let changed = |path: &PathBuf| path.metadata().and_then(|data| data.modified()).ok();
        let folder = path_in(&installed, &id)
            .or_else(|| matching(name, market).into_iter().max_by_key(changed))
            .or_else(|| in_market(rules, &path_in(&markets, market)?, name))?;
        Some((Some(name.to_owned()), folder))
    };
    let ids = entries(rules.enabled.as_ref(), values).into_keys();
    ids.filter_map(locate).collect()
}

fn path_in(entries: &BTreeMap<String, Entry>, name: &str) -> Option<PathBuf> {
    Some(entries.get(name)?.value.as_str()?.into())
}

fn first_document(folder: &Path, files: &[String]) -> Option<Value> {
    files.iter().find_map(|file| document(&folder.join(file)))
}

fn in_market(rules: &Plugins, market: &Path, name: &str) -> Option<PathBuf> {
    let listed = first_document(market, &rules.listings)?
        .get_mut("plugins")?
        .take();
    let (_, plugin) = named(listed).into_iter().find(|entry| entry.0 == name)?;
    Some(market.join(plugin["source"].as_str()?))
}

fn read(rules: &Plugins, name: Option<String>, mut folder: PathBuf) -> Option<Plugin> {
    if first_document(&folder, &rules.manifests).is_none()
        && let Some(link) = first_document(&folder, rules.link.as_slice())
    {
        folder = folder.join(link["source"].as_str()?);
    }
    let manifest = first_document(&folder, &rules.manifests).unwrap_or_default();
    Some(Plugin {
        name: manifest["name"].as_str().map(str::to_owned).or(name)?,
        folder,
        manifest,
    })
}

fn is_on_in(scopes: &Value, cwd: &str) -> bool {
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
