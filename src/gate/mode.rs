//! Switches plan mode with a key, which may have to be pressed through other modes.

use std::time::Duration;

use super::echo::EchoTracker;
use super::{Outbox, Snapshot};
use crate::agent::{InputBox, Observation};
use crate::protocol::{Button, CueState};

/// How long the agent has to show the new mode. The timer runs only while it is not stalled.
const MODE_CHANGE_TIMEOUT: Duration = Duration::from_secs(5);
/// The limit on presses of the mode key, which is more than any agent has modes.
const MAX_MODE_KEY_PRESSES: u8 = 12;

/// A switch into or out of plan mode that is in progress.
pub struct ModeSwitch {
    /// The bytes of the key that changes the mode.
    key: String,
    /// Whether plan mode is to end up on.
    wants_plan_mode: bool,
    /// The mode to go back to, where the key goes round several.
    target: Option<String>,
    /// The mode in which the key was last pressed.
    mode_at_last_press: Option<String>,
    presses: u8,
    echo: EchoTracker,
}

/// The final state of a mode switch's cue, with its detail.
pub type SwitchResult = (CueState, String);

impl super::Gate {
    /// Whether the agent's current mode is one that a switch only passes on its way.
    pub fn is_passing_through_mode(&self) -> bool {
        matches!(&self.delivery, Some((_, super::Delivery::Mode(switch))) if switch.presses > 1)
    }
}

impl ModeSwitch {
    pub fn begin(
        key: &str,
        plan: bool,
        snapshot: Snapshot,
        out: &mut Outbox,
    ) -> Result<Self, SwitchResult> {
        let agent = snapshot.agent;
        let target = if plan { None } else { mode_to_restore(agent) };
        let refusal = if agent.is_plan_mode == Some(plan) {
            return Err((CueState::Delivered, "it was so already".into()));
        } else if agent.input != InputBox::Empty {
            "a key is not sent to an unrecognised screen"
        } else if target.is_some() && agent.background_task_count > 0 {
            "the way out of plan mode passes modes that approve more, and tasks run in the background"
        } else {
            out.write(key.into());
            return Ok(Self {
                key: key.to_owned(),
                wants_plan_mode: plan,
                target,
                mode_at_last_press: agent.mode.clone(),
                presses: 1,
                echo: EchoTracker::start(snapshot),
            });
        };
        Err((CueState::Failed, refusal.into()))
    }

    pub fn step(&mut self, snapshot: Snapshot, out: &mut Outbox) -> Option<SwitchResult> {
        let agent = snapshot.agent;
        self.echo.observe(snapshot, out);
        let arrived = self.target.is_none() || agent.mode.is_none() || agent.mode == self.target;
        if agent.is_plan_mode == Some(self.wants_plan_mode) && arrived {
            return Some((CueState::Delivered, "the mode changed on screen".into()));
        }
        if agent.mode == self.mode_at_last_press || !snapshot.process.is_screen_current() {
            let overdue = out
                .is_due_else_schedule_wake(self.echo.read_at? + MODE_CHANGE_TIMEOUT, snapshot.now);
            return overdue.then(|| self.unconfirmed_result(agent));
        }
        let is_idle = agent.status.waits() && agent.background_task_count == 0;
        let went_round = !self.wants_plan_mode && agent.is_plan_mode == Some(true)
            || self.presses >= MAX_MODE_KEY_PRESSES;
        if went_round || !is_idle || agent.input != InputBox::Empty {
            return Some(self.unconfirmed_result(agent));
        }
        out.write(self.key.clone().into_bytes());
        self.mode_at_last_press.clone_from(&agent.mode);
        self.presses += 1;
        self.echo = EchoTracker::start(snapshot);
        None
    }

    /// The result for a switch that did not reach the requested mode.
    fn unconfirmed_result(&self, agent: &Observation) -> SwitchResult {
        let detail = match (&agent.mode, &self.target) {
            (Some(mode), Some(target)) => format!("the mode is now {mode}, and not {target}"),
            _ => "the key was written and the mode did not change as asked".into(),
        };
        (CueState::Unconfirmed, detail)
    }
}

/// The mode to return to when leaving plan mode, for an agent whose key cycles through several.
fn mode_to_restore(agent: &Observation) -> Option<String> {
    let rule = agent.profile.as_ref()?.buttons.get(&Button::Plan)?;
    rule.current_mode_sign.as_ref()?;
    agent.mode_before_plan.clone().or(rule.default_mode.clone())
}
