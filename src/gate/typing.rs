//! Tracks whether the person is still typing, and what draft their keys have left in the agent.

use std::time::Duration;

use super::draft::DraftTracker;
use super::echo::EchoTracker;
use super::{Outbox, POLL_INTERVAL, Snapshot, Typed};
use crate::agent::{HiddenDraft, InputBox};
use crate::persist::handover::DraftHandover;
use crate::protocol::Uptime;

/// How long after their last key the person still counts as typing.
const TYPING_SETTLE_DELAY: Duration = Duration::from_millis(500);
/// How long to wait for Up to fill an empty box. With no history, it draws nothing.
const HISTORY_RECALL_TIMEOUT: Duration = Duration::from_secs(3);
/// How long the clipboard or an editor may take to fill an empty box, if the agent shows no sign.
const CLIPBOARD_OR_EDITOR_TIMEOUT: Duration = Duration::from_secs(5);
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
pub struct TypingTracker {
    /// The last key, while it is not yet read or not yet drawn.
    unechoed_key: Option<(EchoTracker, EchoLikelihood)>,
    /// When the last key was pressed or, once that is known, when the agent read or drew it.
    last_key_at: Option<Uptime>,
    /// When a key asked another program to fill the box, until the box changes.
    external_fill_since: Option<Uptime>,
    draft: DraftTracker,
}

impl TypingTracker {
    pub fn export(&self) -> DraftHandover {
        self.draft
            .export(self.external_fill_since, self.last_key_at)
    }

    pub fn import(draft: DraftHandover) -> Self {
        Self {
            unechoed_key: None,
            last_key_at: draft.last_typed,
            external_fill_since: draft.fetch_since,
            draft: DraftTracker::import(draft),
        }
    }
    /// Tracks a key that is being written to the agent.
    pub fn track_key(&mut self, typed: &Typed, snapshot: Snapshot) {
        self.correct_draft_from_screen(snapshot);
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
        if self
            .unechoed_key
            .is_none_or(|(_, earlier)| draws >= earlier)
        {
            self.unechoed_key = Some((EchoTracker::start(snapshot), draws));
        }
        self.last_key_at = Some(snapshot.now);
    }

    /// Updates the state from a snapshot. During a delivery the box is ignored, since it holds the cue.
    pub fn observe(&mut self, is_delivering: bool, snapshot: Snapshot, out: &mut Outbox) {
        self.update_pending_key(snapshot, out);
        self.update_external_fill(snapshot, out);
        if !is_delivering {
            self.correct_draft_from_screen(snapshot);
        }
    }

    /// The kind of draft that the person's keys imply although the box looks empty.
    pub fn hidden_draft(&self, snapshot: Snapshot) -> Option<HiddenDraft> {
        match self.external_fill_since {
            Some(_) => Some(HiddenDraft::Arriving),
            None => self.draft.hidden_draft(snapshot.agent),
        }
    }

    /// Records text that looked like a placeholder hint but proved to be a draft.
    pub fn add_hidden_draft(&mut self, words: &str) {
        self.draft.set_hidden_draft(words);
    }

    fn correct_draft_from_screen(&mut self, snapshot: Snapshot) {
        let settled = self
            .settled_at(snapshot.now)
            .is_some_and(|at| at <= snapshot.now);
        if settled && snapshot.process.is_screen_current() {
            self.draft.correct_from_screen(snapshot.agent);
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
            || out.is_due_else_schedule_wake(*asked + CLIPBOARD_OR_EDITOR_TIMEOUT, snapshot.now)
        {
            self.external_fill_since = None;
        }
    }

    /// Clears the pending key once the agent has read it and, if output is expected, drawn it.
    fn update_pending_key(&mut self, snapshot: Snapshot, out: &mut Outbox) {
        let Some((echo, draws)) = &mut self.unechoed_key else {
            return;
        };
        echo.observe(snapshot, out);
        let over = match draws {
            EchoLikelihood::Unlikely => echo.read_at,
            EchoLikelihood::Possible => echo.drawn_at.or(echo.read_at.filter(|read| {
                out.is_due_else_schedule_wake(*read + HISTORY_RECALL_TIMEOUT, snapshot.now)
            })),
            EchoLikelihood::Certain => echo.drawn_at,
        };
        let age = self
            .last_key_at
            .map_or(UNREAD_KEY_POLL_TIMEOUT, |last| snapshot.now.since(last));
        if over.is_some() {
            (self.unechoed_key, self.last_key_at) = (None, over);
        } else if echo.read_at.is_none() && age < UNREAD_KEY_POLL_TIMEOUT {
            out.is_due_else_schedule_wake(snapshot.now + age.max(POLL_INTERVAL), snapshot.now);
        }
    }

    /// What the box holds, as far as the person's keys tell.
    pub fn text(&self) -> String {
        self.draft.text()
    }

    /// Restarts the typing pause, as if a key had been pressed at `now`.
    pub fn restart_settle_delay(&mut self, now: Uptime) {
        self.last_key_at = Some(now);
    }

    pub fn has_unechoed_key(&self) -> bool {
        self.unechoed_key.is_some()
    }

    pub fn last_key_at(&self) -> Option<Uptime> {
        self.last_key_at
    }

    /// When the person stops counting as typing. `None` while the agent has yet to read or draw a key.
    pub fn settled_at(&self, now: Uptime) -> Option<Uptime> {
        self.unechoed_key.is_none().then(|| {
            self.last_key_at
                .map_or(now, |last| last + TYPING_SETTLE_DELAY)
        })
    }
}
