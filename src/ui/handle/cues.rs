//! From a button, a command or a prompt to a cue, asking first where that is due.

use super::components;
use crate::config::CustomCommand;
use crate::protocol::{Button, CueId, Offer, PaneDetails, PaneId, What};
use crate::ui::Model;
use crate::ui::command::Cueable;
use crate::ui::components::{Field, Form};
use crate::ui::context::Context;
use crate::ui::requests::Sequel;

pub(super) fn run(cx: &mut Context, panes: Vec<PaneId>, cueable: Cueable) {
    match cueable {
        Cueable::Button(button) => {
            for pane in panes.iter().filter_map(|pane| cx.model.pane(*pane)) {
                press_button(cx, pane, button, panes.len() > 1);
            }
        }
        Cueable::Command(command) if command.arguments.is_none() && command.warning.is_none() => {
            cx.cue(&panes, What::Text(command.text), Sequel::None);
        }
        Cueable::Command(command) => {
            components::open_form(cx, Form::command(panes, &command, cx.model))
        }
        Cueable::Own(command) => run_custom(cx, panes, &command, false),
        Cueable::Project(command) => run_custom(cx, panes, &command, true),
    }
}

/// Never opens a dialog: the person may be typing to the agent.
fn press_button(cx: &mut Context, pane: &PaneDetails, button: Button, named: bool) {
    let name = if named {
        format!("{}: ", pane.info.name)
    } else {
        String::new()
    };
    match pane.offers.get(&button) {
        Some(Offer::Cue { .. }) => {
            cx.cue(&[pane.id], What::Button(button), Sequel::Pressed);
        }
        Some(Offer::Popover) => cx.ui.notices.context = Some(pane.id),
        Some(Offer::Unavailable(why)) => cx.warn_about(pane.id, format!("{name}{why}")),
        None => cx.warn_about(
            pane.id,
            format!("{name}cuebar does not know how this program does `{button}`"),
        ),
    }
}

fn run_custom(cx: &mut Context, panes: Vec<PaneId>, command: &CustomCommand, from_project: bool) {
    let form = Form::fill(panes.clone(), command, from_project, cx.model);
    if from_project || form.asks_anything() || !cx.model.warnings(&panes, &command.steps).is_empty()
    {
        components::open_form(cx, form);
    } else {
        cx.cue(&panes, form.template(command), Sequel::None);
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
        Some(queued) => edit(cx, &queued.text, |model| {
            Form::edit_cue(pane, cue, &queued.text, model)
        }),
        None => cx.tell_about(pane, "That cue has left the queue"),
    }
}

/// Opens a form on `text`, unless a field cannot hold all of it.
pub(super) fn edit(cx: &mut Context, text: &str, form: impl FnOnce(&Model) -> Form) {
    match Field::can_hold(text) {
        Ok(()) => components::open_form(cx, form(cx.model)),
        Err(why) => cx.warn(why),
    }
}
