//! Reads a line across its wrapped rows, as characters with their positions, and finds words in it.

use std::ops::Range;

use crate::term::Terminal;
use crate::term::history::Position;

/// Roughly how many cells of a very long line are read in each direction to find a word or a match.
const MAX_LINE_REACH_CELLS: u16 = 8192;
/// The most rows that a word motion searches for the next word.
const MAX_WORD_SEARCH_ROWS: u64 = 1000;

/// The characters of one line, which may wrap over several rows.
pub struct LineText {
    /// The absolute numbers of the rows that were read.
    pub rows: Range<u64>,
    /// Each character with the position of its cell. An empty cell reads as a space.
    pub characters: Vec<(char, Position)>,
}

/// Returns all the rows of the line that contains `row`.
pub fn rows_of_line(terminal: &Terminal, row: u64) -> Range<u64> {
    rows_within(terminal, row, usize::MAX)
}

/// Returns the rows of the line that contains `row`, up to [`MAX_LINE_REACH_CELLS`] each way.
pub fn nearby_rows_of_line(terminal: &Terminal, row: u64) -> Range<u64> {
    rows_within(
        terminal,
        row,
        (MAX_LINE_REACH_CELLS / terminal.size().cols).into(),
    )
}

/// Returns the rows of the line that contains `row`, up to `reach` rows each way.
fn rows_within(terminal: &Terminal, row: u64, reach: usize) -> Range<u64> {
    let is_wrapped = |row: &u64| terminal.screen.is_wrapped(*row);
    let before = (0..row).rev().take(reach).take_while(is_wrapped).count();
    let after = (row..).take(reach).take_while(is_wrapped).count();
    row - before as u64..row + 1 + after as u64
}

impl LineText {
    pub fn containing_row(terminal: &Terminal, row: u64) -> Self {
        let rows = nearby_rows_of_line(terminal, row);
        let mut characters = Vec::new();
        for row in rows.clone() {
            terminal.screen.for_each_cell(row, |x, cell| {
                let text = if cell.text.is_empty() { " " } else { cell.text };
                characters.extend(text.chars().map(|c| (c, Position { row, x })));
            });
        }
        Self { rows, characters }
    }

    /// Returns the first and last cells of the word at `position`, or that cell twice if it is not
    /// in a word. A path or a URL counts as one word.
    pub fn word_bounds(&self, position: Position) -> (Position, Position) {
        let split = self.characters.partition_point(|(_, at)| *at <= position);
        let (before, after) = self.characters.split_at(split);
        let in_word = |(c, _): &&(char, Position)| is_word_char(*c);
        let is_past_the_end = after.is_empty()
            && before.last().is_some_and(|(c, at)| {
                position.row > at.row
                    || position.x >= at.x + u16::from(crate::term::width::char_width(*c).max(1))
            });
        match before.iter().rev().take_while(in_word).last() {
            Some((_, start)) if !is_past_the_end => (
                *start,
                after
                    .iter()
                    .take_while(in_word)
                    .last()
                    .map_or(position, |(_, end)| *end),
            ),
            _ => (position, position),
        }
    }

    pub fn word_starts(&self) -> impl DoubleEndedIterator<Item = Position> {
        let is_word_at = |index: usize| is_word_char(self.characters[index].0);
        let starts = (0..self.characters.len())
            .filter(move |&at| is_word_at(at) && (at == 0 || !is_word_at(at - 1)));
        starts.map(|at| self.characters[at].1)
    }
}

/// Whether `c` can be part of a word. Whitespace, quotes, brackets, `|`, `,`, `;` and box-drawing
/// characters cannot.
fn is_word_char(c: char) -> bool {
    !(c.is_whitespace() || "\"'`()[]{}<>|,;".contains(c) || ('\u{2500}'..='\u{259f}').contains(&c))
}

/// Iterates over the lines from the one that contains `row`, towards the oldest if `backwards`, for
/// up to [`MAX_WORD_SEARCH_ROWS`] rows.
pub fn lines_from(
    terminal: &Terminal,
    row: u64,
    backwards: bool,
) -> impl Iterator<Item = LineText> {
    let mut next = Some(row);
    std::iter::from_fn(move || {
        let is_near = |next: &u64| {
            terminal.screen.row_numbers().contains(next)
                && next.abs_diff(row) <= MAX_WORD_SEARCH_ROWS
        };
        let line = LineText::containing_row(terminal, next.filter(is_near)?);
        next = if backwards {
            line.rows.start.checked_sub(1)
        } else {
            Some(line.rows.end)
        };
        Some(line)
    })
}
