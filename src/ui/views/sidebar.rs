//! Draws the sidebar: the list of panes, grouped by host and repository.

use std::time::Duration;

use ratatui::layout::Rect;

use crate::config::Role;
use crate::protocol::{Command, HostInfo, HostState, PaneDetails, PaneId};
use crate::ui::command::{ClickTarget, UiCommand};
use crate::ui::paint::{Painter, take_left, take_right};
use crate::ui::regions::{padded, row, scroll_into_view, split_columns, split_rows};
use crate::ui::text::{ellipsize, format_age, pluralize, width};
use crate::ui::{Action, Model, Ui};

/// The shortest wait before a redraw that only updates ages. Without it, every pane would wake the
/// server separately once a minute.
const MIN_AGE_REDRAW_INTERVAL: Duration = Duration::from_secs(20);

const MIN_BRANCH_WIDTH: u16 = 10;

/// The sidebar's scroll position.
#[derive(Clone, Copy, Default)]
pub struct SidebarScroll {
    pub offset: usize,
    /// The focused pane at the last draw. The sidebar scrolls to a pane only when the focus
    /// changes, so that it does not undo scrolling with the wheel.
    last_focus: Option<PaneId>,
}

/// One row of the sidebar's list.
enum SidebarLine<'a> {
    Gap,
    /// The heading of a remote host.
    Host(&'a HostInfo),
    /// The heading of a repository or folder, given as the group's first pane.
    Group(&'a PaneDetails),
    /// A pane's first row, with the pane's index in the sidebar.
    Name(&'a PaneDetails, usize),
    /// One of the rows below a pane's name.
    Details,
}

pub fn draw(p: &mut Painter, mut area: Rect, ui: &Ui, model: &Model) {
    if area.is_empty() {
        return;
    }
    p.clear(area);
    p.add_target(area, ClickTarget::Sidebar);
    let border = take_right(&mut area, 1);
    p.fill(border, "│", p.styles.foreground(Role::Border));
    let (mut head, rest) = split_rows(area, 1);
    for (label, action) in [("«", Action::Sidebar), ("⊞", Action::Overview)] {
        let target = ClickTarget::Button(UiCommand::RunAction(action, None));
        if p.button_in(
            take_right(&mut head, 3),
            label,
            p.styles.foreground(Role::Muted),
            target,
        ) {
            p.tooltip = Some(format!(
                "{}   {}",
                action.title(),
                action.shortcut(model.config)
            ));
        }
    }
    p.write_bold(&mut head, " AGENTS", Role::Muted);
    let list = draw_footer(p, rest, ui, model);

    let is_roomy = sidebar_lines(model, 3).len() <= usize::from(list.height);
    let rows = if is_roomy { 3 } else { 2 };
    let lines = sidebar_lines(model, rows);
    let focus = ui.focused();
    let height = usize::from(list.height);
    let mut scroll = ui.sidebar_scroll;
    let moved = std::mem::replace(&mut scroll.last_focus, focus) != focus;
    let name = lines.iter().position(
        |line| matches!(line, SidebarLine::Name(pane, _) if moved && Some(pane.id) == focus),
    );
    for line in [
        name.map(|line| line.saturating_sub(1)),
        name.map(|line| line + 1),
    ] {
        scroll.offset = scroll_into_view(scroll.offset, line, height, lines.len());
    }
    p.frame_layout.sidebar = Some(scroll);
    let offset = scroll.offset;
    for (index, (place, line)) in list.rows().zip(&lines[offset..]).enumerate() {
        match *line {
            SidebarLine::Gap | SidebarLine::Details => {}
            SidebarLine::Host(host) => {
                p.add_target(
                    place,
                    ClickTarget::Button(UiCommand::RunAction(Action::Hosts, None)),
                );
                let mut line = padded(place, 1);
                if host.state != HostState::Connected {
                    p.write_right(
                        &mut line,
                        host.state.words(),
                        if host.state == HostState::NeedsLogin {
                            Role::Attention
                        } else {
                            Role::Muted
                        },
                    );
                }
                p.write_bold(&mut line, &host.name, Role::Muted);
            }
            SidebarLine::Group(pane) => {
                let name = pane
                    .group_folder()
                    .file_name()
                    .map(|name| name.to_string_lossy().into_owned());
                p.write_text(
                    &mut padded(place, 1),
                    &name.unwrap_or(model.short_path(pane.group_folder())),
                    Role::Muted,
                );
            }
            SidebarLine::Name(pane, number) => {
                let both = split_rows(split_rows(list, index as u16).1, rows).0;
                draw_pane(p, both, pane, number, ui, model);
            }
        }
    }
    if lines.len() > height {
        let thumb = Rect {
            y: list.y + (offset * height / lines.len()) as u16,
            ..border
        };
        let thumb = split_rows(thumb, (height * height).div_ceil(lines.len()) as u16).0;
        p.fill(thumb, "┃", p.styles.foreground(Role::Text));
    }
}

/// Builds the list's rows, with `rows` rows for each pane.
fn sidebar_lines<'a>(model: &Model<'a>, rows: u16) -> Vec<SidebarLine<'a>> {
    let (mut lines, mut number, groups) = (Vec::new(), 0, model.pane_groups());
    for host in [None].into_iter().chain(model.hosts.iter().map(Some)) {
        lines.extend(
            host.into_iter()
                .flat_map(|host| [SidebarLine::Gap, SidebarLine::Host(host)]),
        );
        for group in groups
            .iter()
            .filter(|group| group[0].info.host.as_ref() == host.map(|host| &host.name))
        {
            if !matches!(lines.last(), Some(SidebarLine::Host(_))) {
                lines.push(SidebarLine::Gap);
            }
            lines.push(SidebarLine::Group(group[0]));
            for pane in group {
                lines.push(SidebarLine::Name(pane, number));
                lines.extend((1..rows).map(|_| SidebarLine::Details));
                number += 1;
            }
        }
    }
    lines
}

/// Draws the buttons at the bottom of the sidebar, and returns the area above them.
fn draw_footer(p: &mut Painter, area: Rect, ui: &Ui, model: &Model) -> Rect {
    let act = |action| UiCommand::RunAction(action, None);
    let mut buttons = Vec::new();
    if !ui.marked.is_empty() {
        buttons.push((
            format!("» Broadcast to {}", ui.marked.len()),
            act(Action::Broadcast),
        ));
    }
    let latest = model.latest_restorable().len();
    if latest > 0 {
        buttons.push((
            format!("↺ Restore {}", pluralize(latest, "pane")),
            UiCommand::Send(Command::Restore(Vec::new())),
        ));
    } else if !model.restorable.is_empty() {
        buttons.push(("↺ Earlier panes".to_owned(), act(Action::Restore)));
    }
    buttons.push(("+ New task".to_owned(), act(Action::NewTask)));
    buttons.push(("+ New agent".to_owned(), act(Action::NewAgent)));
    let (list, footer) = split_rows(area, area.height.saturating_sub(buttons.len() as u16));
    for (mut line, (label, click)) in footer.rows().zip(buttons) {
        let label = format!(" {label} ");
        let target = ClickTarget::Button(click);
        p.button_in(
            take_left(&mut line, width(&label)),
            &label,
            p.styles.foreground(Role::Accent),
            target,
        );
    }
    list
}

fn draw_pane(
    p: &mut Painter,
    area: Rect,
    pane: &PaneDetails,
    number: usize,
    ui: &Ui,
    model: &Model,
) {
    let act = |action| ClickTarget::Button(UiCommand::RunAction(action, Some(pane.id)));
    let focused = ui.focused() == Some(pane.id);
    p.add_target(area, ClickTarget::SidebarRow(pane.id));
    let hovered = p.hovers_within(area);
    if hovered && let Some(reason) = pane.state_reason() {
        p.tooltip = Some(reason.to_owned());
    }
    if focused || hovered {
        p.fill(area, " ", p.styles.button());
    }
    if focused {
        p.fill(
            Rect { width: 1, ..area },
            "▌",
            p.styles.button().patch(p.styles.foreground(Role::Accent)),
        );
    }
    let (icon, word, role) = pane.badge();
    let mut line = padded(row(area, 0), 1);
    p.write_text(&mut line, &format!("{icon} "), role);
    p.write_right(&mut line, word.trim_start_matches("needs "), role);
    let name = pane
        .info
        .host
        .as_ref()
        .and_then(|host| pane.info.name.get(host.len() + 1..))
        .unwrap_or(&pane.info.name);
    let name_role = if pane.info.connected {
        Role::Text
    } else {
        Role::Muted
    };
    if focused || pane.needs_person.is_some() {
        p.write_bold(&mut line, name, name_role);
    } else {
        p.write_text(&mut line, name, name_role);
    }

    let mut below = row(area, 1);
    let mut corner = take_left(&mut padded(below, 1), 1);
    if hovered {
        p.button_in(
            take_right(&mut below, 3),
            "⋯",
            p.styles.button(),
            act(Action::PaneMenu),
        );
    }
    if hovered || !ui.marked.is_empty() {
        let (mark, role) = if ui.marked.contains(&pane.id) {
            ("☑", Role::Accent)
        } else {
            ("☐", Role::Muted)
        };
        if p.add_target(Rect { width: 2, ..corner }, act(Action::Mark)) {
            p.tooltip = Some(Action::Mark.title().to_owned());
        }
        p.write_text(&mut corner, mark, role);
    } else if let Some(key) = model.config.keys.keys(Action::GoToPane.name()).get(number)
        && ui.keyboard.after_leader
    {
        p.write_bold(&mut corner, &key.to_string(), Role::Accent);
    }
    draw_pane_details(p, below, row(area, 2), pane, model);
}

/// Draws the rows under a pane's name: branch, diff stats, age, and queue or last reply. If `third`
/// is empty, the context use and the queue go on the second row, ahead of the diff stats.
fn draw_pane_details(
    p: &mut Painter,
    second: Rect,
    third: Rect,
    pane: &PaneDetails,
    model: &Model,
) {
    let [mut line, mut third] = [second, third].map(|line| split_columns(padded(line, 1), 2).1);
    let (age, valid_for) = format_age(model.now.since(pane.status_since));
    p.redraw_by(model.now + valid_for.max(MIN_AGE_REDRAW_INTERVAL));
    let role = if pane.info.paused {
        Role::Attention
    } else {
        Role::Muted
    };
    let mut facts: Vec<_> = pane
        .context_and_queue_labels()
        .into_iter()
        .chain(pane.runs.clone())
        .map(|fact| (fact, role))
        .collect();
    let branch = (pane.info.branch.as_ref()).filter(|branch| !pane.info.name.ends_with(*branch));
    if third.is_empty() {
        p.write_right(&mut line, &age, Role::Muted);
        if let Some(reason) = pane.state_reason() {
            p.write_text(&mut line, reason, Role::Muted);
            return;
        }
        facts.reverse();
        facts.extend(pane.diff_stats());
    } else {
        p.write_right(&mut third, &age, Role::Muted);
        let load: Vec<_> = std::mem::replace(&mut facts, pane.diff_stats())
            .into_iter()
            .map(|fact| fact.0)
            .collect();
        match &pane.last_reply {
            _ if let Some(reason) = pane.state_reason() => {
                p.write_text(&mut third, reason, Role::Muted)
            }
            Some(reply) if pane.info.queue.is_empty() && !pane.info.paused => {
                let reply = ellipsize(reply, third.width.saturating_sub(2));
                p.write_text(&mut third, &format!("“{reply}”"), Role::Muted)
            }
            _ => p.write_text(&mut third, &load.join(" · "), role),
        };
    }
    if let Some(branch) = branch {
        let room = line
            .width
            .saturating_sub(facts.iter().map(|fact| width(&fact.0) + 1).sum());
        p.write_text(
            &mut line,
            &ellipsize(branch, room.max(MIN_BRANCH_WIDTH)),
            Role::Muted,
        );
        take_left(&mut line, 1);
    }
    for (fact, role) in facts {
        if width(&fact) <= line.width {
            p.write_text(&mut line, &fact, role);
            take_left(&mut line, 1);
        }
    }
}
