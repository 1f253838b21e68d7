//! The core across a reload.

use anyhow::Result;

use super::pane::Pane;
use super::{Core, Event};
use crate::persist::handover::{CoreHandover, Screens};
use crate::persist::{LastIds, SavedPane};
use crate::protocol::{PaneDetails, Uptime};
use crate::system::inherit::InheritedFds;
use crate::system::settings::Settings;

/// A handover's panes, loaded and not yet running. A trial goes this far.
pub struct ImportedCore {
    panes: Vec<Pane>,
    restorable: Vec<SavedPane>,
    last_ids: LastIds,
}

impl ImportedCore {
    pub fn new(
        handover: CoreHandover,
        settings: &Settings,
        fds: &mut InheritedFds,
        now: Uptime,
    ) -> Result<Self> {
        let panes = handover
            .panes
            .into_iter()
            .map(|pane| Pane::import(pane, settings, fds, now));
        Ok(Self {
            panes: panes.collect::<Result<_>>()?,
            restorable: handover.restorable,
            last_ids: handover.last_ids,
        })
    }
}

impl Core {
    /// Why the core cannot be handed over at this moment.
    pub fn reload_blocker(&self) -> Option<&'static str> {
        if self.state.is_shutting_down.get() {
            Some("the server is shutting down")
        } else if !self
            .state
            .panes()
            .iter()
            .all(|pane| pane.gate().can_hand_over())
        {
            Some("a cue is being delivered")
        } else if !self.executor.is_empty() || !self.state.events.borrow().is_empty() {
            Some("a command is under way")
        } else {
            None
        }
    }

    /// While a reload is pending, checks are ended and no background work begins. Afterwards the
    /// checks run again from their start.
    pub fn set_handover_pending(&mut self, is_pending: bool) {
        self.state.is_handover_pending.set(is_pending);
        for id in self.state.pane_ids() {
            if let Ok(mut pane) = self.state.pane_mut(id) {
                pane.gate_mut().suspend_checks(is_pending);
            }
        }
        super::backlog::start_waiting_tasks(&self.state);
        self.start_spawned_futures();
    }

    pub fn export(&self, screens: Screens) -> Result<CoreHandover> {
        Ok(CoreHandover {
            last_ids: self.last_ids(),
            panes: self
                .state
                .panes()
                .iter()
                .map(|pane| pane.export(screens))
                .collect::<Result<_>>()?,
            restorable: self.state.restorable_panes.borrow().all().to_vec(),
        })
    }

    /// Takes the place of the core before a reload. Returns the panes as that one's clients knew them.
    pub fn adopt_imported_panes(&mut self, imported: ImportedCore) -> Vec<PaneDetails> {
        let core = &self.state;
        core.last_ids.set(imported.last_ids);
        for pane in imported.restorable {
            core.restorable_panes.borrow_mut().add(pane);
        }
        core.emit(core.restorable_panes.borrow().listing_event());
        let details = imported.panes.iter().map(Pane::details).collect();
        for pane in imported.panes {
            let id = pane.id();
            core.panes_mut().insert(pane);
            core.run_started(id);
            core.emit(Event::Congested(id));
        }
        core.emit(Event::Reordered(core.pane_ids()));
        details
    }
}
