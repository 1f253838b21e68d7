//! Colour themes: the built-in ones from `themes/`, and the user's own.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, anyhow};
use serde::Deserialize;

use super::file::{is_absent, parse_toml, read_text, unknown_name_message};
use super::spelling::normalize_name;

/// The name and TOML text of each built-in theme. The first supplies the colours that other themes leave
/// out.
const BUILT_IN_THEMES: [(&str, &str); 7] = [
    ("terminal", include_str!("../../themes/terminal.toml")),
    ("midnight", include_str!("../../themes/midnight.toml")),
    ("ember", include_str!("../../themes/ember.toml")),
    ("forest", include_str!("../../themes/forest.toml")),
    ("paper", include_str!("../../themes/paper.toml")),
    ("frost", include_str!("../../themes/frost.toml")),
    (
        "high-contrast",
        include_str!("../../themes/high-contrast.toml"),
    ),
];

/// The names of the 16 ANSI colours, in palette order.
const COLOR_NAMES: [&str; 16] = [
    "black",
    "red",
    "green",
    "yellow",
    "blue",
    "magenta",
    "cyan",
    "white",
    "bright-black",
    "bright-red",
    "bright-green",
    "bright-yellow",
    "bright-blue",
    "bright-magenta",
    "bright-cyan",
    "bright-white",
];

/// A colour in a theme.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub enum Color {
    /// The terminal's default foreground or background colour.
    #[default]
    Default,
    /// An entry of the terminal's 256-colour palette.
    Indexed(u8),
    Rgb(u8, u8, u8),
}

impl TryFrom<toml::Value> for Color {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let expected = || "expected a colour's name, a number to 255 or \"#rrggbb\"".to_owned();
        if let Some(number) = value.as_integer() {
            return u8::try_from(number)
                .map(Self::Indexed)
                .map_err(|_| expected());
        }
        let text = value.as_str().ok_or_else(expected)?.trim();
        if let Ok(number) = text.parse() {
            return Self::try_from(toml::Value::Integer(number));
        }
        if let Some(hex) = text.strip_prefix('#') {
            if hex.len() != 6 || hex.starts_with('+') {
                return Err(expected());
            }
            let number = u32::from_str_radix(hex, 16).ok();
            let [_, r, g, b] = number.ok_or_else(expected)?.to_be_bytes();
            return Ok(Self::Rgb(r, g, b));
        }
        match COLOR_NAMES
            .iter()
            .position(|name| normalize_name(name) == normalize_name(text))
        {
            Some(index) => Ok(Self::Indexed(index as u8)),
            None if normalize_name(text) == "default" => Ok(Self::Default),
            None => Err(unknown_name_message(
                "colour",
                text,
                COLOR_NAMES.into_iter().chain(["default"]),
            )),
        }
    }
}

/// The purpose of a colour in the interface. A theme assigns a colour to each role.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Background,
    Text,
    /// Secondary text.
    Muted,
    Border,
    /// The background of buttons, fields and the selected row.
    Button,
    /// Text on a `Button` background.
    OnButton,
    /// The highlight for what has the focus or is under the pointer.
    Accent,
    /// Text on an `Accent` background.
    OnAccent,
    /// The status of an agent that is working.
    Working,
    /// The status of something that needs the user.
    Attention,
    Success,
    Error,
}

/// The colour of each role.
pub type Colors = BTreeMap<Role, Color>;

/// A named set of colours, with a variant for terminals that have a light background.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Theme {
    #[serde(skip)]
    pub name: String,
    #[serde(default)]
    pub description: String,
    /// The colours on a dark terminal.
    #[serde(default)]
    colors: Colors,
    /// The colours on a light terminal. A theme's file lists only those that differ from `colors`.
    #[serde(default)]
    light: Colors,
}

impl Theme {
    /// Returns the colour of every role, for a light or a dark terminal.
    pub fn colors(&self, light: bool) -> &Colors {
        if light { &self.light } else { &self.colors }
    }

    /// Parses a theme's file. Roles that it leaves out take their colours from `base`.
    fn parse(name: &str, path: &Path, text: &str, base: Option<&Self>) -> Result<Self> {
        let parsed: Self = parse_toml(path, text)?;
        let inherited = |light| {
            base.map(|base| base.colors(light).clone())
                .unwrap_or_default()
        };
        let (mut colors, mut light) = (inherited(false), inherited(true));
        colors.extend(&parsed.colors);
        light.extend(parsed.colors.iter().chain(&parsed.light));
        Ok(Self {
            name: name.to_owned(),
            description: parsed.description,
            colors,
            light,
        })
    }
}

/// Parses the built-in themes.
pub(super) fn built_in() -> Result<Vec<Theme>> {
    let mut themes = Vec::new();
    for (name, text) in BUILT_IN_THEMES {
        themes.push(Theme::parse(name, Path::new(name), text, themes.first())?);
    }
    Ok(themes)
}

/// Adds a theme for each `.toml` file in `folder`. A file with the name of a built-in theme replaces that
/// theme.
pub(super) fn add_user_themes(themes: &mut Vec<Theme>, folder: &Path) -> Result<()> {
    if is_absent(folder) {
        return Ok(());
    }
    let entries = folder
        .read_dir()
        .map_err(|e| anyhow!("{}: {e}", folder.display()))?;
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    let base = themes.first().cloned();
    for path in paths {
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        // Skip hidden files, which is where editors keep their locks and backups.
        let Some((name, _)) = file.rsplit_once('.').filter(|(_, extension)| {
            extension.eq_ignore_ascii_case("toml") && !file.starts_with('.')
        }) else {
            continue;
        };
        let theme = Theme::parse(name, &path, &read_text(&path)?, base.as_ref())?;
        match themes
            .iter_mut()
            .find(|other| normalize_name(&other.name) == normalize_name(name))
        {
            Some(other) => {
                *other = Theme {
                    name: other.name.clone(),
                    ..theme
                }
            }
            None => themes.push(theme),
        }
    }
    Ok(())
}
