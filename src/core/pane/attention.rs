//! Whether a pane needs a person, whether one has looked at it, and when to send a notification.

use std::time::Duration;

use crate::core::assessment::Situation;
use crate::persist::handover::AttentionHandover;
use crate::protocol::{State, Uptime};

/// A pane can be on show while nobody sits in front of it, so it still notifies after this long.
const NOTIFY_DELAY_WHILE_WATCHED: Duration = Duration::from_secs(30);
const MIN_BELL_INTERVAL: Duration = Duration::from_secs(1);

/// Changes whenever something happens that a person may not have seen: the revision of the pane's
/// record, and whether its program has exited.
pub type Revision = (u64, bool);

#[derive(Default)]
pub struct Attention {
    /// What the pane needs a person for, in the words of a notification, and since when.
    current_need: Option<(&'static str, Uptime)>,
    /// When to send the notification of that need.
    notify_at: Option<Uptime>,
    /// How many turns had ended when a person last looked.
    seen_turns: u64,
    seen_revision: Revision,
    /// The last notification that was sent, so that it is not repeated.
    last_notified: Option<(&'static str, Revision)>,
    last_bell: Option<Uptime>,
}

impl Attention {
    pub fn needs_person_since(&self) -> Option<Uptime> {
        self.current_need.map(|(_, since)| since)
    }

    pub fn notify_at(&self) -> Option<Uptime> {
        self.notify_at
    }

    pub fn seen_turns(&self) -> u64 {
        self.seen_turns
    }

    pub fn mark_seen(&mut self, ended_turns: u64, revision: Revision) {
        self.seen_turns = ended_turns;
        self.seen_revision = revision;
    }

    /// Limits the rate of a program's own bells and notifications.
    pub fn try_ring_bell(&mut self, now: Uptime) -> bool {
        let may = self
            .last_bell
            .is_none_or(|last| now >= last + MIN_BELL_INTERVAL);
        if may {
            self.last_bell = Some(now);
        }
        may
    }

    /// Takes the pane's situation, and returns the words of a notification that is due. A paused
    /// queue and a dialog need a person even after one has looked.
    pub fn update_and_take_due_notification(
        &mut self,
        situation: Situation,
        revision: Revision,
        is_paused: bool,
        is_watched: bool,
        now: Uptime,
    ) -> Option<&'static str> {
        let must_act = situation.state() == State::NeedsYou;
        let is_unseen = revision != self.seen_revision;
        let need = if must_act || is_paused || is_unseen {
            situation.notification_text()
        } else {
            None
        };
        let news = need.map(|need| (need, revision));
        let has_happened_again =
            !must_act && self.notify_at.is_none() && is_unseen && news != self.last_notified;
        if need != self.current_need.map(|(need, _)| need) || has_happened_again {
            self.current_need = need.map(|need| (need, now));
            let delay = if is_watched {
                NOTIFY_DELAY_WHILE_WATCHED
            } else {
                Duration::ZERO
            };
            let is_news = need.is_some() && (must_act || news != self.last_notified);
            self.notify_at = is_news.then(|| now + delay);
        }
        self.notify_at.take_if(|at| *at <= now)?;
        self.last_notified = news;
        need
    }

    pub fn export(&self, revision: Revision) -> AttentionHandover {
        AttentionHandover {
            has_unseen_news: revision != self.seen_revision,
            needs_person_since: self.needs_person_since(),
            notify_at: self.notify_at,
            seen_turns: self.seen_turns,
        }
    }

    /// `situation` and `revision` are the pane's after the reload. No notification is sent twice.
    pub fn import(handover: AttentionHandover, situation: Situation, revision: Revision) -> Self {
        let need = situation
            .notification_text()
            .zip(handover.needs_person_since);
        Self {
            current_need: need,
            notify_at: handover.notify_at,
            seen_turns: handover.seen_turns,
            seen_revision: if handover.has_unseen_news {
                (u64::MAX, false)
            } else {
                revision
            },
            last_notified: need.map(|(need, _)| (need, revision)),
            last_bell: None,
        }
    }
}
