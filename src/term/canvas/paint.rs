//! Writes the difference between two states of a row.

use super::Depth;
use super::row::{BLANK, Glyph, Spot, spot_at};
use crate::term::scanner::push_csi;
use crate::term::{Pen, width};

/// Up to this many unchanged cells are written again, which is shorter than a jump over them.
const MAX_BRIDGE: usize = 4;

pub struct Painter<'a> {
    pub out: &'a mut Vec<u8>,
    /// The outer cursor's column and row, while they are known.
    pub at: Option<(usize, u16)>,
    pub pen: Pen,
    pub depth: Depth,
    pub cols: usize,
}

impl Painter<'_> {
    /// `old` is `None` if the row may show anything.
    pub fn row(&mut self, y: u16, new: &[Spot], old: Option<&[Spot]>) {
        let used = |spots: &[Spot]| {
            spots
                .iter()
                .rposition(|spot| *spot != BLANK)
                .map_or(0, |last| last + 1)
        };
        if old.is_none() {
            self.erase_from(0, y);
        }
        let (old, end) = (old.unwrap_or_default(), used(new));
        // A glyph that a terminal draws too wide spoils the cells up to here.
        let mut spoiled = 0;
        for (x, spot) in new[..end].iter().enumerate() {
            if spot.width > 0 && (x < spoiled || spot != spot_at(old, x)) {
                self.bridge(x, y, new);
                spoiled = spoiled.max(self.spot(x, y, spot));
            }
        }
        if end < self.cols && (used(old) > end || spoiled > end) {
            self.erase_from(end, y);
        }
    }

    pub fn go_to(&mut self, x: usize, y: u16) {
        if self.at.replace((x, y)) != Some((x, y)) {
            push_csi(self.out, &[y + 1, x as u16 + 1], b'H');
        }
    }

    pub fn set_pen(&mut self, pen: &Pen) {
        if *pen != self.pen {
            self.depth
                .reduce(pen)
                .write_change(&self.depth.reduce(&self.pen), self.out);
            self.pen = pen.clone();
        }
    }

    fn erase_from(&mut self, x: usize, y: u16) {
        self.go_to(x, y);
        self.set_pen(&Pen::PLAIN);
        self.out.extend(b"\x1b[K");
    }

    fn bridge(&mut self, x: usize, y: u16, row: &[Spot]) {
        let Some((from, _)) = self
            .at
            .filter(|&(from, at_y)| at_y == y && from < x && x - from <= MAX_BRIDGE)
        else {
            return;
        };
        let is_simple = |spot: &Spot| {
            spot.width == 1 && spot.pen == self.pen && matches!(spot.glyph, Glyph::One(' '..='~'))
        };
        if row[from..x].iter().all(is_simple) {
            for (x, spot) in (from..x).zip(&row[from..]) {
                self.spot(x, y, spot);
            }
        }
    }

    /// Returns the column up to which a terminal may have drawn it.
    fn spot(&mut self, x: usize, y: u16, spot: &Spot) -> usize {
        self.go_to(x, y);
        self.set_pen(&spot.pen);
        let end = x + usize::from(spot.width);
        let mut buffer = [0; 4];
        let (text, is_certain) = match &spot.glyph {
            Glyph::One(c) => (&*c.encode_utf8(&mut buffer), width::is_certain(*c)),
            Glyph::Cluster(text) => (text.as_str(), false),
        };
        if is_certain {
            self.out.extend(text.as_bytes());
            self.at = (end < self.cols).then_some((end, y));
            return end;
        }
        // Drawn too narrow it would leave a stale cell, and too wide it could wrap.
        if spot.width == 2 {
            self.out.extend(b"\x1b[2X");
        }
        let reach = x + text
            .chars()
            .map(|c| usize::from(width::of(c)))
            .sum::<usize>()
            .max(2);
        let (before, after) = if reach > self.cols {
            ("\x1b[?7l", "\x1b[?7h")
        } else {
            ("", "")
        };
        self.out
            .extend([before, text, after].iter().flat_map(|part| part.bytes()));
        self.at = None;
        reach
    }
}
