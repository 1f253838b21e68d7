//! When the person's last key stops counting as typing.

use std::time::{Duration, Instant};

use super::echo::Echo;
use super::{Look, Outbox, RECHECK, Typed};
use crate::agent::InputBox;

const PAUSE: Duration = Duration::from_millis(500);
/// Up fills an empty box, or draws nothing if there is no history.
const RECALL: Duration = Duration::from_secs(3);
/// With no cue waiting, an unread key is looked at ever more rarely, and not after this long.
const FOLLOW_FOR: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Draws {
    Unlikely,
    Perhaps,
    Surely,
}

#[derive(Default)]
pub struct Typing {
    /// The last key, while it is not yet read or not yet drawn.
    pending: Option<(Echo, Draws)>,
    last: Option<Instant>,
}

impl Typing {
    pub fn key(&mut self, typed: &Typed, look: Look) {
        let draws = match typed {
            Typed::Text(_) => Draws::Surely,
            Typed::Enter if matches!(look.agent.input, InputBox::Draft(_)) => Draws::Surely,
            Typed::Recall => Draws::Perhaps,
            _ => Draws::Unlikely,
        };
        if self.pending.is_none_or(|(_, earlier)| draws >= earlier) {
            self.pending = Some((Echo::of_write(look), draws));
        }
        self.last = Some(look.now);
    }

    pub fn observe(&mut self, look: Look, out: &mut Outbox) {
        let Some((echo, draws)) = &mut self.pending else {
            return;
        };
        echo.observe(look, out);
        let over = match draws {
            Draws::Unlikely => echo.read,
            Draws::Perhaps => echo.drawn.or(echo
                .read
                .filter(|read| out.reached(*read + RECALL, look.now))),
            Draws::Surely => echo.drawn,
        };
        let age = self
            .last
            .map_or(FOLLOW_FOR, |last| look.now.saturating_duration_since(last));
        if over.is_some() {
            (self.pending, self.last) = (None, over);
        } else if echo.read.is_none() && age < FOLLOW_FOR {
            out.reached(look.now + age.max(RECHECK), look.now);
        }
    }

    pub fn postpone(&mut self, now: Instant) {
        self.last = Some(now);
    }

    pub fn is_pending(&self) -> bool {
        self.pending.is_some()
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
