//! Inspects other processes, and terminates all the processes of a pane or a check.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::process::Pid;
use sysinfo::{
    Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind,
};

use super::OffLoop;

/// How long processes get to exit after each step: the request to exit, SIGTERM and SIGKILL.
const EXIT_GRACE: Duration = Duration::from_secs(2);

/// Converts a rustix process id to sysinfo's type.
pub(super) fn id(pid: Pid) -> sysinfo::Pid {
    sysinfo::Pid::from_u32(pid.as_raw_pid() as u32)
}

/// Returns the sysinfo options that refresh each process's command line, and skip its threads.
fn command_line_refresh() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing()
        .without_tasks()
        .with_cmd(UpdateKind::Always)
}

/// Whether the main thread of this process, or of a descendant in `group`, is runnable or waiting for the
/// disk.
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

/// Whether any thread in the process group is runnable. macOS does not report the main thread separately.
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

/// Whether a descendant of this process is outside `group`, as a command is that an agent runs on a
/// terminal of its own.
pub fn has_descendant_outside(pid: Pid, group: Pid) -> bool {
    main_thread_children(pid).into_iter().any(|child| {
        rustix::process::getpgid(Some(child))
            .is_ok_and(|own| own != group || has_descendant_outside(child, group))
    })
}

#[cfg(not(target_os = "macos"))]
fn main_thread_children(pid: Pid) -> Vec<Pid> {
    let list = std::fs::read_to_string(format!("/proc/{pid}/task/{pid}/children"));
    (list.unwrap_or_default().split_whitespace())
        .filter_map(|child| Pid::from_raw(child.parse().ok()?))
        .collect()
}

/// macOS lists the children of all threads together.
#[cfg(target_os = "macos")]
fn main_thread_children(pid: Pid) -> Vec<Pid> {
    let mut children: [libc::pid_t; 64] = [0; 64];
    // SAFETY: the size is that of the buffer.
    unsafe {
        libc::proc_listchildpids(
            pid.as_raw_pid(),
            children.as_mut_ptr().cast(),
            size_of_val(&children) as i32,
        );
    }
    children.into_iter().map_while(Pid::from_raw).collect()
}

/// Describes where a process was started, from its environment: "over SSH", or "in" and a terminal's name.
pub fn describe_origin(_: &OffLoop, pid: Pid) -> Option<String> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[id(pid)]),
        true,
        command_line_refresh().with_environ(UpdateKind::Always),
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

/// Identifies the processes of one run of a pane or a check, and says how to terminate them.
pub struct ProcessSet {
    /// The session leader, or `None` if its id may no longer be ours.
    pub leader: Option<Pid>,
    /// The `NAME=value` entry that the processes have in their environment. It also finds those that have
    /// left the session.
    pub marker: OsString,
    /// Command-line arguments that mark a process as shared with other panes. Such a process and its
    /// descendants are left running.
    pub spared: Vec<String>,
    /// Whether the agent has been asked to exit, and so gets time to do that before any signal is sent.
    pub asked: bool,
    /// Whether to send SIGHUP along with SIGTERM. Interactive shells ignore SIGTERM.
    pub hang_up: bool,
}

/// Terminates the processes of `families` with SIGTERM and then SIGKILL, and waits for them to exit.
/// Returns the names of the shared daemons, such as tmux, that were left running.
pub fn terminate_process_sets(_: &OffLoop, families: &[ProcessSet]) -> Vec<String> {
    let Ok(system) = System::new() else {
        for leader in families.iter().filter_map(|family| family.leader) {
            let _ = rustix::process::kill_process_group(leader, rustix::process::Signal::KILL);
        }
        return Vec::new();
    };
    let mut tracker = ProcessTracker {
        system,
        families,
        known: BTreeMap::new(),
        shared_daemons: BTreeSet::new(),
    };
    tracker.scan();
    let was_asked = |pid| {
        families
            .iter()
            .any(|family| family.asked && family.leader.map(id) == Some(pid))
    };
    if tracker.alive().any(|(process, _)| was_asked(process.pid())) {
        tracker.wait_for_exit(was_asked);
        tracker.scan();
    }
    for (process, family) in tracker.alive() {
        process.kill_with(Signal::Term);
        if family.hang_up {
            process.kill_with(Signal::Hangup);
        }
        process.kill_with(Signal::Continue);
    }
    tracker.wait_for_exit(|_| true);
    // Repeat, because a process can fork between the scan and the signal.
    for _ in 0..3 {
        tracker.scan();
        if tracker.alive().next().is_none() {
            break;
        }
        for (process, _) in tracker.alive() {
            process.kill_with(Signal::Kill);
        }
        tracker.wait_for_exit(|_| true);
    }
    tracker.shared_daemons.into_iter().collect()
}

/// Tracks which processes belong to the families that are being terminated.
struct ProcessTracker<'a> {
    system: System,
    families: &'a [ProcessSet],
    /// The family of each process found so far. The key includes the start time, because process ids are
    /// reused.
    known: BTreeMap<(sysinfo::Pid, u64), &'a ProcessSet>,
    /// The names of the daemons that are left running because other programs use them.
    shared_daemons: BTreeSet<String>,
}

impl<'a> ProcessTracker<'a> {
    /// Scans all processes, and records those that belong to a family or descend from a member.
    fn scan(&mut self) {
        let wanted = command_line_refresh().with_environ(UpdateKind::Always);
        self.system
            .refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let is_not_us = |process: &&Process| process.pid().as_u32() != std::process::id();
        let owners: BTreeMap<sysinfo::Pid, &ProcessSet> = (self.system.processes().values())
            .filter_map(|process| Some((process.pid(), self.family_of(process)?)))
            .collect();
        let listening = listening_sockets();
        let mut found = Vec::new();
        for process in self.system.processes().values().filter(is_not_us) {
            let ancestors: Vec<&Process> = std::iter::successors(Some(process), |process| {
                self.system.process(process.parent()?)
            })
            .take_while(is_not_us)
            .take(256)
            .collect();
            // Find the topmost ancestor that belongs to a family. If it has detached from both this server
            // and the family's session, it is a daemon.
            let Some(topmost) = ancestors
                .iter()
                .rfind(|process| owners.contains_key(&process.pid()))
            else {
                continue;
            };
            let family = owners[&topmost.pid()];
            let is_daemon = topmost
                .parent()
                .is_none_or(|parent| parent.as_u32() != std::process::id())
                && topmost.session_id() != family.leader.map(id)
                && !self
                    .known
                    .contains_key(&(topmost.pid(), topmost.start_time()));
            if is_daemon && is_shared_daemon(topmost, &listening) {
                self.shared_daemons
                    .insert(topmost.name().to_string_lossy().into_owned());
            } else if !ancestors.iter().any(|process| is_spared(process, family)) {
                found.push(((process.pid(), process.start_time()), family));
            }
        }
        self.known.extend(found);
    }

    /// Returns the family that a process belongs to, by an earlier scan, its session or its environment.
    fn family_of(&self, process: &Process) -> Option<&'a ProcessSet> {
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

    /// Returns the recorded processes that were still running at the last refresh.
    fn alive(&self) -> impl Iterator<Item = (&Process, &ProcessSet)> {
        self.known.iter().filter_map(|((pid, started), family)| {
            let process = self.system.process(*pid)?;
            let is_alive =
                process.start_time() == *started && process.status() != ProcessStatus::Zombie;
            is_alive.then_some((process, *family))
        })
    }

    /// Waits, for at most [`EXIT_GRACE`], until the processes that `is_awaited` selects have exited.
    fn wait_for_exit(&mut self, is_awaited: impl Fn(sysinfo::Pid) -> bool) {
        let pids: Vec<_> = self.known.keys().map(|(pid, _)| *pid).collect();
        let deadline = Instant::now() + EXIT_GRACE;
        while Instant::now() < deadline
            && self.alive().any(|(process, _)| is_awaited(process.pid()))
        {
            std::thread::sleep(Duration::from_millis(10));
            let nothing = ProcessRefreshKind::nothing().without_tasks();
            self.system
                .refresh_processes_specifics(ProcessesToUpdate::Some(&pids), true, nothing);
        }
    }
}

/// Whether a process must be left running, because it is another cuebar server or is shared with other
/// panes.
fn is_spared(process: &Process, family: &ProcessSet) -> bool {
    match process.cmd() {
        // Another server, started from this pane, has panes of its own.
        [program, word, ..] if word == "server" && Path::new(program).ends_with("cuebar") => true,
        words => words
            .iter()
            .any(|word| family.spared.iter().any(|mark| word == mark.as_str())),
    }
}

/// Whether a daemon also serves programs outside the pane, as tmux, ssh-agent or a build cache does. That
/// is assumed if it has a well-known name, or on Linux, if it listens on a Unix socket with a path.
fn is_shared_daemon(process: &Process, listening: &BTreeSet<PathBuf>) -> bool {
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

/// Lists the listening Unix sockets that have a path, as `socket:[INODE]`, the form of the links in
/// `/proc/PID/fd`.
fn listening_sockets() -> BTreeSet<PathBuf> {
    const LISTENING_FLAGS: &str = "00010000";
    let table = std::fs::read("/proc/net/unix").unwrap_or_default();
    let socket = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, _, LISTENING_FLAGS, _, _, inode, path, ..] if !path.starts_with('@') => {
            Some(format!("socket:[{inode}]").into())
        }
        _ => None,
    };
    String::from_utf8_lossy(&table)
        .lines()
        .filter_map(socket)
        .collect()
}

/// Returns the names of a shell's background and stopped jobs: its children outside the `foreground` group.
pub fn background_jobs(_: &OffLoop, shell: Pid, foreground: Pid) -> Vec<String> {
    let Ok(mut system) = System::new() else {
        return Vec::new();
    };
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, command_line_refresh());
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
