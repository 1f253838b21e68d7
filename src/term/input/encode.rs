//! Encodes an input as the bytes that a pane's program expects.

use super::encode_key::encode_key;
use super::{Code, Input, Key, Mods, Mouse, MouseKind, PASTE_END, PASTE_START};
use crate::term::{Modes, MouseEncoding, MouseMode};

/// How many arrow key presses stand in for one step of the mouse wheel.
const ARROWS_PER_WHEEL_STEP: usize = 3;

/// Encodes `input` for a program that has set the modes `pane`. The result is empty if the program
/// did not ask for this kind of input.
pub fn encode(input: &Input, pane: &Modes) -> Vec<u8> {
    match input {
        Input::Key(key) => encode_key(key, pane),
        Input::Paste(text) if pane.bracketed_paste => bracketed_paste(text),
        Input::Paste(text) => text.clone().into_bytes(),
        Input::Mouse(mouse) if pane.wants_mouse() => mouse_report(mouse, pane).unwrap_or_default(),
        Input::Mouse(mouse) if pane.alternate_screen => wheel_as_arrows(mouse, pane),
        Input::Focus(true) if pane.focus_reports => b"\x1b[I".to_vec(),
        Input::Focus(false) if pane.focus_reports => b"\x1b[O".to_vec(),
        _ => Vec::new(),
    }
}

/// Wraps `text` in bracketed paste markers, and removes any end marker inside it, which would let
/// the rest be read as keys.
fn bracketed_paste(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len() + PASTE_START.len() + PASTE_END.len());
    bytes.extend(PASTE_START);
    // Check the output, not the input: removing one end marker can form another.
    for piece in text.split_inclusive('~') {
        bytes.extend(piece.as_bytes());
        if let Some(end) = [PASTE_END, "\u{9b}201~".as_bytes()]
            .iter()
            .find(|end| bytes.ends_with(end))
        {
            bytes.truncate(bytes.len() - end.len());
        }
    }
    bytes.extend(PASTE_END);
    bytes
}

/// Encodes the wheel as Up or Down presses, for a full-screen program without mouse reporting.
fn wheel_as_arrows(mouse: &Mouse, pane: &Modes) -> Vec<u8> {
    let code = match mouse.kind {
        MouseKind::WheelUp => Code::Up,
        MouseKind::WheelDown => Code::Down,
        _ => return Vec::new(),
    };
    encode_key(&Key::new(code, Mods::NONE), pane).repeat(ARROWS_PER_WHEEL_STEP)
}

/// Encodes a mouse event. Returns `None` if the program's mouse mode excludes the event, or its
/// encoding cannot express the position.
fn mouse_report(mouse: &Mouse, pane: &Modes) -> Option<Vec<u8>> {
    let sgr = pane.mouse_encoding == MouseEncoding::Sgr;
    let button = |button: u8| u32::from(button & 3) | if button < 8 { 0 } else { 128 };
    let (min_mode, mut code) = match mouse.kind {
        MouseKind::Press(b) => (MouseMode::Press, button(b)),
        MouseKind::Release(b) => (MouseMode::Click, if sgr { button(b) } else { 3 }),
        MouseKind::Drag(b) => (MouseMode::Drag, 32 + button(b)),
        MouseKind::Move => (MouseMode::Motion, 35),
        MouseKind::WheelUp => (MouseMode::Press, 64),
        MouseKind::WheelDown => (MouseMode::Press, 65),
        MouseKind::WheelLeft => (MouseMode::Press, 66),
        MouseKind::WheelRight => (MouseMode::Press, 67),
    };
    if pane.mouse < min_mode {
        return None;
    }
    if pane.mouse != MouseMode::Press {
        code |= u32::from(mouse.mods.bits() & 7) << 2;
    }
    let (x, y) = (u32::from(mouse.x) + 1, u32::from(mouse.y) + 1);
    if sgr {
        let last = if matches!(mouse.kind, MouseKind::Release(_)) {
            'm'
        } else {
            'M'
        };
        return Some(format!("\x1b[<{code};{x};{y}{last}").into_bytes());
    }
    let mut bytes = b"\x1b[M".to_vec();
    for number in [code, x, y].map(|number| number + 32) {
        match pane.mouse_encoding {
            MouseEncoding::Utf8 => {
                bytes.extend(char::from_u32(number)?.encode_utf8(&mut [0; 4]).bytes())
            }
            _ => bytes.push(u8::try_from(number).ok()?),
        }
    }
    Some(bytes)
}
