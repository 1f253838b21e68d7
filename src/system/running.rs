//! Learns from the processes that have a pane's terminal which agent runs there, where and how.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rustix::process::{Pid, getpgid};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::{OffLoop, find_program};
use crate::agent::{self, Profile, Profiles, Values};

const MOST_PROCESSES: usize = 64;
const LONGEST_SCRIPT: u64 = 64 << 10;

pub struct Process {
    pub pid: Pid,
    parent: Option<Pid>,
    pub command: Vec<String>,
    pub cwd: Option<PathBuf>,
    /// Empty where the system hides it.
    pub env: BTreeMap<String, String>,
    pub started: SystemTime,
}

pub struct RunningAgent {
    pub profile: Arc<Profile>,
    pub process: Process,
    /// How many words of its command are the program.
    pub program_words: usize,
    pub folder: PathBuf,
    pub values: Values,
}

/// What a process group was seen to be.
pub struct Sighting {
    pub group: Pid,
    pub leader_command: Vec<String>,
    pub leader_folder: Option<PathBuf>,
    pub agent: Option<RunningAgent>,
}

/// `private` is the pane's private folder, and `pane_env` stands in where the environment is hidden.
pub fn look(
    off_loop: &OffLoop,
    group: Pid,
    profiles: &Profiles,
    private: &Path,
    pane_env: &BTreeMap<String, String>,
) -> Option<Sighting> {
    let processes = describe(&members(group));
    let leader = processes.first()?;
    let (leader_command, leader_folder) = (leader.command.clone(), leader.cwd.clone());
    let agent = find_agent(processes, profiles).and_then(|(profile, mut process)| {
        if process.env.is_empty() {
            process.env.clone_from(pane_env);
        }
        let cwd = process.cwd.as_deref()?;
        let program_words = agent::program_words(&profile, &process.command, cwd, off_loop);
        let named = profile.launch.folder_in(&process.command[program_words..]);
        let moved = named.and_then(|folder| cwd.join(folder).canonicalize().ok());
        let folder = moved.unwrap_or_else(|| cwd.to_owned());
        let mut values = Values::new(&profile, &folder, &process.env, off_loop);
        values.set("pid", process.pid.as_raw_pid().to_string());
        // The private folder's files are this agent's only if it was told of them.
        let private = private.to_string_lossy();
        let told = (profile.launch.env.keys()).filter_map(|name| process.env.get(name));
        if told
            .chain(&process.command)
            .any(|it| it.contains(&*private))
        {
            values.set("dir", private);
        }
        Some(RunningAgent {
            profile,
            process,
            program_words,
            folder,
            values,
        })
    });
    Some(Sighting {
        group,
        leader_command,
        leader_folder,
        agent,
    })
}

/// The outermost agent, with the id and the folder of the process that its launchers hand over to.
fn find_agent(processes: Vec<Process>, profiles: &Profiles) -> Option<(Arc<Profile>, Process)> {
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

/// A group's leader and its descendants in the group, parents first.
fn members(group: Pid) -> Vec<Pid> {
    let everyone = (!Path::new("/proc/thread-self/children").exists()).then(parents);
    let mut members = vec![group];
    let mut next = 0;
    while let Some(&parent) = members.get(next).filter(|_| next < MOST_PROCESSES) {
        let children = match &everyone {
            Some(all) => (all.iter().filter(|(_, of)| *of == parent))
                .map(|(child, _)| *child)
                .collect(),
            None => listed_children(parent),
        };
        let in_group = |child: &Pid| getpgid(Some(*child)) == Ok(group);
        members.extend(children.into_iter().filter(in_group));
        next += 1;
    }
    members
}

fn listed_children(parent: Pid) -> Vec<Pid> {
    let threads = std::fs::read_dir(format!("/proc/{parent}/task"));
    let lists: String = (threads.into_iter().flatten().flatten())
        .filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok())
        .collect();
    let ids = lists.split_whitespace();
    ids.filter_map(|id| Pid::from_raw(id.parse().ok()?))
        .collect()
}

/// Every process with its parent.
fn parents() -> Vec<(Pid, Pid)> {
    let Ok(mut system) = System::new() else {
        return Vec::new();
    };
    let nothing = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, nothing);
    let processes = system.processes().values();
    processes
        .filter_map(|process| own_id(process.pid()).zip(own_id(process.parent()?)))
        .collect()
}

fn own_id(pid: sysinfo::Pid) -> Option<Pid> {
    Pid::from_raw(pid.as_u32().try_into().ok()?)
}

fn describe(pids: &[Pid]) -> Vec<Process> {
    let Ok(mut system) = System::new() else {
        return Vec::new();
    };
    let ids: Vec<_> = pids.iter().copied().map(super::processes::id).collect();
    let wanted = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_cmd(UpdateKind::Always)
        .with_cwd(UpdateKind::Always)
        .with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&ids), true, wanted);
    let describe = |id: &sysinfo::Pid| {
        let process = system.process(*id)?;
        let variables = process.environ().iter().filter_map(|entry| {
            let (name, value) = entry.to_str()?.split_once('=')?;
            Some((name.to_owned(), value.to_owned()))
        });
        let words = process.cmd().iter();
        Some(Process {
            pid: own_id(*id)?,
            parent: process.parent().and_then(own_id),
            command: words.map(|word| word.to_string_lossy().into()).collect(),
            cwd: (process
                .cwd()
                .filter(|it| it.to_str().is_some() && it.is_dir()))
            .map(Into::into),
            env: variables.collect(),
            started: SystemTime::UNIX_EPOCH + Duration::from_secs(process.start_time()),
        })
    };
    ids.iter().filter_map(describe).collect()
}

/// The files that a process has open for writing. Only Linux tells this without another program.
pub fn files_being_written(_: &OffLoop, pid: &str) -> Vec<PathBuf> {
    let descriptors = std::fs::read_dir(format!("/proc/{pid}/fd"));
    (descriptors.into_iter().flatten().flatten())
        // The permissions of the link are the mode in which the file was opened.
        .filter(|descriptor| {
            descriptor
                .metadata()
                .is_ok_and(|link| !link.permissions().readonly())
        })
        .filter_map(|descriptor| descriptor.path().read_link().ok())
        .collect()
}

/// The text of the script that a command runs, by itself or as a shell's first argument.
pub fn script_of(
    off_loop: &OffLoop,
    command: &[String],
    cwd: &Path,
    env: &BTreeMap<String, String>,
) -> Option<String> {
    let path = match command {
        [_, script, ..] if agent::is_shell(&command[..1]) => cwd.join(script),
        _ => find_program(off_loop, command.first()?, env.get("PATH"), cwd)?,
    };
    let about = path.metadata().ok()?;
    if !about.is_file() || about.len() > LONGEST_SCRIPT {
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
