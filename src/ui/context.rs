//! The context that handlers and components receive with each input, answer or update.

use ratatui::layout::Position;

use super::components::Component;
use super::requests::{OnAnswer, PendingRequest};
use super::{ClipboardContent, Model, Prefs, Ui, UiEffect};
use crate::protocol::{
    Command, HostCommand, Order, PaneCommand, PaneId, PaneRef, RequestId, Source, What, When,
};

/// Gives a handler the interface's state and the model, and collects the effects that it produces.
pub struct Context<'a, 'm> {
    pub ui: &'a mut Ui,
    pub model: &'a Model<'m>,
    pub prefs: &'a mut Prefs,
    pub effects: Vec<UiEffect>,
    /// How the user triggered the current input, such as by key or click. New cues record it.
    pub source: Source,
    /// Where a list opened by the current click should appear. `None` for keyboard input.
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

    /// Opens a component on top of those that are already open.
    pub fn open(&mut self, component: impl Component + 'static) {
        self.ui.components.push(Box::new(component));
        self.ui.stale = true;
    }

    /// Sends a command, with the usual [`OnAnswer`] for its kind. The answer also goes to the
    /// component that awaits the returned id. If no component does, a failure is shown as a
    /// message.
    pub fn send(&mut self, command: Command) -> RequestId {
        let on_answer = match command {
            Command::Pane(_, PaneCommand::Stop) => OnAnswer::ShowText,
            Command::Pane(_, PaneCommand::Rescan { .. }) => OnAnswer::IgnoreError,
            Command::Pane(PaneRef::Id(pane), PaneCommand::Shell | PaneCommand::RunTool { .. }) => {
                OnAnswer::ShowOver(pane)
            }
            Command::Open(_)
            | Command::Pane(_, PaneCommand::Fork { .. })
            | Command::Host(_, HostCommand::LogIn) => OnAnswer::ShowNewPane {
                split: None,
                choices: None,
            },
            Command::Restore(_) | Command::RestoreAnyway(_) => OnAnswer::FinishRestore,
            Command::Pane(_, PaneCommand::ReviewWith(_)) => OnAnswer::AnnounceReview,
            _ => OnAnswer::ShowError,
        };
        self.send_then(command, on_answer)
    }

    pub fn send_to(&mut self, pane: PaneId, command: PaneCommand) {
        self.send(super::effect::pane_command(pane, command));
    }

    /// Sends a command, and says what to do with its answer.
    pub fn send_then(&mut self, command: Command, on_answer: OnAnswer) -> RequestId {
        let panes = match &command {
            Command::Pane(pane, _) => std::slice::from_ref(pane),
            Command::Send(order) => &order.panes,
            _ => &[],
        };
        let pane = match panes {
            [PaneRef::Id(pane)] => self.if_on_screen(*pane),
            _ => None,
        };
        let id = self.ui.requests.add(PendingRequest { pane, on_answer });
        self.ui.requests.remember_command(id, &command);
        self.effects.push(UiEffect::Command(id, command));
        id
    }

    /// Queues `what` in those of `panes` that are still open. If none is, this sends nothing and
    /// returns `None`, because an order that names no pane would go to every agent.
    pub fn cue(&mut self, panes: &[PaneId], what: What, on_answer: OnAnswer) -> Option<RequestId> {
        self.cue_when(panes, what, When::default(), on_answer)
    }

    /// Like `cue`, but the cue also waits for the conditions in `when`.
    pub fn cue_when(
        &mut self,
        panes: &[PaneId],
        what: What,
        when: When,
        on_answer: OnAnswer,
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
        Some(self.send_then(Command::Send(order), on_answer))
    }

    /// Puts text on the clipboard. The result is shown as a message, with `pane` if that is
    /// visible.
    pub fn copy(&mut self, clip: ClipboardContent, pane: Option<PaneId>) -> RequestId {
        let pane = pane.and_then(|pane| self.if_on_screen(pane));
        let id = self.ui.requests.add(PendingRequest {
            pane,
            on_answer: OnAnswer::ShowError,
        });
        self.effects.push(UiEffect::Copy(id, clip));
        id
    }

    pub fn show_message(&mut self, text: impl Into<String>) {
        self.ui.notices.show_message(None, text);
        self.ui.stale = true;
    }

    pub fn show_warning(&mut self, text: impl Into<String>) {
        self.ui.notices.show_warning(None, text);
        self.ui.stale = true;
    }

    /// Shows a message that is tied to `pane`. If the pane is hidden, the message is not tied to it
    /// and shows at once.
    pub fn show_pane_message(&mut self, pane: PaneId, text: impl Into<String>) {
        self.ui.notices.show_message(self.if_on_screen(pane), text);
        self.ui.stale = true;
    }

    /// Like `show_pane_message`, but as a warning.
    pub fn show_pane_warning(&mut self, pane: PaneId, text: impl Into<String>) {
        self.ui.notices.show_warning(self.if_on_screen(pane), text);
        self.ui.stale = true;
    }

    /// Returns `pane` if it is visible in the window.
    pub fn if_on_screen(&self, pane: PaneId) -> Option<PaneId> {
        self.ui.tiles(self.model).area_of(pane).map(|_| pane)
    }
}
