//! The messages on the socket, and the words for panes and cues that every layer shares.

pub mod carry;
mod clock;
mod command;
mod diff;
mod fault;
mod hosts;
mod message;
mod model;
mod notes;
mod turns;
mod waits;
mod wire;
mod worktrees;

pub use clock::{Clock, Moment};
pub use command::*;
pub use diff::*;
pub use fault::Fault;
pub use hosts::*;
pub use message::*;
pub use model::*;
pub use notes::*;
pub use turns::*;
pub use waits::*;
pub use wire::{Frames, Greeting, SOCKET, frame};
pub use worktrees::*;

pub const MAX_CUE_BYTES: usize = 1 << 20;
pub const CUE_TOO_LONG: &str =
    "the text is longer than 1 MiB; save it in a file and name that file in the prompt";
/// The longest path that a Unix socket's address holds on every system.
pub const MAX_SOCKET_PATH: usize = 100;
/// Holds the token of one run of a pane, and so marks its processes.
pub const RUN_VARIABLE: &str = "CUEBAR_RUN";
/// Holds the token of one run of a check, and so marks its processes.
pub const CHECK_VARIABLE: &str = "CUEBAR_CHECK";
