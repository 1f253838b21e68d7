//! Scripts that wait: for an answer, for receipts, for a status, for a reply, or for events.

mod events;
mod receipts;
mod status;

use std::collections::BTreeMap;

pub use receipts::Sender;
use status::StatusWait;

use super::clients::Clients;
use super::pane_cache::PaneCache;
use crate::core::Event;
use crate::persist::handover::{ScriptHandover, ScriptWait};
use crate::protocol::{
    Answer, ClientId, Command, Fault, PaneId, RequestId, Restored, ServerMessage, Status,
};

enum Waiter {
    /// For a command's answer. One that changes something is answered once that is stored.
    Answer {
        changes: bool,
    },
    Sender(Sender),
    Status(StatusWait),
    /// `cuebar events`, of one pane or of all. Without `with_states`, it gets no `pane-state` lines.
    Events {
        only: Option<PaneId>,
        with_states: bool,
    },
}

#[derive(Default)]
pub struct Scripts {
    waiters: BTreeMap<ClientId, Waiter>,
    /// What the scripts ask of the core in turn.
    commands: Vec<Command>,
    /// For a script that runs in a pane: that pane, and the others that it waits for.
    blocked: BTreeMap<ClientId, (PaneId, Vec<PaneId>)>,
}

impl Scripts {
    pub fn expect_answer(&mut self, client: ClientId, command: &Command) {
        self.waiters.insert(
            client,
            Waiter::Answer {
                changes: !command.only_reads(),
            },
        );
    }

    pub fn can_hand_over(&self) -> bool {
        self.commands.is_empty()
    }

    pub fn export(&self) -> Vec<ScriptHandover> {
        let export = |(client, waiter): (&ClientId, &Waiter)| ScriptHandover {
            client: *client,
            waits_for: match waiter {
                Waiter::Answer { changes } => ScriptWait::Answer {
                    changes_state: *changes,
                },
                Waiter::Sender(sender) => ScriptWait::Receipts(sender.export()),
                Waiter::Status(wait) => wait.export(),
                &Waiter::Events { only, with_states } => ScriptWait::Events {
                    pane: only,
                    with_states,
                },
            },
            blocks: self.blocked.get(client).cloned(),
        };
        self.waiters.iter().map(export).collect()
    }

    pub fn import(handover: Vec<ScriptHandover>) -> Self {
        let mut scripts = Self::default();
        for ScriptHandover {
            client,
            waits_for,
            blocks,
        } in handover
        {
            let waiter = match waits_for {
                ScriptWait::Answer { changes_state } => Waiter::Answer {
                    changes: changes_state,
                },
                ScriptWait::Receipts(sender) => Waiter::Sender(Sender::import(sender)),
                ScriptWait::Pane {
                    pane,
                    statuses,
                    is_patient,
                } => Waiter::Status(StatusWait::import(pane, statuses, is_patient)),
                ScriptWait::Events { pane, with_states } => Waiter::Events {
                    only: pane,
                    with_states,
                },
            };
            scripts.waiters.insert(client, waiter);
            scripts
                .blocked
                .extend(blocks.map(|blocks| (client, blocks)));
        }
        scripts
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
        let awaited_by_cues_or_scripts = |pane: PaneId| {
            let mut awaited = awaited_by(pane);
            for (client, (_, panes)) in self
                .blocked
                .iter()
                .filter(|(_, (blocked, _))| *blocked == pane)
            {
                awaited.extend(panes.iter().filter(|pane| match &self.waiters[client] {
                    Waiter::Sender(sender) => sender.awaits(**pane),
                    _ => true,
                }));
            }
            awaited
        };
        let may = !crate::core::leads_to(others.clone(), own, awaited_by_cues_or_scripts);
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
        cache: &PaneCache,
        clients: &mut Clients,
    ) {
        self.waiters.insert(
            client,
            Waiter::Events {
                only,
                with_states: true,
            },
        );
        for pane in cache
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
        matches!(self.waiters.get(&client), Some(Waiter::Events { .. }))
    }

    pub fn withdraw(&mut self, client: ClientId, why: &str) {
        if let Some(Waiter::Sender(sender)) = self.waiters.get_mut(&client) {
            sender.withdraw(why, &mut self.commands);
        }
    }

    pub fn disconnect(&mut self, client: ClientId) {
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

    /// `cache` does not show the event yet.
    pub fn handle_event(&mut self, event: &Event, cache: &PaneCache, clients: &mut Clients) {
        let commands = &mut self.commands;
        self.waiters
            .retain(|&client, waiter| match (waiter, event) {
                (Waiter::Answer { changes }, Event::Answered(ticket, answer))
                    if ticket.client == client =>
                {
                    for reply in replies_to(ticket.request, answer, cache) {
                        if *changes {
                            clients.send_when_stored(client, reply);
                        } else {
                            clients.send(client, reply);
                        }
                    }
                    false
                }
                (Waiter::Sender(sender), event) => {
                    sender.handle_event(client, event, cache, clients, commands)
                }
                (
                    Waiter::Events {
                        only: Some(only), ..
                    },
                    Event::Closed(pane),
                ) if only == pane => {
                    clients.send(client, ServerMessage::Done);
                    false
                }
                (Waiter::Events { only, with_states }, event) => {
                    for line in events::lines(event, *only, cache) {
                        if *with_states
                            || !matches!(line.change, crate::protocol::Change::State { .. })
                        {
                            clients.send(client, ServerMessage::Event(line));
                        }
                    }
                    true
                }
                (Waiter::Status(wait), Event::Closed(pane))
                    if wait.pane == *pane
                        && let Some(reply) = status::forgotten(*pane, cache) =>
                {
                    clients.send(client, reply);
                    false
                }
                // A status that lasts only for one pass of the loop still counts.
                (Waiter::Status(wait), Event::Changed(pane)) => wait.glimpse(client, pane, clients),
                _ => true,
            });
    }

    /// Ends each wait that is over, now that the cache shows all events.
    pub fn tick(&mut self, cache: &PaneCache, clients: &mut Clients) {
        self.waiters.retain(|&client, waiter| match waiter {
            Waiter::Status(wait) => wait.goes_on(client, cache, clients),
            Waiter::Sender(sender) => sender.goes_on(client, cache, clients),
            _ => true,
        });
    }

    /// The store has finished a write.
    pub fn written(
        &mut self,
        serial: u64,
        fault: Option<&str>,
        cache: &PaneCache,
        clients: &mut Clients,
    ) {
        let commands = &mut self.commands;
        self.waiters.retain(|&client, waiter| match waiter {
            Waiter::Sender(sender) => {
                sender.written(client, (serial, fault), cache, clients, commands)
            }
            _ => true,
        });
    }
}

fn replies_to(
    request: RequestId,
    answer: &Result<Answer, Fault>,
    cache: &PaneCache,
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
            let faults = cache.read_faults.iter().chain(faults).cloned().collect();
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
            let problems = cache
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
