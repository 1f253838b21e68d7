//! The one table of a pane's timers.

use crate::protocol::Uptime;

/// Something that a pane does at a set time.
#[derive(Clone, Copy, Debug)]
pub enum Timer {
    /// End a synchronized update that the program has left open.
    FrameEnd,
    Resize,
    /// Continue an agent that has suspended itself.
    Wake,
    /// Do a share of the emulator's background work.
    DeferredWork,
    /// Compress a share of the history.
    Compress,
    /// Read the screen, step the gate, and publish what has changed.
    Observe,
    /// While output goes on, see whether it has paused for long enough to read the screen.
    CheckForPause,
    /// Read the agent's transcript and its other files.
    ReadFiles,
    /// The same once more, since agents can write their files a little after they draw.
    ReadFilesAgain,
    /// Find out which process has the terminal.
    Identify,
    /// The same once more, when a command that was typed has had time to start.
    IdentifyAgain,
    Gate,
    /// Send the notification that the pane needs a person.
    Notify,
    /// Work out the pane's state again, since it depends on how much time has passed.
    Reassess,
    /// Look at the wall clock, for a timed cue or a limit's reset.
    WallClock,
    PollPullRequest,
    /// Stop offering a pane whose program has exited for a restore.
    Forget,
}

/// When each timer expires, if it is set.
#[derive(Default)]
pub struct Timers([Option<Uptime>; Timer::Forget as usize + 1]);

impl Timers {
    pub fn get(&self, timer: Timer) -> Option<Uptime> {
        self.0[timer as usize]
    }

    /// Sets the timer, or with `None` stops it.
    pub fn set(&mut self, timer: Timer, at: impl Into<Option<Uptime>>) {
        self.0[timer as usize] = at.into();
    }

    /// Sets the timer, unless it expires sooner already.
    pub fn set_no_later_than(&mut self, timer: Timer, at: Uptime) {
        self.set(timer, self.get(timer).map_or(at, |before| before.min(at)));
    }

    pub fn is_expired(&self, timer: Timer, now: Uptime) -> bool {
        self.get(timer).is_some_and(|at| at <= now)
    }

    /// Stops the timer if it has expired, and returns whether it had.
    pub fn take_expired(&mut self, timer: Timer, now: Uptime) -> bool {
        self.0[timer as usize].take_if(|at| *at <= now).is_some()
    }

    pub fn next_expiry(&self) -> Option<Uptime> {
        self.0.iter().flatten().copied().min()
    }
}
