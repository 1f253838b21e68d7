//! Puts text on the screen.

use super::Screen;
use super::grid::CLUSTER_PLACEHOLDERS;
use crate::term::{Cell, width};

/// The DEC line-drawing set, from `_` to `~`.
const LINE_DRAWING_CHARS: &str = " ◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·";

impl Screen {
    pub(super) fn print(&mut self, mut text: &str) {
        while let Some(c) = text.chars().next() {
            let mut length = c.len_utf8();
            if self.is_line_drawing_active() {
                let index = (c as usize).checked_sub(usize::from(b'_'));
                let drawn = index.and_then(|index| LINE_DRAWING_CHARS.chars().nth(index));
                self.print_character(drawn.unwrap_or(c));
            } else if let Some(width) = width::ordinary_char_width(c)
                && width <= self.size.cols
                && (c.is_ascii() || !self.has_seen_joiner)
            {
                self.wrap_if_needed(width);
                length = self.print_run(text);
            } else {
                self.print_character(c);
            }
            text = &text[length..];
        }
    }

    /// Writes the ordinary characters at the start of `text` as far as they fit in the row, and
    /// returns their length in bytes.
    fn print_run(&mut self, text: &str) -> usize {
        let room = self.size.cols - self.head.x;
        let (mut length, mut cells) = (0, 0);
        if text.is_ascii() {
            length = text.len().min(room.into());
            cells = length as u16;
        } else {
            for c in text.chars() {
                match width::ordinary_char_width(c) {
                    Some(width) if cells + width <= room => cells += width,
                    _ => break,
                }
                length += c.len_utf8();
            }
        }
        self.put_at_cursor(&text[..length], cells);
        self.last_character = text[..length].chars().next_back();
        length
    }

    /// REP. No program repeats past the end of a row, and a huge count must not be slow.
    pub(super) fn repeat_last_character(&mut self, count: u16) {
        if let Some(c) = self.last_character {
            self.print(&c.to_string().repeat(count.min(self.size.cols).into()));
        }
    }

    pub(super) fn is_line_drawing_active(&self) -> bool {
        self.head.line_drawing[usize::from(self.head.shifted_out)]
    }

    fn print_character(&mut self, c: char) {
        self.has_seen_joiner |= width::is_joiner(c);
        let width = u16::from(width::char_width(c));
        if c.is_control() || self.join_previous_cell(c) || width == 0 || width > self.size.cols {
            return;
        }
        self.wrap_if_needed(width);
        self.put_at_cursor(c.encode_utf8(&mut [0; 4]), width);
        self.last_character = Some(c);
    }

    /// Adds `c` to the cell before the cursor, if it belongs there.
    fn join_previous_cell(&mut self, c: char) -> bool {
        let y = self.head.y;
        let cell_before = |back| {
            let x = self.head.x.checked_sub(back)?;
            Some((
                x,
                self.page
                    .grid
                    .cell(x, y, &self.styles)
                    .filter(|cell| u16::from(cell.width) == back)?,
            ))
        };
        let Some((x, cell)) = cell_before(1).or_else(|| cell_before(2)) else {
            return false;
        };
        let text = if cell.text.is_empty() { " " } else { cell.text };
        match width::extend_cluster(text, cell.width, c) {
            Some((text, width)) if x + u16::from(width) <= self.size.cols => {
                let pen = cell.pen.clone();
                self.put_cell(
                    x,
                    y,
                    Cell {
                        text: &text,
                        width,
                        pen: &pen,
                    },
                );
                self.head.x = x + u16::from(width);
                true
            }
            _ => false,
        }
    }

    /// Wraps if `width` cells do not fit, or with wrapping off steps back from the edge.
    fn wrap_if_needed(&mut self, width: u16) {
        let cols = self.size.cols;
        if self.head.x + width <= cols {
            return;
        }
        if self.settings.no_wrap {
            self.head.x = cols - width;
            return;
        }
        if self.page.grid.erase(self.head.x..cols, self.head.y, 0) {
            self.damage.mark_rows(self.head.y..self.head.y + 1);
        }
        self.page.grid.row_mut(self.head.y).wrapped = true;
        self.head.x = 0;
        self.line_feed();
    }

    fn put_at_cursor(&mut self, text: &str, width: u16) {
        let (x, y) = (self.head.x, self.head.y);
        self.head.x += width;
        if self.settings.insert {
            self.page.grid.shift(x, y, width, true);
        }
        if text == "\u{fffd}" {
            return self.put_cell(
                x,
                y,
                Cell {
                    text,
                    width: 1,
                    pen: &self.head.pen.clone(),
                },
            );
        }
        let style = self
            .pen_number
            .unwrap_or_else(|| self.intern_style(self.head.pen.clone(), None));
        self.pen_number = Some(style);
        self.page.grid.write(x..x + width, y, text, style);
        self.damage.mark_rows(y..y + 1);
    }

    /// Writes any one cell, wherever the cursor is.
    pub(super) fn put_cell(&mut self, x: u16, y: u16, cell: Cell<'_>) {
        let columns = x..x + u16::from(cell.width);
        // vt100 drops U+FFFD.
        let is_cluster = cell.text.chars().nth(1).is_some() || cell.text == "\u{fffd}";
        let style = self.intern_style(cell.pen.clone(), is_cluster.then_some(cell.text));
        if cell.text.is_empty() {
            self.page.grid.erase(columns, y, style);
        } else {
            let text = if is_cluster {
                CLUSTER_PLACEHOLDERS[columns.len() - 1]
            } else {
                cell.text
            };
            self.page.grid.write(columns, y, text, style);
        }
        self.damage.mark_rows(y..y + 1);
    }
}
