//! Where each command goes.

use std::sync::Arc;

use super::job::{BRIEF, DONE, Progress, Step, after, job};
use super::{Core, Event, Origin, conversation, ending, opening, orders, upkeep};
use crate::protocol::{Answer, Command, Fault, PaneCommand, PaneId, PaneRef, Source};
use crate::system::{cue_log, images, launch};

pub fn carry_out(core: &mut Core, command: Command, origin: Origin) -> Step {
    match command {
        Command::Open(open) => opening::open(core, open, origin),
        Command::Send(order) => orders::send(core, order),
        Command::Pane(pane, command) => {
            let id = find(core, &pane)?;
            on_pane(core, id, command, origin)
        }
        Command::List => {
            for id in core.panes.ids() {
                observe(core, id)?;
            }
            answer(Answer::Panes(
                core.panes.iter().map(|pane| pane.state().info).collect(),
            ))
        }
        Command::FindPrograms => opening::find_programs(core, origin),
        Command::ListRestorable => answer(Answer::Restorable(core.earlier.offers())),
        Command::Restore(chosen) => opening::restore(core, &chosen, false, origin),
        Command::RestoreAnyway(chosen) => opening::restore(core, &chosen, true, origin),
        Command::ListUnagreed(folder) => super::consent::list_unagreed(core, folder),
        Command::Repository(folder, command) => super::worktrees::carry_out(core, folder, command),
        Command::Hosts | Command::Host(..) | Command::On(..) => Err(Fault::refused(
            "a machine does not pass commands on to others",
        )),
        Command::Agree(texts) => super::consent::agree(core, texts),
        Command::Forget(chosen) => {
            let mut ids = chosen
                .iter()
                .map(|pane| core.earlier.find(pane))
                .collect::<Result<Vec<_>, _>>()?;
            if chosen.is_empty() {
                ids.extend(core.earlier.offers().iter().map(|pane| pane.id));
            }
            core.earlier.forget(&ids, &mut core.events);
            core.drive(None, super::changes::remove_unused_snapshots);
            DONE
        }
    }
}

pub fn answer(answer: Answer) -> Step {
    Ok(Progress::Done(answer))
}

pub fn find(core: &Core, pane: &PaneRef) -> Result<PaneId, Fault> {
    match pane {
        PaneRef::Id(id) => core.panes.get(*id).map(|_| *id),
        PaneRef::Name(name) => core.panes.named(name).ok_or_else(|| {
            if core.earlier.has_name(name) {
                return Fault::NotRestored(name.clone());
            }
            let open = core
                .panes
                .iter()
                .map(|pane| pane.spec.name.clone())
                .collect();
            Fault::NoSuchPane {
                name: name.clone(),
                open,
            }
        }),
    }
}

/// Brings a pane's state up to date with what its program has written.
pub fn observe(core: &mut Core, id: PaneId) -> Result<(), Fault> {
    core.panes.get_mut(id)?.run.observe_if_behind(core.now);
    core.step_pane(id);
    Ok(())
}

fn on_pane(core: &mut Core, id: PaneId, command: PaneCommand, origin: Origin) -> Step {
    let now = core.now;
    let pane = core.panes.get_mut(id)?;
    match command {
        PaneCommand::Read { history: false } => {
            return answer(Answer::Text(pane.run.terminal.text(false)));
        }
        PaneCommand::Read { history: true } => {
            let copy = pane.run.terminal.copy_text();
            return job(
                "reading the history",
                BRIEF,
                |_| Ok(copy.text()),
                |_, text| answer(Answer::Text(text?)),
            );
        }
        PaneCommand::Turns(query) => return conversation::turns(core, id, query),
        PaneCommand::Fork { name } => return opening::fork(core, id, name, origin),
        PaneCommand::Changes(it) => return super::changes::carry_out(core, id, it, origin),
        PaneCommand::Explain => return answer(Answer::Explained(pane.explain(now))),
        PaneCommand::Capture => return answer(Answer::Captured(pane.capture(now))),
        PaneCommand::Observe => return observe(core, id).and(DONE),
        PaneCommand::Rescan { commands } => return upkeep::rescan(core, id, commands),
        PaneCommand::Restart => return opening::restart(core, id),
        PaneCommand::Land(command) => return super::landing::carry_out(core, id, command),
        PaneCommand::ReviewWith(reviewer) => {
            return super::review::begin(core, id, reviewer, origin);
        }
        PaneCommand::Findings(read) => return super::review::settle(core, id, read),
        PaneCommand::SawTurns(time) => Arc::make_mut(&mut pane.reading).saw_turns = time,
        PaneCommand::FetchHistory => {}
        PaneCommand::Upload { ending, data } => {
            let folder = launch::pane_folder(&core.paths, id);
            let store = move |off_loop: &_| images::store(off_loop, &folder, &ending, &data);
            return job("storing the image", BRIEF, store, |_, path| {
                answer(Answer::Text(path?))
            });
        }
        PaneCommand::Log => {
            let (paths, name) = (core.paths.clone(), pane.spec.name.clone());
            let read = move |off_loop: &_| {
                let mut entries = cue_log::read(off_loop, &paths);
                entries.retain(|entry| entry.receipt.pane == name);
                Ok(entries)
            };
            return job("reading the log", BRIEF, read, |_, entries| {
                answer(Answer::Log(entries?))
            });
        }
        PaneCommand::Shell => return opening::shell(core, id, origin),
        PaneCommand::Continue if super::pane::setup::has_failed(pane) => {
            return opening::start(core, id);
        }
        PaneCommand::Stop => {
            let stopping = ending::stop(core, &[id])?;
            return after(core, Ok(stopping), move |core, spared| {
                ending::close_and_offer(core, id);
                answer(spared?)
            });
        }
        PaneCommand::Cancel(cue) => {
            if let (0, Some(cue)) = (pane.gate.cancel(cue, "you cancelled it"), cue) {
                return Err(Fault::CueGone(cue));
            }
        }
        PaneCommand::Withdraw(cues, why) => pane.gate.withdraw(&cues, &why),
        PaneCommand::EditCue(cue, text, when) => {
            let payload = orders::payload(pane, &orders::clean(&text)?)?;
            let waits = when
                .map(|when| super::waits::of_order(core, id, &when, Source::Click))
                .transpose()?;
            core.panes.get_mut(id)?.gate.edit(cue, payload, waits)?;
        }
        PaneCommand::MoveCue(cue, place) => pane.gate.reorder(cue, place)?,
        PaneCommand::Pause => pane.gate.pause(),
        PaneCommand::Resume => {
            pane.resume();
            let folder = pane.spec.folder().to_owned();
            super::unfinished::take(core, &folder, true);
        }
        PaneCommand::GoOn(cue, seen) => pane.gate.awaiting().go_on(cue, seen)?,
        PaneCommand::ContinueAtReset => return super::waits::continue_at_reset(core, id),
        PaneCommand::Retry => {
            pane.check_running()?;
            let cue = core.next_cue();
            core.panes.get_mut(id)?.gate.retry(cue)?;
        }
        PaneCommand::SendNow => pane.send_now(now)?,
        // What is typed at any other program may be a password.
        PaneCommand::Park(_) if pane.run.tracker.profile().is_none() => {}
        PaneCommand::Park(text) => pane.gate.park(&text),
        PaneCommand::InsertHeld => pane.insert_held(now)?,
        PaneCommand::DiscardHeld => drop(pane.gate.take_held()),
        PaneCommand::Continue => pane.run.wake(now),
        PaneCommand::Rename(name) => {
            core.panes.check_name(&name, Some(id))?;
            core.panes.get_mut(id)?.spec.name = name;
        }
        PaneCommand::Move(place) => {
            core.panes.move_to(id, place);
            core.events.push(Event::Reordered(core.panes.ids()));
        }
    }
    core.panes.get_mut(id)?.run.observe_by(now);
    DONE
}
