//! Queries and labels for panes, shared by several views.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::Model;
use super::command::Cueable;
use crate::config::{Config, CustomCommand, Role};
use crate::protocol::{
    Clock, CueInfo, CueState, Limit, PaneDetails, PaneId, Reason, Restorable, State, Status,
};

impl<'a> Model<'a> {
    pub(super) fn pane(&self, id: impl Into<Option<PaneId>>) -> Option<&'a PaneDetails> {
        let id = id.into()?;
        self.panes.iter().find(|pane| pane.id == id)
    }

    /// Groups the panes by host and repository. Within a host, groups are in the order of their
    /// first panes. Within a group, the panes of one worktree are adjacent.
    pub(super) fn pane_groups(&self) -> Vec<Vec<&'a PaneDetails>> {
        let mut places = BTreeMap::new();
        let mut groups: Vec<Vec<_>> = Vec::new();
        for pane in self.panes {
            let place = *places
                .entry((&pane.info.host, pane.group_folder()))
                .or_insert_with(|| {
                    groups.push(Vec::new());
                    groups.len() - 1
                });
            let group: &mut Vec<&PaneDetails> = &mut groups[place];
            let last_of_worktree = group
                .iter()
                .rposition(|other| other.worktree == pane.worktree);
            group.insert(last_of_worktree.map_or(group.len(), |last| last + 1), pane);
        }
        groups.sort_by_key(|group| &group[0].info.host);
        groups
    }

    pub(super) fn panes_in_sidebar_order(&self) -> Vec<&'a PaneDetails> {
        self.pane_groups().concat()
    }

    pub(super) fn count_needing_attention(&self) -> usize {
        self.panes
            .iter()
            .filter(|pane| pane.needs_person.is_some())
            .count()
    }

    /// Returns the global config problems, followed by those in the project file of `pane`.
    pub(super) fn problems_for<'b>(
        &'b self,
        pane: Option<&'b PaneDetails>,
    ) -> impl Iterator<Item = &'b String> {
        self.problems.iter().chain(
            pane.into_iter()
                .flat_map(|pane| &pane.catalog.project.problems),
        )
    }

    /// Returns the warnings of all agent commands that `steps` would run in these panes.
    pub(super) fn command_warnings(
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

    /// Returns the panes that are restored by default: all except the stopped and superseded ones.
    pub(super) fn latest_restorable(&self) -> Vec<&'a Restorable> {
        self.restorable
            .iter()
            .filter(|pane| !pane.superseded)
            .collect()
    }

    /// Formats a path for display, with `~` for the home directory.
    pub(super) fn short_path(&self, path: &Path) -> String {
        match path.strip_prefix(&self.machine.home) {
            Ok(_) if self.machine.home.parent().is_none() => path.display().to_string(),
            Ok(rest) if rest.as_os_str().is_empty() => "~".to_owned(),
            Ok(rest) => format!("~/{}", rest.display()),
            Err(_) => path.display().to_string(),
        }
    }
}

impl PaneDetails {
    /// Returns the folder that the sidebar lists the pane under: its repository, or else its
    /// working directory.
    pub(super) fn group_folder(&self) -> &Path {
        self.repository.as_deref().unwrap_or(&self.info.cwd)
    }

    pub(super) fn is_running_agent(&self) -> bool {
        self.info.profile.is_some() && self.info.status != Status::Exited
    }

    pub(super) fn has_failed_setup(&self) -> bool {
        self.has_setup && self.info.status == Status::Exited
    }

    /// Returns the first line of the agent's last reply, if this receipt's cue began that turn.
    pub(super) fn reply_to(&self, receipt: &CueInfo) -> Option<&String> {
        if self.last_cue == Some(receipt.id) {
            self.last_reply.as_ref()
        } else {
            None
        }
    }

    /// Returns the first cue that has a wait of its own. One that waits for a time does not block
    /// the queue, so any other comes before it.
    pub(super) fn waiting_cue(&self) -> Option<&CueInfo> {
        let own = self.info.queue.iter().filter(|cue| has_explicit_wait(cue));
        own.min_by_key(|cue| cue.reason == Some(Reason::Time))
    }

    /// Returns the pane's line and commit counts, formatted by [`format_diff_stats`].
    pub(super) fn diff_stats(&self) -> Vec<(String, Role)> {
        self.info.changes.map(format_diff_stats).unwrap_or_default()
    }

    /// Returns the icon, the short label and the colour that show the pane's state.
    pub(super) fn badge(&self) -> (&'static str, String, Role) {
        let info = &self.info;
        if !info.connected {
            return ("⊘", "no link".to_owned(), Role::Muted);
        }
        let (icon, role) = match info.state {
            State::NeedsYou => ("▲", Role::Attention),
            State::Working => ("●", Role::Working),
            State::Failed => ("✗", Role::Error),
            State::Stopped => ("‖", Role::Attention),
            State::Exited => ("■", Role::Muted),
            State::Waiting => ("◷", Role::Muted),
            State::Landed => ("◆", Role::Success),
            State::Done => ("✓", Role::Success),
            State::Idle => ("○", Role::Muted),
        };
        let label = match info.exit_code {
            Some(_) if self.is_unstarted => "not started".to_owned(),
            Some(code) if !self.has_setup && info.state != State::Working => {
                format!("exited ({code})")
            }
            _ if info.guessed
                && info.profile.is_some()
                && matches!(info.state, State::Idle | State::Working) =>
            {
                format!("{}?", self.state_label)
            }
            _ if info.state == State::Idle && self.is_at_shell_prompt => "shell".to_owned(),
            _ if info.state == State::Idle && info.guessed => "running".to_owned(),
            _ => self.state_label.clone(),
        };
        (icon, label, role)
    }

    /// Returns the explanation of a state whose label alone says too little.
    pub(super) fn state_reason(&self) -> Option<&str> {
        let info = &self.info;
        match info.state {
            State::NeedsYou if let Some(asks) = &info.asks => Some(asks),
            State::Done if info.check.is_some() => Some(&info.state_detail),
            State::NeedsYou | State::Failed | State::Stopped | State::Waiting => {
                Some(&info.state_detail)
            }
            _ => None,
        }
    }

    /// Returns short labels for the context use and the queue, such as "82%", "2 cued" and
    /// "paused".
    pub(super) fn context_and_queue_labels(&self) -> Vec<String> {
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

    /// Returns the user's and the project's custom commands that apply to this pane's agent.
    pub(super) fn custom_commands<'a>(
        &'a self,
        config: &'a Config,
    ) -> impl Iterator<Item = (&'a CustomCommand, Cueable)> {
        let own = config
            .commands
            .iter()
            .map(|command| (command, Cueable::UserCommand as fn(_) -> _));
        let project = self.catalog.project.commands.iter();
        own.chain(project.map(|command| (command, Cueable::ProjectCommand as fn(_) -> _)))
            .filter(|(command, _)| command.is_for(self.info.profile.as_deref()))
            .map(|(command, cueable)| (command, cueable(command.clone())))
    }
}

/// Returns the icon and the colour for a cue's state.
pub fn cue_icon(state: CueState) -> (&'static str, Role) {
    match state {
        CueState::Queued => ("◷", Role::Accent),
        CueState::Sending => ("→", Role::Working),
        CueState::Delivered => ("✓", Role::Success),
        CueState::Unconfirmed => ("▲", Role::Attention),
        CueState::Failed => ("✗", Role::Error),
        CueState::Cancelled => ("–", Role::Muted),
    }
}

/// Whether the cue waits for a condition of its own: a time, a pane, a check, the user or a limit's
/// reset.
pub fn has_explicit_wait(cue: &CueInfo) -> bool {
    matches!(
        cue.reason,
        Some(Reason::Time | Reason::Pane | Reason::Check | Reason::Person | Reason::Limit)
    )
}

/// Formats lines added and removed, and commits ahead and behind, each with its colour. Zeros are
/// omitted.
pub fn format_diff_stats(changes: crate::protocol::Changes) -> Vec<(String, Role)> {
    let all = [
        ('+', changes.added, Role::Success),
        ('−', changes.removed, Role::Error),
        ('↑', changes.ahead, Role::Muted),
        ('↓', changes.behind, Role::Muted),
    ];
    let short = |number: u64| {
        if number < 10_000 {
            number.to_string()
        } else {
            format!("{}k", number / 1000)
        }
    };
    all.into_iter()
        .filter(|figure| figure.1 > 0)
        .map(|(sign, number, role)| (format!("{sign}{}", short(number)), role))
        .collect()
}

/// Formats a usage limit, such as "5h 62%". With a `clock`, it adds the time of the reset.
pub fn format_limit(limit: &Limit, clock: Option<&Clock>) -> String {
    let window = match limit.window_minutes {
        minutes if minutes % 1440 == 0 => format!("{}d", minutes / 1440),
        minutes if minutes % 60 == 0 => format!("{}h", minutes / 60),
        minutes => format!("{minutes}m"),
    };
    let reset = clock
        .zip(limit.resets_at)
        .map(|(clock, at)| format!(" until {}", clock.show(at)));
    format!(
        "{window} {}%{}",
        limit.used_percent.floor(),
        reset.unwrap_or_default()
    )
}
