//! Draws the boxes that lie over a pane without taking its keys: messages, held text and the
//! context popover.

use ratatui::layout::Rect;

use super::buttons::draw_meter;
use crate::config::Role;
use crate::protocol::{Button, Offer, PaneCommand, PaneDetails};
use crate::ui::command::{ClickTarget, UiCommand};
use crate::ui::effect::pane_command;
use crate::ui::notices::DismissibleNotice;
use crate::ui::paint::{Painter, take_left, take_right};
use crate::ui::panes::format_limit;
use crate::ui::regions::{padded, row, split_bar_and_viewport, split_rows};
use crate::ui::text::{pluralize, width, wrap_to_rows};
use crate::ui::{Action, Model, Ui};

const MAX_MESSAGE_WIDTH: u16 = 72;

/// Draws a framed box at the top of `free` and shrinks `free`. Returns the area inside the box.
fn draw_card(
    p: &mut Painter,
    free: &mut Rect,
    title: &str,
    role: Role,
    rows: usize,
    click: UiCommand,
) -> Rect {
    let (area, rest) = split_rows(*free, rows as u16 + 2);
    *free = rest;
    p.cover(area);
    p.add_target(area, ClickTarget::Button(click));
    padded(p.draw_frame(area, title, role), 1)
}

fn write_lines(p: &mut Painter, area: Rect, lines: &[String]) {
    for (mut line, text) in area.rows().zip(lines) {
        p.write_text(&mut line, text, Role::Text);
    }
}

/// Draws a pane's context popover and its held text, if it has them.
pub fn draw_for_pane(p: &mut Painter, viewport: Rect, pane: &PaneDetails, ui: &Ui, model: &Model) {
    let act = |action| UiCommand::RunAction(action, Some(pane.id));
    let mut free = take_left(&mut padded(viewport, 1), 46);
    if ui.notices.context_popover == Some(pane.id) {
        let inside = draw_card(
            p,
            &mut free,
            "Context",
            Role::Accent,
            4 + pane.info.limits.len(),
            UiCommand::Dismiss(DismissibleNotice::ContextPopover),
        );
        draw_context(p, inside, pane, model);
    }
    if let Some(held) = &pane.info.held {
        let lines = wrap_to_rows(held, free.width.saturating_sub(4), 3);
        let inside = draw_card(
            p,
            &mut free,
            "Typed, and not in the box",
            Role::Attention,
            lines.len() + 1,
            UiCommand::Nothing,
        );
        let (text, mut line) = split_rows(inside, inside.height.saturating_sub(1));
        write_lines(p, text, &lines);
        p.button(&mut line, "Insert", act(Action::InsertHeld));
        p.button(
            &mut line,
            "Discard",
            UiCommand::Send(pane_command(pane.id, PaneCommand::DiscardHeld)),
        );
        p.write_right(
            &mut line,
            &Action::InsertHeld.shortcut(model.config),
            Role::Muted,
        );
    }
}

/// Draws the contents of the context popover: the meter, tokens, model and usage limits.
fn draw_context(p: &mut Painter, area: Rect, pane: &PaneDetails, model: &Model) {
    let info = &pane.info;
    let mut line = row(area, 0);
    match info.context_percent {
        Some(percent) => {
            p.write_right(&mut line, &format!("{percent}% used"), Role::Text);
            let role = if percent >= model.config.compact_from {
                Role::Attention
            } else {
                Role::Success
            };
            draw_meter(p, line, percent, role);
        }
        None => _ = p.write_text(&mut line, "The share in use is unknown", Role::Text),
    }
    let tokens = info.context_tokens.map(|tokens| match tokens {
        0..1000 => tokens.to_string(),
        _ => format!("{:.1}k", tokens as f64 / 1000.0),
    });
    for (index, name, value) in [
        (1, "Tokens  ", tokens.as_deref()),
        (2, "Model   ", info.model.as_deref()),
    ] {
        let mut line = row(area, index);
        p.write_text(&mut line, name, Role::Muted);
        p.write_text(&mut line, value.unwrap_or("unknown"), Role::Text);
    }
    for (limit, mut line) in info.limits.iter().zip(area.rows().skip(3)) {
        p.write_text(&mut line, "Limit   ", Role::Muted);
        p.write_text(
            &mut line,
            &format_limit(limit, Some(model.clock)),
            Role::Text,
        );
    }
    let mut line = row(area, area.height.saturating_sub(1));
    if matches!(pane.offers.get(&Button::Compact), Some(Offer::Cue { .. })) {
        p.button(
            &mut line,
            "Compact",
            UiCommand::RunAction(Action::Compact, Some(pane.id)),
        );
    }
    p.button(
        &mut line,
        "Close",
        UiCommand::Dismiss(DismissibleNotice::ContextPopover),
    );
}

/// Draws config problems and messages. They go at the top right, where agents put neither their
/// input box nor their dialogs.
pub fn draw_messages(p: &mut Painter, main: Rect, ui: &Ui, model: &Model, has_menu: bool) {
    let mut free = if model.panes.is_empty() {
        main
    } else {
        split_bar_and_viewport(main).1
    };
    // Held text has buttons that a message must not hide.
    let taken = p
        .covered
        .iter()
        .filter(|area| area.y == free.y && !has_menu)
        .map(|area| area.rows)
        .max();
    free = padded(split_rows(free, taken.unwrap_or(0)).1, 1);
    let problems: Vec<_> = model.problems_for(model.pane(ui.focused())).collect();
    if let Some(unread) = problems
        .iter()
        .find(|problem| !ui.notices.dismissed_problems.contains(problem))
        && !has_menu
    {
        let title = format!("{} in the config", pluralize(problems.len(), "problem"));
        let mut place = take_right(&mut { free }, MAX_MESSAGE_WIDTH);
        let lines = wrap_to_rows(unread, place.width.saturating_sub(4), 5);
        let open = UiCommand::OpenProblems;
        let inside = draw_card(
            p,
            &mut place,
            &title,
            Role::Error,
            lines.len() + 1,
            open.clone(),
        );
        write_lines(p, inside, &lines);
        let mut line = row(inside, lines.len() as u16);
        p.button(&mut line, "Details", open);
        p.button(
            &mut line,
            "Hide",
            UiCommand::Dismiss(DismissibleNotice::Problems),
        );
        free = split_rows(free, free.height - place.height).1;
    }
    let is_split = ui.tiles(model).panes.len() > 1;
    for message in &ui.notices.messages {
        let Some(until) = message.expires_at else {
            continue;
        };
        p.redraw_by(until);
        let text = match model.pane(message.pane) {
            Some(pane) if is_split || has_menu && ui.components[0].replaces_panes() => {
                format!("{}: {}", pane.info.name, message.text)
            }
            _ => message.text.clone(),
        };
        let mut place = take_right(&mut { free }, (width(&text) + 4).min(MAX_MESSAGE_WIDTH));
        let lines = wrap_to_rows(&text, place.width.saturating_sub(4), 6);
        if has_menu {
            // Menus open at the top, so stack the messages from the bottom.
            place = split_rows(place, place.height.saturating_sub(lines.len() as u16 + 2)).1;
            free.height -= place.height;
        }
        let dismiss = UiCommand::Dismiss(DismissibleNotice::Message(message.text.clone()));
        let inside = draw_card(p, &mut place, "", message.role, lines.len(), dismiss);
        write_lines(p, inside, &lines);
        if !has_menu {
            free = split_rows(free, free.height - place.height).1;
        }
    }
}
