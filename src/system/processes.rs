//! Looks at other processes, and ends all that belong to a pane.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::process::Pid;
use sysinfo::{
    Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind,
};

use super::OffLoop;

/// How long a program gets to end by itself at each step.
const GRACE: Duration = Duration::from_secs(2);

pub(super) fn id(pid: Pid) -> sysinfo::Pid {
    sysinfo::Pid::from_u32(pid.as_raw_pid() as u32)
}

fn details() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing()
        .without_tasks()
        .with_cmd(UpdateKind::Always)
}

/// Whether the main thread of this process or of a child in its group is running or ready to.
#[cfg(not(target_os = "macos"))]
pub fn is_computing(pid: Pid, group: Pid) -> bool {
    let read = |file: &str| {
        std::fs::read_to_string(format!("/proc/{pid}/task/{pid}/{file}")).unwrap_or_default()
    };
    let running = || {
        read("stat")
            .rsplit_once(") ")
            .is_some_and(|(_, fields)| fields.starts_with(['R', 'D']))
    };
    let in_child = |child: &str| {
        child
            .parse()
            .ok()
            .and_then(Pid::from_raw)
            .is_some_and(|child| is_computing(child, group))
    };
    rustix::process::getpgid(Some(pid)) == Ok(group)
        && (running() || read("children").split_whitespace().any(in_child))
}

/// Whether any thread in the group is running or ready to. macOS does not single out a main thread.
#[cfg(target_os = "macos")]
pub fn is_computing(_: Pid, group: Pid) -> bool {
    let mut members: [libc::pid_t; 64] = [0; 64];
    // SAFETY: the size is that of the buffer.
    unsafe {
        libc::proc_listpgrppids(
            group.as_raw_pid(),
            members.as_mut_ptr().cast(),
            size_of_val(&members) as i32,
        );
    }
    members.into_iter().take_while(|pid| *pid > 0).any(|pid| {
        // SAFETY: the structure holds only numbers, and the size is its own.
        unsafe {
            let mut task: libc::proc_taskinfo = std::mem::zeroed();
            let size = size_of_val(&task) as i32;
            let written =
                libc::proc_pidinfo(pid, libc::PROC_PIDTASKINFO, 0, (&raw mut task).cast(), size);
            written == size && task.pti_numrunning > 0
        }
    })
}

/// Where a process was started, as its environment tells: "over SSH", or "in" a terminal.
pub fn started_where(_: &OffLoop, pid: Pid) -> Option<String> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[id(pid)]),
        true,
        details().with_environ(UpdateKind::Always),
    );
    let environment = system.process(id(pid))?.environ();
    let variable = |name: &str| {
        let mut entries = environment.iter().filter_map(|entry| entry.to_str());
        entries.find_map(|entry| entry.strip_prefix(name)?.strip_prefix('='))
    };
    if variable("SSH_CONNECTION").is_some() {
        return Some("over SSH".into());
    }
    let terminal = variable("TERM_PROGRAM").or_else(|| variable("TERM"))?;
    Some(format!("in {terminal}"))
}

/// The processes of one run of a pane.
pub struct Family {
    /// The leader of its session, while that is known to be ours.
    pub leader: Option<Pid>,
    /// `NAME=value` in the environment, which also finds those that have left the session.
    pub marker: OsString,
    /// Arguments of processes that other panes use too.
    pub spared: Vec<String>,
    /// The agent was told to exit, and gets time to.
    pub asked: bool,
    /// Shells ignore SIGTERM, so a program that is no agent also gets a hangup.
    pub hang_up: bool,
}

/// Returns once all have ended, with the names of the servers that were left running.
pub fn end_families(_: &OffLoop, families: &[Family]) -> Vec<String> {
    let Ok(system) = System::new() else {
        for leader in families.iter().filter_map(|family| family.leader) {
            let _ = rustix::process::kill_process_group(leader, rustix::process::Signal::KILL);
        }
        return Vec::new();
    };
    let mut members = Members {
        system,
        families,
        known: BTreeMap::new(),
        servers: BTreeSet::new(),
    };
    members.gather();
    let was_asked = |pid| {
        families
            .iter()
            .any(|family| family.asked && family.leader.map(id) == Some(pid))
    };
    if members.alive().any(|(process, _)| was_asked(process.pid())) {
        members.wait(was_asked);
        members.gather();
    }
    for (process, family) in members.alive() {
        process.kill_with(Signal::Term);
        if family.hang_up {
            process.kill_with(Signal::Hangup);
        }
        process.kill_with(Signal::Continue);
    }
    members.wait(|_| true);
    // A process can fork between the look and the signal.
    for _ in 0..3 {
        members.gather();
        if members.alive().next().is_none() {
            break;
        }
        for (process, _) in members.alive() {
            process.kill_with(Signal::Kill);
        }
        members.wait(|_| true);
    }
    members.servers.into_iter().collect()
}

struct Members<'a> {
    system: System,
    families: &'a [Family],
    /// With their start times, since ids come round again.
    known: BTreeMap<(sysinfo::Pid, u64), &'a Family>,
    servers: BTreeSet<String>,
}

impl<'a> Members<'a> {
    fn gather(&mut self) {
        let wanted = details().with_environ(UpdateKind::Always);
        self.system
            .refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let is_not_us = |process: &&Process| process.pid().as_u32() != std::process::id();
        let owners: BTreeMap<sysinfo::Pid, &Family> = (self.system.processes().values())
            .filter_map(|process| Some((process.pid(), self.owner(process)?)))
            .collect();
        let listening = listening_sockets();
        let mut found = Vec::new();
        for process in self.system.processes().values().filter(is_not_us) {
            let lineage: Vec<&Process> = std::iter::successors(Some(process), |process| {
                self.system.process(process.parent()?)
            })
            .take_while(is_not_us)
            .take(256)
            .collect();
            // The oldest of the family in its line. Only a daemon's parent is a stranger.
            let Some(eldest) = lineage
                .iter()
                .rfind(|process| owners.contains_key(&process.pid()))
            else {
                continue;
            };
            let family = owners[&eldest.pid()];
            let is_daemon = eldest
                .parent()
                .is_none_or(|parent| parent.as_u32() != std::process::id())
                && eldest.session_id() != family.leader.map(id)
                && !self
                    .known
                    .contains_key(&(eldest.pid(), eldest.start_time()));
            if is_daemon && serves_others(eldest, &listening) {
                self.servers
                    .insert(eldest.name().to_string_lossy().into_owned());
            } else if !lineage.iter().any(|process| is_spared(process, family)) {
                found.push(((process.pid(), process.start_time()), family));
            }
        }
        self.known.extend(found);
    }

    fn owner(&self, process: &Process) -> Option<&'a Family> {
        let known = self.known.get(&(process.pid(), process.start_time()));
        let session = process.session_id();
        known.copied().or_else(|| {
            self.families.iter().find(|family| {
                family
                    .leader
                    .is_some_and(|leader| session == Some(id(leader)))
                    || process.environ().contains(&family.marker)
            })
        })
    }

    fn alive(&self) -> impl Iterator<Item = (&Process, &Family)> {
        self.known.iter().filter_map(|((pid, started), family)| {
            let process = self.system.process(*pid)?;
            let lives =
                process.start_time() == *started && process.status() != ProcessStatus::Zombie;
            lives.then_some((process, *family))
        })
    }

    fn wait(&mut self, for_whom: impl Fn(sysinfo::Pid) -> bool) {
        let pids: Vec<_> = self.known.keys().map(|(pid, _)| *pid).collect();
        let end = Instant::now() + GRACE;
        while Instant::now() < end && self.alive().any(|(process, _)| for_whom(process.pid())) {
            std::thread::sleep(Duration::from_millis(10));
            let nothing = ProcessRefreshKind::nothing().without_tasks();
            self.system
                .refresh_processes_specifics(ProcessesToUpdate::Some(&pids), true, nothing);
        }
    }
}

fn is_spared(process: &Process, family: &Family) -> bool {
    match process.cmd() {
        // Another server, started from this pane, has panes of its own.
        [program, word, ..] if word == "server" && Path::new(program).ends_with("cuebar") => true,
        words => words
            .iter()
            .any(|word| family.spared.iter().any(|mark| word == mark.as_str())),
    }
}

/// A daemon that listens on a named socket, as tmux, ssh-agent or a build cache does, is there for
/// programs outside the pane too. Only Linux lists sockets, so elsewhere a name has to do.
fn serves_others(process: &Process, listening: &BTreeSet<PathBuf>) -> bool {
    let name = process.name().to_string_lossy().to_lowercase();
    let descriptors = std::fs::read_dir(format!("/proc/{}/fd", process.pid()));
    let mut targets = descriptors
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|fd| fd.path().read_link().ok());
    ["tmux", "screen", "zellij", "ssh-agent", "gpg-agent"]
        .iter()
        .any(|server| name.split(':').next() == Some(server))
        || targets.any(|target| listening.contains(&target))
}

/// The Unix sockets with a path that take connections, as a descriptor's link names them.
fn listening_sockets() -> BTreeSet<PathBuf> {
    const LISTENS: &str = "00010000";
    let table = std::fs::read("/proc/net/unix").unwrap_or_default();
    let socket = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, _, LISTENS, _, _, inode, path, ..] if !path.starts_with('@') => {
            Some(format!("socket:[{inode}]").into())
        }
        _ => None,
    };
    String::from_utf8_lossy(&table)
        .lines()
        .filter_map(socket)
        .collect()
}

/// The names of what a shell runs besides the job that has its terminal.
pub fn other_jobs(_: &OffLoop, shell: Pid, foreground: Pid) -> Vec<String> {
    let Ok(mut system) = System::new() else {
        return Vec::new();
    };
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details());
    let is_job = |process: &&Process| {
        let group =
            || rustix::process::getpgid(Some(Pid::from_raw(process.pid().as_u32() as i32)?)).ok();
        process.parent() == Some(id(shell))
            && process.status() != ProcessStatus::Zombie
            && group().is_some_and(|group| group != foreground)
    };
    system
        .processes()
        .values()
        .filter(is_job)
        .map(|process| process.name().to_string_lossy().into_owned())
        .collect()
}
