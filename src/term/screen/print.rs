//! Writes text to the screen at the cursor.

use super::Screen;
use super::grid::CLUSTER_PLACEHOLDERS;
use crate::term::{Cell, width};

/// What the characters from `_` to `~` show as in the DEC line-drawing set.
const LINE_DRAWING_CHARS: &str = " ◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·";

impl Screen {
    /// Writes `text` at the cursor and advances the cursor, wrapping as needed.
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

    /// Writes as many of the ordinary characters at the start of `text` as fit in the cursor's row,
    /// and returns their length in bytes.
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

    /// Repeats the last printed character (REP). The count is capped at the screen's width: no
    /// program needs more, and a huge count would be slow.
    pub(super) fn repeat_last_character(&mut self, count: u16) {
        if let Some(c) = self.last_character {
            self.print(&c.to_string().repeat(count.min(self.size.cols).into()));
        }
    }

    pub(super) fn is_line_drawing_active(&self) -> bool {
        self.head.line_drawing[usize::from(self.head.shifted_out)]
    }

    /// Prints one character by the slow path, which handles combining characters.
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

    /// Appends `c` to the cell before the cursor if the two combine. Returns whether they did.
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

    /// Moves the cursor to the next row if `width` columns do not fit in this one. With auto-wrap
    /// off, moves it left until they fit.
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

    /// Writes `text` with the current pen and advances the cursor. Its `width` must fit in the row.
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

    /// Writes one cell of any kind at the given position, without moving the cursor.
    pub(super) fn put_cell(&mut self, x: u16, y: u16, cell: Cell<'_>) {
        let columns = x..x + u16::from(cell.width);
        // vt100 drops U+FFFD, so that character is stored like a cluster.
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
