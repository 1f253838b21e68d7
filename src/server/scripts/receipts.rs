//! Tracks the cues that a script sent until each has a receipt, and for `cuebar ask` until the agent replies.

use std::collections::{BTreeMap, BTreeSet};

use super::status::{blocked_outcome, forgotten_host_error, needs_person};
use crate::core::Event;
use crate::persist::handover::SenderHandover;
use crate::protocol::{
    AgentReply, Answer, ClientId, Command, CueId, CueState, Fault, Outcome, PaneCommand,
    PaneDetails, PaneId, PaneRef, Placement, Reason, Receipt, ServerMessage, Until, Waited,
};
use crate::server::clients::Clients;
use crate::server::pane_cache::PaneCache;

/// One script's wait for the receipts of the cues that it sent.
pub struct ReceiptWait {
    /// How far the cues must get before the wait ends.
    until: Until,
    /// Whether the script also waits for the agent's reply, as `cuebar ask` does.
    wants_reply: bool,
    stage: ReceiptStage,
    /// How many machines have yet to say whether they queued the cues.
    pending_answers: usize,
    /// The error from a machine that refused the cues.
    fault: Option<Fault>,
    /// The cues that the script is still waiting for.
    cues: BTreeMap<(PaneId, CueId), AwaitedCue>,
    /// The first cue that the script queued in each pane. A cue that asks the agent to fix a failed check
    /// refers to this cue, and is then awaited too.
    first_cues: BTreeSet<(PaneId, CueId)>,
    /// Why the script's cues are being withdrawn, if they are.
    withdrawal_reason: Option<String>,
    /// The panes in which a cue ended as failed or unconfirmed.
    panes_with_failures: BTreeSet<PaneId>,
}

#[derive(PartialEq)]
enum ReceiptStage {
    AwaitingReceipts,
    /// The prompt with this cue id was delivered, and the script waits for the agent's reply.
    AwaitingReply(PaneId, CueId),
}

/// What is tracked for one cue that a script waits for.
struct AwaitedCue {
    /// The reason for the cue's delay that was last reported to the script.
    reported_reason: Option<Reason>,
    /// The serial number of the state write that stores the cue. Set only if the script waits just until the
    /// cue is queued.
    stored_by: Option<u64>,
}

fn paused_warning(pane: &str) -> ServerMessage {
    ServerMessage::Warning(format!(
        "the queue of {pane} is paused; look at the pane, then run `cuebar resume {pane}`"
    ))
}

impl ReceiptWait {
    /// Starts a wait for cues that were sent to `machines` machines.
    pub fn new(until: Until, wants_reply: bool, machines: usize) -> Self {
        Self {
            until,
            wants_reply,
            stage: ReceiptStage::AwaitingReceipts,
            pending_answers: machines,
            fault: None,
            cues: BTreeMap::new(),
            first_cues: BTreeSet::new(),
            withdrawal_reason: None,
            panes_with_failures: BTreeSet::new(),
        }
    }

    /// Exports the wait for a reload. `stored_by` is left out, since a reload waits for all state writes.
    pub fn export(&self) -> SenderHandover {
        SenderHandover {
            until: self.until,
            wants_reply: self.wants_reply,
            asking: match self.stage {
                ReceiptStage::AwaitingReceipts => None,
                ReceiptStage::AwaitingReply(pane, cue) => Some((pane, cue)),
            },
            unplaced: self.pending_answers,
            fault: self.fault.clone(),
            cues: self
                .cues
                .iter()
                .map(|(&(pane, cue), awaited)| (pane, cue, awaited.reported_reason))
                .collect(),
            first_cues: self.first_cues.clone(),
            withdrawn: self.withdrawal_reason.clone(),
            troubled: self.panes_with_failures.clone(),
        }
    }

    pub fn import(old: SenderHandover) -> Self {
        Self {
            until: old.until,
            wants_reply: old.wants_reply,
            stage: old
                .asking
                .map_or(ReceiptStage::AwaitingReceipts, |(pane, cue)| {
                    ReceiptStage::AwaitingReply(pane, cue)
                }),
            pending_answers: old.unplaced,
            fault: old.fault,
            cues: old
                .cues
                .into_iter()
                .map(|(pane, cue, reported_reason)| {
                    (
                        (pane, cue),
                        AwaitedCue {
                            reported_reason,
                            stored_by: None,
                        },
                    )
                })
                .collect(),
            first_cues: old.first_cues,
            withdrawal_reason: old.withdrawn,
            panes_with_failures: old.troubled,
        }
    }

    /// Whether some machine has yet to say whether it queued the cues.
    pub fn is_placing(&self) -> bool {
        self.pending_answers > 0
    }

    /// Whether the script may still be waiting for `pane`.
    pub fn awaits(&self, pane: PaneId) -> bool {
        self.is_placing()
            || self.cues.keys().any(|cue| cue.0 == pane)
            || matches!(self.stage, ReceiptStage::AwaitingReply(asked, _) if asked == pane)
    }

    pub fn withdraw(&mut self, why: &str, commands: &mut Vec<Command>) {
        self.withdrawal_reason = Some(why.to_owned());
        withdraw_cues(self.cues.iter(), why, commands);
    }

    /// Updates the wait with an event, and reports progress. Returns whether the script keeps waiting.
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
                self.pending_answers -= 1;
                match answer {
                    Ok(Answer::Placed(placements)) => {
                        for placement in placements {
                            self.handle_placement(client, placement, clients);
                        }
                        if let Some(why) = &self.withdrawal_reason {
                            withdraw_cues(self.cues.iter(), why, commands);
                        }
                    }
                    other => self.fault = Some(other.clone().err().unwrap_or(Fault::Bug)),
                }
            }
            (Event::Cue(pane, receipt), ReceiptStage::AwaitingReceipts)
                if self.cues.contains_key(&(*pane, receipt.cue.id)) =>
            {
                self.handle_cue_change(client, *pane, receipt, clients)
            }
            (Event::Cue(pane, Receipt { cue, .. }), ReceiptStage::AwaitingReceipts)
                if self.until != Until::Queued
                    && cue.state == CueState::Queued
                    && cue
                        .command
                        .is_some_and(|first| self.first_cues.contains(&(*pane, first))) =>
            {
                self.cues.insert(
                    (*pane, cue.id),
                    AwaitedCue {
                        reported_reason: None,
                        stored_by: None,
                    },
                );
            }
            (Event::Changed(pane), ReceiptStage::AwaitingReceipts)
                if !self.give_up_at_failed_check(pane, commands) =>
            {
                self.report_wait_reasons(client, pane, clients);
            }
            (event, &ReceiptStage::AwaitingReply(pane, cue)) => {
                let is_patient = self.until == Until::PatientReply;
                let Some(reply) = ask_outcome(event, pane, cue, is_patient, cache) else {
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

    /// Returns whether the script keeps waiting. If not, sends it the final messages.
    pub fn keeps_waiting(
        &self,
        client: ClientId,
        cache: &PaneCache,
        clients: &mut Clients,
    ) -> bool {
        let is_over = self.stage == ReceiptStage::AwaitingReceipts
            && self.cues.is_empty()
            && !self.is_placing();
        if is_over {
            let troubled = self
                .panes_with_failures
                .iter()
                .filter_map(|pane| cache.pane(*pane));
            for pane in troubled.filter(|pane| pane.info.paused) {
                clients.send(client, paused_warning(&pane.info.name));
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

    /// Starts tracking the cues that were queued in one pane, and forwards any warning or text to the script.
    fn handle_placement(&mut self, client: ClientId, placement: &Placement, clients: &mut Clients) {
        let words = [
            placement.warning.clone().map(ServerMessage::Warning),
            placement.text.clone().map(ServerMessage::Text),
        ];
        for reply in words.into_iter().flatten() {
            clients.send(client, reply);
        }
        self.first_cues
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
            let stored_by = returns_early.then(|| clients.request_write());
            self.cues.insert(
                (placement.pane, cue.id),
                AwaitedCue {
                    reported_reason: None,
                    stored_by,
                },
            );
        }
    }

    /// Reports a cue's new state to the script, and stops tracking the cue if that state is final.
    fn handle_cue_change(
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
            self.panes_with_failures.insert(pane);
        }
        clients.send_when_stored(client, ServerMessage::Receipt(receipt.clone()));
        if self.wants_reply && cue.state == CueState::Delivered {
            self.stage = ReceiptStage::AwaitingReply(pane, cue.id);
        }
    }

    /// Withdraws the script's cues in this pane if the check of one has failed. Returns whether it did.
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
        withdraw_cues(own, &failed.summary(), commands);
        true
    }

    /// Tells the script why each of its cues in this pane is delayed, when that reason has changed.
    fn report_wait_reasons(&mut self, client: ClientId, pane: &PaneDetails, clients: &mut Clients) {
        let mut is_newly_paused = false;
        for cue in &pane.info.queue {
            let Some(awaited) = self
                .cues
                .get_mut(&(pane.id, cue.id))
                .filter(|awaited| awaited.reported_reason != cue.reason)
            else {
                continue;
            };
            awaited.reported_reason = cue.reason;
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
            clients.send(client, paused_warning(&pane.info.name));
        }
    }

    /// Reports as queued the cues that a finished state write stored, or withdraws them if the write failed.
    /// Returns whether the script keeps waiting.
    pub fn handle_write_finished(
        &mut self,
        client: ClientId,
        (serial, fault): (u64, Option<&str>),
        cache: &PaneCache,
        clients: &mut Clients,
        commands: &mut Vec<Command>,
    ) -> bool {
        let is_due = |awaited: &AwaitedCue| awaited.stored_by.is_some_and(|write| write <= serial);
        if let Some(fault) = fault {
            withdraw_cues(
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
        self.keeps_waiting(client, cache, clients)
    }
}

/// Adds one withdraw command to `commands` for each pane that has some of `cues`.
fn withdraw_cues<'a>(
    cues: impl Iterator<Item = (&'a (PaneId, CueId), &'a AwaitedCue)>,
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

/// Returns the message that ends `cuebar ask`, if this event ends it: the reply, or why there is none.
fn ask_outcome(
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
            blocked_outcome(pane, is_patient).map(ServerMessage::Waited)
        }
        Event::Closed(pane) if *pane == asked => {
            forgotten_host_error(asked, cache).or(Some(ServerMessage::Waited(Waited::Exited)))
        }
        _ => None,
    }
}
