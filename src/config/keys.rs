//! Parses and formats keys such as `ctrl+g`, and reads the tables that bind keys to actions.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use anyhow::Result;
use serde::Deserialize;
use toml::Spanned;

use super::Chord;
use super::file::{SourceFile, unknown_name_message};
use crate::key::Code;

/// The keys that have names: the spelling in the config, the label on screen, and the key code.
const NAMED_KEYS: [(&str, &str, Code); 15] = [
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

/// The actions of `[keys]` that earlier releases had, each with the action that took over its work.
pub(super) const REPLACED_ACTIONS: &[(&str, &str)] = &[
    ("resume", "carry_on"),
    ("retry", "palette"),
    ("go_on", "palette"),
    ("continue", "palette"),
    ("continue_at_reset", "palette"),
    ("send_now", "palette"),
    ("review_with", "ask_agent"),
    ("findings", "ask_agent"),
    ("hand_on", "ask_agent"),
    ("pause", "queue"),
    ("cancel_all", "queue"),
    ("restart_when_idle", "restart"),
    ("restart_all", "restart"),
    ("clear_marks", "broadcast"),
    ("discard_held", "palette"),
    ("problems", "palette"),
];

/// Returns one warning about all the replaced actions that a `[keys]` table names, if it names any.
pub(super) fn replaced_actions_warning(table: &KeyTable, source: SourceFile) -> Option<String> {
    let entry = |old: &str| table.keys().find(|name| name.get_ref() == old);
    let named = REPLACED_ACTIONS
        .iter()
        .filter_map(|(old, new)| Some((entry(old)?, new)));
    let first = named
        .clone()
        .map(|(old, _)| old)
        .min_by_key(|old| old.span().start)?;
    let changes: Vec<_> = named
        .map(|(old, new)| format!("`{}` is now `{new}`", old.get_ref()))
        .collect();
    let message = format!(
        "the config is in force, but it names actions that are gone, and their keys run the new ones: {}",
        changes.join(", ")
    );
    Some(source.error(first, message).to_string())
}

impl Chord {
    /// Creates a chord in normalized form. With Ctrl, a letter is stored in lower case. Without Ctrl, Shift
    /// on a character is stored as upper case instead of as a modifier.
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

    /// Whether the key is needed to type or edit a prompt, which rules it out as the leader.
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
                    return Err(unknown_name_message(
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
        let named = NAMED_KEYS.iter().find(|entry| entry.0 == lower);
        let key = match (rest.parse::<char>(), function, named) {
            (Ok(c), ..) if !c.is_control() => Code::Char(c),
            (_, Some(number @ 1..=24), _) => Code::F(number),
            (.., Some(entry)) => entry.2,
            _ if rest.is_empty() => return Err(format!("`{text}` names no key")),
            _ => {
                return Err(unknown_name_message(
                    "key",
                    rest,
                    NAMED_KEYS.iter().map(|entry| entry.0),
                ));
            }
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

/// Formats a chord in a form that the config accepts, with names instead of arrow symbols.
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
                NAMED_KEYS
                    .iter()
                    .find(|entry| entry.2 == key)
                    .map_or("", |entry| entry.1),
            ),
        }
    }
}

/// The value of one key binding as written: a key, or a list of keys. An empty string or list unbinds the
/// action.
#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected a key, such as \"ctrl+g\", or a list of keys"
)]
pub(super) enum RawKeys {
    One(String),
    Many(Vec<String>),
}

/// A table of key bindings as written, such as `[keys]`, by action name.
pub(super) type KeyTable = BTreeMap<Spanned<String>, RawKeys>;

/// Maps action names to the keys that trigger them. No key is bound to two actions.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Keymap(BTreeMap<String, Vec<Chord>>);

impl Keymap {
    /// Returns the names of all actions, including those with no key.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Returns the keys that are bound to an action.
    pub fn keys(&self, name: &str) -> &[Chord] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    /// Returns the name of the action that a key is bound to.
    pub fn name_of(&self, chord: Chord) -> Option<&str> {
        self.names().find(|name| self.keys(name).contains(&chord))
    }

    /// Validates a table of key bindings. With `defaults`, only the actions in that map and the old
    /// names in `replaced` are accepted.
    pub(super) fn from_table(
        table: &KeyTable,
        defaults: Option<&Self>,
        replaced: &[(&str, &str)],
        leader: Chord,
        source: SourceFile,
    ) -> Result<Self> {
        let mut map = Self::default();
        let mut entries: Vec<_> = table.iter().collect();
        entries.sort_by_key(|(name, _)| name.span().start);
        for (spanned, keys) in entries {
            let name = spanned.get_ref();
            if let Some(defaults) = defaults
                && !defaults.0.contains_key(name)
                && replaced.iter().all(|(old, _)| old != name)
            {
                return Err(source.error(
                    spanned,
                    unknown_name_message("action", name, defaults.names()),
                ));
            }
            let texts = match keys {
                RawKeys::One(text) if text.is_empty() => &[],
                RawKeys::One(text) => std::slice::from_ref(text),
                RawKeys::Many(texts) => texts.as_slice(),
            };
            let chords = texts
                .iter()
                .map(|text| map.ensure_unbound(text.parse()?, leader));
            let chords = chords.collect::<Result<_, _>>();
            let chords =
                chords.map_err(|message| source.error(spanned, format!("`{name}`: {message}")))?;
            map.0.insert(name.clone(), chords);
        }
        Ok(map)
    }

    /// Returns `chord` if it is neither the leader nor bound to an action, and otherwise an error message.
    pub(super) fn ensure_unbound(&self, chord: Chord, leader: Chord) -> Result<Chord, String> {
        match self.name_of(chord) {
            Some(owner) => Err(format!("the key {chord} already belongs to `{owner}`")),
            None if chord == leader => Err(format!("the key {chord} is the leader")),
            None => Ok(chord),
        }
    }

    /// Gives the keys of each replaced action to the action that took over its work.
    pub(super) fn with_replacements(mut self) -> Self {
        for (old, new) in REPLACED_ACTIONS {
            if let Some(chords) = self.0.remove(*old) {
                self.0.entry((*new).to_owned()).or_default().extend(chords);
            }
        }
        self
    }

    /// Adds the default bindings of the actions that this map does not mention, leaving out keys that are
    /// already bound or in `taken`.
    pub(super) fn with_defaults(mut self, defaults: &Self, taken: &[Chord]) -> Self {
        for (name, chords) in &defaults.0 {
            let free = |chord: &&Chord| !taken.contains(chord) && self.name_of(**chord).is_none();
            let chords = chords.iter().filter(free).copied().collect();
            self.0.entry(name.clone()).or_insert(chords);
        }
        self
    }
}
