//! `cuebar demo`: opens three demo agents in a sample repository that is created for them.

use std::path::Path;

use anyhow::Result;

use super::Recipient;
use super::session::{attach, current_caller};
use crate::client::{self, ServerConnection};
use crate::config::{Paths, ensure_private_folder};
use crate::demo::shop;
use crate::protocol::{Open, PaneInfo, request};

/// Starts the tour, or attaches to a tour that is already open.
pub fn run(paths: &Paths) -> Result<()> {
    client::terminal_size()?;
    let (program, folder) = (
        std::env::current_exe()?.to_string_lossy().into_owned(),
        paths.state.join("demo"),
    );
    let agent = |flags: &[&str], cwd: &Path| Open {
        command: [program.as_str(), "demo-agent"]
            .iter()
            .chain(flags)
            .map(|word| word.to_string())
            .collect(),
        cwd: cwd.into(),
        ..Open::default()
    };
    let panes = super::list_panes(paths)?;
    let real_folder = folder.canonicalize().unwrap_or(folder.clone());
    let is_inside =
        |pane: &PaneInfo| pane.cwd.starts_with(&folder) || pane.cwd.starts_with(&real_folder);
    let is_demo = |pane: &PaneInfo| pane.name.starts_with("demo");
    if panes.iter().any(|pane| is_inside(pane) && is_demo(pane)) {
        return attach(paths, None);
    }
    // Open a single demo pane if the tour's folder or pane names are in use, or if the repository cannot be
    // created, as when git is missing.
    if panes.iter().any(|pane| is_inside(pane) || is_demo(pane))
        || create_sample_repository(&folder).is_err()
    {
        return attach(paths, Some(agent(&[], &current_caller().cwd)));
    }
    let others = [
        ("docs", "shop", Some("Proofread the guide. APPROVE")),
        ("tax", "shop.worktrees/feat-tax", None),
    ];
    for (part, subfolder, prompt) in others {
        let open = Open {
            name: Some(format!("demo-{part}")),
            prompt: prompt.map(String::from),
            ..agent(&["--part", part], &folder.join(subfolder))
        };
        Recipient::server(ServerConnection::connect_or_start(paths)?)
            .with_caller(current_caller())
            .call(request::Open { open })?;
    }
    attach(
        paths,
        Some(agent(&["--part", "tour"], &folder.join("shop"))),
    )
}

/// Creates the sample repository in `folder`, replacing the one from an earlier tour.
fn create_sample_repository(folder: &Path) -> Result<()> {
    // The folder exists only after an earlier tour.
    let _ = std::fs::remove_dir_all(folder);
    ensure_private_folder(folder)?;
    shop::work(folder, "make")
}
