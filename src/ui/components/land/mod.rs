//! The dialog that lands a worktree's branch in its base, and then removes the worktree.

mod steps;
mod text;

use std::path::PathBuf;

use ratatui::layout::Position;
use steps::{LandButton, LandStep};

use super::form::{FormField, FormState};
use super::{Component, Form, Reaction, TextField};
use crate::protocol::{
    Answer, Command, Fault, LandCommand, Landing, PaneCommand, PaneDetails, PaneId, Removal,
    RepositoryCommand, RequestId, State, What,
};
use crate::term::Key;
use crate::ui::command::ComponentPart;
use crate::ui::context::Context;
use crate::ui::effect::pane_command;
use crate::ui::keys::MenuKey;
use crate::ui::paint::{FrameLayout, Painter, ScrollState};
use crate::ui::requests::OnAnswer;
use crate::ui::{Model, Ui};

/// A dialog of several steps: plan the landing, merge, plan the worktree's removal, and remove it.
pub struct LandDialog {
    form: Form,
    /// The pane whose branch is landed. `None` if the dialog only removes a worktree.
    pane: Option<PaneId>,
    host: Option<String>,
    /// The worktree's folder.
    root: PathBuf,
    /// The landing plan, while the dialog shows it.
    landing: Option<Box<Landing>>,
    /// The pane's state when the landing was planned. If it changes, the landing is planned again.
    pane_state: Option<State>,
    /// The requests that run while the dialog stays usable: the fetch, and a new plan.
    fetch: Option<RequestId>,
    new_plan: Option<RequestId>,
    fetch_error: Option<String>,
    /// The buttons for when no step is running, and those that are on show.
    buttons: Vec<LandButton>,
    shown_buttons: Vec<LandButton>,
    /// The step that was run last, which decides how its answer is handled.
    last_step: LandStep,
    /// After "Commit and merge", how many commits the next plan must have for the merge to follow. With any
    /// other number, it is not what the person was shown.
    merge_when_ahead: Option<u64>,
    /// The branch that has been landed, with the server's message.
    landed: Option<(String, String)>,
}

impl LandDialog {
    /// Opens the dialog and starts its first step.
    pub fn open(pane: Option<PaneId>, host: Option<String>, root: PathBuf, cx: &mut Context) {
        let mut dialog = Self {
            form: Form::report(
                if pane.is_some() { "Land" } else { "Clean up" },
                String::new(),
            ),
            pane,
            host,
            root,
            landing: None,
            pane_state: None,
            fetch: None,
            new_plan: None,
            fetch_error: None,
            buttons: vec![("Close", LandStep::Close)],
            shown_buttons: Vec::new(),
            last_step: LandStep::Close,
            merge_when_ahead: None,
            landed: None,
        };
        dialog.run_step(
            pane.map_or(LandStep::PlanRemoval, |_| LandStep::Land(LandCommand::Plan)),
            cx,
        );
        dialog.fetch = dialog.send_in_background(LandCommand::Fetch, cx);
        cx.open(dialog);
    }

    fn send_in_background(&self, command: LandCommand, cx: &mut Context) -> Option<RequestId> {
        Some(cx.send_then(
            pane_command(self.pane?, PaneCommand::Land(command)),
            OnAnswer::IgnoreError,
        ))
    }

    fn plan_again(&mut self, cx: &mut Context) {
        self.pane_state = cx.model.pane(self.pane).map(|pane| pane.info.state);
        self.new_plan = self.send_in_background(LandCommand::Plan, cx);
    }

    fn run_step(&mut self, step: LandStep, cx: &mut Context) -> Reaction {
        let for_repository =
            |command| Command::Repository(self.root.clone(), command).on(self.host.as_ref());
        let (command, progress) = match (step.clone(), self.pane) {
            (LandStep::Land(command), Some(pane)) => {
                let progress = match command {
                    LandCommand::Merge { .. } => "Landing…",
                    LandCommand::Plan => "Comparing with the base…",
                    _ => "Pushing…",
                };
                (pane_command(pane, PaneCommand::Land(command)), progress)
            }
            (LandStep::Commit { seen, then_merge }, Some(pane)) => {
                let ahead = self.landing.as_ref().map(|it| it.ahead + 1);
                self.merge_when_ahead = ahead.filter(|_| then_merge);
                let commit = LandCommand::Commit {
                    message: self.form.text(0),
                    seen,
                };
                (pane_command(pane, PaneCommand::Land(commit)), "Committing…")
            }
            (LandStep::Dismiss, Some(pane)) => (
                pane_command(pane, PaneCommand::Land(LandCommand::Dismiss)),
                "",
            ),
            (LandStep::Undo(branch), _) => (
                for_repository(RepositoryCommand::Undo {
                    branch: Some(branch),
                }),
                "Taking it back…",
            ),
            (LandStep::PlanRemoval, _) => (
                for_repository(RepositoryCommand::PlanRemoval(
                    self.root.to_string_lossy().into(),
                )),
                "Looking through the worktree…",
            ),
            (LandStep::Remove(removal), _) => (
                for_repository(RepositoryCommand::Remove(removal)),
                "Stopping its panes and removing it…",
            ),
            (LandStep::PromptAgent(text), Some(pane)) => {
                cx.cue(&[pane], What::Text(text), OnAnswer::ShowError);
                cx.ui.arrangement.show(pane, None);
                return Reaction::CloseToOverview;
            }
            (LandStep::ShowTerminal, _) => {
                return self
                    .terminal(cx.model)
                    .map_or(Reaction::Stay, |it| Reaction::SuspendFor(it.id));
            }
            _ => return Reaction::Close,
        };
        self.pane_state = cx.model.pane(self.pane).map(|pane| pane.info.state);
        (self.last_step, self.new_plan) = (step, None);
        self.form.progress_text = progress;
        self.form.state = FormState::Waiting(cx.send(command));
        Reaction::Stay
    }

    /// The pane in which a hook, a check or a push of the running step has its terminal.
    fn terminal<'m>(&self, model: &Model<'m>) -> Option<&'m PaneDetails> {
        let is_near = |pane: &PaneDetails| {
            pane.info.cwd.parent() == self.root.parent()
                || pane.repository == model.pane(self.pane).and_then(|it| it.repository.clone())
        };
        model.panes.iter().find(|pane| {
            self.form.is_waiting()
                && pane.runs_script
                && pane.info.host == self.host
                && is_near(pane)
        })
    }

    fn press(&mut self, button: usize, cx: &mut Context) -> Reaction {
        match self
            .shown_buttons
            .get(button)
            .map_or(LandStep::Close, |it| it.1.clone())
        {
            step @ (LandStep::Close | LandStep::ShowTerminal) => self.run_step(step, cx),
            _ if self.form.is_waiting() => Reaction::Stay,
            step => self.run_step(step, cx),
        }
    }

    /// Sets the dialog's title and buttons. `last` labels a final button that closes the dialog.
    fn set_buttons(&mut self, title: &str, mut buttons: Vec<LandButton>, last: &'static str) {
        buttons.push((last, LandStep::Close));
        (self.form.title, self.buttons) = (title.to_owned(), buttons);
        self.show_buttons(self.buttons.clone());
    }

    /// The focus stays where it is unless the labels change.
    fn show_buttons(&mut self, buttons: Vec<LandButton>) {
        let key = |step: &LandStep| {
            if *step == LandStep::Close {
                MenuKey::Close
            } else {
                MenuKey::Accept
            }
        };
        let labels: Vec<_> = buttons
            .iter()
            .map(|(label, step)| (key(step), *label))
            .collect();
        if labels != self.form.buttons {
            self.form.buttons = labels;
            self.form.focus_on(0);
        }
        self.shown_buttons = buttons;
    }

    /// Shows a landing plan, as things stand in its pane now.
    fn show_landing(&mut self, landing: &Landing, model: &Model) {
        let pane = model.pane(self.pane);
        let buttons = steps::buttons_for(landing, pane);
        let can_commit = buttons
            .iter()
            .any(|it| matches!(it.1, LandStep::Commit { .. }));
        if !can_commit {
            self.form.fields.clear();
        } else if self.form.fields.is_empty() {
            let mut message = TextField::new(&steps::message_for(&landing.branch), false);
            message.select_all();
            self.form
                .fields
                .push(FormField::new("Message", message, "What the commit does"));
        }
        self.form.body = text::describe_landing(landing, pane, self.fetch_error.as_ref());
        self.form.title = format!("Land {} in {}", landing.branch, landing.base);
        self.buttons = [buttons, vec![("Close", LandStep::Close)]].concat();
    }

    fn stop_showing_landing(&mut self) {
        self.landing = None;
        self.form.fields.clear();
    }

    /// Shows what removing the worktree would delete, and asks for confirmation.
    fn offer_removal(&mut self, removal: &Removal, model: &Model) {
        self.stop_showing_landing();
        self.form.body =
            text::describe_removal(removal, self.landed.as_ref().map(|it| &it.1), model);
        let loses = !removal.losses().is_empty();
        let mut buttons = vec![(
            if loses {
                "Remove and lose these"
            } else {
                "Remove"
            },
            LandStep::Remove(Box::new(Removal {
                failed_teardown: None,
                ..removal.clone()
            })),
        )];
        if removal.failed_teardown.is_some() {
            let insist = LandStep::Remove(Box::new(removal.clone()));
            buttons.push(("Remove even if the teardown fails", insist));
        }
        buttons.extend(
            self.landed
                .iter()
                .map(|it| ("Undo", LandStep::Undo(it.0.clone()))),
        );
        let keep = buttons.len();
        self.set_buttons("Clean up the worktree?", buttons, "Keep");
        // If anything would be lost, an Enter that was meant for the previous step must do no harm.
        self.form.focus_on(if loses { keep } else { 0 });
    }

    fn show_error(&mut self, fault: &Fault, cx: &mut Context) {
        let mut error = fault.to_string();
        self.merge_when_ahead = None;
        match self.last_step {
            LandStep::Remove(_) => self.set_buttons(
                "The worktree is kept",
                vec![("Look again", LandStep::PlanRemoval)],
                "Close",
            ),
            LandStep::Land(LandCommand::Plan) => {
                self.set_buttons("Land", vec![("Clean up…", LandStep::PlanRemoval)], "Close")
            }
            // The output of a failed step is in the dialog's text.
            LandStep::Land(LandCommand::Merge { .. }) => {
                error.truncate(error.find('\n').unwrap_or(error.len()))
            }
            _ => {}
        }
        if self.landing.is_some() {
            self.plan_again(cx);
        }
        self.form.state = FormState::Refused(error);
    }

    /// Handles the answer to [`Self::last_step`].
    fn step_succeeded(&mut self, answer: &Answer, cx: &mut Context) -> Reaction {
        match (answer, &self.last_step) {
            (Answer::Landing(landing), _) => {
                self.landing = Some(landing.clone());
                let mut buttons = steps::buttons_for(landing, None).into_iter();
                if self.merge_when_ahead.take() == Some(landing.ahead)
                    && let Some((_, merge @ LandStep::Land(LandCommand::Merge { .. }))) =
                        buttons.next()
                {
                    return self.run_step(merge, cx);
                }
            }
            (Answer::Removal(removal), _) => self.offer_removal(removal, cx.model),
            (Answer::Text(done), LandStep::Land(LandCommand::Merge { .. })) => {
                self.landed = self
                    .landing
                    .as_ref()
                    .map(|it| (it.branch.clone(), done.to_string()));
                let repository = cx
                    .model
                    .pane(self.pane)
                    .and_then(|pane| pane.repository.clone());
                cx.ui.last_landed_in = repository.map(|folder| (self.host.clone(), folder));
                self.stop_showing_landing();
                self.form.body = format!("✓ {done}");
                self.set_buttons("Landed", Vec::new(), "Close");
                return self.run_step(LandStep::PlanRemoval, cx);
            }
            (Answer::Text(done), LandStep::Remove(_) | LandStep::Undo(_)) => {
                cx.show_message(done.as_str());
                return Reaction::CloseToOverview;
            }
            _ if self.landing.is_some() && self.last_step != LandStep::Land(LandCommand::Plan) => {
                return self.run_step(LandStep::Land(LandCommand::Plan), cx);
            }
            _ => {}
        }
        Reaction::Stay
    }
}

impl Component for LandDialog {
    fn update(&mut self, cx: &mut Context) {
        if let Some(landing) = self.landing.take() {
            // The pane's state can block or unblock a landing.
            if !self.form.is_waiting()
                && self.pane_state != cx.model.pane(self.pane).map(|pane| pane.info.state)
            {
                self.plan_again(cx);
            }
            self.show_landing(&landing, cx.model);
            self.landing = Some(landing);
        }
        self.show_buttons(match self.terminal(cx.model) {
            Some(pane) if pane.info.state == State::NeedsYou => vec![
                ("Answer its question", LandStep::ShowTerminal),
                ("Close", LandStep::Close),
            ],
            Some(_) => vec![
                ("Show its terminal", LandStep::ShowTerminal),
                ("Close", LandStep::Close),
            ],
            None => self.buttons.clone(),
        });
    }

    fn draw(&self, p: &mut Painter, ui: &Ui, model: &Model) -> ScrollState {
        self.form.draw(p, ui, model)
    }

    fn store_layout(&mut self, frame_layout: &FrameLayout) {
        self.form.store_layout(frame_layout);
    }

    fn key(&mut self, name: Option<MenuKey>, key: Option<&Key>, cx: &mut Context) -> Reaction {
        match name {
            Some(MenuKey::Accept) => {
                self.press(self.form.focus.saturating_sub(self.form.fields.len()), cx)
            }
            _ => self.form.key(name, key, cx),
        }
    }

    fn click(&mut self, part: ComponentPart, at: Position, cx: &mut Context) -> Reaction {
        match part {
            ComponentPart::FormButton(button) => self.press(button, cx),
            _ => self.form.click(part, at, cx),
        }
    }

    fn wheel(&mut self, lines_down: isize, model: &Model) {
        self.form.wheel(lines_down, model);
    }

    fn paste(&mut self, text: &str, cx: &mut Context) -> Reaction {
        self.form.paste(text, cx)
    }

    fn pane(&self) -> Option<PaneId> {
        self.pane
    }

    fn has_unsaved_input(&self) -> bool {
        let is_edited =
            |landing: &Landing| self.form.text(0) != steps::message_for(&landing.branch);
        !self.form.fields.is_empty() && self.landing.as_deref().is_some_and(is_edited)
    }

    fn awaits_answer(&self, id: RequestId) -> bool {
        self.form.awaits_answer(id) || [self.fetch, self.new_plan].contains(&Some(id))
    }

    fn answer(
        &mut self,
        id: RequestId,
        result: &Result<Answer, Fault>,
        cx: &mut Context,
    ) -> Reaction {
        match result {
            _ if self.fetch == Some(id) => {
                if let Ok(Answer::Text(why)) = result {
                    self.fetch_error = Some(why.to_string());
                }
                // The upstream may have moved, so the next update plans again.
                self.pane_state = None;
            }
            Ok(Answer::Landing(landing)) if self.new_plan == Some(id) => {
                self.landing = Some(landing.clone())
            }
            _ if self.new_plan == Some(id) => {}
            Err(fault) => self.show_error(fault, cx),
            Ok(answer) => {
                self.form.state = FormState::Editing;
                return self.step_succeeded(answer, cx);
            }
        }
        Reaction::Stay
    }
}
