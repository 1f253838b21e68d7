//! The entries about panes.

use super::Sources;
use crate::config::Role;
use crate::protocol::PaneId;
use crate::ui::intent::Intent;
use crate::ui::layout::Axis;
use crate::ui::menus::entry::Entry;
use crate::ui::text::count;
use crate::ui::{Action, PaneView};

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

impl Sources<'_, '_> {
    pub(super) fn panes(
        &self,
        section: &'static str,
        intent: impl Fn(PaneId) -> Intent,
        wanted: impl Fn(&PaneView) -> bool,
    ) -> Vec<Entry> {
        let config = self.world.config;
        let keys = config.keys.keys(Action::GoToPane.name());
        let panes = self
            .world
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
                intent(pane.id),
            );
            let key = keys
                .get(number)
                .filter(|_| matches!(entry.intent, Intent::Show(_)));
            Entry {
                mark: Some((shape, role)),
                ..entry
            }
            .detail(format!(
                "{word} · {}",
                self.world.short_path(&pane.info.cwd)
            ))
            .tag(key.map_or(String::new(), |key| format!("{} {key}", config.leader)))
        });
        entries.collect()
    }

    pub(super) fn pane_menu(&self) -> Vec<Entry> {
        self.actions("", &PANE_MENU)
    }

    pub(super) fn split(&self, axis: Axis) -> Vec<Entry> {
        let hidden = |pane: &PaneView| !self.ui.arrangement.shows(pane.id);
        let mut entries = self.panes("", |pane| Intent::Split(axis, Some(pane)), hidden);
        let new = Entry::new(
            "",
            "new",
            Action::NewAgent.title(),
            Intent::Split(axis, None),
        );
        entries.push(Entry {
            mark: Some(("+", Role::Accent)),
            ..new
        });
        entries
    }

    pub(super) fn marks(&self) -> Vec<Entry> {
        let marked = &self.ui.marked;
        let panes = self.panes("", |pane| Intent::Act(Action::Mark, Some(pane)), |_| true);
        let ticked = panes
            .into_iter()
            .zip(self.world.listed())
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
        entries.push(Entry::new("Then", "all", "Mark all", Intent::MarkAll).staying());
        if !marked.is_empty() {
            let label = format!("Broadcast to {}…", count(marked.len(), "pane"));
            entries.push(Entry::new("Then", "next", label, Intent::BroadcastTo));
        }
        entries
    }
}
