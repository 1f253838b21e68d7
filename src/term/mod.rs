//! Both ends of a pane: the terminal that its program writes to, and the one that shows it.
//! No I/O and no clock.

mod geometry;
mod input;
mod modes;
mod palette;
mod pen;

pub use geometry::{Area, Cursor, CursorShape, Size};
pub use input::{Code, Input, Key, MAX_PASTE, Mods, Mouse, MouseKind, Reply, Splitter, encode};
pub use modes::{Modes, MouseEncoding, MouseMode};
pub use palette::{Palette, Rgb, Slot};
pub use pen::{Cell, Color, Link, Pen, Underline};
