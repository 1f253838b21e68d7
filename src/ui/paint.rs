//! Draws into the buffer, never outside it, and records what each place means to a click.

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::widgets::{Block, BorderType, Widget};
use unicode_segmentation::UnicodeSegmentation;

use super::Caret;
use super::command::{ClickTarget, UiCommand};
use super::regions::{self, split_columns};
use super::styles::ThemeStyles;
use super::text::{ellipsize, width};
use super::views::SidebarScroll;
use crate::config::Role;
use crate::protocol::Uptime;
use crate::term::Area;

/// What layout settled in one frame. Input that follows refers to it.
#[derive(Default)]
pub struct FrameLayout {
    /// What was drawn where, topmost last.
    pub targets: Vec<(Rect, ClickTarget)>,
    pub sidebar: Option<SidebarScroll>,
    /// The field of the history search.
    pub search_field: Option<Rect>,
    pub component: ScrollState,
}

/// How much of a component's rows is in view.
#[derive(Clone, Copy, Default)]
pub struct ScrollState {
    pub offset: usize,
    pub rows: usize,
    pub columns: usize,
}

pub struct Painter {
    pub buffer: Buffer,
    pub styles: ThemeStyles,
    pub frame_layout: FrameLayout,
    pub covered: Vec<Area>,
    pub cursor: Caret,
    pub redraw_at: Option<Uptime>,
    /// A line on the button under the pointer.
    pub tooltip: Option<String>,
    hovered: Option<Rect>,
}

impl Painter {
    pub fn new(window: Rect, styles: ThemeStyles, hovered: Option<Rect>) -> Self {
        Self {
            buffer: Buffer::empty(window),
            styles,
            frame_layout: FrameLayout::default(),
            covered: Vec::new(),
            cursor: Caret::Hidden,
            redraw_at: None,
            tooltip: None,
            hovered,
        }
    }

    pub fn redraw_by(&mut self, time: Uptime) {
        self.redraw_at = Some(self.redraw_at.map_or(time, |other| other.min(time)));
    }

    /// Makes `area` clickable, and says whether the pointer is on it.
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

    /// Writes at the start of `line`, and takes that part off it.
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

    pub fn write_text(&mut self, line: &mut Rect, text: &str, role: Role) -> Rect {
        self.write_styled(line, text, self.styles.foreground(role))
    }

    pub fn write_bold(&mut self, line: &mut Rect, text: &str, role: Role) -> Rect {
        self.write_styled(line, text, self.styles.foreground(role).bold())
    }

    /// Writes a line of code, less its first `shift` columns. `style_at` takes an offset in `text`.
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

    /// Writes at the end of `line`, and takes that part and a space off it.
    pub fn write_right(&mut self, line: &mut Rect, text: &str, role: Role) {
        if !text.is_empty() {
            self.write_text(&mut take_right(line, width(text)), text, role);
            take_right(line, 1);
        }
    }

    /// Fills `area` with a centred label that lights up under the pointer.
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

    /// A button at the start of `line`, and a space after it.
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

    /// A button with no ground, for the rows next to the bar's buttons, where grounds would merge.
    pub fn link_button(&mut self, line: &mut Rect, label: &str, ui_command: UiCommand) {
        let style = self.styles.foreground(Role::Accent).bold();
        self.button_in(
            take_left(line, width(label) + 2),
            label,
            style,
            ClickTarget::Button(ui_command),
        );
    }

    /// A key and what it does, as one target. It is left out if it does not fit.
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

    /// Clears `area` to lie over the panes.
    pub fn cover(&mut self, area: Rect) {
        let area = area.intersection(self.buffer.area);
        for y in area.top()..area.bottom() {
            // The left half of a wide character must not reach into the area.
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

    /// Draws a rounded border with a title, and returns what is inside.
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

/// Takes `columns` off the start of `line`.
pub fn take_left(line: &mut Rect, columns: u16) -> Rect {
    let (taken, rest) = split_columns(*line, columns);
    *line = rest;
    taken
}

/// Takes `columns` off the end of `line`.
pub fn take_right(line: &mut Rect, columns: u16) -> Rect {
    let (rest, taken) = split_columns(*line, line.width.saturating_sub(columns));
    *line = rest;
    taken
}
