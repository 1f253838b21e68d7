//! What all of the core's tasks share.
//!
//! Each part has a cell of its own, so that a task can hold a pane and still take an id or emit an
//! event. No borrow may be held across an `await`, which clippy checks.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use super::executor::Scheduler;
use super::pane::{Pane, StepContext};
use super::restorable::RestorablePanes;
use super::{CoreSetup, Event, Panes, background, unfinished};
use crate::config::{AfterLimit, Paths};
use crate::persist::{LastIds, UnfinishedWork};
use crate::protocol::{Clock, CueId, Fault, PaneId, PaneRef, Uptime};
use crate::system::launch::Launcher;
use crate::system::settings::Settings;
use crate::term::Palette;

pub struct CoreState {
    pub paths: Paths,
    /// The path of this binary.
    pub program: PathBuf,
    pub launcher: Arc<dyn Launcher>,
    pub settings: RefCell<Arc<Settings>>,
    /// The colours of the last terminal that was attached.
    pub palette: RefCell<Palette>,
    pub now: Cell<Uptime>,
    pub clock: RefCell<Clock>,
    panes: RefCell<Panes>,
    pub restorable: RefCell<RestorablePanes>,
    pub unfinished: RefCell<UnfinishedWork>,
    pub last_ids: Cell<LastIds>,
    /// What hooks have said of runs whose launch has not returned yet, each after its run's token.
    hooks_of_launching_runs: RefCell<Vec<(String, serde_json::Value)>>,
    pub is_shutting_down: Cell<bool>,
    pub is_handover_pending: Cell<bool>,
    pub events: RefCell<Vec<Event>>,
    pub scheduler: Scheduler,
}

impl CoreState {
    pub fn new(setup: CoreSetup, now: Uptime) -> Self {
        let mut events = Vec::new();
        Self {
            paths: setup.paths,
            program: setup.program,
            launcher: setup.launcher,
            settings: setup.settings.into(),
            palette: setup.palette.into(),
            now: now.into(),
            clock: RefCell::default(),
            panes: RefCell::default(),
            restorable: RestorablePanes::new(setup.restorable, &mut events).into(),
            unfinished: setup.unfinished.into(),
            last_ids: setup.last_ids.into(),
            hooks_of_launching_runs: RefCell::default(),
            is_shutting_down: false.into(),
            is_handover_pending: false.into(),
            events: events.into(),
            scheduler: Scheduler::default(),
        }
    }

    pub fn now(&self) -> Uptime {
        self.now.get()
    }

    pub fn settings(&self) -> Arc<Settings> {
        Arc::clone(&self.settings.borrow())
    }

    pub fn emit(&self, event: Event) {
        self.events.borrow_mut().push(event);
    }

    pub fn next_cue_id(&self) -> CueId {
        self.last_ids.update(|ids| LastIds {
            cue: ids.cue + 1,
            ..ids
        });
        CueId(self.last_ids.get().cue)
    }

    pub fn next_pane_id(&self) -> PaneId {
        self.last_ids.update(|ids| LastIds {
            pane: ids.pane + 1,
            ..ids
        });
        PaneId(self.last_ids.get().pane)
    }

    pub fn panes(&self) -> Ref<'_, Panes> {
        self.panes.borrow()
    }

    pub fn panes_mut(&self) -> RefMut<'_, Panes> {
        self.panes.borrow_mut()
    }

    /// In the person's order.
    pub fn pane_ids(&self) -> Vec<PaneId> {
        self.panes().ids()
    }

    pub fn pane(&self, id: PaneId) -> Result<Ref<'_, Pane>, Fault> {
        Ref::filter_map(self.panes(), |panes| panes.get(id).ok()).map_err(|_| Fault::PaneClosed)
    }

    /// Borrows a pane to change it. Whatever changes is published and stored at the next step.
    pub fn pane_mut(&self, id: PaneId) -> Result<RefMut<'_, Pane>, Fault> {
        let mut pane = RefMut::filter_map(self.panes_mut(), |panes| panes.get_mut(id))
            .map_err(|_| Fault::PaneClosed)?;
        pane.read_screen_by(self.now());
        Ok(pane)
    }

    /// Gives a pane input, output or news of its process. These are too frequent to read the screen
    /// after each, so the pane decides when to.
    ///
    /// A panic in `work` costs that pane what is known of its agent, and no other pane anything.
    pub fn with_pane_catching_panic<T>(
        &self,
        id: PaneId,
        work: impl FnOnce(&mut Pane, Uptime) -> T,
    ) -> Option<T> {
        let (mut panes, now) = (self.panes_mut(), self.now());
        let pane = panes.get_mut(id)?;
        let result = catch_unwind(AssertUnwindSafe(|| work(pane, now))).ok();
        if result.is_none() {
            let _ = catch_unwind(AssertUnwindSafe(|| pane.recover_from_panic(now)));
        }
        result
    }

    pub fn find(&self, pane: &PaneRef) -> Result<PaneId, Fault> {
        let panes = self.panes();
        let name = match pane {
            PaneRef::Id(id) => return panes.get(*id).map(Pane::id),
            PaneRef::Name(name) => name,
        };
        panes.named(name).ok_or_else(|| {
            if self.restorable.borrow().has_name(name) {
                return Fault::NotRestored(name.clone());
            }
            Fault::NoSuchPane {
                name: name.clone(),
                open: panes.iter().map(|pane| pane.name().to_owned()).collect(),
            }
        })
    }

    /// Has a pane do what is due and emit what has changed, and spawns the tasks that it needs.
    pub fn step_pane(&self, id: PaneId) {
        let outside = StepContext {
            clock: self.clock.borrow().clone(),
            continues_after_limit: self.settings.borrow().config.after_limit
                == AfterLimit::Continue,
            is_handover_pending: self.is_handover_pending.get(),
        };
        let events_before = self.events.borrow().len();
        let tasks = self.with_pane_catching_panic(id, |pane, now| {
            pane.step(&mut self.events.borrow_mut(), &outside, now)
        });
        if self.events.borrow().len() > events_before {
            unfinished::update(self, id);
        }
        self.panes_mut().schedule(id, tasks.is_some(), self.now());
        for task in tasks.into_iter().flatten() {
            self.spawn(async move |core| background::run(core, id, task).await);
        }
    }

    /// Brings what is published of a pane up to date with all that its program has written.
    pub fn catch_up(&self, id: PaneId) {
        self.with_pane_catching_panic(id, Pane::read_screen_if_behind);
        self.step_pane(id);
    }

    pub fn reap(&self) {
        for id in self.pane_ids() {
            self.with_pane_catching_panic(id, Pane::reap);
        }
    }

    pub fn hook(&self, token: String, record: serde_json::Value) {
        let pane = self.panes().with_token(&token);
        if let Some(id) = pane {
            self.with_pane_catching_panic(id, |pane, now| {
                pane.hook(&record, now);
                pane.read_screen_by(now);
            });
        } else if self.panes().is_any_launching() {
            self.hooks_of_launching_runs
                .borrow_mut()
                .push((token, record));
        }
    }

    /// Connects the run that a pane has just been given to the server, and catches up with it.
    pub fn run_started(&self, id: PaneId) {
        if let Some(descriptor) = self
            .pane_mut(id)
            .ok()
            .and_then(|pane| pane.run().descriptor())
        {
            self.emit(Event::Started(id, descriptor));
        }
        // It may have exited, or run a hook, before it was known.
        self.with_pane_catching_panic(id, Pane::reap);
        for (token, record) in self.hooks_of_launching_runs.take() {
            self.hook(token, record);
        }
    }
}
