//! A descriptor that never blocks, with one ordered queue of what is yet to be written.

use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use rustix::io::Errno;

pub struct Channel {
    fd: Arc<OwnedFd>,
    unwritten: VecDeque<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Received {
    Bytes(usize),
    Nothing,
    /// The other end is closed.
    Closed,
}

impl Channel {
    pub fn new(fd: OwnedFd) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&fd, true)?;
        Ok(Self {
            fd: Arc::new(fd),
            unwritten: VecDeque::new(),
        })
    }

    pub fn fd(&self) -> &Arc<OwnedFd> {
        &self.fd
    }

    /// The bytes that wait to be written.
    pub fn unwritten(&self) -> Vec<u8> {
        self.unwritten.iter().copied().collect()
    }

    /// Takes over a descriptor that is non-blocking already, with the bytes that wait for it.
    pub fn resume(fd: OwnedFd, unwritten: Vec<u8>) -> Self {
        Self {
            fd: Arc::new(fd),
            unwritten: unwritten.into(),
        }
    }

    pub fn backlog(&self) -> usize {
        self.unwritten.len()
    }

    pub fn read(&self, buffer: &mut [u8]) -> Received {
        match rustix::io::retry_on_intr(|| rustix::io::read(&self.fd, &mut *buffer)) {
            Ok(count @ 1..) => Received::Bytes(count),
            Err(Errno::AGAIN) => Received::Nothing,
            _ => Received::Closed,
        }
    }

    pub fn write(&mut self, bytes: &[u8]) {
        let written = if self.unwritten.is_empty() {
            attempt(&self.fd, bytes)
        } else {
            0
        };
        self.unwritten.extend(&bytes[written..]);
    }

    /// Writes as much of the backlog as the other end takes.
    pub fn flush(&mut self) {
        while !self.unwritten.is_empty() {
            match attempt(&self.fd, self.unwritten.as_slices().0) {
                0 => return,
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
