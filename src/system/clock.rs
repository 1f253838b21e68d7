//! The monotonic clock and the wall clock.

use std::sync::OnceLock;
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use super::OffLoop;
use crate::protocol::Uptime;

/// One moment, on the system's clock and on ours.
static ANCHOR: OnceLock<(Instant, Uptime)> = OnceLock::new();

/// Reads the monotonic clock.
pub fn now() -> Uptime {
    let (instant, uptime) = ANCHOR.get_or_init(|| (Instant::now(), Uptime::default()));
    *uptime + instant.elapsed()
}

/// Starts the clock where the server before a reload left it. Call it before the first [`now`].
pub fn continue_clock_from(uptime: Uptime) {
    ANCHOR.get_or_init(|| (Instant::now(), uptime));
}

/// What the wall clock showed at a past moment.
pub fn system_time_at(moment: Uptime) -> SystemTime {
    SystemTime::now() - now().since(moment)
}

/// Reads the wall clock, in seconds since 1970.
pub fn wall_clock() -> f64 {
    let since = SystemTime::now().duration_since(UNIX_EPOCH);
    since.unwrap_or_default().as_millis() as f64 / 1000.0
}

/// Reads the system's time zone from its files.
pub fn time_zone(_: &OffLoop) -> jiff::tz::TimeZone {
    jiff::tz::TimeZone::system()
}
