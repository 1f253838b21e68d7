//! Pens by number. A vt100 cell has no room for most of a pen, nor for a joined emoji, so its
//! 24-bit foreground colour is a key into this table.

use std::collections::HashMap;

use crate::term::Pen;

/// A weight of 1 stands for about 200 bytes.
const MIN_SWEEP_WEIGHT: usize = 2048;
const MAX_WEIGHT: usize = 1 << 17;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Style {
    pub pen: Pen,
    /// The cell's real text, where vt100 holds a stand-in.
    pub cluster: Option<Box<str>>,
}

impl Style {
    fn weight(&self) -> usize {
        1 + self
            .pen
            .link
            .as_ref()
            .map_or(0, |link| 1 + (link.uri.len() + link.id.len()) / 200)
    }
}

#[derive(Default)]
pub struct Entry {
    pub style: Style,
    /// The pen of a cell that lost its text.
    pub blank: Pen,
}

pub struct Styles {
    /// Entry 0 is the default style.
    entries: Vec<Entry>,
    numbers: HashMap<Style, u32>,
    free: Vec<u32>,
    weight: usize,
    /// The weight of the styles that were new since the last sweep, kept or not.
    asked: usize,
    sweep_after: usize,
}

impl Default for Styles {
    fn default() -> Self {
        Self {
            entries: vec![Entry::default()],
            numbers: HashMap::new(),
            free: Vec::new(),
            weight: 0,
            asked: 0,
            sweep_after: MIN_SWEEP_WEIGHT,
        }
    }
}

impl Styles {
    pub fn get(&self, number: u32) -> &Entry {
        self.entries
            .get(number as usize)
            .unwrap_or(&self.entries[0])
    }

    /// A full table gives the default style.
    pub fn number(&mut self, style: Style) -> u32 {
        if style == Style::default() {
            return 0;
        }
        if let Some(&number) = self.numbers.get(&style) {
            return number;
        }
        self.asked += style.weight();
        if self.weight >= MAX_WEIGHT {
            return 0;
        }
        self.weight += style.weight();
        let number = self.free.pop().unwrap_or_else(|| {
            self.entries.push(Entry::default());
            self.entries.len() as u32 - 1
        });
        self.entries[number as usize] = Entry {
            blank: style.pen.blank(),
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
                self.entries[number as usize] = Entry::default();
                self.free.push(number);
                self.weight -= style.weight();
            }
            live[number as usize]
        });
        self.asked = 0;
        self.sweep_after = MIN_SWEEP_WEIGHT.max(self.weight / 2).max(count / 16);
    }
}
