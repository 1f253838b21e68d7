//! The list of panes, grouped by repository.

use std::time::Duration;

use ratatui::layout::Rect;

use crate::config::Role;
use crate::core::PaneState;
use crate::protocol::{Command, PaneId, Status};
use crate::ui::command::{Target, UiCommand};
use crate::ui::paint::{Painter, take, take_last};
use crate::ui::regions::{cut_rows, padded, row, scrolled_to};
use crate::ui::text::{age, count, fit, width};
use crate::ui::{Action, Model, Ui};

/// Many panes would otherwise each wake the server once a minute.
const AGES_MAY_LAG: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Default)]
pub struct SidebarScroll {
    pub offset: usize,
    /// The pane that was last brought into view. Until the focus moves, the wheel has its way.
    followed: Option<PaneId>,
}

enum SidebarLine<'a> {
    Gap,
    Group(&'a PaneState),
    /// With its number.
    Name(&'a PaneState, usize),
    Facts(&'a PaneState),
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

    let lines = lines(model);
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
            SidebarLine::Gap => {}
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
                let both = cut_rows(cut_rows(list, index as u16).1, 2).0;
                draw_pane(p, both, pane, number, ui, model);
            }
            SidebarLine::Facts(pane) if index == 0 => draw_facts(p, place, pane, model),
            SidebarLine::Facts(_) => {}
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

fn lines<'a>(model: &Model<'a>) -> Vec<SidebarLine<'a>> {
    let mut lines = Vec::new();
    let mut number = 0;
    for group in model.groups() {
        lines.extend(
            group
                .first()
                .into_iter()
                .flat_map(|pane| [SidebarLine::Gap, SidebarLine::Group(pane)]),
        );
        for pane in group {
            lines.extend([SidebarLine::Name(pane, number), SidebarLine::Facts(pane)]);
            number += 1;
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

fn draw_pane(p: &mut Painter, area: Rect, pane: &PaneState, number: usize, ui: &Ui, model: &Model) {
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
    let (shape, word, role) = match pane.info.status {
        Status::Idle if pane.needs_person.is_some() => {
            ("▲", "cues held".to_owned(), Role::Attention)
        }
        _ => pane.status(),
    };
    let mut line = padded(row(area, 0), 1);
    p.say(&mut line, &format!("{shape} "), role);
    p.say_last(&mut line, word.trim_start_matches("needs "), role);
    if focused || pane.needs_person.is_some() {
        p.bold(&mut line, &pane.info.name, Role::Text);
    } else {
        p.say(&mut line, &pane.info.name, Role::Text);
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
    draw_facts(p, below, pane, model);
}

fn draw_facts(p: &mut Painter, line: Rect, pane: &PaneState, model: &Model) {
    let mut line = padded(line, 1);
    take(&mut line, 2);
    let (age, holds) = age(model.now.saturating_duration_since(pane.status_since));
    p.redraw_by(model.now + holds.max(AGES_MAY_LAG));
    p.say_last(&mut line, &age, Role::Muted);
    let mut facts = pane.load();
    let room = line
        .width
        .saturating_sub(facts.iter().map(|fact| width(fact) + 1).sum());
    if let Some(branch) = pane.info.branch.as_ref().filter(|_| room >= 4) {
        facts.insert(0, fit(branch, room));
    }
    let dotted = facts.join(" · ");
    let text = if width(&dotted) <= line.width {
        dotted
    } else {
        facts.join(" ")
    };
    p.say(
        &mut line,
        &text,
        if pane.info.paused {
            Role::Attention
        } else {
            Role::Muted
        },
    );
}
