//! Shows what a project wants a shell to run, and asks the person at the terminal.

use std::io::{IsTerminal, Write};

use anyhow::{Context, Result, ensure};

use super::{Recipient, print};
use crate::client::Link;
use crate::config::Paths;
use crate::protocol::request;

pub fn allow(paths: &Paths) -> Result<()> {
    let folder = std::env::current_dir().context("the current folder no longer exists")?;
    let texts = Recipient::server(Link::open(paths)?).call(request::ListUnagreed { folder })?;
    let Some(first) = texts.first() else {
        say!("No shell command of this project waits to be allowed.");
        return Ok(());
    };
    let project = print::plain(&first.project.to_string_lossy());
    say!("The .cuebar.toml of {project} asks a shell to run this, with your rights:");
    for text in &texts {
        say!("\n{}", text.shown());
    }
    // `yes | cuebar allow` is nobody's agreement.
    ensure!(
        std::io::stdin().is_terminal() && std::io::stdout().is_terminal(),
        "nothing was allowed: run `cuebar allow` yourself, in a terminal"
    );
    write!(
        std::io::stdout(),
        "\nType yes to allow it until it changes: "
    )?;
    std::io::stdout().flush()?;
    let mut said = String::new();
    std::io::stdin().read_line(&mut said)?;
    ensure!(
        said.trim().eq_ignore_ascii_case("yes"),
        "nothing was allowed"
    );
    Recipient::server(Link::open(paths)?).call(request::Agree { texts })
}
