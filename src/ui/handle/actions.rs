//! What each action of the table does.

use super::Turn;
use crate::protocol::{Button, InputState, PaneId, Status};
use crate::ui::intent::{Intent, Job};
use crate::ui::layout::Axis;
use crate::ui::menus::{Form, Kind, Menu, Overview};
use crate::ui::regions::Regions;
use crate::ui::text::count;
use crate::ui::{Action, Effect, PaneView};

impl Turn<'_, '_> {
    pub(super) fn act(&mut self, action: Action, id: Option<PaneId>) {
        let pane = self.world.pane(id);
        if let Some(obstacle) = action.obstacle(self.ui, self.world, pane) {
            return self.tell(obstacle);
        }
        match (action, pane) {
            (Action::Palette, _) => self.open_list(Kind::Palette, id),
            (Action::Help, _) => self.open_list(Kind::Help, id),
            (Action::Theme, _) => self.open_list(Kind::Themes, id),
            (Action::NewAgent, _) => self.new_agent(None),
            (Action::Detach, _) => self.effects.push(Effect::Detach),
            (Action::Restore, _) => self.effects.push(Effect::Restore),
            (Action::ForgetRestorable, _) => {
                let title = format!(
                    "Forget {}?",
                    count(self.world.machine.restorable.len(), "earlier pane")
                );
                let body = "They will not be offered again, and their queued cues are dropped. No file is deleted.";
                self.carry_out(Intent::Send(Effect::ForgetRestorable).confirmed(
                    title,
                    body.to_owned(),
                    "Forget",
                ));
            }
            (Action::Problems, _) => {
                let body = self.read_problems().join("\n\n");
                self.open_form(Form::report("Problems in the config", body));
            }
            (_, Some(pane)) => self.act_on(action, pane),
            (_, None) => {}
        }
    }

    fn act_on(&mut self, action: Action, pane: &PaneView) {
        use Action::*;
        let id = pane.id;
        match action {
            Commands => self.open_list(Kind::Commands, Some(id)),
            Prompts => self.open_list(Kind::Prompts, Some(id)),
            Queue => self.open_list(Kind::Queue, Some(id)),
            PaneMenu => self.open_list(Kind::Pane, Some(id)),
            GoToPane => self.open_list(Kind::Panes, Some(id)),
            Compose => self.compose(vec![id]),
            Context => self.run(vec![id], Job::Button(Button::Context)),
            Compact => self.run(vec![id], Job::Button(Button::Compact)),
            Model => self.run(vec![id], Job::Button(Button::Model)),
            Plan => self.run(vec![id], Job::Button(Button::Plan)),
            Review => self.run(vec![id], Job::Button(Button::Review)),
            Cancel => {
                let first = pane.info.queue.first();
                self.effects.extend(first.map(|cue| Effect::Cancel {
                    pane: id,
                    cue: Some(cue.id.clone()),
                }));
            }
            CancelAll => self.effects.push(Effect::Cancel {
                pane: id,
                cue: None,
            }),
            Pause => self.effects.push(Effect::Pause(id)),
            Retry => self.effects.push(Effect::Retry(id)),
            Resume => self.effects.push(Effect::Resume(id)),
            SendNow => self.effects.push(Effect::SendNow(id)),
            InsertHeld => self.effects.push(Effect::InsertHeld(id)),
            DiscardHeld => self.effects.push(Effect::DiscardHeld(id)),
            Continue => self.effects.push(Effect::Continue(id)),
            NeedsYou => self.go_where_needed(id),
            NextPane => self.cycle(id, 1),
            PreviousPane => self.cycle(id, -1),
            Rename => self.open_form(Form::rename(pane)),
            MoveUp => self.reorder(id, -1),
            MoveDown => self.reorder(id, 1),
            Restart => self.end(pane, "Restart", Effect::Restart(id)),
            Stop => self.end(pane, "Stop", Effect::Stop(id)),
            RemoveWorktree => {
                let folder = self.world.short_path(&pane.info.cwd);
                let body = format!(
                    "The pane is stopped and {folder} is deleted. If files or commits would be lost, neither happens."
                );
                let remove = Intent::Send(Effect::RemoveWorktree(id));
                self.carry_out(remove.confirmed("Remove the worktree?".to_owned(), body, "Remove"));
            }
            Mark => {
                if !self.ui.marked.remove(&id) {
                    self.ui.marked.insert(id);
                }
            }
            ClearMarks => self.ui.marked.clear(),
            Broadcast if self.ui.marked.is_empty() => self.open_list(Kind::Marks, Some(id)),
            Broadcast => self.carry_out(Intent::BroadcastTo),
            Sidebar => self.toggle_sidebar(id),
            Overview => self.open_overview(id),
            SplitRight => self.split(id, Axis::SideBySide),
            SplitDown => self.split(id, Axis::Stacked),
            CloseSplit => self.ui.arrangement.keep(|other| other != id),
            Zoom => {
                self.show(id, None);
                self.ui.arrangement.zoomed ^= true;
            }
            FocusLeft => self.move_focus(id, Axis::SideBySide, -1),
            FocusRight => self.move_focus(id, Axis::SideBySide, 1),
            FocusUp => self.move_focus(id, Axis::Stacked, -1),
            FocusDown => self.move_focus(id, Axis::Stacked, 1),
            BorderLeft => self.move_border(id, Axis::SideBySide, -4),
            BorderRight => self.move_border(id, Axis::SideBySide, 4),
            BorderUp => self.move_border(id, Axis::Stacked, -2),
            BorderDown => self.move_border(id, Axis::Stacked, 2),
            ScrollUp => self.scroll_pages(id, 1),
            ScrollDown => self.scroll_pages(id, -1),
            History => self.begin_selecting(id, false),
            Search => self.begin_selecting(id, true),
            Palette | Help | Theme | NewAgent | Detach | Restore | ForgetRestorable | Problems => {
                self.act(action, Some(id))
            }
        }
    }

    pub(super) fn new_agent(&mut self, split: Option<Axis>) {
        self.effects.push(Effect::FindPrograms);
        self.open_form(Form::new_agent(
            split,
            self.world.pane(self.ui.focused()),
            self.world,
            self.prefs,
        ));
    }

    /// Asks first if ending the pane's program may cost something.
    fn end(&mut self, pane: &PaneView, verb: &'static str, effect: Effect) {
        let info = &pane.info;
        let runs = info.status != Status::Exited;
        let costs = [
            (info.status == Status::Working, "It is working."),
            (info.status.asks(), "It waits for your answer."),
            (
                runs && (info.guessed || info.status == Status::Unknown),
                "cuebar cannot tell what it is doing.",
            ),
            (
                runs && info.input == InputState::Draft,
                "Its box holds a draft, which will be lost.",
            ),
            (
                runs && info.background > 0,
                "It has tasks running in the background.",
            ),
            (
                pane.info.held.is_some(),
                "Text that you typed is still held.",
            ),
            (
                !info.queue.is_empty() && matches!(effect, Effect::Stop(_)),
                "Its queued cues will be cancelled.",
            ),
        ];
        let costs: Vec<_> = costs
            .into_iter()
            .filter(|cost| cost.0)
            .map(|cost| cost.1)
            .collect();
        let intent = Intent::Send(effect);
        let title = format!("{verb} {}?", info.name);
        self.carry_out(if costs.is_empty() {
            intent
        } else {
            intent.confirmed(title, costs.join("\n"), verb)
        });
    }

    fn open_overview(&mut self, chosen: PaneId) {
        self.ui
            .menus
            .push(Menu::Overview(Overview::new(Some(chosen))));
    }

    /// Where the sidebar has no room, the overview stands in for it.
    fn toggle_sidebar(&mut self, pane: PaneId) {
        let shows = |choice| {
            !Regions::new(
                self.ui.window,
                self.world.config,
                self.world.panes.len(),
                choice,
            )
            .sidebar
            .is_empty()
        };
        let wanted = !shows(self.ui.sidebar);
        if shows(Some(wanted)) != wanted {
            return self.open_overview(pane);
        }
        self.ui.sidebar = (shows(None) != wanted).then_some(wanted);
        self.prefs.sidebar = self.ui.sidebar;
    }
}
