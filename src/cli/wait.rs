//! `wait`, on one pane or several.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::send::outcome;
use super::{Exit, print, reach, warn};
use crate::client::{Heard, Link};
use crate::config::Paths;
use crate::protocol::{ClientMessage, ServerMessage, Status, Waited};

/// Even with a timeout of 0, the present status has time to settle.
const LEAST_PATIENCE: Duration = Duration::from_millis(200);

/// Ends once every pane's work has ended well, or as soon as one's cannot. With `wanted`, it waits
/// for one of those statuses instead.
pub fn wait(
    paths: &Paths,
    panes: Vec<String>,
    wanted: &[Status],
    timeout: Option<Duration>,
    patient: bool,
) -> Result<Exit> {
    let is_single = panes.len() == 1;
    let (tell, ends) = mpsc::channel();
    for pane in panes {
        let mut link = reach(paths, &pane)?;
        link.send(&ClientMessage::Wait {
            pane: pane.clone(),
            wanted: wanted.to_vec(),
            patient,
            from: super::own_pane(paths),
            from_check: super::is_in_check(),
        })?;
        let tell = tell.clone();
        std::thread::spawn(move || drop(tell.send((pane, end_of_wait(link, timeout)))));
    }
    drop(tell);
    let mut exit = Exit::Done;
    for (pane, end) in ends {
        let Some(waited) = end? else {
            warn(&format!(
                "timed out; `cuebar explain {pane}` says what it is doing"
            ));
            exit = Exit::NotSubmitted;
            continue;
        };
        let (status, result) = outcome(waited);
        if is_single {
            say!("{status}");
        } else {
            say!("{} {status}", print::plain(&pane));
        }
        if result != Exit::Done {
            return Ok(result);
        }
    }
    Ok(exit)
}

/// `None` after the timeout.
fn end_of_wait(mut link: Link, timeout: Option<Duration>) -> Result<Option<Waited>> {
    let mut heard = link.hear(None, None)?;
    if matches!(heard, Heard::Reply(ServerMessage::Waiting)) {
        let deadline = timeout.map(|timeout| Instant::now() + timeout.max(LEAST_PATIENCE));
        heard = link.hear(deadline, None)?;
    }
    match heard {
        Heard::Reply(ServerMessage::Waited(waited)) => Ok(Some(waited)),
        Heard::Reply(ServerMessage::Error(error)) => bail!(error),
        Heard::Timeout => Ok(None),
        _ => bail!("the server has gone"),
    }
}
