//! Draws the Turns view.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::TurnsView;
use super::card::{TurnCard, TurnRow};
use crate::config::Role;
use crate::protocol::{CheckResult, Outcome};
use crate::ui::command::{ClickTarget, ComponentPart};
use crate::ui::components::fill_pane;
use crate::ui::components::view_parts::{
    draw_close_button, draw_header_button, draw_markdown, draw_scrollbar, view_key_target,
};
use crate::ui::keys::ViewKey;
use crate::ui::paint::{Painter, ScrollState, take_left};
use crate::ui::regions::{padded, row, split_rows};
use crate::ui::text::{ellipsize_start, width};
use crate::ui::{Model, Ui};

pub fn draw(view: &TurnsView, p: &mut Painter, ui: &Ui, model: &Model) -> ScrollState {
    let (head, rest) = split_rows(fill_pane(p, view.pane, ui, model), 1);
    let (body, footer) = split_rows(rest, rest.height.saturating_sub(1));
    draw_header(view, p, head);
    let at_cursor = view.rows.get(view.cursor.row);
    let is_in_code = at_cursor.is_some_and(|&(card, row)| view.cards[card].block_at(row).is_some());
    let mut keys = vec![
        (
            ViewKey::Copy,
            if is_in_code {
                "copy code"
            } else {
                "copy reply"
            },
        ),
        (ViewKey::Send, "send to"),
        (ViewKey::Diff, "diff"),
        (ViewKey::Search, "find"),
        (
            ViewKey::Scope,
            if view.shows_all_panes {
                "this pane"
            } else {
                "all panes"
            },
        ),
        (ViewKey::Select, "unfold"),
    ];
    if view.search.phrase.is_some() {
        keys.insert(0, (ViewKey::NextMatch, "next"));
    }
    view.search.draw_footer(p, footer, &keys, model.config);
    if view.rows.is_empty() {
        let message = match view.search.phrase {
            _ if view.has_more_turns() => "Reading…",
            Some(_) => "No prompt or reply has that",
            None => "There has been no turn yet",
        };
        p.write_text(&mut padded(row(body, 1), 3), message, Role::Muted);
    }
    let top = view
        .cursor
        .top_for_height(body.height.into(), view.rows.len());
    for (place, number) in body.rows().zip(top..view.rows.len()) {
        draw_row(view, p, place, number, model);
    }
    draw_scrollbar(p, body, top, view.rows.len());
    ScrollState {
        offset: top,
        rows: body.height.into(),
    }
}

/// Draws the view's top row: the scope tabs, any error and the close button.
fn draw_header(view: &TurnsView, p: &mut Painter, mut line: Rect) {
    draw_close_button(p, &mut line);
    take_left(&mut line, 1);
    for (is_all, label) in [(false, "This pane"), (true, "All panes")] {
        let (style, target) = match is_all == view.shows_all_panes {
            true => (
                p.styles.selected().bold(),
                ClickTarget::Component(ComponentPart::Background),
            ),
            false => (
                p.styles.foreground(Role::Muted),
                view_key_target(ViewKey::Scope),
            ),
        };
        p.button_in(take_left(&mut line, width(label) + 2), label, style, target);
    }
    take_left(&mut line, 2);
    match &view.error {
        Some(why) => p.write_text(&mut line, why, Role::Error),
        None => p.write_text(&mut line, "newest first", Role::Muted),
    };
}

fn draw_row(view: &TurnsView, p: &mut Painter, whole: Rect, number: usize, model: &Model) {
    let (index, card_row) = view.rows[number];
    let card = &view.cards[index];
    let key = |key| ClickTarget::Component(ComponentPart::ViewKey(key, Some(number)));
    p.add_target(
        whole,
        ClickTarget::Component(ComponentPart::ViewRow(number)),
    );
    let mut line = whole;
    p.write_bold(
        &mut line,
        if number == view.cursor.row {
            "▌ "
        } else {
            "  "
        },
        Role::Accent,
    );
    let mut line = take_left(&mut line, view.columns + 1);
    let (found, highlight) = (
        view.search.match_range(card.text_at(card_row)),
        p.styles.highlight(),
    );
    match &card.rows[card_row] {
        TurnRow::Gap => {}
        TurnRow::SeenDivider => {
            p.fill(line, "─", p.styles.foreground(Role::Accent));
            p.write_text(&mut line, "── you had seen all from here on ", Role::Accent);
        }
        TurnRow::Heading => {
            p.fill(line, " ", p.styles.button());
            if card
                .changes
                .as_ref()
                .is_some_and(|it| it.ended.is_none() || !it.files.is_empty())
            {
                draw_header_button(p, &mut line, "Diff", key(ViewKey::Diff));
            }
            if card.turn.reply.is_some() {
                draw_header_button(p, &mut line, "Send to…", key(ViewKey::Send));
                draw_header_button(p, &mut line, "Copy", key(ViewKey::Copy));
            }
            draw_heading(p, line, card, view, index == 0, model);
        }
        TurnRow::Prompt(text) => {
            p.write_bold(&mut line, "› ", Role::Accent);
            p.write_code(line, text, 0, |at| {
                if found.contains(&at) {
                    highlight
                } else {
                    Style::new().bold()
                }
            });
        }
        TurnRow::Reply(number) => {
            let text = &card.reply_text.rows[*number];
            if text.block.is_some() {
                p.write_text(&mut take_left(&mut padded(whole, 1), 1), "│", Role::Border);
                if card.block_at(card_row - 1) != text.block {
                    draw_header_button(p, &mut line, "Copy code", key(ViewKey::Copy));
                }
            }
            draw_markdown(p, line, text, found);
        }
        TurnRow::ErrorCause(text) => _ = p.write_text(&mut line, text, Role::Error),
        TurnRow::Check(number) => {
            let check = &card.turn.checks[*number];
            let (mark, role) = match check.result {
                CheckResult::Passed => ("✓", Role::Success),
                CheckResult::Failed => ("✗", Role::Error),
                CheckResult::Cancelled => ("–", Role::Muted),
            };
            p.write_text(&mut line, &format!("{mark} check {}", check.detail), role);
        }
        TurnRow::Output(text) => _ = p.write_text(&mut line, &format!("  {text}"), Role::Muted),
        TurnRow::File(file) => {
            let Some(file) = card.changes.as_ref().map(|changes| &changes.files[*file]) else {
                return;
            };
            p.add_target(line, key(ViewKey::Diff));
            let name = ellipsize_start(&file.path, line.width.saturating_sub(14));
            p.write_text(&mut line, &name, Role::Muted);
            p.write_text(&mut line, &format!(" +{}", file.added), Role::Success);
            p.write_text(&mut line, &format!(" −{}", file.removed), Role::Error);
        }
        TurnRow::Omitted(message) => {
            p.add_target(line, key(ViewKey::Select));
            p.write_text(&mut line, message, Role::Muted);
        }
    }
}

/// Draws the first row of a turn: its outcome, start time, duration and cue.
fn draw_heading(
    p: &mut Painter,
    mut line: Rect,
    card: &TurnCard,
    view: &TurnsView,
    is_newest: bool,
    model: &Model,
) {
    let turn = &card.turn;
    let (outcome, role) = match turn.outcome {
        Some(Outcome::Completed) => ("✓ completed".to_owned(), Role::Success),
        Some(outcome @ (Outcome::Interrupted | Outcome::Refused)) => {
            (format!("– {outcome}"), Role::Attention)
        }
        Some(Outcome::Error) => ("✗ error".to_owned(), Role::Error),
        Some(Outcome::Limit) => ("✗ usage limit".to_owned(), Role::Error),
        None if is_newest && view.is_busy && view.search.phrase.is_none() => {
            ("● working".to_owned(), Role::Working)
        }
        None => ("○ ended".to_owned(), Role::Muted),
    };
    if view.shows_all_panes
        && let Some(pane) = model.pane(card.pane)
    {
        p.write_bold(&mut line, &format!(" {} ", pane.info.name), Role::Text);
    }
    p.write_bold(&mut line, &format!(" {outcome}"), role);
    let length = turn
        .time
        .zip(turn.last_time)
        .map(|(start, end)| (end - start).round() as u64)
        .filter(|seconds| *seconds > 0);
    let length = length.map(|seconds| {
        if seconds < 90 {
            format!("{seconds} s")
        } else {
            format!("{} min", (seconds + 30) / 60)
        }
    });
    let facts = [
        turn.time.map(|time| model.clock.show(time as i64)),
        length,
        turn.cue.map(|cue| format!("cue {cue}")),
    ];
    let facts: Vec<String> = facts.into_iter().flatten().collect();
    p.write_text(&mut line, &format!("  {}", facts.join(" · ")), Role::Muted);
}
