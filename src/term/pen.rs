//! How a cell looks.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Color {
    #[default]
    Default,
    Indexed(u8),
    Rgb(u8, u8, u8),
}

/// In the order of the numbers in SGR `4:n`.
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
    /// Joins the parts of one link; may be empty.
    pub id: String,
    pub uri: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Pen {
    pub fg: Color,
    pub bg: Color,
    pub bold: bool,
    pub dim: bool,
    pub italic: bool,
    pub inverse: bool,
    pub underline: Underline,
    pub underline_color: Color,
    pub strike: bool,
    pub conceal: bool,
    pub blink: bool,
    pub overline: bool,
    pub link: Option<Arc<Hyperlink>>,
}

impl Pen {
    /// The default, as a constant.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell<'a> {
    /// Empty if never written, erased or the second half of a wide cell.
    pub text: &'a str,
    /// 0 for the second half of a wide cell.
    pub width: u8,
    pub pen: &'a Pen,
}

impl Cell<'static> {
    pub(super) const BLANK: Self = Self {
        text: "",
        width: 1,
        pen: &Pen::PLAIN,
    };
}
