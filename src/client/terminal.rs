//! Puts the user's terminal in raw mode, and restores it on exit or panic.

use std::io::IsTerminal;
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::stdio::{stdin, stdout};
use rustix::termios::{QueueSelector, tcflush};

use crate::protocol::Dimensions;

/// The escape sequences sent on attach. They save the title, switch to the alternate screen, and turn on
/// bracketed paste, focus reports and mouse reports.
const ENTER_SEQUENCES: &str =
    "\x1b[22;0t\x1b[?1049h\x1b[?2004h\x1b[?1004h\x1b[?1000h\x1b[?1002h\x1b[?1003h\x1b[?1006h";
/// The escape sequences sent on detach. They undo [`ENTER_SEQUENCES`], and reset what the server may have
/// set for a pane: keyboard modes, text attributes and the cursor.
const LEAVE_SEQUENCES: &str = "\x1b[?2026l\x1b[<u\x1b[>4m\x1b[?1l\x1b>\x1b[?2031l\x1b[?1006l\x1b[?1003l\x1b[?1002l\x1b[?1000l\x1b[?1004l\x1b[?2004l\
    \x1b]8;;\x1b\\\x1b[0m\x1b[0 q\x1b[?7h\x1b[?25h\x1b[?1049l\x1b[23;0t";

/// Returns the terminal's size in columns and rows. Fails unless standard input and output are terminals.
pub fn terminal_size() -> Result<Dimensions> {
    ensure!(
        std::io::stdin().is_terminal() && std::io::stdout().is_terminal(),
        "there is no terminal to attach to; use `cuebar run --detach` in scripts"
    );
    let size = rustix::termios::tcgetwinsize(stdout())?;
    // A terminal whose size was never set reports 0.
    Ok(if size.ws_col == 0 || size.ws_row == 0 {
        (80, 24)
    } else {
        (size.ws_col.min(1000), size.ws_row.min(1000))
    })
}

/// Opens the terminal device for the server to read and write.
///
/// The server makes the descriptor non-blocking, so it should not be shared with the shell. After `su`,
/// opening the device is not permitted, and a duplicate of standard output is used instead.
pub fn open_terminal_device() -> Result<OwnedFd> {
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let device = rustix::termios::ttyname(stdout(), Vec::new());
    let opened = device.and_then(|device| rustix::fs::open(device, flags, Mode::empty()));
    Ok(opened.or_else(|_| rustix::io::dup(stdout()))?)
}

/// A guard that keeps the terminal in raw mode and on the alternate screen until it is dropped.
pub struct RawModeGuard;

impl RawModeGuard {
    /// Enters raw mode, and installs a panic hook that restores the terminal before the panic is printed.
    pub fn enter() -> Result<Self> {
        crossterm::terminal::enable_raw_mode()?;
        let previous_hook = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            drop(RawModeGuard);
            previous_hook(panic);
        }));
        let guard = Self;
        write_stdout(ENTER_SEQUENCES.as_bytes())?;
        Ok(guard)
    }
}

impl Drop for RawModeGuard {
    fn drop(&mut self) {
        if crossterm::terminal::is_raw_mode_enabled().unwrap_or(true) {
            // These calls fail only if the terminal has closed.
            let _ = write_stdout(LEAVE_SEQUENCES.as_bytes());
            let _ = rustix::io::ioctl_fionbio(stdout(), false);
            let _ = tcflush(stdin(), QueueSelector::IFlush);
            let _ = crossterm::terminal::disable_raw_mode();
        }
    }
}

/// Writes all of `bytes` to standard output without buffering. If the terminal is non-blocking and full,
/// waits until it is writable.
pub fn write_stdout(mut bytes: &[u8]) -> Result<(), Errno> {
    while !bytes.is_empty() {
        match rustix::io::write(stdout(), bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(Errno::AGAIN | Errno::INTR) => drop(rustix::event::poll(
                &mut [PollFd::from_borrowed_fd(stdout(), PollFlags::OUT)],
                None,
            )),
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Sends escape-sequence queries to the terminal and returns its replies. A device attributes query is
/// appended, because every terminal answers it, so its reply marks the end.
pub fn query_terminal(queries: &str) -> Result<String> {
    terminal_size()?;
    crossterm::terminal::enable_raw_mode()?;
    let (mut replies, mut buffer) = (Vec::new(), [0; 1024]);
    let deadline = Instant::now() + Duration::from_secs(1);
    let mut read_replies = || -> Result<()> {
        write_stdout(format!("{queries}\x1b[c").as_bytes())?;
        while !replies.ends_with(b"c") {
            let left = Timespec::try_from(deadline.saturating_duration_since(Instant::now()))?;
            ensure!(
                rustix::event::poll(
                    &mut [PollFd::from_borrowed_fd(stdin(), PollFlags::IN)],
                    Some(&left)
                )? > 0,
                "the terminal does not answer"
            );
            let count = rustix::io::read(stdin(), &mut buffer)?;
            ensure!(count > 0, "the terminal has gone");
            replies.extend(&buffer[..count]);
        }
        Ok(())
    };
    let result = read_replies();
    crossterm::terminal::disable_raw_mode()?;
    result.map(|()| String::from_utf8_lossy(&replies).into_owned())
}
