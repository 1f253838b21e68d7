//! Attaches the user's terminal to the server, and restores the terminal on detach.

use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use rustix::event::{PollFd, PollFlags};

use super::terminal::{self, RawModeGuard};
use super::{ReceiveResult, ServerConnection, SignalPipe, clipboard};
use crate::protocol::{Caller, ClientMessage, Open, ServerMessage};

const SERVER_GONE_MESSAGE: &str = "the server has gone; run `cuebar` to get your panes back";
/// How long to wait for the server to stop using the terminal after a termination signal.
const DETACH_TIMEOUT: Duration = Duration::from_secs(1);

/// Lends the terminal to the server, and blocks until the user detaches or a termination signal arrives.
/// With `open`, the server first opens that pane. With `sole_pane`, the window shows only that one. Returns
/// the server's exit message, if it sent one. A caller that already catches the termination signals passes
/// its pipe as `terminations`, so that an earlier signal also ends the window.
pub fn attach(
    mut connection: ServerConnection,
    caller: Caller,
    open: Option<Open>,
    sole_pane: Option<String>,
    terminations: Option<SignalPipe>,
) -> Result<Option<String>> {
    let resizes = SignalPipe::catch(&[libc::SIGWINCH])?;
    let request = ClientMessage::Attach {
        caller,
        window: terminal::terminal_size()?,
        open,
        sole_pane,
    };
    connection.send_with_fd(&request, terminal::open_terminal_device()?.as_fd())?;
    match connection.receive(None, None)? {
        ReceiveResult::Message(ServerMessage::Attached) => {}
        ReceiveResult::Message(ServerMessage::Error(fault)) => bail!(fault),
        _ => bail!(SERVER_GONE_MESSAGE),
    }
    let terminations = terminations.map_or_else(SignalPipe::catch_termination, Ok)?;
    let _raw_mode = RawModeGuard::enter()?;
    connection.send(&ClientMessage::Ready)?;
    let mut exit_message = None;
    loop {
        while let Some(json) = connection.frames.take()? {
            match serde_json::from_slice(json)? {
                ServerMessage::Text(text) => exit_message = Some(text),
                ServerMessage::Error(fault) => bail!(fault),
                ServerMessage::Copy(text) => {
                    // Ignore a failed send: if the server has exited, its last messages still have to be
                    // read.
                    let _ = connection.send(&ClientMessage::Copied(clipboard::copy(&text)));
                }
                ServerMessage::Done => return Ok(exit_message),
                _ => {}
            }
        }
        let sources = [
            connection.stream.as_fd(),
            resizes.0.as_fd(),
            terminations.0.as_fd(),
        ];
        let mut poll_fds = sources.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
        rustix::io::retry_on_intr(|| rustix::event::poll(&mut poll_fds, None))?;
        let [is_readable, was_resized, must_exit] = poll_fds.map(|fd| !fd.revents().is_empty());
        if must_exit {
            // Let the server stop drawing first. Output that arrived after the terminal was restored would
            // corrupt the shell's screen.
            let _ = connection.stream.shutdown(std::net::Shutdown::Write);
            let _ = connection.receive(Some(Instant::now() + DETACH_TIMEOUT), None);
            return Ok(None);
        }
        if was_resized {
            resizes.clear();
            connection.send(&ClientMessage::Resize(terminal::terminal_size()?))?;
        }
        if is_readable && !connection.fill_buffer() {
            bail!(SERVER_GONE_MESSAGE);
        }
    }
}
