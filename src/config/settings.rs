//! The person's `config.toml`, laid over the built-in one.

use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use toml::Spanned;

use super::command::{CommandTable, PromptTable, same_name};
use super::file::{Source, is_absent, read_text, unknown};
use super::keys::KeyTable;
use super::spelling::folded;
use super::{Chord, CustomCommand, Keymap, Theme, theme};
use crate::key::Code;

pub(super) const DEFAULTS: &str = include_str!("../../config/config.toml");

/// When the sidebar shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sidebar {
    /// With two or more panes.
    #[default]
    Auto,
    Always,
    Never,
}

/// What follows when an agent reaches a usage limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AfterLimit {
    #[default]
    Pause,
    Continue,
}

/// `config/config.toml` explains each setting.
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub leader: Chord,
    pub theme: String,
    pub compact_from: u8,
    pub history_lines: usize,
    pub wheel_lines: u8,
    pub notifications: bool,
    /// Empty for none.
    pub notify_command: Vec<String>,
    pub notify_with_text: bool,
    pub after_limit: AfterLimit,
    pub sidebar: Sidebar,
    pub sidebar_width: u16,
    pub hint_line: bool,
    pub shipped_prompts: bool,
    /// What a shell runs in a new worktree of a project that has no setup of its own.
    pub worktree_setup: Option<String>,
    pub keys: Keymap,
    pub menu_keys: Keymap,
    pub history_keys: Keymap,
    pub view_keys: Keymap,
    pub commands: Vec<CustomCommand>,
    pub prompts: Vec<CustomCommand>,
    pub themes: Vec<Theme>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    leader: Option<Spanned<Chord>>,
    theme: Option<Spanned<String>>,
    compact_from: Option<Spanned<i64>>,
    history_lines: Option<Spanned<i64>>,
    wheel_lines: Option<Spanned<i64>>,
    notifications: Option<bool>,
    notify_command: Option<Spanned<super::notify::Written>>,
    notify_with_text: Option<bool>,
    after_limit: Option<AfterLimit>,
    sidebar: Option<Sidebar>,
    sidebar_width: Option<Spanned<i64>>,
    hint_line: Option<bool>,
    shipped_prompts: Option<bool>,
    worktree: super::worktree::WorktreeTable,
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
    /// Reads `config.toml` and `themes/` in `folder`. Either may be missing.
    pub fn load(folder: &Path) -> Result<Self> {
        let mut config = Self::default();
        theme::add_own(&mut config.themes, &folder.join("themes"))?;
        let path = folder.join("config.toml");
        if !is_absent(&path) {
            config.apply(Source {
                path: &path,
                text: &read_text(&path)?,
            })?;
        }
        Ok(config)
    }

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
            worktree_setup: None,
            keys: Keymap::default(),
            menu_keys: Keymap::default(),
            history_keys: Keymap::default(),
            view_keys: Keymap::default(),
            commands: Vec::new(),
            prompts: Vec::new(),
            themes: theme::built_in()?,
        };
        config.apply(Source {
            path: Path::new("config/config.toml"),
            text: DEFAULTS,
        })?;
        Ok(config)
    }

    fn apply(&mut self, source: Source) -> Result<()> {
        let mut file: File = source.parse()?;
        for table in [
            &mut file.keys,
            &mut file.menu_keys,
            &mut file.history_keys,
            &mut file.view_keys,
        ] {
            fold_names(table, source)?;
        }
        self.apply_settings(&file, source)?;
        self.apply_keys_and_commands(&file, source)?;
        self.apply_prompts(&file, source)
    }

    fn apply_settings(&mut self, file: &File, source: Source) -> Result<()> {
        if let Some(place) = &file.leader {
            self.leader = *place.get_ref();
            if self.leader.is_for_typing() {
                let fault = format!("`leader`: typing needs {}; add ctrl or alt", self.leader);
                return Err(source.error(place, fault));
            }
        }
        if let Some(place) = &file.theme {
            let wanted = place.get_ref();
            let names = self.themes.iter().map(|theme| theme.name.as_str());
            let found = names.clone().find(|name| folded(name) == folded(wanted));
            self.theme = found
                .ok_or_else(|| source.error(place, unknown("theme", wanted, names)))?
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
        self.notifications = file.notifications.unwrap_or(self.notifications);
        if let Some(place) = &file.notify_command {
            let words = place.get_ref().words();
            self.notify_command =
                words.map_err(|fault| source.error(place, format!("`notify_command`: {fault}")))?;
        }
        self.notify_with_text = file.notify_with_text.unwrap_or(self.notify_with_text);
        self.worktree_setup = file.worktree.setup(source)?;
        self.after_limit = file.after_limit.unwrap_or(self.after_limit);
        self.sidebar = file.sidebar.unwrap_or(self.sidebar);
        self.hint_line = file.hint_line.unwrap_or(self.hint_line);
        Ok(())
    }

    fn apply_keys_and_commands(&mut self, file: &File, source: Source) -> Result<()> {
        let leader = self.leader;
        let read = |table, defaults: &Keymap| {
            // The built-in file has no defaults under it: it is what gives the names.
            Keymap::read(
                table,
                defaults.names().next().map(|_| defaults),
                leader,
                source,
            )
        };
        let keys = read(&file.keys, &self.keys)?;
        let mut taken = vec![leader];
        self.menu_keys = read(&file.menu_keys, &self.menu_keys)?.over(&self.menu_keys, &taken);
        self.history_keys =
            read(&file.history_keys, &self.history_keys)?.over(&self.history_keys, &taken);
        self.view_keys = read(&file.view_keys, &self.view_keys)?.over(&self.view_keys, &taken);
        for place in &file.commands {
            let command = place
                .get_ref()
                .check()
                .map_err(|fault| source.error(place, fault))?;
            let key_fault = command
                .key
                .and_then(|key| keys.check_free(key, leader).err());
            if let Some(fault) = key_fault.or_else(|| command.clash(&self.commands)) {
                return Err(source.error(place, format!("`{}`: {fault}", command.name)));
            }
            taken.extend(command.key);
            self.commands.push(command);
        }
        self.keys = keys.over(&self.keys, &taken);
        Ok(())
    }

    fn apply_prompts(&mut self, file: &File, source: Source) -> Result<()> {
        let mut shipped = std::mem::take(&mut self.prompts);
        for place in &file.prompts {
            let prompt = place
                .get_ref()
                .check()
                .map_err(|fault| source.error(place, fault))?;
            if let Some(fault) = prompt.clash(&self.prompts) {
                return Err(source.error(place, format!("`{}`: {fault}", prompt.name)));
            }
            shipped.retain(|other| !same_name(&other.name, &prompt.name));
            self.prompts.push(prompt);
        }
        self.shipped_prompts = file.shipped_prompts.unwrap_or(self.shipped_prompts);
        if self.shipped_prompts {
            self.prompts.extend(shipped);
        }
        Ok(())
    }
}

fn fold_names(table: &mut KeyTable, source: Source) -> Result<()> {
    for (place, keys) in std::mem::take(table) {
        let name = Spanned::new(place.span(), folded(place.get_ref()));
        if table.insert(name, keys).is_some() {
            return Err(source.error(&place, format!("`{}` is given twice", place.get_ref())));
        }
    }
    Ok(())
}

fn set_number<T: TryFrom<i64>>(
    setting: &mut T,
    name: &str,
    value: &Option<Spanned<i64>>,
    range: RangeInclusive<i64>,
    source: Source,
) -> Result<()> {
    let Some(place) = value else { return Ok(()) };
    let number = Some(*place.get_ref()).filter(|number| range.contains(number));
    *setting = number
        .and_then(|number| T::try_from(number).ok())
        .ok_or_else(|| {
            source.error(
                place,
                format!("`{name}` must be from {} to {}", range.start(), range.end()),
            )
        })?;
    Ok(())
}
