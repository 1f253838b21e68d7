//! The core owns the panes. Commands, input, output and the time go in; events and jobs come out.
//! It has no clock, and reaches the system only through a pane's terminal or in a job.

mod assessment;
mod changes;
mod commands;
mod consent;
mod conversation;
mod earlier;
mod ending;
mod event;
mod heritage;
mod job;
mod landing;
mod notes;
mod opening;
mod orders;
mod pane;
mod panes;
mod review;
#[cfg(test)]
mod tests;
mod unfinished;
mod upkeep;
mod waits;
mod worktrees;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

pub use crate::protocol::{AgentReply, Catalog, PaneDetails, Viewing};
pub use assessment::assess_without_record;
use earlier::Earlier;
pub use earlier::Saved;
pub use event::{ClientId, Event, Ticket};
pub use heritage::Heritage;
pub use job::{Job, JobId, JobResult};
use job::{Progress, Step, Then};
pub use pane::Flow;
use pane::Pane;
use panes::Panes;
use serde::{Deserialize, Serialize};
pub use unfinished::UnfinishedWork;

use crate::config::Paths;
use crate::protocol::{Caller, Clock, Command, CueId, Fault, PaneId, PaneRef, Uptime};
use crate::system::launch::Launcher;
use crate::system::settings::Settings;
use crate::term::{Input, Palette, Size, Terminal};

/// What the core is made from.
pub struct Setup {
    pub paths: Paths,
    /// This binary, for the demo.
    pub program: PathBuf,
    pub launcher: Arc<dyn Launcher>,
    pub settings: Arc<Settings>,
    pub palette: Palette,
    pub earlier: Vec<Saved>,
    pub unfinished: UnfinishedWork,
    pub counters: Counters,
}

/// The latest ids. They are stored, so that none comes round again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counters {
    pub pane: u64,
    pub cue: u64,
}

/// Where a command comes from.
#[derive(Clone, Default)]
pub struct Origin {
    pub caller: Arc<Caller>,
    /// The room that a new pane has in the window that opens it.
    pub room: Option<Size>,
    /// The room that it has in any other window.
    pub room_elsewhere: Option<Size>,
    /// A window shows a mistake in the config. On the command line, one refuses a new pane.
    pub shows_problems: bool,
    /// The pane that it opens is for one errand, and closes when its program ends well.
    pub is_errand: bool,
}

pub struct Core {
    paths: Paths,
    program: PathBuf,
    launcher: Arc<dyn Launcher>,
    settings: Arc<Settings>,
    /// The colours of the last terminal that was attached.
    palette: Palette,
    panes: Panes,
    earlier: Earlier,
    unfinished: UnfinishedWork,
    counters: Counters,
    /// What hooks said of runs that are still being launched.
    early_hooks: Vec<(String, serde_json::Value)>,
    closing: bool,
    now: Uptime,
    clock: Clock,
    /// A reload waits, so no check runs and no job begins that can wait.
    holds_still: bool,
    events: Vec<Event>,
    jobs: Vec<Job>,
    /// What follows each job that is under way, and the command that it is for.
    awaited: BTreeMap<JobId, (Option<Ticket>, Then)>,
    last_job: u64,
}

impl Core {
    pub fn new(setup: Setup, now: Uptime) -> Self {
        let mut events = Vec::new();
        Self {
            paths: setup.paths,
            program: setup.program,
            launcher: setup.launcher,
            settings: setup.settings,
            palette: setup.palette,
            panes: Panes::default(),
            earlier: Earlier::new(setup.earlier, &mut events),
            unfinished: setup.unfinished,
            counters: setup.counters,
            early_hooks: Vec::new(),
            closing: false,
            clock: Clock::default(),
            holds_still: false,
            now,
            events,
            jobs: Vec::new(),
            awaited: BTreeMap::new(),
            last_job: 0,
        }
    }

    pub fn settings(&self) -> &Arc<Settings> {
        &self.settings
    }

    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    pub fn set_time(&mut self, now: jiff::Timestamp) {
        self.clock.now = now;
    }

    pub fn set_zone(&mut self, zone: jiff::tz::TimeZone) {
        self.clock.zone = zone;
    }

    fn continues_after_limit(&self) -> bool {
        self.settings.config.after_limit == crate::config::AfterLimit::Continue
    }

    pub fn counters(&self) -> Counters {
        self.counters
    }

    pub fn terminal(&self, pane: PaneId) -> Option<&Terminal> {
        Some(&self.panes.get(pane).ok()?.run.terminal)
    }

    pub fn find(&self, pane: &PaneRef) -> Result<PaneId, Fault> {
        commands::find(self, pane)
    }

    /// The panes that this one's cues wait for.
    pub fn awaited_by(&self, pane: PaneId) -> Vec<PaneId> {
        waits::awaited_by(self, pane)
    }

    /// Whether a run of one of the panes has this token.
    pub fn has_run(&self, token: &str) -> bool {
        self.panes.of_run(token).is_some()
    }

    /// Whether there is no pane, and no job is under way.
    pub fn is_empty(&self) -> bool {
        self.panes.is_empty() && self.awaited.is_empty()
    }

    /// Whether a shutdown has ended every pane.
    pub fn has_shut_down(&self) -> bool {
        self.closing && self.panes.is_empty()
    }

    /// The answer comes as an event, if there is a ticket.
    pub fn command(
        &mut self,
        ticket: Option<Ticket>,
        command: Command,
        origin: Origin,
        now: Uptime,
    ) {
        self.now = now;
        self.drive(ticket, |core| commands::carry_out(core, command, origin));
    }

    /// The person's own key, paste or mouse report.
    pub fn input(&mut self, pane: PaneId, input: &Input, now: Uptime) {
        self.guarded(pane, now, |pane| pane.person(input, now));
    }

    /// Reads a share of a pane's output.
    pub fn read(&mut self, pane: PaneId, buffer: &mut [u8], now: Uptime) -> Flow {
        self.guarded(pane, now, |pane| pane.run.read(buffer, now))
            .unwrap_or(Flow::Over)
    }

    /// Writes what a pane's program has not taken yet. Returns whether more is left.
    pub fn flush(&mut self, pane: PaneId, now: Uptime) -> bool {
        self.guarded(pane, now, |pane| pane.run.flush())
            .unwrap_or(false)
    }

    pub fn view(&mut self, pane: PaneId, viewing: Viewing, now: Uptime) {
        if self
            .panes
            .get(pane)
            .is_ok_and(|pane| pane.viewing != viewing)
        {
            self.guarded(pane, now, |pane| pane.view(viewing, now));
        }
    }

    /// What an agent gave to a hook.
    pub fn hook(&mut self, token: String, record: serde_json::Value, now: Uptime) {
        match self.panes.of_run(&token) {
            Some(pane) => drop(self.guarded(pane, now, |pane| pane.run.hook(&record, now))),
            None if self.panes.any_opening() => self.early_hooks.push((token, record)),
            None => {}
        }
    }

    /// Answers [`Event::Reserved`].
    pub fn stored(&mut self, pane: PaneId, cue: CueId, now: Uptime) {
        self.guarded(pane, now, |pane| {
            pane.gate.stored(cue);
            pane.run.observe_by(now);
        });
    }

    /// A child has stopped, continued or exited.
    pub fn reap(&mut self, now: Uptime) {
        for pane in self.panes.ids() {
            self.guarded(pane, now, |pane| pane.reap(now));
        }
    }

    pub fn set_palette(&mut self, palette: &Palette, now: Uptime) {
        self.palette = palette.clone();
        for pane in self.panes.ids() {
            self.guarded(pane, now, |pane| pane.run.set_palette(palette, now));
        }
    }

    pub fn reload_settings(&mut self, now: Uptime) {
        self.now = now;
        self.drive(None, upkeep::reload_settings);
    }

    /// Gives the panes the SSH agent of the client that is in use, or else their own.
    pub fn link_ssh_agent(&mut self, socket: Option<String>) {
        self.drive(None, |core| upkeep::link_ssh_agent(core, socket));
    }

    /// Keeps every pane for a restore, and ends them all.
    pub fn shut_down(&mut self, now: Uptime) {
        self.now = now;
        self.drive(None, ending::shut_down);
    }

    pub fn finish_job(&mut self, id: JobId, result: JobResult, now: Uptime) {
        self.now = now;
        if let Some((ticket, then)) = self.awaited.remove(&id) {
            self.drive(ticket, |core| then(core, result));
        }
    }

    /// Steps each pane to which something has happened, or whose deadline has come.
    pub fn step(&mut self, now: Uptime) {
        self.now = now;
        for id in self.panes.take_due(now) {
            self.step_pane(id);
        }
        review::collect(self);
        let is_news = |event: &Event| {
            matches!(
                event,
                Event::Changed(_) | Event::Closed(_) | Event::Restorable(_)
            )
        };
        if self.events.iter().any(is_news) {
            waits::follow_other_panes(self);
        }
    }

    pub fn deadline(&self) -> Option<Uptime> {
        if !self.events.is_empty() {
            return Some(self.now);
        }
        self.panes.deadline(self.now)
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    pub fn take_jobs(&mut self) -> Vec<Job> {
        std::mem::take(&mut self.jobs)
    }

    fn step_pane(&mut self, id: PaneId) {
        let (mut events, now) = (std::mem::take(&mut self.events), self.now);
        let world = pane::World {
            clock: self.clock.clone(),
            continues_after_limit: self.continues_after_limit(),
            holds_still: self.holds_still,
        };
        let earlier_events = events.len();
        let needs = self.guarded(id, now, |pane| pane.step(&mut events, &world, now));
        let has_changed = events.len() > earlier_events;
        self.events = events;
        if has_changed {
            unfinished::note(self, id);
        }
        self.panes.schedule(id, needs.is_some(), now);
        for need in needs.into_iter().flatten() {
            self.drive(None, |core| upkeep::meet(core, id, need));
        }
    }

    /// A panic in `work` costs that pane what is known of its agent, and no other pane anything.
    fn guarded<T>(
        &mut self,
        id: PaneId,
        now: Uptime,
        work: impl FnOnce(&mut Pane) -> T,
    ) -> Option<T> {
        self.now = now;
        let pane = self.panes.get_mut(id).ok()?;
        let done = catch_unwind(AssertUnwindSafe(|| work(pane))).ok();
        if done.is_none() {
            let _ = catch_unwind(AssertUnwindSafe(|| pane.survive_fault(now)));
        }
        done
    }

    /// Takes a command, or work of the core's own, as far as it goes without waiting.
    fn drive(&mut self, ticket: Option<Ticket>, work: impl FnOnce(&mut Self) -> Step) {
        let step = catch_unwind(AssertUnwindSafe(|| work(self))).unwrap_or(Err(Fault::Bug));
        let answer = match step {
            Ok(Progress::Waits {
                what,
                limit,
                work,
                then,
            }) => {
                self.last_job += 1;
                let id = JobId(self.last_job);
                self.awaited.insert(id, (ticket, then));
                return self.jobs.push(Job {
                    id,
                    what,
                    limit,
                    work,
                });
            }
            Ok(Progress::Done(answer)) => Ok(answer),
            Err(fault) => Err(fault),
        };
        match (ticket, answer) {
            (Some(ticket), answer) => self.events.push(Event::Answered(ticket, answer)),
            (None, Err(fault @ (Fault::TimedOut { .. } | Fault::Bug))) => tracing::warn!("{fault}"),
            (None, _) => {}
        }
    }

    fn next_cue(&mut self) -> CueId {
        self.counters.cue += 1;
        CueId(self.counters.cue)
    }
}
