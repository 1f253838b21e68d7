//! What the person is being told, and for how long. None of it takes the keyboard.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Model;
use crate::config::Role;
use crate::protocol::{CueId, PaneDetails, PaneId, Uptime};

const MAX_MESSAGES_PER_PANE: usize = 3;
/// How much longer a warning stays than other messages.
const WARNING_EXTRA_DURATION: Duration = Duration::from_secs(3);

/// A notice that a click can dismiss.
#[derive(Clone, Debug, PartialEq)]
pub enum DismissibleNotice {
    Message(String),
    Problems,
    ContextPopover,
}

pub struct NoticeMessage {
    pub text: String,
    pub role: Role,
    /// The pane that it is about. It shows only while that pane does.
    pub pane: Option<PaneId>,
    /// When it fades. `None` while its pane is hidden, so that it does not fade unseen.
    pub expires_at: Option<Uptime>,
}

/// A button's warning, which stays in the bar while its cue waits, and long enough to be read.
pub struct CueWarning {
    pub text: String,
    pub min_visible_until: Uptime,
    cue: CueId,
}

/// A line of the bar that is spelled out in a message when the bar has no room for it.
#[derive(Clone, Copy)]
pub enum BarOverflow {
    /// With the time of the receipt.
    Failure(Uptime),
    Warning,
}

#[derive(Default)]
pub struct Notices {
    pub messages: Vec<NoticeMessage>,
    /// The pane whose context popover shows.
    pub context_popover: Option<PaneId>,
    /// The problems that the person has put away.
    pub dismissed_problems: Vec<String>,
    pub cue_warnings: BTreeMap<PaneId, CueWarning>,
    /// When the last notice that was shown for each pane arose.
    last_pane_notice: BTreeMap<PaneId, Uptime>,
    /// The same for failed cues.
    last_cue_failure: BTreeMap<PaneId, Uptime>,
}

fn display_duration(text: &str, role: Role) -> Duration {
    let duration = Duration::from_millis(1500 + 50 * text.len().min(200) as u64);
    if role == Role::Attention {
        duration + WARNING_EXTRA_DURATION
    } else {
        duration
    }
}

impl Notices {
    pub fn show_message(&mut self, pane: Option<PaneId>, text: impl Into<String>) {
        self.add(pane, text.into(), Role::Border);
    }

    pub fn show_warning(&mut self, pane: Option<PaneId>, text: impl Into<String>) {
        self.add(pane, text.into(), Role::Attention);
    }

    fn add(&mut self, pane: Option<PaneId>, text: String, role: Role) {
        self.messages
            .retain(|message| message.pane != pane || message.text != text);
        let is_same_pane = |message: &NoticeMessage| message.pane == pane;
        if self
            .messages
            .iter()
            .filter(|message| is_same_pane(message))
            .count()
            >= MAX_MESSAGES_PER_PANE
            && let Some(oldest) = self.messages.iter().position(is_same_pane)
        {
            self.messages.remove(oldest);
        }
        self.messages.push(NoticeMessage {
            text,
            role,
            pane,
            expires_at: None,
        });
    }

    pub fn set_cue_warning(&mut self, pane: PaneId, cue: CueId, text: String, now: Uptime) {
        let min_visible_until = now + display_duration(&text, Role::Attention);
        self.cue_warnings.insert(
            pane,
            CueWarning {
                text,
                min_visible_until,
                cue,
            },
        );
    }

    /// Makes a message of the pane's own notice, once.
    pub fn show_pane_notice(&mut self, pane: &PaneDetails) {
        if let Some((time, text)) = &pane.notice
            && self.last_pane_notice.insert(pane.id, *time) != Some(*time)
        {
            self.show_warning(Some(pane.id), text);
        }
    }

    /// Makes a message of a line that the bar has no room for, once.
    pub fn show_overflow(&mut self, pane: PaneId, overflow: BarOverflow, text: String) {
        let is_new = match overflow {
            BarOverflow::Failure(time) => self.last_cue_failure.insert(pane, time) != Some(time),
            BarOverflow::Warning => self.cue_warnings.remove(&pane).is_some(),
        };
        if is_new {
            self.show_warning(Some(pane), text);
        }
    }

    /// Starts the time of each message that has come into view, and stops that of the hidden.
    pub fn update_timers(&mut self, is_on_screen: impl Fn(PaneId) -> bool, now: Uptime) {
        for message in &mut self.messages {
            if !message.pane.is_none_or(&is_on_screen) {
                message.expires_at = None;
            } else if message.expires_at.is_none() {
                message.expires_at = Some(now + display_duration(&message.text, message.role));
            }
        }
    }

    /// Drops what has faded, and what is about something that is gone.
    pub fn expire(&mut self, model: &Model) {
        let is_open = |pane: PaneId| model.pane(pane).is_some();
        self.messages.retain(|message| {
            message.pane.is_none_or(is_open)
                && message
                    .expires_at
                    .is_none_or(|expires_at| expires_at > model.now)
        });
        self.last_pane_notice.retain(|pane, _| is_open(*pane));
        self.last_cue_failure.retain(|pane, _| is_open(*pane));
        self.cue_warnings.retain(|pane, warning| {
            model.pane(*pane).is_some_and(|pane| {
                let waits = pane.info.queue.iter().any(|cue| cue.id == warning.cue);
                waits || warning.min_visible_until > model.now
            })
        });
        self.dismissed_problems.retain(|problem| {
            let has_it = |pane: &PaneDetails| pane.catalog.project.problems.contains(problem);
            model.problems.contains(problem) || model.panes.iter().any(has_it)
        });
    }
}
