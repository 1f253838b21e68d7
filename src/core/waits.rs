//! Does for the gates what they cannot: runs their checks, and tells them of other panes.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::commands::find;
use super::job::{BRIEF, DONE, Step, job};
use super::pane::Pane;
use super::{Core, Event};
use crate::gate::{Cause, Checked, Cue, Setback};
use crate::protocol::{
    Await, CheckResult, CheckRun, CueInfo, Fault, Logged, Moment, Otherwise, Outcome, PaneId,
    PauseReason, RUN_VARIABLE, Receipt, ShellCheck, Source, State, When,
};
use crate::system::{OffLoop, check, shell};

/// Covers ending a check that has run out of time.
const ENDING: Duration = Duration::from_secs(10);

const RECENT_CHECKS: usize = 5;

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
        if seen.insert(id) {
            left.extend(awaited_by(core, id));
        }
    }
    seen.contains(&to)
}

/// The panes that this one's cues wait for.
pub fn awaited_by(core: &Core, id: PaneId) -> Vec<PaneId> {
    let cues = core
        .panes
        .get(id)
        .into_iter()
        .flat_map(|pane| pane.gate.queued());
    let other = |wait: &Await| match wait {
        Await::Pane { id, .. } => Some(*id),
        _ => None,
    };
    cues.flat_map(|cue| &cue.waits).filter_map(other).collect()
}

enum Finish {
    Well,
    Badly(String),
    Never(String),
}

pub fn follow_other_panes(core: &mut Core) {
    let awaited = |pane: &Pane| {
        // After a restore the person first gets the chance to set the other pane going again.
        let is_judged = !pane.gate.is_paused_for(PauseReason::Restored);
        let others = pane
            .gate
            .queued()
            .filter(|_| is_judged)
            .filter_map(Cue::awaited_pane);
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
    let (record, name) = (pane.gate.record(), &pane.spec.name);
    let state = pane.published_state();
    // A failed setup may be run again, and a pane that is being stopped is about to close.
    if matches!(state, State::NeedsYou | State::Working | State::Waiting)
        || pane.stopping
        || pane.gate.is_set_aside()
    {
        return None;
    }
    match pane.run.exit() {
        // A program that is no agent has finished well when it exits with 0.
        Some((0, _)) if pane.run.tracker.profile().is_none() => return Some(Finish::Well),
        Some((code, _)) => return Some(Finish::Never(format!("{name} exited with {code}"))),
        None => {}
    }
    // It was on its way to going on when the server ended, as after a usage limit.
    if pane.gate.is_paused_for(PauseReason::Restored) {
        return None;
    }
    let is_final = |setback: &&Setback| match &setback.cause {
        Cause::Cue(_) | Cause::Stop | Cause::Turn(_) => true,
        Cause::Check(failure) => !failure.is_queued(),
        _ => false,
    };
    if let Some(setback) = record.setbacks().iter().find(is_final) {
        return Some(Finish::Badly(format!("in {name}, {}", setback.detail)));
    }
    if let Some(state) = record.missed_cue() {
        return Some(Finish::Badly(format!(
            "the last cue of {name} ended as {state}"
        )));
    }
    // With cues left, as at a failed check, it can still finish well.
    let is_done = record.last_outcome() == Some(Outcome::Completed) && !pane.gate.has_cues();
    is_done.then_some(Finish::Well)
}

/// `cue` is the cue that waits for the check.
pub fn run_check(core: &mut Core, id: PaneId, run: u64, check: ShellCheck, cue: CueInfo) -> Step {
    let pane = core.panes.get_mut(id)?;
    let leash = check::Leash::default();
    let is_dropped = leash.is_dropped();
    pane.check = Some((run, leash));
    let (name, folder) = (pane.spec.name.clone(), pane.spec.folder().to_owned());
    let (caller, token) = (Arc::clone(&pane.caller), pane.run.token.clone());
    let (limit, began) = (Duration::from_secs(check.seconds), core.now);
    let (text, server, program) = (
        check.command.clone(),
        core.paths.run.clone(),
        core.program.clone(),
    );
    let mut receipt = Receipt {
        pane: name.clone(),
        cue,
    };
    let work = move |off_loop: &OffLoop| {
        let mut command = shell::command(
            &text,
            &crate::git::shell_place(off_loop, name, folder),
            &caller,
        );
        command
            .env(RUN_VARIABLE, token)
            .env("CUEBAR_SERVER", server);
        check::run(off_loop, command, &program, limit, is_dropped)
    };
    job(
        "the check",
        limit + BRIEF + ENDING,
        work,
        move |core, ran| {
            let fresh = core.next_cue();
            let pane = core.panes.get_mut(id).ok();
            let is_wanted =
                |pane: &&mut Pane| pane.check.as_ref().is_some_and(|check| check.0 == run);
            let pane = pane.filter(is_wanted);
            let checked = match ran {
                Err(Fault::ShuttingDown) => None,
                _ if pane.is_none() => None,
                Ok(check::Ran { failure: None, .. }) => Some(Checked::Passed),
                Ok(check::Ran {
                    failure: Some(how),
                    output,
                }) => Some(Checked::Failed { how, output }),
                Err(fault) => Some(Checked::Failed {
                    how: "did not run".into(),
                    output: fault.to_string(),
                }),
            };
            let (result, how, output) = match &checked {
                None => (CheckResult::Cancelled, "was cancelled", ""),
                Some(Checked::Passed) => (CheckResult::Passed, "passed", ""),
                Some(Checked::Failed { how, output }) => {
                    (CheckResult::Failed, how.as_str(), output.as_str())
                }
            };
            let ran = CheckRun {
                detail: format!("{} {how}", check.label()),
                command: check.command,
                result,
                output: output.to_owned(),
                seconds: core.now.since(began).as_millis() as f64 / 1000.0,
            };
            receipt.cue.detail.clone_from(&ran.detail);
            let time = core.clock.now.as_millisecond() as f64 / 1000.0;
            let logged = Logged {
                check: Some(ran),
                ..Logged::new(time, receipt)
            };
            core.events.push(Event::Checked(logged.clone()));
            if let Some((pane, checked)) = pane.zip(checked) {
                pane.check = None;
                pane.recent_checks.push(logged);
                pane.recent_checks
                    .drain(..pane.recent_checks.len().saturating_sub(RECENT_CHECKS));
                pane.gate.awaiting().checked(run, checked, fresh);
                pane.run.observe_by(core.now);
            }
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
