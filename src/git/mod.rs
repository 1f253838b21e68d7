//! Branches, worktrees, diffs and pull requests, through the user's own `git` and `gh`.
//!
//! A *checkout* is a working tree: either a repository's main one or a linked *worktree*. A branch's *base*
//! is what it started from and is merged into. To *land* a branch is to merge or squash it into its base.
//! A *store* is a folder of cuebar's that holds snapshots and temporary git objects.

mod base;
mod checkout;
mod config;
mod create;
mod diff;
mod fetch;
mod files;
mod history;
mod include;
mod land;
mod lock;
mod losses;
mod patch;
mod pull_request;
mod remove;
mod run;
mod scratch;
mod snapshots;
mod task;
mod version;
mod worktrees;

pub use checkout::{common_dir, find_checkout, project_root, repository_of, shell_place};
pub use create::{WorktreeOptions, plan_worktree, unused_branch_like};
pub use diff::{count_changes, diff};
pub use land::{
    BranchPosition, Candidate, LandingLock, LandingOptions, LandingPlan, branch_position,
    commit_script, fetch_base, plan_landing, plan_undo, recover_landings,
};
pub use pull_request::{
    PullRequestNews, open_pull_request, read_pull_request, recheck_pull_request,
};
pub use remove::{RemovalPlan, plan_removal, remove_worktree};
pub use run::{CallerEnv, Git, git_script};
pub use snapshots::{TurnEdge, record_turn_edge, remove_stores, turn_changes, working_tree_id};
pub use task::{Task, port_of, record_check};
pub use version::describe_version;
pub use worktrees::{describe_repository, find_task};
