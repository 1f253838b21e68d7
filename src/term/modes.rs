//! What a pane's program has asked for that bears on its input.

use super::{Modes, MouseMode};

impl Modes {
    pub fn wants_mouse(&self) -> bool {
        self.mouse != MouseMode::Off
    }
}

/// The flags of the kitty keyboard protocol.
pub(super) mod kitty {
    pub const DISAMBIGUATE_KEYS: u8 = 1;
    pub const REPORT_EVENT_TYPES: u8 = 2;
    pub const REPORT_ALTERNATE_KEYS: u8 = 4;
    pub const REPORT_ALL_KEYS: u8 = 8;
    pub const REPORT_TEXT: u8 = 16;
}
