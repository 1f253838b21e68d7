//! Background work that no client asks for. It keeps what is known of the panes and the settings fresh.

use std::sync::Arc;

use super::executor::SHORT_JOB_TIMEOUT;
use super::pane::PaneWork;
use super::{CoreState, Event, checks, commands};
use crate::agent;
use crate::config::find_project_file;
use crate::git::{self, Git};
use crate::protocol::{Catalog, Fault, PaneId, Project};
use crate::system::{FileStamp, agent_version, catalog, launch, running};

pub async fn run_pane_work(core: &CoreState, id: PaneId, task: PaneWork) -> Result<(), Fault> {
    match task {
        PaneWork::ReadFiles => read_agent_files(core, id).await,
        PaneWork::Identify => identify_foreground_program(core, id).await,
        PaneWork::AskVersion => read_agent_version(core, id).await,
        // The larger futures are boxed, so that the frequent ones above stay small.
        PaneWork::RefreshRepository => Box::pin(refresh_repository(core, id)).await,
        PaneWork::ReadProject => read_commands_and_project(core, id, false).await,
        PaneWork::Snapshot(edge, time) => commands::record_snapshot(core, id, edge, time).await,
        PaneWork::PollPullRequest => commands::poll_pull_request(core, id).await,
        PaneWork::ReleaseMemory => {
            let releasing = core.job("releasing memory", SHORT_JOB_TIMEOUT, |off_loop| {
                crate::system::memory::release_free_pages(off_loop);
                Ok(())
            });
            releasing.await
        }
        PaneWork::RunCheck(request) => {
            Box::pin(checks::run_requested_check(core, id, request)).await
        }
        PaneWork::ContinueAtReset => commands::continue_at_reset(core, id),
        PaneWork::Start => Box::pin(commands::start_after_setup(core, id)).await,
        PaneWork::Restart => Box::pin(commands::restart_if_nothing_is_lost(core, id)).await,
        PaneWork::Close => {
            commands::close_pane(core, id);
            Ok(())
        }
    }
}

async fn read_agent_files(core: &CoreState, id: PaneId) -> Result<(), Fault> {
    let Some((followers, hints)) = core.pane(id)?.files_to_read(core.now()) else {
        return Ok(());
    };
    let shared = Arc::clone(&followers);
    let reading = core.job(
        "reading the agent's files",
        SHORT_JOB_TIMEOUT,
        move |off_loop| {
            // An earlier job that is stuck on the disk still holds the lock.
            let mut followers = shared
                .try_lock()
                .map_err(|_| anyhow::anyhow!("the files are being read"))?;
            Ok(followers.catch_up(off_loop, &hints))
        },
    );
    let (found, has_more) = reading.await.unwrap_or_default();
    core.with_pane_catching_panic(id, |pane, now| {
        pane.apply_file_updates(&followers, &found, has_more, now)
    });
    Ok(())
}

/// Finds out which program has a pane's terminal, and in which folder.
async fn identify_foreground_program(core: &CoreState, id: PaneId) -> Result<(), Fault> {
    let (group, spec, caller, token, is_known) = {
        let pane = core.pane(id)?;
        let Some(group) = pane.current_run().read_foreground_group() else {
            return Ok(());
        };
        (
            group,
            pane.spec().clone(),
            pane.caller(),
            pane.current_run().token().to_owned(),
            pane.profile().is_some(),
        )
    };
    let (settings, pane_folder) = (core.settings(), launch::pane_folder(&core.paths, id));
    let looking = core.job(
        "looking at the program",
        SHORT_JOB_TIMEOUT,
        move |off_loop| {
            let foreground = running::inspect_group(
                off_loop,
                group,
                &settings.profiles,
                &pane_folder,
                &caller.env,
            );
            let is_new_agent =
                !is_known && foreground.as_ref().is_some_and(|it| it.agent.is_some());
            let forwards_arguments = is_new_agent
                && running::read_script(off_loop, &spec.command, &spec.cwd, &caller.env)
                    .is_some_and(|script| agent::forwards_arguments(&script));
            Ok(foreground.map(|foreground| (foreground, forwards_arguments)))
        },
    );
    if let Some((foreground, forwards_arguments)) = looking.await?
        && core.pane(id)?.current_run().token() == token
    {
        core.with_pane_catching_panic(id, |pane, now| {
            pane.apply_identified_foreground(foreground, forwards_arguments, now)
        });
    }
    Ok(())
}

async fn read_agent_version(core: &CoreState, id: PaneId) -> Result<(), Fault> {
    let Some(group) = core.pane(id)?.current_run().read_foreground_group() else {
        return Ok(());
    };
    let (settings, caller) = (core.settings(), core.pane(id)?.caller());
    let pane_folder = launch::pane_folder(&core.paths, id);
    let asking = core.job(
        "asking the agent's version",
        SHORT_JOB_TIMEOUT,
        move |off_loop| {
            let foreground = running::inspect_group(
                off_loop,
                group,
                &settings.profiles,
                &pane_folder,
                &caller.env,
            );
            Ok(foreground.and_then(|it| agent_version::of_running(off_loop, &it.agent?)))
        },
    );
    let version = asking.await?;
    let mut pane = core.pane_mut(id)?;
    if pane.current_run().read_foreground_group() == Some(group) {
        pane.set_agent_version(version);
    }
    Ok(())
}

async fn refresh_repository(core: &CoreState, id: PaneId) -> Result<(), Fault> {
    // After a failure of git, the pane keeps what it knew.
    let _ = read_checkout(core, id).await;
    let _ = commands::count_changes(core, id).await;
    core.pane_mut(id)?.repository_refreshed();
    Ok(())
}

/// Finds out where a pane works at this moment, and what is checked out there.
pub async fn read_checkout(core: &CoreState, id: PaneId) -> Result<(), Fault> {
    // If this fails, the last known folder is used.
    let _ = identify_foreground_program(core, id).await;
    let folder = core.pane(id)?.folder().to_owned();
    let checkout = core
        .job("git", SHORT_JOB_TIMEOUT, move |off_loop| {
            git::find_checkout(&Git::new(off_loop, &folder))
        })
        .await?;
    core.pane_mut(id)?.set_checkout(checkout);
    Ok(())
}

/// Reads the project's file if it has changed, and with `with_commands` the agent's commands and skills.
pub async fn read_commands_and_project(
    core: &CoreState,
    id: PaneId,
    with_commands: bool,
) -> Result<(), Fault> {
    let (agent, folder, known, known_file) = {
        let pane = core.pane(id)?;
        let agent = pane.profile().cloned().zip(pane.profile_values().cloned());
        (
            agent,
            pane.folder().to_owned(),
            Arc::clone(pane.command_catalog()),
            pane.project_file_stamp().cloned(),
        )
    };
    let settings = core.settings();
    let reading = core.job("reading the commands", SHORT_JOB_TIMEOUT, move |off_loop| {
        let file = find_project_file(&folder).map(|file| FileStamp::of(off_loop, file));
        let is_same_file = known_file.as_ref() == Some(&file);
        if !with_commands && is_same_file {
            return Ok(None);
        }
        // The names of the agent's commands decide which of the project's may be used.
        let commands = match agent {
            Some((profile, values)) if with_commands || file.is_some() => {
                catalog::commands(off_loop, &profile, &values)
            }
            _ if with_commands => Vec::new(),
            _ => known.commands.clone(),
        };
        if is_same_file && commands == known.commands {
            return Ok(None);
        }
        let taken: Vec<String> = commands
            .iter()
            .map(|command| command.text.clone())
            .collect();
        let project = Project::load(&folder, &settings.config, &taken);
        Ok(Some((file, Catalog { commands, project })))
    });
    if let Some((file, catalog)) = reading.await? {
        core.pane_mut(id)?.set_command_catalog(file, catalog);
    }
    Ok(())
}

/// Reads the config, the themes and the profiles again if their files have changed.
pub async fn reload_settings(core: &CoreState) -> Result<(), Fault> {
    let (known, folder) = (core.settings(), core.paths.config.clone());
    let reading = core.job("reading the config", SHORT_JOB_TIMEOUT, move |off_loop| {
        Ok(known.reload(off_loop, &folder))
    });
    if let Some(settings) = reading.await? {
        for id in core.pane_ids() {
            core.pane_mut(id)?.apply_settings(&settings);
        }
        core.settings.replace(Arc::new(settings));
        core.emit(Event::SettingsChanged);
    }
    Ok(())
}

/// Points each pane's link to an SSH agent at this socket, or with none, at the one that it was opened with.
pub async fn link_ssh_agent(core: &CoreState, socket: Option<String>) -> Result<(), Fault> {
    let mut links = Vec::new();
    for pane in core.panes().iter() {
        let caller = pane.caller();
        if caller.env.contains_key(launch::SSH_AGENT_VARIABLE) {
            links.push((launch::pane_folder(&core.paths, pane.id()), caller));
        }
    }
    if links.is_empty() {
        return Ok(());
    }
    core.job(
        "linking the SSH agent",
        SHORT_JOB_TIMEOUT,
        move |off_loop| {
            for (folder, caller) in links {
                launch::link_ssh_agent(off_loop, &folder, &caller, socket.as_ref());
            }
            Ok(())
        },
    )
    .await
}
