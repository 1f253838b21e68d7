//! The fast path for a flood: output that does nothing but print lines and scroll.
//!
//! After a screenful of such output, all screen rows but the last are kept packed in a
//! [`FloodBuffer`], and whole rows of text go there without being decoded into cells. Any operation
//! that could touch those rows must first call `end_flood`, which moves them back to the grid.

use std::cell::OnceCell;
use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::Screen;
use crate::term::history::PackedRow;
use crate::term::scanner::{Scanner, Token};
use crate::term::{Cell, Color, Pen, width};

/// The most bytes of output that the fast path accepts as one row. A longer row takes the slow
/// path, which packs it more tightly.
const MAX_ROW_BYTES: usize = 4096;

/// The screen rows that are kept packed, outside the grid, during a flood.
#[derive(Default, Serialize, Deserialize)]
pub struct FloodBuffer {
    /// During a flood, every screen row but the last, which has the cursor. Otherwise empty.
    rows: VecDeque<FloodRow>,
    /// How many line feeds have scrolled the screen since `end_flood` was last called. A screenful
    /// of them starts a flood.
    streak: u16,
    /// Turns the fast path off, so that a test can compare it with the slow path.
    #[cfg(test)]
    pub disabled: bool,
}

impl FloodBuffer {
    /// Returns screen row `y` if it is in this buffer and not in the grid.
    pub fn row(&self, y: u16) -> Option<&FloodRow> {
        self.rows.get(usize::from(y))
    }
}

/// A screen row that is kept packed during a flood.
#[derive(Serialize, Deserialize)]
pub struct FloodRow {
    pub line: PackedRow,
    /// The text, width and pen of each column, decoded on first use.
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
    /// Does a line feed at the bottom of the scroll region by the fast path, starting a flood if
    /// one is due. Returns false if there is no flood, and the caller must scroll.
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
            // Wait for a screenful, so that packing and unpacking the screen stays cheap per row
            // even if floods keep starting and ending.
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

    /// Ends any flood, and moves its packed rows back into the grid.
    pub(super) fn end_flood(&mut self) {
        self.shelf.streak = 0;
        for (y, row) in (0..).zip(std::mem::take(&mut self.shelf.rows)) {
            self.unpack_row(y, row.line.borrowed());
        }
    }

    /// During a flood, consumes as many whole rows of simple text from `input` as can go straight
    /// into the flood buffer. The caller's scanner must be between tokens.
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

    /// Consumes one complete row from `input`. Returns `None` and consumes nothing if the row is
    /// incomplete or needs the slow path.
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
                // Accept only text that is verbatim in the input: the scanner also replaces invalid
                // bytes and skips ignored ones.
                Token::Text(text) if text.as_ptr() == window[start..].as_ptr() => {
                    let fitting = fitting_prefix_len(text, &mut width, self.size.cols)?;
                    if fitting < text.len() {
                        break (start + fitting, 0);
                    }
                }
                // Tabs near the right edge take the slow path: they stop short, or leave a gap
                // before a wrap.
                Token::Control(b'\t')
                    if window[start] == b'\t'
                        && self.settings.tabs.are_default()
                        && width + 10 <= self.size.cols =>
                {
                    width = (width + 1).next_multiple_of(8);
                }
                Token::Csi(csi) => match csi.function_id() {
                    (0, 0, b'm') => pen.apply_sgr(csi),
                    // grep and gcc erase to the end of the row at each colour change. That part is
                    // already blank.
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

    /// Appends a row to the flood buffer, and moves the buffer's top row into the history.
    fn push_flood_row(&mut self, line: PackedRow) {
        if let Some(top) = self.shelf.rows.pop_front() {
            self.history.push(top.line.borrowed());
        }
        self.shelf.rows.push_back(line.into());
        self.damage.mark_all();
    }
}

/// Returns how many bytes of `text` fit in a row of `cols` columns that has `width` in use, and
/// adds their columns to `width`. Returns `None` if a character needs the slow path.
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
