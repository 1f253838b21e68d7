//! `cuebar wait`: waits for the work of one or more panes to end.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::send::report_wait_result;
use super::{Exit, connect_for_pane, print, warn};
use crate::client::{ReceiveResult, ServerConnection};
use crate::config::Paths;
use crate::protocol::{ClientMessage, ServerMessage, Status, Waited};

/// The shortest timeout that is used. It gives the current status time to settle, even with `--timeout 0`.
const MIN_WAIT_TIMEOUT: Duration = Duration::from_millis(200);

/// Waits until every pane's work has ended well, or until any pane's work cannot. If `wanted` is not empty,
/// waits for one of those statuses instead.
pub fn run(
    paths: &Paths,
    panes: Vec<String>,
    wanted: &[Status],
    timeout: Option<Duration>,
    patient: bool,
) -> Result<Exit> {
    let is_single = panes.len() == 1;
    let (sender, results) = mpsc::channel();
    for pane in panes {
        let mut connection = connect_for_pane(paths, &pane)?;
        connection.send(&ClientMessage::Wait {
            pane: pane.clone(),
            wanted: wanted.to_vec(),
            patient,
            from: super::enclosing_pane(paths),
            from_check: super::is_in_check(),
        })?;
        let sender = sender.clone();
        std::thread::spawn(move || {
            drop(sender.send((pane, receive_wait_result(connection, timeout))))
        });
    }
    drop(sender);
    let mut exit = Exit::Done;
    for (pane, wait_result) in results {
        let Some(waited) = wait_result? else {
            warn(&format!(
                "timed out; `cuebar explain {pane}` says what it is doing"
            ));
            exit = Exit::NotSubmitted;
            continue;
        };
        let (word, result) = report_wait_result(waited);
        if is_single {
            print_line!("{word}");
        } else {
            print_line!("{} {word}", print::sanitize(&pane));
        }
        if result != Exit::Done {
            return Ok(result);
        }
    }
    Ok(exit)
}

/// Blocks until the server reports how the wait ended. Returns `None` on timeout.
fn receive_wait_result(
    mut connection: ServerConnection,
    timeout: Option<Duration>,
) -> Result<Option<Waited>> {
    let mut received = connection.receive(None, None)?;
    if matches!(received, ReceiveResult::Message(ServerMessage::Waiting)) {
        let deadline = timeout.map(|timeout| Instant::now() + timeout.max(MIN_WAIT_TIMEOUT));
        received = connection.receive(deadline, None)?;
    }
    match received {
        ReceiveResult::Message(ServerMessage::Waited(waited)) => Ok(Some(waited)),
        ReceiveResult::Message(ServerMessage::Error(error)) => bail!(error),
        ReceiveResult::Timeout => Ok(None),
        _ => bail!("the server has gone"),
    }
}
