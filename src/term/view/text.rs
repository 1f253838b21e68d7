//! A whole line, however it is wrapped, as characters with their places.

use std::ops::Range;

use crate::term::Terminal;
use crate::term::history::Place;

/// A word or a match is followed for about this many cells each way through a very long line.
const REACH: u16 = 8192;
/// The most rows that a motion looks through for a word.
const MAX_ROWS: u64 = 1000;

pub struct LineText {
    pub rows: Range<u64>,
    pub characters: Vec<(char, Place)>,
}

pub fn rows_of_line(t: &Terminal, row: u64) -> Range<u64> {
    rows_within(t, row, usize::MAX)
}

/// The rows of the line that holds `row`, as far as they are in reach.
pub fn rows_near(t: &Terminal, row: u64) -> Range<u64> {
    rows_within(t, row, (REACH / t.size().cols).into())
}

fn rows_within(t: &Terminal, row: u64, reach: usize) -> Range<u64> {
    let goes_on = |row: &u64| t.screen.is_wrapped(*row);
    let before = (0..row).rev().take(reach).take_while(goes_on).count();
    let after = (row..).take(reach).take_while(goes_on).count();
    row - before as u64..row + 1 + after as u64
}

impl LineText {
    pub fn at(t: &Terminal, row: u64) -> Self {
        let rows = rows_near(t, row);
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

/// The lines from the one that holds `row` towards the oldest or the newest.
pub fn lines_from(t: &Terminal, row: u64, backwards: bool) -> impl Iterator<Item = LineText> {
    let mut next = Some(row);
    std::iter::from_fn(move || {
        let is_near = |next: &u64| t.screen.rows().contains(next) && next.abs_diff(row) <= MAX_ROWS;
        let line = LineText::at(t, next.filter(is_near)?);
        next = if backwards {
            line.rows.start.checked_sub(1)
        } else {
            Some(line.rows.end)
        };
        Some(line)
    })
}
