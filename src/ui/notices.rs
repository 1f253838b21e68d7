//! What the person is being told, and for how long. None of it takes the keyboard.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::{PaneView, World};
use crate::config::Role;
use crate::protocol::PaneId;

const MOST_MESSAGES: usize = 3;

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
    pub until: Instant,
}

/// A button's warning, which stays in the bar while its cue waits.
struct Warning {
    pane: PaneId,
    text: String,
    /// The cues that were queued before the press.
    earlier: Vec<String>,
    cue: Option<String>,
}

#[derive(Default)]
pub struct Notices {
    pub messages: Vec<Message>,
    /// The pane whose context popover shows.
    pub context: Option<PaneId>,
    /// The problems that the person has put away.
    pub read_problems: Vec<String>,
    warnings: Vec<Warning>,
    /// When the last notice that was shown for each pane arose.
    shown: BTreeMap<PaneId, Instant>,
    /// The same for failed cues.
    failures: BTreeMap<PaneId, Instant>,
}

impl Notices {
    pub fn tell(&mut self, text: impl Into<String>, now: Instant) {
        self.add(text.into(), Role::Border, now);
    }

    pub fn warn(&mut self, text: impl Into<String>, now: Instant) {
        self.add(text.into(), Role::Attention, now + Duration::from_secs(3));
    }

    fn add(&mut self, text: String, role: Role, from: Instant) {
        let reading = Duration::from_millis(1500 + 50 * text.len().min(200) as u64);
        self.messages.retain(|message| message.text != text);
        self.messages.push(Message {
            text,
            role,
            until: from + reading,
        });
        self.messages
            .drain(..self.messages.len().saturating_sub(MOST_MESSAGES));
    }

    /// Call it as the button is pressed.
    pub fn warn_of_cue(&mut self, pane: &PaneView, text: &str, now: Instant) {
        let earlier = pane.info.queue.iter().map(|cue| cue.id.clone()).collect();
        self.warnings.push(Warning {
            pane: pane.id,
            text: text.to_owned(),
            earlier,
            cue: None,
        });
        self.warn(text, now);
    }

    pub fn warning(&self, pane: PaneId) -> Option<&str> {
        let warning = self.warnings.iter().find(|warning| warning.pane == pane);
        warning.map(|warning| warning.text.as_str())
    }

    /// A pane's notice waits until the pane is on screen, so that it does not fade unseen.
    pub fn pass_on(&mut self, pane: &PaneView, named: bool, now: Instant) {
        if let Some((time, text)) = &pane.notice
            && self.shown.insert(pane.id, *time) != Some(*time)
        {
            self.warn(
                if named {
                    format!("{}: {text}", pane.info.name)
                } else {
                    text.clone()
                },
                now,
            );
        }
    }

    /// For a failure that the bar has no room to spell out.
    pub fn warn_once(&mut self, pane: PaneId, arose: Instant, text: String, now: Instant) {
        if self.failures.insert(pane, arose) != Some(arose) {
            self.warn(text, now);
        }
    }

    pub fn follow(&mut self, world: &World) {
        self.messages.retain(|message| message.until > world.now);
        for times in [&mut self.shown, &mut self.failures] {
            times.retain(|pane, _| world.pane(*pane).is_some());
        }
        self.warnings.retain_mut(|warning| {
            let queue = world
                .pane(warning.pane)
                .map_or(&[][..], |pane| &pane.info.queue);
            let mut ids = queue.iter().map(|cue| &cue.id);
            let waiting = match &warning.cue {
                Some(known) => ids.find(|id| *id == known),
                None => ids.rfind(|id| !warning.earlier.contains(id)),
            };
            warning.cue = waiting.cloned();
            warning.cue.is_some()
        });
        let exists = |problem: &String| {
            world.problems.contains(problem)
                || world
                    .panes
                    .iter()
                    .any(|pane| pane.catalog.project.problems.contains(problem))
        };
        self.read_problems.retain(exists);
    }
}
