//! The one way in which a shell runs a text: a worktree's `setup`, or a step's `check`.

use std::path::Path;
use std::process::Command;

use crate::protocol::Caller;

/// Where a text runs. It learns this from variables, so that no name is ever read as shell syntax.
pub struct Place<'a> {
    pub pane: &'a str,
    pub folder: &'a Path,
    pub branch: Option<&'a str>,
    /// The main checkout.
    pub repository: Option<&'a Path>,
}

impl Place<'_> {
    /// What is not known is empty, and so hides a value that was inherited.
    pub fn variables(&self) -> [(String, String); 4] {
        let repository = self.repository.unwrap_or(Path::new(""));
        [
            ("CUEBAR_PANE", self.pane),
            ("CUEBAR_FOLDER", &self.folder.to_string_lossy()),
            ("CUEBAR_BRANCH", self.branch.unwrap_or_default()),
            ("CUEBAR_REPOSITORY", &repository.to_string_lossy()),
        ]
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
    }
}

/// `sh` with `text`, in the environment of whoever opened the pane. A project's text must have
/// passed [`super::consent::require`].
pub fn command(text: &str, place: &Place, caller: &Caller) -> Command {
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", "--", text])
        .current_dir(place.folder)
        .env_clear()
        .envs(&caller.env)
        .envs(caller.other_env.iter().cloned())
        .env("PWD", place.folder)
        .envs(place.variables());
    command
}
