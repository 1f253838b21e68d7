//! The keys of `[menu_keys]`, `[history_keys]` and `[view_keys]`, by what they do.

use crate::config::{Chord, Config};

macro_rules! key_table {
    ($table:ident in $keymap:ident { $($variant:ident $name:literal)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $table { $($variant,)* }

        impl $table {
            pub fn for_chord(chord: Chord, config: &Config) -> Option<Self> {
                match config.$keymap.name_of(chord)? {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// The first key that the config gives it, as a hint shows it.
            pub fn label(self, config: &Config) -> String {
                let name = match self { $(Self::$variant => $name,)* };
                let first = config.$keymap.keys(name).first();
                first.map(Chord::to_string).unwrap_or_default()
            }
        }
    };
}

key_table! {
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
    /// On any keyboard layout.
    pub fn for_key(key: &crate::term::Key, config: &Config) -> Option<Self> {
        let mut readings = key.readings().into_iter();
        readings.find_map(|(code, mods)| {
            Self::for_chord(Chord::new(code, mods.ctrl, mods.alt, mods.shift), config)
        })
    }
}
