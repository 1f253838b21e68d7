//! Drawing primitives. They clip to the buffer and record which areas are clickable.

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::widgets::{Block, BorderType, Widget};
use unicode_segmentation::UnicodeSegmentation;

use super::CursorPlacement;
use super::command::{ClickTarget, UiCommand};
use super::regions::{self, split_columns};
use super::styles::ThemeStyles;
use super::text::{ellipsize, width};
use super::views::SidebarScroll;
use crate::config::Role;
use crate::protocol::Uptime;
use crate::term::Area;

/// Positions that were computed while drawing a frame, and that are needed to handle later input.
#[derive(Default)]
pub struct FrameLayout {
    /// The clickable areas. Later entries lie on top of earlier ones.
    pub targets: Vec<(Rect, ClickTarget)>,
    pub sidebar: Option<SidebarScroll>,
    /// Where the history search field was drawn.
    pub search_field: Option<Rect>,
    /// The scroll state of the topmost component.
    pub component: ScrollState,
}

/// Which part of a component's content was visible when it was drawn.
#[derive(Clone, Copy, Default)]
pub struct ScrollState {
    /// The index of the first visible row.
    pub offset: usize,
    /// The number of rows that fit.
    pub rows: usize,
}

/// Draws one frame into a buffer, and collects its click targets, cursor and redraw time.
pub struct Painter {
    pub buffer: Buffer,
    pub styles: ThemeStyles,
    pub frame_layout: FrameLayout,
    /// The areas that were drawn on top of the panes' viewports.
    pub covered: Vec<Area>,
    pub cursor: CursorPlacement,
    pub redraw_at: Option<Uptime>,
    /// A description of the button under the pointer, shown in the hint line.
    pub tooltip: Option<String>,
    /// The area of the click target under the pointer.
    hovered: Option<Rect>,
}

impl Painter {
    pub fn new(window: Rect, styles: ThemeStyles, hovered: Option<Rect>) -> Self {
        Self {
            buffer: Buffer::empty(window),
            styles,
            frame_layout: FrameLayout::default(),
            covered: Vec::new(),
            cursor: CursorPlacement::Hidden,
            redraw_at: None,
            tooltip: None,
            hovered,
        }
    }

    /// Requests another frame no later than `time`.
    pub fn redraw_by(&mut self, time: Uptime) {
        self.redraw_at = Some(self.redraw_at.map_or(time, |other| other.min(time)));
    }

    /// Makes `area` clickable, and returns whether the pointer is over it.
    pub fn add_target(&mut self, area: Rect, target: ClickTarget) -> bool {
        if !area.is_empty() {
            self.frame_layout.targets.push((area, target));
        }
        self.hovered == Some(area)
    }

    /// Whether the pointer is on a target inside `area`.
    pub fn hovers_within(&self, area: Rect) -> bool {
        self.hovered
            .is_some_and(|hovered| area.union(hovered) == area)
    }

    pub fn fill(&mut self, area: Rect, symbol: &str, style: Style) {
        let mut cell = Cell::EMPTY;
        cell.set_symbol(symbol)
            .set_style(self.styles.base().patch(style));
        for line in area
            .intersection(self.buffer.area)
            .rows()
            .filter(|line| !line.is_empty())
        {
            let start = self.buffer.index_of(line.x, line.y);
            self.buffer.content[start..][..line.width.into()].fill(cell.clone());
        }
    }

    pub fn clear(&mut self, area: Rect) {
        self.fill(area, " ", Style::new());
    }

    /// Writes text at the left of `line`, ellipsized to fit. Shrinks `line` to the remainder, and
    /// returns the area that was written.
    pub fn write_styled(&mut self, line: &mut Rect, text: &str, style: Style) -> Rect {
        let text = ellipsize(text, line.width);
        let (used, rest) = split_columns(*line, width(&text));
        *line = rest;
        let visible = used.intersection(self.buffer.area);
        if !visible.is_empty() {
            self.buffer
                .set_stringn(visible.x, visible.y, text, visible.width.into(), style);
        }
        used
    }

    /// Like `write_styled`, in the theme's colour for `role`.
    pub fn write_text(&mut self, line: &mut Rect, text: &str, role: Role) -> Rect {
        self.write_styled(line, text, self.styles.foreground(role))
    }

    /// Like `write_text`, in bold.
    pub fn write_bold(&mut self, line: &mut Rect, text: &str, role: Role) -> Rect {
        self.write_styled(line, text, self.styles.foreground(role).bold())
    }

    /// Writes a line of code with tabs expanded, scrolled left by `shift` columns. `style_at` gives
    /// the style for each byte offset in `text`.
    pub fn write_code(
        &mut self,
        line: Rect,
        text: &str,
        shift: usize,
        style_at: impl Fn(usize) -> Style,
    ) {
        let line = line.intersection(self.buffer.area);
        if line.is_empty() {
            return;
        }
        let mut column = 0;
        for (at, grapheme) in text.grapheme_indices(true) {
            let shown = match grapheme {
                "\t" => "    "[column % 4..].to_owned(),
                other => super::text::one_line(other),
            };
            let (start, columns) = (column, usize::from(width(&shown)));
            column += columns;
            if column > shift + usize::from(line.width) {
                self.buffer.set_stringn(
                    line.right() - 1,
                    line.y,
                    "›",
                    1,
                    self.styles.foreground(Role::Muted),
                );
                break;
            }
            if columns > 0
                && let Some(x) = start.checked_sub(shift)
            {
                self.buffer
                    .set_stringn(line.x + x as u16, line.y, shown, columns, style_at(at));
            }
        }
    }

    /// Writes text at the right of `line`, and shrinks `line` by the text and one space.
    pub fn write_right(&mut self, line: &mut Rect, text: &str, role: Role) {
        if !text.is_empty() {
            self.write_text(&mut take_right(line, width(text)), text, role);
            take_right(line, 1);
        }
    }

    /// Draws a button that fills `area`, with a centred label. Returns whether the pointer is over
    /// it.
    pub fn button_in(
        &mut self,
        area: Rect,
        label: &str,
        style: Style,
        target: ClickTarget,
    ) -> bool {
        let hovered = self.add_target(area, target);
        self.fill(
            area,
            " ",
            if hovered {
                self.styles.highlight()
            } else {
                style
            },
        );
        let mut line = split_columns(area, area.width.saturating_sub(width(label)) / 2).1;
        self.write_styled(&mut line, label, Style::new());
        hovered
    }

    /// Draws a button at the left of `line`, and shrinks `line` by the button and one space.
    /// Returns whether the pointer is over it.
    pub fn button(&mut self, line: &mut Rect, label: &str, ui_command: UiCommand) -> bool {
        let area = take_left(line, width(label) + 2);
        take_left(line, 1);
        self.button_in(
            area,
            label,
            self.styles.button(),
            ClickTarget::Button(ui_command),
        )
    }

    /// Draws a button with no background. The rows next to the bar's buttons use it, because
    /// adjacent backgrounds would merge.
    pub fn link_button(&mut self, line: &mut Rect, label: &str, ui_command: UiCommand) {
        let style = self.styles.foreground(Role::Accent).bold();
        self.button_in(
            take_left(line, width(label) + 2),
            label,
            style,
            ClickTarget::Button(ui_command),
        );
    }

    /// Draws a key and its description as one click target. Draws nothing if they do not fit.
    pub fn key_hint(&mut self, line: &mut Rect, key: &str, description: &str, target: ClickTarget) {
        let key = if key.is_empty() {
            String::new()
        } else {
            format!("{key} ")
        };
        let columns = width(&key) + width(description) + 2;
        if columns <= line.width {
            let mut area = take_left(line, columns);
            let hovered = self.add_target(area, target);
            self.fill(
                area,
                " ",
                if hovered {
                    self.styles.highlight()
                } else {
                    Style::new()
                },
            );
            take_left(&mut area, 1);
            self.write_bold(&mut area, &key, Role::Text);
            self.write_text(
                &mut area,
                description,
                if hovered { Role::Text } else { Role::Muted },
            );
        }
    }

    /// Clears `area` and marks it as lying on top of the panes' viewports.
    pub fn cover(&mut self, area: Rect) {
        let area = area.intersection(self.buffer.area);
        for y in area.top()..area.bottom() {
            // A wide character just left of the area would spill into it.
            if let Some(cell) = area
                .x
                .checked_sub(1)
                .and_then(|x| self.buffer.cell_mut((x, y)))
                && width(cell.symbol()) > 1
            {
                cell.set_symbol(" ");
            }
        }
        self.clear(area);
        self.covered.push(regions::to_area(area));
    }

    /// Draws a rounded border with a title, and returns the area inside it.
    pub fn draw_frame(&mut self, area: Rect, title: &str, role: Role) -> Rect {
        let area = area.intersection(self.buffer.area);
        let block = Block::bordered().border_type(BorderType::Rounded);
        block
            .border_style(self.styles.foreground(role))
            .render(area, &mut self.buffer);
        if !title.is_empty() {
            let mut line = regions::padded(regions::row(area, 0), 1);
            let title = format!(" {} ", ellipsize(title, line.width.saturating_sub(6)));
            let mut line = take_left(&mut line, width(&title));
            self.clear(line);
            self.write_bold(&mut line, &title, Role::Text);
        }
        area.inner(Margin::new(1, 1))
    }
}

/// Removes `columns` from the left of `line`, and returns the removed part.
pub fn take_left(line: &mut Rect, columns: u16) -> Rect {
    let (taken, rest) = split_columns(*line, columns);
    *line = rest;
    taken
}

/// Removes `columns` from the right of `line`, and returns the removed part.
pub fn take_right(line: &mut Rect, columns: u16) -> Rect {
    let (rest, taken) = split_columns(*line, line.width.saturating_sub(columns));
    *line = rest;
    taken
}
