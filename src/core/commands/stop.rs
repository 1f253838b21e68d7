//! Stops and closes panes, and shuts the core down.

use std::sync::Arc;
use std::time::Duration;

use super::{PaneHandler, changes};
use crate::core::executor::SHORT_JOB_TIMEOUT;
use crate::core::pane::{AfterStop, Phase};
use crate::core::{CoreState, Event};
use crate::persist::{Cue, Payload};
use crate::protocol::pane_request::Stop;
use crate::protocol::{Fault, Handle, PaneId, Source};
use crate::system::launch;
use crate::system::processes::terminate_process_sets;

/// Longer than all the grace periods that a program is given before it is killed.
const STOP_TIMEOUT: Duration = Duration::from_secs(20);

impl Handle<Stop> for PaneHandler<'_> {
    async fn handle(self, _: Stop) -> Result<Option<String>, Fault> {
        let spared = stop_panes(self.core, &[self.id]).await?;
        Ok((!spared.is_empty()).then(|| {
            format!(
                "left running, since other programs may use it: {}",
                spared.join(", ")
            )
        }))
    }
}

/// Stops panes for the person, and keeps them on offer for a restore. Returns the names of the
/// processes that were left running.
pub async fn stop_panes(core: &CoreState, ids: &[PaneId]) -> Result<Vec<String>, Fault> {
    for id in ids {
        core.pane(*id)?.ensure_not_stopping()?;
    }
    for id in ids {
        core.pane_mut(*id)?.begin_stop(AfterStop::Close);
    }
    let spared = end_processes(core, ids).await;
    for &id in ids {
        let Some(saved) = core
            .pane(id)
            .ok()
            .and_then(|pane| pane.to_saved_as_stopped())
        else {
            close_pane(core, id);
            continue;
        };
        core.restorable_panes.borrow_mut().add(saved.clone());
        close_pane(core, id);
        core.emit(Event::Save(id, Some(Arc::new(saved))));
        core.restorable_panes
            .borrow_mut()
            .forget_oldest_stopped(&mut core.events.borrow_mut());
    }
    spared
}

/// Ends the processes of panes that are in [`Phase::Stopping`], the gentlest way first. Returns the
/// names of those that were left running because other programs may use them.
pub async fn end_processes(core: &CoreState, ids: &[PaneId]) -> Result<Vec<String>, Fault> {
    let settings = core.settings();
    let shared: Vec<String> = settings
        .profiles
        .shared_process_arguments()
        .cloned()
        .collect();
    let mut families = Vec::new();
    for &id in ids {
        // The exit command is only sent to an agent that waits at this very moment.
        core.step_pane(id);
        let mut pane = core.pane_mut(id)?;
        if !pane.current_run().has_started() {
            continue;
        }
        let exit = pane
            .exit_command()
            .map(|text| Cue::new(core.next_cue_id(), Payload::Text(text.into()), Source::Stop));
        let was_asked = exit.is_some_and(|cue| pane.gate_mut().enqueue(vec![cue], true).is_ok());
        families.push(pane.processes_to_stop(shared.clone(), was_asked));
    }
    let spared = core
        .job("stopping the program", STOP_TIMEOUT, move |off_loop| {
            Ok(terminate_process_sets(off_loop, &families))
        })
        .await;
    core.reap_exited_programs();
    spared
}

/// Removes a pane whose processes have ended.
pub fn close_pane(core: &CoreState, id: PaneId) {
    let Ok(mut pane) = core.pane_mut(id) else {
        return;
    };
    // A program that outlived its SIGKILL must not keep a cue from its receipt.
    pane.handle_agent_exit("the pane was stopped");
    let stays_stored = pane.phase() == Phase::Stopping(AfterStop::KeepForRestore);
    drop(pane);
    core.step_pane(id);
    core.panes_mut().remove(id);
    if !stays_stored {
        core.emit(Event::Save(id, None));
    }
    core.emit(Event::Closed(id));
    core.spawn(async |core| changes::remove_unused_snapshots(core).await);
    let paths = core.paths.clone();
    core.spawn(async move |core| {
        let removing = core.job(
            "removing the pane's folder",
            SHORT_JOB_TIMEOUT,
            move |off_loop| {
                launch::remove_pane_folder(off_loop, &paths, id);
                Ok(())
            },
        );
        removing.await
    });
}

pub async fn shut_down(core: &CoreState) -> Result<(), Fault> {
    if core.is_shutting_down.replace(true) {
        return Ok(());
    }
    let mut running = Vec::new();
    for id in core.pane_ids() {
        let mut pane = core.pane_mut(id)?;
        // A pane that is being stopped or restarted is closed by that command.
        if !pane.phase().is_stopping() {
            running.push(id);
        }
        if pane.phase() != Phase::Stopping(AfterStop::Close) {
            let is_stored = pane.to_saved(core.now()).is_some();
            pane.begin_stop(if is_stored {
                AfterStop::KeepForRestore
            } else {
                AfterStop::Close
            });
        }
    }
    if !running.is_empty() {
        let _ = end_processes(core, &running).await;
    }
    for id in running {
        close_pane(core, id);
    }
    Ok(())
}
