//! Scripts that wait: for an answer, for receipts, for a status, for a reply, or for events.

mod events;
mod receipts;
mod status;

use std::collections::{BTreeMap, BTreeSet};

pub use receipts::Sender;
use serde::{Deserialize, Serialize};
use status::StatusWait;

use super::board::Board;
use super::clients::Clients;
use crate::core::{ClientId, Event};
use crate::protocol::{
    Answer, Command, Fault, PaneCommand, PaneId, RequestId, Restored, ServerMessage, Status,
};

#[derive(Serialize, Deserialize)]
enum Waiter {
    /// For a command's answer. One that changes something is answered once that is stored.
    Answer {
        changes: bool,
    },
    Sender(Sender),
    Status(StatusWait),
    /// Of one pane, or of all.
    Events(Option<PaneId>),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Scripts {
    waiters: BTreeMap<ClientId, Waiter>,
    /// What the scripts ask of the core in turn.
    commands: Vec<Command>,
    /// For a script that runs in a pane: that pane, and the others that it waits for.
    #[serde(default)]
    blocked: BTreeMap<ClientId, (PaneId, Vec<PaneId>)>,
}

impl Scripts {
    pub fn expect_answer(&mut self, client: ClientId, command: &Command) {
        use PaneCommand::{Capture, Explain, Observe, Read, Turns};
        let only_reads = matches!(
            command,
            Command::List
                | Command::ListRestorable
                | Command::FindPrograms
                | Command::Pane(
                    _,
                    Read { .. } | Turns(_) | PaneCommand::Log | Explain | Capture | Observe
                )
        );
        self.waiters.insert(
            client,
            Waiter::Answer {
                changes: !only_reads,
            },
        );
    }

    pub fn expect_receipts(&mut self, client: ClientId, sender: Sender) {
        self.waiters.insert(client, Waiter::Sender(sender));
    }

    /// Notes that a script in the pane `own` waits for others, unless one of them waits for `own`,
    /// through a script or through the cues that `awaited_by` tells of. Returns whether it may.
    pub fn may_wait(
        &mut self,
        client: ClientId,
        own: PaneId,
        others: Vec<PaneId>,
        awaited_by: impl Fn(PaneId) -> Vec<PaneId>,
    ) -> bool {
        self.blocked
            .retain(|client, _| self.waiters.contains_key(client));
        let (mut reached, mut left) = (BTreeSet::new(), others.clone());
        while let Some(pane) = left.pop() {
            if reached.insert(pane) {
                left.extend(awaited_by(pane));
                for (client, (_, awaited)) in self.blocked.iter().filter(|wait| wait.1.0 == pane) {
                    left.extend(awaited.iter().filter(|pane| match &self.waiters[client] {
                        Waiter::Sender(sender) => sender.awaits(**pane),
                        _ => true,
                    }));
                }
            }
        }
        let may = !reached.contains(&own);
        if may {
            self.blocked.insert(client, (own, others));
        }
        may
    }

    pub fn wait(&mut self, client: ClientId, pane: PaneId, wanted: Vec<Status>, patient: bool) {
        self.waiters.insert(
            client,
            Waiter::Status(StatusWait::new(pane, wanted, patient)),
        );
    }

    pub fn subscribe(
        &mut self,
        client: ClientId,
        only: Option<PaneId>,
        board: &Board,
        clients: &mut Clients,
    ) {
        self.waiters.insert(client, Waiter::Events(only));
        for pane in board
            .panes
            .iter()
            .filter(|pane| only.is_none_or(|only| only == pane.id))
        {
            for line in events::differences(pane, None) {
                clients.send(client, ServerMessage::Event(line));
            }
        }
    }

    pub fn reads_events(&self, client: ClientId) -> bool {
        matches!(self.waiters.get(&client), Some(Waiter::Events(_)))
    }

    pub fn withdraw(&mut self, client: ClientId, why: &str) {
        if let Some(Waiter::Sender(sender)) = self.waiters.get_mut(&client) {
            sender.withdraw(why, &mut self.commands);
        }
    }

    pub fn part_with(&mut self, client: ClientId) {
        self.withdraw(client, "its sender went away");
        // An order that is still being placed must be withdrawn once it is.
        if !matches!(self.waiters.get(&client), Some(Waiter::Sender(sender)) if sender.is_placing())
        {
            self.waiters.remove(&client);
        }
    }

    pub fn take_commands(&mut self) -> Vec<Command> {
        std::mem::take(&mut self.commands)
    }

    /// `board` does not show the event yet.
    pub fn consume(&mut self, event: &Event, board: &Board, clients: &mut Clients) {
        let commands = &mut self.commands;
        self.waiters
            .retain(|&client, waiter| match (waiter, event) {
                (Waiter::Answer { changes }, Event::Answered(ticket, answer))
                    if ticket.client == client =>
                {
                    for reply in replies_to(ticket.request, answer, board) {
                        if *changes {
                            clients.send_when_stored(client, reply);
                        } else {
                            clients.send(client, reply);
                        }
                    }
                    false
                }
                (Waiter::Sender(sender), event) => {
                    sender.consume(client, event, board, clients, commands)
                }
                (Waiter::Events(Some(only)), Event::Closed(pane)) if only == pane => {
                    clients.send(client, ServerMessage::Done);
                    false
                }
                (Waiter::Events(only), event) => {
                    for line in events::lines(event, *only, board) {
                        clients.send(client, ServerMessage::Event(line));
                    }
                    true
                }
                (Waiter::Status(wait), Event::Closed(pane))
                    if wait.pane == *pane
                        && let Some(reply) = status::forgotten(*pane, board) =>
                {
                    clients.send(client, reply);
                    false
                }
                // A status that lasts only for one pass of the loop still counts.
                (Waiter::Status(wait), Event::Changed(pane)) => wait.glimpse(client, pane, clients),
                _ => true,
            });
    }

    /// Ends each wait that is over, now that the board shows all events.
    pub fn tick(&mut self, board: &Board, clients: &mut Clients) {
        self.waiters.retain(|&client, waiter| match waiter {
            Waiter::Status(wait) => wait.goes_on(client, board, clients),
            Waiter::Sender(sender) => sender.goes_on(client, board, clients),
            _ => true,
        });
    }

    /// The store has finished a write.
    pub fn written(
        &mut self,
        serial: u64,
        fault: Option<&str>,
        board: &Board,
        clients: &mut Clients,
    ) {
        let commands = &mut self.commands;
        self.waiters.retain(|&client, waiter| match waiter {
            Waiter::Sender(sender) => {
                sender.written(client, (serial, fault), board, clients, commands)
            }
            _ => true,
        });
    }
}

fn replies_to(
    request: RequestId,
    answer: &Result<Answer, Fault>,
    board: &Board,
) -> Vec<ServerMessage> {
    match answer {
        Err(fault) => vec![ServerMessage::Error(fault.clone())],
        // What is wrong with the stored state may be why a pane is missing.
        Ok(Answer::Restored(Restored {
            opened,
            faults,
            need_consent,
            notes,
        })) => {
            let faults = board.read_faults.iter().chain(faults).cloned().collect();
            vec![
                ServerMessage::Answer(
                    request,
                    Answer::Restored(Restored {
                        opened: opened.clone(),
                        need_consent: need_consent.clone(),
                        notes: notes.clone(),
                        faults,
                    }),
                ),
                ServerMessage::Done,
            ]
        }
        Ok(answer) => {
            // A script that opens a pane has no window in which to see these.
            let opens = matches!(answer, Answer::Opened(_));
            let problems = board
                .problems
                .iter()
                .filter(|_| opens)
                .cloned()
                .map(ServerMessage::Warning);
            problems
                .chain([
                    ServerMessage::Answer(request, answer.clone()),
                    ServerMessage::Done,
                ])
                .collect()
        }
    }
}
