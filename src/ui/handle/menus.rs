//! Opens menus, hands them input, and does what they come to.

use ratatui::layout::Position;

use super::Turn;
use crate::protocol::{PaneId, Source};
use crate::ui::intent::{Intent, Target};
use crate::ui::menus::{Form, Kind, List, Menu, Purpose, Step};
use crate::ui::prefs::remember;
use crate::ui::{Action, Effect, World};

impl Turn<'_, '_> {
    pub(super) fn open_list(&mut self, kind: Kind, pane: Option<PaneId>) {
        let button = match kind {
            Kind::Commands => Some(Action::Commands),
            Kind::Prompts => Some(Action::Prompts),
            Kind::Pane => Some(Action::PaneMenu),
            _ => None,
        };
        let anchor = button.and_then(|action| {
            let button = Target::Button(Intent::Act(action, pane));
            let drawn = self.ui.targets.iter().find(|(_, target)| *target == button);
            self.anchor
                .or(drawn.map(|(area, _)| Position::new(area.x, area.bottom())))
        });
        if kind.is_remembered() {
            self.effects.extend(pane.map(Effect::Scan));
        }
        let chosen = (kind == Kind::Themes).then(|| self.prefs.theme(self.world.config).to_owned());
        self.ui
            .menus
            .push(Menu::List(List::new(kind, pane, anchor, chosen)));
    }

    pub(super) fn open_form(&mut self, mut form: Form) {
        form.source = self.source;
        self.ui.menus.push(Menu::Form(form));
    }

    pub(super) fn in_menu(&mut self, input: impl FnOnce(&mut Menu, &World) -> Step) {
        let Some(mut menu) = self.ui.menus.pop() else {
            return;
        };
        // Otherwise the input is for what the person last saw.
        if std::mem::replace(&mut self.ui.stale, true) {
            menu.refresh(self.ui, self.world, self.prefs);
        }
        let before = composer_text(&menu);
        let step = input(&mut menu, self.world);
        if let Some(text) = composer_text(&menu).filter(|text| Some(text) != before.as_ref()) {
            self.prefs.composer = text;
        }
        if let Menu::List(list) = &menu {
            if list.kind == Kind::Palette {
                self.source = Source::Palette;
            }
            let is_chosen = matches!(step, Step::Finish(_)) && list.kind.is_remembered();
            if let Some(entry) = list.chosen().filter(|_| is_chosen) {
                remember(&mut self.prefs.recent, entry.key.clone());
            }
        }
        match (step, menu) {
            (Step::Close, _) => {}
            (Step::Finish(intent), _) => {
                self.ui.menus.clear();
                self.carry_out(intent);
            }
            (Step::Submit, Menu::Form(form)) => self.submit(form),
            (Step::Save, Menu::Form(form)) => self.begin_saving(form),
            (step, menu) => {
                self.ui.menus.push(menu);
                match step {
                    Step::Do(intent) => self.carry_out(intent),
                    Step::Refuse(why) => self.warn(why),
                    _ => {}
                }
            }
        }
    }
}

fn composer_text(menu: &Menu) -> Option<String> {
    match menu {
        Menu::Form(form) if matches!(form.purpose, Purpose::Compose { kept: true, .. }) => {
            Some(form.answer(0))
        }
        _ => None,
    }
}
