//! What the interface remembers. All clients share it, and the server stores it.

use std::collections::BTreeMap;

use super::Model;
use crate::config::Config;
use crate::persist::{Arrangement, Prefs, ThemeChoice};

/// The keys of the Commands entries that are pinned for a new user.
const DEFAULT_PINS: [&str; 4] = [
    "action:context",
    "action:model",
    "action:plan",
    "action:review",
];
/// The length of each list of recently used items.
const MAX_RECENT: usize = 8;

impl Default for Prefs {
    fn default() -> Self {
        Self {
            pins: DEFAULT_PINS.map(String::from).into(),
            recent: Vec::new(),
            prompts: BTreeMap::new(),
            composer: String::new(),
            theme: None,
            folders: Vec::new(),
            flags: BTreeMap::new(),
            program: None,
            sidebar: None,
            arrangement: Arrangement::default(),
            earlier: None,
        }
    }
}

impl Prefs {
    /// Returns the name of the active theme: the one picked in the menu, unless it no longer exists
    /// or the config's theme has changed since.
    pub(super) fn theme<'a>(&'a self, config: &'a Config) -> &'a str {
        let exists = |name: &str| config.themes.iter().any(|theme| theme.name == name);
        let choice = self.theme.as_ref();
        let valid =
            choice.filter(|choice| choice.instead_of == config.theme && exists(&choice.name));
        valid.map_or(&config.theme, |choice| &choice.name)
    }

    pub(super) fn choose_theme(&mut self, name: String, config: &Config) {
        self.theme = Some(ThemeChoice {
            name,
            instead_of: config.theme.clone(),
        });
    }

    pub(super) fn toggle_pin(&mut self, key: String) {
        match self.pins.iter().position(|pin| *pin == key) {
            Some(index) => _ = self.pins.remove(index),
            None => self.pins.push(key),
        }
    }

    /// Saves the arrangement while its panes wait to be restored, and returns it once they have
    /// been.
    pub(super) fn restored_arrangement(&mut self, model: &Model) -> Option<Arrangement> {
        let is_open = |pane| model.pane(pane).is_some();
        let waits = |pane| model.restorable.iter().any(|earlier| earlier.id == pane);
        if let Some(earlier) = self.earlier.take_if(|earlier| !earlier.shows_any(waits)) {
            return earlier.shows_any(is_open).then_some(earlier);
        }
        if self.earlier.is_none() && self.arrangement.shows_any(waits) {
            self.earlier = Some(self.arrangement.clone());
        }
        None
    }
}

/// Moves or adds `item` to the front of a most-recently-used list, and drops the oldest if it is
/// full.
pub fn push_recent<T: PartialEq>(recent: &mut Vec<T>, item: T) {
    recent.retain(|other| *other != item);
    recent.insert(0, item);
    recent.truncate(MAX_RECENT);
}
