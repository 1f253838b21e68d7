//! The delivery of one cue: paste it, see it in the input box, press Enter once, and wait for a receipt. If
//! that cannot be finished, the pasted text is deleted again where possible.

use std::time::Duration;

use super::echo::EchoTracker;
use super::mode::ModeSwitch;
use super::receipt::EnteredCue;
use super::{GateOutput, Outbox, Snapshot};
use crate::agent::{CueText, Draft, HiddenDraft, InputBox, Observation, Payload, without_spaces};
use crate::persist::handover::BeforeEnter;
use crate::protocol::{CueId, CueState, Status};

/// How long the box has to show a paste or a deletion. The timer runs only while the agent is not stalled.
const BOX_UPDATE_TIMEOUT: Duration = Duration::from_secs(5);
/// How long the box has to show a paste while the agent is still attaching a file.
const ATTACHMENT_TIMEOUT: Duration = Duration::from_secs(60);
/// The time added to a timeout for each KiB of the cue's text.
const TIMEOUT_PER_KIB: Duration = Duration::from_millis(30);
/// The delay before Enter with Send now on an unrecognised screen, where the text cannot be seen.
const UNRECOGNISED_SCREEN_ENTER_DELAY: Duration = Duration::from_millis(300);
/// The most backspaces that are sent to delete a cue. Longer text is left in the box.
const MAX_BACKSPACES: usize = 20_000;

/// The time to add to a timeout for the length of `text`.
pub fn timeout_for_text_length(text: &CueText) -> Duration {
    TIMEOUT_PER_KIB * u32::try_from(text.text_to_paste.len() / 1024).unwrap_or(0)
}

/// How a delivery ended.
pub struct DeliveryResult {
    /// The cue's new state. `Queued` means that its text was deleted and it is to be tried again.
    pub state: CueState,
    pub detail: String,
    /// Set if the Enter was written.
    pub entered: Option<Box<EnteredCue>>,
    /// Whether the cue's text may still be in the box, or on its way there.
    pub left_in_box: bool,
}

impl DeliveryResult {
    pub fn new(state: CueState, detail: impl Into<String>) -> Self {
        Self {
            state,
            detail: detail.into(),
            entered: None,
            left_in_box: false,
        }
    }

    /// Turns this result into a failure that warns that the text may still be in the box.
    fn into_failure_with_text_in_box(self) -> Self {
        let detail = format!(
            "{}; it was not submitted, and its text may still be in the box",
            self.detail
        );
        Self {
            left_in_box: true,
            ..Self::new(CueState::Failed, detail)
        }
    }
}

/// The stage of a delivery in progress.
pub enum Delivery {
    /// The text is written, and the Enter is not.
    Pasted(PastedCue),
    /// The Enter is written, and the receipt is awaited.
    Entered(Box<EnteredCue>, EchoTracker),
    /// The pasted text is being deleted.
    TakingBack(CueTextDeletion),
    /// The cue switches plan mode with a key, and has no text.
    Mode(ModeSwitch),
}

/// A cue whose text has been written, and that waits for the right moment for its Enter.
pub struct PastedCue {
    text: CueText,
    echo: EchoTracker,
    /// Whether this is Send now, which does not require the agent to report that it is idle.
    is_send_now: bool,
    /// Whether the input box was not recognised, so that the text cannot be verified on screen.
    is_box_unrecognised: bool,
    /// The reason of each request to abort, oldest first.
    abort_reasons: Vec<String>,
    /// Set, with the reason, if the text is to be deleted and the cue queued again.
    requeue_reason: Option<String>,
    /// The hint that the box showed before the paste.
    hint_before_paste: String,
}

impl Delivery {
    /// Writes the cue's text or key. `Err` is the result of a delivery that ended without writing.
    pub fn begin(
        payload: &Payload,
        forced: bool,
        snapshot: Snapshot,
        out: &mut Outbox,
    ) -> Result<Self, DeliveryResult> {
        let (agent, echo) = (snapshot.agent, EchoTracker::start(snapshot));
        let text = match payload {
            Payload::PlanKey { key, on } => {
                return ModeSwitch::begin(key, *on, snapshot, out)
                    .map(Self::Mode)
                    .map_err(|(state, detail)| DeliveryResult::new(state, detail));
            }
            Payload::Restart | Payload::End(_) => {
                return Err(DeliveryResult::new(
                    CueState::Failed,
                    "it has nothing to write",
                ));
            }
            Payload::Text(text) => CueText::new(text, agent.profile.as_deref())
                .map_err(|why| DeliveryResult::new(CueState::Failed, why))?,
        };
        if agent.submit_key().is_none() {
            let why = "the agent's settings bind no key that cuebar can press to submit a prompt";
            return Err(DeliveryResult::new(CueState::Failed, why));
        }
        if agent.bracketed_paste {
            out.paste(&text.text_to_paste);
        } else if text.text_to_paste.contains(['\n', '\t']) || text.text_to_paste.len() > 1000 {
            let why = "this program does not take pastes, so it can be sent only one line of up to 1,000 bytes, without tabs";
            return Err(DeliveryResult::new(CueState::Failed, why));
        } else {
            out.write(text.text_to_paste.clone().into_bytes());
        }
        let blind = agent.input != InputBox::Empty;
        Ok(Self::Pasted(PastedCue {
            text,
            echo,
            is_send_now: forced,
            is_box_unrecognised: blind,
            abort_reasons: Vec::new(),
            requeue_reason: None,
            hint_before_paste: agent.hint_text.clone(),
        }))
    }

    /// Asks for no Enter to be written. Returns false if it is too late for that.
    pub fn abort(&mut self, why: &str) -> bool {
        match self {
            Self::Pasted(pasted) => pasted.abort_reasons.push(why.into()),
            Self::TakingBack(CueTextDeletion { result, .. })
                if result.state == CueState::Queued =>
            {
                *result = DeliveryResult::new(CueState::Cancelled, why)
            }
            _ => return false,
        }
        true
    }

    /// The cue's final state if the agent exits at this stage.
    pub fn state_after_exit(&self, agent: &Observation) -> CueState {
        match self {
            Self::Entered(entered, _)
                if entered.text.exits_agent || entered.delivery_evidence(agent).is_some() =>
            {
                CueState::Delivered
            }
            Self::Entered(..) | Self::Mode(_) => CueState::Unconfirmed,
            Self::Pasted(_) | Self::TakingBack(..) => CueState::Failed,
        }
    }

    /// Advances the delivery, and returns its result once it is over.
    pub fn step(
        &mut self,
        id: CueId,
        snapshot: Snapshot,
        out: &mut Outbox,
    ) -> Option<DeliveryResult> {
        let (agent, now) = (snapshot.agent, snapshot.now);
        match self {
            Self::Pasted(pasted) => match pasted.step(snapshot, out)? {
                PasteAction::Enter => {
                    out.items.push(GateOutput::Enter(id));
                    out.write(agent.submit_key().unwrap_or_default());
                    let (text, forced, blind) = (
                        pasted.text.clone(),
                        pasted.is_send_now,
                        pasted.is_box_unrecognised,
                    );
                    let before = BeforeEnter {
                        turns_begun: agent.turns.begun,
                        prompts_taken: agent.prompts_received,
                        rejections: agent.unknown_command_errors.clone(),
                    };
                    *self = Self::Entered(
                        Box::new(EnteredCue::new(text, before, forced, blind)),
                        EchoTracker::start(snapshot),
                    );
                }
                PasteAction::TakeBack(result) => {
                    match CueTextDeletion::begin(&pasted.text, result, snapshot, out) {
                        Ok(clearing) => *self = Self::TakingBack(clearing),
                        Err(result) => return Some(result),
                    }
                }
                PasteAction::End(result) => return Some(result),
            },
            Self::Entered(entered, echo) => {
                echo.observe(snapshot, out);
                let (state, detail) = entered.step(echo, snapshot, out)?;
                return Some(DeliveryResult {
                    entered: Some(entered.clone()),
                    ..DeliveryResult::new(state, detail)
                });
            }
            Self::TakingBack(clearing) => return clearing.step(snapshot, out),
            Self::Mode(switch) => {
                if let Some((state, detail)) = switch.step(snapshot, out) {
                    return Some(DeliveryResult::new(state, detail));
                }
            }
        }
        out.is_due_else_schedule_wake(now + super::POLL_INTERVAL, now);
        None
    }
}

/// The deletion, with backspaces, of a cue's text from a box that holds nothing else.
pub struct CueTextDeletion {
    /// The result to report once the box is empty.
    result: DeliveryResult,
    echo: EchoTracker,
}

impl CueTextDeletion {
    pub fn begin(
        text: &CueText,
        result: DeliveryResult,
        snapshot: Snapshot,
        out: &mut Outbox,
    ) -> Result<Self, DeliveryResult> {
        let count = text.backspaces_to_clear(&snapshot.agent.input);
        if count > MAX_BACKSPACES {
            return Err(result.into_failure_with_text_in_box());
        }
        out.write(vec![0x7f; count]);
        out.is_due_else_schedule_wake(snapshot.now + super::POLL_INTERVAL, snapshot.now);
        Ok(Self {
            result,
            echo: EchoTracker::start(snapshot),
        })
    }

    pub fn step(&mut self, snapshot: Snapshot, out: &mut Outbox) -> Option<DeliveryResult> {
        self.echo.observe(snapshot, out);
        let read = self.echo.read_at?;
        let result = DeliveryResult::new(self.result.state, &self.result.detail);
        if snapshot.agent.input == InputBox::Empty {
            return Some(result);
        }
        out.is_due_else_schedule_wake(read + BOX_UPDATE_TIMEOUT, snapshot.now)
            .then(|| result.into_failure_with_text_in_box())
    }
}

/// What to do next with a pasted cue.
enum PasteAction {
    Enter,
    TakeBack(DeliveryResult),
    End(DeliveryResult),
}

impl PastedCue {
    /// Asks for the pasted text to be deleted and the cue to be queued again.
    pub fn requeue(&mut self, why: &str) {
        self.requeue_reason = Some(why.to_owned());
    }

    /// The text that looked like a placeholder hint, if it still follows the pasted text. A real hint
    /// disappears once the box has text, so this is a draft.
    pub fn hidden_draft(&self, agent: &Observation) -> Option<String> {
        let (before, now) = (
            without_spaces(&self.hint_before_paste),
            without_spaces(&agent.hint_text),
        );
        // The paste may have pushed their end out of view.
        let have_stayed = !now.is_empty() && before.starts_with(&now);
        (have_stayed && self.text.is_whole_draft(&agent.input))
            .then(|| self.hint_before_paste.clone())
    }

    fn step(&mut self, snapshot: Snapshot, out: &mut Outbox) -> Option<PasteAction> {
        let (agent, now) = (snapshot.agent, snapshot.now);
        self.echo.observe(snapshot, out);
        let aborted = self
            .abort_reasons
            .first()
            .map(|why| DeliveryResult::new(CueState::Cancelled, why));
        // The second abort is the way out when the agent never draws.
        if self.abort_reasons.len() > 1 && self.echo.drawn_at.is_none() {
            return aborted.map(|result| PasteAction::End(result.into_failure_with_text_in_box()));
        }
        let dialog = agent.status.asks() || agent.input == InputBox::Dialog;
        let interrupted =
            || DeliveryResult::new(CueState::Failed, "a dialog opened before its Enter");
        if self.is_box_unrecognised {
            let has_other_text = matches!(agent.input, InputBox::Draft(_))
                && !self.text.is_whole_draft(&agent.input);
            let paused = out.is_due_else_schedule_wake(
                self.echo.read_at? + UNRECOGNISED_SCREEN_ENTER_DELAY,
                now,
            ) && snapshot.process.is_screen_current();
            return paused.then(|| {
                aborted
                    .or_else(|| dialog.then(interrupted))
                    .or_else(|| {
                        has_other_text
                            .then(|| DeliveryResult::new(CueState::Failed, "the box holds a draft"))
                    })
                    .map_or(PasteAction::Enter, |result| {
                        PasteAction::End(result.into_failure_with_text_in_box())
                    })
            });
        }
        let drawn = self.echo.drawn_at?;
        if dialog {
            return Some(PasteAction::End(
                interrupted().into_failure_with_text_in_box(),
            ));
        }
        let is_attaching = matches!(
            agent.input,
            InputBox::Draft(Draft {
                hidden: Some(HiddenDraft::Arriving),
                ..
            })
        );
        let timeout = if is_attaching {
            ATTACHMENT_TIMEOUT
        } else {
            BOX_UPDATE_TIMEOUT
        };
        let overdue = out
            .is_due_else_schedule_wake(drawn + timeout + timeout_for_text_length(&self.text), now);
        if !snapshot.process.is_screen_current() || !self.text.is_whole_draft(&agent.input) {
            let unseen = || DeliveryResult::new(CueState::Failed, "the box did not show its text");
            let result = aborted.unwrap_or_else(unseen);
            return overdue.then(|| {
                PasteAction::End(if agent.input == InputBox::Empty {
                    result
                } else {
                    result.into_failure_with_text_in_box()
                })
            });
        }
        if let Some(result) = aborted {
            Some(PasteAction::TakeBack(result))
        } else if let Some(why) = &self.requeue_reason {
            Some(PasteAction::TakeBack(DeliveryResult::new(
                CueState::Queued,
                why,
            )))
        } else if agent.status == Status::Working && !agent.is_status_guessed {
            Some(PasteAction::TakeBack(DeliveryResult::new(
                CueState::Queued,
                "a turn began by itself",
            )))
        } else if !self.is_send_now && (agent.is_status_guessed || !agent.status.waits()) {
            Some(PasteAction::TakeBack(DeliveryResult::new(
                CueState::Failed,
                "the agent stopped reporting that it waits",
            )))
        } else if !self
            .text
            .is_selected_in_popup(&agent.selected_popup_commands)
        {
            let why =
                "the agent's popup did not offer this command, so Enter would have run another";
            overdue.then(|| PasteAction::TakeBack(DeliveryResult::new(CueState::Failed, why)))
        } else {
            self.echo
                .enter_delay_passed(self.text.min_enter_delay(), snapshot, out)
                .then_some(PasteAction::Enter)
        }
    }
}
