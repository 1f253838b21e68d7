//! Keys as they are written in the config, and the tables that bind them to names.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use anyhow::Result;
use serde::Deserialize;
use toml::Spanned;

use super::Chord;
use super::file::{Source, unknown};
use crate::key::Code;

const NAMES: [(&str, &str, Code); 15] = [
    ("space", "Space", Code::Char(' ')),
    ("enter", "Enter", Code::Enter),
    ("tab", "Tab", Code::Tab),
    ("backspace", "Backspace", Code::Backspace),
    ("esc", "Esc", Code::Esc),
    ("up", "↑", Code::Up),
    ("down", "↓", Code::Down),
    ("left", "←", Code::Left),
    ("right", "→", Code::Right),
    ("home", "Home", Code::Home),
    ("end", "End", Code::End),
    ("pageup", "PageUp", Code::PageUp),
    ("pagedown", "PageDown", Code::PageDown),
    ("insert", "Insert", Code::Insert),
    ("delete", "Delete", Code::Delete),
];

impl Chord {
    pub fn new(mut key: Code, ctrl: bool, alt: bool, mut shift: bool) -> Self {
        // Most terminals report Shift on a character only through the character itself.
        if let Code::Char(c) = &mut key {
            if ctrl {
                c.make_ascii_lowercase();
            } else if std::mem::take(&mut shift) {
                c.make_ascii_uppercase();
            }
        }
        Self {
            key,
            ctrl,
            alt,
            shift,
        }
    }

    /// Whether writing or editing a prompt needs this key.
    pub(super) fn is_for_typing(self) -> bool {
        !self.ctrl && !self.alt && !matches!(self.key, Code::F(_) | Code::Insert)
    }
}

impl FromStr for Chord {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (mut ctrl, mut alt, mut shift) = (false, false, false);
        let mut rest = text;
        while let Some((modifier, tail)) = rest.split_once(['+', '-'])
            && !modifier.is_empty()
        {
            match modifier.to_lowercase().as_str() {
                "ctrl" => ctrl = true,
                "alt" => alt = true,
                "shift" => shift = true,
                _ => {
                    return Err(unknown(
                        "modifier",
                        modifier,
                        ["ctrl", "alt", "shift"].into_iter(),
                    ));
                }
            }
            rest = tail;
        }
        let lower = rest.to_lowercase();
        let function = lower.strip_prefix('f').and_then(|n| n.parse().ok());
        let named = NAMES.iter().find(|entry| entry.0 == lower);
        let key = match (rest.parse::<char>(), function, named) {
            (Ok(c), ..) if !c.is_control() => Code::Char(c),
            (_, Some(number @ 1..=24), _) => Code::F(number),
            (.., Some(entry)) => entry.2,
            _ if rest.is_empty() => return Err(format!("`{text}` names no key")),
            _ => return Err(unknown("key", rest, NAMES.iter().map(|entry| entry.0))),
        };
        if shift && !ctrl && matches!(key, Code::Char(c) if !c.is_ascii_alphabetic()) {
            return Err(format!("write the character that `{text}` types instead"));
        }
        Ok(Self::new(key, ctrl, alt, shift))
    }
}

impl TryFrom<String> for Chord {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// As the config spells it.
impl From<Chord> for String {
    fn from(chord: Chord) -> Self {
        let arrows = [("↑", "Up"), ("↓", "Down"), ("←", "Left"), ("→", "Right")];
        let spell = |text: String, (arrow, name): (&str, &str)| text.replace(arrow, name);
        arrows.into_iter().fold(chord.to_string(), spell)
    }
}

impl fmt::Display for Chord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (held, name) in [
            (self.ctrl, "Ctrl+"),
            (self.alt, "Alt+"),
            (self.shift, "Shift+"),
        ] {
            if held {
                f.write_str(name)?;
            }
        }
        match self.key {
            Code::F(number) => write!(f, "F{number}"),
            Code::Char(c) if c != ' ' && self.ctrl => write!(f, "{}", c.to_ascii_uppercase()),
            Code::Char(c) if c != ' ' => write!(f, "{c}"),
            key => f.write_str(
                NAMES
                    .iter()
                    .find(|entry| entry.2 == key)
                    .map_or("", |entry| entry.1),
            ),
        }
    }
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected a key, such as \"ctrl+g\", or a list of keys"
)]
pub(super) enum Keys {
    One(String),
    Many(Vec<String>),
}

pub(super) type KeyTable = BTreeMap<Spanned<String>, Keys>;

/// Names and their keys. No key belongs to two names.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Keymap(BTreeMap<String, Vec<Chord>>);

impl Keymap {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn keys(&self, name: &str) -> &[Chord] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn name_of(&self, chord: Chord) -> Option<&str> {
        self.names().find(|name| self.keys(name).contains(&chord))
    }

    /// Reads a table. With `defaults`, only their names are allowed.
    pub(super) fn read(
        table: &KeyTable,
        defaults: Option<&Self>,
        leader: Chord,
        source: Source,
    ) -> Result<Self> {
        let mut map = Self::default();
        let mut entries: Vec<_> = table.iter().collect();
        entries.sort_by_key(|(name, _)| name.span().start);
        for (place, keys) in entries {
            let name = place.get_ref();
            if let Some(defaults) = defaults.filter(|map| !map.0.contains_key(name)) {
                return Err(source.error(place, unknown("action", name, defaults.names())));
            }
            let texts = match keys {
                Keys::One(text) if text.is_empty() => &[],
                Keys::One(text) => std::slice::from_ref(text),
                Keys::Many(texts) => texts.as_slice(),
            };
            let chords = texts
                .iter()
                .map(|text| map.check_free(text.parse()?, leader));
            let chords = chords.collect::<Result<_, _>>();
            let chords =
                chords.map_err(|fault| source.error(place, format!("`{name}`: {fault}")))?;
            map.0.insert(name.clone(), chords);
        }
        Ok(map)
    }

    pub(super) fn check_free(&self, chord: Chord, leader: Chord) -> Result<Chord, String> {
        match self.name_of(chord) {
            Some(owner) => Err(format!("the key {chord} already belongs to `{owner}`")),
            None if chord == leader => Err(format!("the key {chord} is the leader")),
            None => Ok(chord),
        }
    }

    /// Adds the defaults that this map leaves alone, without the keys that are in use.
    pub(super) fn over(mut self, defaults: &Self, taken: &[Chord]) -> Self {
        for (name, chords) in &defaults.0 {
            let free = |chord: &&Chord| !taken.contains(chord) && self.name_of(**chord).is_none();
            let chords = chords.iter().filter(free).copied().collect();
            self.0.entry(name.clone()).or_insert(chords);
        }
        self
    }
}
