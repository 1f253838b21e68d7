//! Themes: the built-in files of `themes/` and the person's own.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, anyhow};
use serde::Deserialize;

use super::file::{is_absent, parse_toml, read_text, unknown};
use super::spelling::folded;

const BUILT_IN: [(&str, &str); 7] = [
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub enum Color {
    #[default]
    Default,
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
            let valid = hex.len() == 6 && !hex.starts_with('+');
            let number = u32::from_str_radix(hex, 16).ok().filter(|_| valid);
            let [_, r, g, b] = number.ok_or_else(expected)?.to_be_bytes();
            return Ok(Self::Rgb(r, g, b));
        }
        match COLOR_NAMES
            .iter()
            .position(|name| folded(name) == folded(text))
        {
            Some(index) => Ok(Self::Indexed(index as u8)),
            None if folded(text) == "default" => Ok(Self::Default),
            None => Err(unknown(
                "colour",
                text,
                COLOR_NAMES.into_iter().chain(["default"]),
            )),
        }
    }
}

/// What a colour is used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Background,
    Text,
    Muted,
    Border,
    Button,
    OnButton,
    Accent,
    OnAccent,
    Working,
    Attention,
    Success,
    Error,
}

pub type Colors = BTreeMap<Role, Color>;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Theme {
    #[serde(skip)]
    pub name: String,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    colors: Colors,
    #[serde(default)]
    light: Colors,
}

impl Theme {
    /// The colour of every role, on a light or a dark terminal.
    pub fn colors(&self, light: bool) -> &Colors {
        if light { &self.light } else { &self.colors }
    }

    fn parse(name: &str, path: &Path, text: &str, base: Option<&Self>) -> Result<Self> {
        let own: Self = parse_toml(path, text)?;
        let inherited = |light| {
            base.map(|base| base.colors(light).clone())
                .unwrap_or_default()
        };
        let (mut colors, mut light) = (inherited(false), inherited(true));
        colors.extend(&own.colors);
        light.extend(own.colors.iter().chain(&own.light));
        Ok(Self {
            name: name.to_owned(),
            description: own.description,
            colors,
            light,
        })
    }
}

pub(super) fn built_in() -> Result<Vec<Theme>> {
    let mut themes = Vec::new();
    for (name, text) in BUILT_IN {
        themes.push(Theme::parse(name, Path::new(name), text, themes.first())?);
    }
    Ok(themes)
}

/// Adds the `.toml` files of `folder`. One with a built-in theme's name replaces it.
pub(super) fn add_own(themes: &mut Vec<Theme>, folder: &Path) -> Result<()> {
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
        // Editors keep their locks and backups under hidden names.
        let Some((name, _)) = file
            .rsplit_once('.')
            .filter(|(_, ending)| ending.eq_ignore_ascii_case("toml") && !file.starts_with('.'))
        else {
            continue;
        };
        let theme = Theme::parse(name, &path, &read_text(&path)?, base.as_ref())?;
        match themes
            .iter_mut()
            .find(|other| folded(&other.name) == folded(name))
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
