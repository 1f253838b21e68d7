//! The entries about panes.

use super::ListContents;
use crate::config::Role;
use crate::persist::Axis;
use crate::protocol::{Command, PaneCommand, PaneDetails, PaneId, PaneRef, Reviewer};
use crate::ui::Action;
use crate::ui::command::UiCommand;
use crate::ui::components::entry::Entry;
use crate::ui::effect::to_pane;
use crate::ui::keys::MenuKey;
use crate::ui::text::count;

const PANE_MENU: &[Action] = &[
    Action::Rename,
    Action::Queue,
    Action::Turns,
    Action::Changes,
    Action::ReviewWith,
    Action::Land,
    Action::Shell,
    Action::Fork,
    Action::Search,
    Action::History,
    Action::SplitRight,
    Action::SplitDown,
    Action::Zoom,
    Action::CloseSplit,
    Action::MoveUp,
    Action::MoveDown,
    Action::Mark,
    Action::Continue,
    Action::Restart,
    Action::RestartWhenIdle,
    Action::RemoveWorktree,
    Action::Stop,
    Action::NewAgent,
    Action::Palette,
];

impl ListContents<'_, '_> {
    pub(super) fn panes(
        &self,
        section: &'static str,
        ui_command: impl Fn(PaneId) -> UiCommand,
        wanted: impl Fn(&PaneDetails) -> bool,
    ) -> Vec<Entry> {
        let config = self.model.config;
        let keys = config.keys.keys(Action::GoToPane.name());
        let panes = self
            .model
            .listed()
            .into_iter()
            .enumerate()
            .filter(|(_, pane)| wanted(pane));
        let entries = panes.map(|(number, pane)| {
            let (shape, word, role) = pane.badge();
            let entry = Entry::new(
                section,
                format!("pane:{}", pane.id.0),
                &pane.info.name,
                ui_command(pane.id),
            );
            let key = keys
                .get(number)
                .filter(|_| matches!(entry.ui_command, UiCommand::Show(_)));
            Entry {
                mark: Some((shape, role)),
                ..entry
            }
            .detail(format!(
                "{word} · {}",
                self.model.short_path(&pane.info.cwd)
            ))
            .tag(key.map_or(String::new(), |key| format!("{} {key}", config.leader)))
        });
        entries.collect()
    }

    pub(super) fn pane_menu(&self) -> Vec<Entry> {
        self.actions("", PANE_MENU)
    }

    pub(super) fn split(&self, axis: Axis) -> Vec<Entry> {
        let hidden = |pane: &PaneDetails| !self.ui.arrangement.shows(pane.id);
        let mut entries = self.panes("", |pane| UiCommand::Split(axis, Some(pane)), hidden);
        let new = Entry::new(
            "",
            "new",
            Action::NewAgent.title(),
            UiCommand::Split(axis, None),
        );
        entries.push(Entry {
            mark: Some(("+", Role::Accent)),
            ..new
        });
        entries
    }

    fn is_another_agent(&self, pane: &PaneDetails) -> bool {
        pane.is_running_agent() && self.pane.is_some_and(|own| own.id != pane.id)
    }

    /// The text opens in the composer, so that the person can say what it is for.
    pub(super) fn hand_on(&self) -> Vec<Entry> {
        let write = |pane| UiCommand::Rewrite {
            panes: vec![pane],
            text: self.text.to_owned(),
            saved_as: None,
        };
        let entries = self.panes("", write, |pane| self.is_another_agent(pane));
        if entries.is_empty() {
            return self.actions("No other agent runs", &[Action::NewAgent]);
        }
        entries
    }

    pub(super) fn reviewers(&self) -> Vec<Entry> {
        let Some(own) = self.pane else {
            return Vec::new();
        };
        let review = |reviewer| UiCommand::Send(to_pane(own.id, PaneCommand::ReviewWith(reviewer)));
        let can_review = |pane: &PaneDetails| {
            self.is_another_agent(pane) && pane.has_turns && pane.info.host == own.info.host
        };
        let mut entries = self.panes(
            "An open agent",
            |pane| review(Reviewer::Pane(PaneRef::Id(pane))),
            can_review,
        );
        // The last of the programs is the person's shell.
        let agents = self.ui.programs.iter().rev().skip(1).rev();
        entries.extend(agents.map(|program| {
            Entry::new(
                "A new one",
                &program.title,
                &program.title,
                review(Reviewer::New(program.command_on(own.info.host.as_ref()))),
            )
        }));
        entries
    }

    pub(super) fn restorable(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        let mut ticked = Vec::new();
        for pane in self.model.restorable {
            // A superseded pane starts unticked, and any other ticked.
            let mark = if pane.superseded == self.toggled.contains(&pane.id) {
                ticked.push(PaneRef::Id(pane.id));
                ("☑", Role::Accent)
            } else {
                ("☐", Role::Muted)
            };
            let mut facts = vec![self.model.short_path(&pane.cwd), pane.command.join(" ")];
            if pane.queued > 0 {
                facts.insert(0, format!("{} cued", pane.queued));
            }
            let forget = UiCommand::Send(Command::Forget(vec![PaneRef::Id(pane.id)])).confirmed(
format!("Forget {}?", pane.name),
"It will not be offered again, and its queued cues are dropped. No file is deleted.".to_owned(),
"Forget");
            let entry = Entry::new(
                "",
                format!("earlier:{}", pane.id.0),
                &pane.name,
                UiCommand::Tick(pane.id),
            )
            .detail(facts.join(" · "))
            .tag(if pane.stopped {
                "stopped"
            } else if pane.superseded {
                "older"
            } else {
                ""
            })
            .tool(MenuKey::Remove, "Forget", forget);
            entries.push(Entry {
                mark: Some(mark),
                ..entry
            });
        }
        if !ticked.is_empty() {
            let label = format!("Restore {}", count(ticked.len(), "ticked pane"));
            entries.push(Entry::new(
                "Then",
                "restore",
                label,
                UiCommand::Send(Command::Restore(ticked)),
            ));
        }
        entries.extend(self.actions("Then", &[Action::ForgetRestorable]));
        entries
    }

    pub(super) fn marks(&self) -> Vec<Entry> {
        let marked = &self.ui.marked;
        let panes = self.panes(
            "",
            |pane| UiCommand::Act(Action::Mark, Some(pane)),
            |_| true,
        );
        let ticked = panes
            .into_iter()
            .zip(self.model.listed())
            .map(|(entry, pane)| {
                let mark = if marked.contains(&pane.id) {
                    ("☑", Role::Accent)
                } else {
                    ("☐", Role::Muted)
                };
                Entry {
                    mark: Some(mark),
                    ..entry.staying()
                }
            });
        let mut entries: Vec<_> = ticked.collect();
        entries.push(Entry::new("Then", "all", "Mark all", UiCommand::MarkAll).staying());
        if !marked.is_empty() {
            let label = format!("Broadcast to {}…", count(marked.len(), "pane"));
            entries.push(Entry::new("Then", "next", label, UiCommand::BroadcastTo));
        }
        entries
    }
}
