//! Draws the overview.

use std::time::Duration;

use ratatui::layout::Rect;

use super::detail::{self, SIDE_MARGIN};
use super::{Overview, URGENCY, next_step, panes_by_urgency};
use crate::config::Role;
use crate::protocol::{PaneDetails, State};
use crate::ui::command::{ClickTarget, ComponentPart, UiCommand};
use crate::ui::components::view_parts::{draw_close_button, draw_scrollbar, view_key_target};
use crate::ui::components::{menu_key_target, whole_area};
use crate::ui::keys::{MenuKey, ViewKey};
use crate::ui::paint::{Painter, ScrollState, take_left, take_right};
use crate::ui::regions::{padded, row, scroll_into_view, split_columns, split_rows};
use crate::ui::text::{format_age, width, wrap_to_rows};
use crate::ui::{Action, Model, Ui};

/// In a narrower window, a pane's reason has a line of its own.
const MIN_COLUMNS_FOR_ONE_LINE: u16 = 110;
const MAX_NAME_COLUMNS: u16 = 24;
const MIN_NAME_COLUMNS: u16 = 16;
const MAX_REASON_ROWS: usize = 6;
const MIN_DETAIL_ROWS: u16 = 7;
const AGE_REDRAW_INTERVAL: Duration = Duration::from_secs(20);

/// The widths that line the rows up.
struct Columns {
    name: u16,
    changes: u16,
    step: u16,
}

fn part(part: ComponentPart) -> ClickTarget {
    ClickTarget::Component(part)
}

fn action_target(action: Action, overview: &Overview) -> ClickTarget {
    part(ComponentPart::Button(UiCommand::RunAction(
        action,
        overview.selected,
    )))
}

pub fn draw(overview: &Overview, p: &mut Painter, ui: &Ui, model: &Model) -> ScrollState {
    let window = whole_area(ui, model);
    p.cover(window);
    p.add_target(window, part(ComponentPart::Background));
    p.redraw_by(model.now + AGE_REDRAW_INTERVAL);
    let panes = panes_by_urgency(model);
    let (head, body) = split_rows(window, 1);
    draw_heading(overview, p, head, &panes, ui, model);

    let height = if window.width < MIN_COLUMNS_FOR_ONE_LINE {
        2
    } else {
        1
    };
    let room = body
        .height
        .saturating_sub(MIN_DETAIL_ROWS.max(body.height / 3));
    let rows = usize::from((room / height).max(1));
    let offset = scroll_into_view(
        overview.visible.offset,
        Some(overview.selected_row),
        rows,
        panes.len(),
    );
    let shown = &panes[offset..panes.len().min(offset + rows)];
    let widest = |text: &dyn Fn(&PaneDetails) -> String| {
        shown
            .iter()
            .map(|pane| width(&text(pane)))
            .max()
            .unwrap_or(0)
    };
    let columns = Columns {
        name: widest(&|pane| pane.info.name.clone())
            .min(MAX_NAME_COLUMNS.min(window.width / 4).max(MIN_NAME_COLUMNS)),
        changes: widest(&|pane| line_counts(pane).map(|it| it.0 + " ").collect()),
        step: (widest(&|pane| next_step(pane, model).0) + 2).min(window.width * 2 / 5),
    };
    let (list, below) = split_rows(body, shown.len() as u16 * height);
    let mut rest = list;
    for pane in shown {
        let place;
        (place, rest) = split_rows(rest, height);
        let is_selected = overview.selected == Some(pane.id);
        draw_row(p, place, pane, is_selected, &columns, ui, model);
    }
    draw_scrollbar(
        p,
        list,
        offset * usize::from(height),
        panes.len() * usize::from(height),
    );
    if let Some(pane) = model.pane(overview.selected) {
        draw_chosen(overview, p, below, pane, model);
    }
    ScrollState { offset, rows }
}

fn draw_heading(
    overview: &Overview,
    p: &mut Painter,
    mut line: Rect,
    panes: &[&PaneDetails],
    ui: &Ui,
    model: &Model,
) {
    draw_close_button(p, &mut line);
    let mut button = |p: &mut Painter, action: Action, key: String, label: &str| {
        let mut place = take_right(&mut line, width(&key) + width(label) + 3);
        p.key_hint(&mut place, &key, label, action_target(action, overview));
    };
    let key = Action::NewTask.key(model.config).unwrap_or_default();
    button(p, Action::NewTask, key, "New task");
    if !ui.marked.is_empty() {
        let label = format!("to {}", ui.marked.len());
        button(p, Action::Broadcast, "Broadcast".into(), &label);
    }
    p.write_bold(&mut line, " Tasks ", Role::Text);
    let present = URGENCY
        .iter()
        .filter(|it| panes.iter().any(|pane| pane.info.state == it.0));
    let has_room_for_words = present.map(|it| width(it.1) + 7).sum::<u16>() <= line.width;
    for (state, words) in URGENCY {
        let count = panes.iter().filter(|it| it.info.state == state).count();
        let Some(pane) = panes.iter().find(|it| it.info.state == state) else {
            continue;
        };
        let (icon, _, role) = pane.badge();
        let text = if has_room_for_words {
            format!(" {icon} {count} {words} ")
        } else {
            format!(" {icon}{count}")
        };
        if width(&text) <= line.width {
            p.write_text(&mut line, &text, role);
        }
    }
}

/// The lines that a pane has added and removed.
fn line_counts(pane: &PaneDetails) -> impl Iterator<Item = (String, Role)> {
    (pane.diff_stats().into_iter()).filter(|(_, role)| *role != Role::Muted)
}

/// Why a pane is in its state, with the agent's own words if it has finished.
fn reason(pane: &PaneDetails) -> String {
    let detail = &pane.info.state_detail;
    match (&pane.last_reply, pane.info.state) {
        _ if !pane.info.connected => format!("its machine is out of reach; last known: {detail}"),
        (Some(reply), State::Done) => format!("{detail} · “{reply}”"),
        (Some(reply), State::NeedsYou)
            if reply.ends_with('?')
                && pane.info.queue.is_empty()
                && pane.info.status.is_ready() =>
        {
            format!("asks “{reply}” · {detail}")
        }
        _ => detail.clone(),
    }
}

/// How long ago a pane's check ran, or else its status changed.
fn age(pane: &PaneDetails, model: &Model) -> String {
    let check = pane.info.check.as_ref();
    let elapsed = match (check, pane.info.state) {
        (Some(check), State::Done | State::Failed) if !check.stale => {
            Duration::from_secs(model.clock.seconds().saturating_sub(check.time).max(0) as u64)
        }
        _ => model.now.since(pane.status_since),
    };
    format_age(elapsed).0
}

fn draw_row(
    p: &mut Painter,
    area: Rect,
    pane: &PaneDetails,
    is_selected: bool,
    columns: &Columns,
    ui: &Ui,
    model: &Model,
) {
    if p.add_target(area, part(ComponentPart::PaneRow(pane.id))) || is_selected {
        p.fill(area, " ", p.styles.selected());
    }
    let mut line = row(area, 0);
    take_right(&mut line, 1);
    let mark = match (ui.marked.contains(&pane.id), is_selected) {
        (true, _) => "☑",
        (_, true) => "❯",
        _ => " ",
    };
    p.write_bold(&mut line, mark, Role::Accent);
    let (icon, label, role) = pane.badge();
    p.write_text(&mut line, &format!("{icon} "), role);
    let step = next_step(pane, model).0;
    let place = split_columns(take_right(&mut line, columns.step), width(&step) + 2).0;
    let mut style = p.styles.foreground(Role::Accent);
    if is_selected {
        style = p.styles.selected().patch(style);
    }
    p.button_in(place, &step, style, part(ComponentPart::NextStep(pane.id)));

    p.write_right(
        &mut take_right(&mut line, 4),
        &age(pane, model),
        Role::Muted,
    );
    let mut counts = take_right(&mut line, columns.changes);
    for (figure, role) in line_counts(pane) {
        p.write_text(&mut counts, &format!(" {figure}"), role);
    }
    p.write_bold(
        &mut take_left(&mut line, columns.name),
        &pane.info.name,
        Role::Text,
    );
    take_left(&mut line, 2);
    if area.height > 1 {
        if width(&label) <= line.width {
            p.write_text(&mut line, &label, role);
        }
        line = split_columns(padded(row(area, 1), 1), 2).1;
    }
    let is_bad = matches!(
        pane.info.state,
        State::NeedsYou | State::Failed | State::Stopped
    );
    p.write_text(
        &mut line,
        &reason(pane),
        if is_bad { role } else { Role::Text },
    );
}

/// Draws the chosen pane's buttons, its whole reason and its detail.
fn draw_chosen(
    overview: &Overview,
    p: &mut Painter,
    area: Rect,
    pane: &PaneDetails,
    model: &Model,
) {
    let (rule, rest) = split_rows(area, 1);
    p.fill(rule, "─", p.styles.foreground(Role::Border));
    let (_, label, role) = pane.badge();
    let title = format!(" {}: {label} ", pane.info.name);
    let mut place = split_columns(padded(rule, 1), width(&title)).0;
    p.clear(place);
    p.write_bold(&mut place, &title, role);

    let config = model.config;
    let (mut line, rest) = split_rows(rest, 1);
    let step = format!(
        "{} {}",
        MenuKey::Accept.label(config),
        next_step(pane, model).0
    );
    take_left(&mut line, SIDE_MARGIN);
    let style = p.styles.highlight().bold();
    p.button_in(
        take_left(&mut line, width(&step) + 2),
        &step,
        style,
        part(ComponentPart::NextStep(pane.id)),
    );
    let view_key = |key: ViewKey, label| (key.label(config), label, view_key_target(key));
    let menu_key = |key: MenuKey, label| (key.label(config), label, menu_key_target(key));
    let has_changes = pane.info.changes.is_some_and(|it| it.files > 0);
    let has_worktree = pane.worktree.is_some();
    let others = [
        (!pane.is_unstarted, view_key(ViewKey::Right, "open")),
        (has_changes, view_key(ViewKey::Diff, "diff")),
        (has_changes && has_worktree, view_key(ViewKey::Land, "land")),
        (has_worktree, view_key(ViewKey::Remove, "remove")),
        (pane.is_unstarted, view_key(ViewKey::Remove, "cancel")),
        (pane.is_unstarted, menu_key(MenuKey::MoveUp, "sooner")),
        (pane.is_unstarted, menu_key(MenuKey::MoveDown, "later")),
        (!pane.is_unstarted, view_key(ViewKey::Seen, "mark")),
    ];
    let mut rest = rest;
    for (_, (key, label, target)) in others.into_iter().filter(|it| it.0) {
        if width(&key) + width(label) + 3 > line.width {
            (line, rest) = split_rows(rest, 1);
        }
        p.key_hint(&mut line, &key, label, target);
    }

    let rest = padded(rest, SIDE_MARGIN);
    let lines = wrap_to_rows(&reason(pane), rest.width, MAX_REASON_ROWS);
    let (place, rest) = split_rows(rest, lines.len() as u16);
    for (mut place, text) in place.rows().zip(&lines) {
        p.write_text(&mut place, text, role);
    }
    let gap = u16::from(rest.height > MIN_DETAIL_ROWS);
    detail::draw(p, split_rows(rest, gap).1, pane, &overview.reply, model);
}
