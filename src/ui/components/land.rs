//! The dialog that lands a worktree's branch in its base, and then removes the worktree.

use std::path::PathBuf;

use ratatui::layout::Position;

use super::form::FormState;
use super::{Component, Form, Reaction};
use crate::protocol::{
    Answer, Command, Fault, LandCommand, Landing, PaneCommand, PaneDetails, PaneId, Removal,
    RepositoryCommand, RequestId, What, summarize_names,
};
use crate::term::Key;
use crate::ui::command::ComponentPart;
use crate::ui::context::Context;
use crate::ui::effect::pane_command;
use crate::ui::keys::MenuKey;
use crate::ui::paint::{FrameLayout, Painter, ScrollState};
use crate::ui::requests::OnAnswer;
use crate::ui::text::pluralize;
use crate::ui::{Model, Ui};

const MAX_SHOWN_COMMITS: usize = 5;
const MAX_SHOWN_LOSSES: usize = 200;

/// What a button of the Land dialog does.
#[derive(Clone)]
enum LandStep {
    /// Plan the landing, merge, or push for a pull request.
    Land(LandCommand),
    /// Queue this prompt for the agent, for example to ask it to commit, and close the dialog.
    PromptAgent(String),
    /// Find out what removing the worktree would delete.
    PlanRemoval,
    /// Remove the worktree, as planned.
    Remove(Box<Removal>),
    Close,
}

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
    /// The pane's state when the last command was sent. If it changes, the landing is planned
    /// again.
    pane_state: Option<crate::protocol::State>,
    /// What each of the form's buttons does.
    button_steps: Vec<LandStep>,
    /// The step that was run last, which decides how its answer is handled.
    last_step: LandStep,
    /// The server's description of the merge, once that has succeeded.
    merge_summary: Option<String>,
}

impl LandDialog {
    /// Opens the dialog and starts its first step.
    pub fn open(pane: Option<PaneId>, host: Option<String>, root: PathBuf, cx: &mut Context) {
        let form = Form::report(
            if pane.is_some() { "Land" } else { "Clean up" },
            String::new(),
        );
        let mut land = Self {
            form,
            pane,
            host,
            root,
            landing: None,
            pane_state: None,
            button_steps: vec![LandStep::Close],
            last_step: LandStep::Close,
            merge_summary: None,
        };
        land.run_step(
            pane.map_or(LandStep::PlanRemoval, |_| LandStep::Land(LandCommand::Plan)),
            cx,
        );
        cx.open(land);
    }

    fn run_step(&mut self, step: LandStep, cx: &mut Context) -> Reaction {
        let repository_command =
            |command| Command::Repository(self.root.clone(), command).on(self.host.as_ref());
        let (command, progress) = match (step.clone(), self.pane) {
            (LandStep::Land(command @ LandCommand::Plan), Some(pane)) => (
                pane_command(pane, PaneCommand::Land(command)),
                "Comparing with the base…",
            ),
            (LandStep::Land(command @ LandCommand::Push), Some(pane)) => {
                (pane_command(pane, PaneCommand::Land(command)), "Pushing…")
            }
            (LandStep::Land(command), Some(pane)) => {
                (pane_command(pane, PaneCommand::Land(command)), "Merging…")
            }
            (LandStep::PlanRemoval, _) => (
                repository_command(RepositoryCommand::PlanRemoval(
                    self.root.to_string_lossy().into(),
                )),
                "Looking through the worktree…",
            ),
            (LandStep::Remove(removal), _) => (
                repository_command(RepositoryCommand::Remove(removal)),
                "Stopping its panes and removing it…",
            ),
            (LandStep::PromptAgent(text), Some(pane)) => {
                cx.cue(&[pane], What::Text(text), OnAnswer::ShowError);
                return Reaction::CloseAllAndRun(crate::ui::command::UiCommand::ShowPane(pane));
            }
            _ => return Reaction::Close,
        };
        self.pane_state = cx.model.pane(self.pane).map(|pane| pane.info.state);
        self.last_step = step;
        self.form.progress_text = progress;
        self.form.state = FormState::Waiting(cx.send(command));
        Reaction::Stay
    }

    fn press(&mut self, button: usize, cx: &mut Context) -> Reaction {
        match self
            .button_steps
            .get(button)
            .cloned()
            .unwrap_or(LandStep::Close)
        {
            LandStep::Close => Reaction::Close,
            _ if self.form.is_waiting() => Reaction::Stay,
            step => self.run_step(step, cx),
        }
    }

    /// Sets the dialog's title and buttons. `last` labels a final button that closes the dialog.
    fn set_buttons(
        &mut self,
        title: String,
        mut button_steps: Vec<(&'static str, LandStep)>,
        last: &'static str,
    ) {
        self.form.title = title;
        self.form.buttons = button_steps
            .iter()
            .map(|step| (MenuKey::Accept, step.0))
            .chain([(MenuKey::Close, last)])
            .collect();
        button_steps.push((last, LandStep::Close));
        self.button_steps = button_steps.into_iter().map(|step| step.1).collect();
        self.form.focus_on(0);
    }

    /// Shows the buttons that apply to a landing plan.
    fn offer_landing(&mut self, landing: &Landing) {
        let Landing { branch, base, .. } = landing;
        let mut button_steps = Vec::new();
        if !landing.uncommitted.is_empty() {
            button_steps.push(("Ask it to commit", LandStep::PromptAgent(format!("Commit the work that belongs to this task on {branch}, and delete any scratch files that you made. Do not push."))));
        } else if !landing.conflicts.is_empty() {
            let files = summarize_names(&landing.conflicts);
            button_steps.push(("Ask it to resolve", LandStep::PromptAgent(format!("Merge {base} into {branch} here, and resolve the conflicts in {files}. Keep what both sides meant, run the tests, and commit."))));
        } else if landing.obstacle.is_none() {
            button_steps.extend(
                [("Merge", false), ("Squash", true)]
                    .map(|(label, squash)| (label, LandStep::Land(LandCommand::Merge { squash }))),
            );
        } else if !landing.is_landed {
            button_steps.push(("Look again", LandStep::Land(LandCommand::Plan)));
        }
        if landing.remote.is_some() && landing.uncommitted.is_empty() && !landing.is_landed {
            button_steps.push(("Pull request", LandStep::Land(LandCommand::Push)));
        }
        button_steps.push(("Clean up…", LandStep::PlanRemoval));
        self.set_buttons(format!("Land {branch} in {base}"), button_steps, "Close");
    }

    /// Builds the dialog's text for a landing plan: its commits, obstacles and pull request.
    fn describe_landing(&self, landing: &Landing, pane: Option<&PaneDetails>) -> String {
        let pull = pane.and_then(|pane| pane.info.pull_request.as_ref());
        let mut lines = vec![format!(
            "{} ahead of {}, {} behind",
            pluralize(landing.ahead as usize, "commit"),
            landing.base,
            landing.behind
        )];
        lines.extend(
            landing
                .commits
                .iter()
                .take(MAX_SHOWN_COMMITS)
                .map(|subject| format!("  • {subject}")),
        );
        if landing.commits.len() > MAX_SHOWN_COMMITS {
            lines.push("  …".to_owned());
        }
        lines.push(String::new());
        lines.push(match &landing.obstacle {
            None => "✓ No conflicts".to_owned(),
            Some(why) if landing.is_landed && landing.uncommitted.is_empty() => format!("✓ {why}"),
            Some(why) => format!("▲ {why}"),
        });
        if !landing.conflicts.is_empty()
            && !landing
                .obstacle
                .as_ref()
                .is_some_and(|why| why.contains(" conflicts with "))
        {
            lines.push(format!(
                "▲ It also conflicts with {} in {}",
                landing.base,
                summarize_names(&landing.conflicts)
            ));
        }
        let unsent = pane.map(|pane| {
            [
                (pane.review.notes.len(), "note"),
                (pane.review.findings.iter().len(), "review"),
                (pane.info.queue.len(), "cue"),
            ]
        });
        lines.extend(unsent.into_iter().flatten().filter(|kind| kind.0 > 0).map(
            |(number, what)| format!("▲ The agent has yet to get {}", pluralize(number, what)),
        ));
        lines.extend(pull.map(|pull| format!("Pull request {}\n{}", pull.summary(), pull.url)));
        lines.extend(
            pull.and_then(|pull| pull.unknown.as_ref())
                .map(|why| format!("▲ CI is unknown: {why}")),
        );
        lines.join("\n")
    }

    /// Shows what removing the worktree would delete, and asks for confirmation.
    fn offer_removal(&mut self, removal: &Removal, model: &Model) {
        let mut lines = Vec::from_iter(self.merge_summary.iter().map(|done| format!("✓ {done}\n")));
        if !removal.panes.is_empty() {
            lines.push(format!("Stops {}", removal.panes.join(", ")));
        }
        lines.push(format!("Deletes {}", model.short_path(&removal.path)));
        lines.extend(
            removal
                .branch
                .iter()
                .map(|branch| match removal.deletes_branch {
                    true => format!("Deletes the branch {branch}, which is merged"),
                    false => format!("Keeps the branch {branch}"),
                }),
        );
        if self
            .merge_summary
            .as_ref()
            .is_some_and(|done| done.starts_with("Squashed"))
        {
            lines.push("\nMore work on a squashed branch conflicts with its squash. Start a new one for that.".into());
        }
        let losses = removal.losses();
        for (what, names) in &losses {
            lines.push(format!("\n▲ You would lose {what}:"));
            lines.extend(
                names
                    .iter()
                    .take(MAX_SHOWN_LOSSES)
                    .map(|name| format!("  {name}")),
            );
            lines.extend(
                names
                    .len()
                    .checked_sub(MAX_SHOWN_LOSSES + 1)
                    .map(|more| format!("  and {} more", more + 1)),
            );
        }
        self.form.body = lines.join("\n");
        let verb = if losses.is_empty() {
            "Remove"
        } else {
            "Remove and lose these"
        };
        self.set_buttons(
            "Clean up the worktree?".into(),
            vec![(verb, LandStep::Remove(Box::new(removal.clone())))],
            "Keep",
        );
        // If anything would be lost, focus Keep, so that an Enter meant for the previous step does
        // no harm.
        self.form.focus_on(usize::from(!losses.is_empty()));
    }
}

impl Component for LandDialog {
    fn update(&mut self, cx: &mut Context) {
        // The pane's state can block or unblock a landing, so plan again when it changes.
        let state = cx.model.pane(self.pane).map(|pane| pane.info.state);
        if self.landing.is_some()
            && matches!(self.form.state, FormState::Editing)
            && self.pane_state != state
        {
            self.run_step(LandStep::Land(LandCommand::Plan), cx);
        }
        if let Some(landing) = &self.landing {
            self.form.body = self.describe_landing(landing, cx.model.pane(self.pane));
        }
    }

    fn draw(&self, p: &mut Painter, ui: &Ui, model: &Model) -> ScrollState {
        self.form.draw(p, ui, model)
    }

    fn store_layout(&mut self, frame_layout: &FrameLayout) {
        self.form.store_layout(frame_layout);
    }

    fn key(&mut self, name: Option<MenuKey>, key: Option<&Key>, cx: &mut Context) -> Reaction {
        match name {
            Some(MenuKey::Accept) if self.form.is_waiting() => Reaction::Stay,
            Some(MenuKey::Accept) => self.press(self.form.focus, cx),
            _ => self.form.key(name, key, cx),
        }
    }

    fn click(&mut self, part: ComponentPart, _at: Position, cx: &mut Context) -> Reaction {
        match part {
            ComponentPart::FormButton(button) => self.press(button, cx),
            _ => Reaction::Stay,
        }
    }

    fn wheel(&mut self, lines_down: isize, model: &Model) {
        self.form.wheel(lines_down, model);
    }

    fn awaits_answer(&self, id: RequestId) -> bool {
        self.form.awaits_answer(id)
    }

    fn answer(
        &mut self,
        _id: RequestId,
        result: &Result<Answer, Fault>,
        cx: &mut Context,
    ) -> Reaction {
        self.form.state = FormState::Editing;
        match (result, &self.last_step) {
            (Err(fault), last_step) => {
                match last_step {
                    LandStep::Remove(_) => self.set_buttons(
                        "The worktree is kept".into(),
                        vec![("Look again", LandStep::PlanRemoval)],
                        "Close",
                    ),
                    LandStep::Land(LandCommand::Plan) => self.set_buttons(
                        "Land".into(),
                        vec![("Clean up…", LandStep::PlanRemoval)],
                        "Close",
                    ),
                    _ => {}
                }
                self.form.state = FormState::Refused(fault.to_string());
            }
            (Ok(Answer::Landing(landing)), _) => {
                self.offer_landing(landing);
                self.landing = Some(landing.clone());
            }
            (Ok(Answer::Removal(removal)), _) => {
                self.landing = None;
                self.offer_removal(removal, cx.model);
            }
            (Ok(Answer::Text(done)), LandStep::Land(LandCommand::Merge { .. })) => {
                self.merge_summary = Some(done.clone());
                self.landing = None;
                self.form.body = format!("✓ {done}");
                self.set_buttons("Landed".into(), Vec::new(), "Close");
                return self.run_step(LandStep::PlanRemoval, cx);
            }
            (Ok(Answer::Text(done)), LandStep::Remove(_)) => {
                cx.show_message(done);
                return Reaction::CloseAllAndRun(crate::ui::command::UiCommand::Nothing);
            }
            _ => {}
        }
        Reaction::Stay
    }
}
