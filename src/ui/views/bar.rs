//! A pane's bar: who it is and what it does, the buttons, and a rule that takes what does not fit.

use ratatui::layout::Rect;

use super::buttons;
use super::cue_line::CueLine;
use crate::config::Role;
use crate::protocol::Status;
use crate::ui::intent::{Intent, Target};
use crate::ui::paint::{Painter, take, take_last};
use crate::ui::regions::{padded, row};
use crate::ui::text::{count, fit, width};
use crate::ui::{Action, PaneView, Ui, World};

/// The fewest columns in which a line about a cue says anything.
const LEGIBLE: u16 = 14;

pub fn draw(
    p: &mut Painter,
    area: Rect,
    pane: &PaneView,
    is_split: bool,
    ui: &mut Ui,
    world: &World,
) {
    p.clear(area);
    let leads = is_split && ui.focused() == Some(pane.id);
    let (symbol, role) = if leads {
        ("━", Role::Accent)
    } else {
        ("─", Role::Border)
    };
    p.fill(row(area, 2), symbol, p.look.ink(role));
    let mut rule = padded(row(area, 2), 1);
    let beside = draw_identity(p, row(area, 0), pane, leads, ui);
    buttons::draw(p, row(area, 1), pane, world);
    if draw_history(p, rule, pane, ui, world) {
        rule = Rect::ZERO;
    }

    let lines = CueLine::all(p, pane, ui.notices.warning(pane.id), world);
    let Some(first) = lines.first() else { return };
    let places = if first.width() <= beside.width || rule.is_empty() {
        [beside, rule]
    } else {
        [rule, beside]
    };
    for (index, line) in lines.into_iter().enumerate() {
        let place = places.get(index).copied().unwrap_or_default();
        if let Some(time) = line.failed_at.filter(|_| line.width() > place.width) {
            ui.notices.warn_once(pane.id, time, line.text(), world.now);
        }
        if index == 0 || place.width >= LEGIBLE {
            line.draw(p, place);
        }
    }
}

/// Returns the part of the line that is left.
fn draw_identity(p: &mut Painter, mut line: Rect, pane: &PaneView, leads: bool, ui: &Ui) -> Rect {
    let info = &pane.info;
    let act = |action| Intent::Act(action, Some(pane.id));
    let (shape, word, role) = pane.status();
    let status = format!("{shape} {word}");
    let buttons = [
        (pane.suspended, "Continue", Action::Continue),
        (info.status == Status::Exited, "Restart", Action::Restart),
        (info.status == Status::Exited, "Close", Action::Stop),
        (ui.arrangement.zoomed, "Unzoom", Action::Zoom),
    ];
    let buttons: Vec<_> = buttons.into_iter().filter(|button| button.0).collect();
    let background = match info.background {
        0 => String::new(),
        tasks if line.width >= 70 => format!(" +{tasks} in background"),
        tasks => format!(" +{tasks} bg"),
    };
    let reserved = width(&status) + width(&background) + 4;
    let reserved = reserved
        + buttons
            .iter()
            .map(|button| width(button.1) + 2)
            .sum::<u16>();

    take(&mut line, 1);
    let mark = if ui.marked.contains(&pane.id) {
        "☑ "
    } else {
        ""
    };
    let name = fit(
        &format!("{mark}{}", info.name),
        line.width.saturating_sub(reserved + 4).clamp(4, 32),
    );
    let style = p
        .look
        .ink(if leads { Role::Accent } else { Role::Text })
        .bold();
    let place = take(&mut line, width(&name) + 4);
    if p.button_in(
        place,
        &format!("{name} ▾"),
        style,
        Target::Button(act(Action::PaneMenu)),
    ) {
        p.tip = Some("Rename, split, restart or stop this pane".to_owned());
    }

    let agent = info
        .profile
        .as_ref()
        .filter(|profile| **profile != info.name);
    let mut facts = [agent, info.model.as_ref(), info.branch.as_ref()]
        .map(|fact| fact.map(|text| fit(text, 28)));
    let joined = |facts: &[Option<String>]| {
        facts
            .iter()
            .flatten()
            .map(String::as_str)
            .collect::<Vec<_>>()
            .join(" · ")
    };
    for least_needed in [0, 2, 1] {
        if width(&joined(&facts)) + reserved > line.width {
            facts[least_needed] = None;
        }
    }
    if !p.say(&mut line, &joined(&facts), Role::Muted).is_empty() {
        take(&mut line, 2);
    }
    let urgent = matches!(role, Role::Attention | Role::Error);
    p.write(
        &mut line,
        &status,
        if urgent {
            p.look.ink(role).bold()
        } else {
            p.look.ink(role)
        },
    );
    p.say(&mut line, &background, Role::Muted);
    take(&mut line, 1);
    for (_, label, action) in buttons {
        p.link(&mut line, label, act(action));
    }
    padded(line, 1)
}

/// Returns whether the rule was needed.
fn draw_history(
    p: &mut Painter,
    mut line: Rect,
    pane: &PaneView,
    ui: &mut Ui,
    world: &World,
) -> bool {
    let above = ui.scrolled(pane.id, world);
    let place = format!(" ↑ {} ", count(above, "line"));
    let Some(selecting) = ui
        .selecting
        .as_mut()
        .filter(|selecting| selecting.pane == pane.id)
    else {
        if above > 0 {
            let mut line = take_last(&mut line, width(&place) + 10);
            p.clear(line);
            p.say(&mut line, &place, Role::Attention);
            p.link(&mut line, "↓ Bottom", Intent::ToBottom(pane.id));
        }
        return above > 0;
    };
    p.clear(line);
    let searched = selecting.is_typing || !selecting.needle.text().is_empty();
    let buttons = [
        (searched, "↑", "older_match"),
        (searched, "↓", "newer_match"),
        (true, "Copy", "copy"),
        (true, "Done", "leave"),
    ];
    for (_, label, name) in buttons.into_iter().rev().filter(|button| button.0) {
        p.link(
            &mut take_last(&mut line, width(label) + 2),
            label,
            Intent::HistoryKey(name),
        );
    }
    if selecting.missed {
        p.say_last(&mut line, "no match ", Role::Error);
    } else if above > 0 && line.width > 40 {
        p.say_last(&mut line, &place, Role::Muted);
    }
    p.bold(
        &mut line,
        if searched {
            " Find "
        } else {
            " Selecting text "
        },
        Role::Accent,
    );
    if searched {
        selecting.needle.draw(p, line, "", selecting.is_typing);
    }
    true
}
