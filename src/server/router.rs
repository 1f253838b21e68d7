//! Hands each command to the machine that it is for: this one's core, or a host.

use std::collections::BTreeMap;

use super::{Server, ssh};
use crate::core::{Event, Origin};
use crate::protocol::{
    Answer, Command, Fault, HostCommand, Open, Order, PaneCommand, PaneDetails, PaneId, PaneRef,
    Reviewer, Status, Ticket, When,
};
use crate::remote::{MachineId, Urgency, far_id};

use crate::protocol::What;
use crate::system::{OffLoop, images};

impl Server {
    /// Returns how many answers there will be: a script's order gets one from each machine.
    pub(super) fn route(
        &mut self,
        ticket: Option<Ticket>,
        command: Command,
        origin: Origin,
    ) -> usize {
        let parts = match self.split_by_machine(command) {
            Ok(parts) => parts,
            Err(fault) => {
                self.answer_later(ticket, Err(fault));
                return 1;
            }
        };
        let count = parts.len();
        let tickets: Vec<Option<Ticket>> = match ticket {
            Some(whole) if count > 1 && origin.from_window => parts
                .iter()
                .map(|part| Some(self.add_broadcast_part(whole, part)))
                .collect(),
            _ => vec![ticket; count],
        };
        for ((machine, command), ticket) in parts.into_iter().zip(tickets) {
            match (self.hosts.get_mut(machine), command) {
                (Some(_), Command::Send(order))
                    if let What::Text(text) = &order.what
                        && let paths @ [_, ..] = &images::paths_in(text)[..] =>
                {
                    self.send_with_images(
                        machine,
                        ticket,
                        order.clone(),
                        paths.to_vec(),
                        origin.clone(),
                    )
                }
                (Some(host), command) => host.command(ticket, command, &origin, self.now),
                (None, Command::Hosts) => {
                    self.answer_later(ticket, Ok(Answer::Hosts(self.hosts.listing(self.now))))
                }
                (None, Command::Host(name, command)) => {
                    if let Err(fault) = self.host_command(ticket, &name, command, &origin) {
                        self.answer_later(ticket, Err(fault));
                    }
                }
                (None, command) => self.core.start_command(ticket, command, origin.clone()),
            }
        }
        count
    }

    /// Finds a pane on any machine. A local pane of that exact name comes first.
    pub(super) fn find_pane(&self, pane: &PaneRef) -> Result<PaneId, Fault> {
        let fault = match self.core.find_pane(pane) {
            Ok(local) => return Ok(local),
            Err(fault) => fault,
        };
        let is_it = |other: &&PaneDetails| match pane {
            PaneRef::Id(id) => other.id == *id,
            PaneRef::Name(name) => other.info.name == *name,
        };
        if let Some(remote) = self.cache.remote_panes().iter().find(is_it) {
            return Ok(remote.id);
        }
        let Fault::NoSuchPane { name, .. } = fault else {
            return Err(fault);
        };
        let host = name
            .rsplit_once(':')
            .and_then(|(host, _)| self.hosts.get(MachineId::of_host(host)));
        Err(match host {
            Some(host) if !host.is_usable(self.now) => host.unreachable(),
            _ => Fault::NoSuchPane {
                name,
                open: self
                    .cache
                    .panes
                    .iter()
                    .map(|pane| pane.info.name.clone())
                    .collect(),
            },
        })
    }

    /// The panes that an order is for, on all machines.
    pub(super) fn targets_of(&self, order: &Order) -> Result<Vec<PaneId>, Fault> {
        if !order.panes.is_empty() {
            return order
                .panes
                .iter()
                .map(|pane| self.find_pane(pane))
                .collect();
        }
        let aliases = self.hosts.aliases(self.peers.identity(), self.now);
        let agents = self
            .cache
            .panes
            .iter()
            .filter(|pane| pane.info.profile.is_some() && pane.info.status != Status::Exited);
        Ok(agents
            .map(|pane| pane.id)
            .filter(|id| !aliases.contains(&MachineId::of_pane(*id)))
            .collect())
    }

    /// Reads the images that a cue for another machine names, and sends them with it.
    fn send_with_images(
        &self,
        machine: MachineId,
        ticket: Option<Ticket>,
        order: Order,
        paths: Vec<(String, std::path::PathBuf)>,
        origin: Origin,
    ) {
        let server = self.handle();
        tokio::task::spawn_local(async move {
            let reading =
                tokio::task::spawn_blocking(|| images::read_named(&OffLoop::without_loop(), paths));
            let read = reading.await.map_or(Err(Fault::Bug), |read| Ok(read?));
            server.with(|server| match (server.hosts.get_mut(machine), read) {
                (Some(host), Ok(images)) => host.command(
                    ticket,
                    Command::Send(Order {
                        images: images.into(),
                        ..order
                    }),
                    &origin,
                    server.now,
                ),
                (_, read) => {
                    server.answer_later(ticket, Err(read.err().unwrap_or(Fault::PaneClosed)))
                }
            });
        });
    }

    /// The answer is dispatched with the next events, once its sender is ready for it.
    fn answer_later(&mut self, ticket: Option<Ticket>, answer: Result<Answer, Fault>) {
        self.router_answers
            .extend(ticket.map(|ticket| Event::Answered(ticket, answer)));
    }

    /// Each part names its panes by the ids that they have on its machine.
    fn split_by_machine(&mut self, command: Command) -> Result<Vec<(MachineId, Command)>, Fault> {
        let now = self.now;
        Ok(vec![match command {
            Command::On(name, command) => (
                self.hosts.reach(&name, Urgency::NewClient, now)?.machine(),
                *command,
            ),
            Command::Open(open) if let Some(name) = open.host.clone() => (
                self.hosts.reach(&name, Urgency::NewClient, now)?.machine(),
                Command::Open(Open { host: None, ..open }),
            ),
            Command::Task(mut task) => {
                let machine = match task.host.take() {
                    Some(name) => self.hosts.reach(&name, Urgency::NewClient, now)?.machine(),
                    None => MachineId::LOCAL,
                };
                let after = task.after.map(|it| self.on_machine(machine, &it));
                task.after = after.transpose()?;
                (machine, Command::Task(task))
            }
            command if self.hosts.is_empty() => (MachineId::LOCAL, command),
            Command::Pane(pane, command) => {
                let id = self.find_pane(&pane)?;
                (
                    MachineId::of_pane(id),
                    Command::Pane(PaneRef::Id(far_id(id)), self.for_own_machine(id, command)?),
                )
            }
            Command::Send(order) => return self.split_order(order),
            command => (MachineId::LOCAL, command),
        }])
    }

    /// Rewrites the arguments that name another pane, or a place among the panes.
    fn for_own_machine(&self, id: PaneId, mut command: PaneCommand) -> Result<PaneCommand, Fault> {
        match &mut command {
            PaneCommand::EditCue(
                ..,
                Some(When {
                    after: Some(other), ..
                }),
            )
            | PaneCommand::ReviewWith(Reviewer::Pane(other)) => {
                *other = self.on_same_machine(id, other)?;
            }
            PaneCommand::Move(place) => {
                let before = self.cache.panes.iter().take(*place);
                *place = before
                    .filter(|other| MachineId::of_pane(other.id) == MachineId::of_pane(id))
                    .count();
            }
            _ => {}
        }
        Ok(command)
    }

    /// Another pane, as the machine of `own` knows it.
    fn on_same_machine(&self, own: PaneId, other: &PaneRef) -> Result<PaneRef, Fault> {
        self.on_machine(MachineId::of_pane(own), other)
    }

    /// A pane, as this machine knows it. Fails if the pane is on another.
    fn on_machine(&self, machine: MachineId, other: &PaneRef) -> Result<PaneRef, Fault> {
        let other = self.find_pane(other)?;
        if MachineId::of_pane(other) != machine {
            return Err(Fault::refused(
                "the two panes must be on one machine, since each machine keeps its own queues",
            ));
        }
        Ok(PaneRef::Id(far_id(other)))
    }

    fn split_order(&self, order: Order) -> Result<Vec<(MachineId, Command)>, Fault> {
        let mut parts = BTreeMap::new();
        for pane in self.targets_of(&order)? {
            let machine = MachineId::of_pane(pane);
            let part = parts.entry(machine).or_insert_with(|| {
                // The sender's pane is a local one, and its name would mean another pane over there.
                let from = if machine == MachineId::LOCAL {
                    order.from.clone()
                } else {
                    None
                };
                Order {
                    panes: Vec::new(),
                    from,
                    ..order.clone()
                }
            });
            part.panes.push(PaneRef::Id(far_id(pane)));
            part.when.after = order
                .when
                .after
                .as_ref()
                .map(|other| self.on_same_machine(pane, other))
                .transpose()?;
        }
        if parts.is_empty() {
            // The core says that no agent is running.
            parts.insert(MachineId::LOCAL, order);
        }
        Ok(parts
            .into_iter()
            .map(|(machine, part)| (machine, Command::Send(part)))
            .collect())
    }

    fn add_broadcast_part(
        &mut self,
        whole: Ticket,
        (machine, part): &(MachineId, Command),
    ) -> Ticket {
        let is_target = |pane: &&PaneDetails| {
            MachineId::of_pane(pane.id) == *machine
                && matches!(part, Command::Send(order) if order.panes.contains(&PaneRef::Id(far_id(pane.id))))
        };
        let panes = self
            .cache
            .panes
            .iter()
            .filter(is_target)
            .map(|pane| (pane.id, pane.info.name.clone()));
        self.broadcasts.add_part(whole, panes.collect())
    }

    fn host_command(
        &mut self,
        ticket: Option<Ticket>,
        name: &str,
        command: HostCommand,
        origin: &Origin,
    ) -> Result<(), Fault> {
        let (machine, now) = (MachineId::of_host(name), self.now);
        let is_known = self.hosts.get(machine).is_some();
        match command {
            HostCommand::Forget if !is_known => {
                return Err(Fault::Refused(format!(
                    "there is no host {name:?}; `cuebar host list` names them"
                )));
            }
            HostCommand::Forget => {
                self.hosts.forget(machine, now);
                self.answer_later(ticket, Ok(Answer::Done));
            }
            HostCommand::Connect => self
                .hosts
                .reach(name, Urgency::Asked, now)?
                .answer_when_connected(ticket, now),
            HostCommand::LogIn => {
                if !is_known {
                    self.hosts.reach(name, Urgency::Asked, now)?;
                }
                let open = Open {
                    command: ssh::login_command(name),
                    cwd: self.ssh.run_folder().into(),
                    ..Open::default()
                };
                self.core.start_command(
                    ticket,
                    Command::Open(open),
                    Origin {
                        closes_when_done: true,
                        ..origin.clone()
                    },
                );
            }
        }
        Ok(())
    }
}
