//! What a pane's terminal has to say: replies for its program and events for the server. Both are
//! bounded, as nobody may be reading.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

const MAX_REPLY_BYTES: usize = 64 << 10;
const MAX_EVENTS: usize = 512;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event {
    /// An OSC 7501 report: its text after `7501;`.
    Status(String),
    Title(String),
    PasteMode(bool),
    Bell,
    Notification(String),
    Clipboard(String),
    /// The parser panicked, and the screen is a new one.
    Crashed,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Outbox {
    pub replies: Vec<u8>,
    pub events: VecDeque<Event>,
}

impl Outbox {
    pub fn push_reply(&mut self, reply: &str) {
        if self.replies.len() + reply.len() <= MAX_REPLY_BYTES {
            self.replies.extend(reply.as_bytes());
        }
    }

    pub fn push_event(&mut self, event: Event) {
        match event {
            Event::Bell if self.events.back() == Some(&Event::Bell) => return,
            Event::Clipboard(_) => self
                .events
                .retain(|old| !matches!(old, Event::Clipboard(_))),
            _ => {}
        }
        if self.events.len() == MAX_EVENTS {
            // One of its own kind goes if there is one, so a storm of titles costs no report.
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
