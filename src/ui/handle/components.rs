//! Opens components, hands them input, and does what they come to.

use ratatui::layout::Position;

use super::execute;
use crate::protocol::{PaneCommand, PaneId};
use crate::term::Key;
use crate::ui::Action;
use crate::ui::command::{ClickTarget, UiCommand};
use crate::ui::components::{Component, Form, List, ListKind, Reaction};
use crate::ui::context::Context;
use crate::ui::keys::MenuKey;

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

/// Lets the component that shows catch up with the model.
pub fn update(cx: &mut Context) {
    if let Some(mut component) = cx.ui.components.pop() {
        component.update(cx);
        cx.ui.components.push(component);
    }
}

pub(super) fn menu_key(cx: &mut Context, name: Option<MenuKey>, key: Option<&Key>) {
    dispatch(cx, |component, cx| match name {
        Some(MenuKey::Close) if component.intercept_close(cx) => Reaction::Stay,
        Some(MenuKey::Close) if !component.wants_close_key() => Reaction::Close,
        _ => component.key(name, key, cx),
    });
}

/// Hands an input to the component that shows.
pub(super) fn dispatch(
    cx: &mut Context,
    input: impl FnOnce(&mut dyn Component, &mut Context) -> Reaction,
) {
    // Otherwise the input is for what the person last saw.
    if cx.ui.stale {
        update(cx);
    }
    if let Some(top) = cx.ui.components.len().checked_sub(1) {
        dispatch_at(cx, top, input);
    }
}

/// Takes a component off the stack for one call, and does what comes of it.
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
        Reaction::Open(next) => {
            cx.ui.components.insert(index, component);
            cx.ui.components.push(next);
        }
        Reaction::SuspendFor(pane) => {
            // The other pane is to take this one's place in a split.
            if let Some(own) = component.pane() {
                super::splits::show(cx, own, None);
            }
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
