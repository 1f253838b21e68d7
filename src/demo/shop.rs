//! The demo's small repository, and the work that its agent does there.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

/// The pane that a demo agent is, in a tour of several.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum TourPane {
    Tour,
    Docs,
    Tax,
}

/// How a prompt starts, the chore that it asks for, and the reply.
pub const SCRIPTED_EDITS: [(&str, &str, &str); 3] = [
    (
        "Please address",
        "rate",
        "You are right: the rate is 8%, not 80%. It is now 0.08.",
    ),
    (
        "Fix these failures",
        "round",
        "The total was not rounded to cents. Now it is.",
    ),
    ("Commit", "commit", "Committed as \"Add sales tax\"."),
];

pub fn work(folder: &Path, action: &str) -> Result<()> {
    let output = Command::new("/bin/sh")
        .args(["-c", include_str!("shop.sh"), "shop", action])
        .current_dir(folder)
        .stdin(Stdio::null())
        .output()?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}
