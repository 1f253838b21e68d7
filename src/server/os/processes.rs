//! Looks at other processes, and ends all that belong to a pane.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::process::Pid;
use sysinfo::{
    Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind,
};

/// How long a program gets to end by itself at each step.
const GRACE: Duration = Duration::from_secs(2);

fn id(pid: Pid) -> sysinfo::Pid {
    sysinfo::Pid::from_u32(pid.as_raw_pid() as u32)
}

fn details() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing()
        .without_tasks()
        .with_cmd(UpdateKind::Always)
}

/// A process's command line and folder.
pub fn describe(pid: Pid) -> Option<(Vec<String>, Option<PathBuf>)> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[id(pid)]),
        true,
        details().with_cwd(UpdateKind::Always),
    );
    let process = system.process(id(pid))?;
    Some((
        process
            .cmd()
            .iter()
            .map(|word| word.to_string_lossy().into_owned())
            .collect(),
        process.cwd().map(Into::into),
    ))
}

/// Whether the main thread of this process or of a child in its group is running or ready to.
/// Only Linux tells this cheaply enough, so elsewhere the answer is no.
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

/// The processes of one run of a pane.
pub struct Family {
    /// The leader of its session, while that is known to be ours.
    pub leader: Option<Pid>,
    /// `NAME=value` in the environment, which also finds those that have left the session.
    pub marker: OsString,
    /// Arguments of processes that other panes use too.
    pub spared: Vec<String>,
}

impl Family {
    /// Blocks until all have ended. `asked` says that the agent was told to exit. Shells ignore
    /// SIGTERM, so a program that is no agent also gets a hangup.
    pub fn end(&self, asked: bool, hang_up: bool) {
        let Ok(system) = System::new() else {
            let _ = self.leader.map(|leader| {
                rustix::process::kill_process_group(leader, rustix::process::Signal::KILL)
            });
            return;
        };
        let mut members = Members {
            system,
            known: BTreeSet::new(),
        };
        members.gather(self);
        if asked {
            members.wait(|pid| self.leader.map(id) == Some(pid));
        }
        members.gather(self);
        members.signal(Signal::Term);
        if hang_up {
            members.signal(Signal::Hangup);
        }
        members.signal(Signal::Continue);
        members.wait(|_| true);
        // A process can fork between the look and the signal.
        for _ in 0..5 {
            members.gather(self);
            if members.alive().next().is_none() {
                break;
            }
            members.signal(Signal::Kill);
            members.wait(|_| true);
        }
    }
}

struct Members {
    system: System,
    /// With their start times, since ids come round again.
    known: BTreeSet<(sysinfo::Pid, u64)>,
}

impl Members {
    fn gather(&mut self, family: &Family) {
        self.system.refresh_processes_specifics(
            ProcessesToUpdate::All,
            true,
            details().with_environ(UpdateKind::Always),
        );
        let spared = |process: &Process| match process.cmd() {
            // Another server, started from this pane, has panes of its own.
            [program, word] if word == "server" && Path::new(program).ends_with("cuebar") => true,
            words => words
                .iter()
                .any(|word| family.spared.iter().any(|mark| word == mark.as_str())),
        };
        let lineage = |process| {
            std::iter::successors(Some(process), |process: &&Process| {
                self.system.process(process.parent()?)
            })
            .take_while(|process| process.pid().as_u32() != std::process::id())
            .take(256)
        };
        let ours = |process: &Process| {
            self.known.contains(&(process.pid(), process.start_time()))
                || process.environ().contains(&family.marker)
                || family
                    .leader
                    .is_some_and(|leader| process.session_id() == Some(id(leader)))
        };
        let all = self
            .system
            .processes()
            .values()
            .filter(|process| process.pid().as_u32() != std::process::id());
        let found: Vec<_> = all
            .filter(|process| lineage(*process).any(ours) && !lineage(*process).any(spared))
            .map(|process| (process.pid(), process.start_time()))
            .collect();
        self.known.extend(found);
    }

    fn alive(&self) -> impl Iterator<Item = &Process> {
        let same = |(pid, started): &(sysinfo::Pid, u64)| {
            self.system
                .process(*pid)
                .filter(|process| process.start_time() == *started)
        };
        self.known
            .iter()
            .filter_map(same)
            .filter(|process| process.status() != ProcessStatus::Zombie)
    }

    fn signal(&self, signal: Signal) {
        for process in self.alive() {
            process.kill_with(signal);
        }
    }

    fn wait(&mut self, for_whom: impl Fn(sysinfo::Pid) -> bool) {
        let pids: Vec<_> = self.known.iter().map(|(pid, _)| *pid).collect();
        let end = Instant::now() + GRACE;
        while Instant::now() < end && self.alive().any(|process| for_whom(process.pid())) {
            std::thread::sleep(Duration::from_millis(10));
            self.system.refresh_processes_specifics(
                ProcessesToUpdate::Some(&pids),
                true,
                ProcessRefreshKind::nothing().without_tasks(),
            );
        }
    }
}
