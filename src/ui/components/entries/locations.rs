//! The entries of the Worktrees and Other machines lists.

use super::ListContents;
use crate::config::Role;
use crate::protocol::{Command, HostCommand, HostInfo, HostState, PaneRef, Worktree};
use crate::ui::command::UiCommand;
use crate::ui::components::entry::ListEntry;
use crate::ui::keys::MenuKey;
use crate::ui::panes::format_diff_stats;

/// Returns an entry for each worktree of the surveyed repository, and one that creates a worktree.
pub fn worktrees(contents: &ListContents) -> Vec<ListEntry> {
    let model = contents.model;
    let ((host, folder), repository) = match &contents.ui.repository_survey {
        Some((place, Ok(repository))) => (place, repository),
        other => {
            let error = other.as_ref().and_then(|survey| survey.1.clone().err());
            return vec![ListEntry::new(
                "",
                "none",
                error.unwrap_or("Looking…".into()),
                UiCommand::Nothing,
            )];
        }
    };
    let start = |branch: &str| {
        UiCommand::NewAgentIn(host.clone(), Some((folder.clone(), branch.to_owned())))
    };
    let entry = |worktree: &Worktree| {
        let path = &worktree.path;
        let open = model
            .panes
            .iter()
            .find(|pane| pane.info.host == *host && pane.worktree.as_ref() == Some(path));
        let earlier = model
            .restorable
            .iter()
            .rfind(|pane| host.is_none() && pane.cwd.starts_with(path));
        let (ui_command, state) = match (open, earlier, &worktree.branch) {
            (Some(pane), ..) => (UiCommand::ShowPane(pane.id), worktree.panes.join(", ")),
            (_, Some(pane), _) => (
                UiCommand::Send(Command::Restore(vec![PaneRef::Id(pane.id)])),
                format!("bring {} back", pane.name),
            ),
            (.., Some(branch)) => (start(branch), "no pane".to_owned()),
            (.., None) => (
                UiCommand::NewAgentIn(host.clone(), Some((path.clone(), String::new()))),
                "no pane".to_owned(),
            ),
        };
        let stats = worktree
            .changes
            .map(format_diff_stats)
            .unwrap_or_default()
            .into_iter()
            .map(|figure| figure.0);
        let label = worktree
            .branch
            .clone()
            .unwrap_or_else(|| model.short_path(path));
        ListEntry::new("", path.to_string_lossy(), label, ui_command)
            .detail(state)
            .tag(stats.collect::<Vec<_>>().join(" "))
            .with_button(
                MenuKey::Remove,
                "Clean up",
                UiCommand::RemoveWorktree(host.clone(), path.clone()),
            )
    };
    let new = ListEntry::new("", "new", "New worktree…", start("task"));
    repository
        .worktrees
        .iter()
        .map(entry)
        .chain([new])
        .collect()
}

/// Returns an entry for each known host, and one that starts an agent on a new host.
pub fn hosts(contents: &ListContents) -> Vec<ListEntry> {
    let entry = |host: &HostInfo| {
        let send = |command| UiCommand::Send(Command::Host(host.name.clone(), command));
        let (icon, ui_command) = match host.state {
            HostState::Connected => (
                ("●", Role::Success),
                UiCommand::NewAgentIn(Some(host.name.clone()), None),
            ),
            HostState::NeedsLogin => (("▲", Role::Attention), send(HostCommand::LogIn)),
            HostState::Connecting | HostState::Lost => {
                (("⊘", Role::Muted), send(HostCommand::Connect))
            }
        };
        let body = "Its panes keep running over there, and leave this window.".to_owned();
        let forget = send(HostCommand::Forget).with_confirmation(
            format!("Forget {}?", host.name),
            body,
            "Forget",
        );
        let restore = Command::Restore(Vec::new()).on(Some(&host.name));
        ListEntry {
            icon: Some(icon),
            preview: host.detail.clone(),
            ..ListEntry::new("", &host.name, &host.name, ui_command)
        }
        .detail(host.state.words())
        .with_button(MenuKey::Edit, "Restore panes", UiCommand::Send(restore))
        .with_button(MenuKey::Remove, "Forget", forget)
    };
    let new = ListEntry::new(
        "",
        "+",
        "New agent on another machine…",
        UiCommand::NewAgentIn(Some(String::new()), None),
    );
    let hint = "Give it a Host that your `ssh` can reach, and that has cuebar.";
    contents
        .model
        .hosts
        .iter()
        .map(entry)
        .chain([ListEntry {
            preview: Some(hint.into()),
            ..new
        }])
        .collect()
}
