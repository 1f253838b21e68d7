//! Combines an agent's status reports into one status. After the first OSC 7501 report, statuses from
//! hooks, files, titles and terminal modes are ignored.

use std::collections::BTreeMap;
use std::time::Duration;

use super::profile::Reporting;
use super::report::Report;
use crate::persist::handover::ReportsHandover;
use crate::protocol::{Status, Uptime};

/// How long the agent counts as working after it receives a prompt, if no report follows.
const UNREPORTED_TURN: Duration = Duration::from_secs(10);
/// How long the agent counts as working after a background task ends, if it then starts a turn by itself.
const TASK_RESULT: Duration = Duration::from_secs(3);
const MAX_TASKS: usize = 256;

/// The statuses that an agent has reported for itself and its tasks.
#[derive(Clone, Default)]
pub struct Reports {
    /// The status of the program itself, as opposed to its tasks.
    program: Option<Status>,
    /// The message of the program's last OSC 7501 report.
    message: String,
    /// The status of each task, by its OSC 7501 id.
    tasks: BTreeMap<String, Status>,
    /// Whether the agent has sent an OSC 7501 report.
    pub speaks_osc: bool,
    /// Whether the idle status is only inferred from the input box of a newly started agent.
    presumed: bool,
    /// Until when the agent counts as working because a turn is expected but not yet reported.
    expected: Option<Uptime>,
    /// When the first report arrived.
    pub first_heard: Option<Uptime>,
}

impl Reports {
    pub fn export(&self) -> ReportsHandover {
        ReportsHandover {
            program: self.program,
            message: self.message.clone(),
            tasks: self.tasks.clone(),
            speaks_osc: self.speaks_osc,
            presumed: self.presumed,
            expected: self.expected,
            first_heard: self.first_heard,
        }
    }

    pub fn import(reports: ReportsHandover) -> Self {
        Self {
            program: reports.program,
            message: reports.message,
            tasks: reports.tasks,
            speaks_osc: reports.speaks_osc,
            presumed: reports.presumed,
            expected: reports.expected,
            first_heard: reports.first_heard,
        }
    }

    /// Applies an OSC 7501 report. Returns whether it ended a turn whose start was never reported.
    pub fn hear_osc(&mut self, report: Report, rules: Option<&Reporting>, now: Uptime) -> bool {
        (self.speaks_osc, self.presumed) = (true, false);
        let (resumes, running) = (
            rules.is_some_and(|rules| rules.tasks_resume),
            self.background(),
        );
        let Some(id) = report.id else {
            let waits = rules
                .and_then(|rules| rules.waiting.as_ref())
                .is_some_and(|words| words.is_match(&report.message));
            let before = self.status();
            self.expected = None;
            self.program = match report.status {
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
                self.expected = Some(now + TASK_RESULT);
            }
            self.first_heard.get_or_insert(now);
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
        if resumes && self.background() < running && self.program.is_some_and(Status::waits) {
            self.expected = Some(now + TASK_RESULT);
        }
        false
    }

    /// Applies a status from a hook, a file, the title or a terminal mode. Ignored if the agent uses OSC
    /// 7501.
    pub fn hear(&mut self, status: Status, now: Uptime) {
        if self.speaks_osc {
            return;
        }
        self.first_heard.get_or_insert(now);
        (self.expected, self.presumed) = (None, false);
        self.program = Some(match (self.program, status) {
            // These sources say the same at the start, after a turn and after a failure.
            (None, Status::Done) => Status::Idle,
            (Some(before), Status::Done) if before.waits() => before,
            _ => status,
        });
    }

    /// Assumes that the agent is idle, if it has reported nothing yet.
    pub fn presume_idle(&mut self, now: Uptime) {
        if self.first_heard.is_none() {
            self.hear(Status::Idle, now);
            self.presumed = true;
        }
    }

    /// Drops an assumed idle status. Once the screen has shown work, only a real report can say that it is
    /// over.
    pub fn stop_presuming(&mut self, now: Uptime) {
        if std::mem::take(&mut self.presumed) {
            (self.program, self.expected) = (None, Some(now + UNREPORTED_TURN));
        }
    }

    /// Counts the agent as working for a while, because it has received a prompt.
    pub fn prompt_taken(&mut self, now: Uptime) {
        if self.program.is_none_or(Status::waits) {
            self.expected = Some(now + UNREPORTED_TURN);
        }
    }

    /// Stops expecting a turn that has not been reported.
    pub fn turn_over(&mut self) {
        self.expected = None;
    }

    pub fn expire(&mut self, now: Uptime) {
        self.expected.take_if(|until| now >= *until);
    }

    pub fn deadline(&self) -> Option<Uptime> {
        self.expected
    }

    /// The combined status. A task's question or approval comes first, then an expected turn, then the
    /// program's own status.
    pub fn status(&self) -> Option<Status> {
        let asking = self.tasks.values().copied().find(|status| status.asks());
        asking
            .or(self.expected.map(|_| Status::Working))
            .or(self.program)
    }

    /// The number of tasks that are working.
    pub fn background(&self) -> u32 {
        self.tasks
            .values()
            .filter(|status| **status == Status::Working)
            .count() as u32
    }

    /// Whether the program has withdrawn its status, as it does when it leaves its conversation.
    pub fn cleared(&self) -> bool {
        self.first_heard.is_some() && self.program.is_none()
    }
}
