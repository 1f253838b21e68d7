//! Combines an agent's status reports into one status. After the first OSC 7501 report, statuses from
//! hooks, files, titles and terminal modes are ignored.

use std::collections::BTreeMap;
use std::time::Duration;

use super::profile::StatusRules;
use super::report::OscReport;
use crate::persist::handover::ReportsHandover;
use crate::protocol::{Status, Uptime};

/// How long the agent counts as working after it receives a prompt, if no report follows.
const TURN_REPORT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long the agent counts as working after a background task ends, if it then starts a turn by itself.
const TASK_RESULT_GRACE: Duration = Duration::from_secs(3);
const MAX_TASKS: usize = 256;

/// The statuses that an agent has reported for itself and its tasks.
#[derive(Clone, Default)]
pub struct StatusReports {
    /// The status of the program itself, as opposed to its tasks.
    program_status: Option<Status>,
    /// The message of the program's last OSC 7501 report.
    message: String,
    /// The status of each task, by its OSC 7501 id.
    tasks: BTreeMap<String, Status>,
    /// Whether the agent has sent an OSC 7501 report.
    pub has_sent_osc_status: bool,
    /// Whether the idle status is only inferred from the input box of a newly started agent.
    is_presumed_idle: bool,
    /// Until when the agent counts as working because a turn is expected but not yet reported.
    turn_expected_until: Option<Uptime>,
    /// When the first report arrived.
    pub first_report_at: Option<Uptime>,
}

impl StatusReports {
    pub fn export(&self) -> ReportsHandover {
        ReportsHandover {
            program: self.program_status,
            message: self.message.clone(),
            tasks: self.tasks.clone(),
            speaks_osc: self.has_sent_osc_status,
            presumed: self.is_presumed_idle,
            expected: self.turn_expected_until,
            first_heard: self.first_report_at,
        }
    }

    pub fn import(reports: ReportsHandover) -> Self {
        Self {
            program_status: reports.program,
            message: reports.message,
            tasks: reports.tasks,
            has_sent_osc_status: reports.speaks_osc,
            is_presumed_idle: reports.presumed,
            turn_expected_until: reports.expected,
            first_report_at: reports.first_heard,
        }
    }

    /// Applies an OSC 7501 report. Returns whether it ended a turn whose start was never reported.
    pub fn apply_osc_report(
        &mut self,
        report: OscReport,
        rules: Option<&StatusRules>,
        now: Uptime,
    ) -> bool {
        (self.has_sent_osc_status, self.is_presumed_idle) = (true, false);
        let (resumes, running) = (
            rules.is_some_and(|rules| rules.starts_turn_after_background_task),
            self.background_task_count(),
        );
        let Some(id) = report.id else {
            let waits = rules
                .and_then(|rules| rules.working_message_that_means_idle.as_ref())
                .is_some_and(|words| words.is_match(&report.message));
            let before = self.status();
            self.turn_expected_until = None;
            self.program_status = match report.status {
                Some(Status::Working) if waits => before
                    .filter(|status| status.waits())
                    .or(Some(Status::Done)),
                None => {
                    self.tasks.clear();
                    None
                }
                status => status,
            };
            if resumes
                && running > 0
                && report.status.is_some_and(Status::waits)
                && before == Some(Status::Working)
            {
                self.turn_expected_until = Some(now + TASK_RESULT_GRACE);
            }
            self.first_report_at.get_or_insert(now);
            // An agent that has found a title for the conversation says `done` again, in new words.
            let is_reworded = before == Some(Status::Done) && self.message != report.message;
            self.message = report.message;
            return report.status == Some(Status::Done)
                && before.is_some_and(Status::waits)
                && !is_reworded;
        };
        match report.status {
            Some(status) if self.tasks.len() < MAX_TASKS || self.tasks.contains_key(&id) => {
                self.tasks.extend([(id, status)]);
            }
            Some(_) => {}
            None => self.tasks.retain(|task, _| {
                task.strip_prefix(&id)
                    .is_none_or(|rest| !rest.is_empty() && !rest.starts_with('/'))
            }),
        }
        if resumes
            && self.background_task_count() < running
            && self.program_status.is_some_and(Status::waits)
        {
            self.turn_expected_until = Some(now + TASK_RESULT_GRACE);
        }
        false
    }

    /// Applies a status from a hook, a file, the title or a terminal mode. Ignored if the agent uses OSC
    /// 7501.
    pub fn apply_status(&mut self, status: Status, now: Uptime) {
        if self.has_sent_osc_status {
            return;
        }
        self.first_report_at.get_or_insert(now);
        (self.turn_expected_until, self.is_presumed_idle) = (None, false);
        self.program_status = Some(match (self.program_status, status) {
            // These sources say the same at the start, after a turn and after a failure.
            (None, Status::Done) => Status::Idle,
            (Some(before), Status::Done) if before.waits() => before,
            _ => status,
        });
    }

    /// Assumes that the agent is idle, if it has reported nothing yet.
    pub fn presume_idle(&mut self, now: Uptime) {
        if self.first_report_at.is_none() {
            self.apply_status(Status::Idle, now);
            self.is_presumed_idle = true;
        }
    }

    /// Drops an assumed idle status. Once the screen has shown work, only a real report can say that it is
    /// over.
    pub fn clear_presumed_idle(&mut self, now: Uptime) {
        if std::mem::take(&mut self.is_presumed_idle) {
            (self.program_status, self.turn_expected_until) =
                (None, Some(now + TURN_REPORT_TIMEOUT));
        }
    }

    /// Counts the agent as working for a while, because it has received a prompt.
    pub fn expect_turn(&mut self, now: Uptime) {
        if self.program_status.is_none_or(Status::waits) {
            self.turn_expected_until = Some(now + TURN_REPORT_TIMEOUT);
        }
    }

    /// Stops expecting a turn that has not been reported.
    pub fn cancel_expected_turn(&mut self) {
        self.turn_expected_until = None;
    }

    pub fn expire_expected_turn(&mut self, now: Uptime) {
        self.turn_expected_until.take_if(|until| now >= *until);
    }

    pub fn deadline(&self) -> Option<Uptime> {
        self.turn_expected_until
    }

    /// The combined status. A task's question or approval comes first, then an expected turn, then the
    /// program's own status.
    pub fn status(&self) -> Option<Status> {
        let asking = self.tasks.values().copied().find(|status| status.asks());
        asking
            .or(self.turn_expected_until.map(|_| Status::Working))
            .or(self.program_status)
    }

    /// The number of tasks that are working.
    pub fn background_task_count(&self) -> u32 {
        self.tasks
            .values()
            .filter(|status| **status == Status::Working)
            .count() as u32
    }

    /// Whether the program has withdrawn its status, as it does when it leaves its conversation.
    pub fn is_cleared(&self) -> bool {
        self.first_report_at.is_some() && self.program_status.is_none()
    }
}
