//! What the views over a pane share: a cursor over rows, a search field and the row of keys.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::field::Field;
use crate::config::{Config, Role};
use crate::protocol::Phrase;
use crate::term::Key;
use crate::ui::command::{Part, Target};
use crate::ui::keys::{MenuKey, ViewKey};
use crate::ui::markdown::{self, Ink};
use crate::ui::paint::{Drawn, Painter, take_last};
use crate::ui::regions::{padded, scrolled_to};

#[derive(Default)]
pub struct Cursor {
    pub row: usize,
    /// The first row in view, and how many there are.
    pub top: usize,
    pub page: usize,
}

impl Cursor {
    /// The rows that a key moves it by, if it is such a key.
    pub fn motion(&self, name: Option<MenuKey>, own: Option<ViewKey>) -> Option<isize> {
        let page = self.page.max(2) as isize - 1;
        Some(match (name, own) {
            (Some(MenuKey::Up), _) | (_, Some(ViewKey::Up)) => -1,
            (Some(MenuKey::Down), _) | (_, Some(ViewKey::Down)) => 1,
            (Some(MenuKey::PageUp), _) => -page,
            (Some(MenuKey::PageDown), _) => page,
            (_, Some(ViewKey::Top)) => isize::MIN,
            (_, Some(ViewKey::Bottom)) => isize::MAX,
            _ => return None,
        })
    }

    pub fn step(&mut self, by: isize, rows: usize) {
        self.row = self
            .row
            .saturating_add_signed(by)
            .min(rows.saturating_sub(1));
        if by.unsigned_abs() > 1 {
            self.top = self.top.saturating_add_signed(by);
        }
        self.top = self.top_for(self.page, rows);
    }

    /// Scrolls, and takes the cursor along only as far as it must.
    pub fn wheel(&mut self, by: isize, rows: usize) {
        self.top = self
            .top
            .saturating_add_signed(by)
            .min(rows.saturating_sub(self.page));
        self.row = self
            .row
            .clamp(self.top, self.top + self.page.max(1) - 1)
            .min(rows.saturating_sub(1));
    }

    /// With a few rows above it in view.
    pub fn jump(&mut self, row: usize) {
        self.row = row;
        self.top = row.saturating_sub(self.page / 4);
    }

    pub fn top_for(&self, height: usize, rows: usize) -> usize {
        scrolled_to(self.top, Some(self.row), height.max(1), rows)
    }

    pub fn present(&mut self, drawn: &Drawn) {
        self.top = drawn.component.offset;
        self.page = drawn.component.rows;
    }
}

#[derive(Default)]
pub struct Finder {
    /// While the person types in it.
    pub field: Option<Field>,
    pub phrase: Option<Phrase>,
}

impl Finder {
    pub fn open(&mut self) {
        self.field = Some(Field::new("", false));
    }

    /// Takes a key while the field is open. Returns whether a search was entered.
    pub fn key(&mut self, name: Option<MenuKey>, key: Option<&Key>) -> bool {
        if name == Some(MenuKey::Accept) {
            let text = self.field.take().map(|field| field.text());
            self.phrase = text.filter(|text| !text.is_empty()).map(Phrase);
            return true;
        }
        if let Some((field, key)) = self.field.as_mut().zip(key) {
            field.key(key);
        }
        false
    }

    /// Where the phrase first is in a line.
    pub fn range_in(&self, text: &str) -> std::ops::Range<usize> {
        let found = self
            .phrase
            .as_ref()
            .and_then(|phrase| Some((phrase.find(text)?, phrase.0.len())));
        found.map_or(0..0, |(at, length)| at..at + length)
    }

    /// The last row of a view: the field, or else the keys and what is searched for.
    pub fn draw_footer(
        &self,
        p: &mut Painter,
        line: Rect,
        keys: &[(ViewKey, &str)],
        config: &Config,
    ) {
        let mut line = padded(line, 1);
        if let Some(field) = &self.field {
            p.bold(&mut line, "Find ", Role::Accent);
            return field.draw(p, line, "", true);
        }
        if let Some(phrase) = &self.phrase {
            p.say_last(
                &mut line,
                &crate::ui::text::fit(&format!("“{}”", phrase.0), 20),
                Role::Accent,
            );
        }
        for (key, what) in keys {
            p.hint(&mut line, &key.label(config), what, view_key(*key));
        }
    }
}

pub fn view_key(key: ViewKey) -> Target {
    Target::Component(Part::ViewKey(key, None))
}

/// A button at the end of `line`.
pub fn tool(p: &mut Painter, line: &mut Rect, label: &str, target: Target) {
    let style = p.styles.ink(Role::Accent).bold();
    p.button_in(
        take_last(line, crate::ui::text::width(label) + 2),
        label,
        style,
        target,
    );
}

pub fn close_button(p: &mut Painter, line: &mut Rect) {
    p.button_in(
        take_last(line, 3),
        "✕",
        p.styles.ink(Role::Muted),
        view_key(ViewKey::Leave),
    );
}

/// `found` is the part of its text that a search has found.
pub fn draw_markdown(
    p: &mut Painter,
    line: Rect,
    row: &markdown::Row,
    found: std::ops::Range<usize>,
) {
    let style = |ink: Ink| {
        let style = ink.token.map_or(Style::new(), |token| p.styles.code(token));
        let style = if ink.bold { style.bold() } else { style };
        if ink.italic { style.italic() } else { style }
    };
    let inks: Vec<_> = row
        .inks
        .iter()
        .map(|(from, ink)| (*from, style(*ink)))
        .collect();
    let lit = p.styles.lit();
    p.code(line, &row.text, 0, |at| {
        match inks.iter().rfind(|ink| ink.0 <= at) {
            _ if found.contains(&at) => lit,
            ink => ink.map_or(Style::new(), |ink| ink.1),
        }
    });
}

/// Marks how far down `area` is scrolled, in its last column.
pub fn thumb(p: &mut Painter, area: Rect, top: usize, rows: usize) {
    let height = usize::from(area.height);
    if rows > height && !area.is_empty() {
        let y = area.y + (top * height / rows) as u16;
        let place = Rect::new(
            area.right() - 1,
            y,
            1,
            (height * height).div_ceil(rows) as u16,
        );
        p.fill(place.intersection(area), "┃", p.styles.ink(Role::Border));
    }
}
