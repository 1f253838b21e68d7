//! Both ends of a pane: the terminal that its program writes to, and the one that shows it.
//! No I/O and no clock.

mod canvas;
mod frame;
mod geometry;
mod history;
mod input;
mod modes;
mod palette;
mod pen;
mod scanner;
mod screen;
mod sgr;
mod terminal;
mod view;
mod width;

pub use canvas::{Canvas, Depth, Outer};
pub use geometry::{Area, Cursor, CursorShape, Size};
pub use history::TextCopy;
pub use input::{Code, Input, Key, MAX_PASTE, Mods, Mouse, MouseKind, Reply, Splitter, encode};
pub use modes::{Modes, MouseEncoding, MouseMode};
pub use palette::{Palette, Rgb, Slot};
pub use pen::{Cell, Color, Link, Pen, Underline};
pub use screen::Event;
pub use terminal::Terminal;
pub use view::{Motion, Search, Unit, View};
