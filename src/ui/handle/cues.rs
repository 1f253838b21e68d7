//! Turns a button, a command or a prompt into a cue, and opens a form first where one is needed.

use super::components;
use crate::config::CustomCommand;
use crate::protocol::{Button, CueId, Offer, PaneCommand, PaneDetails, PaneId, What};
use crate::ui::Model;
use crate::ui::command::Cueable;
use crate::ui::components::{Form, TextField};
use crate::ui::context::Context;
use crate::ui::requests::OnAnswer;

/// Queues `cueable` in `panes`, or opens a form if it needs values, has a warning or is the
/// project's.
pub(super) fn queue_cue(cx: &mut Context, panes: Vec<PaneId>, cueable: Cueable) {
    match cueable {
        Cueable::Button(button) => {
            for pane in panes.iter().filter_map(|pane| cx.model.pane(*pane)) {
                press_button(cx, pane, button, panes.len() > 1);
            }
        }
        Cueable::AgentCommand(command)
            if command.arguments.is_none() && command.warning.is_none() =>
        {
            cx.cue(&panes, What::Text(command.text), OnAnswer::ShowError);
        }
        Cueable::AgentCommand(command) => {
            components::open_form(cx, Form::agent_command(panes, &command, cx.model))
        }
        Cueable::UserCommand(command) => run_custom(cx, panes, &command, false),
        Cueable::ProjectCommand(command) => run_custom(cx, panes, &command, true),
    }
}

/// Presses a bar button for one pane. This never opens a dialog, because the user may be typing to
/// the agent.
fn press_button(cx: &mut Context, pane: &PaneDetails, button: Button, prefix_pane_name: bool) {
    let name = if prefix_pane_name {
        format!("{}: ", pane.info.name)
    } else {
        String::new()
    };
    match pane.offers.get(&button) {
        Some(Offer::Cue { .. }) => {
            cx.cue(
                &[pane.id],
                What::Button(button),
                OnAnswer::ShowButtonWarning,
            );
        }
        Some(Offer::Popover) => cx.ui.notices.context_popover = Some(pane.id),
        Some(Offer::Unavailable(why)) => cx.show_pane_warning(pane.id, format!("{name}{why}")),
        None => cx.show_pane_warning(
            pane.id,
            format!("{name}cuebar does not know how this program does `{button}`"),
        ),
    }
}

fn run_custom(cx: &mut Context, panes: Vec<PaneId>, command: &CustomCommand, from_project: bool) {
    if let Some(text) = &command.run {
        let tool = PaneCommand::RunTool {
            name: command.name.clone(),
            text: text.clone(),
            is_projects: from_project,
        };
        return match panes[..] {
            [pane] => cx.send_to(pane, tool),
            _ => cx.show_message("A tool opens over one pane at a time"),
        };
    }
    let form = Form::custom_command(panes.clone(), command, from_project, cx.model);
    if from_project
        || form.has_fields()
        || !cx.model.command_warnings(&panes, &command.steps).is_empty()
    {
        components::open_form(cx, form);
    } else {
        cx.cue(&panes, form.template(command), OnAnswer::ShowError);
    }
}

/// Opens the composer with its stored text.
pub(super) fn compose(cx: &mut Context, panes: Vec<PaneId>) {
    // Do not offer text that is still being sent. If sending fails, the request has its own copy.
    if cx.ui.requests.is_sending(&cx.prefs.composer) {
        cx.prefs.composer.clear();
    }
    components::open_form(
        cx,
        Form::compose(panes, &cx.prefs.composer, true, None, cx.model),
    );
}

pub(super) fn edit_cue(cx: &mut Context, pane: PaneId, cue: CueId) {
    let queued = cx
        .model
        .pane(pane)
        .and_then(|pane| pane.info.queue.iter().find(|other| other.id == cue));
    match queued {
        Some(queued) => open_form_if_text_fits(cx, &queued.text, |model| {
            Form::edit_cue(pane, cue, &queued.text, model)
        }),
        None => cx.show_pane_message(pane, "That cue has left the queue"),
    }
}

/// Opens a form for editing `text`, or shows a warning if the text is too long for a field.
pub(super) fn open_form_if_text_fits(
    cx: &mut Context,
    text: &str,
    form: impl FnOnce(&Model) -> Form,
) {
    match TextField::check_length(text) {
        Ok(()) => components::open_form(cx, form(cx.model)),
        Err(why) => cx.show_warning(why),
    }
}
