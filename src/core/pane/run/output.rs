//! Reads the program's output, in bounded shares.

use std::time::Duration;

use super::Run;
use crate::agent::Signal;
use crate::protocol::Uptime;
use crate::system::channel::Received;
use crate::term::{Event, Palette};

/// A shorter read means that the program has no more to say for now. macOS queues only 1,024 bytes.
const FULL_READ: usize = 768;
const DRAIN_READS: usize = 16;
const FRAME_TIMEOUT: Duration = Duration::from_secs(1);
/// Replies beyond this are dropped while the program reads none of them.
const MAX_REPLY_BACKLOG: usize = 64 << 10;
const MAX_OUTER_EVENTS: usize = 8;

/// What is left after a share of output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flow {
    /// Nothing, after this many bytes.
    Drained(usize),
    More,
    /// The program has closed its terminal, and may open it again.
    Closed,
    Over,
}

impl Run {
    pub fn read(&mut self, buffer: &mut [u8], now: Uptime) -> Flow {
        if self.terminal.is_behind() {
            self.feed(&[], now);
            return Flow::More;
        }
        let Some(pty) = self.pty_mut() else {
            return Flow::Over;
        };
        let mut filled = 0;
        let flow = loop {
            match pty.read(&mut buffer[filled..]) {
                Received::Nothing => break Flow::Drained(filled),
                Received::Closed => break Flow::Closed,
                Received::Bytes(count) => {
                    filled += count;
                    if filled == buffer.len() {
                        break Flow::More;
                    } else if count < FULL_READ {
                        break Flow::Drained(filled);
                    }
                }
            }
        };
        if filled > 0 {
            self.feed(&buffer[..filled], now);
        }
        if self.terminal.is_behind() {
            Flow::More
        } else {
            flow
        }
    }

    /// Returns whether more is left to write.
    pub fn flush(&mut self) -> bool {
        if let Some(pty) = self.pty_mut() {
            pty.flush();
        }
        self.backlog() > 0
    }

    /// Whether input has begun to back up, or output to wait unparsed, since this was last asked.
    pub fn became_congested(&mut self) -> bool {
        let now = [self.backlog() > 0, self.terminal.is_behind()];
        let before = std::mem::replace(&mut self.congested, now);
        now.into_iter()
            .zip(before)
            .any(|(now, before)| now && !before)
    }

    pub fn set_palette(&mut self, palette: &Palette, now: Uptime) {
        self.terminal.set_palette(palette);
        self.digest(now);
    }

    /// Bells, notifications and clipboard text.
    pub fn take_outer_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.outer_events)
    }

    /// Parses all pending output. Returns false if there is no end to it.
    pub(super) fn drain(&mut self, now: Uptime) -> bool {
        !self.terminal.is_behind() && self.read_up_to(DRAIN_READS, now)
    }

    pub(super) fn read_all(&mut self, now: Uptime) {
        self.read_up_to(4 * DRAIN_READS, now);
    }

    fn read_up_to(&mut self, reads: usize, now: Uptime) -> bool {
        let mut buffer = [0; 4096];
        for _ in 0..reads {
            match self.pty_mut().map(|pty| pty.read(&mut buffer)) {
                Some(Received::Bytes(count)) => self.feed(&buffer[..count], now),
                _ => return true,
            }
        }
        false
    }

    fn feed(&mut self, bytes: &[u8], now: Uptime) {
        let version = self.terminal.version();
        self.terminal.feed_bounded(bytes);
        if self.terminal.version() != version && !self.terminal.torn() {
            // A frame has ended, so one that is open now is another.
            self.due.frame_end = None;
        }
        self.outputs += 1;
        self.last_output = now;
        self.tracker.apply(Signal::Output, now);
        self.digest(now);
    }

    pub(super) fn digest(&mut self, now: Uptime) {
        self.pace.output(now);
        self.due.frame_end = self
            .terminal
            .frame_open()
            .then(|| self.due.frame_end.unwrap_or(now + FRAME_TIMEOUT));
        self.write_replies();
        for event in self.terminal.take_events() {
            self.apply(Signal::Terminal(&event), now);
            match event {
                Event::Status(payload) => {
                    if self.last_said[0].as_ref() != Some(&payload) {
                        self.observe_by(now);
                    }
                    self.last_said[0] = Some(payload);
                    self.agent_hint = true;
                }
                Event::Title(title) => self.last_said[1] = Some(title),
                Event::PasteMode(on) => {
                    self.agent_hint |= on;
                    self.look_soon(now);
                    self.observe_by(now);
                }
                other if self.outer_events.len() < MAX_OUTER_EVENTS => {
                    self.outer_events.push(other)
                }
                _ => {}
            }
        }
    }

    fn write_replies(&mut self) {
        let replies = self.terminal.take_replies();
        if replies.is_empty() {
            return;
        }
        if self.backlog() == 0 {
            self.reply_backlog = 0;
        }
        self.reply_backlog += replies.len();
        if self.reply_backlog <= MAX_REPLY_BACKLOG
            && let Some(pty) = self.pty_mut()
        {
            pty.write(&replies);
        }
    }
}
