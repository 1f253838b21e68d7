//! The panes as the core's events have described them. Windows and scripts read them here.

use super::link::machine_of;
use crate::core::Event;
use crate::protocol::{HostInfo, PaneDetails, PaneId, Restorable};

#[derive(Default)]
pub struct Board {
    /// In the person's order.
    pub panes: Vec<PaneDetails>,
    pub restorable: Vec<Restorable>,
    pub hosts: Vec<crate::protocol::HostInfo>,
    /// What is wrong with the config, a profile or the stored state.
    pub problems: Vec<String>,
    /// Those of them that arose when the stored state was read.
    pub read_faults: Vec<String>,
    /// Grows with each change, and with the settings.
    pub revision: u64,
    order: Vec<PaneId>,
}

impl Board {
    pub fn new(read_faults: Vec<String>) -> Self {
        Self {
            read_faults,
            ..Self::default()
        }
    }

    pub fn pane(&self, id: PaneId) -> Option<&PaneDetails> {
        self.panes.iter().find(|pane| pane.id == id)
    }

    /// The panes of this machine.
    pub fn own(&self) -> impl Iterator<Item = &PaneDetails> {
        self.panes.iter().filter(|pane| pane.info.host.is_none())
    }

    pub fn set_hosts(&mut self, hosts: Vec<HostInfo>) {
        self.revision += u64::from(hosts != self.hosts);
        self.hosts = hosts;
    }

    pub fn consume(&mut self, event: Event) {
        match event {
            Event::Changed(state) => match self.panes.iter_mut().find(|pane| pane.id == state.id) {
                Some(pane) => *pane = *state,
                None => {
                    self.panes.push(*state);
                    self.sort();
                }
            },
            // Each machine orders its own panes.
            Event::Reordered(order) => {
                let machine = order.first().map(|pane| machine_of(*pane));
                self.order.retain(|pane| Some(machine_of(*pane)) != machine);
                self.order.extend(order);
                self.sort();
            }
            Event::Closed(id) => self.panes.retain(|pane| pane.id != id),
            Event::Restorable(restorable) => self.restorable = restorable,
            _ => return,
        }
        self.revision += 1;
    }

    pub fn set_problems(&mut self, problems: Vec<String>) {
        for problem in problems
            .iter()
            .filter(|problem| !self.problems.contains(problem))
        {
            tracing::warn!("{problem}");
        }
        self.revision += u64::from(problems != self.problems);
        self.problems = problems;
    }

    fn sort(&mut self) {
        self.panes.sort_by_cached_key(|pane| {
            (
                pane.info.host.clone(),
                self.order.iter().position(|id| *id == pane.id),
            )
        });
    }
}
