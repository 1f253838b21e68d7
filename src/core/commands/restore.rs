//! Lists, restores and forgets the panes of earlier servers.

use super::{ServerHandler, backlog, changes, open};
use crate::core::{CoreState, Origin};
use crate::persist::Spec;
use crate::protocol::request::{Forget, ListRestorable, Restore, RestoreAnyway};
use crate::protocol::{Fault, Handle, PaneId, PaneRef, Restorable, Restored};

impl Handle<ListRestorable> for ServerHandler<'_> {
    async fn handle(self, _: ListRestorable) -> Result<Vec<Restorable>, Fault> {
        Ok(self.core.restorable_panes.borrow().listing())
    }
}

impl Handle<Restore> for ServerHandler<'_> {
    async fn handle(self, Restore { panes }: Restore) -> Result<Restored, Fault> {
        restore_panes(self.core, &panes, self.origin, false).await
    }
}

impl Handle<RestoreAnyway> for ServerHandler<'_> {
    async fn handle(self, RestoreAnyway { panes }: RestoreAnyway) -> Result<Restored, Fault> {
        restore_panes(self.core, &panes, self.origin, true).await
    }
}

impl Handle<Forget> for ServerHandler<'_> {
    async fn handle(self, Forget { panes }: Forget) -> Result<(), Fault> {
        let ids = select_restorable_panes(self.core, &panes, |_| true)?;
        self.core
            .restorable_panes
            .borrow_mut()
            .forget(&ids, &mut self.core.events.borrow_mut());
        self.core
            .spawn(async |core| changes::remove_unused_snapshots(core).await);
        Ok(())
    }
}

/// The panes that were named, or with none named, all that `by_default` accepts.
fn select_restorable_panes(
    core: &CoreState,
    named: &[PaneRef],
    by_default: fn(&Restorable) -> bool,
) -> Result<Vec<PaneId>, Fault> {
    let restorable = core.restorable_panes.borrow();
    if named.is_empty() {
        return Ok(restorable
            .listing()
            .into_iter()
            .filter(by_default)
            .map(|pane| pane.id)
            .collect());
    }
    named.iter().map(|pane| restorable.find(pane)).collect()
}

/// Opens the panes one by one, so that they keep their order.
async fn restore_panes(
    core: &CoreState,
    named: &[PaneRef],
    origin: Origin,
    allows_other_account: bool,
) -> Result<Restored, Fault> {
    // A pane's own size counts for more than the window's.
    let origin = Origin {
        size_in_opening_window: None,
        size_in_other_windows: origin
            .size_in_opening_window
            .or(origin.size_in_other_windows),
        ..origin
    };
    let mut restored = Restored::default();
    for id in select_restorable_panes(core, named, |pane| !pane.superseded)? {
        // Another restore may have taken it meanwhile.
        let Some(saved) = core.restorable_panes.borrow_mut().remove_by_id(id) else {
            continue;
        };
        let mut spec = Spec {
            name: core.panes().unused_name_like(&saved.spec.name),
            stopped: false,
            ..saved.spec.clone()
        };
        if allows_other_account {
            spec.account = None;
            spec.account_seen = None;
        }
        let is_unstarted = spec.planned_worktree().is_some();
        let pane = if is_unstarted {
            let spec = backlog::ensure_same_account(core, spec, &origin).await;
            spec.map(|spec| backlog::unstarted_pane(core, spec, &origin))
        } else {
            open::launch_pane(core, spec, &origin, true).await
        };
        match pane {
            Ok(mut pane) => {
                let note = pane.restore_from_saved(saved, &core.clock.borrow(), core.now());
                let opened = open::add_pane(core, pane);
                restored
                    .notes
                    .extend(note.map(|note| format!("{}: {note}", opened.name)));
                restored.opened.push((id, opened.name));
            }
            Err(fault) => {
                if matches!(fault, Fault::OtherAccount(_)) {
                    restored.need_consent.push(id);
                }
                restored
                    .faults
                    .push(format!("cannot restore {}: {fault}", saved.spec.name));
                core.restorable_panes.borrow_mut().add(saved);
            }
        }
        // A window follows the restore of programs. Waiting tasks can be many, and come back at once.
        if !is_unstarted {
            core.emit(core.restorable_panes.borrow().listing_event());
        }
    }
    core.emit(core.restorable_panes.borrow().listing_event());
    Ok(restored)
}
