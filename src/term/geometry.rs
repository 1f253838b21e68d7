//! Sizes and places, in cells.

use serde::{Deserialize, Serialize};

use super::Size;

impl Size {
    /// The most columns or rows that a terminal or canvas has.
    pub const MAX: u16 = 1000;

    /// The nearest size that a terminal can have.
    pub fn clamped(self) -> Self {
        Self {
            cols: self.cols.clamp(1, Self::MAX),
            rows: self.rows.clamp(1, Self::MAX),
        }
    }
}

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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    pub x: u16,
    pub y: u16,
    pub visible: bool,
    pub shape: CursorShape,
}

impl Cursor {
    /// A visible cursor of the terminal's own shape.
    pub fn at(x: u16, y: u16) -> Self {
        Self {
            x,
            y,
            visible: true,
            shape: CursorShape::Default,
        }
    }
}

/// In the order of DECSCUSR's numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum CursorShape {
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
