//! What of the core crosses a reload.

use serde::{Deserialize, Serialize};

use super::earlier::Earlier;
use super::panes::Panes;
use super::{Core, Counters, Event, PaneDetails};

#[derive(Serialize, Deserialize)]
pub struct Heritage<P = Panes, E = Earlier> {
    panes: P,
    earlier: E,
    counters: Counters,
}

impl Core {
    /// Why the core cannot be handed over at this moment.
    pub fn unrest(&self) -> Option<&'static str> {
        if self.closing {
            Some("the server is shutting down")
        } else if self.panes.iter().any(|pane| pane.gate.is_delivering()) {
            Some("a cue is being delivered")
        } else if !self.awaited.is_empty() || !self.events.is_empty() {
            Some("a command is under way")
        } else {
            None
        }
    }

    /// Ends the checks that run, or lets them run again from their start.
    pub fn hold_still(&mut self, is_on: bool) {
        self.holds_still = is_on;
        for id in self.panes.ids() {
            let _ = self.panes.get_mut(id);
        }
    }

    pub fn heritage(&self) -> impl Serialize {
        Heritage {
            panes: &self.panes,
            earlier: &self.earlier,
            counters: self.counters,
        }
    }

    /// Takes the place of the core that left this. Returns the panes as its clients knew them.
    pub fn inherit(&mut self, heritage: Heritage) -> Vec<PaneDetails> {
        self.panes = heritage.panes;
        self.earlier = heritage.earlier;
        self.counters = heritage.counters;
        self.earlier.announce(&mut self.events);
        self.events.push(Event::Reordered(self.panes.ids()));
        for id in self.panes.ids() {
            let Ok(pane) = self.panes.get_mut(id) else {
                continue;
            };
            pane.take_settings(&self.settings, self.now);
            if let Some(descriptor) = pane.run.descriptor() {
                self.events.push(Event::Started(id, descriptor));
                self.events.push(Event::Congested(id));
            }
            // The signal of an exit may have come between the two servers.
            pane.reap(self.now);
        }
        self.panes.iter().map(|pane| pane.state()).collect()
    }
}
