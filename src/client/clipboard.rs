//! Copies text with the desktop's clipboard program. The client runs that program, because the server may
//! belong to another login session, or to none.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::protocol::Desktop;

/// How long a clipboard program may run before it is killed.
const COPY_TIMEOUT: Duration = Duration::from_secs(3);

/// The known clipboard programs, best first: the name, the arguments, and the environment variable that
/// must be set for the program to reach a display.
const KNOWN_CLIPBOARD_PROGRAMS: [(&str, &[&str], Option<&str>); 4] = [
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

/// An installed program that copies its standard input to the clipboard, such as `pbcopy` or `xclip`.
pub struct ClipboardProgram {
    pub name: &'static str,
    path: PathBuf,
    arguments: &'static [&'static str],
}

fn is_env_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty())
}

/// Finds the installed programs that can reach the user's clipboard, best first. Over SSH there are none.
pub fn clipboard_programs() -> Vec<ClipboardProgram> {
    if is_env_set("SSH_CONNECTION") || is_env_set("SSH_TTY") {
        return Vec::new();
    }
    let usable = KNOWN_CLIPBOARD_PROGRAMS
        .iter()
        .filter(|(.., display)| display.is_none_or(is_env_set));
    usable
        .filter_map(|&(name, arguments, _)| {
            let path = which::which(name).ok()?;
            Some(ClipboardProgram {
                name,
                path,
                arguments,
            })
        })
        .collect()
}

/// Names the package that provides a clipboard program for this Wayland or X11 desktop. Returns `None` over
/// SSH, or if there is no such desktop.
pub fn suggested_clipboard_package() -> Option<&'static str> {
    if is_env_set("SSH_CONNECTION") || is_env_set("SSH_TTY") {
        None
    } else if is_env_set("WAYLAND_DISPLAY") {
        Some("wl-clipboard")
    } else {
        is_env_set("DISPLAY").then_some("xclip")
    }
}

/// Copies `text` with the first clipboard program that works, and reports the result.
pub fn copy(text: &str) -> Desktop {
    copy_through_tmux(text);
    let mut failure = None;
    for program in clipboard_programs() {
        match program.run(text) {
            Ok(()) => return Desktop::Took,
            Err(error) => failure = failure.or(Some(format!("{} {error}", program.name))),
        }
    }
    match (failure, suggested_clipboard_package()) {
        (Some(message), _) => Desktop::Failed(message),
        (None, Some(package)) => Desktop::Lacks(package.to_owned()),
        (None, None) => Desktop::Absent,
    }
}

/// Has an enclosing tmux pass `text` to its terminal. By default (`set-clipboard external`) tmux ignores a
/// program's OSC 52, but sends a buffer that is loaded with `-w`. With `on` it takes the server's OSC 52,
/// and with `off` the user wants no copy.
fn copy_through_tmux(text: &str) {
    if is_env_set("TMUX")
        && let Ok(path) = which::which("tmux")
    {
        let tmux = ClipboardProgram {
            name: "tmux",
            path,
            arguments: &[
                "if-shell",
                "-F",
                "#{==:#{set-clipboard},external}",
                "load-buffer -w -",
            ],
        };
        // Success would not prove that the terminal took the text, so the bar says "Sent" either way.
        let _ = tmux.run(text);
    }
}

impl ClipboardProgram {
    /// Runs the program with `text` as its standard input, and waits for it to exit.
    fn run(&self, text: &str) -> Result<()> {
        let mut command = Command::new(&self.path);
        if self.name == "pbcopy" {
            // Without a UTF-8 locale, pbcopy decodes the text as Mac Roman.
            command.env("LC_ALL", "en_US.UTF-8");
        }
        // The program may fork a child that serves the clipboard. Its own process group lets that child
        // outlive this terminal.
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
        let deadline = Instant::now() + COPY_TIMEOUT;
        while Instant::now() < deadline {
            if writer.is_finished()
                && let Some(status) = child.try_wait()?
            {
                ensure!(status.success() && writer.join().unwrap_or(false), "failed");
                return Ok(());
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        // The kill fails only if the program has just exited.
        let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        child.wait()?;
        bail!("did not answer")
    }
}
