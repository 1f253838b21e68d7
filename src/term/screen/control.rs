//! Dispatches control characters, escape sequences and control sequences (CSI).

use super::{Event, Screen};
use crate::term::scanner::Csi;

impl Screen {
    pub(super) fn apply_control(&mut self, byte: u8) {
        self.last_character = None;
        match byte {
            0x07 => self.outbox.push_event(Event::Bell),
            0x08 => self.head.x = self.cursor_column().saturating_sub(1),
            b'\t' => self.move_by_tab_stops(1, true),
            b'\n' | 0x0b | 0x0c => self.line_feed(),
            b'\r' => self.head.x = 0,
            0x0e | 0x0f => self.head.shifted_out = byte == 0x0e,
            _ => {}
        }
    }

    pub(super) fn apply_escape(&mut self, intermediate: u8, last: u8) {
        match (intermediate, last) {
            (b'(' | b')', _) => {
                self.head.line_drawing[usize::from(intermediate == b')')] = last == b'0'
            }
            (b'#', b'8') => self.fill_alignment_pattern(),
            (0, b'7') => self.save_cursor(),
            (0, b'8') => self.restore_cursor(),
            (0, b'=' | b'>') => self.settings.modes.application_keypad = last == b'=',
            (0, b'D') => self.line_feed(),
            (0, b'E') => {
                self.head.x = 0;
                self.line_feed();
            }
            (0, b'H') => self.settings.tabs.set(self.cursor_column(), true),
            (0, b'M') => {
                self.end_flood();
                self.reverse_line_feed();
            }
            (0, b'c') => self.full_reset(),
            _ => {}
        }
    }

    pub(super) fn apply_csi(&mut self, csi: &Csi) {
        if matches!(csi.last, b'J' | b'L' | b'M' | b'S' | b'T' | b'r') {
            self.end_flood();
        }
        let (x, y, count) = (self.cursor_column(), self.head.y, csi.number_or_one(0));
        match csi.function_id() {
            (0, 0, b'm') => {
                self.head.pen.apply_sgr(csi);
                self.pen_number = None;
            }
            (0, 0, b'A') => self.move_cursor_up(x, count),
            (0, 0, b'B' | b'e') => self.move_cursor_down(x, count),
            (0, 0, b'C' | b'a') => self.move_cursor_to(x.saturating_add(count), y),
            (0, 0, b'D') => self.move_cursor_to(x.saturating_sub(count), y),
            (0, 0, b'E') => self.move_cursor_down(0, count),
            (0, 0, b'F') => self.move_cursor_up(0, count),
            (0, 0, b'G' | b'`') => self.move_cursor_to(count - 1, y),
            (0, 0, b'H' | b'f') => {
                self.move_cursor_from_origin(csi.number_or_one(1) - 1, count - 1)
            }
            (0, 0, b'd') => self.move_cursor_from_origin(x, count - 1),
            (0, 0, b'I' | b'Z') => self.move_by_tab_stops(count, csi.last == b'I'),
            (0 | b'?', 0, b'J') => self.erase_in_screen(csi.number(0)),
            (0 | b'?', 0, b'K') => self.erase_in_row(csi.number(0)),
            (0, 0, b'X') => self.erase(x..x.saturating_add(count).min(self.size.cols), y),
            (0, 0, b'L' | b'M') => self.shift_rows(count, csi.last == b'M'),
            (0, 0, b'@' | b'P') => self.shift_cells(count, csi.last == b'@'),
            (0, 0, b'S') => self.scroll_up(count),
            (0, 0, b'T') => self.scroll(self.region.clone(), count, false),
            (0, 0, b'b') => self.repeat_last_character(count),
            (0, 0, b'g') if csi.number(0) == 0 => self.settings.tabs.set(x, false),
            (0, 0, b'g') if csi.number(0) == 3 => self.settings.tabs.clear(),
            (0, 0, b'r') => self.set_scroll_region(count - 1, csi.number(1)),
            (0, 0, b's') => self.save_cursor(),
            (0, 0, b'u') => self.restore_cursor(),
            _ => {
                self.change_setting(csi);
                self.answer_csi(csi);
            }
        }
    }

    /// Sets the scroll region to the rows `top..end` and homes the cursor (DECSTBM). An `end` of 0
    /// means the bottom of the screen.
    fn set_scroll_region(&mut self, top: u16, end: u16) {
        // Just after a resize, Copilot CLI resets the region with the old height, meaning the whole
        // screen.
        let end = if end == 0 || top == 0 && Some(end) == self.old_height {
            self.size.rows
        } else {
            end.min(self.size.rows)
        };
        if top + 1 < end {
            self.region = top..end;
            self.move_cursor_from_origin(0, 0);
        }
    }

    /// Moves the cursor by `count` tab stops, stopping at the edge of the screen.
    fn move_by_tab_stops(&mut self, count: u16, forwards: bool) {
        let (x, cols) = (self.cursor_column(), self.size.cols);
        let is_stop = |x: &u16| self.settings.tabs.is_stop(*x);
        let skipped = usize::from(count - 1);
        self.head.x = if forwards {
            (x + 1..cols)
                .filter(is_stop)
                .nth(skipped)
                .unwrap_or(self.head.x.max(cols - 1))
        } else {
            (0..x).rev().filter(is_stop).nth(skipped).unwrap_or(0)
        };
    }

    pub(super) fn save_cursor(&mut self) {
        self.page.saved = self.head.clone();
    }

    pub(super) fn restore_cursor(&mut self) {
        let saved = self.page.saved.clone();
        self.move_cursor_to(saved.x, saved.y);
        self.head = super::CursorState {
            x: saved.x.min(self.size.cols),
            y: self.head.y,
            ..saved
        };
        self.pen_number = None;
    }
}
