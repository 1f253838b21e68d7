//! What a handler or a component works with while it takes one input, answer or update.

use ratatui::layout::Position;

use super::components::Component;
use super::requests::{Request, Sequel};
use super::{Clip, Effect, Model, Prefs, Ui};
use crate::protocol::{
    Command, HostCommand, Order, PaneCommand, PaneId, PaneRef, RequestId, Source, What, When,
};

pub struct Context<'a, 'm> {
    pub ui: &'a mut Ui,
    pub model: &'a Model<'m>,
    pub prefs: &'a mut Prefs,
    pub effects: Vec<Effect>,
    /// What a cue that is made now is put down to.
    pub source: Source,
    /// Where a list that opens now belongs.
    pub anchor: Option<Position>,
}

impl<'a, 'm> Context<'a, 'm> {
    pub fn new(ui: &'a mut Ui, model: &'a Model<'m>, prefs: &'a mut Prefs) -> Self {
        Self {
            ui,
            model,
            prefs,
            effects: Vec::new(),
            source: Source::Key,
            anchor: None,
        }
    }

    pub fn open(&mut self, component: impl Component + 'static) {
        self.ui.components.push(Box::new(component));
        self.ui.stale = true;
    }

    /// The answer goes to the component that awaits the id. If none does, a failure is a message.
    pub fn send(&mut self, command: Command) -> RequestId {
        let sequel = match command {
            Command::Pane(_, PaneCommand::Stop) => Sequel::Stopped,
            Command::Pane(_, PaneCommand::Rescan { .. }) => Sequel::Silence,
            Command::Open(_)
            | Command::Pane(_, PaneCommand::Shell | PaneCommand::Fork { .. })
            | Command::Host(_, HostCommand::LogIn) => Sequel::Opened {
                split: None,
                choices: None,
            },
            Command::Restore(_) | Command::RestoreAnyway(_) => Sequel::Restored,
            Command::Pane(_, PaneCommand::ReviewWith(_)) => Sequel::Reviewing,
            _ => Sequel::None,
        };
        self.send_then(command, sequel)
    }

    pub fn send_to(&mut self, pane: PaneId, command: PaneCommand) {
        self.send(super::effect::to_pane(pane, command));
    }

    pub fn send_then(&mut self, command: Command, sequel: Sequel) -> RequestId {
        let panes = match &command {
            Command::Pane(pane, _) => std::slice::from_ref(pane),
            Command::Send(order) => &order.panes,
            _ => &[],
        };
        let about = match panes {
            [PaneRef::Id(pane)] => self.on_screen(*pane),
            _ => None,
        };
        let id = self.ui.requests.add(Request { about, sequel });
        self.ui.requests.note_command(id, &command);
        self.effects.push(Effect::Command(id, command));
        id
    }

    /// Queues `what` in those of `panes` that are still open. With none, nothing is sent, since an
    /// order that names no pane goes to every agent.
    pub fn cue(&mut self, panes: &[PaneId], what: What, sequel: Sequel) -> Option<RequestId> {
        self.cue_when(panes, what, When::default(), sequel)
    }

    pub fn cue_when(
        &mut self,
        panes: &[PaneId],
        what: What,
        when: When,
        sequel: Sequel,
    ) -> Option<RequestId> {
        let open = panes.iter().filter_map(|pane| self.model.pane(*pane));
        let panes: Vec<_> = open.map(|pane| PaneRef::Id(pane.id)).collect();
        if panes.is_empty() {
            return None;
        }
        let order = Order {
            when,
            ..Order::new(panes, what, self.source)
        };
        Some(self.send_then(Command::Send(order), sequel))
    }

    /// Puts text on the clipboard, and then tells the person what came of it, beside `pane`.
    pub fn copy(&mut self, clip: Clip, pane: Option<PaneId>) -> RequestId {
        let about = pane.and_then(|pane| self.on_screen(pane));
        let id = self.ui.requests.add(Request {
            about,
            sequel: Sequel::None,
        });
        self.effects.push(Effect::Copy(id, clip));
        id
    }

    pub fn tell(&mut self, text: impl Into<String>) {
        self.ui.notices.tell(None, text);
        self.ui.stale = true;
    }

    pub fn warn(&mut self, text: impl Into<String>) {
        self.ui.notices.warn(None, text);
        self.ui.stale = true;
    }

    /// The message stays with the pane. If the person acted on a hidden one, it shows at once.
    pub fn tell_about(&mut self, pane: PaneId, text: impl Into<String>) {
        self.ui.notices.tell(self.on_screen(pane), text);
        self.ui.stale = true;
    }

    pub fn warn_about(&mut self, pane: PaneId, text: impl Into<String>) {
        self.ui.notices.warn(self.on_screen(pane), text);
        self.ui.stale = true;
    }

    pub fn on_screen(&self, pane: PaneId) -> Option<PaneId> {
        self.ui.tiles(self.model).of(pane).map(|_| pane)
    }
}
