//! Interns cell styles as numbers. A `vt100` cell has no room for most text attributes, nor for an
//! emoji of several characters, so its 24-bit foreground colour is used as a key into this table.

use std::collections::HashMap;

use serde::{Deserialize, Serialize, Serializer};

use crate::term::{Color, Pen};

/// The least total weight of new styles that triggers a sweep of unused ones. One unit of weight is
/// about 200 bytes.
const MIN_WEIGHT_BETWEEN_SWEEPS: usize = 2048;
/// The total weight at which the table is full and accepts no new styles.
const MAX_TABLE_WEIGHT: usize = 1 << 17;

/// The parts of a cell that `vt100` cannot store itself.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CellStyle {
    pub pen: Pen,
    /// The cell's real text, if `vt100` stores only a placeholder for it.
    pub cluster: Option<Box<str>>,
}

impl CellStyle {
    /// Returns this style's index in the lookup cache: a fast hash of the attributes that most
    /// often differ.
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

    /// Estimates this style's memory use, in units of about 200 bytes.
    fn weight(&self) -> usize {
        1 + self
            .pen
            .link
            .as_ref()
            .map_or(0, |link| 1 + (link.uri.len() + link.id.len()) / 200)
    }
}

/// A style in the table, with the pen that its erased cells use.
#[derive(Default, Serialize, Deserialize)]
pub struct StyleEntry {
    pub style: CellStyle,
    /// The pen for a cell of this style that has no text: only the background colour.
    pub blank: Pen,
}

/// A two-way map between styles and their numbers, with garbage collection.
#[derive(Serialize, Deserialize)]
pub struct StyleTable {
    /// The styles, indexed by number. Entry 0 is the default style.
    entries: Vec<StyleEntry>,
    /// The number of each style.
    #[serde(serialize_with = "serialize_in_order")]
    numbers: HashMap<CellStyle, u32>,
    /// A cache of the number last returned for each [`CellStyle::cache_slot`]. Most lookups hit it.
    #[serde(skip, default = "empty_cache")]
    recent: [u32; 256],
    /// The numbers that were freed and can be reused.
    free: Vec<u32>,
    /// The total [weight](CellStyle::weight) of the stored styles.
    weight: usize,
    /// The total weight of the new styles requested since the last sweep, even those refused.
    asked: usize,
    /// The value of `asked` at which the next sweep is due.
    sweep_after: usize,
}

/// A reload is several times faster if what it has read encodes to the same bytes again.
fn serialize_in_order<S: Serializer>(
    numbers: &HashMap<CellStyle, u32>,
    to: S,
) -> Result<S::Ok, S::Error> {
    let mut pairs: Vec<_> = numbers.iter().collect();
    pairs.sort_unstable_by_key(|(_, number)| **number);
    to.collect_map(pairs)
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
    /// Returns the entry for a style number, or the default entry if the number is unknown.
    pub fn get(&self, number: u32) -> &StyleEntry {
        self.entries
            .get(number as usize)
            .unwrap_or(&self.entries[0])
    }

    /// Returns the number of `style`, adding it if it is new. If the table is full, a new style
    /// gets 0, the default style's number.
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

    /// Whether enough new styles have been requested that unused ones should be freed.
    pub fn needs_sweep(&self) -> bool {
        self.asked >= self.sweep_after
    }

    /// Frees every style whose number is not in `cells`, the style numbers of all cells in use.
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
