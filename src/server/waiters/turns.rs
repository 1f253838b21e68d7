//! When `wait` and `ask` are over.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::Waiter;
use crate::agent::InputBox;
use crate::protocol::{Outcome, Reply, Status, Waited};
use crate::server::Server;
use crate::server::connection::Peer;
use crate::server::pane::Pane;

/// A status that means waiting can flash by between two turns.
const SETTLE: Duration = Duration::from_millis(120);
/// A transcript is written a little after its turn ends.
const TRANSCRIPT: Duration = Duration::from_secs(5);
const TRANSCRIPT_RECHECK: Duration = Duration::from_millis(25);

impl Server {
    pub(in crate::server) fn wait(
        &mut self,
        peer: Peer,
        name: &str,
        wanted: Vec<Status>,
    ) -> Result<()> {
        let at = self.named(name)?;
        self.waiters
            .insert(peer, Waiter::Status(self.panes[at].spec.id, wanted));
        self.refresh(at);
        if self.waiters.contains_key(&peer) {
            self.reply(peer, &Reply::Waiting);
        }
        Ok(())
    }
}

fn needs_person(pane: &Pane, why: &str) -> Waited {
    Waited::NeedsPerson(pane.status(), format!("{} {why}", pane.spec.name))
}

const FAILED: &str = "ended its turn in an error";

/// Agents report that they wait while a picker is up.
fn shows_picker(pane: &Pane) -> bool {
    pane.status().waits() && pane.watch.seen().input == InputBox::Dialog
}

/// Why a script cannot go on by itself.
fn obstacle(pane: &Pane) -> Option<Waited> {
    let why = match pane.status() {
        Status::Exited => return Some(Waited::Exited),
        Status::Approval => "needs an approval",
        Status::Question => "asked a question",
        Status::Error if !pane.gate.has_cues() || pane.gate.paused().is_some() => FAILED,
        _ if shows_picker(pane) => "shows a picker or a dialog",
        _ if pane.gate.paused().is_some() && pane.gate.has_cues() => {
            "has a paused queue; look at it, then run `cuebar resume`"
        }
        _ => return None,
    };
    Some(needs_person(pane, why))
}

pub fn reached(pane: &mut Pane, wanted: &[Status], now: Instant) -> Option<Waited> {
    // A person's glance turns `done` into `idle`, which must not matter to a script.
    let ready = |status: &Status| matches!(status, Status::Done | Status::Idle);
    let (status, agent) = (pane.status(), pane.watch.seen());
    let met = if ready(&status) {
        wanted.iter().any(ready) && !pane.gate.has_cues() && !shows_picker(pane)
    } else {
        wanted.contains(&status)
    };
    if !met || agent.guessed && status != Status::Exited {
        return obstacle(pane);
    }
    let settled = agent.since + SETTLE;
    if ready(&status) && now < settled {
        pane.look_again(settled);
        return None;
    }
    Some(Waited::Reached(status))
}

/// The agent's counts at the moment of a prompt's Enter.
pub struct Question {
    begun: u64,
    ended: u64,
    prompts: u64,
    replies: u64,
    over_since: Option<Instant>,
}

impl Question {
    pub fn asked_of(pane: &Pane) -> Self {
        let (agent, facts) = (pane.watch.seen(), pane.watch.facts());
        Self {
            begun: agent.turns.begun,
            ended: agent.turns.ended,
            prompts: facts.prompts,
            replies: facts.replies,
            over_since: None,
        }
    }

    pub fn answer(&mut self, pane: &mut Pane, now: Instant) -> Option<Reply> {
        let (agent, facts) = (pane.watch.seen(), pane.watch.facts());
        let no_turn = agent.turns.begun == self.begun && agent.status.waits();
        if agent.turns.ended == self.ended && !no_turn {
            return obstacle(pane)
                .filter(|_| pane.status() != Status::Working)
                .map(Reply::Waited);
        }
        if agent.status == Status::Error {
            return Some(Reply::Waited(needs_person(pane, FAILED)));
        }
        let outcome = agent
            .turns
            .last
            .as_ref()
            .map(|turn| turn.outcome)
            .filter(|_| !no_turn);
        if let Some(outcome @ (Outcome::Interrupted | Outcome::Refused)) = outcome {
            return Some(Reply::Waited(needs_person(
                pane,
                &format!("gave no answer: its turn was {outcome}"),
            )));
        }
        // A turn that was interrupted has no reply, and the next one's must not stand in.
        let superseded = agent.turns.ended > self.ended + 1;
        if let Some(reply) = facts
            .reply_after(self.prompts, self.replies)
            .filter(|_| !superseded)
        {
            return Some(Reply::Text(reply.clone()));
        }
        if superseded || now >= *self.over_since.get_or_insert(now) + TRANSCRIPT {
            let name = &pane.spec.name;
            return Some(Reply::Error(format!(
                "the turn ended and {name} recorded no reply; `cuebar read` shows its screen"
            )));
        }
        pane.look_again(now + TRANSCRIPT_RECHECK);
        None
    }
}
