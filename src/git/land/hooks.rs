//! The repository's hooks, as steps of a script.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::git::config::GitConfig;
use crate::git::run::Git;
use crate::system::script::{Script, quote};

/// The hooks of one checkout.
pub struct Hooks {
    folder: PathBuf,
}

impl Hooks {
    /// Finds the hooks that git would run in `checkout`. A relative `core.hooksPath` is taken from there,
    /// so a branch cannot remove the hook that would refuse it.
    pub fn of(checkout: &Git, config: &GitConfig, common_dir: &Path) -> Result<Self> {
        let folder = match config.get("core.hookspath") {
            Some(_) => checkout
                .line(["rev-parse", "--path-format=absolute", "--git-path", "hooks"])?
                .into(),
            None => common_dir.join("hooks"),
        };
        Ok(Self { folder })
    }

    pub fn has(&self, hook: &str) -> bool {
        self.folder
            .join(hook)
            .metadata()
            .is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    }

    /// Returns the shell command that runs a hook. `arguments` is shell syntax.
    pub fn command(&self, hook: &str, arguments: &str) -> String {
        format!(
            "git -c core.hooksPath={} hook run {hook} -- {arguments}",
            quote(&self.folder)
        )
    }

    /// Adds a step that runs the hook, if the repository has it.
    pub fn add_step(&self, script: &mut Script, hook: &str, arguments: &str) {
        if self.has(hook) {
            script.step(&format!("the {hook} hook"), &self.command(hook, arguments));
        }
    }
}
