//! Reaches the server, and owns the user's terminal while attached: raw bytes up, frames down.

mod attach;
mod clipboard;
mod link;
mod terminal;

pub use attach::attach;
pub use clipboard::{copiers, missing_copier};
pub use link::{Heard, Link, Signals};
pub use terminal::{ask_terminal, window};
