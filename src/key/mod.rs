//! The names of keys, shared by the config, the terminal and the demo agent.

use serde::{Deserialize, Serialize};

pub mod layout;

/// Shift is folded into a character where the result is known: a capital is `Char('A')` alone.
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
