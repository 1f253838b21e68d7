//! Queues a task, and later makes its worktree and starts its agent.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, ensure};

use super::task::TaskSettings;
use super::{ServerHandler, open, orders, worktrees};
use crate::agent::{self, CueText, Profile};
use crate::core::executor::{LONG_JOB_TIMEOUT, SHORT_JOB_TIMEOUT};
use crate::core::pane::{Pane, Phase, Run};
use crate::core::{CoreState, Origin, background, dependencies};
use crate::git::{self, Git};
use crate::persist::{Cue, Payload, PlannedWorktree, Spec, TaskSpec};
use crate::protocol::{
    Await, Fault, Handle, NewTask, Open, Opened, Otherwise, PaneId, ShellCheck, TASK_END_LABEL,
    name_from_prompt, request,
};
use crate::system::{last_agent, pty};

/// What the agent is told before the output of a failed check.
const FIX_PROMPT: &str =
    "The project's check fails. Find the cause and fix that, without weakening or skipping a test.";

impl Handle<request::Task> for ServerHandler<'_> {
    async fn handle(self, request::Task { task }: request::Task) -> Result<Opened, Fault> {
        let (core, origin) = (self.core, &self.origin);
        // If the files cannot be read, the last settings are used.
        let _ = background::reload_settings(core).await;
        let prompt = orders::validate_cue_text(&task.prompt)?;
        let (repository, command) = find_repository_and_agent(core, &task).await?;
        let open = Open {
            command,
            cwd: repository,
            ..Open::default()
        };
        let profile = open::find_profile(core, &open, origin).await?;
        match &profile {
            Some(profile) => CueText::ensure_sendable(&prompt, profile).map_err(Fault::Refused)?,
            None if agent::is_shell(&open.command)
                || (core.settings().profiles).is_non_interactive_command(&open.command) =>
            {
                return Err(Fault::refused(
                    "a task needs an agent that waits for a prompt, and that command is none",
                ));
            }
            None => {}
        }
        let mut spec = plan_task(core, &task, open, profile, origin).await?;

        // Nothing is awaited from here on, so the name stays free.
        core.panes().ensure_room_in_backlog()?;
        spec.name = core.panes().choose_name(task.name.as_ref(), &spec.name)?;
        spec.id = core.next_pane_id();
        let after =
            (task.after.iter()).map(|it| dependencies::make_wait_for_pane(core, spec.id, it));
        let mut steps = vec![(Payload::Text(prompt), after.collect::<Result<_, _>>()?)];
        if let Some(command) = spec.task.as_ref().and_then(|it| it.check.clone()) {
            let check = ShellCheck {
                command,
                seconds: ShellCheck::DEFAULT_TIMEOUT_SECONDS,
                otherwise: Otherwise::Fix {
                    text: FIX_PROMPT.into(),
                    tries: ShellCheck::DEFAULT_TRIES,
                },
            };
            steps.push((
                Payload::End(TASK_END_LABEL.into()),
                vec![Await::Check(check)],
            ));
        }
        let cues = steps.into_iter().map(|(payload, waits)| Cue {
            waits,
            ..Cue::new(core.next_cue_id(), payload, origin.source())
        });
        let mut pane = unstarted_pane(core, spec, origin);
        pane.gate_mut().enqueue(cues.collect(), false)?;
        Ok(open::add_pane(core, pane))
    }
}

pub fn unstarted_pane(core: &CoreState, spec: Spec, origin: &Origin) -> Pane {
    let run = Run::not_started(&spec, open::first_size(&spec, origin), core.now());
    // The tasks of one script share one copy of its environment.
    let previous = core.panes().iter().last().map(Pane::caller);
    let caller = previous.filter(|it| *it == origin.caller);
    Pane::new(spec, caller.unwrap_or(Arc::clone(&origin.caller)), run)
}

async fn find_repository_and_agent(
    core: &CoreState,
    task: &NewTask,
) -> Result<(PathBuf, Vec<String>), Fault> {
    let (folder, given, paths) = (
        task.folder.clone(),
        task.command.clone(),
        core.paths.clone(),
    );
    core.job("git", SHORT_JOB_TIMEOUT, move |off_loop| {
        let repository = git::repository_of(&Git::new(off_loop, &folder))
            .ok()
            .with_context(|| format!("a task needs a git repository, and {} is in none", folder.display()))?;
        let mut command = (Some(given).filter(|it| !it.is_empty()))
            .or_else(|| last_agent::read(off_loop, &paths, &repository))
            .context("no agent has been used in this repository yet; name one, as in: cuebar task PROMPT -- AGENT")?;
        // The worktree may not have the script that a relative path names.
        if command[0].contains('/') {
            command[0] = std::path::absolute(folder.join(&command[0]))?.to_string_lossy().into();
        }
        Ok((repository, command))
    })
    .await
}

/// Finds out all that could keep the task from starting, while the person is still there to be told.
async fn plan_task(
    core: &CoreState,
    task: &NewTask,
    open: Open,
    profile: Option<Arc<Profile>>,
    origin: &Origin,
) -> Result<Spec, Fault> {
    let taken: HashSet<String> = (core.panes().iter())
        .flat_map(|it| {
            [
                Some(it.name()),
                it.spec().planned_worktree().map(|it| &*it.branch),
            ]
        })
        .flatten()
        .map(str::to_owned)
        .collect();
    let (task, caller) = (task.clone(), Arc::clone(&origin.caller));
    let (settings, paths) = (TaskSettings::of(core), core.paths.clone());
    core.job("planning the task", LONG_JOB_TIMEOUT, move |off_loop| {
        pty::resolve_program(off_loop, &open.command, &open.cwd, &caller.env)?;
        let git = &Git::new(off_loop, &task.folder);
        let wanted = task.name.clone().unwrap_or(name_from_prompt(&task.prompt));
        let branch = git::unused_branch_like(git, &wanted, |name| taken.contains(name))?;
        ensure!(
            task.name.is_none() || branch == wanted,
            "a branch or a pane is named {wanted:?} already, and a task needs a new name"
        );
        let plan = git::plan_worktree(git, &branch, task.base.as_deref())?;
        let source = plan.source.as_ref().unwrap_or(&task.folder);
        let commands = settings.worktree_commands(off_loop, &plan.repository, source, |_| true)?;
        let mut spec = Spec {
            name: branch.clone(),
            command: open.command,
            cwd: open.cwd,
            profile: profile.as_ref().map(|it| it.name.clone()),
            task: Some(TaskSpec {
                check: commands.check,
                planned: Some(PlannedWorktree {
                    branch,
                    base: plan.base,
                    copy: task.copy,
                    setup: commands.setup,
                }),
            }),
            ..Spec::default()
        };
        if let Some(profile) = &profile {
            spec.keep_account(off_loop, profile, &caller.env)?;
            last_agent::write(off_loop, &paths, &spec.cwd, profile, &spec.command)?;
        }
        Ok(spec)
    })
    .await
}

/// Makes the worktree of a task that has got a place, and starts its setup or its agent there.
pub async fn start_task(core: &CoreState, id: PaneId) -> Result<(), Fault> {
    let made = make_worktree(core, id).await;
    {
        let mut pane = core.pane_mut(id)?;
        let made = made.map(|worktree| {
            pane.enter_worktree(worktree.root, worktree.setup_command);
            worktree.notices
        });
        if pane.phase() != Phase::Starting {
            return pane.ensure_not_stopping();
        }
        match made {
            Ok(notices) if notices.is_empty() => {}
            Ok(notices) => pane.show_notice(&notices.join("; "), core.now()),
            Err(fault) => {
                pane.first_run_failed(&fault.to_string(), core.now());
                return Err(fault);
            }
        }
    }
    let spec = core.pane(id)?.spec().clone();
    open::launch_first_run(core, spec).await
}

async fn make_worktree(core: &CoreState, id: PaneId) -> Result<worktrees::ReadyWorktree, Fault> {
    let (spec, caller) = (core.pane(id)?.spec().clone(), core.pane(id)?.caller());
    let planned = spec.planned_worktree().ok_or(Fault::Bug)?.clone();
    // A branch of that name may have been made while the task waited. It is somebody else's.
    let (repository, wanted) = (spec.cwd.clone(), planned.branch.clone());
    let naming = core.job("git", SHORT_JOB_TIMEOUT, move |off_loop| {
        git::unused_branch_like(&Git::new(off_loop, repository), &wanted, |_| false)
    });
    let branch = naming.await?;
    let open = Open {
        command: spec.command,
        cwd: spec.cwd,
        base: Some(planned.base.clone()),
        copy: planned.copy.clone(),
        ..Open::default()
    };
    let origin = Origin {
        caller,
        ..Origin::default()
    };
    worktrees::find_or_make_worktree(core, &open, &branch, &origin, Some(planned)).await
}

/// Checks that a task which waited through a reboot would still run under the account that it was queued with.
pub async fn ensure_same_account(
    core: &CoreState,
    mut spec: Spec,
    origin: &Origin,
) -> Result<Spec, Fault> {
    let (settings, caller) = (core.settings(), Arc::clone(&origin.caller));
    let (id, name) = (spec.id, spec.name.clone());
    core.panes_mut().begin_launch(id, &name);
    let checking = core.job("reading the account", SHORT_JOB_TIMEOUT, move |off_loop| {
        if let Some(name) = &spec.profile {
            spec.keep_account(
                off_loop,
                &*settings.profiles.find_by_name(name)?,
                &caller.env,
            )?;
        }
        Ok(spec)
    });
    let spec = checking.await;
    core.panes_mut().end_launch(id);
    spec
}

/// Remembers the agent of a new pane as the one last used in its repository.
pub async fn remember_agent(core: &CoreState, spec: Spec) -> Result<(), Fault> {
    let (settings, paths) = (core.settings(), core.paths.clone());
    core.job("noting the agent", SHORT_JOB_TIMEOUT, move |off_loop| {
        let checkout = git::find_checkout(&Git::new(off_loop, &spec.cwd))?;
        let Some((checkout, name)) = checkout.zip(spec.profile) else {
            return Ok(());
        };
        let mut command = spec.command;
        if command[0].contains('/') {
            command[0] = std::path::absolute(spec.cwd.join(&command[0]))?
                .to_string_lossy()
                .into();
        }
        let profile = settings.profiles.find_by_name(&name)?;
        last_agent::write(off_loop, &paths, &checkout.repository, &profile, &command)
    })
    .await
}
