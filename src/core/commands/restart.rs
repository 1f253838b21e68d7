//! Restarts a pane's program.

use super::{PaneHandler, open, stop};
use crate::agent::InputBox;
use crate::core::CoreState;
use crate::core::executor::SHORT_JOB_TIMEOUT;
use crate::core::pane::{AfterStop, Phase, Run};
use crate::protocol::pane_request::Restart;
use crate::protocol::{Fault, Handle, PaneId};
use crate::system::{processes, pty};

impl Handle<Restart> for PaneHandler<'_> {
    async fn handle(self, _: Restart) -> Result<(), Fault> {
        restart_pane(self.core, self.id).await
    }
}

async fn restart_pane(core: &CoreState, id: PaneId) -> Result<(), Fault> {
    core.pane(id)?.ensure_not_stopping()?;
    if core.pane(id)?.phase() == Phase::Starting {
        return Ok(());
    }
    if core.pane(id)?.is_unstarted() {
        core.pane_mut(id)?.return_to_backlog(core.now());
        return Ok(());
    }
    core.pane_mut(id)?.begin_stop(AfterStop::Restart);
    // Processes that would not end are no reason to go without the agent.
    let _ = stop::end_processes(core, &[id]).await;

    let launched = launch_replacement_run(core, id).await;
    if core.is_shutting_down.get() {
        stop::close_pane(core, id);
        return Err(Fault::ShuttingDown);
    }
    match launched {
        Ok(run) => {
            core.pane_mut(id)?.finish_restart(run, core.now());
            core.run_started(id);
            Ok(())
        }
        Err(fault) => {
            core.pane_mut(id)?.restart_failed();
            Err(fault)
        }
    }
}

async fn launch_replacement_run(core: &CoreState, id: PaneId) -> Result<Run, Fault> {
    let (spec, caller) = core.pane(id)?.spec_for_relaunch(&core.settings().profiles);
    let size = core.pane(id)?.current_run().wanted_size();
    let (_, run) = open::launch_run(core, spec, caller, size, true).await?;
    Ok(run)
}

/// Does a restart that has waited in the queue, unless that would lose something.
pub async fn restart_if_nothing_is_lost(core: &CoreState, id: PaneId) -> Result<(), Fault> {
    let obstacle = ensure_nothing_is_lost(core, id).await;
    {
        let mut pane = core.pane_mut(id)?;
        if let Err(fault) = obstacle {
            pane.gate_mut().refuse_restart(&fault.to_string());
            return Ok(());
        }
        // The person may have begun something meanwhile.
        let agent = pane.agent_observation();
        if !agent.status.waits() || agent.input != InputBox::Empty || pane.gate().is_typing() {
            pane.gate_mut().requeue_restart();
            return Ok(());
        }
    }
    restart_pane(core, id).await
}

async fn ensure_nothing_is_lost(core: &CoreState, id: PaneId) -> Result<(), Fault> {
    let (spec, caller) = core.pane(id)?.spec_for_relaunch(&core.settings().profiles);
    let profile = core.pane(id)?.profile().cloned();
    let needs_conversation = profile.as_ref().is_some_and(|profile| {
        let rules = &profile.launch;
        !rules.resume_arguments.is_empty() && rules.shared_resume_arguments.is_empty()
    });
    let (shell, foreground) = (
        core.pane(id)?.current_run().pid(),
        core.pane(id)?.current_run().read_foreground_group(),
    );
    core.job(
        "looking for the program",
        SHORT_JOB_TIMEOUT,
        move |off_loop| {
            if let Some((shell, foreground)) = shell.zip(foreground)
                && shell != foreground
            {
                let jobs = processes::background_jobs(off_loop, shell, foreground);
                anyhow::ensure!(
                    jobs.is_empty(),
                    "a restart would also end what its shell runs: {}",
                    jobs.join(", ")
                );
            }
            anyhow::ensure!(
                !(needs_conversation && spec.untraced),
                "the agent has not shown which conversation it has, so a restart would lose it"
            );
            anyhow::ensure!(
                !spec.has_wake_up,
                "the agent has scheduled a wake-up for itself, which a restart would lose; ask it to cancel that, or use Restart in the pane's menu"
            );
            anyhow::ensure!(
                !spec.has_unrecorded_rewind,
                "the agent records a rewind only with its next prompt, so a restart would bring back the turns that you took back; send it a prompt first"
            );
            if let Some(why) = profile.and_then(|it| spec.restart_obstacle(off_loop, &it, &caller.env)) {
                anyhow::bail!(why);
            }
            pty::resolve_program(off_loop, &spec.command, &spec.cwd, &caller.env).map(drop)
        },
    )
    .await
}
