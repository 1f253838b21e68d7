//! Runs git. Every git process that cuebar starts is built here.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow};

use crate::system::script::Script;
use crate::system::{OffLoop, Output};

/// Variables that would point git at another repository. They are set if a git hook started the server.
const REPOSITORY_VARIABLES: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
];
const MAX_ERROR_LINES: usize = 6;
/// The setting with which git runs no hook.
pub const NO_HOOKS: &str = "core.hooksPath=/dev/null";

/// Returns an empty script whose git commands work on the checkout in `folder`.
pub fn git_script(folder: &Path) -> Script {
    let mut script = Script::new(folder);
    script.unset(&REPOSITORY_VARIABLES);
    script
}

/// The environment variables of whoever opened a pane, which may name a commit author, a key or a proxy.
pub type CallerEnv = BTreeMap<String, String>;

/// The arguments of one git command, usually an array of `&str`.
pub(super) trait Args: IntoIterator<Item: AsRef<OsStr>> {}
impl<T: IntoIterator<Item: AsRef<OsStr>>> Args for T {}

/// Builds a long argument list: the space-separated words of `fixed`, then each of `values` unsplit.
pub fn args<'a>(fixed: &'static str, values: &[&'a str]) -> Vec<&'a str> {
    fixed.split(' ').chain(values.iter().copied()).collect()
}

/// Runs git commands in one folder, within a job's deadline. Git never prompts and takes no optional lock.
#[derive(Clone)]
pub struct Git<'a> {
    pub off_loop: &'a OffLoop,
    pub(super) folder: PathBuf,
    caller_env: Option<&'a CallerEnv>,
    /// Environment variables that override all others.
    variables: Vec<(String, OsString)>,
    /// `key=value` pairs that are passed with `-c`.
    settings: Vec<String>,
}

impl<'a> Git<'a> {
    pub fn new(off_loop: &'a OffLoop, folder: impl Into<PathBuf>) -> Self {
        Self {
            off_loop,
            folder: folder.into(),
            caller_env: None,
            variables: Vec::new(),
            settings: Vec::new(),
        }
    }

    /// Returns a runner for another folder, with the same deadline and none of the `with_*` additions.
    pub fn at(&self, folder: impl Into<PathBuf>) -> Self {
        Self::new(self.off_loop, folder)
    }

    /// Returns a copy that adds the caller's environment, for commands that commit, run hooks or connect.
    pub(super) fn with_env(&self, env: &'a CallerEnv) -> Self {
        let mut git = self.clone();
        git.caller_env = Some(env);
        git
    }

    pub(super) fn with_variable(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.variables.push((name.to_owned(), value.into()));
        self
    }

    pub(super) fn with_setting(mut self, setting: &str) -> Self {
        self.settings.push(setting.to_owned());
        self
    }

    /// Runs two pieces of work at once.
    pub(super) fn in_parallel<A: Send, B>(
        &self,
        one: impl FnOnce() -> A + Send,
        other: impl FnOnce() -> B,
    ) -> (A, B) {
        std::thread::scope(|threads| {
            let (one, other) = (threads.spawn(one), other());
            (
                one.join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                other,
            )
        })
    }

    /// Returns a command for git, or for a program that runs git, with git's environment.
    fn program(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        command.envs(self.caller_env.into_iter().flatten());
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        command
            // It names the terminal that cuebar reads.
            .env_remove("GPG_TTY")
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_EDITOR", ":")
            .envs(self.variables.iter().cloned());
        command
    }

    /// Runs a shell script that goes on to its end if the server is killed. It holds `lock` meanwhile, and
    /// its output goes to a file, since writing to a pipe would then kill it.
    pub(super) fn run_detached_script(
        &self,
        script: &str,
        arguments: impl Args,
        lock: std::fs::File,
    ) -> Result<()> {
        let log = tempfile::NamedTempFile::new()?;
        // The git commands do not inherit the lock, which a daemon that they start would keep for ever.
        let script = format!("{{ {script} }} </dev/null >\"$0\" 2>&1 9<&- ");
        let mut command = self.program("/bin/sh");
        command
            .args(["-c", &format!("exec 9<&0; ( {script} ); exit")])
            .arg(log.path())
            .args(arguments)
            .current_dir(&self.folder);
        let output = self.off_loop.run_with_input(&mut command, lock.into())?;
        stdout_if(
            Output {
                stderr: std::fs::read(&log)?,
                ..output
            },
            &[0],
        )
        .map(drop)
    }

    fn command(&self, args: impl Args) -> Command {
        let mut command = self.program("git");
        command
            // `git diff` would rewrite the index, whatever GIT_OPTIONAL_LOCKS says.
            .args(["-c", "diff.autoRefreshIndex=false", "-C"])
            .arg(&self.folder)
            .args(self.settings.iter().flat_map(|setting| ["-c", setting]))
            .args(args);
        command
    }

    /// Runs git and returns its status and output. An exit code other than 0 is not an error.
    pub(super) fn output(&self, args: impl Args) -> Result<Output> {
        self.off_loop.run(&mut self.command(args))
    }

    /// Runs git and returns its stdout. An exit code other than 0 is an error, with git's message.
    pub(super) fn bytes(&self, args: impl Args) -> Result<Vec<u8>> {
        stdout_if(self.output(args)?, &[0])
    }

    /// Runs git for its effect, and discards its output.
    pub(super) fn run(&self, args: impl Args) -> Result<()> {
        self.bytes(args).map(drop)
    }

    /// Runs git and returns its stdout as text, without the final newline.
    pub(super) fn line(&self, args: impl Args) -> Result<String> {
        Ok(to_text(&self.bytes(args)?))
    }

    pub(super) fn lines(&self, args: impl Args) -> Result<Vec<String>> {
        Ok(self.line(args)?.lines().map(Into::into).collect())
    }

    /// Runs a git command that has `-z`, and returns its NUL-separated records as text.
    pub(super) fn records(&self, args: impl Args) -> Result<Vec<String>> {
        Ok(split_nul(&self.bytes(args)?).map(lossy).collect())
    }

    /// Like [`Self::line`], but exit code 1 means "no" or "not found", and gives `None`.
    pub(super) fn query(&self, args: impl Args) -> Result<Option<String>> {
        let output = self.output(args)?;
        if output.status.code() == Some(1) {
            return Ok(None);
        }
        Ok(Some(to_text(&stdout_if(output, &[0])?)))
    }

    /// Runs git with `input` on its stdin, and returns its stdout if it exits with one of `codes`.
    pub(super) fn pipe(&self, args: impl Args, input: &[u8], codes: &[i32]) -> Result<Vec<u8>> {
        let mut file = tempfile::tempfile()?;
        file.write_all(input)?;
        file.rewind()?;
        let output = self
            .off_loop
            .run_with_input(&mut self.command(args), file.into())?;
        stdout_if(output, codes)
    }
}

/// Returns git's stdout if it exited with one of `codes`, and otherwise its error.
pub fn stdout_if(output: Output, codes: &[i32]) -> Result<Vec<u8>> {
    match output.status.code() {
        Some(code) if codes.contains(&code) => Ok(output.stdout),
        _ => Err(git_error(&output)),
    }
}

/// Makes a one-line error of git's last few lines of output. The very last line is often only advice.
pub fn git_error(output: &Output) -> anyhow::Error {
    let message = match output.stderr.trim_ascii() {
        [] => lossy(&output.stdout),
        _ => lossy(&output.stderr),
    };
    let lines: Vec<String> = message
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with("hint:"))
        .map(|line| {
            line.trim_start_matches("fatal: ")
                .trim_start_matches("error: ")
                .replace(char::is_control, " ")
        })
        .collect();
    if lines.is_empty() {
        return anyhow!("git or one of its hooks failed ({})", output.status);
    }
    let last = &lines[lines.len().saturating_sub(MAX_ERROR_LINES)..];
    anyhow!("git: {}", last.join("; "))
}

fn to_text(stdout: &[u8]) -> String {
    lossy(stdout.strip_suffix(b"\n").unwrap_or(stdout))
}

/// Decodes bytes as UTF-8, replacing those that are invalid.
pub fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Splits the output of a git command that has `-z` into its non-empty records.
pub fn split_nul(listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    listing.split(|byte| *byte == 0).filter(|it| !it.is_empty())
}
