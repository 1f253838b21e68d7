//! The part of a profile that says where an agent finds the user's custom commands and skills.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Pattern;

/// A rule for finding and naming one kind of custom command or skill: a `[[discover]]` table.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CommandDiscoveryRule {
    /// Templates of the folders to search. Those that start with `{project}`, `{cwd}` or `{parents}` belong
    /// to the project.
    #[serde(default)]
    pub folders: Vec<String>,
    /// A glob for the command files below each folder. A `SKILL.md` is named after its folder.
    #[serde(default, rename = "files")]
    pub file_glob: String,
    /// Whether to ignore a skill that is nested in another skill's folder.
    #[serde(default, rename = "outermost")]
    pub ignores_nested_skills: bool,
    /// What is typed before the command's name, such as `/` or `$`.
    pub prefix: String,
    /// Folders to search inside each plugin.
    #[serde(default, rename = "in_plugins")]
    pub plugin_subfolders: Vec<String>,
    /// A JSON pointer to further paths to search, in a plugin's manifest.
    #[serde(rename = "in_manifest")]
    pub manifest_paths_pointer: Option<String>,
    /// The separator between a plugin's name and its command's name. If unset, the plugin's name is left
    /// out.
    #[serde(rename = "after_plugin")]
    pub plugin_name_separator: Option<String>,
    /// Where to find commands that are defined in the agent's settings.
    #[serde(rename = "in_settings")]
    pub commands_in_settings: Option<SettingsQuery>,
    /// Whether a `name` in the file's front matter overrides the name derived from its path.
    #[serde(default, rename = "named_inside")]
    pub uses_front_matter_name: bool,
    /// The separator between the folders in a nested command's name. The default is a colon.
    pub separator: Option<String>,
    /// The text that replaces each space in a command's name.
    #[serde(rename = "space")]
    pub space_replacement: Option<String>,
    /// Whether the agent converts command names to lower case.
    #[serde(default)]
    pub lowercase: bool,
    /// Required front matter fields. The agent ignores a file that lacks any of them.
    #[serde(default, rename = "needs")]
    pub required_front_matter_fields: Vec<String>,
    #[serde(default)]
    pub needs_front_matter: bool,
    /// Front matter fields, each with a pattern for the values that hide the command.
    #[serde(default, rename = "unless")]
    pub hidden_by_front_matter: BTreeMap<String, Pattern>,
    /// Whether the agent ignores a file that starts with a byte order mark.
    #[serde(default, rename = "refuses_bom")]
    pub skips_files_with_bom: bool,
    /// Where to find the names or paths of the commands that the user has disabled.
    #[serde(rename = "off")]
    pub disabled_commands: Option<SettingsQuery>,
}

/// Where an agent's plugins or extensions are installed, and which are enabled.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PluginDiscovery {
    /// Where to find the ids (`NAME@MARKET`) of enabled plugins. If unset, every plugin that `folder`
    /// matches is enabled.
    pub enabled: Option<SettingsQuery>,
    /// Where to find the installation folder of each plugin id.
    pub installed: Option<SettingsQuery>,
    /// A glob for plugin folders, with `{name}` and `{market}`. If a plugin has several, the newest is
    /// used.
    pub folder: Option<String>,
    /// Where to find the folder of each marketplace whose plugins are used in place.
    #[serde(rename = "markets")]
    pub marketplace_folders: Option<SettingsQuery>,
    /// The files in a marketplace's folder that list its plugins.
    #[serde(rename = "listings")]
    pub marketplace_index_files: Vec<String>,
    /// The manifest files inside a plugin, which give its `name`.
    pub manifests: Vec<String>,
    /// A file that marks a plugin as a link. Its `source` field is the plugin's real folder.
    #[serde(rename = "link")]
    pub link_marker_file: Option<String>,
    /// Where to find, for each plugin, globs of the folders in which it is enabled (or, after `!`,
    /// disabled). The last match wins.
    #[serde(rename = "scopes")]
    pub enabled_in_folders: Option<SettingsQuery>,
}

/// A query for named entries in an agent's JSON or TOML settings.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SettingsQuery {
    /// The settings files. An entry in a later file replaces an earlier entry of the same name.
    pub files: Vec<String>,
    /// A JSON pointer to the entries: a table, a list of names, or a list of tables with a `name` or a
    /// `path`.
    #[serde(rename = "at")]
    pub entries_pointer: String,
    /// A JSON pointer to the value to read within each entry.
    #[serde(default, rename = "value")]
    pub value_pointer: String,
    /// Keeps only the entries whose value matches. A missing value is matched as empty text.
    #[serde(rename = "is")]
    pub value_filter: Option<Pattern>,
}
