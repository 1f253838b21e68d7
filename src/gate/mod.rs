//! The one way in for a cue: a queue, the conditions that open it, and the delivery.
//! Observations and `now` come in; writes and receipts go out. There is no I/O and no clock.

mod conditions;
mod delivery;
mod echo;
mod hold;
mod ports;
mod queue;
mod receipt;
#[cfg(test)]
mod tests;
mod typing;

use std::time::{Duration, Instant};

pub use conditions::Check;
pub use ports::{Look, Out, Presence, Process};
pub use queue::{Cue, MAX_CUES};

use crate::agent::{InputBox, Observation, Typed};
use crate::protocol::{CueInfo, CueState, Reason};
use conditions::Wait;
use delivery::{Delivery, Ending};
use hold::Hold;
use ports::Outbox;
use queue::Queue;
use receipt::Entered;
use typing::Typing;

/// How often unread input is looked at again, since reading it raises no event.
const RECHECK: Duration = Duration::from_millis(15);
const RECHECK_STOPPED: Duration = Duration::from_millis(500);
/// After this long, a turn that begins is no longer taken for an unconfirmed cue's.
const LATE: Duration = Duration::from_secs(120);

#[derive(Default)]
pub struct Gate {
    queue: Queue,
    flight: Option<(Cue, Delivery)>,
    /// An unconfirmed cue whose receipt may still come, and until when.
    late: Option<(Cue, Entered, Instant)>,
    hold: Hold,
    typing: Typing,
    wait: Option<Wait>,
    may_force: bool,
    /// Whether a key of the person's has reached the agent since the last paste.
    disturbed: bool,
    errors: u64,
    out: Outbox,
}

impl Gate {
    /// Whether a step needs a fresh look at the screen.
    pub fn is_active(&self) -> bool {
        self.has_cues() || self.late.is_some() || self.hold.is_on()
    }

    pub fn has_cues(&self) -> bool {
        self.flight.is_some() || !self.queue.cues.is_empty()
    }

    /// Whether the person's input is held. The pane must not be resized meanwhile.
    pub fn is_delivering(&self) -> bool {
        self.hold.is_on()
    }

    /// Whether a step has anything to learn from the process.
    pub fn is_watching(&self) -> bool {
        self.is_active() || self.typing.is_pending()
    }

    pub fn last_key(&self) -> Option<Instant> {
        self.typing.last()
    }

    /// What the first cue waits for.
    pub fn reason(&self) -> Option<Reason> {
        self.wait.map(|wait| wait.reason)
    }

    pub fn paused(&self) -> bool {
        self.queue.paused
    }

    /// Whether only a guess or an unrecognised screen holds the first cue.
    pub fn offers_send_now(&self) -> bool {
        self.may_force
    }

    /// Text of the person's that could not be put in the box.
    pub fn held(&self) -> Option<&str> {
        Some(self.hold.parked.as_str()).filter(|text| !text.is_empty())
    }

    pub fn take_held(&mut self) -> String {
        std::mem::take(&mut self.hold.parked)
    }

    /// The cue in flight, if any, then those that wait.
    pub fn cues(&self) -> impl Iterator<Item = (&Cue, CueState)> {
        let flying = self.flight.iter().map(|(cue, _)| (cue, CueState::Sending));
        flying.chain(self.queue.cues.iter().map(|cue| (cue, CueState::Queued)))
    }

    pub fn listing(&self) -> Vec<CueInfo> {
        let describe = |(place, (cue, state)): (usize, (&Cue, CueState))| match self.wait {
            _ if state == CueState::Sending => cue.info(state, None, "sending"),
            Some(wait) if place == 0 || wait.reason == Reason::Paused => {
                cue.info(state, Some(wait.reason), wait.detail)
            }
            _ => cue.info(state, Some(Reason::Behind), "waits for the cue before it"),
        };
        self.cues().enumerate().map(describe).collect()
    }

    pub fn take_out(&mut self) -> Vec<Out> {
        std::mem::take(&mut self.out.items)
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.out.wake
    }

    /// Takes the person's input, and says whether it may be written to the pane now.
    pub fn person(&mut self, typed: &Typed, look: Look) -> bool {
        if let (Typed::Abort, Some((_, delivery))) = (typed, &mut self.flight)
            && delivery.abort("you pressed Esc or Ctrl+C before its Enter")
        {
            self.hold.interrupt();
            self.typing.postpone(look.now);
            return false;
        }
        let passes = self.hold.take(typed, look, &mut self.out);
        if passes && *typed != Typed::Passive {
            self.typing.key(typed, look);
            self.disturbed = true;
            // After other input, a turn may be the person's own.
            self.late.take_if(|(_, entered, _)| {
                *typed != Typed::Enter || !entered.is_still_in(&look.agent.input)
            });
        }
        passes
    }

    pub fn step(&mut self, look: Look) {
        self.out.wake = None;
        self.typing.observe(look, &mut self.out);
        self.late.take_if(|(_, _, until)| *until <= look.now);
        if let Some((cue, mut delivery)) = self.flight.take() {
            match delivery.step(&cue.id, look, &mut self.out) {
                Some(ending) => self.land(cue, ending, look),
                None => self.flight = Some((cue, delivery)),
            }
        } else if let Some(how) = self
            .late
            .as_ref()
            .and_then(|(_, entered, _)| entered.receipt(look.agent))
            && let Some((cue, ..)) = self.late.take()
        {
            self.out.items.push(Out::Cue(cue.info(
                CueState::Delivered,
                None,
                &format!("{how}, late"),
            )));
            self.queue.paused = false;
        }
        if std::mem::replace(&mut self.errors, look.agent.errors) < look.agent.errors
            && !self.queue.cues.is_empty()
        {
            self.queue.paused = true;
            self.out.items.push(Out::Notice(
                "the turn ended in an error, so the queue is paused".into(),
            ));
        }
        if let Some(replayed) = self.hold.step(look, &mut self.out) {
            self.typing.key(&replayed, look);
            self.late = None;
        }
        self.try_next(look);
        if self.is_active() && look.process.stalled() {
            let pause = if look.process.presence == Presence::Stopped {
                RECHECK_STOPPED
            } else {
                RECHECK
            };
            self.out.reached(look.now + pause, look.now);
        }
    }

    /// The screen is about to be drawn anew, as after a resize, so it says nothing for a moment.
    pub fn disturb(&mut self, now: Instant) {
        self.typing.postpone(now);
    }

    /// Sends the first cue on the person's own judgement.
    pub fn send_now(&mut self, look: Look) -> Result<(), &'static str> {
        if !self.can_force(look) {
            return Err("Send now is only for a guessed status or an unrecognised screen");
        }
        self.begin(look, true);
        Ok(())
    }

    /// The agent is gone, or another program has taken its place.
    pub fn agent_left(&mut self, why: &str, agent: &Observation) {
        if let Some((cue, delivery)) = self.flight.take() {
            let state = delivery.state_after_exit(agent);
            self.out.items.push(Out::Cue(cue.info(state, None, why)));
        }
        if !self.queue.set_aside {
            let fail = |cue: Cue| Out::Cue(cue.info(CueState::Failed, None, why));
            self.out.items.extend(self.queue.cues.drain(..).map(fail));
            self.queue.paused = false;
        }
        self.hold.give_up(&mut self.out);
        self.agent_came();
    }

    /// Fails the cue in flight, whose paste was not written after all.
    pub fn not_written(&mut self, why: &str) {
        if let Some((cue, _)) = self.flight.take() {
            self.out
                .items
                .push(Out::Cue(cue.info(CueState::Failed, None, why)));
            self.queue.paused = true;
            self.hold.give_up(&mut self.out);
        }
    }

    /// Forgets what was known about the program that had the pane before.
    pub fn agent_came(&mut self) {
        (self.late, self.errors, self.may_force) = (None, 0, false);
        self.typing = Typing::default();
    }

    fn can_force(&self, look: Look) -> bool {
        let agent = look.agent;
        let ready = !self.queue.cues.is_empty()
            && !self.queue.paused
            && !self.hold.is_on()
            && self.flight.is_none();
        let unsure = agent.guessed || agent.status.waits() && agent.input == InputBox::Unrecognised;
        ready
            && unsure
            && matches!(agent.input, InputBox::Empty | InputBox::Unrecognised)
            && look.process.presence == Presence::Foreground
            && !look.process.unread
    }

    fn try_next(&mut self, look: Look) {
        (self.wait, self.may_force) = (None, self.can_force(look));
        while self.flight.is_none() && !self.queue.cues.is_empty() {
            let checks = self.checks(look);
            for ready_at in checks.iter().filter_map(|check| check.ready_at) {
                self.out.reached(ready_at, look.now);
            }
            self.wait = checks.iter().find_map(|check| check.wait);
            if self.wait.is_some() {
                return;
            }
            self.begin(look, false);
        }
    }

    fn begin(&mut self, look: Look, forced: bool) {
        let Some(cue) = self.queue.cues.pop_front() else {
            return;
        };
        (self.late, self.may_force) = (None, false);
        self.out
            .items
            .push(Out::Cue(cue.info(CueState::Sending, None, "sending")));
        self.hold.begin();
        self.disturbed = false;
        match Delivery::begin(&cue.payload, forced, look, &mut self.out) {
            Ok(delivery) => {
                self.flight = Some((cue, delivery));
                self.out.reached(look.now + RECHECK, look.now);
            }
            Err(ending) => {
                self.land(cue, ending, look);
                self.hold.step(look, &mut self.out);
            }
        }
    }

    fn land(&mut self, cue: Cue, ending: Ending, look: Look) {
        self.hold.release(&ending, look);
        self.out
            .items
            .push(Out::Cue(cue.info(ending.state, None, &ending.detail)));
        self.queue.paused |= matches!(ending.state, CueState::Failed | CueState::Unconfirmed);
        match (ending.state, ending.entered) {
            (CueState::Queued, _) => self.queue.cues.push_front(cue),
            (CueState::Cancelled, _) => self.drop_steps_after(&cue.id),
            (CueState::Unconfirmed, Some(entered)) if !self.disturbed => {
                self.late = Some((cue, *entered, look.now + LATE))
            }
            _ => {}
        }
    }
}
