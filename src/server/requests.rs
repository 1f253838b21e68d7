//! Hands each request to the core, a waiting script or a window.

use std::collections::BTreeMap;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Server;
use super::clients::Clients;
use super::link::{self, Asked};
use super::pump::Source;
use super::scripts::Sender;
use super::windows::Wish;
use crate::core::{ClientId, Origin, Ticket};
use crate::protocol::{
    Answer, Caller, ClientMessage, Command, Dimensions, Fault, Open, Opened, Order, PaneCommand,
    PaneId, PaneRef, RUN_VARIABLE, RequestId, ServerMessage, Status, Until, carry,
};
use crate::term::Size;
use crate::ui;

fn circle(from_check: bool) -> Fault {
    Fault::refused(if from_check {
        "that pane waits for this check, so the two would wait in a circle; `send --no-wait` does not wait"
    } else {
        "that pane is waiting for this one, so each would wait for the other; answer it first, or use `send`"
    })
}

/// The clients that have asked to attach, until their terminals are ready.
#[derive(Default, Serialize, Deserialize)]
pub struct Attaching(BTreeMap<ClientId, Arrival>);

#[derive(Serialize, Deserialize)]
struct Arrival {
    caller: Arc<Caller>,
    size: Size,
    #[serde(with = "carry")]
    terminal: OwnedFd,
    show: Option<PaneId>,
}

impl Attaching {
    pub fn has(&self, client: ClientId) -> bool {
        self.0.contains_key(&client)
    }

    pub fn opened(
        &mut self,
        client: ClientId,
        answer: Result<Answer, Fault>,
        clients: &mut Clients,
    ) {
        if let (Ok(Answer::Opened(Opened { pane, .. })), Some(arrival)) =
            (&answer, self.0.get_mut(&client))
        {
            arrival.show = Some(*pane);
        }
        clients.send(
            client,
            answer.map_or_else(ServerMessage::Error, |_| ServerMessage::Attached),
        );
    }
}

impl Server {
    pub(super) fn request(
        &mut self,
        client: ClientId,
        request: ClientMessage,
        terminal: &mut Option<OwnedFd>,
    ) {
        let ticket = Ticket {
            client,
            request: RequestId::default(),
        };
        let done = match request {
            ClientMessage::Command {
                id,
                command,
                caller,
            } => {
                let ticket = Ticket {
                    client,
                    request: id,
                };
                self.scripts.expect_answer(client, &command);
                let caller = caller.map(Arc::new);
                if matches!(
                    command,
                    Command::Host(..) | Command::Open(Open { host: Some(_), .. })
                ) && caller.is_some()
                {
                    self.hosts.caller.clone_from(&caller);
                }
                let origin = Origin {
                    caller: caller.unwrap_or_default(),
                    room_elsewhere: self
                        .windows
                        .latest_room(&self.board, &self.core.settings().config),
                    ..Origin::default()
                };
                return self.command(ticket, command, origin);
            }
            ClientMessage::Send(order, until) => self.send(ticket, order, until),
            ClientMessage::Link(caller) => return self.peers.arrive(client, caller),
            ClientMessage::Peer(message) => return self.hear_peer(client, &message),
            ClientMessage::Withdraw => {
                self.hosts.withdraw(client);
                return self.scripts.withdraw(client, "withdrawn by its sender");
            }
            ClientMessage::Wait {
                pane,
                wanted,
                patient,
                from,
                from_check,
            } => self.observed(pane).and_then(|pane| {
                let is_for_the_end = wanted.iter().copied().all(Status::is_ready);
                if is_for_the_end && !self.may_wait(client, from, from_check, vec![pane]) {
                    return Err(circle(from_check));
                }
                self.scripts.wait(client, pane, wanted, patient);
                Ok(())
            }),
            ClientMessage::Events { pane } => {
                let only = pane.map(|pane| self.observed(pane)).transpose();
                only.map(|only| {
                    self.scripts
                        .subscribe(client, only, &self.board, &mut self.clients)
                })
            }
            ClientMessage::Hook { run, event } => {
                self.core.hook(run, event, self.now);
                return self.clients.send(client, ServerMessage::Done);
            }
            ClientMessage::Attach {
                caller,
                window,
                open,
            } => self.attach(ticket, caller, window, open, terminal.take()),
            ClientMessage::Reload {
                program,
                is_optional,
            } => return super::reload::begin(self, client, program, is_optional),
            ClientMessage::Copied(desktop) => return self.windows.copied(client, desktop),
            ClientMessage::Ready => self.open_window(client),
            ClientMessage::Resize((cols, rows)) => {
                return self.windows.resize(client, Size { cols, rows });
            }
        };
        if let Err(fault) = done {
            self.clients.send(client, ServerMessage::Error(fault));
        }
    }

    /// A cue for a pane that waits for the sender's own could not be delivered while the sender waits.
    fn send(&mut self, ticket: Ticket, order: Order, mut until: Until) -> Result<(), Fault> {
        if until != Until::Queued
            && order.from.is_some()
            && let Ok(panes) = link::addressees(self, &order)
            && !self.may_wait(ticket.client, order.from.clone(), order.from_check, panes)
        {
            if order.wants_reply || order.from_check {
                return Err(circle(order.from_check));
            }
            until = Until::Queued;
        }
        let wants_reply = order.wants_reply;
        let parts = link::route(self, Some(ticket), Command::Send(order), Origin::default());
        let sender = Sender::new(until, wants_reply, parts);
        self.scripts.expect_receipts(ticket.client, sender);
        Ok(())
    }

    /// `from` names the pane that the script runs in. A check holds that pane's queue, so it cannot
    /// wait for its own pane as another script can.
    fn may_wait(
        &mut self,
        client: ClientId,
        from: Option<String>,
        from_check: bool,
        mut others: Vec<PaneId>,
    ) -> bool {
        let Some(own) = from.and_then(|name| self.core.find(&PaneRef::Name(name)).ok()) else {
            return true;
        };
        others.retain(|other| from_check || *other != own);
        self.scripts
            .may_wait(client, own, others, |pane| self.core.awaited_by(pane))
    }

    fn hear_peer(&mut self, client: ClientId, message: &serde_json::value::RawValue) {
        match self
            .peers
            .hear(client, message, &self.board, &mut self.clients, self.now)
        {
            Some(Asked::Command(ticket, command, origin)) => {
                self.core.command(Some(ticket), *command, origin, self.now)
            }
            Some(Asked::Input(pane, input)) => self.core.input(pane, &input, self.now),
            Some(Asked::Park(pane, text)) => {
                let park = Command::Pane(PaneRef::Id(pane), PaneCommand::Park(text));
                self.core.command(None, park, Origin::default(), self.now)
            }
            Some(Asked::Linked(caller)) => {
                self.arrange();
                if let Some(agent) = caller.env.get(crate::system::launch::SSH_AGENT) {
                    self.core.link_ssh_agent(Some(agent.clone()));
                }
            }
            Some(Asked::Arrange) => self.arrange(),
            None => {}
        }
    }

    /// Finds a pane, and brings the board up to date with it.
    fn observed(&mut self, name: String) -> Result<PaneId, Fault> {
        let pane = link::find(self, &PaneRef::Name(name))?;
        let observe = Command::Pane(PaneRef::Id(pane), PaneCommand::Observe);
        self.core
            .command(None, observe, Origin::default(), self.now);
        self.settle();
        Ok(pane)
    }

    fn attach(
        &mut self,
        ticket: Ticket,
        caller: Caller,
        (cols, rows): Dimensions,
        open: Option<Open>,
        terminal: Option<OwnedFd>,
    ) -> Result<(), Fault> {
        if caller
            .env
            .get(RUN_VARIABLE)
            .is_some_and(|token| self.core.has_run(token))
        {
            return Err(Fault::refused(
                "this is a pane of the same cuebar, which cannot show itself; use `cuebar run --detach`",
            ));
        }
        let terminal = terminal.ok_or(Fault::refused(
            "the terminal did not reach the server, which may have too many files open",
        ))?;
        let (caller, size) = (Arc::new(caller), Size { cols, rows });
        self.hosts.caller = Some(Arc::clone(&caller));
        self.hosts.try_again();
        let origin = Origin {
            caller: Arc::clone(&caller),
            room: Some(ui::pane_size(
                size,
                &self.core.settings().config,
                self.board.panes.len() + 1,
            )),
            ..Origin::default()
        };
        self.attaching.0.insert(
            ticket.client,
            Arrival {
                caller,
                size,
                terminal,
                show: None,
            },
        );
        match open {
            Some(open) => self.command(ticket, Command::Open(open), origin),
            None => self.clients.send(ticket.client, ServerMessage::Attached),
        }
        Ok(())
    }

    fn open_window(&mut self, client: ClientId) -> Result<(), Fault> {
        let arrival = self
            .attaching
            .0
            .remove(&client)
            .ok_or(Fault::refused("no terminal was attached"))?;
        let Arrival {
            caller,
            size,
            terminal,
            show,
        } = arrival;
        let descriptor = self
            .windows
            .add(client, caller, size, terminal, show, self.now)?;
        self.pumps
            .start(&self.own, Source::Window(client), descriptor);
        self.grant(vec![Wish::LinkSshAgent]);
        Ok(())
    }

    pub(super) fn part_with(&mut self, client: ClientId, fault: Option<Fault>) {
        self.close_window(client, fault.clone().map_or(Ok(None), Err));
        if let Some(fault) = fault {
            self.clients.send(client, ServerMessage::Error(fault));
        }
        self.attaching.0.remove(&client);
        self.scripts.part_with(client);
        self.hosts.withdraw(client);
        if self.peers.part_with(client) {
            self.arrange();
        }
        self.clients.remove(client);
    }

    pub(super) fn shut_down(&mut self) {
        self.controls.cancel_jobs();
        for client in self.clients.ids() {
            self.scripts.withdraw(client, "the server shut down");
        }
        self.settle();
        self.core.shut_down(self.now);
    }

    /// The last word to each client. `shutdown` hears whether the state was stored.
    pub(super) fn dismiss_clients(&mut self) {
        self.clients.release(u64::MAX);
        for client in self.clients.ids() {
            if self.windows.has(client) {
                self.close_window(client, Ok(Some("cuebar has shut down")));
            } else if self.scripts.reads_events(client) {
                self.clients.send(client, ServerMessage::Done);
            } else if let Some(fault) = self.store.write_fault() {
                self.clients.send(
                    client,
                    ServerMessage::Error(Fault::Failed(fault.to_owned())),
                );
            }
            self.clients.remove(client);
        }
    }
}
