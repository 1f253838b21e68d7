//! The client side of the server's socket. It connects, starts the server if needed, and lends the user's
//! terminal to the server while attached.

mod attach;
mod clipboard;
mod connection;
mod terminal;

pub use attach::attach;
pub use clipboard::{clipboard_programs, suggested_clipboard_package};
pub use connection::{ReceiveResult, ServerConnection, SignalPipe};
pub use terminal::{query_terminal, terminal_size};
