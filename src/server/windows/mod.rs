//! The attached terminals together: their input, their frames, and what they mean for each pane.

pub(super) mod copy;
mod handover;
mod paint;
mod typeahead;
mod window;

use std::collections::BTreeMap;
use std::os::fd::OwnedFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

pub use handover::ImportedWindows;
use window::Window;

use super::pane_cache::PaneCache;
use super::pump::Source;
use crate::config::Config;
use crate::core::{CoreView, Event, Flow, Origin};
use crate::persist::Prefs;
use crate::protocol::{
    Answer, Caller, ClientId, Command, Desktop, Fault, PaneId, Ticket, Uptime, Viewing,
};
use crate::system::channel::{Channel, Received};
use crate::system::launch::SSH_AGENT_VARIABLE;
use crate::term::{self, Input, MouseKind, Palette, Size};
use crate::ui::{self, ClipboardContent, Model, UiEffect};

/// What the windows draw from.
pub struct Scene<'a> {
    pub core: CoreView<'a>,
    pub cache: &'a PaneCache,
    pub hosts: &'a crate::remote::Hosts,
    pub now: Uptime,
}

/// What a window asks of the server.
pub enum WindowRequest {
    Command(Ticket, Command),
    Input(PaneId, Input),
    /// Its terminal has not taken all of a frame.
    Flush(ClientId),
    /// It has text for the clipboard.
    Copy(ClientId),
    /// Which panes are on show, how large or with the focus, may have changed.
    UpdateViewing,
    LinkSshAgent,
    UpdatePalette,
    Close(ClientId, Result<Option<&'static str>, Fault>),
}

pub struct Windows {
    all: BTreeMap<ClientId, Window>,
    /// All windows share these, and they are stored.
    pub prefs: Prefs,
    pub palette: Palette,
}

impl Windows {
    pub fn new(prefs: Prefs, palette: Palette) -> Self {
        Self {
            all: BTreeMap::new(),
            prefs,
            palette,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn has(&self, client: ClientId) -> bool {
        self.all.contains_key(&client)
    }

    /// Returns what to wait on.
    pub fn add(
        &mut self,
        client: ClientId,
        caller: Arc<Caller>,
        size: Size,
        terminal: OwnedFd,
        show: Option<PaneId>,
        now: Uptime,
    ) -> anyhow::Result<Arc<OwnedFd>> {
        let mut window = Window::new(caller, size, Channel::new(terminal)?, &self.prefs, now);
        window.ui.set_light(self.palette.is_light());
        if let Some(pane) = show {
            window.ui.show(pane);
        }
        let descriptor = Arc::clone(window.terminal.fd());
        self.all.insert(client, window);
        Ok(descriptor)
    }

    pub fn remove(&mut self, client: ClientId) -> bool {
        self.all.remove(&client).is_some()
    }

    pub fn resize(&mut self, client: ClientId, size: Size) {
        if let Some(window) = self.all.get_mut(&client) {
            window.resize(size);
        }
    }

    pub fn copied(&mut self, client: ClientId, desktop: Desktop) {
        if let Some(window) = self.all.get_mut(&client) {
            window.copies.hear(desktop);
        }
    }

    pub fn deadline(&self) -> Option<Uptime> {
        self.all.values().filter_map(Window::deadline).min()
    }

    fn latest(&self) -> Option<(&ClientId, &Window)> {
        self.all.iter().max_by_key(|(_, window)| window.active)
    }

    /// When a person last typed, and whether that is at this source.
    pub fn activity(&self, source: Source) -> (Option<Uptime>, bool) {
        let latest = self.latest().map(|(_, window)| window);
        let is_in_use = match source {
            Source::Pane(pane) => latest.is_some_and(|window| window.ui.focused() == Some(pane)),
            Source::Window(_) => true,
        };
        (latest.map(|window| window.active), is_in_use)
    }

    pub fn latest_room(&self, cache: &PaneCache, config: &Config) -> Option<Size> {
        Some(ui::pane_size(
            self.latest()?.1.size,
            config,
            cache.panes.len() + 1,
        ))
    }

    pub fn origin(&self, client: ClientId, cache: &PaneCache, config: &Config) -> Origin {
        let window = self.all.get(&client);
        Origin {
            caller: window
                .map(|window| Arc::clone(&window.caller))
                .unwrap_or_default(),
            room: window.map(|window| ui::pane_size(window.size, config, cache.panes.len() + 1)),
            room_elsewhere: None,
            from_window: true,
            closes_when_done: false,
        }
    }

    pub fn ssh_agent(&self) -> Option<String> {
        let offered = self
            .all
            .values()
            .filter_map(|window| Some((window.active, window.caller.env.get(SSH_AGENT_VARIABLE)?)));
        offered.max().map(|(_, socket)| socket.clone())
    }

    pub fn shows_all(&self) -> bool {
        self.all.values().any(Window::shows_all)
    }

    pub fn viewing(&self, pane: PaneId) -> Viewing {
        // A terminal left on a desk, or behind a dead link, still believes that it has the focus.
        let attended = self.all.values().map(|window| window.attended).max();
        let showing = || {
            self.all
                .values()
                .filter_map(|window| Some((window, window.viewport(pane)?)))
        };
        Viewing {
            room: showing()
                .max_by_key(|(window, _)| window.active)
                .map(|(_, area)| area.size()),
            watched: showing()
                .any(|(window, _)| window.has_focus && Some(window.attended) == attended),
            focused: showing()
                .any(|(window, _)| window.has_focus && window.ui.focused() == Some(pane)),
            anyone_attached: !self.all.is_empty(),
        }
    }

    pub fn read(&mut self, client: ClientId, buffer: &mut [u8], now: Uptime) -> Flow {
        let Some(window) = self.all.get_mut(&client) else {
            return Flow::Over;
        };
        let count = match window.terminal.read(buffer) {
            Received::Bytes(count) => count,
            Received::Nothing => return Flow::Drained(0),
            Received::Closed => return Flow::Over,
        };
        window
            .typeahead
            .push(window.input_parser.feed(&buffer[..count]));
        window.split_due = window
            .input_parser
            .flush_timeout()
            .map(|patience| now + patience);
        // A short read is a key, and the next one brings a new event.
        if count < 512 {
            Flow::Drained(count)
        } else {
            Flow::More
        }
    }

    /// Returns whether more is left to write.
    pub fn flush(&mut self, client: ClientId) -> bool {
        self.all.get_mut(&client).is_some_and(|window| {
            window.terminal.flush();
            window.terminal.backlog() > 0
        })
    }

    /// Handles the next input of any window. `None` if there is none that may be handled now.
    pub fn next_input(&mut self, scene: &Scene) -> Option<Vec<WindowRequest>> {
        let (client, input) = self.all.iter_mut().find_map(|(client, window)| {
            if window.split_due.take_if(|due| *due <= scene.now).is_some() {
                window.typeahead.push(window.input_parser.flush());
            }
            Some((*client, window.typeahead.pop(scene.now)?))
        })?;
        let requests = self.input(client, input, scene);
        for request in &requests {
            if let (WindowRequest::Command(ticket, _), Some(window)) =
                (request, self.all.get_mut(&client))
            {
                window.typeahead.wait_for(ticket.request, scene.now);
            }
        }
        Some(requests)
    }

    fn input(&mut self, client: ClientId, input: Input, scene: &Scene) -> Vec<WindowRequest> {
        let was_latest = self.latest().is_some_and(|(latest, _)| *latest == client);
        let Some(window) = self.all.get_mut(&client) else {
            return Vec::new();
        };
        let mut requests = Vec::new();
        match &input {
            Input::Reply(reply) => {
                window.canvas.learn(reply);
                window.invalidate();
                requests.extend(
                    self.palette
                        .learn(reply)
                        .then_some(WindowRequest::UpdatePalette),
                );
                window.ui.set_light(self.palette.is_light());
                return requests;
            }
            Input::Focus(focused) => {
                window.has_focus = *focused;
                if *focused {
                    window.attended = scene.now;
                }
                return vec![WindowRequest::UpdateViewing];
            }
            Input::Mouse(mouse) if mouse.kind == MouseKind::Move => {}
            _ => {
                window.active = scene.now;
                window.attended = scene.now;
                window.expect_echo();
                if !std::mem::replace(&mut window.has_focus, true) || !was_latest {
                    requests.extend([WindowRequest::UpdateViewing, WindowRequest::LinkSshAgent]);
                }
            }
        }
        self.with_window(client, scene, &mut requests, |window, model, prefs| {
            window.ui.input(input, model, prefs)
        });
        requests
    }

    pub fn answer(
        &mut self,
        ticket: Ticket,
        answer: Result<Answer, Fault>,
        scene: &Scene,
    ) -> Vec<WindowRequest> {
        let mut requests = Vec::new();
        self.with_window(
            ticket.client,
            scene,
            &mut requests,
            |window, model, prefs| {
                window.expect_echo();
                window.typeahead.answered(ticket.request);
                window.ui.answer(ticket.request, answer, model, prefs)
            },
        );
        requests
    }

    pub fn draw(&mut self, scene: &Scene) -> Vec<WindowRequest> {
        let mut requests = Vec::new();
        for client in self.all.keys().copied().collect::<Vec<_>>() {
            let (mut is_anew, mut is_congested) = (false, false);
            self.with_window(client, scene, &mut requests, |window, model, prefs| {
                let before = window.terminal.backlog();
                let effects = window.draw(model, scene.cache.revision, prefs);
                is_anew = effects.is_some();
                is_congested = before == 0 && window.terminal.backlog() > 0;
                effects.unwrap_or_default()
            });
            requests.extend(is_anew.then_some(WindowRequest::UpdateViewing));
            requests.extend(is_congested.then_some(WindowRequest::Flush(client)));
            if self
                .all
                .get_mut(&client)
                .is_some_and(|window| window.copies.claim())
            {
                requests.push(WindowRequest::Copy(client));
            }
        }
        requests
    }

    pub fn handle_event(&mut self, event: &Event, cache: &PaneCache, config: &Config) {
        match event {
            Event::ProgramNotification(pane, text) => self.handle_event(
                &Event::Notification(*pane, format!("says: {text}")),
                cache,
                config,
            ),
            Event::Notification(pane, what) if config.notifications => {
                let name = cache.pane(*pane).map_or("a pane", |pane| &pane.info.name);
                for window in self.all.values_mut() {
                    window
                        .say(|canvas, out| canvas.notify("cuebar", &format!("{name} {what}"), out));
                }
            }
            Event::ForTerminal(pane, event) => {
                let showing = self
                    .all
                    .values_mut()
                    .filter(|window| window.viewport(*pane).is_some());
                match event {
                    term::Event::Clipboard(text) => {
                        if let Some(window) = showing.max_by_key(|window| window.attended) {
                            window
                                .copies
                                .add(None, ClipboardContent::Text(text.clone()));
                        }
                    }
                    _ => showing.for_each(|window| window.say(|_, out| out.push(0x07))),
                }
            }
            _ => {}
        }
    }

    /// A panic in `work` ends that window, and no pane.
    fn with_window(
        &mut self,
        client: ClientId,
        scene: &Scene,
        requests: &mut Vec<WindowRequest>,
        work: impl FnOnce(&mut Window, &Model, &mut Prefs) -> Vec<UiEffect>,
    ) {
        let Some(window) = self.all.get_mut(&client) else {
            return;
        };
        let machine = Arc::clone(&window.machine);
        let model = Model {
            panes: &scene.cache.panes,
            terminal: &|pane| {
                scene
                    .core
                    .terminal(pane)
                    .or_else(|| scene.hosts.terminal(pane))
            },
            config: &scene.core.settings.config,
            problems: &scene.cache.problems,
            restorable: &scene.cache.restorable,
            machine: &machine,
            hosts: &scene.cache.hosts,
            clock: &scene.core.clock,
            now: scene.now,
        };
        let Ok(effects) = catch_unwind(AssertUnwindSafe(|| work(window, &model, &mut self.prefs)))
        else {
            return requests.push(WindowRequest::Close(client, Err(Fault::Bug)));
        };
        for effect in effects {
            match effect {
                UiEffect::Command(request, command) => {
                    requests.push(WindowRequest::Command(Ticket { client, request }, command))
                }
                UiEffect::Input(pane, input) => requests.push(WindowRequest::Input(pane, input)),
                UiEffect::Copy(request, clip) => window.copies.add(Some(request), clip),
                UiEffect::Detach => requests.push(WindowRequest::Close(
                    client,
                    Ok(Some("detached; run `cuebar` to come back")),
                )),
            }
        }
    }
}
