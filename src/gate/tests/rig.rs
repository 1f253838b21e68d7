//! An agent that reads, draws and reports in separate steps, as real ones do.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use crate::agent::{
    Draft, Edit, EditBuffer, EndedTurn, InputBox, Observation, Payload, Profile, Profiles,
    PromptFate, Typed,
};
use crate::gate::{Gate, GateOutput, Process, ProcessPresence, Snapshot};
use crate::persist::Cue;
use crate::protocol::{
    Await, Clock, CueId, CueInfo, CueState, Outcome, Reason, Source, Status, Uptime,
};

pub const TICK: u64 = 10;
pub const TURN: u64 = 300;

thread_local! {
    static PROFILE: Arc<Profile> = Profiles::new(Vec::new(), &crate::system::OffLoop::without_loop()).find_by_name("claude").unwrap();
}

const EDIT_KEYS: [(Edit, &str); 6] = [
    (Edit::Left, "\x1b[D"),
    (Edit::Right, "\x1b[C"),
    (Edit::Home, "\x1b[H"),
    (Edit::End, "\x1b[F"),
    (Edit::Delete, "\x1b[3~"),
    (Edit::DeleteToHome, "\x15"),
];

pub fn edit(edit: Edit) -> Typed {
    let (_, bytes) = EDIT_KEYS.iter().find(|(known, _)| *known == edit).unwrap();
    Typed::Edit(edit, bytes.as_bytes().to_vec())
}

#[derive(Default)]
pub struct Agent {
    pub inbox: VecDeque<Vec<u8>>,
    pub draft: String,
    /// How many of the draft's bytes are behind the caret.
    pub after_caret: usize,
    pub dialog: bool,
    /// Milliseconds left of the turn.
    pub turn: u64,
    pub submitted: Vec<String>,
    pub answered: u32,
    pub reads: bool,
    pub draws: bool,
    pub ignores_enter: bool,
    pub ignores_paste: bool,
    /// The popup's chosen row, if it is not the command in the box.
    pub popup: Option<String>,
    pub dirty: bool,
    /// Whether it draws the text behind the caret in a hint's style.
    pub mutes_rest: bool,
}

pub struct Rig {
    pub gate: Gate,
    /// The check that the gate wants run.
    pub check: Option<crate::gate::CheckRequest>,
    pub agent: Agent,
    pub seen: Observation,
    pub process: Process,
    pub now: Uptime,
    began: Uptime,
    /// What the gate wrote.
    pub written: Vec<String>,
    pub receipts: Vec<CueInfo>,
    pub notices: Vec<String>,
    /// When the latest cue got its Enter, if it has.
    pub cue_entered: Option<Uptime>,
    cues: u64,
}

impl Rig {
    /// An agent that has waited at an empty box for a while.
    pub fn new() -> Self {
        let now = Uptime::default();
        let profile = PROFILE.with(Arc::clone);
        let seen = Observation {
            status: Status::Idle,
            input: InputBox::Empty,
            bracketed_paste: true,
            ..Observation::new(Some(profile), now)
        };
        Self {
            gate: Gate::default(),
            agent: Agent {
                reads: true,
                draws: true,
                ..Agent::default()
            },
            seen,
            process: Process {
                presence: ProcessPresence::Foreground,
                has_unread_input: false,
                output_count: 1,
                is_drawing_frame: false,
            },
            now: now + Duration::from_secs(5),
            began: now,
            written: Vec::new(),
            receipts: Vec::new(),
            notices: Vec::new(),
            check: None,
            cue_entered: None,
            cues: 0,
        }
    }

    pub fn of(profile: &str) -> Self {
        let mut rig = Self::new();
        rig.seen.profile = Profiles::new(Vec::new(), &crate::system::OffLoop::without_loop())
            .find_by_name(profile)
            .ok();
        rig
    }

    pub fn clock(&self) -> Clock {
        Clock {
            now: jiff::Timestamp::UNIX_EPOCH + self.now.since(self.began),
            ..Clock::default()
        }
    }

    pub fn queue(&mut self, payload: Payload) {
        self.queue_waiting(payload, Vec::new());
    }

    pub fn queue_waiting(&mut self, payload: Payload, waits: Vec<Await>) {
        self.cues += 1;
        self.gate
            .enqueue(
                vec![Cue {
                    waits,
                    ..Cue::new(CueId(self.cues), payload, Source::Click)
                }],
                false,
            )
            .unwrap();
        self.step();
    }

    pub fn cue(&mut self, text: &str) {
        self.queue(Payload::Text(text.into()));
    }

    pub fn key(&mut self, typed: Typed) {
        let bytes = match &typed {
            Typed::Text(text) => text.as_str(),
            Typed::Enter => "\r",
            Typed::Backspace => "\x7f",
            Typed::Edit(_, bytes) => str::from_utf8(bytes).unwrap(),
            Typed::Abort(_) => "\x1b",
            Typed::Recall => "\x1b[A",
            Typed::Rewrite | Typed::Fetch | Typed::Other | Typed::Passive => "\x1b[19~",
        };
        if self.gate.handle_input(
            &typed,
            Snapshot {
                agent: &self.seen,
                process: self.process,
                now: self.now,
            },
        ) {
            self.agent.inbox.push_back(bytes.into());
        }
        self.step();
    }

    /// Types at once, with no time for the agent in between.
    pub fn types(&mut self, text: &str) {
        text.chars().for_each(|c| {
            self.key(if c == '\r' {
                Typed::Enter
            } else {
                Typed::Text(c.into())
            })
        });
    }

    pub fn send_now(&mut self) -> bool {
        let sent = self.gate.send_now(Snapshot {
            agent: &self.seen,
            process: self.process,
            now: self.now,
        });
        self.step();
        sent.is_ok()
    }

    /// As in the server, the gate is stepped only on output, on input and at its own deadlines.
    pub fn run(&mut self, milliseconds: u64) {
        for _ in 0..milliseconds / TICK {
            self.now += Duration::from_millis(TICK);
            let outputs = self.process.output_count;
            self.act();
            let clock = self.clock();
            let (has_ended, _) = self.gate.update_clock(&clock, None);
            if has_ended
                || self.process.output_count != outputs
                || self.gate.deadline().is_some_and(|at| at <= self.now)
            {
                self.step();
            }
        }
    }

    pub fn step(&mut self) {
        self.process.has_unread_input = !self.agent.inbox.is_empty();
        let snapshot = Snapshot {
            agent: &self.seen,
            process: self.process,
            now: self.now,
        };
        self.gate.step(snapshot, &mut |bytes| {
            self.written.push(String::from_utf8(bytes.into()).unwrap());
            self.agent.inbox.push_back(bytes.into());
        });
        for out in self.gate.take_outputs() {
            match out {
                GateOutput::Reserve(cue) => {
                    self.gate.reservation_stored(cue);
                    self.step();
                }
                GateOutput::Cue(cue) if cue.state.is_final() => self.receipts.push(cue),
                GateOutput::Notice(notice) => self.notices.push(notice),
                GateOutput::Check(check) => self.check = check,
                GateOutput::Restart
                | GateOutput::Cue(_)
                | GateOutput::Enter(_)
                | GateOutput::Turn { .. } => {}
            }
        }
    }

    pub fn report(&mut self, status: Status) {
        self.seen.turns.begun += u64::from(status == Status::Working && self.seen.status.waits());
        if status == Status::Error {
            self.record_end(Outcome::Error, PromptFate::Accepted);
        } else if status.waits() && self.seen.turns.begun > self.seen.turns.ended {
            self.record_end(Outcome::Completed, PromptFate::Accepted);
        }
        (self.seen.status, self.seen.status_since) = (status, self.now);
        self.process.output_count += 1;
        self.step();
    }

    pub fn end_turn(&mut self, outcome: Outcome, prompt: PromptFate) {
        self.agent.turn = 0;
        self.record_end(outcome, prompt);
        self.report(Status::Idle);
    }

    fn record_end(&mut self, outcome: Outcome, prompt: PromptFate) {
        let turns = &mut self.seen.turns;
        turns.ended = turns.begun;
        turns.prompt_may_be_blocked = false;
        turns.last = Some(EndedTurn {
            number: turns.begun,
            outcome,
            prompted: true,
            prompt,
            cause: None,
            at: self.now,
        });
    }

    pub fn begin_turn(&mut self, milliseconds: u64) {
        self.agent.turn = milliseconds;
        self.report(Status::Working);
    }

    pub fn show(&mut self, change: impl FnOnce(&mut Agent)) {
        change(&mut self.agent);
        self.draw();
        self.step();
    }

    pub fn reason(&self) -> Option<Reason> {
        self.gate.list_cues().first().and_then(|cue| cue.reason)
    }

    pub fn states(&self) -> Vec<CueState> {
        self.receipts.iter().map(|cue| cue.state).collect()
    }

    pub fn enters(&self) -> usize {
        self.written
            .iter()
            .filter(|written| *written == "\r")
            .count()
    }

    fn act(&mut self) {
        let mut began = false;
        while let Some(bytes) = self.agent.inbox.pop_front_if(|_| self.agent.reads) {
            began |= self.agent.take(&String::from_utf8(bytes).unwrap());
        }
        if !self.agent.draws {
            return;
        }
        if self.agent.dirty {
            self.draw();
        }
        if self.agent.turn > 0 && !self.seen.status.asks() && !began {
            self.agent.turn = self.agent.turn.saturating_sub(TICK);
            match (self.agent.turn, self.seen.status) {
                (0, _) => self.report(Status::Done),
                (_, Status::Working) => {}
                _ => self.report(Status::Working),
            }
        }
    }

    fn draw(&mut self) {
        let agent = &mut self.agent;
        self.seen.input = match &agent.draft {
            _ if agent.dialog => InputBox::Dialog,
            draft if draft.is_empty() => InputBox::Empty,
            _ if agent.mutes_rest && agent.line().before_caret.is_empty() => InputBox::Empty,
            _ if agent.mutes_rest => InputBox::Draft(Draft {
                before_caret: agent.line().before_caret,
                ..Draft::default()
            }),
            _ => InputBox::Draft(Draft {
                before_caret: agent.line().before_caret,
                after_caret: agent.line().after_caret,
                ..Draft::default()
            }),
        };
        if agent.mutes_rest {
            self.seen.hint_text = agent.line().after_caret;
        }
        self.seen.selected_popup_commands = agent
            .popup
            .clone()
            .or(agent.draft.strip_prefix('/').map(str::to_owned))
            .into_iter()
            .collect();
        self.process.output_count += 1;
        agent.dirty = false;
    }
}

impl Agent {
    fn line(&self) -> EditBuffer {
        let (before, after) = self.draft.split_at(self.draft.len() - self.after_caret);
        EditBuffer {
            before_caret: before.into(),
            after_caret: after.into(),
        }
    }

    /// A key that changes nothing draws nothing.
    fn change(&mut self, change: impl FnOnce(&mut EditBuffer)) {
        let mut line = self.line();
        change(&mut line);
        self.dirty |= line != self.line();
        (self.draft, self.after_caret) = (line.text(), line.after_caret.len());
    }

    /// Returns whether a turn began.
    fn take(&mut self, input: &str) -> bool {
        if let Some((edit, _)) = EDIT_KEYS
            .iter()
            .find(|(_, bytes)| *bytes == input && !self.dialog)
        {
            self.change(|line| line.apply_edit(*edit));
            return false;
        }
        match input {
            "\r" if self.ignores_enter => return false,
            "\r" if self.dialog => (self.answered, self.dialog) = (self.answered + 1, false),
            "\r" if self.draft.is_empty() => return false,
            "\r" => {
                self.submitted.push(std::mem::take(&mut self.draft));
                self.after_caret = 0;
                self.dirty = true;
                match self.submitted.last().unwrap().as_str() {
                    "/model" => self.dialog = true,
                    "/plan" => {}
                    _ => self.turn = TURN,
                }
                return true;
            }
            "\x1b" => self.dialog = false,
            _ if self.dialog => {}
            "\x1b[A" => {
                self.draft = self.submitted.last().cloned().unwrap_or_default();
                self.after_caret = 0;
            }
            _ if input.starts_with('\x7f') => {
                self.change(|line| input.chars().for_each(|_| line.backspace()));
                return false;
            }
            _ if input.starts_with("\x1b[200~") && self.ignores_paste => return false,
            _ if input.starts_with("\x1b[200~") => {
                self.change(|line| line.insert(&input[6..input.len() - 6]))
            }
            _ if input.starts_with('\x1b') => return false,
            _ => self.change(|line| line.insert(input)),
        }
        self.dirty = true;
        false
    }
}
