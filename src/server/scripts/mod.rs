//! Tracks command-line clients (scripts) that wait for an answer, receipts, a status, a reply or events.

mod events;
mod receipts;
mod status;

use std::collections::BTreeMap;

pub use receipts::ReceiptWait;
use status::StatusWait;

use super::clients::Clients;
use super::pane_cache::PaneCache;
use crate::core::Event;
use crate::persist::handover::{ScriptHandover, ScriptWait};
use crate::protocol::{
    Answer, ClientId, Command, Fault, PaneId, RequestId, Restored, ServerMessage, Status,
};

/// What one script is waiting for.
enum WaitingScript {
    /// The answer to a command. With `changes_state`, the answer is sent only after the change is stored.
    Answer { changes_state: bool },
    /// The receipts of the cues that the script sent, and for `cuebar ask` the agent's reply.
    Receipts(ReceiptWait),
    /// A pane's status, for `cuebar wait`.
    Status(StatusWait),
    /// The stream of `cuebar events`, for one pane or all. Without `with_states`, `pane-state` lines are left
    /// out.
    Events {
        only: Option<PaneId>,
        with_states: bool,
    },
}

/// All scripts that are waiting, by client.
#[derive(Default)]
pub struct Scripts {
    waiters: BTreeMap<ClientId, WaitingScript>,
    /// Commands issued on behalf of scripts, such as withdrawals, that the server has yet to route.
    commands: Vec<Command>,
    /// For each script that runs in a pane: that pane, and the panes that the script waits for. Used to
    /// detect deadlocks.
    blocked: BTreeMap<ClientId, (PaneId, Vec<PaneId>)>,
}

impl Scripts {
    /// Registers a client as waiting for the answer to `command`.
    pub fn expect_answer(&mut self, client: ClientId, command: &Command) {
        self.waiters.insert(
            client,
            WaitingScript::Answer {
                changes_state: !command.is_read_only(),
            },
        );
    }

    /// Whether a reload can happen now, which requires that no command waits to be routed.
    pub fn can_hand_over(&self) -> bool {
        self.commands.is_empty()
    }

    pub fn export(&self) -> Vec<ScriptHandover> {
        let export = |(client, waiter): (&ClientId, &WaitingScript)| ScriptHandover {
            client: *client,
            waits_for: match waiter {
                WaitingScript::Answer { changes_state } => ScriptWait::Answer {
                    changes_state: *changes_state,
                },
                WaitingScript::Receipts(sender) => ScriptWait::Receipts(sender.export()),
                WaitingScript::Status(wait) => wait.export(),
                &WaitingScript::Events { only, with_states } => ScriptWait::Events {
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
                ScriptWait::Answer { changes_state } => WaitingScript::Answer { changes_state },
                ScriptWait::Receipts(sender) => {
                    WaitingScript::Receipts(ReceiptWait::import(sender))
                }
                ScriptWait::Pane {
                    pane,
                    statuses,
                    is_patient,
                    with_states,
                } => WaitingScript::Status(StatusWait::import(
                    pane,
                    statuses,
                    is_patient,
                    with_states,
                )),
                ScriptWait::Events { pane, with_states } => WaitingScript::Events {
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

    pub fn expect_receipts(&mut self, client: ClientId, sender: ReceiptWait) {
        self.waiters.insert(client, WaitingScript::Receipts(sender));
    }

    /// Records that a script in the pane `own` waits for the panes `others`. Returns false and records
    /// nothing if one of those already waits for `own`, through a script or through cues. `awaited_by` lists
    /// the panes that a pane's cues wait for.
    pub fn try_register_wait(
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
                    WaitingScript::Receipts(sender) => sender.awaits(**pane),
                    _ => true,
                }));
            }
            awaited
        };
        let may =
            !crate::core::waits_transitively_for(others.clone(), own, awaited_by_cues_or_scripts);
        if may {
            self.blocked.insert(client, (own, others));
        }
        may
    }

    pub fn wait_for_status(
        &mut self,
        client: ClientId,
        pane: PaneId,
        wanted: Vec<Status>,
        patient: bool,
    ) {
        self.waiters.insert(
            client,
            WaitingScript::Status(StatusWait::new(pane, wanted, patient)),
        );
    }

    /// Subscribes a client to events, and sends it the current state of the panes.
    pub fn subscribe(
        &mut self,
        client: ClientId,
        only: Option<PaneId>,
        cache: &PaneCache,
        clients: &mut Clients,
    ) {
        self.waiters.insert(
            client,
            WaitingScript::Events {
                only,
                with_states: true,
            },
        );
        for pane in cache
            .panes
            .iter()
            .filter(|pane| only.is_none_or(|only| only == pane.id))
        {
            for line in events::change_lines(pane, None) {
                clients.send(client, ServerMessage::Event(line));
            }
        }
    }

    pub fn receives_stream(&self, client: ClientId) -> bool {
        matches!(
            self.waiters.get(&client),
            Some(WaitingScript::Events { .. })
        )
    }

    /// Withdraws the cues that a client is still waiting for, with `why` as the reason.
    pub fn withdraw(&mut self, client: ClientId, why: &str) {
        if let Some(WaitingScript::Receipts(sender)) = self.waiters.get_mut(&client) {
            sender.withdraw(why, &mut self.commands);
        }
    }

    /// Withdraws the cues that a disconnected client waited for, and ends its wait.
    pub fn disconnect(&mut self, client: ClientId) {
        self.withdraw(client, "its sender went away");
        // An order that is still being placed must be withdrawn once it is.
        if !matches!(self.waiters.get(&client), Some(WaitingScript::Receipts(sender)) if sender.is_placing())
        {
            self.waiters.remove(&client);
        }
    }

    pub fn take_commands(&mut self) -> Vec<Command> {
        std::mem::take(&mut self.commands)
    }

    /// Passes an event to every waiting script. `cache` holds the state from before the event.
    pub fn handle_event(&mut self, event: &Event, cache: &PaneCache, clients: &mut Clients) {
        let commands = &mut self.commands;
        self.waiters
            .retain(|&client, waiter| match (waiter, event) {
                (WaitingScript::Answer { changes_state }, Event::Answered(ticket, answer))
                    if ticket.client == client =>
                {
                    for reply in replies_to(ticket.request, answer, cache) {
                        if *changes_state {
                            clients.send_when_stored(client, reply);
                        } else {
                            clients.send(client, reply);
                        }
                    }
                    false
                }
                (WaitingScript::Receipts(sender), event) => {
                    sender.handle_event(client, event, cache, clients, commands)
                }
                (
                    WaitingScript::Events {
                        only: Some(only), ..
                    },
                    Event::Closed(pane),
                ) if only == pane => {
                    clients.send(client, ServerMessage::Done);
                    false
                }
                (WaitingScript::Events { only, with_states }, event) => {
                    for line in events::lines(event, *only, cache) {
                        if *with_states
                            || !matches!(line.change, crate::protocol::Change::State { .. })
                        {
                            clients.send(client, ServerMessage::Event(line));
                        }
                    }
                    true
                }
                (WaitingScript::Status(wait), Event::Closed(pane))
                    if wait.pane == *pane
                        && let Some(reply) = status::forgotten_host_error(*pane, cache) =>
                {
                    clients.send(client, reply);
                    false
                }
                // A status that lasts only for one pass of the loop still counts.
                (WaitingScript::Status(wait), Event::Changed(pane)) => {
                    wait.handle_pane_change(client, pane, clients)
                }
                _ => true,
            });
    }

    /// Answers and removes each script whose wait is over. Call it after the cache has applied all events.
    pub fn finish_completed_waits(&mut self, cache: &PaneCache, clients: &mut Clients) {
        self.waiters.retain(|&client, waiter| match waiter {
            WaitingScript::Status(wait) => wait.keeps_waiting(client, cache, clients),
            WaitingScript::Receipts(sender) => sender.keeps_waiting(client, cache, clients),
            _ => true,
        });
    }

    /// Tells the scripts that sent cues that the state write numbered `serial` has finished or failed.
    pub fn handle_write_finished(
        &mut self,
        serial: u64,
        fault: Option<&str>,
        cache: &PaneCache,
        clients: &mut Clients,
    ) {
        let commands = &mut self.commands;
        self.waiters.retain(|&client, waiter| match waiter {
            WaitingScript::Receipts(sender) => {
                sender.handle_write_finished(client, (serial, fault), cache, clients, commands)
            }
            _ => true,
        });
    }
}

/// Builds the messages that carry a command's answer to a script, including any warnings.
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
            // A script that opens a pane has no window to show problems in, so it gets warnings.
            let problems: &[String] = match answer {
                Answer::Opened(_) => &cache.problems,
                _ => &[],
            };
            problems
                .iter()
                .cloned()
                .map(ServerMessage::Warning)
                .chain([
                    ServerMessage::Answer(request, answer.clone()),
                    ServerMessage::Done,
                ])
                .collect()
        }
    }
}
