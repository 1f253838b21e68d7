//! The messages on the socket, and the words for panes and cues that every layer shares.

mod model;

pub use model::*;
