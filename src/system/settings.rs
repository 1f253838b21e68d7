//! Loads the config and the agent profiles, and reloads them when their files change.

use std::path::{Path, PathBuf};

use super::{FileStamp, OffLoop};
use crate::agent::Profiles;
use crate::config::Config;

/// The subfolders of the config folder that hold settings.
const SETTINGS_SUBFOLDERS: [&str; 2] = ["themes", "agents"];

/// Everything that is loaded from the config folder.
pub struct Settings {
    pub config: Config,
    /// The error from loading the config, if any. `config` is then the last valid config, or the default.
    pub config_problem: Option<String>,
    pub profiles: Profiles,
    /// The modification time and size of each file when it was loaded, to detect changes.
    stamps: Vec<FileStamp>,
}

impl Settings {
    /// Loads the settings from the config folder. An invalid config is replaced by the default.
    pub fn load(off_loop: &OffLoop, folder: &Path) -> Self {
        let stamps = file_stamps(off_loop, folder);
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

    /// Loads the settings again, or returns `None` if no file has changed. If the new config is invalid,
    /// the current config is kept.
    pub fn reload(&self, off_loop: &OffLoop, folder: &Path) -> Option<Self> {
        if file_stamps(off_loop, folder) == self.stamps {
            return None;
        }
        let mut reloaded = Self::load(off_loop, folder);
        if reloaded.config_problem.is_some() {
            reloaded.config = self.config.clone();
        }
        Some(reloaded)
    }

    /// Returns the errors and warnings from loading the config and the profiles.
    pub fn problems(&self) -> impl Iterator<Item = &String> {
        self.config_problem
            .iter()
            .chain(&self.config.warnings)
            .chain(&self.profiles.load_errors)
            .chain(&self.profiles.warnings)
    }

    /// Lists the folders to watch for changes. They include the folders of symlink targets, because a file
    /// may be a link into a dotfiles repository.
    pub fn folders(&self, _: &OffLoop, folder: &Path) -> Vec<PathBuf> {
        let real_folder =
            |stamp: &FileStamp| Some(stamp.0.canonicalize().ok()?.parent()?.to_owned());
        let config_folders = SETTINGS_SUBFOLDERS
            .iter()
            .map(|name| folder.join(name))
            .chain([folder.to_owned()]);
        config_folders
            .chain(self.stamps.iter().filter_map(real_folder))
            .filter(|folder| folder.is_dir())
            .collect()
    }
}

/// Loads the built-in profiles, and the user's `agents/*.toml` from the config folder.
pub fn profiles(off_loop: &OffLoop, folder: &Path) -> Profiles {
    Profiles::new(list_folder(&folder.join("agents")).collect(), off_loop)
}

/// Lists a folder's entries, or nothing if the folder cannot be read.
fn list_folder(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

/// Reads the modification time and size of every settings file.
fn file_stamps(off_loop: &OffLoop, folder: &Path) -> Vec<FileStamp> {
    let files = SETTINGS_SUBFOLDERS
        .iter()
        .flat_map(|name| list_folder(&folder.join(name)));
    files
        .chain([folder.join("config.toml")])
        .map(|file| FileStamp::of(off_loop, file))
        .collect()
}
