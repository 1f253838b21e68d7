//! Weighs an agent's reports against each other. OSC 7501 outranks the other sources once it is heard.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::profile::Reporting;
use super::report::Report;
use crate::protocol::Status;

/// How long a prompt that was taken counts as work, if no report follows it.
const UNREPORTED_TURN: Duration = Duration::from_secs(10);
const MAX_TASKS: usize = 256;

#[derive(Default)]
pub struct Reports {
    program: Option<Status>,
    tasks: BTreeMap<String, Status>,
    pub speaks_osc: bool,
    /// Whether the status rests on nothing but the box of a fresh start.
    presumed: bool,
    /// When a prompt was taken that no report has covered yet.
    taken: Option<Instant>,
    pub first_heard: Option<Instant>,
}

impl Reports {
    /// Returns whether the report ended a turn whose start was never reported.
    pub fn hear_osc(&mut self, report: Report, rules: Option<&Reporting>, now: Instant) -> bool {
        (self.speaks_osc, self.presumed) = (true, false);
        let Some(id) = report.id else {
            let waits = rules
                .and_then(|rules| rules.waiting.as_ref())
                .is_some_and(|words| words.is_match(&report.message));
            let before = self.status();
            self.taken = None;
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
            self.first_heard.get_or_insert(now);
            return report.status == Some(Status::Done) && before.is_some_and(Status::waits);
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
        false
    }

    /// A status from a hook, a file, the title or a terminal mode.
    pub fn hear(&mut self, status: Status, now: Instant) {
        if self.speaks_osc {
            return;
        }
        self.first_heard.get_or_insert(now);
        (self.taken, self.presumed) = (None, false);
        self.program = Some(match (self.program, status) {
            // These sources say the same at the start, after a turn and after a failure.
            (None, Status::Done) => Status::Idle,
            (Some(before), Status::Done) if before.waits() => before,
            _ => status,
        });
    }

    /// The box of a fresh start stands for the first report.
    pub fn presume_idle(&mut self, now: Instant) {
        if self.first_heard.is_none() {
            self.hear(Status::Idle, now);
            self.presumed = true;
        }
    }

    /// Once the screen has shown work, only a real report can say that it is over.
    pub fn stop_presuming(&mut self, now: Instant) {
        if std::mem::take(&mut self.presumed) {
            (self.program, self.taken) = (None, Some(now));
        }
    }

    pub fn prompt_taken(&mut self, now: Instant) {
        if self.program.is_none_or(Status::waits) {
            self.taken = Some(now);
        }
    }

    pub fn turn_over(&mut self) {
        self.taken = None;
    }

    pub fn expire(&mut self, now: Instant) {
        self.taken.take_if(|taken| now >= *taken + UNREPORTED_TURN);
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.taken.map(|taken| taken + UNREPORTED_TURN)
    }

    pub fn status(&self) -> Option<Status> {
        let asking = self.tasks.values().copied().find(|status| status.asks());
        asking
            .or(self.taken.map(|_| Status::Working))
            .or(self.program)
    }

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
