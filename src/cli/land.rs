//! `cuebar land`: merges a task's branch, opens its pull request, or takes the latest landing back.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

use super::arguments::LandArgs;
use super::{Recipient, print, session, warn};
use crate::client::ServerConnection;
use crate::config::Paths;
use crate::protocol::land_request::{Fetch, Merge, Push};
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
    let as_pane = || {
        anyhow::Ok(
            Recipient::pane(paths, &name)?
                .with_caller(session::current_caller())
                .branch(),
        )
    };
    let as_branch = || anyhow::Ok(Recipient::repository(paths)?.branch(name.clone()));
    let fetch = |task: Result<Recipient<LandCommand>>| task?.call(Fetch {});

    let mut fetched = fetch(as_pane());
    let names_no_pane = |error: &anyhow::Error| {
        matches!(
            error.downcast_ref(),
            None | Some(Fault::NoSuchPane { .. } | Fault::NotRestored(_))
        )
    };
    let is_branch = fetched.as_ref().is_err_and(names_no_pane);
    if is_branch {
        fetched = Ok(fetch(as_branch())?);
    }
    // Any other error comes again with the next request, unless it was that a machine with 0.2.0 cannot fetch.
    if let Ok(Some(why)) = fetched {
        warn(&why);
    }
    let task = if is_branch { as_branch()? } else { as_pane()? };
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
