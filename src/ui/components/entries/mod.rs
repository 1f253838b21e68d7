//! Builds the entries of each kind of list.

mod cues;
mod locations;
mod pane_lists;

use std::collections::BTreeSet;

use super::entry::{ListEntry, move_to_front};
use crate::persist::{Axis, Prefs};
use crate::protocol::{PaneDetails, PaneId};
use crate::ui::command::UiCommand;
use crate::ui::text::pluralize;
use crate::ui::{Action, Model, Ui};

/// What a list is for, which decides its title and its entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListKind {
    /// Searches all commands, prompts, panes and actions.
    Palette,
    /// The bar's buttons, custom commands, and the agent's commands and skills.
    Commands,
    /// Saved and configured prompts.
    Prompts,
    /// A pane's queued cues and receipts.
    Queue,
    /// The actions for one pane.
    PaneMenu,
    GoToPane,
    /// Picks the pane to show in a new split.
    Split(Axis),
    /// Picks the panes for a broadcast.
    Marks,
    /// Picks the ended panes to restore.
    Restore,
    /// The commands and prompts that can be sent to all marked panes.
    Broadcast,
    Themes,
    Help,
    Worktrees,
    Hosts,
    /// Picks the agent that receives another agent's reply.
    ForwardReply,
    /// Picks the agent that reviews a pane's changes.
    Reviewers,
}

impl ListKind {
    pub fn has_search(self) -> bool {
        !matches!(
            self,
            Self::Queue
                | Self::PaneMenu
                | Self::Marks
                | Self::Restore
                | Self::Themes
                | Self::Hosts
                | Self::Reviewers
        )
    }

    /// Whether an entry chosen from this list is added to the recently used entries.
    pub fn tracks_recent(self) -> bool {
        matches!(self, Self::Palette | Self::Commands | Self::Prompts)
    }

    pub fn box_width(self) -> u16 {
        match self {
            Self::PaneMenu => 48,
            Self::Help => 56,
            Self::GoToPane
            | Self::Split(_)
            | Self::Marks
            | Self::Themes
            | Self::ForwardReply
            | Self::Reviewers => 62,
            _ => 78,
        }
    }

    /// Whether the list shows the selected entry's full text below its rows.
    pub fn has_preview(self) -> bool {
        matches!(
            self,
            Self::Commands | Self::Prompts | Self::Queue | Self::Broadcast | Self::Hosts
        )
    }
}

/// The data from which a list's entries are built.
pub struct ListContents<'a, 'w> {
    pub ui: &'a Ui,
    pub model: &'a Model<'w>,
    pub prefs: &'a Prefs,
    /// The pane that the list was opened for.
    pub pane: Option<&'w PaneDetails>,
    /// In the restore list, the panes whose tick the user has changed from its default.
    pub toggled_restorable: &'a BTreeSet<PaneId>,
    /// In a `ListKind::ForwardReply` list, the reply to send.
    pub forwarded_text: &'a str,
}

impl ListContents<'_, '_> {
    pub fn title(&self, kind: ListKind) -> String {
        let name = self.pane.map_or("", |pane| &pane.info.name);
        match kind {
            ListKind::Palette => "Palette".to_owned(),
            ListKind::Commands => format!("Commands for {name}"),
            ListKind::Prompts => format!("Prompts for {name}"),
            ListKind::Queue => format!("Queue of {name}"),
            ListKind::PaneMenu => name.to_owned(),
            ListKind::GoToPane => "Go to".to_owned(),
            ListKind::Split(Axis::SideBySide) => format!("Show beside {name}"),
            ListKind::Split(Axis::Stacked) => format!("Show under {name}"),
            ListKind::Marks => "Mark panes for a broadcast".to_owned(),
            ListKind::Broadcast => {
                format!("Broadcast to {}", pluralize(self.ui.marked.len(), "pane"))
            }
            ListKind::Restore => "Earlier panes".to_owned(),
            ListKind::Themes => "Theme".to_owned(),
            ListKind::Worktrees => "Worktrees".to_owned(),
            ListKind::Hosts => "Other machines".to_owned(),
            ListKind::ForwardReply => format!("Send the reply of {name} to"),
            ListKind::Reviewers => format!("Review the changes of {name} with"),
            ListKind::Help => format!(
                "Keys: {} first, or twice to pass it on",
                self.model.config.leader
            ),
        }
    }

    /// Returns the panes that receive a cue chosen from this kind of list.
    pub fn target_panes(&self, kind: ListKind) -> Vec<PaneId> {
        match kind {
            ListKind::Broadcast => self.ui.marked.iter().copied().collect(),
            _ => self.pane.iter().map(|pane| pane.id).collect(),
        }
    }

    pub fn entries(&self, kind: ListKind) -> Vec<ListEntry> {
        let targets = self.target_panes(kind);
        match kind {
            ListKind::Palette => self.palette(&targets),
            ListKind::Commands => self.pinnable_commands(&targets),
            ListKind::Prompts => self.prompt_library(&targets),
            ListKind::Queue => self.pane.map_or(Vec::new(), |pane| self.queue(pane)),
            ListKind::PaneMenu => self.pane_menu(),
            ListKind::GoToPane => self.panes("", UiCommand::ShowPane, |_| true),
            ListKind::Split(axis) => self.split(axis),
            ListKind::Marks => self.marks(),
            ListKind::Restore => self.restorable(),
            ListKind::Broadcast => self.broadcast(&targets),
            ListKind::Themes => self.themes(),
            ListKind::Worktrees => locations::worktrees(self),
            ListKind::Hosts => locations::hosts(self),
            ListKind::ForwardReply => self.forward_targets(),
            ListKind::Reviewers => self.reviewers(),
            ListKind::Help => self.help(),
        }
    }

    fn action_entry(&self, section: &'static str, action: Action) -> ListEntry {
        let ui_command = UiCommand::RunAction(action, self.pane.map(|pane| pane.id));
        ListEntry::new(
            section,
            format!("action:{}", action.name()),
            action.title(),
            ui_command,
        )
        .synonyms(format!("{} {}", action.name(), action.synonyms()))
        .tag(action.shortcut(self.model.config))
    }

    /// Returns an entry for each of `actions` that is available now.
    fn action_entries(&self, section: &'static str, actions: &[Action]) -> Vec<ListEntry> {
        let possible = actions.iter().filter(|action| {
            action
                .unavailable_reason(self.ui, self.model, self.pane)
                .is_none()
        });
        possible
            .map(|&action| self.action_entry(section, action))
            .collect()
    }

    fn palette(&self, targets: &[PaneId]) -> Vec<ListEntry> {
        let mut entries = self.commands(targets);
        entries.extend(self.prompts(targets));
        entries.extend(self.panes("Panes", UiCommand::ShowPane, |_| self.model.panes.len() > 1));
        let listed = |action: &&Action| action.button().is_none() && **action != Action::Palette;
        entries.extend(
            self.action_entries(
                "cuebar",
                &Action::ALL
                    .iter()
                    .filter(listed)
                    .copied()
                    .collect::<Vec<_>>(),
            ),
        );
        for entry in &mut entries {
            entry.buttons.clear();
        }
        move_to_front(&mut entries, &self.prefs.recent, "Recent");
        entries
    }

    fn themes(&self) -> Vec<ListEntry> {
        let config = self.model.config;
        let entries = config.themes.iter().map(|theme| {
            let in_use = theme.name == self.prefs.theme(config);
            ListEntry::new(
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

    fn help(&self) -> Vec<ListEntry> {
        let config = self.model.config;
        let keyed = |action: &Action| {
            self.action_entry(action.group(), *action)
                .tag(action.key(config).unwrap_or_default())
        };
        let mut entries: Vec<_> = Action::ALL.iter().map(keyed).collect();
        let custom = self
            .pane
            .into_iter()
            .flat_map(|pane| pane.custom_commands(config));
        entries.extend(custom.filter_map(|(command, cueable)| {
            let ui_command = UiCommand::QueueCue(self.target_panes(ListKind::Help), cueable);
            let entry = ListEntry::new(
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
                let entry = ListEntry::new(
                    section,
                    format!("{section}:{name}"),
                    name.replace('_', " "),
                    UiCommand::Nothing,
                );
                entry.tag(keys.join("  ")).keeping_list_open()
            }));
        }
        entries
    }
}
