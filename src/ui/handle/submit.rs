//! What each form does with its answers. A form that cannot be done stays open and says why.

use super::Turn;
use crate::protocol::PaneId;
use crate::ui::layout::Axis;
use crate::ui::menus::{Form, Menu, Purpose, Submitted};
use crate::ui::prefs::remember;
use crate::ui::{Effect, PaneView};

const NO_TEXT: &str = "Write something first";

impl Turn<'_, '_> {
    pub(super) fn submit(&mut self, mut form: Form) {
        self.source = form.source;
        if let Purpose::Confirm(intent) = form.purpose {
            return self.carry_out(intent);
        }
        let before = self.effects.len();
        match self.answer(&mut form) {
            Ok(panes) if self.effects.len() > before => {
                self.ui.submitted = Some(Submitted::new(form, panes))
            }
            Ok(_) => {}
            Err(why) => {
                form.error = why;
                self.ui.menus.push(Menu::Form(form));
            }
        }
    }

    /// Returns the panes that got a cue. An error with no words only keeps the form open.
    fn answer(&mut self, form: &mut Form) -> Result<Vec<PaneId>, Option<String>> {
        let text = form.answer(0);
        let needs_text = !matches!(
            form.purpose,
            Purpose::Arguments { .. } | Purpose::Fill { .. }
        );
        if needs_text && text.trim().is_empty() {
            form.focus_on(0);
            return Err(Some(NO_TEXT.to_owned()));
        }
        match form.purpose.clone() {
            Purpose::Confirm(_) => {}
            Purpose::Rename(pane) => self
                .effects
                .push(Effect::Rename(pane, text.trim().to_owned())),
            Purpose::EditCue { pane, cue } => {
                self.effects.push(Effect::EditCue { pane, cue, text })
            }
            Purpose::NewAgent { split } => self.open_pane(form, split).map_err(Some)?,
            Purpose::Save {
                text: prompt,
                replaces,
            } => self.save(text.trim(), prompt, replaces).map_err(Some)?,
            Purpose::Compose { panes, .. } => {
                return self.cue_all(&panes, |_| Some(vec![text.clone()]));
            }
            Purpose::Arguments { panes, command } => {
                let text = format!("{command} {}", text.trim());
                return self.cue_all(&panes, |_| Some(vec![text.trim_end().to_owned()]));
            }
            Purpose::Fill { panes, command } => {
                if let Some(index) = form.first_unanswered() {
                    let was_there = form.has_focus_on(index);
                    form.focus_on(index);
                    return Err(was_there.then(|| NO_TEXT.to_owned()));
                }
                return self.cue_all(&panes, |pane| command.fill(&form.values(Some(pane))).ok());
            }
        }
        Ok(Vec::new())
    }

    fn cue_all(
        &mut self,
        panes: &[PaneId],
        steps: impl Fn(&PaneView) -> Option<Vec<String>>,
    ) -> Result<Vec<PaneId>, Option<String>> {
        let cued = self.cue(panes, steps);
        if cued.is_empty() {
            Err(Some("The pane has closed or changed".to_owned()))
        } else {
            Ok(cued)
        }
    }

    pub(super) fn begin_saving(&mut self, mut composer: Form) {
        let text = composer.answer(0);
        let save = match &composer.purpose {
            Purpose::Compose { saved_as, .. } if !text.trim().is_empty() => {
                Some(Form::save(text, saved_as.clone()))
            }
            _ => None,
        };
        composer.error = save.is_none().then(|| NO_TEXT.to_owned());
        self.ui
            .menus
            .extend([composer].into_iter().chain(save).map(Menu::Form));
    }

    fn save(&mut self, name: &str, text: String, replaces: Option<String>) -> Result<(), String> {
        if self.prefs.prompts.contains_key(name) && replaces.as_deref() != Some(name) {
            return Err(format!("A prompt named “{name}” is already saved"));
        }
        if let Some(old) = replaces {
            self.prefs.prompts.remove(&old);
        }
        if self.prefs.composer == text {
            self.prefs.composer.clear();
        }
        self.prefs.prompts.insert(name.to_owned(), text);
        // The composer that it was opened from.
        self.ui.menus.pop();
        self.tell(format!("Saved “{name}” under Prompts"));
        Ok(())
    }

    fn open_pane(&mut self, form: &Form, split: Option<Axis>) -> Result<(), String> {
        let [program, folder, flags, branch] =
            [Form::PROGRAM, Form::FOLDER, Form::FLAGS, Form::BRANCH]
                .map(|index| form.answer(index).trim().to_owned());
        let machine = self.world.machine;
        let words = |text: &str| {
            shlex::split(text).ok_or_else(|| format!("A quote is not closed in: {text}"))
        };
        let mut command = match machine
            .programs
            .iter()
            .find(|known| known.title.eq_ignore_ascii_case(&program))
        {
            Some(known) => known.command.clone(),
            None => words(&program)?,
        };
        command.extend(words(&flags)?);
        let cwd = match std::path::Path::new(&folder).strip_prefix("~") {
            Ok(rest) => machine.home.join(rest),
            Err(_) => machine.cwd.join(&folder),
        };
        let cwd: std::path::PathBuf = cwd.components().collect();
        remember(&mut self.prefs.folders, cwd.clone());
        if !flags.is_empty() {
            remember(self.prefs.flags.entry(program.clone()).or_default(), flags);
        }
        self.prefs.program = Some(program);
        self.ui.split_next = split;
        self.effects.push(Effect::Open {
            command,
            cwd,
            worktree: Some(branch).filter(|branch| !branch.is_empty()),
        });
        Ok(())
    }
}
