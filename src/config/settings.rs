//! Loads the user's `config.toml` on top of the built-in defaults.

use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use toml::Spanned;

use super::command::{CommandTable, PromptTable, is_same_command_name};
use super::file::{SourceFile, is_absent, read_text, unknown_name_message};
use super::keys::{KeyTable, REPLACED_ACTIONS, replaced_actions_warning};
use super::spelling::normalize_name;
use super::{Chord, CustomCommand, Keymap, Theme, theme};
use crate::key::Code;

/// The text of the built-in `config.toml`.
pub(super) const DEFAULT_CONFIG_TOML: &str = include_str!("../../config/config.toml");

/// The setting for when the sidebar is shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sidebar {
    /// Show the sidebar when two or more panes are open.
    #[default]
    Auto,
    Always,
    Never,
}

/// The setting for what a pane's queue does when its agent reaches a usage limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AfterLimit {
    /// Pause the queue until the user resumes it.
    #[default]
    Pause,
    /// Tell the agent to continue once the limit has reset.
    Continue,
}

/// The effective settings. `config/config.toml` documents each setting and its default.
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// The prefix key for cuebar's own key bindings. It is not passed to the agent.
    pub leader: Chord,
    /// The name of the selected theme.
    pub theme: String,
    /// The percentage of the context in use from which the bar offers Compact.
    pub compact_from: u8,
    /// The number of scrollback lines that each pane keeps.
    pub history_lines: usize,
    /// The number of lines that one step of the mouse wheel scrolls.
    pub wheel_lines: u8,
    /// Whether a pane that the user is not watching sends notifications through the terminal.
    pub notifications: bool,
    /// The program, with its arguments, that receives each notification as JSON. Empty if there is none.
    pub notify_command: Vec<String>,
    /// Whether that JSON includes text from the agent, such as the start of its reply.
    pub notify_with_text: bool,
    pub after_limit: AfterLimit,
    pub sidebar: Sidebar,
    pub sidebar_width: u16,
    /// Whether the last row shows the main keys.
    pub hint_line: bool,
    /// Whether the built-in prompts are listed beside the user's own.
    pub shipped_prompts: bool,
    /// The shell commands for the worktrees of a project that does not set its own.
    pub worktree: crate::protocol::WorktreeCommands,
    /// Whether a base's upstream is fetched when a task starts and when it is landed.
    pub fetch: bool,
    /// Whether queued work keeps the machine from idle sleep.
    pub keep_awake: bool,
    /// How many tasks may work at once, or 0 for no limit.
    pub max_working: usize,
    /// The bindings of the keys that are pressed after the leader.
    pub keys: Keymap,
    /// The key bindings in menus and dialogs.
    pub menu_keys: Keymap,
    /// The key bindings for selecting text in a pane's history.
    pub history_keys: Keymap,
    /// The key bindings in the Changes and Turns views.
    pub view_keys: Keymap,
    pub commands: Vec<CustomCommand>,
    pub prompts: Vec<CustomCommand>,
    /// All available themes, built-in and user-defined.
    pub themes: Vec<Theme>,
    /// What the user should change in a file that is in force nevertheless.
    pub warnings: Vec<String>,
}

/// The contents of a `config.toml`, before validation. [`Config`] documents the fields.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ConfigFile {
    leader: Option<Spanned<Chord>>,
    theme: Option<Spanned<String>>,
    compact_from: Option<Spanned<i64>>,
    history_lines: Option<Spanned<i64>>,
    wheel_lines: Option<Spanned<i64>>,
    notifications: Option<bool>,
    notify_command: Option<Spanned<super::notify::RawNotifyCommand>>,
    notify_with_text: Option<bool>,
    after_limit: Option<AfterLimit>,
    sidebar: Option<Sidebar>,
    sidebar_width: Option<Spanned<i64>>,
    hint_line: Option<bool>,
    shipped_prompts: Option<bool>,
    worktree: super::worktree::WorktreeTable,
    fetch: Option<bool>,
    keep_awake: Option<bool>,
    max_working: Option<Spanned<i64>>,
    keys: KeyTable,
    menu_keys: KeyTable,
    history_keys: KeyTable,
    view_keys: KeyTable,
    commands: Vec<Spanned<CommandTable>>,
    prompts: Vec<Spanned<PromptTable>>,
}

impl Default for Config {
    fn default() -> Self {
        Self::built_in().expect("the built-in config is valid")
    }
}

impl Config {
    /// Loads `config.toml` and `themes/` from `folder`. Either may be missing.
    pub fn load(folder: &Path) -> Result<Self> {
        let mut config = Self::default();
        theme::add_user_themes(&mut config.themes, &folder.join("themes"))?;
        let path = folder.join("config.toml");
        if !is_absent(&path) {
            config.apply(SourceFile {
                path: &path,
                text: &read_text(&path)?,
            })?;
        }
        Ok(config)
    }

    /// Builds the default config by applying the built-in `config.toml` to placeholder values.
    fn built_in() -> Result<Self> {
        let mut config = Self {
            leader: Chord::new(Code::Insert, false, false, false),
            theme: String::new(),
            compact_from: 0,
            history_lines: 0,
            wheel_lines: 0,
            notifications: false,
            notify_command: Vec::new(),
            notify_with_text: false,
            after_limit: AfterLimit::default(),
            sidebar: Sidebar::default(),
            sidebar_width: 0,
            hint_line: false,
            shipped_prompts: true,
            worktree: Default::default(),
            fetch: true,
            keep_awake: true,
            max_working: 0,
            keys: Keymap::default(),
            menu_keys: Keymap::default(),
            history_keys: Keymap::default(),
            view_keys: Keymap::default(),
            commands: Vec::new(),
            prompts: Vec::new(),
            themes: theme::built_in()?,
            warnings: Vec::new(),
        };
        config.apply(SourceFile {
            path: Path::new("config/config.toml"),
            text: DEFAULT_CONFIG_TOML,
        })?;
        Ok(config)
    }

    /// Parses a config file, and overrides the current settings with those that it contains.
    fn apply(&mut self, source: SourceFile) -> Result<()> {
        let mut file: ConfigFile = source.parse()?;
        for table in [
            &mut file.keys,
            &mut file.menu_keys,
            &mut file.history_keys,
            &mut file.view_keys,
        ] {
            normalize_action_names(table, source)?;
        }
        self.apply_settings(&file, source)?;
        self.apply_keys_and_commands(&file, source)?;
        self.apply_prompts(&file, source)
    }

    /// Applies every setting other than key bindings, commands and prompts.
    fn apply_settings(&mut self, file: &ConfigFile, source: SourceFile) -> Result<()> {
        if let Some(spanned) = &file.leader {
            self.leader = *spanned.get_ref();
            if self.leader.is_for_typing() {
                let message = format!("`leader`: typing needs {}; add ctrl or alt", self.leader);
                return Err(source.error(spanned, message));
            }
        }
        if let Some(spanned) = &file.theme {
            let wanted = spanned.get_ref();
            let names = self.themes.iter().map(|theme| theme.name.as_str());
            let found = names
                .clone()
                .find(|name| normalize_name(name) == normalize_name(wanted));
            self.theme = found
                .ok_or_else(|| source.error(spanned, unknown_name_message("theme", wanted, names)))?
                .to_owned();
        }
        set_number(
            &mut self.compact_from,
            "compact_from",
            &file.compact_from,
            0..=100,
            source,
        )?;
        set_number(
            &mut self.history_lines,
            "history_lines",
            &file.history_lines,
            0..=1_000_000,
            source,
        )?;
        set_number(
            &mut self.wheel_lines,
            "wheel_lines",
            &file.wheel_lines,
            1..=100,
            source,
        )?;
        set_number(
            &mut self.sidebar_width,
            "sidebar_width",
            &file.sidebar_width,
            20..=60,
            source,
        )?;
        set_number(
            &mut self.max_working,
            "max_working",
            &file.max_working,
            0..=200,
            source,
        )?;
        self.notifications = file.notifications.unwrap_or(self.notifications);
        if let Some(spanned) = &file.notify_command {
            let words = spanned.get_ref().to_arguments();
            self.notify_command = words
                .map_err(|message| source.error(spanned, format!("`notify_command`: {message}")))?;
        }
        self.notify_with_text = file.notify_with_text.unwrap_or(self.notify_with_text);
        self.worktree = file.worktree.validate(source)?;
        self.fetch = file.fetch.unwrap_or(self.fetch);
        self.keep_awake = file.keep_awake.unwrap_or(self.keep_awake);
        self.after_limit = file.after_limit.unwrap_or(self.after_limit);
        self.sidebar = file.sidebar.unwrap_or(self.sidebar);
        self.hint_line = file.hint_line.unwrap_or(self.hint_line);
        Ok(())
    }

    /// Applies the key bindings and the custom commands together, because commands can have keys too.
    fn apply_keys_and_commands(&mut self, file: &ConfigFile, source: SourceFile) -> Result<()> {
        let leader = self.leader;
        let read = |table, defaults: &Keymap, replaced: &[(&str, &str)]| {
            // The defaults are empty while the built-in file is read. That file defines the action names,
            // so any name is accepted.
            Keymap::from_table(
                table,
                defaults.names().next().map(|_| defaults),
                replaced,
                leader,
                source,
            )
        };
        let keys = read(&file.keys, &self.keys, REPLACED_ACTIONS)?;
        self.warnings
            .extend(replaced_actions_warning(&file.keys, source));
        let mut taken = vec![leader];
        self.menu_keys =
            read(&file.menu_keys, &self.menu_keys, &[])?.with_defaults(&self.menu_keys, &taken);
        self.history_keys = read(&file.history_keys, &self.history_keys, &[])?
            .with_defaults(&self.history_keys, &taken);
        self.view_keys =
            read(&file.view_keys, &self.view_keys, &[])?.with_defaults(&self.view_keys, &taken);
        for spanned in &file.commands {
            let command = spanned
                .get_ref()
                .validate()
                .map_err(|message| source.error(spanned, message))?;
            let key_conflict = command
                .key
                .and_then(|key| keys.ensure_unbound(key, leader).err());
            if let Some(message) = key_conflict.or_else(|| command.conflict_with(&self.commands)) {
                return Err(source.error(spanned, format!("`{}`: {message}", command.name)));
            }
            taken.extend(command.key);
            self.commands.push(command);
        }
        self.keys = keys.with_defaults(&self.keys, &taken).with_replacements();
        Ok(())
    }

    /// Adds the file's prompts. Each replaces a built-in prompt of the same name.
    fn apply_prompts(&mut self, file: &ConfigFile, source: SourceFile) -> Result<()> {
        let mut shipped = std::mem::take(&mut self.prompts);
        for spanned in &file.prompts {
            let prompt = spanned
                .get_ref()
                .validate()
                .map_err(|message| source.error(spanned, message))?;
            if let Some(message) = prompt.conflict_with(&self.prompts) {
                return Err(source.error(spanned, format!("`{}`: {message}", prompt.name)));
            }
            shipped.retain(|other| !is_same_command_name(&other.name, &prompt.name));
            self.prompts.push(prompt);
        }
        self.shipped_prompts = file.shipped_prompts.unwrap_or(self.shipped_prompts);
        if self.shipped_prompts {
            self.prompts.extend(shipped);
        }
        Ok(())
    }
}

/// Normalizes the action names of a key table, and fails if two become equal.
fn normalize_action_names(table: &mut KeyTable, source: SourceFile) -> Result<()> {
    for (spanned, keys) in std::mem::take(table) {
        let name = Spanned::new(spanned.span(), normalize_name(spanned.get_ref()));
        if table.insert(name, keys).is_some() {
            return Err(source.error(&spanned, format!("`{}` is given twice", spanned.get_ref())));
        }
    }
    Ok(())
}

/// Stores `value` in `setting` if it is given, and fails if it is outside `range`.
fn set_number<T: TryFrom<i64>>(
    setting: &mut T,
    name: &str,
    value: &Option<Spanned<i64>>,
    range: RangeInclusive<i64>,
    source: SourceFile,
) -> Result<()> {
    let Some(spanned) = value else { return Ok(()) };
    let number = Some(*spanned.get_ref()).filter(|number| range.contains(number));
    *setting = number
        .and_then(|number| T::try_from(number).ok())
        .ok_or_else(|| {
            source.error(
                spanned,
                format!("`{name}` must be from {} to {}", range.start(), range.end()),
            )
        })?;
    Ok(())
}
