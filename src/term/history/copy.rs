//! History's text, to be put together on another thread.

use std::ops::RangeInclusive;

use super::{History, PackedRowRef, Position, RowStore};

/// History and screen as they were. It shares the rows of history, so it is cheap to make.
#[derive(Clone)]
pub struct TextCopy {
    history: [RowStore; 2],
    screen: RowStore,
    /// The screen's top row may go on with history's last line.
    screen_continues_history: bool,
    /// The first and last cells, if not all are wanted.
    span: Option<(Position, Position)>,
}

impl History {
    pub fn text_copy(&self, screen: RowStore, screen_continues_history: bool) -> TextCopy {
        TextCopy {
            history: [self.stale.clone(), self.rows.clone()],
            screen,
            screen_continues_history,
            span: None,
        }
    }
}

impl TextCopy {
    /// Leaves out all but the cells from `start` to `end`, both included.
    pub(in crate::term) fn between(self, start: Position, end: Position) -> Self {
        Self {
            span: Some((start, end)),
            ..self
        }
    }

    /// With wrapped rows joined and no blanks at the ends of lines.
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

    /// Without blank lines or a newline at the end.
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

fn write_rows(rows: &RowStore, text: &mut String) {
    for line in rows.iter() {
        let written = line.write_text(text);
        text.truncate(written);
        if !line.wrapped {
            end_line(text);
        }
    }
}

/// Like [`LineRef::write_text`], for the cells that lie at least partly in `span`.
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

fn end_line(text: &mut String) {
    text.truncate(text.trim_end_matches(' ').len());
    text.push('\n');
}
