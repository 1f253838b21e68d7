//! The bytes on the socket: one line of greeting from the server, then frames both ways.

use std::fmt;

use anyhow::{Result, ensure};
use serde::Serialize;

/// The socket's name in the run folder.
pub const SOCKET: &str = "socket";
/// The protocol's version. Increase it whenever a message changes.
const PROTOCOL_VERSION: u32 = 3;
const MAX_FRAME_BYTES: usize = 256 << 20;

/// The server's first line on a connection: `cuebar VERSION PROTOCOL PID`. The format never changes, so
/// that any client can report the server's version and stop it.
#[derive(Debug, PartialEq)]
pub struct Greeting {
    pub version: String,
    pub protocol: u32,
    pub pid: i32,
}

impl Greeting {
    /// The greeting of this process.
    pub fn ours() -> Self {
        Self {
            version: env!("CARGO_PKG_VERSION").into(),
            protocol: PROTOCOL_VERSION,
            pid: std::process::id() as i32,
        }
    }

    /// Whether the server can reload into another binary. Release 0.1.0 cannot.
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

/// Encodes a message as a frame: `J`, the length as four big-endian bytes, and the JSON.
pub fn frame(message: &impl Serialize) -> Result<Vec<u8>> {
    let mut frame = vec![b'J', 0, 0, 0, 0];
    serde_json::to_writer(&mut frame, message)?;
    let length = u32::try_from(frame.len() - 5)?;
    frame[1..5].copy_from_slice(&length.to_be_bytes());
    Ok(frame)
}

/// Splits a byte stream into frames.
#[derive(Default)]
pub struct Frames {
    bytes: Vec<u8>,
    /// How many bytes at the start of the buffer belong to frames already returned.
    consumed: usize,
}

impl Frames {
    pub fn feed(&mut self, bytes: &[u8]) {
        self.bytes.drain(..std::mem::take(&mut self.consumed));
        self.bytes.extend_from_slice(bytes);
    }

    /// How many buffered bytes have not been returned in a frame.
    pub fn unread(&self) -> usize {
        self.bytes.len() - self.consumed
    }

    pub fn is_empty(&self) -> bool {
        self.consumed == self.bytes.len()
    }

    /// Returns the body of the next frame, or `None` if it has not arrived completely.
    pub fn take(&mut self) -> Result<Option<&[u8]>> {
        let Some(([kind, length @ ..], rest)) =
            self.bytes[self.consumed..].split_first_chunk::<5>()
        else {
            return Ok(None);
        };
        let length = u32::from_be_bytes(*length) as usize;
        ensure!(
            length <= MAX_FRAME_BYTES,
            "a message is larger than {} MiB",
            MAX_FRAME_BYTES >> 20
        );
        let Some(body) = rest.get(..length) else {
            return Ok(None);
        };
        self.consumed += 5 + length;
        ensure!(*kind == b'J', "a message is of an unknown kind");
        Ok(Some(body))
    }
}
