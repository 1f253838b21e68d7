//! Reconstructs the person's draft from their keys. Text that was typed, and neither submitted nor deleted,
//! is still a draft even when the input box looks empty.

use crate::agent::{Edit, HiddenDraft, InputBox, Line, Observation, StopKey, Typed};
use crate::persist::handover::{DraftHandover, LastKey};
use crate::protocol::Uptime;

/// A model of the input box's contents, built from the person's keys and corrected from the screen.
#[derive(Default)]
pub struct DraftTracker {
    /// The text that the box is believed to hold.
    line: Line,
    /// The kind of the last key, which affects what an empty-looking box means.
    last: LastKey,
    /// The hint that the empty box showed before the first of these keys.
    hint_before: Option<String>,
    /// Whether a key has filled the box with text that `line` does not have yet.
    is_incomplete: bool,
}

impl DraftTracker {
    pub fn export(&self, fetch_since: Option<Uptime>, last_typed: Option<Uptime>) -> DraftHandover {
        DraftHandover {
            before_caret: self.line.before_caret.clone(),
            after_caret: self.line.after_caret.clone(),
            last_key: self.last,
            hint_before: self.hint_before.clone(),
            is_incomplete: self.is_incomplete,
            fetch_since,
            last_typed,
        }
    }

    pub fn import(draft: DraftHandover) -> Self {
        Self {
            line: Line {
                before_caret: draft.before_caret,
                after_caret: draft.after_caret,
            },
            last: draft.last_key,
            hint_before: draft.hint_before,
            is_incomplete: draft.is_incomplete,
        }
    }
    /// Applies a key that reaches the agent to the modelled draft.
    pub fn track_key(&mut self, typed: &Typed, agent: &Observation) {
        let last = std::mem::take(&mut self.last);
        if !agent.input.is_focused() || agent.status.asks() {
            return;
        }
        if agent.input == InputBox::Empty {
            self.hint_before.get_or_insert_with(|| agent.hint.clone());
        }
        match typed {
            Typed::Text(text) => self.line.insert(text),
            Typed::Backspace => self.line.backspace(),
            Typed::Edit(Edit::End, _) => {
                self.line.edit(Edit::End);
                self.last = LastKey::End;
            }
            Typed::Edit(edit, _) => self.line.edit(*edit),
            // Agents do not submit blanks, and some keep them.
            Typed::Enter if self.is_blank() && !self.is_incomplete => {}
            Typed::Abort(StopKey::Esc) if !matches!(last, LastKey::Escape) => {
                self.last = LastKey::Escape
            }
            Typed::Enter | Typed::Abort(_) => {
                self.line = Line::default();
                self.is_incomplete = false;
            }
            Typed::Recall if !self.line.is_empty() => self.line.edit(Edit::Home),
            Typed::Recall | Typed::Rewrite | Typed::Fetch => {
                if !self.is_blank() {
                    self.line = Line::default();
                }
                self.is_incomplete = true;
            }
            Typed::Other => {
                let turns_begun = agent.turns.begun;
                self.last = LastKey::Unknown { turns_begun };
            }
            Typed::Passive => self.last = last,
        }
    }

    /// Corrects the model from the screen, where that is conclusive. Every key must have been drawn.
    pub fn reconcile(&mut self, agent: &Observation) {
        match &agent.input {
            InputBox::Empty if self.unseen(agent).is_none() => *self = Self::default(),
            InputBox::Draft(draft) => {
                let shown = Line {
                    before_caret: draft.before_caret.clone(),
                    after_caret: draft.after_caret.clone(),
                };
                // The screen does not show the spaces after the caret, which the keys do.
                if shown.before_caret.is_empty() && !shown.ink().eq(self.line.ink()) {
                    // Words that nobody typed, behind the caret, may be an overlay's.
                    self.line = Line::default();
                } else if self.line.is_empty() || !shown.ink().eq(self.line.ink()) {
                    self.line = shown;
                }
                self.last = LastKey::Understood;
                self.is_incomplete = false;
            }
            _ => {}
        }
    }

    /// The draft that an agent has although its box looks empty.
    pub fn unseen(&self, agent: &Observation) -> Option<HiddenDraft> {
        if agent.input != InputBox::Empty {
            return None;
        }
        if self.shows_own_text(agent) {
            return Some(HiddenDraft::LooksEmpty);
        }
        if self.line.is_empty() {
            return None;
        }
        let can_hide = self.is_blank() || starts_like_placeholder(&self.line.text(), agent);
        match self.last {
            LastKey::Unknown { .. } if can_hide => Some(HiddenDraft::LooksEmpty),
            LastKey::Unknown { turns_begun } if turns_begun == agent.turns.begun => {
                Some(HiddenDraft::Vanished)
            }
            _ if can_hide && self.line.before_caret.is_empty() => Some(HiddenDraft::LooksEmpty),
            _ => None,
        }
    }

    /// Replaces the model with text that looked like a placeholder hint but proved to be a draft.
    pub fn add_hidden(&mut self, words: &str) {
        *self = Self::default();
        self.line.after_caret = words.to_owned();
    }

    /// Whether the apparent placeholder hint is really the person's text. Agents draw some text, such as a
    /// mention or a paste's chip, in the hint's style.
    fn shows_own_text(&self, agent: &Observation) -> bool {
        let hint = without_spaces(&agent.hint);
        if hint.is_empty() || matches!(self.last, LastKey::End) {
            return false;
        }
        let has_changed = self
            .hint_before
            .as_ref()
            .is_some_and(|before| *before != agent.hint);
        let may_hold_text = self.is_incomplete || !self.is_blank();
        has_changed && may_hold_text || without_spaces(&self.line.text()).contains(&hint)
    }

    pub fn text(&self) -> String {
        self.line.text()
    }

    fn is_blank(&self) -> bool {
        self.line.ink().next().is_none()
    }
}

pub fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

/// Whether `text` starts like the profile's placeholder, so that the screen could be misread as empty.
fn starts_like_placeholder(text: &str, agent: &Observation) -> bool {
    let profile = agent.profile.as_ref();
    profile
        .and_then(|profile| profile.input_box.placeholder.as_ref())
        .is_some_and(|words| words.prefix_len(text.trim_start()) > Some(0))
}
