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
        let name = command.get_program().to_string_lossy().into_owned();
        self.go_on(&name)?;
        let mut child = command
            .process_group(0)
            .stdin(input)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot run {name}"))?;
        let collected = self.collect(&mut child, &name);
        if collected.is_err() {
            end_group(&mut child);
        }
        collected
    }

    fn collect(&self, child: &mut Child, name: &str) -> Result<Output> {
        let pipes = [
            child.stdout.take().map(OwnedFd::from),
            child.stderr.take().map(OwnedFd::from),
        ];
        let mut pipes = pipes.map(|pipe| pipe.map(std::fs::File::from));
        let mut texts = [Vec::new(), Vec::new()];
        for pipe in pipes.iter().flatten() {
            rustix::io::ioctl_fionbio(pipe, true)?;
        }
        let mut pause = Duration::from_micros(100);
        loop {
            // Something that the program started may keep the pipes open after its end.
            let status = child.try_wait()?;
            for (pipe, text) in pipes.iter_mut().zip(&mut texts) {
                let share = |pipe: &mut std::fs::File| {
                    pipe.take(MAX_OUTPUT as u64).read_to_end(text).is_ok()
                };
                pipe.take_if(share);
                anyhow::ensure!(
                    text.len() < MAX_OUTPUT,
                    "{name} printed more than {} MiB",
                    MAX_OUTPUT >> 20
                );
            }
            if let Some(status) = status {
                let [stdout, stderr] = texts;
                return Ok(Output {
                    status,
                    stdout,
                    stderr,
                });
            }
            self.go_on(name)?;
            let mut open: Vec<PollFd> = pipes
                .iter()
                .flatten()
                .map(|pipe| PollFd::new(pipe, PollFlags::IN))
                .collect();
            let wait = if open.is_empty() { pause } else { GLANCE };
            if open.is_empty() {
                pause = (pause * 2).min(GLANCE);
            }
            // An interrupted wait is only a short one.
            let _ = rustix::event::poll(&mut open, Some(&Timespec::try_from(wait)?));
        }
    }
}

pub(super) fn end_group(child: &mut Child) {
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
