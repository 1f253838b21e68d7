//! Reads the program's output in bounded pieces, and feeds it to the emulator and the tracker.

use std::time::Duration;

use super::run::Child;
use super::{Pane, Run, Timer};
use crate::agent::{TrackerInput, Typed};
use crate::protocol::Uptime;
use crate::system::channel::Received;
use crate::term::{Event, Palette};

/// A shorter read means that the program has no more output for now. macOS queues only 1,024 bytes.
const FULL_READ_BYTES: usize = 768;
/// The most reads of 4 KiB that go into catching up with a program before a decision.
const MAX_DRAIN_READS: usize = 16;
/// A synchronized update that stays open for this long is ended.
const FRAME_TIMEOUT: Duration = Duration::from_secs(1);
/// Replies to queries beyond this many bytes are dropped while the program reads none of them.
const MAX_REPLY_BACKLOG: usize = 64 << 10;
const MAX_OUTER_EVENTS: usize = 8;
/// macOS sends no signal when a child continues, so a suspended one is polled.
const SUSPENDED_POLL_INTERVAL: Duration = Duration::from_millis(500);

/// What is left to read after one piece of output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flow {
    /// Nothing, after this many bytes.
    Drained(usize),
    More,
    /// Nothing, and what comes next can wait for the next batch.
    Batched,
    /// The program has closed its terminal, and may open it again.
    Closed,
    /// Nothing more will come.
    Over,
}

impl Pane {
    /// Reads and parses up to one buffer of output.
    pub fn read_output(&mut self, buffer: &mut [u8], now: Uptime) -> Flow {
        if self.run.terminal.has_unprocessed_output() {
            self.parse_output(&[], now);
            return Flow::More;
        }
        let Some(pty) = self.run.pty_mut() else {
            return Flow::Over;
        };
        let mut filled = 0;
        let flow = loop {
            match pty.read(&mut buffer[filled..]) {
                Received::Nothing => break Flow::Drained(filled),
                Received::Closed => break Flow::Closed,
                Received::Bytes(count) => {
                    filled += count;
                    if filled == buffer.len() {
                        break Flow::More;
                    } else if count < FULL_READ_BYTES {
                        break Flow::Drained(filled);
                    }
                }
            }
        };
        if filled > 0 {
            self.parse_output(&buffer[..filled], now);
        }
        if self.run.terminal.has_unprocessed_output() {
            Flow::More
        } else if matches!(flow, Flow::Drained(_)) && self.batch_output_if_steady(now) {
            Flow::Batched
        } else {
            flow
        }
    }

    /// Writes input that the program has not taken yet. Returns whether more is left.
    pub fn flush_input(&mut self) -> bool {
        if let Some(pty) = self.run.pty_mut() {
            pty.flush();
        }
        self.run.input_backlog_bytes() > 0
    }

    pub fn set_palette(&mut self, palette: &Palette, now: Uptime) {
        self.run.terminal.set_palette(palette);
        self.handle_parsed_output(now);
    }

    /// Takes what the agent gave to a hook. What it wrote to its terminal before that is parsed first.
    pub fn handle_hook_record(&mut self, record: &serde_json::Value, now: Uptime) {
        self.drain_output(now);
        self.send_to_tracker(TrackerInput::Record(record), now);
    }

    /// Whether input has begun to back up, or output to wait unparsed, since the last call.
    pub(super) fn input_became_congested(&mut self) -> bool {
        let now = [
            self.run.input_backlog_bytes() > 0,
            self.run.terminal.has_unprocessed_output(),
        ];
        let before = std::mem::replace(&mut self.run.input_congestion, now);
        now.into_iter()
            .zip(before)
            .any(|(now, before)| now && !before)
    }

    /// Asks the system how the process stands. Returns its exit code if it has just exited.
    pub(super) fn reap_process(&mut self, now: Uptime) -> Option<i32> {
        let was_suspended = self.run.is_suspended();
        let code = self.run.pty_mut()?.reap();
        if self.run.is_suspended() != was_suspended {
            self.read_screen_no_later_than(now);
        } else if was_suspended {
            self.read_screen_no_later_than(now + SUSPENDED_POLL_INTERVAL);
        }
        let code = code?;
        // Its last output may hold a receipt.
        self.read_output_up_to(4 * MAX_DRAIN_READS, now);
        self.run.terminal.end_frame();
        self.run.child = Child::Exited { code, at: now };
        Some(code)
    }

    /// Parses all pending output. Returns false if there is too much of it.
    pub(super) fn drain_output(&mut self, now: Uptime) -> bool {
        !self.run.terminal.has_unprocessed_output() && self.read_output_up_to(MAX_DRAIN_READS, now)
    }

    fn read_output_up_to(&mut self, reads: usize, now: Uptime) -> bool {
        let mut buffer = [0; 4096];
        for _ in 0..reads {
            match self.run.pty_mut().map(|pty| pty.read(&mut buffer)) {
                Some(Received::Bytes(count)) => self.parse_output(&buffer[..count], now),
                _ => return true,
            }
        }
        false
    }

    fn parse_output(&mut self, bytes: &[u8], now: Uptime) {
        let run = &mut self.run;
        let version = run.terminal.version();
        run.terminal.feed_bounded(bytes);
        if run.terminal.version() != version && !run.terminal.shows_partial_frame() {
            // A frame has ended, so one that is open now gets a timeout of its own.
            self.timers.set(Timer::FrameEnd, None);
        }
        run.output_count += 1;
        run.last_output = now;
        run.batching.on_output(bytes.len(), now);
        run.screen_read_schedule.on_bytes(bytes.len(), now);
        run.tracker.apply(TrackerInput::Output, now);
        self.handle_parsed_output(now);
    }

    /// Acts on what the emulator has found in the output: frames, queries and reports.
    pub(super) fn handle_parsed_output(&mut self, now: Uptime) {
        self.run
            .screen_read_schedule
            .on_output(&mut self.timers, now);
        if self.run.terminal.frame_open() {
            self.timers
                .set_no_later_than(Timer::FrameEnd, now + FRAME_TIMEOUT);
        } else {
            self.timers.set(Timer::FrameEnd, None);
        }
        self.run.answer_terminal_queries(now);
        for event in self.run.terminal.take_events() {
            self.send_to_tracker(TrackerInput::Terminal(&event), now);
            match event {
                Event::Status(report) => {
                    if self.run.last_report.as_ref() != Some(&report) {
                        self.read_screen_after_report(now);
                    }
                    self.run.last_report = Some(report);
                    self.run.looks_like_agent = true;
                }
                Event::Title(title) => self.run.last_title = Some(title),
                Event::PasteMode(is_on) => {
                    self.run.looks_like_agent |= is_on;
                    self.identify_soon(now);
                    self.read_screen_after_report(now);
                }
                other if self.run.outer_terminal_events.len() < MAX_OUTER_EVENTS => {
                    self.run.outer_terminal_events.push(other)
                }
                _ => {}
            }
        }
    }

    /// Gives the tracker a signal, and has the screen read if that changes the status.
    pub(super) fn send_to_tracker(&mut self, signal: TrackerInput, now: Uptime) {
        if matches!(signal, TrackerInput::Key(typed) if *typed != Typed::Passive) {
            self.run.screen_read_schedule.on_key(now);
        }
        if matches!(signal, TrackerInput::Key(Typed::Enter)) {
            self.identify_soon(now);
        }
        if Run::send_to_tracker(&mut self.run.tracker, &self.run.name_at_launch, signal, now) {
            self.read_screen_after_report(now);
        }
    }

    fn read_screen_after_report(&mut self, now: Uptime) {
        self.read_screen_no_later_than(self.run.screen_read_schedule.earliest_read(now));
    }
}

impl Run {
    fn answer_terminal_queries(&mut self, now: Uptime) {
        let replies = self.terminal.take_replies();
        if replies.is_empty() {
            return;
        }
        self.batching.on_query(now);
        if self.input_backlog_bytes() == 0 {
            self.reply_backlog = 0;
        }
        self.reply_backlog += replies.len();
        if self.reply_backlog <= MAX_REPLY_BACKLOG
            && let Some(pty) = self.pty_mut()
        {
            pty.write(&replies);
        }
    }
}
