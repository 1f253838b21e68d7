//! One life of a pane's program: its terminal, its screen and what is known of the agent.

mod agent;
mod output;
mod pace;

use std::time::Duration;

use agent::AgentFiles;
pub use agent::Foreground;
pub use output::Flow;
use pace::Pace;
use rustix::process::Pid;
use serde::{Deserialize, Serialize};

use crate::agent::{Signal, Tracker};
use crate::gate::{Gate, Presence, Process, Snapshot};
use crate::protocol::{Uptime, carry};
use crate::system::launch::{Launched, Spec};
use crate::system::pty::Pty;
use crate::term::{self, Input, Palette, Size, Terminal};

/// A burst of resizes reaches the agent as its first and its last.
const RESIZE_PAUSE: Duration = Duration::from_millis(150);
/// An agent that suspends itself has no shell to bring it back, so the pane does.
const WAKE_AFTER_SUSPEND: Duration = Duration::from_millis(400);
/// macOS sends no signal when a child continues.
const STOPPED_RECHECK: Duration = Duration::from_millis(500);
const CHORE_PAUSE: Duration = Duration::from_millis(2);

#[derive(Serialize, Deserialize)]
enum Life {
    Running(Box<dyn Pty>),
    Exited { code: i32, at: Uptime },
}

/// Moments at which the run has something to do.
#[derive(Default, Serialize, Deserialize)]
struct Due {
    frame_end: Option<Uptime>,
    resize: Option<Uptime>,
    wake: Option<Uptime>,
    chore: Option<Uptime>,
}

#[derive(Serialize, Deserialize)]
pub struct Run {
    pub terminal: Terminal,
    pub tracker: Tracker,
    /// The pane's name at launch, which the program knows as `CUEBAR_PANE`.
    pub alias: String,
    /// Names this run to hooks, and marks its processes.
    pub token: String,
    /// The latest status report and title, for `cuebar capture`.
    pub last_said: [Option<String>; 2],
    pub last_output: Uptime,
    life: Life,
    files: Option<AgentFiles>,
    /// The process group that last had the terminal, or in a pane opened with an agent, the agent's.
    #[serde(with = "carry")]
    foreground: Option<Pid>,
    /// The group of an agent that was started by hand in this pane's shell.
    #[serde(with = "carry")]
    adopted: Option<Pid>,
    /// The agent's process has been looked at.
    sighted: bool,
    /// It is a worktree's setup, and so not the agent, whatever it draws.
    is_setup: bool,
    /// The conversation that it was started to resume.
    pub resumed: Option<String>,
    looks: agent::Looks,
    /// A program has done what agents do as they start.
    agent_hint: bool,
    outer_events: Vec<term::Event>,
    outputs: u64,
    /// Whether input was unread, or output unparsed, when the screen was last read.
    was_unread: bool,
    was_behind: bool,
    congested: [bool; 2],
    reply_backlog: usize,
    told_focus: Option<bool>,
    wanted_size: Size,
    last_resize_wish: Option<Uptime>,
    pace: Pace,
    due: Due,
}

impl Run {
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
        } = launched;
        let mut terminal = Terminal::new(size, history_lines);
        terminal.set_palette(palette);
        let files = profile
            .as_ref()
            .zip(values)
            .map(|(profile, values)| AgentFiles::new(profile, values, None));
        let adopted = spec.guest.as_ref().map(|_| pty.pid());
        let mut tracker = Tracker::new(profile, now);
        if let Some(id) = &spec.conversation {
            tracker.apply(Signal::Conversation(id), now);
        }
        let run = Self {
            terminal,
            tracker,
            alias: spec.name.clone(),
            token,
            last_said: [None, None],
            last_output: now,
            foreground: Some(pty.pid()),
            life: Life::Running(pty),
            files,
            adopted,
            sighted: false,
            is_setup: spec.setup.is_some(),
            resumed: spec.conversation.clone(),
            looks: agent::Looks::default(),
            agent_hint: false,
            outer_events: Vec::new(),
            outputs: 0,
            was_unread: false,
            was_behind: false,
            congested: [false; 2],
            reply_backlog: 0,
            told_focus: None,
            wanted_size: size,
            last_resize_wish: None,
            pace: Pace::new(now),
            due: Due::default(),
        };
        (spec, run)
    }

    fn pty(&self) -> Option<&dyn Pty> {
        match &self.life {
            Life::Running(pty) => Some(&**pty),
            Life::Exited { .. } => None,
        }
    }

    fn pty_mut(&mut self) -> Option<&mut Box<dyn Pty>> {
        match &mut self.life {
            Life::Running(pty) => Some(pty),
            Life::Exited { .. } => None,
        }
    }

    pub fn pid(&self) -> Option<Pid> {
        self.pty().map(Pty::pid)
    }

    pub fn descriptor(&self) -> Option<std::sync::Arc<std::os::fd::OwnedFd>> {
        self.pty()?.descriptor()
    }

    pub fn exit(&self) -> Option<(i32, Uptime)> {
        match self.life {
            Life::Running(_) => None,
            Life::Exited { code, at } => Some((code, at)),
        }
    }

    pub fn is_suspended(&self) -> bool {
        self.pty().is_some_and(Pty::is_stopped)
    }

    /// Whether the program seems to wait for the person to type.
    pub fn waits_for_input(&self) -> bool {
        let has_prompt = self.terminal.cursor().x > 0;
        self.pty().is_some_and(|pty| pty.is_being_read(has_prompt))
    }

    pub fn backlog(&self) -> usize {
        self.pty().map_or(0, Pty::backlog)
    }

    pub fn deadline(&self) -> Option<Uptime> {
        let Due {
            frame_end,
            resize,
            wake,
            chore,
        } = self.due;
        let files = self.files.as_ref().and_then(AgentFiles::deadline);
        [
            frame_end,
            resize,
            wake,
            chore,
            files,
            self.looks.deadline(),
            self.pace.deadline(),
        ]
        .into_iter()
        .flatten()
        .min()
    }

    /// Does what is due besides reading the screen. Returns whether the pane was resized.
    pub fn do_chores(&mut self, is_delivering: bool, now: Uptime) -> bool {
        let passed = |due: &mut Option<Uptime>| due.take_if(|at| *at <= now).is_some();
        if passed(&mut self.due.frame_end) {
            self.terminal.end_frame();
            self.digest(now);
        }
        if passed(&mut self.due.wake) {
            // An agent that has yet to read its Ctrl+Z needs waking again once it has.
            if self.pty().is_some_and(Pty::has_unread) {
                self.wake_soon(now);
            }
            self.wake(now);
        }
        if passed(&mut self.due.chore) {
            self.terminal.do_chores();
        }
        let resized = passed(&mut self.due.resize) && self.resize(is_delivering, now);
        if self.terminal.has_chores() {
            self.due.chore.get_or_insert(now + CHORE_PAUSE);
        }
        resized
    }

    pub fn wanted_size(&self) -> Size {
        self.wanted_size
    }

    pub fn want_size(&mut self, size: Size, now: Uptime) {
        if std::mem::replace(&mut self.wanted_size, size) != size {
            let in_burst = self
                .last_resize_wish
                .replace(now)
                .is_some_and(|last| now < last + RESIZE_PAUSE);
            self.due.resize = Some(if in_burst { now + RESIZE_PAUSE } else { now });
        }
    }

    fn resize(&mut self, is_delivering: bool, now: Uptime) -> bool {
        if is_delivering {
            self.due.resize = Some(now + RESIZE_PAUSE);
        }
        if is_delivering || self.wanted_size == self.terminal.size() {
            return false;
        }
        self.terminal.resize(self.wanted_size);
        let size = self.terminal.size();
        if let Some(pty) = self.pty_mut() {
            pty.resize(size);
        }
        true
    }

    pub fn wake(&mut self, now: Uptime) {
        if let Some(pty) = self.pty_mut() {
            pty.wake();
        }
        self.observe_by(now);
    }

    pub fn wake_soon(&mut self, now: Uptime) {
        self.due.wake = Some(now + WAKE_AFTER_SUSPEND);
    }

    /// Learns whether the program has stopped, continued or exited. Returns whether it has exited.
    pub fn reap(&mut self, now: Uptime) -> bool {
        let was_stopped = self.is_suspended();
        let code = self.pty_mut().and_then(|pty| pty.reap());
        if code.is_some() || self.is_suspended() != was_stopped {
            self.observe_by(now);
        } else if was_stopped {
            self.observe_by(now + STOPPED_RECHECK);
        }
        let Some(code) = code else { return false };
        // Its last output may hold a receipt.
        self.read_all(now);
        self.terminal.end_frame();
        self.life = Life::Exited { code, at: now };
        true
    }

    pub fn send(&mut self, input: &Input) {
        let bytes = term::encode(input, &self.terminal.modes());
        if let Some(pty) = self.pty_mut().filter(|_| !bytes.is_empty()) {
            pty.write(&bytes);
        }
    }

    pub fn lacks_focus(&self) -> bool {
        self.told_focus == Some(false)
    }

    /// A program takes it that it has the focus until it is told otherwise, so nothing is said
    /// before a person has been at the pane.
    pub fn tell_focus(&mut self, focused: bool, by_person: bool) {
        if by_person || self.told_focus.is_some() {
            let before = self.told_focus.replace(focused);
            if before.is_some_and(|before| before != focused) {
                self.send(&Input::Focus(focused));
            }
        }
    }

    /// Without `probe`, only input that has not even been written counts as unread.
    fn process(&self, probe: bool) -> Process {
        let agent_group = self.adopted.or(self.foreground);
        let presence = match self.pty() {
            _ if self.is_setup => Presence::SettingUp,
            None => Presence::Exited,
            Some(pty) if pty.is_stopped() => Presence::Stopped,
            Some(pty)
                if self.tracker.profile().is_some()
                    && pty
                        .foreground()
                        .is_none_or(|group| Some(group) != agent_group) =>
            {
                Presence::Background
            }
            Some(_) => Presence::Foreground,
        };
        Process {
            presence,
            unread: self.was_unread
                || self.backlog() > 0
                || probe && self.pty().is_some_and(Pty::has_unread),
            outputs: self.outputs,
            frame_open: self.terminal.frame_open() || self.was_behind,
        }
    }

    pub fn snapshot(&self, probe: bool, now: Uptime) -> Snapshot<'_> {
        Snapshot {
            agent: self.tracker.seen(),
            process: self.process(probe),
            now,
        }
    }

    /// Nothing comes between the gate's decision and its write.
    pub fn step_gate(&mut self, gate: &mut Gate, probe: bool, now: Uptime) {
        let snapshot = Snapshot {
            agent: self.tracker.seen(),
            process: self.process(probe),
            now,
        };
        let life = &mut self.life;
        gate.step(snapshot, &mut |bytes| {
            if let Life::Running(pty) = life {
                pty.write(bytes);
            }
        });
        self.was_unread = false;
        self.was_behind = false;
    }
}
