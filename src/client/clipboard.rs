//! Copies through the desktop's own program. The client runs it, since the server may belong to
//! another login, or to none.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::protocol::Desktop;

const TIME_LIMIT: Duration = Duration::from_secs(3);

/// Each program, its arguments, and the variable that names its display.
const PROGRAMS: [(&str, &[&str], Option<&str>); 4] = [
    ("pbcopy", &[], None),
    (
        "wl-copy",
        &["--type", "text/plain;charset=utf-8"],
        Some("WAYLAND_DISPLAY"),
    ),
    (
        "xclip",
        &["-selection", "clipboard", "-in"],
        Some("DISPLAY"),
    ),
    ("xsel", &["--clipboard", "--input"], Some("DISPLAY")),
];

pub struct Copier {
    pub name: &'static str,
    path: PathBuf,
    arguments: &'static [&'static str],
}

fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty())
}

/// The programs that reach the person's clipboard, best first. Over SSH none does.
pub fn copiers() -> Vec<Copier> {
    if is_set("SSH_CONNECTION") || is_set("SSH_TTY") {
        return Vec::new();
    }
    let usable = PROGRAMS
        .iter()
        .filter(|(.., display)| display.is_none_or(is_set));
    usable
        .filter_map(|&(name, arguments, _)| {
            let path = which::which(name).ok()?;
            Some(Copier {
                name,
                path,
                arguments,
            })
        })
        .collect()
}

/// What to install, on a desktop that has no such program.
pub fn missing_copier() -> Option<&'static str> {
    if is_set("SSH_CONNECTION") || is_set("SSH_TTY") {
        None
    } else if is_set("WAYLAND_DISPLAY") {
        Some("wl-clipboard")
    } else {
        is_set("DISPLAY").then_some("xclip")
    }
}

pub fn copy(text: &str) -> Desktop {
    let mut failure = None;
    for copier in copiers() {
        match copier.run(text) {
            Ok(()) => return Desktop::Took,
            Err(error) => failure = failure.or(Some(format!("{} {error}", copier.name))),
        }
    }
    match (failure, missing_copier()) {
        (Some(why), _) => Desktop::Failed(why),
        (None, Some(package)) => Desktop::Lacks(package.to_owned()),
        (None, None) => Desktop::Absent,
    }
}

impl Copier {
    fn run(&self, text: &str) -> Result<()> {
        let mut command = Command::new(&self.path);
        if self.name == "pbcopy" {
            // In another locale it reads the text as Mac Roman.
            command.env("LC_ALL", "en_US.UTF-8");
        }
        // It may leave a child that serves the text, which must outlive this terminal.
        let started = command
            .args(self.arguments)
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        let mut child = match started {
            Ok(child) => child,
            Err(error) => bail!("did not start ({})", error.kind()),
        };
        let (input, text) = (child.stdin.take(), text.to_owned());
        let writer = std::thread::spawn(move || {
            input.is_some_and(|mut input| input.write_all(text.as_bytes()).is_ok())
        });
        let end = Instant::now() + TIME_LIMIT;
        while Instant::now() < end {
            if writer.is_finished()
                && let Some(status) = child.try_wait()?
            {
                ensure!(status.success() && writer.join().unwrap_or(false), "failed");
                return Ok(());
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        // This fails only if it has just ended.
        let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        child.wait()?;
        bail!("did not answer")
    }
}
