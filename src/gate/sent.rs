//! The latest cue after its Enter: whether the model got it, and what it left on the screen.

use std::time::Duration;

use super::receipt::Entered;
use super::{Outbox, Snapshot};
use crate::agent::{CueKind, CueText, InputBox, Profile, PromptFate, Typed};
use crate::persist::Cue;
use crate::persist::handover::{PickerStage, SentHandover, SentStage};
use crate::protocol::{CueState, Outcome, Uptime};

/// After this long, a turn that begins is no longer taken for an unconfirmed cue's.
const LATE: Duration = Duration::from_secs(120);
/// An agent records its own commands only once they are over, which can take minutes.
const COMMAND_UNBLOCKED: Duration = Duration::from_secs(3);
/// How long an agent has to say that it cannot read the file that a cue names.
const FILE_READ: Duration = Duration::from_secs(3);
/// Longer than the hooks on a prompt take, for an agent that keeps no transcript.
const PROMPT_UNBLOCKED: Duration = Duration::from_secs(90);
/// How long a picker has been closed before it is certain that no turn follows.
const NO_TURN: Duration = Duration::from_millis(400);

pub struct Sent {
    pub cue: Cue,
    entered: Entered,
    stage: SentStage,
    picker: PickerStage,
    /// Whether the person has pressed no key since the box was last empty.
    untouched: bool,
}

pub enum News {
    Receipt(CueState, String),
    LateReceipt(String),
    /// The agent worked for a moment, only to say that it does not know the command.
    Rejected(&'static str),
    /// The person closed its picker, and the turn that it was for never began.
    Dismissed,
}

impl Sent {
    pub fn taken(cue: Cue, entered: Entered, how: String, now: Uptime) -> Self {
        Self {
            untouched: true,
            ..Self::new(cue, entered, SentStage::Taken { how, since: now })
        }
    }

    pub fn unconfirmed(cue: Cue, entered: Entered, now: Uptime) -> Self {
        Self::new(cue, entered, SentStage::Late { until: now + LATE })
    }

    fn new(cue: Cue, entered: Entered, stage: SentStage) -> Self {
        Self {
            cue,
            entered,
            stage,
            picker: PickerStage::Unseen,
            untouched: false,
        }
    }

    pub fn export(&self) -> SentHandover {
        SentHandover {
            cue: self.cue.clone(),
            stage: self.stage.clone(),
            picker: self.picker,
            untouched: self.untouched,
            before: self.entered.before.clone(),
            forced: self.entered.forced,
            blind: self.entered.blind,
        }
    }

    pub fn import(sent: SentHandover, profile: Option<&Profile>) -> Self {
        let label = sent.cue.payload.label();
        // The new release's profile may refuse a text that was sent already.
        let text =
            CueText::new(&label, profile).unwrap_or_else(|_| CueText::typed(&label, profile));
        Self {
            cue: sent.cue,
            entered: Entered::new(text, sent.before, sent.forced, sent.blind),
            stage: sent.stage,
            picker: sent.picker,
            untouched: sent.untouched,
        }
    }

    pub fn lacks_receipt(&self) -> bool {
        matches!(self.stage, SentStage::Taken { .. })
    }

    pub fn is_late(&self) -> bool {
        matches!(self.stage, SentStage::Late { .. })
    }

    /// Whether it may be about to turn out that its picker was dismissed.
    pub fn picker_is_closing(&self) -> bool {
        matches!(self.picker, PickerStage::Escaped(_))
    }

    /// Whether this cue began the turn with that number.
    pub fn began(&self, turn: u64) -> bool {
        let starts_turns = self.entered.text.kind != CueKind::Command;
        starts_turns && turn == self.entered.turns_before() + 1
    }

    /// Takes input of the person's that reached the agent. Returns false once a turn that begins
    /// may be their own and not this cue's.
    pub fn key(&mut self, typed: &Typed, snapshot: Snapshot) -> bool {
        let input = &snapshot.agent.input;
        self.untouched &= typed.is_abort();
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
        let has_no_turn = snapshot.agent.turns.begun == self.entered.turns_before();
        let submits_another = *typed == Typed::Enter && input.is_focused() && has_no_turn;
        match self.stage {
            SentStage::Late { .. } => *typed == Typed::Enter && self.entered.is_still_in(input),
            SentStage::Settled => !submits_another,
            SentStage::Taken { .. } => true,
        }
    }

    /// `keys_drawn` says that the screen shows all that the person has typed.
    pub fn step(&mut self, keys_drawn: bool, snapshot: Snapshot, out: &mut Outbox) -> Option<News> {
        self.untouched |= keys_drawn && snapshot.agent.input == InputBox::Empty;
        let dismissed = self.follow_picker(snapshot, out);
        let news = match &self.stage {
            SentStage::Taken { .. } if let Some(why) = self.entered.rejection(snapshot.agent) => {
                News::Rejected(why)
            }
            SentStage::Taken { how, since } => {
                let (state, detail) = self.verdict(how, *since, snapshot, out)?;
                News::Receipt(state, detail)
            }
            SentStage::Late { until } if *until <= snapshot.now => {
                self.stage = SentStage::Settled;
                return None;
            }
            SentStage::Late { until } => {
                let how = self.entered.receipt(snapshot.agent)?;
                match self.verdict(how, *until, snapshot, out)? {
                    (CueState::Delivered, how) => News::LateReceipt(format!("{how}, late")),
                    (state, detail) => News::Receipt(state, detail),
                }
            }
            SentStage::Settled => return dismissed.then_some(News::Dismissed),
        };
        self.stage = SentStage::Settled;
        Some(news)
    }

    fn verdict(
        &self,
        how: &str,
        since: Uptime,
        snapshot: Snapshot,
        out: &mut Outbox,
    ) -> Option<(CueState, String)> {
        let turns = &snapshot.agent.turns;
        let ended = turns.last.as_ref().filter(|turn| self.began(turn.number));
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
            None if turns.unproven && self.began(turns.begun) => {
                let patience = if self.entered.is_built_in(snapshot.agent) {
                    COMMAND_UNBLOCKED
                } else {
                    PROMPT_UNBLOCKED
                };
                out.reached(since + patience, snapshot.now)
                    .then_some(delivered)
            }
            None if self.entered.is_unwitnessed_path(snapshot.agent) => out
                .reached(since + FILE_READ, snapshot.now)
                .then_some(delivered),
            None => Some(delivered),
        }
    }

    fn follow_picker(&mut self, snapshot: Snapshot, out: &mut Outbox) -> bool {
        let agent = snapshot.agent;
        let has_turn = agent.turns.begun > self.entered.turns_before();
        match self.picker {
            _ if has_turn || !self.entered.is_command() => self.picker = PickerStage::Over,
            PickerStage::Unseen if agent.input == InputBox::Dialog => {
                self.picker = PickerStage::Open
            }
            PickerStage::Open if agent.input.is_focused() => self.picker = PickerStage::Over,
            PickerStage::Escaped(at)
                if agent.input.is_focused() && out.reached(at + NO_TURN, snapshot.now) =>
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
    pub fn returned(&self, snapshot: Snapshot) -> Option<(&CueText, bool)> {
        let (agent, text) = (snapshot.agent, &self.entered.text);
        let turn = agent.turns.last.as_ref()?;
        let came_back = self.began(turn.number)
            && turn.outcome != Outcome::Completed
            && agent.status.waits()
            && self.untouched
            && text.fills(&agent.input);
        came_back.then_some((text, turn.prompt == PromptFate::Blocked))
    }

    /// Its text has been taken out of the box, so the same text there is the person's from now on.
    pub fn text_is_gone(&mut self) {
        self.untouched = false;
    }
}
