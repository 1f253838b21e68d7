//! Runs a step's check, and keeps only the end of what it prints.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;
use rustix::process::Pid;

use super::off_loop::{Pipe, collect};
use super::processes::{Family, end_families};
use super::{Keep, OffLoop};
use crate::protocol::CHECK_VARIABLE;

const KEPT_BYTES: usize = 8 << 10;
const KEPT_LINES: usize = 100;

/// The check ends when this is dropped.
#[derive(Default)]
pub struct Leash(Arc<AtomicBool>);

impl Leash {
    pub fn is_dropped(&self) -> impl Fn() -> bool + Send + use<> {
        let flag = Arc::clone(&self.0);
        move || flag.load(Ordering::Relaxed)
    }
}

impl Drop for Leash {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

pub struct Ran {
    /// Such as "exited with 1". `None` if it passed.
    pub failure: Option<String>,
    pub output: String,
}

/// Whatever it started ends with it. `cuebar` is this binary, which sees to that if the server is killed.
pub fn run(
    off_loop: &OffLoop,
    mut command: Command,
    cuebar: &Path,
    limit: Duration,
    is_dropped: impl Fn() -> bool,
) -> Result<Ran> {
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
    // Its input ends when the server does, however that happens.
    let watcher = Command::new("/bin/sh")
        .args(["-c", r#"read _; exec "$0" end-check "$1" "$2""#])
        .arg(cuebar)
        .args([&child.id().to_string(), &token])
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn();
    let (end, mut pipes) = (
        Instant::now() + limit,
        [Pipe::new(Some(reader.into()), Keep::Last(KEPT_BYTES))],
    );
    let status = collect(&mut child, &mut pipes, || {
        ensure!(
            !is_dropped() && Instant::now() < end,
            "it is no longer needed"
        );
        Ok(off_loop.go_on("the check")?)
    });
    let is_overdue = Instant::now() >= end;
    end_processes(off_loop, Some(Pid::from_child(&child)), &token);
    let _ = child.wait();
    let _ = watcher.and_then(|mut watcher| watcher.kill().and_then(|()| watcher.wait()));
    let failure = match status.map(|status| (status.code(), status.signal())) {
        Ok((Some(0), _)) => None,
        Ok((Some(code), _)) => Some(format!("exited with {code}")),
        Ok((None, signal)) => Some(format!("was ended by signal {}", signal.unwrap_or(0))),
        Err(_) if is_overdue => Some(format!("did not end within {} s", limit.as_secs())),
        Err(error) => return Err(error),
    };
    Ok(Ran {
        failure,
        output: as_text(&pipes[0].bytes, pipes[0].is_cut),
    })
}

/// Ends the processes of the check's session, and those that have left it and still have its token.
pub fn end_processes(off_loop: &OffLoop, session: Option<Pid>, token: &str) {
    let family = Family {
        leader: session,
        marker: format!("{CHECK_VARIABLE}={token}").into(),
        spared: Vec::new(),
        asked: false,
        hang_up: true,
    };
    end_families(off_loop, &[family]);
}

/// The last lines as a terminal would leave them, with nothing that could act as a key.
fn as_text(printed: &[u8], is_cut: bool) -> String {
    static SEQUENCE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)?|[ -/]*[0-~])")
            .expect("a valid pattern")
    });
    let text = String::from_utf8_lossy(printed);
    let text = SEQUENCE.replace_all(text.trim_end(), "");
    let whole = text
        .split_once('\n')
        .filter(|_| is_cut)
        .map_or(&*text, |split| split.1);
    let shown = |line: &str| {
        let last = line.trim_end().rsplit('\r').next().unwrap_or_default();
        last.replace(|c: char| c.is_control() && c != '\t', "")
    };
    let mut lines: Vec<String> = whole.lines().rev().take(KEPT_LINES).map(shown).collect();
    lines.reverse();
    lines.join("\n").trim_end().to_owned()
}
