//! What a cue can wait for besides its agent: a time, another pane, a check, the person or a usage limit. A
//! cue that waits for a time lets other cues pass it and the rest of its command. Any other waiting cue
//! keeps its position and blocks those behind it.

use std::time::Duration;

use crate::persist::Cue;
use crate::persist::handover::{PassedChecks, ReachedLimit};
use crate::protocol::{Await, Clock, CueId, FailedCheck, Reason};

/// The longest sleep between readings of the wall clock, which jumps if it is set or the machine sleeps.
const CLOCK_POLL_INTERVAL: Duration = Duration::from_secs(5);

/// The state of the queue's waits: the time, the progress of checks, and any usage limit.
#[derive(Default)]
pub struct Waits {
    /// The latest reading of the wall clock.
    pub clock: Clock,
    check_progress: Option<CheckProgress>,
    /// How many check runs have started. This is also the latest run's id.
    check_run_count: u64,
    /// Set while a reload is pending, so that no check runs.
    pub are_checks_suspended: bool,
    /// The cue whose wait alone keeps the idle agent from continuing.
    pub waiting_cue: Option<CueId>,
    /// The usage limit that the agent has reached, if any.
    pub reached_usage_limit: Option<ReachedLimit>,
}

/// The progress of one cue's checks. It is discarded when another turn begins.
struct CheckProgress {
    cue: CueId,
    turns_begun: u64,
    /// How many of the cue's checks have passed.
    passed: usize,
    /// The number of the run that is under way.
    running_run_id: Option<u64>,
}

/// How a check ended.
pub enum CheckOutcome {
    Passed,
    /// `how` is a phrase such as "exited with 1", and `output` is the end of what the check printed.
    Failed {
        how: String,
        output: String,
    },
}

impl Waits {
    pub fn export_checks(&self) -> Option<PassedChecks> {
        let CheckProgress {
            cue,
            turns_begun,
            passed,
            ..
        } = *self.check_progress.as_ref()?;
        Some(PassedChecks {
            cue,
            turns_begun,
            passed,
        })
    }

    pub fn import_checks(&mut self, checks: Option<PassedChecks>) {
        self.check_progress = checks.map(
            |PassedChecks {
                 cue,
                 turns_begun,
                 passed,
             }| CheckProgress {
                cue,
                turns_begun,
                passed,
                running_run_id: None,
            },
        );
    }
    /// The first thing that the cue still waits for, with its place among the cue's waits.
    pub fn first_unmet<'a>(&self, cue: &'a Cue) -> Option<(usize, &'a Await)> {
        let checks = self
            .check_progress
            .as_ref()
            .filter(|checks| checks.cue == cue.id);
        // Passed checks stay on the cue, and are skipped here. Other waits are removed when they end.
        cue.waits
            .iter()
            .enumerate()
            .nth(checks.map_or(0, |checks| checks.passed))
    }

    /// When the usage limit resets, in seconds since 1970, if that is known and in the future.
    pub fn limit_resets_at(&self) -> Option<i64> {
        self.reached_usage_limit
            .as_ref()?
            .resets_at
            .filter(|at| *at > self.clock.seconds())
    }

    /// When a timed wait ends, in seconds since 1970.
    pub fn due_time(&self, wait: &Await) -> Option<i64> {
        match wait {
            Await::Time(moment) => Some(self.clock.due(*moment)),
            Await::Reset(seconds) => Some(*seconds),
            _ => None,
        }
    }

    /// How long to sleep before the wall clock may have reached `due`.
    pub fn sleep_duration(&self, due: i64) -> Duration {
        let left = due
            .saturating_mul(1000)
            .saturating_sub(self.clock.now.as_millisecond());
        Duration::from_millis(left.max(1) as u64).min(CLOCK_POLL_INTERVAL)
    }

    /// The reason and the phrase that clients show for a wait.
    pub fn describe(&self, wait: &Await) -> (Reason, String) {
        let time = || self.clock.show(self.due_time(wait).unwrap_or_default());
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

    /// Discards the progress of checks if another turn has begun.
    pub fn reset_checks_on_new_turn(&mut self, turns_begun: u64) {
        self.check_progress
            .take_if(|checks| checks.turns_begun != turns_begun);
    }

    /// Sets the cue whose wait is current, and starts its check if one is next. `None` leaves a running
    /// check alone, so that a clicked command can pass without restarting it.
    pub fn set_waiting_cue_and_check(&mut self, cue: Option<&Cue>, turns_begun: u64) {
        self.waiting_cue = cue.map(|cue| cue.id);
        if self.are_checks_suspended {
            return self.stop_check();
        }
        let checked = cue.filter(|cue| matches!(self.first_unmet(cue), Some((_, Await::Check(_)))));
        let Some(cue) = checked else {
            return;
        };
        self.check_progress.take_if(|checks| checks.cue != cue.id);
        let checks = self.check_progress.get_or_insert(CheckProgress {
            cue: cue.id,
            turns_begun,
            passed: 0,
            running_run_id: None,
        });
        if checks.running_run_id.is_none() {
            self.check_run_count += 1;
            checks.running_run_id = Some(self.check_run_count);
        }
    }

    /// The id of the check run that should be in progress, and its cue.
    pub fn running_check(&self) -> Option<(u64, CueId)> {
        let checks = self.check_progress.as_ref()?;
        Some((checks.running_run_id?, checks.cue))
    }

    pub fn stop_check(&mut self) {
        if let Some(checks) = &mut self.check_progress {
            checks.running_run_id = None;
        }
    }

    /// Notes that the running check has passed.
    pub fn pass_check(&mut self) {
        if let Some(checks) = &mut self.check_progress {
            checks.running_run_id = None;
            checks.passed += 1;
        }
    }

    /// Discards the progress of this cue's checks, or with `None`, of any cue's.
    pub fn forget_checks(&mut self, cue: Option<CueId>) {
        self.check_progress
            .take_if(|checks| cue.is_none_or(|cue| cue == checks.cue));
    }
}

/// Builds the prompt that asks the agent to fix a failed check. The check's output goes in a code fence
/// that is longer than any run of backticks in it.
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
