//! Writes the escape sequences that turn a row's old contents into its new ones.

use super::ColorDepth;
use super::row::{BLANK_CELL, CanvasCell, Glyph, cell_at};
use crate::term::scanner::push_csi;
use crate::term::{Pen, width};

/// The longest run of unchanged cells that is rewritten, which takes fewer bytes than moving the
/// cursor past it.
const MAX_REPAINTED_GAP: usize = 4;

/// Writes one update, tracking the outer terminal's cursor and pen to avoid needless sequences.
pub struct Painter<'a> {
    pub out: &'a mut Vec<u8>,
    /// The column and row of the outer terminal's cursor, if known.
    pub cursor_position: Option<(usize, u16)>,
    /// The pen last set on the outer terminal, before any reduction to its colour depth.
    pub pen: Pen,
    pub depth: ColorDepth,
    pub cols: usize,
}

impl Painter<'_> {
    /// Writes the cells of row `y` that differ between `old` and `new`. If `old` is `None`, the
    /// row's contents are unknown, and it is erased first.
    pub fn paint_row(&mut self, y: u16, new: &[CanvasCell], old: Option<&[CanvasCell]>) {
        let used = |cells: &[CanvasCell]| {
            cells
                .iter()
                .rposition(|cell| *cell != BLANK_CELL)
                .map_or(0, |last| last + 1)
        };
        if old.is_none() {
            self.erase_from(0, y);
        }
        let (old, end) = (old.unwrap_or_default(), used(new));
        // A glyph that the terminal draws too wide may have overwritten the cells before this
        // column.
        let mut overdrawn_end = 0;
        for (x, cell) in new[..end].iter().enumerate() {
            if cell.width > 0 && (x < overdrawn_end || cell != cell_at(old, x)) {
                self.repaint_short_gap(x, y, new);
                overdrawn_end = overdrawn_end.max(self.paint_cell(x, y, cell));
            }
        }
        if end < self.cols && (used(old) > end || overdrawn_end > end) {
            self.erase_from(end, y);
        }
    }

    pub fn move_cursor_to(&mut self, x: usize, y: u16) {
        if self.cursor_position.replace((x, y)) != Some((x, y)) {
            push_csi(self.out, &[y + 1, x as u16 + 1], b'H');
        }
    }

    pub fn set_pen(&mut self, pen: &Pen) {
        if *pen != self.pen {
            self.depth
                .downgrade_pen(pen)
                .write_transition(&self.depth.downgrade_pen(&self.pen), self.out);
            self.pen = pen.clone();
        }
    }

    /// Erases row `y` from column `x` to its end.
    fn erase_from(&mut self, x: usize, y: u16) {
        self.move_cursor_to(x, y);
        self.set_pen(&Pen::PLAIN);
        self.out.extend(b"\x1b[K");
    }

    /// Advances the cursor to column `x` by rewriting the cells in between, if they are a few ASCII
    /// characters in the current pen. Otherwise does nothing.
    fn repaint_short_gap(&mut self, x: usize, y: u16, row: &[CanvasCell]) {
        let Some((from, _)) = self
            .cursor_position
            .filter(|&(from, at_y)| at_y == y && from < x && x - from <= MAX_REPAINTED_GAP)
        else {
            return;
        };
        let is_simple = |cell: &CanvasCell| {
            cell.width == 1 && cell.pen == self.pen && matches!(cell.glyph, Glyph::Char(' '..='~'))
        };
        if row[from..x].iter().all(is_simple) {
            for (x, cell) in (from..x).zip(&row[from..]) {
                self.paint_cell(x, y, cell);
            }
        }
    }

    /// Writes one cell. Returns the column after the last one that a terminal may have drawn it in.
    fn paint_cell(&mut self, x: usize, y: u16, cell: &CanvasCell) -> usize {
        self.move_cursor_to(x, y);
        self.set_pen(&cell.pen);
        let end = x + usize::from(cell.width);
        let mut buffer = [0; 4];
        let (text, has_reliable_width) = match &cell.glyph {
            Glyph::Char(c) => (&*c.encode_utf8(&mut buffer), width::has_reliable_width(*c)),
            Glyph::Cluster(text) => (text.as_str(), false),
        };
        if has_reliable_width {
            self.out.extend(text.as_bytes());
            self.cursor_position = (end < self.cols).then_some((end, y));
            return end;
        }
        // Terminals disagree on this glyph's width. Erase first in case it is drawn narrow, and
        // turn off auto-wrap in case it is drawn past the edge.
        if cell.width == 2 {
            self.out.extend(b"\x1b[2X");
        }
        let reach = x + text
            .chars()
            .map(|c| usize::from(width::char_width(c)))
            .sum::<usize>()
            .max(2);
        let (before, after) = if reach > self.cols {
            ("\x1b[?7l", "\x1b[?7h")
        } else {
            ("", "")
        };
        self.out
            .extend([before, text, after].iter().flat_map(|part| part.bytes()));
        self.cursor_position = None;
        reach
    }
}
