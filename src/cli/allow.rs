//! `cuebar allow`: shows the shell commands of a project's `.cuebar.toml`, and asks the user to allow them.

use std::io::{IsTerminal, Write};

use anyhow::{Context, Result, ensure};

use super::{Recipient, print};
use crate::client::ServerConnection;
use crate::config::Paths;
use crate::protocol::request;

pub fn run(paths: &Paths) -> Result<()> {
    let folder = std::env::current_dir().context("the current folder no longer exists")?;
    let texts = Recipient::server(ServerConnection::connect_or_start(paths)?)
        .call(request::ListUnagreed { folder })?;
    let Some(first) = texts.first() else {
        print_line!("No shell command of this project waits to be allowed.");
        return Ok(());
    };
    let project = print::sanitize(&first.project.to_string_lossy());
    print_line!(
        "The .cuebar.toml of {project} asks a shell to run this, with your rights. It can run an agent's code outside that agent's sandbox:"
    );
    for text in &texts {
        print_line!("\n{}", text.shown());
    }
    // Require a terminal, so that `yes | cuebar allow` cannot give consent for the user.
    ensure!(
        std::io::stdin().is_terminal() && std::io::stdout().is_terminal(),
        "nothing was allowed: run `cuebar allow` yourself, in a terminal"
    );
    write!(
        std::io::stdout(),
        "\nType yes to allow it until it changes: "
    )?;
    std::io::stdout().flush()?;
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    ensure!(
        answer.trim().eq_ignore_ascii_case("yes"),
        "nothing was allowed"
    );
    Recipient::server(ServerConnection::connect_or_start(paths)?).call(request::Agree { texts })
}
