//! All the other machines whose panes this one shows.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Host, MachineId, Urgency};
use crate::core::Event;
use crate::persist::handover::HostsHandover;
use crate::protocol::{Caller, ClientId, Fault, HostInfo, PaneId, Uptime};
use crate::term::Terminal;

const MAX_HOSTS: usize = 100;

#[derive(Default)]
pub struct Hosts {
    all: BTreeMap<MachineId, Host>,
    /// The latest client. `ssh` gets its environment, with its SSH agent.
    pub caller: Option<Arc<Caller>>,
    /// The last events of hosts that have been forgotten.
    last_events: Vec<Event>,
}

impl Hosts {
    /// `names` are the hosts that were remembered.
    pub fn new(names: &[String], now: Uptime) -> Self {
        let host = |name: &String| (MachineId::of_host(name), Host::new(name.clone(), true, now));
        Self {
            all: names.iter().map(host).collect(),
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty() && self.last_events.is_empty()
    }

    pub fn has_panes(&self) -> bool {
        self.all.values().any(|host| host.panes().next().is_some())
    }

    pub fn get(&self, machine: MachineId) -> Option<&Host> {
        self.all.get(&machine)
    }

    pub fn get_mut(&mut self, machine: MachineId) -> Option<&mut Host> {
        self.all.get_mut(&machine)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Host> {
        self.all.values_mut()
    }

    /// The names that are stored.
    pub fn remembered(&self) -> impl Iterator<Item = &String> + Clone {
        self.all
            .values()
            .filter(|host| host.is_known())
            .map(Host::name)
    }

    pub fn listing(&self, now: Uptime) -> Vec<HostInfo> {
        let mut hosts: Vec<_> = self.all.values().map(|host| host.info(now)).collect();
        hosts.sort_by(|one, other| one.name.cmp(&other.name));
        hosts
    }

    pub fn terminal(&self, pane: PaneId) -> Option<&Terminal> {
        self.get(MachineId::of_pane(pane))?.terminal(pane)
    }

    /// Whether the host of this `HOST:PANE`, or with none any host, has yet to say which panes it has.
    pub fn awaits_first_news(&self, pane: Option<&str>) -> bool {
        let is_meant = |host: &&Host| {
            pane.is_none_or(|pane| {
                pane.strip_prefix(host.name())
                    .is_some_and(|rest| rest.starts_with(':'))
            })
        };
        self.all
            .values()
            .filter(is_meant)
            .any(Host::awaits_first_news)
    }

    /// The hosts that are only a second name for another host, or for this server, whose identity is `own`.
    pub fn aliases(&self, own: Option<&String>, now: Uptime) -> Vec<MachineId> {
        let mut hosts: Vec<_> = self.all.values().collect();
        hosts.sort_by_key(|host| !host.is_usable(now));
        let mut seen = BTreeSet::from_iter(own);
        hosts.retain(|host| {
            host.identity()
                .is_some_and(|identity| !seen.insert(identity))
        });
        hosts.into_iter().map(Host::machine).collect()
    }

    /// Finds or adds a host. If it is down, it is tried again.
    pub fn reach(&mut self, name: &str, urgency: Urgency, now: Uptime) -> Result<&mut Host, Fault> {
        let is_special =
            |c: char| c.is_whitespace() || c.is_control() || ",'\"`$;&|<>(){}\\".contains(c);
        if !(1..=200).contains(&name.len()) || name.starts_with('-') || name.contains(is_special) {
            return Err(Fault::Refused(format!(
                "{name:?} cannot name a host: give what you would give `ssh`, without options"
            )));
        }
        let machine = MachineId::of_host(name);
        if !self.all.contains_key(&machine) && self.all.len() >= MAX_HOSTS {
            return Err(Fault::Refused(format!(
                "there are {MAX_HOSTS} hosts already; forget one first"
            )));
        }
        let host = self
            .all
            .entry(machine)
            .or_insert_with(|| Host::new(name.to_owned(), false, now));
        host.try_again(urgency, now);
        Ok(host)
    }

    /// Tries all hosts that are down again.
    pub fn try_again(&mut self, urgency: Urgency, now: Uptime) {
        self.iter_mut()
            .for_each(|host| host.try_again(urgency, now));
    }

    pub fn forget(&mut self, machine: MachineId, now: Uptime) {
        if let Some(host) = self.all.remove(&machine) {
            self.last_events.extend(host.forget(now));
        }
    }

    /// A script has given up, so those of its orders that have not been sent yet never will be.
    pub fn withdraw(&mut self, client: ClientId) {
        self.iter_mut().for_each(|host| host.withdraw(client));
    }

    /// Does what is due, and returns what has happened on the other machines.
    pub fn step(&mut self, now: Uptime) -> Vec<Event> {
        let mut events = Vec::new();
        for host in self.iter_mut() {
            host.step(now);
            events.extend(host.take_events());
        }
        let typos: Vec<_> = self
            .all
            .values()
            .filter(|host| host.has_never_worked())
            .map(Host::machine)
            .collect();
        for machine in typos {
            self.forget(machine, now);
        }
        events.append(&mut self.last_events);
        events
    }

    pub fn deadline(&self, now: Uptime) -> Option<Uptime> {
        if !self.last_events.is_empty() {
            return Some(now);
        }
        self.all
            .values()
            .filter_map(|host| host.deadline(now))
            .min()
    }

    pub fn can_hand_over(&self) -> bool {
        self.last_events.is_empty() && self.all.values().all(Host::can_hand_over)
    }

    pub fn export(&self) -> HostsHandover {
        HostsHandover {
            hosts: self.all.values().map(Host::export).collect(),
            caller: self.caller.clone(),
        }
    }

    pub fn import(handover: HostsHandover, now: Uptime) -> Self {
        let hosts = handover
            .hosts
            .into_iter()
            .map(|host| Host::import(host, now));
        Self {
            all: hosts.map(|host| (host.machine(), host)).collect(),
            caller: handover.caller,
            last_events: Vec::new(),
        }
    }
}
