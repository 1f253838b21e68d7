//! The bar's lines about cues: the one that waits, a warning on it, and the latest receipt.

use std::time::{Duration, Instant};

use ratatui::layout::Rect;

use crate::config::Role;
use crate::protocol::{CueInfo, CueState, Outcome, PauseReason, Reason, Status};
use crate::ui::intent::{Intent, Target};
use crate::ui::paint::{Painter, take, take_last};
use crate::ui::panes::cue_mark;
use crate::ui::regions::padded;
use crate::ui::text::{fit, width};
use crate::ui::{Action, Effect, PaneView, World};

const RECEIPT_STAYS: Duration = Duration::from_secs(5);
const WIDEST_SUBJECT: u16 = 28;
const NARROWEST_SUBJECT: u16 = 6;

pub struct CueLine {
    mark: (&'static str, Role),
    subject: String,
    detail: String,
    click: Intent,
    buttons: Vec<(String, Intent)>,
    /// When the cue failed, if this is the receipt of one that did.
    pub failed_at: Option<Instant>,
}

impl CueLine {
    /// The most pressing first.
    pub fn all(
        p: &mut Painter,
        pane: &PaneView,
        warning: Option<&str>,
        world: &World,
    ) -> Vec<Self> {
        let act = |action| Intent::Act(action, Some(pane.id));
        let line = |mark, subject: &str, detail: &str| Self {
            mark,
            subject: fit(subject, WIDEST_SUBJECT),
            detail: detail.to_owned(),
            click: act(Action::Queue),
            buttons: Vec::new(),
            failed_at: None,
        };
        let mut lines = Vec::new();
        let queue = &pane.info.queue;
        if let Some(why) = &pane.info.pause_detail {
            let subject = match queue.len() {
                0 => "Paused:".to_owned(),
                cues => format!("{cues} paused:"),
            };
            let mut paused = line(("‖", Role::Attention), &subject, why);
            let buttons = [
                (true, "Resume", Action::Resume),
                (pane.retry, "Retry", Action::Retry),
                (!queue.is_empty(), "Cancel all", Action::CancelAll),
            ];
            let offered = buttons.into_iter().filter(|button| button.0);
            paused
                .buttons
                .extend(offered.map(|(_, label, action)| (label.to_owned(), act(action))));
            lines.push(paused);
        } else if pane.retry && queue.is_empty() && pane.info.status == Status::Error {
            let why = match pane.info.last_outcome {
                Some(Outcome::Limit) => "a usage limit was reached",
                _ => "the turn ended in an error",
            };
            let mut failed = line(("✗", Role::Error), "", why);
            failed
                .buttons
                .push(("Retry".to_owned(), act(Action::Retry)));
            lines.push(failed);
        }
        if let Some(cue) = queue.iter().find(|cue| cue.reason != Some(Reason::Paused)) {
            let detail = if cue.detail.is_empty() {
                cue.state.word()
            } else {
                &cue.detail
            };
            let mut waiting = line(cue_mark(cue.state), &cue.text, detail);
            let more = pane.info.queue.len() - 1;
            let cancel = Intent::Send(Effect::Cancel {
                pane: pane.id,
                cue: Some(cue.id.clone()),
            });
            let buttons = [
                (more > 0, format!("+{more}"), act(Action::Queue)),
                (pane.send_now, "Send now".to_owned(), act(Action::SendNow)),
                (true, "✕".to_owned(), cancel),
            ];
            waiting.buttons.extend(
                buttons
                    .into_iter()
                    .filter(|button| button.0)
                    .map(|button| (button.1, button.2)),
            );
            lines.push(waiting);
        }
        lines.extend(warning.map(|text| line(("▲", Role::Attention), "", text)));
        if let Some((time, receipt)) = pane.receipts.last() {
            let failed = matches!(receipt.state, CueState::Failed | CueState::Unconfirmed);
            let until = *time + RECEIPT_STAYS;
            if until > world.now {
                p.redraw_by(until);
            }
            // After Resume, a failure would read as the cause of whatever happens next.
            let holds_queue = matches!(
                pane.info.pause_reason,
                Some(PauseReason::Failed | PauseReason::Unconfirmed)
            );
            let shows = if failed {
                holds_queue || pane.retry
            } else {
                until > world.now
            };
            if shows {
                let detail = if failed {
                    outcome(receipt)
                } else {
                    receipt.state.to_string()
                };
                lines.push(Self {
                    failed_at: failed.then_some(*time),
                    ..line(cue_mark(receipt.state), &receipt.text, &detail)
                });
            }
        }
        lines
    }

    pub fn text(&self) -> String {
        format!("{} {}", self.subject, self.detail)
            .trim()
            .to_owned()
    }

    fn buttons_width(&self) -> u16 {
        self.buttons.iter().map(|button| width(&button.0) + 2).sum()
    }

    pub fn width(&self) -> u16 {
        let subject = width(&self.subject);
        subject + subject.min(1) + width(&self.detail) + 4 + self.buttons_width()
    }

    /// At the end of `place`. The buttons are the last to give way.
    pub fn draw(self, p: &mut Painter, mut place: Rect) {
        let text = self.text();
        let mut line = take_last(&mut place, self.width());
        p.clear(line);
        let mut buttons = take_last(&mut line, self.buttons_width());
        let hovered = p.target(line, Target::Button(self.click));
        if hovered {
            p.fill(line, " ", p.look.chosen());
            p.tip = Some(text);
        }
        p.say(&mut line, &format!(" {}", self.mark.0), self.mark.1);
        line = if line.width > NARROWEST_SUBJECT {
            padded(line, 1)
        } else {
            Rect::ZERO
        };
        let room = line
            .width
            .saturating_sub(width(&self.detail) + 1)
            .max(NARROWEST_SUBJECT);
        if !p
            .bold(&mut line, &fit(&self.subject, room), Role::Text)
            .is_empty()
        {
            take(&mut line, 1);
        }
        p.say(
            &mut line,
            &self.detail,
            if self.mark.1 == Role::Accent {
                Role::Text
            } else {
                self.mark.1
            },
        );
        for (label, intent) in self.buttons {
            p.link(&mut buttons, &label, intent);
        }
    }
}

/// Such as "failed: the box did not show it".
pub fn outcome(receipt: &CueInfo) -> String {
    match receipt.detail.as_str() {
        "" => receipt.state.to_string(),
        detail => format!("{}: {detail}", receipt.state),
    }
}
