//! Branches, worktrees and diffs, through the person's own `git`.

mod checkout;
mod create;
mod diff;
mod history;
mod include;
pub mod land;
mod lock;
mod patch;
pub mod pull_request;
mod remove;
mod run;
mod scratch;
mod snapshots;
mod undo;
mod worktrees;

pub use checkout::{Checkout, checkout_if_any, project_root, repository_of, shell_place};
pub use create::{Wanted, plan_worktree};
pub use diff::{count, diff};
pub use land::{BranchPosition, branch_position};
pub use remove::{plan_removal, remove_worktree};
pub use snapshots::{Edge, note_edge, remove_stores, turn_changes};
pub use worktrees::survey;
