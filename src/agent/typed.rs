//! Classifies the user's keys, pastes and clicks by their effect on an agent's input box.

use super::{Edit, InputKeyBindings};
use crate::term::{self, Code, Input, Key, Modes, Mods, MouseKind};

/// One input from the user, classified by what it means to the gate.
#[derive(Clone, Debug, PartialEq)]
pub enum Typed {
    /// A key that prints, or a paste.
    Text(String),
    /// The key that is bound to submit, which need not be Enter.
    Enter,
    Backspace,
    /// A key that moves the caret or deletes, and the bytes that the agent gets for it.
    Edit(Edit, Vec<u8>),
    /// A key after which the box shows all that is left of the draft: undo, yank, completion,
    /// the next prompt in the history, and the other ways to submit.
    Rewrite,
    /// A key that has another program fill the box, from the clipboard or an editor.
    Fetch,
    /// A key that interrupts the agent.
    Abort(StopKey),
    /// A key that recalls the previous prompt from the history. After a delivery, that prompt is the cue.
    Recall,
    /// Any other key, or a click.
    Other,
    /// Input that cannot change the box, such as mouse motion or a key release.
    Passive,
}

impl Typed {
    pub fn is_abort(&self) -> bool {
        matches!(self, Self::Abort(_))
    }
}

/// The keys that interrupt an agent's turn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StopKey {
    Esc,
    CtrlC,
}

/// Classifies an input, assuming the default key bindings.
pub fn classify(input: &Input, modes: &Modes) -> Typed {
    match input {
        Input::Key(key) if !key.release => match edit_for_key(key) {
            Some(edit) => Typed::Edit(edit, term::encode(input, modes)),
            None => classify_key(key),
        },
        Input::Paste(text) => {
            let lines = text.replace("\r\n", "\n").replace('\r', "\n");
            Typed::Text(lines.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), ""))
        }
        Input::Mouse(mouse) if matches!(mouse.kind, MouseKind::Press(_)) => Typed::Other,
        // Without mouse reporting, the wheel is sent as arrow keys.
        Input::Mouse(_) if !modes.wants_mouse() && !term::encode(input, modes).is_empty() => {
            Typed::Recall
        }
        _ => Typed::Passive,
    }
}

/// Classifies an input to a focused input box, with the user's own key bindings.
pub fn classify_in_box(
    input: &Input,
    modes: &Modes,
    keys: &InputKeyBindings,
    has_popup: bool,
) -> Typed {
    match (input, classify(input, modes)) {
        (Input::Key(key), _) if keys.is_submit_key(key) => Typed::Enter,
        // A popup may take Enter for its chosen row.
        (Input::Key(key), Typed::Enter) if has_popup || !keys.inserts_newline(key) => {
            Typed::Rewrite
        }
        (Input::Key(key), _) if keys.inserts_newline(key) => Typed::Text("\n".into()),
        (_, usual) => usual,
    }
}

fn classify_key(key: &Key) -> Typed {
    let mods = key.mods;
    match (key.code, key.text()) {
        (Code::Enter, _) if mods.shift || mods.alt => Typed::Text("\n".into()),
        (Code::Char('j'), _) if mods.ctrl => Typed::Text("\n".into()),
        (Code::Enter, _) if !mods.ctrl => Typed::Enter,
        (Code::Backspace, _) if !mods.ctrl && !mods.alt => Typed::Backspace,
        (Code::Esc, _) => Typed::Abort(StopKey::Esc),
        (Code::Char('c'), _) if mods.ctrl => Typed::Abort(StopKey::CtrlC),
        (Code::Up, _) => Typed::Recall,
        (Code::Char('p'), _) if mods.ctrl => Typed::Recall,
        (Code::Char(_), Some(typed)) => Typed::Text(typed.into()),
        (Code::Char('h'), _) if mods.ctrl && !mods.alt => Typed::Backspace,
        (Code::Char('v'), _) => Typed::Fetch,
        (Code::Char('g'), _) if mods.ctrl => Typed::Fetch,
        (Code::Enter | Code::Tab | Code::Down | Code::F(7), _) => Typed::Rewrite,
        (Code::Char('d' | 'n' | 'y' | '_' | '-' | '/' | '7'), _) if mods.ctrl => Typed::Rewrite,
        (Code::Char('z' | 'Z'), _) if mods.alt => Typed::Rewrite,
        _ => Typed::Other,
    }
}

/// The editing action of a key, if it has one. Ctrl+B and Ctrl+D are left out, since agents also use them
/// to background a task and to exit.
fn edit_for_key(key: &Key) -> Option<Edit> {
    Some(match (key.code, key.mods) {
        (Code::Left, Mods::NONE) => Edit::Left,
        (Code::Right, Mods::NONE) | (Code::Char('f'), Mods::CTRL) => Edit::Right,
        (Code::Home, Mods::NONE) | (Code::Char('a'), Mods::CTRL) => Edit::Home,
        (Code::End, Mods::NONE) | (Code::Char('e'), Mods::CTRL) => Edit::End,
        (Code::Left, Mods::CTRL | Mods::ALT) | (Code::Char('b'), Mods::ALT) => Edit::WordLeft,
        (Code::Right, Mods::CTRL | Mods::ALT) | (Code::Char('f'), Mods::ALT) => Edit::WordRight,
        (Code::Delete, Mods::NONE) => Edit::Delete,
        (Code::Backspace, Mods::CTRL | Mods::ALT) | (Code::Char('w'), Mods::CTRL) => {
            Edit::DeleteWordLeft
        }
        (Code::Delete, Mods::CTRL | Mods::ALT) | (Code::Char('d'), Mods::ALT) => {
            Edit::DeleteWordRight
        }
        (Code::Char('u'), Mods::CTRL) => Edit::DeleteToHome,
        (Code::Char('k'), Mods::CTRL) => Edit::DeleteToEnd,
        _ => return None,
    })
}
