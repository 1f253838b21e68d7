//! Draws a form. Its buttons always show; what is above them scrolls if it must.

use ratatui::layout::{Margin, Rect};

use super::form::FormState;
use super::{Form, menu_key, open_box};
use crate::config::{Config, Role};
use crate::ui::command::{Part, Target};
use crate::ui::keys::MenuKey;
use crate::ui::paint::{Painter, Scroll, take};
use crate::ui::regions::{cut_rows, padded, row, scrolled_to};
use crate::ui::text::{count, fit, width, wrap, wrap_within};

const COLUMNS: u16 = 72;
const NARROWEST: u16 = 46;
const COMPOSER_ROWS: u16 = 8;
/// The frame, the buttons and two rows of the form itself.
const ROWS_AROUND_A_REFUSAL: u16 = 8;
const WIDEST_SUGGESTION: u16 = 30;

enum FormLine {
    Gap,
    Text(String),
    Field(usize),
    /// Of a question: which of its suggestions.
    Suggestions(usize, Vec<usize>),
}

pub fn draw(p: &mut Painter, window: Rect, form: &Form, config: &Config) -> Scroll {
    let needed = (width(&form.title) + 10).max(form.body.lines().map(width).max().unwrap_or(0) + 4);
    let buttons: u16 = form.buttons.iter().map(|button| width(button.1) + 4).sum();
    let outer = if form.questions.is_empty() {
        needed.max(buttons + 2).clamp(NARROWEST, COLUMNS)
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
    let is_composer = form
        .questions
        .first()
        .is_some_and(|question| question.field.is_multiline);
    let mut lines = lines(form, columns, labels);
    if is_composer {
        lines.remove(0);
    } else if form.questions.len() > 1
        && lines.len() + usize::from(ROWS_AROUND_A_REFUSAL) > usize::from(window.height)
    {
        lines.retain(|line| !matches!(line, FormLine::Gap));
    }
    let (status, role) = match &form.state {
        FormState::Editing => (Vec::new(), Role::Text),
        FormState::Refused(why) => {
            let most = window.height.saturating_sub(ROWS_AROUND_A_REFUSAL).max(4);
            (
                wrap_within(&format!("✗ {why}"), columns, most.into()),
                Role::Error,
            )
        }
        FormState::Waiting(_) => (
            wrap(&format!("◷ {}", form.progress), columns),
            Role::Working,
        ),
    };
    let wanted = if is_composer {
        COMPOSER_ROWS + lines.len() as u16
    } else {
        lines.len().min(usize::from(window.height)) as u16
    };
    let air = u16::from(window.height >= 14);
    let area = open_box(
        p,
        window,
        None,
        outer,
        wanted + status.len() as u16 + 3 + 3 * air,
        &form.title,
    );

    let inside = area.inner(Margin::new(2, 1 + air));
    let (rest, buttons) = cut_rows(inside, inside.height.saturating_sub(1));
    let (body, rest) = cut_rows(rest, rest.height.saturating_sub(status.len() as u16 + air));
    for (mut line, text) in rest.rows().zip(&status) {
        p.say(&mut line, text, role);
    }
    draw_buttons(p, buttons, form);
    let mut keys = padded(row(area, area.height.saturating_sub(1).max(1)), 1);
    let mut offset = 0;
    if is_composer {
        let (text, rest) = cut_rows(body, body.height.saturating_sub(lines.len() as u16).max(2));
        draw_field(p, text, form, 0);
        for (place, line) in rest.rows().zip(&lines) {
            draw_line(p, place, line, form, labels);
        }
    } else {
        let focused = lines.iter().position(
            |line| matches!(line, FormLine::Field(index) if form.follows && *index == form.focus),
        );
        offset = scrolled_to(form.offset, focused, body.height.into(), lines.len());
        for (place, line) in body.rows().zip(&lines[offset..]) {
            draw_line(p, place, line, form, labels);
        }
        let below = lines
            .len()
            .saturating_sub(offset + usize::from(body.height));
        if below > 0 {
            let more = format!("{} more", count(below, "line"));
            p.hint(&mut keys, "↓", &more, menu_key(MenuKey::PageDown));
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
        (
            true,
            MenuKey::Accept,
            pressed.trim_end_matches('…').to_lowercase(),
        ),
        (is_composer, MenuKey::NewLine, "new line".to_owned()),
        (
            form.buttons.iter().any(|button| button.0 == MenuKey::Save),
            MenuKey::Save,
            "save".to_owned(),
        ),
        (suggests, MenuKey::Down, "other".to_owned()),
        (form.questions.len() > 1, MenuKey::Next, "next".to_owned()),
        (form.buttons.len() > 1, MenuKey::Close, "close".to_owned()),
    ];
    for (_, name, what) in hints.into_iter().filter(|hint| hint.0) {
        if name == MenuKey::Close || !form.is_waiting() {
            p.hint(&mut keys, &name.label(config), &what, menu_key(name));
        }
    }
    Scroll {
        offset,
        ..Scroll::default()
    }
}

fn lines(form: &Form, columns: u16, labels: u16) -> Vec<FormLine> {
    let mut lines = Vec::new();
    for (index, question) in form
        .questions
        .iter()
        .enumerate()
        .filter(|it| !it.1.is_hidden)
    {
        lines.push(FormLine::Field(index));
        let mut room = 0;
        for (number, text) in question.suggestions.iter().enumerate() {
            let needed = width(text).min(WIDEST_SUGGESTION) + 2;
            match lines.last_mut() {
                Some(FormLine::Suggestions(_, numbers)) if needed <= room => numbers.push(number),
                _ => {
                    lines.push(FormLine::Suggestions(index, vec![number]));
                    room = columns - labels;
                }
            }
            room = room.saturating_sub(needed);
        }
        if index + 1 < form.questions.len() || !form.body.is_empty() {
            lines.push(FormLine::Gap);
        }
    }
    lines.extend(wrap(&form.body, columns).into_iter().map(FormLine::Text));
    lines
}

fn draw_line(p: &mut Painter, mut place: Rect, line: &FormLine, form: &Form, labels: u16) {
    match line {
        FormLine::Gap => {}
        FormLine::Text(text) => {
            p.say(
                &mut place,
                text,
                match text.chars().next() {
                    Some('▲') => Role::Attention,
                    Some('✓') => Role::Success,
                    _ => Role::Text,
                },
            );
        }
        FormLine::Field(index) => {
            let (label, mut cell) = (&form.questions[*index].label, take(&mut place, labels));
            if form.focus == *index {
                p.bold(&mut cell, label, Role::Accent);
            } else {
                p.say(&mut cell, label, Role::Text);
            }
            p.fill(place, " ", p.styles.button());
            draw_field(p, padded(place, 1), form, *index);
        }
        FormLine::Suggestions(index, numbers) => {
            take(&mut place, labels);
            let question = &form.questions[*index];
            for text in numbers.iter().map(|number| &question.suggestions[*number]) {
                let label = fit(text, WIDEST_SUGGESTION);
                let in_use = *text == question.field.text();
                let style = if in_use {
                    p.styles.ink(Role::Accent).bold()
                } else {
                    p.styles.ink(Role::Muted)
                };
                let target = Target::Component(Part::Suggestion(*index, text.clone()));
                p.button_in(take(&mut place, width(&label) + 2), &label, style, target);
            }
        }
    }
}

fn draw_field(p: &mut Painter, area: Rect, form: &Form, index: usize) {
    let question = &form.questions[index];
    p.target(area, Target::Component(Part::Field(index, area)));
    question.field.draw(
        p,
        area,
        &question.placeholder,
        form.focus == index && !form.is_waiting(),
    );
}

fn draw_buttons(p: &mut Painter, mut line: Rect, form: &Form) {
    let pressed = form.focus.saturating_sub(form.questions.len());
    for (index, (key, label)) in form.buttons.iter().enumerate() {
        let style = if form.is_waiting() && *key != MenuKey::Close {
            p.styles.ink(Role::Muted)
        } else if index == pressed {
            p.styles.lit().bold()
        } else {
            p.styles.button()
        };
        p.button_in(
            take(&mut line, width(label) + 2),
            label,
            style,
            Target::Component(Part::FormButton(index)),
        );
        take(&mut line, 2);
    }
}
