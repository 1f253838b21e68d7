//! Finds an agent's version by running its program with `--version`, and the profile for that version.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use super::running::RunningAgent;
use super::{OffLoop, find_program};
use crate::agent::{Profile, Profiles, major_version};

/// The tolerance when a file's change time is compared with a process's start time, which the system
/// reports in whole seconds.
const START_TIME_TOLERANCE: Duration = Duration::from_secs(2);

const VERSION_MAX_AGE: Duration = Duration::from_secs(60);
/// Less than a launch may take, so that a program which hangs here still starts.
const VERSION_TIMEOUT: Duration = Duration::from_secs(8);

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
    let version = stdout
        .split_whitespace()
        .map(|word| word.trim_start_matches('v'))
        .find(is_version)?;
    Some(version.trim_end_matches('.').to_owned())
}

/// As [`of_program`], but an answer is used again for a minute. A version manager's shim can answer
/// differently in each folder.
fn recent_version(
    off_loop: &OffLoop,
    program: &Path,
    cwd: &Path,
    env: &BTreeMap<String, String>,
) -> Option<String> {
    type Key = (super::FileStamp, std::path::PathBuf);
    static ANSWERS: std::sync::Mutex<Vec<(Key, std::time::Instant, Option<String>)>> =
        std::sync::Mutex::new(Vec::new());
    let key = (
        super::FileStamp::of(off_loop, program.into()),
        cwd.to_owned(),
    );
    let mut answers = ANSWERS.lock().ok()?;
    answers.retain(|(_, asked, _)| asked.elapsed() < VERSION_MAX_AGE);
    if let Some((.., version)) = answers.iter().find(|it| it.0 == key) {
        return version.clone();
    }
    drop(answers);
    let version = of_program(
        &off_loop.with_timeout(VERSION_TIMEOUT),
        Command::new(program).current_dir(cwd).env_clear().envs(env),
    );
    if version.is_some() {
        ANSWERS
            .lock()
            .ok()?
            .push((key, std::time::Instant::now(), version.clone()));
    }
    version
}

/// Chooses among the profiles for several major versions of one program, as OpenCode has. `profile` is the
/// one that was recognised in `command`, and it stands if the version cannot be learned.
///
/// The package that the program's file belongs to decides. Only a program outside any is run.
pub fn profile_for_installed(
    off_loop: &OffLoop,
    profiles: &Profiles,
    profile: &Arc<Profile>,
    command: &[String],
    cwd: &Path,
    env: &BTreeMap<String, String>,
) -> Arc<Profile> {
    let choose = || {
        let word = &command[profile.program_index(command)?];
        let mut candidates: Vec<_> = profiles.other_versions(profile, word).collect();
        if candidates.is_empty() {
            return None;
        }
        candidates.push(profile);
        let program = find_program(off_loop, word, env.get("PATH"), cwd)?;
        let file = program.canonicalize().ok()?;
        let holds_file = |package: &String| {
            let folder = Path::new("node_modules").join(package);
            file.ancestors().any(|parent| parent.ends_with(&folder))
        };
        if let Some(owner) = (candidates.iter()).find(|it| it.packages.iter().any(holds_file)) {
            return Some(*owner);
        }
        let version = recent_version(off_loop, &program, cwd, env)?;
        let installed = major_version(&version);
        let made_for = |it: &&Arc<Profile>| major_version(&it.tested_version);
        (candidates.into_iter())
            .filter(|it| made_for(it) <= installed)
            .max_by_key(made_for)
    };
    Arc::clone(choose().unwrap_or(profile))
}

/// Whether `program` is on the search path in a version that `profile` is the right one for.
pub fn is_installed_for(
    off_loop: &OffLoop,
    profiles: &Profiles,
    profile: &Arc<Profile>,
    program: &str,
    cwd: &Path,
    env: &BTreeMap<String, String>,
) -> bool {
    let command = [program.to_owned()];
    find_program(off_loop, program, env.get("PATH"), cwd).is_some()
        && profile_for_installed(off_loop, profiles, profile, &command, cwd, env).name
            == profile.name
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
