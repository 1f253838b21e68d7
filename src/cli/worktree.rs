//! `land`, and the commands about a repository's worktrees.

use anyhow::{Context, Result, bail};

use super::{command, print, session};
use crate::client::Link;
use crate::config::Paths;
use crate::protocol::{Answer, Command, RepositoryCommand, Worktree};

fn ask(paths: &Paths, what: RepositoryCommand) -> Result<Answer> {
    let mut answer = None;
    command(
        Link::open(paths)?,
        Command::Repository(session::here()?, what),
        None,
        |given| {
            answer = Some(given);
            Ok(())
        },
    )?;
    answer.context("the server gave no answer")
}

pub fn list(paths: &Paths, json: bool) -> Result<()> {
    let Answer::Repository(repository) = ask(paths, RepositoryCommand::Survey { counts: true })?
    else {
        bail!("the server listed no worktrees");
    };
    if json {
        say!("{}", print::as_json(&repository.worktrees));
        return Ok(());
    }
    let row = |worktree: &Worktree| {
        let cells = [
            worktree.branch.clone(),
            worktree.base.clone(),
            worktree.changes.map(print::changes),
            Some(worktree.panes.join(",")).filter(|panes| !panes.is_empty()),
            Some(worktree.path.display().to_string()),
        ];
        cells
            .map(|cell| cell.unwrap_or_else(|| "-".into()))
            .to_vec()
    };
    let head = ["BRANCH", "BASE", "CHANGES", "PANES", "FOLDER"]
        .map(String::from)
        .to_vec();
    let head = (!repository.worktrees.is_empty()).then_some(head);
    print::table(head.into_iter().chain(repository.worktrees.iter().map(row)))
}

pub fn remove(paths: &Paths, branch: String, force: bool) -> Result<()> {
    let Answer::Removal(removal) = ask(paths, RepositoryCommand::PlanRemoval(branch))? else {
        bail!("the server did not look at the worktree");
    };
    let losses = removal.losses().into_iter();
    let losses: String = losses
        .map(|(what, names)| format!("\n{what}:\n  {}", names.join("\n  ")))
        .collect();
    if !losses.is_empty() && !force {
        bail!("the worktree is kept, since this would be lost:{losses}\nto lose it, add --force");
    }
    print::answer(ask(paths, RepositoryCommand::Remove(removal))?, false)?;
    if !losses.is_empty() {
        super::warn(&format!("this went with it:{losses}"));
    }
    Ok(())
}
