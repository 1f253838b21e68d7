//! Breaks history's lines anew for another width.

use super::{History, Line, Packer, Place};

impl History {
    /// Rewraps every line, and moves `places` along with the cells that they name.
    pub fn rewrap<const N: usize>(&mut self, cols: u16, places: &mut [Place; N]) {
        let old_places = *places;
        let mut rows = (self.first..).zip(self.split_off(self.first)).peekable();
        let mut packer = Packer::default();
        while let Some((row, line)) = rows.next() {
            let wraps = line.wrapped && rows.peek().is_some();
            let mut follow = |from: u16, to: Place| {
                for (old, new) in old_places.iter().zip(places.iter_mut()) {
                    if old.row == row && old.x >= from {
                        *new = Place {
                            row: to.row,
                            x: to.x.saturating_add(old.x - from).min(cols),
                        };
                    }
                }
            };
            follow(
                0,
                Place {
                    row: self.end(),
                    x: packer.width(),
                },
            );
            if !wraps && packer.width() == 0 && line.width <= cols {
                self.append(Line {
                    wrapped: false,
                    ..line
                });
                continue;
            }
            // Padding at the end of a line gets no rows of its own.
            let padding = if wraps { line.width } else { text_width(&line) };
            line.each_cell(|x, cell| {
                if packer.width() + u16::from(cell.width) > cols && packer.width() > 0 {
                    if x >= padding {
                        return;
                    }
                    self.append(packer.finish(true));
                }
                follow(
                    x,
                    Place {
                        row: self.end(),
                        x: packer.width(),
                    },
                );
                packer.push(cell);
            });
            if !wraps {
                self.append(packer.finish(false));
            }
        }
    }
}

fn text_width(line: &Line) -> u16 {
    let mut width = 0;
    line.each_cell(|x, cell| {
        if !matches!(cell.text, "" | " ") {
            width = x + u16::from(cell.width);
        }
    });
    width
}
