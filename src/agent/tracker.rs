//! Tracks one agent: a state machine that turns its signals into a status, turns and facts.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::facts::Facts;
use super::guess::OutputActivity;
use super::hints::HintTracker;
use super::profile::StatusRules;
use super::report::OscReport;
use super::rewind::RewindWatch;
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
pub enum TrackerInput<'a> {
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
    /// The agent has left its conversation for one that is not known yet.
    ConversationLeft,
    /// A line of a reply from a plain text log. `continues` is false for a reply's first line.
    LoggedReply { line: &'a str, continues: bool },
    /// Input from the user that has reached the agent.
    Key(&'a Typed),
    /// The keys that the user has bound in the agent's settings.
    Bindings(&'a super::InputKeyBindings),
    /// Only time has passed.
    Time,
}

impl TrackerInput<'_> {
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
            | Self::ConversationLeft
            | Self::Bindings(_)
            | Self::LoggedReply { .. } => "hook or file",
        }
    }
}

impl Submission {
    /// Whether this submission ran the slash command, either selected in the popup or typed in full.
    pub fn ran_command(&self, command: &str) -> bool {
        self.chosen.iter().any(|name| name == command)
            || self.text.trim().strip_prefix('/') == Some(command)
    }
}

/// Derives one agent's status, turns and facts from [`TrackerInput`]s. It does no I/O and reads no clock.
#[derive(Clone)]
pub struct Tracker {
    /// The current conclusions, as other modules see them.
    observation: Observation,
    facts: Facts,
    reports: StatusReports,
    turns: TurnTracker,
    activity: OutputActivity,
    hints: HintTracker,
    rewind: RewindWatch,
    /// Statuses that the screen shows, each with the reported ones that it replaces.
    statuses_on_screen: Vec<(Status, Vec<Status>)>,
    /// The outcomes that the last frame showed. Only one that newly appears applies to the current turn.
    outcomes_on_screen: Vec<Outcome>,
    background_tasks_on_screen: Option<u32>,
    /// Whether the agent's process is seen to run no command.
    is_alone: bool,
    /// The window title that the agent last set.
    title: String,
    started: Uptime,
    /// When the screen was last read.
    screen_read_at: Uptime,
    /// When the agent entered its current mode.
    mode_since: Uptime,
    /// Whether the user has pressed a key in this mode that could have switched it.
    mode_key_pressed: bool,
    /// Whether cuebar has pressed the mode key to get past the current mode.
    is_passing_mode: bool,
    /// The latest draft that left the input box.
    last_submission: Option<Submission>,
    /// When the user last pressed Enter outside the input box, as in a picker.
    last_choice: Option<Uptime>,
    /// Whether the `ready_with` sign or a matching event has shown that startup is finished.
    has_finished_startup: bool,
    /// The latest ended turns, oldest first.
    ended_turns: VecDeque<EndedTurn>,
}

impl Tracker {
    pub fn new(profile: Option<Arc<Profile>>, now: Uptime) -> Self {
        Self {
            observation: Observation::new(profile, now),
            facts: Facts::default(),
            reports: StatusReports::default(),
            turns: TurnTracker::default(),
            activity: OutputActivity::default(),
            hints: HintTracker::default(),
            rewind: RewindWatch::default(),
            statuses_on_screen: Vec::new(),
            outcomes_on_screen: Vec::new(),
            background_tasks_on_screen: None,
            is_alone: false,
            title: String::new(),
            started: now,
            screen_read_at: now,
            mode_since: now,
            is_passing_mode: false,
            mode_key_pressed: false,
            last_submission: None,
            last_choice: None,
            has_finished_startup: false,
            ended_turns: VecDeque::new(),
        }
    }

    pub fn export(&self) -> AgentHandover {
        let observation = self.observation.clone();
        AgentHandover {
            profile: observation.profile.map(|profile| profile.name.clone()),
            status: observation.status,
            guessed: observation.is_status_guessed,
            status_since: observation.status_since,
            started: self.started,
            has_shown_start: self.has_finished_startup,
            plan: observation.is_plan_mode,
            mode: observation.mode,
            mode_before_plan: observation.mode_before_plan,
            mode_since: self.mode_since,
            prompts_taken: observation.prompts_received,
            submit_keys: observation.key_bindings.submit.clone(),
            newline_keys: observation.key_bindings.newline.clone(),
            output_burst: self.activity.0,
            hints: self.hints.export(),
            statuses_on_screen: self.statuses_on_screen.clone(),
            outcomes_on_screen: self.outcomes_on_screen.clone(),
            submission: self.last_submission.clone(),
            reports: self.reports.export(),
            facts: self.facts.export(),
            turns: self.turns.export(),
            ended_turns: self.ended_turns.iter().cloned().collect(),
        }
    }

    /// Restores a tracker from a handover. What the screen shows, such as the input box, is unknown until
    /// the next [`TrackerInput::Screen`].
    pub fn import(agent: AgentHandover, profile: Option<Arc<Profile>>, now: Uptime) -> Self {
        let turns = TurnTracker::import(agent.turns);
        Self {
            observation: Observation {
                status: agent.status,
                is_status_guessed: agent.guessed,
                status_since: agent.status_since,
                is_plan_mode: agent.plan,
                mode: agent.mode,
                mode_before_plan: agent.mode_before_plan,
                prompts_received: agent.prompts_taken,
                key_bindings: Arc::new(super::InputKeyBindings {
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
            hints: HintTracker::import(agent.hints, now),
            rewind: RewindWatch::default(),
            statuses_on_screen: agent.statuses_on_screen,
            outcomes_on_screen: agent.outcomes_on_screen,
            background_tasks_on_screen: None,
            is_alone: false,
            title: String::new(),
            started: agent.started,
            screen_read_at: now,
            mode_since: agent.mode_since,
            is_passing_mode: false,
            mode_key_pressed: false,
            last_submission: agent.submission,
            last_choice: None,
            has_finished_startup: agent.has_shown_start,
            ended_turns: agent.ended_turns.into(),
        }
    }

    pub fn observation(&self) -> &Observation {
        &self.observation
    }

    pub fn facts_mut(&mut self) -> &mut Facts {
        &mut self.facts
    }

    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    /// The latest turns of this run, oldest first.
    pub fn ended_turns(&self) -> &VecDeque<EndedTurn> {
        &self.ended_turns
    }

    pub fn submission(&self) -> Option<&Submission> {
        self.last_submission.as_ref()
    }

    /// When the user last pressed Enter outside the input box, as in a picker.
    pub fn last_choice(&self) -> Option<Uptime> {
        self.last_choice
    }

    pub fn profile(&self) -> Option<&Arc<Profile>> {
        self.observation.profile.as_ref()
    }

    /// Whether the agent has sent an OSC 7501 status report.
    pub fn has_sent_osc_status(&self) -> bool {
        self.reports.has_sent_osc_status
    }

    /// Replaces the profile with an edited version of it.
    pub fn replace_profile(&mut self, profile: Arc<Profile>) {
        self.observation.profile = Some(profile);
    }

    /// When this run of the agent started.
    pub fn started(&self) -> Uptime {
        self.started
    }

    pub fn title(&self) -> &str {
        &self.title
    }

    pub fn set_alone(&mut self, is_alone: bool) {
        self.is_alone = is_alone;
    }

    pub fn set_using_cpu(&mut self, computing: bool) {
        self.observation.is_using_cpu = computing;
    }

    /// Updates the state with one signal.
    pub fn apply(&mut self, signal: TrackerInput, now: Uptime) {
        let profile = self.observation.profile.clone();
        match (signal, profile.as_deref()) {
            (TrackerInput::Output, _) => return self.activity.record_output(now),
            (TrackerInput::Key(Typed::Passive), _) => return,
            (TrackerInput::Key(typed), _) => return self.handle_key(typed, now),
            (TrackerInput::Terminal(event), profile) => {
                self.handle_terminal_event(event, profile.map(|profile| &profile.status), now)
            }
            (TrackerInput::Screen(terminal), profile) => {
                self.observation.terminal_modes = terminal.modes();
                self.read_screen(terminal, profile, now)
            }
            (TrackerInput::Bindings(keys), _) => {
                self.observation.key_bindings = Arc::new(keys.clone())
            }
            (TrackerInput::Record(record), Some(profile)) => {
                self.facts.update_choices(&profile.launch, record);
                self.handle_record(record, &profile.status, now)
            }
            (TrackerInput::OldRecord(record), Some(profile)) => {
                // A log in parts is found only after a prompt, so what counts as old can be that prompt.
                let is_surely_old =
                    (profile.status.watched_files.iter()).all(|it| it.rotation.is_none());
                for rule in profile.status.rules_matching_event(record) {
                    self.facts.update_from_event(rule, record);
                    self.facts.is_last_prompt_old |= rule.is_prompt_record && is_surely_old;
                }
            }
            (TrackerInput::Conversation(id), _) => self.facts.conversation_id = Some(id.to_owned()),
            (TrackerInput::ConversationLeft, _) => self.facts.forget_conversation(),
            (TrackerInput::LoggedReply { line, continues }, _) => {
                self.facts.add_logged_reply_line(line, continues)
            }
            (TrackerInput::Record(_) | TrackerInput::OldRecord(_), None)
            | (TrackerInput::Time, _) => {}
        }
        self.update_observation(now);
    }

    fn handle_key(&mut self, typed: &Typed, now: Uptime) {
        self.hints.track_key(typed, &self.observation.input, now);
        self.rewind.track_key();
        self.activity.reset();
        self.mode_key_pressed |= !matches!(typed, Typed::Text(_) | Typed::Enter | Typed::Backspace);
        if matches!(typed, Typed::Enter) && !self.observation.input.is_focused() {
            self.last_choice = Some(now);
        }
        // With a picker or a popup open, the key closes that.
        let closes_something = !self.observation.status.asks()
            && (self.observation.input == InputBox::Dialog
                || !self.observation.selected_popup_commands.is_empty());
        if typed.is_abort() && !closes_something {
            self.turns.record_stop_key();
        }
    }

    /// Handles a status report, a title or a change of paste mode.
    fn handle_terminal_event(&mut self, event: &Event, rules: Option<&StatusRules>, now: Uptime) {
        match (event, rules) {
            (Event::Status(payload), _) => {
                let Some(report) = OscReport::parse(payload) else {
                    return;
                };
                let words = Some(report.message.clone()).filter(|words| !words.is_empty());
                let status = report.status;
                let unseen_turn = self.reports.apply_osc_report(report, rules, now);
                if status.is_some_and(Status::asks) && words.is_some() {
                    self.facts.pending_question = words;
                }
                if unseen_turn {
                    let sources = OutcomeSources {
                        rules,
                        has_sent_osc_status: true,
                    };
                    self.turns.close_unreported_turn(Status::Done, sources, now);
                }
            }
            (Event::Title(title), Some(rules)) => {
                self.title = title.to_string();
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
                if rules.bracketed_paste_means_idle && self.reports.status().is_some() =>
            {
                self.reports.apply_status(Status::Working, now)
            }
            _ => {}
        }
    }

    /// Applies the matching event rules to a record from a hook or a followed file.
    fn handle_record(&mut self, record: &Value, rules: &StatusRules, now: Uptime) {
        let matching: Vec<_> = rules.rules_matching_event(record).collect();
        for rule in &matching {
            self.facts.update_from_event(rule, record);
            if let Some(status) = rule.status {
                self.reports.apply_status(status, now);
            }
            if rule.means_prompt_submitted && !self.turns.is_late_hook(now) {
                self.observation.prompts_received += 1;
                self.reports.expect_turn(now);
            }
            if rule.ends_turn || rule.means_prompt_blocked {
                self.reports.cancel_expected_turn();
            }
        }
        if !matching.is_empty() {
            self.has_finished_startup = true;
            self.update_observation(now);
        }
        let cause = self.facts.failure_cause.take();
        for rule in matching {
            self.turns.apply_event(rule, cause.clone(), now);
        }
    }

    fn read_screen(&mut self, terminal: &Terminal, profile: Option<&Profile>, now: Uptime) {
        self.observation.bracketed_paste = terminal.modes().bracketed_paste;
        let Some(profile) = profile.filter(|profile| profile.describes_input_box()) else {
            return;
        };
        let reading = reading::read(terminal, profile, &mut self.facts, self.is_alone, |text| {
            self.hints.is_agents_own(text, &self.observation)
        });
        self.hints
            .track_frame(&reading.input, &reading.hint_text, now);
        if let Some(prompt) = (self.rewind).track_frame(reading.shows_rewind_dialog, &reading.input)
        {
            self.facts.rewind_to(prompt);
        }
        let is_draft = |input: &InputBox| matches!(input, InputBox::Draft(_));
        let last_read = std::mem::replace(&mut self.screen_read_at, now);
        if let InputBox::Draft(draft) = &self.observation.input
            && !is_draft(&reading.input)
        {
            self.last_submission = Some(Submission {
                between: (last_read, now),
                text: format!("{}{}", draft.before_caret, draft.after_caret),
                chosen: std::mem::take(&mut self.observation.selected_popup_commands),
            });
        }
        self.observation.input = match reading.input {
            // Without bracketed paste, whatever drew this box no longer reads from it.
            input if input.is_focused() && !self.observation.bracketed_paste => {
                InputBox::Unrecognised
            }
            input => input,
        };
        self.observation.hint_text = reading.hint_text;
        self.observation.shows_survey = reading.shows_survey;
        self.has_finished_startup |= reading.shows_ready_sign;
        if self.observation.input.is_focused() {
            self.observation.alternate_mode_bindings = reading.alternate_mode_bindings;
        }
        self.observation.selected_popup_commands = reading.selected_popup_commands;
        self.update_mode(reading.is_plan_mode, reading.mode, now);
        self.observation.unknown_command_errors = reading.unknown_command_errors;
        self.statuses_on_screen = reading.statuses;
        self.background_tasks_on_screen = reading.background_task_count;
        self.facts.context_window_tokens = self
            .facts
            .context_window_tokens
            .or(profile.status.context_window_tokens);
        self.infer_status_from_screen(&profile.status, now);

        let cause = self.facts.failure_cause.take();
        let before = std::mem::replace(&mut self.outcomes_on_screen, reading.outcomes);
        for outcome in &self.outcomes_on_screen {
            if !before.contains(outcome) {
                self.turns.record_outcome(*outcome, cause.clone(), now);
            }
        }
    }

    /// Sets whether the current mode is one that cuebar only passes on its way to another.
    pub fn set_passing_mode(&mut self, is_passing: bool) {
        self.is_passing_mode = is_passing;
    }

    /// Records the current mode, and the mode to return to after plan mode. Modes that the user only cycled
    /// through are skipped.
    fn update_mode(&mut self, plan: Option<bool>, mode: Option<String>, now: Uptime) {
        let observation = &mut self.observation;
        if let Some(mode) = mode.filter(|mode| Some(mode) != observation.mode.as_ref()) {
            let was_chosen = !std::mem::take(&mut self.mode_key_pressed)
                || now >= self.mode_since + MIN_CHOSEN_MODE_DURATION
                || observation.mode_before_plan.is_none();
            if observation.is_plan_mode == Some(false) && was_chosen && !self.is_passing_mode {
                observation.mode_before_plan = observation.mode.take();
            }
            observation.mode = Some(mode);
            self.mode_since = now;
        }
        observation.is_plan_mode = plan.or(observation.is_plan_mode);
    }

    /// Derives status reports from the screen, for profiles that set `paste_mode` or `fresh_box`.
    fn infer_status_from_screen(&mut self, rules: &StatusRules, now: Uptime) {
        let shows = |wanted: fn(Status) -> bool| {
            self.statuses_on_screen
                .iter()
                .any(|(status, _)| wanted(*status))
        };
        let focused = self.observation.input.is_focused();
        // Paste mode alone is not enough: it is set before the prompt is drawn, and editors set it too.
        if rules.bracketed_paste_means_idle
            && self.observation.bracketed_paste
            && (focused || shows(Status::asks))
        {
            self.reports.apply_status(Status::Done, now);
        }
        if rules.is_idle_at_first_input_box && focused {
            self.reports.presume_idle(now);
        }
        if shows(|status| status == Status::Working) {
            self.reports.clear_presumed_idle(now);
        }
    }

    /// The next time at which the status may change without a signal, or a file should be polled.
    pub fn deadline(&self, now: Uptime) -> Option<Uptime> {
        let starting = self.observation.status == Status::Starting;
        let guess_ends = if self.observation.is_status_guessed {
            self.activity.busy_until()
        } else {
            None
        };
        let early = if starting {
            self.idle_report_deferred_until()
        } else {
            None
        };
        let silent = starting.then_some(self.started + FIRST_REPORT_TIMEOUT);
        let sources = OutcomeSources {
            rules: self.profile().map(|profile| &profile.status),
            has_sent_osc_status: self.reports.has_sent_osc_status,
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
        if self.profile()?.status.watched_files.is_empty() {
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
        (awaited && !self.reports.has_sent_osc_status).then_some(now + FILE_POLL_INTERVAL)
    }

    /// Recomputes the observation's status and turns from all sources.
    fn update_observation(&mut self, now: Uptime) {
        self.reports.expire_expected_turn(now);
        let reported = self.reported_status(now);
        let sources = OutcomeSources {
            rules: self
                .observation
                .profile
                .as_ref()
                .map(|profile| &profile.status),
            has_sent_osc_status: self.reports.has_sent_osc_status,
        };
        let waits_since = self.turns.awaiting_outcome_since();
        if reported == Some(Status::Working) && self.turns.was_just_stopped(now) {
            // Only the agent's own report starts a turn now, and not what the screen still shows.
            self.turns.update(self.reports.status(), sources, now);
        } else {
            self.turns.update(reported, sources, now);
        }
        let (status, guessed) = match reported {
            Some(status) if status.waits() && self.turns.awaiting_outcome_since().is_some() => {
                (Status::Working, false)
            }
            Some(status) if status.waits() && self.turns.ended_on_retryable_failure() => {
                (Status::Error, false)
            }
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
            self.facts.has_completed_turn |= (self.turns.turns().last.iter())
                .any(|turn| turn.prompted && turn.outcome == Outcome::Completed);
            self.ended_turns.extend(self.turns.turns().last.clone());
            self.ended_turns
                .drain(..self.ended_turns.len().saturating_sub(MAX_ENDED_TURNS));
        }
        let observation = &mut self.observation;
        observation.turns.clone_from(self.turns.turns());
        let counted = self
            .background_tasks_on_screen
            .or(self.facts.background_task_count);
        observation.background_task_count = self
            .reports
            .background_task_count()
            .max(counted.unwrap_or(0));
        if (status, guessed) == (observation.status, observation.is_status_guessed) {
            return;
        }
        if observation.status.asks() && !status.asks() {
            self.facts.pending_question = None;
        }
        if !(status.waits()
            && observation.status.waits()
            && guessed == observation.is_status_guessed)
        {
            observation.status_since = if status.waits() {
                waits_since.unwrap_or(now)
            } else {
                now
            };
        }
        observation.status = status;
        observation.is_status_guessed = guessed;
    }

    /// Until when a first idle report is held back, if the profile's sign or the session id is still
    /// missing.
    fn idle_report_deferred_until(&self) -> Option<Uptime> {
        let (rules, first) = (&self.profile()?.status, self.reports.first_report_at?);
        if rules.startup_finished_sign.is_some() && !self.has_finished_startup {
            return Some(first + READY_SIGN_TIMEOUT);
        }
        (rules.needs_session_id_to_be_ready && self.facts.session_id.is_none())
            .then(|| first + SESSION_ID_TIMEOUT)
    }

    /// The reported status, corrected for unfinished startup and by the profile's screen rules.
    fn reported_status(&self, now: Uptime) -> Option<Status> {
        let status = self.reports.status()?;
        if status == Status::Idle
            && self
                .idle_report_deferred_until()
                .is_some_and(|end| now < end)
        {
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
