//! Opens components, passes input to them, and applies their reactions.

use ratatui::layout::Position;

use super::execute;
use crate::protocol::{PaneCommand, PaneId};
use crate::term::Key;
use crate::ui::Action;
use crate::ui::command::{ClickTarget, UiCommand};
use crate::ui::components::{Component, Form, List, ListKind, Reaction};
use crate::ui::context::Context;
use crate::ui::keys::MenuKey;

/// Opens a list. One that has a button in the bar appears under that button, or at the click.
pub(super) fn open_list(cx: &mut Context, kind: ListKind, pane: Option<PaneId>) {
    let button = match kind {
        ListKind::Commands => Some(Action::Commands),
        ListKind::Prompts => Some(Action::Prompts),
        ListKind::PaneMenu => Some(Action::PaneMenu),
        _ => None,
    };
    let anchor = button.and_then(|action| {
        let button = ClickTarget::Button(UiCommand::RunAction(action, pane));
        let drawn_button = cx
            .ui
            .click_targets
            .iter()
            .find(|(_, target)| *target == button);
        cx.anchor
            .or(drawn_button.map(|(area, _)| Position::new(area.x, area.bottom())))
    });
    if kind.tracks_recent()
        && let Some(pane) = pane
    {
        cx.send_to(pane, PaneCommand::Rescan { commands: true });
    }
    let selected = (kind == ListKind::Themes).then(|| cx.prefs.theme(cx.model.config).to_owned());
    cx.open(List::new(kind, pane, anchor, selected));
}

pub(super) fn open_form(cx: &mut Context, mut form: Form) {
    form.source = cx.source;
    cx.open(form);
}

/// Updates the topmost component from the model.
pub fn update(cx: &mut Context) {
    if let Some(mut component) = cx.ui.components.pop() {
        component.update(cx);
        cx.ui.components.push(component);
    }
}

/// Passes a key to the topmost component. The Close key closes it, unless the component handles
/// that key.
pub(super) fn menu_key(cx: &mut Context, name: Option<MenuKey>, key: Option<&Key>) {
    dispatch(cx, |component, cx| match name {
        Some(MenuKey::Close) if component.intercept_close(cx) => Reaction::Stay,
        Some(MenuKey::Close) if !component.wants_close_key() => Reaction::Close,
        _ => component.key(name, key, cx),
    });
}

/// Passes an input to the topmost component, and applies its reaction.
pub(super) fn dispatch(
    cx: &mut Context,
    input: impl FnOnce(&mut dyn Component, &mut Context) -> Reaction,
) {
    // Update only if earlier input changed the state. Otherwise this input refers to the frame on
    // screen.
    if cx.ui.stale {
        update(cx);
    }
    if let Some(top) = cx.ui.components.len().checked_sub(1) {
        dispatch_at(cx, top, input);
    }
}

/// Calls the component at `index` in the stack, and applies its reaction. The component is off the
/// stack during the call, so that it can borrow `cx`.
pub(super) fn dispatch_at(
    cx: &mut Context,
    index: usize,
    call: impl FnOnce(&mut dyn Component, &mut Context) -> Reaction,
) {
    cx.ui.stale = true;
    let mut component = cx.ui.components.remove(index);
    match call(component.as_mut(), cx) {
        Reaction::Stay => cx.ui.components.insert(index, component),
        Reaction::Close => {}
        Reaction::CloseWithOpener => cx.ui.components.truncate(index.saturating_sub(1)),
        Reaction::CloseToOverview => cx.ui.components.retain(|it| it.replaces_panes()),
        Reaction::SuspendForAnswer(pane) => {
            super::splits::show(cx, pane, None);
            cx.ui.awaiting_answer = Some((pane, component));
        }
        Reaction::Open(next) => {
            cx.ui.components.insert(index, component);
            cx.ui.components.push(next);
        }
        Reaction::SuspendFor(pane) => {
            super::splits::show_over(cx, pane, component.pane());
            cx.ui.suspended = Some((pane, component));
        }
        Reaction::Run(ui_command) => {
            cx.ui.components.insert(index, component);
            execute(cx, ui_command);
        }
        Reaction::CloseAndRun(ui_command) => execute(cx, ui_command),
        Reaction::CloseAllAndRun(ui_command) => {
            cx.ui.components.clear();
            execute(cx, ui_command);
        }
    }
}
