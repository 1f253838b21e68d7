//! What each kind of list holds.

mod cues;
mod dashboard;
mod places;

use std::collections::BTreeSet;

use super::entry::{Entry, promote};
use crate::persist::{Axis, Prefs};
use crate::protocol::{PaneDetails, PaneId};
use crate::ui::command::UiCommand;
use crate::ui::text::count;
use crate::ui::{Action, Model, Ui};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListKind {
    Palette,
    Commands,
    Prompts,
    Queue,
    Pane,
    Panes,
    Split(Axis),
    Marks,
    Restore,
    Broadcast,
    Themes,
    Help,
    Worktrees,
    Hosts,
    HandOn,
    Reviewers,
}

impl ListKind {
    pub fn has_search(self) -> bool {
        !matches!(
            self,
            Self::Queue
                | Self::Pane
                | Self::Marks
                | Self::Restore
                | Self::Themes
                | Self::Hosts
                | Self::Reviewers
        )
    }

    /// Whether what is chosen from it counts as recent.
    pub fn is_remembered(self) -> bool {
        matches!(self, Self::Palette | Self::Commands | Self::Prompts)
    }

    pub fn columns(self) -> u16 {
        match self {
            Self::Pane => 48,
            Self::Help => 56,
            Self::Panes
            | Self::Split(_)
            | Self::Marks
            | Self::Themes
            | Self::HandOn
            | Self::Reviewers => 62,
            _ => 78,
        }
    }

    pub fn has_preview(self) -> bool {
        matches!(
            self,
            Self::Commands | Self::Prompts | Self::Queue | Self::Broadcast | Self::Hosts
        )
    }
}

/// Everything that entries are made from.
pub struct ListContents<'a, 'w> {
    pub ui: &'a Ui,
    pub model: &'a Model<'w>,
    pub prefs: &'a Prefs,
    pub pane: Option<&'w PaneDetails>,
    /// The earlier panes whose tick the person has changed.
    pub toggled: &'a BTreeSet<PaneId>,
    /// The text that is being handed on.
    pub text: &'a str,
}

impl ListContents<'_, '_> {
    pub fn title(&self, kind: ListKind) -> String {
        let name = self.pane.map_or("", |pane| &pane.info.name);
        match kind {
            ListKind::Palette => "Palette".to_owned(),
            ListKind::Commands => format!("Commands for {name}"),
            ListKind::Prompts => format!("Prompts for {name}"),
            ListKind::Queue => format!("Queue of {name}"),
            ListKind::Pane => name.to_owned(),
            ListKind::Panes => "Go to".to_owned(),
            ListKind::Split(Axis::SideBySide) => format!("Show beside {name}"),
            ListKind::Split(Axis::Stacked) => format!("Show under {name}"),
            ListKind::Marks => "Mark panes for a broadcast".to_owned(),
            ListKind::Broadcast => format!("Broadcast to {}", count(self.ui.marked.len(), "pane")),
            ListKind::Restore => "Earlier panes".to_owned(),
            ListKind::Themes => "Theme".to_owned(),
            ListKind::Worktrees => "Worktrees".to_owned(),
            ListKind::Hosts => "Other machines".to_owned(),
            ListKind::HandOn => format!("Send the reply of {name} to"),
            ListKind::Reviewers => format!("Review the changes of {name} with"),
            ListKind::Help => format!(
                "Keys: {} first, or twice to pass it on",
                self.model.config.leader
            ),
        }
    }

    /// The panes that a cue from this kind of list goes to.
    pub fn targets(&self, kind: ListKind) -> Vec<PaneId> {
        match kind {
            ListKind::Broadcast => self.ui.marked.iter().copied().collect(),
            _ => self.pane.iter().map(|pane| pane.id).collect(),
        }
    }

    pub fn entries(&self, kind: ListKind) -> Vec<Entry> {
        let targets = self.targets(kind);
        match kind {
            ListKind::Palette => self.palette(&targets),
            ListKind::Commands => self.pinnable_commands(&targets),
            ListKind::Prompts => self.library(&targets),
            ListKind::Queue => self.pane.map_or(Vec::new(), |pane| self.queue(pane)),
            ListKind::Pane => self.pane_menu(),
            ListKind::Panes => self.panes("", UiCommand::Show, |_| true),
            ListKind::Split(axis) => self.split(axis),
            ListKind::Marks => self.marks(),
            ListKind::Restore => self.restorable(),
            ListKind::Broadcast => self.broadcast(&targets),
            ListKind::Themes => self.themes(),
            ListKind::Worktrees => places::worktrees(self),
            ListKind::Hosts => places::hosts(self),
            ListKind::HandOn => self.hand_on(),
            ListKind::Reviewers => self.reviewers(),
            ListKind::Help => self.help(),
        }
    }

    fn action(&self, section: &'static str, action: Action) -> Entry {
        let ui_command = UiCommand::Act(action, self.pane.map(|pane| pane.id));
        Entry::new(
            section,
            format!("action:{}", action.name()),
            action.title(),
            ui_command,
        )
        .synonyms(format!("{} {}", action.name(), action.synonyms()))
        .tag(action.shortcut(self.model.config))
    }

    /// Those of `actions` that make sense at the moment.
    fn actions(&self, section: &'static str, actions: &[Action]) -> Vec<Entry> {
        let possible = actions
            .iter()
            .filter(|action| action.obstacle(self.ui, self.model, self.pane).is_none());
        possible
            .map(|&action| self.action(section, action))
            .collect()
    }

    fn palette(&self, targets: &[PaneId]) -> Vec<Entry> {
        let mut entries = self.commands(targets);
        entries.extend(self.prompts(targets));
        entries.extend(self.panes("Panes", UiCommand::Show, |_| self.model.panes.len() > 1));
        let listed = |action: &&Action| action.button().is_none() && **action != Action::Palette;
        entries.extend(
            self.actions(
                "cuebar",
                &Action::ALL
                    .iter()
                    .filter(listed)
                    .copied()
                    .collect::<Vec<_>>(),
            ),
        );
        for entry in &mut entries {
            entry.tools.clear();
        }
        promote(&mut entries, &self.prefs.recent, "Recent");
        entries
    }

    fn themes(&self) -> Vec<Entry> {
        let config = self.model.config;
        let entries = config.themes.iter().map(|theme| {
            let in_use = theme.name == self.prefs.theme(config);
            Entry::new(
                "",
                &theme.name,
                &theme.name,
                UiCommand::ChooseTheme(theme.name.clone()),
            )
            .detail(&theme.description)
            .tag(if in_use { "in use" } else { "" })
        });
        entries.collect()
    }

    fn help(&self) -> Vec<Entry> {
        let config = self.model.config;
        let keyed = |action: &Action| {
            self.action(action.group(), *action)
                .tag(action.key(config).unwrap_or_default())
        };
        let mut entries: Vec<_> = Action::ALL.iter().map(keyed).collect();
        let custom = self
            .pane
            .into_iter()
            .flat_map(|pane| pane.custom_commands(config));
        entries.extend(custom.filter_map(|(command, cueable)| {
            let ui_command = UiCommand::Run(self.targets(ListKind::Help), cueable);
            let entry = Entry::new(
                "Custom commands",
                format!("custom:{}", command.name),
                &command.name,
                ui_command,
            );
            Some(entry.tag(command.key?.to_string()))
        }));
        let tables = [
            ("In menus, with no leader", &config.menu_keys),
            ("While selecting text, with no leader", &config.history_keys),
            ("In Changes and Turns, with no leader", &config.view_keys),
        ];
        for (section, table) in tables {
            entries.extend(table.names().map(|name| {
                let keys: Vec<_> = table.keys(name).iter().map(ToString::to_string).collect();
                let entry = Entry::new(
                    section,
                    format!("{section}:{name}"),
                    name.replace('_', " "),
                    UiCommand::Nothing,
                );
                entry.tag(keys.join("  ")).staying()
            }));
        }
        entries
    }
}
