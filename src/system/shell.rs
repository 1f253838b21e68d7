//! Builds the commands that run a configured shell command: a worktree's `setup`, a step's `check` or a
//! command's `run`.

use std::path::PathBuf;
use std::process::Command;

use crate::protocol::Caller;

/// Holds the first of a task's ports.
pub const PORT_VARIABLE: &str = "CUEBAR_PORT";

/// The pane, folder and git checkout that a shell command runs in. The command gets them as environment
/// variables, so that a name is never interpreted as shell syntax.
pub struct ShellContext {
    pane: String,
    folder: PathBuf,
    repository: PathBuf,
    branch: String,
}

impl ShellContext {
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

    /// Returns the `CUEBAR_*` variables that describe this place. An unknown value is set to the empty
    /// string, so that it overrides an inherited value.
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

/// Builds a command that runs `text` with `sh`, in the environment of the client that opened the pane. If
/// `text` comes from a project, call [`super::consent::require`] first.
pub fn command(text: &str, place: &ShellContext, caller: &Caller) -> Command {
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", "--", text])
        .current_dir(&place.folder)
        .env_clear()
        .envs(&caller.env)
        .envs(caller.other_env.iter().cloned())
        // It names the terminal that cuebar reads.
        .env_remove("GPG_TTY")
        .env_remove(PORT_VARIABLE)
        .env("PWD", &place.folder)
        .envs(place.variables());
    command
}

/// Returns the command line for a pane that prints a worktree's setup command and then runs it.
pub fn setup_command_line(text: &str) -> Vec<String> {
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

/// Returns the command line for a pane that runs a tool. The variables are part of it, because they describe
/// the pane under the tool and not the tool's own.
pub fn tool_command_line(text: &str, place: &ShellContext) -> Vec<String> {
    let variables = place
        .variables()
        .map(|(name, value)| format!("{name}={value}"));
    let shell = ["/bin/sh", "-c", "--", text].map(String::from);
    std::iter::once("/usr/bin/env".to_owned())
        .chain(variables)
        .chain(shell)
        .collect()
}
