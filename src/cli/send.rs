//! The subcommands that queue cues and wait for their receipts: `send`, `do`, `ask` and `restart`.

use std::collections::BTreeSet;
use std::io::{IsTerminal, Read};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use clap::CommandFactory;

use super::arguments::{Arguments, CueOptions};
use super::{Exit, connect_for_pane, print, warn};
use crate::client::{ReceiveResult, SignalPipe};
use crate::config::Paths;
use crate::protocol::{
    CUE_TOO_LONG, ClientMessage, CueState, Fault, MAX_CUE_BYTES, Order, PaneRef, Reason, Receipt,
    ServerMessage, Source, Status, Until, Waited, What, When,
};

/// How long to keep waiting, after a timeout or a signal, for the receipt of a cue that is already being
/// delivered.
const IN_FLIGHT_GRACE: Duration = Duration::from_secs(15);

/// Runs `cuebar send`. `words` holds the panes and then the text, or with `all`, only the text.
pub fn send_text(
    paths: &Paths,
    all: bool,
    mut words: Vec<String>,
    options: &CueOptions,
) -> Result<Exit> {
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
    let Some(text) = read_prompt(words.pop().unwrap_or_default())? else {
        return Ok(Exit::NotSubmitted);
    };
    send_order(paths, &words, What::Text(text), options)
}

/// Returns the prompt, which is read from standard input if `text` is `-`. If it is too long or not UTF-8,
/// prints a warning and returns `None`.
pub(super) fn read_prompt(text: String) -> Result<Option<String>> {
    let mut bytes = text.into_bytes();
    if bytes == b"-" {
        bytes.clear();
        // Read twice the limit, because the limit applies after CRLF line endings are converted.
        std::io::stdin()
            .take(2 * MAX_CUE_BYTES as u64 + 8)
            .read_to_end(&mut bytes)?;
    }
    let message = match String::from_utf8(bytes) {
        Ok(text) if text.len() <= 2 * MAX_CUE_BYTES => return Ok(Some(text)),
        Err(error) if error.as_bytes().len() <= 2 * MAX_CUE_BYTES => "the text is not UTF-8",
        _ => CUE_TOO_LONG,
    };
    warn(message);
    Ok(None)
}

/// Queues `what` in the panes and waits for the receipts. Each item of `panes` may be a comma-separated
/// list. An empty `panes` means every running agent.
pub fn send_order(
    paths: &Paths,
    panes: &[String],
    what: What,
    options: &CueOptions,
) -> Result<Exit> {
    let panes = panes
        .iter()
        .flat_map(|panes| panes.split(','))
        .map(str::to_owned)
        .collect();
    send_and_wait(paths, panes, what, false, options)
}

/// Runs `cuebar ask`: sends a prompt, waits for its turn to end and prints the reply.
pub fn ask(
    paths: &Paths,
    pane: String,
    text: String,
    timeout: Option<Duration>,
    patient: bool,
) -> Result<Exit> {
    let Some(text) = read_prompt(text)? else {
        return Ok(Exit::NotSubmitted);
    };
    send_and_wait(
        paths,
        vec![pane],
        What::Text(text),
        true,
        &CueOptions {
            timeout,
            patient,
            ..CueOptions::default()
        },
    )
}

/// Sends an order and reports each receipt, and with `wants_reply`, the agent's reply. A timeout or a
/// termination signal withdraws the cues that are still queued.
fn send_and_wait(
    paths: &Paths,
    panes: Vec<String>,
    what: What,
    wants_reply: bool,
    options: &CueOptions,
) -> Result<Exit> {
    let mut connection = match panes.first() {
        Some(pane) => connect_for_pane(paths, pane)?,
        None => super::connect_if_panes_possible(paths)?.context("no agent is running")?,
    };
    let signals = SignalPipe::catch_termination()?;
    let panes = panes.into_iter().map(PaneRef::Name).collect();
    let order = Order {
        images: Default::default(),
        panes,
        what,
        source: Source::CommandLine,
        wants_reply,
        from: super::enclosing_pane(paths),
        from_check: super::is_in_check(),
        when: When {
            time: options.at.or(options.within),
            after: options.after.clone().map(PaneRef::Name),
            check: options.check.clone(),
            person: false,
        },
    };
    let until = if options.no_wait {
        Until::Queued
    } else if options.patient {
        Until::PatientReply
    } else {
        Until::Receipt
    };
    connection.send(&ClientMessage::Send(order, until))?;
    let mut deadline = options.timeout.map(|timeout| Instant::now() + timeout);
    let (mut exit, mut withdrawn, mut awaits_reply) = (Exit::Done, false, false);
    let (mut in_flight, mut delivered_panes, mut undelivered_panes) =
        (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    loop {
        match connection.receive(deadline, Some(&signals))? {
            // Exit code 3 promises that the command is safe to run again, which is false if some of its
            // steps ran.
            ReceiveResult::Message(ServerMessage::Done)
                if exit == Exit::NotSubmitted
                    && !delivered_panes.is_disjoint(&undelivered_panes) =>
            {
                bail!("only the first steps of the command have run")
            }
            ReceiveResult::Message(ServerMessage::Done) => return Ok(exit),
            ReceiveResult::Message(ServerMessage::Error(
                fault @ (Fault::Unreachable(..) | Fault::NeedsLogin(_)),
            )) => {
                warn(&fault.to_string());
                return Ok(exit.max(Exit::NotSubmitted));
            }
            ReceiveResult::Message(ServerMessage::Error(error)) => bail!(error),
            ReceiveResult::Message(ServerMessage::Progress(receipt)) => {
                report_wait_reason(&receipt);
                if receipt.cue.state == CueState::Sending {
                    in_flight.insert((receipt.pane, receipt.cue.id));
                }
            }
            ReceiveResult::Message(ServerMessage::Receipt(receipt)) => {
                in_flight.remove(&(receipt.pane.clone(), receipt.cue.id));
                let group = if receipt.cue.state == CueState::Delivered {
                    &mut delivered_panes
                } else {
                    &mut undelivered_panes
                };
                group.insert(receipt.pane.clone());
                awaits_reply = wants_reply && receipt.cue.state == CueState::Delivered;
                exit = exit.max(report_receipt(&receipt, options.json, awaits_reply));
                if awaits_reply && withdrawn {
                    deadline = Some(Instant::now());
                }
            }
            ReceiveResult::Message(ServerMessage::Waited(waited)) => {
                exit = report_wait_result(waited).1
            }
            ReceiveResult::Message(reply) => print::server_message(reply)?,
            ReceiveResult::Timeout | ReceiveResult::Signal if awaits_reply => {
                warn("the prompt was delivered, and its turn has not ended yet");
                return Ok(Exit::Unanswered);
            }
            ReceiveResult::Timeout | ReceiveResult::Signal if !withdrawn => {
                connection.send(&ClientMessage::Withdraw)?;
                if deadline.is_some_and(|at| Instant::now() >= at) {
                    warn("the time that --timeout allows is up");
                }
                (withdrawn, deadline) = (true, Some(Instant::now() + IN_FLIGHT_GRACE));
            }
            ReceiveResult::Closed if awaits_reply => {
                warn("the prompt was delivered, and then the server and its agent ended");
                return Ok(Exit::Exited);
            }
            ReceiveResult::Closed if in_flight.is_empty() => bail!(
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

/// Prints why a cue is waiting. If standard error is not a terminal, prints only a reason that will not
/// clear by itself.
fn report_wait_reason(Receipt { pane, cue }: &Receipt) {
    match cue.reason {
        Some(reason) if std::io::stderr().is_terminal() || reason == Reason::Guessed => {
            warn(&format!("{pane}: cue {} {} ({reason})", cue.id, cue.detail));
        }
        _ => {}
    }
}

/// Prints a receipt and returns its exit code. `quiet` hides the text line for a success. Write errors are
/// ignored, so that the exit code is right even if standard output is closed.
fn report_receipt(receipt: &Receipt, json: bool, quiet: bool) -> Exit {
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
        print_line!("{line}");
        Ok(())
    };
    if json {
        let _ = print(print::to_json_line(receipt));
    } else if exit == Exit::Done && !quiet {
        let _ = print(print::sanitize(&line));
    }
    if exit != Exit::Done {
        warn(&line);
    }
    exit
}

/// Converts the result of a wait to the word that `wait` prints and an exit code, and prints the reason for a
/// failure.
pub(super) fn report_wait_result(waited: Waited) -> (&'static str, Exit) {
    match waited {
        Waited::Reached(status) => (status.word(), Exit::Done),
        Waited::NeedsPerson(status, message) => {
            warn(&message);
            (status.word(), Exit::NeedsPerson)
        }
        Waited::Unfinished(state, message) => {
            warn(&message);
            (state.word(), Exit::NeedsPerson)
        }
        Waited::Exited => {
            warn("the agent has exited");
            (Status::Exited.word(), Exit::Exited)
        }
    }
}
