//! The panes of all machines, as the latest events have described them. Windows and scripts read them here.

use crate::core::Event;
use crate::protocol::{HostInfo, PaneDetails, PaneId, Restorable};
use crate::remote::MachineId;

#[derive(Default)]
pub struct PaneCache {
    /// This machine's and then each host's, in the person's order.
    pub panes: Vec<PaneDetails>,
    pub restorable: Vec<Restorable>,
    pub hosts: Vec<HostInfo>,
    /// What is wrong with the config, a profile or the stored state.
    pub problems: Vec<String>,
    /// Those of the problems that arose when the stored state was read.
    pub read_faults: Vec<String>,
    /// Grows with each change here or in the settings. A window is drawn anew when it does.
    pub revision: u64,
    order: Vec<PaneId>,
}

impl PaneCache {
    pub fn new(read_faults: Vec<String>) -> Self {
        Self {
            read_faults,
            ..Self::default()
        }
    }

    pub fn pane(&self, id: PaneId) -> Option<&PaneDetails> {
        self.panes.iter().find(|pane| pane.id == id)
    }

    pub fn local_panes(&self) -> &[PaneDetails] {
        &self.panes[..self.panes.partition_point(|pane| pane.info.host.is_none())]
    }

    pub fn remote_panes(&self) -> &[PaneDetails] {
        &self.panes[self.local_panes().len()..]
    }

    pub fn set_hosts(&mut self, hosts: Vec<HostInfo>) {
        self.revision += u64::from(hosts != self.hosts);
        self.hosts = hosts;
    }

    /// Takes one machine's panes as they were before a reload.
    pub fn add_panes(&mut self, panes: Vec<PaneDetails>) {
        self.order.extend(panes.iter().map(|pane| pane.id));
        self.panes.extend(panes);
        self.sort();
    }

    pub fn handle_event(&mut self, event: Event) {
        match event {
            Event::Changed(details) => {
                match self.panes.iter_mut().find(|pane| pane.id == details.id) {
                    Some(pane) => *pane = *details,
                    None => {
                        self.panes.push(*details);
                        self.sort();
                    }
                }
            }
            // Each machine orders its own panes.
            Event::Reordered(order) => {
                let machine = order.first().map(|pane| MachineId::of_pane(*pane));
                self.order
                    .retain(|pane| Some(MachineId::of_pane(*pane)) != machine);
                self.order.extend(order);
                self.sort();
            }
            Event::Closed(id) => self.panes.retain(|pane| pane.id != id),
            Event::Restorable(restorable) => self.restorable = restorable,
            _ => return,
        }
        self.revision += 1;
    }

    /// Logs those that are new.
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
        let places: std::collections::HashMap<_, _> = self.order.iter().zip(0..).collect();
        self.panes
            .sort_by_cached_key(|pane| (pane.info.host.clone(), places.get(&pane.id).copied()));
    }
}
