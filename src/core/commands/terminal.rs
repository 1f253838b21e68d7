//! Runs hooks, checks and whatever may ask for a passphrase in a pane of their own.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use super::{open, stop};
use crate::core::{CoreState, Origin};
use crate::persist::Spec;
use crate::protocol::{Caller, Fault};
use crate::system::script::{self, Script, ScriptFailure};

/// A person may take a night to answer a prompt.
pub const SCRIPT_TIMEOUT: Duration = Duration::from_secs(24 * 3600);

/// Opens a pane named after `name`, runs the script in it, and closes it with all that the script started.
/// Returns how the script failed, if it did.
pub async fn run_script(
    core: &CoreState,
    name: &str,
    script: &Script,
    caller: &Arc<Caller>,
) -> Result<Option<ScriptFailure>, Fault> {
    if script.is_empty() {
        return Ok(None);
    }
    let spec = Spec {
        name: core.panes().choose_name(None, name)?,
        id: core.next_pane_id(),
        command: script.command_line(),
        cwd: script.folder.clone(),
        ..Spec::default()
    };
    let origin = Origin {
        caller: Arc::clone(caller),
        ..Origin::default()
    };
    let mut pane = open::launch_pane(core, spec, &origin, false).await?;
    let (sender, exit) = mpsc::channel();
    pane.set_runs_script(sender);
    let id = open::add_pane(core, pane).pane;

    let what = "a hook or a check";
    let code = core
        .job(what, SCRIPT_TIMEOUT, move |off_loop| {
            script::wait_for_exit(off_loop, what, &exit)
        })
        .await;
    let screen = core
        .pane(id)
        .map(|pane| pane.terminal().text(true))
        .unwrap_or_default();
    // This fails only if the pane is closing already.
    let _ = stop::stop_panes(core, &[id]).await;
    let code = code?;
    Ok((code != Some(0)).then(|| script.failure(code, &screen)))
}

/// The error for a script that failed. `outcome` says what follows from it, such as "nothing was landed".
pub fn script_fault(outcome: &str, failure: &ScriptFailure) -> Fault {
    Fault::Failed(
        format!("{outcome}: {}\n{}", failure.verdict(), failure.output)
            .trim_end()
            .to_owned(),
    )
}
