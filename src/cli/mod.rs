//! Arguments in, requests out, results printed.

/// Prints a line. A closed pipe is an error that `main` keeps quiet about.
macro_rules! say {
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
mod hook;
mod hosts;
mod pane;
mod print;
mod recipient;
mod send;
mod session;
mod tour;
mod turns;
mod wait;
mod worktree;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};
use arguments::{Arguments, Command, ConfigCommand, ProfileCommand, WorktreeCommand};
use clap::{CommandFactory, Parser};
use recipient::Recipient;

use crate::client::{Heard, Link};
use crate::config::Paths;
use crate::protocol::{
    self, ClientMessage, ServerMessage, What, land_request, pane_request, request,
};
use crate::{demo, server};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Done = 0,
    Error = 1,
    NotSubmitted = 3,
    Unconfirmed = 4,
    NeedsPerson = 5,
    Exited = 6,
    Unanswered = 7,
}

pub fn main() -> ExitCode {
    completions::answer_shell();
    let command = Arguments::parse().command.unwrap_or(Command::Attach);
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

fn warn(message: &str) {
    for line in message.lines() {
        // With standard error closed there is nobody to tell.
        let _ = writeln!(std::io::stderr(), "cuebar: {}", print::plain(line));
    }
}

fn run(command: Command) -> Result<Exit> {
    let command = match command {
        Command::DemoAgent { arguments } => {
            return demo::run(&arguments).map(|()| Exit::Done);
        }
        Command::Hook {
            folder,
            run,
            then,
            wraps,
            name,
        } => return hook::relay(&folder, run, then, wraps, name),
        Command::EndCheck { session, token } => {
            server::inspect::end_check(session, &token);
            return Ok(Exit::Done);
        }
        other => other,
    };
    let paths = Paths::find()?;
    match command {
        Command::Attach => session::attach(&paths, None)?,
        Command::Demo => tour::demo(&paths)?,
        Command::Run(run) => session::run(&paths, run)?,
        Command::Restore(restore) => return session::restore(&paths, restore),
        Command::Shutdown => Link::find(&paths)?.map_or(Ok(()), |link| link.shut_down(&paths))?,
        Command::Send { all, words, how } => return send::text(&paths, all, words, &how),
        Command::Do {
            pane,
            action,
            set,
            how,
        } => {
            return send::order(
                &paths,
                &[pane],
                What::Action {
                    name: action,
                    values: set.into_iter().collect(),
                },
                &how,
            );
        }
        Command::Ask {
            pane,
            text,
            timeout,
            patient,
        } => return send::ask(&paths, pane, text, timeout, patient),
        Command::Wait {
            panes,
            wanted,
            timeout,
            patient,
        } => return wait::wait(&paths, panes, &wanted, timeout, patient),
        Command::Land { pane, squash } => {
            let branch = Recipient::pane(&paths, &pane)?.branch();
            print::text(&branch.call(land_request::Merge { squash })?)?
        }
        Command::Worktree(WorktreeCommand::List { json }) => worktree::list(&paths, json)?,
        Command::Worktree(WorktreeCommand::Remove { branch, force }) => {
            worktree::remove(&paths, branch, force)?
        }
        Command::Host(asked) => hosts::carry_out(&paths, asked)?,
        Command::Link { environment: true } => hosts::print_environment()?,
        Command::Link { .. } => hosts::relay(&paths)?,
        Command::Reply { pane } => return turns::reply(&paths, &pane),
        Command::Turns { pane, last, json } => turns::list(&paths, &pane, last, json)?,
        Command::Search { text, pane, json } => {
            return turns::search(&paths, text, pane, json);
        }
        Command::Fork { pane, name } => {
            let opened = Recipient::pane(&paths, &pane)?.call(pane_request::Fork { name })?;
            print::text(&opened.name)?
        }
        Command::List { json } => print::panes(&list(&paths)?, json)?,
        Command::Read { pane, history } => Recipient::pane(&paths, &pane)?
            .call_in_parts(pane_request::Read { history }, |part| print::text(&part))?,
        Command::Explain { pane, json } => {
            let conditions = Recipient::pane(&paths, &pane)?.call(pane_request::Explain {})?;
            print::explanation(&conditions, json)?
        }
        Command::Events { pane } => exchange(
            Link::open(&paths)?.ending_with_reader(),
            &ClientMessage::Events { pane },
            print::reply,
        )?,
        Command::Pane(command) => return pane::run(&paths, command),
        Command::Log { pane, json } => print::log(&paths, pane.as_deref(), json)?,
        Command::Allow => allow::allow(&paths)?,
        Command::Doctor => return doctor::doctor(&paths),
        Command::Config(ConfigCommand::Check { show }) => {
            return doctor::check_config(&paths, show);
        }
        Command::Profile(ProfileCommand::Check { profile, folder }) => {
            return fixtures::check(&paths, &profile, &folder);
        }
        Command::Capture { pane, out } => fixtures::capture(&paths, pane, &out)?,
        Command::Completions { shell } => completions::script(shell)?,
        Command::Man => completions::manual(Arguments::command())?,
        Command::Skill => say!("{}", include_str!("../../config/skill.md").trim_end()),
        Command::Server { trial: true, .. } => server::trial(&paths)?,
        Command::Server { inherit, .. } => server::run(paths, inherit)?,
        Command::Reload => match Link::find(&paths)? {
            Some(mut link) => {
                let before = link.server.version.clone();
                link.reload(false)?;
                warn(&format!(
                    "reloaded, from {before} to {}",
                    link.server.version
                ));
            }
            None => warn("no server runs, so the next one starts from this binary"),
        },
        Command::DemoAgent { .. } | Command::Hook { .. } | Command::EndCheck { .. } => {}
    }
    Ok(Exit::Done)
}

/// The pane that this command runs in, if it is one of this server's.
fn own_pane(paths: &Paths) -> Option<String> {
    let same_server = std::env::var_os("CUEBAR_SERVER").is_some_and(|run| run == paths.run);
    std::env::var("CUEBAR_PANE").ok().filter(|_| same_server)
}

/// Whether this command runs as part of a check.
fn is_in_check() -> bool {
    std::env::var_os(protocol::CHECK_VARIABLE).is_some()
}

/// With no server there is no pane, unless another machine has some.
fn link_to_panes(paths: &Paths) -> Result<Option<Link>> {
    match Link::find(paths)? {
        None if server::has_hosts(paths) => Link::open(paths).map(Some),
        found => Ok(found),
    }
}

/// Connects for a request about a pane, which there cannot be without a server.
fn reach(paths: &Paths, pane: &str) -> Result<Link> {
    match link_to_panes(paths)? {
        Some(link) => Ok(link),
        None => bail!(
            "there is no pane named {pane:?}; no pane is open. After a reboot or a shutdown, run `cuebar restore`"
        ),
    }
}

/// Makes a request and hands on its replies, up to the last.
fn exchange(
    mut link: Link,
    request: &ClientMessage,
    mut each: impl FnMut(ServerMessage) -> Result<()>,
) -> Result<()> {
    link.send(request)?;
    loop {
        match link.hear(None, None)? {
            Heard::Reply(ServerMessage::Done) => return Ok(()),
            Heard::Reply(ServerMessage::Error(error)) => bail!(error),
            Heard::Reply(reply) => each(reply)?,
            _ => bail!("the server has gone"),
        }
    }
}

fn list(paths: &Paths) -> Result<Vec<protocol::PaneInfo>> {
    let mut panes = Vec::new();
    if let Some(link) = link_to_panes(paths)? {
        Recipient::server(link).call_in_parts(request::List {}, |part| {
            panes.extend(part);
            Ok(())
        })?;
    }
    Ok(panes)
}
