//! Scripts that wait: for receipts, for a status, for a reply, or for events.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::Server;
use super::connection::Peer;
use super::cues::Resolved;
use super::os::wall_clock;
use super::pane::Pane;
use crate::protocol::{
    CueInfo, CueState, Order, PaneId, PaneInfo, Reason, Receipt, Reply, Source, Status, Until,
    Waited, What,
};

/// A status that means waiting can flash by between two turns.
const SETTLE: Duration = Duration::from_millis(120);
/// A transcript is written a little after its turn ends.
const TRANSCRIPT: Duration = Duration::from_secs(3);
const TRANSCRIPT_RECHECK: Duration = Duration::from_millis(25);

pub enum Waiter {
    Receipts {
        cues: Vec<Awaited>,
        until: Until,
        withdrawn: bool,
    },
    Status {
        pane: PaneId,
        wanted: Vec<Status>,
    },
    Answer {
        pane: PaneId,
        before: Marks,
        ended: Option<Instant>,
    },
    Events {
        pane: Option<PaneId>,
    },
}

pub struct Awaited {
    pane: PaneId,
    id: String,
    told: Option<Reason>,
    before: Marks,
}

/// The agent's counts at the moment of a cue's Enter.
#[derive(Clone, Copy, Default)]
pub struct Marks {
    begun: u64,
    ended: u64,
    replies: u64,
}

impl Server {
    pub(super) fn order(&mut self, peer: Peer, order: Order) -> Result<()> {
        let own = order.from.and_then(|name| self.named(&name).ok());
        let mut targets: Vec<usize> = order
            .panes
            .iter()
            .map(|name| self.named(name))
            .collect::<Result<_>>()?;
        if order.panes.is_empty() {
            // A shell would hold its cue for ever.
            let agents = self
                .panes
                .iter()
                .enumerate()
                .filter(|(_, pane)| pane.exit.is_none() && pane.watch.profile().is_some());
            targets.extend(agents.map(|(at, _)| at));
            ensure!(!targets.is_empty(), "no agent is running");
        }
        targets.sort_unstable();
        targets.dedup();
        if order.until == Until::Answer {
            ensure!(
                own.is_none_or(|own| !targets.contains(&own)),
                "an agent cannot ask its own pane: it would wait for itself"
            );
            let replies = |at: &usize| {
                self.panes[*at]
                    .watch
                    .profile()
                    .is_some_and(|profile| profile.reads_replies())
            };
            ensure!(
                targets.iter().all(replies),
                "cuebar cannot read this program's replies; use send, wait and read"
            );
        }
        let (mut awaited, mut queued) = (Vec::new(), Vec::new());
        // An error ends the whole order, so it must come before any pane has a cue.
        let mut resolutions = Vec::new();
        for &at in &targets {
            resolutions.push(match &order.what {
                What::Text(text) => self
                    .payload(at, text)
                    .map(|payload| Resolved::Cues(vec![payload], None)),
                What::Action { name, values } => Ok(self.resolve(at, name, values)?),
            });
        }
        for (&at, resolved) in targets.iter().zip(resolutions) {
            let cues = resolved.and_then(|resolved| match resolved {
                Resolved::Answer(text) => {
                    self.reply(peer, &Reply::Text(text));
                    Ok(Vec::new())
                }
                Resolved::Cues(payloads, warning) => {
                    warning
                        .into_iter()
                        .for_each(|warning| self.reply(peer, &Reply::Warning(warning)));
                    self.enqueue(at, payloads, Source::CommandLine)
                }
            });
            let pane = self.panes[at].spec.id;
            match cues {
                Ok(cues) if order.until == Until::Queued || own == Some(at) => {
                    queued.extend(cues.into_iter().map(|cue| (at, cue)))
                }
                Ok(cues) => awaited.extend(cues.into_iter().map(|cue| Awaited {
                    pane,
                    id: cue.id,
                    told: None,
                    before: Marks::default(),
                })),
                Err(why) => self.refuse(peer, at, &order.what, &format!("{why:#}")),
            }
        }
        let waits = !awaited.is_empty();
        if waits {
            self.waiters.insert(
                peer,
                Waiter::Receipts {
                    cues: awaited,
                    until: order.until,
                    withdrawn: false,
                },
            );
        }
        for at in targets {
            self.warn_if_paused(peer, at);
            self.refresh(at);
        }
        for (at, cue) in queued {
            let known = self.views[at]
                .info
                .queue
                .iter()
                .chain(self.panes[at].receipts.iter().map(|(_, receipt)| receipt));
            let cue = known
                .into_iter()
                .find(|listed| listed.id == cue.id)
                .cloned()
                .unwrap_or(cue);
            self.reply(
                peer,
                &Reply::Receipt(Receipt {
                    pane: self.panes[at].spec.name.clone(),
                    cue,
                }),
            );
        }
        if !waits {
            self.conclude(peer, Ok(()));
        }
        Ok(())
    }

    fn warn_if_paused(&mut self, peer: Peer, at: usize) {
        if self.panes[at].gate.paused() {
            self.reply(peer, &paused(&self.panes[at].spec.name));
        }
    }

    fn refuse(&mut self, peer: Peer, at: usize, what: &What, why: &str) {
        let (What::Text(text) | What::Action { name: text, .. }) = what;
        self.last_cue += 1;
        let (id, text, detail) = (
            self.last_cue.to_string(),
            text.as_str().into(),
            format!("refused: {why}"),
        );
        let cue = CueInfo {
            id,
            text,
            state: CueState::Failed,
            reason: None,
            detail,
            source: Source::CommandLine,
        };
        let receipt = Receipt {
            pane: self.panes[at].spec.name.clone(),
            cue,
        };
        super::journal::record(&self.paths, &receipt);
        self.cue_changed(at, receipt.clone());
        self.reply(peer, &Reply::Receipt(receipt));
    }

    /// Withdraws the peer's cues that are still queued. One in flight runs to its receipt.
    pub(super) fn withdraw(&mut self, peer: Peer, why: &str) {
        let Some(Waiter::Receipts {
            cues, withdrawn, ..
        }) = self.waiters.get_mut(&peer)
        else {
            return;
        };
        *withdrawn = true;
        for (pane, id) in cues
            .iter()
            .map(|cue| (cue.pane, cue.id.clone()))
            .collect::<Vec<_>>()
        {
            let Ok(at) = self.index(pane) else { continue };
            let gate = &mut self.panes[at].gate;
            if let Some(wait) = gate
                .listing()
                .into_iter()
                .find(|cue| cue.id == id && cue.state == CueState::Queued)
            {
                gate.withdraw(
                    &id,
                    wait.reason,
                    &format!(
                        "{why} while it {}",
                        wait.detail.replacen("waits", "waited", 1)
                    ),
                );
                self.panes[at].look_again(self.now);
            }
        }
    }

    pub(super) fn wait(&mut self, peer: Peer, name: &str, wanted: Vec<Status>) -> Result<()> {
        let at = self.named(name)?;
        self.waiters.insert(
            peer,
            Waiter::Status {
                pane: self.panes[at].spec.id,
                wanted,
            },
        );
        self.refresh(at);
        Ok(())
    }

    pub(super) fn subscribe(&mut self, peer: Peer, name: Option<&str>) -> Result<()> {
        let pane = name
            .map(|name| self.named(name).map(|at| self.panes[at].spec.id))
            .transpose()?;
        self.waiters.insert(peer, Waiter::Events { pane });
        let shown = self
            .views
            .iter()
            .filter(|view| pane.is_none_or(|pane| pane == view.id));
        for event in shown
            .flat_map(|view| changes(&view.info, None))
            .collect::<Vec<_>>()
        {
            self.reply(peer, &Reply::Event(event));
        }
        Ok(())
    }

    /// Tells the subscribers how a pane differs from before.
    pub(super) fn announce(&mut self, at: usize, before: Option<&PaneInfo>) {
        changes(&self.views[at].info, before)
            .into_iter()
            .for_each(|event| self.publish(at, event));
    }

    fn publish(&mut self, at: usize, event: Value) {
        let (id, reply) = (self.panes[at].spec.id, Reply::Event(event));
        for (peer, waiter) in &self.waiters {
            if let (Waiter::Events { pane }, Some(connection)) =
                (waiter, self.connections.get_mut(peer))
                && pane.is_none_or(|pane| pane == id)
            {
                connection.send(&reply);
            }
        }
    }

    pub(super) fn entered(&mut self, at: usize, id: &str) {
        let pane = &self.panes[at];
        let marks = Marks {
            begun: pane.watch.seen().turns_begun,
            ended: pane.watch.seen().turns_ended,
            replies: pane.watch.facts.replies,
        };
        for waiter in self.waiters.values_mut() {
            if let Waiter::Receipts { cues, .. } = waiter {
                cues.iter_mut()
                    .filter(|cue| cue.id == id)
                    .for_each(|cue| cue.before = marks);
            }
        }
        self.publish(
            at,
            event(&self.panes[at].spec.name, "enter", json!({ "id": id })),
        );
    }

    pub(super) fn cue_changed(&mut self, at: usize, receipt: Receipt) {
        self.publish(at, event(&receipt.pane, "cue", json!(receipt.cue)));
        let awaits = |waiter: &Waiter| matches!(waiter, Waiter::Receipts { cues, .. } if cues.iter().any(|cue| cue.id == receipt.cue.id));
        let Some((
            &peer,
            Waiter::Receipts {
                cues,
                until,
                withdrawn,
            },
        )) = self.waiters.iter_mut().find(|(_, waiter)| awaits(waiter))
        else {
            return;
        };
        match receipt.cue.state {
            CueState::Queued if *withdrawn => self.withdraw(peer, "withdrawn by its sender"),
            CueState::Queued | CueState::Sending => self.reply(peer, &Reply::Progress(receipt)),
            state => {
                let (pane, before) = (self.panes[at].spec.id, cues[0].before);
                cues.retain(|cue| cue.id != receipt.cue.id);
                let (last, asks) = (
                    cues.is_empty(),
                    *until == Until::Answer && state == CueState::Delivered,
                );
                // A command's later steps would wait behind the pause, and make no sense without this one.
                let rest: Vec<String> = cues
                    .iter()
                    .filter(|cue| cue.pane == pane && state != CueState::Delivered)
                    .map(|cue| cue.id.clone())
                    .collect();
                for id in rest {
                    self.panes[at]
                        .gate
                        .withdraw(&id, None, "the step before it was not delivered");
                    self.panes[at].look_again(self.now);
                }
                self.reply(peer, &Reply::Receipt(receipt));
                if state != CueState::Delivered {
                    self.warn_if_paused(peer, at);
                }
                if asks {
                    self.waiters.insert(
                        peer,
                        Waiter::Answer {
                            pane,
                            before,
                            ended: None,
                        },
                    );
                } else if last {
                    self.release(peer, None);
                }
            }
        }
    }

    pub(super) fn wake_waiters(&mut self, at: usize) {
        let (pane, info, now) = (&mut self.panes[at], &self.views[at].info, self.now);
        let (mut progress, mut over) = (Vec::new(), Vec::new());
        for (peer, waiter) in &mut self.waiters {
            match waiter {
                Waiter::Receipts { cues, .. } => {
                    for awaited in cues.iter_mut().filter(|cue| cue.pane == pane.spec.id) {
                        if let Some(cue) = info
                            .queue
                            .iter()
                            .find(|cue| cue.id == awaited.id && cue.reason != awaited.told)
                        {
                            if std::mem::replace(&mut awaited.told, cue.reason).is_some()
                                && cue.reason == Some(Reason::Paused)
                            {
                                progress.push((*peer, paused(&info.name)));
                            }
                            progress.push((
                                *peer,
                                Reply::Progress(Receipt {
                                    pane: info.name.clone(),
                                    cue: cue.clone(),
                                }),
                            ));
                        }
                    }
                }
                Waiter::Status { pane: id, wanted } if *id == pane.spec.id => {
                    over.extend(reached(pane, wanted, now).map(|end| (*peer, Reply::Waited(end))))
                }
                Waiter::Answer {
                    pane: id,
                    before,
                    ended,
                } if *id == pane.spec.id => {
                    over.extend(answer(pane, *before, ended, now).map(|reply| (*peer, reply)))
                }
                _ => {}
            }
        }
        progress
            .into_iter()
            .for_each(|(peer, reply)| self.reply(peer, &reply));
        over.into_iter()
            .for_each(|(peer, reply)| self.release(peer, Some(reply)));
    }

    pub(super) fn pane_closed(&mut self, closed: PaneId) {
        let about_it = |waiter: &Waiter| matches!(waiter, Waiter::Status { pane, .. } | Waiter::Answer { pane, .. } | Waiter::Events { pane: Some(pane) } if *pane == closed);
        for (peer, is_stream) in self
            .waiters
            .iter()
            .filter(|(_, waiter)| about_it(waiter))
            .map(|(peer, waiter)| (*peer, matches!(waiter, Waiter::Events { .. })))
            .collect::<Vec<_>>()
        {
            self.release(peer, (!is_stream).then_some(Reply::Waited(Waited::Exited)));
        }
    }

    fn release(&mut self, peer: Peer, last: Option<Reply>) {
        self.waiters.remove(&peer);
        last.inspect(|reply| self.reply(peer, reply));
        self.conclude(peer, Ok(()));
    }
}

fn paused(pane: &str) -> Reply {
    Reply::Warning(format!(
        "the queue of {pane} is paused; look at the pane, then run `cuebar resume {pane}`"
    ))
}

fn event(pane: &str, kind: &str, mut fields: Value) -> Value {
    (fields["time"], fields["pane"], fields["event"]) =
        (wall_clock().into(), pane.into(), kind.into());
    fields
}

fn changes(now: &PaneInfo, before: Option<&PaneInfo>) -> Vec<Value> {
    let status =
        before.is_none_or(|before| (before.status, before.guessed) != (now.status, now.guessed));
    let context = before.is_none_or(|before| before.context_percent != now.context_percent);
    let status = status.then(|| {
        event(
            &now.name,
            "status",
            json!({ "status": now.status, "guessed": now.guessed }),
        )
    });
    status
        .into_iter()
        .chain(context.then(|| {
            event(
                &now.name,
                "context",
                json!({ "percent": now.context_percent }),
            )
        }))
        .collect()
}

/// Why a script cannot go on by itself.
fn obstacle(pane: &Pane) -> Option<Waited> {
    let status = pane.status();
    let why = match status {
        Status::Exited => return Some(Waited::Exited),
        Status::Approval => "needs an approval",
        Status::Question => "asked a question",
        Status::Error if !pane.gate.has_cues() || pane.gate.paused() => {
            "ended its turn in an error"
        }
        _ if pane.gate.paused() && pane.gate.has_cues() => {
            "has a paused queue; look at it, then run `cuebar resume`"
        }
        _ => return None,
    };
    Some(Waited::NeedsPerson(
        status,
        format!("{} {why}", pane.spec.name),
    ))
}

fn reached(pane: &mut Pane, wanted: &[Status], now: Instant) -> Option<Waited> {
    // A person's glance turns `done` into `idle`, which must not matter to a script.
    let ready = |status: &Status| matches!(status, Status::Done | Status::Idle);
    let (status, agent) = (pane.status(), pane.watch.seen());
    let met = if ready(&status) {
        wanted.iter().any(ready) && !pane.gate.has_cues()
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

fn answer(
    pane: &mut Pane,
    before: Marks,
    ended: &mut Option<Instant>,
    now: Instant,
) -> Option<Reply> {
    let (agent, facts) = (pane.watch.seen(), &pane.watch.facts);
    let over = agent.turns_ended > before.ended
        || agent.turns_begun == before.begun && agent.status.waits();
    // Once another turn has ended, a new reply may be that turn's.
    let superseded = agent.turns_ended > before.ended + 1;
    if over && !superseded && facts.replies > before.replies && agent.status != Status::Error {
        return Some(Reply::Text(facts.reply.clone()));
    }
    if over && agent.status == Status::Error {
        return Some(Reply::Waited(Waited::NeedsPerson(
            Status::Error,
            format!("{} ended its turn in an error", pane.spec.name),
        )));
    }
    if !over {
        return obstacle(pane)
            .filter(|_| pane.status() != Status::Working)
            .map(Reply::Waited);
    }
    if now >= *ended.get_or_insert(now) + TRANSCRIPT || superseded {
        return Some(Reply::Error(format!(
            "the turn ended and {} recorded no reply; `cuebar read` shows its screen",
            pane.spec.name
        )));
    }
    pane.look_again(now + TRANSCRIPT_RECHECK);
    None
}
