//! Tracks the latest cue after its Enter: whether the model got it, and what it left on the screen.

use std::time::Duration;

use super::receipt::EnteredCue;
use super::{Outbox, Snapshot};
use crate::agent::{CueKind, CueText, InputBox, Profile, PromptFate, Typed};
use crate::persist::Cue;
use crate::persist::handover::{PickerStage, SentHandover, SentStage};
use crate::protocol::{CueState, Outcome, Uptime};

/// How long an unconfirmed cue can still get a late receipt from a turn that begins.
const LATE_RECEIPT_TIMEOUT: Duration = Duration::from_secs(120);
/// After this long, a built-in command counts as not blocked by a hook. Agents record their own commands
/// only once they are over, which can take minutes.
const COMMAND_HOOK_TIMEOUT: Duration = Duration::from_secs(3);
/// How long an agent has to say that it cannot read the file that a cue names.
const FILE_REJECTION_TIMEOUT: Duration = Duration::from_secs(3);
/// After this long, a prompt counts as not blocked by a hook, even if no transcript confirms it.
const PROMPT_HOOK_TIMEOUT: Duration = Duration::from_secs(90);
/// How long after Esc closes a picker it is certain that no turn follows.
const PICKER_DISMISS_DELAY: Duration = Duration::from_millis(400);

/// The latest cue whose Enter was written, tracked until its outcome is known.
pub struct SentCue {
    pub cue: Cue,
    entered: EnteredCue,
    stage: SentStage,
    picker: PickerStage,
    /// Whether the person has pressed no key since the box was last empty.
    no_key_since_box_emptied: bool,
}

/// Something that has become known about the sent cue.
pub enum SentCueEvent {
    /// The cue's final state, with the evidence for it.
    Receipt(CueState, String),
    /// An unconfirmed cue was delivered after all, with the evidence for it.
    LateReceipt(String),
    /// The agent worked for a moment, only to say that it does not know the command.
    Rejected(&'static str),
    /// The person closed the command's picker, so the command's turn never began.
    Dismissed,
}

impl SentCue {
    /// Tracks a cue that the agent has taken, and that a hook may still block. `how` is the evidence.
    pub fn accepted_by_agent(cue: Cue, entered: EnteredCue, how: String, now: Uptime) -> Self {
        Self {
            no_key_since_box_emptied: true,
            ..Self::new(cue, entered, SentStage::Taken { how, since: now })
        }
    }

    /// Tracks an unconfirmed cue, in case evidence of its delivery comes late.
    pub fn unconfirmed(cue: Cue, entered: EnteredCue, now: Uptime) -> Self {
        Self::new(
            cue,
            entered,
            SentStage::Late {
                until: now + LATE_RECEIPT_TIMEOUT,
            },
        )
    }

    fn new(cue: Cue, entered: EnteredCue, stage: SentStage) -> Self {
        Self {
            cue,
            entered,
            stage,
            picker: PickerStage::Unseen,
            no_key_since_box_emptied: false,
        }
    }

    pub fn export(&self) -> SentHandover {
        SentHandover {
            cue: self.cue.clone(),
            stage: self.stage.clone(),
            picker: self.picker,
            untouched: self.no_key_since_box_emptied,
            before: self.entered.state_before_enter.clone(),
            forced: self.entered.is_send_now,
            blind: self.entered.is_box_unrecognised,
        }
    }

    pub fn import(sent: SentHandover, profile: Option<&Profile>) -> Self {
        let label = sent.cue.payload.label();
        // The new release's profile may refuse a text that was sent already.
        let text = CueText::new(&label, profile)
            .unwrap_or_else(|_| CueText::from_user_text(&label, profile));
        Self {
            cue: sent.cue,
            entered: EnteredCue::new(text, sent.before, sent.forced, sent.blind),
            stage: sent.stage,
            picker: sent.picker,
            no_key_since_box_emptied: sent.untouched,
        }
    }

    pub fn lacks_receipt(&self) -> bool {
        matches!(self.stage, SentStage::Taken { .. })
    }

    /// Whether the cue is unconfirmed and may still get a late receipt.
    pub fn awaits_late_receipt(&self) -> bool {
        matches!(self.stage, SentStage::Late { .. })
    }

    /// Whether the person has pressed Esc in the cue's picker, and the result is not known yet.
    pub fn picker_is_closing(&self) -> bool {
        matches!(self.picker, PickerStage::Escaped(_))
    }

    /// Whether this cue began the turn with that number.
    pub fn began_turn(&self, turn: u64) -> bool {
        let starts_turns = self.entered.text.kind != CueKind::Command;
        starts_turns && turn == self.entered.turns_begun_before_enter() + 1
    }

    /// Tracks a key of the person's that reached the agent. Returns false if the cue must be forgotten,
    /// because the next turn may be the person's own.
    pub fn track_key(&mut self, typed: &Typed, snapshot: Snapshot) -> bool {
        let input = &snapshot.agent.input;
        self.no_key_since_box_emptied &= typed.is_abort();
        if matches!(self.picker, PickerStage::Open | PickerStage::Escaped(_)) && !input.is_focused()
        {
            self.picker = match typed {
                Typed::Abort(_) => PickerStage::Escaped(snapshot.now),
                _ => PickerStage::Open,
            };
        }
        if self.picker == PickerStage::Unseen {
            self.picker = PickerStage::Over;
        }
        let has_no_turn = snapshot.agent.turns.begun == self.entered.turns_begun_before_enter();
        let submits_another = *typed == Typed::Enter && input.is_focused() && has_no_turn;
        match self.stage {
            SentStage::Late { .. } => *typed == Typed::Enter && self.entered.is_still_in_box(input),
            SentStage::Settled => !submits_another,
            SentStage::Taken { .. } => true,
        }
    }

    /// Advances the tracking. `keys_drawn` is true if the screen shows everything the person has typed.
    pub fn step(
        &mut self,
        keys_drawn: bool,
        snapshot: Snapshot,
        out: &mut Outbox,
    ) -> Option<SentCueEvent> {
        self.no_key_since_box_emptied |= keys_drawn && snapshot.agent.input == InputBox::Empty;
        let dismissed = self.update_picker(snapshot, out);
        let event = match &self.stage {
            SentStage::Taken { .. }
                if let Some(why) = self.entered.rejection_reason(snapshot.agent) =>
            {
                SentCueEvent::Rejected(why)
            }
            SentStage::Taken { how, since } => {
                let (state, detail) = self.final_state(how, *since, snapshot, out)?;
                SentCueEvent::Receipt(state, detail)
            }
            SentStage::Late { until } if *until <= snapshot.now => {
                self.stage = SentStage::Settled;
                return None;
            }
            SentStage::Late { until } => {
                let how = self.entered.delivery_evidence(snapshot.agent)?;
                match self.final_state(how, *until, snapshot, out)? {
                    (CueState::Delivered, how) => SentCueEvent::LateReceipt(format!("{how}, late")),
                    (state, detail) => SentCueEvent::Receipt(state, detail),
                }
            }
            SentStage::Settled => return dismissed.then_some(SentCueEvent::Dismissed),
        };
        self.stage = SentStage::Settled;
        Some(event)
    }

    /// The cue's final state and its detail, or `None` while a hook or the agent could still reject it.
    fn final_state(
        &self,
        how: &str,
        since: Uptime,
        snapshot: Snapshot,
        out: &mut Outbox,
    ) -> Option<(CueState, String)> {
        let turns = &snapshot.agent.turns;
        let ended = turns
            .last
            .as_ref()
            .filter(|turn| self.began_turn(turn.number));
        let delivered = (CueState::Delivered, how.to_owned());
        match ended.map(|turn| (turn.prompt, &turn.cause)) {
            Some((PromptFate::Accepted, _)) => Some(delivered),
            Some((PromptFate::Blocked, cause)) => {
                let cause = cause.as_ref().map(|cause| format!(": {cause}"));
                let detail = format!("a hook blocked it{}", cause.unwrap_or_default());
                Some((CueState::Failed, detail))
            }
            Some((PromptFate::Unknown, _)) => Some((
                CueState::Unconfirmed,
                "its turn stopped before the agent recorded it; it may have run".into(),
            )),
            None if turns.prompt_may_be_blocked && self.began_turn(turns.begun) => {
                let timeout = if self.entered.is_built_in(snapshot.agent) {
                    COMMAND_HOOK_TIMEOUT
                } else {
                    PROMPT_HOOK_TIMEOUT
                };
                out.is_due_else_schedule_wake(since + timeout, snapshot.now)
                    .then_some(delivered)
            }
            None if self.entered.may_be_rejected_as_path(snapshot.agent) => out
                .is_due_else_schedule_wake(since + FILE_REJECTION_TIMEOUT, snapshot.now)
                .then_some(delivered),
            None => Some(delivered),
        }
    }

    /// Tracks the picker that a command may open. Returns true if the person dismissed it and so prevented
    /// the command's turn.
    fn update_picker(&mut self, snapshot: Snapshot, out: &mut Outbox) -> bool {
        let agent = snapshot.agent;
        let has_turn = agent.turns.begun > self.entered.turns_begun_before_enter();
        match self.picker {
            _ if has_turn || !self.entered.is_command() => self.picker = PickerStage::Over,
            PickerStage::Unseen if agent.input == InputBox::Dialog => {
                self.picker = PickerStage::Open
            }
            PickerStage::Open if agent.input.is_focused() => self.picker = PickerStage::Over,
            PickerStage::Escaped(at)
                if agent.input.is_focused()
                    && out.is_due_else_schedule_wake(at + PICKER_DISMISS_DELAY, snapshot.now) =>
            {
                self.picker = PickerStage::Over;
                return self.entered.text.kind == CueKind::TurnCommand;
            }
            _ => {}
        }
        false
    }

    /// The cue's text, if the agent has put it back in the box after a turn that did not complete,
    /// and whether that is because the prompt was blocked. It is then not the person's draft.
    pub fn text_returned_to_box(&self, snapshot: Snapshot) -> Option<(&CueText, bool)> {
        let (agent, text) = (snapshot.agent, &self.entered.text);
        let turn = agent.turns.last.as_ref()?;
        let came_back = self.began_turn(turn.number)
            && turn.outcome != Outcome::Completed
            && agent.status.waits()
            && self.no_key_since_box_emptied
            && text.is_whole_draft(&agent.input);
        came_back.then_some((text, turn.prompt == PromptFate::Blocked))
    }

    /// Notes that the cue's text was deleted from the box. The same text there is then the person's draft.
    pub fn mark_text_cleared(&mut self) {
        self.no_key_since_box_emptied = false;
    }
}
