//! Guesses the status of a program that reports none: sustained output without typing counts as work.

use std::time::Duration;

use crate::protocol::Uptime;

/// How long a burst of output must last before it counts as work.
const MIN_BUSY_DURATION: Duration = Duration::from_millis(700);
/// How long a pause in the output must last to end a burst.
const OUTPUT_SILENCE_TIMEOUT: Duration = Duration::from_millis(1500);

/// The times of the first and the last output in the latest burst.
#[derive(Clone, Default)]
pub struct OutputActivity(pub(super) Option<(Uptime, Uptime)>);

impl OutputActivity {
    pub fn record_output(&mut self, now: Uptime) {
        let began = match self.0 {
            Some((began, last)) if now < last + OUTPUT_SILENCE_TIMEOUT => began,
            _ => now,
        };
        self.0 = Some((began, now));
    }

    /// Forgets the current burst when the user types, because echoed input is not work.
    pub fn reset(&mut self) {
        self.0 = None;
    }

    /// When the program stops counting as busy if no more output comes. `None` if the burst is too short to
    /// count.
    pub fn busy_until(&self) -> Option<Uptime> {
        let (began, last) = self.0?;
        (last >= began + MIN_BUSY_DURATION).then_some(last + OUTPUT_SILENCE_TIMEOUT)
    }
}
