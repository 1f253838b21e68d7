//! Starts and controls a program in a pseudo-terminal.

use std::collections::BTreeMap;
use std::io::Read;
use std::os::fd::AsRawFd;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use portable_pty::PtySize;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Resource, Rlimit, Signal, WaitOptions};
use rustix::termios::{LocalModes, Winsize};

use super::OffLoop;
use super::channel::{Channel, Received};
use super::inherit::InheritedFds;
use crate::persist::handover::PtyHandover;
use crate::protocol::Caller;
use crate::term::Size;

/// The pseudo-terminal of a running program. No method blocks.
pub trait Pty: Send {
    fn pid(&self) -> Pid;
    /// The master descriptor, for the event loop to poll.
    fn descriptor(&self) -> Option<Arc<OwnedFd>>;
    fn read(&mut self, buffer: &mut [u8]) -> Received;
    fn write(&mut self, bytes: &[u8]);
    fn flush(&mut self);
    /// How many bytes are yet to be written.
    fn backlog(&self) -> usize;
    /// Whether there is input that the program has not read yet. Returns true if that cannot be determined.
    fn has_unread(&self) -> bool;
    /// Whether a program is waiting for input from the terminal. `has_prompt` says that the cursor follows
    /// some text.
    fn is_being_read(&self, has_prompt: bool) -> bool;
    fn resize(&mut self, size: Size);
    /// The terminal's foreground process group.
    fn foreground(&self) -> Option<Pid>;
    /// Whether a process in `group` is running or waiting for the disk, as opposed to sleeping.
    fn is_computing(&self, group: Pid) -> bool;
    /// Whether the foreground group runs a command outside itself, such as one on another terminal.
    fn runs_command(&self) -> bool {
        false
    }
    /// Whether the program is suspended by a signal, such as that of Ctrl+Z.
    fn is_stopped(&self) -> bool;
    /// Resumes a suspended program with `SIGCONT`.
    fn wake(&mut self);
    /// Polls the process's status, recording whether it is suspended. Returns the exit code once it has
    /// exited.
    fn reap(&mut self) -> Option<i32>;
    /// Exports the terminal for a reload. Returns `None` for a test's fake terminal.
    fn export(&self) -> Option<PtyHandover> {
        None
    }
}

/// A [`Pty`] backed by a real pseudo-terminal and child process.
pub struct SystemPty {
    channel: Channel,
    pid: Pid,
    stopped: bool,
    is_reaped: bool,
    /// The path of the terminal's slave device.
    device: PathBuf,
    /// An open slave descriptor that keeps the terminal alive after the program has closed it, since the
    /// program may open it again.
    placeholder: Option<OwnedFd>,
}

impl SystemPty {
    pub fn spawn(
        off_loop: &OffLoop,
        command: &[String],
        cwd: &Path,
        env: &BTreeMap<String, String>,
        caller: &Caller,
        size: Size,
    ) -> Result<Self> {
        let program = resolve_program(off_loop, command, cwd, env)?;
        let size = PtySize {
            rows: size.rows,
            cols: size.cols,
            ..PtySize::default()
        };
        let pair = portable_pty::native_pty_system()
            .openpty(size)
            .context("cannot open a terminal")?;
        // `portable_pty`'s writer would type a newline and Ctrl+D when it is dropped.
        let master = pair
            .master
            .as_raw_fd()
            .context("the terminal has no descriptor")?;
        // SAFETY: `pair.master` keeps the descriptor open during this call.
        let channel =
            Channel::new(unsafe { BorrowedFd::borrow_raw(master) }.try_clone_to_owned()?)?;
        let device = pair.master.tty_name().context("the terminal has no name")?;
        let slave = rustix::fs::open(
            &device,
            OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC,
            Mode::empty(),
        )?;
        drop(pair);

        // `portable_pty`'s spawn cannot set a limit, and hides a failed `exec`.
        let mut child = std::process::Command::new(program);
        child
            .arg0(&command[0])
            .args(&command[1..])
            .current_dir(cwd)
            .env_clear()
            .envs(env)
            .envs(caller.other_env.iter().cloned())
            .stdin(slave.try_clone()?)
            .stdout(slave.try_clone()?)
            .stderr(slave);
        // Otherwise gpg would ask for a passphrase on the terminal that cuebar reads.
        if env.contains_key("GPG_TTY") {
            child.env("GPG_TTY", &device);
        }
        let (umask, descriptors) = (caller.umask, caller.descriptors);
        // SAFETY: between fork and exec, this makes only system calls.
        unsafe { child.pre_exec(move || set_up_child(umask, descriptors)) };
        let child = child
            .spawn()
            .with_context(|| format!("cannot start {}", command[0]))?;
        Ok(Self {
            channel,
            pid: Pid::from_child(&child),
            stopped: false,
            is_reaped: false,
            device,
            placeholder: None,
        })
    }

    pub fn import(handover: PtyHandover, fds: &mut InheritedFds) -> Result<Self> {
        Ok(Self {
            channel: Channel::resume(fds.adopt(handover.master)?, handover.unwritten),
            pid: Pid::from_raw(handover.pid.max(0)).context("a process has no id")?,
            stopped: handover.is_stopped,
            is_reaped: false,
            device: handover.device,
            placeholder: handover.placeholder.map(|fd| fds.adopt(fd)).transpose()?,
        })
    }

    fn open_device(&self) -> rustix::io::Result<OwnedFd> {
        let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        rustix::fs::open(&self.device, flags, Mode::empty())
    }
}

/// Prepares the child between fork and exec: resets signals, starts a session on the terminal, and applies
/// the caller's umask and limit on open files.
fn set_up_child(umask: u32, descriptors: Option<u64>) -> std::io::Result<()> {
    use libc::{
        SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGTTIN, SIGTTOU, SIGUSR1,
        SIGUSR2, SIGWINCH,
    };
    // The server has inherited what its first client ignored. A shell ignores Ctrl+Z in `$(...)`.
    for signal in [
        SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGTTIN, SIGTTOU, SIGUSR1,
        SIGUSR2, SIGWINCH,
    ] {
        // SAFETY: the default action runs no code of ours.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    rustix::process::setsid()?;
    rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?;
    rustix::process::umask(Mode::from_raw_mode(umask as _));
    if let Some(wanted) = descriptors {
        let maximum = rustix::process::getrlimit(Resource::Nofile).maximum;
        let current = Some(maximum.map_or(wanted, |maximum| maximum.min(wanted)));
        // A limit that the system refuses leaves the server's in force.
        let _ = rustix::process::setrlimit(Resource::Nofile, Rlimit { current, maximum });
    }
    Ok(())
}

impl Pty for SystemPty {
    fn export(&self) -> Option<PtyHandover> {
        Some(PtyHandover {
            master: self.channel.fd().as_raw_fd(),
            unwritten: self.channel.unwritten(),
            pid: self.pid.as_raw_pid(),
            is_stopped: self.stopped,
            device: self.device.clone(),
            placeholder: self.placeholder.as_ref().map(AsRawFd::as_raw_fd),
        })
    }

    fn pid(&self) -> Pid {
        self.pid
    }

    fn descriptor(&self) -> Option<Arc<OwnedFd>> {
        Some(Arc::clone(self.channel.fd()))
    }

    fn read(&mut self, buffer: &mut [u8]) -> Received {
        let received = self.channel.read(buffer);
        if received == Received::Closed && self.placeholder.is_none() {
            self.placeholder = self.open_device().ok();
        }
        received
    }

    fn write(&mut self, bytes: &[u8]) {
        self.channel.write(bytes);
    }

    fn flush(&mut self) {
        self.channel.flush();
    }

    fn backlog(&self) -> usize {
        self.channel.backlog()
    }

    // This uses `poll`, the only check that is accurate right after a write.
    fn has_unread(&self) -> bool {
        if self.channel.backlog() > 0 {
            return true;
        }
        let Ok(device) = self.open_device() else {
            return true;
        };
        let mut asked = [PollFd::new(&device, PollFlags::IN)];
        rustix::event::poll(&mut asked, Some(&Timespec::default())).is_err()
            || asked[0].revents() & (PollFlags::IN | PollFlags::HUP) == PollFlags::IN
    }

    fn is_being_read(&self, has_prompt: bool) -> bool {
        let Ok(device) = self.open_device() else {
            return false;
        };
        // On Linux a read of no bytes fails only while another read is blocked on the terminal.
        if cfg!(target_os = "linux")
            && rustix::io::read(&device, &mut [0_u8; 0]) == Err(rustix::io::Errno::AGAIN)
        {
            return true;
        }
        // A program that polls for keys, or asks for a password, leaves the usual line mode first.
        let usual = LocalModes::ICANON | LocalModes::ECHO;
        let has_left_line_mode =
            rustix::termios::tcgetattr(&device).is_ok_and(|it| !it.local_modes.contains(usual));
        has_prompt && (has_left_line_mode || !cfg!(target_os = "linux"))
    }

    fn resize(&mut self, size: Size) {
        let size = Winsize {
            ws_row: size.rows,
            ws_col: size.cols,
            ws_xpixel: 0,
            ws_ypixel: 0,
        };
        // It fails only once the program has gone.
        let _ = rustix::termios::tcsetwinsize(self.channel.fd(), size);
    }

    fn foreground(&self) -> Option<Pid> {
        rustix::termios::tcgetpgrp(self.channel.fd()).ok()
    }

    fn is_computing(&self, group: Pid) -> bool {
        super::processes::is_computing(group, group)
    }

    fn runs_command(&self) -> bool {
        (self.foreground())
            .is_none_or(|group| super::processes::has_descendant_outside(group, group))
    }

    fn is_stopped(&self) -> bool {
        self.stopped
    }

    fn wake(&mut self) {
        for group in self.foreground().into_iter().chain([self.pid]) {
            let _ = rustix::process::kill_process_group(group, Signal::CONT);
        }
    }

    fn reap(&mut self) -> Option<i32> {
        let options = WaitOptions::NOHANG | WaitOptions::UNTRACED | WaitOptions::CONTINUED;
        while let Ok(Some((_, status))) = rustix::process::waitpid(Some(self.pid), options) {
            self.stopped = status.stopped();
            let signalled = status.terminating_signal().map(|signal| 128 + signal);
            if let Some(code) = status.exit_status().or(signalled) {
                self.is_reaped = true;
                return Some(code);
            }
        }
        None
    }
}

impl Drop for SystemPty {
    /// Reaps the process on a background thread if needed. A program with many threads appears dead shortly
    /// before it can be reaped.
    fn drop(&mut self) {
        if !self.is_reaped {
            let pid = self.pid;
            let _ = std::thread::Builder::new()
                .spawn(move || rustix::process::waitpid(Some(pid), WaitOptions::empty()));
        }
    }
}

/// Returns the path of the command's program, or an error that says why it cannot start.
pub fn resolve_program(
    off_loop: &OffLoop,
    command: &[String],
    cwd: &Path,
    env: &BTreeMap<String, String>,
) -> Result<PathBuf> {
    ensure!(cwd.is_dir(), "the folder {} does not exist", cwd.display());
    let program = command.first().context("there is no command to run")?;
    let path =
        super::find_program(off_loop, program, env.get("PATH"), cwd).with_context(|| match cwd
            .join(program)
            .exists()
        {
            true if program.contains('/') => format!("{program} is not an executable file"),
            _ => format!("cannot find the program {program:?}; check its name and your PATH"),
        })?;
    let mut head = Vec::new();
    // A program need not be readable to run.
    let _ = std::fs::File::open(&path).and_then(|file| file.take(256).read_to_end(&mut head));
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
    Ok(path)
}
