//! The subcommands that open panes and attach to them: `attach`, `run` and `restore`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use rustix::fs::Mode;
use rustix::process::Resource;

use super::arguments::{RestoreArgs, RunArgs};
use super::{Exit, Recipient, print, warn};
use crate::client::{self, ServerConnection};
use crate::config::Paths;
use crate::protocol::{Caller, Open, PaneRef, Restored, request};

/// Returns the current folder. Fails if it was deleted, or if its path is not UTF-8.
pub(super) fn current_folder() -> Result<PathBuf> {
    let folder = std::env::current_dir().context("the current folder no longer exists")?;
    ensure!(
        folder.to_str().is_some(),
        "the name of {} is not UTF-8",
        folder.display()
    );
    Ok(folder)
}

/// Returns the folder that `--cwd` names. Another machine resolves it against its home folder.
pub(super) fn folder_to_run_in(given: Option<PathBuf>, is_remote: bool) -> Result<PathBuf> {
    match given {
        folder if is_remote => Ok(folder.unwrap_or("~".into())),
        Some(folder) => folder
            .canonicalize()
            .with_context(|| format!("cannot use the folder {}", folder.display())),
        None => current_folder(),
    }
}

/// Captures what a new pane inherits from this process: the environment, the folder, the umask and the
/// limit on open files.
pub(super) fn current_caller() -> Caller {
    let umask = rustix::process::umask(Mode::empty());
    rustix::process::umask(umask);
    let (mut env, mut other_env) = (BTreeMap::new(), Vec::new());
    for (name, value) in std::env::vars_os() {
        match name.to_str().zip(value.to_str()) {
            Some((name, value)) => drop(env.insert(name.to_owned(), value.to_owned())),
            None => other_env.push((name, value)),
        }
    }
    // Attaching must work even from a deleted folder, such as a removed worktree.
    let cwd = (current_folder().ok().or_else(std::env::home_dir)).unwrap_or_else(|| "/".into());
    Caller {
        env,
        other_env,
        descriptors: rustix::process::getrlimit(Resource::Nofile).current,
        cwd,
        umask: umask.bits() as _,
    }
}

/// Attaches this terminal to the server, and with `open`, opens that pane first.
pub fn attach(paths: &Paths, open: Option<Open>) -> Result<()> {
    client::terminal_size()?;
    show_window(ServerConnection::connect_or_start(paths)?, open, None)
}

/// Runs `cuebar attach PANE`: shows that pane and its bar alone.
pub fn attach_to_pane(paths: &Paths, pane: String) -> Result<()> {
    client::terminal_size()?;
    show_window(super::connect_for_pane(paths, &pane)?, None, Some(pane))
}

/// Lends the terminal to the server until the window ends, and prints why it did.
fn show_window(
    connection: ServerConnection,
    open: Option<Open>,
    sole_pane: Option<String>,
) -> Result<()> {
    if let Some(exit_message) = client::attach(connection, current_caller(), open, sole_pane, None)?
    {
        print_line!("{}", print::sanitize(&exit_message));
    }
    Ok(())
}

/// Runs `cuebar run`: opens a pane, and attaches to it unless `--detach` is given.
pub fn open_pane(
    paths: &Paths,
    RunArgs {
        name,
        cwd,
        profile,
        detach,
        size,
        worktree,
        base,
        prompt,
        on,
        command,
    }: RunArgs,
) -> Result<()> {
    let caller = current_caller();
    if let Some(host) = &on {
        super::hosts::connect(paths, host)?;
    }
    let cwd = folder_to_run_in(cwd, on.is_some())?;
    let open = Open {
        command,
        cwd,
        name,
        profile,
        size,
        worktree,
        base,
        prompt,
        copy: Vec::new(),
        host: on,
    };
    if detach {
        let server =
            Recipient::server(ServerConnection::connect_or_start(paths)?).with_caller(caller);
        let opened = server.call(request::Open { open })?;
        opened.notices.iter().for_each(|notice| super::warn(notice));
        print::text(&opened.name)
    } else {
        attach(paths, Some(open))
    }
}

/// Runs `cuebar restore`: reopens, lists or forgets the panes of an earlier server.
pub fn restore(
    paths: &Paths,
    RestoreArgs {
        panes,
        list,
        forget,
        allow_other_account,
        mut on,
    }: RestoreArgs,
) -> Result<Exit> {
    let is_remote = |pane: &String| pane.contains(':') && crate::server::has_hosts(paths);
    if on.is_none()
        && let Some((host, _)) = panes
            .first()
            .filter(|pane| is_remote(pane))
            .and_then(|pane| pane.rsplit_once(':'))
    {
        on = Some(host.to_owned());
    }
    let prefix = on.as_ref().map_or(String::new(), |host| format!("{host}:"));
    let panes = panes
        .iter()
        .map(|pane| PaneRef::Name(pane.strip_prefix(&prefix).unwrap_or(pane).to_owned()))
        .collect();
    let server = Recipient::server_on(ServerConnection::connect_or_start(paths)?, on)
        .with_caller(current_caller());
    if list {
        print::restorable_panes(&server.call(request::ListRestorable {})?)?;
        Ok(Exit::Done)
    } else if forget {
        server.call(request::Forget { panes })?;
        Ok(Exit::Done)
    } else if allow_other_account {
        report_restored(&server.call(request::RestoreAnyway { panes })?)
    } else {
        report_restored(&server.call(request::Restore { panes })?)
    }
}

/// Prints the names of the panes that were restored, and warns of what was not.
fn report_restored(restored: &Restored) -> Result<Exit> {
    for (_, name) in &restored.opened {
        print_line!("{}", print::sanitize(name));
    }
    for note in &restored.notes {
        warn(note);
    }
    if !restored.faults.is_empty() {
        warn(&restored.faults.join("\n"));
        if !restored.need_consent.is_empty() {
            warn("set them as they were and restore again, or agree with --allow-other-account");
        }
        return Ok(Exit::Error);
    }
    if restored.opened.is_empty() {
        warn("there is nothing to restore");
    }
    Ok(Exit::Done)
}
