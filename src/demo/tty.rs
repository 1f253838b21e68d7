//! The demo agent's terminal I/O: setting modes, drawing, and waiting for input or signals.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use crossterm::terminal;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGTERM, SIGTSTP, SIGWINCH};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

use super::screen::DemoFrame;

/// Turns on the alternate screen, bracketed paste, and the kitty keyboard protocol, which
/// distinguishes Shift+Enter from Enter.
const SETUP_SEQUENCE: &str = "\x1b[?1049h\x1b[?2004h\x1b[>1u";
/// Undoes [`SETUP_SEQUENCE`], turns off focus reports and shows the cursor.
const RESTORE_SEQUENCE: &str = "\x1b[<u\x1b[?1004l\x1b[?2004l\x1b[?25h\x1b[?1049l";

/// Why [`Tty::wait`] returned.
pub enum WakeReason {
    Input(Vec<u8>),
    Timeout,
    /// The screen may need redrawing, as after a resize or on resuming.
    Redraw,
    /// The input was closed, or a signal asked the process to exit.
    Exit,
}

/// The process's terminal, in raw mode. Dropping this restores the terminal.
pub struct Tty {
    signals: SignalDelivery<UnixStream, SignalOnly>,
    /// Whether to ask the terminal to report focus changes.
    focus_reports: bool,
    /// The frame last drawn. It is emptied to force a full redraw.
    last_frame: DemoFrame,
    /// A wake reason that arrived during a suspension, which the next `wait` returns at once.
    pending: Option<WakeReason>,
}

impl Tty {
    /// Sets up the terminal and the signal handlers. Fails if stdin is not a terminal.
    pub fn open(focus_reports: bool) -> io::Result<Self> {
        rustix::termios::tcgetattr(io::stdin())?;
        let (read, write) = UnixStream::pair()?;
        let wanted = [SIGWINCH, SIGCONT, SIGTERM, SIGHUP, SIGINT];
        let signals = SignalDelivery::with_pipe(read, write, SignalOnly, wanted)?;
        let tty = Self {
            signals,
            focus_reports,
            last_frame: DemoFrame::default(),
            pending: None,
        };
        tty.set_up()?;
        Ok(tty)
    }

    fn set_up(&self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        self.write(SETUP_SEQUENCE)?;
        self.write(if self.focus_reports {
            "\x1b[?1004h"
        } else {
            ""
        })
    }

    fn restore(&self) -> io::Result<()> {
        self.write(RESTORE_SEQUENCE)
            .and(terminal::disable_raw_mode())
    }

    pub fn write(&self, text: &str) -> io::Result<()> {
        let mut out = io::stdout().lock();
        out.write_all(text.as_bytes())?;
        out.flush()
    }

    /// Returns the terminal's columns and rows, or 80 by 24 if they are unknown.
    pub fn size(&self) -> (usize, usize) {
        match rustix::termios::tcgetwinsize(io::stdout()) {
            Ok(size) if size.ws_col > 0 => (size.ws_col.into(), size.ws_row.into()),
            _ => (80, 24),
        }
    }

    /// Draws the parts of `frame` that differ from the last one.
    pub fn draw(&mut self, frame: DemoFrame) -> io::Result<()> {
        if frame != self.last_frame {
            self.write(&frame.diff_from(&self.last_frame))?;
            self.last_frame = frame;
        }
        Ok(())
    }

    /// Restores the terminal and suspends the process, as for Ctrl+Z. Without a parent shell the
    /// kernel discards SIGTSTP, so like the real agents this also waits for SIGCONT.
    pub fn suspend(&mut self) -> io::Result<()> {
        self.restore()?;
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
            self.pending = self.read_signals(&[SIGWINCH]);
        }
        self.set_up()
    }

    /// Consumes the pending signals, and returns the wake reason for those not in `ignored`, if
    /// any.
    fn read_signals(&mut self, ignored: &[i32]) -> Option<WakeReason> {
        let signals: Vec<_> = self
            .signals
            .pending()
            .filter(|s| !ignored.contains(s))
            .collect();
        if signals.is_empty() {
            return None;
        }
        self.last_frame = DemoFrame::default();
        let harmless = signals
            .iter()
            .all(|signal| [SIGWINCH, SIGCONT].contains(signal));
        Some(if harmless {
            WakeReason::Redraw
        } else {
            WakeReason::Exit
        })
    }

    /// Blocks until there is input or a signal, or until `max_wait` has passed.
    pub fn wait(&mut self, max_wait: Option<Duration>) -> io::Result<WakeReason> {
        if let Some(wake) = self.pending.take() {
            return Ok(wake);
        }
        let stdin = io::stdin();
        let timeout = max_wait.and_then(|duration| Timespec::try_from(duration).ok());
        let mut sources = [
            PollFd::new(&stdin, PollFlags::IN),
            PollFd::new(self.signals.get_read(), PollFlags::IN),
        ];
        match poll(&mut sources, timeout.as_ref()) {
            Ok(0) => return Ok(WakeReason::Timeout),
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let readable = !sources[0].revents().is_empty();
        if let Some(wake) = self.read_signals(&[]) {
            return Ok(wake);
        }
        if !readable {
            return Ok(WakeReason::Redraw);
        }
        let mut bytes = vec![0; 64 * 1024];
        Ok(
            match rustix::io::retry_on_intr(|| rustix::io::read(&stdin, &mut bytes[..])) {
                Ok(0) | Err(_) => WakeReason::Exit,
                Ok(count) => {
                    bytes.truncate(count);
                    WakeReason::Input(bytes)
                }
            },
        )
    }
}

impl Drop for Tty {
    fn drop(&mut self) {
        // This fails after a hang-up, when there is no terminal left to restore.
        let _ = self.restore();
    }
}
