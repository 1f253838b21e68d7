//! The windows, one per attached client terminal: their input, their drawing, and which panes they show.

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
use super::pump::TerminalId;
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

/// The server state that windows read to draw and to handle input.
pub struct DrawContext<'a> {
    pub core: CoreView<'a>,
    pub cache: &'a PaneCache,
    pub hosts: &'a crate::remote::Hosts,
    pub now: Uptime,
}

/// An action that a window asks the server to perform.
pub enum WindowRequest {
    Command(Ticket, Command),
    Input(PaneId, Input),
    /// Wake the window's pump, because part of a frame is still unwritten.
    Flush(ClientId),
    /// Start the task that copies the window's queued text to the clipboard.
    Copy(ClientId),
    /// Recompute which panes are visible, at what size, and which has the focus.
    UpdateViewing,
    /// Point the panes' SSH agent socket at the agent of the most recently used window.
    LinkSshAgent,
    /// Pass the colours that a terminal has reported on to the panes.
    UpdatePalette,
    /// Detach the window, with a message to print or with an error.
    Close(ClientId, Result<String, Fault>),
}

/// All attached windows, and the state that they share.
pub struct Windows {
    all: BTreeMap<ClientId, Window>,
    /// Interface preferences, which all windows share and which are stored on disk.
    pub prefs: Prefs,
    /// The colours that attached terminals have reported. They are stored on disk too.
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

    /// Adds a window for a client's terminal, showing the pane `show` if given. Returns the descriptor to
    /// poll.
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

    /// Makes a client's window one for this pane alone.
    pub fn show_alone(&mut self, client: ClientId, pane: PaneId) {
        if let Some(window) = self.all.get_mut(&client) {
            window.ui.show_alone(pane);
        }
    }

    pub fn remove(&mut self, client: ClientId) -> bool {
        self.all.remove(&client).is_some()
    }

    pub fn resize(&mut self, client: ClientId, size: Size) {
        if let Some(window) = self.all.get_mut(&client) {
            window.resize(size);
        }
    }

    /// Passes on the client's report of whether its desktop clipboard accepted a copy.
    pub fn handle_copy_result(&mut self, client: ClientId, desktop: Desktop) {
        if let Some(window) = self.all.get_mut(&client) {
            window.copies.handle_client_answer(desktop);
        }
    }

    /// The earliest time at which a window has to redraw or handle delayed input.
    pub fn deadline(&self) -> Option<Uptime> {
        self.all.values().filter_map(Window::deadline).min()
    }

    fn most_recently_used(&self) -> Option<(&ClientId, &Window)> {
        self.all.iter().max_by_key(|(_, window)| window.last_typed)
    }

    /// Returns when the user last typed in any window, and whether `source` is in the foreground: a window,
    /// or the focused pane of the most recently used window.
    pub fn typing_activity(&self, source: TerminalId) -> (Option<Uptime>, bool) {
        let most_recently_used = self.most_recently_used().map(|(_, window)| window);
        let is_in_use = match source {
            TerminalId::Pane(pane) => {
                most_recently_used.is_some_and(|window| window.ui.focused() == Some(pane))
            }
            TerminalId::Window(_) => true,
        };
        (
            most_recently_used.map(|window| window.last_typed),
            is_in_use,
        )
    }

    /// The size that a new pane would have in the most recently used window.
    pub fn new_pane_size(&self, cache: &PaneCache, config: &Config) -> Option<Size> {
        Some(ui::pane_size(
            self.most_recently_used()?.1.size,
            config,
            cache.panes.len() + 1,
        ))
    }

    /// Describes a window as the origin of a command.
    pub fn origin(&self, client: ClientId, cache: &PaneCache, config: &Config) -> Origin {
        let window = self.all.get(&client);
        Origin {
            caller: window
                .map(|window| Arc::clone(&window.caller))
                .unwrap_or_default(),
            size_in_opening_window: window
                .map(|window| ui::pane_size(window.size, config, cache.panes.len() + 1)),
            size_in_other_windows: None,
            from_window: true,
            closes_when_done: false,
        }
    }

    /// The SSH agent socket of the most recently used window that has one.
    pub fn ssh_agent(&self) -> Option<String> {
        let offered = self.all.values().filter_map(|window| {
            Some((
                window.last_typed,
                window.caller.env.get(SSH_AGENT_VARIABLE)?,
            ))
        });
        offered.max().map(|(_, socket)| socket.clone())
    }

    /// Whether some window displays text from every pane.
    pub fn shows_all_panes(&self) -> bool {
        self.all.values().any(Window::shows_all_panes)
    }

    /// How the windows display a pane: its size, and whether it is watched or focused.
    pub fn viewing(&self, pane: PaneId) -> Viewing {
        // An abandoned terminal may still claim the focus, so only the last attended one is watching.
        let last_attended = self.all.values().map(|window| window.last_attended).max();
        let showing = || {
            self.all
                .values()
                .filter_map(|window| Some((window, window.viewport(pane)?)))
        };
        Viewing {
            room: showing()
                .max_by_key(|(window, _)| window.last_typed)
                .map(|(_, area)| area.size()),
            watched: showing()
                .any(|(window, _)| window.has_focus && Some(window.last_attended) == last_attended),
            focused: showing()
                .any(|(window, _)| window.has_focus && window.ui.focused() == Some(pane)),
            anyone_attached: !self.all.is_empty(),
        }
    }

    /// Reads from a window's terminal, and queues the parsed input.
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
        window.escape_deadline = window
            .input_parser
            .flush_timeout()
            .map(|timeout| now + timeout);
        // A short read is a key press. Skip another read: the next key makes the terminal readable.
        if count < 512 {
            Flow::Drained(count)
        } else {
            Flow::More
        }
    }

    /// Writes buffered bytes to a window's terminal. Returns whether some are still unwritten.
    pub fn flush(&mut self, client: ClientId) -> bool {
        self.all.get_mut(&client).is_some_and(|window| {
            window.terminal.flush();
            window.terminal.backlog() > 0
        })
    }

    /// Handles the next input of any window. `None` if there is none that may be handled now.
    pub fn handle_next_input(&mut self, context: &DrawContext) -> Option<Vec<WindowRequest>> {
        let (client, input) = self.all.iter_mut().find_map(|(client, window)| {
            if window
                .escape_deadline
                .take_if(|due| *due <= context.now)
                .is_some()
            {
                window.typeahead.push(window.input_parser.flush());
            }
            Some((*client, window.typeahead.pop(context.now)?))
        })?;
        let requests = self.input(client, input, context);
        for request in &requests {
            if let (WindowRequest::Command(ticket, _), Some(window)) =
                (request, self.all.get_mut(&client))
            {
                window.typeahead.wait_for(ticket.request, context.now);
            }
        }
        Some(requests)
    }

    fn input(
        &mut self,
        client: ClientId,
        input: Input,
        context: &DrawContext,
    ) -> Vec<WindowRequest> {
        let was_latest = self
            .most_recently_used()
            .is_some_and(|(most_recently_used, _)| *most_recently_used == client);
        let Some(window) = self.all.get_mut(&client) else {
            return Vec::new();
        };
        let mut requests = Vec::new();
        match &input {
            Input::Reply(reply) => {
                window.canvas.learn(reply);
                window.invalidate();
                if self.palette.learn(reply) {
                    requests.push(WindowRequest::UpdatePalette);
                }
                window.ui.set_light(self.palette.is_light());
                return requests;
            }
            Input::Focus(focused) => {
                window.has_focus = *focused;
                if *focused {
                    window.last_attended = context.now;
                }
                return vec![WindowRequest::UpdateViewing];
            }
            Input::Mouse(mouse) if mouse.kind == MouseKind::Move => {}
            _ => {
                window.last_typed = context.now;
                window.last_attended = context.now;
                window.expect_echo();
                if !std::mem::replace(&mut window.has_focus, true) || !was_latest {
                    requests.extend([WindowRequest::UpdateViewing, WindowRequest::LinkSshAgent]);
                }
            }
        }
        self.with_window(client, context, &mut requests, |window, model, prefs| {
            window.ui.input(input, model, prefs)
        });
        requests
    }

    /// Passes a command's answer to the window that sent the command.
    pub fn handle_answer(
        &mut self,
        ticket: Ticket,
        answer: Result<Answer, Fault>,
        context: &DrawContext,
    ) -> Vec<WindowRequest> {
        let mut requests = Vec::new();
        self.with_window(
            ticket.client,
            context,
            &mut requests,
            |window, model, prefs| {
                window.expect_echo();
                window.typeahead.answered(ticket.request);
                window.ui.answer(ticket.request, answer, model, prefs)
            },
        );
        requests
    }

    pub fn draw(&mut self, context: &DrawContext) -> Vec<WindowRequest> {
        let mut requests = Vec::new();
        for client in self.all.keys().copied().collect::<Vec<_>>() {
            let (mut was_laid_out, mut is_congested) = (false, false);
            self.with_window(client, context, &mut requests, |window, model, prefs| {
                let before = window.terminal.backlog();
                let effects = window.draw(model, context.cache.revision, prefs);
                was_laid_out = effects.is_some();
                is_congested = before == 0 && window.terminal.backlog() > 0;
                effects.unwrap_or_default()
            });
            if was_laid_out {
                requests.push(WindowRequest::UpdateViewing);
            }
            if is_congested {
                requests.push(WindowRequest::Flush(client));
            }
            if self
                .all
                .get_mut(&client)
                .is_some_and(|window| window.copies.claim_task())
            {
                requests.push(WindowRequest::Copy(client));
            }
            if let Some(window) = self.all.get(&client).filter(|window| window.ui.has_ended()) {
                let name = window.sole_pane_name.as_deref().unwrap_or("the pane");
                requests.push(WindowRequest::Close(
                    client,
                    Ok(format!("{name} has closed")),
                ));
            }
        }
        requests
    }

    /// Forwards notifications, bells and clipboard text from the panes to the attached terminals.
    pub fn handle_event(&mut self, event: &Event, cache: &PaneCache, config: &Config) {
        match event {
            Event::ProgramNotification(pane, text) => self.handle_event(
                &Event::Notification(*pane, format!("says: {text}")),
                cache,
                config,
            ),
            Event::Notification(pane, what) if config.notifications => {
                let name = cache.pane(*pane).map_or("a pane", |pane| &pane.info.name);
                for window in self
                    .all
                    .values_mut()
                    .filter(|window| window.ui.may_show(*pane))
                {
                    window.queue_sequence(|canvas, out| {
                        canvas.notify("cuebar", &format!("{name} {what}"), out)
                    });
                }
            }
            Event::ForTerminal(pane, event) => {
                let showing = self
                    .all
                    .values_mut()
                    .filter(|window| window.viewport(*pane).is_some());
                match event {
                    term::Event::Clipboard(text) => {
                        if let Some(window) = showing.max_by_key(|window| window.last_attended) {
                            window
                                .copies
                                .add(None, ClipboardContent::Text(text.clone()));
                        }
                    }
                    _ => showing.for_each(|window| window.queue_sequence(|_, out| out.push(0x07))),
                }
            }
            _ => {}
        }
    }

    /// Runs `work` on one window, and turns the resulting effects into `requests`. A panic in `work` closes
    /// only that window.
    fn with_window(
        &mut self,
        client: ClientId,
        context: &DrawContext,
        requests: &mut Vec<WindowRequest>,
        work: impl FnOnce(&mut Window, &Model, &mut Prefs) -> Vec<UiEffect>,
    ) {
        let Some(window) = self.all.get_mut(&client) else {
            return;
        };
        let machine = Arc::clone(&window.client_dirs);
        let model = Model {
            panes: &context.cache.panes,
            terminal: &|pane| {
                context
                    .core
                    .terminal(pane)
                    .or_else(|| context.hosts.terminal(pane))
            },
            config: &context.core.settings.config,
            problems: &context.cache.problems,
            restorable: &context.cache.restorable,
            machine: &machine,
            hosts: &context.cache.hosts,
            clock: &context.core.clock,
            now: context.now,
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
                UiEffect::Detach => {
                    let command = match &window.sole_pane_name {
                        Some(name) => format!("cuebar attach {name}"),
                        None => "cuebar".to_owned(),
                    };
                    let message = format!("detached; run `{command}` to come back");
                    requests.push(WindowRequest::Close(client, Ok(message)))
                }
            }
        }
    }
}
