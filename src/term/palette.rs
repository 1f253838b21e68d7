//! The outer terminal's colours and cell size, as far as it has reported them.

use super::{ColorSlot, Rgb, TerminalReply};
use crate::persist::Palette;

impl Palette {
    pub fn is_light(&self) -> bool {
        self.background.is_some_and(|(r, g, b)| {
            299 * u32::from(r) + 587 * u32::from(g) + 114 * u32::from(b) > 128_000
        })
    }

    /// Takes in what the outer terminal said, and tells whether that was news.
    pub fn learn(&mut self, reply: &TerminalReply) -> bool {
        match *reply {
            TerminalReply::Color(slot, rgb) => {
                let known = match slot {
                    ColorSlot::Foreground => Some(&mut self.foreground),
                    ColorSlot::Background => Some(&mut self.background),
                    ColorSlot::Cursor => Some(&mut self.cursor),
                    ColorSlot::Indexed(index) => self.ansi.get_mut(usize::from(index)),
                };
                known.is_some_and(|known| known.replace(rgb) != Some(rgb))
            }
            TerminalReply::CellPixels { width, height } => {
                self.cell_pixels.replace((width, height)) != Some((width, height))
            }
            _ => false,
        }
    }

    /// The colour as told, or else a usual one: a program that asks must not be left waiting.
    pub fn color(&self, slot: ColorSlot) -> Rgb {
        match slot {
            ColorSlot::Foreground => {
                self.foreground
                    .unwrap_or(xterm_color(if self.is_light() { 0 } else { 7 }))
            }
            ColorSlot::Background => self.background.unwrap_or(xterm_color(0)),
            ColorSlot::Cursor => self
                .cursor
                .unwrap_or_else(|| self.color(ColorSlot::Foreground)),
            ColorSlot::Indexed(index) => self
                .ansi
                .get(usize::from(index))
                .copied()
                .flatten()
                .unwrap_or(xterm_color(index)),
        }
    }
}

/// Returns xterm's default RGB value for an index of the 256-colour palette.
pub(super) fn xterm_color(index: u8) -> Rgb {
    const ANSI: [u32; 16] = [
        0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5, 0x7f7f7f,
        0xff0000, 0x00ff00, 0xffff00, 0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff,
    ];
    match index {
        0..16 => {
            let [_, r, g, b] = ANSI[usize::from(index)].to_be_bytes();
            (r, g, b)
        }
        16..232 => {
            let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
            let cube = index - 16;
            (level(cube / 36), level(cube / 6 % 6), level(cube % 6))
        }
        _ => {
            let grey = 8 + 10 * (index - 232);
            (grey, grey, grey)
        }
    }
}
