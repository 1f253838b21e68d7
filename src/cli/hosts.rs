//! The commands about other machines, and the far end of a link.

use std::io::{IsTerminal, Write};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::arguments::HostCommand;
use super::{Recipient, print, session};
use crate::client::Link;
use crate::config::{Paths, private_folder};
use crate::protocol::{ClientMessage, Fault, HostInfo, host_request, request};
use crate::server::{self, inspect};

pub fn carry_out(paths: &Paths, command: HostCommand) -> Result<()> {
    match command {
        HostCommand::Add { host } => connect(paths, &host),
        HostCommand::Login { host } => log_in(paths, &host),
        HostCommand::Forget { host } => {
            Recipient::host(paths, &host)?.call(host_request::Forget {})
        }
        HostCommand::List { json } => {
            let hosts = Recipient::server(Link::open(paths)?).call(request::Hosts {})?;
            list(&hosts, json)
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

/// At a terminal, `ssh` may ask the person what it must.
pub fn connect(paths: &Paths, host: &str) -> Result<()> {
    match Recipient::host(paths, host)?.call(host_request::Connect {}) {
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
    let status = Command::new(&words[0])
        .args(&words[1..])
        .current_dir(&paths.run)
        .status()
        .context("cannot run ssh")?;
    ensure!(status.success(), "ssh did not log in to {host}");
    Recipient::host(paths, host)?.call(host_request::Connect {})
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
