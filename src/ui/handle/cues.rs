//! From a button, a command or a prompt to a cue, asking first where that is due.

use super::components;
use crate::config::CustomCommand;
use crate::protocol::{Button, CueId, Offer, PaneDetails, PaneId, What};
use crate::ui::Model;
use crate::ui::command::Cueable;
use crate::ui::components::{Form, TextField};
use crate::ui::context::Context;
use crate::ui::requests::OnAnswer;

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

/// Never opens a dialog: the person may be typing to the agent.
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

pub(super) fn compose(cx: &mut Context, panes: Vec<PaneId>) {
    // A text that is on its way must not be offered a second time. Its request still holds it.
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

/// Opens a form on `text`, unless a field cannot hold all of it.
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
