//! Finds text in history and on the screen.

use super::text::{LineText, lines_from};
use super::{Selection, Unit, View};
use crate::term::Terminal;
use crate::term::history::Place;

impl View {
    /// Goes to and selects the next match after the caret, or before it, going round at the end.
    /// Case matters only if `needle` has a capital.
    pub fn search(&mut self, t: &Terminal, needle: &str, backwards: bool) -> bool {
        self.edit(t, |view| {
            let rows = t.screen.rows();
            // A first search covers all that is in view, wherever the program left its cursor.
            let from = match view.caret {
                Some(_) => view.caret_place(t),
                None if backwards => Place {
                    x: u16::MAX,
                    ..view.place(t, 0, u16::MAX)
                },
                None => Place {
                    row: view.top_row(t).saturating_sub(1).max(rows.start),
                    x: u16::MAX,
                },
            };
            let find = |row: u64, counts: &dyn Fn(Place) -> bool| {
                lines_from(t, row, backwards).find_map(|line| {
                    let mut found = matches(&line, needle)
                        .into_iter()
                        .filter(|(start, _)| counts(*start));
                    if backwards {
                        found.next_back()
                    } else {
                        found.next()
                    }
                })
            };
            let starts_at_oldest =
                view.caret.is_none() && !backwards && view.top_row(t) == rows.start;
            let found = find(from.row, &|start| {
                if backwards {
                    start < from
                } else {
                    start > from || starts_at_oldest
                }
            })
            .or_else(|| find(if backwards { rows.end - 1 } else { rows.start }, &|_| true));
            let Some((start, end)) = found else {
                return false;
            };
            view.selection = None;
            view.place_caret(t, end);
            view.place_caret(t, start);
            view.selection = Some(Selection {
                anchor: end,
                head: Some(start),
                unit: Unit::Cell,
                found: true,
            });
            true
        })
    }
}

/// The first and last cell of each match.
fn matches(line: &LineText, needle: &str) -> Vec<(Place, Place)> {
    let exact = needle.chars().any(char::is_uppercase);
    let needle: Vec<char> = needle.chars().collect();
    if needle.is_empty() {
        return Vec::new();
    }
    let same = |(&(c, _), &wanted): (&(char, Place), &char)| {
        c == wanted || (!exact && c.to_lowercase().next() == Some(wanted))
    };
    let windows = line
        .characters
        .windows(needle.len())
        .filter(|window| window.iter().zip(&needle).all(same));
    windows
        .map(|window| (window[0].1, window[window.len() - 1].1))
        .collect()
}
