//! The one way in which git is run. Its time limit is the job's.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, anyhow};

use crate::system::{OffLoop, Output};

/// The server may have been started from a git hook, which sets these.
const INHERITED: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
];
const LINES_OF_CAUSE: usize = 6;

/// Git in `folder`. It asks nobody anything, and takes no lock that it can do without.
pub fn command(folder: &Path) -> Command {
    command_as(folder, &BTreeMap::new())
}

/// With the variables of whoever opened a pane, which may name an author, a key or a proxy.
pub fn command_as(folder: &Path, env: &BTreeMap<String, String>) -> Command {
    let mut command = Command::new("git");
    command.envs(env);
    for name in INHERITED {
        command.env_remove(name);
    }
    command
        .env("GIT_OPTIONAL_LOCKS", "0")
        .env("GIT_TERMINAL_PROMPT", "0")
        .env("GIT_EDITOR", ":")
        // `git diff` would rewrite the index, whatever GIT_OPTIONAL_LOCKS says.
        .args(["-c", "diff.autoRefreshIndex=false", "-C"])
        .arg(folder);
    command
}

/// All that a [`command`] prints. If it fails, the error is its [`cause`].
pub fn bytes(off_loop: &OffLoop, command: &mut Command) -> Result<Vec<u8>> {
    let output = off_loop.run(command)?;
    if !output.status.success() {
        return Err(cause(&output));
    }
    Ok(output.stdout)
}

/// What a [`command`] prints, without the last line break.
pub fn printed(off_loop: &OffLoop, command: &mut Command) -> Result<String> {
    Ok(text(&bytes(off_loop, command)?))
}

pub fn git(off_loop: &OffLoop, folder: &Path, arguments: &[&str]) -> Result<String> {
    printed(off_loop, command(folder).args(arguments))
}

/// As [`git`], for a question to which exit code 1 means "no" or "none".
pub fn ask(off_loop: &OffLoop, folder: &Path, arguments: &[&str]) -> Result<Option<String>> {
    let output = off_loop.run(command(folder).args(arguments))?;
    match output.status.code() {
        Some(0) => Ok(Some(text(&output.stdout))),
        Some(1) => Ok(None),
        _ => Err(cause(&output)),
    }
}

fn text(printed: &[u8]) -> String {
    String::from_utf8_lossy(printed.strip_suffix(b"\n").unwrap_or(printed)).into_owned()
}

/// Why git failed, on one line. Its last line alone is often only advice.
pub fn cause(output: &Output) -> anyhow::Error {
    let is_silent = output.stderr.trim_ascii().is_empty();
    let said = String::from_utf8_lossy(if is_silent {
        &output.stdout
    } else {
        &output.stderr
    });
    let lines: Vec<String> = said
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
    let last = &lines[lines.len().saturating_sub(LINES_OF_CAUSE)..];
    anyhow!("git: {}", last.join("; "))
}

/// The names in a listing that was made with `-z`.
pub fn names(off_loop: &OffLoop, folder: &Path, arguments: &[&str]) -> Result<Vec<String>> {
    let listing = bytes(off_loop, command(folder).args(arguments))?;
    Ok(records(&listing)
        .map(|name| String::from_utf8_lossy(name).into_owned())
        .collect())
}

/// What git prints for this input, if it exits with one of `codes`.
pub fn fed(
    off_loop: &OffLoop,
    command: &mut Command,
    input: &[u8],
    codes: &[i32],
) -> Result<Vec<u8>> {
    let mut file = tempfile::tempfile()?;
    std::io::Write::write_all(&mut file, input)?;
    std::io::Seek::rewind(&mut file)?;
    let output = off_loop.run_on(command, file.into())?;
    match output.status.code() {
        Some(code) if codes.contains(&code) => Ok(output.stdout),
        _ => Err(cause(&output)),
    }
}

pub fn path_of(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// The records of a listing that was made with `-z`.
pub fn records(listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    listing.split(|byte| *byte == 0).filter(|it| !it.is_empty())
}
