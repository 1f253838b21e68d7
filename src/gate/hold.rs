//! Holds the person's input during a delivery, and gives it to the agent afterwards.

use std::collections::VecDeque;
use std::time::Duration;

use super::delivery::Ending;
use super::echo::Echo;
use super::receipt::Entered;
use super::{Out, Outbox, Snapshot};
use crate::agent::{CueText, InputBox, Line, Typed};
use crate::protocol::{Status, Uptime};

/// A command may still open a picker this long after its receipt.
const AFTER_COMMAND: Duration = Duration::from_millis(500);
/// Or this long, if the agent never rests for `RESTED`.
const AFTER_SLOW_COMMAND: Duration = Duration::from_secs(10);
const RESTED: Duration = Duration::from_millis(100);
/// The pause that ends a person's sentence. Before it, the rest would answer the picker.
const PAUSE: Duration = Duration::from_secs(1);
/// How long after a delivery the person may not have noticed it.
const UNNOTICED: Duration = Duration::from_millis(1500);
/// An agent that reads keys in a burst takes them for a paste, and an Enter this soon after for a newline.
const BURST: Duration = Duration::from_millis(160);
/// An editing key draws nothing at either end of the text, so it counts as taken after this long.
const UNDRAWN: Duration = Duration::from_millis(250);
/// How long held input waits for a box that can take it.
const PATIENCE: Duration = Duration::from_millis(1500);

/// How long an agent may keep a prompt in its box after it has said that it took it.
const LINGERING: Duration = Duration::from_secs(5);
const ENTER_DROPPED: &str = "your Enter was dropped; check your text, then press it again";

#[derive(Default)]
enum Stage {
    #[default]
    Off,
    Delivery,
    Replay {
        command_at: Option<Uptime>,
        stuck_since: Option<Uptime>,
    },
    /// Keys go through, but for two that would misfire.
    Unnoticed {
        until: Uptime,
    },
}

/// The last of the person's input that reached the agent.
struct Given {
    what: Typed,
    echo: Echo,
    /// Whether it went as keys and not as a paste.
    raw: bool,
}

#[derive(Default)]
pub struct Hold {
    stage: Stage,
    held: VecDeque<Typed>,
    given: Option<Given>,
    /// Whether the person has typed text since their last Enter.
    mid_sentence: bool,
    last_text: Option<Uptime>,
    computed_at: Option<Uptime>,
    /// Whether a key of this sentence was dropped, so that it is not what the person meant to send.
    spoiled: bool,
    after_enter: bool,
    /// The cue may be in the box although the screen does not show it yet.
    cue_left: bool,
    /// The cue is delivered and still in the box, where a key could join it.
    lingers_until: Option<Uptime>,
    dropped: u32,
    dropped_enter: bool,
    /// Text that no box could take. It stays in the bar.
    pub parked: String,
}

impl Hold {
    pub fn is_on(&self) -> bool {
        matches!(self.stage, Stage::Delivery | Stage::Replay { .. })
    }

    /// Whether a command may still open a picker.
    pub fn awaits_picker(&self) -> bool {
        matches!(
            self.stage,
            Stage::Replay {
                command_at: Some(_),
                ..
            }
        )
    }

    pub fn begin(&mut self) {
        *self = Self {
            stage: Stage::Delivery,
            parked: std::mem::take(&mut self.parked),
            ..Self::default()
        };
    }

    /// The delivery is over.
    pub fn release(&mut self, ending: &Ending, snapshot: Snapshot) {
        let command = ending.entered.as_deref().map(Entered::is_command);
        (self.after_enter, self.cue_left) = (command.is_some(), ending.left);
        let lingers = |entered: &Entered| entered.is_still_in(&snapshot.agent.input);
        self.lingers_until = (!ending.left && ending.entered.as_deref().is_some_and(lingers))
            .then(|| snapshot.now + LINGERING);
        self.stage = Stage::Replay {
            command_at: (command == Some(true)).then_some(snapshot.now),
            stuck_since: None,
        };
    }

    /// Returns whether the input may be written now.
    pub fn take(&mut self, typed: &Typed, snapshot: Snapshot, out: &mut Outbox) -> bool {
        match self.stage {
            Stage::Unnoticed { until } if snapshot.now < until => {
                return self.guard(typed, snapshot, out);
            }
            Stage::Off | Stage::Unnoticed { .. } => return true,
            Stage::Delivery | Stage::Replay { .. } => {}
        }
        match (typed, self.held.back_mut()) {
            (Typed::Passive, _) => {}
            // An interrupt cannot wait.
            (Typed::Abort(_), _) => {
                self.interrupt();
                return true;
            }
            (Typed::Enter, _) if self.spoiled => self.dropped_enter = true,
            (Typed::Text(more), Some(Typed::Text(text))) => text.push_str(more),
            (Typed::Backspace, Some(Typed::Text(text))) if !text.is_empty() => drop(text.pop()),
            (Typed::Text(_), _) => self.held.push_back(typed.clone()),
            (Typed::Enter | Typed::Backspace | Typed::Edit(..), _) if self.mid_sentence => {
                self.held.push_back(typed.clone())
            }
            _ => {
                self.dropped += 1;
                self.spoiled |= self.mid_sentence;
            }
        }
        self.note(typed, snapshot);
        false
    }

    /// What was typed before an Esc or a Ctrl+C stays held, and is no longer submitted.
    pub fn interrupt(&mut self) {
        self.dropped_enter |= self
            .held
            .pop_back_if(|piece| *piece == Typed::Enter)
            .is_some();
        for piece in self.held.iter_mut().filter(|piece| **piece == Typed::Enter) {
            (*piece, self.dropped_enter) = (Typed::Text("\n".into()), true);
        }
        self.spoiled |= self.mid_sentence;
    }

    fn note(&mut self, typed: &Typed, snapshot: Snapshot) {
        match typed {
            Typed::Text(_) => (self.mid_sentence, self.last_text) = (true, Some(snapshot.now)),
            Typed::Enter => self.mid_sentence = false,
            _ => {}
        }
    }

    fn guard(&mut self, typed: &Typed, snapshot: Snapshot, out: &mut Outbox) -> bool {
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
                self.dropped += 1;
                self.spoiled |= self.mid_sentence;
                out.items.push(Out::Notice(
                    "Up was dropped: just after a cue, it would have brought that cue back".into(),
                ));
                false
            }
            Typed::Enter if std::mem::take(&mut self.spoiled) => {
                out.items.push(Out::Notice(ENTER_DROPPED.into()));
                self.dropped = 0;
                false
            }
            Typed::Enter if self.mid_sentence && self.given.is_some() => {
                self.held.push_back(Typed::Enter);
                self.dropped = 0;
                self.stage = Stage::Replay {
                    command_at: None,
                    stuck_since: None,
                };
                false
            }
            Typed::Enter => self.dropped == 0,
            Typed::Text(_) | Typed::Backspace => {
                self.given = Some(Given {
                    what: typed.clone(),
                    echo: Echo::of_write(snapshot),
                    raw: true,
                });
                true
            }
            _ => true,
        };
        self.note(typed, snapshot);
        passes
    }

    /// Gives the agent the next piece of held input if it can take it, and returns that piece.
    pub fn step(&mut self, snapshot: Snapshot, out: &mut Outbox) -> Option<Typed> {
        let Stage::Replay {
            command_at,
            stuck_since,
        } = self.stage
        else {
            return None;
        };
        let (agent, now) = (snapshot.agent, snapshot.now);
        let typing_ends = self.last_text.map_or(now, |last| last + PAUSE);
        if let Some(given) = &mut self.given {
            given.echo.observe(snapshot, out);
        }
        self.lingers_until
            .take_if(|end| !matches!(agent.input, InputBox::Draft(_)) || out.reached(*end, now));
        if self.lingers_until.is_some() {
            return None;
        }
        if agent.computing {
            self.computed_at = Some(now);
        }
        if command_at.is_some_and(|at| !out.reached(typing_ends.max(at + AFTER_COMMAND), now)) {
            return None;
        }
        if command_at.is_some_and(|at| self.may_open_picker(at, snapshot)) {
            out.reached(now + super::RECHECK, now);
            return None;
        }
        self.held
            .retain(|piece| *piece != Typed::Text(String::new()));
        let no_box = agent.status.asks() || !agent.input.is_focused();
        if self.held.is_empty()
            && (!no_box || out.reached(typing_ends, now))
            && self.last_piece_is_taken()
        {
            self.finish(now, out);
            return None;
        }
        if self.cue_left {
            if out.reached(typing_ends, now) {
                self.park(out);
                self.finish(now, out);
            }
            return None;
        }
        if snapshot.process.stalled() || self.held.is_empty() {
            self.stage = Stage::Replay {
                command_at: None,
                stuck_since: None,
            };
            return None;
        }
        if no_box || !snapshot.process.in_step() || !self.box_is_ready(snapshot, out) {
            let since = stuck_since.unwrap_or(now);
            self.stage = Stage::Replay {
                command_at: None,
                stuck_since: Some(since),
            };
            let hopeless = agent.status.asks() || agent.input == InputBox::Dialog;
            if out.reached(
                typing_ends.max(if hopeless { since } else { since + PATIENCE }),
                now,
            ) {
                self.park(out);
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
                self.dropped += 1;
                out.reached(now + super::RECHECK, now);
                return None;
            }
            Typed::Edit(_, bytes) => out.write(bytes.clone()),
            _ => out.write(vec![0x7f]),
        }
        let edits = matches!(piece, Typed::Backspace | Typed::Edit(..));
        let raw = edits && self.given.as_ref().is_some_and(|given| given.raw);
        self.given = Some(Given {
            what: piece.clone(),
            echo: Echo::of_write(snapshot),
            raw,
        });
        self.stage = Stage::Replay {
            command_at: None,
            stuck_since: None,
        };
        out.reached(now + super::RECHECK, now);
        Some(piece)
    }

    fn may_open_picker(&self, command_at: Uptime, snapshot: Snapshot) -> bool {
        let (agent, now) = (snapshot.agent, snapshot.now);
        self.computed_at.is_some_and(|at| now < at + RESTED)
            && now < command_at + AFTER_SLOW_COMMAND
            && agent.status.waits()
            && agent.input.is_focused()
    }

    /// A key that is read together with an Enter can join that prompt, and one that is read with a
    /// paste can overtake it.
    fn last_piece_is_taken(&self) -> bool {
        self.given.as_ref().is_none_or(|given| match given.what {
            Typed::Enter => given.echo.read.is_some(),
            Typed::Text(_) if !given.raw => given.echo.drawn.is_some(),
            _ => true,
        })
    }

    /// Whether the box shows all that it was given, and none of the cue.
    fn box_is_ready(&mut self, snapshot: Snapshot, out: &mut Outbox) -> bool {
        let (input, profile) = (&snapshot.agent.input, snapshot.agent.profile.as_deref());
        let Some(given) = self
            .given
            .as_mut()
            .filter(|given| given.what != Typed::Enter)
        else {
            return *input == InputBox::Empty;
        };
        let edits = matches!(given.what, Typed::Backspace | Typed::Edit(..));
        let undrawn = given
            .echo
            .read
            .filter(|read| edits && out.reached(*read + UNDRAWN, snapshot.now));
        let Some(drawn) = given.echo.drawn.or(undrawn) else {
            return false;
        };
        let text = CueText::typed(
            if let Typed::Text(text) = &given.what {
                text
            } else {
                ""
            },
            profile,
        );
        if self.held.front() != Some(&Typed::Enter) {
            return true;
        }
        if given.raw {
            return out.reached(drawn + text.least_delay().max(BURST), snapshot.now);
        }
        text.ends(input) && given.echo.has_rested(text.least_delay(), snapshot, out)
    }

    /// Ends the hold with whatever it still has, as when the agent has gone.
    pub fn give_up(&mut self, out: &mut Outbox) {
        self.park(out);
        self.stage = Stage::Off;
    }

    fn park(&mut self, out: &mut Outbox) {
        let before = self.parked.len();
        let mut line = Line::default();
        for piece in self.held.drain(..) {
            match piece {
                Typed::Text(text) => line.insert(&text),
                Typed::Enter if line.is_empty() => self.dropped_enter = true,
                _ if line.is_empty() => self.dropped += 1,
                Typed::Enter => self.parked += &(std::mem::take(&mut line).text() + "\n"),
                Typed::Edit(edit, _) => line.edit(edit),
                _ => line.backspace(),
            }
        }
        self.parked += &line.text();
        if self.parked.len() > before {
            out.items.push(Out::Notice(
                "what you typed meanwhile is kept in the bar".into(),
            ));
        }
    }

    fn finish(&mut self, now: Uptime, out: &mut Outbox) {
        self.spoiled = false;
        match std::mem::take(&mut self.dropped) {
            _ if std::mem::take(&mut self.dropped_enter) => {
                out.items.push(Out::Notice(ENTER_DROPPED.into()))
            }
            0 => {}
            1 => out.items.push(Out::Notice(
                "a key that you pressed during the delivery was dropped".into(),
            )),
            count => out.items.push(Out::Notice(format!(
                "{count} keys that you pressed during the delivery were dropped"
            ))),
        }
        self.stage = if self.after_enter {
            Stage::Unnoticed {
                until: now + UNNOTICED,
            }
        } else {
            Stage::Off
        };
    }
}
