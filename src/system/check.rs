//! Runs a step's check, and keeps only the end of what it prints.

use std::io::Read;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use regex_lite::Regex;
use rustix::event::{PollFd, PollFlags, Timespec};

use super::OffLoop;
use super::off_loop::end_group;

const KEPT_BYTES: usize = 8 << 10;
const KEPT_LINES: usize = 100;
const GLANCE: Duration = Duration::from_millis(25);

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

/// Whatever it started ends with it.
pub fn run(
    off_loop: &OffLoop,
    mut command: Command,
    limit: Duration,
    is_dropped: impl Fn() -> bool,
) -> Result<Ran> {
    let (mut reader, writer) = std::io::pipe()?;
    rustix::io::ioctl_fionbio(&reader, true)?;
    command
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer);
    let mut child = command
        .spawn()
        .context("cannot start a shell in the pane's folder")?;
    drop(command);
    // Its input ends when the server does, however that happens.
    let watcher = Command::new("/bin/sh")
        .args(["-c", "read _; kill -9 0"])
        .process_group(child.id() as i32)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn();
    let (end, mut printed, mut is_cut) = (Instant::now() + limit, Vec::new(), false);
    let mut watch = || loop {
        let status = child.try_wait()?;
        let is_closed = (&mut reader)
            .take(1 << 20)
            .read_to_end(&mut printed)
            .is_ok_and(|read| read == 0);
        is_cut |= printed
            .drain(..printed.len().saturating_sub(KEPT_BYTES))
            .len()
            > 0;
        match status.map(|status| (status.code(), status.signal())) {
            Some((Some(0), _)) => return Ok(None),
            Some((Some(code), _)) => return Ok(Some(format!("exited with {code}"))),
            Some((None, signal)) => {
                return Ok(Some(format!("was ended by signal {}", signal.unwrap_or(0))));
            }
            None if Instant::now() >= end => {
                return Ok(Some(format!("did not end within {} s", limit.as_secs())));
            }
            None => anyhow::ensure!(!is_dropped(), "it is no longer needed"),
        }
        off_loop.go_on("the check")?;
        let mut open = [PollFd::new(&reader, PollFlags::IN)];
        let open = if is_closed { &mut [][..] } else { &mut open };
        // An interrupted wait is only a short one.
        let _ = rustix::event::poll(open, Some(&Timespec::try_from(GLANCE)?));
    };
    let failure = watch();
    end_group(&mut child);
    let _ = watcher.and_then(|mut watcher| watcher.wait());
    Ok(Ran {
        failure: failure?,
        output: as_text(&printed, is_cut),
    })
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
