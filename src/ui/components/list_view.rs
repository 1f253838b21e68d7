//! Draws a list: search field, rows under their headings, a preview and the keys.

use ratatui::layout::{Margin, Rect};

use super::entry::Entry;
use super::{List, ListKind, menu_key, open_box};
use crate::config::{Config, Role};
use crate::ui::command::{Part, Target};
use crate::ui::keys::MenuKey;
use crate::ui::paint::{Painter, Scroll, take, take_last};
use crate::ui::regions::{cut_rows, padded, row, scrolled_to};
use crate::ui::text::{width, wrap_within};

const MOST_LINES: usize = 18;
const PREVIEW_ROWS: u16 = 2;

enum ListLine {
    Heading(&'static str),
    Entry(usize),
}

pub fn draw(p: &mut Painter, window: Rect, list: &List, config: &Config) -> Scroll {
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
    let around = 2 + search + preview;
    // It scrolls rather than hide the button that opened it.
    let below = window
        .height
        .saturating_sub(list.anchor.map_or(3, |anchor| anchor.y));
    let most = if list.kind == ListKind::Help {
        usize::MAX
    } else {
        MOST_LINES
    };
    let rows = lines
        .len()
        .clamp(1, most)
        .min(below.saturating_sub(around).max(8).into());
    let area = open_box(
        p,
        window,
        list.anchor,
        list.kind.columns(),
        rows as u16 + around,
        &list.title,
    );

    let (top, rest) = cut_rows(area.inner(Margin::new(1, 1)), search);
    let (body, bottom) = cut_rows(rest, rest.height.saturating_sub(preview));
    let mut line = padded(row(top, 0), 1);
    p.bold(&mut line, "› ", Role::Accent);
    p.target(line, Target::Component(Part::Field(0, line)));
    list.query.draw(p, line, "Type to search", true);
    for rule in [row(top, 1), row(bottom, 0)] {
        p.fill(rule, "─", p.styles.ink(Role::Border));
    }
    let scroll = draw_rows(p, body, list, &lines);
    if let Some(entry) = list.chosen() {
        let place = padded(cut_rows(bottom, 1).1, 1);
        let text = entry
            .preview
            .as_deref()
            .unwrap_or(&entry.detail)
            .replace("\n\n", " ");
        for (mut line, text) in
            place
                .rows()
                .zip(wrap_within(&text, place.width, place.height.into()))
        {
            p.say(&mut line, &text, Role::Muted);
        }
        let mut keys = padded(row(area, area.height.saturating_sub(1).max(1)), 1);
        p.hint(
            &mut keys,
            &MenuKey::Accept.label(config),
            "choose",
            menu_key(MenuKey::Accept),
        );
        for tool in &entry.tools {
            let what = match tool.key {
                MenuKey::MoveUp => "up".to_owned(),
                MenuKey::MoveDown => "down".to_owned(),
                _ => tool.label.to_lowercase(),
            };
            p.hint(
                &mut keys,
                &tool.key.label(config),
                &what,
                menu_key(tool.key),
            );
        }
        p.hint(
            &mut keys,
            &MenuKey::Close.label(config),
            "close",
            menu_key(MenuKey::Close),
        );
    }
    scroll
}

fn draw_rows(p: &mut Painter, area: Rect, list: &List, lines: &[ListLine]) -> Scroll {
    let height = usize::from(area.height);
    let chosen = lines
        .iter()
        .position(|line| matches!(line, ListLine::Entry(index) if *index == list.index));
    let chosen = chosen.filter(|_| list.follows);
    let heading = chosen
        .filter(|&line| line > 0 && matches!(lines[line - 1], ListLine::Heading(_)))
        .map(|line| line - 1);
    let mut offset = list.offset;
    for line in [heading, chosen] {
        offset = scrolled_to(offset, line, height, lines.len());
    }

    if lines.is_empty() {
        p.say(&mut padded(area, 3), "Nothing matches", Role::Muted);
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
            ListLine::Heading(text) => _ = p.say(&mut padded(place, 1), text, Role::Accent),
            ListLine::Entry(index) => {
                draw_entry(p, place, &list.entries[index], index == list.index, labels)
            }
        }
    }
    if lines.len() > height && !area.is_empty() {
        let top = area.y + (offset * height / lines.len()) as u16;
        let rows = (height * height).div_ceil(lines.len()) as u16;
        p.fill(
            Rect::new(area.right(), top, 1, rows),
            "┃",
            p.styles.ink(Role::Accent),
        );
    }
    Scroll {
        offset,
        rows: height,
        columns: 1,
    }
}

fn draw_entry(p: &mut Painter, mut line: Rect, entry: &Entry, chosen: bool, labels: u16) {
    p.target(line, Target::Component(Part::Row(entry.key.clone())));
    if chosen {
        p.fill(line, " ", p.styles.chosen());
    }
    p.bold(&mut line, if chosen { " ❯ " } else { "   " }, Role::Accent);
    if chosen {
        for tool in entry.tools.iter().rev() {
            let place = take_last(&mut line, width(tool.label) + 2);
            let style = p.styles.chosen().patch(p.styles.ink(Role::Accent)).bold();
            p.button_in(
                place,
                tool.label,
                style,
                Target::Component(Part::Tool(tool.ui_command.clone())),
            );
        }
    }
    take_last(&mut line, 1);
    if let Some((shape, role)) = entry.mark {
        p.say(&mut line, &format!("{shape} "), role);
    }
    if width(&entry.tag) + width(&entry.label).min(20) < line.width {
        p.say_last(&mut line, &entry.tag, Role::Muted);
    }
    let style = p.styles.ink(Role::Text);
    let used = p
        .write(
            &mut line,
            &entry.label,
            if chosen { style.bold() } else { style },
        )
        .width;
    take(&mut line, labels.saturating_sub(used) + 2);
    if line.width >= width(&entry.detail).min(16) {
        p.say(&mut line, &entry.detail, Role::Muted);
    }
}
