//! Draws the Turns view.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::Turns;
use super::card::{Card, Row};
use crate::config::Role;
use crate::protocol::{CheckResult, Outcome};
use crate::ui::command::{Part, Target};
use crate::ui::components::fill_pane;
use crate::ui::components::reader::{close_button, draw_markdown, thumb, tool, view_key};
use crate::ui::keys::ViewKey;
use crate::ui::paint::{Painter, Scroll, take};
use crate::ui::regions::{cut_rows, padded, row};
use crate::ui::text::{fit_end, width};
use crate::ui::{Model, Ui};

pub fn draw(view: &Turns, p: &mut Painter, ui: &Ui, model: &Model) -> Scroll {
    let (head, rest) = cut_rows(fill_pane(p, view.pane, ui, model), 1);
    let (body, footer) = cut_rows(rest, rest.height.saturating_sub(1));
    draw_head(view, p, head);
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
            if view.in_all_panes {
                "this pane"
            } else {
                "all panes"
            },
        ),
        (ViewKey::Select, "unfold"),
    ];
    if view.finder.phrase.is_some() {
        keys.insert(0, (ViewKey::NextMatch, "next"));
    }
    view.finder.draw_footer(p, footer, &keys, model.config);
    if view.rows.is_empty() {
        let words = match view.finder.phrase {
            _ if view.is_reading() => "ReviewProgress…",
            Some(_) => "No prompt or reply has that",
            None => "There has been no turn yet",
        };
        p.say(&mut padded(row(body, 1), 3), words, Role::Muted);
    }
    let top = view.cursor.top_for(body.height.into(), view.rows.len());
    for (place, number) in body.rows().zip(top..view.rows.len()) {
        draw_row(view, p, place, number, model);
    }
    thumb(p, body, top, view.rows.len());
    Scroll {
        offset: top,
        rows: body.height.into(),
        columns: 1,
    }
}

fn draw_head(view: &Turns, p: &mut Painter, mut line: Rect) {
    close_button(p, &mut line);
    take(&mut line, 1);
    for (is_all, label) in [(false, "This pane"), (true, "All panes")] {
        let (style, target) = match is_all == view.in_all_panes {
            true => (p.styles.chosen().bold(), Target::Component(Part::Frame)),
            false => (p.styles.ink(Role::Muted), view_key(ViewKey::Scope)),
        };
        p.button_in(take(&mut line, width(label) + 2), label, style, target);
    }
    take(&mut line, 2);
    match &view.fault {
        Some(why) => p.say(&mut line, why, Role::Error),
        None => p.say(&mut line, "newest first", Role::Muted),
    };
}

fn draw_row(view: &Turns, p: &mut Painter, whole: Rect, number: usize, model: &Model) {
    let (index, own) = view.rows[number];
    let card = &view.cards[index];
    let key = |key| Target::Component(Part::ViewKey(key, Some(number)));
    p.target(whole, Target::Component(Part::Line(number)));
    let mut line = whole;
    p.bold(
        &mut line,
        if number == view.cursor.row {
            "▌ "
        } else {
            "  "
        },
        Role::Accent,
    );
    let mut line = take(&mut line, view.columns + 1);
    let (found, lit) = (view.finder.range_in(card.text_at(own)), p.styles.lit());
    match &card.rows[own] {
        Row::Gap => {}
        Row::LastLook => {
            p.fill(line, "─", p.styles.ink(Role::Accent));
            p.say(&mut line, "── you had seen all from here on ", Role::Accent);
        }
        Row::Heading => {
            p.fill(line, " ", p.styles.button());
            if card
                .changes
                .as_ref()
                .is_some_and(|it| it.ended.is_none() || !it.files.is_empty())
            {
                tool(p, &mut line, "Diff", key(ViewKey::Diff));
            }
            if card.turn.reply.is_some() {
                tool(p, &mut line, "Send to…", key(ViewKey::Send));
                tool(p, &mut line, "Copy", key(ViewKey::Copy));
            }
            draw_heading(p, line, card, view, index == 0, model);
        }
        Row::Prompt(text) => {
            p.bold(&mut line, "› ", Role::Accent);
            p.code(line, text, 0, |at| {
                if found.contains(&at) {
                    lit
                } else {
                    Style::new().bold()
                }
            });
        }
        Row::Reply(number) => {
            let text = &card.page.rows[*number];
            if text.block.is_some() {
                p.say(&mut take(&mut padded(whole, 1), 1), "│", Role::Border);
                if card.block_at(own - 1) != text.block {
                    tool(p, &mut line, "Copy code", key(ViewKey::Copy));
                }
            }
            draw_markdown(p, line, text, found);
        }
        Row::Cause(text) => _ = p.say(&mut line, text, Role::Error),
        Row::Check(number) => {
            let check = &card.turn.checks[*number];
            let (mark, role) = match check.result {
                CheckResult::Passed => ("✓", Role::Success),
                CheckResult::Failed => ("✗", Role::Error),
                CheckResult::Cancelled => ("–", Role::Muted),
            };
            p.say(&mut line, &format!("{mark} check {}", check.detail), role);
        }
        Row::Output(text) => _ = p.say(&mut line, &format!("  {text}"), Role::Muted),
        Row::File(file) => {
            let Some(file) = card.changes.as_ref().map(|changes| &changes.files[*file]) else {
                return;
            };
            p.target(line, key(ViewKey::Diff));
            let name = fit_end(&file.path, line.width.saturating_sub(14));
            p.say(&mut line, &name, Role::Muted);
            p.say(&mut line, &format!(" +{}", file.added), Role::Success);
            p.say(&mut line, &format!(" −{}", file.removed), Role::Error);
        }
        Row::More(words) => {
            p.target(line, key(ViewKey::Select));
            p.say(&mut line, words, Role::Muted);
        }
    }
}

fn draw_heading(
    p: &mut Painter,
    mut line: Rect,
    card: &Card,
    view: &Turns,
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
        None if is_newest && view.is_busy && view.finder.phrase.is_none() => {
            ("● working".to_owned(), Role::Working)
        }
        None => ("○ ended".to_owned(), Role::Muted),
    };
    if let Some(pane) = model.pane(card.pane).filter(|_| view.in_all_panes) {
        p.bold(&mut line, &format!(" {} ", pane.info.name), Role::Text);
    }
    p.bold(&mut line, &format!(" {outcome}"), role);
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
    p.say(&mut line, &format!("  {}", facts.join(" · ")), Role::Muted);
}
