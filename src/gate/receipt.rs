//! After the Enter: the evidence that the agent took the cue.

use std::time::Duration;

use super::delivery::extra_timeout;
use super::echo::Echo;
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
    pub before: BeforeEnter,
    /// Whether the cue was sent with Send now.
    pub forced: bool,
    /// Whether the cue was sent to a screen whose input box cuebar cannot read.
    pub blind: bool,
    /// When the cue's text was first seen to have left the box.
    emptied_at: Option<Uptime>,
}

impl EnteredCue {
    pub fn new(text: CueText, before: BeforeEnter, forced: bool, blind: bool) -> Self {
        Self {
            text,
            before,
            forced,
            blind,
            emptied_at: None,
        }
    }

    pub fn is_command(&self) -> bool {
        self.text.kind != CueKind::Prompt
    }

    /// Whether the cue is a command that the agent's profile lists.
    pub fn is_built_in(&self, agent: &Observation) -> bool {
        let name = self
            .text
            .paste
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
            profile.send.rejected.is_some()
                && profile.status.event.iter().all(|rule| !rule.accepted)
        });
        may_refuse && !self.is_command() && self.text.paste.starts_with('/')
    }

    /// How many turns had begun before the Enter.
    pub fn turns_before(&self) -> u64 {
        self.before.turns_begun
    }

    pub fn is_still_in(&self, input: &InputBox) -> bool {
        self.text.fills(input)
    }

    /// Why the agent rejected the cue, if a new complaint on its screen names the cue's command or file.
    pub fn rejection(&self, agent: &Observation) -> Option<&'static str> {
        let word = self
            .text
            .paste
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
        (complaints(&agent.rejections) > complaints(&self.before.rejections)).then_some(why)
    }

    /// What the agent has reported since the Enter that shows that it took the cue.
    pub fn receipt(&self, agent: &Observation) -> Option<&'static str> {
        if agent.prompts_taken > self.before.prompts_taken {
            Some("the agent said that it took the prompt")
        } else {
            // A prompt that a hook blocks can be back in the box before the box was seen empty.
            let blocked = |turn: &EndedTurn| {
                turn.number > self.turns_before() && turn.prompt == PromptFate::Blocked
            };
            let left_the_box =
                !self.is_still_in(&agent.input) || agent.turns.last.as_ref().is_some_and(blocked);
            (agent.turns.begun > self.turns_before() && left_the_box).then_some("a turn began")
        }
    }

    /// Looks for a receipt. Returns the cue's state and the evidence once it is decided or has timed out.
    pub fn step(
        &mut self,
        echo: &Echo,
        snapshot: Snapshot,
        out: &mut Outbox,
    ) -> Option<(CueState, &'static str)> {
        let (agent, now) = (snapshot.agent, snapshot.now);
        let read = echo.read?;
        if let Some(why) = self.rejection(agent) {
            return Some((CueState::Failed, why));
        }
        if let Some(how) = self.receipt(agent) {
            return Some((CueState::Delivered, how));
        }
        if self.blind && echo.drawn.is_some() {
            return Some((CueState::Delivered, "you sent it, and the program reacted"));
        }
        if (self.is_command() || self.forced)
            && echo.drawn.is_some()
            && !matches!(agent.input, InputBox::Draft(_))
        {
            let quiet = if self.text.kind == CueKind::TurnCommand {
                TURN_COMMAND_EMPTY_BOX_DELAY
            } else {
                EMPTY_BOX_DELAY
            };
            if agent.input == InputBox::Dialog
                || out.is_due_or_wake(*self.emptied_at.get_or_insert(now) + quiet, now)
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
        self.emptied_at = None;
        out.is_due_or_wake(read + RECEIPT_TIMEOUT + extra_timeout(&self.text), now)
            .then_some((
                CueState::Unconfirmed,
                "Enter was written and no receipt came; it may have run",
            ))
    }
}
