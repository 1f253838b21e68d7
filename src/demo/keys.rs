//! Decodes terminal input into the keys that the demo agent handles.

use std::time::Duration;

use crate::key::Code;

const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";

/// A key press or other input event for the demo agent.
#[derive(Clone, Debug, PartialEq)]
pub enum DemoKey {
    /// A key with no modifier.
    Plain(Code),
    /// A character with Ctrl held.
    Ctrl(char),
    Paste(String),
    /// The terminal gained or lost the focus.
    Focus(bool),
    /// A key that inserts a line break: Shift+Enter, Alt+Enter or Ctrl+J.
    Newline,
    /// Shift+Tab.
    BackTab,
}

/// An incremental parser for terminal input.
#[derive(Default)]
pub struct KeyDecoder {
    /// The bytes of a key that is not yet complete.
    pending_bytes: Vec<u8>,
    /// The bytes so far of a bracketed paste that has not ended.
    paste: Option<Vec<u8>>,
}

impl KeyDecoder {
    /// Parses more bytes, and returns the keys that they complete.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<DemoKey> {
        let mut keys = Vec::new();
        for &byte in bytes {
            if let Some(paste) = &mut self.paste {
                paste.push(byte);
                if let Some(text) = paste.strip_suffix(PASTE_END) {
                    keys.push(DemoKey::Paste(sanitize_paste(text)));
                    self.paste = None;
                }
                continue;
            }
            if self.pending_bytes == b"\x1b" && !b"[O\r".contains(&byte) {
                keys.extend(self.flush());
            }
            self.pending_bytes.push(byte);
            if self.pending_bytes == PASTE_START {
                self.paste = Some(Vec::new());
                self.pending_bytes.clear();
            } else if let Some(key) = decode(&self.pending_bytes) {
                keys.push(key);
                self.pending_bytes.clear();
            }
        }
        keys
    }

    /// Returns how long to wait before a pending lone ESC counts as the Esc key, or `None` if there
    /// is no such byte.
    pub fn escape_timeout(&self) -> Option<Duration> {
        (self.pending_bytes == b"\x1b").then_some(Duration::from_millis(25))
    }

    /// Returns a pending lone ESC as the Esc key. Any other incomplete input stays pending.
    pub fn flush(&mut self) -> Vec<DemoKey> {
        if self.escape_timeout().is_none() {
            return Vec::new();
        }
        self.pending_bytes.clear();
        vec![DemoKey::Plain(Code::Esc)]
    }
}

/// Converts a paste's line endings to `\n`, and removes its other control characters except tabs.
fn sanitize_paste(bytes: &[u8]) -> String {
    let mut text = String::from_utf8_lossy(bytes)
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    text.retain(|character| !character.is_control() || matches!(character, '\n' | '\t'));
    text
}

/// Decodes `bytes` as one key, or returns `None` if they are incomplete.
fn decode(bytes: &[u8]) -> Option<DemoKey> {
    match bytes {
        b"\x1b\r" => Some(DemoKey::Newline),
        [0x1b, b'[' | b'O', parameters @ .., last @ 0x40..=0x7e] => {
            Some(decode_sequence(&String::from_utf8_lossy(parameters), *last))
        }
        [0x1b, ..] => None,
        _ => match std::str::from_utf8(bytes) {
            Ok(text) => text.chars().next().map(decode_char),
            Err(error) => error.error_len().map(|_| DemoKey::Plain(Code::Other)),
        },
    }
}

fn decode_char(character: char) -> DemoKey {
    match character {
        '\r' => DemoKey::Plain(Code::Enter),
        '\n' => DemoKey::Newline,
        '\t' => DemoKey::Plain(Code::Tab),
        '\x1b' => DemoKey::Plain(Code::Esc),
        '\x08' | '\x7f' => DemoKey::Plain(Code::Backspace),
        '\x01'..='\x1a' => DemoKey::Ctrl(char::from(character as u8 + b'a' - 1)),
        _ if character.is_control() => DemoKey::Plain(Code::Other),
        _ => DemoKey::Plain(Code::Char(character)),
    }
}

/// Decodes an `ESC [` or `ESC O` sequence from its parameters and final byte.
fn decode_sequence(parameters: &str, last: u8) -> DemoKey {
    let numbers: Vec<u32> = parameters
        .split(';')
        .map(|n| n.parse().unwrap_or(0))
        .collect();
    match (last, numbers.as_slice()) {
        (b'A', _) => DemoKey::Plain(Code::Up),
        (b'B', _) => DemoKey::Plain(Code::Down),
        (b'C', _) => DemoKey::Plain(Code::Right),
        (b'D', _) => DemoKey::Plain(Code::Left),
        (b'H', _) | (b'~', [1 | 7]) => DemoKey::Plain(Code::Home),
        (b'F', _) | (b'~', [4 | 8]) => DemoKey::Plain(Code::End),
        (b'~', [3]) => DemoKey::Plain(Code::Delete),
        (b'Z', _) => DemoKey::BackTab,
        (b'I', _) => DemoKey::Focus(true),
        (b'O', _) => DemoKey::Focus(false),
        (b'u', &[code]) => decode_modified_key(code, 1),
        (b'u', &[code, modifiers]) | (b'~', &[27, modifiers, code]) => {
            decode_modified_key(code, modifiers)
        }
        _ => DemoKey::Plain(Code::Other),
    }
}

/// Decodes the code point and modifier parameter of a kitty or modifyOtherKeys sequence.
fn decode_modified_key(code: u32, modifiers: u32) -> DemoKey {
    const SHIFT: u32 = 1;
    const ALT: u32 = 2;
    const CTRL: u32 = 4;
    let held = modifiers.saturating_sub(1) & (SHIFT | ALT | CTRL);
    match (
        char::from_u32(code).map_or(DemoKey::Plain(Code::Other), decode_char),
        held,
    ) {
        (DemoKey::Plain(Code::Enter), SHIFT | ALT) | (DemoKey::Plain(Code::Char('j')), CTRL) => {
            DemoKey::Newline
        }
        (DemoKey::Plain(Code::Tab), SHIFT) => DemoKey::BackTab,
        (DemoKey::Plain(Code::Char(letter)), CTRL) => DemoKey::Ctrl(letter),
        (key, 0 | SHIFT) => key,
        _ => DemoKey::Plain(Code::Other),
    }
}
