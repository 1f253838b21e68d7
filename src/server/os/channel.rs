//! A descriptor that never blocks the server, with one ordered queue of what is yet to be written.

use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;
use std::task::{Context, Poll};

use rustix::io::Errno;
use tokio::io::unix::AsyncFd;

pub struct Channel {
    fd: AsyncFd<OwnedFd>,
    unwritten: VecDeque<u8>,
    pub ended: bool,
}

impl Channel {
    pub fn new(fd: OwnedFd) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&fd, true)?;
        // SAFETY: an `OwnedFd` stays open, and the same, for as long as the `AsyncFd` owns it.
        let fd = unsafe { AsyncFd::register(fd) }?;
        Ok(Self {
            fd,
            unwritten: VecDeque::new(),
            ended: false,
        })
    }

    pub fn fd(&self) -> &OwnedFd {
        self.fd.get_ref()
    }

    pub fn backlog(&self) -> usize {
        self.unwritten.len()
    }

    /// Reads what is there, whatever the runtime has noticed so far. Returns 0 if nothing is.
    pub fn read_now(&mut self, buffer: &mut [u8]) -> usize {
        match rustix::io::retry_on_intr(|| rustix::io::read(self.fd.get_ref(), &mut *buffer)) {
            Ok(count @ 1..) => return count,
            Err(Errno::AGAIN) => {}
            _ => self.ended = true,
        }
        0
    }

    /// Reads if there is reason to. After a result of 0, the task is woken when more comes.
    pub fn poll_read(&mut self, cx: &mut Context, buffer: &mut [u8]) -> usize {
        while !self.ended && self.fd.poll_read_ready(cx).is_ready() {
            let count = self.read_now(buffer);
            if count > 0 {
                return count;
            }
            if let Poll::Ready(Ok(mut ready)) = self.fd.poll_read_ready(cx) {
                ready.clear_ready();
            }
        }
        0
    }

    pub fn write(&mut self, bytes: &[u8]) {
        let written = if self.unwritten.is_empty() {
            attempt(self.fd.get_ref(), bytes)
        } else {
            0
        };
        self.unwritten.extend(&bytes[written..]);
    }

    pub fn poll_flush(&mut self, cx: &mut Context) {
        while !self.unwritten.is_empty() {
            let Poll::Ready(Ok(mut ready)) = self.fd.poll_write_ready(cx) else {
                return;
            };
            match attempt(self.fd.get_ref(), self.unwritten.as_slices().0) {
                0 if ready.ready().is_write_closed() => self.unwritten.clear(),
                0 => ready.clear_ready(),
                count => drop(self.unwritten.drain(..count)),
            }
        }
        self.unwritten.shrink_to(4096);
    }
}

/// Bytes for a peer that has gone count as written.
fn attempt(fd: &OwnedFd, bytes: &[u8]) -> usize {
    match rustix::io::retry_on_intr(|| rustix::io::write(fd, bytes)) {
        Ok(count) => count,
        Err(Errno::AGAIN) => 0,
        Err(_) => bytes.len(),
    }
}
