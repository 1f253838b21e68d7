//! Branches and worktrees, through the person's own `git`.

mod checkout;
mod diff;
mod patch;
mod remove;
mod run;
mod scratch;
mod snapshots;
mod start;

pub use checkout::{Base, Checkout, base_of, checkout, checkout_if_any, repository_of};
pub use diff::diff;
pub use remove::{check_removal, remove_worktree};
pub use run::{ask, bytes, cause, command, git};
pub use snapshots::{Edge, note_edge, remove_stores, turn_changes};
pub use start::add_worktree;
