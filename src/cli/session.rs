//! Opens panes and attaches to them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use rustix::fs::Mode;
use rustix::process::Resource;

use super::arguments::{Restore, Run};
use super::{Exit, Recipient, print, warn};
use crate::client::{self, Link};
use crate::config::Paths;
use crate::protocol::{Caller, Open, PaneRef, Restored, request};

pub(super) fn here() -> Result<PathBuf> {
    let folder = std::env::current_dir().context("the current folder no longer exists")?;
    ensure!(
        folder.to_str().is_some(),
        "the name of {} is not UTF-8",
        folder.display()
    );
    Ok(folder)
}

pub(super) fn caller() -> Caller {
    let umask = rustix::process::umask(Mode::empty());
    rustix::process::umask(umask);
    let (mut env, mut other_env) = (BTreeMap::new(), Vec::new());
    for (name, value) in std::env::vars_os() {
        match name.to_str().zip(value.to_str()) {
            Some((name, value)) => drop(env.insert(name.to_owned(), value.to_owned())),
            None => other_env.push((name, value)),
        }
    }
    // Attaching must work from anywhere, such as a worktree that has been removed.
    let cwd = (here().ok().or_else(std::env::home_dir)).unwrap_or_else(|| "/".into());
    Caller {
        env,
        other_env,
        descriptors: rustix::process::getrlimit(Resource::Nofile).current,
        cwd,
        umask: umask.bits() as _,
    }
}

pub fn attach(paths: &Paths, open: Option<Open>) -> Result<()> {
    client::window()?;
    if let Some(parting) = client::attach(Link::open(paths)?, caller(), open)? {
        say!("{parting}");
    }
    Ok(())
}

pub fn run(
    paths: &Paths,
    Run {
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
    }: Run,
) -> Result<()> {
    let caller = caller();
    if let Some(host) = &on {
        super::hosts::connect(paths, host)?;
    }
    let cwd = match cwd {
        folder if on.is_some() => folder.unwrap_or("~".into()),
        Some(folder) => folder
            .canonicalize()
            .with_context(|| format!("cannot use the folder {}", folder.display()))?,
        None => here()?,
    };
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
        let server = Recipient::server(Link::open(paths)?).with_caller(caller);
        print::text(&server.call(request::Open { open })?.name)
    } else {
        attach(paths, Some(open))
    }
}

pub fn restore(
    paths: &Paths,
    Restore {
        panes,
        list,
        forget,
        allow_other_account,
        mut on,
    }: Restore,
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
    let server = Recipient::server_on(Link::open(paths)?, on).with_caller(caller());
    if list {
        print::restorable(&server.call(request::ListRestorable {})?)?;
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
        say!("{}", print::plain(name));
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
