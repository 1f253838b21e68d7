//! The commands about other machines, and the far end of a link.

use std::io::{IsTerminal, Write};
use std::process::Command as Process;

use anyhow::{Context, Result, ensure};

use super::arguments::HostCommand as Asked;
use super::{command, print, session};
use crate::client::Link;
use crate::config::{Paths, private_folder};
use crate::protocol::{Answer, ClientMessage, Command, Fault, HostCommand, HostInfo};
use crate::server::{self, inspect};

pub fn carry_out(paths: &Paths, asked: Asked) -> Result<()> {
    match asked {
        Asked::Add { host } => connect(paths, &host),
        Asked::Login { host } => log_in(paths, &host),
        Asked::Forget { host } => tell(paths, &host, HostCommand::Forget),
        Asked::List { json } => {
            command(
                Link::open(paths)?,
                Command::Hosts,
                None,
                |answer| match answer {
                    Answer::Hosts(hosts) => list(&hosts, json),
                    _ => Ok(()),
                },
            )
        }
    }
}

fn list(hosts: &[HostInfo], json: bool) -> Result<()> {
    if json {
        say!("{}", print::as_json(&hosts));
        return Ok(());
    }
    let row = |host: &HostInfo| {
        let more = host.detail.clone().or(host
            .version
            .as_ref()
            .map(|version| format!("cuebar {version}")));
        vec![
            host.name.clone(),
            host.state.words().into(),
            more.unwrap_or_default(),
        ]
    };
    print::table(hosts.iter().map(row))
}

fn tell(paths: &Paths, host: &str, what: HostCommand) -> Result<()> {
    command(
        Link::open(paths)?,
        Command::Host(host.into(), what),
        Some(session::caller()),
        |_| Ok(()),
    )
}

/// At a terminal, `ssh` may ask the person what it must.
pub fn connect(paths: &Paths, host: &str) -> Result<()> {
    match tell(paths, host, HostCommand::Connect) {
        Err(error)
            if matches!(error.downcast_ref(), Some(Fault::NeedsLogin(_)))
                && std::io::stdin().is_terminal() =>
        {
            log_in(paths, host)
        }
        done => done,
    }
}

fn log_in(paths: &Paths, host: &str) -> Result<()> {
    private_folder(&paths.run)?;
    let words = server::login_command(host);
    let status = Process::new(&words[0])
        .args(&words[1..])
        .current_dir(&paths.run)
        .status()
        .context("cannot run ssh")?;
    ensure!(status.success(), "ssh did not log in to {host}");
    tell(paths, host, HostCommand::Connect)
}

/// Joins standard input and output to this machine's server.
pub fn relay(paths: &Paths) -> Result<()> {
    let mut caller = session::caller();
    inspect::add_login_environment(&mut caller);
    let mut link = Link::open(paths)?;
    link.send(&ClientMessage::Link(caller))?;
    let mut stdout = std::io::stdout().lock();
    writeln!(stdout, "\n{}", server::LINK_GREETING)?;
    stdout.flush()?;
    link.relay()
}

/// For a login shell to run, so that its variables can be learnt.
pub fn print_environment() -> Result<()> {
    say!("\n{}", print::as_json(&session::caller().env));
    Ok(())
}
