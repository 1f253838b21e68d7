//! One client's socket.

use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::Context;

use anyhow::Result;

use super::Server;
use super::os::channel::Channel;
use crate::protocol::{Frame, Frames, Greeting, Reply};

/// A client that is this far behind with its replies is let go.
const MAX_BACKLOG: usize = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Peer(pub u64);

pub struct Connection {
    pub channel: Channel,
    frames: Frames,
}

impl Connection {
    pub fn greet(stream: UnixStream) -> std::io::Result<Self> {
        let mut channel = Channel::new(stream.into())?;
        channel.write(Greeting::ours().to_string().as_bytes());
        Ok(Self {
            channel,
            frames: Frames::default(),
        })
    }

    pub fn send(&mut self, reply: &Reply) {
        let unsendable = |error| Frame::json(&Reply::Error(format!("{error:#}")));
        match Frame::json(reply).or_else(unsendable) {
            Ok(frame) if self.channel.backlog() < MAX_BACKLOG => self.channel.write(&frame),
            _ => self.channel.ended = true,
        }
    }
}

impl Server {
    /// Returns whether anything came. There may then be more.
    pub(super) fn poll_connection(
        &mut self,
        peer: Peer,
        cx: &mut Context,
        buffer: &mut [u8],
    ) -> bool {
        let Some(connection) = self.connections.get_mut(&peer) else {
            return false;
        };
        let count = connection.channel.poll_read(cx, buffer);
        if connection.channel.ended {
            self.part_with(peer);
            return true;
        }
        if count == 0 {
            return false;
        }
        let mut frames = std::mem::take(&mut connection.frames);
        frames.feed(&buffer[..count]);
        self.guarded(peer, |server| server.take_frames(peer, &mut frames));
        if let Some(connection) = self.connections.get_mut(&peer) {
            connection.frames = frames;
        }
        true
    }

    /// A fault in serving one client ends that client, and no pane.
    pub(super) fn guarded(&mut self, peer: Peer, work: impl FnOnce(&mut Self) -> Result<()>) {
        let fault = match catch_unwind(AssertUnwindSafe(|| work(self))) {
            Ok(Ok(())) => return,
            Ok(Err(error)) => format!("{error:#}"),
            Err(_) => format!(
                "a fault in cuebar ended this client; your panes still run. See {}",
                self.paths.log().display()
            ),
        };
        self.reply(peer, &Reply::Error(fault));
        self.part_with(peer);
    }

    fn take_frames(&mut self, peer: Peer, frames: &mut Frames) -> Result<()> {
        while let Some(frame) = frames.take()? {
            match frame {
                Frame::Json(json) => self.request(peer, serde_json::from_slice(json)?),
                Frame::Bytes(bytes) => self.seat_bytes(peer, bytes),
                Frame::Drawn => self
                    .seats
                    .get_mut(&peer)
                    .into_iter()
                    .for_each(|seat| seat.in_flight = false),
            }
        }
        Ok(())
    }

    fn part_with(&mut self, peer: Peer) {
        self.withdraw(peer, "its sender went away");
        self.waiters.remove(&peer);
        self.connections.remove(&peer);
        self.unseat(peer);
    }
}
