//! Parses the outer terminal's input into keys, pastes, mouse reports and replies, and encodes it
//! again for a pane's program.

mod decode;
mod encode;
mod encode_key;
mod input_parser;
mod keys;
mod shortcuts;

pub use encode::encode;
pub use input_parser::{InputParser, MAX_PASTE_BYTES};

use crate::protocol::{Code, Input, Key, KeyEncoding, Mods, Mouse, MouseKind, TerminalReply};

const ESC: u8 = 0x1b;
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";

impl Key {
    /// Creates a key press that did not come from a terminal, and so has no raw bytes.
    pub fn new(code: Code, mods: Mods) -> Self {
        Self {
            code,
            mods,
            release: false,
            place: None,
            raw: Vec::new(),
            spelling: KeyEncoding::None,
        }
    }

    /// Returns the character that this key types, or `None` for a shortcut, a special key or a
    /// release.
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

    /// Records the bytes that the terminal sent for this key, and which protocol they are in.
    fn with_raw_bytes(mut self, spelling: KeyEncoding, raw: &[u8]) -> Self {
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

    /// Decodes the modifier bits of xterm and kitty. Super, Hyper and Meta all set `meta`, and Caps
    /// Lock and Num Lock are ignored.
    const fn from_bits(bits: u32) -> Self {
        Self {
            shift: bits & 1 != 0,
            alt: bits & 2 != 0,
            ctrl: bits & 4 != 0,
            meta: bits & 56 != 0,
        }
    }

    /// Encodes the modifiers as bits. A key's escape sequence carries this value plus 1.
    fn bits(self) -> u8 {
        u8::from(self.shift)
            | u8::from(self.alt) << 1
            | u8::from(self.ctrl) << 2
            | u8::from(self.meta) << 3
    }

    /// Whether Alt, Ctrl or Meta is held, which makes a character a shortcut and not text.
    fn has_command_modifier(self) -> bool {
        self.alt || self.ctrl || self.meta
    }
}

impl Input {
    /// Returns the text that this input would insert into a text field, if any.
    pub fn text(&self) -> Option<String> {
        match self {
            Self::Key(key) if !key.release => key.text().map(String::from),
            Self::Paste(text) => Some(text.clone()),
            _ => None,
        }
    }
}
