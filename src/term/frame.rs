//! Holds back the bytes of a synchronized update (mode 2026), so that the screen goes from one
//! whole frame to the next.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};

use super::scanner::Scanner;
use super::screen::{frame_mark, is_query};

/// A frame that is longer than this is shown as it comes.
const MAX_HELD: usize = 1 << 20;
/// How far ahead the usual end of a frame is looked for.
const LOOKAHEAD: usize = 8 << 10;
static USUAL_END: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(b"\x1b[?2026l"));

#[derive(Default, Serialize, Deserialize)]
pub struct Frame {
    pub held: Vec<u8>,
    /// Part of the frame is on the screen already.
    pub torn: bool,
    lookout: Scanner,
}

impl Frame {
    /// Moves bytes from `input` to `held`, and tells whether those must be acted on now: because
    /// they end the frame, end in a query or are too many.
    pub fn hold(&mut self, input: &mut &[u8]) -> bool {
        let all = *input;
        // With the end in sight, all before it is due and need not be scanned twice.
        if let Some(at) = USUAL_END.find(&all[..all.len().min(LOOKAHEAD)]) {
            let (frame, rest) = all.split_at(at + USUAL_END.needle().len());
            self.held.extend(frame);
            *input = rest;
            return true;
        }
        let mut is_due = false;
        while !is_due && let Some(token) = self.lookout.next(input) {
            is_due = frame_mark(&token) == Some(false) || is_query(&token);
        }
        self.held.extend(&all[..all.len() - input.len()]);
        is_due || self.held.len() > MAX_HELD
    }
}
