//! `cuebar demo`: three demo agents in a repository that is made for them.

use std::path::Path;

use anyhow::Result;

use super::Recipient;
use super::session::{attach, caller};
use crate::client::{self, Link};
use crate::config::{Paths, private_folder};
use crate::demo::shop;
use crate::protocol::{Open, PaneInfo, request};

pub fn demo(paths: &Paths) -> Result<()> {
    client::window()?;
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
    let panes = super::list(paths)?;
    let real_folder = folder.canonicalize().unwrap_or(folder.clone());
    let is_inside =
        |pane: &PaneInfo| pane.cwd.starts_with(&folder) || pane.cwd.starts_with(&real_folder);
    let is_demo = |pane: &PaneInfo| pane.name.starts_with("demo");
    if panes.iter().any(|pane| is_inside(pane) && is_demo(pane)) {
        return attach(paths, None);
    }
    // Without git, or while its folder or its names are in use, there is only its first pane.
    if panes.iter().any(|pane| is_inside(pane) || is_demo(pane)) || make_shop(&folder).is_err() {
        return attach(paths, Some(agent(&[], &caller().cwd)));
    }
    let others = [
        ("docs", "shop", Some("Proofread the guide. APPROVE")),
        ("tax", "shop.worktrees/feat-tax", None),
    ];
    for (part, place, prompt) in others {
        let open = Open {
            name: Some(format!("demo-{part}")),
            prompt: prompt.map(String::from),
            ..agent(&["--part", part], &folder.join(place))
        };
        Recipient::server(Link::open(paths)?)
            .with_caller(caller())
            .call(request::Open { open })?;
    }
    attach(
        paths,
        Some(agent(&["--part", "tour"], &folder.join("shop"))),
    )
}

fn make_shop(folder: &Path) -> Result<()> {
    // It is there only after an earlier tour.
    let _ = std::fs::remove_dir_all(folder);
    private_folder(folder)?;
    shop::work(folder, "make")
}
