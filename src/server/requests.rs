//! Hands each message from a client to the core, a waiting script, a window or a link.

use std::os::fd::OwnedFd;
use std::sync::Arc;

use super::Server;
use super::scripts::ReceiptWait;
use crate::core::Origin;
use crate::protocol::{
    Caller, ClientId, ClientMessage, Command, Fault, Open, Order, PaneCommand, PaneId, PaneRef,
    RequestId, ServerMessage, Size, Status, Ticket, Until,
};
use crate::remote::PeerRequest;
use crate::system::launch::SSH_AGENT_VARIABLE;

impl Server {
    /// Handles one message from a client, and replies with the error if that fails. `terminal` is the file
    /// descriptor that was passed with the message, if any.
    pub(super) fn handle_message(
        &mut self,
        client: ClientId,
        message: ClientMessage,
        terminal: &mut Option<OwnedFd>,
    ) {
        if let Err(fault) = self.try_handle_message(client, message, terminal) {
            self.clients.send(client, ServerMessage::Error(fault));
        }
    }

    fn try_handle_message(
        &mut self,
        client: ClientId,
        message: ClientMessage,
        terminal: &mut Option<OwnedFd>,
    ) -> Result<(), Fault> {
        let ticket = Ticket {
            client,
            request: RequestId::default(),
        };
        match message {
            ClientMessage::Command {
                id,
                command,
                caller,
            } => self.handle_script_command(
                Ticket {
                    client,
                    request: id,
                },
                command,
                caller,
            ),
            ClientMessage::Send(order, until) => self.handle_script_order(ticket, order, until)?,
            ClientMessage::Withdraw => {
                self.hosts.withdraw(client);
                self.scripts.withdraw(client, "withdrawn by its sender");
            }
            ClientMessage::Wait {
                pane,
                wanted,
                patient,
                from,
                from_check,
            } => {
                let pane = self.find_and_observe(pane)?;
                let waits_for_the_end = wanted.iter().copied().all(Status::is_ready);
                if waits_for_the_end
                    && !self.try_register_wait(client, from, from_check, vec![pane])
                {
                    return Err(deadlock_fault(from_check));
                }
                self.scripts.wait_for_status(client, pane, wanted, patient);
            }
            ClientMessage::Events { pane } => {
                let only = pane.map(|pane| self.find_and_observe(pane)).transpose()?;
                self.scripts
                    .subscribe(client, only, &self.cache, &mut self.clients);
            }
            ClientMessage::Hook { run, event } => {
                self.core.handle_hook_record(run, event);
                self.clients.send(client, ServerMessage::Done);
            }
            ClientMessage::Attach {
                caller,
                window: (cols, rows),
                open,
                sole_pane,
            } => {
                let sole_pane = sole_pane
                    .map(|name| self.find_pane(&PaneRef::Name(name)))
                    .transpose()?;
                self.begin_attach(
                    ticket,
                    caller,
                    Size { cols, rows },
                    open,
                    sole_pane,
                    terminal.take(),
                )?
            }
            ClientMessage::Ready => self.finish_attach(client)?,
            ClientMessage::Resize((cols, rows)) => self.windows.resize(client, Size { cols, rows }),
            ClientMessage::Copied(desktop) => self.windows.handle_copy_result(client, desktop),
            ClientMessage::Link(caller) => self.peers.connected(client, caller),
            ClientMessage::Peer(message) => self.handle_peer_message(client, &message),
            ClientMessage::Reload {
                program,
                is_optional,
            } => self.begin_reload(client, program, is_optional)?,
        }
        Ok(())
    }

    /// Routes a command from the command line, and registers its client as waiting for the answer.
    fn handle_script_command(&mut self, ticket: Ticket, command: Command, caller: Option<Caller>) {
        self.scripts.expect_answer(ticket.client, &command);
        let caller = caller.map(Arc::new);
        if caller.is_some()
            && matches!(
                command,
                Command::Host(..)
                    | Command::Open(Open { host: Some(_), .. })
                    | Command::Task(crate::protocol::NewTask { host: Some(_), .. })
            )
        {
            self.hosts.caller.clone_from(&caller);
        }
        let origin = Origin {
            caller: caller.unwrap_or_default(),
            size_in_other_windows: self
                .windows
                .new_pane_size(&self.cache, &self.core.settings().config),
            ..Origin::default()
        };
        self.route(Some(ticket), command, origin);
    }

    /// Routes the cues that a script sends, and registers the script as waiting for their receipts.
    fn handle_script_order(
        &mut self,
        ticket: Ticket,
        order: Order,
        mut until: Until,
    ) -> Result<(), Fault> {
        // A cue for a pane that waits for the sender's own pane could not be delivered while the sender waits.
        if until != Until::Queued
            && order.from.is_some()
            && let Ok(panes) = self.targets_of(&order)
            && !self.try_register_wait(ticket.client, order.from.clone(), order.from_check, panes)
        {
            if order.wants_reply || order.from_check {
                return Err(deadlock_fault(order.from_check));
            }
            until = Until::Queued;
        }
        let wants_reply = order.wants_reply;
        let machines = self.route(Some(ticket), Command::Send(order), Origin::default());
        self.scripts.expect_receipts(
            ticket.client,
            ReceiptWait::new(until, wants_reply, machines),
        );
        Ok(())
    }

    /// Records that a script running in the pane `from` waits for `panes`. Returns false if that would
    /// deadlock. A check blocks its pane's queue, so unlike other scripts it cannot wait for its own pane.
    fn try_register_wait(
        &mut self,
        client: ClientId,
        from: Option<String>,
        from_check: bool,
        mut panes: Vec<PaneId>,
    ) -> bool {
        let Some(own) = from.and_then(|name| self.core.find_pane(&PaneRef::Name(name)).ok()) else {
            return true;
        };
        panes.retain(|other| from_check || *other != own);
        self.scripts
            .try_register_wait(client, own, panes, |pane| self.core.panes_awaited_by(pane))
    }

    /// Handles a message from a remote machine that shows this server's panes.
    fn handle_peer_message(&mut self, link: ClientId, message: &serde_json::value::RawValue) {
        match self.peers.receive(
            link,
            message,
            self.cache.local_panes(),
            &self.cache.restorable,
            self.now,
        ) {
            // The command bypasses the router, so that a peer cannot reach this server's hosts.
            Some(PeerRequest::Command(ticket, command, origin)) => {
                self.core.start_command(ticket, *command, origin)
            }
            Some(PeerRequest::Input(pane, input)) => self.core.handle_user_input(pane, &input),
            Some(PeerRequest::Linked(caller)) => {
                self.update_viewing();
                if let Some(agent) = caller.env.get(SSH_AGENT_VARIABLE) {
                    self.core.link_ssh_agent(Some(agent.clone()));
                }
            }
            Some(PeerRequest::UpdateViewing) => self.update_viewing(),
            None => {}
        }
    }

    /// Finds a pane, and brings the cache up to date with it.
    fn find_and_observe(&mut self, name: String) -> Result<PaneId, Fault> {
        let pane = self.find_pane(&PaneRef::Name(name))?;
        self.core.start_command(
            None,
            Command::Pane(PaneRef::Id(pane), PaneCommand::Observe),
            Origin::default(),
        );
        self.process_pending();
        Ok(pane)
    }

    /// Removes all state of a client whose connection is ending. Sends it `fault` first, if there is one.
    pub(super) fn disconnect(&mut self, client: ClientId, fault: Option<Fault>) {
        self.close_window(client, fault.clone().map_or(Ok(None), Err));
        if let Some(fault) = fault {
            self.clients.send(client, ServerMessage::Error(fault));
        }
        self.attaching.remove(client);
        self.scripts.disconnect(client);
        self.hosts.withdraw(client);
        if self.peers.disconnected(client) {
            self.update_viewing();
        }
        self.clients.remove(client);
    }

    /// Begins the shutdown: cancels jobs, withdraws the cues that scripts wait for, and shuts the core down.
    pub(super) fn shut_down(&mut self) {
        self.controls.cancel_jobs();
        for client in self.clients.ids() {
            self.scripts.withdraw(client, "the server shut down");
        }
        self.process_pending();
        self.core.shut_down();
    }

    /// Sends each client its final message and disconnects it. A client such as `cuebar shutdown` gets an
    /// error if the state could not be stored.
    pub(super) fn disconnect_all(&mut self) {
        self.clients.release_stored_replies(u64::MAX);
        for client in self.clients.ids() {
            if self.windows.has(client) {
                self.close_window(client, Ok(Some("cuebar has shut down")));
            } else if self.scripts.receives_stream(client) {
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

/// The error for a script whose wait would deadlock.
fn deadlock_fault(from_check: bool) -> Fault {
    Fault::refused(if from_check {
        "that pane waits for this check, so the two would wait in a circle; `send --no-wait` does not wait"
    } else {
        "that pane is waiting for this one, so each would wait for the other; answer it first, or use `send`"
    })
}
