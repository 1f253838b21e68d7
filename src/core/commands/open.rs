//! Opens panes, and launches their programs.

use std::sync::Arc;

use super::{PaneHandler, ServerHandler, backlog, orders, worktrees};
use crate::agent::{self, CueText, Profile};
use crate::core::executor::SHORT_JOB_TIMEOUT;
use crate::core::pane::{Pane, Phase, Run};
use crate::core::{CoreState, Event, Origin, background, unfinished};
use crate::persist::{Cause, Spec};
use crate::protocol::pane_request::Fork;
use crate::protocol::{
    Caller, Fault, Handle, Open, Opened, Order, PaneId, PaneRef, Program, What, request,
};
use crate::system::launch::Launch;
use crate::system::{agent_version, find_program, running};
use crate::term::Size;

/// The size of a pane that no window has shown yet.
const DETACHED_SIZE: Size = Size {
    cols: 120,
    rows: 36,
};

impl Handle<request::Open> for ServerHandler<'_> {
    async fn handle(self, request: request::Open) -> Result<Opened, Fault> {
        open_pane(self.core, request.open, &self.origin).await
    }
}

pub async fn open_pane(core: &CoreState, mut open: Open, origin: &Origin) -> Result<Opened, Fault> {
    // If the files cannot be read, the last settings are used.
    let _ = background::reload_settings(core).await;
    // A window shows a mistake in the config. A script would not learn of it in any other way.
    if !origin.from_window
        && let Some(problem) = core.settings().config_problem.clone()
    {
        return Err(Fault::Refused(problem));
    }
    let profile = find_profile(core, &open, origin).await?;

    // Nothing is made for a pane that will be refused.
    choose_pane_name(core, &open, profile.as_deref())?;
    if let Some(prompt) = &open.prompt {
        let text = orders::validate_cue_text(prompt)?;
        if let Some(profile) = &profile {
            CueText::ensure_sendable(&text, profile).map_err(Fault::Refused)?;
        }
    }
    let (mut setup, mut notices) = (None, Vec::new());
    if let Some(branch) = &open.worktree {
        let worktree = worktrees::find_or_make_worktree(core, &open, branch, origin, None).await?;
        (open.cwd, setup, notices) = (worktree.root, worktree.setup_command, worktree.notices);
    }

    let spec = Spec {
        name: choose_pane_name(core, &open, profile.as_deref())?,
        id: core.next_pane_id(),
        command: open.command,
        cwd: open.cwd,
        profile: profile.map(|profile| profile.name.clone()),
        size: open.size,
        setup,
        ..Spec::default()
    };
    let mut pane = launch_pane(core, spec, origin, false).await?;
    if pane.spec().profile.is_some() {
        let spec = pane.spec().clone();
        core.spawn(async move |core| backlog::remember_agent(core, spec).await);
        // A new agent in a worktree takes over the failures that closed panes have left there.
        for setback in unfinished::take_unfinished_work(core, &pane.spec().cwd, false) {
            if !matches!(setback.cause, Cause::Exit | Cause::Setup | Cause::Pause) {
                pane.gate_mut().record_mut().add(setback);
            }
        }
    }
    if !notices.is_empty() {
        pane.show_notice(&notices.join("; "), core.now());
    }
    let opened = Opened {
        notices,
        ..add_pane(core, pane)
    };

    if let Some(prompt) = open.prompt {
        let source = origin.source();
        // The pane is open whatever becomes of its prompt, which gets a receipt of its own.
        let _ = orders::enqueue_send_request(
            core,
            Order::new(vec![PaneRef::Id(opened.pane)], What::Text(prompt), source),
        )
        .await;
    }
    Ok(opened)
}

/// The profile that was named, or that of the command. A script that ends by handing its arguments
/// to an agent gets that agent's.
pub async fn find_profile(
    core: &CoreState,
    open: &Open,
    origin: &Origin,
) -> Result<Option<Arc<Profile>>, Fault> {
    let settings = core.settings();
    if let Some(name) = &open.profile {
        return Ok(Some(settings.profiles.find_by_name(name)?));
    }
    let named = settings.profiles.for_command(&open.command);
    if let Some(profile) = &named
        && (profile.programs.iter()).all(|it| {
            settings
                .profiles
                .other_versions(profile, it)
                .next()
                .is_none()
        })
    {
        return Ok(named);
    }
    let (mut command, cwd, caller) = (
        open.command.clone(),
        open.cwd.clone(),
        Arc::clone(&origin.caller),
    );
    let reading = core.job("reading the program", SHORT_JOB_TIMEOUT, move |off_loop| {
        let (profiles, env) = (&settings.profiles, &caller.env);
        if named.is_none() {
            let script = running::read_script(off_loop, &command, &cwd, env);
            let Some(inner) = script.and_then(|script| agent::last_script_command(&script)) else {
                return Ok(None);
            };
            command.splice(..1, inner);
        }
        let installed = profiles.for_command(&command).map(|profile| {
            agent_version::profile_for_installed(off_loop, profiles, &profile, &command, &cwd, env)
        });
        Ok(installed.filter(|profile| profile.runs_interactively(&command)))
    });
    reading.await
}

/// Fails if there are too many panes, or the name that was asked for is not free.
fn choose_pane_name(
    core: &CoreState,
    open: &Open,
    profile: Option<&Profile>,
) -> Result<String, Fault> {
    let panes = core.panes();
    panes.ensure_room_for_one_more()?;
    let program = open
        .command
        .first()
        .and_then(|word| word.rsplit('/').next())
        .unwrap_or_default();
    let program = profile.map_or(program, |profile| &profile.name);
    panes.choose_name(
        open.name.as_ref(),
        open.worktree.as_deref().unwrap_or(program),
    )
}

/// The size of a new pane's terminal.
pub fn first_size(spec: &Spec, origin: &Origin) -> Size {
    let own_size = spec.size.map(|(cols, rows)| Size { cols, rows });
    origin
        .size_in_opening_window
        .or(own_size)
        .or(origin.size_in_other_windows)
        .unwrap_or(DETACHED_SIZE)
}

/// Launches the program of a new pane, which the caller must give to [`add_pane`] before it awaits
/// anything. With `resumes`, an agent comes back with its conversation.
pub async fn launch_pane(
    core: &CoreState,
    spec: Spec,
    origin: &Origin,
    resumes: bool,
) -> Result<Pane, Fault> {
    core.panes().ensure_room_for_one_more()?;
    let size = first_size(&spec, origin);
    let (spec, run) = launch_run(core, spec, Arc::clone(&origin.caller), size, resumes).await?;
    let is_one_shot = spec.profile.is_none()
        && core
            .settings()
            .profiles
            .is_non_interactive_command(&spec.command);
    let mut pane = Pane::new(spec, Arc::clone(&origin.caller), run);
    if origin.closes_when_done {
        pane.close_when_program_succeeds();
    } else if is_one_shot {
        pane.set_one_shot();
    }
    Ok(pane)
}

pub fn add_pane(core: &CoreState, pane: Pane) -> Opened {
    let opened = Opened {
        pane: pane.id(),
        name: pane.name().to_owned(),
        notices: Vec::new(),
    };
    core.panes_mut().insert(pane);
    core.emit(Event::Reordered(core.pane_ids()));
    core.run_started(opened.pane);
    opened
}

/// Starts a run. The caller puts it in its pane, and then calls [`CoreState::run_started`].
pub async fn launch_run(
    core: &CoreState,
    spec: Spec,
    caller: Arc<Caller>,
    size: Size,
    resumes: bool,
) -> Result<(Spec, Run), Fault> {
    let ensure_server_goes_on = || {
        if core.is_shutting_down.get() {
            Err(Fault::ShuttingDown)
        } else {
            Ok(())
        }
    };
    ensure_server_goes_on()?;
    let (id, launcher) = (spec.id, Arc::clone(&core.launcher));
    core.panes_mut().begin_launch(id, &spec.name);
    let (settings, port_claims) = (core.settings(), core.port_claims_folder());
    let launched = core
        .job("starting the program", SHORT_JOB_TIMEOUT, move |off_loop| {
            let port = crate::git::port_of(off_loop, spec.folder(), &port_claims);
            launcher.launch(
                off_loop,
                Launch {
                    spec,
                    caller,
                    settings,
                    size,
                    is_resume: resumes,
                    port,
                },
            )
        })
        .await;
    core.panes_mut().end_launch(id);
    let launched = launched?;
    ensure_server_goes_on()?;
    Ok(Run::new(
        launched,
        core.settings().config.history_lines,
        &core.palette.borrow(),
        core.now(),
    ))
}

/// Launches the program of a pane whose setup is over.
pub async fn start_after_setup(core: &CoreState, id: PaneId) -> Result<(), Fault> {
    if core.pane(id)?.has_passed_setup() {
        let folder = core.pane(id)?.spec().cwd.clone();
        worktrees::record_passed_setup(core, folder).await;
    }
    let spec = Spec {
        setup: None,
        ..core.pane(id)?.spec().clone()
    };
    launch_first_run(core, spec).await
}

/// Launches the setup or the program of a pane that is in [`Phase::Starting`].
pub async fn launch_first_run(core: &CoreState, spec: Spec) -> Result<(), Fault> {
    let id = spec.id;
    let (caller, size) = {
        let pane = core.pane(id)?;
        (pane.caller(), pane.current_run().wanted_size())
    };
    let launched = launch_run(core, spec, caller, size, false).await;
    let mut pane = core.pane_mut(id)?;
    if pane.phase() != Phase::Starting {
        return pane.ensure_not_stopping();
    }
    let (spec, run) =
        launched.inspect_err(|fault| pane.first_run_failed(&fault.to_string(), core.now()))?;
    pane.first_run_started(spec, run);
    drop(pane);
    core.run_started(id);
    Ok(())
}

/// The copy starts as the pane would after a restart, so it has the same flags and account.
impl Handle<Fork> for PaneHandler<'_> {
    async fn handle(self, Fork { name }: Fork) -> Result<Opened, Fault> {
        let core = self.core;
        let (mut spec, caller) = self.pane()?.spec_for_relaunch(&core.settings().profiles);
        if self
            .pane()?
            .profile()
            .is_none_or(|profile| profile.launch.fork_arguments.is_empty())
        {
            return Err(Fault::Refused(format!(
                "{} runs no agent that can start with a copy of a conversation",
                spec.name
            )));
        }
        if spec.has_unrecorded_rewind {
            return Err(Fault::Refused(format!(
                "{} records a rewind only with its next prompt, so a fork would have the turns that you took back; send it a prompt first",
                spec.name
            )));
        }
        (spec.has_wake_up, spec.task) = (false, None);
        spec.forked_from = spec.conversation.take().or(spec.forked_from);
        if spec.forked_from.is_none() {
            return Err(Fault::Refused(format!(
                "{} has no conversation to fork yet; send it a prompt first",
                spec.name
            )));
        }
        spec.name = core.panes().choose_name(name.as_ref(), &spec.name)?;
        spec.id = core.next_pane_id();
        let pane = launch_pane(
            core,
            spec,
            &Origin {
                caller,
                ..self.origin
            },
            true,
        )
        .await?;
        Ok(add_pane(core, pane))
    }
}

/// The installed agents, then the demo, then the person's shell.
impl Handle<request::FindPrograms> for ServerHandler<'_> {
    async fn handle(self, _: request::FindPrograms) -> Result<Vec<Program>, Fault> {
        let (settings, caller) = (self.core.settings(), self.origin.caller);
        let cuebar = self.core.cuebar_executable.to_string_lossy().into_owned();
        let looking = self
            .core
            .job("looking for agents", SHORT_JOB_TIMEOUT, move |off_loop| {
                let Caller { env, cwd, .. } = &*caller;
                let profiles = &settings.profiles;
                let is_on_path =
                    |program: &str| find_program(off_loop, program, env.get("PATH"), cwd).is_some();
                let installed = profiles.with_program(is_on_path).filter_map(|profile| {
                    let is_installed = |program: &&String| {
                        agent_version::is_installed_for(
                            off_loop, profiles, profile, program, cwd, env,
                        )
                    };
                    let program = profile.programs.iter().find(is_installed)?;
                    Some((profile.title.clone(), vec![program.clone()]))
                });
                let shell = env.get("SHELL").map_or("/bin/sh", String::as_str);
                let others = [
                    ("Demo agent".into(), vec![cuebar, "demo-agent".into()]),
                    ("Shell".into(), vec![shell.into()]),
                ];
                Ok(installed
                    .chain(others)
                    .map(|(title, command)| Program { title, command })
                    .collect())
            });
        looking.await
    }
}
