//! The sample "shop" repository of `cuebar demo`, and the scripted edits that the agent makes in
//! it.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

/// Which pane of the `cuebar demo` tour an agent plays: `Tour` introduces the bar, `Docs` waits for
/// an approval, and `Tax` has changes in a worktree to review.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum TourPane {
    Tour,
    Docs,
    Tax,
}

/// The edits that the tax pane's agent can make. Each has the prompt prefix that triggers it, the
/// action of `shop.sh` that makes it, and the agent's reply.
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

/// Runs an action of `shop.sh` in `folder`: `make` creates the repository, and the others are
/// listed in [`SCRIPTED_EDITS`].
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
