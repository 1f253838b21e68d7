//! Finds the agent's reply to a cue whose sender waits for it, as `cuebar ask` does.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::agent::Tracker;
use crate::core::Event;
use crate::persist::handover::AwaitedReply;
use crate::protocol::{AgentReply, CueId, CueState, Outcome, PaneId, Status, Uptime};

/// How long after its turn a reply may take to appear in the transcript.
const TRANSCRIPT_TIMEOUT: Duration = Duration::from_secs(5);
const TRANSCRIPT_POLL_INTERVAL: Duration = Duration::from_millis(25);

/// The cues whose replies are awaited. An entry is `None` until its cue's Enter is written.
#[derive(Default)]
pub struct AwaitedReplies(pub BTreeMap<CueId, Option<AwaitedReply>>);

impl AwaitedReplies {
    pub fn await_reply_to(&mut self, cue: CueId) {
        self.0.insert(cue, None);
    }

    /// The cue's Enter has been written.
    pub fn on_cue_entered(&mut self, cue: CueId, tracker: &Tracker) {
        if let Some(awaited) = self.0.get_mut(&cue) {
            *awaited = Some(AwaitedReply {
                turns: tracker.observation().turns.begun,
                prompts: tracker.facts().prompt_count,
                replies: tracker.facts().reply_count,
                delivered: false,
                over_since: None,
                abandoned: false,
            });
        }
    }

    /// A cue that was not delivered gets no reply.
    pub fn on_cue_receipt(&mut self, cue: CueId, state: CueState) {
        match self.0.get_mut(&cue) {
            Some(Some(awaited)) if state == CueState::Delivered => awaited.delivered = true,
            _ => drop(self.0.remove(&cue)),
        }
    }

    /// The agent that was asked is gone.
    pub fn abandon_all(&mut self) {
        for awaited in self.0.values_mut().flatten() {
            awaited.abandoned = true;
        }
    }

    /// Emits each reply that is known by now. Returns when to look again, if a reply is overdue.
    pub fn emit_replies(
        &mut self,
        pane: PaneId,
        tracker: &Tracker,
        events: &mut Vec<Event>,
        now: Uptime,
    ) -> Option<Uptime> {
        self.0.retain(|cue, awaited| {
            let delivered = awaited.as_mut().filter(|awaited| awaited.delivered);
            let Some(reply) = delivered.and_then(|awaited| find_reply(awaited, tracker, now))
            else {
                return true;
            };
            events.push(Event::Replied(pane, *cue, reply));
            false
        });
        let is_overdue = self
            .0
            .values()
            .flatten()
            .any(|awaited| awaited.over_since.is_some());
        is_overdue.then_some(now + TRANSCRIPT_POLL_INTERVAL)
    }
}

/// `None` while the reply may still come.
fn find_reply(awaited: &mut AwaitedReply, tracker: &Tracker, now: Uptime) -> Option<AgentReply> {
    if awaited.abandoned {
        return Some(AgentReply::NotRecorded);
    }
    let agent = tracker.observation();
    let ended = agent
        .turns
        .last
        .as_ref()
        .filter(|turn| turn.number > awaited.turns);
    let had_no_turn = agent.turns.begun == awaited.turns && agent.status.waits();
    match ended {
        None if !had_no_turn => return None,
        None if agent.status == Status::Error => return Some(AgentReply::CutShort(Outcome::Error)),
        // The next turn's reply must not be taken for it.
        Some(turn) if turn.number > awaited.turns + 1 => return Some(AgentReply::NotRecorded),
        Some(turn) if turn.outcome != Outcome::Completed => {
            return Some(AgentReply::CutShort(turn.outcome));
        }
        _ => {}
    }
    if let Some(reply) = tracker
        .facts()
        .reply_to_prompt_after(awaited.prompts, awaited.replies)
    {
        return Some(AgentReply::Text(reply.clone()));
    }
    (now >= *awaited.over_since.get_or_insert(now) + TRANSCRIPT_TIMEOUT)
        .then_some(AgentReply::NotRecorded)
}
