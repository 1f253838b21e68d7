//! What the commands about one task share: its panes, its environment and its configured commands.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{PaneHandler, RepositoryHandler};
use crate::config::Paths;
use crate::core::executor::SHORT_JOB_TIMEOUT;
use crate::core::{CoreState, Origin};
use crate::git::{self, Git, Task};
use crate::protocol::{
    Answer, Caller, Fault, Handle, PaneId, Project, WorktreeCommands, pane_request,
    repository_request,
};
use crate::system::launch::SSH_AGENT_VARIABLE;
use crate::system::settings::Settings;
use crate::system::{OffLoop, askpass, consent};

/// The handler of a command for a task, which need have no pane.
pub struct TaskHandler<'a> {
    pub core: &'a CoreState,
    pub task: Task,
    /// The pane that the command named, or else the first in the worktree.
    pub pane: Option<PaneId>,
    /// The environment for git, its hooks and the check.
    pub caller: Arc<Caller>,
}

impl Handle<pane_request::Land> for PaneHandler<'_> {
    async fn handle(self, request: pane_request::Land) -> Result<Answer, Fault> {
        if self.pane()?.is_unstarted() {
            let name = self.pane()?.name().to_owned();
            return Err(Fault::Refused(format!(
                "{name} has not started, so it has nothing to land"
            )));
        }
        let folder = self.pane()?.folder().to_owned();
        let task = self
            .core
            .job("finding the worktree", SHORT_JOB_TIMEOUT, move |off_loop| {
                Task::require(off_loop, &folder)
            })
            .await?;
        request
            .command
            .dispatch(TaskHandler::new(
                self.core,
                task,
                Some(self.id),
                &self.origin,
            ))
            .await
    }
}

impl Handle<repository_request::Land> for RepositoryHandler<'_> {
    async fn handle(self, request: repository_request::Land) -> Result<Answer, Fault> {
        let (folder, which) = (self.folder, request.which);
        let finding = self
            .core
            .job("finding the worktree", SHORT_JOB_TIMEOUT, move |off_loop| {
                git::find_task(&Git::new(off_loop, folder), &which)
            });
        let task = finding.await?;
        request
            .command
            .dispatch(TaskHandler::new(self.core, task, None, &self.origin))
            .await
    }
}

impl<'a> TaskHandler<'a> {
    pub fn new(core: &'a CoreState, task: Task, pane: Option<PaneId>, origin: &Origin) -> Self {
        let pane = pane.or_else(|| main_pane_in(core, &task.root));
        Self {
            core,
            caller: environment_for_task(core, pane, origin),
            task,
            pane,
        }
    }

    /// The name of its pane, or of its folder.
    pub fn name(&self) -> String {
        match self.pane.and_then(|id| self.core.pane(id).ok()) {
            Some(pane) => pane.name().to_owned(),
            None => self
                .task
                .root
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into(),
        }
    }

    pub fn panes(&self) -> Vec<PaneId> {
        self.core
            .panes()
            .in_checkout(&self.task.root)
            .filter(|pane| !pane.runs_script())
            .map(|pane| pane.id())
            .collect()
    }

    /// Runs git in the task's worktree, off the loop.
    pub async fn run_git_in_worktree<T: Send + 'static>(
        &self,
        what: &'static str,
        limit: std::time::Duration,
        work: impl FnOnce(&Git, &Caller) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T, Fault> {
        let (root, caller) = (self.task.root.clone(), Arc::clone(&self.caller));
        self.core
            .job(what, limit, move |off_loop| {
                work(&Git::new(off_loop, root), &caller)
            })
            .await
    }
}

/// Returns the first agent in a worktree, or else its first pane.
pub fn main_pane_in(core: &CoreState, root: &Path) -> Option<PaneId> {
    let panes = core.panes();
    panes
        .in_checkout(root)
        .filter(|pane| !pane.runs_script())
        .min_by_key(|pane| pane.profile().is_none())
        .map(|pane| pane.id())
}

/// Returns the environment of `pane`, or with none, that of the client. The client's SSH agent is the one
/// that is in use now.
pub fn environment_for_task(
    core: &CoreState,
    pane: Option<PaneId>,
    origin: &Origin,
) -> Arc<Caller> {
    let Some(pane) = pane.and_then(|id| core.pane(id).ok()) else {
        return Arc::clone(&origin.caller);
    };
    let mut caller = core.environment_of(&pane);
    if let Some(socket) = origin
        .caller
        .env
        .get(SSH_AGENT_VARIABLE)
        .filter(|it| !it.is_empty())
    {
        Arc::make_mut(&mut caller)
            .env
            .insert(SSH_AGENT_VARIABLE.into(), socket.clone());
    }
    caller
}

/// What a job needs to know of the server, to read a project's commands and to fetch.
#[derive(Clone)]
pub struct TaskSettings {
    paths: Paths,
    settings: Arc<Settings>,
}

impl TaskSettings {
    pub fn of(core: &CoreState) -> Self {
        Self {
            paths: core.paths.clone(),
            settings: core.settings(),
        }
    }

    /// Returns the `[worktree]` commands of a repository. They are read from the checkout `source`, which
    /// is the main one, so that an agent cannot edit them away. With `will_run`, the person must have
    /// allowed those of the project.
    pub fn worktree_commands(
        &self,
        off_loop: &OffLoop,
        repository: &Path,
        source: &Path,
        will_run: impl Fn(&WorktreeCommands) -> bool,
    ) -> anyhow::Result<WorktreeCommands> {
        self.with_own_commands(
            off_loop,
            repository,
            Project::load_worktree_commands(source)?,
            will_run,
        )
    }

    /// Adds the commands of the person's config to those of a `project`.
    /// See [`Self::worktree_commands`].
    pub fn with_own_commands(
        &self,
        off_loop: &OffLoop,
        repository: &Path,
        project: WorktreeCommands,
        will_run: impl Fn(&WorktreeCommands) -> bool,
    ) -> anyhow::Result<WorktreeCommands> {
        if let Some(problem) = &self.settings.config_problem {
            anyhow::bail!("{problem}");
        }
        let texts = project.all();
        let commands = project.or(&self.settings.config.worktree);
        if will_run(&commands) {
            consent::require(off_loop, &self.paths, || PathBuf::from(repository), &texts)?;
        }
        Ok(commands)
    }

    /// Returns the environment for a fetch that asks nothing, or `None` if the config turns fetching off.
    pub fn fetch_env(&self, caller: &Caller) -> anyhow::Result<Option<git::CallerEnv>> {
        if !self.settings.config.fetch {
            return Ok(None);
        }
        let mut env = caller.env.clone();
        env.extend(askpass::refuse_prompts(&self.paths.run)?);
        Ok(Some(env))
    }
}
