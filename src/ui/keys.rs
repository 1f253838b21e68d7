//! Enums for the key bindings in the config's `[menu_keys]`, `[history_keys]` and `[view_keys]`.

use crate::config::{Chord, Config};

/// Declares an enum with one variant for each binding in one of the config's key tables.
macro_rules! key_table {
    ($(#[$doc:meta])* $table:ident in $keymap:ident { $($variant:ident $name:literal)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $table { $($variant,)* }

        impl $table {
            /// Looks up what `chord` is bound to in this table.
            pub fn for_chord(chord: Chord, config: &Config) -> Option<Self> {
                match config.$keymap.name_of(chord)? {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// Returns the first key that the config binds to this, formatted for a hint.
            pub fn label(self, config: &Config) -> String {
                let name = match self { $(Self::$variant => $name,)* };
                let first = config.$keymap.keys(name).first();
                first.map(Chord::to_string).unwrap_or_default()
            }
        }
    };
}

key_table! {
    /// What a key does in a list or a form.
    MenuKey in menu_keys {
        Accept      "accept"
        Close       "close"
        Up          "up"
        Down        "down"
        PageUp      "page_up"
        PageDown    "page_down"
        Next        "next"
        Previous    "previous"
        NewLine     "new_line"
        Save        "save"
        Pin         "pin"
        Edit        "edit"
        Remove      "remove"
        MoveUp      "move_up"
        MoveDown    "move_down"
    }
}

key_table! {
    /// What a key does in selection mode, over a pane's history.
    HistoryKey in history_keys {
        Left        "left"
        Right       "right"
        Up          "up"
        Down        "down"
        WordLeft    "word_left"
        WordRight   "word_right"
        LineStart   "line_start"
        LineEnd     "line_end"
        PageUp      "page_up"
        PageDown    "page_down"
        Top         "top"
        Bottom      "bottom"
        Select      "select"
        SelectLines "select_lines"
        Copy        "copy"
        Search      "search"
        OlderMatch  "older_match"
        NewerMatch  "newer_match"
        Leave       "leave"
    }
}

key_table! {
    /// What a key does in the Changes, Turns and report views.
    ViewKey in view_keys {
        Up            "up"
        Down          "down"
        Left          "left"
        Right         "right"
        Top           "top"
        Bottom        "bottom"
        Search        "search"
        NextMatch     "next_match"
        PreviousMatch "previous_match"
        Scope         "scope"
        Files         "files"
        Seen          "seen"
        Select        "select"
        Note          "note"
        Remove        "remove"
        Send          "send"
        Edit          "edit"
        Copy          "copy"
        Diff          "diff"
        Land          "land"
        Refresh       "refresh"
        Leave         "leave"
    }
}

impl ViewKey {
    /// Looks up what `key` is bound to. It tries every reading of the key, so that bindings work on
    /// any keyboard layout.
    pub fn for_key(key: &crate::term::Key, config: &Config) -> Option<Self> {
        let mut readings = key.shortcut_candidates().into_iter();
        readings.find_map(|(code, mods)| {
            Self::for_chord(Chord::new(code, mods.ctrl, mods.alt, mods.shift), config)
        })
    }
}
