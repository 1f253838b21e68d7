//! Inspects a pane's foreground process group, to find which agent is running, in which folder and with
//! which arguments.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rustix::process::{Pid, getpgid};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::{OffLoop, agent_version, find_program};
use crate::agent::{self, PlaceholderValues, Profile, Profiles};

/// The maximum number of processes in a group whose children are listed.
const MAX_PROCESSES: usize = 64;
/// The size of the largest file that is read as a wrapper script.
const MAX_SCRIPT_BYTES: u64 = 64 << 10;

/// A snapshot of a running process.
pub struct ProcessInfo {
    pub pid: Pid,
    parent: Option<Pid>,
    pub command: Vec<String>,
    pub cwd: Option<PathBuf>,
    /// The environment variables. Empty if the operating system does not reveal them.
    pub env: BTreeMap<String, String>,
    pub started: SystemTime,
}

/// An agent that was found running in a pane.
pub struct RunningAgent {
    pub profile: Arc<Profile>,
    pub process: ProcessInfo,
    /// How many leading words of the command line name the program, such as 2 for `node cli.js`.
    pub program_words: usize,
    /// The folder that the agent works in: the one that its arguments name, or else its working directory.
    pub folder: PathBuf,
    /// The values of the placeholders in the agent's profile, such as `{pid}`.
    pub values: PlaceholderValues,
}

/// The result of inspecting a process group: its leader, and the agent in it, if any.
pub struct ForegroundGroup {
    pub group: Pid,
    pub leader_command: Vec<String>,
    pub leader_folder: Option<PathBuf>,
    pub agent: Option<RunningAgent>,
}

/// Inspects a process group, and returns `None` if it has exited. `pane_folder` is the pane's private
/// folder. `pane_env` is used if the agent's own environment cannot be read.
pub fn inspect_group(
    off_loop: &OffLoop,
    group: Pid,
    profiles: &Profiles,
    pane_folder: &Path,
    pane_env: &BTreeMap<String, String>,
) -> Option<ForegroundGroup> {
    let processes = snapshot_processes(&group_members(group));
    let leader = processes.first()?;
    let (leader_command, leader_folder) = (leader.command.clone(), leader.cwd.clone());
    let agent = find_agent(processes, profiles).and_then(|(profile, mut process)| {
        if process.env.is_empty() {
            process.env.clone_from(pane_env);
        }
        let cwd = process.cwd.as_deref()?;
        let (command, env) = (&process.command, &process.env);
        let profile =
            agent_version::profile_for_installed(off_loop, profiles, &profile, command, cwd, env);
        if !profile.runs_interactively(command) {
            return None;
        }
        let program_words = agent::program_word_count(&profile, &process.command, cwd, off_loop);
        let named = profile
            .launch
            .folder_from_flags(&process.command[program_words..]);
        let moved = named.and_then(|folder| cwd.join(folder).canonicalize().ok());
        let folder = moved.unwrap_or_else(|| cwd.to_owned());
        let mut values = PlaceholderValues::new(&profile, &folder, &process.env, off_loop);
        values.set("pid", process.pid.as_raw_pid().to_string());
        // The files in the pane's folder belong to this agent only if its arguments or environment mention
        // that folder.
        let pane_folder = pane_folder.to_string_lossy();
        let launch_variables = (profile.launch.env.keys()).filter_map(|name| process.env.get(name));
        if launch_variables
            .chain(&process.command)
            .any(|it| it.contains(&*pane_folder))
        {
            values.set("dir", pane_folder);
        }
        Some(RunningAgent {
            profile,
            process,
            program_words,
            folder,
            values,
        })
    });
    Some(ForegroundGroup {
        group,
        leader_command,
        leader_folder,
        agent,
    })
}

/// Finds the outermost process that matches a profile. If that is a launcher whose child matches the same
/// profile, the result has the innermost such child's id and working directory.
fn find_agent(
    processes: Vec<ProcessInfo>,
    profiles: &Profiles,
) -> Option<(Arc<Profile>, ProcessInfo)> {
    let mut agents = processes
        .into_iter()
        .filter_map(|process| Some((profiles.for_process(&process.command)?, process)));
    let (profile, mut agent) = agents.next()?;
    for (other, process) in agents {
        if other.name == profile.name && process.parent == Some(agent.pid) {
            agent.pid = process.pid;
            agent.cwd = process.cwd;
        }
    }
    Some((profile, agent))
}

/// Lists a group's leader and its descendants in that group, parents first.
fn group_members(group: Pid) -> Vec<Pid> {
    let parent_pairs = (!Path::new("/proc/thread-self/children").exists()).then(all_parent_pairs);
    let mut members = vec![group];
    let mut next = 0;
    while next < MAX_PROCESSES
        && let Some(&parent) = members.get(next)
    {
        let children = match &parent_pairs {
            Some(all) => (all.iter().filter(|(_, of)| *of == parent))
                .map(|(child, _)| *child)
                .collect(),
            None => children_from_proc(parent),
        };
        let in_group = |child: &Pid| getpgid(Some(*child)) == Ok(group);
        members.extend(children.into_iter().filter(in_group));
        next += 1;
    }
    members
}

/// Reads a process's children from Linux's `/proc`.
fn children_from_proc(parent: Pid) -> Vec<Pid> {
    let threads = std::fs::read_dir(format!("/proc/{parent}/task"));
    let lists: String = (threads.into_iter().flatten().flatten())
        .filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok())
        .collect();
    let ids = lists.split_whitespace();
    ids.filter_map(|id| Pid::from_raw(id.parse().ok()?))
        .collect()
}

/// Lists every process as a pair of its id and its parent's id.
fn all_parent_pairs() -> Vec<(Pid, Pid)> {
    let Ok(mut system) = System::new() else {
        return Vec::new();
    };
    let nothing = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, nothing);
    let processes = system.processes().values();
    processes
        .filter_map(|process| to_rustix_pid(process.pid()).zip(to_rustix_pid(process.parent()?)))
        .collect()
}

/// Converts a sysinfo process id to rustix's type.
fn to_rustix_pid(pid: sysinfo::Pid) -> Option<Pid> {
    Pid::from_raw(pid.as_u32().try_into().ok()?)
}

/// Takes a snapshot of each of these processes that still exists.
fn snapshot_processes(pids: &[Pid]) -> Vec<ProcessInfo> {
    let Ok(mut system) = System::new() else {
        return Vec::new();
    };
    let ids: Vec<_> = pids.iter().copied().map(super::processes::id).collect();
    let refresh = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_cmd(UpdateKind::Always)
        .with_cwd(UpdateKind::Always)
        .with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&ids), true, refresh);
    let snapshot = |id: &sysinfo::Pid| {
        let process = system.process(*id)?;
        let variables = process.environ().iter().filter_map(|entry| {
            let (name, value) = entry.to_str()?.split_once('=')?;
            Some((name.to_owned(), value.to_owned()))
        });
        let words = process.cmd().iter();
        Some(ProcessInfo {
            pid: to_rustix_pid(*id)?,
            parent: process.parent().and_then(to_rustix_pid),
            command: words.map(|word| word.to_string_lossy().into()).collect(),
            cwd: (process
                .cwd()
                .filter(|it| it.to_str().is_some() && it.is_dir()))
            .map(Into::into),
            env: variables.collect(),
            started: SystemTime::UNIX_EPOCH + Duration::from_secs(process.start_time()),
        })
    };
    ids.iter().filter_map(snapshot).collect()
}

/// Lists the files that a process has open for writing. It reads `/proc`, so the list is empty on macOS.
pub fn files_being_written(_: &OffLoop, pid: &str) -> Vec<PathBuf> {
    let descriptors = std::fs::read_dir(format!("/proc/{pid}/fd"));
    (descriptors.into_iter().flatten().flatten())
        // The symlink's permissions show the mode in which the file was opened.
        .filter(|descriptor| {
            descriptor
                .metadata()
                .is_ok_and(|link| !link.permissions().readonly())
        })
        .filter_map(|descriptor| descriptor.path().read_link().ok())
        .collect()
}

/// Reads the script that a command runs, either directly or as a shell's first argument. Returns `None` if
/// the file is large or is not text.
pub fn read_script(
    off_loop: &OffLoop,
    command: &[String],
    cwd: &Path,
    env: &BTreeMap<String, String>,
) -> Option<String> {
    let path = match command {
        [_, script, ..] if agent::is_shell(&command[..1]) => cwd.join(script),
        _ => find_program(off_loop, command.first()?, env.get("PATH"), cwd)?,
    };
    let metadata = path.metadata().ok()?;
    if !metadata.is_file() || metadata.len() > MAX_SCRIPT_BYTES {
        return None;
    }
    std::fs::read_to_string(path).ok()
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_only_read_is_not_being_written() {
        let folder = tempfile::tempdir().unwrap();
        let [old, new] =
            ["old", "new"].map(|name| folder.path().canonicalize().unwrap().join(name));
        std::fs::write(&old, "").unwrap();
        let _open = (
            std::fs::File::open(&old).unwrap(),
            std::fs::File::create(&new).unwrap(),
        );
        let written = files_being_written(&OffLoop::without_loop(), "self");
        assert!(written.contains(&new) && !written.contains(&old));
    }
}
