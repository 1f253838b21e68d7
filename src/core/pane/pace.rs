//! Decides when a screen is read for the agent's status and input box. That costs far more than
//! parsing the output, and a spinner changes neither.

use std::time::Duration;

use super::{Timer, Timers};
use crate::protocol::Uptime;

/// The screen is read this long after output that follows a key or a silence.
const SCREEN_READ_DELAY: Duration = Duration::from_millis(60);
/// For this long after a key, all output counts as following it.
const OUTPUT_FOLLOWS_KEY_WINDOW: Duration = Duration::from_secs(2);
/// While output goes on, a pause of `MIN_OUTPUT_PAUSE` is looked for this often.
const OUTPUT_PAUSE_CHECK_INTERVAL: Duration = Duration::from_millis(400);
const MIN_OUTPUT_PAUSE: Duration = Duration::from_millis(150);
/// With no pause, the screen is still read this often.
const MAX_SCREEN_READ_INTERVAL: Duration = Duration::from_secs(2);

/// A piece of output of this size counts as part of a flood.
const MIN_FLOOD_BYTES: usize = 4000;
/// However often a flood changes the status, it has the screen read no more often than this.
const MIN_FLOOD_READ_INTERVAL: Duration = Duration::from_millis(20);

pub struct ScreenReadSchedule {
    last_flood: Option<Uptime>,
    /// The time of the latest output, unless the screen has been read since.
    unread_output_since: Option<Uptime>,
    last_output: Option<Uptime>,
    last_read: Uptime,
    last_key: Option<Uptime>,
}

impl ScreenReadSchedule {
    pub fn new(now: Uptime) -> Self {
        Self {
            last_flood: None,
            unread_output_since: None,
            last_output: None,
            last_read: now,
            last_key: None,
        }
    }

    pub fn on_key(&mut self, now: Uptime) {
        self.last_key = Some(now);
    }

    pub fn on_bytes(&mut self, count: usize, now: Uptime) {
        if count >= MIN_FLOOD_BYTES {
            self.last_flood = Some(now);
        }
    }

    /// When a report in the output that came `now` may have the screen read.
    pub fn earliest_read(&self, now: Uptime) -> Uptime {
        if self.last_flood == Some(now) {
            now.max(self.last_read + MIN_FLOOD_READ_INTERVAL)
        } else {
            now
        }
    }

    /// When the latest piece of a flood came.
    pub fn last_flood(&self) -> Option<Uptime> {
        self.last_flood
    }

    pub fn on_output(&mut self, timers: &mut Timers, now: Uptime) {
        let follows_key = self
            .last_key
            .is_some_and(|key| now < key + OUTPUT_FOLLOWS_KEY_WINDOW);
        let follows_silence = self
            .last_output
            .replace(now)
            .is_none_or(|last| now >= last + OUTPUT_PAUSE_CHECK_INTERVAL);
        self.unread_output_since = Some(now);
        if follows_key || follows_silence {
            timers.set_no_later_than(Timer::Observe, now + SCREEN_READ_DELAY);
        } else {
            timers.set_no_later_than(Timer::CheckForPause, now + OUTPUT_PAUSE_CHECK_INTERVAL);
        }
    }

    pub fn on_read(&mut self, timers: &mut Timers, now: Uptime) {
        timers.take_expired(Timer::Observe, now);
        timers.set(Timer::CheckForPause, None);
        self.unread_output_since = None;
        self.last_read = now;
    }

    /// Whether there has been output since the screen was last read.
    pub fn has_unread_output(&self) -> bool {
        self.unread_output_since.is_some()
    }

    pub fn should_read(&self, timers: &mut Timers, now: Uptime) -> bool {
        if timers.is_expired(Timer::Observe, now) {
            return true;
        }
        // A check that is nearly due is made along with this output, which saves a wake-up.
        if !timers.is_expired(Timer::CheckForPause, now + MIN_OUTPUT_PAUSE) {
            return false;
        }
        timers.set(Timer::CheckForPause, now + OUTPUT_PAUSE_CHECK_INTERVAL);
        self.unread_output_since
            .is_none_or(|last| now >= last + MIN_OUTPUT_PAUSE)
            || now >= self.last_read + MAX_SCREEN_READ_INTERVAL
    }
}
