//! A cell, and the attributes that its text is drawn with.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A text, background or underline colour.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Color {
    /// The terminal's default colour.
    #[default]
    Default,
    /// An index into the 256-colour palette.
    Indexed(u8),
    Rgb(u8, u8, u8),
}

/// An underline style. Each discriminant is the `n` that selects it in SGR `4:n`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Underline {
    #[default]
    None,
    Single,
    Double,
    Curly,
    Dotted,
    Dashed,
}

/// An OSC 8 hyperlink.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Hyperlink {
    /// An id shared by the separate pieces of one link. May be empty.
    pub id: String,
    pub uri: String,
}

/// The attributes that text is drawn with: colours, font styles and a hyperlink.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Pen {
    pub fg: Color,
    pub bg: Color,
    pub bold: bool,
    pub dim: bool,
    pub italic: bool,
    /// Whether the foreground and background colours are swapped.
    pub inverse: bool,
    pub underline: Underline,
    pub underline_color: Color,
    /// Whether the text is struck through.
    pub strike: bool,
    /// Whether the text is invisible (SGR 8).
    pub conceal: bool,
    pub blink: bool,
    pub overline: bool,
    pub link: Option<Arc<Hyperlink>>,
}

impl Pen {
    /// The pen with default colours and no attributes: `Pen::default()` as a constant.
    pub const PLAIN: Self = Self {
        fg: Color::Default,
        bg: Color::Default,
        bold: false,
        dim: false,
        italic: false,
        inverse: false,
        underline: Underline::None,
        underline_color: Color::Default,
        strike: false,
        conceal: false,
        blink: false,
        overline: false,
        link: None,
    };
}

/// A borrowed view of one character cell of a terminal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell<'a> {
    /// The cell's grapheme. Empty if the cell is unwritten, erased or the second half of a wide
    /// cell.
    pub text: &'a str,
    /// The width in columns: 1 or 2, or 0 for the second half of a wide cell.
    pub width: u8,
    pub pen: &'a Pen,
}

impl Cell<'static> {
    /// A cell with no text and the default pen, as on a new screen.
    pub const BLANK: Self = Self {
        text: "",
        width: 1,
        pen: &Pen::PLAIN,
    };
}
