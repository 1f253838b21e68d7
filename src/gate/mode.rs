//! Switches plan mode with a key, which may have to be pressed through other modes.

use std::time::Duration;

use super::echo::Echo;
use super::{Outbox, Snapshot};
use crate::agent::{InputBox, Observation};
use crate::protocol::{Button, CueState};

/// This runs only while the agent has read its input and is not suspended.
const SHOW: Duration = Duration::from_secs(5);
/// More than any agent has modes.
const MOST_PRESSES: u8 = 12;

pub struct ModeSwitch {
    key: String,
    plan: bool,
    /// The mode to go back to, where the key goes round several.
    target: Option<String>,
    /// The mode in which the key was last pressed.
    from: Option<String>,
    presses: u8,
    echo: Echo,
}

/// How a switch ended, or why it did not begin.
pub type Verdict = (CueState, String);

impl ModeSwitch {
    pub fn begin(
        key: &str,
        plan: bool,
        snapshot: Snapshot,
        out: &mut Outbox,
    ) -> Result<Self, Verdict> {
        let agent = snapshot.agent;
        let target = if plan { None } else { way_back(agent) };
        let refusal = if agent.plan == Some(plan) {
            return Err((CueState::Delivered, "it was so already".into()));
        } else if agent.input != InputBox::Empty {
            "a key is not sent to an unrecognised screen"
        } else if target.is_some() && agent.background > 0 {
            "the way out of plan mode passes modes that approve more, and tasks run in the background"
        } else {
            out.write(key.into());
            return Ok(Self {
                key: key.to_owned(),
                plan,
                target,
                from: agent.mode.clone(),
                presses: 1,
                echo: Echo::of_write(snapshot),
            });
        };
        Err((CueState::Failed, refusal.into()))
    }

    pub fn step(&mut self, snapshot: Snapshot, out: &mut Outbox) -> Option<Verdict> {
        let agent = snapshot.agent;
        self.echo.observe(snapshot, out);
        let arrived = self.target.is_none() || agent.mode.is_none() || agent.mode == self.target;
        if agent.plan == Some(self.plan) && arrived {
            return Some((CueState::Delivered, "the mode changed on screen".into()));
        }
        if agent.mode == self.from || !snapshot.process.in_step() {
            let overdue = out.reached(self.echo.read? + SHOW, snapshot.now);
            return overdue.then(|| self.ended_elsewhere(agent));
        }
        let is_idle = agent.status.waits() && agent.background == 0;
        let went_round = !self.plan && agent.plan == Some(true) || self.presses >= MOST_PRESSES;
        if went_round || !is_idle || agent.input != InputBox::Empty {
            return Some(self.ended_elsewhere(agent));
        }
        out.write(self.key.clone().into_bytes());
        self.from.clone_from(&agent.mode);
        self.presses += 1;
        self.echo = Echo::of_write(snapshot);
        None
    }

    fn ended_elsewhere(&self, agent: &Observation) -> Verdict {
        let detail = match (&agent.mode, &self.target) {
            (Some(mode), Some(target)) => format!("the mode is now {mode}, and not {target}"),
            _ => "the key was written and the mode did not change as asked".into(),
        };
        (CueState::Unconfirmed, detail)
    }
}

fn way_back(agent: &Observation) -> Option<String> {
    let rule = agent.profile.as_ref()?.buttons.get(&Button::Plan)?;
    rule.mode.as_ref()?;
    agent.mode_before_plan.clone().or(rule.usual_mode.clone())
}
