//! Stops and closes panes, and shuts the core down.

use std::sync::Arc;
use std::time::Duration;

use super::commands::answer;
use super::job::{BRIEF, DONE, Step, after, job};
use super::{Core, Event};
use crate::agent::Payload;
use crate::gate::Cue;
use crate::protocol::{Answer, PaneId, Source};
use crate::system::launch;
use crate::system::processes::end_families;

/// Covers every grace that a program is given.
const STOPPING: Duration = Duration::from_secs(20);

/// Ends the panes' processes, the gentlest way first. The panes are left stopping.
pub fn stop(core: &mut Core, ids: &[PaneId]) -> Step {
    let profiles = core.settings.profiles.all();
    let spared: Vec<String> = profiles
        .iter()
        .flat_map(|profile| profile.launch.shared.clone())
        .collect();
    let mut families = Vec::new();
    for &id in ids {
        let pane = core.panes.get_mut(id)?;
        pane.check_not_stopping()?;
        pane.stopping = true;
        if !pane.gate.is_set_aside() {
            pane.gate.cancel(None, "the pane was stopped");
            pane.gate.cut_turn_short("the pane was stopped");
        }
        pane.run.observe_by(core.now);
        core.step_pane(id);
        let exit = core
            .panes
            .get(id)?
            .exit_command()
            .map(|text| Cue::new(core.next_cue(), Payload::Text(text.into()), Source::Stop));
        let pane = core.panes.get_mut(id)?;
        let asked = exit.is_some_and(|cue| pane.gate.enqueue(vec![cue], true).is_ok());
        families.push(pane.family(spared.clone(), asked));
    }
    job(
        "stopping the program",
        STOPPING,
        move |off_loop| Ok(end_families(off_loop, &families)),
        |core, servers| {
            core.reap(core.now);
            let servers = servers?;
            if servers.is_empty() {
                return DONE;
            }
            answer(Answer::Text(format!(
                "left running, since other programs may use it: {}",
                servers.join(", ")
            )))
        },
    )
}

pub fn close(core: &mut Core, id: PaneId) {
    let Ok(pane) = core.panes.get_mut(id) else {
        return;
    };
    // A program that outlived its SIGKILL must not keep a cue from its receipt.
    pane.gate
        .agent_left("the pane was stopped", pane.run.tracker.seen());
    pane.run.observe_by(core.now);
    let kept = pane.kept_for_restore;
    core.step_pane(id);
    core.panes.remove(id);
    if !kept {
        core.events.push(Event::Save(id, None));
    }
    core.events.push(Event::Closed(id));
    core.drive(None, super::changes::remove_unused_snapshots);
    let paths = core.paths.clone();
    let remove = move |off_loop: &_| {
        launch::remove_pane_folder(off_loop, &paths, id);
        Ok(())
    };
    core.drive(None, |_| {
        job("removing the pane's folder", BRIEF, remove, |_, _| DONE)
    });
}

/// Closes a pane that the person has stopped, and keeps it on offer.
pub fn close_and_offer(core: &mut Core, id: PaneId) {
    let pane = core
        .panes
        .get(id)
        .ok()
        .filter(|pane| !pane.kept_for_restore);
    let Some(saved) = pane.and_then(super::Pane::as_stopped) else {
        return close(core, id);
    };
    core.earlier.put_back(saved.clone());
    close(core, id);
    core.events.push(Event::Save(id, Some(Arc::new(saved))));
    core.earlier.forget_oldest_stopped(&mut core.events);
}

pub fn shut_down(core: &mut Core) -> Step {
    if std::mem::replace(&mut core.closing, true) {
        return DONE;
    }
    let mut running = Vec::new();
    for id in core.panes.ids() {
        let pane = core.panes.get_mut(id)?;
        // One that is being stopped for good closes when that is over.
        if !pane.stopping || pane.gate.is_set_aside() {
            pane.keep_for_restore(core.now);
        }
        if !pane.stopping {
            running.push(id);
        }
    }
    if running.is_empty() {
        return DONE;
    }
    let stopping = stop(core, &running);
    after(core, stopping, move |core, _| {
        for id in running {
            close(core, id);
        }
        DONE
    })
}
