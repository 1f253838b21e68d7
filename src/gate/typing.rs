//! Tracks whether the person is still typing, and what draft their keys have left in the agent.

use std::time::Duration;

use super::draft::DraftTracker;
use super::echo::Echo;
use super::{Outbox, POLL_INTERVAL, Snapshot, Typed};
use crate::agent::{HiddenDraft, InputBox};
use crate::persist::handover::DraftHandover;
use crate::protocol::Uptime;

/// How long after their last key the person still counts as typing.
const TYPING_SETTLE_DELAY: Duration = Duration::from_millis(500);
/// How long to wait for Up to fill an empty box. With no history, it draws nothing.
const HISTORY_RECALL_TIMEOUT: Duration = Duration::from_secs(3);
/// How long the clipboard or an editor may take to fill an empty box, if the agent shows no sign.
const EXTERNAL_FILL_TIMEOUT: Duration = Duration::from_secs(5);
/// How long an unread key is polled, at growing intervals, when no cue is waiting.
const UNREAD_KEY_POLL_TIMEOUT: Duration = Duration::from_secs(2);

/// How likely a key is to make the agent draw something.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum EchoLikelihood {
    Unlikely,
    Possible,
    Certain,
}

/// The person's recent keys, and the draft that they imply.
#[derive(Default)]
pub struct Typing {
    /// The last key, while it is not yet read or not yet drawn.
    pending: Option<(Echo, EchoLikelihood)>,
    /// When the last key was pressed or, once that is known, when the agent read or drew it.
    last: Option<Uptime>,
    /// When a key asked another program to fill the box, until the box changes.
    external_fill_since: Option<Uptime>,
    draft: DraftTracker,
}

impl Typing {
    pub fn export(&self) -> DraftHandover {
        self.draft.export(self.external_fill_since, self.last)
    }

    pub fn import(draft: DraftHandover) -> Self {
        Self {
            pending: None,
            last: draft.last_typed,
            external_fill_since: draft.fetch_since,
            draft: DraftTracker::import(draft),
        }
    }
    /// Tracks a key that is being written to the agent.
    pub fn track_key(&mut self, typed: &Typed, snapshot: Snapshot) {
        self.reconcile(snapshot);
        self.draft.track_key(typed, snapshot.agent);
        if *typed == Typed::Fetch {
            self.external_fill_since = Some(snapshot.now);
        }
        let draws = match typed {
            Typed::Text(_) => EchoLikelihood::Certain,
            Typed::Enter if matches!(snapshot.agent.input, InputBox::Draft(_)) => {
                EchoLikelihood::Certain
            }
            Typed::Recall => EchoLikelihood::Possible,
            _ => EchoLikelihood::Unlikely,
        };
        if self.pending.is_none_or(|(_, earlier)| draws >= earlier) {
            self.pending = Some((Echo::start(snapshot), draws));
        }
        self.last = Some(snapshot.now);
    }

    /// Updates the state from a snapshot. During a delivery the box is ignored, since it holds the cue.
    pub fn observe(&mut self, is_delivering: bool, snapshot: Snapshot, out: &mut Outbox) {
        self.update_pending_key(snapshot, out);
        self.update_external_fill(snapshot, out);
        if !is_delivering {
            self.reconcile(snapshot);
        }
    }

    /// The kind of draft that the person's keys imply although the box looks empty.
    pub fn unseen(&self, snapshot: Snapshot) -> Option<HiddenDraft> {
        match self.external_fill_since {
            Some(_) => Some(HiddenDraft::Arriving),
            None => self.draft.unseen(snapshot.agent),
        }
    }

    /// Records text that looked like a placeholder hint but proved to be a draft.
    pub fn add_hidden_draft(&mut self, words: &str) {
        self.draft.add_hidden(words);
    }

    fn reconcile(&mut self, snapshot: Snapshot) {
        let settled = self
            .settled_at(snapshot.now)
            .is_some_and(|at| at <= snapshot.now);
        if settled && snapshot.process.is_screen_current() {
            self.draft.reconcile(snapshot.agent);
        }
    }

    /// Stops waiting for the clipboard or an editor once the box changes or the timeout passes.
    fn update_external_fill(&mut self, snapshot: Snapshot, out: &mut Outbox) {
        let Some(asked) = &mut self.external_fill_since else {
            return;
        };
        if snapshot.process.is_stalled() {
            *asked = snapshot.now;
        } else if snapshot.agent.input != InputBox::Empty
            || out.is_due_or_wake(*asked + EXTERNAL_FILL_TIMEOUT, snapshot.now)
        {
            self.external_fill_since = None;
        }
    }

    /// Clears the pending key once the agent has read it and, if output is expected, drawn it.
    fn update_pending_key(&mut self, snapshot: Snapshot, out: &mut Outbox) {
        let Some((echo, draws)) = &mut self.pending else {
            return;
        };
        echo.observe(snapshot, out);
        let over = match draws {
            EchoLikelihood::Unlikely => echo.read,
            EchoLikelihood::Possible => echo.drawn.or(echo
                .read
                .filter(|read| out.is_due_or_wake(*read + HISTORY_RECALL_TIMEOUT, snapshot.now))),
            EchoLikelihood::Certain => echo.drawn,
        };
        let age = self
            .last
            .map_or(UNREAD_KEY_POLL_TIMEOUT, |last| snapshot.now.since(last));
        if over.is_some() {
            (self.pending, self.last) = (None, over);
        } else if echo.read.is_none() && age < UNREAD_KEY_POLL_TIMEOUT {
            out.is_due_or_wake(snapshot.now + age.max(POLL_INTERVAL), snapshot.now);
        }
    }

    /// What the box holds, as far as the person's keys tell.
    pub fn text(&self) -> String {
        self.draft.text()
    }

    /// Restarts the typing pause, as if a key had been pressed at `now`.
    pub fn postpone(&mut self, now: Uptime) {
        self.last = Some(now);
    }

    pub fn is_pending(&self) -> bool {
        self.pending.is_some()
    }

    pub fn last(&self) -> Option<Uptime> {
        self.last
    }

    /// When the person stops counting as typing. `None` while the agent has yet to read or draw a key.
    pub fn settled_at(&self, now: Uptime) -> Option<Uptime> {
        self.pending
            .is_none()
            .then(|| self.last.map_or(now, |last| last + TYPING_SETTLE_DELAY))
    }
}
