//! Where settings, stored state and the socket live.

use std::fs::DirBuilder;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

#[derive(Clone, Debug)]
pub struct Paths {
    pub config: PathBuf,
    pub state: PathBuf,
    /// Beside the state and not in the system's runtime folder, which a logout can remove.
    pub run: PathBuf,
    /// Elects the server. It is outside the other folders, so that deleting those makes no second one.
    pub lock: PathBuf,
}

impl Paths {
    pub fn find() -> Result<Self> {
        if let Some(home) = std::env::var_os("CUEBAR_HOME").filter(|home| !home.is_empty()) {
            let home: PathBuf = std::path::absolute(home)?.components().collect();
            return Ok(Self {
                state: home.join("state"),
                run: home.join("run"),
                lock: home.join("lock"),
                config: home,
            });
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

    pub fn cue_log(&self) -> PathBuf {
        self.state.join("cues.jsonl")
    }

    pub fn log(&self) -> PathBuf {
        self.state.join("server.log")
    }
}

/// Makes a folder that only the user can enter, and refuses one that is somebody else's.
pub fn private_folder(path: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .with_context(|| format!("cannot make the folder {}", path.display()))?;
    let about = path.metadata()?;
    ensure!(
        about.uid() == rustix::process::geteuid().as_raw(),
        "{} belongs to another user; set CUEBAR_HOME to a folder of your own",
        path.display()
    );
    if about.mode() & 0o077 != 0 {
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o700))?;
    }
    Ok(())
}
