//! `cuebar land`: merges a task's branch, opens its pull request, or takes the latest landing back.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

use super::arguments::LandArgs;
use super::{Recipient, print, session, warn};
use crate::client::ServerConnection;
use crate::config::Paths;
use crate::protocol::land_request::{CallOff, Fetch, Merge, Push};
use crate::protocol::repository_request::Undo;
use crate::protocol::{Fault, LandCommand, State, request};

const PROMPT_POLL_INTERVAL: Duration = Duration::from_secs(1);

pub fn run(paths: &Paths, arguments: LandArgs) -> Result<()> {
    let LandArgs {
        pane,
        squash,
        no_verify,
        pr,
        ..
    } = arguments;
    let Some(name) = pane else {
        return print::text(&Recipient::repository(paths)?.call(Undo { branch: None })?);
    };
    report_prompts(paths);
    let mut fetched = task_named(paths, &name, false).and_then(|task| task.call(Fetch {}));
    let names_no_pane = |error: &anyhow::Error| {
        matches!(
            error.downcast_ref(),
            None | Some(Fault::NoSuchPane { .. } | Fault::NotRestored(_))
        )
    };
    let is_branch = fetched.as_ref().is_err_and(names_no_pane);
    if is_branch {
        fetched = Ok(task_named(paths, &name, true)?.call(Fetch {})?);
    }
    // Any other error comes again with the next request, unless it was that a machine with 0.2.0 cannot fetch.
    if let Ok(Some(why)) = fetched {
        warn(&why);
    }
    let task = task_named(paths, &name, is_branch)?;
    if !pr {
        call_off_at_signal(paths.clone(), name, is_branch)?;
    }
    print::text(&if pr {
        task.call(Push {})?
    } else {
        task.call(Merge {
            squash,
            tip: None,
            no_verify,
        })?
    })
}

fn task_named(paths: &Paths, name: &str, is_branch: bool) -> Result<Recipient<LandCommand>> {
    Ok(match is_branch {
        true => Recipient::repository(paths)?.branch(name.to_owned()),
        false => Recipient::pane(paths, name)?
            .with_caller(session::current_caller())
            .branch(),
    })
}

/// Has Ctrl+C call the landing off. The answer then says whether it was in time. A second Ctrl+C exits.
fn call_off_at_signal(paths: Paths, name: String, is_branch: bool) -> Result<()> {
    let signals = crate::client::SignalPipe::catch_termination()?;
    std::thread::spawn(move || {
        signals.clear();
        if task_named(&paths, &name, is_branch)
            .and_then(|task| task.call(CallOff {}))
            .is_ok()
        {
            signals.clear();
        }
        warn("it is not known whether the branch has landed");
        std::process::exit(1);
    });
    Ok(())
}

/// From now on, tells the person of each hook, check or push that waits for input in its own pane.
pub fn report_prompts(paths: &Paths) {
    let paths = paths.clone();
    std::thread::spawn(move || -> Result<()> {
        let mut reported = BTreeSet::new();
        loop {
            std::thread::sleep(PROMPT_POLL_INTERVAL);
            let Some(connection) = ServerConnection::connect_if_running(&paths)? else {
                return Ok(());
            };
            Recipient::server(connection).call_in_parts(request::List {}, |panes| {
                for pane in panes
                    .iter()
                    .filter(|it| it.state == State::NeedsYou && it.profile.is_none())
                {
                    if reported.insert(pane.name.clone()) {
                        warn(&format!(
                            "the pane {} waits for input; run `cuebar` to answer it",
                            pane.name
                        ));
                    }
                }
                Ok(())
            })?;
        }
    });
}
