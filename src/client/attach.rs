//! Hands the terminal to the server, and waits to take it back.

use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use rustix::event::{PollFd, PollFlags};

use super::terminal::{self, Taken};
use super::{Heard, Link, Signals, clipboard};
use crate::protocol::{Caller, ClientMessage, Open, ServerMessage};

const GONE: &str = "the server has gone; run `cuebar` to get your panes back";
/// How long the server gets to let go of the terminal.
const PARTING: Duration = Duration::from_secs(1);

/// Returns the server's parting words, if any.
pub fn attach(mut link: Link, caller: Caller, open: Option<Open>) -> Result<Option<String>> {
    let resizes = Signals::catch(&[libc::SIGWINCH])?;
    let request = ClientMessage::Attach {
        caller,
        window: terminal::window()?,
        open,
    };
    link.send_with(&request, terminal::descriptor()?.as_fd())?;
    match link.hear(None, None)? {
        Heard::Reply(ServerMessage::Attached) => {}
        Heard::Reply(ServerMessage::Error(fault)) => bail!(fault),
        _ => bail!(GONE),
    }
    let endings = Signals::endings()?;
    let _taken = Taken::take()?;
    link.send(&ClientMessage::Ready)?;
    let mut parting = None;
    loop {
        while let Some(json) = link.frames.take()? {
            match serde_json::from_slice(json)? {
                ServerMessage::Text(text) => parting = Some(text),
                ServerMessage::Error(fault) => bail!(fault),
                ServerMessage::Copy(text) => {
                    // If the server has gone, its last words are still to be read.
                    let _ = link.send(&ClientMessage::Copied(clipboard::copy(&text)));
                }
                ServerMessage::Done => return Ok(parting),
                _ => {}
            }
        }
        let sources = [link.stream.as_fd(), resizes.0.as_fd(), endings.0.as_fd()];
        let mut asked = sources.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
        rustix::io::retry_on_intr(|| rustix::event::poll(&mut asked, None))?;
        let [heard, resized, ended] = asked.map(|fd| !fd.revents().is_empty());
        if ended {
            // A frame that came after the terminal was put back would spoil it.
            let _ = link.stream.shutdown(std::net::Shutdown::Write);
            let _ = link.hear(Some(Instant::now() + PARTING), None);
            return Ok(None);
        }
        if resized {
            resizes.clear();
            link.send(&ClientMessage::Resize(terminal::window()?))?;
        }
        if heard && !link.fill() {
            bail!(GONE);
        }
    }
}
