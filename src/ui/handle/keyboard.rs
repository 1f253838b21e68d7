//! Routes each key to the leader's bindings, the open component, selection mode or the focused
//! pane.

use super::{components, execute, history};
use crate::config::Chord;
use crate::protocol::{PaneCommand, PaneId};
use crate::term::{Code, Input, Key};
use crate::ui::command::UiCommand;
use crate::ui::context::Context;
use crate::ui::keys::{HistoryKey, MenuKey};
use crate::ui::views::welcome_choices;
use crate::ui::{Action, UiEffect};

const MAX_PRESSED_KEYS: usize = 16;

/// What must be remembered from one key to the next.
#[derive(Default)]
pub struct KeyboardState {
    /// Whether the leader key was just pressed, so that the next key names an action.
    pub after_leader: bool,
    /// Whether the last key moved a split's border. If so, the border keys repeat without the
    /// leader.
    is_resizing: bool,
    /// Recently pressed keys and the pane that received each, so that the release goes to the same
    /// pane.
    pressed_keys: Vec<(Code, Option<PaneId>)>,
}

/// Converts a key to a chord. Of the key's possible readings, it picks the first that is bound in
/// the current mode, or else the one that the terminal reported.
fn resolve_chord(cx: &Context, key: &Key) -> Option<Chord> {
    if key.code == Code::Other || key.mods.meta {
        return None;
    }
    let readings = key.shortcut_candidates();
    let mut chords = readings
        .iter()
        .map(|(code, mods)| Chord::new(*code, mods.ctrl, mods.alt, mods.shift));
    let reported = chords.clone().next();
    chords.find(|chord| is_bound(cx, *chord, key)).or(reported)
}

/// Whether `chord` has a binding in the current mode.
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
        // A key that types text, in any alphabet, is input for a field and never a binding.
        is_modal_open(cx) && key.text().is_none() && MenuKey::for_chord(chord, config).is_some()
    }
}

/// Returns the pane that leader keys act on: the open component's pane, or else the focused one.
fn target_pane(cx: &Context) -> Option<PaneId> {
    let open = cx.ui.components.last();
    open.and_then(|open| open.pane()).or(cx.ui.focused())
}

/// Returns the command to run if `chord` is bound to a custom command.
fn custom_command(cx: &Context, chord: Chord) -> Option<UiCommand> {
    let pane = cx.model.pane(target_pane(cx))?;
    let (_, cueable) = pane
        .custom_commands(cx.model.config)
        .find(|(command, _)| command.key == Some(chord))?;
    Some(UiCommand::QueueCue(vec![pane.id], cueable))
}

/// Lowercases a letter, so that a release matches its press even if Shift was released first.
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
        // A modifier on its own is not typing, so it must not scroll the pane to the bottom.
        Some(pane) if code == Code::Other => {
            cx.effects.push(UiEffect::Input(pane, Input::Key(key)))
        }
        Some(pane) => send_to_pane(cx, pane, Input::Key(key)),
        None => cx.ui.stale = true,
    }
}

/// Sends a key release to the pane that received the press.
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
            .map(|pane| UiEffect::Input(pane.id, Input::Key(key))),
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

/// Whether a component or selection mode has the keyboard.
fn is_modal_open(cx: &Context) -> bool {
    !cx.ui.components.is_empty() || cx.ui.selecting.is_some()
}

/// Sends input to a pane, scrolls the pane to the bottom and closes the context popover.
fn send_to_pane(cx: &mut Context, pane: PaneId, input: Input) {
    cx.ui.stale |=
        cx.ui.views.remove(&pane).is_some() | cx.ui.notices.context_popover.take().is_some();
    cx.effects.push(UiEffect::Input(pane, input));
}

/// Handles a key that may be meant for cuebar. Returns false if it should go to the focused pane.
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
        // Reread the project's file, which may bind the next key to a command.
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
        // Do not forward this Esc: it would interrupt the agent.
        cx.ui.notices.context_popover = None;
    } else {
        return key.text().is_none() && repeat_without_leader(cx, chord, is_resizing);
    }
    true
}

/// Runs a scroll key while scrolled back, or a border key after a resize, without needing the
/// leader. Returns whether it did.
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

/// Runs the action or custom command that is bound to `chord` after the leader key.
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

/// Handles a key on the welcome screen.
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
