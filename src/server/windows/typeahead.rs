//! Input that comes while a window's own command is under way. It is meant for what the command
//! brings: the pane that opens, or the list that is being read.

use std::collections::VecDeque;
use std::time::Duration;

use crate::protocol::{RequestId, Uptime};
use crate::term::Input;

/// A slower command keeps no key waiting any longer.
const PATIENCE: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Typeahead {
    inputs: VecDeque<Input>,
    awaited: Vec<(RequestId, Uptime)>,
}

impl Typeahead {
    pub fn push(&mut self, inputs: Vec<Input>) {
        self.inputs.extend(inputs);
    }

    pub fn wait_for(&mut self, request: RequestId, now: Uptime) {
        self.awaited.push((request, now + PATIENCE));
    }

    pub fn answered(&mut self, request: RequestId) {
        self.awaited.retain(|(awaited, _)| *awaited != request);
    }

    pub fn pop(&mut self, now: Uptime) -> Option<Input> {
        self.awaited.retain(|(_, until)| now < *until);
        self.inputs.pop_front_if(|_| self.awaited.is_empty())
    }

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
