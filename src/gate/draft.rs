//! Reconstructs the person's draft from their keys. Text that was typed, and neither submitted nor deleted,
//! is still a draft even when the input box looks empty.

use crate::agent::{
    Edit, EditBuffer, HiddenDraft, InputBox, Observation, StopKey, Typed, without_spaces,
};
use crate::persist::handover::{DraftHandover, LastKey};
use crate::protocol::Uptime;

/// A model of the input box's contents, built from the person's keys and corrected from the screen.
#[derive(Default)]
pub struct DraftTracker {
    /// The text that the box is believed to hold.
    buffer: EditBuffer,
    /// The kind of the last key, which affects what an empty-looking box means.
    last_key: LastKey,
    /// The hint that the empty box showed before the first of these keys.
    hint_before_typing: Option<String>,
    /// Whether a key has filled the box with text that `buffer` does not have yet.
    is_incomplete: bool,
}

impl DraftTracker {
    pub fn export(&self, fetch_since: Option<Uptime>, last_typed: Option<Uptime>) -> DraftHandover {
        DraftHandover {
            before_caret: self.buffer.before_caret.clone(),
            after_caret: self.buffer.after_caret.clone(),
            last_key: self.last_key,
            hint_before: self.hint_before_typing.clone(),
            is_incomplete: self.is_incomplete,
            fetch_since,
            last_typed,
        }
    }

    pub fn import(draft: DraftHandover) -> Self {
        Self {
            buffer: EditBuffer {
                before_caret: draft.before_caret,
                after_caret: draft.after_caret,
            },
            last_key: draft.last_key,
            hint_before_typing: draft.hint_before,
            is_incomplete: draft.is_incomplete,
        }
    }
    /// Applies a key that reaches the agent to the modelled draft.
    pub fn track_key(&mut self, typed: &Typed, agent: &Observation) {
        let last = std::mem::take(&mut self.last_key);
        if !agent.input.is_focused() || agent.status.asks() {
            return;
        }
        if agent.input == InputBox::Empty {
            self.hint_before_typing
                .get_or_insert_with(|| agent.hint_text.clone());
        }
        match typed {
            Typed::Text(text) => self.buffer.insert(text),
            Typed::Backspace => self.buffer.backspace(),
            Typed::Edit(Edit::End, _) => {
                self.buffer.apply_edit(Edit::End);
                self.last_key = LastKey::End;
            }
            Typed::Edit(edit, _) => self.buffer.apply_edit(*edit),
            // Agents do not submit blanks, and some keep them.
            Typed::Enter if self.is_blank() && !self.is_incomplete => {}
            Typed::Abort(StopKey::Esc) if !matches!(last, LastKey::Escape) => {
                self.last_key = LastKey::Escape
            }
            Typed::Enter | Typed::Abort(_) => {
                self.buffer = EditBuffer::default();
                self.is_incomplete = false;
            }
            Typed::Recall if !self.buffer.is_empty() => self.buffer.apply_edit(Edit::Home),
            Typed::Recall | Typed::Rewrite | Typed::Fetch => {
                if !self.is_blank() {
                    self.buffer = EditBuffer::default();
                }
                self.is_incomplete = true;
            }
            Typed::Other => {
                let turns_begun = agent.turns.begun;
                self.last_key = LastKey::Unknown { turns_begun };
            }
            Typed::Passive => self.last_key = last,
        }
    }

    /// Corrects the model from the screen, where that is conclusive. Every key must have been drawn.
    pub fn correct_from_screen(&mut self, agent: &Observation) {
        match &agent.input {
            InputBox::Empty if self.hidden_draft(agent).is_none() => *self = Self::default(),
            InputBox::Draft(draft) => {
                let shown = EditBuffer {
                    before_caret: draft.before_caret.clone(),
                    after_caret: draft.after_caret.clone(),
                };
                // The screen does not show the spaces after the caret, which the keys do.
                if shown.before_caret.is_empty()
                    && !shown
                        .non_whitespace_chars()
                        .eq(self.buffer.non_whitespace_chars())
                {
                    // Words that nobody typed, behind the caret, may be an overlay's.
                    self.buffer = EditBuffer::default();
                } else if self.buffer.is_empty()
                    || !shown
                        .non_whitespace_chars()
                        .eq(self.buffer.non_whitespace_chars())
                {
                    self.buffer = shown;
                }
                self.last_key = LastKey::Understood;
                self.is_incomplete = false;
            }
            _ => {}
        }
    }

    /// The draft that an agent has although its box looks empty.
    pub fn hidden_draft(&self, agent: &Observation) -> Option<HiddenDraft> {
        if agent.input != InputBox::Empty {
            return None;
        }
        if self.is_hint_really_typed_text(agent) {
            return Some(HiddenDraft::LooksEmpty);
        }
        if self.buffer.is_empty() {
            return None;
        }
        let can_hide = self.is_blank() || starts_like_placeholder(&self.buffer.text(), agent);
        match self.last_key {
            LastKey::Unknown { .. } if can_hide => Some(HiddenDraft::LooksEmpty),
            LastKey::Unknown { turns_begun } if turns_begun == agent.turns.begun => {
                Some(HiddenDraft::Vanished)
            }
            _ if can_hide && self.buffer.before_caret.is_empty() => Some(HiddenDraft::LooksEmpty),
            _ => None,
        }
    }

    /// Replaces the model with text that looked like a placeholder hint but proved to be a draft.
    pub fn set_hidden_draft(&mut self, words: &str) {
        *self = Self::default();
        self.buffer.after_caret = words.to_owned();
    }

    /// Whether the apparent placeholder hint is really the person's text. Agents draw some text, such as a
    /// mention or a paste's chip, in the hint's style.
    fn is_hint_really_typed_text(&self, agent: &Observation) -> bool {
        let hint = without_spaces(&agent.hint_text);
        if hint.is_empty() || matches!(self.last_key, LastKey::End) {
            return false;
        }
        let has_changed = self
            .hint_before_typing
            .as_ref()
            .is_some_and(|before| *before != agent.hint_text);
        let may_hold_text = self.is_incomplete || !self.is_blank();
        has_changed && may_hold_text || without_spaces(&self.buffer.text()).contains(&hint)
    }

    pub fn text(&self) -> String {
        self.buffer.text()
    }

    fn is_blank(&self) -> bool {
        self.buffer.non_whitespace_chars().next().is_none()
    }
}

/// Whether `text` starts like the profile's placeholder, so that the screen could be misread as empty.
fn starts_like_placeholder(text: &str, agent: &Observation) -> bool {
    let profile = agent.profile.as_ref();
    profile
        .and_then(|profile| profile.input_box.placeholder.as_ref())
        .is_some_and(|words| words.match_len_at_start(text.trim_start()) > Some(0))
}
