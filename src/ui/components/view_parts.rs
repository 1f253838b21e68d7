//! Parts shared by the Changes, Turns and report views: a row cursor, a search box and drawing
//! helpers.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::field::TextField;
use crate::config::{Config, Role};
use crate::protocol::Phrase;
use crate::term::Key;
use crate::ui::command::{ClickTarget, ComponentPart};
use crate::ui::keys::{MenuKey, ViewKey};
use crate::ui::markdown::{self, TextStyle};
use crate::ui::paint::{FrameLayout, Painter, take_right};
use crate::ui::regions::{padded, scroll_into_view};

/// The current row and the scroll position of a view.
#[derive(Default)]
pub struct RowCursor {
    pub row: usize,
    /// The index of the first visible row.
    pub top: usize,
    /// The number of rows that fit on screen.
    pub page_rows: usize,
}

impl RowCursor {
    /// Returns how many rows down a key moves the cursor, or `None` if it is not a movement key.
    pub fn motion(&self, name: Option<MenuKey>, view_key: Option<ViewKey>) -> Option<isize> {
        let page = self.page_rows.max(2) as isize - 1;
        Some(match (name, view_key) {
            (Some(MenuKey::Up), _) | (_, Some(ViewKey::Up)) => -1,
            (Some(MenuKey::Down), _) | (_, Some(ViewKey::Down)) => 1,
            (Some(MenuKey::PageUp), _) => -page,
            (Some(MenuKey::PageDown), _) => page,
            (_, Some(ViewKey::Top)) => isize::MIN,
            (_, Some(ViewKey::Bottom)) => isize::MAX,
            _ => return None,
        })
    }

    /// Moves the cursor down `by` rows, within `rows` in total, and keeps it visible.
    pub fn step(&mut self, by: isize, rows: usize) {
        self.row = self
            .row
            .saturating_add_signed(by)
            .min(rows.saturating_sub(1));
        if by.unsigned_abs() > 1 {
            self.top = self.top.saturating_add_signed(by);
        }
        self.top = self.top_for_height(self.page_rows, rows);
    }

    /// Scrolls down `by` rows, and moves the cursor only if it would leave the screen.
    pub fn wheel(&mut self, by: isize, rows: usize) {
        self.top = self
            .top
            .saturating_add_signed(by)
            .min(rows.saturating_sub(self.page_rows));
        self.row = self
            .row
            .clamp(self.top, self.top + self.page_rows.max(1) - 1)
            .min(rows.saturating_sub(1));
    }

    /// Moves the cursor to `row`, and scrolls so that it is a quarter of the way down the screen.
    pub fn jump(&mut self, row: usize) {
        self.row = row;
        self.top = row.saturating_sub(self.page_rows / 4);
    }

    /// Returns the first visible row that keeps the cursor on screen, in a view `height` rows high.
    pub fn top_for_height(&self, height: usize, rows: usize) -> usize {
        scroll_into_view(self.top, Some(self.row), height.max(1), rows)
    }

    pub fn store_layout(&mut self, frame_layout: &FrameLayout) {
        self.top = frame_layout.component.offset;
        self.page_rows = frame_layout.component.rows;
    }
}

/// A view's search: the input while it is being typed, and the phrase that was entered.
#[derive(Default)]
pub struct SearchBox {
    /// The input, present only while the user types in it.
    pub field: Option<TextField>,
    /// The active search phrase.
    pub phrase: Option<Phrase>,
}

impl SearchBox {
    pub fn open(&mut self) {
        self.field = Some(TextField::new("", false));
    }

    /// Handles a key while the input is open. Returns true if the key submitted the search.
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

    /// Returns the byte range of the first match in `text`, or an empty range.
    pub fn match_range(&self, text: &str) -> std::ops::Range<usize> {
        let found = self
            .phrase
            .as_ref()
            .and_then(|phrase| Some((phrase.find(text)?, phrase.0.len())));
        found.map_or(0..0, |(at, length)| at..at + length)
    }

    /// Draws a view's bottom row: the search input if it is open, or else key hints and the active
    /// phrase.
    pub fn draw_footer(
        &self,
        p: &mut Painter,
        line: Rect,
        keys: &[(ViewKey, &str)],
        config: &Config,
    ) {
        let mut line = padded(line, 1);
        if let Some(field) = &self.field {
            p.write_bold(&mut line, "Find ", Role::Accent);
            return field.draw(p, line, "", true);
        }
        if let Some(phrase) = &self.phrase {
            p.write_right(
                &mut line,
                &crate::ui::text::ellipsize(&format!("“{}”", phrase.0), 20),
                Role::Accent,
            );
        }
        for (key, what) in keys {
            p.key_hint(&mut line, &key.label(config), what, view_key_target(*key));
        }
    }
}

/// Returns a click target that acts as a press of this view key.
pub fn view_key_target(key: ViewKey) -> ClickTarget {
    ClickTarget::Component(ComponentPart::ViewKey(key, None))
}

/// Draws a text button at the right of `line`, and shrinks `line`.
pub fn draw_header_button(p: &mut Painter, line: &mut Rect, label: &str, target: ClickTarget) {
    let style = p.styles.foreground(Role::Accent).bold();
    p.button_in(
        take_right(line, crate::ui::text::width(label) + 2),
        label,
        style,
        target,
    );
}

pub fn draw_close_button(p: &mut Painter, line: &mut Rect) {
    p.button_in(
        take_right(line, 3),
        "✕",
        p.styles.foreground(Role::Muted),
        view_key_target(ViewKey::Leave),
    );
}

/// Draws one row of styled text, and highlights the byte range `found` as a search match.
pub fn draw_markdown(
    p: &mut Painter,
    line: Rect,
    row: &markdown::StyledRow,
    found: std::ops::Range<usize>,
) {
    let style = |text_style: TextStyle| {
        let style = text_style
            .token
            .map_or(Style::new(), |token| p.styles.syntax(token));
        let style = if text_style.bold { style.bold() } else { style };
        if text_style.italic {
            style.italic()
        } else {
            style
        }
    };
    let styles: Vec<_> = row
        .styles
        .iter()
        .map(|(from, text_style)| (*from, style(*text_style)))
        .collect();
    let lit = p.styles.highlight();
    p.write_code(line, &row.text, 0, |at| {
        match styles.iter().rfind(|text_style| text_style.0 <= at) {
            _ if found.contains(&at) => lit,
            text_style => text_style.map_or(Style::new(), |text_style| text_style.1),
        }
    });
}

/// Draws a scrollbar in the last column of `area`, if the content's `rows` do not fit.
pub fn draw_scrollbar(p: &mut Painter, area: Rect, top: usize, rows: usize) {
    let height = usize::from(area.height);
    if rows > height && !area.is_empty() {
        let y = area.y + (top * height / rows) as u16;
        let place = Rect::new(
            area.right() - 1,
            y,
            1,
            (height * height).div_ceil(rows) as u16,
        );
        p.fill(
            place.intersection(area),
            "┃",
            p.styles.foreground(Role::Border),
        );
    }
}
