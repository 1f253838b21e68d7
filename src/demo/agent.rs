//! How the demo agent reacts to keys and to time. It does no I/O: it lists effects.

use std::collections::VecDeque;
use std::time::Instant;

use serde_json::json;

use super::draft::Draft;
use super::guide::Progress;
use super::keys::Key;
use super::script::{COMMANDS, Dialog, Ending, HELP, MODELS, Turn, WINDOW_TOKENS};
use super::shop::{CHORES, Part};
use crate::key::Code;

const KEPT_ENTRIES: usize = 200;
const SHOWN_CHARACTERS: usize = 2000;
const PERCENT: u64 = WINDOW_TOKENS / 100;

#[derive(Debug, PartialEq)]
pub enum Effect {
    /// The fields of an OSC 7501 report.
    Report(String),
    Log(serde_json::Value),
    Work(&'static str),
    Suspend,
    Exit,
    Distrust,
}

#[derive(Default)]
pub struct Agent {
    pub draft: Draft,
    /// The open dialog and its chosen row.
    pub dialog: Option<(Dialog, usize)>,
    pub popup_row: usize,
    /// Who spoke, and what they said.
    pub conversation: VecDeque<(&'static str, String)>,
    pub model: &'static str,
    pub planning: bool,
    pub background_tasks: usize,
    pub progress: Progress,
    pub part: Option<Part>,
    pub effects: Vec<Effect>,
    tokens: u64,
    replies: usize,
    turn: Option<(Turn, Instant)>,
    /// What was submitted during a turn.
    waiting: VecDeque<String>,
    history: Vec<String>,
    /// How far back Up has gone.
    recalled: usize,
}

impl Agent {
    pub fn new(ask_for_trust: bool) -> Self {
        let mut agent = Self {
            model: MODELS[0],
            tokens: 78 * PERCENT,
            ..Self::default()
        };
        if ask_for_trust {
            agent.open(Dialog::Trust);
        } else {
            agent.report("idle");
        }
        agent
    }

    /// The others start with room, so that only the tour's meter asks for a click.
    pub fn play(&mut self, part: Option<Part>) {
        self.part = part;
        if matches!(part, Some(Part::Docs | Part::Tax)) {
            self.tokens = 23 * PERCENT;
        }
    }

    pub fn context_percent(&self) -> u64 {
        (self.tokens / PERCENT).min(100)
    }

    pub fn is_working(&self) -> bool {
        self.deadline().is_some()
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.turn
            .as_ref()
            .filter(|_| self.dialog.is_none())
            .map(|(_, end)| *end)
    }

    /// The commands that a bare `/word` in the box could mean.
    pub fn popup(&self) -> Vec<(&'static str, &'static str)> {
        let (before, after) = self.draft.shown();
        let word = before + &after;
        let fits = |name: &str| word.starts_with('/') && name.starts_with(&word);
        COMMANDS
            .iter()
            .copied()
            .filter(|(name, _)| fits(name))
            .collect()
    }

    pub fn press(&mut self, key: Key, now: Instant) {
        match (key, self.dialog) {
            (Key::Ctrl('z'), _) => self.effects.push(Effect::Suspend),
            (key, Some((dialog, row))) => self.press_in_dialog(&key, dialog, row, now),
            (key, None) => self.press_in_box(key),
        }
        self.advance(now);
    }

    /// Ends the turn if its time is up, and starts on whatever was submitted.
    pub fn advance(&mut self, now: Instant) {
        if self.deadline().is_some_and(|end| end <= now) {
            self.end_turn();
        }
        while self.turn.is_none() && self.dialog.is_none() {
            let Some(text) = self.waiting.pop_front() else {
                break;
            };
            self.say("you", &text);
            if let Some(turn) = self.obey(&text) {
                self.begin(turn, now);
            }
        }
    }

    pub fn exit(&mut self) {
        self.report("clear");
        self.effects.push(Effect::Exit);
    }

    fn press_in_box(&mut self, key: Key) {
        let popup = self.popup();
        let chosen = popup.get(self.popup_row).map(|(name, _)| *name);
        let row = std::mem::take(&mut self.popup_row);
        match (key, chosen) {
            (Key::Plain(Code::Enter), _) => {
                self.submit(chosen.map_or_else(|| self.draft.text(), String::from))
            }
            (Key::Plain(Code::Tab), Some(name)) => self.draft = Draft::holding(name),
            (Key::Plain(Code::Up), Some(_)) if self.recalled == 0 => {
                self.popup_row = row.saturating_sub(1)
            }
            (Key::Plain(Code::Down), Some(_)) if self.recalled == 0 => {
                self.popup_row = (row + 1) % popup.len()
            }
            (Key::Plain(Code::Up), _) if self.draft.is_empty() || self.recalled > 0 => {
                self.recall(self.recalled + 1);
            }
            (Key::Plain(Code::Down), _) if self.recalled > 0 => self.recall(self.recalled - 1),
            (Key::BackTab, _) => self.planning = false,
            (Key::Plain(Code::Esc) | Key::Ctrl('c'), _) if self.turn.is_some() => self.interrupt(),
            (Key::Ctrl('c' | 'd'), _) if self.draft.is_empty() => self.exit(),
            (Key::Ctrl('c'), _) => self.recall(0),
            (key, _) => {
                self.recalled = 0;
                self.draft.edit(key);
            }
        }
    }

    fn recall(&mut self, steps_back: usize) {
        self.recalled = steps_back.min(self.history.len());
        let entry = self.history.get(self.history.len() - self.recalled);
        self.draft = Draft::holding(entry.map_or("", String::as_str));
    }

    fn submit(&mut self, text: String) {
        if text.trim().is_empty() {
            return;
        }
        self.effects.push(Effect::Log(json!({ "prompt": text })));
        self.history.push(text.clone());
        self.history
            .drain(..self.history.len().saturating_sub(KEPT_ENTRIES));
        self.waiting.push_back(text);
        self.recall(0);
    }

    /// Carries out a command at once, or returns the turn that the text needs.
    fn obey(&mut self, text: &str) -> Option<Turn> {
        match text.split(char::is_whitespace).next().unwrap_or_default() {
            "/compact" => return Some(Turn::plain(text.to_owned(), Ending::Compact)),
            "/review" => return Some(Turn::steered_by(text)),
            "/model" => self.open(Dialog::Picker),
            "/plan" => self.planning = true,
            "/help" => self.say("demo", HELP),
            "/exit" => self.exit(),
            "/context" => self.say(
                "demo",
                &format!("{} of {WINDOW_TOKENS} tokens", self.tokens),
            ),
            "/clear" => {
                self.conversation.clear();
                self.tokens = 0;
                self.report("idle");
            }
            name if name.starts_with('/') => self.say("demo", &format!("Unknown command: {name}")),
            _ => {
                self.progress.prompted = true;
                return Some(Turn::steered_by(text));
            }
        }
        None
    }

    fn begin(&mut self, turn: Turn, now: Instant) {
        let end = now + turn.length;
        self.turn = Some((turn, end));
        self.report("working");
    }

    fn end_turn(&mut self) {
        let Some((turn, end)) = self.turn.take() else {
            return;
        };
        let reply = match turn.ending {
            Ending::Ask(dialog) => {
                self.turn = Some((turn, end));
                return self.open(dialog);
            }
            Ending::Fail => {
                self.say("demo", "Error: the turn failed, as you asked.");
                self.effects
                    .push(Effect::Log(json!({ "outcome": "error" })));
                return self.report("error");
            }
            Ending::Limit => {
                self.say("demo", "You have reached your usage limit, as you asked.");
                let resets = jiff::Timestamp::now().as_second() + 3600;
                self.effects
                    .push(Effect::Log(json!({ "outcome": "limit", "resets": resets })));
                return self.report("error");
            }
            Ending::Compact => {
                self.tokens = self.tokens.min(12 * PERCENT);
                self.progress.compacted = true;
                "The conversation is shorter now.".to_owned()
            }
            Ending::Reply
                if self.part == Some(Part::Tax)
                    && let Some(place) = CHORES
                        .iter()
                        .position(|chore| turn.prompt.starts_with(chore.0)) =>
            {
                self.effects.push(Effect::Work(CHORES[place].1));
                self.progress.chores = place + 1;
                CHORES[place].2.to_owned()
            }
            Ending::Reply => {
                self.tokens = turn.tokens.unwrap_or(self.tokens.saturating_add(PERCENT));
                self.replies += 1;
                format!("Reply number {}. You said: {}", self.replies, turn.prompt)
            }
        };
        if turn.background {
            self.background_tasks += 1;
            let fields = format!("state=working:id=task-{}", self.background_tasks);
            self.effects.push(Effect::Report(fields));
        }
        self.say("demo", &reply);
        self.effects.push(Effect::Log(
            json!({ "reply": reply, "outcome": "completed" }),
        ));
        self.report("done");
    }

    fn interrupt(&mut self) {
        self.turn = None;
        self.say("demo", "Interrupted.");
        self.effects
            .push(Effect::Log(json!({ "outcome": "interrupted" })));
        self.report("idle");
    }

    fn open(&mut self, dialog: Dialog) {
        self.dialog = Some((dialog, 0));
        if let Some(state) = dialog.report() {
            self.report(state);
        }
    }

    fn press_in_dialog(&mut self, key: &Key, dialog: Dialog, row: usize, now: Instant) {
        let choices = dialog.choices();
        match key {
            Key::Plain(Code::Up) => self.dialog = Some((dialog, row.saturating_sub(1))),
            Key::Plain(Code::Down) => {
                self.dialog = Some((dialog, (row + 1).min(choices.len() - 1)))
            }
            Key::Plain(Code::Enter) => self.answer(dialog, choices.get(row).copied(), now),
            Key::Plain(Code::Esc) | Key::Ctrl('c') => self.answer(dialog, None, now),
            Key::Plain(Code::Char(digit @ '1'..='9')) => {
                if let Some(choice) = choices.get(*digit as usize - '1' as usize) {
                    self.answer(dialog, Some(choice), now);
                }
            }
            _ => {}
        }
    }

    fn answer(&mut self, dialog: Dialog, choice: Option<&'static str>, now: Instant) {
        self.dialog = None;
        self.progress.approval_answered |= dialog == Dialog::Approval;
        self.effects.push(Effect::Log(
            json!({ "answered": dialog.name(), "choice": choice }),
        ));
        match (dialog, choice.filter(|choice| *choice != "No")) {
            (Dialog::Picker, model) => self.model = model.unwrap_or(self.model),
            (Dialog::Trust, Some(_)) => self.report("idle"),
            (Dialog::Trust, None) => self.effects.push(Effect::Distrust),
            (_, None) => self.interrupt(),
            (_, Some(_)) => {
                if let Some((turn, _)) = self.turn.take() {
                    self.begin(Turn::plain(turn.prompt, Ending::Reply), now);
                }
            }
        }
    }

    fn say(&mut self, speaker: &'static str, text: &str) {
        self.conversation
            .push_back((speaker, text.chars().take(SHOWN_CHARACTERS).collect()));
        if self.conversation.len() > KEPT_ENTRIES {
            self.conversation.pop_front();
        }
    }

    fn report(&mut self, state: &str) {
        self.effects
            .push(Effect::Report(format!("state={state}:app=cuebar-demo")));
    }
}
