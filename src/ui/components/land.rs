//! The dialog that lands a branch, and then cleans up after it.

use std::path::PathBuf;

use ratatui::layout::Position;

use super::form::FormState;
use super::{Component, Form, Reaction};
use crate::protocol::{
    Answer, Command, Fault, LandCommand, Landing, PaneCommand, PaneDetails, PaneId, Removal,
    RepositoryCommand, RequestId, What, some_of,
};
use crate::term::Key;
use crate::ui::command::Part;
use crate::ui::context::Context;
use crate::ui::effect::to_pane;
use crate::ui::keys::MenuKey;
use crate::ui::paint::{Drawn, Painter, Scroll};
use crate::ui::requests::Sequel;
use crate::ui::text::count;
use crate::ui::{Model, Ui};

const SHOWN_COMMITS: usize = 5;
const SHOWN_LOSSES: usize = 200;

#[derive(Clone)]
enum Choice {
    Land(LandCommand),
    Tell(String),
    PlanRemoval,
    Remove(Box<Removal>),
    Close,
}

pub struct Land {
    form: Form,
    /// `None` for a worktree that is only to be removed.
    pane: Option<PaneId>,
    host: Option<String>,
    root: PathBuf,
    landing: Option<Box<Landing>>,
    /// The pane's state when the last command was sent.
    state: Option<crate::protocol::State>,
    /// What each of the form's buttons does, and which was chosen last.
    choices: Vec<Choice>,
    chosen: Choice,
    /// What has been done so far.
    done: Option<String>,
}

impl Land {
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
            state: None,
            choices: vec![Choice::Close],
            chosen: Choice::Close,
            done: None,
        };
        land.choose(
            pane.map_or(Choice::PlanRemoval, |_| Choice::Land(LandCommand::Plan)),
            cx,
        );
        cx.open(land);
    }

    fn choose(&mut self, choice: Choice, cx: &mut Context) -> Reaction {
        let about =
            |command| Command::Repository(self.root.clone(), command).on(self.host.as_ref());
        let (command, progress) = match (choice.clone(), self.pane) {
            (Choice::Land(command @ LandCommand::Plan), Some(pane)) => (
                to_pane(pane, PaneCommand::Land(command)),
                "Comparing with the base…",
            ),
            (Choice::Land(command @ LandCommand::Push), Some(pane)) => {
                (to_pane(pane, PaneCommand::Land(command)), "Pushing…")
            }
            (Choice::Land(command), Some(pane)) => {
                (to_pane(pane, PaneCommand::Land(command)), "Merging…")
            }
            (Choice::PlanRemoval, _) => (
                about(RepositoryCommand::PlanRemoval(
                    self.root.to_string_lossy().into(),
                )),
                "Looking through the worktree…",
            ),
            (Choice::Remove(removal), _) => (
                about(RepositoryCommand::Remove(removal)),
                "Stopping its panes and removing it…",
            ),
            (Choice::Tell(text), Some(pane)) => {
                cx.cue(&[pane], What::Text(text), Sequel::None);
                return Reaction::Finish(crate::ui::command::UiCommand::Show(pane));
            }
            _ => return Reaction::Close,
        };
        self.state = cx.model.pane(self.pane).map(|pane| pane.info.state);
        self.chosen = choice;
        self.form.progress = progress;
        self.form.state = FormState::Waiting(cx.send(command));
        Reaction::Stay
    }

    fn press(&mut self, button: usize, cx: &mut Context) -> Reaction {
        match self.choices.get(button).cloned().unwrap_or(Choice::Close) {
            Choice::Close => Reaction::Close,
            _ if self.form.is_waiting() => Reaction::Stay,
            choice => self.choose(choice, cx),
        }
    }

    fn offer(
        &mut self,
        title: String,
        mut choices: Vec<(&'static str, Choice)>,
        last: &'static str,
    ) {
        self.form.title = title;
        self.form.buttons = choices
            .iter()
            .map(|choice| (MenuKey::Accept, choice.0))
            .chain([(MenuKey::Close, last)])
            .collect();
        choices.push((last, Choice::Close));
        self.choices = choices.into_iter().map(|choice| choice.1).collect();
        self.form.focus_on(0);
    }

    fn offer_landing(&mut self, landing: &Landing) {
        let Landing { branch, base, .. } = landing;
        let mut choices = Vec::new();
        if !landing.uncommitted.is_empty() {
            choices.push(("Ask it to commit", Choice::Tell(format!("Commit the work that belongs to this task on {branch}, and delete any scratch files that you made. Do not push."))));
        } else if !landing.conflicts.is_empty() {
            let files = some_of(&landing.conflicts);
            choices.push(("Ask it to resolve", Choice::Tell(format!("Merge {base} into {branch} here, and resolve the conflicts in {files}. Keep what both sides meant, run the tests, and commit."))));
        } else if landing.obstacle.is_none() {
            choices.extend(
                [("Merge", false), ("Squash", true)]
                    .map(|(label, squash)| (label, Choice::Land(LandCommand::Merge { squash }))),
            );
        } else if !landing.is_landed {
            choices.push(("Look again", Choice::Land(LandCommand::Plan)));
        }
        if landing.remote.is_some() && landing.uncommitted.is_empty() && !landing.is_landed {
            choices.push(("Pull request", Choice::Land(LandCommand::Push)));
        }
        choices.push(("Clean up…", Choice::PlanRemoval));
        self.offer(format!("Land {branch} in {base}"), choices, "Close");
    }

    fn describe_landing(&self, landing: &Landing, pane: Option<&PaneDetails>) -> String {
        let pull = pane.and_then(|pane| pane.info.pull_request.as_ref());
        let mut lines = vec![format!(
            "{} ahead of {}, {} behind",
            count(landing.ahead as usize, "commit"),
            landing.base,
            landing.behind
        )];
        lines.extend(
            landing
                .commits
                .iter()
                .take(SHOWN_COMMITS)
                .map(|subject| format!("  • {subject}")),
        );
        lines.extend((landing.commits.len() > SHOWN_COMMITS).then(|| "  …".to_owned()));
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
                some_of(&landing.conflicts)
            ));
        }
        let unsent = pane.map(|pane| {
            [
                (pane.review.notes.len(), "note"),
                (pane.review.findings.iter().len(), "review"),
                (pane.info.queue.len(), "cue"),
            ]
        });
        lines.extend(
            unsent
                .into_iter()
                .flatten()
                .filter(|kind| kind.0 > 0)
                .map(|(number, what)| {
                    format!("▲ The agent has yet to get {}", count(number, what))
                }),
        );
        lines.extend(pull.map(|pull| format!("Pull request {}\n{}", pull.summary(), pull.url)));
        lines.extend(
            pull.and_then(|pull| pull.unknown.as_ref())
                .map(|why| format!("▲ CI is unknown: {why}")),
        );
        lines.join("\n")
    }

    fn offer_removal(&mut self, removal: &Removal, model: &Model) {
        let mut lines = Vec::from_iter(self.done.iter().map(|done| format!("✓ {done}\n")));
        lines.extend(
            (!removal.panes.is_empty()).then(|| format!("Stops {}", removal.panes.join(", "))),
        );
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
            .done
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
                    .take(SHOWN_LOSSES)
                    .map(|name| format!("  {name}")),
            );
            lines.extend(
                names
                    .len()
                    .checked_sub(SHOWN_LOSSES + 1)
                    .map(|more| format!("  and {} more", more + 1)),
            );
        }
        self.form.body = lines.join("\n");
        let verb = if losses.is_empty() {
            "Remove"
        } else {
            "Remove and lose these"
        };
        self.offer(
            "Clean up the worktree?".into(),
            vec![(verb, Choice::Remove(Box::new(removal.clone())))],
            "Keep",
        );
        // An Enter that was meant for the step before must lose nothing.
        self.form.focus_on(usize::from(!losses.is_empty()));
    }
}

impl Component for Land {
    fn update(&mut self, cx: &mut Context) {
        // What stands in the way of landing changes with the pane's state.
        let state = cx.model.pane(self.pane).map(|pane| pane.info.state);
        if self.landing.is_some()
            && matches!(self.form.state, FormState::Editing)
            && self.state != state
        {
            self.choose(Choice::Land(LandCommand::Plan), cx);
        }
        if let Some(landing) = &self.landing {
            self.form.body = self.describe_landing(landing, cx.model.pane(self.pane));
        }
    }

    fn draw(&self, p: &mut Painter, ui: &Ui, model: &Model) -> Scroll {
        self.form.draw(p, ui, model)
    }

    fn present(&mut self, drawn: &Drawn) {
        self.form.present(drawn);
    }

    fn key(&mut self, name: Option<MenuKey>, key: Option<&Key>, cx: &mut Context) -> Reaction {
        match name {
            Some(MenuKey::Accept) if self.form.is_waiting() => Reaction::Stay,
            Some(MenuKey::Accept) => self.press(self.form.focus, cx),
            _ => self.form.key(name, key, cx),
        }
    }

    fn click(&mut self, part: Part, _at: Position, cx: &mut Context) -> Reaction {
        match part {
            Part::FormButton(button) => self.press(button, cx),
            _ => Reaction::Stay,
        }
    }

    fn wheel(&mut self, lines_down: isize, model: &Model) {
        self.form.wheel(lines_down, model);
    }

    fn awaits(&self, id: RequestId) -> bool {
        self.form.awaits(id)
    }

    fn answer(
        &mut self,
        _id: RequestId,
        result: &Result<Answer, Fault>,
        cx: &mut Context,
    ) -> Reaction {
        self.form.state = FormState::Editing;
        match (result, &self.chosen) {
            (Err(fault), chosen) => {
                match chosen {
                    Choice::Remove(_) => self.offer(
                        "The worktree is kept".into(),
                        vec![("Look again", Choice::PlanRemoval)],
                        "Close",
                    ),
                    Choice::Land(LandCommand::Plan) => self.offer(
                        "Land".into(),
                        vec![("Clean up…", Choice::PlanRemoval)],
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
            (Ok(Answer::Text(done)), Choice::Land(LandCommand::Merge { .. })) => {
                self.done = Some(done.clone());
                self.landing = None;
                self.form.body = format!("✓ {done}");
                self.offer("Landed".into(), Vec::new(), "Close");
                return self.choose(Choice::PlanRemoval, cx);
            }
            (Ok(Answer::Text(done)), Choice::Remove(_)) => {
                cx.tell(done);
                return Reaction::Finish(crate::ui::command::UiCommand::Nothing);
            }
            _ => {}
        }
        Reaction::Stay
    }
}
