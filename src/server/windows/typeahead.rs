//! Holds back input while a window's command is in progress. Such input is meant for the command's result,
//! such as the pane that is opening or the list that is loading.

use std::collections::VecDeque;
use std::time::Duration;

use crate::protocol::{RequestId, Uptime};
use crate::term::Input;

/// The longest that input is held back for one command's answer.
const ANSWER_TIMEOUT: Duration = Duration::from_millis(250);

/// A window's queue of input that has not been handled yet.
#[derive(Default)]
pub struct Typeahead {
    inputs: VecDeque<Input>,
    /// The unanswered commands that hold input back, each with the time at which it stops doing so.
    awaited: Vec<(RequestId, Uptime)>,
}

impl Typeahead {
    pub fn push(&mut self, inputs: Vec<Input>) {
        self.inputs.extend(inputs);
    }

    /// Holds input back until `request` is answered or `ANSWER_TIMEOUT` has passed.
    pub fn wait_for(&mut self, request: RequestId, now: Uptime) {
        self.awaited.push((request, now + ANSWER_TIMEOUT));
    }

    pub fn answered(&mut self, request: RequestId) {
        self.awaited.retain(|(awaited, _)| *awaited != request);
    }

    /// Returns the next input, unless a command is holding input back.
    pub fn pop(&mut self, now: Uptime) -> Option<Input> {
        self.awaited.retain(|(_, until)| now < *until);
        if !self.awaited.is_empty() {
            return None;
        }
        self.inputs.pop_front()
    }

    /// When the queued input can be handled at the latest. `None` if the queue is empty.
    pub fn deadline(&self, now: Uptime) -> Option<Uptime> {
        self.inputs.front()?;
        Some(
            self.awaited
                .iter()
                .map(|(_, until)| *until)
                .max()
                .unwrap_or(now),
        )
    }
}
