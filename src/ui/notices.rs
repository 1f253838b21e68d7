//! What the person is being told, and for how long. None of it takes the keyboard.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Model;
use crate::config::Role;
use crate::protocol::{CueId, PaneDetails, PaneId, Uptime};

const MOST_MESSAGES: usize = 3;
/// How much longer a warning stays than other messages.
const WARNING_STAYS: Duration = Duration::from_secs(3);

/// A notice that a click can dismiss.
#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    Message(String),
    Problems,
    Context,
}

pub struct Message {
    pub text: String,
    pub role: Role,
    /// The pane that it is about. It shows only while that pane does.
    pub pane: Option<PaneId>,
    /// When it fades. `None` while its pane is hidden, so that it does not fade unseen.
    pub until: Option<Uptime>,
}

/// A button's warning, which stays in the bar while its cue waits, and long enough to be read.
pub struct Warning {
    pub text: String,
    pub at_least_until: Uptime,
    cue: CueId,
}

/// A line of the bar that is spelled out in a message when the bar has no room for it.
#[derive(Clone, Copy)]
pub enum Overflow {
    /// With the time of the receipt.
    Failure(Uptime),
    Warning,
}

#[derive(Default)]
pub struct Notices {
    pub messages: Vec<Message>,
    /// The pane whose context popover shows.
    pub context: Option<PaneId>,
    /// The problems that the person has put away.
    pub read_problems: Vec<String>,
    pub warnings: BTreeMap<PaneId, Warning>,
    /// When the last notice that was shown for each pane arose.
    shown: BTreeMap<PaneId, Uptime>,
    /// The same for failed cues.
    failures: BTreeMap<PaneId, Uptime>,
}

fn reading_time(text: &str, role: Role) -> Duration {
    let reading = Duration::from_millis(1500 + 50 * text.len().min(200) as u64);
    if role == Role::Attention {
        reading + WARNING_STAYS
    } else {
        reading
    }
}

impl Notices {
    pub fn tell(&mut self, pane: Option<PaneId>, text: impl Into<String>) {
        self.add(pane, text.into(), Role::Border);
    }

    pub fn warn(&mut self, pane: Option<PaneId>, text: impl Into<String>) {
        self.add(pane, text.into(), Role::Attention);
    }

    fn add(&mut self, pane: Option<PaneId>, text: String, role: Role) {
        self.messages
            .retain(|message| message.pane != pane || message.text != text);
        let is_alike = |message: &Message| message.pane == pane;
        if self
            .messages
            .iter()
            .filter(|message| is_alike(message))
            .count()
            >= MOST_MESSAGES
            && let Some(oldest) = self.messages.iter().position(is_alike)
        {
            self.messages.remove(oldest);
        }
        self.messages.push(Message {
            text,
            role,
            pane,
            until: None,
        });
    }

    pub fn warn_of_cue(&mut self, pane: PaneId, cue: CueId, text: String, now: Uptime) {
        let at_least_until = now + reading_time(&text, Role::Attention);
        self.warnings.insert(
            pane,
            Warning {
                text,
                at_least_until,
                cue,
            },
        );
    }

    /// Makes a message of the pane's own notice, once.
    pub fn pass_on(&mut self, pane: &PaneDetails) {
        if let Some((time, text)) = &pane.notice
            && self.shown.insert(pane.id, *time) != Some(*time)
        {
            self.warn(Some(pane.id), text);
        }
    }

    /// Makes a message of a line that the bar has no room for, once.
    pub fn spell_out(&mut self, pane: PaneId, overflow: Overflow, text: String) {
        let is_new = match overflow {
            Overflow::Failure(time) => self.failures.insert(pane, time) != Some(time),
            Overflow::Warning => self.warnings.remove(&pane).is_some(),
        };
        if is_new {
            self.warn(Some(pane), text);
        }
    }

    /// Starts the time of each message that has come into view, and stops that of the hidden.
    pub fn reveal(&mut self, is_on_screen: impl Fn(PaneId) -> bool, now: Uptime) {
        for message in &mut self.messages {
            if !message.pane.is_none_or(&is_on_screen) {
                message.until = None;
            } else if message.until.is_none() {
                message.until = Some(now + reading_time(&message.text, message.role));
            }
        }
    }

    /// Drops what has faded, and what is about something that is gone.
    pub fn expire(&mut self, model: &Model) {
        let is_open = |pane: PaneId| model.pane(pane).is_some();
        self.messages.retain(|message| {
            message.pane.is_none_or(is_open) && message.until.is_none_or(|until| until > model.now)
        });
        self.shown.retain(|pane, _| is_open(*pane));
        self.failures.retain(|pane, _| is_open(*pane));
        self.warnings.retain(|pane, warning| {
            model.pane(*pane).is_some_and(|pane| {
                let waits = pane.info.queue.iter().any(|cue| cue.id == warning.cue);
                waits || warning.at_least_until > model.now
            })
        });
        self.read_problems.retain(|problem| {
            let has_it = |pane: &PaneDetails| pane.catalog.project.problems.contains(problem);
            model.problems.contains(problem) || model.panes.iter().any(has_it)
        });
    }
}
