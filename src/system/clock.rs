//! The monotonic clock and the wall clock.

use std::sync::OnceLock;
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use super::OffLoop;
use crate::protocol::Uptime;

/// An `Instant` and the [`Uptime`] at that same moment, from which [`now`] is computed.
static CLOCK_ORIGIN: OnceLock<(Instant, Uptime)> = OnceLock::new();

/// Reads the monotonic clock.
pub fn now() -> Uptime {
    let (instant, uptime) = CLOCK_ORIGIN.get_or_init(|| (Instant::now(), Uptime::default()));
    *uptime + instant.elapsed()
}

/// Makes the monotonic clock continue from the value that it had before a reload. Call it before the first
/// [`now`].
pub fn continue_clock_from(uptime: Uptime) {
    CLOCK_ORIGIN.get_or_init(|| (Instant::now(), uptime));
}

/// Converts a past moment on the monotonic clock to wall-clock time.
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
