//! Non-blocking reads and buffered writes on a file descriptor.

use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use rustix::io::Errno;

/// A non-blocking descriptor, with a queue of the bytes that could not be written yet.
pub struct Channel {
    fd: Arc<OwnedFd>,
    unwritten: VecDeque<u8>,
}

/// The result of a non-blocking read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Received {
    /// This many bytes were read.
    Bytes(usize),
    /// No data is available right now.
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

    /// Returns a copy of the bytes that are queued for writing.
    pub fn unwritten(&self) -> Vec<u8> {
        self.unwritten.iter().copied().collect()
    }

    /// Rebuilds a channel after a reload, from a descriptor that is already non-blocking and its queued
    /// bytes.
    pub fn resume(fd: OwnedFd, unwritten: Vec<u8>) -> Self {
        Self {
            fd: Arc::new(fd),
            unwritten: unwritten.into(),
        }
    }

    /// How many bytes are queued for writing.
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

    /// Writes as much of `bytes` as possible without blocking, and queues the rest.
    pub fn write(&mut self, bytes: &[u8]) {
        let written = if self.unwritten.is_empty() {
            try_write(&self.fd, bytes)
        } else {
            0
        };
        self.unwritten.extend(&bytes[written..]);
    }

    /// Writes as much of the backlog as the other end takes.
    pub fn flush(&mut self) {
        while !self.unwritten.is_empty() {
            match try_write(&self.fd, self.unwritten.as_slices().0) {
                0 => return,
                count => drop(self.unwritten.drain(..count)),
            }
        }
        self.unwritten.shrink_to(4096);
    }
}

/// Writes without blocking, and returns how many bytes were written. After an error, such as a closed other
/// end, all bytes count as written so that they are discarded.
fn try_write(fd: &OwnedFd, bytes: &[u8]) -> usize {
    match rustix::io::retry_on_intr(|| rustix::io::write(fd, bytes)) {
        Ok(count) => count,
        Err(Errno::AGAIN) => 0,
        Err(_) => bytes.len(),
    }
}
