//! What several views ask about the model's panes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::Model;
use super::command::Cueable;
use crate::config::{Config, CustomCommand, Role};
use crate::core::PaneState;
use crate::protocol::{CueState, PaneId, Restorable, Status};

impl<'a> Model<'a> {
    pub(super) fn pane(&self, id: impl Into<Option<PaneId>>) -> Option<&'a PaneState> {
        let id = id.into()?;
        self.panes.iter().find(|pane| pane.id == id)
    }

    /// The panes by repository, each group where its first pane stands.
    pub(super) fn groups(&self) -> Vec<Vec<&'a PaneState>> {
        let mut places = BTreeMap::new();
        let mut groups: Vec<Vec<_>> = Vec::new();
        for pane in self.panes {
            let place = *places.entry(pane.home()).or_insert_with(|| {
                groups.push(Vec::new());
                groups.len() - 1
            });
            groups[place].push(pane);
        }
        groups
    }

    /// The panes in the sidebar's order.
    pub(super) fn listed(&self) -> Vec<&'a PaneState> {
        self.groups().concat()
    }

    pub(super) fn needing_a_person(&self) -> usize {
        self.panes
            .iter()
            .filter(|pane| pane.needs_person.is_some())
            .count()
    }

    pub(super) fn problems_for<'b>(
        &'b self,
        pane: Option<&'b PaneState>,
    ) -> impl Iterator<Item = &'b String> {
        self.problems.iter().chain(
            pane.into_iter()
                .flat_map(|pane| &pane.catalog.project.problems),
        )
    }

    /// The warnings of the agents' commands that these steps would run.
    pub(super) fn warnings(
        &self,
        panes: &[PaneId],
        steps: &[crate::protocol::Step],
    ) -> BTreeSet<String> {
        let commands = panes
            .iter()
            .filter_map(|pane| self.pane(*pane))
            .flat_map(|pane| &pane.catalog.commands);
        let runs = |name: &str| {
            steps
                .iter()
                .any(|step| step.to_string().split_whitespace().next() == Some(name))
        };
        commands
            .filter(|command| runs(&command.text))
            .filter_map(|command| command.warning.clone())
            .collect()
    }

    /// The earlier panes that are restored when none is chosen.
    pub(super) fn latest_restorable(&self) -> Vec<&'a Restorable> {
        self.restorable
            .iter()
            .filter(|pane| !pane.superseded)
            .collect()
    }

    /// A path as a person writes it, with `~` for their home.
    pub(super) fn short_path(&self, path: &Path) -> String {
        match path.strip_prefix(&self.machine.home) {
            Ok(_) if self.machine.home.parent().is_none() => path.display().to_string(),
            Ok(rest) if rest.as_os_str().is_empty() => "~".to_owned(),
            Ok(rest) => format!("~/{}", rest.display()),
            Err(_) => path.display().to_string(),
        }
    }
}

impl PaneState {
    /// The folder that it is grouped under.
    pub(super) fn home(&self) -> &Path {
        self.repository.as_deref().unwrap_or(&self.info.cwd)
    }

    /// The status as a shape, in words, and as a colour.
    pub(super) fn status(&self) -> (&'static str, String, Role) {
        let (shape, word, role) = match self.info.status {
            _ if self.suspended => return ("‖", "suspended".to_owned(), Role::Attention),
            Status::Starting => ("◌", "starting", Role::Muted),
            Status::Working => ("●", "working", Role::Working),
            Status::Approval => ("▲", "needs approval", Role::Attention),
            Status::Question => ("◆", "asked you", Role::Attention),
            Status::Done => ("✓", "done", Role::Success),
            Status::Idle => ("○", "idle", Role::Muted),
            Status::Error => ("✗", "error", Role::Error),
            Status::Unknown => ("◇", "unknown", Role::Muted),
            Status::Exited => {
                return match self.info.exit_code {
                    Some(code) => (
                        "■",
                        format!("exited ({code})"),
                        if code == 0 { Role::Muted } else { Role::Error },
                    ),
                    None => ("■", "exited".to_owned(), Role::Muted),
                };
            }
        };
        let guess = if self.info.guessed { "?" } else { "" };
        (shape, format!("{word}{guess}"), role)
    }

    /// Such as "82% · 2 cued".
    pub(super) fn load(&self) -> Vec<String> {
        let info = &self.info;
        let cued = (!info.queue.is_empty()).then(|| format!("{} cued", info.queue.len()));
        let paused = info.paused.then(|| "paused".to_owned());
        [
            info.context_percent.map(|percent| format!("{percent}%")),
            cued,
            paused,
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// The person's and the project's commands for this pane's agent.
    pub(super) fn custom_commands<'a>(
        &'a self,
        config: &'a Config,
    ) -> impl Iterator<Item = (&'a CustomCommand, Cueable)> {
        let own = config
            .commands
            .iter()
            .map(|command| (command, Cueable::Own as fn(_) -> _));
        let project = self.catalog.project.commands.iter();
        own.chain(project.map(|command| (command, Cueable::Project as fn(_) -> _)))
            .filter(|(command, _)| command.is_for(self.info.profile.as_deref()))
            .map(|(command, cueable)| (command, cueable(command.clone())))
    }
}

/// A cue's state as a shape and a colour.
pub fn cue_mark(state: CueState) -> (&'static str, Role) {
    match state {
        CueState::Queued => ("◷", Role::Accent),
        CueState::Sending => ("→", Role::Working),
        CueState::Delivered => ("✓", Role::Success),
        CueState::Unconfirmed => ("▲", Role::Attention),
        CueState::Failed => ("✗", Role::Error),
        CueState::Cancelled => ("–", Role::Muted),
    }
}
