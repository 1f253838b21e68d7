//! The command line: parses the arguments, sends requests to the server and prints the results.

/// Like `println!`, but returns a write error instead of panicking. `main` treats a broken pipe as success.
macro_rules! print_line {
    ($($argument:tt)*) => {{
        use std::io::Write;
        writeln!(std::io::stdout(), $($argument)*)?
    }};
}

mod allow;
mod arguments;
mod completions;
mod doctor;
mod fixtures;
mod help;
mod hook;
mod hosts;
mod land;
mod pane;
mod print;
mod recipient;
mod send;
mod session;
mod task;
mod tour;
mod turns;
mod wait;
mod worktree;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};
use arguments::{Arguments, CliCommand, ConfigSubcommand, ProfileSubcommand, WorktreeSubcommand};
use clap::Parser;
use clap::{CommandFactory, FromArgMatches};
use recipient::Recipient;

use crate::client::{ReceiveResult, ServerConnection};
use crate::config::Paths;
use crate::protocol::{self, ClientMessage, ServerMessage, What, pane_request, request};
use crate::{demo, server};

/// The process's exit code. When several cues end differently, the highest code wins. Code 2 is clap's, for
/// wrong usage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Done = 0,
    Error = 1,
    /// Nothing reached the agent, so the command is safe to run again. Also used when `wait` times out.
    NotSubmitted = 3,
    /// The cue may have reached the agent, but cuebar could not confirm that.
    Unconfirmed = 4,
    /// The pane's work failed, was stopped, or is waiting for the user.
    NeedsPerson = 5,
    /// The agent has exited.
    Exited = 6,
    /// The agent has the prompt, but its turn has not ended yet.
    Unanswered = 7,
}

/// Runs the subcommand that the arguments name, and returns its exit code.
pub fn main() -> ExitCode {
    completions::complete_if_requested();
    // The grouped help is only made if there is something to print.
    let arguments = Arguments::try_parse()
        .or_else(|_| Arguments::from_arg_matches(&help::command().get_matches()));
    let arguments = arguments.unwrap_or_else(|error| error.exit());
    let command = arguments
        .command
        .unwrap_or(CliCommand::Attach { pane: None });
    let exit = run(command).unwrap_or_else(|error| {
        if error
            .downcast_ref::<std::io::Error>()
            .is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
            && error.chain().count() == 1
        {
            return Exit::Done;
        }
        warn(&format!("{error:#}"));
        Exit::Error
    });
    ExitCode::from(exit as u8)
}

/// Prints a message to standard error, with `cuebar: ` before each line.
fn warn(message: &str) {
    for line in message.lines() {
        // If standard error is closed, the failure cannot be reported anywhere.
        let _ = writeln!(std::io::stderr(), "cuebar: {}", print::sanitize(line));
    }
}

/// Runs one subcommand.
fn run(command: CliCommand) -> Result<Exit> {
    // These subcommands must work even if `Paths::find` fails.
    let command = match command {
        CliCommand::DemoAgent { arguments } => {
            return demo::run(&arguments).map(|()| Exit::Done);
        }
        CliCommand::Hook {
            folder,
            run,
            then,
            wraps,
            name,
        } => return hook::run(&folder, run, then, wraps, name),
        CliCommand::EndCheck { session, token } => {
            server::inspect::end_check(session, &token);
            return Ok(Exit::Done);
        }
        other => other,
    };
    let paths = Paths::find()?;
    match command {
        CliCommand::Attach { pane: None } => session::attach(&paths, None)?,
        CliCommand::Attach { pane: Some(pane) } => session::attach_to_pane(&paths, pane)?,
        CliCommand::Demo => tour::run(&paths)?,
        CliCommand::Task(arguments) => return task::queue(&paths, arguments),
        CliCommand::Run(run) => session::open_pane(&paths, run)?,
        CliCommand::Restore(restore) => return session::restore(&paths, restore),
        CliCommand::Shutdown => ServerConnection::connect_if_running(&paths)?
            .map_or(Ok(()), |connection| connection.shut_down(&paths))?,
        CliCommand::Send {
            all,
            words,
            options,
        } => return send::send_text(&paths, all, words, &options),
        CliCommand::Do {
            pane,
            action,
            set,
            options,
        } => {
            return send::send_order(
                &paths,
                &[pane],
                What::Action {
                    name: action,
                    values: set.into_iter().collect(),
                },
                &options,
            );
        }
        CliCommand::Ask {
            pane,
            text,
            timeout,
            patient,
        } => return send::ask(&paths, pane, text, timeout, patient),
        CliCommand::Wait {
            panes,
            wanted,
            timeout,
            patient,
        } => return wait::run(&paths, panes, &wanted, timeout, patient),
        CliCommand::Land(arguments) => land::run(&paths, arguments)?,
        CliCommand::Worktree(WorktreeSubcommand::List { json }) => worktree::list(&paths, json)?,
        CliCommand::Worktree(WorktreeSubcommand::Remove { branch, force }) => {
            worktree::remove(&paths, branch, force)?
        }
        CliCommand::Host(command) => hosts::run(&paths, command)?,
        CliCommand::Link { environment: true } => hosts::print_environment()?,
        CliCommand::Link { .. } => hosts::relay_link(&paths)?,
        CliCommand::Reply { pane } => return turns::print_last_reply(&paths, &pane),
        CliCommand::Turns { pane, last, json } => turns::list(&paths, &pane, last, json)?,
        CliCommand::Search { text, pane, json } => {
            return turns::search(&paths, text, pane, json);
        }
        CliCommand::Fork { pane, name } => {
            let opened = Recipient::pane(&paths, &pane)?.call(pane_request::Fork { name })?;
            print::text(&opened.name)?
        }
        CliCommand::List { json } => print::panes(&list_panes(&paths)?, json)?,
        CliCommand::Read { pane, history } => Recipient::pane(&paths, &pane)?
            .call_in_parts(pane_request::Read { history }, |part| print::text(&part))?,
        CliCommand::Explain { pane, json } => {
            let conditions = Recipient::pane(&paths, &pane)?.call(pane_request::Explain {})?;
            print::explanation(&conditions, json)?
        }
        CliCommand::Events { pane } => send_and_receive(
            ServerConnection::connect_or_start(&paths)?.watch_stdout(),
            &ClientMessage::Events { pane },
            print::server_message,
        )?,
        CliCommand::Pane(command) => return pane::run(&paths, command),
        CliCommand::Log { pane, json } => print::log(&paths, pane.as_deref(), json)?,
        CliCommand::Allow => allow::run(&paths)?,
        CliCommand::Doctor => return doctor::run(&paths),
        CliCommand::Config(ConfigSubcommand::Check { show }) => {
            return doctor::check_config(&paths, show);
        }
        CliCommand::Profile(ProfileSubcommand::Check { profile, folder }) => {
            return fixtures::check_profile(&paths, &profile, &folder);
        }
        CliCommand::Capture { pane, out } => fixtures::capture(&paths, pane, &out)?,
        CliCommand::Completions { shell } => completions::print_script(shell)?,
        CliCommand::Man => completions::print_manual(Arguments::command())?,
        CliCommand::Skill => print_line!("{}", include_str!("../../config/skill.md").trim_end()),
        CliCommand::Server { trial: true, .. } => server::trial(&paths)?,
        CliCommand::Server { inherit, .. } => server::run(paths, inherit)?,
        CliCommand::Reload => match ServerConnection::connect_if_running(&paths)? {
            Some(mut connection) => {
                let before = connection.server.version.clone();
                connection.reload(false)?;
                warn(&format!(
                    "reloaded, from {before} to {}",
                    connection.server.version
                ));
            }
            None => warn("no server runs, so the next one starts from this binary"),
        },
        CliCommand::DemoAgent { .. } | CliCommand::Hook { .. } | CliCommand::EndCheck { .. } => {}
    }
    Ok(Exit::Done)
}

/// Returns the name of the pane that this process runs in, if that pane belongs to this server.
fn enclosing_pane(paths: &Paths) -> Option<String> {
    let same_server = std::env::var_os("CUEBAR_SERVER").is_some_and(|run| run == paths.run);
    if !same_server {
        return None;
    }
    std::env::var("CUEBAR_PANE").ok()
}

/// Whether this process was started by a check's shell command.
fn is_in_check() -> bool {
    std::env::var_os(protocol::CHECK_VARIABLE).is_some()
}

/// Connects to the server if any pane could be open. A server is started only if remote hosts are saved,
/// because their panes keep running without a local server.
fn connect_if_panes_possible(paths: &Paths) -> Result<Option<ServerConnection>> {
    match ServerConnection::connect_if_running(paths)? {
        None if server::has_hosts(paths) => ServerConnection::connect_or_start(paths).map(Some),
        found => Ok(found),
    }
}

/// Connects to the server for a request about `pane`. If no pane can be open, fails with "no pane named".
fn connect_for_pane(paths: &Paths, pane: &str) -> Result<ServerConnection> {
    match connect_if_panes_possible(paths)? {
        Some(connection) => Ok(connection),
        None => bail!(
            "there is no pane named {pane:?}; no pane is open. After a reboot or a shutdown, run `cuebar restore`"
        ),
    }
}

/// Sends `request`, and passes each reply to `on_reply` until the server reports that it is done or has
/// failed.
fn send_and_receive(
    mut connection: ServerConnection,
    request: &ClientMessage,
    mut on_reply: impl FnMut(ServerMessage) -> Result<()>,
) -> Result<()> {
    connection.send(request)?;
    loop {
        match connection.receive(None, None)? {
            ReceiveResult::Message(ServerMessage::Done) => return Ok(()),
            ReceiveResult::Message(ServerMessage::Error(error)) => bail!(error),
            ReceiveResult::Message(reply) => on_reply(reply)?,
            _ => bail!("the server has gone"),
        }
    }
}

/// Lists the open panes, including those on other machines.
fn list_panes(paths: &Paths) -> Result<Vec<protocol::PaneInfo>> {
    let mut panes = Vec::new();
    if let Some(connection) = connect_if_panes_possible(paths)? {
        Recipient::server(connection).call_in_parts(request::List {}, |part| {
            panes.extend(part);
            Ok(())
        })?;
    }
    Ok(panes)
}
