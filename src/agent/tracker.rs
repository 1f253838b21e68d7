//! Tracks one agent: a state machine that turns its signals into a status, turns and facts.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::facts::Facts;
use super::guess::Activity;
use super::profile::Reporting;
use super::report::Report;
use super::status::Reports;
use super::turns::{Sources, TurnTracker};
use super::{InputBox, Observation, Profile, Typed, reading};
use crate::persist::handover::{AgentHandover, EndedTurn, Submission};
use crate::protocol::{Outcome, Status, Uptime};
use crate::term::{Event, Terminal};

/// How long an agent may report nothing before its status is guessed.
const SILENT_START: Duration = Duration::from_secs(15);
/// How long a first idle report is held back while the session id is unknown. A wrapper can hide the id.
const EARLY_REPORT: Duration = Duration::from_secs(3);
/// How long a first idle report is held back until the `ready_with` sign shows. A setting can hide the
/// sign.
const EARLY_SCREEN: Duration = Duration::from_secs(10);
/// How many ended turns are remembered.
const KEPT_TURNS: usize = 500;
/// How often followed files are polled during a turn or startup, since they can change without any output.
const REREAD: Duration = Duration::from_millis(400);
/// The shortest polling interval, used just after a turn starts to wait for a record.
const REREAD_SOON: Duration = Duration::from_millis(20);
/// How long after startup the files are still polled for a first status.
const SLOW_START: Duration = Duration::from_secs(120);
/// How long a mode must last to count as the user's choice, rather than a step in cycling through modes.
const MODE_CHOSEN: Duration = Duration::from_millis(1500);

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
    LoggedReply {
        line: &'a str,
        continues: bool,
    },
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
    seen: Observation,
    facts: Facts,
    reports: Reports,
    turns: TurnTracker,
    activity: Activity,
    /// Statuses that the screen shows, each with the reported ones that it replaces.
    on_screen: Vec<(Status, Vec<Status>)>,
    /// The outcomes that the last frame showed. Only one that newly appears applies to the current turn.
    outcomes_on_screen: Vec<Outcome>,
    background_on_screen: Option<u32>,
    started: Uptime,
    /// When the screen was last read.
    screen_read: Uptime,
    /// When the agent entered its current mode.
    mode_since: Uptime,
    /// Whether the user has pressed a key in this mode that could have switched it.
    key_in_mode: bool,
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
            seen: Observation::new(profile, now),
            facts: Facts::default(),
            reports: Reports::default(),
            turns: TurnTracker::default(),
            activity: Activity::default(),
            on_screen: Vec::new(),
            outcomes_on_screen: Vec::new(),
            background_on_screen: None,
            started: now,
            screen_read: now,
            mode_since: now,
            key_in_mode: false,
            submission: None,
            has_shown_start: false,
            ended: VecDeque::new(),
        }
    }

    pub fn export(&self) -> AgentHandover {
        let seen = self.seen.clone();
        AgentHandover {
            profile: seen.profile.map(|profile| profile.name.clone()),
            status: seen.status,
            guessed: seen.guessed,
            status_since: seen.since,
            started: self.started,
            has_shown_start: self.has_shown_start,
            plan: seen.plan,
            mode: seen.mode,
            mode_before_plan: seen.mode_before_plan,
            mode_since: self.mode_since,
            prompts_taken: seen.prompts_taken,
            submit_keys: seen.keys.submit.clone(),
            newline_keys: seen.keys.newline.clone(),
            output_burst: self.activity.0,
            statuses_on_screen: self.on_screen.clone(),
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
            seen: Observation {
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
            reports: Reports::import(agent.reports),
            turns,
            activity: Activity(agent.output_burst),
            on_screen: agent.statuses_on_screen,
            outcomes_on_screen: agent.outcomes_on_screen,
            background_on_screen: None,
            started: agent.started,
            screen_read: now,
            mode_since: agent.mode_since,
            key_in_mode: false,
            submission: agent.submission,
            has_shown_start: agent.has_shown_start,
            ended: agent.ended_turns.into(),
        }
    }

    pub fn seen(&self) -> &Observation {
        &self.seen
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
        self.seen.profile.as_ref()
    }

    /// Whether the agent has sent an OSC 7501 status report.
    pub fn speaks_osc(&self) -> bool {
        self.reports.speaks_osc
    }

    /// Replaces the profile with an edited version of it.
    pub fn reload(&mut self, profile: Arc<Profile>) {
        self.seen.profile = Some(profile);
    }

    pub fn set_computing(&mut self, computing: bool) {
        self.seen.computing = computing;
    }

    /// Updates the state with one signal.
    pub fn apply(&mut self, signal: Signal, now: Uptime) {
        let profile = self.seen.profile.clone();
        match (signal, profile.as_deref()) {
            (Signal::Output, _) => return self.activity.output(now),
            (Signal::Key(Typed::Passive), _) => return,
            (Signal::Key(typed), _) => return self.key(typed),
            (Signal::Terminal(event), profile) => {
                self.hear(event, profile.map(|profile| &profile.status), now)
            }
            (Signal::Screen(terminal), profile) => {
                self.seen.modes = terminal.modes();
                self.read_screen(terminal, profile, now)
            }
            (Signal::Bindings(keys), _) => self.seen.keys = Arc::new(keys.clone()),
            (Signal::Record(record), Some(profile)) => self.read(record, &profile.status, now),
            (Signal::OldRecord(record), Some(profile)) => {
                for rule in profile.status.rules_for(record) {
                    self.facts.read_event(rule, record);
                }
            }
            (Signal::Conversation(id), _) => self.facts.conversation = Some(id.to_owned()),
            (Signal::LoggedReply { line, continues }, _) => self.facts.log_reply(line, continues),
            (Signal::Record(_) | Signal::OldRecord(_), None) | (Signal::Time, _) => {}
        }
        self.conclude(now);
    }

    fn key(&mut self, typed: &Typed) {
        self.activity.typed();
        self.key_in_mode |= !matches!(typed, Typed::Text(_) | Typed::Enter | Typed::Backspace);
        // With a picker or a popup open, the key closes that.
        let closes_something = !self.seen.status.asks()
            && (self.seen.input == InputBox::Dialog || !self.seen.chosen.is_empty());
        if typed.is_abort() && !closes_something {
            self.turns.stop_key();
        }
    }

    /// Handles a status report, a title or a change of paste mode.
    fn hear(&mut self, event: &Event, rules: Option<&Reporting>, now: Uptime) {
        match (event, rules) {
            (Event::Status(payload), _) => {
                let Some(report) = Report::parse(payload) else {
                    return;
                };
                let words = Some(report.message.clone()).filter(|words| !words.is_empty());
                let status = report.status;
                let unseen_turn = self.reports.hear_osc(report, rules, now);
                if status.is_some_and(Status::asks) && words.is_some() {
                    self.facts.asking = words;
                }
                if unseen_turn {
                    let sources = Sources {
                        rules,
                        speaks_osc: true,
                    };
                    self.turns.pass_unseen(Status::Done, sources, now);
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
            _ => {}
        }
    }

    /// Applies the matching event rules to a record from a hook or a followed file.
    fn read(&mut self, record: &Value, rules: &Reporting, now: Uptime) {
        let matching: Vec<_> = rules.rules_for(record).collect();
        for rule in &matching {
            self.facts.read_event(rule, record);
            if let Some(status) = rule.status {
                self.reports.hear(status, now);
            }
            if rule.submitted && !self.turns.is_late_hook(now) {
                self.seen.prompts_taken += 1;
                self.reports.prompt_taken(now);
            }
            if rule.ends_turn || rule.blocked {
                self.reports.turn_over();
            }
        }
        if !matching.is_empty() {
            self.has_shown_start = true;
            self.conclude(now);
        }
        let cause = self.facts.cause.take();
        for rule in matching {
            self.turns.read(rule, cause.clone(), now);
        }
    }

    fn read_screen(&mut self, terminal: &Terminal, profile: Option<&Profile>, now: Uptime) {
        self.seen.bracketed_paste = terminal.modes().bracketed_paste;
        let Some(profile) = profile.filter(|profile| profile.has_box()) else {
            return;
        };
        let reading = reading::read(terminal, profile, &mut self.facts);
        let is_draft = |input: &InputBox| matches!(input, InputBox::Draft(_));
        let last_read = std::mem::replace(&mut self.screen_read, now);
        if let InputBox::Draft(draft) = &self.seen.input
            && !is_draft(&reading.input)
        {
            self.submission = Some(Submission {
                between: (last_read, now),
                text: format!("{}{}", draft.before_caret, draft.after_caret),
                chosen: std::mem::take(&mut self.seen.chosen),
            });
        }
        self.seen.input = match reading.input {
            // Without bracketed paste, whatever drew this box no longer reads from it.
            input if input.is_focused() && !self.seen.bracketed_paste => InputBox::Unrecognised,
            input => input,
        };
        self.seen.hint = reading.hint;
        self.seen.survey = reading.survey;
        self.has_shown_start |= reading.has_started;
        if self.seen.input.is_focused() {
            self.seen.mode_keys = reading.mode_keys;
        }
        self.seen.chosen = reading.chosen;
        self.note_mode(reading.plan, reading.mode, now);
        self.seen.rejections = reading.rejections;
        self.on_screen = reading.statuses;
        self.background_on_screen = reading.background;
        self.facts.window = self.facts.window.or(profile.status.window);
        self.weigh_screen(&profile.status, now);

        let cause = self.facts.cause.take();
        let before = std::mem::replace(&mut self.outcomes_on_screen, reading.outcomes);
        for outcome in &self.outcomes_on_screen {
            if !before.contains(outcome) {
                self.turns.report(*outcome, cause.clone(), now);
            }
        }
    }

    /// Records the current mode, and the mode to return to after plan mode. Modes that the user only cycled
    /// through are skipped.
    fn note_mode(&mut self, plan: Option<bool>, mode: Option<String>, now: Uptime) {
        let seen = &mut self.seen;
        if let Some(mode) = mode.filter(|mode| Some(mode) != seen.mode.as_ref()) {
            let was_chosen = !std::mem::take(&mut self.key_in_mode)
                || now >= self.mode_since + MODE_CHOSEN
                || seen.mode_before_plan.is_none();
            if seen.plan == Some(false) && was_chosen {
                seen.mode_before_plan = seen.mode.take();
            }
            seen.mode = Some(mode);
            self.mode_since = now;
        }
        seen.plan = plan.or(seen.plan);
    }

    /// Derives status reports from the screen, for profiles that set `paste_mode` or `fresh_box`.
    fn weigh_screen(&mut self, rules: &Reporting, now: Uptime) {
        let shows =
            |wanted: fn(Status) -> bool| self.on_screen.iter().any(|(status, _)| wanted(*status));
        let focused = self.seen.input.is_focused();
        // Paste mode alone is not enough: it is set before the prompt is drawn, and editors set it too.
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

    /// The next time at which the status may change without a signal, or a file should be polled.
    pub fn deadline(&self, now: Uptime) -> Option<Uptime> {
        let starting = self.seen.status == Status::Starting;
        let guess_ends = self.activity.busy_until().filter(|_| self.seen.guessed);
        let early = self.early_until().filter(|_| starting);
        let silent = starting.then_some(self.started + SILENT_START);
        let sources = Sources {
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
            self.reread_at(now),
        ]
        .into_iter()
        .flatten()
        .filter(|at| *at > now)
        .min()
    }

    /// When to poll the followed files next, if a record is expected in them.
    fn reread_at(&self, now: Uptime) -> Option<Uptime> {
        if self.profile()?.status.follow.is_empty() {
            return None;
        }
        if let Some(since) = self.turns.awaits_record_since() {
            let waited = now.since(since);
            return Some(now + (waited / 8).clamp(REREAD_SOON, REREAD));
        }
        let awaited = match self.reports.status() {
            Some(status) => status == Status::Working,
            None => now < self.started + SLOW_START,
        };
        (awaited && !self.reports.speaks_osc).then_some(now + REREAD)
    }

    /// Recomputes the observation's status and turns from all sources.
    fn conclude(&mut self, now: Uptime) {
        self.reports.expire(now);
        let reported = self.reported(now);
        let sources = Sources {
            rules: self.seen.profile.as_ref().map(|profile| &profile.status),
            speaks_osc: self.reports.speaks_osc,
        };
        let waits_since = self.turns.closing_since();
        if reported == Some(Status::Working) && self.turns.is_winding_down(now) {
            // Only the agent's own report starts a turn now, and not what the screen still shows.
            self.turns.weigh(self.reports.status(), sources, now);
        } else {
            self.turns.weigh(reported, sources, now);
        }
        let (status, guessed) = match reported {
            Some(status) if status.waits() && self.turns.closing_since().is_some() => {
                (Status::Working, false)
            }
            Some(status) if status.waits() && self.turns.gave_up() => (Status::Error, false),
            Some(status) => (status, false),
            None if self.reports.cleared() => (Status::Unknown, true),
            None if self.profile().is_some() && now < self.started + SILENT_START => {
                (Status::Starting, false)
            }
            None if self.activity.busy_until().is_some_and(|end| now < end) => {
                (Status::Working, true)
            }
            None => (Status::Idle, true),
        };
        if self.turns.turns().ended != self.seen.turns.ended {
            self.ended.extend(self.turns.turns().last.clone());
            self.ended
                .drain(..self.ended.len().saturating_sub(KEPT_TURNS));
        }
        let seen = &mut self.seen;
        seen.turns.clone_from(self.turns.turns());
        let counted = self.background_on_screen.or(self.facts.background);
        seen.background = self.reports.background().max(counted.unwrap_or(0));
        if (status, guessed) == (seen.status, seen.guessed) {
            return;
        }
        if seen.status.asks() && !status.asks() {
            self.facts.asking = None;
        }
        if !(status.waits() && seen.status.waits() && guessed == seen.guessed) {
            seen.since = waits_since.filter(|_| status.waits()).unwrap_or(now);
        }
        seen.status = status;
        seen.guessed = guessed;
    }

    /// Until when a first idle report is held back, if the profile's sign or the session id is still
    /// missing.
    fn early_until(&self) -> Option<Uptime> {
        let (rules, first) = (&self.profile()?.status, self.reports.first_heard?);
        if rules.ready_with.is_some() && !self.has_shown_start {
            return Some(first + EARLY_SCREEN);
        }
        (rules.ready_with_session && self.facts.session.is_none()).then(|| first + EARLY_REPORT)
    }

    /// The reported status, corrected for unfinished startup and by the profile's screen rules.
    fn reported(&self, now: Uptime) -> Option<Status> {
        let status = self.reports.status()?;
        if status == Status::Idle && self.early_until().is_some_and(|end| now < end) {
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
        let shown = self.on_screen.iter().find(replaces);
        Some(shown.map_or(status, |(shown, _)| *shown))
    }
}
