//! One life of a pane's program: its process, its screen and what is known of the agent.

use std::collections::BTreeMap;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use rustix::process::Pid;

use super::agent_files::AgentFiles;
use super::pace::ScreenReadSchedule;
use crate::agent::{Observation, Tracker, TrackerInput};
use crate::gate::{Gate, Process, ProcessPresence, Snapshot};
use crate::persist::{Choice, Spec};
use crate::protocol::Uptime;
use crate::system::launch::Launched;
use crate::system::pty::Pty;
use crate::term::{self, Input, Palette, Size, Terminal};

pub(super) enum Child {
    /// The pane is a task that waits for a place.
    NotStarted,
    Running(Box<dyn Pty>),
    Exited {
        code: i32,
        at: Uptime,
    },
}

pub struct Run {
    pub(super) child: Child,
    pub(super) terminal: Terminal,
    pub(super) tracker: Tracker,
    pub(super) agent_files: Option<AgentFiles>,
    /// The pane's name at the launch, which the program has in `CUEBAR_PANE`.
    pub(super) name_at_launch: String,
    /// Identifies this run to hooks, and marks its processes.
    pub(super) token: String,
    /// It is a worktree's setup command, and so not the agent, whatever it draws.
    pub(super) is_setup: bool,
    /// The conversation that it was started to resume.
    pub(super) resumed_conversation: Option<String>,
    /// What the user should know about its launch, until that is shown.
    pub(super) launch_notes: Vec<String>,
    /// The choices about permissions that the agent had before this run, until it has shown its own.
    pub(super) expected_choices: BTreeMap<String, Choice>,

    /// The process group that last had the terminal. In a pane opened with an agent, the agent's.
    pub(super) foreground_group: Option<Pid>,
    /// The process group of an agent that was started by hand in this pane's shell.
    pub(super) guest_agent_group: Option<Pid>,
    /// Whether the agent's process has been inspected.
    pub(super) is_identified: bool,
    /// When the processes were last inspected.
    pub(super) last_identified_at: Option<Uptime>,
    /// Since the last observation, the program has done what agents do as they start.
    pub(super) looks_like_agent: bool,

    /// The latest OSC 7501 report and title. An agent may send them before it is recognised.
    pub(super) last_report: Option<String>,
    pub(super) last_title: Option<String>,
    pub(super) last_output: Uptime,
    /// Counts the pieces of output.
    pub(super) output_count: u64,
    pub(super) screen_read_schedule: ScreenReadSchedule,
    pub(super) batching: super::batching::OutputBatching,
    /// Bells, notifications and clipboard text, until they are passed on.
    pub(super) outer_terminal_events: Vec<term::Event>,
    /// Whether input was unread, and whether output was unparsed, when the screen was last read.
    pub(super) had_unread_input: bool,
    pub(super) had_unparsed_output: bool,
    /// Whether input was backed up, and whether output was unparsed, at the last step.
    pub(super) input_congestion: [bool; 2],
    /// Bytes of replies to its queries since it last took all its input.
    pub(super) reply_backlog: usize,

    /// Whether the person has pressed a key in it.
    pub(super) was_typed_in: bool,
    /// What the program was last told about the focus.
    pub(super) last_sent_focus: Option<bool>,
    pub(super) wanted_size: Size,
    pub(super) last_resize_request: Option<Uptime>,
}

impl Run {
    /// Also returns the spec as the launch has completed it.
    pub fn new(
        launched: Launched,
        history_lines: usize,
        palette: &Palette,
        now: Uptime,
    ) -> (Spec, Self) {
        let Launched {
            spec,
            pty,
            size,
            profile,
            values,
            token,
            notes,
        } = launched;
        let mut terminal = Terminal::new(size, history_lines);
        terminal.set_palette(palette);
        let files = profile
            .as_ref()
            .zip(values)
            .map(|(profile, values)| AgentFiles::new(profile, values, None));
        let mut tracker = Tracker::new(profile, now);
        if let Some(id) = &spec.conversation {
            tracker.apply(TrackerInput::Conversation(id), now);
        }
        let pid = pty.pid();
        let run = Self {
            agent_files: files,
            resumed_conversation: spec.conversation.clone(),
            launch_notes: notes,
            expected_choices: spec.choices.clone(),
            foreground_group: Some(pid),
            guest_agent_group: spec.guest.as_ref().map(|_| pid),
            ..Self::from_parts(Child::Running(pty), terminal, tracker, &spec, token, now)
        };
        (spec, run)
    }

    /// The run of a task that waits. Its terminal has one cell, so that it costs next to nothing.
    pub fn not_started(spec: &Spec, wanted_size: Size, now: Uptime) -> Self {
        let terminal = Terminal::new(Size { cols: 1, rows: 1 }, 0);
        let (tracker, token) = (Tracker::new(None, now), uuid::Uuid::new_v4().to_string());
        Self {
            wanted_size,
            ..Self::from_parts(Child::NotStarted, terminal, tracker, spec, token, now)
        }
    }

    pub fn has_started(&self) -> bool {
        !matches!(self.child, Child::NotStarted)
    }

    pub(super) fn from_parts(
        child: Child,
        terminal: Terminal,
        tracker: Tracker,
        spec: &Spec,
        token: String,
        now: Uptime,
    ) -> Self {
        Self {
            was_typed_in: false,
            wanted_size: terminal.size(),
            child,
            terminal,
            tracker,
            agent_files: None,
            name_at_launch: spec.name.clone(),
            token,
            is_setup: spec.setup.is_some(),
            resumed_conversation: None,
            launch_notes: Vec::new(),
            expected_choices: BTreeMap::new(),
            foreground_group: None,
            guest_agent_group: None,
            is_identified: false,
            last_identified_at: None,
            looks_like_agent: false,
            last_report: None,
            last_title: None,
            last_output: now,
            output_count: 0,
            screen_read_schedule: ScreenReadSchedule::new(now),
            batching: Default::default(),
            outer_terminal_events: Vec::new(),
            had_unread_input: false,
            had_unparsed_output: false,
            input_congestion: [false; 2],
            reply_backlog: 0,
            last_sent_focus: None,
            last_resize_request: None,
        }
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    pub fn pane_name_at_launch(&self) -> &str {
        &self.name_at_launch
    }

    pub fn wanted_size(&self) -> Size {
        self.wanted_size
    }

    pub(super) fn pty(&self) -> Option<&dyn Pty> {
        match &self.child {
            Child::Running(pty) => Some(&**pty),
            Child::NotStarted | Child::Exited { .. } => None,
        }
    }

    pub(super) fn pty_mut(&mut self) -> Option<&mut Box<dyn Pty>> {
        match &mut self.child {
            Child::Running(pty) => Some(pty),
            Child::NotStarted | Child::Exited { .. } => None,
        }
    }

    pub fn pid(&self) -> Option<Pid> {
        self.pty().map(Pty::pid)
    }

    /// The process group that has the terminal at this moment.
    pub fn read_foreground_group(&self) -> Option<Pid> {
        self.pty()?.foreground()
    }

    /// The descriptor that the server waits on for output.
    pub fn pty_descriptor(&self) -> Option<Arc<OwnedFd>> {
        self.pty()?.descriptor()
    }

    /// The exit code and the time of the exit.
    pub fn exit_code_and_time(&self) -> Option<(i32, Uptime)> {
        match self.child {
            Child::NotStarted | Child::Running(_) => None,
            Child::Exited { code, at } => Some((code, at)),
        }
    }

    pub fn is_suspended(&self) -> bool {
        self.pty().is_some_and(Pty::is_stopped)
    }

    /// Whether the program seems to wait for the person to type.
    pub(super) fn waits_for_input(&self) -> bool {
        let has_prompt = self.terminal.cursor().x > 0;
        self.pty().is_some_and(|pty| pty.is_being_read(has_prompt))
    }

    /// How many bytes of input are yet to be written.
    pub(super) fn input_backlog_bytes(&self) -> usize {
        self.pty().map_or(0, Pty::backlog)
    }

    pub(super) fn send_input(&mut self, input: &Input) {
        let bytes = term::encode(input, &self.terminal.modes());
        if !bytes.is_empty()
            && let Some(pty) = self.pty_mut()
        {
            pty.write(&bytes);
        }
    }

    /// Gives the tracker a signal. Every change of status comes through here, and is logged with its
    /// cause. Returns whether there was one.
    pub(super) fn send_to_tracker(
        tracker: &mut Tracker,
        pane: &str,
        signal: TrackerInput,
        now: Uptime,
    ) -> bool {
        let summary =
            |agent: &Observation| (agent.status, agent.is_status_guessed, agent.turns.ended);
        let (before, cause) = (summary(tracker.observation()), signal.source());
        tracker.apply(signal, now);
        let agent = tracker.observation();
        if summary(agent) == before {
            return false;
        }
        let ended = if agent.turns.ended == before.2 {
            None
        } else {
            agent.turns.last.as_ref()
        };
        tracing::info!(
            pane,
            from = before.0.word(),
            to = agent.status.word(),
            guessed = agent.is_status_guessed,
            outcome = ended.map(|turn| turn.outcome.word()),
            cause,
            "status"
        );
        true
    }

    /// With `probe`, the system is asked whether the program has read all input that was written.
    fn process_state(&self, probe: bool) -> Process {
        let agent_group = self.guest_agent_group.or(self.foreground_group);
        let presence = match self.pty() {
            _ if self.is_setup => ProcessPresence::SettingUp,
            None if !self.has_started() => ProcessPresence::NotStarted,
            None => ProcessPresence::Exited,
            Some(pty) if pty.is_stopped() => ProcessPresence::Stopped,
            Some(pty)
                if self.tracker.profile().is_some()
                    && pty
                        .foreground()
                        .is_none_or(|group| Some(group) != agent_group) =>
            {
                ProcessPresence::Background
            }
            Some(_) => ProcessPresence::Foreground,
        };
        Process {
            presence,
            has_unread_input: self.had_unread_input
                || self.input_backlog_bytes() > 0
                || probe && self.pty().is_some_and(Pty::has_unread),
            output_count: self.output_count,
            is_drawing_frame: self.terminal.frame_open() || self.had_unparsed_output,
        }
    }

    /// This moment, as the gate sees it.
    pub(super) fn snapshot_for_gate(&self, probe: bool, now: Uptime) -> Snapshot<'_> {
        Snapshot {
            agent: self.tracker.observation(),
            process: self.process_state(probe),
            now,
        }
    }

    /// Steps the gate, and writes for it at once, so that nothing comes between its decision and its write.
    pub(super) fn step_gate(&mut self, gate: &mut Gate, probe: bool, now: Uptime) {
        let snapshot = Snapshot {
            agent: self.tracker.observation(),
            process: self.process_state(probe),
            now,
        };
        let child = &mut self.child;
        gate.step(snapshot, &mut |bytes| {
            if let Child::Running(pty) = child {
                pty.write(bytes);
            }
        });
        self.tracker
            .set_passing_mode(gate.is_passing_through_mode());
        self.had_unread_input = false;
        self.had_unparsed_output = false;
    }
}
