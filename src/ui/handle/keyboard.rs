//! Decides whom a key is for: the leader's table, a menu, the history, or the pane.

use super::{components, execute, history};
use crate::config::Chord;
use crate::protocol::{PaneCommand, PaneId};
use crate::term::{Code, Input, Key};
use crate::ui::command::UiCommand;
use crate::ui::context::Context;
use crate::ui::keys::{HistoryKey, MenuKey};
use crate::ui::views::welcome_choices;
use crate::ui::{Action, Effect};

const MAX_PRESSED_KEYS: usize = 16;

#[derive(Default)]
pub struct KeyboardState {
    pub after_leader: bool,
    /// A border has just moved, so its keys work again without the leader.
    is_resizing: bool,
    /// The latest keys and the pane that got each, so that a release follows its press.
    pressed_keys: Vec<(Code, Option<PaneId>)>,
}

/// The first reading of the key that means something now, or else the key as it was reported.
fn resolve_chord(cx: &Context, key: &Key) -> Option<Chord> {
    if key.code == Code::Other || key.mods.meta {
        return None;
    }
    let readings = key.readings();
    let mut chords = readings
        .iter()
        .map(|(code, mods)| Chord::new(*code, mods.ctrl, mods.alt, mods.shift));
    let reported = chords.clone().next();
    chords.find(|chord| is_bound(cx, *chord, key)).or(reported)
}

fn is_bound(cx: &Context, chord: Chord, key: &Key) -> bool {
    let config = cx.model.config;
    let is_moving = cx
        .ui
        .selecting
        .as_ref()
        .is_some_and(|selecting| !selecting.is_typing);
    if chord == config.leader {
        true
    } else if cx.ui.keyboard.after_leader {
        Action::for_chord(chord, config).is_some() || custom_command(cx, chord).is_some()
    } else if is_moving && cx.ui.components.is_empty() {
        HistoryKey::for_chord(chord, config).is_some()
    } else {
        // In a field, a letter of any script is text.
        is_modal_open(cx) && key.text().is_none() && MenuKey::for_chord(chord, config).is_some()
    }
}

/// The pane that the keys after the leader act on.
fn target_pane(cx: &Context) -> Option<PaneId> {
    let open = cx.ui.components.last();
    open.and_then(|open| open.pane()).or(cx.ui.focused())
}

fn custom_command(cx: &Context, chord: Chord) -> Option<UiCommand> {
    let pane = cx.model.pane(target_pane(cx))?;
    let (_, cueable) = pane
        .custom_commands(cx.model.config)
        .find(|(command, _)| command.key == Some(chord))?;
    Some(UiCommand::QueueCue(vec![pane.id], cueable))
}

/// Shift may go up before its letter does.
fn unshifted(code: Code) -> Code {
    match code {
        Code::Char(c) => Code::Char(c.to_ascii_lowercase()),
        other => other,
    }
}

pub(super) fn key(cx: &mut Context, key: Key) {
    let code = unshifted(key.code);
    let is_for_cuebar = match resolve_chord(cx, &key) {
        Some(chord) => handle_chord(cx, chord, &key),
        None => cx.ui.keyboard.after_leader || is_modal_open(cx),
    };
    let pane = if is_for_cuebar { None } else { cx.ui.focused() };
    let pressed_keys = &mut cx.ui.keyboard.pressed_keys;
    pressed_keys.retain(|other| other.0 != code);
    pressed_keys.truncate(MAX_PRESSED_KEYS);
    pressed_keys.insert(0, (code, pane));
    match pane {
        // A modifier on its own is no typing, and must not scroll back to the bottom.
        Some(pane) if code == Code::Other => cx.effects.push(Effect::Input(pane, Input::Key(key))),
        Some(pane) => send_to_pane(cx, pane, Input::Key(key)),
        None => cx.ui.stale = true,
    }
}

pub(super) fn release(cx: &mut Context, key: Key) {
    let pressed = cx
        .ui
        .keyboard
        .pressed_keys
        .iter()
        .find(|entry| entry.0 == unshifted(key.code));
    let pane = match pressed {
        Some(&(_, pane)) => pane,
        None if is_modal_open(cx) => None,
        None => cx.ui.focused(),
    };
    cx.effects.extend(
        cx.model
            .pane(pane)
            .map(|pane| Effect::Input(pane.id, Input::Key(key))),
    );
}

pub(super) fn paste(cx: &mut Context, text: String) {
    cx.ui.stale |= std::mem::take(&mut cx.ui.keyboard.after_leader);
    if !cx.ui.components.is_empty() {
        components::dispatch(cx, |component, cx| component.paste(&text, cx));
    } else if cx
        .ui
        .selecting
        .as_ref()
        .is_some_and(|selecting| selecting.is_typing)
    {
        history::edit_search_field(cx, |search_field| _ = search_field.insert(&text));
    } else if let Some(pane) = cx.ui.focused() {
        cx.ui.selecting = None;
        send_to_pane(cx, pane, Input::Paste(text));
    }
}

/// Whether the person has opened something that takes keys.
fn is_modal_open(cx: &Context) -> bool {
    !cx.ui.components.is_empty() || cx.ui.selecting.is_some()
}

fn send_to_pane(cx: &mut Context, pane: PaneId, input: Input) {
    cx.ui.stale |=
        cx.ui.views.remove(&pane).is_some() | cx.ui.notices.context_popover.take().is_some();
    cx.effects.push(Effect::Input(pane, input));
}

/// Returns whether the key was for cuebar.
fn handle_chord(cx: &mut Context, chord: Chord, key: &Key) -> bool {
    let config = cx.model.config;
    cx.ui.stale |= cx.ui.pointer.clear_hover();
    let is_resizing = std::mem::take(&mut cx.ui.keyboard.is_resizing);
    if std::mem::take(&mut cx.ui.keyboard.after_leader) {
        cx.ui.stale = true;
        if chord == config.leader {
            return is_modal_open(cx);
        }
        run_leader_chord(cx, chord);
    } else if chord == config.leader {
        cx.ui.keyboard.after_leader = true;
        // The next key may belong to a command in the project's file.
        if let Some(pane) = cx.ui.focused() {
            cx.send_to(pane, PaneCommand::Rescan { commands: false });
        }
    } else if !cx.ui.components.is_empty() {
        components::menu_key(cx, MenuKey::for_chord(chord, config), Some(key));
    } else if cx.ui.selecting.is_some() {
        history::selection_mode_key(cx, chord, key);
    } else if cx.model.panes.is_empty() {
        welcome_key(cx, MenuKey::for_chord(chord, config));
    } else if chord.key == Code::Esc && cx.ui.notices.context_popover.is_some() {
        // Passed on, it would interrupt the agent.
        cx.ui.notices.context_popover = None;
    } else {
        return key.text().is_none() && repeat_without_leader(cx, chord, is_resizing);
    }
    true
}

fn repeat_without_leader(cx: &mut Context, chord: Chord, is_resizing: bool) -> bool {
    let scrolled = cx
        .ui
        .focused()
        .is_some_and(|pane| cx.ui.lines_scrolled(pane, cx.model) > 0);
    let repeats = |action: &Action| match action {
        Action::ScrollUp | Action::ScrollDown => scrolled,
        other => is_resizing && other.moves_border(),
    };
    let action = Action::for_chord(chord, cx.model.config).filter(repeats);
    if action.is_some() {
        run_leader_chord(cx, chord);
    }
    action.is_some()
}

fn run_leader_chord(cx: &mut Context, chord: Chord) {
    let config = cx.model.config;
    let open = cx.ui.components.last();
    let pane = target_pane(cx);
    let toggled_by = open.and_then(|open| open.toggled_by());
    let custom = custom_command(cx, chord);
    let ui_command = match (Action::for_chord(chord, config), custom) {
        (Some(action @ Action::GoToPane), _) => {
            let number = config
                .keys
                .keys(action.name())
                .iter()
                .position(|key| *key == chord)
                .unwrap_or(0);
            match cx.model.panes_in_sidebar_order().get(number) {
                Some(pane) => UiCommand::ShowPane(pane.id),
                None => return cx.show_message(format!("There is no pane {}", number + 1)),
            }
        }
        (Some(action), _) if toggled_by == Some(action) => UiCommand::Nothing,
        (Some(action), _) => {
            cx.ui.keyboard.is_resizing = action.moves_border();
            UiCommand::RunAction(action, pane)
        }
        (None, Some(ui_command)) => ui_command,
        (None, None) if chord.key == Code::Esc => return,
        (None, None) => return cx.show_message(format!("{} {chord} does nothing", config.leader)),
    };
    cx.ui.components.clear();
    execute(cx, ui_command);
}

fn welcome_key(cx: &mut Context, name: Option<MenuKey>) {
    let mut choices = welcome_choices(cx.ui, cx.model);
    let (row, total) = (cx.ui.welcome_row.min(choices.len() - 1), choices.len());
    match name {
        Some(MenuKey::Up | MenuKey::Previous) => cx.ui.welcome_row = (row + total - 1) % total,
        Some(MenuKey::Down | MenuKey::Next) => cx.ui.welcome_row = (row + 1) % total,
        Some(MenuKey::Accept) => execute(cx, choices.swap_remove(row).ui_command),
        _ => {}
    }
}
