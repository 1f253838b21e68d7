//! Finds the agent's reply to a cue whose sender waits for it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::agent::Tracker;
use crate::core::Event;
use crate::protocol::{AgentReply, CueId, CueState, Outcome, PaneId, Status, Uptime};

/// A transcript is written a little after its turn ends.
const TRANSCRIPT: Duration = Duration::from_secs(5);
const TRANSCRIPT_RECHECK: Duration = Duration::from_millis(25);

#[derive(Default, Serialize, Deserialize)]
pub struct Questions(BTreeMap<CueId, Option<Question>>);

/// The agent's counts at the moment of a prompt's Enter.
#[derive(Serialize, Deserialize)]
struct Question {
    turns: u64,
    prompts: u64,
    replies: u64,
    delivered: bool,
    over_since: Option<Uptime>,
    /// The run that was asked is over.
    abandoned: bool,
}

impl Questions {
    pub fn expect(&mut self, cue: CueId) {
        self.0.insert(cue, None);
    }

    pub fn entered(&mut self, cue: CueId, tracker: &Tracker) {
        if let Some(question) = self.0.get_mut(&cue) {
            *question = Some(Question {
                turns: tracker.seen().turns.begun,
                prompts: tracker.facts().prompts,
                replies: tracker.facts().replies,
                delivered: false,
                over_since: None,
                abandoned: false,
            });
        }
    }

    pub fn receipt(&mut self, cue: CueId, state: CueState) {
        match self.0.get_mut(&cue) {
            Some(Some(question)) if state == CueState::Delivered => question.delivered = true,
            _ => drop(self.0.remove(&cue)),
        }
    }

    pub fn drop_asked(&mut self) {
        for question in self.0.values_mut().flatten() {
            question.abandoned = true;
        }
    }

    /// Returns when the agent's files should be read again, if a reply is overdue.
    pub fn answer(
        &mut self,
        pane: PaneId,
        tracker: &Tracker,
        events: &mut Vec<Event>,
        now: Uptime,
    ) -> Option<Uptime> {
        self.0.retain(|cue, question| {
            let asked = question.as_mut().filter(|question| question.delivered);
            let reply = asked.and_then(|question| question.reply(tracker, now));
            let waits = reply.is_none();
            events.extend(reply.map(|reply| Event::Replied(pane, *cue, reply)));
            waits
        });
        let overdue = self
            .0
            .values()
            .flatten()
            .any(|question| question.over_since.is_some());
        overdue.then_some(now + TRANSCRIPT_RECHECK)
    }
}

impl Question {
    fn reply(&mut self, tracker: &Tracker, now: Uptime) -> Option<AgentReply> {
        if self.abandoned {
            return Some(AgentReply::NotRecorded);
        }
        let agent = tracker.seen();
        let ended = agent
            .turns
            .last
            .as_ref()
            .filter(|turn| turn.number > self.turns);
        let had_no_turn = agent.turns.begun == self.turns && agent.status.waits();
        match ended {
            None if !had_no_turn => return None,
            None if agent.status == Status::Error => {
                return Some(AgentReply::CutShort(Outcome::Error));
            }
            // The next turn's reply must not stand in.
            Some(turn) if turn.number > self.turns + 1 => return Some(AgentReply::NotRecorded),
            Some(turn) if turn.outcome != Outcome::Completed => {
                return Some(AgentReply::CutShort(turn.outcome));
            }
            _ => {}
        }
        if let Some(reply) = tracker.facts().reply_after(self.prompts, self.replies) {
            return Some(AgentReply::Text(reply.clone()));
        }
        (now >= *self.over_since.get_or_insert(now) + TRANSCRIPT).then_some(AgentReply::NotRecorded)
    }
}
