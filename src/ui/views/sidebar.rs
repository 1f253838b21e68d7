//! The list of panes, grouped by repository.

use std::time::Duration;

use ratatui::layout::Rect;

use crate::config::Role;
use crate::protocol::{Command, HostInfo, HostState, PaneDetails, PaneId};
use crate::ui::command::{Target, UiCommand};
use crate::ui::paint::{Painter, take, take_last};
use crate::ui::regions::{cut_columns, cut_rows, padded, row, scrolled_to};
use crate::ui::text::{age, count, fit, width};
use crate::ui::{Action, Model, Ui};

/// Many panes would otherwise each wake the server once a minute.
const AGES_MAY_LAG: Duration = Duration::from_secs(20);

const LEAST_BRANCH: u16 = 10;

#[derive(Clone, Copy, Default)]
pub struct SidebarScroll {
    pub offset: usize,
    /// The pane that was last brought into view. Until the focus moves, the wheel has its way.
    followed: Option<PaneId>,
}

enum SidebarLine<'a> {
    Gap,
    Host(&'a HostInfo),
    Group(&'a PaneDetails),
    /// With its number.
    Name(&'a PaneDetails, usize),
    /// The rows of a pane after its first.
    Facts,
}

pub fn draw(p: &mut Painter, mut area: Rect, ui: &Ui, model: &Model) {
    if area.is_empty() {
        return;
    }
    p.clear(area);
    p.target(area, Target::Sidebar);
    let border = take_last(&mut area, 1);
    p.fill(border, "│", p.styles.ink(Role::Border));
    let (mut head, rest) = cut_rows(area, 1);
    for (label, action) in [("«", Action::Sidebar), ("⊞", Action::Overview)] {
        let target = Target::Button(UiCommand::Act(action, None));
        if p.button_in(
            take_last(&mut head, 3),
            label,
            p.styles.ink(Role::Muted),
            target,
        ) {
            p.tip = Some(format!(
                "{}   {}",
                action.title(),
                action.shortcut(model.config)
            ));
        }
    }
    p.bold(&mut head, " AGENTS", Role::Muted);
    let list = draw_footer(p, rest, ui, model);

    let is_roomy = lines(model, 3).len() <= usize::from(list.height);
    let rows = if is_roomy { 3 } else { 2 };
    let lines = lines(model, rows);
    let focus = ui.focused();
    let height = usize::from(list.height);
    let mut scroll = ui.sidebar_scroll;
    let moved = std::mem::replace(&mut scroll.followed, focus) != focus;
    let name = lines.iter().position(
        |line| matches!(line, SidebarLine::Name(pane, _) if moved && Some(pane.id) == focus),
    );
    for line in [
        name.map(|line| line.saturating_sub(1)),
        name.map(|line| line + 1),
    ] {
        scroll.offset = scrolled_to(scroll.offset, line, height, lines.len());
    }
    p.drawn.sidebar = Some(scroll);
    let offset = scroll.offset;
    for (index, (place, line)) in list.rows().zip(&lines[offset..]).enumerate() {
        match *line {
            SidebarLine::Gap | SidebarLine::Facts => {}
            SidebarLine::Host(host) => {
                p.target(place, Target::Button(UiCommand::Act(Action::Hosts, None)));
                let mut line = padded(place, 1);
                if host.state != HostState::Connected {
                    p.say_last(
                        &mut line,
                        host.state.words(),
                        if host.state == HostState::NeedsLogin {
                            Role::Attention
                        } else {
                            Role::Muted
                        },
                    );
                }
                p.bold(&mut line, &host.name, Role::Muted);
            }
            SidebarLine::Group(pane) => {
                let name = pane
                    .home()
                    .file_name()
                    .map(|name| name.to_string_lossy().into_owned());
                p.say(
                    &mut padded(place, 1),
                    &name.unwrap_or(model.short_path(pane.home())),
                    Role::Muted,
                );
            }
            SidebarLine::Name(pane, number) => {
                let both = cut_rows(cut_rows(list, index as u16).1, rows).0;
                draw_pane(p, both, pane, number, ui, model);
            }
        }
    }
    if lines.len() > height {
        let thumb = Rect {
            y: list.y + (offset * height / lines.len()) as u16,
            ..border
        };
        let thumb = cut_rows(thumb, (height * height).div_ceil(lines.len()) as u16).0;
        p.fill(thumb, "┃", p.styles.ink(Role::Text));
    }
}

fn lines<'a>(model: &Model<'a>, rows: u16) -> Vec<SidebarLine<'a>> {
    let (mut lines, mut number, groups) = (Vec::new(), 0, model.groups());
    for host in [None].into_iter().chain(model.hosts.iter().map(Some)) {
        lines.extend(
            host.into_iter()
                .flat_map(|host| [SidebarLine::Gap, SidebarLine::Host(host)]),
        );
        for group in groups
            .iter()
            .filter(|group| group[0].info.host.as_ref() == host.map(|host| &host.name))
        {
            lines.extend(
                (!matches!(lines.last(), Some(SidebarLine::Host(_)))).then_some(SidebarLine::Gap),
            );
            lines.push(SidebarLine::Group(group[0]));
            for pane in group {
                lines.push(SidebarLine::Name(pane, number));
                lines.extend((1..rows).map(|_| SidebarLine::Facts));
                number += 1;
            }
        }
    }
    lines
}

/// Returns the rows above it.
fn draw_footer(p: &mut Painter, area: Rect, ui: &Ui, model: &Model) -> Rect {
    let act = |action| UiCommand::Act(action, None);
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
            format!("↺ Restore {}", count(latest, "pane")),
            UiCommand::Send(Command::Restore(Vec::new())),
        ));
    } else if !model.restorable.is_empty() {
        buttons.push(("↺ Earlier panes".to_owned(), act(Action::Restore)));
    }
    buttons.push(("+ New agent".to_owned(), act(Action::NewAgent)));
    let (list, footer) = cut_rows(area, area.height.saturating_sub(buttons.len() as u16));
    for (mut line, (label, click)) in footer.rows().zip(buttons) {
        let label = format!(" {label} ");
        let target = Target::Button(click);
        p.button_in(
            take(&mut line, width(&label)),
            &label,
            p.styles.ink(Role::Accent),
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
    let act = |action| Target::Button(UiCommand::Act(action, Some(pane.id)));
    let focused = ui.focused() == Some(pane.id);
    p.target(area, Target::SidebarRow(pane.id));
    let hovered = p.hovers_within(area);
    if focused || hovered {
        p.fill(area, " ", p.styles.button());
    }
    if focused {
        p.fill(
            Rect { width: 1, ..area },
            "▌",
            p.styles.button().patch(p.styles.ink(Role::Accent)),
        );
    }
    let (shape, word, role) = pane.badge();
    let mut line = padded(row(area, 0), 1);
    p.say(&mut line, &format!("{shape} "), role);
    p.say_last(&mut line, word.trim_start_matches("needs "), role);
    let name = pane
        .info
        .host
        .as_ref()
        .and_then(|host| pane.info.name.get(host.len() + 1..))
        .unwrap_or(&pane.info.name);
    let ink = if pane.info.connected {
        Role::Text
    } else {
        Role::Muted
    };
    if focused || pane.needs_person.is_some() {
        p.bold(&mut line, name, ink);
    } else {
        p.say(&mut line, name, ink);
    }

    let mut below = row(area, 1);
    let mut corner = take(&mut padded(below, 1), 1);
    if hovered {
        p.button_in(
            take_last(&mut below, 3),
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
        if p.target(Rect { width: 2, ..corner }, act(Action::Mark)) {
            p.tip = Some(Action::Mark.title().to_owned());
        }
        p.say(&mut corner, mark, role);
    } else if let Some(key) = model.config.keys.keys(Action::GoToPane.name()).get(number)
        && ui.keyboard.after_leader
    {
        p.bold(&mut corner, &key.to_string(), Role::Accent);
    }
    draw_facts(p, below, row(area, 2), pane, model);
}

/// The branch is the last to give way. With no `third` row, the load takes the place of the figures.
fn draw_facts(p: &mut Painter, second: Rect, third: Rect, pane: &PaneDetails, model: &Model) {
    let [mut line, mut third] = [second, third].map(|line| cut_columns(padded(line, 1), 2).1);
    let (age, holds) = age(model.now.since(pane.status_since));
    p.redraw_by(model.now + holds.max(AGES_MAY_LAG));
    let role = if pane.info.paused {
        Role::Attention
    } else {
        Role::Muted
    };
    let mut facts: Vec<_> = pane
        .load()
        .into_iter()
        .chain(pane.runs.clone())
        .map(|fact| (fact, role))
        .collect();
    if third.is_empty() {
        p.say_last(&mut line, &age, Role::Muted);
        facts.reverse();
        facts.extend(pane.figures());
    } else {
        p.say_last(&mut third, &age, Role::Muted);
        let load: Vec<_> = std::mem::replace(&mut facts, pane.figures())
            .into_iter()
            .map(|fact| fact.0)
            .collect();
        match pane
            .last_reply
            .as_ref()
            .filter(|_| pane.info.queue.is_empty() && !pane.info.paused)
        {
            _ if let Some(reason) = pane.reason() => p.say(&mut third, reason, Role::Muted),
            Some(reply) => {
                let reply = fit(reply, third.width.saturating_sub(2));
                p.say(&mut third, &format!("“{reply}”"), Role::Muted)
            }
            None => p.say(&mut third, &load.join(" · "), role),
        };
    }
    if let Some(branch) = &pane.info.branch {
        let room = line
            .width
            .saturating_sub(facts.iter().map(|fact| width(&fact.0) + 1).sum());
        p.say(&mut line, &fit(branch, room.max(LEAST_BRANCH)), Role::Muted);
        take(&mut line, 1);
    }
    for (fact, role) in facts {
        if width(&fact) <= line.width {
            p.say(&mut line, &fact, role);
            take(&mut line, 1);
        }
    }
}
