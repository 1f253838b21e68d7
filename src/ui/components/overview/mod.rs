//! The overview: a row for each pane on every machine, the most urgent first, with its one next step.

mod detail;
mod draw;

use std::collections::BTreeSet;

use detail::LastReply;
use ratatui::layout::Position;

use super::{Component, Reaction};
use crate::protocol::{
    Answer, Fault, NextStep, PaneCommand, PaneDetails, PaneId, RequestId, State,
};
use crate::term::Key;
use crate::ui::command::{ComponentPart, UiCommand};
use crate::ui::context::Context;
use crate::ui::effect::pane_command;
use crate::ui::keys::{MenuKey, ViewKey};
use crate::ui::paint::{FrameLayout, Painter, ScrollState};
use crate::ui::{Action, Model, Ui};

/// The states from the most urgent to the least, each with its words in the heading.
const URGENCY: [(State, &str); 9] = [
    (State::NeedsYou, "for you"),
    (State::Failed, "failed"),
    (State::Stopped, "stopped"),
    (State::Done, "done"),
    (State::Landed, "landed"),
    (State::Working, "working"),
    (State::Waiting, "waiting"),
    (State::Idle, "idle"),
    (State::Exited, "exited"),
];

#[derive(Default)]
pub struct Overview {
    selected: Option<PaneId>,
    /// The selected pane's row, which the selection stays in if that pane closes.
    selected_row: usize,
    /// The pane to select when the person is back from the step that they have taken.
    select_on_return: Option<PaneId>,
    /// The rows that were in view when last drawn.
    visible: ScrollState,
    /// The panes whose files have been looked at since the overview opened.
    recounted: BTreeSet<PaneId>,
    reply: LastReply,
}

fn panes_by_urgency<'m>(model: &Model<'m>) -> Vec<&'m PaneDetails> {
    let mut panes: Vec<_> = model.panes.iter().collect();
    panes.sort_by_key(|pane| URGENCY.iter().position(|it| it.0 == pane.info.state));
    panes
}

/// The label and the command of what Enter does for a pane.
fn next_step(pane: &PaneDetails, model: &Model) -> (String, UiCommand) {
    let act = |action| UiCommand::RunAction(action, Some(pane.id));
    let (label, command) = match (pane.next, pane.info.queue.first()) {
        _ if !pane.info.connected => ("Reconnect", act(Action::Hosts)),
        (Some(NextStep::Answer), _) => ("Answer in its pane", UiCommand::ShowPane(pane.id)),
        (Some(NextStep::ReadOutput), _) => ("Read the output", act(Action::CheckOutput)),
        (Some(NextStep::Review), _) => ("Review", act(Action::Changes)),
        (Some(NextStep::Land), _) => ("Send back or land", act(Action::Land)),
        (Some(NextStep::CleanUp), _) => ("Clean up", act(Action::RemoveWorktree)),
        (Some(_), _) if let Some(step) = pane.main_step(model.clock) => return step,
        (None, Some(cue)) if pane.is_unstarted => {
            let (pane, cue) = (pane.id, cue.id);
            ("Edit", UiCommand::EditCue { pane, cue })
        }
        _ => ("Open", UiCommand::ShowPane(pane.id)),
    };
    (label.to_owned(), command)
}

impl Overview {
    fn select_row(&mut self, row: usize, model: &Model) {
        let panes = panes_by_urgency(model);
        self.selected_row = row.min(panes.len().saturating_sub(1));
        self.selected = panes.get(self.selected_row).map(|pane| pane.id);
    }

    fn move_selection(&mut self, rows_down: isize, model: &Model) {
        self.select_row(self.selected_row.saturating_add_signed(rows_down), model);
    }

    fn take_next_step(&mut self, pane: &PaneDetails, cx: &mut Context) -> Reaction {
        let command = next_step(pane, cx.model).1;
        // Reading a failure or editing a prompt leaves the pane where it was.
        let is_dealt_with = pane.next.is_some_and(|it| it != NextStep::ReadOutput);
        self.run(pane, command, is_dealt_with, cx)
    }

    fn run(
        &mut self,
        pane: &PaneDetails,
        command: UiCommand,
        moves_on: bool,
        cx: &mut Context,
    ) -> Reaction {
        self.selected = Some(pane.id);
        if moves_on {
            let mut rest = panes_by_urgency(cx.model)
                .into_iter()
                .skip_while(|it| it.id != pane.id);
            self.select_on_return = rest.nth(1).map(|it| it.id);
        }
        match command {
            UiCommand::ShowPane(id) if moves_on => Reaction::SuspendForAnswer(id),
            UiCommand::ShowPane(_) => Reaction::CloseAllAndRun(command),
            _ => {
                // Changes and a check's output open under their pane's own bar.
                cx.ui.arrangement.show(pane.id, None);
                Reaction::Run(command)
            }
        }
    }

    /// Swaps a waiting task with the one before or after it on its machine.
    fn reorder(pane: &PaneDetails, is_up: bool, model: &Model) -> Reaction {
        let is_peer = |(_, other): &(usize, &PaneDetails)| {
            other.info.state == pane.info.state && other.info.host == pane.info.host
        };
        let peers: Vec<_> = model.panes.iter().enumerate().filter(is_peer).collect();
        let own = peers.iter().position(|it| it.1.id == pane.id);
        let other =
            own.and_then(|own| peers.get(own.checked_add_signed(if is_up { -1 } else { 1 })?));
        other.map_or(Reaction::Stay, |(place, _)| {
            Reaction::Run(UiCommand::Send(pane_command(
                pane.id,
                PaneCommand::Move(*place),
            )))
        })
    }

    fn run_view_key(&mut self, key: ViewKey, cx: &mut Context) -> Reaction {
        let Some(pane) = cx.model.pane(self.selected) else {
            return Reaction::Stay;
        };
        let act = |action| UiCommand::RunAction(action, Some(pane.id));
        match key {
            ViewKey::Up => self.move_selection(-1, cx.model),
            ViewKey::Down => self.move_selection(1, cx.model),
            ViewKey::Top => self.select_row(0, cx.model),
            ViewKey::Bottom => self.select_row(usize::MAX, cx.model),
            ViewKey::Leave => return Reaction::Close,
            ViewKey::Right => return self.run(pane, UiCommand::ShowPane(pane.id), false, cx),
            ViewKey::Diff => return self.run(pane, act(Action::Changes), false, cx),
            ViewKey::Land => return self.run(pane, act(Action::Land), pane.worktree.is_some(), cx),
            ViewKey::Seen => return Reaction::Run(act(Action::Mark)),
            ViewKey::Remove if pane.worktree.is_some() => {
                return Reaction::Run(act(Action::RemoveWorktree));
            }
            ViewKey::Remove => return Reaction::Run(act(Action::Stop)),
            _ => {}
        }
        Reaction::Stay
    }
}

impl Component for Overview {
    fn update(&mut self, cx: &mut Context) {
        let panes = panes_by_urgency(cx.model);
        let wanted = [self.select_on_return.take(), self.selected];
        let row = (wanted.iter()).find_map(|id| panes.iter().position(|it| Some(it.id) == *id));
        self.select_row(row.unwrap_or(self.selected_row), cx.model);
        // The person may have edited a task's files since its check.
        for pane in panes
            .iter()
            .skip(self.visible.offset)
            .take(self.visible.rows)
        {
            if pane.info.check.is_some() && pane.info.connected && self.recounted.insert(pane.id) {
                cx.send_to(pane.id, PaneCommand::Rescan { commands: true });
            }
        }
        if let Some(pane) = cx.model.pane(self.selected) {
            self.reply.update(pane, cx);
        }
    }

    fn draw(&self, p: &mut Painter, ui: &Ui, model: &Model) -> ScrollState {
        draw::draw(self, p, ui, model)
    }

    fn store_layout(&mut self, frame_layout: &FrameLayout) {
        self.visible = frame_layout.component;
    }

    fn key(&mut self, name: Option<MenuKey>, key: Option<&Key>, cx: &mut Context) -> Reaction {
        let (model, page) = (cx.model, self.visible.rows as isize);
        let typed = key.and_then(Key::text).map(String::from);
        match (name, model.pane(self.selected)) {
            (Some(MenuKey::Accept), Some(pane)) => return self.take_next_step(pane, cx),
            (Some(name @ (MenuKey::MoveUp | MenuKey::MoveDown)), Some(pane)) => {
                return Self::reorder(pane, name == MenuKey::MoveUp, model);
            }
            (Some(MenuKey::Up | MenuKey::Previous), _) => self.move_selection(-1, model),
            (Some(MenuKey::Down | MenuKey::Next), _) => self.move_selection(1, model),
            (Some(MenuKey::PageUp), _) => self.move_selection(-page, model),
            (Some(MenuKey::PageDown), _) => self.move_selection(page, model),
            _ if typed.is_some() && typed == Action::NewTask.key(model.config) => {
                return Reaction::Run(UiCommand::RunAction(Action::NewTask, self.selected));
            }
            _ if let Some(key) = key.and_then(|key| ViewKey::for_key(key, model.config)) => {
                return self.run_view_key(key, cx);
            }
            _ => {}
        }
        Reaction::Stay
    }

    fn click(&mut self, part: ComponentPart, _at: Position, cx: &mut Context) -> Reaction {
        match part {
            ComponentPart::Button(command) => return Reaction::Run(command),
            ComponentPart::ViewKey(key, _) => return self.run_view_key(key, cx),
            ComponentPart::PaneRow(pane) => self.selected = Some(pane),
            ComponentPart::NextStep(pane) if let Some(pane) = cx.model.pane(pane) => {
                return self.take_next_step(pane, cx);
            }
            _ => {}
        }
        Reaction::Stay
    }

    fn wheel(&mut self, lines_down: isize, model: &Model) {
        self.move_selection(lines_down.signum(), model);
    }

    fn awaits_answer(&self, id: RequestId) -> bool {
        self.reply.request == Some(id)
    }

    fn answer(
        &mut self,
        _: RequestId,
        result: &Result<Answer, Fault>,
        _: &mut Context,
    ) -> Reaction {
        self.reply.take_answer(result);
        Reaction::Stay
    }

    fn pane(&self) -> Option<PaneId> {
        self.selected
    }

    fn toggled_by(&self) -> Option<Action> {
        Some(Action::Overview)
    }

    fn replaces_panes(&self) -> bool {
        true
    }
}
