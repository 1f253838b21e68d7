//! What a key, a paste or a click of the person's means to an agent's box.

use crate::term::{self, Code, Input, Key, Modes, MouseKind};

/// The person's input, by what it means to the gate.
#[derive(Clone, Debug, PartialEq)]
pub enum Typed {
    /// A key that prints, or a paste.
    Text(String),
    Enter,
    Backspace,
    /// Esc or Ctrl+C.
    Abort,
    /// A key that brings back the last prompt, which is now the cue.
    Recall,
    /// Any other key, or a click.
    Other,
    /// Mouse motion or a key's release.
    Passive,
}

pub fn classify(input: &Input, modes: &Modes) -> Typed {
    match input {
        Input::Key(key) if !key.release => classify_key(key),
        Input::Paste(text) => {
            let lines = text.replace("\r\n", "\n").replace('\r', "\n");
            Typed::Text(lines.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), ""))
        }
        Input::Mouse(mouse) if matches!(mouse.kind, MouseKind::Press(_)) => Typed::Other,
        // The wheel then becomes the arrow keys.
        Input::Mouse(_) if !modes.wants_mouse() && !term::encode(input, modes).is_empty() => {
            Typed::Recall
        }
        _ => Typed::Passive,
    }
}

fn classify_key(key: &Key) -> Typed {
    let mods = key.mods;
    match (key.code, key.text()) {
        (Code::Enter, _) if mods.shift || mods.alt => Typed::Text("\n".into()),
        (Code::Char('j'), _) if mods.ctrl => Typed::Text("\n".into()),
        (Code::Enter, _) if !mods.ctrl => Typed::Enter,
        (Code::Backspace, _) if !mods.ctrl && !mods.alt => Typed::Backspace,
        (Code::Esc, _) => Typed::Abort,
        (Code::Char('c'), _) if mods.ctrl => Typed::Abort,
        (Code::Up, _) => Typed::Recall,
        (Code::Char('p'), _) if mods.ctrl => Typed::Recall,
        (Code::Char(_), Some(typed)) => Typed::Text(typed.into()),
        _ => Typed::Other,
    }
}
