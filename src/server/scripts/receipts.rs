//! Follows a sender's cues to their receipts, and for `ask` on to the reply.

use std::collections::{BTreeMap, BTreeSet};

use super::status::{forgotten, needs_person, obstacle};
use crate::core::Event;
use crate::persist::handover::SenderHandover;
use crate::protocol::{
    AgentReply, Answer, ClientId, Command, CueId, CueState, Fault, Outcome, PaneCommand,
    PaneDetails, PaneId, PaneRef, Placement, Reason, Receipt, ServerMessage, Until, Waited,
};
use crate::server::clients::Clients;
use crate::server::pane_cache::PaneCache;

pub struct Sender {
    until: Until,
    wants_reply: bool,
    stage: Stage,
    /// How many machines are yet to answer, and why one would not take the order.
    unplaced: usize,
    fault: Option<Fault>,
    cues: BTreeMap<(PaneId, CueId), Awaited>,
    /// The first cue of its order in each pane. A fix that one of its checks asks for names that cue.
    commands: BTreeSet<(PaneId, CueId)>,
    /// Why its cues are withdrawn, if they are.
    withdrawn: Option<String>,
    /// The panes in which a cue did not end well.
    troubled: BTreeSet<PaneId>,
}

#[derive(PartialEq)]
enum Stage {
    Following,
    /// Its prompt was delivered.
    Asking(PaneId, CueId),
}

struct Awaited {
    /// The reason for its wait that the sender has been told.
    told: Option<Reason>,
    /// For a sender that waits only until the cue is queued: the write that stores it.
    stored_by: Option<u64>,
}

fn paused(pane: &str) -> ServerMessage {
    ServerMessage::Warning(format!(
        "the queue of {pane} is paused; look at the pane, then run `cuebar resume {pane}`"
    ))
}

impl Sender {
    pub fn new(until: Until, wants_reply: bool, machines: usize) -> Self {
        Self {
            until,
            wants_reply,
            stage: Stage::Following,
            unplaced: machines,
            fault: None,
            cues: BTreeMap::new(),
            commands: BTreeSet::new(),
            withdrawn: None,
            troubled: BTreeSet::new(),
        }
    }

    /// A reload waits for the disk, so no cue still waits to be stored.
    pub fn export(&self) -> SenderHandover {
        SenderHandover {
            until: self.until,
            wants_reply: self.wants_reply,
            asking: match self.stage {
                Stage::Following => None,
                Stage::Asking(pane, cue) => Some((pane, cue)),
            },
            unplaced: self.unplaced,
            fault: self.fault.clone(),
            cues: self
                .cues
                .iter()
                .map(|(&(pane, cue), awaited)| (pane, cue, awaited.told))
                .collect(),
            first_cues: self.commands.clone(),
            withdrawn: self.withdrawn.clone(),
            troubled: self.troubled.clone(),
        }
    }

    pub fn import(old: SenderHandover) -> Self {
        Self {
            until: old.until,
            wants_reply: old.wants_reply,
            stage: old
                .asking
                .map_or(Stage::Following, |(pane, cue)| Stage::Asking(pane, cue)),
            unplaced: old.unplaced,
            fault: old.fault,
            cues: old
                .cues
                .into_iter()
                .map(|(pane, cue, told)| {
                    (
                        (pane, cue),
                        Awaited {
                            told,
                            stored_by: None,
                        },
                    )
                })
                .collect(),
            commands: old.first_cues,
            withdrawn: old.withdrawn,
            troubled: old.troubled,
        }
    }

    pub fn is_placing(&self) -> bool {
        self.unplaced > 0
    }

    /// Whether one of the panes of its order still holds it up.
    pub fn awaits(&self, pane: PaneId) -> bool {
        self.is_placing()
            || self.cues.keys().any(|cue| cue.0 == pane)
            || matches!(self.stage, Stage::Asking(asked, _) if asked == pane)
    }

    pub fn withdraw(&mut self, why: &str, commands: &mut Vec<Command>) {
        self.withdrawn = Some(why.to_owned());
        withdraw(self.cues.iter(), why, commands);
    }

    /// Returns whether the sender goes on waiting.
    pub fn handle_event(
        &mut self,
        client: ClientId,
        event: &Event,
        cache: &PaneCache,
        clients: &mut Clients,
        commands: &mut Vec<Command>,
    ) -> bool {
        match (event, &self.stage) {
            (Event::Answered(ticket, answer), _)
                if ticket.client == client && self.is_placing() =>
            {
                self.unplaced -= 1;
                match answer {
                    Ok(Answer::Placed(placements)) => {
                        for placement in placements {
                            self.placed(client, placement, clients);
                        }
                        if let Some(why) = &self.withdrawn {
                            withdraw(self.cues.iter(), why, commands);
                        }
                    }
                    other => self.fault = Some(other.clone().err().unwrap_or(Fault::Bug)),
                }
            }
            (Event::Cue(pane, receipt), Stage::Following)
                if self.cues.contains_key(&(*pane, receipt.cue.id)) =>
            {
                self.cue_changed(client, *pane, receipt, clients)
            }
            (Event::Cue(pane, Receipt { cue, .. }), Stage::Following)
                if self.until != Until::Queued
                    && cue.state == CueState::Queued
                    && cue
                        .command
                        .is_some_and(|first| self.commands.contains(&(*pane, first))) =>
            {
                self.cues.insert(
                    (*pane, cue.id),
                    Awaited {
                        told: None,
                        stored_by: None,
                    },
                );
            }
            (Event::Changed(pane), Stage::Following)
                if !self.give_up_at_failed_check(pane, commands) =>
            {
                self.tell_reasons(client, pane, clients);
            }
            (event, &Stage::Asking(pane, cue)) => {
                let is_patient = self.until == Until::PatientReply;
                let Some(reply) = end_of_question(event, pane, cue, is_patient, cache) else {
                    return true;
                };
                clients.send(client, reply);
                clients.send(client, ServerMessage::Done);
                return false;
            }
            _ => {}
        }
        true
    }

    pub fn goes_on(&self, client: ClientId, cache: &PaneCache, clients: &mut Clients) -> bool {
        let is_over = self.stage == Stage::Following && self.cues.is_empty() && !self.is_placing();
        if is_over {
            let troubled = self.troubled.iter().filter_map(|pane| cache.pane(*pane));
            for pane in troubled.filter(|pane| pane.info.paused) {
                clients.send(client, paused(&pane.info.name));
            }
            clients.send(
                client,
                self.fault
                    .clone()
                    .map_or(ServerMessage::Done, ServerMessage::Error),
            );
        }
        !is_over
    }

    fn placed(&mut self, client: ClientId, placement: &Placement, clients: &mut Clients) {
        let words = [
            placement.warning.clone().map(ServerMessage::Warning),
            placement.text.clone().map(ServerMessage::Text),
        ];
        for reply in words.into_iter().flatten() {
            clients.send(client, reply);
        }
        self.commands
            .extend(placement.cues.first().map(|cue| (placement.pane, cue.id)));
        for cue in &placement.cues {
            if cue.state.is_final() {
                clients.send_when_stored(
                    client,
                    ServerMessage::Receipt(Receipt {
                        pane: placement.name.clone(),
                        cue: cue.clone(),
                    }),
                );
                continue;
            }
            let returns_early = self.until == Until::Queued || placement.own;
            let stored_by = returns_early.then(|| clients.await_write());
            self.cues.insert(
                (placement.pane, cue.id),
                Awaited {
                    told: None,
                    stored_by,
                },
            );
        }
    }

    fn cue_changed(
        &mut self,
        client: ClientId,
        pane: PaneId,
        receipt: &Receipt,
        clients: &mut Clients,
    ) {
        let cue = &receipt.cue;
        if !cue.state.is_final() {
            return clients.send(client, ServerMessage::Progress(receipt.clone()));
        }
        self.cues.remove(&(pane, cue.id));
        if matches!(cue.state, CueState::Failed | CueState::Unconfirmed) {
            self.troubled.insert(pane);
        }
        clients.send_when_stored(client, ServerMessage::Receipt(receipt.clone()));
        if self.wants_reply && cue.state == CueState::Delivered {
            self.stage = Stage::Asking(pane, cue.id);
        }
    }

    /// Withdraws its cues in this pane, if one of them stands at a failed check. Returns whether it did.
    fn give_up_at_failed_check(&self, pane: &PaneDetails, commands: &mut Vec<Command>) -> bool {
        let is_awaited = |cue: CueId| {
            self.cues
                .get(&(pane.id, cue))
                .is_some_and(|it| it.stored_by.is_none())
        };
        let Some(failed) = pane
            .failed_check
            .as_ref()
            .filter(|failed| is_awaited(failed.cue))
        else {
            return false;
        };
        let own = self.cues.iter().filter(|((other, _), _)| *other == pane.id);
        withdraw(own, &failed.summary(), commands);
        true
    }

    fn tell_reasons(&mut self, client: ClientId, pane: &PaneDetails, clients: &mut Clients) {
        let mut is_newly_paused = false;
        for cue in &pane.info.queue {
            let Some(awaited) = self
                .cues
                .get_mut(&(pane.id, cue.id))
                .filter(|awaited| awaited.told != cue.reason)
            else {
                continue;
            };
            awaited.told = cue.reason;
            is_newly_paused |= cue.reason == Some(Reason::Paused);
            if awaited.stored_by.is_none() {
                clients.send(
                    client,
                    ServerMessage::Progress(Receipt {
                        pane: pane.info.name.clone(),
                        cue: cue.clone(),
                    }),
                );
            }
        }
        if is_newly_paused {
            clients.send(client, paused(&pane.info.name));
        }
    }

    /// A cue counts as queued once it is on disk. One that cannot get there is withdrawn.
    pub fn written(
        &mut self,
        client: ClientId,
        (serial, fault): (u64, Option<&str>),
        cache: &PaneCache,
        clients: &mut Clients,
        commands: &mut Vec<Command>,
    ) -> bool {
        let is_due = |awaited: &Awaited| awaited.stored_by.is_some_and(|write| write <= serial);
        if let Some(fault) = fault {
            withdraw(
                self.cues.iter().filter(|(_, awaited)| is_due(awaited)),
                &format!("{fault}. It was withdrawn"),
                commands,
            );
            for awaited in self.cues.values_mut().filter(|awaited| is_due(awaited)) {
                awaited.stored_by = None;
            }
            return true;
        }
        for ((pane, id), _) in self.cues.extract_if(.., |_, awaited| is_due(awaited)) {
            let listed = cache.pane(pane).and_then(|pane| {
                let cue = pane.info.queue.iter().find(|cue| cue.id == id)?;
                Some(Receipt {
                    pane: pane.info.name.clone(),
                    cue: cue.clone(),
                })
            });
            clients.send(
                client,
                listed.map_or(
                    ServerMessage::Error(Fault::PaneClosed),
                    ServerMessage::Receipt,
                ),
            );
        }
        self.goes_on(client, cache, clients)
    }
}

fn withdraw<'a>(
    cues: impl Iterator<Item = (&'a (PaneId, CueId), &'a Awaited)>,
    why: &str,
    commands: &mut Vec<Command>,
) {
    let mut by_pane: BTreeMap<PaneId, Vec<CueId>> = BTreeMap::new();
    for ((pane, id), _) in cues {
        by_pane.entry(*pane).or_default().push(*id);
    }
    for (pane, ids) in by_pane {
        commands.push(Command::Pane(
            PaneRef::Id(pane),
            PaneCommand::Withdraw(ids, why.to_owned()),
        ));
    }
}

fn end_of_question(
    event: &Event,
    asked: PaneId,
    cue: CueId,
    is_patient: bool,
    cache: &PaneCache,
) -> Option<ServerMessage> {
    match event {
        Event::Replied(pane, id, reply) if (*pane, *id) == (asked, cue) => {
            let pane = cache.pane(asked)?;
            let why = match reply {
                AgentReply::Text(text) => return Some(ServerMessage::Text(text.clone())),
                AgentReply::NotRecorded => {
                    let why = format!(
                        "the turn ended and {} recorded no reply; `cuebar read` shows its screen",
                        pane.info.name
                    );
                    return Some(ServerMessage::Error(Fault::Failed(why)));
                }
                AgentReply::CutShort(Outcome::Error) => "ended its turn in an error".to_owned(),
                AgentReply::CutShort(Outcome::Limit) => "has reached a usage limit".to_owned(),
                AgentReply::CutShort(outcome) => format!("gave no answer: its turn was {outcome}"),
            };
            Some(ServerMessage::Waited(needs_person(pane, &why)))
        }
        Event::Changed(pane) if pane.id == asked => {
            obstacle(pane, is_patient).map(ServerMessage::Waited)
        }
        Event::Closed(pane) if *pane == asked => {
            forgotten(asked, cache).or(Some(ServerMessage::Waited(Waited::Exited)))
        }
        _ => None,
    }
}
