//! The sample "shop" repository of `cuebar demo`, and the scripted edits that the agent makes in
//! it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// How far a checkout has come with the tour's task.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cart {
    Untaxed,
    /// The tax is added, but the check fails.
    Unrounded,
    Finished,
}

impl Cart {
    /// Reads `cart.py` in `checkout`. Returns `None` if the checkout is gone.
    pub(super) fn read(checkout: &Path) -> Option<Self> {
        let text = std::fs::read_to_string(checkout.join("cart.py")).ok()?;
        Some(match (text.contains("TAX"), text.contains("round(")) {
            (false, _) => Self::Untaxed,
            (true, false) => Self::Unrounded,
            (true, true) => Self::Finished,
        })
    }
}

/// Returns the repository's main checkout in the tour's folder.
pub fn main_checkout(tour_folder: &Path) -> PathBuf {
    tour_folder.join("shop")
}

/// Creates the repository in the tour's folder.
pub fn create(tour_folder: &Path) -> Result<()> {
    run_script(tour_folder, "make")
}

/// Names the repository's tests as its check.
pub fn add_check(tour_folder: &Path) -> Result<()> {
    run_script(&main_checkout(tour_folder), "check")
}

/// Runs an action of `shop.sh` in `folder`.
pub(super) fn run_script(folder: &Path, action: &str) -> Result<()> {
    let output = Command::new("/bin/sh")
        .args(["-c", include_str!("shop.sh"), "shop", action])
        .current_dir(folder)
        .stdin(Stdio::null())
        .output()
        .context("cannot run /bin/sh")?;
    ensure!(
        output.status.success(),
        "{}",
        match String::from_utf8_lossy(&output.stderr).trim() {
            "" => "the script of the sample repository was interrupted",
            message => message,
        }
    );
    Ok(())
}
