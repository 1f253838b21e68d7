//! Finds where each input ends in the byte stream, and decodes mouse reports and terminal replies.

use super::{Code, ESC, Input, Key, KeyEncoding, Mods, Mouse, MouseKind, TerminalReply, keys};
use crate::term::{ColorSlot, Rgb};

/// The longest escape sequence that is decoded. Longer ones are discarded.
const MAX_SEQUENCE_BYTES: usize = 1024;

/// What was found at the start of the input bytes.
pub enum Decoded {
    Input(Input),
    /// The marker that begins a bracketed paste.
    PasteStart,
    /// The start of a string reply that is too long to keep. The caller must skip the rest.
    LongString,
    /// Bytes to discard, such as a malformed sequence.
    Ignored,
}

/// Decodes the first input in `bytes`, and returns it with its length. Returns `None` if it is
/// incomplete.
pub fn decode_next(bytes: &[u8]) -> Option<(Decoded, usize)> {
    let key = |key: Key, used| Some((Decoded::Input(Input::Key(key)), used));
    match bytes {
        [ESC] | [ESC, ESC | b'O' | b']' | b'P' | b'_'] | [ESC, ESC, b'[' | b'O'] => None,
        [ESC, b'P', b'>' | b'!' | b'0' | b'1'] | [ESC, b'[', b'['] => None,
        // rxvt and some macOS terminals send Alt+arrow as ESC followed by the arrow's sequence.
        [ESC, ESC, b'[' | b'O', last @ b'A'..=b'D', ..] => key(
            Key::new(keys::code_for_letter(*last), Mods::ALT)
                .with_raw_bytes(KeyEncoding::Legacy, &bytes[..4]),
            4,
        ),
        [ESC, ESC, ..] => key(keys::decode_plain(&[ESC]), 1),
        // The Linux console sends F1 to F5 as `ESC [ [ A` to `ESC [ [ E`.
        [ESC, b'[', b'[', last @ b'A'..=b'E', ..] => key(
            Key::new(Code::F(last - b'@'), Mods::NONE)
                .with_raw_bytes(KeyEncoding::Legacy, &bytes[..4]),
            4,
        ),
        [ESC, b'[', b'M', rest @ ..] => {
            let [button, x, y] = rest
                .first_chunk()?
                .map(|byte| u32::from(byte.saturating_sub(32)));
            Some((Decoded::Input(decode_mouse(button, x, y, false)), 6))
        }
        [ESC, b'[', ..] => decode_csi(bytes),
        [ESC, b'O', b'A'..=b'Z' | b'a'..=b'y', ..] => key(keys::decode_ss3(&bytes[..3]), 3),
        [ESC, b']', b'0'..=b'9', ..]
        | [ESC, b'_', b'G', ..]
        | [ESC, b'P', b'>' | b'!', b'|', ..]
        | [ESC, b'P', b'0' | b'1', b'$' | b'+', ..] => decode_string(bytes),
        [ESC, rest @ ..] => {
            let used = 1 + character_length(rest)?;
            key(keys::decode_with_alt(&bytes[..used]), used)
        }
        _ => {
            let used = character_length(bytes)?;
            key(keys::decode_plain(&bytes[..used]), used)
        }
    }
}

/// Decodes incomplete input as keys, once no more bytes will come. The start of a longer sequence
/// is dropped.
pub fn decode_unfinished(bytes: &[u8]) -> Vec<Key> {
    match bytes {
        [ESC] => vec![keys::decode_plain(bytes)],
        [ESC, ESC, ..] => [keys::decode_plain(&[ESC])]
            .into_iter()
            .chain(decode_unfinished(&bytes[1..]))
            .collect(),
        [ESC, _] => vec![keys::decode_with_alt(bytes)],
        [] | [ESC, ..] => Vec::new(),
        _ => vec![keys::decode_plain(bytes)],
    }
}

/// Returns the length of the first UTF-8 character or invalid sequence, or `None` if it is
/// incomplete.
fn character_length(bytes: &[u8]) -> Option<usize> {
    let head = &bytes[..bytes.len().min(4)];
    match head.utf8_chunks().next()?.valid().chars().next() {
        Some(c) => Some(c.len_utf8()),
        None => std::str::from_utf8(head).err()?.error_len(),
    }
}

/// Decodes the control sequence at the start of `bytes`: a key, a mouse or focus report, a paste
/// marker or a reply.
fn decode_csi(bytes: &[u8]) -> Option<(Decoded, usize)> {
    let head = &bytes[..bytes.len().min(MAX_SEQUENCE_BYTES)];
    // rxvt ends a shifted key with `$`, but in a mode report `$` is an intermediate byte.
    let ends = |at: usize| match head[at] {
        b'$' => head[2..at].iter().all(u8::is_ascii_digit),
        byte => !(0x20..0x40).contains(&byte),
    };
    let Some(end) = (2..head.len()).find(|&at| ends(at)) else {
        return (head.len() == MAX_SEQUENCE_BYTES)
            .then_some((Decoded::Ignored, MAX_SEQUENCE_BYTES));
    };
    if !(0x20..0x7f).contains(&head[end]) {
        let alt_bracket = decode_unfinished(&head[..end]).pop();
        return Some((
            alt_bracket.map_or(Decoded::Ignored, |key| Decoded::Input(Input::Key(key))),
            end,
        ));
    }
    let raw = &head[..=end];
    let body = std::str::from_utf8(&head[2..end]).unwrap_or_default();
    let numbers: Vec<u32> = body
        .trim_start_matches(['<', '?'])
        .split(';')
        .map(|field| field.parse().unwrap_or(0))
        .collect();
    let input = match (body.bytes().next(), numbers.as_slice(), head[end]) {
        (_, [200], b'~') => return Some((Decoded::PasteStart, raw.len())),
        (_, [201], b'~') => return Some((Decoded::Ignored, raw.len())),
        (None, _, last @ (b'I' | b'O')) => Input::Focus(last == b'I'),
        (Some(b'<'), &[button, x, y], last @ (b'M' | b'm')) => {
            decode_mouse(button, x, y, last == b'm')
        }
        (_, &[button @ 32..256, x, y], b'M') => decode_mouse(button - 32, x, y, false),
        (Some(b'?'), _, b'u') => Input::Reply(TerminalReply::Keyboard),
        (Some(b'?'), [_, features @ ..], b'c') if features.contains(&52) => {
            Input::Reply(TerminalReply::Clipboard)
        }
        (Some(b'?'), _, b'c') => Input::Reply(TerminalReply::Attributes),
        (Some(b'?'), [997, _], b'n') => Input::Reply(TerminalReply::SchemeChanged),
        (_, &[6, height @ 1..1000, width @ 1..1000], b't') => {
            Input::Reply(TerminalReply::CellPixels {
                width: width as u16,
                height: height as u16,
            })
        }
        // A cursor position report for the first row looks like F3 with modifiers. Assume the key.
        (None, _, b'R') | (Some(b'1'), [1, 2..=16], b'R') => {
            Input::Key(keys::decode_csi(body, raw))
        }
        (Some(b'<'..=b'?'), ..) | (_, _, b'R' | b'n' | b't' | b'y' | b'M' | b'm') => {
            Input::Reply(TerminalReply::Other)
        }
        _ => Input::Key(keys::decode_csi(body, raw)),
    };
    Some((Decoded::Input(input), raw.len()))
}

/// Decodes a mouse report from its button code and its coordinates, which count from 1.
fn decode_mouse(code: u32, x: u32, y: u32, release: bool) -> Input {
    let button = (code & 3) as u8 | if code & 128 == 0 { 0 } else { 8 };
    let kind = match (code & 64 != 0, code & 32 != 0, button) {
        (true, ..) if release => return Input::Reply(TerminalReply::Other),
        (true, _, 0) => MouseKind::WheelUp,
        (true, _, 1) => MouseKind::WheelDown,
        (true, _, 2) => MouseKind::WheelLeft,
        (true, ..) => MouseKind::WheelRight,
        (_, true, 3) => MouseKind::Move,
        (_, true, _) => MouseKind::Drag(button),
        // The legacy encoding does not say which button was released.
        (_, _, 3) => MouseKind::Release(0),
        _ if release => MouseKind::Release(button),
        _ => MouseKind::Press(button),
    };
    let coordinate = |n: u32| u16::try_from(n.saturating_sub(1)).unwrap_or(u16::MAX);
    Input::Mouse(Mouse {
        kind,
        x: coordinate(x),
        y: coordinate(y),
        mods: Mods::from_bits(code >> 2 & 7),
    })
}

/// Finds the end of an OSC, DCS or APC string. Returns its length without and with the terminator,
/// or `Err` with the length so far if it is incomplete. Any other control character also ends the
/// string, and is left to be decoded as a key.
pub fn find_string_end(bytes: &[u8]) -> Result<(usize, usize), usize> {
    let end = bytes
        .iter()
        .position(|&byte| byte < 0x20)
        .ok_or(bytes.len())?;
    match bytes[end..] {
        [ESC] => Err(end),
        [ESC, b'\\', ..] => Ok((end, end + 2)),
        [0x07, ..] => Ok((end, end + 1)),
        _ => Ok((end, end)),
    }
}

/// Decodes the OSC, DCS or APC reply at the start of `bytes`.
fn decode_string(bytes: &[u8]) -> Option<(Decoded, usize)> {
    match find_string_end(&bytes[1..]) {
        Ok((text, used)) if text <= MAX_SEQUENCE_BYTES => {
            let reply = std::str::from_utf8(&bytes[1..=text])
                .ok()
                .and_then(parse_string_reply);
            Some((
                Decoded::Input(Input::Reply(reply.unwrap_or(TerminalReply::Other))),
                1 + used,
            ))
        }
        Ok((text, _)) | Err(text) => {
            (text > MAX_SEQUENCE_BYTES).then_some((Decoded::LongString, 1 + text))
        }
    }
}

/// Parses a version (XTVERSION) or colour reply. `text` starts just after the ESC.
fn parse_string_reply(text: &str) -> Option<TerminalReply> {
    if let Some(version) = text.strip_prefix("P>|") {
        return Some(TerminalReply::Version(version.to_owned()));
    }
    let (name, color) = text.rsplit_once(';')?;
    let slot = match name {
        "]10" => ColorSlot::Foreground,
        "]11" => ColorSlot::Background,
        "]12" => ColorSlot::Cursor,
        _ => ColorSlot::Indexed(name.strip_prefix("]4;")?.parse().ok()?),
    };
    Some(TerminalReply::Color(slot, parse_x11_color(color)?))
}

/// Parses a colour such as `rgb:ffff/8000/0000`, with one to four hex digits per channel.
fn parse_x11_color(text: &str) -> Option<Rgb> {
    let channels = text
        .strip_prefix("rgb:")
        .or_else(|| text.strip_prefix("rgba:"))?;
    let mut channels = channels.split('/').map(|hex| {
        if hex.len() > 4 {
            return None;
        }
        let value = u32::from_str_radix(hex, 16).ok()?;
        let scaled = if hex.len() == 1 {
            value * 17
        } else {
            value >> (4 * (hex.len() - 2))
        };
        u8::try_from(scaled).ok()
    });
    Some((channels.next()??, channels.next()??, channels.next()??))
}
