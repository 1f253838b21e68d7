//! The half-typed prompt in the demo agent's box.

use super::keys::Key;
use crate::key::Code;

const FOLD_CHARACTERS: usize = 800;
const FOLD_LINES: usize = 3;

#[derive(Clone, PartialEq)]
enum Piece {
    Char(char),
    /// A long paste, which shows as a label and is edited as one character.
    Chip {
        text: String,
        characters: usize,
    },
}

#[derive(Default)]
pub struct Draft {
    pieces: Vec<Piece>,
    caret: usize,
}

impl Draft {
    pub fn holding(text: &str) -> Self {
        let mut draft = Self::default();
        draft.paste(text);
        draft
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    /// What Enter would submit.
    pub fn text(&self) -> String {
        join(&self.pieces, false)
    }

    /// What the box shows before the caret and after it.
    pub fn shown(&self) -> (String, String) {
        let (before, after) = self.pieces.split_at(self.caret);
        (join(before, true), join(after, true))
    }

    pub fn edit(&mut self, key: Key) {
        match key {
            Key::Plain(Code::Char(character)) => self.insert(Piece::Char(character)),
            Key::Newline => self.insert(Piece::Char('\n')),
            Key::Paste(text) => self.paste(&text),
            Key::Plain(Code::Left) => self.caret = self.caret.saturating_sub(1),
            Key::Plain(Code::Right) => self.caret = (self.caret + 1).min(self.pieces.len()),
            Key::Plain(Code::Home) | Key::Ctrl('a') => self.caret = 0,
            Key::Plain(Code::End) | Key::Ctrl('e') => self.caret = self.pieces.len(),
            Key::Plain(Code::Backspace) => self.erase_from(self.caret.saturating_sub(1)),
            Key::Ctrl('u') => self.erase_from(0),
            Key::Ctrl('k') => self.pieces.truncate(self.caret),
            Key::Plain(Code::Delete) if self.caret < self.pieces.len() => {
                drop(self.pieces.remove(self.caret))
            }
            _ => {}
        }
    }

    fn paste(&mut self, text: &str) {
        let characters = text.chars().count();
        if characters > FOLD_CHARACTERS || text.lines().count() > FOLD_LINES {
            self.insert(Piece::Chip {
                text: text.to_owned(),
                characters,
            });
        } else {
            text.chars()
                .for_each(|character| self.insert(Piece::Char(character)));
        }
    }

    fn insert(&mut self, piece: Piece) {
        self.pieces.insert(self.caret, piece);
        self.caret += 1;
    }

    fn erase_from(&mut self, start: usize) {
        self.pieces.drain(start..self.caret);
        self.caret = start;
    }
}

fn join(pieces: &[Piece], folded: bool) -> String {
    let mut joined = String::new();
    for piece in pieces {
        match piece {
            Piece::Char(character) => joined.push(*character),
            Piece::Chip { characters, .. } if folded => {
                joined += &format!("[Pasted {characters} characters]");
            }
            Piece::Chip { text, .. } => joined += text,
        }
    }
    joined
}
