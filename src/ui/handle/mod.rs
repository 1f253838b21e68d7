//! Handles input and the answers to commands, by updating the interface's state and emitting
//! effects.

mod actions;
mod answers;
mod components;
mod cues;
mod history;
mod keyboard;
mod pointer;
mod splits;

pub use answers::answer;
pub use components::update as update_component;
pub use history::{HistoryRequest, SelectionMode};
pub use keyboard::KeyboardState;
pub use pointer::PointerState;

use super::command::UiCommand;
use super::components::{ChangesView, Form, LandDialog, List, ListKind, ReportView, new_agent};
use super::context::Context;
use super::notices::DismissibleNotice;
use crate::protocol::{Command, PaneCommand, PaneId, What};
use crate::term::{Code, Input, Key};
use crate::ui::requests::OnAnswer;

/// Routes an input event to the keyboard or the mouse handler.
pub fn input(cx: &mut Context, input: Input) {
    match input {
        Input::Key(key) if key.release => keyboard::release(cx, key),
        Input::Key(key) if let Some(tool) = tool_closed_by(&key, cx) => {
            cx.send_to(tool, PaneCommand::Stop)
        }
        Input::Key(key) => keyboard::key(cx, key),
        Input::Paste(text) => keyboard::paste(cx, text),
        Input::Mouse(mouse) => pointer::mouse(cx, mouse),
        Input::PasteTooLong => {
            cx.show_warning(format!(
                "The paste was dropped: it is over {} MiB",
                crate::term::MAX_PASTE_BYTES >> 20
            ));
        }
        Input::Focus(_) | Input::Reply(_) => {}
    }
}

/// Returns the focused tool if it has ended, and this key closes it.
fn tool_closed_by(key: &Key, cx: &Context) -> Option<PaneId> {
    if !matches!(key.code, Code::Enter | Code::Esc) || cx.ui.captures_keyboard() {
        return None;
    }
    let tool = cx
        .ui
        .focused()
        .filter(|id| cx.ui.lines_scrolled(*id, cx.model) == 0)?;
    cx.ui.pane_under_ended_tool(tool, cx.model).map(|_| tool)
}

/// Runs a [`UiCommand`].
fn execute(cx: &mut Context, ui_command: UiCommand) {
    cx.ui.stale = true;
    match ui_command {
        // The list of panes to restore handles `ToggleRestore` itself.
        UiCommand::Nothing | UiCommand::ToggleRestore(_) => {}
        UiCommand::RunAction(action, pane) => {
            actions::run_action(cx, action, pane.or(cx.ui.focused()))
        }
        UiCommand::Send(Command::Open(_)) if cx.ui.requests.is_opening() => {}
        UiCommand::Send(Command::Restore(_)) if cx.ui.requests.is_restoring() => {}
        UiCommand::Send(command) => _ = cx.send(command),
        UiCommand::QueueCue(panes, cueable) => cues::queue_cue(cx, panes, cueable),
        UiCommand::ShowPane(pane) => splits::show(cx, pane, None),
        UiCommand::Split(axis, Some(pane)) => splits::show(cx, pane, Some(axis)),
        UiCommand::Split(axis, None) => actions::new_agent(cx, Some(axis)),
        UiCommand::Compose(panes) => cues::compose(cx, panes),
        UiCommand::ComposeWithText {
            panes,
            text,
            saved_as,
        } => {
            cues::open_form_if_text_fits(cx, &text, |model| {
                Form::compose(panes, &text, false, saved_as, model)
            });
        }
        UiCommand::EditCue { pane, cue } => cues::edit_cue(cx, pane, cue),
        UiCommand::Confirm {
            title,
            body,
            verb,
            then,
        } => components::open_form(cx, Form::confirm(title, body, verb, *then)),
        UiCommand::DeclineConsent(id) => {
            let why = "Nothing was run, since you did not allow the project's command";
            answer(cx, id, Err(crate::protocol::Fault::refused(why)));
        }
        UiCommand::SendAndReport(command) => _ = cx.send_then(command, OnAnswer::ShowText),
        UiCommand::OpenSteps(pane) => components::open_list(cx, ListKind::Steps, Some(pane)),
        UiCommand::OpenFindings(id) => {
            let pane = cx.model.pane(id);
            if let Some(findings) = pane.and_then(|pane| pane.review.findings.as_ref()) {
                cx.open(ReportView::findings(id, findings));
            }
        }
        UiCommand::OpenAllKeys => components::open_list(cx, ListKind::AllKeys, cx.ui.focused()),
        UiCommand::OpenProblems => {
            let body = dismiss_problems(cx).join("\n\n");
            components::open_form(cx, Form::report("Problems in the config", body));
        }
        UiCommand::RestartWhenIdle(panes) => _ = cx.cue(&panes, What::Restart, OnAnswer::ShowError),
        UiCommand::ClearMarks => cx.ui.marked.clear(),
        UiCommand::OpenChanges(pane, scope) => cx.open(ChangesView::new(pane, scope)),
        UiCommand::ForwardReply(pane, text) => cx.open(
            List::new(ListKind::ForwardReply, Some(pane), None, None).with_forwarded_text(text),
        ),
        UiCommand::RemoveWorktree(host, root) => LandDialog::open(None, host, root, cx),
        UiCommand::NewAgentIn(host, worktree) => {
            let (folder, branch) = worktree.unwrap_or(("~".into(), String::new()));
            new_agent::look_up_choices(cx);
            components::open_form(
                cx,
                new_agent::form(None, (host.as_ref(), &folder, &branch), cx.model),
            );
        }
        UiCommand::DeletePrompt(name) => _ = cx.prefs.prompts.remove(&name),
        UiCommand::TogglePin(key) => cx.prefs.toggle_pin(key),
        UiCommand::MarkAll => cx
            .ui
            .marked
            .extend(cx.model.panes.iter().map(|pane| pane.id)),
        UiCommand::OpenBroadcastList => {
            for pane in cx.ui.marked.clone() {
                cx.send_to(pane, PaneCommand::Rescan { commands: true });
            }
            components::open_list(cx, ListKind::Broadcast, None);
        }
        UiCommand::ChooseTheme(name) => cx.prefs.choose_theme(name, cx.model.config),
        UiCommand::MenuKey(name) => components::menu_key(cx, Some(name), None),
        UiCommand::HistoryKey(name) => history::history_key(cx, name),
        UiCommand::ScrollToBottom(pane) => _ = cx.ui.views.remove(&pane),
        UiCommand::Dismiss(DismissibleNotice::Message(text)) => cx
            .ui
            .notices
            .messages
            .retain(|message| message.text != text),
        UiCommand::Dismiss(DismissibleNotice::ContextPopover) => {
            cx.ui.notices.context_popover = None
        }
        UiCommand::Dismiss(DismissibleNotice::Problems) => _ = dismiss_problems(cx),
    }
}

/// Marks the current config problems as read, so that they show only as a count, and returns them.
fn dismiss_problems(cx: &mut Context) -> Vec<String> {
    let problems = cx.model.problems_for(cx.model.pane(cx.ui.focused()));
    let problems: Vec<_> = problems.cloned().collect();
    let read = &mut cx.ui.notices.dismissed_problems;
    read.retain(|problem| !problems.contains(problem));
    read.extend(problems.iter().cloned());
    problems
}
