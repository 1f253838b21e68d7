//! Turns the core's events into the lines that `cuebar events` prints.

use crate::core::Event;
use crate::protocol::{Change, EventLine, PaneDetails, PaneId};
use crate::server::pane_cache::PaneCache;
use crate::system::wall_clock;

/// Returns the lines for one event. With `only`, events of other panes give no lines.
pub fn lines(event: &Event, only: Option<PaneId>, cache: &PaneCache) -> Vec<EventLine> {
    let is_wanted = |pane: PaneId| only.is_none_or(|only| only == pane);
    let (pane, change) = match event {
        Event::Changed(pane) if is_wanted(pane.id) => {
            return change_lines(pane, cache.pane(pane.id));
        }
        Event::Cue(pane, receipt) if is_wanted(*pane) => {
            return vec![line(&receipt.pane, Change::Cue(receipt.cue.clone()))];
        }
        Event::Entered(pane, id) => (*pane, Change::Enter { id: *id }),
        Event::Turn { pane, outcome, cue } => (
            *pane,
            Change::Turn {
                outcome: *outcome,
                cue: *cue,
            },
        ),
        _ => return Vec::new(),
    };
    let pane = cache.pane(pane).filter(|pane| is_wanted(pane.id));
    pane.map(|pane| line(&pane.info.name, change))
        .into_iter()
        .collect()
}

/// Returns a line for each of a pane's status, state and context use that differs from `before`. Without
/// `before`, it returns all three.
pub fn change_lines(pane: &PaneDetails, before: Option<&PaneDetails>) -> Vec<EventLine> {
    let describe = |pane: &PaneDetails| {
        let info = &pane.info;
        [
            Change::Status {
                status: info.status,
                guessed: info.guessed,
                asks: info.asks.clone(),
            },
            Change::State {
                state: info.state,
                state_detail: info.state_detail.clone(),
            },
            Change::Context {
                percent: info.context_percent,
            },
        ]
    };
    let known = before.map(describe);
    let is_new = |change: &Change| known.as_ref().is_none_or(|known| !known.contains(change));
    describe(pane)
        .into_iter()
        .filter(is_new)
        .map(|change| line(&pane.info.name, change))
        .collect()
}

fn line(pane: &str, change: Change) -> EventLine {
    EventLine {
        time: wall_clock(),
        pane: pane.to_owned(),
        change,
    }
}
