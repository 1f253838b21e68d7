//! The background server: it runs the core, and connects it to sockets, terminals, timers and the disk.

mod attaching;
mod broadcasts;
mod clients;
mod connection;
mod handover;
pub mod inspect;
pub mod journal;
mod logging;
mod notifier;
mod pane_cache;
mod pump;
mod reload;
mod requests;
mod router;
mod scripts;
mod ssh;
mod start;
mod store;
mod tasks;
mod windows;

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::{Rc, Weak};

use attaching::Attaching;
use broadcasts::PendingBroadcasts;
use clients::Clients;
pub use handover::trial;
use notifier::Notifier;
use pane_cache::PaneCache;
use pump::{Pumps, TerminalId};
use reload::Reloads;
use scripts::Scripts;
use ssh::SshConnections;
pub use ssh::login_command;
pub use start::run;
pub use store::has_hosts;
use store::{Store, WriteOutcome};
use tasks::TaskControls;
use windows::{DrawContext, WindowRequest, Windows};

use crate::core::{Core, Event, Flow, Origin};
pub use crate::protocol::link::GREETING as LINK_GREETING;
use crate::protocol::{
    Answer, ClientId, Fault, Input, PaneId, ServerMessage, Status, Ticket, Uptime,
};
use crate::remote::{Hosts, MachineId, PeerOutput, Peers, SendOrder, Urgency};

/// How many rounds of events one call of `process_pending` handles. Events can cause further events, and any
/// that remain wait for the next pass of the event loop.
const MAX_EVENT_ROUNDS: usize = 8;

/// All state of the running server. Tasks reach it through a [`ServerHandle`].
struct Server {
    core: Core,
    /// What the core has reported as [`Event::Problem`].
    core_problems: Vec<String>,
    keep_awake: Option<crate::system::awake::KeepAwake>,
    /// The latest details of every pane, local and remote.
    cache: PaneCache,
    store: Store,
    clients: Clients,
    scripts: Scripts,
    attaching: Attaching,
    windows: Windows,
    notifier: Notifier,
    pumps: Pumps,
    /// The remote machines whose panes this server shows.
    hosts: Hosts,
    /// The `ssh` process that runs for each host.
    ssh: SshConnections,
    broadcasts: PendingBroadcasts,
    /// Answers that the router produced itself, without a core. They are dispatched with the next events.
    router_answers: Vec<Event>,
    /// The remote machines that show this server's panes.
    peers: Peers,
    reloads: Reloads,
    controls: Rc<TaskControls>,
    /// A reference to this server, from which handles for spawned tasks are made.
    weak_self: Weak<RefCell<Server>>,
    started_at: Uptime,
    /// The time at which the current [`ServerHandle::with`] call began.
    now: Uptime,
}

/// A tokio task's shared reference to the server. All tasks run on one thread, and none borrows the server
/// across an `await`.
#[derive(Clone)]
struct ServerHandle(Rc<RefCell<Server>>);

impl ServerHandle {
    /// Runs `work` on the server, then processes the events that result. Returns `None` if `work` panicked.
    /// The panic is written to the server log.
    fn with<T>(&self, work: impl FnOnce(&mut Server) -> T) -> Option<T> {
        let server = &mut *self.0.borrow_mut();
        server.now = crate::system::now();
        server.core.set_time(server.now, jiff::Timestamp::now());
        let result = catch_unwind(AssertUnwindSafe(|| work(server))).ok();
        let _ = catch_unwind(AssertUnwindSafe(|| server.process_pending()));
        result
    }

    /// Reads from the server without updating its clock or processing events.
    fn peek<T>(&self, read: impl FnOnce(&Server) -> T) -> T {
        read(&self.0.borrow())
    }
}

impl Server {
    fn handle(&self) -> ServerHandle {
        ServerHandle(
            self.weak_self
                .upgrade()
                .expect("the server is only reached through a handle"),
        )
    }

    /// Runs `work` on the windows, with the context that they need for drawing.
    fn with_windows<T>(&mut self, work: impl FnOnce(&mut Windows, &DrawContext) -> T) -> T {
        work(
            &mut self.windows,
            &DrawContext {
                core: self.core.view(),
                cache: &self.cache,
                hosts: &self.hosts,
                now: self.now,
            },
        )
    }

    /// Processes pending input and events and redraws, for up to `MAX_EVENT_ROUNDS` rounds. Then starts
    /// background work and sets the timers.
    fn process_pending(&mut self) {
        for _ in 0..MAX_EVENT_ROUNDS {
            while let Some(requests) = self.with_windows(Windows::handle_next_input) {
                self.apply_window_requests(requests);
            }
            self.core.step_due_panes();
            let events = self.core.take_events();
            let had_events = !events.is_empty();
            self.dispatch(events, true);
            self.step_hosts();
            self.scripts
                .finish_completed_waits(&self.cache, &mut self.clients);
            for command in self.scripts.take_commands() {
                self.route(None, command, Origin::default());
            }
            self.draw();
            if !had_events
                && self.router_answers.is_empty()
                && self.core.next_deadline().is_none_or(|at| at > self.now)
            {
                break;
            }
        }
        self.start_background_work();
        self.set_timers();
    }

    /// Schedules state writes, and starts the core's jobs, `notify_command` and SSH connections.
    fn start_background_work(&mut self) {
        self.store.update_hosts(self.hosts.remembered(), self.now);
        self.store.update_shared_state(
            self.core.last_ids(),
            &self.windows.prefs,
            &self.windows.palette,
            self.now,
        );
        if self.clients.take_write_request() {
            self.store.schedule_write(self.now);
        }
        for job in self.core.take_jobs() {
            tasks::spawn_job(self.handle(), &self.controls, job);
        }
        if let Some(run) = self
            .notifier
            .next_run(&self.cache, &self.core.settings().config)
        {
            run.spawn(self.handle());
        }
        let has_work = self
            .cache
            .panes
            .iter()
            .any(|pane| pane.keeps_awake && pane.info.host.is_none());
        if has_work && self.core.settings().config.keep_awake {
            self.keep_awake
                .get_or_insert_with(crate::system::awake::KeepAwake::start);
        } else {
            self.keep_awake = None;
        }
        let handle = self.handle();
        self.ssh.sync(&mut self.hosts, &handle, self.now);
    }

    /// Gives the background tasks the next deadlines, and tells them whether the server is idle.
    fn set_timers(&mut self) {
        let answers = (!self.router_answers.is_empty()).then_some(self.now);
        let deadlines = [
            answers,
            self.core.next_deadline(),
            self.windows.deadline(),
            self.hosts.deadline(self.now),
            self.peers.deadline(),
        ];
        self.controls
            .schedule_wakeup(deadlines.into_iter().flatten().min());
        self.controls.schedule_store(self.store.write_deadline());
        let is_idle = self.core.is_empty() && self.clients.is_empty() && !self.hosts.has_panes();
        self.controls
            .set_activity(self.core.has_shut_down(), is_idle);
    }

    /// Advances the remote hosts, and dispatches their events along with the router's own answers.
    fn step_hosts(&mut self) {
        let mut events = std::mem::take(&mut self.router_answers);
        if !self.hosts.is_empty() || !self.cache.hosts.is_empty() {
            events.splice(..0, self.hosts.step(self.now));
            self.cache.set_hosts(self.hosts.listing(self.now));
        }
        if !events.is_empty() {
            self.dispatch(events, false);
            self.update_viewing();
        }
    }

    /// Passes each event to every component that tracks panes. Only local events are stored and forwarded to
    /// peers.
    fn dispatch(&mut self, events: Vec<Event>, are_local: bool) {
        let mut answers = Vec::new();
        for mut event in events {
            if let Event::Answered(_, Ok(Answer::Panes(panes))) = &mut event {
                panes.extend(
                    self.cache
                        .remote_panes()
                        .iter()
                        .map(|pane| pane.info.clone()),
                );
            }
            if are_local {
                self.store.handle_event(&event, self.now);
                self.peers.handle_event(&event, self.cache.local_panes());
            }
            self.notifier.handle_event(&event);
            self.scripts
                .handle_event(&event, &self.cache, &mut self.clients);
            self.windows
                .handle_event(&event, &self.cache, &self.core.settings().config);
            self.handle_event(&event, are_local);
            match event {
                Event::Answered(ticket, answer) => answers.push((ticket, answer)),
                other => self.cache.handle_event(other),
            }
        }
        // Answers go last, so that the cache already shows the effect of each command.
        for (ticket, answer) in answers {
            self.deliver_window_answer(ticket, answer);
        }
    }

    /// Reacts to the events that concern the server's own tasks, such as starting a new pane's pump.
    fn handle_event(&mut self, event: &Event, is_local: bool) {
        match event {
            Event::Started(pane, descriptor) => {
                self.pumps
                    .start(self.handle(), TerminalId::Pane(*pane), descriptor.clone())
            }
            Event::Congested(pane) => self.pumps.wake(TerminalId::Pane(*pane)),
            Event::Changed(pane) if pane.info.status == Status::Exited => {
                self.pumps.stop(TerminalId::Pane(pane.id))
            }
            Event::Changed(pane) if tasks::has_timed_cue(pane) => {
                self.controls.timed_cue_queued.notify_one()
            }
            Event::Closed(pane) => {
                self.pumps.stop(TerminalId::Pane(*pane));
                // Only an SSH login pane runs in that folder. The login has ended, so reconnect.
                if is_local
                    && self
                        .cache
                        .pane(*pane)
                        .is_some_and(|pane| pane.info.cwd == self.ssh.run_folder())
                {
                    self.hosts.try_again(Urgency::Asked, self.now);
                }
            }
            Event::Problem(problem) => {
                self.core_problems.push(problem.clone());
                self.collect_problems();
            }
            Event::SettingsChanged => {
                self.collect_problems();
                self.cache.revision += 1;
                self.controls.settings_changed.notify_one();
            }
            _ => {}
        }
    }

    /// Passes a command's answer to the window that sent it, or to a client that is still attaching.
    fn deliver_window_answer(&mut self, ticket: Ticket, answer: Result<Answer, Fault>) {
        let Some((ticket, answer)) = self.broadcasts.merge(ticket, answer) else {
            return;
        };
        if self.windows.has(ticket.client) {
            let requests = self
                .with_windows(|windows, context| windows.handle_answer(ticket, answer, context));
            self.apply_window_requests(requests);
        } else {
            self.attaching
                .pane_opened(ticket.client, answer, &mut self.clients);
        }
    }

    /// Sends pending updates to the peers, and redraws the windows.
    fn draw(&mut self) {
        if self.peers.step(self.now) {
            self.update_viewing();
        }
        let core = self.core.view();
        for output in self
            .peers
            .take_outputs(&|pane| core.terminal(pane), self.now)
        {
            match output {
                PeerOutput::Send(link, message, SendOrder::Immediate) => self
                    .clients
                    .send_immediately(link, ServerMessage::Peer(message)),
                PeerOutput::Send(link, message, SendOrder::InOrder) => {
                    self.clients.send(link, ServerMessage::Peer(message))
                }
                PeerOutput::Send(link, message, SendOrder::WhenStored) => self
                    .clients
                    .send_when_stored(link, ServerMessage::Peer(message)),
                PeerOutput::Disconnect(link) => self.clients.remove(link),
            }
        }
        drop(core);
        if !self.windows.is_empty() {
            let requests = self.with_windows(Windows::draw);
            self.apply_window_requests(requests);
        }
    }

    fn apply_window_requests(&mut self, requests: Vec<WindowRequest>) {
        for request in requests {
            match request {
                WindowRequest::Command(ticket, command) => {
                    let origin = self.windows.origin(
                        ticket.client,
                        &self.cache,
                        &self.core.settings().config,
                    );
                    self.route(Some(ticket), command, origin);
                }
                WindowRequest::Input(pane, input) => self.send_input(pane, input),
                WindowRequest::Flush(client) => self.pumps.wake(TerminalId::Window(client)),
                WindowRequest::Copy(client) => windows::copy::start(self.handle(), client),
                WindowRequest::UpdateViewing => self.update_viewing(),
                WindowRequest::LinkSshAgent => self.core.link_ssh_agent(self.windows.ssh_agent()),
                WindowRequest::UpdatePalette => self.core.set_palette(&self.windows.palette),
                WindowRequest::Close(client, reason) => {
                    self.close_window(client, reason.as_deref().map(Some).map_err(Fault::clone))
                }
            }
        }
    }

    /// Sends a key, paste or mouse event to a pane, on whichever machine the pane runs.
    fn send_input(&mut self, pane: PaneId, input: Input) {
        let machine = MachineId::of_pane(pane);
        if machine == MachineId::LOCAL {
            return self.core.handle_user_input(pane, &input);
        }
        if let Some(source) = self
            .hosts
            .get_mut(machine)
            .and_then(|host| host.input(pane, input, self.now))
        {
            ssh::read_images(
                self.handle(),
                machine,
                source,
                self.hosts.caller.clone().unwrap_or_default(),
            );
        }
    }

    /// Tells each pane how the windows and peers display it: its size, and whether it is watched or focused.
    fn update_viewing(&mut self) {
        for pane in &self.cache.panes {
            let viewing = self.windows.viewing(pane.id);
            match self.hosts.get_mut(MachineId::of_pane(pane.id)) {
                Some(host) => host.set_viewing(
                    pane.id,
                    viewing,
                    viewing.room.is_some() || self.windows.shows_all_panes(),
                ),
                None => self
                    .core
                    .set_viewing(pane.id, self.peers.viewing(pane.id, viewing)),
            }
        }
    }

    /// Detaches a client's window. `reason` is an optional message to print, or an error. The client resets
    /// its terminal when it receives the final reply.
    fn close_window(&mut self, client: ClientId, reason: Result<Option<&str>, Fault>) {
        self.pumps.stop(TerminalId::Window(client));
        if !self.windows.remove(client) {
            return;
        }
        if let Ok(Some(message)) = reason {
            self.clients
                .send(client, ServerMessage::Text(message.into()));
        }
        self.clients.send(
            client,
            reason.map_or_else(ServerMessage::Error, |_| ServerMessage::Done),
        );
        self.apply_window_requests(vec![
            WindowRequest::UpdateViewing,
            WindowRequest::LinkSshAgent,
        ]);
    }

    /// Reads up to one buffer from a pane's or a window's terminal.
    fn read(&mut self, source: TerminalId, buffer: &mut [u8]) -> Flow {
        match source {
            TerminalId::Pane(pane) => {
                let flow = self.core.read_pane_output(pane, buffer);
                // Draw before the core analyzes the output, so that a key's echo is not delayed.
                self.draw();
                flow
            }
            TerminalId::Window(client) => {
                let flow = self.windows.read(client, buffer, self.now);
                if flow == Flow::Over {
                    self.close_window(client, Ok(None));
                }
                flow
            }
        }
    }

    /// Writes buffered bytes to a pane's or a window's terminal. Returns whether some are still unwritten.
    fn flush(&mut self, source: TerminalId) -> bool {
        match source {
            TerminalId::Pane(pane) => self.core.flush_pane_input(pane),
            TerminalId::Window(client) => self.windows.flush(client),
        }
    }

    /// Handles the end of a state write: resumes the deliveries, scripts and replies that waited for it.
    fn finish_state_write(&mut self, written: WriteOutcome) {
        for (pane, cue) in self.store.finish_write(&written, self.now) {
            self.core.confirm_cue_saved(pane, cue);
        }
        self.collect_problems();
        self.process_pending();
        self.scripts.handle_write_finished(
            written.serial,
            written.fault.as_deref(),
            &self.cache,
            &mut self.clients,
        );
        self.clients.release_stored_replies(written.serial);
    }

    /// Gathers the errors of the settings, the store and the notifier into the cache, for display.
    fn collect_problems(&mut self) {
        let settings = self.core.settings();
        let problems = settings
            .problems()
            .chain(self.store.problems())
            .chain(&self.core_problems)
            .chain(&self.notifier.problem);
        self.cache.set_problems(problems.cloned().collect());
    }
}
