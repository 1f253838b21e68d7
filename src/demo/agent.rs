//! The demo agent's state machine, driven by keys and time. It does no I/O, and queues effects for
//! its caller to perform.

use std::collections::VecDeque;
use std::time::Instant;

use serde_json::json;

use super::draft::DemoDraft;
use super::guide::GuideProgress;
use super::keys::DemoKey;
use super::script::{
    COMMANDS, CONTEXT_WINDOW_TOKENS, DemoDialog, DemoTurn, HELP, MODELS, TurnEnding,
};
use super::tour::Tour;
use crate::key::Code;

/// The most entries kept in the conversation, and in the prompt history.
const MAX_HISTORY_ENTRIES: usize = 200;
/// The length that a message in the conversation is truncated to.
const MAX_MESSAGE_CHARS: usize = 2000;
/// How many tokens fill one percent of the context window.
const TOKENS_PER_PERCENT: u64 = CONTEXT_WINDOW_TOKENS / 100;

/// A side effect that the demo agent asks its main loop to perform.
#[derive(Debug, PartialEq)]
pub enum AgentEffect {
    /// Send a status report (OSC 7501) with these fields.
    Report(String),
    /// Append this entry to the log file, if there is one.
    Log(serde_json::Value),
    /// Run this action of `shop.sh`, which edits or commits in the sample repository.
    RunShopScript(&'static str),
    /// Suspend the process, as for Ctrl+Z.
    Suspend,
    Exit,
    /// Exit with an error, because the user declined to trust the folder.
    ExitUntrusted,
}

/// The state of the scripted agent.
#[derive(Default)]
pub struct DemoAgent {
    pub draft: DemoDraft,
    /// The open dialog, and the index of its highlighted choice.
    pub dialog: Option<(DemoDialog, usize)>,
    /// The index of the highlighted row in the list of slash command completions.
    pub completion_row: usize,
    /// The messages shown, oldest first, each as a speaker and a text.
    pub conversation: VecDeque<(&'static str, String)>,
    pub model: &'static str,
    /// Whether plan mode is on. It changes only the footer.
    pub planning: bool,
    /// How many pretend background tasks have been started. They never finish.
    pub background_tasks: usize,
    pub progress: GuideProgress,
    /// The `cuebar demo` tour that this agent plays in, if any.
    pub tour: Option<Tour>,
    /// The effects that the main loop has yet to perform, in order.
    pub effects: Vec<AgentEffect>,
    /// How many tokens of the pretend context window are in use.
    context_tokens: u64,
    reply_count: usize,
    /// The turn in progress, and the time at which it ends.
    turn: Option<(DemoTurn, Instant)>,
    /// The prompts that were submitted and have not started, oldest first.
    pending_prompts: VecDeque<String>,
    /// The submitted prompts, oldest first, which the Up key recalls.
    history: Vec<String>,
    /// How many entries back in `history` the recalled prompt is, or 0 if none is recalled.
    history_depth: usize,
}

impl DemoAgent {
    pub fn new(ask_for_trust: bool) -> Self {
        let mut agent = Self {
            model: MODELS[0],
            context_tokens: 78 * TOKENS_PER_PERCENT,
            ..Self::default()
        };
        if ask_for_trust {
            agent.open_dialog(DemoDialog::Trust);
        } else {
            agent.report_status("idle");
        }
        agent
    }

    /// Sets the tour that this agent plays in. There it starts with a low context use, so that the
    /// meter does not invite a click.
    pub fn set_tour(&mut self, tour: Option<Tour>) {
        if tour.is_some() {
            self.context_tokens = 23 * TOKENS_PER_PERCENT;
        }
        self.tour = tour;
    }

    /// Returns how full the context window is, from 0 to 100.
    pub fn context_percent(&self) -> u64 {
        (self.context_tokens / TOKENS_PER_PERCENT).min(100)
    }

    pub fn is_working(&self) -> bool {
        self.deadline().is_some()
    }

    /// Returns when the current turn ends, or `None` if there is no turn or a dialog is open.
    pub fn deadline(&self) -> Option<Instant> {
        if self.dialog.is_some() {
            return None;
        }
        self.turn.as_ref().map(|(_, end)| *end)
    }

    /// Returns the name and description of each slash command that starts with the draft, if the
    /// draft starts with `/`.
    pub fn completions(&self) -> Vec<(&'static str, &'static str)> {
        let (before, after) = self.draft.displayed_text();
        let word = before + &after;
        let fits = |name: &str| word.starts_with('/') && name.starts_with(&word);
        COMMANDS
            .iter()
            .copied()
            .filter(|(name, _)| fits(name))
            .collect()
    }

    /// Handles one key press or paste.
    pub fn press(&mut self, key: DemoKey, now: Instant) {
        match (key, self.dialog) {
            (DemoKey::Ctrl('z'), _) => self.effects.push(AgentEffect::Suspend),
            (key, Some((dialog, row))) => self.press_in_dialog(&key, dialog, row, now),
            (key, None) => self.press_in_box(key),
        }
        self.advance(now);
    }

    /// Ends the current turn if its time is up, and starts any pending prompts.
    pub fn advance(&mut self, now: Instant) {
        if self.deadline().is_some_and(|end| end <= now) {
            self.end_turn();
        }
        while self.turn.is_none() && self.dialog.is_none() {
            let Some(text) = self.pending_prompts.pop_front() else {
                break;
            };
            self.add_message("you", &text);
            if let Some(turn) = self.run_prompt(&text) {
                self.begin_turn(turn, now);
            }
        }
    }

    /// Clears the reported status, and asks the main loop to exit.
    pub fn exit(&mut self) {
        self.report_status("clear");
        self.effects.push(AgentEffect::Exit);
    }

    /// Handles a key while the input box has the focus.
    fn press_in_box(&mut self, key: DemoKey) {
        let popup = self.completions();
        let chosen = popup.get(self.completion_row).map(|(name, _)| *name);
        let row = std::mem::take(&mut self.completion_row);
        match (key, chosen) {
            (DemoKey::Plain(Code::Enter), _) => {
                self.submit(chosen.map_or_else(|| self.draft.text(), String::from))
            }
            (DemoKey::Plain(Code::Tab), Some(name)) => self.draft = DemoDraft::with_text(name),
            (DemoKey::Plain(Code::Up), Some(_)) if self.history_depth == 0 => {
                self.completion_row = row.saturating_sub(1)
            }
            (DemoKey::Plain(Code::Down), Some(_)) if self.history_depth == 0 => {
                self.completion_row = (row + 1) % popup.len()
            }
            (DemoKey::Plain(Code::Up), _) if self.draft.is_empty() || self.history_depth > 0 => {
                self.recall_history(self.history_depth + 1);
            }
            (DemoKey::Plain(Code::Down), _) if self.history_depth > 0 => {
                self.recall_history(self.history_depth - 1)
            }
            (DemoKey::BackTab, _) => self.planning = false,
            (DemoKey::Plain(Code::Esc) | DemoKey::Ctrl('c'), _) if self.turn.is_some() => {
                self.interrupt()
            }
            // The tour cannot go on without its panes.
            (DemoKey::Ctrl('c' | 'd'), _) if self.draft.is_empty() && self.tour.is_none() => {
                self.exit()
            }
            (DemoKey::Ctrl('c'), _) => self.recall_history(0),
            (key, _) => {
                self.history_depth = 0;
                self.draft.edit(key);
            }
        }
    }

    /// Replaces the draft with the prompt from `steps_back` submissions ago. 0 empties the draft.
    fn recall_history(&mut self, steps_back: usize) {
        self.history_depth = steps_back.min(self.history.len());
        let entry = self.history.get(self.history.len() - self.history_depth);
        self.draft = DemoDraft::with_text(entry.map_or("", String::as_str));
    }

    /// Logs a prompt, queues it and empties the draft. A blank prompt is ignored.
    fn submit(&mut self, text: String) {
        if text.trim().is_empty() {
            return;
        }
        self.effects
            .push(AgentEffect::Log(json!({ "prompt": text })));
        self.history.push(text.clone());
        self.history
            .drain(..self.history.len().saturating_sub(MAX_HISTORY_ENTRIES));
        self.pending_prompts.push_back(text);
        self.recall_history(0);
    }

    /// Runs an instant slash command, or else returns the turn that `text` should start.
    fn run_prompt(&mut self, text: &str) -> Option<DemoTurn> {
        match text.split(char::is_whitespace).next().unwrap_or_default() {
            "/compact" => return Some(DemoTurn::plain(text.to_owned(), TurnEnding::Compact)),
            "/review" => {
                self.progress.reviewed_after_prompt |= self.progress.prompted;
                return Some(DemoTurn::from_keywords(text));
            }
            "/model" => self.open_dialog(DemoDialog::ModelPicker),
            "/plan" => self.planning = true,
            "/help" => self.add_message("demo", HELP),
            "/exit" => self.exit(),
            "/context" => self.add_message(
                "demo",
                &format!("{} of {CONTEXT_WINDOW_TOKENS} tokens", self.context_tokens),
            ),
            "/clear" => {
                self.conversation.clear();
                self.context_tokens = 0;
                self.report_status("idle");
            }
            name if name.starts_with('/') => {
                self.add_message("demo", &format!("Unknown command: {name}"))
            }
            _ => {
                self.progress.prompted = true;
                let scripted = self.tour.as_ref().and_then(|tour| tour.scripted_turn(text));
                return Some(scripted.unwrap_or_else(|| DemoTurn::from_keywords(text)));
            }
        }
        None
    }

    fn begin_turn(&mut self, turn: DemoTurn, now: Instant) {
        let end = now + turn.duration;
        self.turn = Some((turn, end));
        self.report_status("working");
    }

    /// Performs the current turn's ending. A turn that ends in a dialog stays current until the
    /// dialog is answered.
    fn end_turn(&mut self) {
        let Some((turn, end)) = self.turn.take() else {
            return;
        };
        let reply = match turn.ending {
            TurnEnding::Ask(dialog) => {
                self.turn = Some((turn, end));
                return self.open_dialog(dialog);
            }
            TurnEnding::Fail => {
                self.add_message("demo", "Error: the turn failed, as you asked.");
                self.effects
                    .push(AgentEffect::Log(json!({ "outcome": "error" })));
                return self.report_status("error");
            }
            TurnEnding::UsageLimit => {
                self.add_message("demo", "You have reached your usage limit, as you asked.");
                let resets = jiff::Timestamp::now().as_second() + 3600;
                self.effects.push(AgentEffect::Log(
                    json!({ "outcome": "limit", "resets": resets }),
                ));
                return self.report_status("error");
            }
            TurnEnding::Compact => {
                self.context_tokens = self.context_tokens.min(12 * TOKENS_PER_PERCENT);
                self.progress.compacted = true;
                "The conversation is shorter now.".to_owned()
            }
            TurnEnding::Edit { action, reply } => {
                self.effects.push(AgentEffect::RunShopScript(action));
                reply.to_owned()
            }
            TurnEnding::Reply => {
                self.context_tokens = turn
                    .tokens
                    .unwrap_or(self.context_tokens.saturating_add(TOKENS_PER_PERCENT));
                self.reply_count += 1;
                format!(
                    "Reply number {}. You said: {}",
                    self.reply_count, turn.prompt
                )
            }
        };
        if turn.background {
            self.background_tasks += 1;
            let fields = format!("state=working:id=task-{}", self.background_tasks);
            self.effects.push(AgentEffect::Report(fields));
        }
        self.add_message("demo", &reply);
        self.effects.push(AgentEffect::Log(
            json!({ "reply": reply, "outcome": "completed" }),
        ));
        self.report_status("done");
    }

    fn interrupt(&mut self) {
        self.turn = None;
        self.add_message("demo", "Interrupted.");
        self.effects
            .push(AgentEffect::Log(json!({ "outcome": "interrupted" })));
        self.report_status("idle");
    }

    fn open_dialog(&mut self, dialog: DemoDialog) {
        self.dialog = Some((dialog, 0));
        if let Some(state) = dialog.status() {
            self.report_status(state);
        }
    }

    fn press_in_dialog(&mut self, key: &DemoKey, dialog: DemoDialog, row: usize, now: Instant) {
        let choices = dialog.choices();
        match key {
            DemoKey::Plain(Code::Up) => self.dialog = Some((dialog, row.saturating_sub(1))),
            DemoKey::Plain(Code::Down) => {
                self.dialog = Some((dialog, (row + 1).min(choices.len() - 1)))
            }
            DemoKey::Plain(Code::Enter) => {
                self.answer_dialog(dialog, choices.get(row).copied(), now)
            }
            DemoKey::Plain(Code::Esc) | DemoKey::Ctrl('c') => self.answer_dialog(dialog, None, now),
            DemoKey::Plain(Code::Char(digit @ '1'..='9')) => {
                if let Some(choice) = choices.get(*digit as usize - '1' as usize) {
                    self.answer_dialog(dialog, Some(choice), now);
                }
            }
            _ => {}
        }
    }

    /// Closes a dialog and acts on `choice`, which is `None` if the dialog was cancelled.
    fn answer_dialog(&mut self, dialog: DemoDialog, choice: Option<&'static str>, now: Instant) {
        self.dialog = None;
        self.progress.approval_answered |= dialog == DemoDialog::Approval;
        self.effects.push(AgentEffect::Log(
            json!({ "answered": dialog.name(), "choice": choice }),
        ));
        match (dialog, choice.filter(|choice| *choice != "No")) {
            (DemoDialog::ModelPicker, model) => self.model = model.unwrap_or(self.model),
            (DemoDialog::Trust, Some(_)) => self.report_status("idle"),
            (DemoDialog::Trust, None) => self.effects.push(AgentEffect::ExitUntrusted),
            (_, None) => self.interrupt(),
            (_, Some(_)) => {
                if let Some((turn, _)) = self.turn.take() {
                    self.begin_turn(DemoTurn::plain(turn.prompt, TurnEnding::Reply), now);
                }
            }
        }
    }

    fn add_message(&mut self, speaker: &'static str, text: &str) {
        self.conversation
            .push_back((speaker, text.chars().take(MAX_MESSAGE_CHARS).collect()));
        if self.conversation.len() > MAX_HISTORY_ENTRIES {
            self.conversation.pop_front();
        }
    }

    /// Queues a status report (OSC 7501) with the given `state` field.
    fn report_status(&mut self, state: &str) {
        self.effects.push(AgentEffect::Report(format!(
            "state={state}:app=cuebar-demo"
        )));
    }
}
