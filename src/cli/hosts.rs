//! `cuebar host`, which manages other machines, and the hidden `cuebar link`, which ssh runs on those
//! machines.

use std::io::{IsTerminal, Write};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::arguments::HostSubcommand;
use super::{Recipient, print, session};
use crate::client::ServerConnection;
use crate::config::{Paths, ensure_private_folder};
use crate::protocol::{ClientMessage, Fault, HostInfo, host_request, request};
use crate::server::{self, inspect};

/// Runs a `cuebar host` subcommand.
pub fn run(paths: &Paths, command: HostSubcommand) -> Result<()> {
    match command {
        HostSubcommand::Add { host } => connect(paths, &host),
        HostSubcommand::Login { host } => log_in(paths, &host),
        HostSubcommand::Forget { host } => {
            Recipient::host(paths, &host)?.call(host_request::Forget {})
        }
        HostSubcommand::List { json } => {
            let hosts = Recipient::server(ServerConnection::connect_or_start(paths)?)
                .call(request::Hosts {})?;
            print_hosts(&hosts, json)
        }
    }
}

/// Prints each host with the state of its connection.
fn print_hosts(hosts: &[HostInfo], json: bool) -> Result<()> {
    if json {
        print_line!("{}", print::to_json_line(&hosts));
        return Ok(());
    }
    let row = |host: &HostInfo| {
        let detail = host.detail.clone().or(host
            .version
            .as_ref()
            .map(|version| format!("cuebar {version}")));
        vec![
            host.name.clone(),
            host.state.words().into(),
            detail.unwrap_or_default(),
        ]
    };
    print::table(hosts.iter().map(row))
}

/// Has the server connect to `host`. If ssh needs a passphrase or a code, and standard input is a terminal,
/// logs in interactively.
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

/// Runs ssh in this terminal so that the user can answer its prompts, then has the server connect.
fn log_in(paths: &Paths, host: &str) -> Result<()> {
    ensure_private_folder(&paths.run)?;
    let words = server::login_command(host);
    let status = Command::new(&words[0])
        .args(&words[1..])
        .current_dir(&paths.run)
        .status()
        .context("cannot run ssh")?;
    ensure!(status.success(), "ssh did not log in to {host}");
    Recipient::host(paths, host)?.call(host_request::Connect {})
}

/// Runs the remote end of a link: connects standard input and output to this machine's server.
pub fn relay_link(paths: &Paths) -> Result<()> {
    let mut caller = session::current_caller();
    inspect::add_login_environment(&mut caller);
    let mut connection = ServerConnection::connect_or_start(paths)?;
    connection.send(&ClientMessage::Link(caller))?;
    let mut stdout = std::io::stdout().lock();
    writeln!(stdout, "\n{}", server::LINK_GREETING)?;
    stdout.flush()?;
    connection.relay()
}

/// Prints the environment as a line of JSON. `cuebar link` runs this in a login shell, to learn the
/// variables that the user's profile sets.
pub fn print_environment() -> Result<()> {
    print_line!("\n{}", print::to_json_line(&session::current_caller().env));
    Ok(())
}
