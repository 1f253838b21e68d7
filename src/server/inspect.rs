//! Questions about profiles and installed agents that need no running server.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::os::find_program;
use crate::agent::{Profiles, labels, replay};
use crate::config::Paths;
use crate::gate::{Gate, Look, Presence, Process};
use crate::protocol::{InputState, Status};

pub struct Agent {
    pub title: String,
    pub program: String,
    pub path: Option<PathBuf>,
    pub tested: String,
    pub source: String,
}

/// The names of the profiles, and what is wrong with the person's own.
pub fn profiles(paths: &Paths) -> (Vec<String>, Vec<String>) {
    let profiles = Profiles::load(&paths.config);
    let names = profiles.all().iter().map(|profile| profile.name.clone());
    (names.collect(), profiles.problems)
}

pub fn agents(paths: &Paths) -> Vec<Agent> {
    let search = std::env::var("PATH").ok();
    let profiles = Profiles::load(&paths.config);
    let real = profiles
        .all()
        .iter()
        .filter(|profile| profile.name != "demo");
    real.filter_map(|profile| {
        let program = profile.programs.first()?.clone();
        let path = find_program(&program, search.as_ref(), Path::new("."));
        Some(Agent {
            title: profile.title.clone(),
            program,
            path,
            tested: profile.tested.clone(),
            source: profile.status.source.clone(),
        })
    })
    .collect()
}

/// What a profile made of one labelled screen.
#[derive(Debug)]
pub struct Verdict {
    pub name: String,
    pub status: Status,
    pub input: InputState,
    pub opens: bool,
    pub fault: Option<String>,
}

/// A recording holds no hooks and no files. Where the status comes from those, the label's stands in.
pub fn check_profile(paths: &Paths, name: &str, folder: &Path) -> Result<Vec<Verdict>> {
    let profiles = Profiles::load(&paths.config);
    ensure!(
        profiles.problems.is_empty(),
        "{}",
        profiles.problems.join("\n")
    );
    let (profile, start) = (profiles.named(name)?, Instant::now());
    let process = Process {
        presence: Presence::Foreground,
        unread: false,
        outputs: 0,
        frame_open: false,
    };
    let judge = |label: &crate::agent::Label| {
        let mut agent = replay(&profile, label, start)?;
        let off_screen = profile.status.fresh_box || agent.status == Status::Starting;
        if let Some(status) = label
            .status
            .parse()
            .ok()
            .filter(|_| off_screen && agent.status != Status::Working)
        {
            agent.status = status;
        }
        let look = Look {
            agent: &agent,
            process,
            now: start + Duration::from_secs(10),
        };
        let (opens, input) = (
            Gate::default()
                .checks(look)
                .iter()
                .all(|check| check.wait.is_none()),
            agent.input.state(),
        );
        let fault = match label.write {
            Some(false) if opens => Some("the gate opens, and must not".into()),
            Some(true) if !opens => Some("the gate stays shut, and should open".into()),
            Some(_) if input != label.input => Some(format!(
                "the box is read as {input}, and is {}",
                label.input
            )),
            _ => None,
        };
        Ok(Verdict {
            name: label.name.clone(),
            status: agent.status,
            input,
            opens,
            fault,
        })
    };
    labels(folder)?.iter().map(judge).collect()
}
