//! What the Changes view asks for: diffs, the snapshots that a turn's diff needs, and an editor.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::commands::answer;
use super::job::{BRIEF, DONE, Step, job};
use super::{Core, Origin, notes, opening};
use crate::git::{self, Git, TurnEdge};
use crate::protocol::{Answer, ChangesCommand, Fault, Open, PaneId, Scope, Uptime};
use crate::system::{OffLoop, noted};

/// For git to read every changed file.
const COMPARING: Duration = Duration::from_secs(60);

pub fn carry_out(core: &mut Core, id: PaneId, command: ChangesCommand, origin: Origin) -> Step {
    match command {
        ChangesCommand::Diff(scope) => diff(core, id, scope),
        ChangesCommand::Turns => {
            let store = store(core, id);
            let read = move |off_loop: &OffLoop| git::turn_changes(off_loop, &store);
            job("reading the turns' changes", BRIEF, read, |_, turns| {
                answer(Answer::TurnChanges(turns?))
            })
        }
        ChangesCommand::PutNote(which, note) => notes::put(core, id, which, note),
        ChangesCommand::RemoveNote(which) => notes::remove(core, id, which),
        ChangesCommand::SendNotes(source) => notes::send(core, id, source),
        ChangesCommand::See { path, version } => {
            let seen = &mut notes::reading(core, id)?.seen;
            match version {
                Some(version) => seen.insert(path, version),
                None => seen.remove(&path),
            };
            DONE
        }
        ChangesCommand::Edit { path, line } => edit(core, id, path, line, origin),
    }
}

fn stores(core: &Core) -> PathBuf {
    core.paths.state.join("snapshots")
}

pub fn shared_store(core: &Core) -> PathBuf {
    stores(core).join("shared")
}

fn store(core: &Core, id: PaneId) -> PathBuf {
    stores(core).join(id.0.to_string())
}

pub fn root(core: &Core, id: PaneId) -> Result<PathBuf, Fault> {
    let pane = core.panes.get(id)?;
    let checkout = pane.workplace.checkout.as_ref();
    Ok(checkout
        .map_or(pane.spec.folder(), |it| &it.root)
        .to_owned())
}

fn diff(core: &mut Core, id: PaneId, scope: Scope) -> Step {
    let pane = core.panes.get(id)?;
    let (folder, store) = (pane.spec.folder().to_owned(), store(core, id));
    let notes = pane.reading.notes.iter();
    let noted: Vec<_> = notes.map(|kept| kept.note.path.clone()).collect();
    let look =
        move |off_loop: &OffLoop| git::diff(&Git::new(off_loop, &folder), &store, scope, &noted);
    job("git diff", COMPARING, look, move |core, diff| {
        // The figures in the bar must agree with what the view shows.
        core.panes.get_mut(id)?.workplace.stale = true;
        answer(Answer::Diff(Arc::new(diff?)))
    })
}

/// Counts for every pane of the checkout at once.
pub fn count(core: &mut Core, id: PaneId) -> Step {
    let Some(checkout) = core.panes.get(id)?.workplace.checkout.clone() else {
        return DONE;
    };
    let (root, store) = (checkout.root.clone(), shared_store(core));
    let count = move |off_loop: &OffLoop| {
        let git = Git::new(off_loop, &root);
        let changes =
            git::count_changes(&git, &store).or_else(|_| git::count_changes(&git, &store))?;
        Ok((changes, git::branch_position(&git).unwrap_or_default()))
    };
    job(
        "counting the changes",
        COMPARING,
        count,
        move |core, changes| {
            let alike = core
                .panes
                .iter()
                .filter(|pane| pane.workplace.checkout.as_ref() == Some(&checkout));
            for id in alike.map(|pane| pane.spec.id).collect::<Vec<_>>() {
                let pane = core.panes.get_mut(id)?;
                pane.take_count(changes.clone().ok(), core.now);
            }
            DONE
        },
    )
}

pub fn note_edge(core: &mut Core, id: PaneId, edge: TurnEdge, time: Uptime) -> Step {
    let folder = core.panes.get(id)?.spec.folder().to_owned();
    let store = store(core, id);
    let note = move |off_loop: &OffLoop| {
        git::record_turn_edge(&Git::new(off_loop, &folder), &store, edge, time)
    };
    job(
        "noting a turn's changes",
        COMPARING,
        note,
        move |core, noted| {
            let Ok(pane) = core.panes.get_mut(id) else {
                return remove_unused_snapshots(core);
            };
            pane.edges.noted();
            noted.and(DONE)
        },
    )
}

/// Removes the snapshots of panes that are neither open nor on offer for a restore.
pub fn remove_unused_snapshots(core: &mut Core) -> Step {
    // These panes are in neither list for a moment.
    if core.closing || core.panes.any_opening() {
        return DONE;
    }
    let mut used = core.panes.ids();
    used.extend(core.earlier.offers().iter().map(|pane| pane.id));
    let (stores, latest) = (stores(core), core.counters.pane);
    let remove = move |off_loop: &OffLoop| {
        let is_gone = |pane| pane <= latest && !used.contains(&PaneId(pane));
        git::remove_stores(off_loop, &stores, is_gone);
        Ok(())
    };
    job("removing snapshots", COMPARING, remove, |_, _| DONE)
}

fn edit(core: &mut Core, id: PaneId, path: String, line: u32, origin: Origin) -> Step {
    let (cwd, caller) = (root(core, id)?, Arc::clone(&origin.caller));
    let find = move |off_loop: &OffLoop| {
        Ok(Open {
            command: noted::editor_command(off_loop, &caller.env, &cwd, &path, line)?,
            cwd,
            ..Open::default()
        })
    };
    job("finding the file", BRIEF, find, move |core, open| {
        opening::open(
            core,
            open?,
            Origin {
                is_errand: true,
                ..origin
            },
        )
    })
}
