//! The guess at a program that reports nothing: output that goes on without typing is work.

use std::time::Duration;

use crate::protocol::Uptime;

/// Output counts as work once it has gone on for `BUSY`, and until a pause of `QUIET`.
const BUSY: Duration = Duration::from_millis(700);
const QUIET: Duration = Duration::from_millis(1500);

/// The start and the end of the latest run of output.
#[derive(Clone, Default)]
pub struct Activity(pub(super) Option<(Uptime, Uptime)>);

impl Activity {
    pub fn output(&mut self, now: Uptime) {
        let began = match self.0 {
            Some((began, last)) if now < last + QUIET => began,
            _ => now,
        };
        self.0 = Some((began, now));
    }

    /// The echo of typing is no sign of work.
    pub fn typed(&mut self) {
        self.0 = None;
    }

    pub fn busy_until(&self) -> Option<Uptime> {
        let (began, last) = self.0?;
        (last >= began + BUSY).then_some(last + QUIET)
    }
}
