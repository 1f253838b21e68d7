//! The bar's status lines about cues: a pause, the waiting cue, its warning and the latest receipt.

use std::time::Duration;

use ratatui::layout::Rect;

use crate::config::Role;
use crate::protocol::{
    CueInfo, CueState, NextStep, PaneCommand, PaneDetails, PauseReason, Reason, State, Status,
};
use crate::ui::command::{ClickTarget, UiCommand};
use crate::ui::effect::pane_command;
use crate::ui::notices::{BarOverflow, CueWarning};
use crate::ui::paint::{Painter, take_left, take_right};
use crate::ui::panes::cue_icon;
use crate::ui::regions::padded;
use crate::ui::text::{ellipsize, width};
use crate::ui::{Action, Model};

/// How long the bar shows the receipt of a cue that did not fail.
const RECEIPT_DISPLAY_DURATION: Duration = Duration::from_secs(5);
const CANCEL_ALL_LABEL: &str = "Cancel all";
const MAX_TITLE_WIDTH: u16 = 28;
const MIN_SUBJECT_WIDTH: u16 = 6;

/// One status line in the bar: an icon, a subject, a detail and some buttons.
pub struct CueLine {
    icon: (&'static str, Role),
    /// The bold part of the line, usually the cue's text.
    subject: String,
    detail: String,
    on_click: UiCommand,
    buttons: Vec<(String, UiCommand)>,
    /// Set if the line is important enough to be shown as a message when the bar cuts it short.
    pub overflow: Option<BarOverflow>,
    /// Whether the line may stay for hours. Such a line is shortened to leave room for Turns and
    /// Changes.
    pub is_long_lived: bool,
}

impl CueLine {
    /// Builds all the status lines for a pane, the most urgent first.
    pub fn for_pane(
        p: &mut Painter,
        pane: &PaneDetails,
        warning: Option<&CueWarning>,
        model: &Model,
    ) -> Vec<Self> {
        let act = |action| UiCommand::RunAction(action, Some(pane.id));
        let line = |icon, subject: &str, detail: &str| Self {
            icon,
            subject: ellipsize(subject, MAX_TITLE_WIDTH),
            detail: detail.to_owned(),
            on_click: act(Action::Queue),
            buttons: Vec::new(),
            overflow: None,
            is_long_lived: false,
        };
        let mut lines = Vec::new();
        let queue = &pane.info.queue;
        if !pane.info.connected {
            let host = pane.info.host.as_deref().unwrap_or_default();
            return vec![Self {
                on_click: act(Action::Hosts),
                ..line(
                    ("⊘", Role::Muted),
                    host,
                    "is out of reach; its panes keep running",
                )
            }];
        }
        let continue_label = pane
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
                    continue_label.is_some(),
                    continue_label.as_deref().unwrap_or_default(),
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
                (!queue.is_empty(), CANCEL_ALL_LABEL, Action::CancelAll),
            ];
            let offered = buttons.into_iter().filter(|button| button.0);
            paused
                .buttons
                .extend(offered.map(|(_, label, action)| (label.to_owned(), act(action))));
            lines.push(paused);
        } else if matches!(pane.info.state, State::Failed | State::Stopped)
            && pane.info.status != Status::Exited
        {
            let (icon, _, role) = pane.badge();
            let check = if pane.next == Some(NextStep::ReadOutput) {
                pane.failed_check.as_ref()
            } else {
                None
            };
            let why = check.map_or(pane.info.state_detail.clone(), |failed| failed.summary());
            let buttons = [
                check.map(|_| ("Output".to_owned(), Action::CheckOutput)),
                continue_label.map(|label| (label, Action::ContinueAtReset)),
                pane.retry.then(|| ("Retry".to_owned(), Action::Retry)),
                Some(("Dismiss".to_owned(), Action::Resume)),
            ];
            lines.push(Self {
                on_click: match pane.next_action() {
                    Some(action) if check.is_some() => act(action),
                    _ => act(Action::Queue),
                },
                buttons: buttons
                    .into_iter()
                    .flatten()
                    .map(|(label, action)| (label, act(action)))
                    .collect(),
                is_long_lived: true,
                ..line((icon, role), "", &why)
            });
        } else if let Some(label) = continue_label {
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
            let mut waiting = line(cue_icon(cue.state), &cue.text, detail);
            waiting.is_long_lived = matches!(
                cue.reason,
                Some(Reason::Time | Reason::Pane | Reason::Check | Reason::Person | Reason::Limit)
            );
            let more = pane.info.queue.len() - 1;
            let cancel = UiCommand::Send(pane_command(pane.id, PaneCommand::Cancel(Some(cue.id))));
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
                    UiCommand::Send(pane_command(pane.id, PaneCommand::GoOn(cue.id, cue.reason))),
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
                on_click: act(Action::Findings),
                is_long_lived: true,
                ..line(("✎", Role::Attention), &findings.from, "has reviewed this")
            };
            offer
                .buttons
                .push(("Read".to_owned(), act(Action::Findings)));
            offer.buttons.push((
                "✕".to_owned(),
                UiCommand::Send(pane_command(pane.id, PaneCommand::Findings(None))),
            ));
            lines.push(offer);
        }
        if let Some(warning) = warning {
            if warning.min_visible_until > model.now {
                p.redraw_by(warning.min_visible_until);
            }
            lines.push(Self {
                overflow: Some(BarOverflow::Warning),
                ..line(("▲", Role::Attention), "", &warning.text)
            });
        }
        if let Some((time, receipt)) = pane.receipts.last() {
            let failed = matches!(receipt.state, CueState::Failed | CueState::Unconfirmed);
            let until = *time + RECEIPT_DISPLAY_DURATION;
            if until > model.now {
                p.redraw_by(until);
            }
            // Hide a failure after Resume, when it would look like the cause of whatever happens
            // next.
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
                    format_receipt(receipt)
                } else {
                    receipt.state.to_string()
                        + &pane.reply_to(receipt).map_or(String::new(), |reply| {
                            format!(": “{}”", ellipsize(reply, 30))
                        })
                };
                lines.push(Self {
                    overflow: failed.then_some(BarOverflow::Failure(*time)),
                    ..line(cue_icon(receipt.state), &receipt.text, &detail)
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

    /// Draws the line at the right of `place`. If space is short, the text is cut before the
    /// buttons.
    pub fn draw(mut self, p: &mut Painter, mut place: Rect) {
        if self.buttons_width() > place.width
            && let Some((label, _)) = self
                .buttons
                .iter_mut()
                .find(|button| button.0 == CANCEL_ALL_LABEL)
        {
            *label = "Cancel".to_owned();
        }
        let text = self.text();
        let mut line = take_right(&mut place, self.width());
        p.clear(line);
        let mut buttons = take_right(&mut line, self.buttons_width());
        let hovered = p.add_target(line, ClickTarget::Button(self.on_click));
        if hovered {
            p.fill(line, " ", p.styles.selected());
            p.tooltip = Some(text);
        }
        p.write_text(&mut line, &format!(" {}", self.icon.0), self.icon.1);
        line = if line.width > MIN_SUBJECT_WIDTH {
            padded(line, 1)
        } else {
            Rect::ZERO
        };
        let room = line
            .width
            .saturating_sub(width(&self.detail) + 1)
            .max(MIN_SUBJECT_WIDTH.max(line.width / 4));
        if !p
            .write_bold(&mut line, &ellipsize(&self.subject, room), Role::Text)
            .is_empty()
        {
            take_left(&mut line, 1);
        }
        p.write_text(
            &mut line,
            &self.detail,
            if self.icon.1 == Role::Accent {
                Role::Text
            } else {
                self.icon.1
            },
        );
        for (label, ui_command) in self.buttons {
            p.link_button(&mut buttons, &label, ui_command);
        }
    }
}

/// Formats how a cue ended, such as "failed: the box did not show it".
pub fn format_receipt(receipt: &CueInfo) -> String {
    match receipt.detail.as_str() {
        "" => receipt.state.to_string(),
        detail => format!("{}: {detail}", receipt.state),
    }
}
