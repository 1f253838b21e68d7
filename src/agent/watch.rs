//! Follows one run of one agent, and keeps its observation up to date.

use std::rc::Rc;
use std::time::{Duration, Instant, SystemTime};

use serde_json::Value;

use super::facts::Facts;
use super::profile::Reporting;
use super::report::Report;
use super::status::Reports;
use super::{InputBox, Observation, Profile, sight};
use crate::protocol::Status;
use crate::term::{Event, Terminal};

/// How long an agent may report nothing before its status is guessed.
const SILENT_START: Duration = Duration::from_secs(15);
/// How long an early first report waits for the conversation's id, which a wrapper can hide.
const EARLY_REPORT: Duration = Duration::from_secs(3);
/// A file can change with no output to tell of it, so one that holds the status is read this often
/// during a turn, and during a start that is no longer than `SLOW_START`.
const REREAD: Duration = Duration::from_millis(400);
const SLOW_START: Duration = Duration::from_secs(120);
/// The guess: output that goes on for `BUSY` without typing is work, until a pause of `QUIET`.
const BUSY: Duration = Duration::from_millis(700);
const QUIET: Duration = Duration::from_millis(1500);

/// The moment at which a draft left the box, and the popup's row that was chosen then.
pub(super) struct Submission {
    pub at: Instant,
    /// When the draft was last seen, by the clock that dates files.
    pub after: SystemTime,
    pub chosen: Vec<String>,
}

pub struct Watch {
    seen: Observation,
    pub facts: Facts,
    reports: Reports,
    on_screen: Vec<(Status, Vec<Status>)>,
    background_on_screen: Option<u32>,
    started: Instant,
    looked: SystemTime,
    pub(super) submission: Option<Submission>,
    /// The start and the end of the latest run of output.
    activity: Option<(Instant, Instant)>,
}

impl Watch {
    pub fn new(profile: Option<Rc<Profile>>, now: Instant) -> Self {
        Self {
            seen: Observation::new(profile, now),
            facts: Facts::default(),
            reports: Reports::default(),
            on_screen: Vec::new(),
            background_on_screen: None,
            started: now,
            looked: SystemTime::now(),
            submission: None,
            activity: None,
        }
    }

    pub fn seen(&self) -> &Observation {
        &self.seen
    }

    pub fn profile(&self) -> Option<&Rc<Profile>> {
        self.seen.profile.as_ref()
    }

    /// Takes an edited version of the same profile.
    pub fn reload(&mut self, profile: Rc<Profile>) {
        self.seen.profile = Some(profile);
    }

    pub fn background(&self) -> u32 {
        self.reports.background().max(
            self.background_on_screen
                .or(self.facts.background)
                .unwrap_or(0),
        )
    }

    pub fn output(&mut self, now: Instant) {
        let began = self
            .activity
            .filter(|(_, last)| now < *last + QUIET)
            .map_or(now, |(began, _)| began);
        self.activity = Some((began, now));
    }

    pub fn set_computing(&mut self, computing: bool) {
        self.seen.computing = computing;
    }

    /// The echo of typing is no sign of work.
    pub fn typed(&mut self) {
        self.activity = None;
    }

    pub fn hear(&mut self, event: &Event, now: Instant) {
        let profile = self.seen.profile.clone();
        let rules = profile.as_ref().map(|profile| &profile.status);
        match (event, rules) {
            (Event::Status(payload), _) => {
                if Report::parse(payload)
                    .is_some_and(|report| self.reports.hear_osc(report, rules, now))
                {
                    self.seen.turns_begun += 1;
                    self.seen.turns_ended += 1;
                }
            }
            (Event::Title(title), Some(rules)) => {
                for rule in &rules.title {
                    let Some(groups) = rule.text.captures(title) else {
                        continue;
                    };
                    self.facts.read_groups(&groups);
                    if let Some(status) = rule.status {
                        self.reports.hear(status, now);
                    }
                }
            }
            (Event::PasteMode(false), Some(rules))
                if rules.paste_mode && self.reports.status().is_some() =>
            {
                self.reports.hear(Status::Working, now)
            }
            _ => return,
        }
        self.conclude(now);
    }

    /// Takes a hook's input, or a value from a followed file.
    pub fn read(&mut self, event: &Value, now: Instant) {
        let Some(profile) = self.seen.profile.clone() else {
            return;
        };
        for rule in profile.status.rules_for(event) {
            self.facts.read_event(rule, event);
            if let Some(status) = rule.status {
                self.reports.hear(status, now);
            }
            if rule.submitted {
                self.seen.prompts_taken += 1;
                self.reports.prompt_taken(now);
            }
            if rule.ends_turn {
                self.reports.turn_over();
            }
        }
        self.conclude(now);
    }

    /// Takes the facts, but not the status, from an event that is older than this run.
    pub(super) fn recall(&mut self, event: &Value) {
        let Some(profile) = &self.seen.profile else {
            return;
        };
        for rule in profile.status.rules_for(event) {
            self.facts.read_event(rule, event);
        }
    }

    pub fn look(&mut self, terminal: &Terminal, now: Instant) {
        self.seen.bracketed_paste = terminal.modes().bracketed_paste;
        if let Some(profile) = self
            .seen
            .profile
            .clone()
            .filter(|profile| profile.has_box())
        {
            let sight = sight::look(terminal, &profile, &mut self.facts);
            let is_draft = |input: &InputBox| matches!(input, InputBox::Draft(_));
            let after = std::mem::replace(&mut self.looked, SystemTime::now());
            if is_draft(&self.seen.input) && !is_draft(&sight.input) {
                let chosen = std::mem::take(&mut self.seen.chosen);
                self.submission = Some(Submission {
                    at: now,
                    after,
                    chosen,
                });
            }
            self.seen.input = match sight.input {
                // Without bracketed paste, whatever drew this box no longer reads from it.
                input if input.is_focused() && !self.seen.bracketed_paste => InputBox::Unrecognised,
                input => input,
            };
            self.seen.chosen = sight.chosen;
            self.seen.plan = sight.plan.or(self.seen.plan);
            self.seen.rejections = sight.rejections;
            self.on_screen = sight.statuses;
            self.background_on_screen = sight.background;
            self.facts.window = self.facts.window.or(profile.status.window);
            self.weigh_sight(&profile.status, now);
        }
        self.conclude(now);
    }

    fn weigh_sight(&mut self, rules: &Reporting, now: Instant) {
        let shows =
            |wanted: fn(Status) -> bool| self.on_screen.iter().any(|(status, _)| wanted(*status));
        let focused = self.seen.input.is_focused();
        // The mode is set before the prompt or question is drawn, and an editor sets it too.
        if rules.paste_mode && self.seen.bracketed_paste && (focused || shows(Status::asks)) {
            self.reports.hear(Status::Done, now);
        }
        if rules.fresh_box && focused {
            self.reports.presume_idle(now);
        }
        if shows(|status| status == Status::Working) {
            self.reports.stop_presuming(now);
        }
    }

    /// When the status may change although nothing is heard.
    pub fn deadline(&self, now: Instant) -> Option<Instant> {
        let starting = self.seen.status == Status::Starting;
        let guess_ends = self
            .activity
            .filter(|_| self.seen.guessed && self.seen.status == Status::Working)
            .map(|(_, last)| last + QUIET);
        let early = self
            .reports
            .first_heard
            .filter(|_| starting)
            .map(|first| first + EARLY_REPORT);
        let silent = starting.then_some(self.started + SILENT_START);
        let awaited = match self.reports.status() {
            Some(status) => status == Status::Working,
            None => now < self.started + SLOW_START,
        };
        let in_file = !self.reports.speaks_osc
            && self
                .profile()
                .is_some_and(|profile| !profile.status.follow.is_empty());
        let reread = (awaited && in_file).then_some(now + REREAD);
        [self.reports.deadline(), guess_ends, early, silent, reread]
            .into_iter()
            .flatten()
            .filter(|at| *at > now)
            .min()
    }

    pub fn conclude(&mut self, now: Instant) {
        self.reports.expire(now);
        let (status, guessed) = match self.reported(now) {
            Some(status) => (status, false),
            None if self.reports.cleared() => (Status::Unknown, true),
            None if self.profile().is_some() && now < self.started + SILENT_START => {
                (Status::Starting, false)
            }
            None if self
                .activity
                .is_some_and(|(began, last)| last >= began + BUSY && now < last + QUIET) =>
            {
                (Status::Working, true)
            }
            None => (Status::Idle, true),
        };
        let seen = &mut self.seen;
        if (status, guessed) == (seen.status, seen.guessed) {
            return;
        }
        if !guessed {
            let was_busy = !seen.guessed && (seen.status == Status::Working || seen.status.asks());
            seen.turns_begun += u64::from(status == Status::Working && !was_busy);
            seen.turns_ended += u64::from(status.waits() && was_busy);
            seen.errors += u64::from(status == Status::Error);
        }
        if !(status.waits() && seen.status.waits() && guessed == seen.guessed) {
            seen.since = now;
        }
        (seen.status, seen.guessed) = (status, guessed);
    }

    fn reported(&self, now: Instant) -> Option<Status> {
        let status = self.reports.status()?;
        let needs_session = self
            .profile()
            .is_some_and(|profile| profile.status.ready_with_session);
        let early = self
            .reports
            .first_heard
            .is_some_and(|first| now < first + EARLY_REPORT);
        if status == Status::Idle && needs_session && early && self.facts.session.is_none() {
            return Some(Status::Starting);
        }
        let replaces = |(shown, during): &&(Status, Vec<Status>)| {
            (if during.is_empty() {
                status.waits()
            } else {
                during.contains(&status)
            }) && (status.waits() || !shown.waits())
        };
        Some(
            self.on_screen
                .iter()
                .find(replaces)
                .map_or(status, |(shown, _)| *shown),
        )
    }
}
