//! Opens, restores and restarts panes.

use std::collections::VecDeque;
use std::sync::Arc;

use super::commands::answer;
use super::job::{BRIEF, DONE, Step, after, job};
use super::pane::{Pane, Run, whereabouts};
use super::{Core, Event, Origin, ending, orders, upkeep, worktrees};
use crate::agent;
use crate::agent::CueText;
use crate::gate::Cause;
use crate::protocol::{
    Answer, Caller, Fault, Open, Opened, Order, PaneId, PaneRef, Program, Restored, Source, What,
};
use crate::system::launch::{Launch, Spec};
use crate::system::{find_program, running};
use crate::term::Size;

const DETACHED: Size = Size {
    cols: 120,
    rows: 36,
};

pub fn open(core: &mut Core, open: Open, origin: Origin) -> Step {
    let reloaded = upkeep::reload_settings(core);
    after(core, reloaded, move |core, _| {
        if let Some(problem) = core
            .settings
            .config_problem
            .clone()
            .filter(|_| !origin.shows_problems)
        {
            return Err(Fault::Refused(problem));
        }
        if open.profile.is_some() || core.settings.profiles.for_command(&open.command).is_some() {
            return open_known(core, open, origin);
        }
        open_unknown(core, open, origin)
    })
}

/// A script that ends by handing its arguments to an agent is opened as that agent.
fn open_unknown(core: &mut Core, open: Open, origin: Origin) -> Step {
    let (settings, caller) = (Arc::clone(&core.settings), Arc::clone(&origin.caller));
    let (command, cwd) = (open.command.clone(), open.cwd.clone());
    let read = move |off_loop: &_| {
        let script = running::script_of(off_loop, &command, &cwd, &caller.env);
        Ok(script.and_then(|script| {
            let inner = [&agent::last_command(&script)?, &command[1..]].concat();
            Some(settings.profiles.for_command(&inner)?.name.clone())
        }))
    };
    job("reading the program", BRIEF, read, move |core, profile| {
        let profile = profile?;
        open_known(core, Open { profile, ..open }, origin)
    })
}

fn open_known(core: &mut Core, open: Open, origin: Origin) -> Step {
    let profile = spec_for(core, &open)?.profile;
    if let Some(prompt) = &open.prompt {
        let text = orders::clean(prompt)?;
        if let Some(name) = profile {
            let profile = core.settings.profiles.named(&name)?;
            CueText::check(&text, &profile).map_err(Fault::Refused)?;
        }
    }
    let Some(branch) = open.worktree.clone() else {
        return open_here(core, open, None, origin);
    };
    let caller = Arc::clone(&origin.caller);
    worktrees::prepare(
        core,
        &open.clone(),
        branch,
        caller,
        move |core, cwd, setup| open_here(core, Open { cwd, ..open }, setup, origin),
    )
}

fn open_here(core: &mut Core, open: Open, setup: Option<String>, origin: Origin) -> Step {
    let spec = Spec {
        setup,
        ..spec_for(core, &open)?
    };
    let id = spec.id;
    core.counters.pane = id.0;
    let added = add_pane(core, spec, &origin, false);
    after(core, added, move |core, added| {
        if let Some(prompt) = open.prompt.filter(|_| added.is_ok()) {
            let source = if origin.shows_problems {
                Source::Click
            } else {
                Source::CommandLine
            };
            let order = Order::new(vec![PaneRef::Id(id)], What::Text(prompt), source);
            core.drive(None, |core| orders::send(core, order));
        }
        answer(added?)
    })
}

/// Starts the program of a pane whose setup is over.
pub fn start(core: &mut Core, id: PaneId) -> Step {
    let pane = core.panes.get_mut(id)?;
    pane.check_not_stopping()?;
    if std::mem::replace(&mut pane.is_starting, true) {
        return DONE;
    }
    let spec = Spec {
        setup: None,
        ..pane.spec.clone()
    };
    let (caller, size) = (Arc::clone(&pane.caller), pane.run.wanted_size());
    let launched = launch(core, spec, caller, size, false, move |core, spec, run| {
        let pane = core.panes.get_mut(id)?;
        pane.check_not_stopping()?;
        pane.spec = Spec {
            name: pane.spec.name.clone(),
            ..spec
        };
        pane.replace_run(run);
        pane.gate.start_afresh();
        DONE
    });
    after(core, launched, move |core, launched| {
        let pane = core.panes.get_mut(id)?;
        pane.is_starting = false;
        pane.workplace.stale = true;
        if let Err(fault) = &launched {
            pane.spec.setup = None;
            pane.gate.set_aside("the program did not start");
            pane.fail_to_start(&fault.to_string());
            pane.notify(&fault.to_string(), core.now);
        }
        answer(launched?)
    })
}

pub fn shell(core: &mut Core, id: PaneId, origin: Origin) -> Step {
    let pane = core.panes.get(id)?;
    let shell = origin
        .caller
        .env
        .get("SHELL")
        .filter(|shell| !shell.is_empty());
    let beside = Open {
        command: vec![shell.map_or("/bin/sh", String::as_str).into()],
        cwd: pane.spec.folder().into(),
        ..Open::default()
    };
    open(core, beside, origin)
}

fn spec_for(core: &Core, open: &Open) -> Result<Spec, Fault> {
    core.panes.check_room()?;
    let profiles = &core.settings.profiles;
    let profile = match &open.profile {
        Some(name) => Some(profiles.named(name)?),
        None => profiles.for_command(&open.command),
    };
    let program = open
        .command
        .first()
        .and_then(|word| word.rsplit('/').next());
    let name = match &open.name {
        Some(name) => core.panes.check_name(name, None).map(|()| name.clone())?,
        None => core.panes.free_name(
            profile
                .as_ref()
                .map_or(program.unwrap_or_default(), |profile| &profile.name),
        ),
    };
    Ok(Spec {
        id: PaneId(core.counters.pane + 1),
        name,
        command: open.command.clone(),
        cwd: open.cwd.clone(),
        profile: profile.map(|profile| profile.name.clone()),
        size: open.size,
        conversation: None,
        agent_folder: None,
        moved_to: None,
        guest: None,
        wrapper_words: None,
        account: None,
        account_seen: None,
        untraced: false,
        forked_from: None,
        setup: None,
        stopped: false,
    })
}

fn add_pane(core: &mut Core, spec: Spec, origin: &Origin, again: bool) -> Step {
    core.panes.check_room()?;
    let asked = spec.size.map(|(cols, rows)| Size { cols, rows });
    let size = origin
        .room
        .or(asked)
        .or(origin.room_elsewhere)
        .unwrap_or(DETACHED);
    let (caller, is_errand) = (Arc::clone(&origin.caller), origin.is_errand);
    launch(
        core,
        spec,
        Arc::clone(&caller),
        size,
        again,
        move |core, spec, run| {
            let opened = Answer::Opened(Opened {
                pane: spec.id,
                name: spec.name.clone(),
            });
            let is_one_shot =
                spec.profile.is_none() && core.settings.profiles.is_one_shot(&spec.command);
            let mut pane = Pane::new(spec, caller, run);
            pane.is_one_shot = is_one_shot || is_errand;
            pane.closes_when_done = is_errand;
            // A new agent in a worktree takes over what closed panes have left there.
            if !again && pane.spec.profile.is_some() {
                for setback in super::unfinished::take(core, &pane.spec.cwd, false) {
                    if !matches!(setback.cause, Cause::Exit | Cause::Setup | Cause::Pause) {
                        pane.gate.record_mut().add(setback);
                    }
                }
            }
            core.panes.insert(pane);
            core.events.push(Event::Reordered(core.panes.ids()));
            answer(opened)
        },
    )
}

/// Starts a run, and has `adopt` put it in its pane.
fn launch(
    core: &mut Core,
    spec: Spec,
    caller: Arc<Caller>,
    size: Size,
    again: bool,
    adopt: impl FnOnce(&mut Core, Spec, Run) -> Step + 'static,
) -> Step {
    if core.closing {
        return Err(Fault::ShuttingDown);
    }
    let (id, launcher, settings) = (
        spec.id,
        Arc::clone(&core.launcher),
        Arc::clone(&core.settings),
    );
    core.panes.begin_opening(id, &spec.name);
    let launch = Launch {
        spec,
        caller,
        settings,
        size,
        again,
    };
    job(
        "starting the program",
        BRIEF,
        move |off_loop| launcher.launch(off_loop, launch),
        move |core, launched| {
            core.panes.end_opening(id);
            let hooks = std::mem::take(&mut core.early_hooks);
            let adopted = launched.and_then(|launched| {
                if core.closing {
                    return Err(Fault::ShuttingDown);
                }
                let descriptor = launched.pty.descriptor();
                let (spec, run) = Run::new(
                    launched,
                    core.settings.config.history_lines,
                    &core.palette,
                    core.now,
                );
                let adopted = adopt(core, spec, run)?;
                core.events
                    .extend(descriptor.map(|descriptor| Event::Started(id, descriptor)));
                // It may have exited before it was known.
                core.panes.get_mut(id)?.reap(core.now);
                Ok(adopted)
            });
            for (token, record) in hooks {
                core.hook(token, record, core.now);
            }
            adopted
        },
    )
}

/// The copy starts as the pane would after a restart, so it has the same flags and account.
pub fn fork(core: &mut Core, id: PaneId, name: Option<String>, origin: Origin) -> Step {
    let pane = core.panes.get(id)?;
    let (own, profile) = (&pane.spec.name, pane.run.tracker.profile());
    if profile.is_none_or(|profile| profile.launch.fork.is_empty()) {
        let why = format!("{own} runs no agent that can start with a copy of a conversation");
        return Err(Fault::Refused(why));
    }
    let (mut spec, caller) = whereabouts::to_restart(pane);
    spec.forked_from = spec.conversation.take().or(spec.forked_from);
    if spec.forked_from.is_none() {
        let why = format!("{own} has no conversation to fork yet; send it a prompt first");
        return Err(Fault::Refused(why));
    }
    spec.name = match name {
        Some(name) => core.panes.check_name(&name, None).map(|()| name)?,
        None => core.panes.free_name(own),
    };
    core.counters.pane += 1;
    spec.id = PaneId(core.counters.pane);
    add_pane(core, spec, &Origin { caller, ..origin }, true)
}

/// A restart that waited at the gate happens only if the agent can come back with its conversation.
pub fn restart_if_harmless(core: &mut Core, id: PaneId) -> Step {
    let pane = core.panes.get(id)?;
    let can_resume = pane
        .run
        .tracker
        .profile()
        .is_some_and(|profile| !profile.launch.resume.is_empty());
    let (is_lost, (spec, caller)) = (
        can_resume && pane.spec.untraced,
        whereabouts::to_restart(pane),
    );
    let shell = pane
        .run
        .pid()
        .zip(pane.run.group())
        .filter(|(shell, group)| shell != group);
    let check = move |off_loop: &_| {
        let jobs = shell.map_or(Vec::new(), |(shell, group)| {
            crate::system::processes::other_jobs(off_loop, shell, group)
        });
        anyhow::ensure!(
            jobs.is_empty(),
            "a restart would also end what its shell runs: {}",
            jobs.join(", ")
        );
        anyhow::ensure!(
            !is_lost,
            "the agent has not shown which conversation it has, so a restart would lose it"
        );
        crate::system::pty::check(off_loop, &spec.command, &spec.cwd, &caller.env)
    };
    job(
        "looking for the program",
        BRIEF,
        check,
        move |core, found| {
            let pane = core.panes.get_mut(id)?;
            pane.run.observe_by(core.now);
            // The person may have begun something meanwhile.
            let is_calm = pane.run.tracker.seen().status.waits()
                && pane.run.tracker.seen().input == agent::InputBox::Empty
                && !pane.gate.is_typing();
            match found {
                Ok(_) if is_calm => return restart(core, id),
                Ok(_) => pane.gate.restart_later(),
                Err(fault) => pane.gate.refuse_restart(&fault.to_string()),
            }
            DONE
        },
    )
}

pub fn restart(core: &mut Core, id: PaneId) -> Step {
    let pane = core.panes.get_mut(id)?;
    pane.check_not_stopping()?;
    if pane.is_starting {
        return DONE;
    }
    pane.gate.set_aside("the pane was restarted");
    whereabouts::drop_departed_guest(pane);
    let stopping = ending::stop(core, &[id]);
    let relaunched = after(core, stopping, move |core, _| {
        let pane = core.panes.get(id)?;
        let (spec, caller) = whereabouts::to_restart(pane);
        let size = pane.run.wanted_size();
        launch(core, spec, caller, size, true, move |core, _, run| {
            let pane = core.panes.get_mut(id)?;
            pane.replace_run(run);
            whereabouts::tell_of_loss(pane, core.now);
            DONE
        })
    });
    after(core, relaunched, move |core, relaunched| {
        if core.closing {
            ending::close(core, id);
        } else {
            core.panes
                .get_mut(id)?
                .end_restart(relaunched.is_ok(), core.now);
        }
        answer(relaunched?)
    })
}

/// A restore that is under way. The panes open one by one, so that they keep their order.
struct Restore {
    left: VecDeque<PaneId>,
    origin: Origin,
    opened: Vec<(PaneId, String)>,
    faults: Vec<String>,
    /// The person has agreed to another endpoint or account.
    has_consent: bool,
    notes: Vec<String>,
    need_consent: Vec<PaneId>,
}

pub fn restore(core: &mut Core, chosen: &[PaneRef], has_consent: bool, origin: Origin) -> Step {
    let mut left: VecDeque<PaneId> = chosen
        .iter()
        .map(|pane| core.earlier.find(pane))
        .collect::<Result<_, _>>()?;
    if chosen.is_empty() {
        left.extend(
            core.earlier
                .offers()
                .iter()
                .filter(|pane| !pane.superseded)
                .map(|pane| pane.id),
        );
    }
    let origin = Origin {
        room: None,
        room_elsewhere: origin.room.or(origin.room_elsewhere),
        ..origin
    };
    restore_next(
        core,
        Restore {
            left,
            origin,
            opened: Vec::new(),
            faults: Vec::new(),
            has_consent,
            notes: Vec::new(),
            need_consent: Vec::new(),
        },
    )
}

fn restore_next(core: &mut Core, mut restore: Restore) -> Step {
    let Some(id) = restore.left.pop_front() else {
        return answer(Answer::Restored(Restored {
            opened: restore.opened,
            faults: restore.faults,
            need_consent: restore.need_consent,
            notes: restore.notes,
        }));
    };
    let Some(saved) = core.earlier.take(id) else {
        return restore_next(core, restore);
    };
    let mut spec = saved.spec.clone();
    spec.name = core.panes.free_name(&spec.name);
    spec.stopped = false;
    if restore.has_consent {
        spec.account = None;
        spec.account_seen = None;
    }
    let added = add_pane(core, spec, &restore.origin, true);
    after(core, added, move |core, added| {
        match added.and_then(|_| core.panes.get_mut(id)) {
            Ok(pane) => {
                restore.opened.push((id, pane.spec.name.clone()));
                let note = whereabouts::tell_of_loss(pane, core.now);
                restore
                    .notes
                    .extend(note.map(|note| format!("{}: {note}", pane.spec.name)));
                let is_queued = |id| saved.queue.iter().any(|cue| cue.id == id);
                pane.reading = super::notes::restored(saved.reading, is_queued);
                pane.gate.restore(
                    saved.queue,
                    saved.held,
                    saved.in_flight,
                    saved.record,
                    &core.clock,
                );
                if saved.awaits_review {
                    pane.announce("lost its review when the server ended", core.now);
                }
                if pane.run.exit().is_some() && pane.spec.setup.is_none() {
                    pane.gate
                        .agent_left("the agent exited", pane.run.tracker.seen());
                }
            }
            Err(fault) => {
                if matches!(fault, Fault::OtherAccount(_)) {
                    restore.need_consent.push(id);
                }
                restore
                    .faults
                    .push(format!("cannot restore {}: {fault}", saved.spec.name));
                core.earlier.put_back(saved);
            }
        }
        core.earlier.announce(&mut core.events);
        restore_next(core, restore)
    })
}

/// The installed agents, then the demo, then the person's shell.
pub fn find_programs(core: &mut Core, origin: Origin) -> Step {
    let settings = Arc::clone(&core.settings);
    let own = core.program.to_string_lossy().into_owned();
    let find = move |off_loop: &_| {
        let Caller { env, cwd, .. } = &*origin.caller;
        let is_installed =
            |program: &&String| find_program(off_loop, program, env.get("PATH"), cwd).is_some();
        let installed = settings.profiles.all().iter().filter_map(|profile| {
            let program = profile.programs.iter().find(is_installed)?;
            Some((profile.title.clone(), vec![program.clone()]))
        });
        let shell = env.get("SHELL").map_or("/bin/sh", String::as_str);
        let others = [
            ("Demo agent".into(), vec![own, "demo-agent".into()]),
            ("Shell".into(), vec![shell.into()]),
        ];
        Ok(installed
            .chain(others)
            .map(|(title, command)| Program { title, command })
            .collect())
    };
    job("looking for agents", BRIEF, find, |_, programs| {
        answer(Answer::Programs(programs?))
    })
}
