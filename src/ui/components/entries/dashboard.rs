//! The entries about panes.

use super::ListContents;
use crate::config::Role;
use crate::core::PaneState;
use crate::protocol::{Command, PaneId, PaneRef};
use crate::ui::Action;
use crate::ui::command::UiCommand;
use crate::ui::components::entry::Entry;
use crate::ui::keys::MenuKey;
use crate::ui::layout::Axis;
use crate::ui::text::count;

const PANE_MENU: [Action; 17] = [
    Action::Rename,
    Action::Queue,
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
        wanted: impl Fn(&PaneState) -> bool,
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
            let (shape, word, role) = pane.status();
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
        self.actions("", &PANE_MENU)
    }

    pub(super) fn split(&self, axis: Axis) -> Vec<Entry> {
        let hidden = |pane: &PaneState| !self.ui.arrangement.shows(pane.id);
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
            .tag(if pane.superseded { "older" } else { "" })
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
