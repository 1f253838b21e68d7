//! The attached client's loop.

use std::io::Write;
use std::os::fd::AsFd;

use anyhow::{Result, bail};
use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use rustix::stdio::stdin;

use super::terminal::{self, Taken};
use super::{Heard, Link, Signals};
use crate::protocol::{Caller, Frame, Open, Reply, Request};

const GONE: &str = "the server has gone; run `cuebar` to get your panes back";

/// Returns the server's parting words, if any.
pub fn attach(mut link: Link, caller: Caller, open: Option<Open>) -> Result<Option<String>> {
    let resizes = Signals::catch(&[libc::SIGWINCH])?;
    link.send(&Request::Attach {
        caller,
        window: terminal::window()?,
        open,
    })?;
    match link.hear(None, None)? {
        Heard::Reply(Reply::Attached) => {}
        Heard::Reply(Reply::Error(error)) => bail!(error),
        _ => bail!(GONE),
    }
    let endings = Signals::endings()?;
    let _taken = Taken::take()?;
    let (mut parting, mut buffer) = (None, vec![0; 64 << 10]);
    loop {
        while let Some(frame) = link.frames.take()? {
            match frame {
                Frame::Bytes(bytes) if terminal::write(bytes).is_err() => return Ok(None),
                // A server that has gone is noticed at the next read.
                Frame::Bytes(_) => drop(link.stream.write_all(&Frame::Drawn.encode())),
                Frame::Json(json) => match serde_json::from_slice(json)? {
                    Reply::Text(text) => parting = Some(text),
                    Reply::Error(error) => bail!(error),
                    Reply::Done => return Ok(parting),
                    _ => {}
                },
                Frame::Drawn => {}
            }
        }
        let mut asked = [
            stdin(),
            link.stream.as_fd(),
            resizes.0.as_fd(),
            endings.0.as_fd(),
        ]
        .map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
        rustix::io::retry_on_intr(|| rustix::event::poll(&mut asked, None))?;
        let [typed, heard, resized, ended] = asked.map(|fd| !fd.revents().is_empty());
        if ended {
            return Ok(None);
        }
        if typed {
            match rustix::io::read(stdin(), &mut buffer) {
                Ok(count @ 1..) => drop(
                    link.stream
                        .write_all(&Frame::Bytes(&buffer[..count]).encode()),
                ),
                Err(Errno::AGAIN | Errno::INTR) => {}
                _ => return Ok(None),
            }
        }
        if resized {
            resizes.clear();
            link.send(&Request::Resize(terminal::window()?))?;
        }
        if heard && !link.fill() {
            bail!(GONE);
        }
    }
}
