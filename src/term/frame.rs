//! Buffers the output of a synchronized update (mode 2026), called a frame, so that the screen goes
//! from one complete frame to the next.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};

use super::scanner::Scanner;
use super::screen::{frame_boundary, is_query};

/// The most bytes of a frame to buffer. Beyond this they are applied before the frame ends.
const MAX_BUFFERED_BYTES: usize = 1 << 20;
/// How far into the input the fast path searches for the end of the frame.
const MAX_LOOKAHEAD_BYTES: usize = 8 << 10;
/// Searches for `CSI ? 2026 l`, the usual way to end a frame.
static FRAME_END_FINDER: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(b"\x1b[?2026l"));

/// A synchronized update that has begun and not yet ended.
#[derive(Default, Serialize, Deserialize)]
pub struct OpenFrame {
    /// The buffered output that has not been applied to the screen.
    pub held: Vec<u8>,
    /// Whether part of the frame has already been applied, so that the screen is half drawn.
    pub torn: bool,
    /// Scans the buffered output for queries and for the end of the frame.
    lookout: Scanner,
}

impl OpenFrame {
    /// Moves bytes from `input` into the buffer. Returns whether the buffer must be applied now,
    /// because the frame has ended, a query needs its reply, or the buffer is too large.
    pub fn buffer_input(&mut self, input: &mut &[u8]) -> bool {
        let all = *input;
        // Everything up to the end of the frame is applied anyway, so skip scanning it here.
        if let Some(at) = FRAME_END_FINDER.find(&all[..all.len().min(MAX_LOOKAHEAD_BYTES)]) {
            let (frame, rest) = all.split_at(at + FRAME_END_FINDER.needle().len());
            self.held.extend(frame);
            *input = rest;
            return true;
        }
        let mut must_flush = false;
        while !must_flush && let Some(token) = self.lookout.next(input) {
            must_flush = frame_boundary(&token) == Some(false) || is_query(&token);
        }
        self.held.extend(&all[..all.len() - input.len()]);
        must_flush || self.held.len() > MAX_BUFFERED_BYTES
    }
}
