//! Draws the hint line: the window's bottom row, with clickable hints for the keys that apply now.

use ratatui::layout::Rect;

use crate::config::Role;
use crate::protocol::State;
use crate::ui::command::{ClickTarget, UiCommand};
use crate::ui::keys::HistoryKey;
use crate::ui::paint::{Painter, take_left, take_right};
use crate::ui::regions::{Regions, row};
use crate::ui::text::{pluralize, width};
use crate::ui::{Action, Model, Ui};

/// The hints for leader keys: action, label and rank. When space is short, higher ranks are dropped
/// first.
const LEADER_HINTS: [(Action, &str, u8); 10] = [
    (Action::CarryOn, "carry on", 4),
    (Action::Palette, "palette", 0),
    (Action::NewTask, "task", 3),
    (Action::NeedsYou, "next that needs you", 4),
    (Action::NextPane, "next pane", 5),
    (Action::Commands, "commands", 7),
    (Action::Compose, "follow-up", 8),
    (Action::Overview, "overview", 6),
    (Action::Detach, "detach", 2),
    (Action::Help, "keys", 1),
];

/// The hints shown in selection mode.
const HISTORY_HINTS: [(HistoryKey, &str); 6] = [
    (HistoryKey::Select, "select"),
    (HistoryKey::Copy, "copy"),
    (HistoryKey::Search, "find"),
    (HistoryKey::Leave, "done"),
    (HistoryKey::OlderMatch, "older"),
    (HistoryKey::NewerMatch, "newer"),
];

pub fn draw(p: &mut Painter, regions: &Regions, ui: &Ui, model: &Model, has_menu: bool) {
    let mut line = regions.hints;
    let after_leader = ui.keyboard.after_leader;
    if line.is_empty() {
        if !after_leader {
            return;
        }
        line = row(ui.window, ui.window.height - 1);
        p.cover(line);
    }
    p.clear(line);
    take_left(&mut line, 1);
    let shows_leader_keys = after_leader || has_menu;
    if let Some(tooltip) = p.tooltip.take()
        && !shows_leader_keys
    {
        p.write_text(&mut line, &tooltip, Role::Text);
    } else if let Some(selecting) = &ui.selecting
        && !shows_leader_keys
    {
        if selecting.is_typing {
            p.write_text(
                &mut line,
                "Type to search back through the history",
                Role::Muted,
            );
            return;
        }
        for (name, description) in HISTORY_HINTS {
            p.key_hint(
                &mut line,
                &name.label(model.config),
                description,
                ClickTarget::Button(UiCommand::HistoryKey(name)),
            );
        }
    } else {
        // The overview has its own counts.
        if !ui.components.iter().any(|open| open.replaces_panes()) {
            draw_summary(p, &mut line, regions, ui, model);
        }
        draw_keys(p, line, ui, model);
    }
}

/// Draws the leader key and as many of its hints as fit.
fn draw_keys(p: &mut Painter, mut line: Rect, ui: &Ui, model: &Model) {
    let after_leader = ui.keyboard.after_leader;
    let leader = format!(
        "{}{}",
        model.config.leader,
        if line.width >= 50 { " then" } else { "" }
    );
    if line.width >= 21 {
        p.write_styled(
            &mut line,
            &leader,
            if after_leader {
                p.styles.highlight()
            } else {
                p.styles.foreground(Role::Muted)
            },
        );
    }
    let pane = model.pane(ui.focused());
    let applies = |action: Action| match action {
        Action::NeedsYou | Action::Overview => model.panes.len() > 1 && ui.sole_pane.is_none(),
        Action::CarryOn => pane.is_some_and(|pane| pane.carry_on_step(model.clock).is_some()),
        _ => action.unavailable_reason(ui, model, pane).is_none(),
    };
    let key = |action: Action| action.key(model.config).unwrap_or_default();
    let mut hints: Vec<_> = LEADER_HINTS
        .into_iter()
        .filter(|hint| applies(hint.0) && (after_leader || hint.2 <= 5))
        .collect();
    for rank in (1..LEADER_HINTS.len() as u8).rev() {
        if hints
            .iter()
            .map(|hint| width(&key(hint.0)) + width(hint.1) + 3)
            .sum::<u16>()
            > line.width
        {
            hints.retain(|hint| hint.2 != rank);
        }
    }
    for (action, description, _) in hints {
        p.key_hint(
            &mut line,
            &key(action),
            description,
            ClickTarget::Button(UiCommand::RunAction(action, None)),
        );
    }
}

/// Draws counts at the right: config problems and, if the sidebar is hidden, all panes and those
/// that need the user, or else those that have finished unseen.
fn draw_summary(p: &mut Painter, line: &mut Rect, regions: &Regions, ui: &Ui, model: &Model) {
    let problems = model.problems_for(model.pane(ui.focused())).count();
    let is_sidebar_hidden =
        regions.sidebar.is_empty() && model.panes.len() > 1 && ui.sole_pane.is_none();
    let unseen = (model.panes.iter())
        .filter(|pane| pane.needs_person.is_some() && Some(pane.id) != ui.focused());
    let done = (unseen.clone())
        .filter(|pane| matches!(pane.info.state, State::Done | State::Landed))
        .count();
    let needy = unseen.count() - done;
    let verb = if needy == 1 { "needs" } else { "need" };
    let parts = [
        (
            is_sidebar_hidden,
            "≡",
            model.panes.len(),
            pluralize(model.panes.len(), "pane"),
            Role::Muted,
            UiCommand::RunAction(Action::Sidebar, None),
        ),
        (
            is_sidebar_hidden && needy > 0,
            "▲",
            needy,
            format!("{needy} {verb} you"),
            Role::Attention,
            UiCommand::RunAction(Action::NeedsYou, None),
        ),
        (
            is_sidebar_hidden && needy == 0 && done > 0,
            "✓",
            done,
            format!("{done} done"),
            Role::Success,
            UiCommand::RunAction(Action::NeedsYou, None),
        ),
        (
            problems > 0,
            "✗",
            problems,
            pluralize(problems, "problem"),
            Role::Error,
            UiCommand::OpenProblems,
        ),
    ];
    let is_wide = line.width >= 70;
    for (_, icon, number, words, role, command) in parts.into_iter().filter(|part| part.0) {
        let label = if is_wide {
            format!("{icon} {words}")
        } else {
            format!("{icon} {number}")
        };
        let area = take_right(line, width(&label) + 2);
        p.button_in(
            area,
            &label,
            p.styles.foreground(role),
            ClickTarget::Button(command),
        );
    }
}
