//! Opens panes and attaches to them.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use rustix::fs::Mode;

use super::arguments::Run;
use super::{converse, exchange, print, warn};
use crate::client::{self, Link};
use crate::config::Paths;
use crate::protocol::{Caller, Open, Request};

fn here() -> Result<PathBuf> {
    let folder = std::env::current_dir().context("the current folder no longer exists")?;
    ensure!(
        folder.to_str().is_some(),
        "the name of {} is not UTF-8",
        folder.display()
    );
    Ok(folder)
}

fn caller() -> Caller {
    let umask = rustix::process::umask(Mode::empty());
    rustix::process::umask(umask);
    let env = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
        .collect();
    // Attaching must work from anywhere, such as a worktree that has been removed.
    let cwd = (here().ok().or_else(std::env::home_dir)).unwrap_or_else(|| "/".into());
    Caller {
        env,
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

pub fn demo(paths: &Paths) -> Result<()> {
    let command = vec![
        std::env::current_exe()?.to_string_lossy().into_owned(),
        "demo-agent".into(),
    ];
    attach(
        paths,
        Some(Open {
            command,
            cwd: caller().cwd,
            ..Open::default()
        }),
    )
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
        command,
    }: Run,
) -> Result<()> {
    let caller = caller();
    let cwd = match cwd {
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
    };
    if detach {
        converse(Link::open(paths)?, &Request::Run { caller, open }, false)
    } else {
        attach(paths, Some(open))
    }
}

pub fn restore(paths: &Paths) -> Result<()> {
    let mut any = false;
    exchange(
        Link::open(paths)?,
        &Request::Restore { caller: caller() },
        |reply| {
            any = true;
            print::reply(reply, false)
        },
    )?;
    if !any {
        warn("there is nothing to restore");
    }
    Ok(())
}
