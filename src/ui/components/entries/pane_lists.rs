//! The entries of the lists that pick a pane, and of a pane's menu.

use super::ListContents;
use crate::config::Role;
use crate::persist::Axis;
use crate::protocol::{Command, PaneCommand, PaneDetails, PaneId, PaneRef, Reviewer};
use crate::ui::Action;
use crate::ui::command::UiCommand;
use crate::ui::components::entry::ListEntry;
use crate::ui::effect::pane_command;
use crate::ui::keys::MenuKey;
use crate::ui::text::pluralize;

const PANE_MENU: &[Action] = &[
    Action::Rename,
    Action::Queue,
    Action::Turns,
    Action::Changes,
    Action::AskAgent,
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
    Action::Restart,
    Action::RemoveWorktree,
    Action::Stop,
    Action::NewAgent,
    Action::Palette,
];

impl ListContents<'_, '_> {
    /// Returns an entry for each pane that satisfies `wanted`, in sidebar order.
    pub(super) fn panes(
        &self,
        section: &'static str,
        ui_command: impl Fn(PaneId) -> UiCommand,
        wanted: impl Fn(&PaneDetails) -> bool,
    ) -> Vec<ListEntry> {
        let config = self.model.config;
        let keys = config.keys.keys(Action::GoToPane.name());
        let panes = self
            .model
            .panes_in_sidebar_order()
            .into_iter()
            .enumerate()
            .filter(|(_, pane)| wanted(pane));
        let entries = panes.map(|(number, pane)| {
            let (icon, word, role) = pane.badge();
            let entry = ListEntry::new(
                section,
                format!("pane:{}", pane.id.0),
                &pane.info.name,
                ui_command(pane.id),
            );
            let key = match entry.ui_command {
                UiCommand::ShowPane(_) => keys.get(number),
                _ => None,
            };
            ListEntry {
                icon: Some((icon, role)),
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

    pub(super) fn pane_menu(&self) -> Vec<ListEntry> {
        self.action_entries("", PANE_MENU)
    }

    /// Returns the choices for a new split: each pane that is not in the layout, and New agent.
    pub(super) fn split(&self, axis: Axis) -> Vec<ListEntry> {
        let hidden = |pane: &PaneDetails| !self.ui.arrangement.shows(pane.id);
        let mut entries = self.panes("", |pane| UiCommand::Split(axis, Some(pane)), hidden);
        let new = ListEntry::new(
            "",
            "new",
            Action::NewAgent.title(),
            UiCommand::Split(axis, None),
        );
        entries.push(ListEntry {
            icon: Some(("+", Role::Accent)),
            ..new
        });
        entries
    }

    /// Whether `pane` runs an agent and is not the pane that the list was opened for.
    fn is_another_agent(&self, pane: &PaneDetails) -> bool {
        pane.is_running_agent() && self.pane.is_some_and(|own| own.id != pane.id)
    }

    /// Returns the agents that a reply can be sent to. Choosing one opens the reply in the
    /// composer, so that the user can add instructions.
    pub(super) fn forward_targets(&self, section: &'static str) -> Vec<ListEntry> {
        let write = |pane| UiCommand::ComposeWithText {
            panes: vec![pane],
            text: self.forwarded_text.to_owned(),
            saved_as: None,
        };
        let mut entries = self.panes(section, write, |pane| self.is_another_agent(pane));
        for entry in &mut entries {
            // The same pane can also be listed as a reviewer.
            entry.key.insert_str(0, "reply:");
        }
        entries
    }

    /// Returns all that another agent can do for this pane, after the findings of one that has.
    pub(super) fn requests_to_agents(&self) -> Vec<ListEntry> {
        let mut entries = Vec::from_iter(self.findings_entry(""));
        entries.extend(self.reviewers());
        if !self.forwarded_text.is_empty() {
            entries.extend(self.forward_targets("Send the last reply to"));
        }
        entries
    }

    pub(super) fn findings_entry(&self, section: &'static str) -> Option<ListEntry> {
        let pane = self.pane?;
        let label = format!(
            "Read the findings of {}",
            pane.review.findings.as_ref()?.from
        );
        Some(super::labelled(
            section,
            &label,
            UiCommand::OpenFindings(pane.id),
        ))
    }

    /// Returns `entries`, or New agent if there are none.
    pub(super) fn or_new_agent(&self, entries: Vec<ListEntry>) -> Vec<ListEntry> {
        if entries.is_empty() {
            return self.action_entries("No other agent runs", &[Action::NewAgent]);
        }
        entries
    }

    /// Returns the possible reviewers: other agents on the same host, and then a new pane of each
    /// agent.
    fn reviewers(&self) -> Vec<ListEntry> {
        let Some(own) = self.pane.filter(|pane| pane.repository.is_some()) else {
            return Vec::new();
        };
        let review =
            |reviewer| UiCommand::Send(pane_command(own.id, PaneCommand::ReviewWith(reviewer)));
        let can_review = |pane: &PaneDetails| {
            self.is_another_agent(pane) && pane.has_turns && pane.info.host == own.info.host
        };
        let mut entries = self.panes(
            "Have the changes reviewed by",
            |pane| review(Reviewer::Pane(PaneRef::Id(pane))),
            can_review,
        );
        // The last of the programs is the person's shell.
        let agents = self.ui.programs.iter().rev().skip(1).rev();
        entries.extend(agents.map(|program| {
            ListEntry::new(
                "Have the changes reviewed by",
                &program.title,
                format!("A new {}", program.title),
                review(Reviewer::New(program.command_on(own.info.host.as_ref()))),
            )
        }));
        entries
    }

    /// Returns the ended panes with tick boxes, followed by the entries that restore or forget
    /// them.
    pub(super) fn restorable(&self) -> Vec<ListEntry> {
        let mut entries = Vec::new();
        let mut ticked = Vec::new();
        for pane in self.model.restorable {
            // A superseded pane starts unticked, and any other ticked.
            let icon = if pane.superseded == self.toggled_restorable.contains(&pane.id) {
                ticked.push(PaneRef::Id(pane.id));
                ("☑", Role::Accent)
            } else {
                ("☐", Role::Muted)
            };
            let mut facts = vec![self.model.short_path(&pane.cwd), pane.command.join(" ")];
            if pane.queued > 0 {
                facts.insert(0, format!("{} cued", pane.queued));
            }
            let forget = UiCommand::Send(Command::Forget(vec![PaneRef::Id(pane.id)])).with_confirmation(
format!("Forget {}?", pane.name),
"It will not be offered again, and its queued cues are dropped. No file is deleted.".to_owned(),
"Forget");
            let entry = ListEntry::new(
                "",
                format!("earlier:{}", pane.id.0),
                &pane.name,
                UiCommand::ToggleRestore(pane.id),
            )
            .detail(facts.join(" · "))
            .tag(if pane.stopped {
                "stopped"
            } else if pane.superseded {
                "older"
            } else {
                ""
            })
            .with_button(MenuKey::Remove, "Forget", forget);
            entries.push(ListEntry {
                icon: Some(icon),
                ..entry
            });
        }
        if !ticked.is_empty() {
            let label = format!("Restore {}", pluralize(ticked.len(), "ticked pane"));
            entries.push(ListEntry::new(
                "Then",
                "restore",
                label,
                UiCommand::Send(Command::Restore(ticked)),
            ));
        }
        entries.extend(self.action_entries("Then", &[Action::ForgetRestorable]));
        entries
    }

    /// Returns all panes with tick boxes for a broadcast, followed by Mark all and Broadcast.
    pub(super) fn marks(&self) -> Vec<ListEntry> {
        let marked = &self.ui.marked;
        let panes = self.panes(
            "",
            |pane| UiCommand::RunAction(Action::Mark, Some(pane)),
            |_| true,
        );
        let ticked = panes
            .into_iter()
            .zip(self.model.panes_in_sidebar_order())
            .map(|(entry, pane)| {
                let icon = if marked.contains(&pane.id) {
                    ("☑", Role::Accent)
                } else {
                    ("☐", Role::Muted)
                };
                ListEntry {
                    icon: Some(icon),
                    ..entry.keeping_list_open()
                }
            });
        let mut entries: Vec<_> = ticked.collect();
        entries.push(
            ListEntry::new("Then", "all", "Mark all", UiCommand::MarkAll).keeping_list_open(),
        );
        if !marked.is_empty() {
            let label = format!("Broadcast to {}…", pluralize(marked.len(), "pane"));
            entries.push(ListEntry::new(
                "Then",
                "next",
                label,
                UiCommand::OpenBroadcastList,
            ));
        }
        entries
    }
}
