//! Makes worktrees for panes, lists them, and removes them with their panes.

use std::path::PathBuf;
use std::sync::Arc;

use super::{RepositoryHandler, changes, stop};
use crate::core::executor::{LONG_JOB_TIMEOUT, SHORT_JOB_TIMEOUT};
use crate::core::pane::Pane;
use crate::core::{CoreState, Origin, unfinished};
use crate::git::{self, Git};
use crate::persist::SavedPane;
use crate::protocol::repository_request::{PlanRemoval, Remove, Survey};
use crate::protocol::{Fault, Handle, Open, PaneId, Project, Removal, Repository};
use crate::system::{consent, pty};

/// Returns the folder of the branch's worktree, and if that is new, its setup command.
pub async fn find_or_make_worktree(
    core: &CoreState,
    open: &Open,
    branch: &str,
    origin: &Origin,
) -> Result<(PathBuf, Option<String>), Fault> {
    let (open, branch, caller) = (open.clone(), branch.to_owned(), Arc::clone(&origin.caller));
    let (paths, settings) = (core.paths.clone(), core.settings());
    let making = core.job("making the worktree", LONG_JOB_TIMEOUT, move |off_loop| {
        // No worktree is made for a program that cannot start.
        pty::resolve_program(off_loop, &open.command, &open.cwd, &caller.env)?;
        let new = match git::plan_worktree(
            &Git::new(off_loop, &open.cwd),
            &branch,
            open.base.as_deref(),
        )? {
            git::WorktreePlan::Existing(root) => return Ok((root, None, false)),
            git::WorktreePlan::New(new) => new,
        };
        let project = Project::load(
            new.source.as_ref().unwrap_or(&open.cwd),
            &settings.config,
            &[],
        );
        consent::require(
            off_loop,
            &paths,
            || git::project_root(&Git::new(off_loop, &open.cwd)),
            project.setup.as_slice(),
        )?;
        let setup = project.setup.or(settings.config.worktree_setup.clone());
        Ok((new.create(off_loop, &open.copy, &caller.env)?, setup, true))
    });
    let (root, setup, is_new) = making.await?;
    if is_new {
        // An earlier worktree in this folder may have been removed by hand.
        unfinished::take(core, &root, true);
    }
    Ok((root, setup))
}

impl Handle<Survey> for RepositoryHandler<'_> {
    async fn handle(self, Survey { counts }: Survey) -> Result<Repository, Fault> {
        let Self { core, folder } = self;
        let store = counts.then(|| changes::shared_store(core));
        let limit = if counts {
            LONG_JOB_TIMEOUT
        } else {
            SHORT_JOB_TIMEOUT
        };
        let mut repository = core
            .job("git", limit, move |off_loop| {
                git::describe_repository(&Git::new(off_loop, &folder), store.as_deref())
            })
            .await?;
        for worktree in &mut repository.worktrees {
            worktree.panes = core
                .panes()
                .below(&worktree.path)
                .map(|pane| pane.name().to_owned())
                .collect();
        }
        Ok(repository)
    }
}

impl Handle<PlanRemoval> for RepositoryHandler<'_> {
    async fn handle(self, PlanRemoval { which }: PlanRemoval) -> Result<Box<Removal>, Fault> {
        let (_, removal) = self.plan_removal(which).await?;
        Ok(Box::new(removal))
    }
}

impl Handle<Remove> for RepositoryHandler<'_> {
    async fn handle(self, Remove { agreed }: Remove) -> Result<String, Fault> {
        let (core, root) = (self.core, agreed.path.clone());
        let (repository, present) = self
            .plan_removal(root.to_string_lossy().into_owned())
            .await?;
        if let Some(more) = present.first_unagreed_loss(&agreed) {
            return Err(Fault::Refused(format!(
                "the worktree is kept, since {more} would be lost too"
            )));
        }
        let panes: Vec<PaneId> = core.panes().below(&root).map(Pane::id).collect();
        stop::stop(core, &panes).await?;
        let message = core
            .job("removing the worktree", LONG_JOB_TIMEOUT, move |off_loop| {
                git::remove_worktree(&Git::new(off_loop, &repository), &agreed)
            })
            .await?;

        unfinished::take(core, &root, true);
        let mut restorable = core.restorable.borrow_mut();
        let was_there =
            |pane: &&SavedPane| pane.spec.stopped && pane.spec.folder().starts_with(&root);
        let gone: Vec<PaneId> = restorable
            .all()
            .iter()
            .filter(was_there)
            .map(|pane| pane.spec.id)
            .collect();
        restorable.forget(&gone, &mut core.events.borrow_mut());
        Ok(message)
    }
}

impl RepositoryHandler<'_> {
    /// Returns the repository's main folder, and what the removal would lose in git and in the panes.
    async fn plan_removal(&self, which: String) -> Result<(PathBuf, Removal), Fault> {
        let (core, folder) = (self.core, self.folder.clone());
        let planning = core.job("checking the worktree", LONG_JOB_TIMEOUT, move |off_loop| {
            let removal = git::plan_removal(&Git::new(off_loop, &folder), &which)?;
            Ok((git::repository_of(&Git::new(off_loop, &folder))?, removal))
        });
        let (repository, mut removal) = planning.await?;

        let (panes, restorable) = (core.panes(), core.restorable.borrow());
        removal.panes = panes
            .below(&removal.path)
            .map(|pane| pane.name().to_owned())
            .collect();
        removal.busy = panes.at_work_in(&removal.path);
        let open: Vec<SavedPane> = panes
            .below(&removal.path)
            .filter_map(|pane| pane.to_saved(core.now()))
            .collect();
        let stopped = restorable
            .all()
            .iter()
            .filter(|it| it.spec.stopped && it.spec.folder().starts_with(&removal.path));
        removal.unsent = open
            .iter()
            .chain(stopped)
            .flat_map(SavedPane::describe_unsent)
            .collect();
        Ok((repository, removal))
    }
}
