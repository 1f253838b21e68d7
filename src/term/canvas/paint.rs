//! Writes the difference between two states of a row.

use super::Depth;
use super::row::{BLANK_CELL, CanvasCell, Glyph, cell_at};
use crate::term::scanner::push_csi;
use crate::term::{Pen, width};

/// Up to this many unchanged cells are written again, which is shorter than a jump over them.
const MAX_REPAINTED_GAP: usize = 4;

pub struct Painter<'a> {
    pub out: &'a mut Vec<u8>,
    /// The outer cursor's column and row, while they are known.
    pub cursor_position: Option<(usize, u16)>,
    pub pen: Pen,
    pub depth: Depth,
    pub cols: usize,
}

impl Painter<'_> {
    /// `old` is `None` if the row may show anything.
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
        // A glyph that a terminal draws too wide spoils the cells up to here.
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

    fn erase_from(&mut self, x: usize, y: u16) {
        self.move_cursor_to(x, y);
        self.set_pen(&Pen::PLAIN);
        self.out.extend(b"\x1b[K");
    }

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

    /// Returns the column up to which a terminal may have drawn it.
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
        // Drawn too narrow it would leave a stale cell, and too wide it could wrap.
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
