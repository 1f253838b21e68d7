//! A terminal's size, modes and input. They cross a link between machines, so their shape is fixed
//! here. `term/` has the code that works with them.

use serde::{Deserialize, Serialize};

/// A size in character cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Size {
    pub cols: u16,
    pub rows: u16,
}

/// The terminal modes that a program has set and that change how its input is encoded.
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

/// Which mouse events a program wants. Each mode includes the events of the one before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum MouseMode {
    #[default]
    Off,
    Press,
    Click,
    Drag,
    Motion,
}

/// The format in which a program wants mouse events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum MouseEncoding {
    #[default]
    Bytes,
    Utf8,
    Sgr,
}

/// One piece of input from the person's terminal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Input {
    Key(Key),
    Paste(String),
    Mouse(Mouse),
    /// The terminal gained or lost the focus.
    Focus(bool),
    /// A report from the terminal itself. It is never sent to a pane or over a link.
    #[serde(skip)]
    Reply(TerminalReply),
    /// A paste that was over the size limit, and was dropped whole.
    PasteTooLong,
}

/// A key press or release. Two keys are equal whichever way the terminal encoded them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Key {
    pub code: Code,
    pub mods: Mods,
    pub release: bool,
    /// The character that a US keyboard has on this key, if the terminal says.
    pub(crate) place: Option<char>,
    /// The bytes that the terminal sent.
    pub(crate) raw: Vec<u8>,
    /// The keyboard protocol that `raw` is in.
    pub(crate) spelling: KeyEncoding,
}

/// Which key it is. Shift is folded into a character where the result is known: a capital is
/// `Char('A')` alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Code {
    Char(char),
    Enter,
    Tab,
    Backspace,
    Esc,
    Up,
    Down,
    Left,
    Right,
    Home,
    End,
    PageUp,
    PageDown,
    Insert,
    Delete,
    F(u8),
    /// Any other key, such as a modifier pressed alone.
    Other,
}

/// The keyboard protocol that a key's raw bytes are in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum KeyEncoding {
    /// The key was made by cuebar, and has no raw bytes.
    None,
    Legacy,
    Keypad,
    ModifyOtherKeys,
    /// The kitty protocol, with the flags that a program must have set to be sent these bytes.
    Kitty(u8),
}

/// The modifier keys that are held.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Mods {
    pub shift: bool,
    pub alt: bool,
    pub ctrl: bool,
    pub meta: bool,
}

/// A mouse event. Its cell is counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mouse {
    pub kind: MouseKind,
    pub x: u16,
    pub y: u16,
    pub mods: Mods,
}

/// What the mouse did. Buttons are numbered: 0 left, 1 middle, 2 right, 8 to 11 the extra ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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

/// A report from the person's terminal, sent unasked or in answer to a query.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TerminalReply {
    Color(ColorSlot, Rgb),
    CellPixels {
        width: u16,
        height: u16,
    },
    /// The terminal's name and version (XTVERSION).
    Version(String),
    /// The terminal supports the kitty keyboard protocol.
    Keyboard,
    /// The terminal switched between light and dark.
    SchemeChanged,
    /// The device attributes (DA1), which every terminal reports.
    Attributes,
    /// Device attributes that list support for OSC 52 (clipboard).
    Clipboard,
    Other,
}

pub type Rgb = (u8, u8, u8);

/// One of the colours that a terminal can be asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColorSlot {
    Foreground,
    Background,
    Cursor,
    Indexed(u8),
}
