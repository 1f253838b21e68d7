//! Feeds the tracker: with the screen, hooks and files, and with an agent that is started by hand.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use rustix::process::Pid;
use serde::{Deserialize, Serialize};

use super::Run;
use crate::agent::{Observation, Profile, Signal, Tracker, Typed, Values};
use crate::gate::Gate;
use crate::protocol::Uptime;
use crate::system::follow::{Followers, Found, Hints};
use crate::system::running::RunningAgent;
use crate::term::Event;

/// Agents can write their files a little after they draw.
const LATE_WRITES: Duration = Duration::from_millis(500);
/// How often the files are read while a cue's receipt may be in them.
const FOR_RECEIPT: Duration = Duration::from_millis(25);
/// The least time between two readings.
const BETWEEN_READINGS: Duration = Duration::from_millis(10);

/// A command has usually taken effect by then, and a program that is ending has gone.
const SETTLED: Duration = Duration::from_millis(300);
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

/// When the processes that have the terminal are looked at. Only input and output lead to a look.
#[derive(Default, Serialize, Deserialize)]
pub struct Looks {
    next: Option<Uptime>,
    settled: Option<Uptime>,
    not_before: Option<Uptime>,
}

impl Looks {
    pub fn deadline(&self) -> Option<Uptime> {
        let due = self.next.or(self.settled)?;
        Some(due.max(self.not_before.unwrap_or(due)))
    }
}

/// The files of the agent's that are followed. A job reads them.
#[derive(Serialize, Deserialize)]
pub struct AgentFiles {
    values: Values,
    followers: Option<Arc<Mutex<Followers>>>,
    transcript: Option<PathBuf>,
    being_read: bool,
    next: Option<Uptime>,
    last: Option<Uptime>,
    not_before: Option<Uptime>,
}

impl AgentFiles {
    pub fn new(profile: &Profile, values: Values, started: Option<SystemTime>) -> Self {
        let followers =
            (!profile.status.follow.is_empty() || profile.send.keys.is_some()).then(|| {
                Arc::new(Mutex::new(
                    Followers::new(profile, values.clone()).since(started),
                ))
            });
        Self {
            values,
            followers,
            transcript: None,
            being_read: false,
            next: None,
            last: None,
            not_before: None,
        }
    }

    pub fn deadline(&self) -> Option<Uptime> {
        let due = self
            .next
            .or(self.last)
            .filter(|_| !self.being_read && self.followers.is_some())?;
        Some(due.max(self.not_before.unwrap_or(due)))
    }
}

/// What has become of the terminal's foreground.
#[derive(PartialEq)]
pub enum Foreground {
    Same,
    /// An agent that was started by hand is gone.
    AgentLeft,
}

impl Run {
    pub fn apply(&mut self, signal: Signal, now: Uptime) {
        if matches!(signal, Signal::Key(typed) if *typed != Typed::Passive) {
            self.pace.key(now);
        }
        if matches!(signal, Signal::Key(Typed::Enter)) {
            self.look_soon(now);
        }
        if apply_and_log(&mut self.tracker, &self.alias, signal, now) {
            self.observe_by(now);
        }
    }

    pub fn observe_by(&mut self, moment: Uptime) {
        self.pace.by(moment);
    }

    pub fn observe_if_behind(&mut self, now: Uptime) {
        if self.pace.is_behind() || self.tracker.profile().is_none() {
            self.observe_by(now);
        }
    }

    pub fn is_due(&mut self, now: Uptime) -> bool {
        self.pace.is_due(now)
    }

    /// Reads the screen. For the gate, all pending output is parsed first.
    pub fn observe(&mut self, gate: &Gate, now: Uptime) {
        let is_delayed = self
            .tracker
            .profile()
            .is_some_and(|profile| profile.send.least_delay_ms > 0);
        let agent = self
            .pty()
            .zip(self.foreground)
            .filter(|_| is_delayed && gate.is_delivering() || gate.awaits_picker());
        let computing = agent.is_some_and(|(pty, group)| pty.is_computing(group));
        self.tracker.set_computing(computing);
        if gate.is_active() {
            // Input that is read after this may not be drawn by the time of the drain.
            self.was_unread = self.pty().is_some_and(|pty| pty.has_unread());
            self.was_behind = !self.drain(now);
        }
        let (had_output, was_asked) = (self.pace.is_behind(), self.pace.is_asked(now));
        let signal = if self.terminal.torn() {
            Signal::Time
        } else {
            Signal::Screen(&self.terminal)
        };
        apply_and_log(&mut self.tracker, &self.alias, signal, now);
        self.pace.read(now);
        if let Some(at) = self.tracker.deadline(now) {
            self.pace.by(at);
        }
        if let Some(files) = &mut self.files {
            if had_output || was_asked {
                files.next = Some(now);
            } else if gate.in_flight().is_some() {
                files.next.get_or_insert(now + FOR_RECEIPT);
            }
            if had_output {
                files.last = Some(now + LATE_WRITES);
            }
        }
    }

    /// What the agent wrote before it ran the hook is read first.
    pub fn hook(&mut self, record: &serde_json::Value, now: Uptime) {
        self.drain(now);
        self.apply(Signal::Record(record), now);
        self.observe_by(now);
    }

    pub fn values(&self) -> Option<&Values> {
        Some(&self.files.as_ref()?.values)
    }

    pub fn transcript(&self) -> Option<&PathBuf> {
        self.files.as_ref()?.transcript.as_ref()
    }

    /// Whether a job should read the agent's files now.
    pub fn take_file_need(&mut self, now: Uptime) -> bool {
        let Some(files) = self
            .files
            .as_mut()
            .filter(|files| files.deadline().is_some_and(|at| at <= now))
        else {
            return false;
        };
        files.next = None;
        files.last.take_if(|at| *at <= now);
        files.being_read = true;
        files.not_before = Some(now + BETWEEN_READINGS);
        true
    }

    pub fn files_to_read(&self, now: Uptime) -> Option<(Arc<Mutex<Followers>>, Hints)> {
        Some((
            self.files.as_ref()?.followers.clone()?,
            Hints::new(&self.tracker, now).with(self.values()?),
        ))
    }

    pub fn take_found(
        &mut self,
        from: &Arc<Mutex<Followers>>,
        (found, more): (Vec<Found>, bool),
        now: Uptime,
    ) {
        let is_current = |files: &&mut AgentFiles| {
            files
                .followers
                .as_ref()
                .is_some_and(|own| Arc::ptr_eq(own, from))
        };
        let Some(files) = self.files.as_mut().filter(is_current) else {
            return;
        };
        files.being_read = false;
        if let Ok(followers) = from.try_lock() {
            files.transcript = followers.transcript().cloned();
        }
        if found.is_empty() && !more {
            return;
        }
        // What the agent wrote to its terminal before it wrote these is read first.
        self.drain(now);
        for found in &found {
            self.apply(found.signal(), now);
        }
        self.observe_by(now);
    }

    /// `opened_as_agent` is false for a shell, in which agents come and go.
    pub fn follow_foreground(&mut self, opened_as_agent: bool, now: Uptime) -> Foreground {
        let Some(group) = self.pty().and_then(|pty| pty.foreground()) else {
            return Foreground::Same;
        };
        let hinted = std::mem::take(&mut self.agent_hint);
        if hinted && !self.sighted {
            self.looks.next = Some(now);
        }
        if opened_as_agent {
            // A wrapper with job control gives the agent a group of its own, which is known by its reports.
            if hinted && self.tracker.seen().turns.begun == 0 {
                self.foreground = Some(group);
            }
            return Foreground::Same;
        }
        if self.adopted.is_some_and(|agent| agent != group) {
            return Foreground::AgentLeft;
        }
        let changed = self.foreground.replace(group) != Some(group);
        if changed && self.pid() == Some(group) && self.adopted.is_none() {
            // What a program reported is over once its shell is back.
            self.forget_agent(now);
        }
        if changed {
            self.looks.next = Some(now);
            self.look_soon(now);
        }
        Foreground::Same
    }

    pub fn look_soon(&mut self, now: Uptime) {
        self.looks.settled = Some(now + SETTLED);
    }

    pub fn take_look_need(&mut self, now: Uptime) -> bool {
        if self.looks.deadline().is_none_or(|at| at > now) {
            return false;
        }
        self.looks.next = None;
        self.looks.settled.take_if(|at| *at <= now);
        self.looks.not_before = Some(now + BETWEEN_LOOKS);
        true
    }

    /// The process group that has the terminal.
    pub fn group(&self) -> Option<Pid> {
        self.pty()?.foreground()
    }

    pub fn has_guest(&self) -> bool {
        self.adopted.is_some()
    }

    /// No shell would continue such a guest once it is suspended.
    pub fn has_guest_without_shell(&self) -> bool {
        self.has_guest() && self.adopted == self.pid()
    }

    pub fn was_sighted(&self) -> bool {
        self.sighted
    }

    /// Takes the values that the agent's process shows. Returns whether any is news.
    pub fn learn(&mut self, values: &Values, now: Uptime) -> bool {
        self.sighted = true;
        let Some(files) = &mut self.files else {
            return false;
        };
        let before = files.values.clone();
        files.values.update(values);
        if files.values == before {
            return false;
        }
        files.next = Some(now);
        true
    }

    pub fn adopt(&mut self, group: Pid, agent: &RunningAgent, now: Uptime) {
        self.adopted = Some(group);
        self.foreground = Some(group);
        let (values, started) = (agent.values.clone(), Some(agent.process.started));
        self.files = Some(AgentFiles::new(&agent.profile, values, started));
        self.tracker = Tracker::new(Some(Arc::clone(&agent.profile)), now);
        // It may have reported before it was recognised.
        let [status, title] = self.last_said.clone();
        for event in status
            .map(Event::Status)
            .into_iter()
            .chain(title.map(Event::Title))
        {
            self.apply(Signal::Terminal(&event), now);
        }
        self.observe_by(now);
    }

    pub fn forget_agent(&mut self, now: Uptime) {
        self.sighted = false;
        self.looks.next = Some(now);
        self.adopted = None;
        self.files = None;
        self.tracker = Tracker::new(None, now);
        self.last_said = [None, None];
        self.observe_by(now);
    }
}

/// Every change of status comes through here, and is logged with its cause. Returns whether there was one.
fn apply_and_log(tracker: &mut Tracker, pane: &str, signal: Signal, now: Uptime) -> bool {
    let summary = |agent: &Observation| (agent.status, agent.guessed, agent.turns.ended);
    let (before, cause) = (summary(tracker.seen()), signal.source());
    tracker.apply(signal, now);
    let agent = tracker.seen();
    if summary(agent) == before {
        return false;
    }
    let ended = agent
        .turns
        .last
        .as_ref()
        .filter(|_| agent.turns.ended != before.2);
    tracing::info!(
        pane,
        from = before.0.word(),
        to = agent.status.word(),
        guessed = agent.guessed,
        outcome = ended.map(|turn| turn.outcome.word()),
        cause,
        "status"
    );
    true
}
