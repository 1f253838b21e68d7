//! A program in a pseudo-terminal.

use std::collections::BTreeMap;
use std::io::Read;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use portable_pty::{CommandBuilder, PtySize};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, WaitOptions};
use rustix::termios::Winsize;

use super::channel::Channel;
use crate::term::Size;

pub struct Pty {
    pub channel: Channel,
    pub pid: Pid,
    pub stopped: bool,
    device: PathBuf,
}

impl Pty {
    pub fn spawn(
        command: &[String],
        cwd: &Path,
        env: &BTreeMap<String, String>,
        umask: u32,
        size: Size,
    ) -> Result<Self> {
        check(command, cwd, env)?;
        let pair = portable_pty::native_pty_system().openpty(PtySize {
            rows: size.rows,
            cols: size.cols,
            ..PtySize::default()
        })?;
        let mut builder = CommandBuilder::from_argv(command.iter().map(Into::into).collect());
        builder.env_clear();
        env.iter()
            .for_each(|(name, value)| builder.env(name, value));
        builder.cwd(cwd);
        builder.umask(Some(umask as _));
        // The crate's own writer would type a newline and Ctrl+D when it is dropped.
        let master = pair
            .master
            .as_raw_fd()
            .context("the terminal has no descriptor")?;
        // SAFETY: `pair.master` keeps the descriptor open during this call.
        let channel =
            Channel::new(unsafe { BorrowedFd::borrow_raw(master) }.try_clone_to_owned()?)?;
        let device = pair.master.tty_name().context("the terminal has no name")?;
        let child = pair
            .slave
            .spawn_command(builder)
            .with_context(|| format!("cannot start {}", command[0]))?;
        let pid = child
            .process_id()
            .and_then(|pid| Pid::from_raw(pid as i32))
            .context("the program has no process id")?;
        Ok(Self {
            channel,
            pid,
            stopped: false,
            device,
        })
    }

    pub fn resize(&self, size: Size) {
        let size = Winsize {
            ws_row: size.rows,
            ws_col: size.cols,
            ws_xpixel: 0,
            ws_ypixel: 0,
        };
        // It fails only once the program has gone.
        let _ = rustix::termios::tcsetwinsize(self.channel.fd(), size);
    }

    /// Whether input waits that the program has not read. Only `poll` tells the truth just after a write.
    pub fn has_unread(&self) -> bool {
        let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        self.channel.backlog() > 0
            || rustix::fs::open(&self.device, flags, Mode::empty()).is_ok_and(|device| {
                let mut asked = [PollFd::new(&device, PollFlags::IN)];
                rustix::event::poll(&mut asked, Some(&Timespec::default())).is_err()
                    || asked[0].revents() & (PollFlags::IN | PollFlags::HUP) == PollFlags::IN
            })
    }

    pub fn foreground(&self) -> Option<Pid> {
        rustix::termios::tcgetpgrp(self.channel.fd()).ok()
    }

    pub fn wake(&self) {
        for group in self.foreground().into_iter().chain([self.pid]) {
            let _ = rustix::process::kill_process_group(group, Signal::CONT);
        }
    }

    /// Notes a stop or a continue, and returns the exit code once there is one.
    pub fn reap(&mut self) -> Option<i32> {
        let options = WaitOptions::NOHANG | WaitOptions::UNTRACED | WaitOptions::CONTINUED;
        while let Ok(Some((_, status))) = rustix::process::waitpid(Some(self.pid), options) {
            self.stopped = status.stopped();
            if let Some(code) = status
                .exit_status()
                .or(status.terminating_signal().map(|signal| 128 + signal))
            {
                return Some(code);
            }
        }
        None
    }
}

/// The crate would start in the home folder if `cwd` is missing, and hides a failed `exec`.
pub fn check(command: &[String], cwd: &Path, env: &BTreeMap<String, String>) -> Result<()> {
    ensure!(cwd.is_dir(), "the folder {} does not exist", cwd.display());
    let program = command.first().context("there is no command to run")?;
    let path = super::find_program(program, env.get("PATH"), cwd).with_context(|| {
        match cwd.join(program).exists() {
            true if program.contains('/') => format!("{program} is not an executable file"),
            _ => format!("cannot find the program {program:?}; check its name and your PATH"),
        }
    })?;
    let mut head = Vec::new();
    // A program need not be readable to run.
    let _ = std::fs::File::open(path).and_then(|file| file.take(256).read_to_end(&mut head));
    if let Some(line) = String::from_utf8_lossy(&head).strip_prefix("#!") {
        let interpreter = line
            .trim_start_matches(' ')
            .split([' ', '\t', '\n'])
            .next()
            .unwrap_or_default();
        ensure!(
            Path::new(interpreter).is_file(),
            "cannot start {program}: its #! line names {interpreter:?}, which does not exist"
        );
    }
    Ok(())
}
