//! Reads the program's output, in bounded turns.

use std::task::Context;
use std::time::{Duration, Instant};

use super::Pane;
use crate::agent::Signal;
use crate::term::Event;

/// Shorter reads mean that the program has no more to say for now.
const FULL_READ: usize = 1024;
const POLITE_SHARE: usize = 16 << 10;
const REST: Duration = Duration::from_millis(3);
const DRAIN_READS: usize = 64;
const LOOK_SOON: Duration = Duration::from_millis(60);
const LOOK_LAST: Duration = Duration::from_millis(500);
const FRAME_TIMEOUT: Duration = Duration::from_secs(1);
/// Replies beyond this are dropped while the program reads none of them.
const MAX_REPLY_BACKLOG: usize = 64 << 10;
const MAX_OUTWARD: usize = 8;

impl Pane {
    /// Returns whether there was output. There may then be more. While a person types in another
    /// pane, a flood is read with pauses, which leaves the processors free for their echo.
    pub fn poll(
        &mut self,
        cx: &mut Context,
        buffer: &mut [u8],
        typing: bool,
        now: Instant,
    ) -> bool {
        self.due.rest.take_if(|end| *end <= now);
        if self.due.rest.is_some() {
            return false;
        }
        let polite = typing && !self.attention.focused;
        let share = if polite { POLITE_SHARE } else { buffer.len() };
        let behind = self.terminal.is_behind();
        let count = if behind {
            0
        } else {
            self.read_share(cx, &mut buffer[..share])
        };
        self.feed(&buffer[..count], now);
        if polite && (count >= FULL_READ || behind) {
            self.due.rest = Some(now + REST);
        }
        count > 0 || behind
    }

    fn read_share(&mut self, cx: &mut Context, buffer: &mut [u8]) -> usize {
        let Some(pty) = &mut self.pty else {
            return 0;
        };
        let mut filled = 0;
        while filled < buffer.len() {
            let count = pty.channel.poll_read(cx, &mut buffer[filled..]);
            filled += count;
            if count < FULL_READ {
                break;
            }
        }
        filled
    }

    pub fn poll_flush(&mut self, cx: &mut Context) {
        if let Some(pty) = &mut self.pty {
            pty.channel.poll_flush(cx);
        }
    }

    /// What the agent wrote before it ran the hook is read first.
    pub fn hook(&mut self, event: &serde_json::Value, now: Instant) {
        self.drain(now);
        self.watch.apply(Signal::Record(event), now);
    }

    /// Parses all pending output. Returns false if there is no end to it.
    pub(super) fn drain(&mut self, now: Instant) -> bool {
        !self.terminal.is_behind() && self.read_all(now)
    }

    pub(super) fn read_all(&mut self, now: Instant) -> bool {
        let mut buffer = [0; 4096];
        (0..DRAIN_READS).any(|_| {
            let count = self
                .pty
                .as_mut()
                .map_or(0, |pty| pty.channel.read_now(&mut buffer));
            self.feed(&buffer[..count], now);
            count == 0
        })
    }

    fn feed(&mut self, bytes: &[u8], now: Instant) {
        if bytes.is_empty() && !self.terminal.is_behind() {
            return;
        }
        let version = self.terminal.version();
        self.terminal.take_turn(bytes);
        if self.terminal.version() != version && !self.terminal.torn() {
            // A frame has ended, so one that is open now is another.
            self.due.frame = None;
        }
        self.outputs += 1;
        self.last_output = now;
        self.watch.apply(Signal::Output, now);
        self.digest(now);
    }

    pub(super) fn digest(&mut self, now: Instant) {
        self.stirred = true;
        self.look_again(now + LOOK_SOON);
        self.due.last_look = self.followers.as_ref().map(|_| now + LOOK_LAST);
        self.due.frame = self
            .terminal
            .frame_open()
            .then(|| self.due.frame.unwrap_or(now + FRAME_TIMEOUT));
        let replies = self.terminal.take_replies();
        if let Some(pty) = self.pty.as_mut().filter(|_| !replies.is_empty()) {
            self.reply_backlog = replies.len()
                + if pty.channel.backlog() == 0 {
                    0
                } else {
                    self.reply_backlog
                };
            if self.reply_backlog <= MAX_REPLY_BACKLOG {
                pty.channel.write(&replies);
            }
        }
        for event in self.terminal.take_events() {
            self.watch.apply(Signal::Terminal(&event), now);
            match event {
                Event::Status(payload) => {
                    self.last_said[0] = Some(payload);
                    self.stranger = true;
                    self.look_again(now);
                }
                Event::Title(title) => self.last_said[1] = Some(title),
                Event::PasteMode(on) => {
                    self.stranger |= on;
                    self.look_again(now);
                }
                Event::Crashed => {
                    self.notice = Some((
                        now,
                        "the screen was lost to a fault in the terminal emulator".into(),
                    ))
                }
                Event::Bell | Event::Notification(_) | Event::Clipboard(_)
                    if self.outward.len() < MAX_OUTWARD =>
                {
                    self.outward.push(event)
                }
                _ => {}
            }
        }
    }
}
