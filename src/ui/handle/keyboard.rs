//! Decides whom a key is for: the leader's table, a menu, the history, or the pane.

use super::{carry_out, components, history};
use crate::config::Chord;
use crate::protocol::{PaneCommand, PaneId};
use crate::term::{Code, Input, Key};
use crate::ui::command::UiCommand;
use crate::ui::context::Context;
use crate::ui::keys::{HistoryKey, MenuKey};
use crate::ui::views::welcome_choices;
use crate::ui::{Action, Effect};

const MOST_KEYS_DOWN: usize = 16;

#[derive(Default)]
pub struct Keyboard {
    pub after_leader: bool,
    /// A border has just moved, so its keys work again without the leader.
    resizing: bool,
    /// The latest keys and the pane that got each, so that a release follows its press.
    down: Vec<(Code, Option<PaneId>)>,
}

/// The first reading of the key that means something now, or else the key as it was reported.
fn chord(cx: &Context, key: &Key) -> Option<Chord> {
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
        Action::of(chord, config).is_some() || custom_command(cx, chord).is_some()
    } else if is_moving && cx.ui.components.is_empty() {
        HistoryKey::of(chord, config).is_some()
    } else {
        // In a field, a letter of any script is text.
        has_keyboard(cx) && key.text().is_none() && MenuKey::of(chord, config).is_some()
    }
}

/// The pane that the keys after the leader act on.
fn target(cx: &Context) -> Option<PaneId> {
    let open = cx.ui.components.last();
    open.and_then(|open| open.pane()).or(cx.ui.focused())
}

fn custom_command(cx: &Context, chord: Chord) -> Option<UiCommand> {
    let pane = cx.model.pane(target(cx))?;
    let (_, cueable) = pane
        .custom_commands(cx.model.config)
        .find(|(command, _)| command.key == Some(chord))?;
    Some(UiCommand::Run(vec![pane.id], cueable))
}

/// Shift may go up before its letter does.
fn physical(code: Code) -> Code {
    match code {
        Code::Char(c) => Code::Char(c.to_ascii_lowercase()),
        other => other,
    }
}

pub(super) fn key(cx: &mut Context, key: Key) {
    let code = physical(key.code);
    let is_ours = match chord(cx, &key) {
        Some(chord) => take_key(cx, chord, &key),
        None => cx.ui.keyboard.after_leader || has_keyboard(cx),
    };
    let pane = cx.ui.focused().filter(|_| !is_ours);
    let down = &mut cx.ui.keyboard.down;
    down.retain(|other| other.0 != code);
    down.truncate(MOST_KEYS_DOWN);
    down.insert(0, (code, pane));
    match pane {
        // A modifier on its own is no typing, and must not scroll back to the bottom.
        Some(pane) if code == Code::Other => cx.effects.push(Effect::Input(pane, Input::Key(key))),
        Some(pane) => type_into(cx, pane, Input::Key(key)),
        None => cx.ui.stale = true,
    }
}

pub(super) fn release(cx: &mut Context, key: Key) {
    let pressed = cx
        .ui
        .keyboard
        .down
        .iter()
        .find(|down| down.0 == physical(key.code));
    let pane = pressed.map_or(cx.ui.focused().filter(|_| !has_keyboard(cx)), |down| down.1);
    cx.effects.extend(
        cx.model
            .pane(pane)
            .map(|pane| Effect::Input(pane.id, Input::Key(key))),
    );
}

pub(super) fn paste(cx: &mut Context, text: String) {
    cx.ui.stale |= std::mem::take(&mut cx.ui.keyboard.after_leader);
    if !cx.ui.components.is_empty() {
        components::deliver(cx, |component, cx| component.paste(&text, cx));
    } else if cx
        .ui
        .selecting
        .as_ref()
        .is_some_and(|selecting| selecting.is_typing)
    {
        history::change_needle(cx, |needle| _ = needle.insert(&text));
    } else if let Some(pane) = cx.ui.focused() {
        cx.ui.selecting = None;
        type_into(cx, pane, Input::Paste(text));
    }
}

/// Whether the person has opened something that takes keys.
fn has_keyboard(cx: &Context) -> bool {
    !cx.ui.components.is_empty() || cx.ui.selecting.is_some()
}

fn type_into(cx: &mut Context, pane: PaneId, input: Input) {
    cx.ui.stale |= cx.ui.views.remove(&pane).is_some() | cx.ui.notices.context.take().is_some();
    cx.effects.push(Effect::Input(pane, input));
}

/// Returns whether the key was for cuebar.
fn take_key(cx: &mut Context, chord: Chord, key: &Key) -> bool {
    let config = cx.model.config;
    cx.ui.stale |= cx.ui.pointer.rest();
    let resizing = std::mem::take(&mut cx.ui.keyboard.resizing);
    if std::mem::take(&mut cx.ui.keyboard.after_leader) {
        cx.ui.stale = true;
        if chord == config.leader {
            return has_keyboard(cx);
        }
        after_leader(cx, chord);
    } else if chord == config.leader {
        cx.ui.keyboard.after_leader = true;
        // The next key may belong to a command in the project's file.
        if let Some(pane) = cx.ui.focused() {
            cx.send_to(pane, PaneCommand::Rescan { commands: false });
        }
    } else if !cx.ui.components.is_empty() {
        components::menu_key(cx, MenuKey::of(chord, config), Some(key));
    } else if cx.ui.selecting.is_some() {
        history::selecting_key(cx, chord, key);
    } else if cx.model.panes.is_empty() {
        welcome_key(cx, MenuKey::of(chord, config));
    } else if chord.key == Code::Esc && cx.ui.notices.context.is_some() {
        // Passed on, it would interrupt the agent.
        cx.ui.notices.context = None;
    } else {
        return key.text().is_none() && repeat(cx, chord, resizing);
    }
    true
}

fn repeat(cx: &mut Context, chord: Chord, resizing: bool) -> bool {
    let scrolled = cx
        .ui
        .focused()
        .is_some_and(|pane| cx.ui.scrolled(pane, cx.model) > 0);
    let repeats = |action: &Action| match action {
        Action::ScrollUp | Action::ScrollDown => scrolled,
        other => resizing && other.moves_a_border(),
    };
    let action = Action::of(chord, cx.model.config).filter(repeats);
    if action.is_some() {
        after_leader(cx, chord);
    }
    action.is_some()
}

fn after_leader(cx: &mut Context, chord: Chord) {
    let config = cx.model.config;
    let open = cx.ui.components.last();
    let pane = target(cx);
    let toggled_by = open.and_then(|open| open.toggled_by());
    let custom = custom_command(cx, chord);
    let ui_command = match (Action::of(chord, config), custom) {
        (Some(action @ Action::GoToPane), _) => {
            let number = config
                .keys
                .keys(action.name())
                .iter()
                .position(|key| *key == chord)
                .unwrap_or(0);
            match cx.model.listed().get(number) {
                Some(pane) => UiCommand::Show(pane.id),
                None => return cx.tell(format!("There is no pane {}", number + 1)),
            }
        }
        (Some(action), _) if toggled_by == Some(action) => UiCommand::Nothing,
        (Some(action), _) => {
            cx.ui.keyboard.resizing = action.moves_a_border();
            UiCommand::Act(action, pane)
        }
        (None, Some(ui_command)) => ui_command,
        (None, None) if chord.key == Code::Esc => return,
        (None, None) => return cx.tell(format!("{} {chord} does nothing", config.leader)),
    };
    cx.ui.components.clear();
    carry_out(cx, ui_command);
}

fn welcome_key(cx: &mut Context, name: Option<MenuKey>) {
    let mut choices = welcome_choices(cx.ui, cx.model);
    let (row, total) = (cx.ui.welcome_row.min(choices.len() - 1), choices.len());
    match name {
        Some(MenuKey::Up | MenuKey::Previous) => cx.ui.welcome_row = (row + total - 1) % total,
        Some(MenuKey::Down | MenuKey::Next) => cx.ui.welcome_row = (row + 1) % total,
        Some(MenuKey::Accept) => carry_out(cx, choices.swap_remove(row).ui_command),
        _ => {}
    }
}
