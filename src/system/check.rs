//! Runs the shell command of a check, and captures the end of its output.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;
use rustix::process::Pid;

use super::off_loop::{OutputPipe, read_until_exit};
use super::processes::{ProcessSet, terminate_process_sets};
use super::{OffLoop, OutputLimit};
use crate::protocol::CHECK_VARIABLE;

/// How many bytes at the end of a check's output are kept.
const MAX_OUTPUT_BYTES: usize = 8 << 10;
/// How many lines at the end of a check's output are kept.
const MAX_OUTPUT_LINES: usize = 100;

/// A guard that cancels a running check when it is dropped.
#[derive(Default)]
pub struct CancelOnDrop(Arc<AtomicBool>);

impl CancelOnDrop {
    /// Returns a function that reports, on any thread, whether this guard has been dropped.
    pub fn cancellation_check(&self) -> impl Fn() -> bool + Send + use<> {
        let flag = Arc::clone(&self.0);
        move || flag.load(Ordering::Relaxed)
    }
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// The result of running a check.
pub struct CheckOutput {
    /// How the check failed, such as "exited with 1", or `None` if it passed.
    pub failure: Option<String>,
    /// The last lines of its standard output and standard error, as plain text.
    pub output: String,
}

/// Runs a check until it exits, `timeout` passes or `is_cancelled` returns true, and then terminates every
/// process that it started. `cuebar` is the path of this binary, which a watcher process runs to do that
/// cleanup if the server is killed.
pub fn run(
    off_loop: &OffLoop,
    mut command: Command,
    cuebar: &Path,
    timeout: Duration,
    is_cancelled: impl Fn() -> bool,
) -> Result<CheckOutput> {
    let (reader, writer) = std::io::pipe()?;
    let token = uuid::Uuid::new_v4().to_string();
    command
        .env(CHECK_VARIABLE, &token)
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer);
    // SAFETY: between fork and exec, this makes only a system call.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    let mut child = command
        .spawn()
        .context("cannot start a shell in the pane's folder")?;
    drop(command);
    // The watcher blocks on a pipe from the server, which closes however the server exits.
    let watcher = Command::new("/bin/sh")
        .args(["-c", r#"read _; exec "$0" end-check "$1" "$2""#])
        .arg(cuebar)
        .args([&child.id().to_string(), &token])
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn();
    let (deadline, mut pipes) = (
        Instant::now() + timeout,
        [OutputPipe::new(
            Some(reader.into()),
            OutputLimit::Last(MAX_OUTPUT_BYTES),
        )],
    );
    let status = read_until_exit(&mut child, &mut pipes, || {
        ensure!(
            !is_cancelled() && Instant::now() < deadline,
            "it is no longer needed"
        );
        Ok(off_loop.check_deadline("the check")?)
    });
    let has_timed_out = Instant::now() >= deadline;
    end_processes(off_loop, Some(Pid::from_child(&child)), &token);
    let _ = child.wait();
    let _ = watcher.and_then(|mut watcher| watcher.kill().and_then(|()| watcher.wait()));
    let failure = match status.map(|status| (status.code(), status.signal())) {
        Ok((Some(0), _)) => None,
        Ok((Some(code), _)) => Some(format!("exited with {code}")),
        Ok((None, signal)) => Some(format!("was ended by signal {}", signal.unwrap_or(0))),
        Err(_) if has_timed_out => Some(format!("did not end within {} s", timeout.as_secs())),
        Err(error) => return Err(error),
    };
    Ok(CheckOutput {
        failure,
        output: to_plain_text(&pipes[0].bytes, pipes[0].is_truncated),
    })
}

/// Terminates the processes in a check's session, and those that left the session but still have the
/// check's token in their environment.
pub fn end_processes(off_loop: &OffLoop, session: Option<Pid>, token: &str) {
    let family = ProcessSet {
        leader: session,
        marker: format!("{CHECK_VARIABLE}={token}").into(),
        spared: Vec::new(),
        asked: false,
        hang_up: true,
    };
    terminate_process_sets(off_loop, &[family]);
}

/// Returns as much of the end of a terminal's text as is kept of a check's output.
pub(super) fn last_lines(text: &str) -> String {
    let text = text.trim_end().as_bytes();
    let start = text.len().saturating_sub(MAX_OUTPUT_BYTES);
    to_plain_text(&text[start..], start > 0)
}

/// Converts the end of a check's output to plain text. Escape sequences and control characters are removed,
/// because they could act as keys when the text is pasted into an agent. Of a line that was redrawn with
/// carriage returns, only the last version is kept.
fn to_plain_text(output: &[u8], is_truncated: bool) -> String {
    static ESCAPE_SEQUENCE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)?|[ -/]*[0-~])")
            .expect("a valid pattern")
    });
    let text = String::from_utf8_lossy(output);
    let text = ESCAPE_SEQUENCE.replace_all(text.trim_end(), "");
    // The first line of truncated output is probably incomplete.
    let whole = match text.split_once('\n') {
        Some((_, rest)) if is_truncated => rest,
        _ => &text,
    };
    let visible_text = |line: &str| {
        let last = line.trim_end().rsplit('\r').next().unwrap_or_default();
        last.replace(|c: char| c.is_control() && c != '\t', "")
    };
    let mut lines: Vec<String> = whole
        .lines()
        .rev()
        .take(MAX_OUTPUT_LINES)
        .map(visible_text)
        .collect();
    lines.reverse();
    lines.join("\n").trim_end().to_owned()
}
