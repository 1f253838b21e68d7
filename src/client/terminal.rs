//! Takes over the user's terminal, and puts it back whatever happens.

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

/// The title is saved, then come the alternate screen, pastes, focus and the mouse.
const ENTER: &str =
    "\x1b[22;0t\x1b[?1049h\x1b[?2004h\x1b[?1004h\x1b[?1000h\x1b[?1002h\x1b[?1003h\x1b[?1006h";
/// Also undoes whatever frames may have set for a pane: keyboard modes, the pen and the cursor.
const LEAVE: &str = "\x1b[?2026l\x1b[<u\x1b[>4m\x1b[?1l\x1b>\x1b[?2031l\x1b[?1006l\x1b[?1003l\x1b[?1002l\x1b[?1000l\x1b[?1004l\x1b[?2004l\
    \x1b]8;;\x1b\\\x1b[0m\x1b[0 q\x1b[?7h\x1b[?25h\x1b[?1049l\x1b[23;0t";

pub fn window() -> Result<Dimensions> {
    ensure!(
        std::io::stdin().is_terminal() && std::io::stdout().is_terminal(),
        "there is no terminal to attach to; use `cuebar run --detach` in scripts"
    );
    let size = rustix::termios::tcgetwinsize(stdout())?;
    // A terminal that was never given a size says 0.
    Ok(if size.ws_col == 0 || size.ws_row == 0 {
        (80, 24)
    } else {
        (size.ws_col.min(1000), size.ws_row.min(1000))
    })
}

/// The terminal, for the server to read and write. It is opened anew, since the server makes it
/// non-blocking. After `su` that is not allowed, and the one that the shell gave has to do.
pub fn descriptor() -> Result<OwnedFd> {
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let device = rustix::termios::ttyname(stdout(), Vec::new());
    let opened = device.and_then(|device| rustix::fs::open(device, flags, Mode::empty()));
    Ok(opened.or_else(|_| rustix::io::dup(stdout()))?)
}

/// Raw mode, until it is dropped. A panic drops it too.
pub struct Taken;

impl Taken {
    pub fn take() -> Result<Self> {
        crossterm::terminal::enable_raw_mode()?;
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            drop(Taken);
            report(panic);
        }));
        let taken = Self;
        write(ENTER.as_bytes())?;
        Ok(taken)
    }
}

impl Drop for Taken {
    fn drop(&mut self) {
        if crossterm::terminal::is_raw_mode_enabled().unwrap_or(true) {
            // These fail only when the terminal has gone.
            let _ = write(LEAVE.as_bytes());
            let _ = rustix::io::ioctl_fionbio(stdout(), false);
            let _ = tcflush(stdin(), QueueSelector::IFlush);
            let _ = crossterm::terminal::disable_raw_mode();
        }
    }
}

/// Unbuffered, and patient with a terminal that another program left non-blocking.
pub fn write(mut bytes: &[u8]) -> Result<(), Errno> {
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

/// Writes queries and returns the terminal's replies. Every terminal answers the one added last.
pub fn ask_terminal(queries: &str) -> Result<String> {
    window()?;
    crossterm::terminal::enable_raw_mode()?;
    let (mut replies, mut buffer) = (Vec::new(), [0; 1024]);
    let end = Instant::now() + Duration::from_secs(1);
    let mut listen = || -> Result<()> {
        write(format!("{queries}\x1b[c").as_bytes())?;
        while !replies.ends_with(b"c") {
            let left = Timespec::try_from(end.saturating_duration_since(Instant::now()))?;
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
    let listened = listen();
    crossterm::terminal::disable_raw_mode()?;
    listened.map(|()| String::from_utf8_lossy(&replies).into_owned())
}
