//! The shortcut for floods. Once output has done nothing but scroll for a screenful, all rows but
//! the last are kept packed, on a shelf, and whole rows of text go there without becoming cells.
//! Anything that could touch a shelved row first puts them back.

use std::cell::OnceCell;
use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::Screen;
use crate::term::history::PackedRow;
use crate::term::scanner::{Scanner, Token};
use crate::term::{Cell, Color, Pen, width};

/// A row that is longer than this in bytes takes the slow path, which packs it tighter.
const MAX_ROW_BYTES: usize = 4096;

#[derive(Default, Serialize, Deserialize)]
pub struct FloodBuffer {
    /// Empty, or every row above the last, in which case the cursor is in the last.
    rows: VecDeque<FloodRow>,
    /// Line feeds at the foot of the screen since anything else happened to its rows.
    streak: u16,
    #[cfg(test)]
    pub disabled: bool,
}

impl FloodBuffer {
    pub fn row(&self, y: u16) -> Option<&FloodRow> {
        self.rows.get(usize::from(y))
    }
}

#[derive(Serialize, Deserialize)]
pub struct FloodRow {
    pub line: PackedRow,
    #[serde(skip)]
    cells: OnceCell<Vec<(Box<str>, u8, Pen)>>,
}

impl From<PackedRow> for FloodRow {
    fn from(line: PackedRow) -> Self {
        Self {
            line,
            cells: OnceCell::new(),
        }
    }
}

impl FloodRow {
    pub fn cell(&self, x: u16) -> Cell<'_> {
        let cells = self.cells.get_or_init(|| {
            let mut cells = Vec::new();
            self.line.borrowed().for_each_cell(|_, cell| {
                cells.push((cell.text.into(), cell.width, cell.pen.clone()));
                if cell.width == 2 {
                    cells.push((Box::default(), 0, cell.pen.clone()));
                }
            });
            cells
        });
        cells
            .get(usize::from(x))
            .map_or(Cell::BLANK, |(text, width, pen)| Cell {
                text,
                width: *width,
                pen,
            })
    }
}

impl Screen {
    /// Does a line feed at the foot of the scroll region, if this is a flood.
    pub(super) fn try_flood_line_feed(&mut self) -> bool {
        let last = self.size.rows - 1;
        #[cfg(test)]
        if self.shelf.disabled {
            return false;
        }
        if self.shelf.rows.is_empty() {
            if self.region != (0..self.size.rows) || self.parked.is_some() || last == 0 {
                return false;
            }
            // The wait pays for shelving and putting back, should output alternate between them.
            self.shelf.streak += 1;
            if self.shelf.streak <= last {
                return false;
            }
            self.shelf.rows = (0..last).map(|y| self.pack_row(y).into()).collect();
            self.page.grid.scroll(0..last, last, true);
        }
        self.push_flood_row(self.pack_row(last));
        self.erase_rows(last..last + 1);
        true
    }

    pub(super) fn end_flood(&mut self) {
        self.shelf.streak = 0;
        for (y, row) in (0..).zip(std::mem::take(&mut self.shelf.rows)) {
            self.unpack_row(y, row.line.borrowed());
        }
    }

    /// Takes off `input` as many whole rows of plain text as can go straight to the shelf.
    /// The stream must be between tokens.
    #[inline]
    pub fn consume_flood_rows(&mut self, input: &mut &[u8]) {
        if self.head.x != 0
            || self.shelf.rows.is_empty()
            || self.page.grid.row(self.head.y).used != 0
        {
            return;
        }
        if self.is_line_drawing_active() || self.settings.no_wrap || self.head.pen.link.is_some() {
            return;
        }
        let mut scanner = Scanner::default();
        while let Some(line) = self.parse_flood_row(&mut scanner, input) {
            self.push_flood_row(line);
            (self.pen_number, self.last_character) = (None, None);
        }
    }

    fn parse_flood_row(&mut self, scanner: &mut Scanner, input: &mut &[u8]) -> Option<PackedRow> {
        let window = &input[..input.len().min(MAX_ROW_BYTES)];
        let (mut rest, mut pen, mut width) = (window, self.head.pen.clone(), 0);
        let (length, line_end) = loop {
            let start = window.len() - rest.len();
            match rest {
                [b'\r', b'\n', ..] => break (start, 2),
                [b'\r', b'\r', b'\n', ..] => break (start, 3),
                _ => {}
            }
            match scanner.next(&mut rest)? {
                // The scanner also makes text of bad bytes, and skips what it ignores.
                Token::Text(text) if text.as_ptr() == window[start..].as_ptr() => {
                    let fitting = fitting_prefix_len(text, &mut width, self.size.cols)?;
                    if fitting < text.len() {
                        break (start + fitting, 0);
                    }
                }
                // Near the edge a tab stops short, or leaves a gap before a wrap.
                Token::Control(b'\t')
                    if window[start] == b'\t'
                        && self.settings.tabs.are_default()
                        && width + 10 <= self.size.cols =>
                {
                    width = (width + 1).next_multiple_of(8);
                }
                Token::Csi(csi) => match csi.function_id() {
                    (0, 0, b'm') => pen.apply_sgr(csi),
                    // grep and gcc erase the rest of the row, which is blank, at each colour.
                    (0, 0, b'K') if csi.number(0) == 0 && pen.bg == Color::Default => {}
                    _ => return None,
                },
                _ => return None,
            }
        };
        let wrapped = line_end == 0;
        if pen.bg != Color::Default || (wrapped && width == 0) {
            return None;
        }
        let bytes = if self.head.pen == Pen::PLAIN {
            window[..length].into()
        } else {
            let mut bytes = Vec::new();
            self.head.pen.write_transition(&Pen::PLAIN, &mut bytes);
            [&bytes, &window[..length]].concat().into()
        };
        self.head.pen = pen;
        *input = &input[length + line_end..];
        Some(PackedRow {
            bytes,
            width,
            wrapped,
        })
    }

    fn push_flood_row(&mut self, line: PackedRow) {
        if let Some(top) = self.shelf.rows.pop_front() {
            self.history.push(top.line.borrowed());
        }
        self.shelf.rows.push_back(line.into());
        self.damage.mark_all();
    }
}

/// How many bytes of `text` fit in a row that holds `width` cells, which are counted on.
/// `None` if a character needs the slow path.
fn fitting_prefix_len(text: &str, width: &mut u16, cols: u16) -> Option<usize> {
    if text.is_ascii() {
        let fitting = text.len().min(usize::from(cols - *width));
        *width += fitting as u16;
        return Some(fitting);
    }
    for (at, c) in text.char_indices() {
        let cells = u16::from(width::char_width(c));
        if !width::starts_own_cell(c) || cells > cols {
            return None;
        }
        if *width + cells > cols {
            return Some(at);
        }
        *width += cells;
    }
    Some(text.len())
}
