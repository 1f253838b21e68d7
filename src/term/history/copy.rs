//! History's text, to be put together on another thread.

use std::ops::RangeInclusive;

use super::{History, LineRef, Place, Rows};

/// History and screen as they were. It shares the rows of history, so it is cheap to make.
#[derive(Clone)]
pub struct TextCopy {
    history: [Rows; 2],
    screen: Rows,
    /// The screen's top row may go on with history's last line.
    joined: bool,
    /// The first and last cells, if not all are wanted.
    span: Option<(Place, Place)>,
}

impl History {
    pub fn copy_with(&self, screen: Rows, joined: bool) -> TextCopy {
        TextCopy {
            history: [self.stale.clone(), self.rows.clone()],
            screen,
            joined,
            span: None,
        }
    }
}

impl TextCopy {
    /// Leaves out all but the cells from `start` to `end`, both included.
    pub(in crate::term) fn between(self, start: Place, end: Place) -> Self {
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

    fn text_between(&self, start: Place, end: Place) -> String {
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
        if !(self.joined || text.is_empty() || text.ends_with('\n')) {
            end_line(&mut text);
        }
        write_rows(&self.screen, &mut text);
        end_line(&mut text);
        text.truncate(text.trim_end_matches('\n').len());
        text
    }
}

fn write_rows(rows: &Rows, text: &mut String) {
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
    line: LineRef<'_>,
    row: u64,
    span: RangeInclusive<Place>,
    text: &mut String,
) -> usize {
    let mut written = text.len();
    line.each_cell(|x, cell| {
        let mut columns = x..x + u16::from(cell.width);
        if !columns.any(|x| span.contains(&Place { row, x })) {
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
