//! Branches and worktrees, through the person's own `git`.

mod checkout;
mod remove;
mod run;
mod start;

pub use checkout::{Base, Checkout, base_of, checkout, checkout_if_any};
pub use remove::{check_removal, remove_worktree};
pub use run::{ask, bytes, cause, command, git};
pub use start::add_worktree;
