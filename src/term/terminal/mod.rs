//! The terminal emulator that a pane's program writes to.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::{Deserialize, Serialize};

use super::frame::OpenFrame;
use super::history::{History, TextSnapshot};
use super::scanner::Scanner;
use super::screen::{Screen, frame_boundary};
use super::{Cell, Cursor, Event, Modes, Palette, Size};

/// The work budget of one [`Terminal::feed_bounded`] call, in cells touched. Input length is no
/// measure of work, since a few bytes can clear or scroll a whole screen.
const MAX_CELLS_PER_FEED: u64 = 1_000_000;

/// A terminal emulator: feed it a program's output, then read its cells, replies and events.
///
/// A "frame" is a synchronized update (mode 2026). Its output is buffered until it ends.
#[derive(Serialize, Deserialize)]
pub struct Terminal {
    pub(super) screen: Screen,
    scanner: Scanner,
    /// The frame that has begun and not yet ended, if any.
    frame: Option<OpenFrame>,
    /// Output that has left the frame's buffer, but that the work budget left unapplied.
    released: Vec<u8>,
    /// Output that the work budget left unscanned. It comes after `released`.
    unscanned: Vec<u8>,
    /// Whether [`end_frame`](Self::end_frame) was called since the last output, so that an
    /// incomplete escape sequence no longer counts as an open frame.
    gave_up: bool,
    /// The modes to report in place of the screen's, if this terminal mirrors a remote pane.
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
    /// Creates a blank terminal that keeps up to `history_lines` lines of scrollback.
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

    /// Processes all of the given output. The bytes of an open frame are buffered, but a query is
    /// always answered at once.
    pub fn feed(&mut self, bytes: &[u8]) {
        self.feed_bounded(bytes);
        while self.has_unprocessed_output() {
            self.feed_bounded(&[]);
        }
    }

    /// Like [`feed`](Self::feed), but stops after a bounded amount of work and keeps the remaining
    /// output for later calls.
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

    /// Whether [`feed_bounded`](Self::feed_bounded) has left output unprocessed.
    pub fn has_unprocessed_output(&self) -> bool {
        !(self.unscanned.is_empty() && self.released.is_empty())
    }

    /// Whether the screen is in mid-update: a frame has not ended, output is still unprocessed, or
    /// the output stopped inside an escape sequence.
    pub fn frame_open(&self) -> bool {
        self.frame.is_some()
            || self.has_unprocessed_output()
            || !(self.scanner.is_between_tokens() || self.gave_up)
    }

    /// Whether the screen shows part of an open frame, and so should not be drawn yet.
    pub fn shows_partial_frame(&self) -> bool {
        self.frame.as_ref().is_some_and(|frame| frame.torn)
    }

    /// Stops waiting for the end of a frame or escape sequence, and applies the buffered output.
    pub fn end_frame(&mut self) {
        self.with_panic_recovery(Self::flush_frame);
        (self.frame, self.gave_up) = (None, true);
    }

    /// Takes the replies to the program's queries, in order, to be written to its input.
    pub fn take_replies(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.screen.outbox.replies)
    }

    /// Takes the events that the output has raised since the last call, oldest first.
    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.screen.outbox.events).into()
    }

    /// Resizes the screen and rewraps its text. In a long history only the newest rows are
    /// rewrapped at once. Older rows become reachable as [`do_deferred_work`](Self::do_deferred_work) rewraps
    /// them.
    pub fn resize(&mut self, size: Size) {
        if size.clamped() != self.size() {
            self.with_panic_recovery(|terminal| {
                // The buffered output was drawn for the old size, so apply it first.
                terminal.flush_frame();
                terminal.screen.resize(size.clamped());
            });
        }
    }

    /// Whether the history has deferred work: rows left to rewrap, trim or free.
    pub fn has_deferred_work(&self) -> bool {
        self.screen.history.has_deferred_work()
    }

    /// Does about a millisecond of the history's deferred work. The screen does not change.
    pub fn do_deferred_work(&mut self) {
        self.with_panic_recovery(|terminal| terminal.screen.history.do_deferred_work());
    }

    /// Whether [`compress_history`](Self::compress_history) would free memory.
    pub fn can_compress_history(&self) -> bool {
        self.screen.history.can_compress()
    }

    /// Compresses older rows of the history for about a millisecond. Nothing that can be read changes.
    pub fn compress_history(&mut self) {
        self.with_panic_recovery(|terminal| terminal.screen.history.compress_batch());
    }

    /// Sets the colours that queries are answered with. If the background changed and the program
    /// subscribed to colour scheme reports (mode 2031), this queues a report as a reply.
    pub fn set_palette(&mut self, palette: &Palette) {
        self.screen.set_palette(palette);
    }

    /// Sets how many lines of scrollback are kept.
    pub fn set_history_limit(&mut self, lines: usize) {
        self.screen.history.set_limit(lines);
    }

    pub fn size(&self) -> Size {
        self.screen.size
    }

    pub fn cursor(&self) -> Cursor {
        self.screen.cursor()
    }

    /// Returns the modes that decide how input for the program is encoded.
    pub fn modes(&self) -> Modes {
        self.mirrored_modes.unwrap_or_else(|| self.screen.modes())
    }

    /// Overrides what [`modes`](Self::modes) returns, for a terminal that mirrors a remote pane.
    pub fn set_mirrored_modes(&mut self, modes: Modes) {
        self.with_panic_recovery(|terminal| terminal.mirrored_modes = Some(modes));
    }

    /// Returns the cell at column `x` of screen row `y`, or `None` if that is off the screen.
    pub fn cell(&self, x: u16, y: u16) -> Option<Cell<'_>> {
        self.screen.cell(x, y)
    }

    /// Returns the column of screen row `y` from which all cells are known to be [`Cell::BLANK`].
    pub fn used_columns(&self, y: u16) -> u16 {
        self.screen.used_columns(y)
    }

    /// Returns the text of screen row `y`, without trailing spaces.
    pub fn row_text(&self, y: u16) -> String {
        let mut text = String::new();
        self.screen
            .write_text(self.screen.top_row() + u64::from(y), &mut text);
        text.truncate(text.trim_end_matches(' ').len());
        text
    }

    /// Returns the screen's text, one line per row. With `with_history`, returns the history and
    /// the screen with wrapped rows joined and trailing blank lines removed. No newline is added at
    /// the end.
    pub fn text(&self, with_history: bool) -> String {
        if !with_history {
            return (0..self.size().rows)
                .map(|y| self.row_text(y))
                .collect::<Vec<_>>()
                .join("\n");
        }
        self.text_snapshot().text()
    }

    /// Returns a snapshot from which the result of `text(true)` can be built later. It is cheap to
    /// make, however long the history is.
    pub fn text_snapshot(&self) -> TextSnapshot {
        self.screen.text_snapshot()
    }

    /// Returns a counter that increases whenever the cells, the cursor or the modes change.
    pub fn version(&self) -> u64 {
        self.screen.damage.version
    }

    /// Whether screen row `y` may have changed since the given [`version`](Self::version).
    pub fn row_changed_since(&self, y: u16, version: u64) -> bool {
        self.screen.damage.changed_since(y, version)
    }

    /// Applies `bytes` to the screen until they run out, a frame begins or ends, or the work budget
    /// is used up.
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

    /// Whether the current feed has touched more than [`MAX_CELLS_PER_FEED`] cells.
    fn is_over_budget(&self) -> bool {
        self.screen.damage.work * u64::from(self.size().cols) > MAX_CELLS_PER_FEED
    }

    /// Applies the open frame's buffered output, as far as the work budget allows.
    fn flush_frame(&mut self) {
        if let Some(frame) = &mut self.frame {
            self.released.append(&mut frame.held);
            self.apply_released();
        }
    }

    /// Applies `released` as far as the work budget allows. If that changes the screen while a
    /// frame is open, marks the frame as torn.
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

    /// Runs `work`, and resets the parser and the screen if it panics. Also increases the version
    /// if the cursor or the modes changed.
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
