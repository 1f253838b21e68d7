//! What the emulator produces besides cells: replies for the program and events for the server.
//! Both queues are bounded, since nothing may be reading them.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

/// The most bytes of replies that can be queued. Further replies are dropped.
const MAX_REPLY_BYTES: usize = 64 << 10;
/// The most events that can be queued. A further event evicts an older one.
const MAX_EVENTS: usize = 512;

/// Something in a program's output that the server may need to act on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event {
    /// The program reported its status (OSC 7501). Contains the text after `7501;`.
    Status(String),
    /// The program set the window title.
    Title(String),
    /// The program turned bracketed paste on or off.
    PasteMode(bool),
    Bell,
    /// The program asked for a desktop notification (OSC 9, 99 or 777).
    Notification(String),
    /// The program asked to copy this text to the clipboard (OSC 52).
    Clipboard(String),
    /// The emulator panicked, and its screen was reset.
    Crashed,
}

/// The replies and events that are waiting to be collected.
#[derive(Default, Serialize, Deserialize)]
pub struct Outbox {
    /// The bytes to write to the program's input in answer to its queries.
    pub replies: Vec<u8>,
    pub events: VecDeque<Event>,
}

impl Outbox {
    /// Queues a reply, or drops it whole if it does not fit.
    pub fn push_reply(&mut self, reply: &str) {
        if self.replies.len() + reply.len() <= MAX_REPLY_BYTES {
            self.replies.extend(reply.as_bytes());
        }
    }

    /// Queues an event. Consecutive bells are merged, and only the latest clipboard event is kept.
    pub fn push_event(&mut self, event: Event) {
        match event {
            Event::Bell if self.events.back() == Some(&Event::Bell) => return,
            Event::Clipboard(_) => self
                .events
                .retain(|old| !matches!(old, Event::Clipboard(_))),
            _ => {}
        }
        if self.events.len() == MAX_EVENTS {
            // Prefer to evict the same kind of event, so that a burst of titles loses no status
            // report.
            let same_kind =
                |old: &Event| std::mem::discriminant(old) == std::mem::discriminant(&event);
            self.events.remove(
                self.events
                    .iter()
                    .position(same_kind)
                    .unwrap_or(MAX_EVENTS / 2),
            );
        }
        self.events.push_back(event);
    }
}
