//! Draws a list: search field, rows under their headings, a preview and the keys.

use ratatui::layout::{Margin, Rect};

use super::entry::ListEntry;
use super::{List, ListKind, draw_box, menu_key_target};
use crate::config::{Config, Role};
use crate::ui::command::{ClickTarget, ComponentPart};
use crate::ui::keys::MenuKey;
use crate::ui::paint::{Painter, ScrollState, take_left, take_right};
use crate::ui::regions::{padded, row, scroll_into_view, split_rows};
use crate::ui::text::{width, wrap_to_rows};

const MAX_VISIBLE_LINES: usize = 18;
const PREVIEW_ROWS: u16 = 2;
/// The rows of the window that a long paragraph above the entries must leave free.
const ROWS_RESERVED_AROUND_INTRO: u16 = 12;

/// One line of a list's body: a section heading, or the entry with this index.
enum ListLine {
    Heading(&'static str),
    Entry(usize),
}

pub fn draw(p: &mut Painter, window: Rect, list: &List, config: &Config) -> ScrollState {
    let mut lines = Vec::new();
    let mut section = "";
    for (index, entry) in list.entries.iter().enumerate() {
        if std::mem::replace(&mut section, entry.section) != entry.section {
            lines.push(ListLine::Heading(section));
        }
        lines.push(ListLine::Entry(index));
    }
    let search = if list.kind.has_search() { 2 } else { 0 };
    let preview = if list.kind.has_preview() && window.height >= 20 {
        PREVIEW_ROWS + 1
    } else {
        0
    };
    let intro = wrap_to_rows(
        &list.intro,
        list.kind.box_width().min(window.width).saturating_sub(4),
        window
            .height
            .saturating_sub(ROWS_RESERVED_AROUND_INTRO)
            .into(),
    );
    let intro_rows = intro.len() as u16 + u16::from(!intro.is_empty());
    let around = 2 + search + intro_rows + preview;
    // Limit the height to the space below the anchor, so that the list does not cover its own
    // button.
    let below = window
        .height
        .saturating_sub(list.anchor.map_or(3, |anchor| anchor.y));
    let max_rows = if matches!(list.kind, ListKind::Help | ListKind::AllKeys) {
        usize::MAX
    } else {
        MAX_VISIBLE_LINES
    };
    let rows = lines
        .len()
        .clamp(1, max_rows)
        .min(below.saturating_sub(around).max(8).into());
    let area = draw_box(
        p,
        window,
        list.anchor,
        list.kind.box_width(),
        rows as u16 + around,
        &list.title,
    );

    let (top, rest) = split_rows(area.inner(Margin::new(1, 1)), search);
    let (intro_area, rest) = split_rows(rest, intro_rows);
    for (mut line, text) in padded(intro_area, 1).rows().zip(&intro) {
        p.write_text(&mut line, text, Role::Text);
    }
    let (body, bottom) = split_rows(rest, rest.height.saturating_sub(preview));
    let mut line = padded(row(top, 0), 1);
    p.write_bold(&mut line, "› ", Role::Accent);
    p.add_target(line, ClickTarget::Component(ComponentPart::Field(0, line)));
    list.query.draw(p, line, "Type to search", true);
    for rule in [row(top, 1), row(bottom, 0)] {
        p.fill(rule, "─", p.styles.foreground(Role::Border));
    }
    let scroll = draw_rows(p, body, list, &lines);
    if let Some(entry) = list.selected_entry() {
        let place = padded(split_rows(bottom, 1).1, 1);
        let text = entry
            .preview
            .as_deref()
            .unwrap_or(&entry.detail)
            .replace("\n\n", " ");
        for (mut line, text) in
            place
                .rows()
                .zip(wrap_to_rows(&text, place.width, place.height.into()))
        {
            p.write_text(&mut line, &text, Role::Muted);
        }
        let mut keys = padded(row(area, area.height.saturating_sub(1).max(1)), 1);
        p.key_hint(
            &mut keys,
            &MenuKey::Accept.label(config),
            "choose",
            menu_key_target(MenuKey::Accept),
        );
        for button in &entry.buttons {
            let description = match button.key {
                MenuKey::MoveUp => "up".to_owned(),
                MenuKey::MoveDown => "down".to_owned(),
                _ => button.label.to_lowercase(),
            };
            p.key_hint(
                &mut keys,
                &button.key.label(config),
                &description,
                menu_key_target(button.key),
            );
        }
        p.key_hint(
            &mut keys,
            &MenuKey::Close.label(config),
            "close",
            menu_key_target(MenuKey::Close),
        );
    }
    scroll
}

fn draw_rows(p: &mut Painter, area: Rect, list: &List, lines: &[ListLine]) -> ScrollState {
    let height = usize::from(area.height);
    let selected = lines
        .iter()
        .position(|line| matches!(line, ListLine::Entry(index) if *index == list.selected_index));
    let selected = if list.scrolls_to_selection {
        selected
    } else {
        None
    };
    let heading = selected
        .filter(|&line| line > 0 && matches!(lines[line - 1], ListLine::Heading(_)))
        .map(|line| line - 1);
    let mut offset = list.offset;
    for line in [heading, selected] {
        offset = scroll_into_view(offset, line, height, lines.len());
    }

    if lines.is_empty() {
        p.write_text(&mut padded(area, 3), "Nothing matches", Role::Muted);
    }
    let described = list.entries.iter().filter(|entry| !entry.detail.is_empty());
    let widest = described
        .take(200)
        .map(|entry| width(&entry.label))
        .max()
        .unwrap_or(0);
    let labels = widest.min(area.width * if list.kind == ListKind::Queue { 5 } else { 3 } / 10);
    for (place, line) in area.rows().zip(&lines[offset..]) {
        match *line {
            ListLine::Heading(text) => _ = p.write_text(&mut padded(place, 1), text, Role::Accent),
            ListLine::Entry(index) => draw_entry(
                p,
                place,
                &list.entries[index],
                index == list.selected_index,
                labels,
            ),
        }
    }
    if lines.len() > height && !area.is_empty() {
        let top = area.y + (offset * height / lines.len()) as u16;
        let rows = (height * height).div_ceil(lines.len()) as u16;
        p.fill(
            Rect::new(area.right(), top, 1, rows),
            "┃",
            p.styles.foreground(Role::Accent),
        );
    }
    ScrollState {
        offset,
        rows: height,
    }
}

/// Draws one entry. `labels` is the width of the label column, after which the details line up.
fn draw_entry(p: &mut Painter, mut line: Rect, entry: &ListEntry, selected: bool, labels: u16) {
    p.add_target(
        line,
        ClickTarget::Component(ComponentPart::ListRow(entry.key.clone())),
    );
    if selected {
        p.fill(line, " ", p.styles.selected());
    }
    p.write_bold(
        &mut line,
        if selected { " ❯ " } else { "   " },
        Role::Accent,
    );
    if selected {
        for button in entry.buttons.iter().rev() {
            let place = take_right(&mut line, width(button.label) + 2);
            let style = p
                .styles
                .selected()
                .patch(p.styles.foreground(Role::Accent))
                .bold();
            p.button_in(
                place,
                button.label,
                style,
                ClickTarget::Component(ComponentPart::Button(button.ui_command.clone())),
            );
        }
    }
    take_right(&mut line, 1);
    if let Some((icon, role)) = entry.icon {
        p.write_text(&mut line, &format!("{icon} "), role);
    }
    if width(&entry.tag) + width(&entry.label).min(20) < line.width {
        p.write_right(&mut line, &entry.tag, Role::Muted);
    }
    let style = p.styles.foreground(Role::Text);
    let used = p
        .write_styled(
            &mut line,
            &entry.label,
            if selected { style.bold() } else { style },
        )
        .width;
    take_left(&mut line, labels.saturating_sub(used) + 2);
    if line.width >= width(&entry.detail).min(16) {
        p.write_text(&mut line, &entry.detail, Role::Muted);
    }
}
