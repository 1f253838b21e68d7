//! Commits a task's uncommitted work.

use anyhow::{Result, bail, ensure};

use super::plan::LandingPlan;
use crate::git::run::git_script;
use crate::protocol::summarize_names;
use crate::system::script::{Script, quote};

/// Returns the script that commits all of the task's uncommitted work, with the repository's hooks.
/// Fails if there is more of it than the paths that the person has `seen`.
pub fn commit_script(plan: &LandingPlan, message: &str, seen: &[String]) -> Result<Script> {
    let landing = &plan.landing;
    if landing.unfinished.is_some() || !landing.markers.is_empty() {
        bail!(
            "nothing was committed: {}",
            landing.obstacle.as_deref().unwrap_or_default()
        );
    }
    ensure!(
        !message.trim().is_empty() && !message.contains('\0'),
        "a commit needs a message"
    );
    ensure!(
        !landing.uncommitted.is_empty(),
        "there is nothing to commit"
    );
    let seen: std::collections::BTreeSet<_> = seen.iter().collect();
    let unseen: Vec<String> = landing
        .uncommitted
        .iter()
        .filter(|it| !seen.contains(it))
        .cloned()
        .collect();
    ensure!(
        unseen.is_empty(),
        "nothing was committed: {} has changed too",
        summarize_names(&unseen)
    );
    let mut script = git_script(&plan.task.root);
    script.step(
        "the commit",
        &format!(
            "git add --all && git commit --quiet --message {}",
            quote(message)
        ),
    );
    Ok(script)
}
