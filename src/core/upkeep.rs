//! The jobs that keep what is known of the panes and the settings fresh.

use std::sync::Arc;

use super::job::{BRIEF, DONE, Step, after, job};
use super::pane::{Need, whereabouts};
use super::{Catalog, Core, Event};
use crate::agent;
use crate::config::{Project, find_project_file};
use crate::git::{self, Git};
use crate::protocol::PaneId;
use crate::system::{OffLoop, Stamp, catalog, launch, release, running};

pub fn meet(core: &mut Core, id: PaneId, need: Need) -> Step {
    match need {
        Need::Files => read_files(core, id),
        Need::Checkout => {
            let read = read_checkouts(core, &[id]);
            let counted = after(core, read, move |core, _| super::changes::count(core, id));
            after(core, counted, move |core, _| {
                let pane = core.panes.get_mut(id)?;
                pane.workplace.reading = false;
                pane.workplace.lags_behind_turn &= pane.workplace.stale;
                pane.run.observe_by(core.now);
                DONE
            })
        }
        Need::Project => read_catalog(core, id, false),
        Need::Identity => identify(core, id),
        Need::Snapshot(edge, time) => super::changes::note_edge(core, id, edge, time),
        Need::Close => {
            super::ending::close(core, id);
            DONE
        }
        Need::Check(run, check, cue) => super::waits::run_check(core, id, run, check, cue),
        Need::Continuation => super::waits::continue_at_reset(core, id),
        Need::Restart => super::opening::restart_if_harmless(core, id),
        Need::Start => super::opening::start(core, id),
        Need::PullRequest => super::landing::poll(core, id),
        Need::Release => ask_release(core, id),
    }
}

pub fn rescan(core: &mut Core, id: PaneId, commands: bool) -> Step {
    if commands {
        core.panes.get_mut(id)?.workplace.stale = true;
    }
    read_catalog(core, id, commands)
}

fn read_files(core: &mut Core, id: PaneId) -> Step {
    let run = &core.panes.get(id)?.run;
    let Some((files, hints)) = run.files_to_read(core.now) else {
        return DONE;
    };
    let followers = Arc::clone(&files);
    let read = move |off_loop: &OffLoop| {
        // An earlier job that is stuck on the disk still has them.
        let mut followers = followers
            .try_lock()
            .map_err(|_| anyhow::anyhow!("the files are being read"))?;
        Ok(followers.catch_up(off_loop, &hints))
    };
    job(
        "reading the agent's files",
        BRIEF,
        read,
        move |core, found| {
            let now = core.now;
            core.guarded(id, now, |pane| {
                pane.run.take_found(&files, found.unwrap_or_default(), now)
            });
            DONE
        },
    )
}

/// Finds out where each pane works at this moment, and what is checked out there.
pub fn read_checkouts(core: &mut Core, ids: &[PaneId]) -> Step {
    let mut looked = DONE;
    for &id in ids {
        looked = after(core, looked, move |core, _| identify(core, id));
    }
    let ids = ids.to_vec();
    after(core, looked, move |core, _| ask_git(core, &ids))
}

fn ask_git(core: &mut Core, ids: &[PaneId]) -> Step {
    let panes = ids.iter().filter_map(|id| core.panes.get(*id).ok());
    let folders: Vec<_> = panes
        .map(|pane| (pane.spec.id, pane.spec.folder().to_owned()))
        .collect();
    let read = move |off_loop: &OffLoop| {
        let checkouts = folders
            .into_iter()
            .map(|(id, folder)| Ok((id, git::find_checkout(&Git::new(off_loop, folder))?)));
        checkouts.collect::<anyhow::Result<Vec<_>>>()
    };
    job("git", BRIEF, read, move |core, checkouts| {
        for (id, checkout) in checkouts? {
            if let Ok(pane) = core.panes.get_mut(id) {
                if pane.workplace.checkout != checkout {
                    // After a restore the pull request is known before the checkout is.
                    if pane.workplace.checkout.is_some() {
                        pane.workplace.pull = Default::default();
                    }
                    pane.workplace.changes = None;
                    pane.workplace.is_landed = false;
                }
                pane.workplace.checkout = checkout;
                pane.run.observe_by(core.now);
            }
        }
        DONE
    })
}

/// Reads the project's file if it has changed, and with `commands` the agent's commands and skills.
pub fn read_catalog(core: &mut Core, id: PaneId, commands: bool) -> Step {
    let pane = core.panes.get(id)?;
    let agent = pane
        .run
        .tracker
        .profile()
        .cloned()
        .zip(pane.run.values().cloned());
    let (cwd, known, settings) = (
        pane.spec.folder().to_owned(),
        Arc::clone(&pane.workplace.catalog),
        Arc::clone(&core.settings),
    );
    let last_read = pane.workplace.project_file.clone();
    let read = move |off_loop: &OffLoop| {
        let file = find_project_file(&cwd).map(|file| Stamp::of(off_loop, file));
        let is_same_file = last_read.as_ref() == Some(&file);
        if !commands && is_same_file {
            return Ok(None);
        }
        // The names of the agent's commands decide which of the project's may be used.
        let commands = match agent.filter(|_| commands || file.is_some()) {
            Some((profile, values)) => catalog::commands(off_loop, &profile, &values),
            None if commands => Vec::new(),
            None => known.commands.clone(),
        };
        if is_same_file && commands == known.commands {
            return Ok(None);
        }
        let taken: Vec<String> = commands
            .iter()
            .map(|command| command.text.clone())
            .collect();
        let project = Project::load(&cwd, &settings.config, &taken);
        Ok(Some((file, Arc::new(Catalog { commands, project }))))
    };
    job("reading the commands", BRIEF, read, move |core, read| {
        if let Some((file, catalog)) = read? {
            let pane = core.panes.get_mut(id)?;
            pane.workplace.project_file = Some(file);
            pane.workplace.catalog = catalog;
            pane.run.observe_by(core.now);
        }
        DONE
    })
}

/// Finds out what has a pane's terminal: which agent, if any, and in which folder.
fn identify(core: &mut Core, id: PaneId) -> Step {
    let pane = core.panes.get(id)?;
    let Some(group) = pane.run.group() else {
        return DONE;
    };
    let (settings, caller) = (Arc::clone(&core.settings), Arc::clone(&pane.caller));
    let (spec, token) = (pane.spec.clone(), pane.run.token.clone());
    let private = launch::pane_folder(&core.paths, id);
    let is_known = pane.run.tracker.profile().is_some();
    let look = move |off_loop: &OffLoop| {
        let sighting = running::look(off_loop, group, &settings.profiles, &private, &caller.env);
        let is_news = !is_known && sighting.as_ref().is_some_and(|it| it.agent.is_some());
        let passes_arguments = is_news
            && running::script_of(off_loop, &spec.command, &spec.cwd, &caller.env)
                .is_some_and(|script| agent::passes_arguments(&script));
        Ok((sighting, passes_arguments))
    };
    job("looking at the program", BRIEF, look, move |core, seen| {
        let (sighting, passes_arguments) = seen?;
        let pane = core.panes.get_mut(id)?;
        if let Some(sighting) = sighting.filter(|_| pane.run.token == token) {
            let before = pane.spec.clone();
            whereabouts::take_sighting(pane, sighting, passes_arguments, core.now);
            if pane.spec != before {
                pane.run.observe_by(core.now);
            }
        }
        DONE
    })
}

fn ask_release(core: &mut Core, id: PaneId) -> Step {
    let pane = core.panes.get(id)?;
    let Some(group) = pane.run.group() else {
        return DONE;
    };
    let (settings, caller) = (Arc::clone(&core.settings), Arc::clone(&pane.caller));
    let private = launch::pane_folder(&core.paths, id);
    let ask = move |off_loop: &OffLoop| {
        let sighting = running::look(off_loop, group, &settings.profiles, &private, &caller.env);
        Ok(sighting.and_then(|it| release::of_running(off_loop, &it.agent?)))
    };
    job(
        "asking the agent's version",
        BRIEF,
        ask,
        move |core, told| {
            let pane = core.panes.get_mut(id)?;
            if pane.run.group() == Some(group) {
                pane.misfit.release = told?;
                pane.run.observe_by(core.now);
            }
            DONE
        },
    )
}

pub fn reload_settings(core: &mut Core) -> Step {
    let (known, folder) = (Arc::clone(&core.settings), core.paths.config.clone());
    job(
        "reading the config",
        BRIEF,
        move |off_loop| Ok(known.reload(off_loop, &folder)),
        |core, fresh| {
            let Some(fresh) = fresh? else {
                return DONE;
            };
            core.settings = Arc::new(fresh);
            for id in core.panes.ids() {
                core.panes
                    .get_mut(id)?
                    .take_settings(&core.settings, core.now);
            }
            core.events.push(Event::SettingsChanged);
            DONE
        },
    )
}

pub fn link_ssh_agent(core: &mut Core, socket: Option<String>) -> Step {
    let has_agent = |pane: &&super::Pane| pane.caller.env.contains_key(launch::SSH_AGENT);
    let link = |pane: &super::Pane| {
        (
            launch::pane_folder(&core.paths, pane.spec.id),
            Arc::clone(&pane.caller),
        )
    };
    let links: Vec<_> = core.panes.iter().filter(has_agent).map(link).collect();
    if links.is_empty() {
        return DONE;
    }
    let relink = move |off_loop: &OffLoop| {
        for (folder, caller) in links {
            launch::link_ssh_agent(off_loop, &folder, &caller, socket.as_ref());
        }
        Ok(())
    };
    job("linking the SSH agent", BRIEF, relink, |_, _| DONE)
}
