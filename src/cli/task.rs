//! `cuebar task`, which queues a task.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::{Exit, Recipient, print, send, session};
use crate::client::ServerConnection;
use crate::config::Paths;
use crate::protocol::{NewTask, PaneRef, request};

#[derive(Args)]
pub struct TaskArgs {
    /// What to do, or - to read it from standard input
    prompt: String,
    /// The name of its branch and pane [default: from the prompt's words]
    #[arg(long)]
    name: Option<String>,
    /// What it starts from and lands in [default: the main checkout's branch]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Start only once this pane has finished well
    #[arg(long, value_name = "PANE")]
    after: Option<String>,
    /// A folder in the repository [default: this one]
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// Run on another machine, through ssh. The folder is then the one at the same place there
    #[arg(long, value_name = "HOST")]
    on: Option<String>,
    /// The agent and its arguments [default: the one last used in this repository]
    #[arg(last = true)]
    command: Vec<String>,
}

pub fn queue(paths: &Paths, arguments: TaskArgs) -> Result<Exit> {
    let Some(prompt) = send::read_prompt(arguments.prompt)? else {
        return Ok(Exit::Error);
    };
    if let Some(host) = &arguments.on {
        super::hosts::connect(paths, host)?;
    }
    let folder = match (arguments.cwd, &arguments.on) {
        // The repository is likely to have the same place in the home folder there.
        (None, Some(_)) => {
            let (here, home) = (session::current_folder()?, std::env::home_dir());
            let below_home = home.and_then(|home| Some(here.strip_prefix(home).ok()?.into()));
            below_home.unwrap_or(here)
        }
        (folder, host) => session::folder_to_run_in(folder, host.is_some())?,
    };
    let task = NewTask {
        prompt,
        folder,
        command: arguments.command,
        name: arguments.name,
        base: arguments.base,
        after: arguments.after.map(PaneRef::Name),
        copy: Vec::new(),
        host: arguments.on,
    };
    let server = Recipient::server(ServerConnection::connect_or_start(paths)?);
    let opened = (server.with_caller(session::current_caller())).call(request::Task { task })?;
    print::text(&opened.name)?;
    Ok(Exit::Done)
}
