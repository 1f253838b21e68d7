//! When the person's last key stops counting as typing.

use std::time::{Duration, Instant};

use super::echo::Echo;
use super::{Look, Outbox, Typed};
use crate::agent::InputBox;

const PAUSE: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Typing {
    /// The last key, while it is not yet read or, if it prints, not yet drawn.
    pending: Option<(Echo, bool)>,
    last: Option<Instant>,
}

impl Typing {
    pub fn key(&mut self, typed: &Typed, look: Look) {
        let prints = matches!(typed, Typed::Text(_))
            || *typed == Typed::Enter && matches!(look.agent.input, InputBox::Draft(_));
        if prints || !self.pending.is_some_and(|(_, prints)| prints) {
            self.pending = Some((Echo::of_write(look), prints));
        }
        self.last = Some(look.now);
    }

    pub fn observe(&mut self, look: Look, out: &mut Outbox) {
        let Some((echo, prints)) = &mut self.pending else {
            return;
        };
        echo.observe(look, out);
        if let Some(at) = if *prints { echo.drawn } else { echo.read } {
            (self.pending, self.last) = (None, Some(at));
        }
    }

    pub fn postpone(&mut self, now: Instant) {
        self.last = Some(now);
    }

    pub fn is_pending(&self) -> bool {
        self.pending.is_some()
    }

    pub fn is_unread(&self) -> bool {
        self.pending.is_some_and(|(echo, _)| echo.read.is_none())
    }

    pub fn last(&self) -> Option<Instant> {
        self.last
    }

    /// `None` while that depends on the agent.
    pub fn settled_at(&self, now: Instant) -> Option<Instant> {
        self.pending
            .is_none()
            .then(|| self.last.map_or(now, |last| last + PAUSE))
    }
}
