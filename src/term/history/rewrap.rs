//! Breaks history's lines anew for another width, from the newest to the oldest.

use super::{FIRST_ROW, History, LineRef, Packer, Place, Rows};

/// About how many bytes are taken apart into cells in one share.
const SHARE: usize = 12 << 10;

impl History {
    /// Rewraps the rows from the earliest of `places` on and a share of the older ones, and moves
    /// `places` along with the cells that they name. The other rows become stale.
    pub fn rewrap(&mut self, cols: u16, places: &mut [Place]) {
        self.cols = cols;
        self.stale = self.take_all(FIRST_ROW);
        let rows = places.iter().map(|place| place.row);
        let start = self.share_start(rows.min().unwrap_or(self.stale.numbers().end));
        self.rows = rewrapped(&self.stale.split_off(start), cols, places);
    }

    /// Rewraps stale rows until `count` rows can be scrolled to, if there are as many.
    pub fn rewrap_at_least(&mut self, count: u16) {
        while self.is_rewrapping() && self.end() - self.first() < count.into() {
            self.rewrap_share();
        }
    }

    pub(super) fn rewrap_share(&mut self) {
        let start = self.share_start(self.stale.numbers().end);
        let share = self.stale.split_off(start);
        self.rows.prepend(rewrapped(&share, self.cols, &mut []));
    }

    /// The first row of the share that ends at `end`. It begins a line, unless that line is longer
    /// than a share by itself: such a line gets a short row where its shares meet.
    fn share_start(&self, end: u64) -> u64 {
        let (mut start, mut cost) = (end, 0);
        while let Some(line) = self.stale.get(start - 1) {
            if cost >= SHARE * if line.wrapped { 2 } else { 1 } {
                break;
            }
            let is_copied = !line.wrapped && line.width <= self.cols;
            cost += 8 + line.bytes.len() / if is_copied { 16 } else { 1 };
            start -= 1;
        }
        start
    }
}

fn rewrapped(old: &Rows, cols: u16, places: &mut [Place]) -> Rows {
    let old_places = places.to_vec();
    let mut new = Rows::starting_at(FIRST_ROW);
    let mut packer = Packer::default();
    for (row, line) in old.numbers().zip(old.iter()) {
        let mut follow = |from: u16, to_row: u64, to_x: u16| {
            for (old, new) in old_places.iter().zip(places.iter_mut()) {
                if old.row == row && old.x >= from {
                    *new = Place {
                        row: to_row,
                        x: to_x.saturating_add(old.x - from).min(cols),
                    };
                }
            }
        };
        follow(0, new.numbers().end, packer.width());
        if !line.wrapped && packer.width() == 0 && line.width <= cols {
            new.push(line);
            continue;
        }
        // Padding at the end of a line gets no rows of its own.
        let padding = if line.wrapped {
            line.width
        } else {
            text_width(line)
        };
        line.each_cell(|x, cell| {
            if packer.width() + u16::from(cell.width) > cols && packer.width() > 0 {
                if x >= padding {
                    return;
                }
                new.push(packer.line(true));
                packer.clear();
            }
            follow(x, new.numbers().end, packer.width());
            packer.push(cell);
        });
        if !line.wrapped || row + 1 == old.numbers().end {
            new.push(packer.line(line.wrapped));
            packer.clear();
        }
    }
    new
}

fn text_width(line: LineRef<'_>) -> u16 {
    let mut width = 0;
    line.each_cell(|x, cell| {
        if !matches!(cell.text, "" | " ") {
            width = x + u16::from(cell.width);
        }
    });
    width
}
