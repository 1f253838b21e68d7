//! What the Changes view asks for: diffs, the snapshots that a turn's diff needs, and an editor.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::{PaneHandler, open};
use crate::core::executor::SHORT_JOB_TIMEOUT;
use crate::core::{CoreState, Origin};
use crate::git::{self, Git, TurnEdge};
use crate::protocol::changes_request::{Diff, Edit, See, Turns};
use crate::protocol::{
    self, Answer, CheckStanding, Fault, Handle, Open, Opened, PaneId, TurnChanges, Uptime,
    pane_request,
};
use crate::system::note_files;

/// The time limit for git to read every changed file.
const DIFF_TIMEOUT: Duration = Duration::from_secs(60);

impl Handle<pane_request::Changes> for PaneHandler<'_> {
    async fn handle(self, request: pane_request::Changes) -> Result<Answer, Fault> {
        request.command.dispatch(self).await
    }
}

impl Handle<Diff> for PaneHandler<'_> {
    async fn handle(self, Diff { scope }: Diff) -> Result<Arc<protocol::Diff>, Fault> {
        let (folder, store) = (
            self.pane()?.folder().to_owned(),
            pane_snapshot_folder(self.core, self.id),
        );
        let noted: Vec<String> = self
            .pane()?
            .review_progress()
            .notes
            .iter()
            .map(|kept| kept.note.path.clone())
            .collect();
        let diff = self
            .core
            .job("git diff", DIFF_TIMEOUT, move |off_loop| {
                git::diff(&Git::new(off_loop, &folder), &store, scope, &noted)
            })
            .await;
        // The figures in the bar must agree with what the view shows.
        self.pane_mut()?.refresh_repository();
        diff.map(Arc::new)
    }
}

impl Handle<Turns> for PaneHandler<'_> {
    async fn handle(self, _: Turns) -> Result<Vec<TurnChanges>, Fault> {
        let store = pane_snapshot_folder(self.core, self.id);
        self.core
            .job(
                "reading the turns' changes",
                SHORT_JOB_TIMEOUT,
                move |off_loop| git::turn_changes(off_loop, &store),
            )
            .await
    }
}

impl Handle<See> for PaneHandler<'_> {
    async fn handle(self, See { path, version }: See) -> Result<(), Fault> {
        let mut pane = self.pane_mut()?;
        match version {
            Some(version) => pane.review_progress_mut().seen.insert(path, version),
            None => pane.review_progress_mut().seen.remove(&path),
        };
        Ok(())
    }
}

impl Handle<Edit> for PaneHandler<'_> {
    async fn handle(self, Edit { path, line }: Edit) -> Result<Opened, Fault> {
        let (cwd, caller) = (
            checkout_root(self.core, self.id)?,
            Arc::clone(&self.origin.caller),
        );
        let finding = self
            .core
            .job("finding the file", SHORT_JOB_TIMEOUT, move |off_loop| {
                let command = note_files::editor_command(off_loop, &caller.env, &cwd, &path, line)?;
                Ok(Open {
                    command,
                    cwd,
                    ..Open::default()
                })
            });
        open::open_pane(
            self.core,
            finding.await?,
            &Origin {
                closes_when_done: true,
                ..self.origin
            },
        )
        .await
    }
}

/// The folder that holds each pane's snapshots.
fn snapshot_stores_folder(core: &CoreState) -> PathBuf {
    core.paths.state.join("snapshots")
}

/// Where git keeps the objects that it makes only to count changes.
pub fn shared_snapshot_folder(core: &CoreState) -> PathBuf {
    snapshot_stores_folder(core).join("shared")
}

fn pane_snapshot_folder(core: &CoreState, id: PaneId) -> PathBuf {
    snapshot_stores_folder(core).join(id.0.to_string())
}

/// The root of the pane's checkout, or outside a repository, its folder.
pub fn checkout_root(core: &CoreState, id: PaneId) -> Result<PathBuf, Fault> {
    let pane = core.pane(id)?;
    Ok(pane
        .checkout()
        .map_or(pane.folder(), |it| &it.root)
        .to_owned())
}

/// Counts the changes in a pane's checkout, for every pane that is in it.
pub async fn count_changes(core: &CoreState, id: PaneId) -> Result<(), Fault> {
    let Some(checkout) = core.pane(id)?.checkout().cloned() else {
        return Ok(());
    };
    let (root, store) = (checkout.root.clone(), shared_snapshot_folder(core));
    let counting = core.job("counting the changes", DIFF_TIMEOUT, move |off_loop| {
        // A file that is written while git reads it makes git fail, so it gets a second try.
        let changes = git::count_changes(&Git::new(off_loop, &root), &store)
            .or_else(|_| git::count_changes(&Git::new(off_loop, &root), &store))?;
        let git = &Git::new(off_loop, &root);
        let position = git::branch_position(git).unwrap_or_default();
        let check = position.task.last_check.clone().map(|last| CheckStanding {
            stale: git::working_tree_id(git, &store).ok() != Some(last.tree),
            command: last.command,
            passed: last.passed,
            time: last.time,
        });
        Ok((changes, position, check))
    });
    let counted = counting.await.ok();
    for id in core.pane_ids() {
        if core.pane(id)?.checkout() == Some(&checkout) {
            let mut counted = counted.clone();
            // One pane follows the task's pull request.
            if let Some((_, position, _)) = &mut counted
                && super::task::main_pane_in(core, &checkout.root) != Some(id)
            {
                position.task.pull_request = None;
            }
            core.pane_mut(id)?.set_changes(counted, core.now());
        }
    }
    Ok(())
}

/// Records a pane's working tree at the start or the end of a turn.
pub async fn record_snapshot(
    core: &CoreState,
    id: PaneId,
    edge: TurnEdge,
    time: Uptime,
) -> Result<(), Fault> {
    let (folder, store) = (
        core.pane(id)?.folder().to_owned(),
        pane_snapshot_folder(core, id),
    );
    let recorded = core
        .job("noting a turn's changes", DIFF_TIMEOUT, move |off_loop| {
            git::record_turn_edge(&Git::new(off_loop, &folder), &store, edge, time)
        })
        .await;
    if core
        .with_pane_catching_panic(id, |pane, _| pane.snapshot_recorded())
        .is_none()
    {
        return remove_unused_snapshots(core).await;
    }
    recorded
}

/// Removes the snapshots of panes that are neither open nor restorable.
pub async fn remove_unused_snapshots(core: &CoreState) -> Result<(), Fault> {
    // At these times a pane can be in neither list for a moment.
    if core.is_shutting_down.get() || core.panes().is_any_launching() {
        return Ok(());
    }
    let mut used = core.pane_ids();
    used.extend(
        core.restorable_panes
            .borrow()
            .all()
            .iter()
            .map(|pane| pane.spec.id),
    );
    let (stores, last_id) = (snapshot_stores_folder(core), core.last_ids.get().pane);
    core.job("removing snapshots", DIFF_TIMEOUT, move |off_loop| {
        git::remove_stores(off_loop, &stores, |pane| {
            pane <= last_id && !used.contains(&PaneId(pane))
        });
        Ok(())
    })
    .await
}
