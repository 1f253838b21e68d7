//! Holds back the bytes of a synchronized update (mode 2026), so that the screen goes from one
//! whole frame to the next.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};

use super::scanner::Scanner;
use super::screen::{frame_boundary, is_query};

/// A frame that is longer than this is shown as it comes.
const MAX_BUFFERED_BYTES: usize = 1 << 20;
/// How far ahead the usual end of a frame is looked for.
const MAX_LOOKAHEAD_BYTES: usize = 8 << 10;
static FRAME_END_FINDER: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(b"\x1b[?2026l"));

#[derive(Default, Serialize, Deserialize)]
pub struct OpenFrame {
    pub held: Vec<u8>,
    /// Part of the frame is on the screen already.
    pub torn: bool,
    lookout: Scanner,
}

impl OpenFrame {
    /// Moves bytes from `input` to `held`, and tells whether those must be acted on now: because
    /// they end the frame, end in a query or are too many.
    pub fn buffer_input(&mut self, input: &mut &[u8]) -> bool {
        let all = *input;
        // With the end in sight, all before it is due and need not be scanned twice.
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
