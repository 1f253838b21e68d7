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
use pump::{Pumps, Source};
use reload::Reloads;
use scripts::Scripts;
use ssh::SshConnections;
pub use ssh::login_command;
pub use start::run;
pub use store::has_hosts;
use store::{Store, Written};
use tasks::Controls;
use windows::{Scene, WindowRequest, Windows};

use crate::core::{Core, Event, Flow, Origin};
pub use crate::protocol::link::GREETING as LINK_GREETING;
use crate::protocol::{
    Answer, ClientId, Fault, Input, PaneId, ServerMessage, Status, Ticket, Uptime,
};
use crate::remote::{Hosts, MachineId, PeerOutput, Peers, SendOrder, Urgency};

/// Events can cause further events. After this many rounds, the rest waits for the next pass of the loop.
const MAX_ROUNDS: usize = 8;

struct Server {
    core: Core,
    cache: PaneCache,
    store: Store,
    clients: Clients,
    scripts: Scripts,
    attaching: Attaching,
    windows: Windows,
    notifier: Notifier,
    pumps: Pumps,
    /// The machines whose panes this one shows, and the `ssh` that runs for each.
    hosts: Hosts,
    ssh: SshConnections,
    broadcasts: PendingBroadcasts,
    /// The answers to commands that went to no core.
    router_answers: Vec<Event>,
    /// The machines that show this one's panes.
    peers: Peers,
    reloads: Reloads,
    controls: Rc<Controls>,
    /// For the tasks that it spawns.
    this: Weak<RefCell<Server>>,
    started: Uptime,
    now: Uptime,
}

/// How a tokio task reaches the server. All tasks run on one thread, and none borrows it across an `await`.
#[derive(Clone)]
struct ServerHandle(Rc<RefCell<Server>>);

impl ServerHandle {
    /// Does `work` and all that follows from it. `None` after a panic, which the log then holds.
    fn with<T>(&self, work: impl FnOnce(&mut Server) -> T) -> Option<T> {
        let server = &mut *self.0.borrow_mut();
        server.now = crate::system::now();
        server.core.set_time(server.now, jiff::Timestamp::now());
        let result = catch_unwind(AssertUnwindSafe(|| work(server))).ok();
        let _ = catch_unwind(AssertUnwindSafe(|| server.settle()));
        result
    }

    /// Only reads.
    fn peek<T>(&self, read: impl FnOnce(&Server) -> T) -> T {
        read(&self.0.borrow())
    }
}

impl Server {
    fn handle(&self) -> ServerHandle {
        ServerHandle(
            self.this
                .upgrade()
                .expect("the server is only reached through a handle"),
        )
    }

    /// Calls the windows with all that they draw from.
    fn with_windows<T>(&mut self, work: impl FnOnce(&mut Windows, &Scene) -> T) -> T {
        work(
            &mut self.windows,
            &Scene {
                core: self.core.view(),
                cache: &self.cache,
                hosts: &self.hosts,
                now: self.now,
            },
        )
    }

    /// Follows up on whatever has just changed, until nothing more happens, and then sets the timers.
    fn settle(&mut self) {
        for _ in 0..MAX_ROUNDS {
            while let Some(requests) = self.with_windows(Windows::next_input) {
                self.apply_window_requests(requests);
            }
            self.core.step();
            let events = self.core.take_events();
            let had_events = !events.is_empty();
            self.dispatch(events, true);
            self.step_hosts();
            self.scripts.tick(&self.cache, &mut self.clients);
            for command in self.scripts.take_commands() {
                self.route(None, command, Origin::default());
            }
            self.draw();
            if !had_events
                && self.router_answers.is_empty()
                && self.core.deadline().is_none_or(|at| at > self.now)
            {
                break;
            }
        }
        self.start_background_work();
        self.set_timers();
    }

    fn start_background_work(&mut self) {
        self.store.note_hosts(self.hosts.remembered(), self.now);
        self.store.note(
            self.core.last_ids(),
            &self.windows.prefs,
            &self.windows.palette,
            self.now,
        );
        if self.clients.take_barrier() {
            self.store.write_by(self.now);
        }
        for job in self.core.take_jobs() {
            tasks::spawn_job(self.handle(), &self.controls, job);
        }
        if let Some(run) = self
            .notifier
            .next(&self.cache, &self.core.settings().config)
        {
            run.spawn(self.handle());
        }
        let handle = self.handle();
        self.ssh.sync(&mut self.hosts, &handle, self.now);
    }

    fn set_timers(&mut self) {
        let answers = (!self.router_answers.is_empty()).then_some(self.now);
        let deadlines = [
            answers,
            self.core.deadline(),
            self.windows.deadline(),
            self.hosts.deadline(self.now),
            self.peers.deadline(),
        ];
        self.controls.wake_by(deadlines.into_iter().flatten().min());
        self.controls.store_by(self.store.due());
        let is_idle = self.core.is_empty() && self.clients.is_empty() && !self.hosts.has_panes();
        self.controls.set_idle(self.core.has_shut_down(), is_idle);
    }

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

    /// Gives each event to all that follow the panes. Only local events are stored, and told to linked machines.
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
        // By now the cache shows what each command did.
        for (ticket, answer) in answers {
            self.answer_window(ticket, answer);
        }
    }

    fn handle_event(&mut self, event: &Event, is_local: bool) {
        match event {
            Event::Started(pane, descriptor) => {
                self.pumps
                    .start(self.handle(), Source::Pane(*pane), descriptor.clone())
            }
            Event::Congested(pane) => self.pumps.wake(Source::Pane(*pane)),
            Event::Changed(pane) if pane.info.status == Status::Exited => {
                self.pumps.stop(Source::Pane(pane.id))
            }
            Event::Changed(pane) if tasks::has_timed_cue(pane) => {
                self.controls.has_timed_cue.notify_one()
            }
            Event::Closed(pane) => {
                self.pumps.stop(Source::Pane(*pane));
                // Only the pane of a login runs in that folder.
                if is_local
                    && self
                        .cache
                        .pane(*pane)
                        .is_some_and(|pane| pane.info.cwd == self.ssh.run_folder())
                {
                    self.hosts.try_again(Urgency::Asked, self.now);
                }
            }
            Event::SettingsChanged => {
                self.collect_problems();
                self.cache.revision += 1;
                self.controls.settings_changed.notify_one();
            }
            _ => {}
        }
    }

    /// Gives an answer to the window that waits for it, or to a client that is about to have one.
    fn answer_window(&mut self, ticket: Ticket, answer: Result<Answer, Fault>) {
        let Some((ticket, answer)) = self.broadcasts.merge(ticket, answer) else {
            return;
        };
        if self.windows.has(ticket.client) {
            let requests =
                self.with_windows(|windows, scene| windows.answer(ticket, answer, scene));
            self.apply_window_requests(requests);
        } else {
            self.attaching
                .pane_opened(ticket.client, answer, &mut self.clients);
        }
    }

    /// Brings the windows and the linked machines up to date.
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
                PeerOutput::Send(link, message, SendOrder::Immediate) => {
                    self.clients.send_ahead(link, ServerMessage::Peer(message))
                }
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
                WindowRequest::Flush(client) => self.pumps.wake(Source::Window(client)),
                WindowRequest::Copy(client) => windows::copy::start(self.handle(), client),
                WindowRequest::UpdateViewing => self.update_viewing(),
                WindowRequest::LinkSshAgent => self.core.link_ssh_agent(self.windows.ssh_agent()),
                WindowRequest::UpdatePalette => self.core.set_palette(&self.windows.palette),
                WindowRequest::Close(client, reason) => self.close_window(client, reason),
            }
        }
    }

    fn send_input(&mut self, pane: PaneId, input: Input) {
        let machine = MachineId::of_pane(pane);
        if machine == MachineId::LOCAL {
            return self.core.input(pane, &input);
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

    /// Tells each pane how the windows and the linked machines show it.
    fn update_viewing(&mut self) {
        for pane in &self.cache.panes {
            let viewing = self.windows.viewing(pane.id);
            match self.hosts.get_mut(MachineId::of_pane(pane.id)) {
                Some(host) => host.set_viewing(
                    pane.id,
                    viewing,
                    viewing.room.is_some() || self.windows.shows_all(),
                ),
                None => self
                    .core
                    .set_viewing(pane.id, self.peers.viewing(pane.id, viewing)),
            }
        }
    }

    /// `reason` holds any last words. The client resets its terminal once it hears that the server has let go of it.
    fn close_window(&mut self, client: ClientId, reason: Result<Option<&str>, Fault>) {
        self.pumps.stop(Source::Window(client));
        if !self.windows.remove(client) {
            return;
        }
        if let Ok(Some(words)) = reason {
            self.clients.send(client, ServerMessage::Text(words.into()));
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
    fn read(&mut self, source: Source, buffer: &mut [u8]) -> Flow {
        match source {
            Source::Pane(pane) => {
                let flow = self.core.read(pane, buffer);
                // An echo is drawn before anything is concluded from it.
                self.draw();
                flow
            }
            Source::Window(client) => {
                let flow = self.windows.read(client, buffer, self.now);
                if flow == Flow::Over {
                    self.close_window(client, Ok(None));
                }
                flow
            }
        }
    }

    /// Writes what a pane's or a window's terminal has not taken yet. Returns whether more is left.
    fn flush(&mut self, source: Source) -> bool {
        match source {
            Source::Pane(pane) => self.core.flush(pane),
            Source::Window(client) => self.windows.flush(client),
        }
    }

    /// A write of the stored state has ended, so what waited for it goes on.
    fn state_written(&mut self, written: Written) {
        for (pane, cue) in self.store.written(&written, self.now) {
            self.core.stored(pane, cue);
        }
        self.collect_problems();
        self.settle();
        self.scripts.written(
            written.serial,
            written.fault.as_deref(),
            &self.cache,
            &mut self.clients,
        );
        self.clients.release(written.serial);
    }

    fn collect_problems(&mut self) {
        let settings = self.core.settings();
        let problems = settings
            .problems()
            .chain(self.store.problems())
            .chain(&self.notifier.problem);
        self.cache.set_problems(problems.cloned().collect());
    }
}
