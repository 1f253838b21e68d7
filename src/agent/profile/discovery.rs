//! The part of a profile that says where an agent finds the person's commands and skills.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Pattern;

/// One kind of command or skill.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Discovery {
    /// Those that start with `{project}`, `{cwd}` or `{parents}` are the project's.
    #[serde(default)]
    pub folders: Vec<String>,
    /// A glob below each folder. A `SKILL.md` is named after its folder.
    #[serde(default)]
    pub files: String,
    /// A skill in the folder of another does not count.
    #[serde(default)]
    pub outermost: bool,
    pub prefix: String,
    /// Folders inside each plugin.
    #[serde(default)]
    pub in_plugins: Vec<String>,
    /// Points at further paths in a plugin's manifest.
    pub in_manifest: Option<String>,
    /// What stands between a plugin's name and its command's. Without it, the plugin goes unnamed.
    pub after_plugin: Option<String>,
    /// Commands that are written in the agent's settings.
    pub in_settings: Option<Lookup>,
    /// It goes by the `name` in its front matter, if it has one.
    #[serde(default)]
    pub named_inside: bool,
    /// What joins the folders in a nested command's name, if not a colon.
    pub separator: Option<String>,
    /// What the agent puts for a space in a name.
    pub space: Option<String>,
    #[serde(default)]
    pub lowercase: bool,
    /// Fields without which the agent refuses the file.
    #[serde(default)]
    pub needs: Vec<String>,
    #[serde(default)]
    pub needs_front_matter: bool,
    /// Fields and values with which the agent does not offer it.
    #[serde(default)]
    pub unless: BTreeMap<String, Pattern>,
    #[serde(default)]
    pub refuses_bom: bool,
    /// The names or paths that the person has turned off.
    pub off: Option<Lookup>,
}

/// Where an agent's plugins or extensions are, and which of them are on.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Plugins {
    /// The ids of those that are on, as `NAME@MARKET`. Without it, all that `folder` matches are.
    pub enabled: Option<Lookup>,
    /// The folder of each id.
    pub installed: Option<Lookup>,
    /// A glob with `{name}` and `{market}`. Of one plugin's folders, the newest counts.
    pub folder: Option<String>,
    /// The folder of each marketplace whose plugins are used in place.
    pub markets: Option<Lookup>,
    /// Files in such a marketplace that list its plugins.
    pub listings: Vec<String>,
    /// Files in a plugin that give its `name`.
    pub manifests: Vec<String>,
    /// A file that stands in for a plugin, whose `source` is the real folder.
    pub link: Option<String>,
    /// For each name, globs of the folders where it is on, or after `!` off. The last match counts.
    pub scopes: Option<Lookup>,
}

/// Named entries in an agent's JSON or TOML settings.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lookup {
    /// An entry in a later file replaces its namesake.
    pub files: Vec<String>,
    /// Points at a table, a list of names, or a list of tables with a `name` or a `path`.
    pub at: String,
    /// Points at what matters in each entry.
    #[serde(default)]
    pub value: String,
    /// Only entries with such a value count. A missing value is empty text.
    pub is: Option<Pattern>,
}
