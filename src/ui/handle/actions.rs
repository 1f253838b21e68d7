//! What each action of the table does.

use super::history::Browse;
use super::{carry_out, components, cues, history, read_problems, splits};
use crate::persist::Axis;
use crate::protocol::{
    Button, Command, InputState, PaneCommand, PaneDetails, PaneId, PaneRef, RepositoryCommand,
    Scope, Status, TurnQuery, What,
};
use crate::ui::command::{Cueable, UiCommand};
use crate::ui::components::{Form, ListKind, Overview, Report};
use crate::ui::context::Context;
use crate::ui::effect::to_pane;
use crate::ui::regions::Regions;
use crate::ui::requests::Sequel;
use crate::ui::text::count;
use crate::ui::{Action, Effect};

pub(super) fn act(cx: &mut Context, action: Action, id: Option<PaneId>) {
    let pane = cx.model.pane(id);
    if let Some(obstacle) = action.obstacle(cx.ui, cx.model, pane) {
        return match id {
            Some(pane) => cx.tell_about(pane, obstacle),
            None => cx.tell(obstacle),
        };
    }
    match (action, pane) {
        (Action::Palette, _) => components::open_list(cx, ListKind::Palette, id),
        (Action::Help, _) => components::open_list(cx, ListKind::Help, id),
        (Action::Theme, _) => components::open_list(cx, ListKind::Themes, id),
        (Action::NewAgent, _) => new_agent(cx, None),
        (Action::Hosts, _) => components::open_list(cx, ListKind::Hosts, None),
        (Action::RestartAll, _) => {
            let agents = cx.model.panes.iter().filter(|pane| pane.is_running_agent());
            cx.cue(
                &agents.map(|pane| pane.id).collect::<Vec<_>>(),
                What::Restart,
                Sequel::None,
            );
        }
        (Action::Worktrees, _) => {
            let place = pane.map_or((None, cx.model.machine.cwd.clone()), |pane| {
                (pane.info.host.clone(), pane.home().to_owned())
            });
            let survey =
                Command::Repository(place.1.clone(), RepositoryCommand::Survey { counts: true });
            cx.ui.survey = None;
            cx.send_then(survey.on(place.0.as_ref()), Sequel::Surveyed(place));
            components::open_list(cx, ListKind::Worktrees, id);
        }
        (Action::Detach, _) => cx.effects.push(Effect::Detach),
        (Action::Restore, _) => match cx.model.restorable {
            [only] if !only.stopped => carry_out(
                cx,
                UiCommand::Send(Command::Restore(vec![PaneRef::Id(only.id)])),
            ),
            _ => components::open_list(cx, ListKind::Restore, None),
        },
        (Action::ForgetRestorable, _) => {
            let title = format!(
                "Forget {}?",
                count(cx.model.restorable.len(), "earlier pane")
            );
            let body = "They will not be offered again, and their queued cues are dropped. No file is deleted.";
            carry_out(
                cx,
                UiCommand::Send(Command::Forget(Vec::new())).confirmed(
                    title,
                    body.to_owned(),
                    "Forget",
                ),
            );
        }
        (Action::Problems, _) => {
            let body = read_problems(cx).join("\n\n");
            components::open_form(cx, Form::report("Problems in the config", body));
        }
        (_, Some(pane)) => act_on(cx, action, pane),
        (_, None) => {}
    }
}

fn act_on(cx: &mut Context, action: Action, pane: &PaneDetails) {
    use Action::*;
    let id = pane.id;
    match action {
        Commands => components::open_list(cx, ListKind::Commands, Some(id)),
        Prompts => components::open_list(cx, ListKind::Prompts, Some(id)),
        Queue => components::open_list(cx, ListKind::Queue, Some(id)),
        PaneMenu => components::open_list(cx, ListKind::Pane, Some(id)),
        GoToPane => components::open_list(cx, ListKind::Panes, Some(id)),
        Compose => cues::compose(cx, vec![id]),
        Action::Context => cues::run(cx, vec![id], Cueable::Button(Button::Context)),
        Compact => cues::run(cx, vec![id], Cueable::Button(Button::Compact)),
        Model => cues::run(cx, vec![id], Cueable::Button(Button::Model)),
        Plan => cues::run(cx, vec![id], Cueable::Button(Button::Plan)),
        Review => cues::run(cx, vec![id], Cueable::Button(Button::Review)),
        Cancel => {
            if let Some(first) = pane.info.queue.first() {
                cx.send_to(id, PaneCommand::Cancel(Some(first.id)));
            }
        }
        CancelAll => cx.send_to(id, PaneCommand::Cancel(None)),
        Pause => cx.send_to(id, PaneCommand::Pause),
        Retry => cx.send_to(id, PaneCommand::Retry),
        Resume => cx.send_to(id, PaneCommand::Resume),
        SendNow => cx.send_to(id, PaneCommand::SendNow),
        InsertHeld => cx.send_to(id, PaneCommand::InsertHeld),
        DiscardHeld => cx.send_to(id, PaneCommand::DiscardHeld),
        Continue => cx.send_to(id, PaneCommand::Continue),
        NeedsYou => splits::go_where_needed(cx, id),
        NextPane => splits::cycle(cx, id, 1),
        PreviousPane => splits::cycle(cx, id, -1),
        Rename => components::open_form(cx, Form::rename(pane)),
        MoveUp => splits::reorder(cx, id, -1),
        MoveDown => splits::reorder(cx, id, 1),
        Restart => end(cx, pane, "Restart", PaneCommand::Restart),
        Stop => end(cx, pane, "Stop", PaneCommand::Stop),
        Land | RemoveWorktree => {
            if let Some(root) = pane.worktree.clone() {
                crate::ui::components::Land::open(
                    (action == Land).then_some(id),
                    pane.info.host.clone(),
                    root,
                    cx,
                );
            }
        }
        Changes => carry_out(cx, UiCommand::Changes(id, Scope::Branch)),
        Turns => cx.open(crate::ui::components::Turns::new(id)),
        HandOn => {
            let latest = TurnQuery {
                most: 1,
                ..TurnQuery::default()
            };
            cx.send_then(to_pane(id, PaneCommand::Turns(latest)), Sequel::HandOn(id));
        }
        ReviewWith => {
            cx.send_then(Command::FindPrograms, Sequel::Silence);
            components::open_list(cx, ListKind::Reviewers, Some(id))
        }
        Findings => {
            if let Some(findings) = &pane.review.findings {
                cx.open(Report::findings(id, findings));
            }
        }
        CheckOutput => {
            if let Some(failed) = &pane.failed_check {
                cx.open(Report::check(id, failed));
            }
        }
        GoOn => {
            if let Some(cue) = pane.waiting_cue() {
                cx.send_to(id, PaneCommand::GoOn(cue.id, cue.reason));
            }
        }
        ContinueAtReset => cx.send_to(id, PaneCommand::ContinueAtReset),
        RestartWhenIdle => _ = cx.cue(&[id], What::Restart, Sequel::None),
        Fork => cx.send_to(id, PaneCommand::Fork { name: None }),
        Shell => cx.send_to(id, PaneCommand::Shell),
        Mark => {
            if !cx.ui.marked.remove(&id) {
                cx.ui.marked.insert(id);
            }
        }
        ClearMarks => cx.ui.marked.clear(),
        Broadcast if cx.ui.marked.is_empty() => {
            components::open_list(cx, ListKind::Marks, Some(id))
        }
        Broadcast => carry_out(cx, UiCommand::BroadcastTo),
        Sidebar => toggle_sidebar(cx, id),
        Overview => open_overview(cx, id),
        SplitRight => splits::split(cx, id, Axis::SideBySide),
        SplitDown => splits::split(cx, id, Axis::Stacked),
        CloseSplit => cx.ui.arrangement.keep(|other| other != id),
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
        ScrollUp => history::browse(cx, id, Browse::PagesUp(1)),
        ScrollDown => history::browse(cx, id, Browse::PagesUp(-1)),
        History => history::browse(cx, id, Browse::Select),
        Search => history::browse(cx, id, Browse::Search),
        Worktrees | Hosts | RestartAll | Palette | Help | Theme | NewAgent | Detach | Restore
        | ForgetRestorable | Problems => act(cx, action, Some(id)),
    }
}

pub(super) fn new_agent(cx: &mut Context, split: Option<Axis>) {
    cx.send_then(Command::FindPrograms, Sequel::Silence);
    let beside = cx.model.pane(cx.ui.focused());
    let place = beside.map_or((None, &*cx.model.machine.cwd, ""), |pane| {
        (pane.info.host.as_ref(), &pane.info.cwd, "")
    });
    components::open_form(
        cx,
        crate::ui::components::new_agent::form(split, place, cx.model),
    );
}

/// Asks first if ending the pane's program may cost something.
fn end(cx: &mut Context, pane: &PaneDetails, verb: &'static str, command: PaneCommand) {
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
            !info.queue.is_empty() && command == PaneCommand::Stop,
            "Its queued cues will be cancelled.",
        ),
    ];
    let costs: Vec<_> = costs
        .into_iter()
        .filter(|cost| cost.0)
        .map(|cost| cost.1)
        .collect();
    let ui_command = UiCommand::Send(to_pane(pane.id, command));
    let title = format!("{verb} {}?", info.name);
    carry_out(
        cx,
        if costs.is_empty() {
            ui_command
        } else {
            ui_command.confirmed(title, costs.join("\n"), verb)
        },
    );
}

fn open_overview(cx: &mut Context, chosen: PaneId) {
    cx.open(Overview::new(Some(chosen)));
}

/// Where the sidebar has no room, the overview stands in for it.
fn toggle_sidebar(cx: &mut Context, pane: PaneId) {
    let shows = |choice| {
        !Regions::new(cx.ui.window, cx.model.config, cx.model.panes.len(), choice)
            .sidebar
            .is_empty()
    };
    let wanted = !shows(cx.ui.sidebar);
    if shows(Some(wanted)) != wanted {
        return open_overview(cx, pane);
    }
    cx.ui.sidebar = (shows(None) != wanted).then_some(wanted);
    cx.prefs.sidebar = cx.ui.sidebar;
}
