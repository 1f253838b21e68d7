//! A model of an input box's text and caret, which applies editing keys as the agents do.

/// A caret movement or deletion whose key works the same in every agent's input box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edit {
    Left,
    Right,
    Home,
    End,
    WordLeft,
    WordRight,
    Delete,
    DeleteWordLeft,
    DeleteWordRight,
    DeleteToHome,
    DeleteToEnd,
}

/// The text of an input box, split at the caret. It may contain newlines.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct EditBuffer {
    pub before_caret: String,
    pub after_caret: String,
}

impl EditBuffer {
    pub fn text(&self) -> String {
        format!("{}{}", self.before_caret, self.after_caret)
    }

    pub fn is_empty(&self) -> bool {
        self.before_caret.is_empty() && self.after_caret.is_empty()
    }

    /// The characters of the text that are not whitespace.
    pub fn non_whitespace_chars(&self) -> impl Iterator<Item = char> {
        let all = self.before_caret.chars().chain(self.after_caret.chars());
        all.filter(|c| !c.is_whitespace())
    }

    pub fn insert(&mut self, text: &str) {
        self.before_caret.push_str(text);
    }

    pub fn backspace(&mut self) {
        self.before_caret.pop();
    }

    pub fn apply_edit(&mut self, edit: Edit) {
        let (before, after) = (self.before_caret.as_str(), self.after_caret.as_str());
        let char_start = before.char_indices().last().map_or(0, |(start, _)| start);
        let word_start = before.trim_end().trim_end_matches(is_in_word).len();
        let row_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let char_end = after.chars().next().map_or(0, char::len_utf8);
        let word_end = after.len() - after.trim_start().trim_start_matches(is_in_word).len();
        let row_end = after.find('\n').unwrap_or(after.len());
        match edit {
            Edit::Left => self.move_back_to(char_start),
            Edit::WordLeft => self.move_back_to(word_start),
            Edit::Home => self.move_back_to(row_start),
            Edit::Right => self.move_forward_by(char_end),
            Edit::WordRight => self.move_forward_by(word_end),
            Edit::End => self.move_forward_by(row_end),
            Edit::DeleteWordLeft => self.before_caret.truncate(word_start),
            Edit::DeleteToHome => self.before_caret.truncate(row_start),
            Edit::Delete => self.after_caret.replace_range(..char_end, ""),
            Edit::DeleteWordRight => self.after_caret.replace_range(..word_end, ""),
            Edit::DeleteToEnd => self.after_caret.replace_range(..row_end, ""),
        }
    }

    fn move_back_to(&mut self, offset: usize) {
        let passed = self.before_caret.split_off(offset);
        self.after_caret.insert_str(0, &passed);
    }

    fn move_forward_by(&mut self, length: usize) {
        self.before_caret.extend(self.after_caret.drain(..length));
    }
}

fn is_in_word(c: char) -> bool {
    !c.is_whitespace()
}

#[cfg(test)]
mod tests {
    use super::{Edit, EditBuffer};

    #[test]
    fn each_edit_moves_or_deletes_within_its_reach() {
        for (edit, expected) in [
            (Edit::Left, "a\nb c|dé f\ng"),
            (Edit::Right, "a\nb cdé| f\ng"),
            (Edit::Home, "a\n|b cdé f\ng"),
            (Edit::End, "a\nb cdé f|\ng"),
            (Edit::WordLeft, "a\nb |cdé f\ng"),
            (Edit::WordRight, "a\nb cdé| f\ng"),
            (Edit::Delete, "a\nb cd| f\ng"),
            (Edit::DeleteWordLeft, "a\nb |é f\ng"),
            (Edit::DeleteWordRight, "a\nb cd| f\ng"),
            (Edit::DeleteToHome, "a\n|é f\ng"),
            (Edit::DeleteToEnd, "a\nb cd|\ng"),
        ] {
            let mut line = EditBuffer {
                before_caret: "a\nb cd".into(),
                after_caret: "é f\ng".into(),
            };
            line.apply_edit(edit);
            let shown = format!("{}|{}", line.before_caret, line.after_caret);
            assert_eq!(shown, expected, "{edit:?}");

            let mut empty = EditBuffer::default();
            empty.apply_edit(edit);
            assert!(empty.is_empty());
        }
    }
}
