//! Drives the real binary: a scratch home with its own server, commands, and terminals.

mod command;
mod home;
mod shop;
mod terminal;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use command::{Job, Outcome, json_lines};
pub use home::Home;
use rustix::process::{Pid, Signal};
pub use shop::TREE;
pub use terminal::{Terminal, mouse};

pub const CUEBAR: &str = env!("CARGO_BIN_EXE_cuebar");
/// Only a failing test waits this long.
const DEADLINE: Duration = Duration::from_secs(60);

/// Looks until `look` succeeds, and fails with its last complaint at the deadline.
#[track_caller]
pub fn eventually<T>(mut look: impl FnMut() -> Result<T, String>) -> T {
    let start = Instant::now();
    loop {
        match look() {
            Ok(found) => return found,
            Err(complaint) => assert!(start.elapsed() < DEADLINE, "timed out: {complaint}"),
        }
        let pause =
            (start.elapsed() / 10).clamp(Duration::from_millis(1), Duration::from_millis(50));
        std::thread::sleep(pause);
    }
}

#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(|| holds().then_some(()).ok_or_else(|| what.to_owned()));
}

/// For what settles on a value.
#[track_caller]
pub fn becomes<T, U>(mut look: impl FnMut() -> T, wanted: U)
where
    T: PartialEq<U> + std::fmt::Debug,
    U: std::fmt::Debug,
{
    eventually(|| match look() {
        found if found == wanted => Ok(()),
        found => Err(format!("found {found:?}, wanted {wanted:?}")),
    });
}

#[track_caller]
pub fn has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[track_caller]
pub fn lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{text}");
}

/// Says why a test does not run here. In CI, which must run them all, it fails the test.
#[track_caller]
pub fn skip(why: &str) {
    let in_ci = std::env::var("CI").is_ok_and(|value| value == "true");
    assert!(!in_ci, "a test may not be skipped in CI: {why}");
    let test = std::thread::current();
    // Unlike `eprintln!`, this shows when the test passes.
    let _ = writeln!(
        std::io::stderr(),
        "skipped {}: {why}",
        test.name().unwrap_or_default()
    );
}

pub fn installed(program: &str) -> Option<PathBuf> {
    which::which(program)
        .or_else(|_| which::which(Path::new("/usr/sbin").join(program)))
        .ok()
}

pub fn signal(pid: u32, signal: Signal) {
    let pid = Pid::from_raw(pid as i32).unwrap();
    rustix::process::kill_process(pid, signal).unwrap();
}

/// `None` once the process has gone and been reaped.
pub fn process<T>(pid: u32, about: impl FnOnce(&sysinfo::Process) -> T) -> Option<T> {
    let (pid, mut system) = (sysinfo::Pid::from_u32(pid), sysinfo::System::new().unwrap());
    system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[pid]), true);
    system.process(pid).map(about)
}

/// An orphan's zombie is left to an init that may never reap it.
pub fn runs(pid: u32) -> bool {
    process(pid, |found| {
        found.status() != sysinfo::ProcessStatus::Zombie
    }) == Some(true)
}

/// Keeps a process stopped, also if the test fails.
pub struct Frozen(u32);

pub fn freeze(pid: u32) -> Frozen {
    signal(pid, Signal::STOP);
    becomes(
        || process(pid, sysinfo::Process::status),
        Some(sysinfo::ProcessStatus::Stop),
    );
    Frozen(pid)
}

impl Drop for Frozen {
    fn drop(&mut self) {
        let _ = Pid::from_raw(self.0 as i32)
            .map(|pid| rustix::process::kill_process(pid, Signal::CONT));
    }
}
