//! One row of a canvas, and what it held when it was last sent.

use std::sync::Arc;

use crate::term::{Cell, Pen};

#[derive(Clone, Debug, PartialEq)]
pub enum Glyph {
    One(char),
    Cluster(Arc<String>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Spot {
    pub glyph: Glyph,
    /// 0 for the second half of a wide cell.
    pub width: u8,
    pub pen: Pen,
}

pub static BLANK: Spot = Spot {
    glyph: Glyph::One(' '),
    width: 1,
    pen: Pen::PLAIN,
};

impl From<Cell<'_>> for Spot {
    #[inline]
    fn from(cell: Cell<'_>) -> Self {
        let mut characters = cell.text.chars();
        let glyph = match (characters.next(), characters.next()) {
            (first, None) => Glyph::One(first.unwrap_or(' ')),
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
pub enum Shown {
    #[default]
    Unknown,
    Same,
    Older(Vec<Spot>),
}

#[derive(Clone, Debug, Default)]
pub struct Row {
    /// The rest of the row is blank.
    pub spots: Vec<Spot>,
    pub shown: Shown,
}

pub fn spot_at(spots: &[Spot], x: usize) -> &Spot {
    spots.get(x).unwrap_or(&BLANK)
}

impl Row {
    /// Sets a cell, and blanks what is left of any wide cell under it.
    #[inline]
    pub fn set(&mut self, x: u16, spot: Spot) {
        if *spot_at(&self.spots, x.into()) != spot {
            self.change(x.into(), spot);
        }
    }

    fn change(&mut self, x: usize, spot: Spot) {
        if matches!(self.shown, Shown::Same) {
            self.shown = Shown::Older(self.spots.clone());
        }
        let end = x + usize::from(spot.width);
        if self.spots.len() < end {
            // Doubling would give a row of 130 cells room for 256.
            self.spots
                .reserve_exact(end.next_multiple_of(16) - self.spots.len());
            self.spots.resize(end, BLANK.clone());
        }
        for (edge, rest) in [(x, x.saturating_sub(1)), (end, end)] {
            if spot_at(&self.spots, edge).width == 0 {
                self.spots[rest] = Spot {
                    pen: self.spots[rest].pen.blank(),
                    ..BLANK.clone()
                };
            }
        }
        if spot.width == 2 {
            self.spots[x + 1] = Spot {
                glyph: Glyph::One(' '),
                width: 0,
                pen: spot.pen.clone(),
            };
        }
        self.spots[x] = spot;
    }
}

pub fn look_alike(a: &[Spot], b: &[Spot]) -> bool {
    (0..a.len().max(b.len())).all(|x| spot_at(a, x) == spot_at(b, x))
}
