//! Sizes, rectangles and the cursor, measured in character cells.

use serde::{Deserialize, Serialize};

use super::Size;

impl Size {
    /// The most columns or rows that a terminal or canvas can have.
    pub const MAX: u16 = 1000;

    /// Returns this size with both dimensions clamped to `1..=Size::MAX`.
    pub fn clamped(self) -> Self {
        Self {
            cols: self.cols.clamp(1, Self::MAX),
            rows: self.rows.clamp(1, Self::MAX),
        }
    }
}

/// A rectangle of cells. `x` and `y` are its top left corner, counted from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Area {
    pub x: u16,
    pub y: u16,
    pub cols: u16,
    pub rows: u16,
}

impl Area {
    pub fn size(self) -> Size {
        Size {
            cols: self.cols,
            rows: self.rows,
        }
    }

    pub fn contains(self, x: u16, y: u16) -> bool {
        x >= self.x && x - self.x < self.cols && y >= self.y && y - self.y < self.rows
    }
}

/// A text cursor's position, counted from 0, and its appearance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    pub x: u16,
    pub y: u16,
    pub visible: bool,
    pub shape: CursorShape,
}

impl Cursor {
    /// Creates a visible cursor with the terminal's default shape.
    pub fn at(x: u16, y: u16) -> Self {
        Self {
            x,
            y,
            visible: true,
            shape: CursorShape::Default,
        }
    }
}

/// The shape of the text cursor. Each discriminant is the number that selects it in DECSCUSR (`CSI
/// n SP q`).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum CursorShape {
    /// The shape that the user configured in the outer terminal.
    #[default]
    Default,
    BlinkingBlock,
    Block,
    BlinkingUnderline,
    Underline,
    BlinkingBar,
    Bar,
}

impl CursorShape {
    /// Returns the shape that a DECSCUSR parameter selects, or the default for an unknown one.
    pub(super) fn from_decscusr(number: u16) -> Self {
        match number {
            1 => Self::BlinkingBlock,
            2 => Self::Block,
            3 => Self::BlinkingUnderline,
            4 => Self::Underline,
            5 => Self::BlinkingBar,
            6 => Self::Bar,
            _ => Self::Default,
        }
    }
}
