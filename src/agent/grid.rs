//! Screen rows as text with a map back to their cells, so that the style of a regex match can be checked.

use std::ops::Range;

use super::profile::{Pattern, Style};
use crate::term::{Cell, Color, Pen, Terminal};

/// One row of the screen as text, with the column and style of each cell.
pub struct ScreenRow<'a> {
    pub text: String,
    /// For each cell in use: where it starts in `text`, its column and its pen.
    cells: Vec<(usize, u16, &'a Pen)>,
    /// The columns after those, each a space in `text`. They are most of a screen, so they are not listed.
    padding: Range<u16>,
}

impl<'a> ScreenRow<'a> {
    /// Reads these columns of row `y`. Non-ASCII characters that match `decoration` become spaces.
    pub fn read(
        terminal: &'a Terminal,
        y: u16,
        columns: Range<u16>,
        decoration: Option<&Pattern>,
    ) -> Self {
        let size = terminal.size();
        let end = if y < size.rows {
            columns.end.min(size.cols)
        } else {
            0
        };
        let used = columns.start..terminal.used_columns(y).min(end).max(columns.start);
        let mut row = Self {
            text: String::with_capacity(columns.len()),
            cells: Vec::with_capacity(used.len()),
            padding: used.end..end,
        };
        // Borders repeat one character, and the pattern is slow.
        let mut last_checked = ("", false);
        for x in used {
            let Some(cell) = terminal.cell(x, y).filter(|cell| cell.width > 0) else {
                continue;
            };
            row.cells.push((row.text.len(), x, cell.pen));
            let mut blank = cell.text.is_empty();
            if let Some(pattern) = decoration
                && !cell.text.is_ascii()
            {
                if last_checked.0 != cell.text {
                    last_checked = (cell.text, pattern.is_match(cell.text));
                }
                blank = last_checked.1;
            }
            row.text.push_str(if blank { " " } else { cell.text });
        }
        row.text.push_str(&" ".repeat(row.padding.len()));
        row
    }

    /// The text of the cells in use, which may still end in blanks.
    pub fn without_padding(&self) -> &str {
        &self.text[..self.text.len() - self.padding.len()]
    }

    /// For each cell, also of the padding: where it starts in `text`, its column and its pen.
    fn all_cells(&self) -> impl Iterator<Item = (usize, u16, &'a Pen)> {
        let padding = (self.without_padding().len()..).zip(self.padding.clone());
        (self.cells.iter().copied()).chain(padding.map(|(offset, x)| (offset, x, Cell::BLANK.pen)))
    }

    /// The byte offset in `text` of the cell in column `x`.
    pub fn offset_of_column(&self, x: u16) -> usize {
        self.all_cells()
            .find(|cell| cell.1 >= x)
            .map_or(self.text.len(), |cell| cell.0)
    }

    /// The screen column of the cell at this byte offset.
    pub fn column_at_offset(&self, offset: usize) -> Option<u16> {
        self.all_cells()
            .find(|cell| cell.0 >= offset)
            .map(|cell| cell.1)
    }

    /// The style of the cell at this byte offset.
    pub fn pen_at_offset(&self, offset: usize) -> Option<&'a Pen> {
        self.all_cells()
            .find(|cell| cell.0 >= offset)
            .map(|cell| cell.2)
    }

    /// Whether the first non-blank cell in this byte range has the style. `Style::Uniform` checks all of
    /// them.
    pub fn has_style(&self, range: Range<usize>, style: Style) -> bool {
        let count =
            self.non_blank_pens(range.start).count() - self.non_blank_pens(range.end).count();
        let mut pens = self.non_blank_pens(range.start).take(count);
        pens.next().is_some_and(|first| match style {
            Style::Uniform => pens.all(|pen| pen.fg == first.fg),
            _ => style.matches(first),
        })
    }

    /// The pens of the cells that are not blank, from `offset` on.
    pub fn non_blank_pens(&self, offset: usize) -> impl Iterator<Item = &'a Pen> {
        let non_blank_pens = move |cell: &&(usize, u16, &Pen)| {
            cell.0 >= offset && !self.text[cell.0..].starts_with(char::is_whitespace)
        };
        self.cells.iter().filter(non_blank_pens).map(|cell| cell.2)
    }
}

impl Style {
    pub(super) fn matches(self, pen: &Pen) -> bool {
        match self {
            Self::Bold => pen.bold,
            Self::Dim => pen.dim,
            Self::NotDim => !pen.dim,
            Self::Grey => is_grey(pen.fg),
            Self::NotGrey => !pen.dim && !is_grey(pen.fg),
            Self::Muted => pen.dim || is_medium_brightness(pen.fg),
            Self::Filled => pen.bg != Color::Default,
            Self::Inverse => pen.inverse,
            Self::Uniform => true,
        }
    }
}

/// Whether a colour is of medium brightness, whatever its hue.
fn is_medium_brightness(color: Color) -> bool {
    match color {
        Color::Default => false,
        Color::Indexed(index) => !matches!(index, 0 | 7 | 15 | 16 | 231..=236 | 251..),
        Color::Rgb(r, g, b) => {
            let luma = (3 * u32::from(r) + 6 * u32::from(g) + u32::from(b)) / 10;
            (0x38..=0xc4).contains(&luma)
        }
    }
}

/// Whether a colour is a medium grey: neither the near white nor the near black that themes use for typed
/// text.
fn is_grey(color: Color) -> bool {
    match color {
        Color::Default => false,
        Color::Indexed(index) => matches!(index, 8 | 59 | 102 | 145 | 238..=249),
        Color::Rgb(r, g, b) => {
            let (low, high) = (r.min(g).min(b), r.max(g).max(b));
            high - low <= 24 && low >= 0x40 && high <= 0xb8
        }
    }
}
