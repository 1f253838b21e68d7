//! Terminal handling, with no I/O and no clock.
//!
//! [`Terminal`] is the emulator that a pane's program writes to, and [`View`] is one client's
//! scroll position and selection in it. The "outer terminal" is the real one that the user sits at:
//! [`InputParser`] parses its input, and [`Canvas`] draws on it.

mod canvas;
mod frame;
mod geometry;
mod history;
mod input;
mod modes;
mod pacer;
mod palette;
mod pen;
mod scanner;
mod screen;
mod sgr;
mod terminal;
mod view;
mod width;

pub use canvas::{Canvas, ColorDepth, OuterTerminal};
pub use geometry::{Area, Cursor, CursorShape};
pub use history::TextSnapshot;
pub use input::{InputParser, MAX_PASTE_BYTES, encode};
pub use pacer::FramePacer;
pub use pen::{Cell, Color, Hyperlink, Pen, Underline};
pub use screen::Event;
pub use terminal::Terminal;
pub use view::{Motion, Search, Unit, View};

pub use crate::persist::Palette;
pub use crate::protocol::{
    Code, ColorSlot, Input, Key, Modes, Mods, Mouse, MouseEncoding, MouseKind, MouseMode, Rgb,
    Size, TerminalReply,
};
