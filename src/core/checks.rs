//! Runs the checks that gates ask for.

use std::time::Duration;

use super::executor::{LONG_JOB_TIMEOUT, SHORT_JOB_TIMEOUT};
use super::{CoreState, Event, commands};
use crate::gate::{CheckOutcome, CheckRequest};
use crate::git::{self, Git, Task};
use crate::protocol::{
    CheckResult, CheckRun, Fault, LogEntry, PaneId, RUN_VARIABLE, Receipt, ShellCheck, TaskCheck,
};
use crate::system::check::{self, CancelOnDrop};
use crate::system::shell;

/// The time that it may take to end a check that has passed its limit.
const KILL_TIMEOUT: Duration = Duration::from_secs(10);

/// Runs a check in a pane's folder, logs the run, and gives the result to the pane's gate.
pub async fn run_requested_check(
    core: &CoreState,
    id: PaneId,
    CheckRequest {
        run_id: run,
        check,
        cue,
    }: CheckRequest,
) -> Result<(), Fault> {
    let (began, pane_name) = (core.now(), core.pane(id)?.name().to_owned());
    let cancel = CancelOnDrop::default();
    let is_cancelled = cancel.cancellation_check();
    core.pane_mut(id)?.check_started(run, cancel);
    let mut tested_tree = None;
    if core.pane(id)?.is_own_check(&check.command) {
        match find_tree_to_test(core, id).await {
            Ok(None) => {
                core.pane_mut(id)?.check_not_needed(run, core.next_cue_id());
                return Ok(());
            }
            // With no tree, the check runs and its result counts as stale.
            tree => tested_tree = Some(tree.ok().flatten().unwrap_or_default()),
        }
    }
    let ran = run_check_command(core, id, &check, is_cancelled).await;
    if let (Some(tree), Ok(output)) = (tested_tree, &ran)
        && core.pane(id)?.is_check_still_wanted(run)
    {
        let result = TaskCheck {
            command: check.command.clone(),
            passed: output.failure.is_none(),
            time: core.clock.borrow().seconds(),
            tree,
        };
        record_task_check(core, id, result).await?;
    }
    let is_wanted = core
        .pane(id)
        .is_ok_and(|pane| pane.is_check_still_wanted(run));
    let checked = match ran {
        Err(Fault::ShuttingDown) => None,
        _ if !is_wanted => None,
        Ok(check::CheckOutput { failure: None, .. }) => Some(CheckOutcome::Passed),
        Ok(check::CheckOutput {
            failure: Some(how),
            output,
        }) => Some(CheckOutcome::Failed { how, output }),
        Err(fault) => Some(CheckOutcome::Failed {
            how: "did not run".into(),
            output: fault.to_string(),
        }),
    };

    let check_run = to_check_run(check, checked.as_ref(), core.now().since(began));
    let mut receipt = Receipt {
        pane: pane_name,
        cue,
    };
    receipt.cue.detail.clone_from(&check_run.detail);
    let time = core.clock.borrow().now.as_millisecond() as f64 / 1000.0;
    let logged = LogEntry {
        check: Some(check_run),
        ..LogEntry::new(time, receipt)
    };
    core.emit(Event::Checked(logged.clone()));
    if let Some(checked) = checked {
        core.pane_mut(id)?
            .check_ended(run, checked, logged, core.next_cue_id());
    }
    Ok(())
}

/// Returns the tree of a task's files, or `None` if the task has changed nothing.
async fn find_tree_to_test(core: &CoreState, id: PaneId) -> Result<Option<String>, Fault> {
    let (folder, store) = (
        core.pane(id)?.spec().cwd.clone(),
        commands::shared_snapshot_folder(core),
    );
    core.job("git", LONG_JOB_TIMEOUT, move |off_loop| {
        let git = &Git::new(off_loop, folder);
        let has_changes = git::count_changes(git, &store)?.files > 0;
        (has_changes.then(|| git::working_tree_id(git, &store))).transpose()
    })
    .await
}

async fn record_task_check(core: &CoreState, id: PaneId, result: TaskCheck) -> Result<(), Fault> {
    let folder = core.pane(id)?.spec().cwd.clone();
    let recording = core.job("recording the check", SHORT_JOB_TIMEOUT, move |off_loop| {
        Task::require(off_loop, &folder)?.update(off_loop, |task| task.last_check = Some(result))
    });
    if let Err(fault) = recording.await {
        tracing::warn!("a check's result is not kept: {fault}");
    }
    core.pane_mut(id)?.recount_changes();
    Ok(())
}

async fn run_check_command(
    core: &CoreState,
    id: PaneId,
    check: &ShellCheck,
    is_cancelled: impl Fn() -> bool + Send + 'static,
) -> Result<check::CheckOutput, Fault> {
    let (name, folder, caller, token) = {
        let pane = core.pane(id)?;
        // A task's check tests its worktree, wherever the agent has gone.
        let folder = if pane.is_own_check(&check.command) {
            &pane.spec().cwd
        } else {
            pane.folder()
        };
        (
            pane.name().to_owned(),
            folder.to_owned(),
            core.environment_of(&pane),
            pane.current_run().token().to_owned(),
        )
    };
    let (text, limit) = (check.command.clone(), Duration::from_secs(check.seconds));
    let (server, program, port_claims) = (
        core.paths.run.clone(),
        core.cuebar_executable.clone(),
        core.port_claims_folder(),
    );
    core.job(
        "the check",
        limit + SHORT_JOB_TIMEOUT + KILL_TIMEOUT,
        move |off_loop| {
            let port = crate::git::port_of(off_loop, &folder, &port_claims);
            let mut command = shell::command(
                &text,
                &crate::git::shell_place(off_loop, name, folder),
                &caller,
            );
            command
                .envs(port.map(|port| (shell::PORT_VARIABLE, port.to_string())))
                .env(RUN_VARIABLE, token)
                .env("CUEBAR_SERVER", server);
            check::run(off_loop, command, &program, limit, is_cancelled)
        },
    )
    .await
}

/// `checked` is `None` for a run that was cancelled.
fn to_check_run(check: ShellCheck, checked: Option<&CheckOutcome>, took: Duration) -> CheckRun {
    let (result, how, output) = match checked {
        None => (CheckResult::Cancelled, "was cancelled", ""),
        Some(CheckOutcome::Passed) => (CheckResult::Passed, "passed", ""),
        Some(CheckOutcome::Failed { how, output }) => {
            (CheckResult::Failed, how.as_str(), output.as_str())
        }
    };
    CheckRun {
        detail: format!("{} {how}", check.label()),
        command: check.command,
        result,
        output: output.to_owned(),
        seconds: took.as_millis() as f64 / 1000.0,
    }
}
