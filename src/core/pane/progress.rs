//! Gathers the facts from which a pane's state is worked out.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Pane, setup};
use crate::agent::InputBox;
use crate::core::assessment::{Activity, Assessment, Facts, assess};
use crate::gate::{Cause, SETTLE, Setback};
use crate::protocol::{Outcome, PaneInfo, Reason, Status, Uptime};

/// An agent can report when its limit resets a little after the turn that reached it.
const RESET_NEWS: Duration = Duration::from_secs(2);
/// A turn that another follows within this time, as from a script, is not worth a notification.
const FINISHED: Duration = Duration::from_millis(300);
/// An agent that suspends itself is woken sooner than this.
const SUSPENDED_LONG: Duration = Duration::from_secs(2);
const HELD_LONG: Duration = Duration::from_secs(60);
/// How long a setup must be silent before it is asked whether it reads its terminal, and how often then.
const SETUP_SILENCE: Duration = Duration::from_secs(1);

/// The facts that change with time alone, as they stood at the pane's last step.
#[derive(Default, Serialize, Deserialize)]
pub struct Timed {
    is_settling: bool,
    pub has_just_finished: bool,
    holds_cue_long: bool,
    setup_waits_for_input: bool,
    is_suspended: bool,
    suspended_since: Option<Uptime>,
    held_since: Option<Uptime>,
    /// When one of them changes next, unless something else happens first.
    pub due: Option<Uptime>,
}

pub(super) fn follow_time(pane: &mut Pane, continues_after_limit: bool, now: Uptime) {
    use Reason::{Dialog, Draft, Guessed, Typing, UnknownScreen};
    let agent = pane.run.tracker.seen();
    let is_at_limit = agent
        .turns
        .last
        .as_ref()
        .is_some_and(|turn| turn.outcome == Outcome::Limit);
    let may_continue = is_at_limit && pane.gate.may_continue(continues_after_limit);
    let settled_at = agent.since + if may_continue { RESET_NEWS } else { SETTLE };
    let settled_at = (agent.status.waits() && !agent.guessed).then_some(settled_at);

    let is_held = matches!(
        pane.gate.reason(),
        Some(Draft | Dialog | UnknownScreen | Guessed | Typing)
    );
    let held_since = is_held.then(|| pane.timed.held_since.unwrap_or(now));
    let held_long_at = held_since.map(|since| since + HELD_LONG);

    let is_setting_up = setup::is_under_way(pane) && pane.run.exit().is_none();
    let is_silent = now >= pane.run.last_output + SETUP_SILENCE;
    let finished_at = settled_at.map(|_| agent.since + FINISHED);
    let suspended_since = pane
        .run
        .is_suspended()
        .then(|| pane.timed.suspended_since.unwrap_or(now));
    let suspended_long_at = suspended_since.map(|since| since + SUSPENDED_LONG);
    let moments = [
        suspended_long_at,
        settled_at,
        finished_at,
        held_long_at,
        is_setting_up.then(|| now + SETUP_SILENCE),
    ];
    pane.timed = Timed {
        is_settling: settled_at.is_some_and(|at| now < at)
            || may_continue && pane.gate.offers_continue().is_some(),
        has_just_finished: finished_at.is_some_and(|at| now < at),
        holds_cue_long: held_long_at.is_some_and(|at| at <= now),
        setup_waits_for_input: is_setting_up && is_silent && pane.run.waits_for_input(),
        held_since,
        is_suspended: suspended_long_at.is_some_and(|at| at <= now),
        suspended_since,
        due: moments.into_iter().flatten().filter(|at| now < *at).min(),
    };
}

fn activity(pane: &Pane) -> Option<Activity> {
    let agent = pane.run.tracker.seen();
    // The turn may have made the commit that ends a failure of CI.
    let has_red_ci = || {
        pane.gate
            .record()
            .setbacks()
            .iter()
            .any(|it| matches!(it.cause, Cause::Ci(_)))
    };
    if setup::is_under_way(pane) || pane.is_starting {
        let waits_for_input = pane.timed.setup_waits_for_input;
        Some(Activity::Setup { waits_for_input })
    } else if pane.stopping && pane.gate.is_set_aside() && !pane.kept_for_restore {
        Some(Activity::Restart)
    } else if pane.landings > 0 {
        Some(Activity::Landing)
    } else if pane.timed.is_settling || pane.workplace.lags_behind_turn && has_red_ci() {
        Some(Activity::Settling)
    } else if let Some(check) = pane.gate.next_check() {
        Some(Activity::Check(check.label()))
    } else {
        pane.gate
            .is_moving(agent.profile.as_deref())
            .then_some(Activity::Cue)
    }
}

pub(super) fn shows_picker(pane: &Pane) -> bool {
    let agent = pane.run.tracker.seen();
    agent.input == InputBox::Dialog && (agent.status.waits() || agent.status == Status::Starting)
}

pub(super) fn assess_pane(pane: &Pane, info: &PaneInfo) -> Assessment {
    assess(&Facts {
        info,
        activity: activity(pane),
        setbacks: pane.gate.record().setbacks(),
        last_outcome: pane.gate.record().last_outcome(),
        shows_picker: shows_picker(pane),
        is_suspended: pane.timed.is_suspended,
        holds_cue_long: pane.timed.holds_cue_long,
        is_landed: pane.workplace.is_landed && !pane.workplace.lags_behind_turn,
        can_retry: pane.gate.offers_retry(),
        can_continue: pane.gate.offers_continue().is_some(),
    })
}

/// Whether the pane's agent, setup or check may be changing its files, or is about to.
pub fn is_at_work(pane: &Pane) -> bool {
    let agent = pane.run.tracker.seen();
    let is_agent = agent.profile.is_some() || !agent.guessed;
    let is_in_turn = agent.status == Status::Working || agent.status.asks();
    let has_work = is_agent && (is_in_turn || pane.gate.is_moving(agent.profile.as_deref()));
    setup::is_under_way(pane) || pane.run.exit().is_none() && (has_work || pane.check.is_some())
}

/// What keeps the pane's work from landing. With `is_stored`, as it will stand if the server ends now.
pub fn obstacles_to_landing(pane: &Pane, is_stored: bool) -> Vec<Setback> {
    let record = if is_stored {
        pane.gate.record_to_store()
    } else {
        pane.gate.record().clone()
    };
    let mut setbacks = record.setbacks().to_vec();
    // A shell exits with the code of its last command, which says nothing about the work.
    if crate::agent::is_shell(&pane.spec.command) {
        setbacks.retain(|setback| setback.cause != Cause::Exit);
    }
    let why = match pane.gate.paused() {
        Some(pause) => Some(format!("the queue is paused: {}", pause.detail)),
        None => (is_stored && pane.gate.has_cues()).then(|| "it had cues left to send".to_owned()),
    };
    if let Some(why) = why
        && setbacks
            .iter()
            .all(|setback| matches!(setback.cause, Cause::Ci(_)))
    {
        setbacks.push(Setback::new(Cause::Stop, why));
    }
    setbacks
}
