//! The cues that wait, and what people and scripts may do to them.

use std::collections::VecDeque;

use super::{Gate, Out};
use crate::agent::Payload;
use crate::protocol::{CueInfo, CueState, Reason, Source};

pub const MAX_CUES: usize = 1000;
const MAX_QUEUE_BYTES: usize = 64 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Cue {
    pub id: String,
    pub payload: Payload,
    pub source: Source,
}

impl Cue {
    pub fn info(&self, state: CueState, reason: Option<Reason>, detail: &str) -> CueInfo {
        CueInfo {
            id: self.id.clone(),
            text: self.payload.label(),
            state,
            reason,
            detail: detail.into(),
            source: self.source,
        }
    }
}

#[derive(Default)]
pub struct Queue {
    pub cues: VecDeque<Cue>,
    pub paused: bool,
    /// The ids of each command that has several steps.
    pub steps: Vec<Vec<String>>,
    /// The cues outlast the agent, which is being restarted or stored.
    pub set_aside: bool,
}

impl Gate {
    /// Queues all of the cues or none.
    pub fn enqueue(&mut self, cues: Vec<Cue>) -> Result<(), String> {
        let all = || self.cues().map(|(cue, _)| cue).chain(&cues);
        if all().count() > MAX_CUES {
            return Err(format!("the queue is full: it holds up to {MAX_CUES} cues"));
        }
        if all().map(|cue| cue.payload.label().len()).sum::<usize>() > MAX_QUEUE_BYTES {
            return Err(format!(
                "the queue is full: it holds up to {} MiB of text",
                MAX_QUEUE_BYTES >> 20
            ));
        }
        self.out.items.extend(
            cues.iter()
                .map(|cue| Out::Cue(cue.info(CueState::Queued, None, "queued"))),
        );
        let waiting = |id: &String| self.queue.cues.iter().any(|cue| cue.id == *id);
        self.queue.steps.retain(|ids| ids.iter().any(waiting));
        if cues.len() > 1 {
            self.queue
                .steps
                .push(cues.iter().map(|cue| cue.id.clone()).collect());
        }
        self.queue.cues.extend(cues);
        Ok(())
    }

    /// Takes over a stored queue. It waits for a person to resume it.
    pub fn restore(&mut self, cues: Vec<Cue>, held: String, in_flight: Option<Cue>) {
        self.queue = Queue {
            paused: !cues.is_empty() || in_flight.is_some(),
            cues: cues.into(),
            ..Queue::default()
        };
        self.hold.parked = held;
        let why = "the server ended during its delivery; it may have run";
        self.out
            .items
            .extend(in_flight.map(|cue| Out::Cue(cue.info(CueState::Unconfirmed, None, why))));
    }

    /// Pauses the waiting cues and keeps them through the agent's exit, for a restart or a restore.
    pub fn set_aside(&mut self, why: &str) {
        self.queue.set_aside = true;
        self.queue.paused |= !self.queue.cues.is_empty();
        if let Some((_, delivery)) = &mut self.flight {
            delivery.abort(why);
        }
        self.hold.give_up(&mut self.out);
    }

    pub fn is_set_aside(&self) -> bool {
        self.queue.set_aside
    }

    /// Ends `set_aside`.
    pub fn take_up(&mut self) {
        self.queue.set_aside = false;
        self.queue.paused &= !self.queue.cues.is_empty();
    }

    /// Withdraws one cue or all, and returns how many. One in flight ends at a later step.
    pub fn cancel(&mut self, id: Option<&str>, why: &str) -> usize {
        let meant = |cue: &Cue| id.is_none_or(|id| cue.id == id);
        let (gone, kept): (VecDeque<Cue>, _) = self.queue.cues.drain(..).partition(meant);
        self.queue.cues = kept;
        self.out.items.extend(
            gone.iter()
                .map(|cue| Out::Cue(cue.info(CueState::Cancelled, None, why))),
        );
        for cue in &gone {
            self.drop_steps_after(&cue.id);
        }
        let flying = self
            .flight
            .as_mut()
            .is_some_and(|(cue, delivery)| meant(cue) && delivery.abort(why));
        gone.len() + usize::from(flying)
    }

    /// A command's later steps make no sense without this one.
    pub fn drop_steps_after(&mut self, id: &str) {
        let later = self
            .queue
            .steps
            .iter()
            .flat_map(|ids| ids.iter().skip_while(|step| *step != id).skip(1));
        for step in later.cloned().collect::<Vec<_>>() {
            self.withdraw(&step, None, "the step before it was not delivered");
        }
    }

    /// Cancels a cue only if it is still queued. Its receipt keeps the reason for which it waited.
    pub fn withdraw(&mut self, id: &str, reason: Option<Reason>, why: &str) {
        if let Some(cue) = self
            .place_of(id)
            .ok()
            .and_then(|at| self.queue.cues.remove(at))
        {
            self.out
                .items
                .push(Out::Cue(cue.info(CueState::Cancelled, reason, why)));
        }
    }

    pub fn resume(&mut self) {
        self.queue.paused = false;
    }

    pub fn edit(&mut self, id: &str, payload: Payload) -> Result<(), String> {
        let at = self.place_of(id)?;
        self.queue.cues[at].payload = payload;
        Ok(())
    }

    pub fn reorder(&mut self, id: &str, to: usize) -> Result<(), String> {
        let from = self.place_of(id)?;
        let to = to.saturating_sub(usize::from(self.flight.is_some()));
        if let Some(cue) = self.queue.cues.remove(from) {
            self.queue.cues.insert(to.min(self.queue.cues.len()), cue);
        }
        Ok(())
    }

    fn place_of(&self, id: &str) -> Result<usize, String> {
        self.queue
            .cues
            .iter()
            .position(|cue| cue.id == id)
            .ok_or_else(|| format!("cue {id} is no longer queued"))
    }
}
