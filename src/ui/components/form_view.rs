//! Draws a form. The buttons are always visible, and the content above them scrolls if necessary.

use std::ops::Range;

use ratatui::layout::{Margin, Rect};

use super::form::{FormField, FormState};
use super::{Form, draw_box, menu_key_target};
use crate::config::{Config, Role};
use crate::ui::command::{ClickTarget, ComponentPart};
use crate::ui::keys::MenuKey;
use crate::ui::paint::{Painter, ScrollState, take_left, take_right};
use crate::ui::regions::{padded, row, scroll_into_view, split_rows};
use crate::ui::text::{ellipsize, pluralize, width, wrap, wrap_to_rows};

const MAX_FORM_WIDTH: u16 = 72;
const MIN_FORM_WIDTH: u16 = 46;
/// The height of a multi-line field.
const COMPOSER_ROWS: u16 = 8;
/// The rows that a long error message must leave for the frame, the buttons and two rows of
/// content.
const ROWS_RESERVED_AROUND_ERROR: u16 = 8;
const MAX_SUGGESTION_WIDTH: u16 = 30;
const BUTTON_GAP: u16 = 2;
const MORE_LABEL: &str = "more";

/// One line of a form's content.
enum FormLine {
    Gap,
    Text(String),
    /// The field with this index.
    Field(usize),
    /// A row of suggestions: the field's index, and the indices of the suggestions on this row.
    /// The last part is the suggestion that a button for the next row of them fills in.
    Suggestions(usize, Vec<usize>, Option<usize>),
}

pub fn draw(p: &mut Painter, window: Rect, form: &Form, config: &Config) -> ScrollState {
    let needed = (width(&form.title) + 10).max(form.body.lines().map(width).max().unwrap_or(0) + 4);
    let buttons: u16 = form.buttons.iter().map(|button| width(button.1) + 4).sum();
    let outer = if form.fields.is_empty() {
        needed
            .max(buttons + 2)
            .clamp(MIN_FORM_WIDTH, MAX_FORM_WIDTH)
    } else {
        MAX_FORM_WIDTH
    };
    let columns = outer.min(window.width).saturating_sub(4);
    let widest = form
        .fields
        .iter()
        .map(|form_field| width(&form_field.label))
        .max()
        .unwrap_or(0);
    let labels = if widest == 0 {
        0
    } else {
        (widest + 2).min(columns / 3)
    };
    let is_composer = form
        .fields
        .first()
        .is_some_and(|form_field| form_field.input.is_multiline);
    let mut lines = form_lines(form, columns, labels);
    if is_composer {
        lines.remove(0);
        // The gap below the text stays.
        let mut is_first = true;
        lines.retain(|line| {
            std::mem::take(&mut is_first)
                || form.fields.len() <= 2
                || !matches!(line, FormLine::Gap)
        });
    } else if form.fields.len() > 1
        && lines.len() + usize::from(ROWS_RESERVED_AROUND_ERROR) > usize::from(window.height)
    {
        lines.retain(|line| !matches!(line, FormLine::Gap));
    }
    let button_rows = button_rows(form, columns);
    let extra_button_rows = button_rows.len().saturating_sub(1) as u16;
    let (status, role) = match &form.state {
        FormState::Editing => (Vec::new(), Role::Text),
        FormState::Refused(why) => {
            let max_rows = window
                .height
                .saturating_sub(ROWS_RESERVED_AROUND_ERROR + extra_button_rows)
                .max(4);
            (
                wrap_to_rows(&format!("✗ {why}"), columns, max_rows.into()),
                Role::Error,
            )
        }
        FormState::Waiting(_) => (
            wrap(&format!("◷ {}", form.progress_text), columns),
            Role::Working,
        ),
    };
    let wanted = if is_composer {
        COMPOSER_ROWS + lines.len() as u16
    } else {
        lines.len().min(usize::from(window.height)) as u16
    };
    let padding = u16::from(window.height >= 14);
    let area = draw_box(
        p,
        window,
        None,
        outer,
        wanted + status.len() as u16 + extra_button_rows + 3 + 3 * padding,
        &form.title,
    );

    let inside = area.inner(Margin::new(2, 1 + padding));
    let (rest, buttons) = split_rows(inside, inside.height.saturating_sub(1 + extra_button_rows));
    let (body, rest) = split_rows(
        rest,
        rest.height.saturating_sub(status.len() as u16 + padding),
    );
    for (mut line, text) in rest.rows().zip(&status) {
        p.write_text(&mut line, text, role);
    }
    for (line, indices) in buttons.rows().zip(button_rows) {
        draw_buttons(p, line, form, indices);
    }
    let mut keys = padded(row(area, area.height.saturating_sub(1).max(1)), 1);
    let mut offset = 0;
    if is_composer {
        let (text, rest) = split_rows(body, body.height.saturating_sub(lines.len() as u16).max(2));
        draw_field(p, text, form, 0);
        for (place, line) in rest.rows().zip(&lines) {
            draw_line(p, place, line, form, labels);
        }
    } else {
        let focused = lines.iter().position(
            |line| matches!(line, FormLine::Field(index) if form.scrolls_to_focus && *index == form.focus),
        );
        offset = scroll_into_view(form.offset, focused, body.height.into(), lines.len());
        for (place, line) in body.rows().zip(&lines[offset..]) {
            draw_line(p, place, line, form, labels);
        }
        let below = lines
            .len()
            .saturating_sub(offset + usize::from(body.height));
        if below > 0 {
            let more = format!("{} more", pluralize(below, "line"));
            p.key_hint(&mut keys, "↓", &more, menu_key_target(MenuKey::PageDown));
        }
    }
    let suggests = form
        .fields
        .get(form.focus)
        .is_some_and(|form_field| !form_field.suggestions.is_empty());
    let pressed = form
        .buttons
        .get(form.focus.saturating_sub(form.fields.len()))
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
        (form.fields.len() > 1, MenuKey::Next, "next".to_owned()),
        (form.buttons.len() > 1, MenuKey::Close, "close".to_owned()),
    ];
    for (_, name, description) in hints.into_iter().filter(|hint| hint.0) {
        if name == MenuKey::Close || !form.is_waiting() {
            p.key_hint(
                &mut keys,
                &name.label(config),
                &description,
                menu_key_target(name),
            );
        }
    }
    ScrollState {
        offset,
        ..ScrollState::default()
    }
}

/// Lays out the visible fields, their suggestions and the body. `labels` is the label column's
/// width.
fn form_lines(form: &Form, columns: u16, labels: u16) -> Vec<FormLine> {
    let mut lines = Vec::new();
    for (index, form_field) in form.fields.iter().enumerate().filter(|it| !it.1.is_hidden) {
        lines.push(FormLine::Field(index));
        if form_field.has_suggestion_row {
            lines.push(one_suggestion_row(index, form_field, columns - labels));
            continue;
        }
        let rows = suggestion_rows(form_field, columns - labels).into_iter();
        lines.extend(rows.map(|numbers| FormLine::Suggestions(index, numbers, None)));
        if index + 1 < form.fields.len() || !form.body.is_empty() {
            lines.push(FormLine::Gap);
        }
    }
    lines.extend(wrap(&form.body, columns).into_iter().map(FormLine::Text));
    lines
}

/// Divides the indices of a field's suggestions into rows of this width.
fn suggestion_rows(form_field: &FormField, columns: u16) -> Vec<Vec<usize>> {
    let (mut rows, mut room) = (Vec::<Vec<usize>>::new(), 0);
    for (number, text) in form_field.suggestions.iter().enumerate() {
        let needed = width(text).min(MAX_SUGGESTION_WIDTH) + 2;
        match rows.last_mut() {
            Some(numbers) if needed <= room => numbers.push(number),
            _ => {
                rows.push(vec![number]);
                room = columns;
            }
        }
        room = room.saturating_sub(needed);
    }
    rows
}

/// Returns the row of suggestions that has the field's value, or else the first.
fn one_suggestion_row(index: usize, form_field: &FormField, columns: u16) -> FormLine {
    let mut rows = suggestion_rows(form_field, columns);
    if rows.len() > 1 {
        rows = suggestion_rows(form_field, columns.saturating_sub(width(MORE_LABEL) + 2));
    }
    let value = form_field.input.text();
    let has_value = |row: &Vec<usize>| row.iter().any(|it| form_field.suggestions[*it] == value);
    let shown = rows.iter().position(has_value).unwrap_or(0);
    let next = (rows.len() > 1).then(|| rows[(shown + 1) % rows.len()][0]);
    FormLine::Suggestions(index, rows.into_iter().nth(shown).unwrap_or_default(), next)
}

fn draw_line(p: &mut Painter, mut place: Rect, line: &FormLine, form: &Form, labels: u16) {
    match line {
        FormLine::Gap => {}
        FormLine::Text(text) => {
            p.write_text(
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
            let (label, mut cell) = (&form.fields[*index].label, take_left(&mut place, labels));
            if form.fields[*index].is_disabled {
                p.write_text(&mut cell, label, Role::Muted);
                p.write_text(
                    &mut padded(place, 1),
                    &form.fields[*index].placeholder,
                    Role::Muted,
                );
                return;
            }
            if form.focus == *index {
                p.write_bold(&mut cell, label, Role::Accent);
            } else {
                p.write_text(&mut cell, label, Role::Text);
            }
            p.fill(place, " ", p.styles.button());
            draw_field(p, padded(place, 1), form, *index);
        }
        FormLine::Suggestions(index, numbers, next) => {
            take_left(&mut place, labels);
            let form_field = &form.fields[*index];
            if let Some(next) = next {
                let text = form_field.suggestions[*next].clone();
                p.button_in(
                    take_right(&mut place, width(MORE_LABEL) + 2),
                    MORE_LABEL,
                    p.styles.foreground(Role::Accent),
                    ClickTarget::Component(ComponentPart::Suggestion(*index, text)),
                );
            }
            for text in numbers
                .iter()
                .map(|number| &form_field.suggestions[*number])
            {
                let label = ellipsize(text, MAX_SUGGESTION_WIDTH);
                let in_use = *text == form_field.input.text();
                let style = if in_use {
                    p.styles.foreground(Role::Accent).bold()
                } else {
                    p.styles.foreground(Role::Muted)
                };
                let target =
                    ClickTarget::Component(ComponentPart::Suggestion(*index, text.clone()));
                p.button_in(
                    take_left(&mut place, width(&label) + 2),
                    &label,
                    style,
                    target,
                );
            }
        }
    }
}

fn draw_field(p: &mut Painter, area: Rect, form: &Form, index: usize) {
    let form_field = &form.fields[index];
    p.add_target(
        area,
        ClickTarget::Component(ComponentPart::Field(index, area)),
    );
    form_field.input.draw(
        p,
        area,
        &form_field.placeholder,
        form.focus == index && !form.is_waiting(),
    );
}

/// Wraps the buttons into rows of at most `columns`. Returns the indices of each row's buttons.
fn button_rows(form: &Form, columns: u16) -> Vec<Range<usize>> {
    let mut rows: Vec<Range<usize>> = Vec::new();
    let mut room = 0;
    for (index, (_, label)) in form.buttons.iter().enumerate() {
        let needed = width(label) + 2;
        match rows.last_mut() {
            Some(row) if needed <= room => row.end = index + 1,
            _ => {
                rows.push(index..index + 1);
                room = columns;
            }
        }
        room = room.saturating_sub(needed + BUTTON_GAP);
    }
    rows
}

fn draw_buttons(p: &mut Painter, mut line: Rect, form: &Form, indices: Range<usize>) {
    let pressed = form.focus.saturating_sub(form.fields.len());
    for index in indices {
        let (key, label) = &form.buttons[index];
        let style = if form.is_waiting() && *key != MenuKey::Close {
            p.styles.foreground(Role::Muted)
        } else if index == pressed {
            p.styles.highlight().bold()
        } else {
            p.styles.button()
        };
        p.button_in(
            take_left(&mut line, width(label) + 2),
            label,
            style,
            ClickTarget::Component(ComponentPart::FormButton(index)),
        );
        take_left(&mut line, BUTTON_GAP);
    }
}
