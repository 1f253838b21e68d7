//! Tells an agent's hint or padding from a draft where both look the same, as with `NO_COLOR`.
//!
//! Typing leaves the caret after the text. So words that follow a caret at the start of the box are a draft
//! only if a key moved the caret or filled the box, or if the agent gave an earlier draft back.

use std::time::Duration;

use super::input_box::UnclearText;
use super::{Edit, HiddenDraft, InputBox, Observation, StopKey, Typed};
use crate::persist::handover::HintHandover;
use crate::protocol::{Outcome, Uptime};

/// How long after a key a frame may still show the box as it was before that key.
const KEY_DRAW_DELAY: Duration = Duration::from_secs(1);

/// What the keys and the earlier frames say about the words after the caret. Texts are kept without
/// whitespace, since a resize wraps them anew.
#[derive(Clone, Default)]
pub struct HintTracker {
    /// The latest hint that the empty box showed.
    last_hint: String,
    /// The latest text that was read as a draft.
    last_draft: String,
    /// The draft that the agent has stashed. It comes back with the caret where it was.
    stashed_draft: String,
    /// Set while a key may have left text after the caret. A frame from this time on can show otherwise.
    caret_in_doubt_until: Option<Uptime>,
    /// Whether a key such as Up has asked for text, which a slow agent may draw at any later time.
    may_get_text: bool,
    /// Whether a stash has been seen whose text has not come back yet.
    has_stash: bool,
    /// Whether End was pressed since the last frame. It moves the caret through a draft, and not a hint.
    is_after_end_key: bool,
    /// The width of the blanks that the agent itself puts before the text, once a frame has shown it.
    padding: Option<usize>,
    /// Whether blanks were typed since the box was last submitted or cleared.
    may_hold_typed_blanks: bool,
    /// Whether the agent has shown its input box yet.
    has_seen_box: bool,
}

impl HintTracker {
    pub fn export(&self) -> HintHandover {
        HintHandover {
            last_hint: self.last_hint.clone(),
            last_draft: self.last_draft.clone(),
            stashed_draft: self.stashed_draft.clone(),
            padding: self.padding,
            may_hold_typed_blanks: self.may_hold_typed_blanks,
        }
    }

    /// Restores the texts. The caret is in doubt until the next frame that settles it.
    pub fn import(hints: HintHandover, now: Uptime) -> Self {
        Self {
            last_hint: hints.last_hint,
            last_draft: hints.last_draft,
            stashed_draft: hints.stashed_draft,
            padding: hints.padding,
            may_hold_typed_blanks: hints.may_hold_typed_blanks,
            caret_in_doubt_until: Some(now),
            may_get_text: false,
            has_stash: false,
            is_after_end_key: false,
            has_seen_box: true,
        }
    }

    /// Tracks a key of the person's that has reached the agent while its box was as in `input`.
    pub fn track_key(&mut self, typed: &Typed, input: &InputBox, now: Uptime) {
        if !self.has_seen_box && (*input == InputBox::Dialog || *typed == Typed::Enter) {
            return;
        }
        let is_focused = input.is_focused();
        self.is_after_end_key = is_focused && matches!(typed, Typed::Edit(Edit::End, _));
        self.may_hold_typed_blanks = match typed {
            Typed::Text(text) if text.starts_with(char::is_whitespace) => true,
            Typed::Enter if is_focused && !self.last_draft.is_empty() => false,
            Typed::Abort(StopKey::CtrlC) if is_focused => false,
            _ => self.may_hold_typed_blanks,
        };
        self.may_get_text = match typed {
            Typed::Recall | Typed::Fetch => is_focused,
            Typed::Enter | Typed::Abort(StopKey::CtrlC) => false,
            _ => self.may_get_text,
        };
        let doubt = self.caret_in_doubt_until;
        self.caret_in_doubt_until = match typed {
            Typed::Enter if is_focused => None,
            Typed::Abort(StopKey::CtrlC) if matches!(input, InputBox::Draft(_)) => None,
            Typed::Backspace | Typed::Edit(Edit::DeleteToHome | Edit::DeleteWordLeft, _) => doubt,
            // In vim's normal mode, a letter moves the caret.
            Typed::Text(_) => doubt.max(Some(now)),
            _ => Some(now + KEY_DRAW_DELAY),
        };
    }

    /// Whether the agent drew this text itself, so that the box is empty.
    pub fn is_agents_own(&mut self, text: &UnclearText, agent: &Observation) -> bool {
        match *text {
            UnclearText::Words {
                ref text,
                is_placeholder,
            } => self.is_hint(&without_spaces(text), is_placeholder, agent),
            UnclearText::Blanks(width) => {
                let is_padding =
                    (self.padding).map_or(!self.may_hold_typed_blanks, |known| width <= known);
                if is_padding {
                    self.padding = Some(width);
                }
                is_padding
            }
        }
    }

    fn is_hint(&self, text: &str, is_placeholder: bool, agent: &Observation) -> bool {
        if self.is_after_end_key && agent.input.is_focused() {
            return true;
        }
        let was_empty_with_it = agent.input == InputBox::Empty && text == self.last_hint;
        if was_empty_with_it {
            return true;
        }
        let is_rest_of_draft =
            matches!(agent.input, InputBox::Draft(_)) && self.last_draft.contains(text);
        let may_be_fetched = (self.may_get_text || self.has_stash) && text != self.last_hint;
        if is_rest_of_draft || may_be_fetched || text == self.stashed_draft {
            return false;
        }
        // Agents give a prompt back when its turn does not complete.
        let turns = &agent.turns;
        let is_running = turns.begun > turns.ended;
        let has_failed = (turns.last.as_ref()).is_some_and(|it| it.outcome != Outcome::Completed);
        let is_last_prompt = !self.last_draft.is_empty() && text.starts_with(&self.last_draft);
        let may_be_given_back = if is_running || is_placeholder {
            (is_running || has_failed) && is_last_prompt
        } else {
            has_failed
        };
        text == self.last_hint || self.caret_in_doubt_until.is_none() && !may_be_given_back
    }

    /// Learns from what a frame was found to show.
    pub fn track_frame(&mut self, input: &InputBox, hint: &str, now: Uptime) {
        let has_text_after_caret = match input {
            InputBox::Unrecognised => return,
            InputBox::Dialog => {
                // The agent's settings may be open, where the padding can change.
                self.padding.take_if(|_| !self.may_hold_typed_blanks);
                return;
            }
            InputBox::Empty => {
                self.padding.get_or_insert(0);
                if !hint.is_empty() {
                    self.last_hint = without_spaces(hint);
                }
                false
            }
            InputBox::Draft(draft) => {
                self.has_stash = draft.hidden == Some(HiddenDraft::Stashed)
                    || self.has_stash
                        && draft.after_caret.is_empty()
                        && without_spaces(&draft.before_caret) != self.stashed_draft;
                self.may_get_text = false;
                match draft.hidden {
                    Some(HiddenDraft::Stashed) if self.stashed_draft.is_empty() => {
                        self.stashed_draft.clone_from(&self.last_draft)
                    }
                    Some(_) => {}
                    None => {
                        self.last_draft = without_spaces(&draft.before_caret)
                            + &without_spaces(&draft.after_caret);
                        if self.last_draft == self.stashed_draft {
                            self.stashed_draft.clear();
                        }
                        // Up can bring the same words back, and they are then no hint.
                        if self.last_draft == self.last_hint && !draft.before_caret.is_empty() {
                            self.last_hint.clear();
                        }
                    }
                }
                !draft.after_caret.trim().is_empty()
            }
        };
        self.has_seen_box = true;
        self.is_after_end_key = false;
        if has_text_after_caret {
            self.caret_in_doubt_until = self.caret_in_doubt_until.max(Some(now));
        } else {
            self.caret_in_doubt_until.take_if(|until| *until <= now);
        }
    }
}

pub fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}
