//! Draws a form. Its buttons always show; what is above them scrolls if it must.

use ratatui::layout::{Margin, Rect};

use super::{Form, key_text, menu_key, open_box};
use crate::config::{Config, Role};
use crate::ui::intent::{Part, Target};
use crate::ui::paint::{Painter, take};
use crate::ui::regions::{cut_rows, padded, row, scrolled_to};
use crate::ui::text::{count, fit, width, wrap, wrap_within};

const COLUMNS: u16 = 72;
const NARROWEST: u16 = 46;
const COMPOSER_ROWS: u16 = 8;
const WIDEST_SUGGESTION: u16 = 30;

enum Line {
    Text(String),
    Field(usize),
    /// Of a question: which of its suggestions.
    Suggestions(usize, Vec<usize>),
}

pub fn draw(p: &mut Painter, window: Rect, form: &mut Form, config: &Config) {
    let needed = (width(&form.title) + 10).max(form.body.lines().map(width).max().unwrap_or(0) + 4);
    let outer = if form.questions.is_empty() {
        needed.clamp(NARROWEST, COLUMNS)
    } else {
        COLUMNS
    };
    let columns = outer.min(window.width).saturating_sub(4);
    let widest = form
        .questions
        .iter()
        .map(|question| width(&question.label))
        .max()
        .unwrap_or(0);
    let labels = if widest == 0 {
        0
    } else {
        (widest + 2).min(columns / 3)
    };
    let lines = lines(form, columns, labels);
    let error = form.error.as_ref().map_or(Vec::new(), |error| {
        wrap_within(&format!("✗ {error}"), columns, 4)
    });
    let is_composer = form
        .questions
        .first()
        .is_some_and(|question| question.field.is_multiline);
    let wanted = if is_composer {
        COMPOSER_ROWS
    } else {
        lines.len().min(usize::from(window.height)) as u16
    };
    let air = u16::from(window.height >= 14);
    let area = open_box(
        p,
        window,
        None,
        outer,
        wanted + error.len() as u16 + 3 + 3 * air,
        &form.title,
    );

    let inside = area.inner(Margin::new(2, 1 + air));
    let (rest, buttons) = cut_rows(inside, inside.height.saturating_sub(1));
    let (body, rest) = cut_rows(rest, rest.height.saturating_sub(error.len() as u16 + air));
    for (mut line, text) in rest.rows().zip(&error) {
        p.say(&mut line, text, Role::Error);
    }
    draw_buttons(p, buttons, form);
    let mut keys = padded(row(area, area.height.saturating_sub(1).max(1)), 1);
    if is_composer {
        draw_field(p, body, form, 0);
    } else {
        let focused = lines.iter().position(
            |line| matches!(line, Line::Field(index) if form.follows && *index == form.focus),
        );
        form.offset = scrolled_to(form.offset, focused, body.height.into(), lines.len());
        for (place, line) in body.rows().zip(&lines[form.offset..]) {
            draw_line(p, place, line, form, labels);
        }
        let below = lines
            .len()
            .saturating_sub(form.offset + usize::from(body.height));
        if below > 0 {
            let more = format!("{} more", count(below, "line"));
            p.hint(&mut keys, "↓", &more, menu_key("page_down"));
        }
    }
    let suggests = form
        .questions
        .get(form.focus)
        .is_some_and(|question| !question.suggestions.is_empty());
    let pressed = form
        .buttons
        .get(form.focus.saturating_sub(form.questions.len()))
        .map_or("", |button| button.1);
    let hints = [
        (true, "accept", pressed.trim_end_matches('…').to_lowercase()),
        (is_composer, "new_line", "new line".to_owned()),
        (form.buttons.len() > 2, "save", "save".to_owned()),
        (suggests, "down", "other".to_owned()),
        (form.questions.len() > 1, "next", "next".to_owned()),
        (form.buttons.len() > 1, "close", "close".to_owned()),
    ];
    for (_, name, what) in hints.into_iter().filter(|hint| hint.0) {
        p.hint(&mut keys, &key_text(name, config), &what, menu_key(name));
    }
}

fn lines(form: &Form, columns: u16, labels: u16) -> Vec<Line> {
    let mut lines = Vec::new();
    for (index, question) in form.questions.iter().enumerate() {
        lines.push(Line::Field(index));
        let mut room = 0;
        for (number, text) in question.suggestions.iter().enumerate() {
            let needed = width(text).min(WIDEST_SUGGESTION) + 2;
            match lines.last_mut() {
                Some(Line::Suggestions(_, numbers)) if needed <= room => numbers.push(number),
                _ => {
                    lines.push(Line::Suggestions(index, vec![number]));
                    room = columns - labels;
                }
            }
            room = room.saturating_sub(needed);
        }
        if index + 1 < form.questions.len() || !form.body.is_empty() {
            lines.push(Line::Text(String::new()));
        }
    }
    lines.extend(wrap(&form.body, columns).into_iter().map(Line::Text));
    lines
}

fn draw_line(p: &mut Painter, mut place: Rect, line: &Line, form: &Form, labels: u16) {
    match line {
        Line::Text(text) => {
            p.say(
                &mut place,
                text,
                if text.starts_with('▲') {
                    Role::Attention
                } else {
                    Role::Text
                },
            );
        }
        Line::Field(index) => {
            let (label, mut cell) = (&form.questions[*index].label, take(&mut place, labels));
            if form.focus == *index {
                p.bold(&mut cell, label, Role::Accent);
            } else {
                p.say(&mut cell, label, Role::Text);
            }
            p.fill(place, " ", p.look.button());
            draw_field(p, padded(place, 1), form, *index);
        }
        Line::Suggestions(index, numbers) => {
            take(&mut place, labels);
            let question = &form.questions[*index];
            for text in numbers.iter().map(|number| &question.suggestions[*number]) {
                let label = fit(text, WIDEST_SUGGESTION);
                let in_use = *text == question.field.text();
                let style = if in_use {
                    p.look.ink(Role::Accent).bold()
                } else {
                    p.look.ink(Role::Muted)
                };
                let target = Target::Menu(Part::Suggestion(*index, text.clone()));
                p.button_in(take(&mut place, width(&label) + 2), &label, style, target);
            }
        }
    }
}

fn draw_field(p: &mut Painter, area: Rect, form: &Form, index: usize) {
    let question = &form.questions[index];
    p.target(area, Target::Menu(Part::Field(index, area)));
    question
        .field
        .draw(p, area, &question.placeholder, form.focus == index);
}

fn draw_buttons(p: &mut Painter, mut line: Rect, form: &Form) {
    let pressed = form.focus.saturating_sub(form.questions.len());
    for (index, (_, label)) in form.buttons.iter().enumerate() {
        let style = if index == pressed {
            p.look.lit().bold()
        } else {
            p.look.button()
        };
        p.button_in(
            take(&mut line, width(label) + 2),
            label,
            style,
            Target::Menu(Part::FormButton(index)),
        );
        take(&mut line, 2);
    }
}
