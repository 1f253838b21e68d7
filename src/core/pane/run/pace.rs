//! When a screen is read. That costs far more than parsing it, and a spinner changes nothing.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::protocol::Uptime;

/// After a key, or the first output for a while.
const SOON: Duration = Duration::from_millis(60);
/// For this long after a key, the screen is followed closely.
const AFTER_KEY: Duration = Duration::from_secs(2);
/// While output goes on, a pause of `QUIET` is looked for every `GLANCE`, and the screen is read
/// every `ANYWAY` without one.
const GLANCE: Duration = Duration::from_millis(400);
const QUIET: Duration = Duration::from_millis(150);
const ANYWAY: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
pub struct Pace {
    /// When the screen is read, whatever the output does.
    firm: Option<Uptime>,
    glance: Option<Uptime>,
    /// The latest output that has not been read as a screen.
    unread_output: Option<Uptime>,
    last_output: Option<Uptime>,
    last_read: Uptime,
    last_key: Option<Uptime>,
}

impl Pace {
    pub fn new(now: Uptime) -> Self {
        Self {
            firm: Some(now),
            glance: None,
            unread_output: None,
            last_output: None,
            last_read: now,
            last_key: None,
        }
    }

    pub fn deadline(&self) -> Option<Uptime> {
        self.firm.into_iter().chain(self.glance).min()
    }

    pub fn by(&mut self, moment: Uptime) {
        self.firm = Some(self.firm.map_or(moment, |firm| firm.min(moment)));
    }

    pub fn key(&mut self, now: Uptime) {
        self.last_key = Some(now);
    }

    pub fn output(&mut self, now: Uptime) {
        let after_key = self.last_key.is_some_and(|key| now < key + AFTER_KEY);
        let after_silence = self
            .last_output
            .replace(now)
            .is_none_or(|last| now >= last + GLANCE);
        self.unread_output = Some(now);
        if after_key || after_silence {
            self.by(now + SOON);
        } else {
            self.glance.get_or_insert(now + GLANCE);
        }
    }

    pub fn is_behind(&self) -> bool {
        self.unread_output.is_some()
    }

    pub fn is_asked(&self, now: Uptime) -> bool {
        self.firm.is_some_and(|at| at <= now)
    }

    pub fn is_due(&mut self, now: Uptime) -> bool {
        if self.is_asked(now) {
            return true;
        }
        // A glance that is nearly due is taken along with the output, which saves a wake-up.
        if self.glance.is_none_or(|at| now + QUIET < at) {
            return false;
        }
        self.glance = Some(now + GLANCE);
        self.unread_output.is_none_or(|last| now >= last + QUIET) || now >= self.last_read + ANYWAY
    }

    pub fn read(&mut self, now: Uptime) {
        self.firm.take_if(|at| *at <= now);
        self.glance = None;
        self.unread_output = None;
        self.last_read = now;
    }
}
