//! The locations of the config, the stored state and the server's socket.

use std::fs::DirBuilder;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// The folders and files that cuebar uses on this machine.
#[derive(Clone, Debug)]
pub struct Paths {
    /// The folder of `config.toml`, `themes/` and `agents/`.
    pub config: PathBuf,
    /// The folder of the stored panes and the logs.
    pub state: PathBuf,
    /// The folder of the socket and of each pane's private files. It is not in the system's runtime folder,
    /// which a logout can remove.
    pub run: PathBuf,
    /// The file that the server locks, so that only one server runs. It is outside `state` and `run`, so
    /// that deleting those folders does not let a second server start.
    pub lock: PathBuf,
}

impl Paths {
    /// Uses `CUEBAR_HOME` if it is set, and otherwise the platform's standard folders.
    pub fn find() -> Result<Self> {
        if let Some(home) = std::env::var_os("CUEBAR_HOME").filter(|home| !home.is_empty()) {
            return Ok(Self::in_home(
                std::path::absolute(home)?.components().collect(),
            ));
        }
        let folders = directories::ProjectDirs::from("", "", "cuebar")
            .context("cannot find your home folder; set HOME or CUEBAR_HOME")?;
        let state = folders
            .state_dir()
            .map_or_else(|| folders.data_local_dir().join("state"), Path::to_owned);
        Ok(Self {
            config: folders.config_dir().into(),
            run: state.join("run"),
            lock: state.with_extension("lock"),
            state,
        })
    }

    /// Returns the paths that `CUEBAR_HOME` gives if it is the absolute path `home`.
    pub fn in_home(home: PathBuf) -> Self {
        Self {
            state: home.join("state"),
            run: home.join("run"),
            lock: home.join("lock"),
            config: home,
        }
    }

    /// Returns the path of the log that records how each cue and check ended.
    pub fn cue_log(&self) -> PathBuf {
        self.state.join("cues.jsonl")
    }

    /// Returns the path of the server's diagnostic log.
    pub fn log(&self) -> PathBuf {
        self.state.join("server.log")
    }
}

/// Creates a folder that only the user can access, or tightens the permissions of an existing one. Fails if
/// another user owns the folder.
pub fn ensure_private_folder(path: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .with_context(|| format!("cannot make the folder {}", path.display()))?;
    let metadata = path.metadata()?;
    ensure!(
        metadata.uid() == rustix::process::geteuid().as_raw(),
        "{} belongs to another user; set CUEBAR_HOME to a folder of your own",
        path.display()
    );
    if metadata.mode() & 0o077 != 0 {
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o700))?;
    }
    Ok(())
}
