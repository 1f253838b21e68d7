//! One row of a canvas, and what it held when it was last sent.

use std::sync::Arc;

use crate::term::{Cell, Pen};

#[derive(Clone, Debug, PartialEq)]
pub enum Glyph {
    Char(char),
    Cluster(Arc<String>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct CanvasCell {
    pub glyph: Glyph,
    /// 0 for the second half of a wide cell.
    pub width: u8,
    pub pen: Pen,
}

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

/// What the outer terminal shows in a row.
#[derive(Clone, Debug, Default)]
pub enum SentContents {
    #[default]
    Unknown,
    UpToDate,
    Outdated(Vec<CanvasCell>),
}

#[derive(Clone, Debug, Default)]
pub struct CanvasRow {
    /// The rest of the row is blank.
    pub cells: Vec<CanvasCell>,
    pub sent: SentContents,
}

pub fn cell_at(cells: &[CanvasCell], x: usize) -> &CanvasCell {
    cells.get(x).unwrap_or(&BLANK_CELL)
}

impl CanvasRow {
    /// Sets a cell, and blanks what is left of any wide cell under it.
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
            // Doubling would give a row of 130 cells room for 256.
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

pub fn rows_equal(a: &[CanvasCell], b: &[CanvasCell]) -> bool {
    (0..a.len().max(b.len())).all(|x| cell_at(a, x) == cell_at(b, x))
}
