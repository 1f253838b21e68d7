//! Finds text in history and on the screen, a share at a time.

use super::text::{LineText, rows_near};
use super::{Selection, Unit, View};
use crate::term::Terminal;
use crate::term::history::Place;

/// About how many bytes of text one step looks through.
const SHARE: usize = 96 << 10;
/// What a row counts for besides its text.
const ROW_COST: usize = 32;

/// A search under way. Output may go on between its steps.
#[derive(Clone, Debug)]
pub struct Search {
    needle: String,
    /// The needle as [`fold`] leaves it, unless case matters.
    folded: Option<String>,
    backwards: bool,
    /// Only a match beyond this place counts. `None` if any does.
    from: Option<Place>,
    next_row: u64,
    gone_round: bool,
    epoch: u64,
}

impl View {
    /// Goes to and selects the next match after the caret, or before it, going round at the end.
    /// Case matters only if `needle` has a capital. Rows that await rewrapping are left out.
    pub fn search(&mut self, t: &Terminal, needle: &str, backwards: bool) -> bool {
        let mut search = self.begin_search(t, needle, backwards);
        loop {
            if let Some(found) = search.advance(self, t, false) {
                return found;
            }
        }
    }

    /// Like [`search`](Self::search), but the work is left to [`Search::step`].
    pub fn begin_search(&self, t: &Terminal, needle: &str, backwards: bool) -> Search {
        let top = self.top_row(t);
        let end_of = |row| Place { row, x: u16::MAX };
        // A first search covers all that is in view, wherever the program left its cursor.
        let from = match self.caret(t) {
            Some(_) => self.caret_place(t),
            None if backwards => end_of(top + u64::from(t.size().rows) - 1),
            None => end_of(top - 1),
        };
        let ignores_case = !needle.chars().any(char::is_uppercase);
        Search {
            needle: needle.to_owned(),
            folded: ignores_case.then(|| needle.chars().map(lowercase).collect()),
            backwards,
            from: Some(from),
            next_row: from.row.max(t.screen.rows().start),
            gone_round: false,
            epoch: t.screen.epoch,
        }
    }

    fn show_match(&mut self, t: &Terminal, start: Place, end: Place) {
        self.edit(t, |view| {
            view.selection = None;
            view.place_caret(t, end);
            view.place_caret(t, start);
            view.selection = Some(Selection {
                anchor: end,
                head: Some(start),
                unit: Unit::Cell,
                found: true,
            });
        });
    }
}

impl Search {
    /// Searches for about a millisecond, and at the end tells whether there was a match. After a
    /// resize it waits for [`Terminal::do_chores`] to bring the older rows back.
    pub fn step(&mut self, view: &mut View, t: &Terminal) -> Option<bool> {
        self.advance(view, t, t.screen.awaits_older_rows())
    }

    fn advance(&mut self, view: &mut View, t: &Terminal, awaits_older: bool) -> Option<bool> {
        if self.needle.is_empty() {
            return Some(false);
        }
        if self.epoch != t.screen.epoch {
            *self = view.begin_search(t, &self.needle, self.backwards);
        }
        let all = t.screen.rows();
        let (mut text, mut cost) = (String::new(), 0);
        while cost < SHARE {
            if !self.backwards {
                self.next_row = self.next_row.max(all.start);
            }
            if !all.contains(&self.next_row) {
                if self.gone_round {
                    return Some(false);
                }
                if awaits_older {
                    return None;
                }
                self.gone_round = true;
                self.from = None;
                self.next_row = if self.backwards {
                    all.end - 1
                } else {
                    all.start
                };
            }
            let rows = rows_near(t, self.next_row);
            text.clear();
            for row in rows.clone() {
                t.screen.write_text(row, &mut text);
                cost += ROW_COST;
            }
            cost += text.len();
            if self.may_match(&mut text)
                && let Some((start, end)) = self.find(&LineText::at(t, self.next_row))
            {
                view.show_match(t, start, end);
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

    /// Spares nearly every line from being taken apart into cells.
    fn may_match(&self, text: &mut String) -> bool {
        match &self.folded {
            Some(needle) => {
                fold(text);
                text.contains(needle)
            }
            None => text.contains(&self.needle),
        }
    }

    /// The first and last cell of the nearest match that counts.
    fn find(&self, line: &LineText) -> Option<(Place, Place)> {
        let same = |(&(c, _), wanted): (&(char, Place), char)| {
            c == wanted || (self.folded.is_some() && lowercase(c) == wanted)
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

fn fold(text: &mut String) {
    if text.is_ascii() {
        text.make_ascii_lowercase();
    } else {
        *text = text.chars().map(lowercase).collect();
    }
}
