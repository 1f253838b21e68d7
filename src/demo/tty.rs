//! The demo agent's terminal: its modes, its signals, and sleeping until something happens.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use crossterm::terminal;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGTERM, SIGTSTP, SIGWINCH};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

use super::screen::Frame;

/// The alternate screen, bracketed paste, and the key spellings that tell Shift+Enter from Enter.
const ENTER: &str = "\x1b[?1049h\x1b[?2004h\x1b[>1u";
const LEAVE: &str = "\x1b[<u\x1b[?1004l\x1b[?2004l\x1b[?25h\x1b[?1049l";

pub enum Wake {
    Input(Vec<u8>),
    Timeout,
    Redraw,
    End,
}

pub struct Tty {
    signals: SignalDelivery<UnixStream, SignalOnly>,
    focus_reports: bool,
    shown: Frame,
    /// Why the next `wait` returns at once.
    pending: Option<Wake>,
}

impl Tty {
    pub fn open(focus_reports: bool) -> io::Result<Self> {
        rustix::termios::tcgetattr(io::stdin())?;
        let (read, write) = UnixStream::pair()?;
        let wanted = [SIGWINCH, SIGCONT, SIGTERM, SIGHUP, SIGINT];
        let signals = SignalDelivery::with_pipe(read, write, SignalOnly, wanted)?;
        let tty = Self {
            signals,
            focus_reports,
            shown: Frame::default(),
            pending: None,
        };
        tty.enter()?;
        Ok(tty)
    }

    fn enter(&self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        self.write(ENTER)?;
        self.write(if self.focus_reports {
            "\x1b[?1004h"
        } else {
            ""
        })
    }

    fn leave(&self) -> io::Result<()> {
        self.write(LEAVE).and(terminal::disable_raw_mode())
    }

    pub fn write(&self, text: &str) -> io::Result<()> {
        let mut out = io::stdout().lock();
        out.write_all(text.as_bytes())?;
        out.flush()
    }

    /// Columns and rows.
    pub fn size(&self) -> (usize, usize) {
        match rustix::termios::tcgetwinsize(io::stdout()) {
            Ok(size) if size.ws_col > 0 => (size.ws_col.into(), size.ws_row.into()),
            _ => (80, 24),
        }
    }

    pub fn draw(&mut self, frame: Frame) -> io::Result<()> {
        if frame != self.shown {
            self.write(&frame.changes_from(&self.shown))?;
            self.shown = frame;
        }
        Ok(())
    }

    /// Stops as a job does. With no shell above it the kernel discards SIGTSTP, so like the real
    /// agents this also waits for SIGCONT.
    pub fn suspend(&mut self) -> io::Result<()> {
        self.leave()?;
        self.write("The demo agent is suspended.\n")?;
        signal_hook::low_level::raise(SIGTSTP)?;
        while self.pending.is_none() {
            match poll(
                &mut [PollFd::new(self.signals.get_read(), PollFlags::IN)],
                None,
            ) {
                Ok(_) | Err(Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
            self.pending = self.signalled(&[SIGWINCH]);
        }
        self.enter()
    }

    fn signalled(&mut self, ignored: &[i32]) -> Option<Wake> {
        let signals: Vec<_> = self
            .signals
            .pending()
            .filter(|s| !ignored.contains(s))
            .collect();
        if signals.is_empty() {
            return None;
        }
        self.shown = Frame::default();
        let harmless = signals
            .iter()
            .all(|signal| [SIGWINCH, SIGCONT].contains(signal));
        Some(if harmless { Wake::Redraw } else { Wake::End })
    }

    pub fn wait(&mut self, at_most: Option<Duration>) -> io::Result<Wake> {
        if let Some(wake) = self.pending.take() {
            return Ok(wake);
        }
        let stdin = io::stdin();
        let timeout = at_most.and_then(|duration| Timespec::try_from(duration).ok());
        let mut sources = [
            PollFd::new(&stdin, PollFlags::IN),
            PollFd::new(self.signals.get_read(), PollFlags::IN),
        ];
        match poll(&mut sources, timeout.as_ref()) {
            Ok(0) => return Ok(Wake::Timeout),
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let readable = !sources[0].revents().is_empty();
        if let Some(wake) = self.signalled(&[]) {
            return Ok(wake);
        }
        if !readable {
            return Ok(Wake::Redraw);
        }
        let mut bytes = vec![0; 64 * 1024];
        Ok(
            match rustix::io::retry_on_intr(|| rustix::io::read(&stdin, &mut bytes[..])) {
                Ok(0) | Err(_) => Wake::End,
                Ok(count) => {
                    bytes.truncate(count);
                    Wake::Input(bytes)
                }
            },
        )
    }
}

impl Drop for Tty {
    fn drop(&mut self) {
        // After a hang-up there is no terminal to put back.
        let _ = self.leave();
    }
}
