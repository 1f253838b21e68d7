//! Turns one input into changes of the interface and effects for the server.

mod actions;
mod cues;
mod history;
mod keyboard;
mod menus;
mod pointer;
mod splits;
mod submit;

use ratatui::layout::Position;

pub use history::Selecting;
pub use keyboard::Keyboard;
pub use pointer::Pointer;

use super::intent::Intent;
use super::menus::{Form, Kind};
use super::notices::Notice;
use super::{Effect, Prefs, Ui, World};
use crate::protocol::Source;
use crate::term::Input;

pub struct Turn<'a, 'w> {
    ui: &'a mut Ui,
    world: &'a World<'w>,
    prefs: &'a mut Prefs,
    effects: Vec<Effect>,
    /// What a cue made in this turn is put down to.
    source: Source,
    /// Where a list that this turn opens belongs.
    anchor: Option<Position>,
}

impl<'a, 'w> Turn<'a, 'w> {
    pub fn new(ui: &'a mut Ui, world: &'a World<'w>, prefs: &'a mut Prefs) -> Self {
        Self {
            ui,
            world,
            prefs,
            effects: Vec::new(),
            source: Source::Key,
            anchor: None,
        }
    }

    pub fn handle(mut self, input: Input) -> Vec<Effect> {
        match input {
            Input::Key(key) if key.release => self.release(key),
            Input::Key(key) => self.key(key),
            Input::Paste(text) => self.paste(text),
            Input::Mouse(mouse) => self.mouse(mouse),
            Input::PasteTooLong => {
                self.warn(format!(
                    "The paste was dropped: it is over {} MiB",
                    crate::term::MAX_PASTE >> 20
                ));
            }
            Input::Focus(_) | Input::Reply(_) => {}
        }
        self.effects
    }

    fn tell(&mut self, text: impl Into<String>) {
        self.ui.notices.tell(text, self.world.now);
        self.ui.stale = true;
    }

    fn warn(&mut self, text: impl Into<String>) {
        self.ui.notices.warn(text, self.world.now);
        self.ui.stale = true;
    }

    fn carry_out(&mut self, intent: Intent) {
        self.ui.stale = true;
        match intent {
            Intent::Nothing => {}
            Intent::Act(action, pane) => self.act(action, pane.or(self.ui.focused())),
            Intent::Send(effect) => self.effects.push(effect),
            Intent::Run(panes, job) => self.run(panes, job),
            Intent::Show(pane) => self.show(pane, None),
            Intent::Split(axis, Some(pane)) => self.show(pane, Some(axis)),
            Intent::Split(axis, None) => self.new_agent(Some(axis)),
            Intent::Compose(panes) => self.compose(panes),
            Intent::Rewrite {
                panes,
                text,
                saved_as,
            } => {
                self.edit(&text, |world| {
                    Form::compose(panes, &text, false, saved_as, world)
                });
            }
            Intent::EditCue { pane, cue } => self.edit_cue(pane, cue),
            Intent::Confirm {
                title,
                body,
                verb,
                then,
            } => self.open_form(Form::confirm(title, body, verb, *then)),
            Intent::DeletePrompt(name) => _ = self.prefs.prompts.remove(&name),
            Intent::TogglePin(key) => self.prefs.toggle_pin(key),
            Intent::MarkAll => self
                .ui
                .marked
                .extend(self.world.panes.iter().map(|pane| pane.id)),
            Intent::BroadcastTo => {
                self.effects
                    .extend(self.ui.marked.iter().map(|pane| Effect::Scan(*pane)));
                self.open_list(Kind::Broadcast, None);
            }
            Intent::ChooseTheme(name) => self.prefs.choose_theme(name, self.world.config),
            Intent::MenuKey(name) => self.in_menu(|menu, world| menu.key(Some(name), None, world)),
            Intent::HistoryKey(name) => self.history_key(name),
            Intent::ToBottom(pane) => _ = self.ui.views.remove(&pane),
            Intent::Dismiss(Notice::Message(text)) => self
                .ui
                .notices
                .messages
                .retain(|message| message.text != text),
            Intent::Dismiss(Notice::Context) => self.ui.notices.context = None,
            Intent::Dismiss(Notice::Problems) => _ = self.read_problems(),
        }
    }

    /// The problems, which from now on show only as a count.
    fn read_problems(&mut self) -> Vec<String> {
        let problems = self.world.problems_for(self.world.pane(self.ui.focused()));
        let problems: Vec<_> = problems.cloned().collect();
        let read = &mut self.ui.notices.read_problems;
        read.retain(|problem| !problems.contains(problem));
        read.extend(problems.iter().cloned());
        problems
    }
}
