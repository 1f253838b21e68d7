//! Work in a worktree that failed or was stopped. It is remembered apart from its pane, so that
//! closing the pane, or a reboot, does not let it land.

use std::path::Path;

use super::{CoreState, Event};
use crate::persist::{Cause, Setback, Unfinished};
use crate::protocol::PaneId;

/// Brings the entry of an open pane up to date.
pub fn record_unfinished_work(core: &CoreState, id: PaneId) {
    let Ok(pane) = core.pane(id) else { return };
    // A restored pane keeps its entry until git has said where it is.
    let Some(checkout) = pane.checkout() else {
        return;
    };
    let setbacks = pane.obstacles_to_landing(true);
    let mut all = core.unfinished_work.borrow_mut();
    let before = if setbacks.is_empty() || checkout.root == checkout.repository {
        all.remove(&id)
    } else {
        all.insert(
            id,
            Unfinished {
                root: checkout.root.clone(),
                name: pane.name().to_owned(),
                setbacks,
            },
        )
    };
    if before.as_ref() != all.get(&id) {
        core.emit(Event::Unfinished(all.clone()));
    }
}

/// Removes and returns what closed panes have left in the worktree that `folder` is in. A pane that
/// waits for a restore keeps its own, unless `also_restorable`.
pub fn take_unfinished_work(
    core: &CoreState,
    folder: &Path,
    also_restorable: bool,
) -> Vec<Setback> {
    let is_meant = |id: &PaneId, entry: &mut Unfinished| {
        folder.starts_with(&entry.root)
            && !core.panes().is_open_or_launching(*id)
            && (also_restorable || !core.restorable_panes.borrow().awaits_restore(*id))
    };
    let mut all = core.unfinished_work.borrow_mut();
    let taken: Vec<_> = all.extract_if(.., is_meant).collect();
    if !taken.is_empty() {
        core.emit(Event::Unfinished(all.clone()));
    }
    taken
        .into_iter()
        .flat_map(|(_, entry)| entry.setbacks)
        .collect()
}

/// Why the work in the worktree `root` must not land, if it failed or was stopped. CI counts only
/// if it failed on `commit`. `lander` names the pane that asks.
pub fn obstacle_to_landing(
    core: &CoreState,
    root: &Path,
    commit: Option<&str>,
    lander: Option<&str>,
) -> Option<String> {
    let counts = |setback: &&Setback| match &setback.cause {
        Cause::Ci(failed) => Some(failed.as_str()) == commit,
        _ => true,
    };
    let panes = core.panes();
    for pane in panes.in_checkout(root) {
        let (setbacks, name) = (pane.obstacles_to_landing(false), pane.name());
        if let Some(setback) = setbacks.iter().rfind(counts) {
            let remedy = match setback.check() {
                Some(failure) if failure.is_queued() => "run it again or skip it".to_owned(),
                _ => format!("to land all the same, dismiss that with `cuebar resume {name}`"),
            };
            return Some(format!("in {name}, {}; {remedy}", setback.detail));
        }
    }
    let all = core.unfinished_work.borrow();
    let mut closed = all
        .iter()
        .filter(|(id, entry)| entry.root == root && panes.get(**id).is_err());
    closed.find_map(|(_, entry)| {
        let setback = entry.setbacks.iter().rfind(counts)?;
        let remedy = match lander {
            Some(name) => format!("dismiss that with `cuebar resume {name}`"),
            None => "to land all the same, add --no-verify".to_owned(),
        };
        Some(format!(
            "in {}, which has closed, {}; {remedy}",
            entry.name, setback.detail
        ))
    })
}
