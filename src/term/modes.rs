//! What a pane's program has asked for that bears on its input.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Modes {
    pub bracketed_paste: bool,
    pub focus_reports: bool,
    pub alternate_screen: bool,
    pub application_cursor: bool,
    pub application_keypad: bool,
    pub mouse: MouseMode,
    pub mouse_encoding: MouseEncoding,
    /// The flags of the kitty keyboard protocol; 0 is off.
    pub kitty_flags: u8,
    /// The level of xterm's modifyOtherKeys; 0 is off.
    pub modify_other_keys: u8,
}

impl Modes {
    pub fn wants_mouse(&self) -> bool {
        self.mouse != MouseMode::Off
    }
}

/// Each mode reports all that the one before it does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum MouseMode {
    #[default]
    Off,
    Press,
    Click,
    Drag,
    Motion,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum MouseEncoding {
    #[default]
    Bytes,
    Utf8,
    Sgr,
}

/// The flags of the kitty keyboard protocol.
pub(super) mod kitty {
    pub const DISAMBIGUATE: u8 = 1;
    pub const EVENTS: u8 = 2;
    pub const ALTERNATES: u8 = 4;
    pub const ALL_KEYS: u8 = 8;
    pub const TEXT: u8 = 16;
}
