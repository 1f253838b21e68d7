//! After the Enter: the evidence that the agent took the cue.

use std::time::Duration;

use super::delivery::for_length;
use super::echo::Echo;
use super::{Outbox, Snapshot};
use crate::agent::{CueKind, CueText, EndedTurn, InputBox, Observation, PromptFate};
use crate::persist::handover::BeforeEnter;
use crate::protocol::{CueState, Uptime};

/// This runs only while the agent has read its input and is not suspended.
const RECEIPT: Duration = Duration::from_secs(8);
/// How long the box must stay empty for a command to count as run with no turn.
const QUIET: Duration = Duration::from_millis(300);
const QUIET_IF_TURN_EXPECTED: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Entered {
    pub text: CueText,
    pub before: BeforeEnter,
    /// It was sent with Send now.
    pub forced: bool,
    /// It was sent to a program whose input box cuebar cannot read.
    pub blind: bool,
    emptied: Option<Uptime>,
}

impl Entered {
    pub fn new(text: CueText, before: BeforeEnter, forced: bool, blind: bool) -> Self {
        Self {
            text,
            before,
            forced,
            blind,
            emptied: None,
        }
    }

    pub fn is_command(&self) -> bool {
        self.text.kind != CueKind::Prompt
    }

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

    /// Whether it names a file, for an agent that records no prompt as taken and may yet turn it down.
    pub fn is_unwitnessed_path(&self, agent: &Observation) -> bool {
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
                QUIET_IF_TURN_EXPECTED
            } else {
                QUIET
            };
            if agent.input == InputBox::Dialog
                || out.reached(*self.emptied.get_or_insert(now) + quiet, now)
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
        self.emptied = None;
        out.reached(read + RECEIPT + for_length(&self.text), now)
            .then_some((
                CueState::Unconfirmed,
                "Enter was written and no receipt came; it may have run",
            ))
    }
}
