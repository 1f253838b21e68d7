//! Hands each command to the machine that it is for.

use std::collections::BTreeMap;

use super::host::Then;
use super::mirror::{Mirror, far_id, machine_of};
use super::ssh::login_command;
use crate::core::{Event, Origin, Ticket};
use crate::protocol::{
    Answer, Command, Fault, HostCommand, HostState, Open, Order, PaneCommand, PaneId, PaneRef,
    Reviewer, Status, When,
};
use crate::server::Server;

/// A local pane of that exact name comes first.
pub fn find(server: &Server, pane: &PaneRef) -> Result<PaneId, Fault> {
    let local = server.core.find(pane);
    let is_it = |other: &&crate::protocol::PaneDetails| match pane {
        PaneRef::Id(id) => other.id == *id,
        PaneRef::Name(name) => other.info.name == *name,
    };
    let remote = || {
        server
            .board
            .panes
            .iter()
            .filter(|pane| pane.info.host.is_some())
            .find(is_it)
            .map(|pane| pane.id)
    };
    local.or_else(|fault| {
        remote().ok_or_else(|| match fault {
            Fault::NoSuchPane { name, .. } => {
                let host = name
                    .rsplit_once(':')
                    .and_then(|(host, _)| server.hosts.all.get(&Mirror::machine_named(host)));
                match host.filter(|host| !host.is_usable(server.now)) {
                    Some(host) => host.unreachable(),
                    None => Fault::NoSuchPane {
                        name,
                        open: server
                            .board
                            .panes
                            .iter()
                            .map(|pane| pane.info.name.clone())
                            .collect(),
                    },
                }
            }
            other => other,
        })
    })
}

/// Returns how many answers there will be: a script's order has one from each machine.
pub fn route(
    server: &mut Server,
    ticket: Option<Ticket>,
    command: Command,
    origin: Origin,
) -> usize {
    let parts = match split(server, command) {
        Ok(parts) => parts,
        Err(fault) => {
            answer(server, ticket, Err(fault));
            return 1;
        }
    };
    let count = parts.len();
    let mut part_of = |whole: Ticket, machine: u64, command: &Command| match command {
        Command::Send(order) if count > 1 && origin.shows_problems => {
            let is_meant = |pane: &&crate::protocol::PaneDetails| {
                machine_of(pane.id) == machine
                    && order.panes.contains(&PaneRef::Id(far_id(pane.id)))
            };
            let panes = server
                .board
                .panes
                .iter()
                .filter(is_meant)
                .map(|pane| (pane.id, pane.info.name.clone()));
            server.hosts.gatherings.part(whole, panes.collect())
        }
        _ => whole,
    };
    let tickets: Vec<_> = parts
        .iter()
        .map(|(machine, command)| ticket.map(|whole| part_of(whole, *machine, command)))
        .collect();
    for ((machine, command), ticket) in parts.into_iter().zip(tickets) {
        match command {
            _ if machine != 0 => pass_on(server, machine, ticket, command, &origin),
            Command::Hosts => answer(
                server,
                ticket,
                Ok(Answer::Hosts(server.hosts.listing(server.now))),
            ),
            Command::Host(name, command) => {
                if let Err(fault) = about_host(server, ticket, &name, command, origin.clone()) {
                    answer(server, ticket, Err(fault));
                }
            }
            command => server
                .core
                .command(ticket, command, origin.clone(), server.now),
        }
    }
    count
}

fn answer(server: &mut Server, ticket: Option<Ticket>, answer: Result<Answer, Fault>) {
    server
        .hosts
        .events
        .extend(ticket.map(|ticket| Event::Answered(ticket, answer)));
}

fn split(server: &mut Server, command: Command) -> Result<Vec<(u64, Command)>, Fault> {
    let now = server.now;
    Ok(vec![match command {
        Command::On(name, command) => (server.hosts.reach(&name, now)?.mirror.machine, *command),
        Command::Open(mut open) if let Some(name) = open.host.clone() => {
            open.host = None;
            (
                server.hosts.reach(&name, now)?.mirror.machine,
                Command::Open(open),
            )
        }
        Command::Pane(pane, mut command) if !server.hosts.all.is_empty() => {
            let id = find(server, &pane)?;
            match &mut command {
                PaneCommand::EditCue(
                    ..,
                    Some(When {
                        after: Some(other), ..
                    }),
                )
                | PaneCommand::ReviewWith(Reviewer::Pane(other)) => {
                    *other = beside(server, id, other)?
                }
                PaneCommand::Move(place) => {
                    let before = server.board.panes.iter().take(*place);
                    *place = before
                        .filter(|other| machine_of(other.id) == machine_of(id))
                        .count();
                }
                _ => {}
            }
            (
                machine_of(id),
                Command::Pane(PaneRef::Id(far_id(id)), command),
            )
        }
        Command::Send(order) if !server.hosts.all.is_empty() => return split_order(server, order),
        other => (0, other),
    }])
}

/// Another pane, as the machine of `own` knows it.
fn beside(server: &Server, own: PaneId, other: &PaneRef) -> Result<PaneRef, Fault> {
    let other = find(server, other)?;
    if machine_of(other) != machine_of(own) {
        return Err(Fault::refused(
            "the two panes must be on one machine, since each machine keeps its own queues",
        ));
    }
    Ok(PaneRef::Id(far_id(other)))
}

/// The panes that an order is for, on all machines.
pub fn addressees(server: &Server, order: &Order) -> Result<Vec<PaneId>, Fault> {
    let mut panes = order
        .panes
        .iter()
        .map(|pane| find(server, pane))
        .collect::<Result<Vec<_>, _>>()?;
    if panes.is_empty() {
        let agents = server
            .board
            .panes
            .iter()
            .filter(|pane| pane.info.profile.is_some() && pane.info.status != Status::Exited);
        let repeated = server
            .hosts
            .second_names(server.peers.identity.as_ref(), server.now);
        panes.extend(
            agents
                .map(|pane| pane.id)
                .filter(|pane| !repeated.contains(&machine_of(*pane))),
        );
    }
    Ok(panes)
}

fn split_order(server: &Server, order: Order) -> Result<Vec<(u64, Command)>, Fault> {
    let mut parts = BTreeMap::new();
    for pane in addressees(server, &order)? {
        let part = parts.entry(machine_of(pane)).or_insert_with(|| Order {
            panes: Vec::new(),
            from: order.from.clone().filter(|_| machine_of(pane) == 0),
            ..order.clone()
        });
        part.panes.push(PaneRef::Id(far_id(pane)));
        part.when.after = order
            .when
            .after
            .as_ref()
            .map(|other| beside(server, pane, other))
            .transpose()?;
    }
    if parts.is_empty() {
        parts.insert(0, order);
    }
    Ok(parts
        .into_iter()
        .map(|(machine, part)| (machine, Command::Send(part)))
        .collect())
}

fn pass_on(
    server: &mut Server,
    machine: u64,
    ticket: Option<Ticket>,
    command: Command,
    origin: &Origin,
) {
    let now = server.now;
    let Some(host) = server.hosts.all.get_mut(&machine) else {
        return;
    };
    // What a person does in a window is meant for what they see now.
    let is_impatient =
        origin.shows_problems && matches!(command, Command::Pane(..) | Command::Send(_));
    if matches!(command, Command::Pane(_, PaneCommand::Capture)) {
        let why = format!(
            "a capture holds terminal sequences, so it must be made on {}",
            host.mirror.host
        );
        return answer(server, ticket, Err(Fault::Refused(why)));
    }
    if is_impatient && !host.is_usable(now) {
        let fault = host.unreachable();
        return answer(server, ticket, Err(fault));
    }
    let (then, command) = match command {
        Command::Pane(PaneRef::Id(pane), PaneCommand::FetchHistory) => (
            Then::History(ticket, host.mirror.near_id(pane)),
            Command::Pane(PaneRef::Id(pane), PaneCommand::Read { history: true }),
        ),
        other => (Then::Answer(ticket), other),
    };
    host.command(then, command, origin.room, now);
}

fn about_host(
    server: &mut Server,
    ticket: Option<Ticket>,
    name: &str,
    command: HostCommand,
    origin: Origin,
) -> Result<(), Fault> {
    let (machine, now) = (Mirror::machine_named(name), server.now);
    match command {
        HostCommand::Forget if !server.hosts.all.contains_key(&machine) => {
            return Err(Fault::Refused(format!(
                "there is no host {name:?}; `cuebar host list` names them"
            )));
        }
        HostCommand::Forget => server.hosts.forget(machine, now),
        HostCommand::Connect => {
            let host = server.hosts.reach(name, now)?;
            if host.info(now).state != HostState::Connected {
                host.connecting.extend(ticket);
                return Ok(());
            }
        }
        HostCommand::LogIn => {
            if !server.hosts.all.contains_key(&machine) {
                server.hosts.reach(name, now)?;
            }
            let open = Open {
                command: login_command(name),
                cwd: server.hosts.run_folder.clone(),
                ..Open::default()
            };
            server.core.command(
                ticket,
                Command::Open(open),
                Origin {
                    is_errand: true,
                    ..origin
                },
                now,
            );
            return Ok(());
        }
    }
    answer(server, ticket, Ok(Answer::Done));
    Ok(())
}
