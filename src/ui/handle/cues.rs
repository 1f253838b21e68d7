//! From a button, a command or a prompt to a cue, asking first where that is due.

use super::Turn;
use crate::agent::Offer;
use crate::config::CustomCommand;
use crate::protocol::{Button, PaneId};
use crate::ui::intent::Job;
use crate::ui::menus::{Field, Form};
use crate::ui::text::count;
use crate::ui::{Effect, PaneView, World};

impl Turn<'_, '_> {
    pub(super) fn run(&mut self, panes: Vec<PaneId>, job: Job) {
        match job {
            Job::Button(button) => {
                for pane in panes.iter().filter_map(|pane| self.world.pane(*pane)) {
                    self.press_button(pane, button, panes.len() > 1);
                }
            }
            Job::Command(command) if command.arguments.is_none() && command.warning.is_none() => {
                self.cue(&panes, |_| Some(vec![command.text.clone()]));
            }
            Job::Command(command) => self.open_form(Form::command(panes, &command, self.world)),
            Job::Own(command) => self.run_custom(panes, &command, false),
            Job::Project(command) => self.run_custom(panes, &command, true),
        }
    }

    /// Never opens a dialog: the person may be typing to the agent.
    fn press_button(&mut self, pane: &PaneView, button: Button, named: bool) {
        let name = if named {
            format!("{}: ", pane.info.name)
        } else {
            String::new()
        };
        match pane.offers.get(&button) {
            Some(Offer::Cue { warning, .. }) => {
                self.effects.push(Effect::Press {
                    pane: pane.id,
                    button,
                    source: self.source,
                });
                if let Some(warning) = warning {
                    self.ui.notices.warn_of_cue(pane, warning, self.world.now);
                }
            }
            Some(Offer::Popover) => self.ui.notices.context = Some(pane.id),
            Some(Offer::Unavailable(why)) => self.warn(format!("{name}{why}")),
            None => self.warn(format!(
                "{name}cuebar does not know how this program does `{button}`"
            )),
        }
    }

    fn run_custom(&mut self, panes: Vec<PaneId>, command: &CustomCommand, from_project: bool) {
        let form = Form::fill(panes.clone(), command, from_project, self.world);
        if from_project
            || form.asks_anything()
            || !self.world.warnings(&panes, &command.steps).is_empty()
        {
            self.open_form(form);
        } else {
            self.cue(&panes, |pane| command.fill(&pane.known_values()).ok());
        }
    }

    /// Returns the panes that were still open.
    pub(super) fn cue(
        &mut self,
        panes: &[PaneId],
        steps: impl Fn(&PaneView) -> Option<Vec<String>>,
    ) -> Vec<PaneId> {
        let cues = panes
            .iter()
            .filter_map(|&pane| Some((pane, steps(self.world.pane(pane)?)?)));
        let mut cued = Vec::new();
        for (pane, steps) in cues {
            self.effects.push(Effect::Cue {
                pane,
                steps,
                source: self.source,
            });
            cued.push(pane);
        }
        if cued.len() > 1 {
            self.tell(format!("Broadcast to {}", count(cued.len(), "pane")));
        }
        cued
    }

    pub(super) fn compose(&mut self, panes: Vec<PaneId>) {
        let kept = &self.prefs.composer;
        let is_on_its_way = self
            .ui
            .submitted
            .as_ref()
            .is_some_and(|submitted| submitted.sent(kept));
        let text = if is_on_its_way { "" } else { kept };
        self.open_form(Form::compose(panes, text, true, None, self.world));
    }

    pub(super) fn edit_cue(&mut self, pane: PaneId, cue: String) {
        let queued = self
            .world
            .pane(pane)
            .and_then(|pane| pane.info.queue.iter().find(|other| other.id == cue));
        match queued {
            Some(queued) => self.edit(&queued.text, |_| Form::edit_cue(pane, cue, &queued.text)),
            None => self.tell("That cue has left the queue"),
        }
    }

    /// Opens a form on `text`, unless a field cannot hold all of it.
    pub(super) fn edit(&mut self, text: &str, form: impl FnOnce(&World) -> Form) {
        match Field::can_hold(text) {
            Ok(()) => self.open_form(form(self.world)),
            Err(why) => self.warn(why),
        }
    }
}
