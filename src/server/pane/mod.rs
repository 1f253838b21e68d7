//! One pane: a program, its screen, what is known of the agent, and its gate.

mod attention;
mod guest;
mod input;
mod launch;
mod output;
mod report;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rustix::process::Pid;
use serde::{Deserialize, Serialize};

pub use launch::Host;

use super::os::git::Checkout;
use super::os::pty::Pty;
use crate::agent::{Profiles, Signal, Tracker};
use crate::gate::{Gate, Look, Presence, Process};
use crate::protocol::{Caller, CueInfo, PaneId, Window};
use crate::server::follow::{Followers, Hints};
use crate::term::{Event, Size, Terminal};
use crate::ui::Catalog;
use attention::Attention;

/// A burst of resizes reaches the agent as its first and its last.
const RESIZE_PAUSE: Duration = Duration::from_millis(150);

/// What it takes to open the pane again. This is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub id: PaneId,
    pub name: String,
    pub command: Vec<String>,
    pub cwd: PathBuf,
    pub profile: Option<String>,
    /// The size while nobody is attached.
    pub size: Option<Window>,
    pub conversation: Option<String>,
    /// The value of the variable that moves the agent's folder, where its conversations are.
    pub agent_folder: Option<String>,
}

/// Moments at which the pane has something to do.
#[derive(Default)]
struct Due {
    look: Option<Instant>,
    /// Agents can write their files a little after they draw.
    last_look: Option<Instant>,
    frame: Option<Instant>,
    resize: Option<Instant>,
    wake: Option<Instant>,
    status: Option<Instant>,
    /// The end of a pause in reading a flood.
    rest: Option<Instant>,
}

pub struct Pane {
    pub spec: Spec,
    pub caller: Caller,
    pub terminal: Terminal,
    pub watch: Tracker,
    pub gate: Gate,
    pub catalog: Rc<Catalog>,
    pub checkout: Option<Checkout>,
    pub attention: Attention,
    /// The name at launch, which the program knows as `CUEBAR_PANE`.
    pub alias: String,
    /// Names this run to hooks, and marks its processes.
    pub token: String,
    pub exit: Option<(i32, Instant)>,
    pub stopping: bool,
    /// Set when the pane must be stepped.
    pub stirred: bool,
    /// Bells, notifications and clipboard text for the outer terminals.
    pub outward: Vec<Event>,
    pub receipts: VecDeque<(Instant, CueInfo)>,
    pub notice: Option<(Instant, String)>,
    /// Set when the branch may have changed.
    pub checkout_stale: bool,
    pty: Option<Pty>,
    followers: Option<Followers>,
    /// The process group of an agent that was started by hand in this pane's shell.
    guest: Option<Pid>,
    foreground: Option<Pid>,
    /// Set when a program does what agents do as they start.
    stranger: bool,
    /// The latest status report and title, for `cuebar capture`.
    last_said: [Option<String>; 2],
    outputs: u64,
    last_output: Instant,
    reply_backlog: usize,
    told_focus: Option<bool>,
    wanted_size: Size,
    last_resize_wish: Option<Instant>,
    due: Due,
}

impl Pane {
    /// A pane whose program is yet to be started.
    pub fn new(spec: Spec, caller: Caller, size: Size, now: Instant) -> Self {
        Self {
            alias: spec.name.clone(),
            spec,
            caller,
            terminal: Terminal::new(size, 0),
            watch: Tracker::new(None, now),
            gate: Gate::default(),
            catalog: Rc::default(),
            checkout: None,
            attention: Attention::default(),
            token: String::new(),
            exit: None,
            stopping: false,
            stirred: true,
            outward: Vec::new(),
            receipts: VecDeque::new(),
            notice: None,
            checkout_stale: true,
            pty: None,
            followers: None,
            guest: None,
            foreground: None,
            stranger: false,
            last_said: [None, None],
            outputs: 0,
            last_output: now,
            reply_backlog: 0,
            told_focus: None,
            wanted_size: size,
            last_resize_wish: None,
            due: Due::default(),
        }
    }

    pub fn pid(&self) -> Option<Pid> {
        self.pty.as_ref().map(|pty| pty.pid)
    }

    pub fn deadline(&self) -> Option<Instant> {
        let due = &self.due;
        [
            due.look,
            due.last_look,
            due.frame,
            due.resize,
            due.wake,
            due.status,
            due.rest,
            self.gate.deadline(),
            self.attention.due,
        ]
        .into_iter()
        .flatten()
        .min()
    }

    pub fn want_size(&mut self, size: Size, now: Instant) {
        if std::mem::replace(&mut self.wanted_size, size) != size {
            let in_burst = self
                .last_resize_wish
                .replace(now)
                .is_some_and(|last| now < last + RESIZE_PAUSE);
            self.due.resize = Some(if in_burst { now + RESIZE_PAUSE } else { now });
        }
    }

    /// Asks for another look at the screen and the agent's files.
    pub fn look_again(&mut self, at: Instant) {
        self.due.look = Some(self.due.look.map_or(at, |due| due.min(at)));
    }

    /// Does what is due. Returns whether anything that is shown of the pane may have changed.
    pub fn step(&mut self, profiles: &Profiles, now: Instant) -> bool {
        let passed = |due: &mut Option<Instant>| due.take_if(|at| *at <= now).is_some();
        if passed(&mut self.due.frame) {
            self.terminal.end_frame();
            self.digest(now);
        }
        if passed(&mut self.due.wake) {
            self.wake_after_suspend(now);
        }
        if passed(&mut self.due.resize) {
            self.resize(now);
        }
        let due = [
            &mut self.due.look,
            &mut self.due.last_look,
            &mut self.due.status,
            &mut self.attention.due,
        ]
        .map(passed)
        .contains(&true);
        self.stirred = false;
        if !due && !self.gate.is_active() {
            let process = self.process(self.gate.is_watching());
            self.gate.step(Look {
                agent: self.watch.seen(),
                process,
                now,
            });
            return false;
        }
        self.notice_guest(profiles, now);
        self.report_focus();
        let process = self.look(now);
        self.gate.step(Look {
            agent: self.watch.seen(),
            process,
            now,
        });
        self.due.status = self.watch.deadline(now);
        true
    }

    /// Brings the observation up to date with all that the agent has written.
    pub fn look(&mut self, now: Instant) -> Process {
        // The files come first: nothing slow may stand between the look and an Enter.
        let hints = Hints::new(&self.watch, now);
        if let Some((found, more)) = self.followers.as_mut().map(|files| files.catch_up(&hints)) {
            if !found.is_empty() {
                self.drain(now);
            }
            for found in &found {
                self.watch.apply(found.signal(), now);
            }
            if more || !found.is_empty() {
                self.look_again(now);
            }
        }
        let delayed = self
            .watch
            .profile()
            .is_some_and(|profile| profile.send.least_delay_ms > 0);
        let group = self
            .foreground
            .filter(|_| delayed && self.gate.is_delivering());
        self.watch.set_computing(
            group.is_some_and(|group| super::os::processes::is_computing(group, group)),
        );
        let unread = self.process(true).unread;
        let drained = !self.gate.is_active() || self.drain(now);
        if !self.terminal.torn() {
            self.watch.apply(Signal::Screen(&self.terminal), now);
        } else {
            self.watch.apply(Signal::Time, now);
        }
        if self.guest.is_none()
            && self.watch.facts().session.is_some() | self.watch.facts().conversation.is_some()
        {
            // A conversation that has no file yet cannot be resumed, and the one before it is over.
            self.spec
                .conversation
                .clone_from(&self.watch.facts().conversation);
        }
        let process = self.process(false);
        Process {
            unread: unread || process.unread,
            frame_open: process.frame_open || !drained,
            ..process
        }
    }

    /// Without `probe`, only input that has not even been written counts as unread.
    fn process(&self, probe: bool) -> Process {
        let presence = match &self.pty {
            None => Presence::Exited,
            Some(pty) if pty.stopped => Presence::Stopped,
            Some(pty) if self.watch.profile().is_some() && !self.agent_has_terminal(pty) => {
                Presence::Background
            }
            Some(_) => Presence::Foreground,
        };
        let unread = self.pty.as_ref().is_some_and(|pty| {
            if probe {
                pty.has_unread()
            } else {
                pty.channel.backlog() > 0
            }
        });
        Process {
            presence,
            unread,
            outputs: self.outputs,
            frame_open: self.terminal.frame_open(),
        }
    }

    fn agent_has_terminal(&self, pty: &Pty) -> bool {
        let group = pty.foreground();
        group.is_some() && group == self.guest.or(self.foreground)
    }

    fn resize(&mut self, now: Instant) {
        if self.gate.is_delivering() {
            self.due.resize = Some(now + RESIZE_PAUSE);
        } else if self.wanted_size != self.terminal.size() {
            self.terminal.resize(self.wanted_size);
            if let Some(pty) = &self.pty {
                pty.resize(self.terminal.size());
            }
            self.gate.disturb(now);
        }
    }

    pub fn wake(&self) {
        if let Some(pty) = &self.pty {
            pty.wake();
        }
    }

    /// Learns whether the program has stopped, continued or exited.
    pub fn reap(&mut self, now: Instant) {
        let Some(pty) = &mut self.pty else { return };
        let was_stopped = pty.stopped;
        let code = pty.reap();
        if code.is_some() || pty.stopped != was_stopped {
            self.look_again(now);
        }
        if let Some(code) = code {
            // Its last output may hold a receipt.
            self.read_all(now);
            self.terminal.end_frame();
            self.look(now);
            (self.pty, self.exit) = (None, Some((code, now)));
            self.gate.agent_left("the agent exited", self.watch.seen());
        }
    }
}
