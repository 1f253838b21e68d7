//! The types that other processes and machines read: commands, answers, messages, and the descriptions of
//! panes and cues. The other end may run another release, so do not rename a field or a variant here
//! without keeping its serialized name.

mod answer;
mod arguments;
mod catalog;
mod clock;
mod command;
mod diff;
mod fault;
mod hosts;
mod lenient;
pub mod link;
mod message;
mod model;
mod notes;
mod pane;
mod task;
mod terminal;
mod turns;
mod typed;
mod uptime;
mod waits;
mod wire;
mod worktrees;

pub use answer::*;
pub use arguments::*;
pub use catalog::*;
pub use clock::{Clock, Moment};
pub use command::*;
pub use diff::*;
pub use fault::Fault;
pub use hosts::*;
pub use message::*;
pub use model::*;
pub use notes::*;
pub use pane::*;
pub use task::*;
pub use terminal::*;
pub use turns::*;
pub use typed::{AnswerType, Handle, Request};
pub use uptime::Uptime;
pub use waits::*;
pub use wire::{Frames, Greeting, SOCKET, frame};
pub use worktrees::*;

pub const MAX_CUE_BYTES: usize = 1 << 20;
/// The error message for a cue of more than [`MAX_CUE_BYTES`].
pub const CUE_TOO_LONG: &str =
    "the text is longer than 1 MiB; save it in a file and name that file in the prompt";
/// The longest path that a Unix socket's address holds on every system.
pub const MAX_SOCKET_PATH: usize = 100;
/// The environment variable that holds the token of one run of a pane, and so marks its processes.
pub const RUN_VARIABLE: &str = "CUEBAR_RUN";
/// The environment variable that holds the token of one run of a check, and so marks its processes.
pub const CHECK_VARIABLE: &str = "CUEBAR_CHECK";
