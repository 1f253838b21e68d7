//! Gives a pane's gate the wall clock, and finds the jobs that its waiting cues need.

use std::time::Duration;

use super::{Need, Pane};
use crate::protocol::{Clock, CueState, Limit, Reason, Uptime};

/// What a pane is told of all that is outside it.
pub struct World {
    pub clock: Clock,
    pub continues_after_limit: bool,
    pub holds_still: bool,
}

#[derive(Default)]
pub struct Wall {
    seconds: i64,
    /// When the wall clock is to be looked at again.
    pub due: Option<Uptime>,
}

/// A reported limit that has reset since says nothing about now.
pub fn limits(pane: &Pane) -> impl Iterator<Item = &Limit> {
    let all = pane.run.tracker.facts().limits.iter();
    all.filter(|limit| limit.resets_at.is_none_or(|at| at > pane.wall.seconds))
}

pub fn follow_clock(pane: &mut Pane, world: &World, now: Uptime) {
    let shown = limits(pane).count();
    pane.wall.seconds = world.clock.seconds();
    let resets_at = pane.run.tracker.facts().resets_at();
    let (has_ended, nap) = pane.gate.awaiting().follow_clock(&world.clock, resets_at);
    if has_ended || shown != limits(pane).count() {
        pane.run.observe_by(now);
    }
    let reset = limits(pane).filter_map(|limit| limit.resets_at).min();
    // A minute at most, since the machine may sleep.
    let until_reset = reset.map(|at| Duration::from_secs(at.abs_diff(pane.wall.seconds).min(60)));
    pane.wall.due = nap
        .into_iter()
        .chain(until_reset)
        .min()
        .map(|nap| now + nap);
}

/// `observed` says that the gate may have learnt of a limit, whose reset it must now be told.
pub fn follow_gate(
    pane: &mut Pane,
    world: &World,
    observed: bool,
    needs: &mut Vec<Need>,
    now: Uptime,
) {
    if observed {
        follow_clock(pane, world, now);
    }
    let may_run = !world.holds_still && !pane.stopping;
    let gate = pane.gate.awaiting();
    let wanted = gate.wanted_check().filter(|_| may_run);
    if wanted.map(|check| check.0) != pane.check.as_ref().map(|check| check.0) {
        pane.check = None;
        needs.extend(wanted.map(|(run, check, cue)| {
            let cue = cue.info(CueState::Queued, Some(Reason::Check), "");
            Need::Check(run, check.clone(), cue)
        }));
    }
    let may_continue = pane.gate.may_continue(world.continues_after_limit);
    if !pane.stopping && may_continue && pane.gate.offers_continue().is_some() {
        needs.push(Need::Continuation);
    }
}
