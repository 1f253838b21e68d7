//! When to try a host again. Servers lock out a client whose logins keep failing, so those are never
//! repeated on a timer.

use std::time::Duration;

use super::FailureKind;
use crate::protocol::Uptime;

const MIN_DELAY: Duration = Duration::from_millis(250);
const MAX_DELAY: Duration = Duration::from_secs(60);
/// After a failure that may have been a login's, the delay grows faster and further. That makes at most
/// four attempts in ten minutes, where fail2ban allows five.
const MAX_DROPPED_DELAY: Duration = Duration::from_secs(600);
/// After a failed login, a new client is a reason to try again only once this has passed.
const LOGIN_RETRY_INTERVAL: Duration = Duration::from_secs(180);
/// A link that lasted this long was a success, and the delays start again from the shortest.
const STABLE_AFTER: Duration = Duration::from_secs(5);

/// Why a host that is down should be tried before its time.
#[derive(Clone, Copy, PartialEq)]
pub enum Urgency {
    /// The person has asked for a connection, or has just logged in.
    Asked,
    /// A client has come, and may have a key that was lacking.
    NewClient,
}

#[derive(Debug)]
pub struct Retry {
    /// `None` during an attempt, and while only the person can help.
    next_attempt: Option<Uptime>,
    delay: Duration,
    /// When the last attempt ended, if its login failed or may have.
    login_failed_at: Option<Uptime>,
}

impl Retry {
    pub fn at_once(now: Uptime) -> Self {
        Self {
            next_attempt: Some(now),
            delay: MIN_DELAY,
            login_failed_at: None,
        }
    }

    pub fn next_attempt(&self) -> Option<Uptime> {
        self.next_attempt
    }

    /// Returns whether an attempt is to begin now.
    pub fn take_due(&mut self, now: Uptime) -> bool {
        self.next_attempt.take_if(|at| *at <= now).is_some()
    }

    /// An attempt has ended. `linked_for` is how long its link was up.
    pub fn failed(&mut self, kind: FailureKind, linked_for: Duration, now: Uptime) {
        self.delay = match kind {
            _ if linked_for >= STABLE_AFTER => MIN_DELAY,
            FailureKind::Dropped => (self.delay * 10).min(MAX_DROPPED_DELAY),
            _ => (self.delay * 2).min(MAX_DELAY),
        };
        self.next_attempt = (kind != FailureKind::NeedsLogin).then(|| now + self.delay);
        self.login_failed_at =
            matches!(kind, FailureKind::NeedsLogin | FailureKind::Dropped).then_some(now);
    }

    /// Makes the next attempt due now, unless that risks a lock-out and the person did not ask for it.
    /// Call it only between attempts.
    pub fn hurry(&mut self, urgency: Urgency, now: Uptime) {
        let is_safe = match self.login_failed_at {
            Some(at) => self.next_attempt.is_none() && now >= at + LOGIN_RETRY_INTERVAL,
            None => true,
        };
        if urgency == Urgency::Asked || is_safe {
            self.next_attempt = Some(now);
        }
    }
}
