//! Limits how often frames are drawn.

use std::time::Duration;

use crate::protocol::Uptime;

/// How many frames after a key are drawn with no delay. An echo can take several.
const ECHO_FRAMES: u8 = 3;

/// Spaces out the frames of output that goes on and on. After a key or a quiet spell, it draws at once.
#[derive(Default)]
pub struct FramePacer {
    last_frame: Option<Uptime>,
    echo_frames_left: u8,
    postponed_until: Option<Uptime>,
}

impl FramePacer {
    /// The person has typed, so the next frames must not wait.
    pub fn expect_echo(&mut self) {
        self.echo_frames_left = ECHO_FRAMES;
    }

    pub fn last_frame(&self) -> Option<Uptime> {
        self.last_frame
    }

    /// When to ask again, if the last call put a frame off.
    pub fn postponed_until(&self) -> Option<Uptime> {
        self.postponed_until
    }

    /// Returns whether the caller is to draw a frame now. `interval` is the least time between two.
    pub fn should_draw(&mut self, has_changes: bool, interval: Duration, now: Uptime) -> bool {
        self.postponed_until = None;
        if !has_changes {
            return false;
        }
        if self.echo_frames_left == 0
            && let Some(last) = self.last_frame
            && now < last + interval
        {
            self.postponed_until = Some(last + interval);
            return false;
        }
        self.echo_frames_left = self.echo_frames_left.saturating_sub(1);
        self.last_frame = Some(now);
        true
    }
}
