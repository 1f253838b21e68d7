//! Decodes keys from the legacy, xterm modifyOtherKeys and kitty keyboard encodings.

use super::{Code, ESC, Key, KeyEncoding, Mods};
use crate::term::modes::kitty;

/// The keys that are sent as `ESC [ letter` or `ESC O letter`, by that letter.
pub const LETTER_KEYS: [(u8, Code); 10] = [
    (b'A', Code::Up),
    (b'B', Code::Down),
    (b'C', Code::Right),
    (b'D', Code::Left),
    (b'H', Code::Home),
    (b'F', Code::End),
    (b'P', Code::F(1)),
    (b'Q', Code::F(2)),
    (b'R', Code::F(3)),
    (b'S', Code::F(4)),
];

/// The keys that are sent as `ESC [ number ~`, by that number, apart from the function keys.
pub const TILDE_KEYS: [(u32, Code); 8] = [
    (1, Code::Home),
    (2, Code::Insert),
    (3, Code::Delete),
    (4, Code::End),
    (5, Code::PageUp),
    (6, Code::PageDown),
    (7, Code::Home),
    (8, Code::End),
];

/// The numbers that F1 to F20 have in `ESC [ number ~`.
pub const FUNCTION_KEY_NUMBERS: [u32; 20] = [
    11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24, 25, 26, 28, 29, 31, 32, 33, 34,
];

/// The keys whose code is an ASCII control character, by that character.
pub const CONTROL_KEYS: [(u8, Code); 4] = [
    (b'\r', Code::Enter),
    (b'\t', Code::Tab),
    (0x7f, Code::Backspace),
    (ESC, Code::Esc),
];

/// The modifier bit for Caps Lock in the kitty protocol.
const CAPS_LOCK_BIT: u32 = 64;

/// Returns `c` in upper case, or unchanged if that would take several characters, as for `ß`.
pub fn to_uppercase(c: char) -> char {
    let mut upper = c.to_uppercase();
    if upper.len() == 1 {
        upper.next().unwrap_or(c)
    } else {
        c
    }
}

fn look_up<T: PartialEq + Copy>(table: &[(T, Code)], wanted: T) -> Option<Code> {
    table
        .iter()
        .find(|(name, _)| *name == wanted)
        .map(|&(_, code)| code)
}

pub fn code_for_letter(letter: u8) -> Code {
    look_up(&LETTER_KEYS, letter).unwrap_or(Code::Other)
}

fn code_for_tilde_number(number: u32) -> Code {
    let function = FUNCTION_KEY_NUMBERS.iter().position(|&n| n == number);
    function
        .map(|at| Code::F(at as u8 + 1))
        .or(look_up(&TILDE_KEYS, number))
        .unwrap_or(Code::Other)
}

/// Returns the key that a code point stands for in a kitty or modifyOtherKeys sequence.
fn code_for_code_point(point: u32) -> Code {
    use Code::{Delete, Down, End, Home, Insert, Left, PageDown, PageUp, Right, Up};
    match point {
        8 => Code::Backspace,
        0..32 | 127 => look_up(&CONTROL_KEYS, point as u8).unwrap_or(Code::Other),
        // kitty gives F13 and up, the keypad and other special keys code points in the private use
        // area.
        57376..=57398 => Code::F((point - 57376 + 13) as u8),
        57414 => Code::Enter,
        57399..=57416 => Code::Char(char::from(b"0123456789./*-+\r=,"[point as usize - 57399])),
        57417..=57426 => [
            Left, Right, Up, Down, PageUp, PageDown, Home, End, Insert, Delete,
        ][point as usize - 57417],
        57344..=63743 => Code::Other,
        _ => char::from_u32(point).map_or(Code::Other, Code::Char),
    }
}

/// Decodes a key that is sent as one character. Invalid UTF-8 becomes [`Code::Other`].
pub fn decode_plain(raw: &[u8]) -> Key {
    let character = std::str::from_utf8(raw)
        .ok()
        .and_then(|text| text.chars().next());
    let (code, mods) = match (raw, character) {
        (&[byte @ (b'\r' | b'\t' | ESC | 0x7f)], _) => {
            (code_for_code_point(byte.into()), Mods::NONE)
        }
        ([0], _) => (Code::Char(' '), Mods::CTRL),
        (&[byte @ 1..32], _) => (
            Code::Char(char::from(byte + 64).to_ascii_lowercase()),
            Mods::CTRL,
        ),
        (_, Some(c)) => (Code::Char(c), Mods::NONE),
        (_, None) => (Code::Other, Mods::NONE),
    };
    Key::new(code, mods).with_raw_bytes(KeyEncoding::Legacy, raw)
}

/// Decodes ESC followed by one character as that key with Alt.
pub fn decode_with_alt(raw: &[u8]) -> Key {
    let mut key = decode_plain(&raw[1..]).with_raw_bytes(KeyEncoding::Legacy, raw);
    key.mods.alt = true;
    key
}

/// Decodes `ESC O` and one byte (SS3), which cursor, function and keypad keys send.
pub fn decode_ss3(raw: &[u8]) -> Key {
    let (code, mods, spelling) = match raw[2] {
        b'M' => (Code::Enter, Mods::NONE, KeyEncoding::Keypad),
        last @ b'j'..=b'y' => (
            Code::Char(char::from(last - 64)),
            Mods::NONE,
            KeyEncoding::Keypad,
        ),
        last @ b'a'..=b'd' => (code_for_letter(last - 32), Mods::CTRL, KeyEncoding::Legacy),
        last => (code_for_letter(last), Mods::NONE, KeyEncoding::Legacy),
    };
    Key::new(code, mods).with_raw_bytes(spelling, raw)
}

/// Decodes a key from the complete control sequence `raw`, whose parameters are `body`.
pub fn decode_csi(body: &str, raw: &[u8]) -> Key {
    let number = |field: usize, part: usize| -> Option<u32> {
        body.split(';')
            .nth(field)?
            .split(':')
            .nth(part)?
            .parse()
            .ok()
    };
    let first = number(0, 0).unwrap_or(1);
    let bits = number(1, 0).unwrap_or(1).saturating_sub(1);
    let event = number(1, 1);
    let mut key = Key::new(Code::Other, Mods::from_bits(bits));
    key.release = event == Some(3);
    let mut required_flags = if event.is_some() {
        kitty::REPORT_EVENT_TYPES
    } else {
        0
    };
    let mut spelling = if event.is_some() || bits >= CAPS_LOCK_BIT {
        KeyEncoding::Kitty(required_flags)
    } else {
        KeyEncoding::Legacy
    };
    match raw[raw.len() - 1] {
        b'~' if first == 27 => {
            key.code = code_for_code_point(number(2, 0).unwrap_or(0));
            // The code point is already that of the shifted character.
            fold_shift(&mut key, |c| (c != ' ').then(|| to_uppercase(c)));
            spelling = KeyEncoding::ModifyOtherKeys;
        }
        b'u' => {
            key.code = code_for_code_point(first);
            let (shifted, base, text) = (number(0, 1), number(0, 2), number(2, 0));
            key.place = base.and_then(char::from_u32);
            let typed = if key.mods.shift {
                text.or(shifted)
            } else {
                text
            };
            let typed = typed.and_then(char::from_u32);
            match (key.code, typed, base) {
                // On a non-Latin layout, a Ctrl shortcut uses the US layout's character for that
                // key.
                (Code::Char('\u{80}'..), _, Some(base)) if key.mods.ctrl => {
                    key.code = code_for_code_point(base)
                }
                (Code::Char(_) | Code::Other, Some(typed @ '!'..), _) => {
                    (key.code, key.mods.shift) = (Code::Char(typed), false);
                }
                (Code::Char(c), ..) if bits & CAPS_LOCK_BIT != 0 && key.mods == Mods::NONE => {
                    key.code = Code::Char(to_uppercase(c));
                }
                _ => {}
            }
            fold_shift(&mut key, |c| {
                Some(to_uppercase(c)).filter(|c| c.is_uppercase())
            });
            let is_modifier = (57441..=57454).contains(&first) || (57358..=57360).contains(&first);
            let is_text = first < 57344 && key.text().is_some() && !key.mods.shift;
            let is_bare = matches!(first, 9 | 13 | 127) && bits == 0;
            for (present, flag) in [
                (shifted.or(base).is_some(), kitty::REPORT_ALTERNATE_KEYS),
                (is_modifier || is_text || is_bare, kitty::REPORT_ALL_KEYS),
                (text.is_some(), kitty::REPORT_TEXT),
            ] {
                required_flags |= if present { flag } else { 0 };
            }
            spelling = KeyEncoding::Kitty(required_flags);
        }
        b'Z' => (key.code, key.mods.shift) = (Code::Tab, true),
        b'~' => key.code = code_for_tilde_number(first),
        // rxvt encodes the modifiers in the final byte.
        b'$' => (key.code, key.mods) = (code_for_tilde_number(first), Mods::SHIFT),
        b'^' => (key.code, key.mods) = (code_for_tilde_number(first), Mods::CTRL),
        last @ b'a'..=b'd' => (key.code, key.mods) = (code_for_letter(last - 32), Mods::SHIFT),
        last => key.code = code_for_letter(last),
    }
    key.with_raw_bytes(spelling, raw)
}

/// Replaces Shift plus a character with the shifted character alone, if `shifted` returns one.
fn fold_shift(key: &mut Key, shifted: impl Fn(char) -> Option<char>) {
    if let (Code::Char(c), true) = (key.code, key.mods.shift)
        && let Some(c) = shifted(c)
    {
        (key.code, key.mods.shift) = (Code::Char(c), false);
    }
}
