//! All that one release writes and a later one reads: `state.json`, the list of a pane's snapshots,
//! and the handover at a reload. Each has a format version.
//!
//! These types are only data. The code that works with one is in the folder that uses it. Renaming
//! or removing a field here changes a format, and needs a migration and a fixture. A new field needs
//! a default. Types outside `persist/` and `protocol/` are free to change.

mod cue;
pub mod handover;
mod pane;
mod prefs;
mod record;
mod snapshots;
mod state;
mod task;

pub use cue::*;
pub use pane::*;
pub use prefs::*;
pub use record::*;
pub use snapshots::*;
pub use state::*;
pub use task::*;
