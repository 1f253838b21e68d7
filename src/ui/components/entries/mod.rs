//! Builds the entries of each kind of list.

mod cues;
mod locations;
mod pane_lists;
mod steps;

use std::collections::BTreeSet;

use self::steps::labelled;
use super::entry::{ListEntry, move_to_front};
use crate::persist::{Axis, Prefs};
use crate::protocol::{PaneDetails, PaneId};
use crate::ui::command::UiCommand;
use crate::ui::text::{ellipsize, pluralize};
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
    /// Why a pane is held, and the ways in which it can carry on.
    Steps,
    /// Picks when an agent is restarted.
    Restart,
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
    /// The keys that do something now.
    Help,
    AllKeys,
    Worktrees,
    Hosts,
    /// Picks the agent that reviews a pane's changes or gets its last reply, or opens the findings.
    AskAgent,
    /// The part of `AskAgent` that sends a reply, for a reply that was chosen in Turns.
    ForwardReply,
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
                | Self::Steps
                | Self::Restart
                | Self::AskAgent
        )
    }

    /// Whether an entry chosen from this list is added to the recently used entries.
    pub fn tracks_recent(self) -> bool {
        matches!(self, Self::Palette | Self::Commands | Self::Prompts)
    }

    pub fn box_width(self) -> u16 {
        match self {
            Self::PaneMenu | Self::Restart => 48,
            Self::Help | Self::AllKeys => 56,
            Self::GoToPane
            | Self::Split(_)
            | Self::Marks
            | Self::Themes
            | Self::ForwardReply
            | Self::Steps
            | Self::AskAgent => 62,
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
    /// The reply that the list offers to send to another agent. Empty if there is none.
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
            ListKind::AskAgent => format!("Another agent for {name}"),
            ListKind::Steps => format!("Carry on with {name}"),
            ListKind::Restart => format!("Restart {name}"),
            ListKind::Help | ListKind::AllKeys => format!(
                "Keys: {} first, or twice to pass it on",
                self.model.config.leader
            ),
        }
    }

    /// Returns the paragraph above the entries: the whole reason for which the pane is held.
    pub fn intro(&self, kind: ListKind) -> Option<String> {
        let pane = self.pane?;
        let first_wait = || {
            let cue = pane.waiting_cue()?;
            Some(format!("{} {}", ellipsize(&cue.text, 40), cue.detail))
        };
        match kind {
            ListKind::Steps => pane.held_reason().or_else(first_wait),
            ListKind::Queue => pane.held_reason(),
            _ => None,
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
            ListKind::ForwardReply => self.or_new_agent(self.forward_targets("")),
            ListKind::AskAgent => self.or_new_agent(self.requests_to_agents()),
            ListKind::Steps => self.steps_and_details(),
            ListKind::Restart => self.restarts(),
            ListKind::Help => self.help(),
            ListKind::AllKeys => self.all_keys(),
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

    /// Returns an entry for each of `actions` that applies now.
    fn action_entries(&self, section: &'static str, actions: &[Action]) -> Vec<ListEntry> {
        let possible = actions
            .iter()
            .filter(|action| action.applies(self.ui, self.model, self.pane));
        possible
            .map(|&action| self.action_entry(section, action))
            .collect()
    }

    fn palette(&self, targets: &[PaneId]) -> Vec<ListEntry> {
        let mut entries = self.steps("Now");
        entries.extend(self.findings_entry("Now"));
        if self.model.problems_for(self.pane).next().is_some() {
            entries.push(labelled(
                "Now",
                "Show config problems",
                UiCommand::OpenProblems,
            ));
        }
        let mut commands = self.commands(targets);
        for (action, ..) in Action::BUTTONS {
            if !action.applies(self.ui, self.model, self.pane) {
                let key = self.action_entry("", action).key;
                commands.retain(|entry| entry.key != key);
            }
        }
        entries.extend(commands);
        entries.extend(self.prompts(targets));
        entries.extend(self.panes("Panes", UiCommand::ShowPane, |_| self.model.panes.len() > 1));
        let listed = |action: &&Action| {
            action.button().is_none() && !matches!(action, Action::Palette | Action::CarryOn)
        };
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
        entries.extend(self.pause_entry("cuebar"));
        entries.extend(self.cancel_all_entry("cuebar"));
        entries.extend(self.discard_held_entry("cuebar"));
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

    /// Returns the actions that apply now, and an entry that leads to all the others.
    fn help(&self) -> Vec<ListEntry> {
        let mut entries = self.leader_keys(|action| action.applies(self.ui, self.model, self.pane));
        entries.push(labelled(
            "More",
            "Every key, also of menus and views…",
            UiCommand::OpenAllKeys,
        ));
        entries
    }

    /// Returns the wanted actions and the custom commands, each with the key that follows the leader.
    fn leader_keys(&self, is_wanted: impl Fn(Action) -> bool) -> Vec<ListEntry> {
        let config = self.model.config;
        let keyed = |action: Action| {
            self.action_entry(action.group(), action)
                .tag(action.key(config).unwrap_or_default())
        };
        let actions = Action::ALL
            .iter()
            .copied()
            .filter(|action| is_wanted(*action));
        let mut entries: Vec<_> = actions.map(keyed).collect();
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
        entries
    }

    fn all_keys(&self) -> Vec<ListEntry> {
        let config = self.model.config;
        let mut entries = self.leader_keys(|_| true);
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
