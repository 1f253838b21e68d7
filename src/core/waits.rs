//! Does for the gates what they cannot: runs their checks, and tells them of other panes.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::Core;
use super::commands::find;
use super::job::{BRIEF, DONE, Step, job};
use super::pane::Pane;
use crate::gate::{Checked, Cue};
use crate::protocol::{
    Await, Fault, Moment, Otherwise, Outcome, PaneId, RUN_VARIABLE, ShellCheck, Source, When,
};
use crate::system::{OffLoop, check, shell};

/// Covers ending a check that has run out of time.
const ENDING: Duration = Duration::from_secs(5);

/// What the cue of an order for this pane waits for.
pub fn of_order(
    core: &Core,
    own: PaneId,
    when: &When,
    source: Source,
) -> Result<Vec<Await>, Fault> {
    let mut waits = Vec::new();
    if let Some(time) = when.time {
        // A time that was meant in another zone than this machine's is a fixed moment.
        let offset = time
            .offset
            .filter(|offset| *offset == core.clock.offset_at(time.seconds));
        waits.push(Await::Time(Moment { offset, ..time }));
    }
    if let Some(other) = &when.after {
        let other = core.panes.get(find(core, other)?)?;
        let (id, name) = (other.spec.id, other.spec.name.clone());
        if leads_to(core, id, own) {
            return Err(Fault::Refused(format!(
                "waiting for {name} would have this pane wait for itself"
            )));
        }
        if other.run.tracker.profile().is_none() && crate::agent::is_shell(&other.spec.command) {
            return Err(Fault::Refused(format!(
                "{name} is a shell, so cuebar cannot tell when it has finished"
            )));
        }
        waits.push(Await::Pane { id, name });
    }
    if let Some(command) = &when.check {
        if command.trim().is_empty() || command.contains('\0') {
            return Err(Fault::refused("the check is no command"));
        }
        // A script hears of the failure. A person would have to write their text again.
        let otherwise = if source == Source::CommandLine {
            Otherwise::Cancel
        } else {
            Otherwise::Pause
        };
        waits.push(Await::Check(ShellCheck {
            command: command.clone(),
            seconds: ShellCheck::USUAL_SECONDS,
            otherwise,
        }));
    }
    waits.extend(when.person.then_some(Await::Person));
    Ok(waits)
}

/// Whether `from` is `to`, or waits for it, directly or through others.
fn leads_to(core: &Core, from: PaneId, to: PaneId) -> bool {
    let (mut seen, mut left) = (BTreeSet::new(), vec![from]);
    while let Some(id) = left.pop() {
        let Some(pane) = core.panes.get(id).ok().filter(|_| seen.insert(id)) else {
            continue;
        };
        let waits = pane.gate.queued().flat_map(|cue| &cue.waits);
        left.extend(waits.filter_map(|wait| match wait {
            Await::Pane { id, .. } => Some(*id),
            _ => None,
        }));
    }
    seen.contains(&to)
}

enum Finish {
    Well,
    Badly(String),
    Never(String),
}

pub fn follow_other_panes(core: &mut Core) {
    let awaited = |pane: &Pane| {
        let others = pane.gate.queued().filter_map(Cue::awaited_pane);
        others
            .map(|other| (pane.spec.id, other))
            .collect::<Vec<_>>()
    };
    for (id, other) in core.panes.iter().flat_map(awaited).collect::<BTreeSet<_>>() {
        let Some(finish) = finish_of(core, other) else {
            continue;
        };
        let Ok(pane) = core.panes.get_mut(id) else {
            continue;
        };
        let mut gate = pane.gate.awaiting();
        match finish {
            Finish::Well => gate.pane_finished(other),
            Finish::Badly(why) => gate.pane_failed(other, &why, false),
            Finish::Never(why) => gate.pane_failed(other, &why, true),
        }
        pane.run.observe_by(core.now);
    }
}

fn finish_of(core: &Core, id: PaneId) -> Option<Finish> {
    let Ok(pane) = core.panes.get(id) else {
        let may_return = core.closing || core.panes.any_opening() || core.earlier.is_on_offer(id);
        return (!may_return)
            .then(|| Finish::Never("the pane that it waited for has closed".into()));
    };
    let (agent, name) = (pane.run.tracker.seen(), &pane.spec.name);
    if pane.gate.is_set_aside() || pane.stopping || pane.spec.setup.is_some() || pane.is_starting {
        return None;
    }
    match pane.run.exit() {
        // A program that is no agent has finished well when it exits with 0.
        Some((0, _)) if agent.profile.is_none() => return Some(Finish::Well),
        Some((code, _)) => return Some(Finish::Never(format!("{name} exited with {code}"))),
        None if !agent.status.waits() || agent.guessed || pane.gate.in_flight().is_some() => {
            return None;
        }
        None => {}
    }
    let goes_on = pane.gate.has_cues() && pane.gate.paused().is_none();
    if let Some(state) = pane.miss_since_last_turn().filter(|_| !goes_on) {
        return Some(Finish::Badly(format!(
            "the last cue of {name} ended as {state}"
        )));
    }
    match agent.turns.last.as_ref()?.outcome {
        Outcome::Completed => (!pane.gate.has_cues()).then_some(Finish::Well),
        Outcome::Limit if core.continues_after_limit() => None,
        _ if goes_on => None,
        outcome => Some(Finish::Badly(format!(
            "the turn of {name} did not complete ({outcome})"
        ))),
    }
}

pub fn run_check(core: &mut Core, id: PaneId, run: u64, check: ShellCheck) -> Step {
    let pane = core.panes.get_mut(id)?;
    let leash = check::Leash::default();
    let is_dropped = leash.is_dropped();
    pane.check = Some((run, leash));
    let (name, folder) = (pane.spec.name.clone(), pane.spec.folder().to_owned());
    let (caller, token) = (Arc::clone(&pane.caller), pane.run.token.clone());
    let limit = Duration::from_secs(check.seconds);
    let work = move |off_loop: &OffLoop| {
        let mut command = shell::command(
            &check.command,
            &shell::Place::find(off_loop, name, folder),
            &caller,
        );
        command.env(RUN_VARIABLE, token);
        check::run(off_loop, command, limit, is_dropped)
    };
    job(
        "the check",
        limit + BRIEF + ENDING,
        work,
        move |core, ran| {
            let fresh = core.next_cue();
            let pane = core.panes.get_mut(id)?;
            if pane.check.take_if(|check| check.0 == run).is_none() {
                return DONE;
            }
            let checked = match ran {
                Ok(check::Ran { failure: None, .. }) => Checked::Passed,
                Ok(check::Ran {
                    failure: Some(how),
                    output,
                }) => Checked::Failed { how, output },
                Err(Fault::ShuttingDown) => return DONE,
                Err(fault) => Checked::Failed {
                    how: "did not run".into(),
                    output: fault.to_string(),
                },
            };
            pane.gate.awaiting().checked(run, checked, fresh);
            pane.run.observe_by(core.now);
            DONE
        },
    )
}

pub fn continue_at_reset(core: &mut Core, id: PaneId) -> Step {
    let cue = core.next_cue();
    let pane = core.panes.get_mut(id)?;
    pane.check_running()?;
    pane.run.observe_by(core.now);
    pane.gate.awaiting().continue_at_reset(cue).and(DONE)
}
