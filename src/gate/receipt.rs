//! After the Enter: the evidence that the agent took the cue.

use std::time::Duration;

use super::delivery::timeout_for_text_length;
use super::echo::EchoTracker;
use super::{Outbox, Snapshot};
use crate::agent::{CueKind, CueText, EndedTurn, InputBox, Observation, PromptFate};
use crate::persist::handover::BeforeEnter;
use crate::protocol::{CueState, Uptime};

/// How long to wait for evidence after the Enter. The timer runs only while the agent is not stalled.
const RECEIPT_TIMEOUT: Duration = Duration::from_secs(8);
/// How long the box must stay empty for a command to count as run with no turn.
const EMPTY_BOX_DELAY: Duration = Duration::from_millis(300);
/// The same wait, for a command that is expected to begin a turn.
const TURN_COMMAND_EMPTY_BOX_DELAY: Duration = Duration::from_secs(2);

/// A cue whose Enter has been written, with what is needed to recognise its receipt.
#[derive(Clone)]
pub struct EnteredCue {
    pub text: CueText,
    pub state_before_enter: BeforeEnter,
    /// Whether the cue was sent with Send now.
    pub is_send_now: bool,
    /// Whether the cue was sent to a screen whose input box cuebar cannot read.
    pub is_box_unrecognised: bool,
    /// When the cue's text was first seen to have left the box.
    box_emptied_at: Option<Uptime>,
}

impl EnteredCue {
    pub fn new(text: CueText, before: BeforeEnter, forced: bool, blind: bool) -> Self {
        Self {
            text,
            state_before_enter: before,
            is_send_now: forced,
            is_box_unrecognised: blind,
            box_emptied_at: None,
        }
    }

    pub fn is_command(&self) -> bool {
        self.text.kind != CueKind::Prompt
    }

    /// Whether the cue is a command that the agent's profile lists.
    pub fn is_built_in(&self, agent: &Observation) -> bool {
        let name = self
            .text
            .text_to_paste
            .split_whitespace()
            .next()
            .unwrap_or_default();
        agent
            .profile
            .as_ref()
            .is_some_and(|profile| profile.commands.contains_key(name))
    }

    /// Whether the cue is a prompt that starts with a path, sent to an agent that may reject the file and
    /// that never reports a prompt as accepted.
    pub fn may_be_rejected_as_path(&self, agent: &Observation) -> bool {
        let may_refuse = agent.profile.as_ref().is_some_and(|profile| {
            profile.send.unknown_command_error.is_some()
                && profile
                    .status
                    .event
                    .iter()
                    .all(|rule| !rule.means_prompt_accepted)
        });
        may_refuse && !self.is_command() && self.text.text_to_paste.starts_with('/')
    }

    /// How many turns had begun before the Enter.
    pub fn turns_begun_before_enter(&self) -> u64 {
        self.state_before_enter.turns_begun
    }

    pub fn is_still_in_box(&self, input: &InputBox) -> bool {
        self.text.is_whole_draft(input)
    }

    /// Why the agent rejected the cue, if a new complaint on its screen names the cue's command or file.
    pub fn rejection_reason(&self, agent: &Observation) -> Option<&'static str> {
        let word = self
            .text
            .text_to_paste
            .split_whitespace()
            .next()
            .unwrap_or_default();
        let name = word.trim_start_matches('/');
        let complaints = |rows: &[String]| rows.iter().filter(|row| row.contains(name)).count();
        let why = if self.is_command() {
            "the agent does not know this command"
        } else if word.starts_with('/') {
            "the agent cannot read this file"
        } else {
            return None;
        };
        (complaints(&agent.unknown_command_errors)
            > complaints(&self.state_before_enter.rejections))
        .then_some(why)
    }

    /// What the agent has reported since the Enter that shows that it took the cue.
    pub fn delivery_evidence(&self, agent: &Observation) -> Option<&'static str> {
        if agent.prompts_received > self.state_before_enter.prompts_taken {
            Some("the agent said that it took the prompt")
        } else {
            // A prompt that a hook blocks can be back in the box before the box was seen empty.
            let blocked = |turn: &EndedTurn| {
                turn.number > self.turns_begun_before_enter() && turn.prompt == PromptFate::Blocked
            };
            let left_the_box = !self.is_still_in_box(&agent.input)
                || agent.turns.last.as_ref().is_some_and(blocked);
            (agent.turns.begun > self.turns_begun_before_enter() && left_the_box)
                .then_some("a turn began")
        }
    }

    /// Looks for a receipt. Returns the cue's state and the evidence once it is decided or has timed out.
    pub fn step(
        &mut self,
        echo: &EchoTracker,
        snapshot: Snapshot,
        out: &mut Outbox,
    ) -> Option<(CueState, &'static str)> {
        let (agent, now) = (snapshot.agent, snapshot.now);
        let read = echo.read_at?;
        if let Some(why) = self.rejection_reason(agent) {
            return Some((CueState::Failed, why));
        }
        if let Some(how) = self.delivery_evidence(agent) {
            return Some((CueState::Delivered, how));
        }
        if self.is_box_unrecognised && echo.drawn_at.is_some() {
            return Some((CueState::Delivered, "you sent it, and the program reacted"));
        }
        if (self.is_command() || self.is_send_now)
            && echo.drawn_at.is_some()
            && !matches!(agent.input, InputBox::Draft(_))
        {
            let quiet = if self.text.kind == CueKind::TurnCommand {
                TURN_COMMAND_EMPTY_BOX_DELAY
            } else {
                EMPTY_BOX_DELAY
            };
            if agent.input == InputBox::Dialog
                || out
                    .is_due_else_schedule_wake(*self.box_emptied_at.get_or_insert(now) + quiet, now)
            {
                let how = if agent.input == InputBox::Empty {
                    "the box emptied"
                } else {
                    "the box gave way to what it opened"
                };
                return Some((CueState::Delivered, how));
            }
            return None;
        }
        self.box_emptied_at = None;
        out.is_due_else_schedule_wake(
            read + RECEIPT_TIMEOUT + timeout_for_text_length(&self.text),
            now,
        )
        .then_some((
            CueState::Unconfirmed,
            "Enter was written and no receipt came; it may have run",
        ))
    }
}
