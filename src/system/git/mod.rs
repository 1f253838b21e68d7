//! Branches, worktrees and diffs, through the person's own `git`.

mod checkout;
mod diff;
mod history;
mod include;
pub mod land;
mod lock;
mod patch;
pub mod pull;
mod remove;
mod run;
mod scratch;
mod snapshots;
mod start;
mod undo;
mod worktrees;

pub use checkout::{checkout_if_any, repository_of};
pub use diff::{count, diff};
pub use land::{BranchPosition, branch_position};
pub use remove::{plan_removal, remove_worktree};
pub use snapshots::{Edge, note_edge, remove_stores, turn_changes};
pub use start::{Wanted, plan_worktree};
pub use worktrees::survey;
