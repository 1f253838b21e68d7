//! Turns the terminal's bytes into the keys that the demo agent knows.

use std::time::Duration;

use crate::key::Code;

const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";

#[derive(Clone, Debug, PartialEq)]
pub enum Key {
    /// A key with no modifier.
    Plain(Code),
    Ctrl(char),
    Paste(String),
    Focus(bool),
    Newline,
    BackTab,
}

#[derive(Default)]
pub struct Decoder {
    unread: Vec<u8>,
    /// The paste that has begun and not ended.
    paste: Option<Vec<u8>>,
}

impl Decoder {
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Key> {
        let mut keys = Vec::new();
        for &byte in bytes {
            if let Some(paste) = &mut self.paste {
                paste.push(byte);
                if let Some(text) = paste.strip_suffix(PASTE_END) {
                    keys.push(Key::Paste(printable(text)));
                    self.paste = None;
                }
                continue;
            }
            if self.unread == b"\x1b" && !b"[O\r".contains(&byte) {
                keys.extend(self.flush());
            }
            self.unread.push(byte);
            if self.unread == PASTE_START {
                self.paste = Some(Vec::new());
                self.unread.clear();
            } else if let Some(key) = decode(&self.unread) {
                keys.push(key);
                self.unread.clear();
            }
        }
        keys
    }

    /// How long to wait before a lone escape byte counts as the Esc key.
    pub fn patience(&self) -> Option<Duration> {
        (self.unread == b"\x1b").then_some(Duration::from_millis(25))
    }

    pub fn flush(&mut self) -> Vec<Key> {
        if self.patience().is_none() {
            return Vec::new();
        }
        self.unread.clear();
        vec![Key::Plain(Code::Esc)]
    }
}

fn printable(bytes: &[u8]) -> String {
    let mut text = String::from_utf8_lossy(bytes)
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    text.retain(|character| !character.is_control() || matches!(character, '\n' | '\t'));
    text
}

/// The key that `bytes` spell, or `None` while they are incomplete.
fn decode(bytes: &[u8]) -> Option<Key> {
    match bytes {
        b"\x1b\r" => Some(Key::Newline),
        [0x1b, b'[' | b'O', parameters @ .., last @ 0x40..=0x7e] => {
            Some(sequence(&String::from_utf8_lossy(parameters), *last))
        }
        [0x1b, ..] => None,
        _ => match std::str::from_utf8(bytes) {
            Ok(text) => text.chars().next().map(plain),
            Err(error) => error.error_len().map(|_| Key::Plain(Code::Other)),
        },
    }
}

fn plain(character: char) -> Key {
    match character {
        '\r' => Key::Plain(Code::Enter),
        '\n' => Key::Newline,
        '\t' => Key::Plain(Code::Tab),
        '\x1b' => Key::Plain(Code::Esc),
        '\x08' | '\x7f' => Key::Plain(Code::Backspace),
        '\x01'..='\x1a' => Key::Ctrl(char::from(character as u8 + b'a' - 1)),
        _ if character.is_control() => Key::Plain(Code::Other),
        _ => Key::Plain(Code::Char(character)),
    }
}

fn sequence(parameters: &str, last: u8) -> Key {
    let numbers: Vec<u32> = parameters
        .split(';')
        .map(|n| n.parse().unwrap_or(0))
        .collect();
    match (last, numbers.as_slice()) {
        (b'A', _) => Key::Plain(Code::Up),
        (b'B', _) => Key::Plain(Code::Down),
        (b'C', _) => Key::Plain(Code::Right),
        (b'D', _) => Key::Plain(Code::Left),
        (b'H', _) | (b'~', [1 | 7]) => Key::Plain(Code::Home),
        (b'F', _) | (b'~', [4 | 8]) => Key::Plain(Code::End),
        (b'~', [3]) => Key::Plain(Code::Delete),
        (b'Z', _) => Key::BackTab,
        (b'I', _) => Key::Focus(true),
        (b'O', _) => Key::Focus(false),
        (b'u', &[code]) => modified(code, 1),
        (b'u', &[code, modifiers]) | (b'~', &[27, modifiers, code]) => modified(code, modifiers),
        _ => Key::Plain(Code::Other),
    }
}

fn modified(code: u32, modifiers: u32) -> Key {
    const SHIFT: u32 = 1;
    const ALT: u32 = 2;
    const CTRL: u32 = 4;
    let held = modifiers.saturating_sub(1) & (SHIFT | ALT | CTRL);
    match (
        char::from_u32(code).map_or(Key::Plain(Code::Other), plain),
        held,
    ) {
        (Key::Plain(Code::Enter), SHIFT | ALT) | (Key::Plain(Code::Char('j')), CTRL) => {
            Key::Newline
        }
        (Key::Plain(Code::Tab), SHIFT) => Key::BackTab,
        (Key::Plain(Code::Char(letter)), CTRL) => Key::Ctrl(letter),
        (key, 0 | SHIFT) => key,
        _ => Key::Plain(Code::Other),
    }
}
