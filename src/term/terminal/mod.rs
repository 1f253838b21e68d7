//! The terminal that a pane's program writes to.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::{Deserialize, Serialize};

use super::frame::OpenFrame;
use super::history::{History, TextCopy};
use super::scanner::Scanner;
use super::screen::{Screen, frame_boundary};
use super::{Cell, Cursor, Event, Modes, Palette, Size};

/// The cells that one share of output may touch. A few bytes can clear or scroll a whole screen.
const MAX_CELLS_PER_FEED: u64 = 1_000_000;

#[derive(Serialize, Deserialize)]
pub struct Terminal {
    pub(super) screen: Screen,
    scanner: Scanner,
    frame: Option<OpenFrame>,
    /// What earlier shares did not get to: the rest of a frame, and the output after it.
    released: Vec<u8>,
    unscanned: Vec<u8>,
    /// The server has stopped waiting for the rest of a sequence.
    gave_up: bool,
    /// For a copy of a screen on another machine, which is told its modes.
    mirrored_modes: Option<Modes>,
}

impl std::fmt::Debug for Terminal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_tuple("Terminal")
            .field(&self.text(false))
            .finish()
    }
}

impl Terminal {
    pub fn new(size: Size, history_lines: usize) -> Self {
        let screen = Screen::new(size.clamped(), History::new(history_lines));
        Self {
            screen,
            scanner: Scanner::default(),
            frame: None,
            released: Vec::new(),
            unscanned: Vec::new(),
            gave_up: false,
            mirrored_modes: None,
        }
    }

    /// Takes the program's output. The bytes of an open frame are held back; queries never are.
    pub fn feed(&mut self, bytes: &[u8]) {
        self.feed_bounded(bytes);
        while self.is_behind() {
            self.feed_bounded(&[]);
        }
    }

    /// Like `feed`, but stops after a bounded amount of work and keeps the rest for later calls.
    pub fn feed_bounded(&mut self, bytes: &[u8]) {
        self.gave_up &= bytes.is_empty();
        self.screen.damage.work = 0;
        let mut kept = std::mem::take(&mut self.unscanned);
        let mut bytes = if kept.is_empty() {
            bytes
        } else {
            kept.extend(bytes);
            &kept
        };
        self.with_panic_recovery(|terminal| {
            terminal.apply_released();
            while !bytes.is_empty() && !terminal.is_over_budget() {
                match &mut terminal.frame {
                    None => terminal.apply_output(&mut bytes),
                    Some(frame) => {
                        if frame.buffer_input(&mut bytes) {
                            terminal.flush_frame();
                        }
                    }
                }
            }
            terminal.unscanned = bytes.to_vec();
        });
    }

    /// Whether output is left from an earlier call.
    pub fn is_behind(&self) -> bool {
        !(self.unscanned.is_empty() && self.released.is_empty())
    }

    /// Whether a frame has begun and not ended, or the stream stopped inside a sequence.
    pub fn frame_open(&self) -> bool {
        self.frame.is_some()
            || self.is_behind()
            || !(self.scanner.is_between_tokens() || self.gave_up)
    }

    /// Whether the screen shows part of an open frame, and so should not be drawn yet.
    pub fn torn(&self) -> bool {
        self.frame.as_ref().is_some_and(|frame| frame.torn)
    }

    /// Stops waiting for the end of a frame or sequence, and shows what there is.
    pub fn end_frame(&mut self) {
        self.with_panic_recovery(Self::flush_frame);
        (self.frame, self.gave_up) = (None, true);
    }

    /// The answers to the program's queries, in order.
    pub fn take_replies(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.screen.outbox.replies)
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.screen.outbox.events).into()
    }

    /// Of a long history only the newest rows are rewrapped at once. The rest are chores, and can
    /// be scrolled to as those are done.
    pub fn resize(&mut self, size: Size) {
        if size.clamped() != self.size() {
            self.with_panic_recovery(|terminal| {
                // What is held was drawn for the old size.
                terminal.flush_frame();
                terminal.screen.resize(size.clamped());
            });
        }
    }

    /// Whether history has rows left to rewrap or to free.
    pub fn has_chores(&self) -> bool {
        self.screen.history.has_chores()
    }

    /// Does about a millisecond of them. The screen stays as it is.
    pub fn do_chores(&mut self) {
        self.with_panic_recovery(|terminal| terminal.screen.history.do_chores());
    }

    /// May leave a reply, for a program that asked to be told of a change.
    pub fn set_palette(&mut self, palette: &Palette) {
        self.screen.set_palette(palette);
    }

    pub fn set_history_limit(&mut self, lines: usize) {
        self.screen.history.set_limit(lines);
    }

    pub fn size(&self) -> Size {
        self.screen.size
    }

    pub fn cursor(&self) -> Cursor {
        self.screen.cursor()
    }

    pub fn modes(&self) -> Modes {
        self.mirrored_modes.unwrap_or_else(|| self.screen.modes())
    }

    pub fn mirror_modes(&mut self, modes: Modes) {
        self.with_panic_recovery(|terminal| terminal.mirrored_modes = Some(modes));
    }

    pub fn cell(&self, x: u16, y: u16) -> Option<Cell<'_>> {
        self.screen.cell(x, y)
    }

    /// Without blanks at the end.
    pub fn row_text(&self, y: u16) -> String {
        let mut text = String::new();
        self.screen
            .write_text(self.screen.top_row() + u64::from(y), &mut text);
        text.truncate(text.trim_end_matches(' ').len());
        text
    }

    /// The screen with a line for each row, or else history and screen with wrapped rows joined
    /// and no blank lines at the end. Neither has a final newline.
    pub fn text(&self, with_history: bool) -> String {
        if !with_history {
            return (0..self.size().rows)
                .map(|y| self.row_text(y))
                .collect::<Vec<_>>()
                .join("\n");
        }
        self.copy_text().text()
    }

    /// What `text(true)` is made from, at little cost however long the history is.
    pub fn copy_text(&self) -> TextCopy {
        self.screen.copy_text()
    }

    /// Grows whenever the cells, the cursor or the modes change.
    pub fn version(&self) -> u64 {
        self.screen.damage.version
    }

    /// Whether a row of the screen may have changed after that [`version`](Self::version).
    pub fn row_changed_since(&self, y: u16, version: u64) -> bool {
        self.screen.damage.changed_since(y, version)
    }

    /// Acts on `bytes` up to their end, the next mark of a frame or the end of the share.
    fn apply_output(&mut self, bytes: &mut &[u8]) {
        while !self.is_over_budget() {
            if self.scanner.is_between_tokens() {
                self.screen.consume_flood_rows(bytes);
            }
            let Some(token) = self.scanner.next(bytes) else {
                return;
            };
            self.screen.apply_token(token);
            if let Some(begins) = frame_boundary(&token) {
                self.frame = begins.then(|| self.frame.take().unwrap_or_default());
                return;
            }
        }
    }

    fn is_over_budget(&self) -> bool {
        self.screen.damage.work * u64::from(self.size().cols) > MAX_CELLS_PER_FEED
    }

    fn flush_frame(&mut self) {
        if let Some(frame) = &mut self.frame {
            self.released.append(&mut frame.held);
            self.apply_released();
        }
    }

    fn apply_released(&mut self) {
        let mut released = std::mem::take(&mut self.released);
        let before = (self.version(), self.cursor());
        let mut bytes = released.as_slice();
        while !bytes.is_empty() && !self.is_over_budget() {
            self.apply_output(&mut bytes);
        }
        released.drain(..released.len() - bytes.len());
        self.released = released;
        let changed = before != (self.version(), self.cursor());
        if let Some(frame) = &mut self.frame {
            frame.torn |= changed;
        }
    }

    fn with_panic_recovery(&mut self, work: impl FnOnce(&mut Self)) {
        let before = (self.cursor(), self.modes());
        if catch_unwind(AssertUnwindSafe(|| work(self))).is_err() {
            (self.scanner, self.frame) = Default::default();
            self.screen.recover();
        }
        self.screen.damage.version += u64::from(before != (self.cursor(), self.modes()));
    }
}

#[cfg(test)]
mod tests;
