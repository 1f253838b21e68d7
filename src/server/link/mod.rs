//! Links between machines. Each runs its own server, with its gates beside its terminals.
//!
//! ```text
//! window, script ─ route ─ Host ─ ssh ═══ cuebar link ─ Peers ─ core
//!         events, screens ─ Mirror ←──────────────────────┘
//! ```

mod failure;
mod gathering;
mod host;
mod mirror;
mod pasting;
mod peers;
mod reader;
mod route;
mod screens;
mod ssh;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

pub use crate::protocol::link::GREETING;
use host::{Host, Link};
use mirror::Mirror;
pub use mirror::machine_of;
pub use peers::{Asked, Peers};
pub use route::{addressees, find, route};
use serde::{Deserialize, Serialize};
pub use ssh::login_command;
use tokio::sync::Notify;
use tokio::task::{JoinHandle, spawn_local};

use super::Handle;
use crate::core::{ClientId, Event};
use crate::protocol::{Caller, Fault, HostInfo, PaneId, Uptime, Viewing};
use crate::term::{Input, Terminal};

const MOST_HOSTS: usize = 100;

/// The other machines whose panes this one shows.
#[derive(Default, Serialize, Deserialize)]
pub struct Hosts {
    all: BTreeMap<u64, Host>,
    /// `ssh` gets the environment of the latest client, with its agent.
    pub caller: Option<Arc<Caller>>,
    run_folder: PathBuf,
    pub gatherings: gathering::Gatherings,
    #[serde(skip)]
    tasks: BTreeMap<u64, (JoinHandle<anyhow::Result<()>>, Rc<Notify>)>,
    #[serde(skip)]
    events: Vec<Event>,
}

impl Hosts {
    pub fn new(names: &[String], run_folder: PathBuf, now: Uptime) -> Self {
        let host = |name: &String| {
            (
                Mirror::machine_named(name),
                Host::new(name.clone(), true, now),
            )
        };
        Self {
            all: names.iter().map(host).collect(),
            run_folder,
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty() && self.events.is_empty()
    }

    pub fn has_panes(&self) -> bool {
        self.all.values().any(|host| !host.mirror.panes.is_empty())
    }

    pub fn remembered(&self) -> impl Iterator<Item = &String> + Clone {
        self.all
            .values()
            .filter(|host| host.is_known)
            .map(|host| &host.mirror.host)
    }

    pub fn listing(&self, now: Uptime) -> Vec<HostInfo> {
        let mut hosts: Vec<_> = self.all.values().map(|host| host.info(now)).collect();
        hosts.sort_by(|one, other| one.name.cmp(&other.name));
        hosts
    }

    pub fn terminal(&self, pane: PaneId) -> Option<&Terminal> {
        self.all.get(&machine_of(pane))?.mirror.terminal(pane)
    }

    /// Whether a remembered host has yet to say which panes it has. `pane` narrows it to its host.
    pub fn is_unheard(&self, pane: Option<&str>) -> bool {
        let is_meant = |host: &&Host| {
            pane.is_none_or(|pane| {
                pane.strip_prefix(&host.mirror.host)
                    .is_some_and(|rest| rest.starts_with(':'))
            })
        };
        self.all.values().filter(is_meant).any(Host::is_unheard)
    }

    /// The hosts that are another's server under a second name, or this one, whose identity is `own`.
    fn second_names(&self, own: Option<&String>, now: Uptime) -> Vec<u64> {
        let mut hosts: Vec<_> = self.all.values().collect();
        hosts.sort_by_key(|host| !host.is_usable(now));
        let mut seen = BTreeSet::from_iter(own);
        hosts.retain(|host| {
            host.identity
                .as_ref()
                .is_some_and(|identity| !seen.insert(identity))
        });
        hosts.iter().map(|host| host.mirror.machine).collect()
    }

    /// Has a host that is not connected tried again at once.
    fn reach(&mut self, name: &str, now: Uptime) -> Result<&mut Host, Fault> {
        let is_name = !name.is_empty()
            && name.len() <= 200
            && !name.starts_with('-')
            && !name.contains(|c: char| {
                c.is_whitespace() || c.is_control() || ",'\"`$;&|<>(){}\\".contains(c)
            });
        if !is_name {
            return Err(Fault::Refused(format!(
                "{name:?} cannot name a host: give what you would give `ssh`, without options"
            )));
        }
        let machine = Mirror::machine_named(name);
        if !self.all.contains_key(&machine) && self.all.len() >= MOST_HOSTS {
            return Err(Fault::Refused(format!(
                "there are {MOST_HOSTS} hosts already; forget one first"
            )));
        }
        let host = self
            .all
            .entry(machine)
            .or_insert_with(|| Host::new(name.to_owned(), false, now));
        if let (Link::Down(_), Some((_, wake))) = (&host.link, self.tasks.get(&machine)) {
            wake.notify_one();
        }
        Ok(host)
    }

    /// A client has come, perhaps with a key that was lacking, or a login has ended.
    pub fn try_again(&self) {
        for (machine, (_, wake)) in &self.tasks {
            if self
                .all
                .get(machine)
                .is_some_and(|host| matches!(host.link, Link::Down(_)))
            {
                wake.notify_one();
            }
        }
    }

    fn forget(&mut self, machine: u64, now: Uptime) {
        if let Some((task, _)) = self.tasks.remove(&machine) {
            task.abort();
        }
        if let Some(mut host) = self.all.remove(&machine) {
            host.forget(now);
            self.events.append(&mut host.mirror.events);
        }
    }

    pub fn withdraw(&mut self, client: ClientId) {
        self.all.values_mut().for_each(|host| host.withdraw(client));
    }

    /// Whether a pane in this folder is one in which `ssh` asks the person.
    pub fn is_login_folder(&self, folder: &Path) -> bool {
        folder == self.run_folder
    }

    pub fn input(&mut self, pane: PaneId, input: Input, server: Handle, now: Uptime) {
        let caller = self.caller.clone().unwrap_or_default();
        if let Some(host) = self.all.get_mut(&machine_of(pane)) {
            pasting::input(host, pane, input, (server, caller), now);
        }
    }

    pub fn view(&mut self, pane: PaneId, viewing: Viewing, is_shown: bool) {
        if let Some(host) = self.all.get_mut(&machine_of(pane)) {
            host.view(pane, viewing, is_shown);
        }
    }

    /// Does what is due, and returns what has happened to the panes.
    pub fn step(&mut self, server: &Handle, now: Uptime) -> Vec<Event> {
        for (&machine, host) in &mut self.all {
            self.tasks.entry(machine).or_insert_with(|| {
                let wake = Rc::new(Notify::new());
                let keeper = ssh::Keeper {
                    server: server.clone(),
                    machine,
                    run_folder: self.run_folder.clone(),
                    wake: Rc::clone(&wake),
                };
                (spawn_local(keeper.keep_linked()), wake)
            });
            host.tick(now);
            self.events.append(&mut host.mirror.events);
        }
        // A name that never led anywhere is not kept.
        let is_mistake = |host: &Host| {
            !host.is_known && matches!(&host.link, Link::Down(failure) if !failure.needs_login)
        };
        if let Some((&machine, _)) = self.all.iter().find(|(_, host)| is_mistake(host)) {
            self.forget(machine, now);
        }
        std::mem::take(&mut self.events)
    }

    pub fn deadline(&self, now: Uptime) -> Option<Uptime> {
        let has_news =
            !self.events.is_empty() || self.all.values().any(|host| !host.mirror.events.is_empty());
        self.all
            .values()
            .filter_map(|host| host.deadline(now))
            .chain(has_news.then_some(now))
            .min()
    }

    pub fn is_at_rest(&self) -> bool {
        self.events.is_empty()
            && self
                .all
                .values()
                .all(|host| host.pasting.is_none() && host.mirror.events.is_empty())
    }

    /// Ends each `ssh`. The sessions go on over new links.
    pub fn hang_up(&mut self) {
        for (task, _) in std::mem::take(&mut self.tasks).into_values() {
            task.abort();
        }
        for host in self.all.values_mut() {
            host.link = Link::Unknown;
        }
    }

    /// The panes as they were last described.
    pub fn known_panes(&self) -> Vec<Event> {
        let events = |host: &Host| {
            let panes = host
                .mirror
                .panes
                .values()
                .map(|pane| Event::Changed(Box::new(pane.clone())));
            panes
                .chain([Event::Reordered(host.mirror.order.clone())])
                .collect::<Vec<_>>()
        };
        self.all.values().flat_map(events).collect()
    }
}
