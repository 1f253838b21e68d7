//! Input from the outer terminal: split into keys, pastes, mouse reports and replies, and spelled
//! again for a pane.

mod decode;
mod encode;
mod encode_key;
mod keys;
mod shortcuts;
mod splitter;

pub use encode::encode;
pub use splitter::{MAX_PASTE, Splitter};

use crate::protocol::{Code, Input, Key, Mods, Mouse, MouseKind, Spelling, TerminalReply};

const ESC: u8 = 0x1b;
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";

impl Key {
    pub fn new(code: Code, mods: Mods) -> Self {
        Self {
            code,
            mods,
            release: false,
            place: None,
            raw: Vec::new(),
            spelling: Spelling::None,
        }
    }

    /// What the key types, if anything.
    pub fn text(&self) -> Option<char> {
        match self.code {
            Code::Char(c)
                if !(self.release || self.mods.has_command_modifier() || c.is_control()) =>
            {
                Some(if self.mods.shift {
                    keys::to_uppercase(c)
                } else {
                    c
                })
            }
            _ => None,
        }
    }

    fn with_raw_bytes(mut self, spelling: Spelling, raw: &[u8]) -> Self {
        self.spelling = spelling;
        self.raw = raw.to_vec();
        self
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        (self.code, self.mods, self.release) == (other.code, other.mods, other.release)
    }
}

impl Mods {
    pub const NONE: Self = Self::from_bits(0);
    pub const SHIFT: Self = Self::from_bits(1);
    pub const ALT: Self = Self::from_bits(2);
    pub const CTRL: Self = Self::from_bits(4);

    /// Super, Hyper and Meta all count as `meta`; the lock keys count as nothing.
    const fn from_bits(bits: u32) -> Self {
        Self {
            shift: bits & 1 != 0,
            alt: bits & 2 != 0,
            ctrl: bits & 4 != 0,
            meta: bits & 56 != 0,
        }
    }

    fn bits(self) -> u8 {
        u8::from(self.shift)
            | u8::from(self.alt) << 1
            | u8::from(self.ctrl) << 2
            | u8::from(self.meta) << 3
    }

    /// Whether a character with these modifiers is a command and not text.
    fn has_command_modifier(self) -> bool {
        self.alt || self.ctrl || self.meta
    }
}

impl Input {
    /// What it would add to a line of text.
    pub fn text(&self) -> Option<String> {
        match self {
            Self::Key(key) if !key.release => key.text().map(String::from),
            Self::Paste(text) => Some(text.clone()),
            _ => None,
        }
    }
}
