//! The background server: it runs the core, and connects it to sockets, terminals, timers and the disk.

mod board;
mod clients;
mod connection;
pub mod inspect;
pub mod journal;
mod link;
mod logging;
mod notifier;
mod pump;
mod reload;
mod requests;
mod scripts;
mod start;
mod store;
mod tasks;
mod windows;

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::{Rc, Weak};

use board::Board;
use clients::Clients;
pub use link::{GREETING as LINK_GREETING, login_command};
use notifier::Notifier;
use pump::{Pumps, Source};
pub use reload::trial;
use requests::Attaching;
use scripts::Scripts;
pub use start::run;
pub use store::has_hosts;
use store::{Store, Written};
use tasks::Controls;
use windows::{Scene, Windows, Wish};

use crate::core::{Core, Event, Flow, Origin, Ticket};
use crate::protocol::{Answer, Command, Fault, ServerMessage, Status, Uptime};

/// After this many rounds of consequences, the rest waits for the next pass of the loop.
const ROUNDS: usize = 8;

struct Server {
    core: Core,
    board: Board,
    store: Store,
    scripts: Scripts,
    windows: Windows,
    notifier: Notifier,
    clients: Clients,
    attaching: Attaching,
    pumps: Pumps,
    hosts: link::Hosts,
    peers: link::Peers,
    reloads: reload::Reloads,
    controls: Rc<Controls>,
    own: Weak<RefCell<Server>>,
    began: Uptime,
    now: Uptime,
}

/// How a task reaches the server. All tasks run on one thread, and none keeps it across a wait.
#[derive(Clone)]
struct Handle(Rc<RefCell<Server>>);

impl Handle {
    /// Does `work` and all that follows from it. `None` after a panic, which the log then holds.
    fn with<T>(&self, work: impl FnOnce(&mut Server) -> T) -> Option<T> {
        let server = &mut *self.0.borrow_mut();
        server.now = crate::system::now();
        server.core.set_time(jiff::Timestamp::now());
        let done = catch_unwind(AssertUnwindSafe(|| work(server))).ok();
        let _ = catch_unwind(AssertUnwindSafe(|| server.settle()));
        done
    }

    fn look<T>(&self, question: impl FnOnce(&Server) -> T) -> T {
        question(&self.0.borrow())
    }
}

/// A method would borrow all of the server, windows included.
macro_rules! scene {
    ($server:ident) => {
        Scene {
            core: &$server.core,
            board: &$server.board,
            hosts: &$server.hosts,
            now: $server.now,
        }
    };
}

impl Server {
    fn settle(&mut self) {
        for _ in 0..ROUNDS {
            while let Some(wishes) = self.windows.next_input(&scene!(self)) {
                self.grant(wishes);
            }
            self.core.step(self.now);
            let events = self.core.take_events();
            let is_last = events.is_empty();
            self.dispatch(events, true);
            self.follow_hosts();
            self.scripts.tick(&self.board, &mut self.clients);
            for command in self.scripts.take_commands() {
                link::route(self, None, command, Origin::default());
            }
            self.draw();
            let has_consequences = self.core.deadline().is_some_and(|at| at <= self.now);
            if is_last && !has_consequences {
                break;
            }
        }
        self.store.note_hosts(self.hosts.remembered(), self.now);
        self.store.note(
            self.core.counters(),
            &self.windows.prefs,
            &self.windows.palette,
            self.now,
        );
        if self.clients.take_barrier() {
            self.store.write_by(self.now);
        }
        if let Some(own) = self.own.upgrade() {
            for job in self.core.take_jobs() {
                tasks::spawn_job(Handle(Rc::clone(&own)), &self.controls, job);
            }
            if let Some(run) = self
                .notifier
                .next(&self.board, &self.core.settings().config)
            {
                run.spawn(Handle(own));
            }
        }
        let deadlines = [
            self.core.deadline(),
            self.windows.deadline(),
            self.hosts.deadline(self.now),
            self.peers.deadline(),
        ];
        self.controls.wake_by(deadlines.into_iter().flatten().min());
        self.controls.store_by(self.store.due());
        self.controls.set_idle(
            self.core.has_shut_down(),
            self.core.is_empty() && self.clients.is_empty() && !self.hosts.has_panes(),
        );
    }

    fn follow_hosts(&mut self) {
        let Some(own) = self
            .own
            .upgrade()
            .filter(|_| !self.hosts.is_empty() || !self.board.hosts.is_empty())
        else {
            return;
        };
        let events = self.hosts.step(&Handle(own), self.now);
        let has_news = !events.is_empty();
        self.board.set_hosts(self.hosts.listing(self.now));
        self.dispatch(events, false);
        if has_news {
            self.arrange();
        }
    }

    /// Only the events of this machine's own core are stored, and told to linked machines.
    fn dispatch(&mut self, events: Vec<Event>, are_own: bool) {
        let mut answers = Vec::new();
        for mut event in events {
            if let Event::Answered(_, Ok(Answer::Panes(panes))) = &mut event {
                let remote = self
                    .board
                    .panes
                    .iter()
                    .filter(|pane| pane.info.host.is_some());
                panes.extend(remote.map(|pane| pane.info.clone()));
            }
            if are_own {
                self.store.consume(&event, self.now);
                self.peers.consume(&event, &self.board);
            }
            self.notifier.consume(&event);
            self.scripts.consume(&event, &self.board, &mut self.clients);
            self.windows
                .consume(&event, &self.board, &self.core.settings().config);
            match event {
                Event::Answered(ticket, answer) => answers.push((ticket, answer)),
                Event::Started(pane, descriptor) => {
                    self.pumps.start(&self.own, Source::Pane(pane), descriptor)
                }
                Event::Congested(pane) => self.pumps.wake(Source::Pane(pane)),
                Event::SettingsChanged => {
                    self.gather_problems();
                    self.board.revision += 1;
                    self.controls.settings_changed.notify_one();
                }
                other => {
                    match &other {
                        Event::Closed(pane) => {
                            self.pumps.stop(Source::Pane(*pane));
                            // It may have been the pane of a login.
                            if self.board.pane(*pane).is_some_and(|pane| {
                                are_own && self.hosts.is_login_folder(&pane.info.cwd)
                            }) {
                                self.hosts.try_again();
                            }
                        }
                        Event::Changed(pane) if pane.info.status == Status::Exited => {
                            self.pumps.stop(Source::Pane(pane.id))
                        }
                        Event::Changed(pane) if tasks::has_timed_cue(pane) => {
                            self.controls.has_timed_cue.notify_one()
                        }
                        _ => {}
                    }
                    self.board.consume(other);
                }
            }
        }
        // By now the board shows what each command did.
        for (ticket, answer) in answers {
            self.answer(ticket, answer);
        }
    }

    fn answer(&mut self, ticket: Ticket, answer: Result<Answer, Fault>) {
        let Some((ticket, answer)) = self.hosts.gatherings.take(ticket, answer) else {
            return;
        };
        if self.windows.has(ticket.client) {
            let wishes = self.windows.answer(ticket, answer, &scene!(self));
            self.grant(wishes);
        } else if self.attaching.has(ticket.client) {
            self.attaching
                .opened(ticket.client, answer, &mut self.clients);
        }
    }

    fn draw(&mut self) {
        if self.peers.tidy(&mut self.clients, self.now) {
            self.arrange();
        }
        self.peers.flush(&self.core, &mut self.clients, self.now);
        if self.windows.is_empty() {
            return;
        }
        let wishes = self.windows.draw(&scene!(self));
        self.grant(wishes);
    }

    /// Carries out what the windows ask for.
    fn grant(&mut self, wishes: Vec<Wish>) {
        for wish in wishes {
            match wish {
                Wish::Command(ticket, command) => {
                    let origin = self.windows.origin(
                        ticket.client,
                        &self.board,
                        &self.core.settings().config,
                    );
                    self.command(ticket, command, origin);
                }
                Wish::Input(pane, input) if link::machine_of(pane) != 0 => {
                    if let Some(own) = self.own.upgrade() {
                        self.hosts.input(pane, input, Handle(own), self.now);
                    }
                }
                Wish::Input(pane, input) => self.core.input(pane, &input, self.now),
                Wish::Flush(client) => self.pumps.wake(Source::Window(client)),
                Wish::Copy(client) => windows::copy::start(&self.own, client),
                Wish::Arrange => self.arrange(),
                Wish::LinkSshAgent => self.core.link_ssh_agent(self.windows.ssh_agent()),
                Wish::Palette => self.core.set_palette(&self.windows.palette, self.now),
                Wish::Leave(client, parting) => self.close_window(client, parting),
            }
        }
    }

    fn command(&mut self, ticket: Ticket, command: Command, origin: Origin) {
        link::route(self, Some(ticket), command, origin);
    }

    fn arrange(&mut self) {
        for pane in &self.board.panes {
            let viewing = self.windows.viewing(pane.id);
            if pane.info.host.is_some() {
                self.hosts.view(
                    pane.id,
                    viewing,
                    viewing.room.is_some() || self.windows.shows_all(),
                );
            } else {
                self.core
                    .view(pane.id, self.peers.viewing(pane.id, viewing), self.now);
            }
        }
    }

    /// The client puts its terminal back once it hears that the server has let go of it.
    fn close_window(
        &mut self,
        client: crate::core::ClientId,
        parting: Result<Option<&str>, Fault>,
    ) {
        self.pumps.stop(Source::Window(client));
        if !self.windows.remove(client) {
            return;
        }
        if let Ok(Some(words)) = parting {
            self.clients.send(client, ServerMessage::Text(words.into()));
        }
        self.clients.send(
            client,
            parting.map_or_else(ServerMessage::Error, |_| ServerMessage::Done),
        );
        self.grant(vec![Wish::Arrange, Wish::LinkSshAgent]);
    }

    fn read(&mut self, source: Source, buffer: &mut [u8]) -> Flow {
        match source {
            Source::Pane(pane) => {
                let flow = self.core.read(pane, buffer, self.now);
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

    /// Returns whether more is left to write.
    fn flush(&mut self, source: Source) -> bool {
        match source {
            Source::Pane(pane) => self.core.flush(pane, self.now),
            Source::Window(client) => self.windows.flush(client),
        }
    }

    fn written(&mut self, written: Written) {
        for (pane, cue) in self.store.written(&written, self.now) {
            self.core.stored(pane, cue, self.now);
        }
        self.gather_problems();
        self.settle();
        self.scripts.written(
            written.serial,
            written.fault.as_deref(),
            &self.board,
            &mut self.clients,
        );
        self.clients.release(written.serial);
    }

    fn gather_problems(&mut self) {
        let problems = self.core.settings().problems().chain(self.store.problems());
        let problems = problems.chain(&self.notifier.problem);
        self.board.set_problems(problems.cloned().collect());
    }
}
