//! Scrolling, selecting, searching and copying a pane's text.

use super::Turn;
use crate::config::Chord;
use crate::protocol::PaneId;
use crate::term::{Key, Motion, Terminal, Unit, View};
use crate::ui::Effect;
use crate::ui::menus::Field;
use crate::ui::text::count;

/// The keyboard is on a pane's text, and not with its program.
pub struct Selecting {
    pub pane: PaneId,
    pub needle: Field,
    /// Keys go to the needle.
    pub is_typing: bool,
    pub missed: bool,
    /// Where the search began, since each change of the needle searches from there.
    origin: View,
}

fn motion(name: &str) -> Option<Motion> {
    Some(match name {
        "left" => Motion::Left,
        "right" => Motion::Right,
        "up" => Motion::Up,
        "down" => Motion::Down,
        "word_left" => Motion::WordLeft,
        "word_right" => Motion::WordRight,
        "line_start" => Motion::LineStart,
        "line_end" => Motion::LineEnd,
        "page_up" => Motion::PageUp,
        "page_down" => Motion::PageDown,
        "top" => Motion::Top,
        "bottom" => Motion::Bottom,
        _ => return None,
    })
}

impl Turn<'_, '_> {
    pub(super) fn with_view<T>(
        &mut self,
        pane: PaneId,
        change: impl FnOnce(&mut View, &Terminal) -> T,
    ) -> Option<T> {
        self.ui.stale = true;
        let terminal = (self.world.terminal)(pane)?;
        Some(change(self.ui.views.entry(pane).or_default(), terminal))
    }

    pub(super) fn scroll_pages(&mut self, pane: PaneId, pages_up: i32) {
        let has_history = self.with_view(pane, |view, terminal| {
            view.scroll(
                terminal,
                pages_up * (i32::from(terminal.size().rows) - 1).max(1),
            );
            !terminal.modes().alternate_screen
        });
        if has_history == Some(false) {
            self.tell("This program keeps its own history. Scroll with the wheel or its own keys");
        }
    }

    pub(super) fn begin_selecting(&mut self, pane: PaneId, searching: bool) {
        let full_screen = self.with_view(pane, |_, terminal| terminal.modes().alternate_screen);
        if searching && full_screen == Some(true) {
            self.tell("This program keeps its own history, so only its screen is searched");
        }
        self.show(pane, None);
        let is_new = self.ui.selecting.is_none();
        let origin = self.with_view(pane, |view, terminal| {
            if is_new {
                view.begin_caret(terminal);
            }
            view.clone()
        });
        let needle = Field::new("", false);
        self.ui.selecting = origin.map(|origin| Selecting {
            pane,
            needle,
            is_typing: searching,
            missed: false,
            origin,
        });
    }

    pub(super) fn selecting_key(&mut self, chord: Chord, key: &Key) {
        let config = self.world.config;
        let Some(selecting) = self
            .ui
            .selecting
            .as_mut()
            .filter(|selecting| selecting.is_typing)
        else {
            return self.history_key(config.history_keys.name_of(chord).unwrap_or_default());
        };
        match config.menu_keys.name_of(chord) {
            Some("accept") => selecting.is_typing = false,
            Some("close") => self.history_key("leave"),
            Some("up") => self.history_key("older_match"),
            Some("down") => self.history_key("newer_match"),
            _ => self.change_needle(|needle| needle.key(key)),
        }
    }

    pub(super) fn change_needle(&mut self, change: impl FnOnce(&mut Field)) {
        if let Some(selecting) = &mut self.ui.selecting {
            change(&mut selecting.needle);
            self.ui
                .views
                .insert(selecting.pane, selecting.origin.clone());
            self.history_key("older_match");
        }
    }

    pub(super) fn history_key(&mut self, name: &str) {
        self.ui.stale = true;
        let Some(selecting) = &mut self.ui.selecting else {
            return;
        };
        let (pane, needle) = (selecting.pane, selecting.needle.text());
        let Some(terminal) = (self.world.terminal)(pane) else {
            return;
        };
        let view = self.ui.views.entry(pane).or_default();
        match name {
            "select" => view.toggle_mark(terminal, Unit::Cell),
            "select_lines" => view.toggle_mark(terminal, Unit::Line),
            "search" => self.begin_selecting(pane, true),
            "older_match" | "newer_match" => {
                selecting.missed =
                    !needle.is_empty() && !view.search(terminal, &needle, name == "older_match");
            }
            "copy" if !self.copy(pane) => self.tell("Nothing is selected"),
            "copy" | "leave" => {
                self.ui.selecting = None;
                self.ui.views.remove(&pane);
            }
            other => {
                if let Some((motion, view)) = motion(other).zip(self.ui.views.get_mut(&pane)) {
                    view.move_caret(terminal, motion);
                }
            }
        }
    }

    /// Returns whether anything was selected.
    pub(super) fn copy(&mut self, pane: PaneId) -> bool {
        let text = self
            .with_view(pane, |view, terminal| view.selected_text(terminal))
            .flatten();
        let Some(text) = text.filter(|text| !text.trim().is_empty()) else {
            return false;
        };
        self.tell(format!(
            "Copied {}",
            count(text.chars().count(), "character")
        ));
        self.effects.push(Effect::Copy(text));
        true
    }
}
