//! Work in a worktree that failed or was stopped. It is remembered apart from its pane, so that
//! closing the pane, or a reboot, does not let it land.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::pane::progress;
use super::{Core, Event};
use crate::gate::{Cause, Setback};
use crate::protocol::PaneId;

/// What one pane has left in a worktree. This is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unfinished {
    pub root: PathBuf,
    /// The pane's name.
    pub name: String,
    pub setbacks: Vec<Setback>,
}

pub type UnfinishedWork = BTreeMap<PaneId, Unfinished>;

/// Brings the entry of an open pane up to date.
pub fn note(core: &mut Core, id: PaneId) {
    let Ok(pane) = core.panes.get(id) else { return };
    // A restored pane keeps its entry until git has said where it is.
    let Some(checkout) = &pane.workplace.checkout else {
        return;
    };
    let setbacks = progress::obstacles_to_landing(pane, true);
    let before = if setbacks.is_empty() || checkout.root == checkout.repository {
        core.unfinished.remove(&id)
    } else {
        let entry = Unfinished {
            root: checkout.root.clone(),
            name: pane.spec.name.clone(),
            setbacks,
        };
        core.unfinished.insert(id, entry)
    };
    if before.as_ref() != core.unfinished.get(&id) {
        core.events.push(Event::Unfinished(core.unfinished.clone()));
    }
}

/// Removes and returns what closed panes have left in the worktree that `folder` is in. A pane that
/// waits for a restore keeps its own, unless `also_restorable`.
pub fn take(core: &mut Core, folder: &Path, also_restorable: bool) -> Vec<Setback> {
    let is_meant = |id: &PaneId, entry: &mut Unfinished| {
        folder.starts_with(&entry.root)
            && !core.panes.has_or_opens(*id)
            && (also_restorable || !core.earlier.is_on_offer(*id))
    };
    let taken: Vec<_> = core.unfinished.extract_if(.., is_meant).collect();
    if !taken.is_empty() {
        core.events.push(Event::Unfinished(core.unfinished.clone()));
    }
    taken
        .into_iter()
        .flat_map(|(_, entry)| entry.setbacks)
        .collect()
}

/// Why the work in the worktree `root` must not land, if it failed or was stopped. CI counts only
/// if it failed on `commit`. `lander` names the pane that asks.
pub fn obstacle(core: &Core, root: &Path, commit: Option<&str>, lander: &str) -> Option<String> {
    let counts = |setback: &&Setback| match &setback.cause {
        Cause::Ci(failed) => Some(failed.as_str()) == commit,
        _ => true,
    };
    let open = super::worktrees::panes_of_checkout(core, root).find_map(|pane| {
        let setbacks = progress::obstacles_to_landing(pane, false);
        let (setback, name) = (setbacks.iter().rfind(counts)?, &pane.spec.name);
        let remedy = match setback.check() {
            Some(failure) if failure.is_queued() => "run it again or skip it".to_owned(),
            _ => format!("to land all the same, dismiss that with `cuebar resume {name}`"),
        };
        Some(format!("in {name}, {}; {remedy}", setback.detail))
    });
    open.or_else(|| {
        let mut closed = core
            .unfinished
            .iter()
            .filter(|(id, entry)| entry.root == root && core.panes.get(**id).is_err());
        closed.find_map(|(_, entry)| {
            let setback = entry.setbacks.iter().rfind(counts)?;
            Some(format!(
                "in {}, which has closed, {}; dismiss that with `cuebar resume {lander}`",
                entry.name, setback.detail
            ))
        })
    })
}
