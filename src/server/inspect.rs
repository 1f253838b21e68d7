//! Helpers for commands that need no running server, such as inspecting profiles and installed agents.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::agent::{Profile, Profiles, Replay, read_labels};
use crate::config::Paths;
use crate::gate::{Gate, Process, ProcessPresence, Snapshot};
use crate::protocol::{InputState, Outcome, Status};
use crate::system::{OffLoop, agent_version, find_program, settings};

const VERSION_TIMEOUT: Duration = Duration::from_secs(20);

/// What `cuebar doctor` reports about one agent.
pub struct AgentInfo {
    pub title: String,
    pub program: String,
    /// The installed version, or `None` if the agent is not installed.
    pub release: Option<String>,
    /// The version that the agent's profile was tested with.
    pub tested: String,
    /// A description of where the agent's status is read from.
    pub source: String,
    /// The arguments, variables and settings that cuebar adds when it launches the agent.
    pub passed: Vec<String>,
}

/// Loads the shipped profiles and the user's own.
pub fn profiles(paths: &Paths) -> Profiles {
    settings::profiles(&OffLoop::without_loop(), &paths.config)
}

/// Looks up the user's own command that a cuebar hook replaced in the agent's settings.
pub fn own_command(note: &Path, input: &[u8]) -> Option<String> {
    crate::system::wrapped::own_command(&OffLoop::without_loop(), note, input)
}

/// Describes each agent that has a profile, except the demo. Their versions are queried in parallel.
pub fn agents(paths: &Paths) -> Vec<AgentInfo> {
    let (search, here) = (std::env::var("PATH").ok(), Path::new("."));
    let profiles = profiles(paths);
    let real = profiles.all().filter(|profile| profile.name != "demo");
    let env = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect();
    let describe = |profile: &Arc<Profile>| {
        let program = profile.programs.first()?.clone();
        let off_loop = OffLoop::new(VERSION_TIMEOUT, Default::default());
        let ask = |path| agent_version::of_program(&off_loop, &mut Command::new(path));
        let path = find_program(&off_loop, &program, search.as_ref(), here).filter(|_| {
            agent_version::is_installed_for(&off_loop, &profiles, profile, &program, here, &env)
        });
        Some(AgentInfo {
            title: profile.title.clone(),
            program,
            release: path.map(|path| ask(path).unwrap_or_else(|| "unknown".into())),
            tested: profile.tested_version.clone(),
            source: profile.status.source_description.clone(),
            passed: crate::agent::describe_additions(profile),
        })
    };
    std::thread::scope(|scope| {
        let asked: Vec<_> = real.map(|it| scope.spawn(|| describe(it))).collect();
        asked.into_iter().filter_map(|it| it.join().ok()?).collect()
    })
}

/// How a profile interpreted one labelled screen of a recording, and whether that matches the label.
#[derive(Debug)]
pub struct ScreenVerdict {
    pub name: String,
    pub status: Status,
    pub input: InputState,
    /// Whether the gate would let a cue in at this screen.
    pub opens: bool,
    /// Whether the status was compared with the label. False if the status comes from hooks or files that the
    /// recording lacks.
    pub status_judged: bool,
    /// How the interpretation differs from the label, or `None` if they match.
    pub fault: Option<String>,
}

/// Replays the recordings in `folder` with the profile `name`, and returns a verdict per labelled screen.
pub fn check_profile(paths: &Paths, name: &str, folder: &Path) -> Result<Vec<ScreenVerdict>> {
    let profiles = profiles(paths);
    ensure!(
        profiles.load_errors.is_empty(),
        "{}",
        profiles.load_errors.join("\n")
    );
    let (profile, start) = (profiles.find_by_name(name)?, crate::system::now());
    let process = Process {
        presence: ProcessPresence::Foreground,
        has_unread_input: false,
        output_count: 0,
        is_drawing_frame: false,
    };
    let mut playing: Option<(PathBuf, Replay)> = None;
    let judge = |label: &crate::agent::ExpectedState| {
        let recording = &label.recording;
        playing.take_if(|(path, replay)| path != recording || !replay.can_continue_to(label));
        let (_, replay) = match &mut playing {
            Some(playing) => playing,
            None => {
                let bytes = std::fs::read(recording)
                    .with_context(|| format!("cannot read {}", recording.display()))?;
                let replay = Replay::new(&profile, label, bytes, &OffLoop::without_loop(), start)?;
                playing.insert((recording.clone(), replay))
            }
        };
        let replayed = replay.play_to(label)?;
        let mut agent = replayed.agent;
        let rules = &profile.status;
        let needs_records = rules.bracketed_paste_means_idle
            || rules.event.iter().any(|rule| rule.status.is_some());
        let is_silent = rules.is_idle_at_first_input_box || agent.status == Status::Starting;
        // An exit is learned from the process, so no recording shows it.
        let status_judged = label.status != Status::Exited
            && (replayed.has_records
                || replayed.has_sent_osc_status
                || !needs_records && !is_silent);
        if !status_judged && is_silent && agent.status != Status::Working {
            agent.status = label.status;
        }
        let same_status =
            agent.status == label.status || agent.status.is_ready() && label.status.is_ready();
        let outcome = agent.turns.last.as_ref().map(|turn| turn.outcome);
        let word = |outcome: Option<Outcome>| outcome.map_or("none", Outcome::word);
        let snapshot = Snapshot {
            agent: &agent,
            process,
            now: replayed.now + Duration::from_secs(5),
        };
        let (opens, input) = (
            Gate::default()
                .conditions(snapshot)
                .iter()
                .all(|check| check.blocker.is_none()),
            agent.input.state(),
        );
        let fault = match label.may_write_cue {
            Some(false) if opens => Some("the gate opens, and must not".into()),
            Some(true) if !opens => Some("the gate stays shut, and should open".into()),
            _ if input != label.input => Some(format!(
                "the box is read as {input}, and is {}",
                label.input
            )),
            _ if status_judged && !same_status => Some(format!(
                "the status is read as {}, and is {}",
                agent.status, label.status
            )),
            _ => label
                .outcome
                .filter(|labelled| *labelled != outcome)
                .map(|labelled| {
                    format!(
                        "the outcome is read as {}, and is {}",
                        word(outcome),
                        word(labelled)
                    )
                }),
        };
        Ok(ScreenVerdict {
            name: label.name.clone(),
            status: agent.status,
            input,
            opens,
            status_judged,
            fault,
        })
    };
    read_labels(folder, &OffLoop::without_loop())?
        .iter()
        .map(judge)
        .collect()
}

/// Describes where the server with this process id was started, if that can be determined.
pub fn describe_origin(server: i32) -> Option<String> {
    let pid = rustix::process::Pid::from_raw(server.max(0))?;
    crate::system::processes::describe_origin(&OffLoop::without_loop(), pid)
}

/// Adds the variables of the user's login shell to `caller`. SSH runs a command without reading the shell
/// profile, and agents need what that sets, above all `PATH`. A profile that fails or is slow is skipped.
pub fn add_login_environment(caller: &mut crate::protocol::Caller) {
    let off_loop = OffLoop::new(Duration::from_secs(5), Default::default());
    let own = std::env::current_exe().unwrap_or_default();
    let mut shell = Command::new(caller.env.get("SHELL").map_or("/bin/sh", String::as_str));
    shell
        .args([
            "-i",
            "-l",
            "-c",
            "exec \"$CUEBAR_PROGRAM\" link --environment",
        ])
        .env("CUEBAR_PROGRAM", &own);
    let printed = off_loop
        .run(&mut shell)
        .map(|output| output.stdout)
        .unwrap_or_default();
    let mut lines = printed.rsplit(|byte| *byte == b'\n');
    let login = lines.find_map(|line| {
        serde_json::from_slice::<std::collections::BTreeMap<String, String>>(line).ok()
    });
    let mut login = login.unwrap_or_default();
    let paths = [login.remove("PATH"), caller.env.remove("PATH")];
    for (name, value) in login {
        if !name.starts_with("CUEBAR_") {
            caller.env.insert(name, value);
        }
    }
    caller.env.insert(
        "PATH".into(),
        paths.into_iter().flatten().collect::<Vec<_>>().join(":"),
    );
}

/// Kills the processes of a check whose server has exited.
pub fn end_check(session: i32, token: &str) {
    let session = rustix::process::Pid::from_raw(session.max(0));
    crate::system::check::end_processes(&OffLoop::without_loop(), session, token);
}

/// Returns the version of git, and what it is too old for.
pub fn git_version() -> String {
    let off_loop =
        crate::system::OffLoop::new(std::time::Duration::from_secs(5), Default::default());
    crate::git::describe_version(&crate::git::Git::new(&off_loop, "/"))
}
