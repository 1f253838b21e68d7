//! The commands that wait: send, do, ask and wait.

use std::collections::BTreeSet;
use std::io::{IsTerminal, Read};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use clap::CommandFactory;

use super::arguments::{Arguments, Waiting};
use super::{Exit, print, reach, warn};
use crate::client::{Heard, Signals};
use crate::config::Paths;
use crate::protocol::{
    CUE_TOO_LONG, ClientMessage, CueState, Fault, MAX_CUE_BYTES, Order, PaneRef, Reason, Receipt,
    ServerMessage, Source, Status, Until, Waited, What, When,
};

/// After a timeout, how long a cue that is already in flight gets for its receipt.
const IN_FLIGHT: Duration = Duration::from_secs(15);

pub fn text(paths: &Paths, all: bool, mut words: Vec<String>, how: &Waiting) -> Result<Exit> {
    if words.len() != if all { 1 } else { 2 } {
        let usage =
            "expected PANE TEXT, or --all TEXT; put the text in quotes, and commas between panes";
        let mut command = Arguments::command();
        command.build();
        let kind = clap::error::ErrorKind::WrongNumberOfValues;
        command
            .find_subcommand_mut("send")
            .context("there is no send command")?
            .error(kind, usage)
            .exit();
    }
    let Some(text) = read_text(words.pop().unwrap_or_default())? else {
        return Ok(Exit::NotSubmitted);
    };
    order(paths, &words, What::Text(text), how)
}

fn read_text(text: String) -> Result<Option<String>> {
    let mut bytes = text.into_bytes();
    if bytes == b"-" {
        bytes.clear();
        // Twice the limit, since each line may end in CRLF.
        std::io::stdin()
            .take(2 * MAX_CUE_BYTES as u64 + 8)
            .read_to_end(&mut bytes)?;
    }
    let why = match String::from_utf8(bytes) {
        Ok(text) if text.len() <= 2 * MAX_CUE_BYTES => return Ok(Some(text)),
        Err(error) if error.as_bytes().len() <= 2 * MAX_CUE_BYTES => "the text is not UTF-8",
        _ => CUE_TOO_LONG,
    };
    warn(why);
    Ok(None)
}

/// Each of `panes` may name several, with commas.
pub fn order(paths: &Paths, panes: &[String], what: What, how: &Waiting) -> Result<Exit> {
    let panes = panes
        .iter()
        .flat_map(|panes| panes.split(','))
        .map(str::to_owned)
        .collect();
    follow(paths, panes, what, false, how)
}

pub fn ask(
    paths: &Paths,
    pane: String,
    text: String,
    timeout: Option<Duration>,
    patient: bool,
) -> Result<Exit> {
    let Some(text) = read_text(text)? else {
        return Ok(Exit::NotSubmitted);
    };
    follow(
        paths,
        vec![pane],
        What::Text(text),
        true,
        &Waiting {
            timeout,
            patient,
            ..Waiting::default()
        },
    )
}

fn follow(
    paths: &Paths,
    panes: Vec<String>,
    what: What,
    wants_reply: bool,
    how: &Waiting,
) -> Result<Exit> {
    let mut link = match panes.first() {
        Some(pane) => reach(paths, pane)?,
        None => super::link_to_panes(paths)?.context("no agent is running")?,
    };
    let signals = Signals::endings()?;
    let panes = panes.into_iter().map(PaneRef::Name).collect();
    let order = Order {
        panes,
        what,
        source: Source::CommandLine,
        wants_reply,
        from: super::own_pane(paths),
        from_check: super::is_in_check(),
        when: When {
            time: how.at.or(how.within),
            after: how.after.clone().map(PaneRef::Name),
            check: how.check.clone(),
            person: false,
        },
    };
    let until = if how.no_wait {
        Until::Queued
    } else if how.patient {
        Until::PatientReply
    } else {
        Until::Receipt
    };
    link.send(&ClientMessage::Send(order, until))?;
    let mut deadline = how.timeout.map(|timeout| Instant::now() + timeout);
    let (mut exit, mut withdrawn, mut delivered) = (Exit::Done, false, false);
    let (mut in_flight, mut ran, mut missed) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    loop {
        match link.hear(deadline, Some(&signals))? {
            // 3 promises that the command is safe to run again.
            Heard::Reply(ServerMessage::Done)
                if exit == Exit::NotSubmitted && !ran.is_disjoint(&missed) =>
            {
                bail!("only the first steps of the command have run")
            }
            Heard::Reply(ServerMessage::Done) => return Ok(exit),
            Heard::Reply(ServerMessage::Error(
                fault @ (Fault::Unreachable(..) | Fault::NeedsLogin(_)),
            )) => {
                warn(&fault.to_string());
                return Ok(exit.max(Exit::NotSubmitted));
            }
            Heard::Reply(ServerMessage::Error(error)) => bail!(error),
            Heard::Reply(ServerMessage::Progress(receipt)) => {
                explain_wait(&receipt);
                if receipt.cue.state == CueState::Sending {
                    in_flight.insert((receipt.pane, receipt.cue.id));
                }
            }
            Heard::Reply(ServerMessage::Receipt(receipt)) => {
                in_flight.remove(&(receipt.pane.clone(), receipt.cue.id));
                let side = if receipt.cue.state == CueState::Delivered {
                    &mut ran
                } else {
                    &mut missed
                };
                side.insert(receipt.pane.clone());
                delivered = wants_reply && receipt.cue.state == CueState::Delivered;
                exit = exit.max(report(&receipt, how.json, delivered));
                if delivered && withdrawn {
                    deadline = Some(Instant::now());
                }
            }
            Heard::Reply(ServerMessage::Waited(waited)) => exit = outcome(waited).1,
            Heard::Reply(reply) => print::reply(reply)?,
            Heard::Timeout | Heard::Signal if delivered => {
                warn("the prompt was delivered, and its turn has not ended yet");
                return Ok(Exit::Unanswered);
            }
            Heard::Timeout | Heard::Signal if !withdrawn => {
                link.send(&ClientMessage::Withdraw)?;
                if deadline.is_some_and(|at| Instant::now() >= at) {
                    warn("the time that --timeout allows is up");
                }
                (withdrawn, deadline) = (true, Some(Instant::now() + IN_FLIGHT));
            }
            Heard::Closed if delivered => {
                warn("the prompt was delivered, and then the server and its agent ended");
                return Ok(Exit::Exited);
            }
            Heard::Closed if in_flight.is_empty() => bail!(
                "the server has gone; after `cuebar restore`, a cue that was queued is back, paused"
            ),
            _ => {
                warn(
                    "the cue is being delivered and has no receipt yet; it may run. `cuebar log PANE` will tell",
                );
                return Ok(Exit::Unconfirmed);
            }
        }
    }
}

/// A script's log gets only the reasons that will not pass by themselves.
fn explain_wait(Receipt { pane, cue }: &Receipt) {
    match cue.reason {
        Some(reason) if std::io::stderr().is_terminal() || reason == Reason::Guessed => {
            warn(&format!("{pane}: cue {} {} ({reason})", cue.id, cue.detail));
        }
        _ => {}
    }
}

/// The exit code tells what became of the cue even when nobody reads the output.
fn report(receipt: &Receipt, json: bool, quiet: bool) -> Exit {
    let Receipt { pane, cue } = receipt;
    let exit = match cue.state {
        CueState::Queued | CueState::Sending | CueState::Delivered => Exit::Done,
        CueState::Failed | CueState::Cancelled => Exit::NotSubmitted,
        CueState::Unconfirmed => Exit::Unconfirmed,
    };
    let reason = cue
        .reason
        .map(|reason| format!(" ({reason})"))
        .unwrap_or_default();
    let detail = if cue.state == CueState::Sending {
        String::new()
    } else {
        format!(": {}", cue.detail)
    };
    let line = format!("{pane}: cue {} {}{detail}{reason}", cue.id, cue.state);
    let print = |line: String| -> Result<()> {
        say!("{line}");
        Ok(())
    };
    if json {
        let _ = print(print::as_json(receipt));
    } else if exit == Exit::Done && !quiet {
        let _ = print(print::plain(&line));
    }
    if exit != Exit::Done {
        warn(&line);
    }
    exit
}

pub(super) fn outcome(waited: Waited) -> (Status, Exit) {
    match waited {
        Waited::Reached(status) => (status, Exit::Done),
        Waited::NeedsPerson(status, why) => {
            warn(&why);
            (status, Exit::NeedsPerson)
        }
        Waited::Exited => {
            warn("the agent has exited");
            (Status::Exited, Exit::Exited)
        }
    }
}
