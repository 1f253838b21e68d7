//! What each control character, escape and control sequence does.

use super::{Event, Screen};
use crate::term::scanner::Csi;

impl Screen {
    pub(super) fn control(&mut self, byte: u8) {
        self.last_character = None;
        match byte {
            0x07 => self.outbox.event(Event::Bell),
            0x08 => self.head.x = self.column().saturating_sub(1),
            b'\t' => self.tab(1, true),
            b'\n' | 0x0b | 0x0c => self.line_feed(),
            b'\r' => self.head.x = 0,
            0x0e | 0x0f => self.head.shifted_out = byte == 0x0e,
            _ => {}
        }
    }

    pub(super) fn escape(&mut self, intermediate: u8, last: u8) {
        match (intermediate, last) {
            (b'(' | b')', _) => {
                self.head.line_drawing[usize::from(intermediate == b')')] = last == b'0'
            }
            (b'#', b'8') => self.fill_with_e(),
            (0, b'7') => self.save_cursor(),
            (0, b'8') => self.restore_cursor(),
            (0, b'=' | b'>') => self.settings.modes.application_keypad = last == b'=',
            (0, b'D') => self.line_feed(),
            (0, b'E') => {
                self.head.x = 0;
                self.line_feed();
            }
            (0, b'H') => self.settings.tabs.set(self.column(), true),
            (0, b'M') => {
                self.unshelve();
                self.reverse_line_feed();
            }
            (0, b'c') => self.reset(),
            _ => {}
        }
    }

    pub(super) fn csi(&mut self, csi: &Csi) {
        if matches!(csi.last, b'J' | b'L' | b'M' | b'S' | b'T' | b'r') {
            self.unshelve();
        }
        let (x, y, count) = (self.column(), self.head.y, csi.count(0));
        match csi.name() {
            (0, 0, b'm') => {
                self.head.pen.apply(csi);
                self.pen_number = None;
            }
            (0, 0, b'A') => self.go_up(x, count),
            (0, 0, b'B' | b'e') => self.go_down(x, count),
            (0, 0, b'C' | b'a') => self.go_to(x.saturating_add(count), y),
            (0, 0, b'D') => self.go_to(x.saturating_sub(count), y),
            (0, 0, b'E') => self.go_down(0, count),
            (0, 0, b'F') => self.go_up(0, count),
            (0, 0, b'G' | b'`') => self.go_to(count - 1, y),
            (0, 0, b'H' | b'f') => self.address(csi.count(1) - 1, count - 1),
            (0, 0, b'd') => self.address(x, count - 1),
            (0, 0, b'I' | b'Z') => self.tab(count, csi.last == b'I'),
            (0 | b'?', 0, b'J') => self.erase_in_screen(csi.number(0)),
            (0 | b'?', 0, b'K') => self.erase_in_row(csi.number(0)),
            (0, 0, b'X') => self.erase(x..x.saturating_add(count).min(self.size.cols), y),
            (0, 0, b'L' | b'M') => self.shift_rows(count, csi.last == b'M'),
            (0, 0, b'@' | b'P') => self.shift_cells(count, csi.last == b'@'),
            (0, 0, b'S') => self.scroll_up(count),
            (0, 0, b'T') => self.scroll(self.region.clone(), count, false),
            (0, 0, b'b') => self.repeat(count),
            (0, 0, b'g') if csi.number(0) == 0 => self.settings.tabs.set(x, false),
            (0, 0, b'g') if csi.number(0) == 3 => self.settings.tabs.clear(),
            (0, 0, b'r') => self.set_region(count - 1, csi.number(1)),
            (0, 0, b's') => self.save_cursor(),
            (0, 0, b'u') => self.restore_cursor(),
            _ => {
                self.change_setting(csi);
                self.answer(csi);
            }
        }
    }

    fn set_region(&mut self, top: u16, end: u16) {
        // A program that has yet to hear of a resize means the whole screen by its old height.
        let end = if end == 0 || top == 0 && Some(end) == self.old_height {
            self.size.rows
        } else {
            end.min(self.size.rows)
        };
        if top + 1 < end {
            self.region = top..end;
            self.address(0, 0);
        }
    }

    fn tab(&mut self, count: u16, forwards: bool) {
        let (x, cols) = (self.column(), self.size.cols);
        let is_stop = |x: &u16| self.settings.tabs.has(*x);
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
        self.go_to(saved.x, saved.y);
        self.head = super::Head {
            x: saved.x.min(self.size.cols),
            y: self.head.y,
            ..saved
        };
        self.pen_number = None;
    }
}
