//! Opens panes in worktrees, lists those, and removes them with their panes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::commands::answer;
use super::job::{BRIEF, LONG, Step, after, job};
use super::pane::{Pane, progress};
use super::{Core, changes, ending};
use crate::config::Project;
use crate::git::{self, Git};
use crate::protocol::{Answer, Caller, Fault, Open, PaneId, Removal, RepositoryCommand};
use crate::system::{OffLoop, consent, pty};

/// Finds or makes the worktree, and goes on with its folder and what is yet to be set up there.
pub fn prepare(
    core: &mut Core,
    open: &Open,
    branch: String,
    caller: Arc<Caller>,
    then: impl FnOnce(&mut Core, PathBuf, Option<String>) -> Step + 'static,
) -> Step {
    let (open, paths, settings) = (open.clone(), core.paths.clone(), Arc::clone(&core.settings));
    let make = move |off_loop: &OffLoop| {
        // No worktree is made for a pane that cannot open.
        pty::check(off_loop, &open.command, &open.cwd, &caller.env)?;
        let git = Git::new(off_loop, &open.cwd);
        let new = match git::plan_worktree(&git, &branch, open.base.as_deref())? {
            git::WorktreePlan::Existing(root) => return Ok((root, None, false)),
            git::WorktreePlan::New(new) => new,
        };
        let project = Project::load(
            new.source.as_ref().unwrap_or(&open.cwd),
            &settings.config,
            &[],
        );
        let root = || git::project_root(&git);
        consent::require(off_loop, &paths, root, project.setup.as_slice())?;
        let setup = project.setup.or(settings.config.worktree_setup.clone());
        Ok((new.create(off_loop, &open.copy, &caller.env)?, setup, true))
    };
    job("making the worktree", LONG, make, move |core, made| {
        let (root, setup, is_new) = made?;
        if is_new {
            // An earlier worktree in this folder may have been removed by hand.
            super::unfinished::take(core, &root, true);
        }
        then(core, root, setup)
    })
}

pub fn carry_out(core: &mut Core, folder: PathBuf, command: RepositoryCommand) -> Step {
    match command {
        RepositoryCommand::Survey { counts } => {
            let store = counts.then(|| changes::shared_store(core));
            let look = move |off_loop: &OffLoop| {
                git::describe_repository(&Git::new(off_loop, &folder), store.as_deref())
            };
            job(
                "git",
                if counts { LONG } else { BRIEF },
                look,
                |core, repository| {
                    let mut repository = repository?;
                    for worktree in &mut repository.worktrees {
                        worktree.panes = panes_in(core, &worktree.path)
                            .map(|pane| pane.spec.name.clone())
                            .collect();
                    }
                    answer(Answer::Repository(repository))
                },
            )
        }
        RepositoryCommand::PlanRemoval(which) => plan(folder, which, |_, _, removal| {
            answer(Answer::Removal(Box::new(removal)))
        }),
        RepositoryCommand::Remove(agreed) => {
            let which = agreed.path.to_string_lossy().into_owned();
            plan(folder, which, move |core, repository, now| {
                match now.beyond(&agreed) {
                    Some(more) => Err(Fault::Refused(format!(
                        "the worktree is kept, since {more} would be lost too"
                    ))),
                    None => remove(core, repository, *agreed),
                }
            })
        }
    }
}

fn panes_in<'a>(core: &'a Core, root: &'a Path) -> impl Iterator<Item = &'a Pane> {
    core.panes
        .iter()
        .filter(move |pane| pane.spec.folder().starts_with(root))
}

/// The panes in this checkout, without those in another that lies inside it.
pub fn panes_of_checkout<'a>(core: &'a Core, root: &'a Path) -> impl Iterator<Item = &'a Pane> {
    panes_in(core, root).filter(move |pane| {
        let checkout = pane.workplace.checkout.as_ref();
        checkout.is_none_or(|it| it.root == root)
    })
}

/// The names of the panes that are at work in this checkout.
pub fn at_work_in(core: &Core, root: &Path) -> Vec<String> {
    panes_of_checkout(core, root)
        .filter(|pane| progress::is_at_work(pane))
        .map(|pane| pane.spec.name.clone())
        .collect()
}

fn plan(
    folder: PathBuf,
    which: String,
    then: impl FnOnce(&mut Core, PathBuf, Removal) -> Step + 'static,
) -> Step {
    let look = move |off_loop: &OffLoop| {
        let git = Git::new(off_loop, &folder);
        let removal = git::plan_removal(&git, &which)?;
        Ok((git::repository_of(&git)?, removal))
    };
    job("checking the worktree", LONG, look, move |core, planned| {
        let (repository, mut removal) = planned?;
        removal.panes = panes_in(core, &removal.path)
            .map(|pane| pane.spec.name.clone())
            .collect();
        removal.busy = at_work_in(core, &removal.path);
        let stopped = core
            .earlier
            .all()
            .iter()
            .filter(|it| it.spec.stopped && it.spec.folder().starts_with(&removal.path));
        let open: Vec<_> = panes_in(core, &removal.path)
            .filter_map(|pane| pane.to_save(core.now))
            .collect();
        removal.unsent = open
            .iter()
            .chain(stopped)
            .flat_map(super::Saved::unsent)
            .collect();
        then(core, repository, removal)
    })
}

fn remove(core: &mut Core, repository: PathBuf, agreed: Removal) -> Step {
    let root = agreed.path.clone();
    panes_in(core, &root).try_for_each(Pane::check_not_stopping)?;
    let ids: Vec<PaneId> = panes_in(core, &root).map(|pane| pane.spec.id).collect();
    let stopping = ending::stop(core, &ids)?;
    after(core, Ok(stopping), move |core, _| {
        for id in ids {
            ending::close_and_offer(core, id);
        }
        let remove = move |off_loop: &OffLoop| {
            git::remove_worktree(&Git::new(off_loop, &repository), &agreed)
        };
        job(
            "removing the worktree",
            LONG,
            remove,
            move |core, removed| {
                let said = removed?;
                super::unfinished::take(core, &root, true);
                let offers = core.earlier.offers().into_iter();
                let homeless: Vec<_> = offers
                    .filter(|it| it.stopped && it.cwd.starts_with(&root))
                    .map(|it| it.id)
                    .collect();
                core.earlier.forget(&homeless, &mut core.events);
                answer(Answer::Text(said))
            },
        )
    })
}
