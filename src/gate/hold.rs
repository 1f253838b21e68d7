//! Holds the person's input during a delivery, and gives it to the agent afterwards.

use std::collections::VecDeque;
use std::time::Duration;

use super::delivery::DeliveryResult;
use super::echo::EchoTracker;
use super::receipt::EnteredCue;
use super::{GateOutput, Outbox, Snapshot};
use crate::agent::{CueText, EditBuffer, InputBox, Typed};
use crate::protocol::{Status, Uptime};

/// How long input stays held after a command's receipt, in case the command opens a picker.
const PICKER_GRACE: Duration = Duration::from_millis(500);
/// The longest wait for a command's picker while the agent keeps using the CPU.
const BUSY_PICKER_TIMEOUT: Duration = Duration::from_secs(10);
/// How long the agent must leave the CPU idle before no picker is expected.
const CPU_IDLE_DELAY: Duration = Duration::from_millis(100);
/// A pause in typing this long ends the person's sentence. Releasing input earlier could send the rest of
/// the sentence to a picker.
const TYPING_PAUSE_BEFORE_RELEASE: Duration = Duration::from_secs(1);
/// How long after a delivery the person may not have noticed it.
const UNNOTICED_DELIVERY_GRACE: Duration = Duration::from_millis(1500);
/// The least delay between typed keys and a replayed Enter. An agent that reads keys in a burst takes them
/// for a paste, and an earlier Enter for a newline.
const MIN_ENTER_DELAY: Duration = Duration::from_millis(160);
/// How long to wait for an editing key to be drawn. At either end of the text it draws nothing.
const EDIT_ECHO_TIMEOUT: Duration = Duration::from_millis(250);
/// How long held input waits for an input box that can take it, before it is parked in the bar.
const REPLAY_TIMEOUT: Duration = Duration::from_millis(1500);

/// How long an agent may keep a prompt in its box after it has said that it took it.
const BOX_CLEAR_TIMEOUT: Duration = Duration::from_secs(5);
const ENTER_DROPPED_NOTICE: &str = "your Enter was dropped; check your text, then press it again";

/// What happens to the person's input at present.
#[derive(Default)]
enum HoldStage {
    /// Input goes straight to the agent.
    #[default]
    Off,
    /// A cue is being delivered, and input is held.
    Delivery,
    /// The delivery is over, and held input is written to the agent piece by piece.
    Replay {
        /// When a command was delivered, while it may still open a picker.
        command_at: Option<Uptime>,
        /// Since when the input box has been unable to take the next piece.
        stuck_since: Option<Uptime>,
    },
    /// Just after a cue. Input goes through, except an Up or an Enter that would act on the wrong text.
    GraceAfterCue { until: Uptime },
}

/// The last piece of the person's input that was written to the agent.
struct WrittenInput {
    input: Typed,
    echo: EchoTracker,
    /// Whether it went as keys and not as a paste.
    was_sent_as_keys: bool,
}

/// Buffers the person's input during a delivery, so that it cannot mix with the cue.
#[derive(Default)]
pub struct InputHold {
    stage: HoldStage,
    /// Input that has yet to be replayed, oldest first.
    held: VecDeque<Typed>,
    last_written: Option<WrittenInput>,
    /// Whether the person has typed text since their last Enter.
    mid_sentence: bool,
    /// When the person last typed text.
    last_text_at: Option<Uptime>,
    /// When the agent was last seen using the CPU.
    cpu_busy_at: Option<Uptime>,
    /// Whether a key of this sentence was dropped, so that it is not what the person meant to send.
    dropped_key_in_sentence: bool,
    /// Whether the delivery got as far as writing its Enter.
    cue_enter_was_written: bool,
    /// Whether the cue's text may still be in the box, or on its way there. Held input is then parked.
    cue_left_in_box: bool,
    /// While a delivered cue's text is still in the box, the deadline for it to leave. Replay waits
    /// meanwhile, so that no key joins that text.
    box_clear_deadline: Option<Uptime>,
    /// How many keys were discarded, for the notice to the person.
    dropped_keys: u32,
    /// Whether an Enter was discarded, which gets a notice of its own.
    dropped_enter: bool,
    /// Typed text that could not be replayed into the input box. The bar shows it.
    pub parked_text: String,
}

impl InputHold {
    /// Whether the person's input is being held.
    pub fn is_holding(&self) -> bool {
        matches!(self.stage, HoldStage::Delivery | HoldStage::Replay { .. })
    }

    /// Whether a command may still open a picker.
    pub fn awaits_picker(&self) -> bool {
        matches!(
            self.stage,
            HoldStage::Replay {
                command_at: Some(_),
                ..
            }
        )
    }

    /// Starts holding input for a delivery.
    pub fn begin(&mut self) {
        *self = Self {
            stage: HoldStage::Delivery,
            parked_text: std::mem::take(&mut self.parked_text),
            ..Self::default()
        };
    }

    /// Starts replaying the held input, because the delivery is over.
    pub fn release(&mut self, result: &DeliveryResult, snapshot: Snapshot) {
        let command = result.entered.as_deref().map(EnteredCue::is_command);
        (self.cue_enter_was_written, self.cue_left_in_box) =
            (command.is_some(), result.left_in_box);
        let lingers = |entered: &EnteredCue| entered.is_still_in_box(&snapshot.agent.input);
        self.box_clear_deadline = (!result.left_in_box
            && result.entered.as_deref().is_some_and(lingers))
        .then(|| snapshot.now + BOX_CLEAR_TIMEOUT);
        self.stage = HoldStage::Replay {
            command_at: (command == Some(true)).then_some(snapshot.now),
            stuck_since: None,
        };
    }

    /// Holds, drops or passes a piece of the person's input. Returns whether it may be written at once.
    pub fn filter_input(&mut self, typed: &Typed, snapshot: Snapshot, out: &mut Outbox) -> bool {
        match self.stage {
            HoldStage::GraceAfterCue { until } if snapshot.now < until => {
                return self.filter_after_cue(typed, snapshot, out);
            }
            HoldStage::Off | HoldStage::GraceAfterCue { .. } => return true,
            HoldStage::Delivery | HoldStage::Replay { .. } => {}
        }
        match (typed, self.held.back_mut()) {
            (Typed::Passive, _) => {}
            // An interrupt cannot wait.
            (Typed::Abort(_), _) => {
                self.interrupt();
                return true;
            }
            (Typed::Enter, _) if self.dropped_key_in_sentence => self.dropped_enter = true,
            (Typed::Text(more), Some(Typed::Text(text))) => text.push_str(more),
            (Typed::Backspace, Some(Typed::Text(text))) if !text.is_empty() => drop(text.pop()),
            (Typed::Text(_), _) => self.held.push_back(typed.clone()),
            (Typed::Enter | Typed::Backspace | Typed::Edit(..), _) if self.mid_sentence => {
                self.held.push_back(typed.clone())
            }
            _ => {
                self.dropped_keys += 1;
                self.dropped_key_in_sentence |= self.mid_sentence;
            }
        }
        self.track_sentence(typed, snapshot);
        false
    }

    /// Handles Esc or Ctrl+C: the held text is kept, but its Enters are removed so that it is not
    /// submitted.
    pub fn interrupt(&mut self) {
        self.dropped_enter |= self
            .held
            .pop_back_if(|piece| *piece == Typed::Enter)
            .is_some();
        for piece in self.held.iter_mut().filter(|piece| **piece == Typed::Enter) {
            (*piece, self.dropped_enter) = (Typed::Text("\n".into()), true);
        }
        self.dropped_key_in_sentence |= self.mid_sentence;
    }

    /// Tracks whether the person is in the middle of a sentence.
    fn track_sentence(&mut self, typed: &Typed, snapshot: Snapshot) {
        match typed {
            Typed::Text(_) => (self.mid_sentence, self.last_text_at) = (true, Some(snapshot.now)),
            Typed::Enter => self.mid_sentence = false,
            _ => {}
        }
    }

    /// Filters input just after a cue, which the person may not have noticed. Returns whether it passes.
    fn filter_after_cue(&mut self, typed: &Typed, snapshot: Snapshot, out: &mut Outbox) -> bool {
        // An agent that has no box during a turn gets these keys at its next prompt.
        let recalls_later = snapshot.agent.status == Status::Working
            && snapshot.agent.input == InputBox::Unrecognised
            && matches!(typed, Typed::Recall | Typed::Enter)
            && !self.mid_sentence;
        if !(snapshot.agent.input.is_focused() || recalls_later) || snapshot.agent.status.asks() {
            return true;
        }
        let passes = match typed {
            // From a draft's first row too, Up goes on into the history.
            Typed::Recall => {
                self.dropped_keys += 1;
                self.dropped_key_in_sentence |= self.mid_sentence;
                out.items.push(GateOutput::Notice(
                    "Up was dropped: just after a cue, it would have brought that cue back".into(),
                ));
                false
            }
            Typed::Enter if std::mem::take(&mut self.dropped_key_in_sentence) => {
                out.items
                    .push(GateOutput::Notice(ENTER_DROPPED_NOTICE.into()));
                self.dropped_keys = 0;
                false
            }
            Typed::Enter if self.mid_sentence && self.last_written.is_some() => {
                self.held.push_back(Typed::Enter);
                self.dropped_keys = 0;
                self.stage = HoldStage::Replay {
                    command_at: None,
                    stuck_since: None,
                };
                false
            }
            Typed::Enter => self.dropped_keys == 0,
            Typed::Text(_) | Typed::Backspace => {
                self.last_written = Some(WrittenInput {
                    input: typed.clone(),
                    echo: EchoTracker::start(snapshot),
                    was_sent_as_keys: true,
                });
                true
            }
            _ => true,
        };
        self.track_sentence(typed, snapshot);
        passes
    }

    /// Gives the agent the next piece of held input if it can take it, and returns that piece.
    pub fn step(&mut self, snapshot: Snapshot, out: &mut Outbox) -> Option<Typed> {
        let HoldStage::Replay {
            command_at,
            stuck_since,
        } = self.stage
        else {
            return None;
        };
        let (agent, now) = (snapshot.agent, snapshot.now);
        let typing_ends = self
            .last_text_at
            .map_or(now, |last| last + TYPING_PAUSE_BEFORE_RELEASE);
        if let Some(last_written) = &mut self.last_written {
            last_written.echo.observe(snapshot, out);
        }
        self.box_clear_deadline.take_if(|end| {
            !matches!(agent.input, InputBox::Draft(_)) || out.is_due_else_schedule_wake(*end, now)
        });
        if self.box_clear_deadline.is_some() {
            return None;
        }
        if agent.is_using_cpu {
            self.cpu_busy_at = Some(now);
        }
        if command_at.is_some_and(|at| {
            !out.is_due_else_schedule_wake(typing_ends.max(at + PICKER_GRACE), now)
        }) {
            return None;
        }
        if command_at.is_some_and(|at| self.may_open_picker(at, snapshot)) {
            out.is_due_else_schedule_wake(now + super::POLL_INTERVAL, now);
            return None;
        }
        self.held
            .retain(|piece| *piece != Typed::Text(String::new()));
        let no_box = agent.status.asks() || !agent.input.is_focused();
        if self.held.is_empty()
            && (!no_box || out.is_due_else_schedule_wake(typing_ends, now))
            && self.agent_consumed_last_input()
        {
            self.finish(now, out);
            return None;
        }
        if self.cue_left_in_box {
            if out.is_due_else_schedule_wake(typing_ends, now) {
                self.park_held_text(out);
                self.finish(now, out);
            }
            return None;
        }
        if snapshot.process.is_stalled() || self.held.is_empty() {
            self.stage = HoldStage::Replay {
                command_at: None,
                stuck_since: None,
            };
            return None;
        }
        if no_box || !snapshot.process.is_screen_current() || !self.box_is_ready(snapshot, out) {
            let since = stuck_since.unwrap_or(now);
            self.stage = HoldStage::Replay {
                command_at: None,
                stuck_since: Some(since),
            };
            let hopeless = agent.status.asks() || agent.input == InputBox::Dialog;
            // The wait to be sure of an echo is cuebar's own, and does not count against the agent.
            let echo_known_at =
                (self.last_written.as_ref()).and_then(|it| it.echo.ambiguous_until());
            let gives_up_at = if hopeless {
                since
            } else {
                since.max(echo_known_at.unwrap_or(since)) + REPLAY_TIMEOUT
            };
            if out.is_due_else_schedule_wake(typing_ends.max(gives_up_at), now) {
                self.park_held_text(out);
                self.finish(now, out);
            }
            return None;
        }
        let piece = self.held.pop_front()?;
        match &piece {
            Typed::Text(text) => out.paste(text),
            Typed::Enter => out.write(agent.submit_key().unwrap_or_default()),
            // On an empty box the arrows open other views, or accept a suggestion.
            Typed::Edit(..) if agent.input == InputBox::Empty => {
                self.dropped_keys += 1;
                out.is_due_else_schedule_wake(now + super::POLL_INTERVAL, now);
                return None;
            }
            Typed::Edit(_, bytes) => out.write(bytes.clone()),
            _ => out.write(vec![0x7f]),
        }
        let edits = matches!(piece, Typed::Backspace | Typed::Edit(..));
        let raw = edits
            && self
                .last_written
                .as_ref()
                .is_some_and(|last_written| last_written.was_sent_as_keys);
        self.last_written = Some(WrittenInput {
            input: piece.clone(),
            echo: EchoTracker::start(snapshot),
            was_sent_as_keys: raw,
        });
        self.stage = HoldStage::Replay {
            command_at: None,
            stuck_since: None,
        };
        out.is_due_else_schedule_wake(now + super::POLL_INTERVAL, now);
        Some(piece)
    }

    /// Whether the agent is still computing after a command, and so may yet open a picker.
    fn may_open_picker(&self, command_at: Uptime, snapshot: Snapshot) -> bool {
        let (agent, now) = (snapshot.agent, snapshot.now);
        self.cpu_busy_at.is_some_and(|at| now < at + CPU_IDLE_DELAY)
            && now < command_at + BUSY_PICKER_TIMEOUT
            && agent.status.waits()
            && agent.input.is_focused()
    }

    /// Whether the agent has consumed the last replayed piece. Until then a new key could join a submitted
    /// prompt, or overtake a paste.
    fn agent_consumed_last_input(&self) -> bool {
        self.last_written
            .as_ref()
            .is_none_or(|last_written| match last_written.input {
                Typed::Enter => last_written.echo.read_at.is_some(),
                Typed::Text(_) if !last_written.was_sent_as_keys => {
                    last_written.echo.drawn_at.is_some()
                }
                _ => true,
            })
    }

    /// Whether the box can take the next piece: it shows all earlier pieces, and none of the cue.
    fn box_is_ready(&mut self, snapshot: Snapshot, out: &mut Outbox) -> bool {
        let (input, profile) = (&snapshot.agent.input, snapshot.agent.profile.as_deref());
        let Some(last_written) = self
            .last_written
            .as_mut()
            .filter(|last_written| last_written.input != Typed::Enter)
        else {
            return *input == InputBox::Empty;
        };
        let edits = matches!(last_written.input, Typed::Backspace | Typed::Edit(..));
        let undrawn = last_written.echo.read_at.filter(|read| {
            edits && out.is_due_else_schedule_wake(*read + EDIT_ECHO_TIMEOUT, snapshot.now)
        });
        let Some(drawn) = last_written.echo.drawn_at.or(undrawn) else {
            return false;
        };
        let text = CueText::from_user_text(
            if let Typed::Text(text) = &last_written.input {
                text
            } else {
                ""
            },
            profile,
        );
        if self.held.front() != Some(&Typed::Enter) {
            return true;
        }
        if last_written.was_sent_as_keys {
            return out.is_due_else_schedule_wake(
                drawn + text.min_enter_delay().max(MIN_ENTER_DELAY),
                snapshot.now,
            );
        }
        text.is_at_end_of_draft(input)
            && last_written
                .echo
                .enter_delay_passed(text.min_enter_delay(), snapshot, out)
    }

    /// Ends the hold at once and parks any held text, as when the agent has exited.
    pub fn abandon(&mut self, out: &mut Outbox) {
        self.park_held_text(out);
        self.stage = HoldStage::Off;
    }

    /// Moves the held input, as plain text, to the bar.
    fn park_held_text(&mut self, out: &mut Outbox) {
        let before = self.parked_text.len();
        let mut line = EditBuffer::default();
        for piece in self.held.drain(..) {
            match piece {
                Typed::Text(text) => line.insert(&text),
                Typed::Enter if line.is_empty() => self.dropped_enter = true,
                _ if line.is_empty() => self.dropped_keys += 1,
                Typed::Enter => self.parked_text += &(std::mem::take(&mut line).text() + "\n"),
                Typed::Edit(edit, _) => line.apply_edit(edit),
                _ => line.backspace(),
            }
        }
        self.parked_text += &line.text();
        if self.parked_text.len() > before {
            out.items.push(GateOutput::Notice(
                "what you typed meanwhile is kept in the bar".into(),
            ));
        }
    }

    /// Ends the replay, and tells the person about any dropped keys.
    fn finish(&mut self, now: Uptime, out: &mut Outbox) {
        self.dropped_key_in_sentence = false;
        match std::mem::take(&mut self.dropped_keys) {
            _ if std::mem::take(&mut self.dropped_enter) => out
                .items
                .push(GateOutput::Notice(ENTER_DROPPED_NOTICE.into())),
            0 => {}
            1 => out.items.push(GateOutput::Notice(
                "a key that you pressed during the delivery was dropped".into(),
            )),
            count => out.items.push(GateOutput::Notice(format!(
                "{count} keys that you pressed during the delivery were dropped"
            ))),
        }
        self.stage = if self.cue_enter_was_written {
            HoldStage::GraceAfterCue {
                until: now + UNNOTICED_DELIVERY_GRACE,
            }
        } else {
            HoldStage::Off
        };
    }
}
