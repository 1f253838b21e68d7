//! Parses and writes the sequences that set text attributes: SGR (`CSI ... m`) and OSC 8
//! hyperlinks.

use std::sync::Arc;

use super::scanner::{Csi, push_number};
use super::{Color, Hyperlink, Pen, Underline};

/// The longest hyperlink URI that is accepted. With a longer one the text gets no link.
const MAX_URI_BYTES: usize = 4096;
/// The longest hyperlink id that is kept. With a longer one the link gets no id.
const MAX_LINK_ID_BYTES: usize = 256;

impl Pen {
    /// Updates the pen from an SGR sequence. A reset (SGR 0) keeps the hyperlink.
    pub(super) fn apply_sgr(&mut self, sgr: &Csi) {
        let numbers = if sgr.numbers().is_empty() {
            &[0]
        } else {
            sgr.numbers()
        };
        let mut next = 0;
        while let Some(&code) = numbers.get(next) {
            next += 1;
            let parts = (next..numbers.len())
                .take_while(|&index| sgr.follows_colon(index))
                .count();
            let rest = &numbers[next..];
            next += parts;
            match code {
                0 => {
                    *self = Self {
                        link: self.link.take(),
                        ..Self::default()
                    }
                }
                1 => self.bold = true,
                2 => self.dim = true,
                3 | 23 => self.italic = code == 3,
                4 if parts > 0 => self.underline = parse_underline(rest[0]),
                4 => self.underline = Underline::Single,
                5 | 6 | 25 => self.blink = code != 25,
                7 | 27 => self.inverse = code == 7,
                8 | 28 => self.conceal = code == 8,
                9 | 29 => self.strike = code == 9,
                21 => self.underline = Underline::Double,
                22 => (self.bold, self.dim) = (false, false),
                24 => self.underline = Underline::None,
                30..=37 => self.fg = Color::Indexed(code as u8 - 30),
                40..=47 => self.bg = Color::Indexed(code as u8 - 40),
                90..=97 => self.fg = Color::Indexed(code as u8 - 82),
                100..=107 => self.bg = Color::Indexed(code as u8 - 92),
                39 => self.fg = Color::Default,
                49 => self.bg = Color::Default,
                59 => self.underline_color = Color::Default,
                53 | 55 => self.overline = code == 53,
                38 | 48 | 58 => {
                    let length = match (parts, rest.first()) {
                        (0, Some(5)) => 2,
                        (0, _) => 4,
                        _ => parts,
                    };
                    next += length - parts;
                    let target = match code {
                        38 => &mut self.fg,
                        48 => &mut self.bg,
                        _ => &mut self.underline_color,
                    };
                    *target = rest.get(..length).and_then(parse_color).unwrap_or(*target);
                }
                _ => {}
            }
        }
    }

    /// Sets or clears the hyperlink from an OSC 8 sequence. `text` is the part after `8;`.
    pub(super) fn set_link(&mut self, text: &[u8]) {
        let text = str::from_utf8(text).map(strip_controls).unwrap_or_default();
        self.link = text
            .split_once(';')
            .filter(|(_, uri)| (1..=MAX_URI_BYTES).contains(&uri.len()))
            .map(|(options, uri)| {
                let id = options
                    .split(':')
                    .find_map(|option| option.strip_prefix("id="));
                let id = id
                    .filter(|id| id.len() <= MAX_LINK_ID_BYTES)
                    .unwrap_or_default();
                Arc::new(Hyperlink {
                    id: id.to_owned(),
                    uri: uri.to_owned(),
                })
            });
    }

    /// Returns a pen with only this pen's background colour, which is what an erased cell gets.
    pub(super) fn background_only(&self) -> Self {
        Self {
            bg: self.bg,
            ..Self::default()
        }
    }

    /// Appends the sequences that switch a terminal from the pen `old` to this pen.
    pub(super) fn write_transition(&self, old: &Self, out: &mut Vec<u8>) {
        if self.link != old.link {
            let link = self
                .link
                .as_deref()
                .map_or(";".to_owned(), |link| match link.id.as_str() {
                    "" => format!(";{}", link.uri),
                    id => format!("id={id};{}", link.uri),
                });
            out.extend(format!("\x1b]8;{}\x1b\\", strip_controls(&link)).bytes());
            if *self
                == (Self {
                    link: self.link.clone(),
                    ..old.clone()
                })
            {
                return;
            }
        }
        if self != old {
            out.extend(b"\x1b[");
            self.write_sgr_parameters(out);
            out.push(b'm');
        }
    }

    /// Appends the SGR parameters that reset all attributes and then set this pen's.
    pub(super) fn write_sgr_parameters(&self, out: &mut Vec<u8>) {
        out.push(b'0');
        for (set, code) in [
            (self.bold, ";1"),
            (self.dim, ";2"),
            (self.italic, ";3"),
            (self.blink, ";5"),
            (self.inverse, ";7"),
            (self.conceal, ";8"),
            (self.strike, ";9"),
            (self.overline, ";53"),
        ] {
            if set {
                out.extend(code.bytes());
            }
        }
        match self.underline {
            Underline::None => {}
            Underline::Single => out.extend(b";4"),
            style => out.extend([b';', b'4', b':', b'0' + style as u8]),
        }
        write_color(self.fg, 30, out);
        write_color(self.bg, 40, out);
        write_color(self.underline_color, 50, out);
    }
}

/// Returns `text` without its control characters.
pub fn strip_controls(text: &str) -> String {
    text.chars().filter(|c| !c.is_control()).collect()
}

/// Returns the underline style that SGR `4:n` selects.
fn parse_underline(style: u16) -> Underline {
    match style {
        0 => Underline::None,
        2 => Underline::Double,
        3 => Underline::Curly,
        4 => Underline::Dotted,
        5 => Underline::Dashed,
        _ => Underline::Single,
    }
}

/// Parses the parameters after SGR 38, 48 or 58: a palette index or an RGB value.
fn parse_color(numbers: &[u16]) -> Option<Color> {
    let byte = |number: u16| u8::try_from(number).ok();
    match *numbers {
        [5, index] => Some(Color::Indexed(byte(index)?)),
        [2, r, g, b] | [2, _, r, g, b, ..] => Some(Color::Rgb(byte(r)?, byte(g)?, byte(b)?)),
        _ => None,
    }
}

/// Appends the SGR parameters for a colour. `base` is 30 for the foreground, 40 for the background
/// and 50 for the underline.
fn write_color(color: Color, base: u8, out: &mut Vec<u8>) {
    // Underline colours use colons, so that a terminal without them skips all their numbers.
    let is_underline = base == 50;
    let numbers: &[u8] = match color {
        Color::Default => &[],
        Color::Indexed(index @ 0..8) if !is_underline => &[base + index],
        Color::Indexed(index @ 8..16) if !is_underline => &[base + 52 + index],
        Color::Indexed(index) => &[base + 8, 5, index],
        Color::Rgb(r, g, b) if is_underline => &[base + 8, 2, 0, r, g, b],
        Color::Rgb(r, g, b) => &[base + 8, 2, r, g, b],
    };
    for (index, &number) in numbers.iter().enumerate() {
        out.push(if is_underline && index > 0 {
            b':'
        } else {
            b';'
        });
        push_number(out, number.into());
    }
}
