//! Detects the outer terminal's colour depth, and converts colours to what it can show.

use crate::term::palette::xterm_color;
use crate::term::{Color, Pen, Rgb, Underline};

/// Substrings of `TERM` or of the XTVERSION reply that identify a terminal with 24-bit colour. tmux
/// accepts 24-bit colour and converts it itself.
const TRUE_COLOR_TERMINALS: [&str; 9] = [
    "direct",
    "kitty",
    "ghostty",
    "alacritty",
    "foot",
    "wezterm",
    "iterm2",
    "contour",
    "tmux ",
];

/// The colour depth of a terminal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum ColorDepth {
    /// The 16 ANSI colours.
    Sixteen,
    /// The 256-colour palette.
    Indexed,
    /// 24-bit RGB colour.
    True,
}

impl ColorDepth {
    /// Guesses the colour depth from the values of the environment variables `TERM` and
    /// `COLORTERM`.
    pub fn detect(term: &str, colorterm: &str) -> Self {
        if matches!(colorterm, "truecolor" | "24bit")
            || TRUE_COLOR_TERMINALS.iter().any(|name| term.contains(name))
        {
            Self::True
        } else if term.contains("256") {
            Self::Indexed
        } else {
            Self::Sixteen
        }
    }

    /// Returns the closest pen that a terminal of this depth can show.
    pub(super) fn downgrade_pen(self, pen: &Pen) -> Pen {
        if self == Self::True {
            return pen.clone();
        }
        // A terminal without 24-bit colour may also misread the colons of styled underlines.
        let underline = if pen.underline == Underline::None {
            Underline::None
        } else {
            Underline::Single
        };
        Pen {
            fg: self.downgrade_color(pen.fg),
            bg: self.downgrade_color(pen.bg),
            underline,
            underline_color: Color::Default,
            ..pen.clone()
        }
    }

    /// Returns the closest palette colour, for a depth below 24 bits.
    fn downgrade_color(self, color: Color) -> Color {
        Color::Indexed(match (self, color) {
            (Self::Sixteen, Color::Rgb(r, g, b)) => nearest_of_sixteen((r, g, b)),
            (Self::Sixteen, Color::Indexed(index @ 16..)) => nearest_of_sixteen(xterm_color(index)),
            (_, Color::Rgb(r, g, b)) => {
                let step = |channel: u8| {
                    if channel < 48 {
                        0
                    } else {
                        (channel.max(75) - 35) / 40
                    }
                };
                let mean = (u16::from(r) + u16::from(g) + u16::from(b)) / 3;
                let grey = 232 + (mean.saturating_sub(3) / 10).min(23) as u8;
                nearest_index(
                    (r, g, b),
                    &[16 + 36 * step(r) + 6 * step(g) + step(b), grey],
                )
            }
            _ => return color,
        })
    }
}

/// Returns the ANSI colour closest in hue. Choosing by RGB distance would turn every pastel grey.
fn nearest_of_sixteen(rgb: Rgb) -> u8 {
    let (r, g, b) = rgb;
    let (min, max) = (r.min(g).min(b), r.max(g).max(b));
    if max - min < 48 {
        return nearest_index(rgb, &[0, 8, 7, 15]);
    }
    let is_lit = |channel: u8| u8::from(channel > min.midpoint(max));
    is_lit(r) | is_lit(g) << 1 | is_lit(b) << 2 | u8::from(max > 230) << 3
}

/// Returns whichever of the palette `indexes` is closest to a colour by RGB distance.
fn nearest_index((r, g, b): Rgb, indexes: &[u8]) -> u8 {
    let distance = |index: &u8| {
        let other = xterm_color(*index);
        [(r, other.0), (g, other.1), (b, other.2)]
            .map(|(a, b)| u32::from(a.abs_diff(b)).pow(2))
            .iter()
            .sum::<u32>()
    };
    indexes.iter().copied().min_by_key(distance).unwrap_or(0)
}
