//! A whole line, however it is wrapped, as characters with their places.

use std::ops::Range;

use crate::term::Terminal;
use crate::term::history::Place;

/// A word or a match is not followed further than this through a line that never ends.
const MAX_ROWS: u64 = 1000;

pub struct LineText {
    pub rows: Range<u64>,
    pub characters: Vec<(char, Place)>,
}

pub fn rows_of_line(t: &Terminal, row: u64) -> Range<u64> {
    let goes_on = |row: &u64| t.screen.is_wrapped(*row);
    let start = row - (0..row).rev().take_while(goes_on).count() as u64;
    start..row + 1 + (row..).take_while(goes_on).count() as u64
}

impl LineText {
    pub fn at(t: &Terminal, row: u64) -> Self {
        let line = rows_of_line(t, row);
        let start = row - (row - line.start) % MAX_ROWS;
        let rows = start..line.end.min(start + MAX_ROWS);
        let mut characters = Vec::new();
        for row in rows.clone() {
            t.screen.each_cell(row, |x, cell| {
                let text = if cell.text.is_empty() { " " } else { cell.text };
                characters.extend(text.chars().map(|c| (c, Place { row, x })));
            });
        }
        Self { rows, characters }
    }

    /// The first and last cells of the word at `place`. A path or a URL is one word.
    pub fn word(&self, place: Place) -> (Place, Place) {
        let split = self.characters.partition_point(|(_, at)| *at <= place);
        let (before, after) = self.characters.split_at(split);
        let in_word = |(c, _): &&(char, Place)| is_word(*c);
        let is_past_the_end = after.is_empty()
            && before.last().is_some_and(|(c, at)| {
                place.row > at.row || place.x >= at.x + u16::from(crate::term::width::of(*c).max(1))
            });
        match before.iter().rev().take_while(in_word).last() {
            Some((_, start)) if !is_past_the_end => (
                *start,
                after
                    .iter()
                    .take_while(in_word)
                    .last()
                    .map_or(place, |(_, end)| *end),
            ),
            _ => (place, place),
        }
    }

    pub fn word_starts(&self) -> impl DoubleEndedIterator<Item = Place> {
        let is_word_at = |index: usize| is_word(self.characters[index].0);
        let starts = (0..self.characters.len())
            .filter(move |&at| is_word_at(at) && (at == 0 || !is_word_at(at - 1)));
        starts.map(|at| self.characters[at].1)
    }
}

fn is_word(c: char) -> bool {
    !(c.is_whitespace() || "\"'`()[]{}<>|,;".contains(c) || ('\u{2500}'..='\u{259f}').contains(&c))
}

/// The lines from the one that holds `row` to the oldest or the newest.
pub fn lines_from(t: &Terminal, row: u64, backwards: bool) -> impl Iterator<Item = LineText> {
    let mut next = Some(row);
    std::iter::from_fn(move || {
        let line = LineText::at(t, next.filter(|row| t.screen.rows().contains(row))?);
        next = if backwards {
            line.rows.start.checked_sub(1)
        } else {
            Some(line.rows.end)
        };
        Some(line)
    })
}
