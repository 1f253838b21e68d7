//! What a pane's program has asked for that bears on its input.

use super::{Modes, MouseMode};

impl Modes {
    pub fn wants_mouse(&self) -> bool {
        self.mouse != MouseMode::Off
    }
}

/// The flags of the kitty keyboard protocol.
pub(super) mod kitty {
    pub const DISAMBIGUATE: u8 = 1;
    pub const EVENTS: u8 = 2;
    pub const ALTERNATES: u8 = 4;
    pub const ALL_KEYS: u8 = 8;
    pub const TEXT: u8 = 16;
}
