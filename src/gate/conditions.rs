//! The conditions that open the gate. The first that fails is the reason that a cue waits.

use std::time::Duration;

use super::sent::SentCue;
use super::{Gate, ProcessPresence, Snapshot};
use crate::agent::{Draft, HiddenDraft, InputBox, Payload};
use crate::protocol::{Await, Reason, Status, Uptime};

/// How long an agent must stay idle before it counts as ready. Between turns that they have queued
/// themselves, agents report idle for up to 50 ms.
pub const IDLE_SETTLE_DELAY: Duration = Duration::from_millis(150);
/// The longer idle time required before the first turn, when a dialog can still replace the input box.
const STARTUP_SETTLE_DELAY: Duration = Duration::from_millis(500);

/// The advice shown when a cue is blocked by an unrecognised screen.
const UNRECOGNISED_SCREEN_REMEDY: &str = "go back to the agent's prompt, or click Send now; \
`cuebar capture` saves the screen for a bug report";

/// Why a failed condition blocks a cue, in words for the person.
#[derive(Clone, Copy, Debug)]
pub struct Blocker {
    pub reason: Reason,
    /// The phrase shown after the cue's text, such as "waits for your draft".
    pub detail: &'static str,
    /// What the person can do to unblock the cue.
    pub remedy: &'static str,
}

/// What a condition of the gate examines.
#[derive(Clone, Copy)]
pub enum ConditionKind {
    Queue,
    Process,
    Status,
    Box,
    Keys,
}

impl ConditionKind {
    /// The condition as a sentence, for `cuebar explain`.
    pub fn description(self) -> &'static str {
        match self {
            Self::Queue => "the queue lets its next cue go",
            Self::Process => "the agent is alive and in the foreground",
            Self::Status => "the agent has reported that it waits",
            Self::Box => "a finished frame shows its empty input box",
            Self::Keys => "all input is read and drawn, and nobody types",
        }
    }
}

/// The result of evaluating one of the gate's conditions.
pub struct GateCondition {
    pub kind: ConditionKind,
    /// What was observed, in words for the person.
    pub evidence: &'static str,
    /// Why the condition fails, or `None` if it holds.
    pub blocker: Option<Blocker>,
    /// When the condition will hold, if it only needs time to pass.
    pub ready_at: Option<Uptime>,
}

impl GateCondition {
    fn met(kind: ConditionKind, evidence: &'static str) -> Self {
        Self {
            kind,
            evidence,
            blocker: None,
            ready_at: None,
        }
    }

    fn unmet(self, reason: Reason, detail: &'static str, remedy: &'static str) -> Self {
        Self {
            blocker: Some(Blocker {
                reason,
                detail,
                remedy,
            }),
            ..self
        }
    }
}

impl Gate {
    /// Evaluates all of the gate's conditions, in the order in which they are reported.
    pub fn conditions(&self, snapshot: Snapshot) -> [GateCondition; 5] {
        [
            self.queue_condition(snapshot),
            process_condition(snapshot),
            status_condition(snapshot, self.first_turn_deadline(snapshot)),
            self.input_box_condition(snapshot),
            self.typing_condition(snapshot),
        ]
    }

    /// Until when to wait for the turn of the person's first prompt, if that turn has yet to begin.
    pub(super) fn first_turn_deadline(&self, snapshot: Snapshot) -> Option<Uptime> {
        self.first_turn_expected_until
            .filter(|until| snapshot.agent.turns.begun == 0 && snapshot.now < *until)
    }

    fn queue_condition(&self, snapshot: Snapshot) -> GateCondition {
        let check = |evidence| GateCondition::met(ConditionKind::Queue, evidence);
        let next = self.queue.next_cue_index(snapshot.agent.profile.as_deref());
        if self.paused().is_some() && next.is_none() {
            check("it is paused").unmet(
                Reason::Paused,
                "waits until the queue is resumed",
                "look at the pane, then click the bar's main button or run `cuebar resume PANE`",
            )
        } else if self
            .last_sent_cue
            .as_ref()
            .is_some_and(SentCue::picker_is_closing)
        {
            check("a picker is being closed").unmet(
                Reason::Dialog,
                "waits for the dialog to close",
                "answer or close it",
            )
        } else if next.is_none()
            && let Some((held, _)) = self.first_cue_wait()
        {
            check("its next cue").unmet(held, "waits", "wait, or skip the wait in the queue")
        } else if snapshot.agent.background_task_count > 0
            && next.is_some_and(|index| self.queue.cues[index].payload == Payload::Restart)
        {
            check("a restart would end the agent's tasks").unmet(
                Reason::Working,
                "waits for the background tasks to end",
                "wait, or end them",
            )
        } else {
            check("it runs")
        }
    }

    /// What the first cue waits for besides the agent, such as a check or a usage limit.
    fn first_cue_wait(&self) -> Option<(Reason, String)> {
        let waits = &self.queue.waits;
        let own = self
            .queue
            .unscheduled_cues()
            .next()
            .and_then(|(_, cue)| waits.first_unmet(cue));
        let reset = waits.limit_resets_at().map(Await::Reset);
        let wait = own.map(|wait| wait.1).or(reset.as_ref())?;
        Some(waits.describe(wait))
    }

    /// The words that follow the evidence of the queue's condition in `cuebar explain`: the cause of
    /// the pause, or the pane, check or reset that the next cue waits for.
    pub fn explain_queue(&self, blocker: Option<Blocker>) -> Option<String> {
        let waits = &self.queue.waits;
        if let Some(pause) = self.paused() {
            let reset = waits
                .limit_resets_at()
                .map(|at| format!("; the limit resets at {}", waits.clock.show(at)));
            return Some(format!(": {}{}", pause.detail, reset.unwrap_or_default()));
        }
        let (reason, wait) = self.first_cue_wait()?;
        (blocker?.reason == reason).then(|| format!(" {wait}"))
    }

    /// Whether the agent shows a survey that could take the next cue for its answer. The input box keeps
    /// the focus during a survey, so other cues can be sent.
    fn would_answer_survey(&self, snapshot: Snapshot) -> bool {
        let next = self.queue.next_cue_index(snapshot.agent.profile.as_deref());
        let payload = next
            .and_then(|index| self.queue.cues.get(index))
            .map(|cue| &cue.payload);
        let Some(Payload::Text(text)) = payload else {
            return false;
        };
        let text = text.trim();
        snapshot.agent.shows_survey
            && (text.ends_with(char::is_numeric) || text.chars().count() == 1)
    }

    fn input_box_condition(&self, snapshot: Snapshot) -> GateCondition {
        let check = |evidence| GateCondition::met(ConditionKind::Box, evidence);
        let unseen = match snapshot.agent.input {
            InputBox::Draft(Draft { hidden: unseen, .. }) => unseen,
            _ => self.typing.hidden_draft(snapshot),
        };
        if let Some((evidence, detail, remedy)) = unseen.map(describe_unseen_draft) {
            return check(evidence).unmet(Reason::Draft, detail, remedy);
        }
        let (evidence, reason, detail, remedy) = match snapshot.agent.input {
            InputBox::Draft(_) => (
                "the box holds a draft",
                Reason::Draft,
                "waits for your draft",
                "send or clear the draft",
            ),
            InputBox::Dialog => (
                "a dialog or picker is open",
                Reason::Dialog,
                "waits for the dialog to close",
                "answer or close it",
            ),
            InputBox::Unrecognised => (
                "no focused input box is recognised",
                Reason::UnknownScreen,
                "waits: this screen is not recognised",
                UNRECOGNISED_SCREEN_REMEDY,
            ),
            InputBox::Empty if self.would_answer_survey(snapshot) => (
                "a survey could take the cue for its answer",
                Reason::Dialog,
                "waits until you answer or dismiss the survey",
                "answer or dismiss it in the pane",
            ),
            InputBox::Empty if snapshot.process.is_drawing_frame => (
                "a frame is being drawn",
                Reason::Working,
                "waits for the agent to draw",
                "wait",
            ),
            InputBox::Empty => return check("the box is empty and focused"),
        };
        check(evidence).unmet(reason, detail, remedy)
    }

    fn typing_condition(&self, snapshot: Snapshot) -> GateCondition {
        let check = |evidence| GateCondition::met(ConditionKind::Keys, evidence);
        let typing =
            |evidence, detail| check(evidence).unmet(Reason::Typing, detail, "pause for a moment");
        match self.typing.settled_at(snapshot.now) {
            _ if snapshot.process.has_unread_input => check("input is unread").unmet(
                Reason::Typing,
                "waits for the agent to read its input",
                "give the agent time; it is busy or stalled",
            ),
            _ if self.hold.is_holding() => check("a delivery is under way").unmet(
                Reason::Behind,
                "waits for the cue before it",
                "wait",
            ),
            None => check("the last key has drawn no output").unmet(
                Reason::Typing,
                "waits for the agent to show your last key",
                "type a character in the agent's box and delete it",
            ),
            Some(at) if snapshot.now < at => GateCondition {
                ready_at: Some(at),
                ..typing("a key was pressed just now", "waits while you type")
            },
            Some(_) => check("no key lately"),
        }
    }
}

/// Whether the agent is idle enough to run a check or ask for a go-ahead. Unlike a delivery, these accept a
/// guessed status.
pub(super) fn is_between_turns(snapshot: Snapshot, out: &mut super::Outbox) -> bool {
    let agent = snapshot.agent;
    agent.status.waits()
        && snapshot.process.presence == ProcessPresence::Foreground
        && out.is_due_else_schedule_wake(agent.status_since + IDLE_SETTLE_DELAY, snapshot.now)
}

fn process_condition(snapshot: Snapshot) -> GateCondition {
    let check = |evidence| GateCondition::met(ConditionKind::Process, evidence);
    let (evidence, detail, remedy) = match snapshot.process.presence {
        ProcessPresence::Foreground => return check("it has the terminal"),
        ProcessPresence::SettingUp => {
            return check("its setup comes first").unmet(
                Reason::Starting,
                "waits for the worktree's setup",
                "wait",
            );
        }
        ProcessPresence::NotStarted => {
            return check("its task has not started").unmet(
                Reason::Starting,
                "starts when a place is free",
                "wait, or raise `max_working`",
            );
        }
        ProcessPresence::Background => (
            "another program has the terminal",
            "waits for the agent to come back",
            "leave that program",
        ),
        ProcessPresence::Stopped => (
            "it is suspended",
            "waits: the agent is suspended",
            "click Wake it",
        ),
        ProcessPresence::Exited => (
            "it has exited",
            "waits: the agent has exited",
            "restart the pane",
        ),
    };
    check(evidence).unmet(Reason::UnknownScreen, detail, remedy)
}

fn status_condition(snapshot: Snapshot, first_turn_deadline: Option<Uptime>) -> GateCondition {
    let agent = snapshot.agent;
    let check = |evidence| GateCondition::met(ConditionKind::Status, evidence);
    let dialog =
        |evidence, detail| check(evidence).unmet(Reason::Dialog, detail, "answer it in the pane");
    let settled = agent.status_since
        + if agent.turns.begun == 0 {
            STARTUP_SETTLE_DELAY
        } else {
            IDLE_SETTLE_DELAY
        };
    let starting = check("it has only just started").unmet(
        Reason::Starting,
        "waits for the agent to start",
        "wait",
    );
    let working = check("a turn is under way").unmet(
        Reason::Working,
        "waits for this turn to end",
        "wait, or interrupt the turn",
    );
    match agent.status {
        Status::Approval => dialog("it asks for an approval", "waits for your approval"),
        Status::Question => dialog("it asks a question", "waits for your answer"),
        _ if (agent.is_status_guessed || agent.status == Status::Starting)
            && agent.input == InputBox::Dialog =>
        {
            dialog(
                "it shows a dialog and reports nothing",
                "waits for the dialog to close",
            )
        }
        _ if agent.is_status_guessed => check("it reports nothing, so its status is a guess")
            .unmet(
                Reason::Guessed,
                "waits: the status is only a guess",
                "look at the pane and click Send now, or run the agent with --profile",
            ),
        Status::Working => working,
        status if !status.waits() => starting,
        _ if first_turn_deadline.is_some() => GateCondition {
            ready_at: first_turn_deadline,
            ..working
        },
        _ if snapshot.now < settled => GateCondition {
            ready_at: Some(settled),
            ..if agent.turns.begun == 0 {
                starting
            } else {
                working
            }
        },
        _ => check("it said so"),
    }
}

/// The evidence, detail and remedy for a draft that the box does not show. The bar shows only the detail,
/// so that also says what to do.
fn describe_unseen_draft(unseen: HiddenDraft) -> (&'static str, &'static str, &'static str) {
    match unseen {
        HiddenDraft::Stashed => (
            "the agent says that a draft is stashed",
            "waits until your stashed draft is sent or cleared",
            "bring the draft back, then send or clear it",
        ),
        HiddenDraft::Arriving => (
            "a paste or an editor's text is on its way",
            "waits for your paste",
            "wait for it, then send or clear it",
        ),
        HiddenDraft::Attached => (
            "an attachment shows outside the box",
            "waits until your attachment is sent or removed",
            "send or remove the attachment",
        ),
        HiddenDraft::LooksEmpty => (
            "the box holds spaces, or words that pass for its placeholder",
            "waits for a draft that looks empty: press End, and delete it",
            "press End in the agent, then send or clear the draft",
        ),
        HiddenDraft::Vanished => (
            "a draft left the box on a key that is not known to send or delete it",
            "waits: is your draft put aside? If not, press End",
            "bring the draft back, or press End in the agent if it is gone",
        ),
    }
}
