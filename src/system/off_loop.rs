//! [`OffLoop`], the token that allows blocking calls, and running child processes within its deadline.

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

/// The longest interval between checks of a running child's exit status and deadline.
const POLL_INTERVAL: Duration = Duration::from_millis(25);
/// How long a child gets between SIGTERM and SIGKILL, so that it can remove its lock files.
const TERMINATION_GRACE: Duration = Duration::from_millis(500);
/// The limit on the bytes collected from one pipe with [`OutputLimit::All`].
const MAX_OUTPUT_BYTES: usize = 256 << 20;

/// A token that allows blocking calls, with their deadline. Functions that may block take one, which keeps
/// them off the server's event loop.
pub struct OffLoop {
    /// The total time allowed, for the error message.
    timeout: Duration,
    deadline: Instant,
    /// Set when the server shuts down, which cancels the work before its deadline.
    shutting_down: Arc<AtomicBool>,
}

/// The exit status and captured output of a child process.
pub struct Output {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl OffLoop {
    /// Creates a token whose deadline is `timeout` from now.
    pub fn new(timeout: Duration, shutting_down: Arc<AtomicBool>) -> Self {
        Self {
            timeout,
            deadline: Instant::now() + timeout,
            shutting_down,
        }
    }

    /// Creates a token with a one-hour deadline, for code that runs where there is no event loop to block.
    pub fn without_loop() -> Self {
        Self::new(Duration::from_secs(3600), Arc::default())
    }

    /// Creates a token for one part of the work, with its own deadline `timeout` from now.
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self::new(timeout, Arc::clone(&self.shutting_down))
    }

    /// Fails if the deadline has passed or the server is shutting down. `what` names the work in the error.
    pub fn check_deadline(&self, what: &str) -> Result<(), Fault> {
        if self.shutting_down.load(Ordering::Relaxed) {
            return Err(Fault::ShuttingDown);
        }
        if Instant::now() >= self.deadline {
            return Err(Fault::TimedOut {
                what: what.to_owned(),
                seconds: self.timeout.as_secs(),
            });
        }
        Ok(())
    }

    /// Runs a program with no input, and captures its output. At the deadline, kills its process group.
    pub fn run(&self, command: &mut Command) -> Result<Output> {
        self.run_with_input(command, Stdio::null())
    }

    /// Like [`Self::run`], with `input` as the program's standard input.
    pub fn run_with_input(&self, command: &mut Command, input: Stdio) -> Result<Output> {
        self.run_with_output_limit(command, input, OutputLimit::All)
    }

    /// Like [`Self::run_with_input`], with a choice of how much output to keep.
    pub fn run_with_output_limit(
        &self,
        command: &mut Command,
        input: Stdio,
        keep: OutputLimit,
    ) -> Result<Output> {
        let name = command.get_program().to_string_lossy().into_owned();
        self.check_deadline(&name)?;
        let mut child = command
            .process_group(0)
            .stdin(input)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot run {name}"))?;
        let mut pipes = [
            OutputPipe::new(child.stdout.take().map(OwnedFd::from), keep),
            OutputPipe::new(child.stderr.take().map(OwnedFd::from), keep),
        ];
        let status = read_until_exit(&mut child, &mut pipes, || Ok(self.check_deadline(&name)?));
        if status.is_err() {
            terminate_process_group(&mut child);
        }
        let [stdout, stderr] = pipes.map(|pipe| pipe.bytes);
        Ok(Output {
            status: status?,
            stdout,
            stderr,
        })
    }
}

/// How much of a child's output to keep.
#[derive(Clone, Copy)]
pub enum OutputLimit {
    /// Keep all output, and fail if it reaches 256 MiB.
    All,
    /// Keep only the last this many bytes.
    Last(usize),
}

/// An output pipe of a child process, with the bytes read from it so far.
pub(super) struct OutputPipe {
    /// The read end of the pipe, or `None` after end of file.
    file: Option<std::fs::File>,
    keep: OutputLimit,
    pub bytes: Vec<u8>,
    /// Whether earlier bytes were discarded because of [`OutputLimit::Last`].
    pub is_truncated: bool,
}

impl OutputPipe {
    pub fn new(descriptor: Option<OwnedFd>, keep: OutputLimit) -> Self {
        Self {
            file: descriptor.map(Into::into),
            keep,
            bytes: Vec::new(),
            is_truncated: false,
        }
    }

    /// Reads the bytes that are available. One call reads a bounded amount, so that a child that never
    /// stops writing cannot delay the deadline check.
    fn read(&mut self) -> Result<()> {
        const MAX_BYTES_PER_READ: u64 = 4 << 20;
        let bytes = &mut self.bytes;
        self.file.take_if(|file| {
            file.take(MAX_BYTES_PER_READ)
                .read_to_end(bytes)
                .is_ok_and(|count| (count as u64) < MAX_BYTES_PER_READ)
        });
        match self.keep {
            OutputLimit::All => anyhow::ensure!(
                bytes.len() < MAX_OUTPUT_BYTES,
                "a program printed more than {} MiB",
                MAX_OUTPUT_BYTES >> 20
            ),
            OutputLimit::Last(count) => {
                self.is_truncated |= bytes.drain(..bytes.len().saturating_sub(count)).len() > 0
            }
        }
        Ok(())
    }
}

/// Reads a child's pipes until the child exits or `keep_waiting` fails. After a failure, the child may
/// still be running.
pub(super) fn read_until_exit(
    child: &mut Child,
    pipes: &mut [OutputPipe],
    keep_waiting: impl Fn() -> Result<()>,
) -> Result<ExitStatus> {
    for file in pipes.iter().filter_map(|pipe| pipe.file.as_ref()) {
        rustix::io::ioctl_fionbio(file, true)?;
    }
    let mut backoff = Duration::from_micros(100);
    loop {
        // Wait for the exit and not for end of file, because a grandchild may keep the pipes open.
        let status = child.try_wait()?;
        pipes.iter_mut().try_for_each(OutputPipe::read)?;
        if let Some(status) = status {
            return Ok(status);
        }
        keep_waiting()?;
        let files = pipes.iter().filter_map(|pipe| pipe.file.as_ref());
        let mut open: Vec<PollFd> = files.map(|file| PollFd::new(file, PollFlags::IN)).collect();
        let wait = if open.is_empty() {
            backoff
        } else {
            POLL_INTERVAL
        };
        if open.is_empty() {
            backoff = (backoff * 2).min(POLL_INTERVAL);
        }
        // An interrupted poll is harmless, because the loop polls again.
        let _ = rustix::event::poll(&mut open, Some(&Timespec::try_from(wait)?));
    }
}

/// Terminates the child's process group with SIGTERM and then SIGKILL, and reaps the child.
fn terminate_process_group(child: &mut Child) {
    let group = Pid::from_child(child);
    // The signals fail only if the group has already exited.
    let _ = kill_process_group(group, Signal::TERM);
    let deadline = Instant::now() + TERMINATION_GRACE;
    while Instant::now() < deadline && matches!(child.try_wait(), Ok(None)) {
        std::thread::sleep(POLL_INTERVAL);
    }
    let _ = kill_process_group(group, Signal::KILL);
    let _ = child.wait();
}
