//! Gathers the facts from which `assessment.rs` works out a pane's state.

use std::time::Duration;

use super::{AfterStop, Pane, Phase, Timer};
use crate::agent::InputBox;
use crate::core::assessment::{Activity, Assessment, Facts, assess_pane_state};
use crate::gate::IDLE_SETTLE_DELAY;
use crate::persist::{Cause, Setback};
use crate::protocol::{Outcome, PaneInfo, Reason, Status, Uptime};

/// An agent can report when its limit resets this long after the turn that reached the limit.
const RESET_REPORT_GRACE: Duration = Duration::from_secs(2);
/// A turn that another follows within this time, as from a script, is not worth a notification.
const FINISH_NOTIFICATION_DELAY: Duration = Duration::from_millis(300);
/// A suspended agent needs a person after this long. One that suspends itself is woken sooner.
const SUSPENDED_TIMEOUT: Duration = Duration::from_secs(2);
/// A cue that a draft or an unknown screen holds needs a person after this long.
const HELD_CUE_TIMEOUT: Duration = Duration::from_secs(60);
/// A setup that is silent for this long is checked, this often, for whether it reads its terminal.
const SETUP_INPUT_POLL_INTERVAL: Duration = Duration::from_secs(1);

/// The facts that change with time alone, as they stood at the pane's last step.
#[derive(Default)]
pub struct TimeDependentFacts {
    /// A turn has just ended, and what follows from it is not known yet.
    is_settling: bool,
    /// The last turn ended less than `FINISH_NOTIFICATION_DELAY` ago.
    pub has_just_finished: bool,
    pub cue_held_since: Option<Uptime>,
    has_held_cue_too_long: bool,
    suspended_since: Option<Uptime>,
    has_been_suspended_too_long: bool,
    setup_waits_for_input: bool,
}

impl Pane {
    /// Sets the facts that hold after a reload, until the gate's first step.
    pub(super) fn restore_timed_facts(&mut self, cue_held_since: Option<Uptime>, now: Uptime) {
        let is_suspended = self.run.is_suspended();
        self.time_dependent_facts = TimeDependentFacts {
            cue_held_since,
            has_held_cue_too_long: cue_held_since
                .is_some_and(|since| since + HELD_CUE_TIMEOUT <= now),
            suspended_since: is_suspended.then(Uptime::default),
            has_been_suspended_too_long: is_suspended,
            setup_waits_for_input: self.phase == Phase::SettingUp && self.run.waits_for_input(),
            ..TimeDependentFacts::default()
        };
    }
    pub(super) fn update_timed_facts(&mut self, continues_after_limit: bool, now: Uptime) {
        use Reason::{Dialog, Draft, Guessed, Typing, UnknownScreen};
        let agent = self.run.tracker.observation();
        let is_at_limit = agent
            .turns
            .last
            .as_ref()
            .is_some_and(|turn| turn.outcome == Outcome::Limit);
        let may_continue =
            is_at_limit && self.gate.should_continue_after_limit(continues_after_limit);
        let waits_since =
            (agent.status.waits() && !agent.is_status_guessed).then_some(agent.status_since);
        let settled_at = waits_since.map(|since| {
            since
                + if may_continue {
                    RESET_REPORT_GRACE
                } else {
                    IDLE_SETTLE_DELAY
                }
        });
        let finished_at = waits_since.map(|since| since + FINISH_NOTIFICATION_DELAY);

        let is_held = matches!(
            self.gate.blocked_reason(),
            Some(Draft | Dialog | UnknownScreen | Guessed | Typing)
        );
        let cue_held_since =
            is_held.then(|| self.time_dependent_facts.cue_held_since.unwrap_or(now));
        let held_long_at = cue_held_since.map(|since| since + HELD_CUE_TIMEOUT);

        let suspended_since = self
            .run
            .is_suspended()
            .then(|| self.time_dependent_facts.suspended_since.unwrap_or(now));
        let suspended_long_at = suspended_since.map(|since| since + SUSPENDED_TIMEOUT);

        let is_setting_up = self.phase == Phase::SettingUp || self.runs_script();
        let is_silent = now >= self.run.last_output + SETUP_INPUT_POLL_INTERVAL;
        let next_setup_check = is_setting_up.then(|| now + SETUP_INPUT_POLL_INTERVAL);

        self.time_dependent_facts = TimeDependentFacts {
            is_settling: settled_at.is_some_and(|at| now < at)
                || may_continue && self.gate.limit_reset_for_continue_offer().is_some(),
            has_just_finished: finished_at.is_some_and(|at| now < at),
            cue_held_since,
            has_held_cue_too_long: held_long_at.is_some_and(|at| at <= now),
            suspended_since,
            has_been_suspended_too_long: suspended_long_at.is_some_and(|at| at <= now),
            setup_waits_for_input: is_setting_up && is_silent && self.run.waits_for_input(),
        };
        let changes = [
            settled_at,
            finished_at,
            held_long_at,
            suspended_long_at,
            next_setup_check,
        ];
        self.timers.set(
            Timer::Reassess,
            changes.into_iter().flatten().filter(|at| now < *at).min(),
        );
    }

    fn activity(&self) -> Option<Activity> {
        // The turn may have made the commit that ends a failure of CI.
        let has_red_ci = || {
            self.gate
                .record()
                .setbacks()
                .iter()
                .any(|it| matches!(it.cause, Cause::Ci(_)))
        };
        if self.phase == Phase::Queued {
            Some(Activity::Backlog)
        } else if self.phase == Phase::Starting && !self.run.has_started() {
            Some(Activity::MakingWorktree)
        } else if self.phase.is_preparing() {
            Some(Activity::Setup {
                waits_for_input: self.time_dependent_facts.setup_waits_for_input,
            })
        } else if self.runs_script() {
            Some(Activity::Script {
                waits_for_input: self.time_dependent_facts.setup_waits_for_input,
            })
        } else if self.phase == Phase::Stopping(AfterStop::Restart) {
            Some(Activity::Restart)
        } else if self.landings_in_progress > 0 {
            Some(Activity::Landing)
        } else if self.time_dependent_facts.is_settling
            || self.repository.needs_recount_after_turn
                && (self.spec.task.is_some() || has_red_ci())
        {
            Some(Activity::Settling)
        } else if let Some(check) = self.gate.next_check() {
            Some(Activity::Check(check.label()))
        } else {
            self.gate
                .has_runnable_cue(self.agent_observation().profile.as_deref())
                .then_some(Activity::Cue)
        }
    }

    pub(super) fn shows_picker(&self) -> bool {
        let agent = self.agent_observation();
        agent.input == InputBox::Dialog
            && (agent.status.waits() || agent.status == Status::Starting)
    }

    pub(super) fn assess_state(&self, info: &PaneInfo) -> Assessment {
        assess_pane_state(&Facts {
            info,
            activity: self.activity(),
            setbacks: self.gate.record().setbacks(),
            last_outcome: self.gate.record().last_outcome(),
            shows_picker: self.shows_picker(),
            is_suspended: self.time_dependent_facts.has_been_suspended_too_long,
            has_held_cue_too_long: self.time_dependent_facts.has_held_cue_too_long,
            is_landed: self.repository.is_landed && !self.repository.needs_recount_after_turn,
            is_task: self.spec.task.is_some(),
            awaited_failure: self.awaited_failure().map(String::as_str),
            ends_in_question: self.run.tracker.facts().closing_question().is_some(),
            has_retryable_cue: self.gate.offers_retry(),
            can_continue: self.gate.limit_reset_for_continue_offer().is_some(),
        })
    }

    /// Whether its agent, setup or check may be changing its files, or is about to.
    pub fn is_at_work(&self) -> bool {
        let agent = self.agent_observation();
        let is_agent = agent.profile.is_some() || !agent.is_status_guessed;
        let is_in_turn = agent.status == Status::Working || agent.status.asks();
        let has_work =
            is_agent && (is_in_turn || self.gate.has_runnable_cue(agent.profile.as_deref()));
        self.phase.is_preparing()
            || self.run.exit_code_and_time().is_none() && (has_work || self.running_check.is_some())
    }

    /// What keeps its work from landing. With `as_stored`, as that will stand if the server ends now.
    pub fn obstacles_to_landing(&self, as_stored: bool) -> Vec<Setback> {
        let record = if as_stored {
            self.gate.record_to_store()
        } else {
            self.gate.record().clone()
        };
        let mut setbacks = record.setbacks().to_vec();
        setbacks.retain(|setback| !matches!(setback.cause, Cause::Landing(_)));
        // A shell exits with the code of its last command, which says nothing about the work.
        if crate::agent::is_shell(&self.spec.command) {
            setbacks.retain(|setback| setback.cause != Cause::Exit);
        }
        let why = match self.gate.paused() {
            Some(pause) => Some(format!("the queue is paused: {}", pause.detail)),
            None => {
                (as_stored && self.gate.has_cues()).then(|| "it had cues left to send".to_owned())
            }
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
}
