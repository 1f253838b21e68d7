//! Pens by number. A vt100 cell has no room for most of a pen, nor for a joined emoji, so its
//! 24-bit foreground colour is a key into this table.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::term::{Color, Pen};

/// A weight of 1 stands for about 200 bytes.
const MIN_WEIGHT_BETWEEN_SWEEPS: usize = 2048;
const MAX_TABLE_WEIGHT: usize = 1 << 17;

#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CellStyle {
    pub pen: Pen,
    /// The cell's real text, where vt100 holds a stand-in.
    pub cluster: Option<Box<str>>,
}

impl CellStyle {
    /// A quick hash of what mostly tells styles apart.
    fn cache_slot(&self) -> usize {
        let bits = |color| match color {
            Color::Default => 0,
            Color::Indexed(index) => u32::from_be_bytes([1, 0, 0, index]),
            Color::Rgb(r, g, b) => u32::from_be_bytes([2, r, g, b]),
        };
        let pen = &self.pen;
        let flags = [pen.bold, pen.dim, pen.italic, pen.inverse].map(u8::from);
        let mix = |hash: u32, part: u32| (hash.rotate_left(5) ^ part).wrapping_mul(0x9e37_79b9);
        let parts = [bits(pen.fg), bits(pen.bg), u32::from_be_bytes(flags)];
        (parts.into_iter().fold(0, mix) >> 24) as usize
    }

    fn weight(&self) -> usize {
        1 + self
            .pen
            .link
            .as_ref()
            .map_or(0, |link| 1 + (link.uri.len() + link.id.len()) / 200)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct StyleEntry {
    pub style: CellStyle,
    /// The pen of a cell that lost its text.
    pub blank: Pen,
}

#[derive(Serialize, Deserialize)]
pub struct StyleTable {
    /// Entry 0 is the default style.
    entries: Vec<StyleEntry>,
    numbers: HashMap<CellStyle, u32>,
    /// The number last given out for each of [`Style::slot`]'s values. Most lookups end here.
    #[serde(skip, default = "empty_cache")]
    recent: [u32; 256],
    free: Vec<u32>,
    weight: usize,
    /// The weight of the styles that were new since the last sweep, kept or not.
    asked: usize,
    sweep_after: usize,
}

fn empty_cache() -> [u32; 256] {
    [0; 256]
}

impl Default for StyleTable {
    fn default() -> Self {
        Self {
            entries: vec![StyleEntry::default()],
            numbers: HashMap::new(),
            recent: empty_cache(),
            free: Vec::new(),
            weight: 0,
            asked: 0,
            sweep_after: MIN_WEIGHT_BETWEEN_SWEEPS,
        }
    }
}

impl StyleTable {
    pub fn get(&self, number: u32) -> &StyleEntry {
        self.entries
            .get(number as usize)
            .unwrap_or(&self.entries[0])
    }

    /// A full table gives the default style.
    pub fn intern(&mut self, style: CellStyle) -> u32 {
        if style.pen == Pen::PLAIN && style.cluster.is_none() {
            return 0;
        }
        let slot = style.cache_slot();
        if self.get(self.recent[slot]).style != style {
            self.recent[slot] = self.find_or_insert(style);
        }
        self.recent[slot]
    }

    fn find_or_insert(&mut self, style: CellStyle) -> u32 {
        if let Some(&number) = self.numbers.get(&style) {
            return number;
        }
        self.asked += style.weight();
        if self.weight >= MAX_TABLE_WEIGHT {
            return 0;
        }
        self.weight += style.weight();
        let number = self.free.pop().unwrap_or_else(|| {
            self.entries.push(StyleEntry::default());
            self.entries.len() as u32 - 1
        });
        self.entries[number as usize] = StyleEntry {
            blank: style.pen.background_only(),
            style: style.clone(),
        };
        self.numbers.insert(style, number);
        number
    }

    pub fn needs_sweep(&self) -> bool {
        self.asked >= self.sweep_after
    }

    /// Frees every number that is not among those of the cells.
    pub fn sweep(&mut self, cells: impl Iterator<Item = u32>) {
        let mut live = vec![false; self.entries.len()];
        let mut count = 0;
        for number in cells {
            live[number as usize] = true;
            count += 1;
        }
        self.numbers.retain(|style, &mut number| {
            if !live[number as usize] {
                self.entries[number as usize] = StyleEntry::default();
                self.free.push(number);
                self.weight -= style.weight();
            }
            live[number as usize]
        });
        self.asked = 0;
        self.sweep_after = MIN_WEIGHT_BETWEEN_SWEEPS
            .max(self.weight / 2)
            .max(count / 16);
    }
}
