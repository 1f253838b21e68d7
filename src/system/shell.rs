//! The one way in which a shell runs a text: a worktree's `setup`, or a step's `check`.

use std::path::PathBuf;
use std::process::Command;

use crate::protocol::Caller;

/// Where a text runs. It learns this from variables, so that no name is ever read as shell syntax.
pub struct Place {
    pane: String,
    folder: PathBuf,
    repository: PathBuf,
    branch: String,
}

impl Place {
    pub fn new(
        pane: String,
        folder: PathBuf,
        repository: Option<PathBuf>,
        branch: Option<String>,
    ) -> Self {
        Self {
            pane,
            folder,
            repository: repository.unwrap_or_default(),
            branch: branch.unwrap_or_default(),
        }
    }

    /// What is not known is empty, and so hides a value that was inherited.
    pub fn variables(&self) -> [(String, String); 4] {
        [
            ("CUEBAR_PANE", self.pane.as_str()),
            ("CUEBAR_FOLDER", &self.folder.to_string_lossy()),
            ("CUEBAR_BRANCH", &self.branch),
            ("CUEBAR_REPOSITORY", &self.repository.to_string_lossy()),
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
        .current_dir(&place.folder)
        .env_clear()
        .envs(&caller.env)
        .envs(caller.other_env.iter().cloned())
        .env("PWD", &place.folder)
        .envs(place.variables());
    command
}

/// A command for a pane, which shows the text before it runs it.
pub fn announced(text: &str) -> Vec<String> {
    let script =
        r#"printf '\033[1mSetting up the worktree\033[0m\n%s\n\n' "$2"; exec /bin/sh -c -- "$1""#;
    let shown = crate::protocol::ShellText {
        project: PathBuf::new(),
        text: text.into(),
    }
    .shown();
    ["/bin/sh", "-c", script, "sh", text, &shown]
        .map(String::from)
        .into()
}
