//! The bar's lines about cues: the one that waits, a warning on it, and the latest receipt.

use std::time::Duration;

use ratatui::layout::Rect;

use crate::config::Role;
use crate::protocol::{
    CueInfo, CueState, NextStep, PaneCommand, PaneDetails, PauseReason, Reason, State, Status,
};
use crate::ui::command::{Target, UiCommand};
use crate::ui::effect::to_pane;
use crate::ui::notices::{Overflow, Warning};
use crate::ui::paint::{Painter, take, take_last};
use crate::ui::panes::cue_mark;
use crate::ui::regions::padded;
use crate::ui::text::{fit, width};
use crate::ui::{Action, Model};

const RECEIPT_STAYS: Duration = Duration::from_secs(5);
const CANCEL_ALL: &str = "Cancel all";
const WIDEST_SUBJECT: u16 = 28;
const NARROWEST_SUBJECT: u16 = 6;

pub struct CueLine {
    mark: (&'static str, Role),
    subject: String,
    detail: String,
    click: UiCommand,
    buttons: Vec<(String, UiCommand)>,
    /// Set if it must be read, even where it does not fit.
    pub overflow: Option<Overflow>,
    /// It may stand for hours, so it leaves room for the buttons of the views.
    pub is_lasting: bool,
}

impl CueLine {
    /// The most pressing first.
    pub fn all(
        p: &mut Painter,
        pane: &PaneDetails,
        warning: Option<&Warning>,
        model: &Model,
    ) -> Vec<Self> {
        let act = |action| UiCommand::Act(action, Some(pane.id));
        let line = |mark, subject: &str, detail: &str| Self {
            mark,
            subject: fit(subject, WIDEST_SUBJECT),
            detail: detail.to_owned(),
            click: act(Action::Queue),
            buttons: Vec::new(),
            overflow: None,
            is_lasting: false,
        };
        let mut lines = Vec::new();
        let queue = &pane.info.queue;
        if !pane.info.connected {
            let host = pane.info.host.as_deref().unwrap_or_default();
            return vec![Self {
                click: act(Action::Hosts),
                ..line(
                    ("⊘", Role::Muted),
                    host,
                    "is out of reach; its panes keep running",
                )
            }];
        }
        let go_on = pane
            .continue_at
            .map(|at| format!("Continue at {}", model.clock.show(at)));
        if let Some(why) = &pane.info.pause_detail {
            let subject = match queue.len() {
                0 => "Paused:".to_owned(),
                cues => format!("{cues} paused:"),
            };
            let mut paused = line(("‖", Role::Attention), &subject, why);
            let runs_check_again = (pane.failed_check.as_ref())
                .is_some_and(|failed| queue.iter().any(|cue| cue.id == failed.cue));
            let buttons = [
                (pane.failed_check.is_some(), "Output", Action::CheckOutput),
                (
                    go_on.is_some(),
                    go_on.as_deref().unwrap_or_default(),
                    Action::ContinueAtReset,
                ),
                (
                    true,
                    if runs_check_again {
                        "Try again"
                    } else {
                        "Resume"
                    },
                    Action::Resume,
                ),
                (pane.retry, "Retry", Action::Retry),
                (!queue.is_empty(), CANCEL_ALL, Action::CancelAll),
            ];
            let offered = buttons.into_iter().filter(|button| button.0);
            paused
                .buttons
                .extend(offered.map(|(_, label, action)| (label.to_owned(), act(action))));
            lines.push(paused);
        } else if matches!(pane.info.state, State::Failed | State::Stopped)
            && pane.info.status != Status::Exited
        {
            let (shape, _, role) = pane.badge();
            let check = pane
                .failed_check
                .as_ref()
                .filter(|_| pane.next == Some(NextStep::ReadOutput));
            let why = check.map_or(pane.info.state_detail.clone(), |failed| failed.summary());
            let buttons = [
                check.map(|_| ("Output".to_owned(), Action::CheckOutput)),
                go_on.map(|label| (label, Action::ContinueAtReset)),
                pane.retry.then(|| ("Retry".to_owned(), Action::Retry)),
                Some(("Dismiss".to_owned(), Action::Resume)),
            ];
            lines.push(Self {
                click: pane
                    .next_action()
                    .filter(|_| check.is_some())
                    .map_or(act(Action::Queue), act),
                buttons: buttons
                    .into_iter()
                    .flatten()
                    .map(|(label, action)| (label, act(action)))
                    .collect(),
                is_lasting: true,
                ..line((shape, role), "", &why)
            });
        } else if let Some(label) = go_on {
            let mut limited = line(("◷", Role::Attention), "", "a usage limit was reached");
            limited.buttons.push((label, act(Action::ContinueAtReset)));
            lines.push(limited);
        }
        let unpaused = queue
            .iter()
            .filter(|cue| cue.reason != Some(Reason::Paused));
        if let Some(cue) =
            unpaused.min_by_key(|cue| matches!(cue.reason, Some(Reason::Time | Reason::Behind)))
        {
            let detail = if cue.detail.is_empty() {
                cue.state.word()
            } else {
                &cue.detail
            };
            let mut waiting = line(cue_mark(cue.state), &cue.text, detail);
            waiting.is_lasting = matches!(
                cue.reason,
                Some(Reason::Time | Reason::Pane | Reason::Check | Reason::Person | Reason::Limit)
            );
            let more = pane.info.queue.len() - 1;
            let cancel = UiCommand::Send(to_pane(pane.id, PaneCommand::Cancel(Some(cue.id))));
            let buttons = [
                (more > 0, format!("+{more}"), act(Action::Queue)),
                (pane.send_now, "Send now".to_owned(), act(Action::SendNow)),
                (
                    cue.reason == Some(Reason::Person)
                        || cue.reason == Some(Reason::Check) && pane.info.paused,
                    if cue.reason == Some(Reason::Check) {
                        "Skip check"
                    } else {
                        "Go on"
                    }
                    .to_owned(),
                    UiCommand::Send(to_pane(pane.id, PaneCommand::GoOn(cue.id, cue.reason))),
                ),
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
        if let Some(findings) = &pane.review.findings {
            let mut offer = Self {
                click: act(Action::Findings),
                is_lasting: true,
                ..line(("✎", Role::Attention), &findings.from, "has reviewed this")
            };
            offer
                .buttons
                .push(("Read".to_owned(), act(Action::Findings)));
            offer.buttons.push((
                "✕".to_owned(),
                UiCommand::Send(to_pane(pane.id, PaneCommand::Findings(None))),
            ));
            lines.push(offer);
        }
        if let Some(warning) = warning {
            if warning.at_least_until > model.now {
                p.redraw_by(warning.at_least_until);
            }
            lines.push(Self {
                overflow: Some(Overflow::Warning),
                ..line(("▲", Role::Attention), "", &warning.text)
            });
        }
        if let Some((time, receipt)) = pane.receipts.last() {
            let failed = matches!(receipt.state, CueState::Failed | CueState::Unconfirmed);
            let until = *time + RECEIPT_STAYS;
            if until > model.now {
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
                // A tick would make the turn that the cue began look like a success.
                until > model.now && !matches!(pane.info.state, State::Failed | State::Stopped)
            };
            if shows {
                let detail = if failed {
                    outcome(receipt)
                } else {
                    receipt.state.to_string()
                        + &pane
                            .reply_to(receipt)
                            .map_or(String::new(), |reply| format!(": “{}”", fit(reply, 30)))
                };
                lines.push(Self {
                    overflow: failed.then_some(Overflow::Failure(*time)),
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
    pub fn draw(mut self, p: &mut Painter, mut place: Rect) {
        if self.buttons_width() > place.width
            && let Some((label, _)) = self
                .buttons
                .iter_mut()
                .find(|button| button.0 == CANCEL_ALL)
        {
            *label = "Cancel".to_owned();
        }
        let text = self.text();
        let mut line = take_last(&mut place, self.width());
        p.clear(line);
        let mut buttons = take_last(&mut line, self.buttons_width());
        let hovered = p.target(line, Target::Button(self.click));
        if hovered {
            p.fill(line, " ", p.styles.chosen());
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
            .max(NARROWEST_SUBJECT.max(line.width / 4));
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
        for (label, ui_command) in self.buttons {
            p.link(&mut buttons, &label, ui_command);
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
