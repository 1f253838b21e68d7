//! Pushes a task's branch, and opens and reads its pull request with GitHub's `gh`.

mod checks;
mod feedback;
mod gh;
mod push;
mod request;

pub use push::Push;
pub(super) use push::plan_push;
pub use request::{PullRequestNews, open_pull_request, read_pull_request, recheck_pull_request};
