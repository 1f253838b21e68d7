//! Finds an agent's version by running its program with `--version`.

use std::os::unix::fs::MetadataExt;
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};

use super::running::RunningAgent;
use super::{OffLoop, find_program};

/// The tolerance when a file's change time is compared with a process's start time, which the system
/// reports in whole seconds.
const START_TIME_TOLERANCE: Duration = Duration::from_secs(2);

/// Runs `program --version`, and returns the first word of the output that looks like a version number.
pub fn of_program(off_loop: &OffLoop, program: &mut Command) -> Option<String> {
    let stdout = off_loop.run(program.arg("--version")).ok()?.stdout;
    let is_version = |word: &&str| {
        word.starts_with(|c: char| c.is_ascii_digit())
            && word.contains('.')
            && word.len() <= 40
            && word.chars().all(|c| c.is_ascii_graphic())
    };
    let stdout = String::from_utf8_lossy(&stdout);
    let version = stdout.split_whitespace().find(is_version)?;
    Some(version.trim_end_matches('.').to_owned())
}

/// Returns the version of a running agent. Returns `None` if its program file has changed since it started,
/// because `--version` would then report a different version.
pub fn of_running(off_loop: &OffLoop, agent: &RunningAgent) -> Option<String> {
    let process = &agent.process;
    let (words, cwd) = (
        &process.command[..agent.program_words],
        process.cwd.as_ref()?,
    );
    let (program, arguments) = words.split_first()?;
    let program = find_program(off_loop, program, process.env.get("PATH"), cwd)?;
    let script = arguments.last().map(|script| cwd.join(script));
    let file = script.filter(|it| it.is_file()).unwrap_or(program.clone());
    let changed = Duration::from_secs(file.metadata().ok()?.ctime().try_into().ok()?);
    if UNIX_EPOCH + changed > process.started + START_TIME_TOLERANCE {
        return None;
    }
    let mut command = Command::new(program);
    command.args(arguments).current_dir(cwd);
    of_program(off_loop, command.env_clear().envs(&process.env))
}
