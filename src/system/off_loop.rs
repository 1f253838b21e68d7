//! The leave to wait, and for how long.

use std::io::Read;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::protocol::Fault;

/// How often a running program's time limit is looked at.
const GLANCE: Duration = Duration::from_millis(25);
/// How long a program gets to remove its lock files.
const CLEAN_UP: Duration = Duration::from_millis(500);
const MAX_OUTPUT: usize = 256 << 20;

/// Proof that the caller is not on the server's loop, with its time limit.
pub struct OffLoop {
    limit: Duration,
    end: Instant,
    shutting_down: Arc<AtomicBool>,
}

pub struct Output {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl OffLoop {
    pub fn new(limit: Duration, shutting_down: Arc<AtomicBool>) -> Self {
        Self {
            limit,
            end: Instant::now() + limit,
            shutting_down,
        }
    }

    /// For a process that has no loop, or none yet.
    pub fn without_loop() -> Self {
        Self::new(Duration::from_secs(3600), Arc::default())
    }

    /// For a part of the work that gets less time than the whole.
    pub fn within(&self, limit: Duration) -> Self {
        Self::new(limit, Arc::clone(&self.shutting_down))
    }

    /// Fails once the time is up, or the server is shutting down.
    pub fn go_on(&self, what: &str) -> Result<(), Fault> {
        if self.shutting_down.load(Ordering::Relaxed) {
            return Err(Fault::ShuttingDown);
        }
        if Instant::now() >= self.end {
            return Err(Fault::TimedOut {
                what: what.to_owned(),
                seconds: self.limit.as_secs(),
            });
        }
        Ok(())
    }

    /// Runs a program to its end. At the time limit it is ended, with all that it started.
    pub fn run(&self, command: &mut Command) -> Result<Output> {
        self.run_on(command, Stdio::null())
    }

    /// As [`Self::run`], with this for its input.
    pub fn run_on(&self, command: &mut Command, input: Stdio) -> Result<Output> {
        self.run_keeping(command, input, Keep::All)
    }

    /// As [`Self::run_on`], with a choice of how much of its output is kept.
    pub fn run_keeping(&self, command: &mut Command, input: Stdio, keep: Keep) -> Result<Output> {
        let name = command.get_program().to_string_lossy().into_owned();
        self.go_on(&name)?;
        let mut child = command
            .process_group(0)
            .stdin(input)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot run {name}"))?;
        let mut pipes = [
            Pipe::new(child.stdout.take().map(OwnedFd::from), keep),
            Pipe::new(child.stderr.take().map(OwnedFd::from), keep),
        ];
        let status = collect(&mut child, &mut pipes, || Ok(self.go_on(&name)?));
        if status.is_err() {
            end_group(&mut child);
        }
        let [stdout, stderr] = pipes.map(|pipe| pipe.bytes);
        Ok(Output {
            status: status?,
            stdout,
            stderr,
        })
    }
}

/// How much of a program's output is kept.
#[derive(Clone, Copy)]
pub enum Keep {
    /// More than 256 MiB is an error.
    All,
    /// Only this many bytes at its end.
    Last(usize),
}

/// One output of a child process, and what has been read from it.
pub(super) struct Pipe {
    /// `None` once it has closed.
    file: Option<std::fs::File>,
    keep: Keep,
    pub bytes: Vec<u8>,
    /// Whether bytes were dropped from the start.
    pub is_cut: bool,
}

impl Pipe {
    pub fn new(descriptor: Option<OwnedFd>, keep: Keep) -> Self {
        Self {
            file: descriptor.map(Into::into),
            keep,
            bytes: Vec::new(),
            is_cut: false,
        }
    }

    /// Reads what has come so far, up to a share that a flood cannot make endless.
    fn read(&mut self) -> Result<()> {
        const SHARE: u64 = 4 << 20;
        let bytes = &mut self.bytes;
        self.file.take_if(|file| {
            file.take(SHARE)
                .read_to_end(bytes)
                .is_ok_and(|count| (count as u64) < SHARE)
        });
        match self.keep {
            Keep::All => anyhow::ensure!(
                bytes.len() < MAX_OUTPUT,
                "a program printed more than {} MiB",
                MAX_OUTPUT >> 20
            ),
            Keep::Last(count) => {
                self.is_cut |= bytes.drain(..bytes.len().saturating_sub(count)).len() > 0
            }
        }
        Ok(())
    }
}

/// Reads a child's pipes until it exits, or until `go_on` fails. The child may then still run.
pub(super) fn collect(
    child: &mut Child,
    pipes: &mut [Pipe],
    go_on: impl Fn() -> Result<()>,
) -> Result<ExitStatus> {
    for file in pipes.iter().filter_map(|pipe| pipe.file.as_ref()) {
        rustix::io::ioctl_fionbio(file, true)?;
    }
    let mut pause = Duration::from_micros(100);
    loop {
        // Something that the program started may keep the pipes open after its end.
        let status = child.try_wait()?;
        pipes.iter_mut().try_for_each(Pipe::read)?;
        if let Some(status) = status {
            return Ok(status);
        }
        go_on()?;
        let files = pipes.iter().filter_map(|pipe| pipe.file.as_ref());
        let mut open: Vec<PollFd> = files.map(|file| PollFd::new(file, PollFlags::IN)).collect();
        let wait = if open.is_empty() { pause } else { GLANCE };
        if open.is_empty() {
            pause = (pause * 2).min(GLANCE);
        }
        // An interrupted wait is only a short one.
        let _ = rustix::event::poll(&mut open, Some(&Timespec::try_from(wait)?));
    }
}

fn end_group(child: &mut Child) {
    let group = Pid::from_child(child);
    // These fail only if the group has gone already.
    let _ = kill_process_group(group, Signal::TERM);
    let end = Instant::now() + CLEAN_UP;
    while Instant::now() < end && matches!(child.try_wait(), Ok(None)) {
        std::thread::sleep(GLANCE);
    }
    let _ = kill_process_group(group, Signal::KILL);
    let _ = child.wait();
}
