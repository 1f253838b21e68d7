//! When the person's last key stops counting as typing, and what their keys have left with the agent.

use std::time::Duration;

use super::echo::Echo;
use super::ledger::Ledger;
use super::{Outbox, RECHECK, Snapshot, Typed};
use crate::agent::{InputBox, Unseen};
use crate::persist::handover::DraftHandover;
use crate::protocol::Uptime;

const PAUSE: Duration = Duration::from_millis(500);
/// Up fills an empty box, or draws nothing if there is no history.
const RECALL: Duration = Duration::from_secs(3);
/// How long the clipboard or an editor may take to fill an empty box, if the agent shows no sign.
const FETCH: Duration = Duration::from_secs(5);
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
    last: Option<Uptime>,
    /// When a key asked another program to fill the box, until the box changes.
    fetch: Option<Uptime>,
    ledger: Ledger,
}

impl Typing {
    pub fn export(&self) -> DraftHandover {
        self.ledger.export(self.fetch, self.last)
    }

    pub fn import(draft: DraftHandover) -> Self {
        Self {
            pending: None,
            last: draft.last_typed,
            fetch: draft.fetch_since,
            ledger: Ledger::import(draft),
        }
    }
    pub fn key(&mut self, typed: &Typed, snapshot: Snapshot) {
        self.reconcile(snapshot);
        self.ledger.key(typed, snapshot.agent);
        if *typed == Typed::Fetch {
            self.fetch = Some(snapshot.now);
        }
        let draws = match typed {
            Typed::Text(_) => Draws::Surely,
            Typed::Enter if matches!(snapshot.agent.input, InputBox::Draft(_)) => Draws::Surely,
            Typed::Recall => Draws::Perhaps,
            _ => Draws::Unlikely,
        };
        if self.pending.is_none_or(|(_, earlier)| draws >= earlier) {
            self.pending = Some((Echo::of_write(snapshot), draws));
        }
        self.last = Some(snapshot.now);
    }

    /// During a delivery, what the box shows is not the person's.
    pub fn observe(&mut self, is_delivering: bool, snapshot: Snapshot, out: &mut Outbox) {
        self.follow_key(snapshot, out);
        self.follow_fetch(snapshot, out);
        if !is_delivering {
            self.reconcile(snapshot);
        }
    }

    /// The draft that the person's keys tell of, while the box looks empty.
    pub fn unseen(&self, snapshot: Snapshot) -> Option<Unseen> {
        match self.fetch {
            Some(_) => Some(Unseen::Arriving),
            None => self.ledger.unseen(snapshot.agent),
        }
    }

    /// Takes words that passed for a hint, and have turned out to be a draft.
    pub fn add_hidden_draft(&mut self, words: &str) {
        self.ledger.add_hidden(words);
    }

    fn reconcile(&mut self, snapshot: Snapshot) {
        let settled = self
            .settled_at(snapshot.now)
            .is_some_and(|at| at <= snapshot.now);
        if settled && snapshot.process.in_step() {
            self.ledger.reconcile(snapshot.agent);
        }
    }

    fn follow_fetch(&mut self, snapshot: Snapshot, out: &mut Outbox) {
        let Some(asked) = &mut self.fetch else {
            return;
        };
        if snapshot.process.stalled() {
            *asked = snapshot.now;
        } else if snapshot.agent.input != InputBox::Empty
            || out.reached(*asked + FETCH, snapshot.now)
        {
            self.fetch = None;
        }
    }

    fn follow_key(&mut self, snapshot: Snapshot, out: &mut Outbox) {
        let Some((echo, draws)) = &mut self.pending else {
            return;
        };
        echo.observe(snapshot, out);
        let over = match draws {
            Draws::Unlikely => echo.read,
            Draws::Perhaps => echo.drawn.or(echo
                .read
                .filter(|read| out.reached(*read + RECALL, snapshot.now))),
            Draws::Surely => echo.drawn,
        };
        let age = self
            .last
            .map_or(FOLLOW_FOR, |last| snapshot.now.since(last));
        if over.is_some() {
            (self.pending, self.last) = (None, over);
        } else if echo.read.is_none() && age < FOLLOW_FOR {
            out.reached(snapshot.now + age.max(RECHECK), snapshot.now);
        }
    }

    /// What the box holds, as far as the person's keys tell.
    pub fn text(&self) -> String {
        self.ledger.text()
    }

    pub fn postpone(&mut self, now: Uptime) {
        self.last = Some(now);
    }

    pub fn is_pending(&self) -> bool {
        self.pending.is_some()
    }

    pub fn last(&self) -> Option<Uptime> {
        self.last
    }

    /// `None` while that depends on the agent.
    pub fn settled_at(&self, now: Uptime) -> Option<Uptime> {
        self.pending
            .is_none()
            .then(|| self.last.map_or(now, |last| last + PAUSE))
    }
}
