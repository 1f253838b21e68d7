//! One row of a canvas, and the contents that were last sent for it.

use std::sync::Arc;

use crate::term::{Cell, Pen};

/// The text of a canvas cell.
#[derive(Clone, Debug, PartialEq)]
pub enum Glyph {
    Char(char),
    /// A grapheme of several characters.
    Cluster(Arc<String>),
}

/// One cell of a canvas, which owns its text and pen.
#[derive(Clone, Debug, PartialEq)]
pub struct CanvasCell {
    pub glyph: Glyph,
    /// The width in columns: 1 or 2, or 0 for the second half of a wide cell.
    pub width: u8,
    pub pen: Pen,
}

/// A space with the default pen.
pub static BLANK_CELL: CanvasCell = CanvasCell {
    glyph: Glyph::Char(' '),
    width: 1,
    pen: Pen::PLAIN,
};

impl From<Cell<'_>> for CanvasCell {
    #[inline]
    fn from(cell: Cell<'_>) -> Self {
        let mut characters = cell.text.chars();
        let glyph = match (characters.next(), characters.next()) {
            (first, None) => Glyph::Char(first.unwrap_or(' ')),
            _ => Glyph::Cluster(Arc::new(cell.text.to_owned())),
        };
        Self {
            glyph,
            width: cell.width,
            pen: cell.pen.clone(),
        }
    }
}

/// What the outer terminal is showing in a row, compared with the canvas.
#[derive(Clone, Debug, Default)]
pub enum SentContents {
    /// The terminal may show anything, so the whole row must be redrawn.
    #[default]
    Unknown,
    /// The terminal shows the row's current cells.
    UpToDate,
    /// The row has been edited since the last update, and the terminal still shows these cells.
    Outdated(Vec<CanvasCell>),
}

/// One row of a canvas.
#[derive(Clone, Debug, Default)]
pub struct CanvasRow {
    /// The row's cells from column 0. Any columns beyond them are blank.
    pub cells: Vec<CanvasCell>,
    /// What the outer terminal is showing in this row.
    pub sent: SentContents,
}

/// Returns the cell in column `x`, which is blank beyond the end of `cells`.
pub fn cell_at(cells: &[CanvasCell], x: usize) -> &CanvasCell {
    cells.get(x).unwrap_or(&BLANK_CELL)
}

impl CanvasRow {
    /// Sets a cell. If that overwrites half of a wide cell, the other half is blanked.
    #[inline]
    pub fn set(&mut self, x: u16, cell: CanvasCell) {
        if *cell_at(&self.cells, x.into()) != cell {
            self.replace_cell(x.into(), cell);
        }
    }

    fn replace_cell(&mut self, x: usize, cell: CanvasCell) {
        if matches!(self.sent, SentContents::UpToDate) {
            self.sent = SentContents::Outdated(self.cells.clone());
        }
        let end = x + usize::from(cell.width);
        if self.cells.len() < end {
            // Grow in steps of 16: doubling would give a row of 130 cells a capacity of 256.
            self.cells
                .reserve_exact(end.next_multiple_of(16) - self.cells.len());
            self.cells.resize(end, BLANK_CELL.clone());
        }
        for (edge, rest) in [(x, x.saturating_sub(1)), (end, end)] {
            if cell_at(&self.cells, edge).width == 0 {
                self.cells[rest] = CanvasCell {
                    pen: self.cells[rest].pen.background_only(),
                    ..BLANK_CELL.clone()
                };
            }
        }
        if cell.width == 2 {
            self.cells[x + 1] = CanvasCell {
                glyph: Glyph::Char(' '),
                width: 0,
                pen: cell.pen.clone(),
            };
        }
        self.cells[x] = cell;
    }
}

/// Whether two rows have the same cells, ignoring trailing blanks.
pub fn rows_equal(a: &[CanvasCell], b: &[CanvasCell]) -> bool {
    (0..a.len().max(b.len())).all(|x| cell_at(a, x) == cell_at(b, x))
}
