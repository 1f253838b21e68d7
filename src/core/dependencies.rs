//! Cues that wait for another pane to finish, as with `--after`.

use std::collections::BTreeSet;

use super::CoreState;
use super::pane::Pane;
use crate::persist::{Cause, Cue, Setback};
use crate::protocol::{Await, Fault, Outcome, PaneId, PaneRef, PauseReason, State};

/// The wait of a cue in the pane `own` for another pane. It is refused if it could never end.
pub fn make_wait_for_pane(core: &CoreState, own: PaneId, other: &PaneRef) -> Result<Await, Fault> {
    let other = core.pane(core.find_pane(other)?)?;
    let (id, name) = (other.id(), other.name().to_owned());
    if waits_transitively_for(vec![id], own, |pane| panes_awaited_by(core, pane)) {
        return Err(Fault::Refused(format!(
            "waiting for {name} would have this pane wait for itself"
        )));
    }
    if other.profile().is_none() && crate::agent::is_shell(&other.spec().command) {
        return Err(Fault::Refused(format!(
            "{name} is a shell, so cuebar cannot tell when it has finished"
        )));
    }
    Ok(Await::Pane { id, name })
}

/// Whether `target` is one of `panes`, or one of them waits for it, directly or through others.
pub fn waits_transitively_for(
    mut panes: Vec<PaneId>,
    target: PaneId,
    awaited_by: impl Fn(PaneId) -> Vec<PaneId>,
) -> bool {
    let mut reached = BTreeSet::new();
    while let Some(id) = panes.pop() {
        if reached.insert(id) {
            panes.extend(awaited_by(id));
        }
    }
    reached.contains(&target)
}

/// The panes that this one's cues wait for.
pub fn panes_awaited_by(core: &CoreState, id: PaneId) -> Vec<PaneId> {
    let Ok(pane) = core.pane(id) else {
        return Vec::new();
    };
    let other_pane = |wait: &Await| match wait {
        Await::Pane { id, .. } => Some(*id),
        _ => None,
    };
    pane.gate()
        .queued()
        .flat_map(|cue| &cue.waits)
        .filter_map(other_pane)
        .collect()
}

/// How an awaited pane's work has ended.
enum AwaitedPaneOutcome {
    Well,
    /// It has failed, and may still finish well after another turn.
    Badly(String),
    /// It has exited or closed.
    Never(String),
}

/// Tells each waiting cue's gate if the pane that it waits for has finished.
pub fn resolve_waits_for_panes(core: &CoreState) {
    let mut waits = BTreeSet::new();
    for pane in core.panes().iter() {
        // After a restore the person first gets the chance to set the other pane going again.
        if !pane.gate().is_paused_for(PauseReason::Restored) {
            waits.extend(
                pane.gate()
                    .queued()
                    .filter_map(Cue::awaited_pane)
                    .map(|other| (pane.id(), other)),
            );
        }
    }
    for (id, other) in waits {
        let finish = match core.pane(other) {
            Ok(pane) => how_awaited_work_ended(&pane),
            Err(_) => how_closed_pane_ended(core, other),
        };
        let is_unstarted = core.pane(id).is_ok_and(|pane| pane.is_unstarted());
        if is_unstarted && !matches!(finish, Some(AwaitedPaneOutcome::Well)) {
            let why = match finish {
                Some(AwaitedPaneOutcome::Badly(why) | AwaitedPaneOutcome::Never(why)) => Some(why),
                _ => None,
            };
            let is_news = core
                .pane(id)
                .is_ok_and(|it| it.awaited_failure() != why.as_ref());
            if is_news && let Ok(mut pane) = core.pane_mut(id) {
                pane.set_awaited_failure(why);
            }
        } else if let Some(finish) = finish
            && let Ok(mut pane) = core.pane_mut(id)
        {
            match finish {
                AwaitedPaneOutcome::Well => pane.gate_mut().awaited_pane_finished(other),
                AwaitedPaneOutcome::Badly(why) => {
                    pane.gate_mut().awaited_pane_failed(other, &why, false)
                }
                AwaitedPaneOutcome::Never(why) => {
                    pane.gate_mut().awaited_pane_failed(other, &why, true)
                }
            }
        }
    }
}

fn how_closed_pane_ended(core: &CoreState, id: PaneId) -> Option<AwaitedPaneOutcome> {
    let may_return = core.is_shutting_down.get()
        || core.panes().is_any_launching()
        || core.restorable_panes.borrow().awaits_restore(id);
    (!may_return)
        .then(|| AwaitedPaneOutcome::Never("the pane that it waited for has closed".into()))
}

/// `None` while that is still open.
fn how_awaited_work_ended(pane: &Pane) -> Option<AwaitedPaneOutcome> {
    let (record, name) = (pane.gate().record(), pane.name());
    if pane.awaited_failure().is_some() {
        return Some(AwaitedPaneOutcome::Badly(format!("{name} has not started")));
    }
    let is_going_on = matches!(
        pane.published_state(),
        State::NeedsYou | State::Working | State::Waiting
    );
    // A failed setup may be run again, and a pane that is being stopped is about to close or restart.
    if is_going_on || pane.phase().is_stopping() || pane.phase().awaits_next_run() {
        return None;
    }
    match pane.current_run().exit_code_and_time() {
        // A program that is no agent has finished well when it exits with 0.
        Some((0, _)) if pane.profile().is_none() => return Some(AwaitedPaneOutcome::Well),
        Some((code, _)) => {
            return Some(AwaitedPaneOutcome::Never(format!(
                "{name} exited with {code}"
            )));
        }
        None => {}
    }
    // It was on its way to going on when the server ended, as after a usage limit.
    if pane.gate().is_paused_for(PauseReason::Restored) {
        return None;
    }
    let is_final = |setback: &&Setback| match &setback.cause {
        Cause::Cue(_) | Cause::Stop | Cause::Turn(_) => true,
        Cause::Check(failure) => !failure.is_queued(),
        _ => false,
    };
    if let Some(setback) = record.setbacks().iter().find(is_final) {
        return Some(AwaitedPaneOutcome::Badly(format!(
            "in {name}, {}",
            setback.detail
        )));
    }
    if let Some(state) = record.undelivered_cue_state() {
        return Some(AwaitedPaneOutcome::Badly(format!(
            "the last cue of {name} ended as {state}"
        )));
    }
    // With cues left, as at a failed check, it can still finish well.
    let is_done = record.last_outcome() == Some(Outcome::Completed) && !pane.gate().has_cues();
    is_done.then_some(AwaitedPaneOutcome::Well)
}
