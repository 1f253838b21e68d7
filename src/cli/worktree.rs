//! `cuebar worktree`: lists and removes the worktrees of the current repository.

use anyhow::{Result, bail};

use super::{Recipient, print};
use crate::config::Paths;
use crate::protocol::Worktree;
use crate::protocol::repository_request::{PlanRemoval, Remove, Survey};

/// Prints the repository's worktrees.
pub fn list(paths: &Paths, json: bool) -> Result<()> {
    let repository = Recipient::repository(paths)?.call(Survey { counts: true })?;
    if json {
        print_line!("{}", print::to_json_line(&repository.worktrees));
        return Ok(());
    }
    if repository.worktrees.is_empty() {
        return Ok(());
    }
    let row = |worktree: &Worktree| {
        let cells = [
            worktree.branch.clone(),
            worktree.base.clone(),
            worktree.changes.map(print::format_changes),
            Some(worktree.panes.join(",")).filter(|panes| !panes.is_empty()),
            Some(worktree.path.display().to_string()),
        ];
        cells
            .map(|cell| cell.unwrap_or_else(|| "-".into()))
            .to_vec()
    };
    let header = ["BRANCH", "BASE", "CHANGES", "PANES", "FOLDER"]
        .map(String::from)
        .to_vec();
    print::table(
        [header]
            .into_iter()
            .chain(repository.worktrees.iter().map(row)),
    )
}

/// Removes the worktree with this branch or folder. Without `force`, refuses if any work would be lost.
pub fn remove(paths: &Paths, branch: String, force: bool) -> Result<()> {
    let mut removal = Recipient::repository(paths)?.call(PlanRemoval { which: branch })?;
    // `--force` also agrees to a teardown that fails.
    removal.failed_teardown = force.then(String::new);
    let losses = removal.losses().into_iter();
    let losses: String = losses
        .map(|(what, names)| format!("\n{what}:\n  {}", names.join("\n  ")))
        .collect();
    if !losses.is_empty() && !force {
        bail!("the worktree is kept, since this would be lost:{losses}\nto lose it, add --force");
    }
    super::land::report_prompts(paths);
    print::text(&Recipient::repository(paths)?.call(Remove { agreed: removal })?)?;
    if !losses.is_empty() {
        super::warn(&format!("this went with it:{losses}"));
    }
    Ok(())
}
