//! What holds a cue besides its agent: a time, another pane, a check, the person or a usage limit.
//!
//! A cue that waits for a time stands aside with the rest of its command. Any other keeps its
//! place, so that what was lined up behind it stays behind it.

use std::time::Duration;

use crate::persist::Cue;
use crate::persist::handover::ReachedLimit;
use crate::protocol::{Await, Clock, CueId, FailedCheck, Reason};

/// The machine may sleep, or its clock be set, so the wall clock is looked at this often.
const GLANCE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Waits {
    pub clock: Clock,
    checks: Option<Checks>,
    runs: u64,
    /// No check runs while a reload waits.
    pub are_checks_suspended: bool,
    /// The cue whose wait is all that keeps the agent from going on.
    pub current: Option<CueId>,
    pub limit: Option<ReachedLimit>,
}

/// How far one cue's checks have got. They count only until another turn begins.
struct Checks {
    cue: CueId,
    turns_begun: u64,
    passed: usize,
    /// The number of the run that is under way.
    running: Option<u64>,
}

/// How a check ended.
pub enum Checked {
    Passed,
    /// Such as "exited with 1", and the end of what it printed.
    Failed {
        how: String,
        output: String,
    },
}

impl Waits {
    /// The first thing that the cue still waits for, with its place among the cue's waits.
    pub fn first<'a>(&self, cue: &'a Cue) -> Option<(usize, &'a Await)> {
        let checks = self.checks.as_ref().filter(|checks| checks.cue == cue.id);
        // Whatever else has been met is taken off the cue.
        cue.waits
            .iter()
            .enumerate()
            .nth(checks.map_or(0, |checks| checks.passed))
    }

    /// When the limit that holds new prompts resets.
    pub fn limit_ends(&self) -> Option<i64> {
        self.limit
            .as_ref()?
            .resets_at
            .filter(|at| *at > self.clock.seconds())
    }

    pub fn due(&self, wait: &Await) -> Option<i64> {
        match wait {
            Await::Time(moment) => Some(self.clock.due(*moment)),
            Await::Reset(seconds) => Some(*seconds),
            _ => None,
        }
    }

    /// How long to sleep before the wall clock may have reached `due`.
    pub fn nap(&self, due: i64) -> Duration {
        let left = due
            .saturating_mul(1000)
            .saturating_sub(self.clock.now.as_millisecond());
        Duration::from_millis(left.max(1) as u64).min(GLANCE)
    }

    pub fn describe(&self, wait: &Await) -> (Reason, String) {
        let time = || self.clock.show(self.due(wait).unwrap_or_default());
        match wait {
            Await::Time(_) => (Reason::Time, format!("waits until {}", time())),
            Await::Reset(_) => (
                Reason::Limit,
                format!("waits for the limit to reset, until {}", time()),
            ),
            Await::Pane { name, .. } => (Reason::Pane, format!("waits for {name} to finish")),
            Await::Check(check) => (Reason::Check, format!("waits for {}", check.label())),
            Await::Person => (Reason::Person, "waits for your go-ahead".into()),
        }
    }

    pub fn note_turns(&mut self, turns_begun: u64) {
        self.checks
            .take_if(|checks| checks.turns_begun != turns_begun);
    }

    /// Takes the cue whose wait is current, and begins its check. A click that passes leaves that running.
    pub fn hold(&mut self, cue: Option<&Cue>, turns_begun: u64) {
        self.current = cue.map(|cue| cue.id);
        if self.are_checks_suspended {
            return self.stop_check();
        }
        let checked = cue.filter(|cue| matches!(self.first(cue), Some((_, Await::Check(_)))));
        let Some(cue) = checked else {
            return;
        };
        self.checks.take_if(|checks| checks.cue != cue.id);
        let checks = self.checks.get_or_insert(Checks {
            cue: cue.id,
            turns_begun,
            passed: 0,
            running: None,
        });
        if checks.running.is_none() {
            self.runs += 1;
            checks.running = Some(self.runs);
        }
    }

    /// The number of the run of a check that should be under way, and its cue.
    pub fn running(&self) -> Option<(u64, CueId)> {
        let checks = self.checks.as_ref()?;
        Some((checks.running?, checks.cue))
    }

    pub fn stop_check(&mut self) {
        if let Some(checks) = &mut self.checks {
            checks.running = None;
        }
    }

    pub fn pass(&mut self) {
        if let Some(checks) = &mut self.checks {
            checks.running = None;
            checks.passed += 1;
        }
    }

    pub fn forget_checks(&mut self, cue: Option<CueId>) {
        self.checks
            .take_if(|checks| cue.is_none_or(|cue| cue == checks.cue));
    }
}

/// The output stands in a fence that nothing in it can close.
pub fn fix_prompt(
    fix: &str,
    FailedCheck {
        verdict, output, ..
    }: &FailedCheck,
) -> String {
    let ticks = output.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(ticks.max(2) + 1);
    match output.as_str() {
        "" => format!("{fix}\n\n{verdict}, and printed nothing."),
        _ => format!("{fix}\n\n{verdict}. The end of its output:\n{fence}\n{output}\n{fence}"),
    }
}
