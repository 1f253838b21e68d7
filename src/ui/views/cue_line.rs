//! The bar's status lines about cues: a pause, the waiting cue, its warning and the latest receipt.

use std::time::Duration;

use ratatui::layout::Rect;

use crate::config::Role;
use crate::protocol::{
    CueInfo, CueState, PaneCommand, PaneDetails, PauseReason, Reason, State, Status,
};
use crate::ui::command::{ClickTarget, UiCommand};
use crate::ui::effect::pane_command;
use crate::ui::notices::{BarOverflow, CueWarning};
use crate::ui::paint::{Painter, take_left, take_right};
use crate::ui::panes::{cue_icon, has_explicit_wait};
use crate::ui::regions::padded;
use crate::ui::text::{ellipsize, width};
use crate::ui::{Action, Model};

/// How long the bar shows the receipt of a cue that did not fail.
const RECEIPT_DISPLAY_DURATION: Duration = Duration::from_secs(5);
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
    /// Whether the line may stay for hours. Such a line gives up its subject to leave room for Turns
    /// and Changes.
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
        let main = pane.carry_on_step(model.clock).map(|step| step.1);
        // The state already gives the exit code of a program that has ended.
        let is_only_exit =
            pane.info.status == Status::Exited && !pane.info.paused && !pane.has_failed_setup();
        if let Some(why) = pane.held_reason()
            && !is_only_exit
        {
            let (icon, _, role) = pane.badge();
            let (icon, subject) = match (pane.info.paused, queue.len()) {
                (true, 0) => (("‖", Role::Attention), "Paused:".to_owned()),
                (true, cues) => (("‖", Role::Attention), format!("{cues} paused:")),
                (false, _) => ((icon, role), String::new()),
            };
            let mut buttons = Vec::new();
            if let Some((_, read)) = pane.output_step()
                && Some(&read) != main.as_ref()
            {
                buttons.push(("Output".to_owned(), read));
            }
            if !queue.is_empty() || pane.steps(model.clock).len() > 1 {
                buttons.push(("More".to_owned(), UiCommand::OpenSteps(pane.id)));
            }
            lines.push(Self {
                on_click: UiCommand::OpenSteps(pane.id),
                buttons,
                overflow: Some(BarOverflow::Reason),
                is_long_lived: true,
                ..line(icon, &subject, &why)
            });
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
            waiting.is_long_lived = has_explicit_wait(cue);
            let needs_reading = matches!(
                cue.reason,
                Some(Reason::Draft | Reason::UnknownScreen | Reason::Guessed)
            );
            if lines.is_empty() && (waiting.is_long_lived || needs_reading) {
                waiting.overflow = Some(BarOverflow::Reason);
            }
            let more = pane.info.queue.len() - 1;
            let cancel = UiCommand::Send(pane_command(pane.id, PaneCommand::Cancel(Some(cue.id))));
            if more > 0 {
                waiting
                    .buttons
                    .push((format!("+{more}"), act(Action::Queue)));
            }
            // This line names the check that has failed, so the way past it belongs here.
            if cue.reason == Some(Reason::Check)
                && pane.info.paused
                && let Some((label, skip)) = pane.skip_button(cue)
            {
                waiting.buttons.push((label.to_owned(), skip));
            }
            waiting.buttons.push(("✕".to_owned(), cancel));
            lines.push(waiting);
        }
        if let Some(findings) = &pane.review.findings {
            let mut offer = Self {
                on_click: UiCommand::OpenFindings(pane.id),
                is_long_lived: true,
                ..line(("✎", Role::Attention), &findings.from, "has reviewed this")
            };
            offer
                .buttons
                .push(("Read".to_owned(), UiCommand::OpenFindings(pane.id)));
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
                until > model.now
                    && !matches!(pane.info.state, State::Failed | State::Stopped)
                    && *receipt.text != *crate::protocol::TASK_END_LABEL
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

    /// Returns the fewest columns in which the detail and the buttons show whole.
    pub fn min_width(&self) -> u16 {
        width(&self.detail) + 4 + self.buttons_width()
    }

    /// Whether the line, drawn in `columns`, leaves out something that the person needs.
    pub fn is_cut_short(&self, columns: u16) -> bool {
        match self.overflow {
            Some(BarOverflow::Reason) => self.min_width() > columns,
            _ => self.width() > columns,
        }
    }

    /// Draws the line at the right of `place`. If space is short, the subject is cut first, then the
    /// detail, and the buttons last.
    pub fn draw(self, p: &mut Painter, mut place: Rect) {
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
        let room = match line.width.checked_sub(width(&self.detail)) {
            Some(spare) if spare > MIN_SUBJECT_WIDTH.min(width(&self.subject)) => spare - 1,
            Some(_) => 0,
            None => MIN_SUBJECT_WIDTH.max(line.width / 4),
        };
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
