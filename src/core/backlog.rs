//! Starts the tasks that wait, in the person's order, as places become free.

use super::pane::{Pane, Phase};
use super::{CoreState, commands};
use crate::protocol::PaneId;

pub fn start_waiting_tasks(core: &CoreState) {
    if core.is_shutting_down.get() || core.is_handover_pending.get() {
        return;
    }
    let next: Vec<PaneId> = {
        let panes = core.panes();
        let free = match core.settings.borrow().config.max_working {
            0 => usize::MAX,
            most => most.saturating_sub(panes.iter().filter(|it| it.takes_a_place()).count()),
        };
        let can_start = |pane: &&Pane| pane.phase() == Phase::Queued && pane.gate().awaits_agent();
        let ready = panes.iter().filter(can_start).map(Pane::id);
        ready.take(free.min(panes.room_for_programs())).collect()
    };
    for id in next {
        if let Ok(mut pane) = core.pane_mut(id) {
            pane.leave_backlog();
        }
        core.spawn(async move |core| Box::pin(commands::start_task(core, id)).await);
    }
}
