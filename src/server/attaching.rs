//! Attaches a client's terminal as a window. The client first asks, perhaps with a pane to open. Only
//! once that has worked does it put its terminal in raw mode and say that it is ready.

use std::collections::BTreeMap;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::Arc;

use super::clients::Clients;
use super::pump::TerminalId;
use super::{Server, WindowRequest};
use crate::core::Origin;
use crate::persist::handover::AttachingHandover;
use crate::protocol::{
    Answer, Caller, ClientId, Command, Fault, Open, PaneId, RUN_VARIABLE, ServerMessage, Size,
    Ticket,
};
use crate::remote::Urgency;
use crate::system::inherit::InheritedFds;
use crate::ui;

/// The clients that have asked to attach, and are not ready yet.
#[derive(Default)]
pub struct Attaching(BTreeMap<ClientId, PendingWindow>);

struct PendingWindow {
    caller: Arc<Caller>,
    size: Size,
    terminal: OwnedFd,
    /// The pane that it has opened, and will show first.
    show: Option<PaneId>,
    /// The only pane that it will show.
    sole_pane: Option<PaneId>,
}

impl Attaching {
    /// Takes the answer to the `Open` that came with a client's request.
    pub fn pane_opened(
        &mut self,
        client: ClientId,
        answer: Result<Answer, Fault>,
        clients: &mut Clients,
    ) {
        let Some(window) = self.0.get_mut(&client) else {
            return;
        };
        if let Ok(Answer::Opened(opened)) = &answer {
            window.show = Some(opened.pane);
        }
        clients.send(
            client,
            answer.map_or_else(ServerMessage::Error, |_| ServerMessage::Attached),
        );
    }

    pub fn remove(&mut self, client: ClientId) {
        self.0.remove(&client);
    }

    pub fn export(&self) -> Vec<AttachingHandover> {
        let export = |(client, window): (&ClientId, &PendingWindow)| AttachingHandover {
            client: *client,
            caller: Arc::clone(&window.caller),
            size: window.size,
            terminal: window.terminal.as_raw_fd(),
            show: window.show,
            sole_pane: window.sole_pane,
        };
        self.0.iter().map(export).collect()
    }

    pub fn import(
        handover: Vec<AttachingHandover>,
        fds: &mut InheritedFds,
    ) -> anyhow::Result<Self> {
        let import = |old: AttachingHandover| {
            Ok((
                old.client,
                PendingWindow {
                    caller: old.caller,
                    size: old.size,
                    terminal: fds.adopt(old.terminal)?,
                    show: old.show,
                    sole_pane: old.sole_pane,
                },
            ))
        };
        handover
            .into_iter()
            .map(import)
            .collect::<anyhow::Result<_>>()
            .map(Self)
    }
}

impl Server {
    pub(super) fn begin_attach(
        &mut self,
        ticket: Ticket,
        caller: Caller,
        size: Size,
        open: Option<Open>,
        sole_pane: Option<PaneId>,
        terminal: Option<OwnedFd>,
    ) -> Result<(), Fault> {
        if caller
            .env
            .get(RUN_VARIABLE)
            .is_some_and(|token| self.core.has_run_with_token(token))
        {
            return Err(Fault::refused(
                "this is a pane of the same cuebar, which cannot show itself; use `cuebar run --detach`",
            ));
        }
        let terminal = terminal.ok_or(Fault::refused(
            "the terminal did not reach the server, which may have too many files open",
        ))?;
        let caller = Arc::new(caller);
        self.hosts.caller = Some(Arc::clone(&caller));
        self.hosts.try_again(Urgency::NewClient, self.now);
        let room = ui::pane_size(
            size,
            &self.core.settings().config,
            self.cache.panes.len() + 1,
        );
        let origin = Origin {
            caller: Arc::clone(&caller),
            size_in_opening_window: Some(room),
            ..Origin::default()
        };
        self.attaching.0.insert(
            ticket.client,
            PendingWindow {
                caller,
                size,
                terminal,
                show: None,
                sole_pane,
            },
        );
        match open {
            Some(open) => drop(self.route(Some(ticket), Command::Open(open), origin)),
            None => self.clients.send(ticket.client, ServerMessage::Attached),
        }
        Ok(())
    }

    pub(super) fn finish_attach(&mut self, client: ClientId) -> Result<(), Fault> {
        let PendingWindow {
            caller,
            size,
            terminal,
            show,
            sole_pane,
        } = self
            .attaching
            .0
            .remove(&client)
            .ok_or(Fault::refused("no terminal was attached"))?;
        let descriptor = self
            .windows
            .add(client, caller, size, terminal, show, self.now)?;
        if let Some(pane) = sole_pane {
            self.windows.show_alone(client, pane);
        }
        self.pumps
            .start(self.handle(), TerminalId::Window(client), descriptor);
        self.apply_window_requests(vec![WindowRequest::LinkSshAgent]);
        Ok(())
    }
}
