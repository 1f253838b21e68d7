//! Tracks which notes have been on the screen in full. Only then are those by others sent.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::diff_layout::DiffRow;
use crate::protocol::NoteId;

#[derive(Default)]
pub struct NoteReading {
    /// The rows of the diff that the latest frame showed.
    pub drawn_rows: Cell<Range<usize>>,
    /// The rows of a note that have been shown, by its id and its height, which changes with the width.
    shown: BTreeMap<(NoteId, usize), BTreeSet<usize>>,
}

impl NoteReading {
    /// Records the notes among the `rows` that were drawn.
    pub fn record_frame(&mut self, rows: &[DiffRow]) {
        for index in self.drawn_rows.take() {
            let Some(DiffRow::Note(id, _)) = rows.get(index) else {
                continue;
            };
            let is_same = |row: &&DiffRow| matches!(row, DiffRow::Note(other, _) if other == id);
            let above = rows[..index].iter().rev().take_while(is_same).count();
            let height = above + rows[index..].iter().take_while(is_same).count();
            self.shown.entry((*id, height)).or_default().insert(above);
        }
    }

    pub fn read_notes(&self) -> Vec<NoteId> {
        let complete = self
            .shown
            .iter()
            .filter(|((_, height), rows)| rows.len() == *height);
        complete.map(|((id, _), _)| *id).collect()
    }
}
