//! Input from the outer terminal: split into keys, pastes, mouse reports and replies, and spelled
//! again for a pane.

mod decode;
mod encode;
mod keys;
mod readings;
mod spell;
mod splitter;

pub use encode::encode;
use serde::{Deserialize, Serialize};
pub use splitter::{MAX_PASTE, Splitter};

use super::{Rgb, Slot};
pub use crate::key::Code;

const ESC: u8 = 0x1b;
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Input {
    Key(Key),
    Paste(String),
    Mouse(Mouse),
    Focus(bool),
    #[serde(skip)]
    Reply(Reply),
    /// A paste of more than [`MAX_PASTE`] bytes, dropped whole.
    PasteTooLong,
}

/// Keys are equal whichever way the terminal spelled them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Key {
    pub code: Code,
    pub mods: Mods,
    pub release: bool,
    /// What a US keyboard has in its place, if the terminal says.
    place: Option<char>,
    raw: Vec<u8>,
    spelling: Spelling,
}

/// The protocol that a key's raw bytes are in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Spelling {
    /// Made by [`Key::new`]: there are no raw bytes.
    None,
    Legacy,
    Keypad,
    ModifyOtherKeys,
    /// With the flags that a program must have set to be sent these bytes.
    Kitty(u8),
}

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
            Code::Char(c) if !(self.release || self.mods.commands() || c.is_control()) => {
                Some(if self.mods.shift { keys::capital(c) } else { c })
            }
            _ => None,
        }
    }

    fn spelled(mut self, spelling: Spelling, raw: &[u8]) -> Self {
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Mods {
    pub shift: bool,
    pub alt: bool,
    pub ctrl: bool,
    pub meta: bool,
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
    fn commands(self) -> bool {
        self.alt || self.ctrl || self.meta
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Mouse {
    pub kind: MouseKind,
    /// From 0, as is `y`.
    pub x: u16,
    pub y: u16,
    pub mods: Mods,
}

/// Buttons: 0 left, 1 middle, 2 right, 8 to 11 the extra ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum MouseKind {
    Press(u8),
    Release(u8),
    Drag(u8),
    Move,
    WheelUp,
    WheelDown,
    WheelLeft,
    WheelRight,
}

/// What the outer terminal says by itself or in answer to a query.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    Color(Slot, Rgb),
    CellPixels {
        width: u16,
        height: u16,
    },
    /// Its name and version (XTVERSION).
    Version(String),
    /// It speaks the kitty keyboard protocol.
    Keyboard,
    /// It switched between light and dark.
    SchemeChanged,
    /// Its device attributes (DA1), which every terminal gives.
    Attributes,
    /// The same, from a terminal that lists OSC 52 among them.
    Clipboard,
    Other,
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
