//! What all of the core's commands and background work share.
//!
//! Each part has a cell of its own, so that a future can hold a pane and still take an id or emit an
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
use crate::protocol::Caller;
use crate::protocol::{Clock, CueId, Fault, PaneId, PaneRef, Uptime};
use crate::system::launch::{self, Launcher};
use crate::system::settings::Settings;
use crate::term::Palette;

pub struct CoreState {
    pub paths: Paths,
    /// The path of this binary.
    pub cuebar_executable: PathBuf,
    pub launcher: Arc<dyn Launcher>,
    pub settings: RefCell<Arc<Settings>>,
    /// The colours of the last terminal that was attached.
    pub palette: RefCell<Palette>,
    pub now: Cell<Uptime>,
    pub clock: RefCell<Clock>,
    panes: RefCell<Panes>,
    pub restorable_panes: RefCell<RestorablePanes>,
    pub unfinished_work: RefCell<UnfinishedWork>,
    /// The worktrees whose landing, if one is under way, must not move the base.
    pub called_off_landings: RefCell<std::collections::BTreeSet<PathBuf>>,
    pub last_ids: Cell<LastIds>,
    /// What hooks have said of runs whose launch has not returned yet, each after its run's token.
    early_hook_records: RefCell<Vec<(String, serde_json::Value)>>,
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
            cuebar_executable: setup.cuebar_executable,
            launcher: setup.launcher,
            settings: setup.settings.into(),
            palette: setup.palette.into(),
            now: now.into(),
            clock: RefCell::default(),
            panes: RefCell::default(),
            restorable_panes: RestorablePanes::new(setup.restorable_panes, &mut events).into(),
            unfinished_work: setup.unfinished_work.into(),
            called_off_landings: RefCell::default(),
            last_ids: setup.last_ids.into(),
            early_hook_records: RefCell::default(),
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

    /// The folder in which tasks record their ports.
    pub fn port_claims_folder(&self) -> PathBuf {
        self.paths.state.join("ports")
    }

    /// The environment for what runs on a pane's behalf: that of whoever opened it, with the SSH agent that
    /// is in use now.
    pub fn environment_of(&self, pane: &Pane) -> Arc<Caller> {
        let mut caller = pane.caller();
        let link = launch::ssh_agent_link(&launch::pane_folder(&self.paths, pane.id()));
        if let Some(socket) = Arc::make_mut(&mut caller)
            .env
            .get_mut(launch::SSH_AGENT_VARIABLE)
            && !socket.is_empty()
            && link.as_os_str().len() <= crate::protocol::MAX_SOCKET_PATH
        {
            *socket = link.to_string_lossy().into();
        }
        caller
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
        pane.read_screen_no_later_than(self.now());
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

    pub fn find_pane(&self, pane: &PaneRef) -> Result<PaneId, Fault> {
        let panes = self.panes();
        let name = match pane {
            PaneRef::Id(id) => return panes.get(*id).map(Pane::id),
            PaneRef::Name(name) => name,
        };
        panes.find_by_name(name).ok_or_else(|| {
            if self.restorable_panes.borrow().has_name(name) {
                return Fault::NotRestored(name.clone());
            }
            Fault::NoSuchPane {
                name: name.clone(),
                open: panes.iter().map(|pane| pane.name().to_owned()).collect(),
            }
        })
    }

    /// Has a pane do what is due and emit what has changed, and spawns the background work that it needs.
    pub fn step_pane(&self, id: PaneId) {
        let outside = StepContext {
            clock: self.clock.borrow().clone(),
            continues_after_limit: self.settings.borrow().config.after_limit
                == AfterLimit::Continue,
            is_handover_pending: self.is_handover_pending.get(),
        };
        let events_before = self.events.borrow().len();
        let tasks = self.with_pane_catching_panic(id, |pane, now| {
            pane.do_due_work(&mut self.events.borrow_mut(), &outside, now)
        });
        if self.events.borrow().len() > events_before {
            unfinished::record_unfinished_work(self, id);
        }
        self.panes_mut()
            .schedule_next_step(id, tasks.is_some(), self.now());
        for task in tasks.into_iter().flatten() {
            self.spawn(async move |core| background::run_pane_work(core, id, task).await);
        }
    }

    /// Brings what is published of a pane up to date with all that its program has written.
    pub fn bring_pane_up_to_date(&self, id: PaneId) {
        self.with_pane_catching_panic(id, Pane::read_screen_if_behind);
        self.step_pane(id);
    }

    pub fn reap_exited_programs(&self) {
        for id in self.pane_ids() {
            self.with_pane_catching_panic(id, Pane::reap_if_exited);
        }
    }

    pub fn route_hook_record(&self, token: String, record: serde_json::Value) {
        let pane = self.panes().find_by_run_token(&token);
        if let Some(id) = pane {
            self.with_pane_catching_panic(id, |pane, now| {
                pane.handle_hook_record(&record, now);
                pane.read_screen_no_later_than(now);
            });
        } else if self.panes().is_any_launching() {
            self.early_hook_records.borrow_mut().push((token, record));
        }
    }

    /// Connects the run that a pane has just been given to the server, and catches up with it.
    pub fn run_started(&self, id: PaneId) {
        if let Some(descriptor) = self
            .pane_mut(id)
            .ok()
            .and_then(|pane| pane.current_run().pty_descriptor())
        {
            self.emit(Event::Started(id, descriptor));
        }
        // It may have exited, or run a hook, before it was known.
        self.with_pane_catching_panic(id, Pane::reap_if_exited);
        for (token, record) in self.early_hook_records.take() {
            self.route_hook_record(token, record);
        }
    }
}
