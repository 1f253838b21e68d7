//! The draft: the unsent prompt in the demo agent's input box.

use super::keys::DemoKey;
use crate::key::Code;

/// A paste with more characters than this is folded into a label.
const MAX_UNFOLDED_PASTE_CHARS: usize = 800;
/// A paste with more lines than this is folded into a label.
const MAX_UNFOLDED_PASTE_LINES: usize = 3;

/// One unit of a draft, which the caret moves over and Backspace deletes whole.
#[derive(Clone, PartialEq)]
enum DraftPiece {
    Char(char),
    /// A long paste, which is shown as a label with its number of characters.
    FoldedPaste {
        text: String,
        characters: usize,
    },
}

/// The editable contents of the input box.
#[derive(Default)]
pub struct DemoDraft {
    pieces: Vec<DraftPiece>,
    /// The number of pieces before the caret.
    caret: usize,
}

impl DemoDraft {
    /// Creates a draft as if `text` had been pasted into an empty one.
    pub fn with_text(text: &str) -> Self {
        let mut draft = Self::default();
        draft.paste(text);
        draft
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    /// Returns the full text that Enter would submit, with folded pastes expanded.
    pub fn text(&self) -> String {
        join_pieces(&self.pieces, false)
    }

    /// Returns the text that the box shows before and after the caret, with labels for folded
    /// pastes.
    pub fn displayed_text(&self) -> (String, String) {
        let (before, after) = self.pieces.split_at(self.caret);
        (join_pieces(before, true), join_pieces(after, true))
    }

    /// Applies an editing key or a paste. Other keys are ignored.
    pub fn edit(&mut self, key: DemoKey) {
        match key {
            DemoKey::Plain(Code::Char(character)) => self.insert(DraftPiece::Char(character)),
            DemoKey::Newline => self.insert(DraftPiece::Char('\n')),
            DemoKey::Paste(text) => self.paste(&text),
            DemoKey::Plain(Code::Left) => self.caret = self.caret.saturating_sub(1),
            DemoKey::Plain(Code::Right) => self.caret = (self.caret + 1).min(self.pieces.len()),
            DemoKey::Plain(Code::Home) | DemoKey::Ctrl('a') => self.caret = 0,
            DemoKey::Plain(Code::End) | DemoKey::Ctrl('e') => self.caret = self.pieces.len(),
            DemoKey::Plain(Code::Backspace) => self.erase_from(self.caret.saturating_sub(1)),
            DemoKey::Ctrl('u') => self.erase_from(0),
            DemoKey::Ctrl('k') => self.pieces.truncate(self.caret),
            DemoKey::Plain(Code::Delete) if self.caret < self.pieces.len() => {
                drop(self.pieces.remove(self.caret))
            }
            _ => {}
        }
    }

    fn paste(&mut self, text: &str) {
        let characters = text.chars().count();
        if characters > MAX_UNFOLDED_PASTE_CHARS || text.lines().count() > MAX_UNFOLDED_PASTE_LINES
        {
            self.insert(DraftPiece::FoldedPaste {
                text: text.to_owned(),
                characters,
            });
        } else {
            text.chars()
                .for_each(|character| self.insert(DraftPiece::Char(character)));
        }
    }

    fn insert(&mut self, piece: DraftPiece) {
        self.pieces.insert(self.caret, piece);
        self.caret += 1;
    }

    /// Deletes the pieces from index `start` up to the caret.
    fn erase_from(&mut self, start: usize) {
        self.pieces.drain(start..self.caret);
        self.caret = start;
    }
}

/// Concatenates `pieces`. If `folded`, a long paste appears as its label.
fn join_pieces(pieces: &[DraftPiece], folded: bool) -> String {
    let mut joined = String::new();
    for piece in pieces {
        match piece {
            DraftPiece::Char(character) => joined.push(*character),
            DraftPiece::FoldedPaste { characters, .. } if folded => {
                joined += &format!("[Pasted {characters} characters]");
            }
            DraftPiece::FoldedPaste { text, .. } => joined += text,
        }
    }
    joined
}
