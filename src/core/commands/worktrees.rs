//! Makes worktrees for panes, lists them, and removes them with their panes.

use std::path::PathBuf;
use std::sync::Arc;

use super::task::{TaskSettings, environment_for_task, main_pane_in};
use super::terminal::run_script;
use super::{RepositoryHandler, changes, stop};
use crate::core::executor::{LONG_JOB_TIMEOUT, SHORT_JOB_TIMEOUT};
use crate::core::pane::Pane;
use crate::core::{CoreState, Origin, background, unfinished};
use crate::git::{self, Git, RemovalPlan, Task, WorktreeOptions};
use crate::persist::{PlannedWorktree, SavedPane};
use crate::protocol::repository_request::{PlanRemoval, Remove, Survey};
use crate::protocol::{Fault, Handle, Open, PaneId, Removal, Repository};
use crate::system::script::Script;
use crate::system::shell::ShellContext;
use crate::system::{last_agent, pty};

/// A worktree in which a pane can open.
pub struct ReadyWorktree {
    pub root: PathBuf,
    /// The command that the pane must run before its program.
    pub setup_command: Option<String>,
    /// What went wrong without keeping the worktree from being made.
    pub notices: Vec<String>,
}

/// Returns the worktree of `branch`, which is made if there is none. `planned` is set for a task, whose branch
/// is new.
pub async fn find_or_make_worktree(
    core: &CoreState,
    open: &Open,
    branch: &str,
    origin: &Origin,
    planned: Option<PlannedWorktree>,
) -> Result<ReadyWorktree, Fault> {
    let (open, branch, caller) = (open.clone(), branch.to_owned(), Arc::clone(&origin.caller));
    let (settings, from_window) = (TaskSettings::of(core), origin.from_window);
    let making = core.job("making the worktree", LONG_JOB_TIMEOUT, move |off_loop| {
        // No worktree is made for a program that cannot start.
        pty::resolve_program(off_loop, &open.command, &open.cwd, &caller.env)?;
        let plan = git::plan_worktree(&Git::new(off_loop, &open.cwd), &branch, open.base.as_deref())?;
        let source = plan.source.as_ref().unwrap_or(&open.cwd);
        let read_setup = || match (settings.worktree_commands(off_loop, &plan.repository, source, |_| true), &planned) {
            (Err(_), Some(planned)) => Ok(planned.setup.clone()),
            (commands, _) => commands.map(|it| it.setup),
        };
        if let Some(task) = &plan.existing {
            let needs_setup = task.read(off_loop)?.needs_setup;
            let worktree = ReadyWorktree {
                root: task.root.clone(),
                setup_command: if needs_setup { read_setup()? } else { None },
                notices: Vec::new(),
            };
            return Ok((worktree, false));
        }
        let (setup, fetch_env) = (read_setup()?, settings.fetch_env(&caller)?);
        let options = WorktreeOptions {
            copy: &open.copy,
            env: &caller.env,
            fetch_env: fetch_env.as_ref(),
            has_setup: setup.is_some(),
            may_be_on_remote: planned.is_none(),
        };
        let made = plan.create(off_loop, &options)?;
        let (root, mut notices) = (made.task.root, made.notices);
        // New agent has offered these files.
        if !from_window {
            let mut left = plan.suggested_files(off_loop);
            left.retain(|path| !root.join(path).exists());
            if !left.is_empty() {
                let left = left.join(", ");
                notices.push(format!("the worktree has no {left}; to have ignored files copied, list them in .worktreeinclude"));
            }
        }
        Ok((ReadyWorktree { root, setup_command: setup, notices }, true))
    });
    let (mut worktree, is_new) = making.await?;
    if is_new {
        // An earlier worktree in this folder may have been removed by hand.
        unfinished::take_unfinished_work(core, &worktree.root, true);
    }
    if core
        .panes()
        .under_folder(&worktree.root)
        .any(|pane| pane.phase().is_preparing())
    {
        worktree.setup_command = None;
    }
    Ok(worktree)
}

/// Records that the setup of the task in `folder` has passed.
pub async fn record_passed_setup(core: &CoreState, folder: PathBuf) {
    let recording = core.job("recording the setup", SHORT_JOB_TIMEOUT, move |off_loop| {
        Task::require(off_loop, &folder)?.update(off_loop, |task| task.needs_setup = false)
    });
    if let Err(fault) = recording.await {
        tracing::warn!("a setup that has passed will run again: {fault}");
    }
}

impl Handle<Survey> for RepositoryHandler<'_> {
    async fn handle(self, Survey { counts }: Survey) -> Result<Repository, Fault> {
        let Self { core, folder, .. } = self;
        let store = counts.then(|| changes::shared_snapshot_folder(core));
        let limit = if counts {
            LONG_JOB_TIMEOUT
        } else {
            SHORT_JOB_TIMEOUT
        };
        let paths = core.paths.clone();
        let mut repository = core
            .job("git", limit, move |off_loop| {
                let git = &Git::new(off_loop, &folder);
                Ok(Repository {
                    agent: last_agent::read(off_loop, &paths, &git::repository_of(git)?),
                    ..git::describe_repository(git, store.as_deref())?
                })
            })
            .await?;
        for worktree in &mut repository.worktrees {
            worktree.panes = core
                .panes()
                .under_folder(&worktree.path)
                .map(|pane| pane.name().to_owned())
                .collect();
        }
        Ok(repository)
    }
}

impl Handle<PlanRemoval> for RepositoryHandler<'_> {
    async fn handle(self, PlanRemoval { which }: PlanRemoval) -> Result<Box<Removal>, Fault> {
        Ok(Box::new(self.plan_removal(which).await?.removal))
    }
}

impl Handle<Remove> for RepositoryHandler<'_> {
    async fn handle(self, Remove { agreed }: Remove) -> Result<String, Fault> {
        let (core, root) = (self.core, agreed.path.clone());
        let _ = background::reload_settings(core).await;
        let folder = root.clone();
        let holding = core.job(
            "checking the worktree",
            SHORT_JOB_TIMEOUT,
            move |off_loop| {
                let task = Task::at(off_loop, &folder);
                task.map(|it| it.hold_for_removal(off_loop)).transpose()
            },
        );
        let _hold = holding.await?;
        let plan = self
            .plan_removal(root.to_string_lossy().into_owned())
            .await?;
        let teardown = self.teardown_script(&plan).await?;
        if let Some(more) = plan.removal.first_unagreed_loss(&agreed) {
            return Err(Fault::Refused(format!(
                "the worktree is kept, since {more} would be lost too"
            )));
        }
        let caller = environment_for_task(core, main_pane_in(core, &root), &self.origin);
        let panes: Vec<PaneId> = core.panes().under_folder(&root).map(Pane::id).collect();
        stop::stop_panes(core, &panes).await?;

        let name = format!(
            "teardown-{}",
            root.file_name().unwrap_or_default().display()
        );
        let failure = run_script(core, &name, &teardown, &caller).await?;
        let failure = failure.map(|it| format!("{}:\n{}", it.verdict(), it.output.trim_end()));
        if let Some(task) = plan.task.clone() {
            let failure = failure.clone();
            let recording = core.job(
                "recording the teardown",
                SHORT_JOB_TIMEOUT,
                move |off_loop| task.update(off_loop, |task| task.failed_teardown = failure),
            );
            // A full disk must not keep a worktree from being removed.
            let _ = recording.await;
        }
        if let (Some(failure), None) = (&failure, &agreed.failed_teardown) {
            return Err(Fault::Failed(format!(
                "the worktree is kept, since {failure}\nto remove it all the same, clean up again and insist (--force)"
            )));
        }
        if let Some(pane) = core
            .panes()
            .under_folder(&root)
            .find(|it| !it.phase().is_stopping())
        {
            return Err(Fault::Refused(format!(
                "the worktree is kept, since {} has just opened in it",
                pane.name()
            )));
        }
        let mut agreed = agreed;
        if !teardown.is_empty() {
            // The teardown's own logs are nobody's work.
            agreed.ignored = self
                .plan_removal(root.to_string_lossy().into_owned())
                .await?
                .removal
                .ignored;
        }
        let repository = plan.repository;
        let message = core
            .job("removing the worktree", LONG_JOB_TIMEOUT, move |off_loop| {
                git::remove_worktree(&Git::new(off_loop, &repository), &agreed)
            })
            .await?;

        unfinished::take_unfinished_work(core, &root, true);
        let mut restorable = core.restorable_panes.borrow_mut();
        let was_there =
            |pane: &&SavedPane| pane.spec.stopped && pane.spec.folder().starts_with(&root);
        let gone: Vec<PaneId> = restorable
            .all()
            .iter()
            .filter(was_there)
            .map(|pane| pane.spec.id)
            .collect();
        restorable.forget(&gone, &mut core.events.borrow_mut());
        Ok(match failure {
            Some(failure) => format!("{message}. Before that, {failure}"),
            None => message,
        })
    }
}

impl RepositoryHandler<'_> {
    /// Returns the script that runs the project's teardown. It is empty if there is nothing to run.
    async fn teardown_script(&self, plan: &RemovalPlan) -> Result<Script, Fault> {
        let root = &plan.removal.path;
        let mut script = git::git_script(root);
        if plan.task.is_none() {
            return Ok(script);
        }
        let (settings, repository) = (TaskSettings::of(self.core), plan.repository.clone());
        let source = plan.source.clone().unwrap_or_else(|| root.clone());
        let reading = self
            .core
            .job("reading the project", SHORT_JOB_TIMEOUT, move |off_loop| {
                settings
                    .worktree_commands(off_loop, &repository, &source, |it| it.teardown.is_some())
            });
        if let Some(teardown) = reading.await?.teardown {
            let place = ShellContext::new(
                plan.removal.panes.first().cloned().unwrap_or_default(),
                root.clone(),
                Some(plan.repository.clone()),
                plan.removal.branch.clone(),
            );
            script.export(place.variables());
            script.configured_step("the teardown", &teardown);
        }
        Ok(script)
    }

    /// Returns what the removal would lose in git and in the panes.
    async fn plan_removal(&self, which: String) -> Result<RemovalPlan, Fault> {
        let (core, folder) = (self.core, self.folder.clone());
        let planning = core.job("checking the worktree", LONG_JOB_TIMEOUT, move |off_loop| {
            git::plan_removal(&Git::new(off_loop, &folder), &which)
        });
        let mut plan = planning.await?;
        let removal = &mut plan.removal;

        let (panes, restorable) = (core.panes(), core.restorable_panes.borrow());
        removal.panes = panes
            .under_folder(&removal.path)
            .map(|pane| pane.name().to_owned())
            .collect();
        removal.busy = panes.names_of_busy_panes_in(&removal.path);
        let open: Vec<SavedPane> = panes
            .under_folder(&removal.path)
            .filter_map(|pane| pane.to_saved(core.now()))
            .collect();
        let stopped = restorable
            .all()
            .iter()
            .filter(|it| it.spec.stopped && it.spec.folder().starts_with(&removal.path));
        removal.unsent = open
            .iter()
            .chain(stopped)
            .flat_map(SavedPane::describe_unsent_input)
            .collect();
        let with_drafts = panes
            .under_folder(&removal.path)
            .filter(|pane| pane.has_draft());
        let drafts = with_drafts.map(|pane| format!("the draft in {}", pane.name()));
        removal.unsent.extend(drafts);
        Ok(plan)
    }
}
