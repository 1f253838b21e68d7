//! Decides whom a key is for: the leader's table, a menu, the history, or the pane.

use super::Turn;
use crate::config::{Chord, KeyName};
use crate::protocol::PaneId;
use crate::term::{Code, Input, Key};
use crate::ui::intent::Intent;
use crate::ui::menus::Menu;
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

fn chord(key: &Key) -> Option<Chord> {
    let name = match key.code {
        Code::Char(c) => KeyName::Char(key.text().unwrap_or(c)),
        Code::Enter => KeyName::Enter,
        Code::Tab => KeyName::Tab,
        Code::Backspace => KeyName::Backspace,
        Code::Esc => KeyName::Esc,
        Code::Up => KeyName::Up,
        Code::Down => KeyName::Down,
        Code::Left => KeyName::Left,
        Code::Right => KeyName::Right,
        Code::Home => KeyName::Home,
        Code::End => KeyName::End,
        Code::PageUp => KeyName::PageUp,
        Code::PageDown => KeyName::PageDown,
        Code::Insert => KeyName::Insert,
        Code::Delete => KeyName::Delete,
        Code::F(number) => KeyName::F(number),
        Code::Other => return None,
    };
    (!key.mods.meta).then(|| Chord::new(name, key.mods.ctrl, key.mods.alt, key.mods.shift))
}

/// Shift may go up before its letter does.
fn physical(code: Code) -> Code {
    match code {
        Code::Char(c) => Code::Char(c.to_ascii_lowercase()),
        other => other,
    }
}

impl Turn<'_, '_> {
    pub(super) fn key(&mut self, key: Key) {
        let code = physical(key.code);
        let is_ours = match chord(&key) {
            Some(chord) => self.take_key(chord, &key),
            None => self.ui.keyboard.after_leader || self.has_keyboard(),
        };
        let pane = self.ui.focused().filter(|_| !is_ours);
        let down = &mut self.ui.keyboard.down;
        down.retain(|other| other.0 != code);
        down.truncate(MOST_KEYS_DOWN);
        down.insert(0, (code, pane));
        match pane {
            // A modifier on its own is no typing, and must not end a look at the history.
            Some(pane) if code == Code::Other => {
                self.effects.push(Effect::Input(pane, Input::Key(key)))
            }
            Some(pane) => self.type_into(pane, Input::Key(key)),
            None => self.ui.stale = true,
        }
    }

    pub(super) fn release(&mut self, key: Key) {
        let pressed = self
            .ui
            .keyboard
            .down
            .iter()
            .find(|down| down.0 == physical(key.code));
        let pane = pressed.map_or(self.ui.focused().filter(|_| !self.has_keyboard()), |down| {
            down.1
        });
        self.effects.extend(
            self.world
                .pane(pane)
                .map(|pane| Effect::Input(pane.id, Input::Key(key))),
        );
    }

    pub(super) fn paste(&mut self, text: String) {
        self.ui.stale |= std::mem::take(&mut self.ui.keyboard.after_leader);
        if !self.ui.menus.is_empty() {
            self.in_menu(|menu, _| menu.paste(&text));
        } else if self
            .ui
            .selecting
            .as_ref()
            .is_some_and(|selecting| selecting.is_typing)
        {
            self.change_needle(|needle| _ = needle.insert(&text));
        } else if let Some(pane) = self.ui.focused() {
            self.ui.selecting = None;
            self.type_into(pane, Input::Paste(text));
        }
    }

    /// Whether the person has opened something that takes keys.
    fn has_keyboard(&self) -> bool {
        !self.ui.menus.is_empty() || self.ui.selecting.is_some()
    }

    fn type_into(&mut self, pane: PaneId, input: Input) {
        self.ui.stale |=
            self.ui.views.remove(&pane).is_some() | self.ui.notices.context.take().is_some();
        self.effects.push(Effect::Input(pane, input));
    }

    /// Returns whether the key was for cuebar.
    fn take_key(&mut self, chord: Chord, key: &Key) -> bool {
        let config = self.world.config;
        self.ui.stale |= self.ui.pointer.rest();
        let resizing = std::mem::take(&mut self.ui.keyboard.resizing);
        if std::mem::take(&mut self.ui.keyboard.after_leader) {
            self.ui.stale = true;
            if chord == config.leader {
                return self.has_keyboard();
            }
            self.after_leader(chord);
        } else if chord == config.leader {
            self.ui.keyboard.after_leader = true;
        } else if !self.ui.menus.is_empty() {
            self.in_menu(|menu, world| menu.key(config.menu_keys.name_of(chord), Some(key), world));
        } else if self.ui.selecting.is_some() {
            self.selecting_key(chord, key);
        } else if self.world.panes.is_empty() {
            self.welcome_key(config.menu_keys.name_of(chord));
        } else if chord.key == KeyName::Esc && self.ui.notices.context.is_some() {
            // Passed on, it would interrupt the agent.
            self.ui.notices.context = None;
        } else {
            return key.text().is_none() && self.repeat(chord, resizing);
        }
        true
    }

    fn repeat(&mut self, chord: Chord, resizing: bool) -> bool {
        let scrolled = self
            .ui
            .focused()
            .is_some_and(|pane| self.ui.scrolled(pane, self.world) > 0);
        let repeats = |action: &Action| match action {
            Action::ScrollUp | Action::ScrollDown => scrolled,
            other => resizing && other.moves_a_border(),
        };
        let action = Action::of(chord, self.world.config).filter(repeats);
        action.inspect(|_| self.after_leader(chord)).is_some()
    }

    fn after_leader(&mut self, chord: Chord) {
        let config = self.world.config;
        let pane = match self.ui.menus.last() {
            Some(Menu::Overview(overview)) => overview.chosen,
            _ => self.ui.focused(),
        };
        let custom = self.world.pane(pane).and_then(|pane| {
            let (_, job) = pane
                .custom_commands(config)
                .find(|(command, _)| command.key == Some(chord))?;
            Some(Intent::Run(vec![pane.id], job))
        });
        let intent = match (Action::of(chord, config), custom) {
            (Some(action @ Action::GoToPane), _) => {
                let number = config
                    .keys
                    .keys(action.name())
                    .iter()
                    .position(|key| *key == chord)
                    .unwrap_or(0);
                match self.world.listed().get(number) {
                    Some(pane) => Intent::Show(pane.id),
                    None => return self.tell(format!("There is no pane {}", number + 1)),
                }
            }
            (Some(Action::Overview), _)
                if matches!(self.ui.menus.last(), Some(Menu::Overview(_))) =>
            {
                Intent::Nothing
            }
            (Some(action), _) => {
                self.ui.keyboard.resizing = action.moves_a_border();
                Intent::Act(action, pane)
            }
            (None, Some(intent)) => intent,
            (None, None) if chord.key == KeyName::Esc => return,
            (None, None) => return self.tell(format!("{} {chord} does nothing", config.leader)),
        };
        self.ui.menus.clear();
        self.carry_out(intent);
    }

    fn welcome_key(&mut self, name: Option<&str>) {
        let mut choices = welcome_choices(self.world);
        let (row, total) = (self.ui.welcome_row.min(choices.len() - 1), choices.len());
        match name {
            Some("up" | "previous") => self.ui.welcome_row = (row + total - 1) % total,
            Some("down" | "next") => self.ui.welcome_row = (row + 1) % total,
            Some("accept") => self.carry_out(choices.swap_remove(row).intent),
            _ => {}
        }
    }
}
