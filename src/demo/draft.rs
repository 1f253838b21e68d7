//! The half-typed prompt in the demo agent's box.

use super::keys::DemoKey;
use crate::key::Code;

const MAX_UNFOLDED_PASTE_CHARS: usize = 800;
const MAX_UNFOLDED_PASTE_LINES: usize = 3;

#[derive(Clone, PartialEq)]
enum DraftPiece {
    Char(char),
    /// A long paste, which shows as a label and is edited as one character.
    FoldedPaste {
        text: String,
        characters: usize,
    },
}

#[derive(Default)]
pub struct DemoDraft {
    pieces: Vec<DraftPiece>,
    caret: usize,
}

impl DemoDraft {
    pub fn with_text(text: &str) -> Self {
        let mut draft = Self::default();
        draft.paste(text);
        draft
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    /// What Enter would submit.
    pub fn text(&self) -> String {
        join_pieces(&self.pieces, false)
    }

    /// What the box shows before the caret and after it.
    pub fn displayed_text(&self) -> (String, String) {
        let (before, after) = self.pieces.split_at(self.caret);
        (join_pieces(before, true), join_pieces(after, true))
    }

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

    fn erase_from(&mut self, start: usize) {
        self.pieces.drain(start..self.caret);
        self.caret = start;
    }
}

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
