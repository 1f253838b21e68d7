//! Searches the history and the screen for text, in short steps.

use super::text::{LineText, nearby_rows_of_line};
use super::{TextSelection, Unit, View};
use crate::term::Terminal;
use crate::term::history::Position;

/// Roughly how many bytes of text one step searches.
const SEARCH_STEP_BYTES: usize = 96 << 10;
/// The bytes that each row adds to a step's cost, on top of its text.
const ROW_OVERHEAD_BYTES: usize = 32;

/// A search in progress. The terminal may receive output between its steps.
#[derive(Clone, Debug)]
pub struct Search {
    needle: String,
    /// The needle in lower case, or `None` if the search is case-sensitive.
    lowercase_needle: Option<String>,
    backwards: bool,
    /// The position that a match must lie beyond, or `None` once the search has wrapped around.
    from: Option<Position>,
    /// The absolute number of the row to search next.
    next_row: u64,
    /// Whether the search has reached one end of the text and restarted from the other.
    wrapped_around: bool,
    /// The screen's epoch when the search began. The search restarts if that changes.
    epoch: u64,
}

impl View {
    /// Selects and scrolls to the next match after the caret, or before it if `backwards`, wrapping
    /// around at the end. Returns whether there was a match.
    ///
    /// The search is case-sensitive only if `needle` has a capital. Rows that await rewrapping are
    /// skipped.
    pub fn search(&mut self, terminal: &Terminal, needle: &str, backwards: bool) -> bool {
        let mut search = self.begin_search(terminal, needle, backwards);
        loop {
            if let Some(found) = search.advance(self, terminal, false) {
                return found;
            }
        }
    }

    /// Starts a search like [`search`](Self::search), to be run by calling [`Search::step`].
    pub fn begin_search(&self, terminal: &Terminal, needle: &str, backwards: bool) -> Search {
        let top = self.top_row(terminal);
        let end_of = |row| Position { row, x: u16::MAX };
        // With no caret, start at the edge of the view so that every visible match is found.
        let from = match self.caret(terminal) {
            Some(_) => self.caret_position(terminal),
            None if backwards => end_of(top + u64::from(terminal.size().rows) - 1),
            None => end_of(top - 1),
        };
        let ignores_case = !needle.chars().any(char::is_uppercase);
        Search {
            needle: needle.to_owned(),
            lowercase_needle: ignores_case.then(|| needle.chars().map(lowercase).collect()),
            backwards,
            from: Some(from),
            next_row: from.row.max(terminal.screen.row_numbers().start),
            wrapped_around: false,
            epoch: terminal.screen.epoch,
        }
    }

    /// Selects a match, and puts the caret at its start.
    fn show_match(&mut self, terminal: &Terminal, start: Position, end: Position) {
        self.edit(terminal, |view| {
            view.selection = None;
            view.set_caret(terminal, end);
            view.set_caret(terminal, start);
            view.selection = Some(TextSelection {
                anchor: end,
                head: Some(start),
                unit: Unit::Cell,
                found: true,
            });
        });
    }
}

impl Search {
    /// Searches for about a millisecond. Returns `None` if there is more to do, and otherwise
    /// whether a match was found. After a resize, the search cannot wrap around until
    /// [`Terminal::do_deferred_work`] has rewrapped the older rows.
    pub fn step(&mut self, view: &mut View, terminal: &Terminal) -> Option<bool> {
        self.advance(view, terminal, terminal.screen.is_rewrapping_history())
    }

    /// Runs one step. While `is_rewrapping`, it pauses at the end of the rows and does not wrap
    /// around.
    fn advance(
        &mut self,
        view: &mut View,
        terminal: &Terminal,
        is_rewrapping: bool,
    ) -> Option<bool> {
        if self.needle.is_empty() {
            return Some(false);
        }
        if self.epoch != terminal.screen.epoch {
            *self = view.begin_search(terminal, &self.needle, self.backwards);
        }
        let all = terminal.screen.row_numbers();
        let (mut text, mut cost) = (String::new(), 0);
        while cost < SEARCH_STEP_BYTES {
            if !self.backwards {
                self.next_row = self.next_row.max(all.start);
            }
            if !all.contains(&self.next_row) {
                if self.wrapped_around {
                    return Some(false);
                }
                if is_rewrapping {
                    return None;
                }
                self.wrapped_around = true;
                self.from = None;
                self.next_row = if self.backwards {
                    all.end - 1
                } else {
                    all.start
                };
            }
            let rows = nearby_rows_of_line(terminal, self.next_row);
            text.clear();
            for row in rows.clone() {
                terminal.screen.write_text(row, &mut text);
                cost += ROW_OVERHEAD_BYTES;
            }
            cost += text.len();
            if self.may_match(&mut text)
                && let Some((start, end)) =
                    self.find_in_line(&LineText::containing_row(terminal, self.next_row))
            {
                view.show_match(terminal, start, end);
                return Some(true);
            }
            self.next_row = if self.backwards {
                rows.start - 1
            } else {
                rows.end
            };
        }
        None
    }

    /// Whether `text` contains the needle. This cheap test saves decoding most lines into cells. It
    /// may lowercase `text`.
    fn may_match(&self, text: &mut String) -> bool {
        match &self.lowercase_needle {
            Some(needle) => {
                make_lowercase(text);
                text.contains(needle)
            }
            None => text.contains(&self.needle),
        }
    }

    /// Returns the first and last cells of the nearest match in `line` that lies beyond `from`.
    fn find_in_line(&self, line: &LineText) -> Option<(Position, Position)> {
        let same = |(&(c, _), wanted): (&(char, Position), char)| {
            c == wanted || (self.lowercase_needle.is_some() && lowercase(c) == wanted)
        };
        let mut matches = line
            .characters
            .windows(self.needle.chars().count())
            .filter(|window| window.iter().zip(self.needle.chars()).all(same))
            .map(|window| (window[0].1, window[window.len() - 1].1));
        if self.backwards {
            matches.rfind(|(start, _)| self.from.is_none_or(|from| *start < from))
        } else {
            matches.find(|(start, _)| self.from.is_none_or(|from| *start > from))
        }
    }
}

fn lowercase(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

fn make_lowercase(text: &mut String) {
    if text.is_ascii() {
        text.make_ascii_lowercase();
    } else {
        *text = text.chars().map(lowercase).collect();
    }
}
