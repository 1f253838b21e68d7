//! Reads the config and the profiles. After a mistake, the last good config stays in force.

use std::path::{Path, PathBuf};

use super::{OffLoop, Stamp};
use crate::agent::Profiles;
use crate::config::Config;

const FOLDERS: [&str; 2] = ["themes", "agents"];

pub struct Settings {
    pub config: Config,
    pub config_problem: Option<String>,
    pub profiles: Profiles,
    stamps: Vec<Stamp>,
}

impl Settings {
    pub fn load(off_loop: &OffLoop, folder: &Path) -> Self {
        let stamps = stamps(off_loop, folder);
        let (config, config_problem) = match Config::load(folder) {
            Ok(config) => (config, None),
            Err(error) => (Config::default(), Some(format!("{error:#}"))),
        };
        Self {
            config,
            config_problem,
            profiles: profiles(off_loop, folder),
            stamps,
        }
    }

    /// `None` if no file has changed.
    pub fn reload(&self, off_loop: &OffLoop, folder: &Path) -> Option<Self> {
        if stamps(off_loop, folder) == self.stamps {
            return None;
        }
        let mut fresh = Self::load(off_loop, folder);
        if fresh.config_problem.is_some() {
            fresh.config = self.config.clone();
        }
        Some(fresh)
    }

    pub fn problems(&self) -> impl Iterator<Item = &String> {
        self.config_problem.iter().chain(&self.profiles.problems)
    }

    /// The folders in which a change matters. A file may be a link into a repository of dotfiles.
    pub fn folders(&self, _: &OffLoop, folder: &Path) -> Vec<PathBuf> {
        let real_folder = |stamp: &Stamp| Some(stamp.0.canonicalize().ok()?.parent()?.to_owned());
        let own = FOLDERS
            .iter()
            .map(|name| folder.join(name))
            .chain([folder.to_owned()]);
        own.chain(self.stamps.iter().filter_map(real_folder))
            .filter(|folder| folder.is_dir())
            .collect()
    }
}

/// The shipped profiles, and `agents/*.toml` in the config folder.
pub fn profiles(off_loop: &OffLoop, folder: &Path) -> Profiles {
    Profiles::new(listed(&folder.join("agents")).collect(), off_loop)
}

fn listed(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

fn stamps(off_loop: &OffLoop, folder: &Path) -> Vec<Stamp> {
    let files = FOLDERS.iter().flat_map(|name| listed(&folder.join(name)));
    files
        .chain([folder.join("config.toml")])
        .map(|file| Stamp::of(off_loop, file))
        .collect()
}
