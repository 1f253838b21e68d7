//! Puts ratatui's cells on the canvas.

use ratatui::buffer::Cell;
use ratatui::style::{self, Modifier};

use crate::term::{Area, Canvas, Color, Pen, Underline};
use crate::ui::Chrome;

/// Copies the interface's cells to the canvas, except where a pane's own screen is visible.
pub fn chrome(canvas: &mut Canvas, chrome: &Chrome) {
    let within = |area: &Area, x: u16, y: u16| {
        (area.x..area.x + area.cols).contains(&x) && (area.y..area.y + area.rows).contains(&y)
    };
    for y in 0..chrome.buffer.area.height {
        let mut x = 0;
        while let Some(cell) = chrome.buffer.cell((x, y)) {
            let is_pane = chrome
                .viewports
                .iter()
                .any(|viewport| within(&viewport.area, x, y))
                && !chrome.covered.iter().any(|area| within(area, x, y));
            if !is_pane {
                canvas.put(x, y, cell.symbol(), &pen(cell));
            }
            x += if is_pane {
                1
            } else {
                unicode_width::UnicodeWidthStr::width(cell.symbol()).clamp(1, 2) as u16
            };
        }
    }
}

/// Converts a ratatui cell's colours and attributes to a [`Pen`].
fn pen(cell: &Cell) -> Pen {
    let has = |modifier| cell.modifier.contains(modifier);
    Pen {
        fg: color(cell.fg),
        bg: color(cell.bg),
        bold: has(Modifier::BOLD),
        dim: has(Modifier::DIM),
        italic: has(Modifier::ITALIC),
        inverse: has(Modifier::REVERSED),
        underline: if has(Modifier::UNDERLINED) {
            Underline::Single
        } else {
            Underline::None
        },
        ..Pen::default()
    }
}

fn color(color: style::Color) -> Color {
    use style::Color::*;
    const NAMED: [style::Color; 16] = [
        Black,
        Red,
        Green,
        Yellow,
        Blue,
        Magenta,
        Cyan,
        Gray,
        DarkGray,
        LightRed,
        LightGreen,
        LightYellow,
        LightBlue,
        LightMagenta,
        LightCyan,
        White,
    ];
    match color {
        Rgb(r, g, b) => Color::Rgb(r, g, b),
        Indexed(index) => Color::Indexed(index),
        _ => NAMED
            .iter()
            .position(|named| *named == color)
            .map_or(Color::Default, |index| Color::Indexed(index as u8)),
    }
}
