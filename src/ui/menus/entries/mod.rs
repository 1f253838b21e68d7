//! What each kind of list holds.

mod cues;
mod dashboard;

use super::entry::{Entry, promote};
use crate::protocol::PaneId;
use crate::ui::intent::Intent;
use crate::ui::layout::Axis;
use crate::ui::text::count;
use crate::ui::{Action, PaneView, Prefs, Ui, World};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Palette,
    Commands,
    Prompts,
    Queue,
    Pane,
    Panes,
    Split(Axis),
    Marks,
    Broadcast,
    Themes,
    Help,
}

impl Kind {
    pub fn has_search(self) -> bool {
        !matches!(self, Self::Queue | Self::Pane | Self::Marks | Self::Themes)
    }

    /// Whether what is chosen from it counts as recent.
    pub fn is_remembered(self) -> bool {
        matches!(self, Self::Palette | Self::Commands | Self::Prompts)
    }

    pub fn columns(self) -> u16 {
        match self {
            Self::Pane => 48,
            Self::Help => 56,
            Self::Panes | Self::Split(_) | Self::Marks | Self::Themes => 62,
            _ => 78,
        }
    }

    pub fn has_preview(self) -> bool {
        matches!(
            self,
            Self::Commands | Self::Prompts | Self::Queue | Self::Broadcast
        )
    }
}

/// Everything that entries are made from.
pub struct Sources<'a, 'w> {
    pub ui: &'a Ui,
    pub world: &'a World<'w>,
    pub prefs: &'a Prefs,
    pub pane: Option<&'w PaneView>,
}

impl Sources<'_, '_> {
    pub fn title(&self, kind: Kind) -> String {
        let name = self.pane.map_or("", |pane| &pane.info.name);
        match kind {
            Kind::Palette => "Palette".to_owned(),
            Kind::Commands => format!("Commands for {name}"),
            Kind::Prompts => format!("Prompts for {name}"),
            Kind::Queue => format!("Queue of {name}"),
            Kind::Pane => name.to_owned(),
            Kind::Panes => "Go to".to_owned(),
            Kind::Split(Axis::SideBySide) => format!("Show beside {name}"),
            Kind::Split(Axis::Stacked) => format!("Show under {name}"),
            Kind::Marks => "Mark panes for a broadcast".to_owned(),
            Kind::Broadcast => format!("Broadcast to {}", count(self.ui.marked.len(), "pane")),
            Kind::Themes => "Theme".to_owned(),
            Kind::Help => format!(
                "Keys: {} first, or twice to pass it on",
                self.world.config.leader
            ),
        }
    }

    /// The panes that a cue from this kind of list goes to.
    pub fn targets(&self, kind: Kind) -> Vec<PaneId> {
        match kind {
            Kind::Broadcast => self.ui.marked.iter().copied().collect(),
            _ => self.pane.iter().map(|pane| pane.id).collect(),
        }
    }

    pub fn entries(&self, kind: Kind) -> Vec<Entry> {
        let targets = self.targets(kind);
        match kind {
            Kind::Palette => self.palette(&targets),
            Kind::Commands => self.pinnable_commands(&targets),
            Kind::Prompts => self.library(&targets),
            Kind::Queue => self.pane.map_or(Vec::new(), |pane| self.queue(pane)),
            Kind::Pane => self.pane_menu(),
            Kind::Panes => self.panes("", Intent::Show, |_| true),
            Kind::Split(axis) => self.split(axis),
            Kind::Marks => self.marks(),
            Kind::Broadcast => self.broadcast(&targets),
            Kind::Themes => self.themes(),
            Kind::Help => self.help(),
        }
    }

    fn action(&self, section: &'static str, action: Action) -> Entry {
        let intent = Intent::Act(action, self.pane.map(|pane| pane.id));
        Entry::new(
            section,
            format!("action:{}", action.name()),
            action.title(),
            intent,
        )
        .tag(action.shortcut(self.world.config))
    }

    /// Those of `actions` that make sense at the moment.
    fn actions(&self, section: &'static str, actions: &[Action]) -> Vec<Entry> {
        let possible = actions
            .iter()
            .filter(|action| action.obstacle(self.ui, self.world, self.pane).is_none());
        possible
            .map(|&action| self.action(section, action))
            .collect()
    }

    fn palette(&self, targets: &[PaneId]) -> Vec<Entry> {
        let mut entries = self.commands(targets);
        entries.extend(self.prompts(targets));
        entries.extend(self.panes("Panes", Intent::Show, |_| self.world.panes.len() > 1));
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
        let config = self.world.config;
        let entries = config.themes.iter().map(|theme| {
            let in_use = theme.name == self.prefs.theme(config);
            Entry::new(
                "",
                &theme.name,
                &theme.name,
                Intent::ChooseTheme(theme.name.clone()),
            )
            .detail(&theme.description)
            .tag(if in_use { "in use" } else { "" })
        });
        entries.collect()
    }

    fn help(&self) -> Vec<Entry> {
        let config = self.world.config;
        let keyed = |action: &Action| {
            self.action(action.group(), *action)
                .tag(action.key(config).unwrap_or_default())
        };
        let mut entries: Vec<_> = Action::ALL.iter().map(keyed).collect();
        let custom = self
            .pane
            .into_iter()
            .flat_map(|pane| pane.custom_commands(config));
        entries.extend(custom.filter_map(|(command, job)| {
            let intent = Intent::Run(self.targets(Kind::Help), job);
            let entry = Entry::new(
                "Custom commands",
                format!("custom:{}", command.name),
                &command.name,
                intent,
            );
            Some(entry.tag(command.key?.to_string()))
        }));
        let tables = [
            ("In menus, with no leader", &config.menu_keys),
            ("While selecting text, with no leader", &config.history_keys),
        ];
        for (section, table) in tables {
            entries.extend(table.names().map(|name| {
                let keys: Vec<_> = table.keys(name).iter().map(ToString::to_string).collect();
                let entry = Entry::new(
                    section,
                    format!("{section}:{name}"),
                    name.replace('_', " "),
                    Intent::Nothing,
                );
                entry.tag(keys.join("  ")).staying()
            }));
        }
        entries
    }
}
