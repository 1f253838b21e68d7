//! Tracks one agent: a state machine that turns its signals into a status, turns and facts.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::facts::Facts;
use super::guess::OutputActivity;
use super::profile::Reporting;
use super::report::OscReport;
use super::status::StatusReports;
use super::turns::{OutcomeSources, TurnTracker};
use super::{InputBox, Observation, Profile, Typed, reading};
use crate::persist::handover::{AgentHandover, EndedTurn, Submission};
use crate::protocol::{Outcome, Status, Uptime};
use crate::term::{Event, Terminal};

/// How long an agent may report nothing before its status is guessed.
const FIRST_REPORT_TIMEOUT: Duration = Duration::from_secs(15);
/// How long a first idle report is held back while the session id is unknown. A wrapper can hide the id.
const SESSION_ID_TIMEOUT: Duration = Duration::from_secs(3);
/// How long a first idle report is held back until the `ready_with` sign shows. A setting can hide the
/// sign.
const READY_SIGN_TIMEOUT: Duration = Duration::from_secs(10);
/// How many ended turns are remembered.
const MAX_ENDED_TURNS: usize = 500;
/// How often followed files are polled during a turn or startup, since they can change without any output.
const FILE_POLL_INTERVAL: Duration = Duration::from_millis(400);
/// The shortest interval for polling followed files, used when a turn has just begun to wait for a record.
const MIN_FILE_POLL_INTERVAL: Duration = Duration::from_millis(20);
/// How long after startup the files are still polled for a first status.
const STARTUP_POLL_TIMEOUT: Duration = Duration::from_secs(120);
/// How long a mode must last to count as the user's choice, rather than a step in cycling through modes.
const MIN_CHOSEN_MODE_DURATION: Duration = Duration::from_millis(1500);

/// An input to the [`Tracker`]: something that the agent or its user did, or the passing of time.
pub enum Signal<'a> {
    /// A status report, a title or a mode change in the agent's output.
    Terminal(&'a Event),
    /// The agent wrote some output.
    Output,
    /// The agent finished drawing a frame.
    Screen(&'a Terminal),
    /// A hook's input, or a value from a followed file.
    Record(&'a Value),
    /// A record that was written before this run. Its facts are used, and its status is ignored.
    OldRecord(&'a Value),
    /// The conversation's id, from the name of its file.
    Conversation(&'a str),
    /// A line of a reply from a plain text log. `continues` is false for a reply's first line.
    LoggedReply { line: &'a str, continues: bool },
    /// Input from the user that has reached the agent.
    Key(&'a Typed),
    /// The keys that the user has bound in the agent's settings.
    Bindings(&'a super::Bindings),
    /// Only time has passed.
    Time,
}

impl Signal<'_> {
    /// Names the kind of signal for the log, without any of its content.
    pub fn source(&self) -> &'static str {
        match self {
            Self::Terminal(Event::Status(_)) => "status report",
            Self::Terminal(Event::Title(_)) => "title",
            Self::Terminal(_) => "terminal mode",
            Self::Screen(_) => "screen or time",
            Self::Key(_) => "key",
            Self::Output | Self::Time => "time",
            Self::Record(_)
            | Self::OldRecord(_)
            | Self::Conversation(_)
            | Self::Bindings(_)
            | Self::LoggedReply { .. } => "hook or file",
        }
    }
}

impl Submission {
    /// Whether this submission ran the slash command, either selected in the popup or typed in full.
    pub fn ran(&self, command: &str) -> bool {
        self.chosen.iter().any(|name| name == command)
            || self.text.trim().strip_prefix('/') == Some(command)
    }
}

/// Derives one agent's status, turns and facts from [`Signal`]s. It does no I/O and reads no clock.
#[derive(Clone)]
pub struct Tracker {
    /// The current conclusions, as other modules see them.
    observation: Observation,
    facts: Facts,
    reports: StatusReports,
    turns: TurnTracker,
    activity: OutputActivity,
    /// Statuses that the screen shows, each with the reported ones that it replaces.
    statuses_on_screen: Vec<(Status, Vec<Status>)>,
    /// The outcomes that the last frame showed. Only one that newly appears applies to the current turn.
    outcomes_on_screen: Vec<Outcome>,
    background_on_screen: Option<u32>,
    started: Uptime,
    /// When the screen was last read.
    screen_read_at: Uptime,
    /// When the agent entered its current mode.
    mode_since: Uptime,
    /// Whether the user has pressed a key in this mode that could have switched it.
    mode_key_pressed: bool,
    /// The latest draft that left the input box.
    submission: Option<Submission>,
    /// Whether the `ready_with` sign or a matching event has shown that startup is finished.
    has_shown_start: bool,
    /// The latest ended turns, oldest first.
    ended: VecDeque<EndedTurn>,
}

impl Tracker {
    pub fn new(profile: Option<Arc<Profile>>, now: Uptime) -> Self {
        Self {
            observation: Observation::new(profile, now),
            facts: Facts::default(),
            reports: StatusReports::default(),
            turns: TurnTracker::default(),
            activity: OutputActivity::default(),
            statuses_on_screen: Vec::new(),
            outcomes_on_screen: Vec::new(),
            background_on_screen: None,
            started: now,
            screen_read_at: now,
            mode_since: now,
            mode_key_pressed: false,
            submission: None,
            has_shown_start: false,
            ended: VecDeque::new(),
        }
    }

    pub fn export(&self) -> AgentHandover {
        let observation = self.observation.clone();
        AgentHandover {
            profile: observation.profile.map(|profile| profile.name.clone()),
            status: observation.status,
            guessed: observation.guessed,
            status_since: observation.since,
            started: self.started,
            has_shown_start: self.has_shown_start,
            plan: observation.plan,
            mode: observation.mode,
            mode_before_plan: observation.mode_before_plan,
            mode_since: self.mode_since,
            prompts_taken: observation.prompts_taken,
            submit_keys: observation.keys.submit.clone(),
            newline_keys: observation.keys.newline.clone(),
            output_burst: self.activity.0,
            statuses_on_screen: self.statuses_on_screen.clone(),
            outcomes_on_screen: self.outcomes_on_screen.clone(),
            submission: self.submission.clone(),
            reports: self.reports.export(),
            facts: self.facts.export(),
            turns: self.turns.export(),
            ended_turns: self.ended.iter().cloned().collect(),
        }
    }

    /// Restores a tracker from a handover. What the screen shows, such as the input box, is unknown until
    /// the next [`Signal::Screen`].
    pub fn import(agent: AgentHandover, profile: Option<Arc<Profile>>, now: Uptime) -> Self {
        let turns = TurnTracker::import(agent.turns);
        Self {
            observation: Observation {
                status: agent.status,
                guessed: agent.guessed,
                since: agent.status_since,
                plan: agent.plan,
                mode: agent.mode,
                mode_before_plan: agent.mode_before_plan,
                prompts_taken: agent.prompts_taken,
                keys: Arc::new(super::Bindings {
                    submit: agent.submit_keys,
                    newline: agent.newline_keys,
                }),
                turns: turns.turns().clone(),
                ..Observation::new(profile, now)
            },
            facts: Facts::import(agent.facts),
            reports: StatusReports::import(agent.reports),
            turns,
            activity: OutputActivity(agent.output_burst),
            statuses_on_screen: agent.statuses_on_screen,
            outcomes_on_screen: agent.outcomes_on_screen,
            background_on_screen: None,
            started: agent.started,
            screen_read_at: now,
            mode_since: agent.mode_since,
            mode_key_pressed: false,
            submission: agent.submission,
            has_shown_start: agent.has_shown_start,
            ended: agent.ended_turns.into(),
        }
    }

    pub fn seen(&self) -> &Observation {
        &self.observation
    }

    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    /// The latest turns of this run, oldest first.
    pub fn ended(&self) -> &VecDeque<EndedTurn> {
        &self.ended
    }

    pub fn submission(&self) -> Option<&Submission> {
        self.submission.as_ref()
    }

    pub fn profile(&self) -> Option<&Arc<Profile>> {
        self.observation.profile.as_ref()
    }

    /// Whether the agent has sent an OSC 7501 status report.
    pub fn speaks_osc(&self) -> bool {
        self.reports.speaks_osc
    }

    /// Replaces the profile with an edited version of it.
    pub fn reload(&mut self, profile: Arc<Profile>) {
        self.observation.profile = Some(profile);
    }

    pub fn set_computing(&mut self, computing: bool) {
        self.observation.computing = computing;
    }

    /// Updates the state with one signal.
    pub fn apply(&mut self, signal: Signal, now: Uptime) {
        let profile = self.observation.profile.clone();
        match (signal, profile.as_deref()) {
            (Signal::Output, _) => return self.activity.record_output(now),
            (Signal::Key(Typed::Passive), _) => return,
            (Signal::Key(typed), _) => return self.handle_key(typed),
            (Signal::Terminal(event), profile) => {
                self.handle_terminal_event(event, profile.map(|profile| &profile.status), now)
            }
            (Signal::Screen(terminal), profile) => {
                self.observation.modes = terminal.modes();
                self.read_screen(terminal, profile, now)
            }
            (Signal::Bindings(keys), _) => self.observation.keys = Arc::new(keys.clone()),
            (Signal::Record(record), Some(profile)) => {
                self.handle_record(record, &profile.status, now)
            }
            (Signal::OldRecord(record), Some(profile)) => {
                for rule in profile.status.rules_for(record) {
                    self.facts.update_from_event(rule, record);
                }
            }
            (Signal::Conversation(id), _) => self.facts.conversation = Some(id.to_owned()),
            (Signal::LoggedReply { line, continues }, _) => {
                self.facts.add_logged_reply_line(line, continues)
            }
            (Signal::Record(_) | Signal::OldRecord(_), None) | (Signal::Time, _) => {}
        }
        self.update_observation(now);
    }

    fn handle_key(&mut self, typed: &Typed) {
        self.activity.reset();
        self.mode_key_pressed |= !matches!(typed, Typed::Text(_) | Typed::Enter | Typed::Backspace);
        // With a picker or a popup open, the key closes that.
        let closes_something = !self.observation.status.asks()
            && (self.observation.input == InputBox::Dialog || !self.observation.chosen.is_empty());
        if typed.is_abort() && !closes_something {
            self.turns.record_stop_key();
        }
    }

    /// Handles a status report, a title or a change of paste mode.
    fn handle_terminal_event(&mut self, event: &Event, rules: Option<&Reporting>, now: Uptime) {
        match (event, rules) {
            (Event::Status(payload), _) => {
                let Some(report) = OscReport::parse(payload) else {
                    return;
                };
                let words = Some(report.message.clone()).filter(|words| !words.is_empty());
                let status = report.status;
                let unseen_turn = self.reports.apply_osc_report(report, rules, now);
                if status.is_some_and(Status::asks) && words.is_some() {
                    self.facts.asking = words;
                }
                if unseen_turn {
                    let sources = OutcomeSources {
                        rules,
                        speaks_osc: true,
                    };
                    self.turns.close_unreported_turn(Status::Done, sources, now);
                }
            }
            (Event::Title(title), Some(rules)) => {
                for rule in &rules.title {
                    let Some(groups) = rule.text.captures(title) else {
                        continue;
                    };
                    self.facts.update_from_captures(&groups);
                    if let Some(status) = rule.status {
                        self.reports.apply_status(status, now);
                    }
                }
            }
            (Event::PasteMode(false), Some(rules))
                if rules.paste_mode && self.reports.status().is_some() =>
            {
                self.reports.apply_status(Status::Working, now)
            }
            _ => {}
        }
    }

    /// Applies the matching event rules to a record from a hook or a followed file.
    fn handle_record(&mut self, record: &Value, rules: &Reporting, now: Uptime) {
        let matching: Vec<_> = rules.rules_for(record).collect();
        for rule in &matching {
            self.facts.update_from_event(rule, record);
            if let Some(status) = rule.status {
                self.reports.apply_status(status, now);
            }
            if rule.submitted && !self.turns.is_late_hook(now) {
                self.observation.prompts_taken += 1;
                self.reports.expect_turn(now);
            }
            if rule.ends_turn || rule.blocked {
                self.reports.cancel_expected_turn();
            }
        }
        if !matching.is_empty() {
            self.has_shown_start = true;
            self.update_observation(now);
        }
        let cause = self.facts.cause.take();
        for rule in matching {
            self.turns.apply_event(rule, cause.clone(), now);
        }
    }

    fn read_screen(&mut self, terminal: &Terminal, profile: Option<&Profile>, now: Uptime) {
        self.observation.bracketed_paste = terminal.modes().bracketed_paste;
        let Some(profile) = profile.filter(|profile| profile.has_box()) else {
            return;
        };
        let reading = reading::read(terminal, profile, &mut self.facts);
        let is_draft = |input: &InputBox| matches!(input, InputBox::Draft(_));
        let last_read = std::mem::replace(&mut self.screen_read_at, now);
        if let InputBox::Draft(draft) = &self.observation.input
            && !is_draft(&reading.input)
        {
            self.submission = Some(Submission {
                between: (last_read, now),
                text: format!("{}{}", draft.before_caret, draft.after_caret),
                chosen: std::mem::take(&mut self.observation.chosen),
            });
        }
        self.observation.input = match reading.input {
            // Without bracketed paste, whatever drew this box no longer reads from it.
            input if input.is_focused() && !self.observation.bracketed_paste => {
                InputBox::Unrecognised
            }
            input => input,
        };
        self.observation.hint = reading.hint;
        self.observation.survey = reading.survey;
        self.has_shown_start |= reading.shows_ready_sign;
        if self.observation.input.is_focused() {
            self.observation.mode_keys = reading.mode_keys;
        }
        self.observation.chosen = reading.chosen;
        self.update_mode(reading.plan, reading.mode, now);
        self.observation.rejections = reading.rejections;
        self.statuses_on_screen = reading.statuses;
        self.background_on_screen = reading.background;
        self.facts.window = self.facts.window.or(profile.status.window);
        self.infer_status_from_screen(&profile.status, now);

        let cause = self.facts.cause.take();
        let before = std::mem::replace(&mut self.outcomes_on_screen, reading.outcomes);
        for outcome in &self.outcomes_on_screen {
            if !before.contains(outcome) {
                self.turns.record_outcome(*outcome, cause.clone(), now);
            }
        }
    }

    /// Records the current mode, and the mode to return to after plan mode. Modes that the user only cycled
    /// through are skipped.
    fn update_mode(&mut self, plan: Option<bool>, mode: Option<String>, now: Uptime) {
        let observation = &mut self.observation;
        if let Some(mode) = mode.filter(|mode| Some(mode) != observation.mode.as_ref()) {
            let was_chosen = !std::mem::take(&mut self.mode_key_pressed)
                || now >= self.mode_since + MIN_CHOSEN_MODE_DURATION
                || observation.mode_before_plan.is_none();
            if observation.plan == Some(false) && was_chosen {
                observation.mode_before_plan = observation.mode.take();
            }
            observation.mode = Some(mode);
            self.mode_since = now;
        }
        observation.plan = plan.or(observation.plan);
    }

    /// Derives status reports from the screen, for profiles that set `paste_mode` or `fresh_box`.
    fn infer_status_from_screen(&mut self, rules: &Reporting, now: Uptime) {
        let shows = |wanted: fn(Status) -> bool| {
            self.statuses_on_screen
                .iter()
                .any(|(status, _)| wanted(*status))
        };
        let focused = self.observation.input.is_focused();
        // Paste mode alone is not enough: it is set before the prompt is drawn, and editors set it too.
        if rules.paste_mode && self.observation.bracketed_paste && (focused || shows(Status::asks))
        {
            self.reports.apply_status(Status::Done, now);
        }
        if rules.fresh_box && focused {
            self.reports.presume_idle(now);
        }
        if shows(|status| status == Status::Working) {
            self.reports.stop_presuming(now);
        }
    }

    /// The next time at which the status may change without a signal, or a file should be polled.
    pub fn deadline(&self, now: Uptime) -> Option<Uptime> {
        let starting = self.observation.status == Status::Starting;
        let guess_ends = if self.observation.guessed {
            self.activity.busy_until()
        } else {
            None
        };
        let early = if starting {
            self.startup_hold_until()
        } else {
            None
        };
        let silent = starting.then_some(self.started + FIRST_REPORT_TIMEOUT);
        let sources = OutcomeSources {
            rules: self.profile().map(|profile| &profile.status),
            speaks_osc: self.reports.speaks_osc,
        };
        let turn = self.turns.deadline(sources);
        [
            self.reports.deadline(),
            guess_ends,
            early,
            silent,
            turn,
            self.next_file_poll(now),
        ]
        .into_iter()
        .flatten()
        .filter(|at| *at > now)
        .min()
    }

    /// When to poll the followed files next, if a record is expected in them.
    fn next_file_poll(&self, now: Uptime) -> Option<Uptime> {
        if self.profile()?.status.follow.is_empty() {
            return None;
        }
        if let Some(since) = self.turns.awaits_record_since() {
            let waited = now.since(since);
            return Some(now + (waited / 8).clamp(MIN_FILE_POLL_INTERVAL, FILE_POLL_INTERVAL));
        }
        let awaited = match self.reports.status() {
            Some(status) => status == Status::Working,
            None => now < self.started + STARTUP_POLL_TIMEOUT,
        };
        (awaited && !self.reports.speaks_osc).then_some(now + FILE_POLL_INTERVAL)
    }

    /// Recomputes the observation's status and turns from all sources.
    fn update_observation(&mut self, now: Uptime) {
        self.reports.expire(now);
        let reported = self.reported_status(now);
        let sources = OutcomeSources {
            rules: self
                .observation
                .profile
                .as_ref()
                .map(|profile| &profile.status),
            speaks_osc: self.reports.speaks_osc,
        };
        let waits_since = self.turns.closing_since();
        if reported == Some(Status::Working) && self.turns.was_just_stopped(now) {
            // Only the agent's own report starts a turn now, and not what the screen still shows.
            self.turns.update(self.reports.status(), sources, now);
        } else {
            self.turns.update(reported, sources, now);
        }
        let (status, guessed) = match reported {
            Some(status) if status.waits() && self.turns.closing_since().is_some() => {
                (Status::Working, false)
            }
            Some(status) if status.waits() && self.turns.gave_up() => (Status::Error, false),
            Some(status) => (status, false),
            None if self.reports.is_cleared() => (Status::Unknown, true),
            None if self.profile().is_some() && now < self.started + FIRST_REPORT_TIMEOUT => {
                (Status::Starting, false)
            }
            None if self.activity.busy_until().is_some_and(|end| now < end) => {
                (Status::Working, true)
            }
            None => (Status::Idle, true),
        };
        if self.turns.turns().ended != self.observation.turns.ended {
            self.ended.extend(self.turns.turns().last.clone());
            self.ended
                .drain(..self.ended.len().saturating_sub(MAX_ENDED_TURNS));
        }
        let observation = &mut self.observation;
        observation.turns.clone_from(self.turns.turns());
        let counted = self.background_on_screen.or(self.facts.background);
        observation.background = self
            .reports
            .background_task_count()
            .max(counted.unwrap_or(0));
        if (status, guessed) == (observation.status, observation.guessed) {
            return;
        }
        if observation.status.asks() && !status.asks() {
            self.facts.asking = None;
        }
        if !(status.waits() && observation.status.waits() && guessed == observation.guessed) {
            observation.since = if status.waits() {
                waits_since.unwrap_or(now)
            } else {
                now
            };
        }
        observation.status = status;
        observation.guessed = guessed;
    }

    /// Until when a first idle report is held back, if the profile's sign or the session id is still
    /// missing.
    fn startup_hold_until(&self) -> Option<Uptime> {
        let (rules, first) = (&self.profile()?.status, self.reports.first_report_at?);
        if rules.ready_with.is_some() && !self.has_shown_start {
            return Some(first + READY_SIGN_TIMEOUT);
        }
        (rules.ready_with_session && self.facts.session.is_none())
            .then(|| first + SESSION_ID_TIMEOUT)
    }

    /// The reported status, corrected for unfinished startup and by the profile's screen rules.
    fn reported_status(&self, now: Uptime) -> Option<Status> {
        let status = self.reports.status()?;
        if status == Status::Idle && self.startup_hold_until().is_some_and(|end| now < end) {
            return Some(Status::Starting);
        }
        let replaces = |(shown, during): &&(Status, Vec<Status>)| {
            let applies = if during.is_empty() {
                status.waits()
            } else {
                during.contains(&status)
            };
            applies && (status.waits() || !shown.waits())
        };
        let shown = self.statuses_on_screen.iter().find(replaces);
        Some(shown.map_or(status, |(shown, _)| *shown))
    }
}
