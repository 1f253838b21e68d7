//! Encodes a key in the keyboard protocol that a pane's program has asked for.

use super::keys::{CONTROL_KEYS, FUNCTION_KEY_NUMBERS, LETTER_KEYS, TILDE_KEYS, to_uppercase};
use super::{Code, ESC, Key, KeyEncoding, Mods};
use crate::term::Modes;
use crate::term::modes::kitty;

/// Encodes `key` for a program that has set the modes `pane`, reusing the terminal's own bytes
/// where possible. The result is empty if those modes cannot express the key.
pub fn encode_key(key: &Key, pane: &Modes) -> Vec<u8> {
    if can_forward_raw(key, pane) {
        return key.raw.clone();
    }
    if let Some(sequence) = strip_alternate_keys(key, pane) {
        return sequence.into_bytes();
    }
    if key.release {
        return Vec::new();
    }
    let extended = if pane.kitty_flags != 0 {
        encode_kitty(key, pane.kitty_flags)
    } else {
        encode_modify_other_keys(key, pane.modify_other_keys)
    };
    match extended.or_else(|| encode_function_key(key, pane)) {
        Some(sequence) => sequence.into_bytes(),
        None => encode_legacy(key),
    }
}

/// Whether the program will understand the bytes that the outer terminal sent for `key`.
fn can_forward_raw(key: &Key, pane: &Modes) -> bool {
    match key.spelling {
        KeyEncoding::None => false,
        // Every program understands legacy keys, except that the outer terminal's cursor-key mode
        // and Home sequence may differ from the pane's mode and terminfo.
        KeyEncoding::Legacy if is_cursor_key(key.code) && key.mods == Mods::NONE => {
            !pane.application_cursor && key.raw.starts_with(b"\x1b[")
        }
        KeyEncoding::Legacy => true,
        KeyEncoding::Keypad => pane.application_keypad,
        KeyEncoding::ModifyOtherKeys => pane.modify_other_keys != 0,
        KeyEncoding::Kitty(required_flags) => {
            pane.kitty_flags != 0 && required_flags & !pane.kitty_flags == 0
        }
    }
}

/// Returns a kitty key's raw sequence without its alternate keys, if they are the only part that
/// the program did not ask for. cuebar requests them for its own shortcuts.
fn strip_alternate_keys(key: &Key, pane: &Modes) -> Option<String> {
    let KeyEncoding::Kitty(required_flags) = key.spelling else {
        return None;
    };
    if pane.kitty_flags == 0 || required_flags & !pane.kitty_flags != kitty::REPORT_ALTERNATE_KEYS {
        return None;
    }
    let (number, alternates) = std::str::from_utf8(&key.raw).ok()?.split_once(':')?;
    // Ctrl with a non-Latin letter must be re-encoded as the Latin letter on the same key.
    if key.mods.ctrl && number.get(2..)?.parse::<u32>().ok()? > 127 {
        return None;
    }
    Some(format!(
        "{number}{}",
        &alternates[alternates.find([';', 'u'])?..]
    ))
}

fn is_cursor_key(code: Code) -> bool {
    matches!(
        code,
        Code::Up | Code::Down | Code::Left | Code::Right | Code::Home | Code::End
    )
}

/// Returns the letter or number under which `code` is listed in a key table.
fn table_id_of<T: Copy>(table: &[(T, Code)], code: Code) -> Option<T> {
    table
        .iter()
        .find(|(_, known)| *known == code)
        .map(|&(name, _)| name)
}

/// Returns a key's character and modifiers, with Shift set for a capital. Returns `None` for a key
/// with no character, such as an arrow.
fn character_and_mods(key: &Key) -> Option<(char, Mods)> {
    let c = match key.code {
        Code::Char(c) => c,
        code => char::from(table_id_of(&CONTROL_KEYS, code)?),
    };
    Some((
        c,
        Mods {
            shift: key.mods.shift || c.is_uppercase(),
            ..key.mods
        },
    ))
}

/// Encodes a key in the kitty protocol, or returns `None` if it keeps its legacy encoding.
fn encode_kitty(key: &Key, flags: u8) -> Option<String> {
    let (c, mods) = character_and_mods(key)?;
    let is_bare = key.text().is_some() || (mods == Mods::NONE && key.code != Code::Esc);
    if is_bare && flags & kitty::REPORT_ALL_KEYS == 0 {
        return None;
    }
    let point = u32::from(c.to_lowercase().next()?);
    let text = if flags & kitty::REPORT_TEXT != 0 {
        key.text().map(u32::from)
    } else {
        None
    };
    Some(match (mods.bits() + 1, text) {
        (mods, Some(text)) => format!("\x1b[{point};{mods};{text}u"),
        (1, None) => format!("\x1b[{point}u"),
        (mods, None) => format!("\x1b[{point};{mods}u"),
    })
}

/// Encodes a key for xterm's modifyOtherKeys, or returns `None` if it keeps its legacy encoding.
fn encode_modify_other_keys(key: &Key, level: u8) -> Option<String> {
    let (c, mods) = character_and_mods(key)?;
    let is_back_tab = key.code == Code::Tab && mods == Mods::SHIFT;
    // Level 1 does not change keys that are unambiguous in the legacy encoding.
    let is_distinct = match key.code {
        Code::Char(c) => !mods.meta && (!mods.ctrl || (!mods.shift && control_byte(c).is_some())),
        _ => mods == Mods::ALT,
    };
    let stays = level == 0 || mods == Mods::NONE || key.text().is_some() || is_back_tab;
    (!stays && (level > 1 || !is_distinct))
        .then(|| format!("\x1b[27;{};{}~", mods.bits() + 1, u32::from(c)))
}

/// Encodes a cursor, editing or function key. Returns `None` for any other key.
fn encode_function_key(key: &Key, pane: &Modes) -> Option<String> {
    let mods = key.mods.bits() + 1;
    // The kitty protocol does not use `CSI R` for F3, since that looks like a cursor position
    // report.
    let letter = table_id_of(&LETTER_KEYS, key.code)
        .filter(|&letter| letter != b'R' || pane.kitty_flags == 0);
    if let Some(letter) = letter.map(char::from) {
        return Some(match mods {
            1 if pane.application_cursor || !is_cursor_key(key.code) => format!("\x1bO{letter}"),
            1 => format!("\x1b[{letter}"),
            _ => format!("\x1b[1;{mods}{letter}"),
        });
    }
    let number = match key.code {
        Code::F(n) => *FUNCTION_KEY_NUMBERS.get(usize::from(n).checked_sub(1)?)?,
        code => table_id_of(&TILDE_KEYS, code)?,
    };
    Some(if mods == 1 {
        format!("\x1b[{number}~")
    } else {
        format!("\x1b[{number};{mods}~")
    })
}

/// Encodes a key as a plain or control character, with an ESC prefix for Alt.
fn encode_legacy(key: &Key) -> Vec<u8> {
    // A Command or Super shortcut has no legacy encoding, and must not type its letter.
    let Some((c, mods)) = character_and_mods(key).filter(|(_, mods)| !mods.meta) else {
        return Vec::new();
    };
    let mut bytes = if mods.alt { vec![ESC] } else { Vec::new() };
    match control_byte(c) {
        _ if key.code == Code::Tab && mods.shift => bytes.extend(b"\x1b[Z"),
        Some(byte) if mods.ctrl => bytes.push(byte),
        _ => bytes.extend(
            if mods.shift { to_uppercase(c) } else { c }
                .encode_utf8(&mut [0; 4])
                .bytes(),
        ),
    }
    bytes
}

/// Returns the byte that Ctrl plus `c` sends in the legacy encoding, if there is one.
fn control_byte(c: char) -> Option<u8> {
    match c {
        '@'..='_' | 'a'..='z' => Some(c as u8 & 0x1f),
        ' ' | '2' => Some(0),
        '3'..='7' => Some(c as u8 - b'3' + ESC),
        '/' | '-' => Some(0x1f),
        '8' | '?' => Some(0x7f),
        '\x7f' => Some(0x08),
        _ => None,
    }
}
