//! The conditions that open the gate. The first that fails is the reason that a cue waits.

use std::time::Duration;

use super::sent::Sent;
use super::{Gate, Presence, Snapshot};
use crate::agent::{Draft, InputBox, Payload, Unseen};
use crate::protocol::{Reason, Status, Uptime};

/// Agents report that they wait for up to 50 ms between queued turns.
pub const SETTLE: Duration = Duration::from_millis(150);
/// Just after the start, a dialog can still take the place of the box.
const SETTLE_AT_START: Duration = Duration::from_millis(500);

const UNRECOGNISED: &str = "go back to the agent's prompt, or click Send now; \
`cuebar capture` saves the screen for a bug report";

/// Under its own name, serde would try to borrow it from its input.
type Words = &'static str;

#[derive(Clone, Copy, Debug)]
pub struct Wait {
    pub reason: Reason,
    /// Follows the cue's text in a sentence.
    pub detail: Words,
    pub remedy: Words,
}

#[derive(Clone, Copy)]
pub enum Subject {
    Queue,
    Process,
    Status,
    Box,
    Keys,
}

impl Subject {
    pub fn condition(self) -> &'static str {
        match self {
            Self::Queue => "the queue is not paused",
            Self::Process => "the agent is alive and in the foreground",
            Self::Status => "the agent has reported that it waits",
            Self::Box => "a finished frame shows its empty input box",
            Self::Keys => "all input is read and drawn, and nobody types",
        }
    }
}

pub struct Check {
    pub subject: Subject,
    pub evidence: &'static str,
    pub wait: Option<Wait>,
    /// When it will hold by itself.
    pub ready_at: Option<Uptime>,
}

impl Check {
    fn holds(subject: Subject, evidence: &'static str) -> Self {
        Self {
            subject,
            evidence,
            wait: None,
            ready_at: None,
        }
    }

    fn fails(self, reason: Reason, detail: &'static str, remedy: &'static str) -> Self {
        Self {
            wait: Some(Wait {
                reason,
                detail,
                remedy,
            }),
            ..self
        }
    }
}

impl Gate {
    pub fn checks(&self, snapshot: Snapshot) -> [Check; 5] {
        [
            self.queue_check(snapshot),
            process_check(snapshot),
            status_check(snapshot),
            self.box_check(snapshot),
            self.keys_check(snapshot),
        ]
    }

    fn queue_check(&self, snapshot: Snapshot) -> Check {
        let check = |evidence| Check::holds(Subject::Queue, evidence);
        let next = self.queue.next(snapshot.agent.profile.as_deref());
        if self.paused().is_some() && next.is_none() {
            check("it is paused").fails(
                Reason::Paused,
                "waits until the queue is resumed",
                "look at the pane, then click Resume or run `cuebar resume PANE`",
            )
        } else if self.sent.as_ref().is_some_and(Sent::picker_is_closing) {
            check("a picker is being closed").fails(
                Reason::Dialog,
                "waits for the dialog to close",
                "answer or close it",
            )
        } else if let Some(held) = self.own_wait().filter(|_| next.is_none()) {
            check("its next cue waits for more than the agent").fails(
                held,
                "waits",
                "wait, or let it go on in the queue",
            )
        } else if snapshot.agent.background > 0
            && next.is_some_and(|place| self.queue.cues[place].payload == Payload::Restart)
        {
            check("a restart would end the agent's tasks").fails(
                Reason::Working,
                "waits for the background tasks to end",
                "wait, or end them",
            )
        } else {
            check("it runs")
        }
    }

    fn own_wait(&self) -> Option<Reason> {
        let waits = &self.queue.waits;
        let own = self
            .queue
            .lined_up()
            .next()
            .and_then(|(_, cue)| waits.first(cue));
        own.map(|wait| waits.describe(wait.1).0)
            .or(waits.limit_ends().map(|_| Reason::Limit))
    }

    /// A survey leaves the box its focus, so only a cue that could pass for an answer has to wait.
    fn would_answer_survey(&self, snapshot: Snapshot) -> bool {
        let next = self.queue.next(snapshot.agent.profile.as_deref());
        let payload = next
            .and_then(|place| self.queue.cues.get(place))
            .map(|cue| &cue.payload);
        let Some(Payload::Text(text)) = payload else {
            return false;
        };
        let text = text.trim();
        snapshot.agent.survey && (text.ends_with(char::is_numeric) || text.chars().count() == 1)
    }

    fn box_check(&self, snapshot: Snapshot) -> Check {
        let check = |evidence| Check::holds(Subject::Box, evidence);
        let unseen = match snapshot.agent.input {
            InputBox::Draft(Draft { unseen, .. }) => unseen,
            _ => self.typing.unseen(snapshot),
        };
        if let Some((evidence, detail, remedy)) = unseen.map(unseen_draft) {
            return check(evidence).fails(Reason::Draft, detail, remedy);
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
                UNRECOGNISED,
            ),
            InputBox::Empty if self.would_answer_survey(snapshot) => (
                "a survey could take the cue for its answer",
                Reason::Dialog,
                "waits until you answer or dismiss the survey",
                "answer or dismiss it in the pane",
            ),
            InputBox::Empty if snapshot.process.frame_open => (
                "a frame is being drawn",
                Reason::Working,
                "waits for the agent to draw",
                "wait",
            ),
            InputBox::Empty => return check("the box is empty and focused"),
        };
        check(evidence).fails(reason, detail, remedy)
    }

    fn keys_check(&self, snapshot: Snapshot) -> Check {
        let check = |evidence| Check::holds(Subject::Keys, evidence);
        let typing =
            |evidence, detail| check(evidence).fails(Reason::Typing, detail, "pause for a moment");
        match self.typing.settled_at(snapshot.now) {
            _ if snapshot.process.unread => check("input is unread").fails(
                Reason::Typing,
                "waits for the agent to read its input",
                "give the agent time; it is busy or stalled",
            ),
            _ if self.hold.is_on() => check("a delivery is under way").fails(
                Reason::Behind,
                "waits for the cue before it",
                "wait",
            ),
            None => check("the last key has drawn no output").fails(
                Reason::Typing,
                "waits for the agent to show your last key",
                "type a character in the agent's box and delete it",
            ),
            Some(at) if snapshot.now < at => Check {
                ready_at: Some(at),
                ..typing("a key was pressed just now", "waits while you type")
            },
            Some(_) => check("no key lately"),
        }
    }
}

/// Unlike a delivery, a check or a question to the person may rest on a guess.
pub(super) fn is_between_turns(snapshot: Snapshot, out: &mut super::ports::Outbox) -> bool {
    let agent = snapshot.agent;
    agent.status.waits()
        && snapshot.process.presence == Presence::Foreground
        && out.reached(agent.since + SETTLE, snapshot.now)
}

fn process_check(snapshot: Snapshot) -> Check {
    let check = |evidence| Check::holds(Subject::Process, evidence);
    let (evidence, detail, remedy) = match snapshot.process.presence {
        Presence::Foreground => return check("it has the terminal"),
        Presence::SettingUp => {
            return check("its setup comes first").fails(
                Reason::Starting,
                "waits for the worktree's setup",
                "wait",
            );
        }
        Presence::Background => (
            "another program has the terminal",
            "waits for the agent to come back",
            "leave that program",
        ),
        Presence::Stopped => (
            "it is suspended",
            "waits: the agent is suspended",
            "click Continue",
        ),
        Presence::Exited => (
            "it has exited",
            "waits: the agent has exited",
            "restart the pane",
        ),
    };
    check(evidence).fails(Reason::UnknownScreen, detail, remedy)
}

fn status_check(snapshot: Snapshot) -> Check {
    let agent = snapshot.agent;
    let check = |evidence| Check::holds(Subject::Status, evidence);
    let dialog =
        |evidence, detail| check(evidence).fails(Reason::Dialog, detail, "answer it in the pane");
    let settled = agent.since
        + if agent.turns.begun == 0 {
            SETTLE_AT_START
        } else {
            SETTLE
        };
    let starting = check("it has only just started").fails(
        Reason::Starting,
        "waits for the agent to start",
        "wait",
    );
    let working = check("a turn is under way").fails(
        Reason::Working,
        "waits for this turn to end",
        "wait, or interrupt the turn",
    );
    match agent.status {
        Status::Approval => dialog("it asks for an approval", "waits for your approval"),
        Status::Question => dialog("it asks a question", "waits for your answer"),
        _ if (agent.guessed || agent.status == Status::Starting)
            && agent.input == InputBox::Dialog =>
        {
            dialog(
                "it shows a dialog and reports nothing",
                "waits for the dialog to close",
            )
        }
        _ if agent.guessed => check("it reports nothing, so its status is a guess").fails(
            Reason::Guessed,
            "waits: the status is only a guess",
            "look at the pane and click Send now, or run the agent with --profile",
        ),
        Status::Working => working,
        status if !status.waits() => starting,
        _ if snapshot.now < settled => Check {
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

/// The bar shows only the detail, so each names its way out.
fn unseen_draft(unseen: Unseen) -> (&'static str, &'static str, &'static str) {
    match unseen {
        Unseen::Stashed => (
            "the agent says that a draft is stashed",
            "waits until your stashed draft is sent or cleared",
            "bring the draft back, then send or clear it",
        ),
        Unseen::Arriving => (
            "a paste or an editor's text is on its way",
            "waits for your paste",
            "wait for it, then send or clear it",
        ),
        Unseen::Attached => (
            "an attachment shows outside the box",
            "waits until your attachment is sent or removed",
            "send or remove the attachment",
        ),
        Unseen::LooksEmpty => (
            "the box holds spaces, or words that pass for its placeholder",
            "waits for a draft that looks empty: press End, and delete it",
            "press End in the agent, then send or clear the draft",
        ),
        Unseen::Vanished => (
            "a draft left the box on a key that is not known to send or delete it",
            "waits: is your draft put aside? If not, press End",
            "bring the draft back, or press End in the agent if it is gone",
        ),
    }
}
