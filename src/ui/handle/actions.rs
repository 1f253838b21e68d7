//! Implements each [`Action`].

use super::history::HistoryRequest;
use super::{components, cues, execute, history, splits};
use crate::persist::Axis;
use crate::protocol::{
    Button, Command, PaneCommand, PaneDetails, PaneId, PaneRef, RepositoryCommand, Scope, TurnQuery,
};
use crate::ui::command::{Cueable, UiCommand};
use crate::ui::components::{Form, List, ListKind, Overview, ReportView};
use crate::ui::context::Context;
use crate::ui::effect::pane_command;
use crate::ui::requests::OnAnswer;
use crate::ui::text::pluralize;
use crate::ui::{Action, UiEffect};

/// Runs an action, or shows why it is unavailable.
pub(super) fn run_action(cx: &mut Context, action: Action, id: Option<PaneId>) {
    let pane = cx.model.pane(id);
    if let Some(reason) = action.unavailable_reason(cx.ui, cx.model, pane) {
        return match id {
            Some(pane) => cx.show_pane_message(pane, reason),
            None => cx.show_message(reason),
        };
    }
    match (action, pane) {
        (Action::Palette, _) => components::open_list(cx, ListKind::Palette, id),
        (Action::Help, _) => components::open_list(cx, ListKind::Help, id),
        (Action::Theme, _) => components::open_list(cx, ListKind::Themes, id),
        (Action::NewTask, _) => new_task(cx, pane),
        (Action::NewAgent, _) => new_agent(cx, None),
        (Action::Hosts, _) => components::open_list(cx, ListKind::Hosts, None),
        (Action::Worktrees, _) => {
            let place = pane.map_or((None, cx.model.machine.cwd.clone()), |pane| {
                (pane.info.host.clone(), pane.group_folder().to_owned())
            });
            let survey =
                Command::Repository(place.1.clone(), RepositoryCommand::Survey { counts: true });
            cx.ui.repository_survey = None;
            cx.send_then(
                survey.on(place.0.as_ref()),
                OnAnswer::StoreRepository(place),
            );
            components::open_list(cx, ListKind::Worktrees, id);
        }
        (Action::UndoLanding, _) => {
            let of_pane =
                pane.and_then(|pane| Some((pane.info.host.clone(), pane.repository.clone()?)));
            if let Some((host, folder)) = cx.ui.last_landed_in.clone().or(of_pane) {
                let title = format!(
                    "Undo the latest landing in {}?",
                    cx.model.short_path(&folder)
                );
                let body = "The base goes back to where it was, and the work stays on its branch.";
                let undo = Command::Repository(folder, RepositoryCommand::Undo { branch: None })
                    .on(host.as_ref());
                execute(
                    cx,
                    UiCommand::SendAndReport(undo).with_confirmation(
                        title,
                        body.to_owned(),
                        "Undo",
                    ),
                );
            }
        }
        (Action::Detach, _) => cx.effects.push(UiEffect::Detach),
        (Action::Restore, _) => match cx.model.restorable {
            [only] if !only.stopped => execute(
                cx,
                UiCommand::Send(Command::Restore(vec![PaneRef::Id(only.id)])),
            ),
            _ => components::open_list(cx, ListKind::Restore, None),
        },
        (Action::ForgetRestorable, _) => {
            let title = format!(
                "Forget {}?",
                pluralize(cx.model.restorable.len(), "earlier pane")
            );
            let body = "They will not be offered again, and their queued cues are dropped. No file is deleted.";
            execute(
                cx,
                UiCommand::Send(Command::Forget(Vec::new())).with_confirmation(
                    title,
                    body.to_owned(),
                    "Forget",
                ),
            );
        }
        (_, Some(pane)) => run_pane_action(cx, action, pane),
        (_, None) => {}
    }
}

/// Runs an action that needs a pane.
fn run_pane_action(cx: &mut Context, action: Action, pane: &PaneDetails) {
    use Action::*;
    let id = pane.id;
    match action {
        Commands => components::open_list(cx, ListKind::Commands, Some(id)),
        Prompts => components::open_list(cx, ListKind::Prompts, Some(id)),
        Queue => components::open_list(cx, ListKind::Queue, Some(id)),
        PaneMenu => components::open_list(cx, ListKind::PaneMenu, Some(id)),
        GoToPane => components::open_list(cx, ListKind::GoToPane, Some(id)),
        Compose => cues::compose(cx, vec![id]),
        Action::Context => cues::queue_cue(cx, vec![id], Cueable::Button(Button::Context)),
        Compact => cues::queue_cue(cx, vec![id], Cueable::Button(Button::Compact)),
        Model => cues::queue_cue(cx, vec![id], Cueable::Button(Button::Model)),
        Plan => cues::queue_cue(cx, vec![id], Cueable::Button(Button::Plan)),
        Review => cues::queue_cue(cx, vec![id], Cueable::Button(Button::Review)),
        Cancel => {
            if let Some(first) = pane.info.queue.first() {
                cx.send_to(id, PaneCommand::Cancel(Some(first.id)));
            }
        }
        CarryOn => match pane.carry_on_step(cx.model.clock) {
            Some((_, command))
                if !pane.send_now && pane.info.status != crate::protocol::Status::Exited =>
            {
                execute(cx, command)
            }
            // It takes a second key to skip a wait, to write to an unknown screen or to run a program again.
            _ => execute(cx, UiCommand::OpenSteps(id)),
        },
        InsertHeld => cx.send_to(id, PaneCommand::InsertHeld),
        NeedsYou => splits::focus_next_needing_attention(cx, id),
        NextPane => splits::cycle(cx, id, 1),
        PreviousPane => splits::cycle(cx, id, -1),
        Rename => components::open_form(cx, Form::rename(pane)),
        MoveUp => splits::reorder(cx, id, -1),
        MoveDown => splits::reorder(cx, id, 1),
        Restart if pane.is_running_agent() => {
            components::open_list(cx, ListKind::Restart, Some(id))
        }
        Restart => execute(cx, pane.restart_command()),
        Stop => execute(cx, pane.stop_command()),
        Land | RemoveWorktree => {
            if let Some(root) = pane.worktree.clone() {
                crate::ui::components::LandDialog::open(
                    (action == Land).then_some(id),
                    pane.info.host.clone(),
                    root,
                    cx,
                );
            }
        }
        Changes => execute(cx, UiCommand::OpenChanges(id, Scope::Branch)),
        Turns => cx.open(crate::ui::components::TurnsView::new(id)),
        AskAgent => ask_agent(cx, pane),
        CheckOutput => {
            if let Some(failed) = &pane.failed_check {
                cx.open(ReportView::check(id, failed));
            }
        }
        Fork => cx.send_to(id, PaneCommand::Fork { name: None }),
        Shell => cx.send_to(id, PaneCommand::Shell),
        Mark => {
            if !cx.ui.marked.remove(&id) {
                cx.ui.marked.insert(id);
            }
        }
        Broadcast if cx.ui.marked.is_empty() => {
            components::open_list(cx, ListKind::Marks, Some(id))
        }
        Broadcast => execute(cx, UiCommand::OpenBroadcastList),
        Sidebar => toggle_sidebar(cx),
        Overview => open_overview(cx),
        SplitRight => splits::split(cx, id, Axis::SideBySide),
        SplitDown => splits::split(cx, id, Axis::Stacked),
        CloseSplit => cx.ui.arrangement.retain(|other| other != id),
        Zoom => {
            splits::show(cx, id, None);
            cx.ui.arrangement.zoomed ^= true;
        }
        FocusLeft => splits::move_focus(cx, id, Axis::SideBySide, -1),
        FocusRight => splits::move_focus(cx, id, Axis::SideBySide, 1),
        FocusUp => splits::move_focus(cx, id, Axis::Stacked, -1),
        FocusDown => splits::move_focus(cx, id, Axis::Stacked, 1),
        BorderLeft => splits::move_border(cx, id, Axis::SideBySide, -4),
        BorderRight => splits::move_border(cx, id, Axis::SideBySide, 4),
        BorderUp => splits::move_border(cx, id, Axis::Stacked, -2),
        BorderDown => splits::move_border(cx, id, Axis::Stacked, 2),
        ScrollUp => history::browse(cx, id, HistoryRequest::PagesUp(1)),
        ScrollDown => history::browse(cx, id, HistoryRequest::PagesUp(-1)),
        History => history::browse(cx, id, HistoryRequest::Select),
        Search => history::browse(cx, id, HistoryRequest::Search),
        Worktrees | Hosts | Palette | Help | Theme | NewTask | NewAgent | Detach | Restore
        | ForgetRestorable | UndoLanding => run_action(cx, action, Some(id)),
    }
}

/// Opens the New task form for the repository of `beside`, or else for the client's folder.
fn new_task(cx: &mut Context, beside: Option<&PaneDetails>) {
    crate::ui::components::new_agent::look_up_choices(cx);
    let beside = beside.filter(|pane| pane.repository.is_some() || pane.is_unstarted);
    let (host, folder) = beside.map_or((None, &*cx.model.machine.cwd), |pane| {
        (pane.info.host.as_ref(), pane.group_folder())
    });
    components::open_form(
        cx,
        crate::ui::components::new_task::form(host, folder, cx.model),
    );
}

/// Opens the New agent form, prefilled with the focused pane's host and folder.
pub(super) fn new_agent(cx: &mut Context, split: Option<Axis>) {
    crate::ui::components::new_agent::look_up_choices(cx);
    let beside = cx.model.pane(cx.ui.focused());
    let place = beside.map_or((None, &*cx.model.machine.cwd, ""), |pane| {
        (pane.info.host.as_ref(), &pane.info.cwd, "")
    });
    components::open_form(
        cx,
        crate::ui::components::new_agent::form(split, place, cx.model),
    );
}

/// Opens the list of what another agent can do for this pane, and fetches the pane's last reply for it.
fn ask_agent(cx: &mut Context, pane: &PaneDetails) {
    cx.send_then(Command::FindPrograms, OnAnswer::IgnoreError);
    let latest = TurnQuery {
        most: 1,
        ..TurnQuery::default()
    };
    let turns = pane_command(pane.id, PaneCommand::Turns(latest));
    let request = pane
        .has_turns
        .then(|| cx.send_then(turns, OnAnswer::IgnoreError));
    cx.open(List::new(ListKind::AskAgent, Some(pane.id), None, None).awaiting_reply(request));
}

fn open_overview(cx: &mut Context) {
    cx.ui.awaiting_answer = None;
    cx.open(Overview::default());
}

/// Shows or hides the sidebar. If the window is too narrow for it, this opens the overview instead.
fn toggle_sidebar(cx: &mut Context) {
    let shows = |choice| !cx.ui.regions_with(choice, cx.model).sidebar.is_empty();
    let wanted = !shows(cx.ui.sidebar);
    if shows(Some(wanted)) != wanted {
        return open_overview(cx);
    }
    cx.ui.sidebar = (shows(None) != wanted).then_some(wanted);
    cx.prefs.sidebar = cx.ui.sidebar;
}
