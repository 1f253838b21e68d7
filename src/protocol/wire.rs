//! The bytes on the socket: one line of greeting from the server, then frames both ways.

use std::fmt;

use anyhow::{Result, ensure};
use serde::Serialize;

/// The socket's name in the run folder.
pub const SOCKET: &str = "socket";
/// Grows whenever a message changes.
const PROTOCOL: u32 = 3;
const MAX_FRAME: usize = 256 << 20;

/// `cuebar VERSION PROTOCOL PID`. This format never changes, so that any client can name the
/// server's version and end it.
#[derive(Debug, PartialEq)]
pub struct Greeting {
    pub version: String,
    pub protocol: u32,
    pub pid: i32,
}

impl Greeting {
    pub fn ours() -> Self {
        Self {
            version: env!("CARGO_PKG_VERSION").into(),
            protocol: PROTOCOL,
            pid: std::process::id() as i32,
        }
    }

    /// 0.1.0 cannot.
    pub fn can_hand_over(&self) -> bool {
        self.protocol > 1
    }

    pub fn is_older_than(&self, other: &Self) -> bool {
        let rank = |greeting: &Self| {
            let release = greeting
                .version
                .split(['-', '+'])
                .next()
                .unwrap_or_default();
            let numbers = release.split('.').map(|number| number.parse().unwrap_or(0));
            (numbers.collect::<Vec<u64>>(), greeting.protocol)
        };
        rank(self) < rank(other)
    }

    pub fn parse(line: &str) -> Option<Self> {
        let ["cuebar", version, protocol, pid] = line.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some(Self {
            version: version.into(),
            protocol: protocol.parse().ok()?,
            pid: pid.parse().ok()?,
        })
    }
}

impl fmt::Display for Greeting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "cuebar {} {} {}", self.version, self.protocol, self.pid)
    }
}

/// `J`, a length of four bytes, and the message as JSON.
pub fn frame(message: &impl Serialize) -> Result<Vec<u8>> {
    let mut frame = vec![b'J', 0, 0, 0, 0];
    serde_json::to_writer(&mut frame, message)?;
    let length = u32::try_from(frame.len() - 5)?;
    frame[1..5].copy_from_slice(&length.to_be_bytes());
    Ok(frame)
}

/// Cuts a stream into frames.
#[derive(Default)]
pub struct Frames {
    bytes: Vec<u8>,
    taken: usize,
}

impl Frames {
    pub fn feed(&mut self, bytes: &[u8]) {
        self.bytes.drain(..std::mem::take(&mut self.taken));
        self.bytes.extend_from_slice(bytes);
    }

    pub fn unread(&self) -> usize {
        self.bytes.len() - self.taken
    }

    pub fn is_empty(&self) -> bool {
        self.taken == self.bytes.len()
    }

    pub fn take(&mut self) -> Result<Option<&[u8]>> {
        let Some(([kind, length @ ..], rest)) = self.bytes[self.taken..].split_first_chunk::<5>()
        else {
            return Ok(None);
        };
        let length = u32::from_be_bytes(*length) as usize;
        ensure!(
            length <= MAX_FRAME,
            "a message is larger than {} MiB",
            MAX_FRAME >> 20
        );
        let Some(body) = rest.get(..length) else {
            return Ok(None);
        };
        self.taken += 5 + length;
        ensure!(*kind == b'J', "a message is of an unknown kind");
        Ok(Some(body))
    }
}
