//! Snapshots of a terminal's text, which can be turned into a string on another thread.

use std::ops::RangeInclusive;

use super::{History, PackedRowRef, Position, RowStore};

/// A snapshot of a terminal's history and screen. It shares the history's storage, so it is cheap
/// to make.
#[derive(Clone)]
pub struct TextSnapshot {
    /// The history's rows: first those that await rewrapping, then the others.
    history: [RowStore; 2],
    screen: RowStore,
    /// Whether the screen's top row can continue the history's last line. False on the alternate
    /// screen.
    screen_continues_history: bool,
    /// The first and last cells to include, or `None` for everything.
    span: Option<(Position, Position)>,
}

impl History {
    /// Makes a snapshot of this history followed by the rows of `screen`.
    pub fn text_copy(&self, screen: RowStore, screen_continues_history: bool) -> TextSnapshot {
        TextSnapshot {
            history: [self.stale.clone(), self.rows.clone()],
            screen,
            screen_continues_history,
            span: None,
        }
    }
}

impl TextSnapshot {
    /// Restricts the snapshot to the cells from `start` to `end`, inclusive.
    pub(in crate::term) fn between(self, start: Position, end: Position) -> Self {
        Self {
            span: Some((start, end)),
            ..self
        }
    }

    /// Builds the text, with wrapped rows joined and trailing spaces removed from each line.
    pub fn text(self) -> String {
        match self.span {
            Some((start, end)) => self.text_between(start, end),
            None => self.whole_text(),
        }
    }

    fn text_between(&self, start: Position, end: Position) -> String {
        let [_, history] = &self.history;
        let mut text = String::new();
        for row in start.row..=end.row {
            let Some(line) = history.get(row).or_else(|| self.screen.get(row)) else {
                continue;
            };
            let written = if row == start.row || row == end.row {
                write_cells(line, row, start..=end, &mut text)
            } else {
                line.write_text(&mut text)
            };
            text.truncate(written);
            if row == end.row || !line.wrapped {
                end_line(&mut text);
            }
        }
        text.pop();
        text
    }

    /// Builds the text of all rows, without trailing blank lines or a final newline.
    fn whole_text(&self) -> String {
        let mut text = String::new();
        for rows in &self.history {
            write_rows(rows, &mut text);
        }
        if !(self.screen_continues_history || text.is_empty() || text.ends_with('\n')) {
            end_line(&mut text);
        }
        write_rows(&self.screen, &mut text);
        end_line(&mut text);
        text.truncate(text.trim_end_matches('\n').len());
        text
    }
}

/// Appends the text of `rows`, with a newline after each row that does not wrap.
fn write_rows(rows: &RowStore, text: &mut String) {
    for line in rows.iter() {
        let written = line.write_text(text);
        text.truncate(written);
        if !line.wrapped {
            end_line(text);
        }
    }
}

/// Like [`PackedRowRef::write_text`], but only for the cells that lie at least partly in `span`.
fn write_cells(
    line: PackedRowRef<'_>,
    row: u64,
    span: RangeInclusive<Position>,
    text: &mut String,
) -> usize {
    let mut written = text.len();
    line.for_each_cell(|x, cell| {
        let mut columns = x..x + u16::from(cell.width);
        if !columns.any(|x| span.contains(&Position { row, x })) {
            return;
        }
        if cell.text.is_empty() {
            text.push(' ');
        } else {
            text.push_str(cell.text);
            written = text.len();
        }
    });
    written
}

/// Removes trailing spaces from `text` and appends a newline.
fn end_line(text: &mut String) {
    text.truncate(text.trim_end_matches(' ').len());
    text.push('\n');
}
