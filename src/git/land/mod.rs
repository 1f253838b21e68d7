//! Lands a task's branch: merges or squashes it into its base.
//!
//! 1. `plan.rs` merges in memory, and finds what stands in the way.
//! 2. `candidate.rs` makes the commit. Hooks and the check run on it in a temporary worktree.
//! 3. `base_move.rs` moves the base and its checkout to that commit, whole or not at all.
//!
//! All three happen under the repository's [`LandingLock`], so each landing is on top of the last.

mod base_move;
mod candidate;
mod commit;
mod hooks;
mod landing_lock;
mod plan;
mod position;
mod restore;
mod undo;

pub use candidate::{Candidate, LandingOptions};
pub use commit::commit_script;
pub use landing_lock::{LandingLock, recover_landings};
pub(super) use plan::inherit_squashes;
pub use plan::{LandingPlan, fetch_base, plan_landing};
pub(super) use position::merged_into;
pub use position::{BranchPosition, branch_position};
pub use undo::plan_undo;

/// The name of the temporary worktree, in the folder that holds the repository's worktrees. No branch's
/// name can begin with a dot.
pub(super) const LANDING_FOLDER: &str = ".landing";
