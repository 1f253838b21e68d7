//! Helpers for the terminal modes that change how a program's input is encoded.

use super::{Modes, MouseMode};

impl Modes {
    /// Whether the program has turned on any kind of mouse reporting.
    pub fn wants_mouse(&self) -> bool {
        self.mouse != MouseMode::Off
    }
}

/// The flag bits of the kitty keyboard protocol.
pub(super) mod kitty {
    /// Send escape sequences for keys that are ambiguous in the legacy encoding, such as Esc.
    pub const DISAMBIGUATE_KEYS: u8 = 1;
    /// Report key repeats and releases as well as presses.
    pub const REPORT_EVENT_TYPES: u8 = 2;
    /// Also report a key's shifted character and its character on a US layout.
    pub const REPORT_ALTERNATE_KEYS: u8 = 4;
    /// Send escape sequences for all keys, even those that type plain text.
    pub const REPORT_ALL_KEYS: u8 = 8;
    /// Include the text that a key types in its escape sequence.
    pub const REPORT_TEXT: u8 = 16;
}
