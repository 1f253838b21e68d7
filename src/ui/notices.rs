//! Temporary messages and warnings, and when they expire. None of them takes keyboard focus.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Model;
use crate::config::Role;
use crate::protocol::{CueId, PaneDetails, PaneId, Uptime};

const MAX_MESSAGES_PER_PANE: usize = 3;
/// How much longer a warning stays on screen than an ordinary message.
const WARNING_EXTRA_DURATION: Duration = Duration::from_secs(3);

/// Identifies a notice that a click can dismiss.
#[derive(Clone, Debug, PartialEq)]
pub enum DismissibleNotice {
    /// The message with this text.
    Message(String),
    /// The box that reports problems in the config.
    Problems,
    ContextPopover,
}

/// A temporary message, shown in a box at the top right.
pub struct NoticeMessage {
    pub text: String,
    /// The colour of the box's border.
    pub role: Role,
    /// The pane that the message is about. The message shows only while that pane is visible.
    pub pane: Option<PaneId>,
    /// When the message disappears. `None` while its pane is hidden, so that it cannot expire
    /// unseen.
    pub expires_at: Option<Uptime>,
}

/// A warning about a cue that a button queued. It stays in the bar while the cue is queued, and at
/// least long enough to be read.
pub struct CueWarning {
    pub text: String,
    pub min_visible_until: Uptime,
    cue: CueId,
}

/// A kind of bar line that is repeated as a message if the bar is too narrow to show all of it.
#[derive(Clone, Copy)]
pub enum BarOverflow {
    /// A failed or unconfirmed cue, identified by the time of its receipt.
    Failure(Uptime),
    /// Why the pane is held, or what its cue waits for.
    Reason,
    /// The pane's [`CueWarning`].
    Warning,
}

/// All the messages, warnings and popovers that one client is showing.
#[derive(Default)]
pub struct Notices {
    pub messages: Vec<NoticeMessage>,
    /// The pane whose popover about context use is open.
    pub context_popover: Option<PaneId>,
    /// The config problems that the user has hidden or read. They show only as a count.
    pub dismissed_problems: Vec<String>,
    pub cue_warnings: BTreeMap<PaneId, CueWarning>,
    /// For each pane, the time of the last `PaneDetails::notice` that was shown, to show each only
    /// once.
    last_pane_notice: BTreeMap<PaneId, Uptime>,
    /// For each pane, the time of the last cue failure that was shown as a message.
    last_cue_failure: BTreeMap<PaneId, Uptime>,
    /// For each pane, the reason that its bar cuts short, once it has been shown as a message.
    cut_reasons: BTreeMap<PaneId, String>,
}

/// Returns how long a message stays on screen. Longer text stays longer.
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

    /// Adds a message. It replaces an identical one, or the pane's oldest if the pane has too many.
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

    /// Shows the notice that the server attached to `pane`, unless it has been shown before.
    pub fn show_pane_notice(&mut self, pane: &PaneDetails) {
        if let Some((time, text)) = &pane.notice
            && self.last_pane_notice.insert(pane.id, *time) != Some(*time)
        {
            self.show_warning(Some(pane.id), text);
        }
    }

    /// Shows each line that does not fit in the bar as a message, unless it has been shown before.
    pub fn show_overflow(&mut self, pane: PaneId, lines: Vec<(BarOverflow, String)>) {
        if let Some(reason) = self.cut_reasons.get(&pane)
            && lines.iter().all(|line| line.1 != *reason)
        {
            // A reason that is over must not stay on screen.
            self.messages
                .retain(|message| message.pane != Some(pane) || message.text != *reason);
            self.cut_reasons.remove(&pane);
        }
        for (overflow, text) in lines {
            let is_new = match overflow {
                BarOverflow::Failure(time) => {
                    self.last_cue_failure.insert(pane, time) != Some(time)
                }
                BarOverflow::Reason => self.cut_reasons.insert(pane, text.clone()).is_none(),
                BarOverflow::Warning => self.cue_warnings.remove(&pane).is_some(),
            };
            if is_new {
                self.show_warning(Some(pane), text);
            }
        }
    }

    /// Starts the expiry timer of each message that has become visible, and resets those of hidden
    /// messages.
    pub fn update_timers(&mut self, is_on_screen: impl Fn(PaneId) -> bool, now: Uptime) {
        for message in &mut self.messages {
            if !message.pane.is_none_or(&is_on_screen) {
                message.expires_at = None;
            } else if message.expires_at.is_none() {
                message.expires_at = Some(now + display_duration(&message.text, message.role));
            }
        }
    }

    /// Removes notices that have timed out, or whose pane, cue or problem no longer exists.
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
        self.cut_reasons.retain(|pane, _| is_open(*pane));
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
