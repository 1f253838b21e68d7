//! One cue's transaction: paste, see it in the box, one Enter, a receipt. Or take it back.

use std::time::Duration;

use super::echo::Echo;
use super::ledger::without_spaces;
use super::mode::ModeSwitch;
use super::receipt::Entered;
use super::{Out, Outbox, Snapshot};
use crate::agent::{CueText, Draft, InputBox, Observation, Payload, Unseen};
use crate::persist::handover::BeforeEnter;
use crate::protocol::{CueId, CueState, Status};

/// These run only while the agent has read its input and is not suspended.
const SHOW: Duration = Duration::from_secs(5);
const ATTACH: Duration = Duration::from_secs(60);
const PER_KIB: Duration = Duration::from_millis(30);
/// With Send now on an unknown screen, the pause that stands in for seeing the text.
const BLIND_PAUSE: Duration = Duration::from_millis(300);
const MAX_BACKSPACES: usize = 20_000;

pub fn for_length(text: &CueText) -> Duration {
    PER_KIB * u32::try_from(text.paste.len() / 1024).unwrap_or(0)
}

pub struct Ending {
    /// `Queued` if it was taken back and is to be tried again.
    pub state: CueState,
    pub detail: String,
    pub entered: Option<Box<Entered>>,
    /// The text may be in the box, or still on its way there.
    pub left: bool,
}

impl Ending {
    pub fn new(state: CueState, detail: impl Into<String>) -> Self {
        Self {
            state,
            detail: detail.into(),
            entered: None,
            left: false,
        }
    }

    fn left_in_box(self) -> Self {
        let detail = format!(
            "{}; it was not submitted, and its text may still be in the box",
            self.detail
        );
        Self {
            left: true,
            ..Self::new(CueState::Failed, detail)
        }
    }
}

pub enum Delivery {
    Pasted(Pasted),
    Entered(Box<Entered>, Echo),
    TakingBack(Clearing),
    Mode(ModeSwitch),
}

pub struct Pasted {
    text: CueText,
    echo: Echo,
    /// Send now waives the report and, on an unknown screen, the sight of the text.
    forced: bool,
    blind: bool,
    aborts: Vec<String>,
    /// Why its text is to be taken back, and the cue queued again.
    put_off: Option<String>,
    /// The hint that the box showed before the paste.
    hint_before: String,
}

impl Delivery {
    pub fn begin(
        payload: &Payload,
        forced: bool,
        snapshot: Snapshot,
        out: &mut Outbox,
    ) -> Result<Self, Ending> {
        let (agent, echo) = (snapshot.agent, Echo::of_write(snapshot));
        let text = match payload {
            Payload::PlanKey { key, on } => {
                return ModeSwitch::begin(key, *on, snapshot, out)
                    .map(Self::Mode)
                    .map_err(|(state, detail)| Ending::new(state, detail));
            }
            Payload::Restart | Payload::End(_) => {
                return Err(Ending::new(CueState::Failed, "it has nothing to write"));
            }
            Payload::Text(text) => CueText::new(text, agent.profile.as_deref())
                .map_err(|why| Ending::new(CueState::Failed, why))?,
        };
        if agent.submit_key().is_none() {
            let why = "the agent's settings bind no key that cuebar can press to submit a prompt";
            return Err(Ending::new(CueState::Failed, why));
        }
        if agent.bracketed_paste {
            out.paste(&text.paste);
        } else if text.paste.contains(['\n', '\t']) || text.paste.len() > 1000 {
            let why = "this program does not take pastes, so it can be sent only one line of up to 1,000 bytes, without tabs";
            return Err(Ending::new(CueState::Failed, why));
        } else {
            out.write(text.paste.clone().into_bytes());
        }
        let blind = agent.input != InputBox::Empty;
        Ok(Self::Pasted(Pasted {
            text,
            echo,
            forced,
            blind,
            aborts: Vec::new(),
            put_off: None,
            hint_before: agent.hint.clone(),
        }))
    }

    /// Asks for no Enter to be written. Returns false if it is too late for that.
    pub fn abort(&mut self, why: &str) -> bool {
        match self {
            Self::Pasted(pasted) => pasted.aborts.push(why.into()),
            Self::TakingBack(Clearing { ending, .. }) if ending.state == CueState::Queued => {
                *ending = Ending::new(CueState::Cancelled, why)
            }
            _ => return false,
        }
        true
    }

    pub fn state_after_exit(&self, agent: &Observation) -> CueState {
        match self {
            Self::Entered(entered, _) if entered.text.exits || entered.receipt(agent).is_some() => {
                CueState::Delivered
            }
            Self::Entered(..) | Self::Mode(_) => CueState::Unconfirmed,
            Self::Pasted(_) | Self::TakingBack(..) => CueState::Failed,
        }
    }

    pub fn step(&mut self, id: CueId, snapshot: Snapshot, out: &mut Outbox) -> Option<Ending> {
        let (agent, now) = (snapshot.agent, snapshot.now);
        match self {
            Self::Pasted(pasted) => match pasted.step(snapshot, out)? {
                Next::Enter => {
                    out.items.push(Out::Enter(id));
                    out.write(agent.submit_key().unwrap_or_default());
                    let (text, forced, blind) = (pasted.text.clone(), pasted.forced, pasted.blind);
                    let before = BeforeEnter {
                        turns_begun: agent.turns.begun,
                        prompts_taken: agent.prompts_taken,
                        rejections: agent.rejections.clone(),
                    };
                    *self = Self::Entered(
                        Box::new(Entered::new(text, before, forced, blind)),
                        Echo::of_write(snapshot),
                    );
                }
                Next::TakeBack(ending) => {
                    match Clearing::begin(&pasted.text, ending, snapshot, out) {
                        Ok(clearing) => *self = Self::TakingBack(clearing),
                        Err(ending) => return Some(ending),
                    }
                }
                Next::End(ending) => return Some(ending),
            },
            Self::Entered(entered, echo) => {
                echo.observe(snapshot, out);
                let (state, detail) = entered.step(echo, snapshot, out)?;
                return Some(Ending {
                    entered: Some(entered.clone()),
                    ..Ending::new(state, detail)
                });
            }
            Self::TakingBack(clearing) => return clearing.step(snapshot, out),
            Self::Mode(switch) => {
                if let Some((state, detail)) = switch.step(snapshot, out) {
                    return Some(Ending::new(state, detail));
                }
            }
        }
        out.reached(now + super::RECHECK, now);
        None
    }
}

/// Takes a cue's text out of a box that holds nothing else.
pub struct Clearing {
    ending: Ending,
    echo: Echo,
}

impl Clearing {
    pub fn begin(
        text: &CueText,
        ending: Ending,
        snapshot: Snapshot,
        out: &mut Outbox,
    ) -> Result<Self, Ending> {
        let count = text.backspaces(&snapshot.agent.input);
        if count > MAX_BACKSPACES {
            return Err(ending.left_in_box());
        }
        out.write(vec![0x7f; count]);
        out.reached(snapshot.now + super::RECHECK, snapshot.now);
        Ok(Self {
            ending,
            echo: Echo::of_write(snapshot),
        })
    }

    pub fn step(&mut self, snapshot: Snapshot, out: &mut Outbox) -> Option<Ending> {
        self.echo.observe(snapshot, out);
        let read = self.echo.read?;
        let ending = Ending::new(self.ending.state, &self.ending.detail);
        if snapshot.agent.input == InputBox::Empty {
            return Some(ending);
        }
        out.reached(read + SHOW, snapshot.now)
            .then(|| ending.left_in_box())
    }
}

enum Next {
    Enter,
    TakeBack(Ending),
    End(Ending),
}

impl Pasted {
    /// Has its text taken back, so that the cue is queued again.
    pub fn put_off(&mut self, why: &str) {
        self.put_off = Some(why.to_owned());
    }

    /// The words that passed for a hint, if they still follow the pasted text. A real hint goes away
    /// once the box has text, so these are a draft.
    pub fn hidden_draft(&self, agent: &Observation) -> Option<String> {
        let (before, now) = (
            without_spaces(&self.hint_before),
            without_spaces(&agent.hint),
        );
        // The paste may have pushed their end out of view.
        let have_stayed = !now.is_empty() && before.starts_with(&now);
        (have_stayed && self.text.fills(&agent.input)).then(|| self.hint_before.clone())
    }

    fn step(&mut self, snapshot: Snapshot, out: &mut Outbox) -> Option<Next> {
        let (agent, now) = (snapshot.agent, snapshot.now);
        self.echo.observe(snapshot, out);
        let aborted = self
            .aborts
            .first()
            .map(|why| Ending::new(CueState::Cancelled, why));
        // The second abort is the way out when the agent never draws.
        if self.aborts.len() > 1 && self.echo.drawn.is_none() {
            return aborted.map(|ending| Next::End(ending.left_in_box()));
        }
        let dialog = agent.status.asks() || agent.input == InputBox::Dialog;
        let interrupted = || Ending::new(CueState::Failed, "a dialog opened before its Enter");
        if self.blind {
            let glued = matches!(agent.input, InputBox::Draft(_)) && !self.text.fills(&agent.input);
            let paused =
                out.reached(self.echo.read? + BLIND_PAUSE, now) && snapshot.process.in_step();
            return paused.then(|| {
                aborted
                    .or_else(|| dialog.then(interrupted))
                    .or_else(|| {
                        glued.then(|| Ending::new(CueState::Failed, "the box holds a draft"))
                    })
                    .map_or(Next::Enter, |ending| Next::End(ending.left_in_box()))
            });
        }
        let drawn = self.echo.drawn?;
        if dialog {
            return Some(Next::End(interrupted().left_in_box()));
        }
        let is_attaching = matches!(
            agent.input,
            InputBox::Draft(Draft {
                unseen: Some(Unseen::Arriving),
                ..
            })
        );
        let patience = if is_attaching { ATTACH } else { SHOW };
        let overdue = out.reached(drawn + patience + for_length(&self.text), now);
        if !snapshot.process.in_step() || !self.text.fills(&agent.input) {
            let unseen = || Ending::new(CueState::Failed, "the box did not show its text");
            let ending = aborted.unwrap_or_else(unseen);
            return overdue.then(|| {
                Next::End(if agent.input == InputBox::Empty {
                    ending
                } else {
                    ending.left_in_box()
                })
            });
        }
        if let Some(ending) = aborted {
            Some(Next::TakeBack(ending))
        } else if let Some(why) = &self.put_off {
            Some(Next::TakeBack(Ending::new(CueState::Queued, why)))
        } else if agent.status == Status::Working && !agent.guessed {
            Some(Next::TakeBack(Ending::new(
                CueState::Queued,
                "a turn began by itself",
            )))
        } else if !self.forced && (agent.guessed || !agent.status.waits()) {
            Some(Next::TakeBack(Ending::new(
                CueState::Failed,
                "the agent stopped reporting that it waits",
            )))
        } else if !self.text.is_chosen(&agent.chosen) {
            let why =
                "the agent's popup did not offer this command, so Enter would have run another";
            overdue.then(|| Next::TakeBack(Ending::new(CueState::Failed, why)))
        } else {
            self.echo
                .has_rested(self.text.least_delay(), snapshot, out)
                .then_some(Next::Enter)
        }
    }
}
